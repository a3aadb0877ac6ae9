"""Workload files: transactions, traffic generators, and their YAML and CSV forms."""
