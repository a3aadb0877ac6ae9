"""The Hot spots panel."""
