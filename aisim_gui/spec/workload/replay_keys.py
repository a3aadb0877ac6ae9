"""What the command line needs to know about the entry that replays a profiler trace, before it loads any model."""

# The entry's id and type, and its workload's name. The file's own name often holds the host's, so it is not used.
TRACE = "trace"
MAX_SCALE = 10_000
