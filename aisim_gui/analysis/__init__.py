"""What a trace means: segments in time, hot spots and load."""
