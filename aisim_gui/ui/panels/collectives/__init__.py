"""The Collectives panel: time and bus bandwidth against size."""
