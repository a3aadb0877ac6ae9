"""Running a workload at every combination of some parameter values."""
