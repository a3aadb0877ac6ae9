"""Transfers and collectives between GPUs."""

from typing import Literal

from aisim_gui.spec.core.units import Count, Whole, counted, format_bytes
from aisim_gui.spec.operators.base import ACTIVATION_BYTES, OperatorSpec
from aisim_gui.spec.operators.dense import Activations
from aisim_gui.spec.quant import COMM_QUANTS, CommQuant

Collective = Literal["all_reduce", "all_gather", "reduce_scatter", "alltoall"]
Tier = Literal["intra_node", "inter_node", "inter_rack"]


class P2P(Activations):
    """A transfer of activations from one pipeline stage to the next. `link` is the network tier that it crosses."""

    communicates = True

    op: Literal["p2p"] = "p2p"
    link: Tier = "inter_node"

    def describe(self) -> str:
        return f"{super().describe()}, {self.link.replace('_', '-')}"


def _remote_fraction(gpus: int) -> float:
    """Return the fraction of a buffer that is on the other GPUs, when the buffer is spread evenly over the group."""
    return (gpus - 1) / gpus


class CustomAllReduce(OperatorSpec):
    """An inference backend's own all-reduce of 16-bit elements."""

    communicates = True

    op: Literal["custom_allreduce"] = "custom_allreduce"
    gpus: Count
    elements: Whole

    @property
    def collective(self) -> Collective:
        return "all_reduce"

    @property
    def buffer_bytes(self) -> float:
        return ACTIVATION_BYTES * self.elements

    def moved_bytes(self) -> float:
        return 2 * self.buffer_bytes * _remote_fraction(self.gpus)

    def describe(self) -> str:
        return f"custom_allreduce {format_bytes(self.buffer_bytes)} on {counted(self.gpus, 'GPU')}"


class Nccl(OperatorSpec):
    """A collective of NCCL or oneCCL. `elements` counts the whole buffer."""

    communicates = True

    op: Literal["nccl"] = "nccl"
    collective: Collective
    gpus: Count
    elements: Whole
    dtype: CommQuant = "half"

    @property
    def buffer_bytes(self) -> float:
        return COMM_QUANTS[self.dtype].element_bytes * self.elements

    def moved_bytes(self) -> float:
        passes = 2 if self.collective == "all_reduce" else 1
        return passes * self.buffer_bytes * _remote_fraction(self.gpus)

    def describe(self) -> str:
        return f"nccl {self.collective} {format_bytes(self.buffer_bytes)} on {counted(self.gpus, 'GPU')}"


GroupOperator = CustomAllReduce | Nccl
