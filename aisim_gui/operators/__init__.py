"""The cost of an operator or a model step on a system, with the origin of each time."""

from aisim_gui.operators.breakdown import Bound, Breakdown, PricedOperator
from aisim_gui.operators.cost import Basis, Cost, Source, total
from aisim_gui.operators.evidence import COVERAGE, Row
from aisim_gui.operators.matrix.matrix import Matrix, price_matrix
from aisim_gui.operators.pricing import Pricer
from aisim_gui.operators.step.deployment import Deployment
from aisim_gui.operators.step.graph import run_order
from aisim_gui.operators.step.load import Chunk, StepLoad
from aisim_gui.operators.step.memory import Memory
from aisim_gui.operators.step.model_step import ModelStep, price_model
from aisim_gui.operators.step.throughput import Throughput

__all__ = [
    "COVERAGE",
    "Basis",
    "Bound",
    "Breakdown",
    "Chunk",
    "Cost",
    "Deployment",
    "Matrix",
    "Memory",
    "ModelStep",
    "PricedOperator",
    "Pricer",
    "Row",
    "Source",
    "StepLoad",
    "Throughput",
    "price_matrix",
    "price_model",
    "run_order",
    "total",
]
