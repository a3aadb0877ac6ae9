"""Collectives as schedules of real transfers, on any graph."""
