"""aisim: topology and latency for AI-chip architects.

The names in `__all__` are the public API, and keep working in later releases. Everything else may change.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = [
    "Advice",
    "Completion",
    "Component",
    "ComputeUnit",
    "GraphEngine",
    "Handle",
    "InputError",
    "PhysicalAddress",
    "Study",
    "load_topology",
]

if TYPE_CHECKING:
    from aisim_gui.design.loading import load_topology
    from aisim_gui.engine.components import Component, ComputeUnit
    from aisim_gui.experiments.advice.trials import Advice
    from aisim_gui.experiments.graph_engine import Completion, GraphEngine, Handle
    from aisim_gui.fabric.addresses import PhysicalAddress
    from aisim_gui.spec.core.errors import InputError
    from aisim_gui.study.api import Study

# Imported on first use, so that a command pays only for what it needs.
_HOMES = {
    "Advice": "experiments.advice.trials",
    "Completion": "experiments.graph_engine",
    "Component": "engine.components",
    "ComputeUnit": "engine.components",
    "GraphEngine": "experiments.graph_engine",
    "Handle": "experiments.graph_engine",
    "InputError": "spec.core.errors",
    "PhysicalAddress": "fabric.addresses",
    "Study": "study.api",
    "load_topology": "design.loading",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
