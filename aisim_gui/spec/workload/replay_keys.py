"""What the command line needs to know about the entry that replays a profiler trace, before it loads any model."""

# The entry's id and type, and its workload's name. The file's own name often holds the host's, so it is not used.
TRACE = "trace"
MAX_SCALE = 10_000


def replay_changes(recorded: bool, kernel_scale: float | None) -> dict[str, str]:
    """Map each option that was given to the `--set` change that it stands for."""
    given = {"recorded": "true" if recorded else None, "kernel_scale": kernel_scale}
    return {key: f"workload:{TRACE}:{key}={value}" for key, value in given.items() if value is not None}
