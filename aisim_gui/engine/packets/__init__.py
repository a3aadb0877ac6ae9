"""The packet engine, in which flits cross input-queued routers cycle by cycle, under credit flow control."""

from aisim_gui.compiling import compiled_first

__path__ = compiled_first(list(__path__))
