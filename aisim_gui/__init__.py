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
    from aisim_gui.engine.components import Component, ComputeUnit
    from aisim_gui.fabric.addresses import PhysicalAddress
    from aisim_gui.spec.errors import InputError
    from aisim_gui.study.advice import Advice
    from aisim_gui.study.api import Study
    from aisim_gui.study.graph_engine import Completion, GraphEngine, Handle
    from aisim_gui.study.loading import load_topology

# Imported on first use, so that a command pays only for what it needs.
_HOMES = {
    "Advice": "study.advice",
    "Completion": "study.graph_engine",
    "Component": "engine.components",
    "ComputeUnit": "engine.components",
    "GraphEngine": "study.graph_engine",
    "Handle": "study.graph_engine",
    "InputError": "spec.errors",
    "PhysicalAddress": "fabric.addresses",
    "Study": "study.api",
    "load_topology": "study.loading",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
