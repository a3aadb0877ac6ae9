"""File > New chip."""
