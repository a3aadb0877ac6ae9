"""The theme, and the small widgets that all parts of the window share."""
