"""Completion of a topology file as it is typed."""
