"""Chip families: each writes a short topology file from a few settings, and all use the same node ids."""
