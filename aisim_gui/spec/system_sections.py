"""The sections of a system file: its GPU, its node and network, and the rest. Values are in SI units."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, ValidationInfo, field_validator

from aisim_gui.spec.compute import UncheckedFlops
from aisim_gui.spec.core.errors import quoted
from aisim_gui.spec.core.units import Bytes, Count, Quantity, Whole
from aisim_gui.spec.core.validation import Name, Spec
from aisim_gui.spec.topology.topology import NicTransport

_FASTEST_NIC_BYTES_PER_S = 200e9
_LEAF_PORTS = 32  # the ports of a 64-port switch that face the NICs
_OVERSUBSCRIPTIONS = 1 / 8, 1024

FabricKind = Literal["non_blocking", "fat_tree", "rail_optimised"]
Paths = Literal["sprayed", "hashed"]
BytesPerSecond = Annotated[float, BeforeValidator(Quantity("B/s", positive=True))]
Seconds = Annotated[float, BeforeValidator(Quantity("s"))]
Watts = Annotated[float, BeforeValidator(Quantity("W"))]
Fraction = Annotated[float, BeforeValidator(Quantity(positive=True, largest=1))]


def _oversubscription(value: object) -> float:
    """Read a number, or a ratio such as 4:1."""
    down, is_ratio, up = str(value).partition(":")
    positive, (least, most) = Quantity(positive=True), _OVERSUBSCRIPTIONS
    if not least <= (ratio := positive(down.strip()) / positive(up.strip() if is_ratio else 1)) <= most:
        raise ValueError(f"must be from {least:g} to {most}, such as 4 or 4:1, found {quoted(value)}")
    return ratio


def _respelt(value: object) -> object:
    return re.sub("[- ]", "_", value.lower()).replace("optimized", "optimised") if isinstance(value, str) else value


class Section(Spec):
    """A section of a system file. Unknown keys are accepted, because the format belongs to another tool."""

    model_config = ConfigDict(extra="allow")


class GpuSection(Section):
    mem_bw: BytesPerSecond
    mem_bw_empirical_scaling_factor: Fraction = 1.0
    mem_empirical_constant_latency: Seconds = 0.0
    mem_capacity: Bytes | None = None
    bfloat16_tc_flops: UncheckedFlops | None = None
    int8_tc_flops: UncheckedFlops | None = None
    fp8_tc_flops: UncheckedFlops | None = None
    fp4_tc_flops: UncheckedFlops | None = None
    power: Watts | None = None
    sm_version: Whole | None = None
    die: Name | None = None


class NodeSection(Section):
    num_gpus_per_node: Count
    intra_node_bw: BytesPerSecond
    inter_node_bw: BytesPerSecond
    pcie_bw: BytesPerSecond | None = None
    intra_node_copy_efficiency: Fraction = 1.0
    pcie_copy_efficiency: Fraction = 1.0
    p2p_latency: Seconds = 0.0
    num_gpus_per_rack: Count | None = None
    inter_rack_bw: BytesPerSecond | None = None
    network: Annotated[NicTransport, BeforeValidator(_respelt)] = "infiniband"
    nics_per_node: Count | None = None
    fabric: Annotated[FabricKind, BeforeValidator(_respelt)] | None = None
    oversubscription: Annotated[float, BeforeValidator(_oversubscription)] | None = None
    paths: Paths | None = None
    nodes_per_leaf: Count | None = None
    switch_latency: Annotated[float, BeforeValidator(Quantity("s", positive=True))] = 3e-7

    @field_validator("nics_per_node")
    @classmethod
    def _check_nics(cls, nics: int | None, info: ValidationInfo) -> int | None:
        if nics and nics > (gpus := info.data.get("num_gpus_per_node", nics)):
            raise ValueError(f"must be at most {gpus:,}; for several NICs to a GPU, give their total bandwidth")
        return nics

    @property
    def fabric_kind(self) -> FabricKind:
        """The network between nodes or racks. A key that needs leaves makes it a fat tree, unless `fabric` is given."""
        needs_leaves = self.oversubscription or self.nodes_per_leaf or self.paths == "hashed"
        return self.fabric or ("fat_tree" if needs_leaves else "non_blocking")

    @property
    def servers_per_leaf(self) -> int:
        """`nodes_per_leaf`, or else a rack, or else the nodes that fill a leaf's ports."""
        if self.nodes_per_leaf or self.num_gpus_per_rack:
            return self.nodes_per_leaf or -(-(self.num_gpus_per_rack or 0) // self.num_gpus_per_node)
        ports_each = 1 if self.fabric_kind == "rail_optimised" else self.nics_per_node or self.num_gpus_per_node
        return max(_LEAF_PORTS // ports_each, 1)

    @property
    def nic_share(self) -> float:
        """The part of a NIC that each GPU has."""
        return (self.nics_per_node or self.num_gpus_per_node) / self.num_gpus_per_node

    def nic_of(self, gpu: int) -> int:
        """Return the NIC that a GPU uses. Both are numbered within their node."""
        return gpu * (self.nics_per_node or self.num_gpus_per_node) // self.num_gpus_per_node

    @property
    def is_rack_one_domain(self) -> bool:
        """Whether the links inside a node reach the whole rack, as NVLink does in an NVL72. NICs then join racks."""
        is_no_nic = self.inter_node_bw >= self.intra_node_bw or self.inter_node_bw > _FASTEST_NIC_BYTES_PER_S
        return self.num_gpus_per_rack is not None and is_no_nic


class MiscSection(Section):
    nccl_mem: dict[Count, Bytes] | None = None
    other_mem: Bytes | None = None
    nccl_version: str | None = None
    oneccl_version: str | None = None
