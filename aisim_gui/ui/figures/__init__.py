"""Exporting a chart, a table or the chip as a slide, or its data as CSV."""
