"""Route search, and the routing policies."""

from aisim_gui.compiling import compiled_first

__path__ = compiled_first(list(__path__))
