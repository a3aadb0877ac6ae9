"""The topology as a graph: routes, addresses and the floorplan."""

from aisim_gui.compiling import compiled_first

__path__ = compiled_first(list(__path__))
