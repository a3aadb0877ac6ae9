"""The result panels, and the pyqtgraph pieces that they share."""
