"""Playing and recording tours."""
