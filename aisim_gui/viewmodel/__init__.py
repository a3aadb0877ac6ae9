"""The state of each panel, free of Qt."""
