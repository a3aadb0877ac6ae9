"""Turning requests into the tasks that an engine runs."""
