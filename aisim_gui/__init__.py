"""aisim: topology and latency for AI-chip architects."""

__version__ = "0.1.0"
