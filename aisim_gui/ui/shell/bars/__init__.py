"""The bars along the top and the bottom of the window."""
