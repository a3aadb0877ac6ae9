"""aisim: topology and latency for AI-chip architects.

The public API is what docs/python-api.md shows, and it keeps working in later releases. Everything else may change.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = [
    "Advice",
    "Candidate",
    "Chunk",
    "Completion",
    "Component",
    "ComputeUnit",
    "Cost",
    "Deployment",
    "DeploymentSettings",
    "Gemm",
    "GraphEngine",
    "Handle",
    "InputError",
    "OperatorTimer",
    "PhysicalAddress",
    "Pricer",
    "PricingSettings",
    "SearchSettings",
    "ServeRequest",
    "StepLoad",
    "StepSettings",
    "Study",
    "load_model",
    "load_system",
    "load_topology",
    "new_chip",
    "price_matrix",
    "price_model",
    "save_figure",
    "search",
    "serve",
]

if TYPE_CHECKING:
    from aisim_gui.design.families.writing import new_chip
    from aisim_gui.design.loading import load_topology
    from aisim_gui.engine.components import Component, ComputeUnit
    from aisim_gui.experiments.advice.trials import Advice
    from aisim_gui.experiments.graph_engine import Completion, GraphEngine, Handle
    from aisim_gui.experiments.operator_times import OperatorTimer
    from aisim_gui.fabric.addresses import PhysicalAddress
    from aisim_gui.operators import Chunk, Cost, Deployment, Pricer, StepLoad, price_matrix, price_model
    from aisim_gui.serving.run import serve
    from aisim_gui.serving.search import Candidate, search
    from aisim_gui.spec.core.errors import InputError
    from aisim_gui.spec.model_config import load_model
    from aisim_gui.spec.operators import Gemm
    from aisim_gui.spec.serving import SearchSettings, ServeRequest
    from aisim_gui.spec.step_settings import DeploymentSettings, PricingSettings, StepSettings
    from aisim_gui.spec.system import load_system
    from aisim_gui.study.api import Study
    from aisim_gui.ui.shell.application import save_figure

# Each name is imported on first use, so that a command loads only the modules that it needs.
_MODULE_BY_NAME = {
    "Advice": "experiments.advice.trials",
    "Candidate": "serving.search",
    "Chunk": "operators",
    "Completion": "experiments.graph_engine",
    "Component": "engine.components",
    "ComputeUnit": "engine.components",
    "Cost": "operators",
    "Deployment": "operators",
    "DeploymentSettings": "spec.step_settings",
    "Gemm": "spec.operators",
    "GraphEngine": "experiments.graph_engine",
    "Handle": "experiments.graph_engine",
    "InputError": "spec.core.errors",
    "OperatorTimer": "experiments.operator_times",
    "PhysicalAddress": "fabric.addresses",
    "Pricer": "operators",
    "PricingSettings": "spec.step_settings",
    "SearchSettings": "spec.serving",
    "ServeRequest": "spec.serving",
    "StepLoad": "operators",
    "StepSettings": "spec.step_settings",
    "Study": "study.api",
    "load_model": "spec.model_config",
    "load_system": "spec.system",
    "load_topology": "design.loading",
    "new_chip": "design.families.writing",
    "price_matrix": "operators",
    "price_model": "operators",
    "save_figure": "ui.shell.application",
    "search": "serving.search",
    "serve": "serving.run",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)
