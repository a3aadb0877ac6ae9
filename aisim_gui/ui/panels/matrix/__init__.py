"""The Matrix panel: the operators of a model step, or of a list, against systems."""
