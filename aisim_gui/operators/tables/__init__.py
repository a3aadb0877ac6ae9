"""Measured tables: finding their files, reading them, and looking up an operator.

A slice is the rows of a table that share every value that cannot be interpolated, such as the quant mode. The remaining
columns, such as a GEMM's m, n and k, are the slice's axes.
"""
