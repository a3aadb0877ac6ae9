"""What every operator can say about its work on one device."""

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
        """FLOPs by compute type. Empty for an operator that only moves bytes."""
        return []

    @abstractmethod
    def moved_bytes(self) -> float:
        """The least that one device must move: through its memory, or for communication over its link."""

    def weight_bytes(self) -> float:
        """The parameters that one device holds for it."""
        return 0.0

    @abstractmethod
    def describe(self) -> str:
        """One line for people."""


def work_in(quant: Quant, flops: float) -> ComputeWork:
    return [(quant.compute_type, float(flops))] if quant.compute_type else []
