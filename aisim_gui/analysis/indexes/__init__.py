"""Arrays derived from a trace, which make queries by time, place and name quick."""
