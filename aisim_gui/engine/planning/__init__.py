"""Planning, which turns requests into the tasks that a simulation runs."""
