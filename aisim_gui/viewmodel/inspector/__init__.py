"""The inspector's content, as plain data."""
