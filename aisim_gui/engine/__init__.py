"""The simulation: components, transactions and bandwidth sharing, written to a trace."""

from aisim_gui.compiling import compiled_first

__path__ = compiled_first(list(__path__))
