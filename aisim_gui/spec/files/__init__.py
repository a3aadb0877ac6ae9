"""Reading and writing text, YAML, JSON and CSV files, whatever they describe."""
