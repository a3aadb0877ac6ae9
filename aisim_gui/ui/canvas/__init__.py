"""The chip, drawn as a floorplan."""
