"""Loading and editing a chip, and the workloads that run on it."""
