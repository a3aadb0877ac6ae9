"""Reading and writing text, YAML, JSON and CSV files, independent of their subject."""
