"""Analyses of a finished run: indexes, metrics, explanations and timeline data. `result.Result` caches them.

A place is a node, or one direction of a link. A leg is one transfer or computation within a transaction. A transfer's
head travels its route first, and then its payload drains through the route. A transaction's formula is its zero-load
time.
"""
