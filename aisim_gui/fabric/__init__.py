"""The fabric, which is a topology as an indexed graph, with its routes, addresses and floorplan."""
