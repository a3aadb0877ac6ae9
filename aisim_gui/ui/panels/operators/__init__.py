"""The Operators panel: what a model step or a list of operators costs, and where each figure came from."""
