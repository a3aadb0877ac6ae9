"""What an operator or a model step costs on a system, and where each figure came from."""

from aisim_gui.operators.cost import BASES, SOURCES, Basis, CommFallback, Cost, SolParts, Source, total
from aisim_gui.operators.evidence import COVERAGE, Band, Row
from aisim_gui.operators.model_step import ModelStep, Precision, price_model, step_operators
from aisim_gui.operators.pricing import Breakdown, PricedOperator, Pricer

__all__ = [
    "BASES",
    "COVERAGE",
    "SOURCES",
    "Band",
    "Basis",
    "Breakdown",
    "CommFallback",
    "Cost",
    "ModelStep",
    "Precision",
    "PricedOperator",
    "Pricer",
    "Row",
    "SolParts",
    "Source",
    "price_model",
    "step_operators",
    "total",
]
