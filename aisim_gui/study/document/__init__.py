"""The design and the workload that are open, with their edits and undo history."""
