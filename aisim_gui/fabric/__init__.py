"""The topology as a graph: routes, addresses and the floorplan."""
