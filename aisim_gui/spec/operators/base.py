"""The interface through which every operator reports its work on one device."""

from abc import abstractmethod
from typing import ClassVar

from aisim_gui.spec.compute import ComputeType
from aisim_gui.spec.core.validation import Spec
from aisim_gui.spec.quant import Quant

ComputeWork = list[tuple[ComputeType, float]]

ACTIVATION_BYTES = 2


class OperatorSpec(Spec):
    communicates: ClassVar[bool] = False

    def compute_work(self) -> ComputeWork:
        """Return the FLOPs for each compute type. The list is empty for an operator that only moves bytes."""
        return []

    @abstractmethod
    def moved_bytes(self) -> float:
        """Return the minimum bytes that one device moves through its memory or, if it communicates, over its link."""

    def weight_bytes(self) -> float:
        """Return the size of the weights that one device stores for this operator."""
        return 0.0

    @abstractmethod
    def describe(self) -> str:
        """Summarise the operator in one line for display."""


def work_in(quant: Quant, flops: float) -> ComputeWork:
    return [(quant.compute_type, float(flops))] if quant.compute_type else []
