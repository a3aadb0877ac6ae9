"""The simulation. It plans requests as tasks, runs the tasks on an engine, and records a trace."""

from aisim_gui.compiling import compiled_first

__path__ = compiled_first(list(__path__))
