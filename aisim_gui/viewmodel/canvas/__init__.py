"""The state and geometry of editing on the canvas."""
