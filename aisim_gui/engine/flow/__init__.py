"""The flow engine, in which transfers are fluid flows that share bandwidth max-min fairly."""

from aisim_gui.compiling import compiled_first

__path__ = compiled_first(list(__path__))
