"""Latency against offered load, on either engine."""
