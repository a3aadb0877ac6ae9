"""Estimating a time between or beyond the rows of a measured table."""
