"""Measured tables: finding their files, reading them, and looking up an operator."""
