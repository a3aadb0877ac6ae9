"""The Actual vs formula panel."""
