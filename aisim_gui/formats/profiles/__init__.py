"""Readers of profiler traces, PyTorch's and Chakra's. Each gives a `Profile`."""
