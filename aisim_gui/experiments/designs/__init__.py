"""Choosing between designs: a table of designs against workloads, with each design's cost."""
