"""A profiler trace as a workload: where its ranks run, and how long its operations take there."""
