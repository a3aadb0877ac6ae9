"""The floorplan: where each node, group and link is drawn."""
