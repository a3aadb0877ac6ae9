"""Reusable plots, built on pyqtgraph."""
