"""The Sweep panel, which runs the workload over a range of values of one or two parameters."""
