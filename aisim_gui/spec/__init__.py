"""Typed files: what users write, with units, and errors that name the file and line."""
