"""The Operators panel: the time of a model step or a list of operators, and the source of each price."""
