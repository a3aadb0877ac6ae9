"""What an operator or a model step costs on a system, and where each figure came from."""

from aisim_gui.operators.breakdown import Bound, Breakdown, PricedOperator
from aisim_gui.operators.cost import BASES, SOURCES, Basis, CommFallback, Cost, SolParts, Source, total
from aisim_gui.operators.evidence import COVERAGE, Band, Row
from aisim_gui.operators.pricing import Pricer
from aisim_gui.operators.step.graph import Phase, run_order, step_operators
from aisim_gui.operators.step.memory import Memory, memory_per_gpu
from aisim_gui.operators.step.model_step import ModelStep, price_model, price_step
from aisim_gui.operators.step.plan import Precision, StepPlan, plan_step

__all__ = [
    "BASES",
    "COVERAGE",
    "SOURCES",
    "Band",
    "Basis",
    "Bound",
    "Breakdown",
    "CommFallback",
    "Cost",
    "Memory",
    "ModelStep",
    "Phase",
    "Precision",
    "PricedOperator",
    "Pricer",
    "Row",
    "SolParts",
    "Source",
    "StepPlan",
    "memory_per_gpu",
    "plan_step",
    "price_model",
    "price_step",
    "run_order",
    "step_operators",
    "total",
]
