"""A topology in its flat form: every node and link, each with the file and line that defined it."""

import fnmatch
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator

from aisim_gui.spec.core.gc_pause import in_batches
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import (
    Bytes,
    Coordinate,
    Count,
    Extent,
    FlopsPerSecond,
    GigabytesPerSecond,
    Millimetres,
    Nanoseconds,
    PacketBytes,
    PicojoulesPerBit,
    PicojoulesPerFlop,
    Quantity,
    Share,
)
from aisim_gui.spec.core.validation import FORMAT, Name, Spec
from aisim_gui.spec.topology.calibration import CollectiveCalibration
from aisim_gui.spec.topology.kinds import FORWARDING_KINDS, Kind
from aisim_gui.spec.topology.memories import Controller, InterleavedMemory
from aisim_gui.spec.topology.routers import DEFAULT_ROUTERS, BufferFlits, EngineName, RouterSpec, VcCount

DEFAULT_NS_PER_MM = 0.01
LAST_DIMENSION = 15

Point = tuple[float, float]
Routing = Literal["shortest", "dimension_order", "hashed", "sprayed", "adaptive"]
NicTransport = Literal["infiniband", "roce", "ethernet", "efa"]
Dimension = Annotated[int, BeforeValidator(Quantity(whole=True, largest=LAST_DIMENSION))]


class NodeSpec(Spec):
    kind: Kind
    overhead_ns: Nanoseconds = 0.0
    channels: Count | None = None
    slots: Count | None = None
    live_transfers: Count | None = None
    bw_gbs: GigabytesPerSecond | None = None
    outstanding_bytes: PacketBytes | None = None
    issue_ns: Nanoseconds = 0.0
    read_issue_ns: Nanoseconds | None = None
    acknowledged_writes: bool = False
    multicast_setup_ns: Nanoseconds = 0.0
    multicast_hop_ns: Nanoseconds = 0.0
    multicast_ack_ns: Nanoseconds = 0.0
    vcs: VcCount | None = None
    buffer_flits: BufferFlits | None = None
    transit: bool | None = None
    loopback: bool = False
    reduces: bool = False
    capacity_bytes: Bytes | None = None
    bfloat16_tc_flops: FlopsPerSecond | None = None
    int8_tc_flops: FlopsPerSecond | None = None
    fp8_tc_flops: FlopsPerSecond | None = None
    fp4_tc_flops: FlopsPerSecond | None = None
    float32_tc_flops: FlopsPerSecond | None = None
    compute_efficiency: Share = 1.0
    scores_per_ns: Annotated[float, Quantity(positive=True)] | None = None
    die: Name | None = None
    pj_per_bit: PicojoulesPerBit | None = None
    pj_per_flop: PicojoulesPerFlop | None = None
    size_mm: tuple[Extent, Extent] | None = None
    note: str | None = None

    @property
    def forwards(self) -> bool:
        return self.kind in FORWARDING_KINDS if self.transit is None else self.transit

    def issue_ns_of(self, reads: bool) -> float:
        return self.read_issue_ns if reads and self.read_issue_ns is not None else self.issue_ns


class LinkSpec(Spec):
    id: Name | None = None
    bw_gbs: GigabytesPerSecond | None = None
    distance_mm: Millimetres = 0.0
    latency_ns: Nanoseconds = 0.0
    packet_overhead_bytes: Bytes = 0
    copy_efficiency: Share = 1.0
    read_efficiency: Share = 1.0
    live_writes: Count | None = None
    live_reads: Count | None = None
    queued_reads: Count | None = None
    pj_per_bit: PicojoulesPerBit | None = None
    directed: bool = False
    network: Name | None = None
    dimension: Dimension | None = None
    note: str | None = None


class Physics(RouterSpec):
    """The `system` section of a topology."""

    ns_per_mm: Annotated[float, BeforeValidator(Quantity("ns/mm", largest=1e9))] = DEFAULT_NS_PER_MM
    pj_per_bit_mm: Annotated[float, BeforeValidator(Quantity("pJ/bit/mm", largest=1e9))] | None = None
    routing: Routing = "shortest"
    packet_bytes: PacketBytes | None = None
    clock_ghz: Annotated[float, BeforeValidator(Quantity("GHz", positive=True, largest=1e6))] | None = None
    engine: EngineName = "flows"
    nic_transport: NicTransport = "infiniband"


class HeadRule(Spec):
    """A formula for the head latency of matching transfers. It replaces the sum of the delays along their routes."""

    type: Literal["dma", "dma_read", "multicast"] = "dma"
    src: Name = "*"
    dst: Name = "*"
    base_ns: Nanoseconds
    per_hop_ns: Nanoseconds = 0.0


Position = tuple[Coordinate, Coordinate]


class Node(NamedTuple):
    id: str
    spec: NodeSpec
    pos_mm: Point | None
    written: Record


class Link(NamedTuple):
    src: str
    dst: str
    spec: LinkSpec
    written: Record

    def directions(self) -> list[tuple[str, str, str]]:
        """Return (from, to, name) for each direction in which the link carries traffic."""
        ends = [(self.src, self.dst)] if self.spec.directed else [(self.src, self.dst), (self.dst, self.src)]
        return [(start, end, self.name(start, end)) for start, end in ends]

    def name(self, start: str, end: str) -> str:
        return f"{start}->{end}" if self.spec.id is None else f"{start}->{end}#{self.spec.id}"


@dataclass(frozen=True, eq=False)
class Topology:
    """A chip or system: its nodes by id, and its links.

    `illustrative` means that its parameters describe no real product. `routing_origin` tells the user where the
    routing policy was chosen.
    """

    name: str
    nodes: dict[str, Node]
    links: list[Link]
    ns_per_mm: float = DEFAULT_NS_PER_MM
    description: str = ""
    illustrative: bool = False
    routing: Routing = "shortest"
    routing_origin: str = "default"
    collectives: tuple[CollectiveCalibration, ...] = ()
    packet_bytes: int | None = None
    clock_ghz: float | None = None
    head_rules: tuple[HeadRule, ...] = ()
    failed: tuple[tuple[str, str], ...] = ()  # the two ends of each failed link; a failed node is listed as both ends
    parameters: tuple[tuple[str, Any], ...] = ()  # the parameters that the file declares, as written
    gpu_parameters: tuple[tuple[str, str], ...] = ()  # a system's GPU parameters, which affect operator costs only
    engine: EngineName = "flows"
    routers: RouterSpec = DEFAULT_ROUTERS
    memories: dict[str, InterleavedMemory] = field(default_factory=dict)
    controllers: dict[str, Controller] = field(default_factory=dict)
    pj_per_bit_mm: float | None = None
    nic_transport: NicTransport = "infiniband"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"nodes": in_batches(list(self.nodes.values())), "links": in_batches(self.links)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        nodes = {node.id: node for batch in state["nodes"] for node in batch}
        vars(self).update(state, nodes=nodes, links=list(chain.from_iterable(state["links"])))

    def node_named(self, name: str) -> str | None:
        """Return the id that a name stands for: itself, or the only node of its group that does not forward."""
        if name in self.nodes:
            return name
        return None if not name or name in self.memories else self._lone_endpoints.get(name)

    @cached_property
    def _lone_endpoints(self) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for node in self.nodes.values():
            group = node.id
            while not node.spec.forwards and (group := group.rpartition(".")[0]):
                found[group] = None if group in found else node.id
        return found

    def delay_ns(self, link: Link) -> float:
        return link.spec.distance_mm * self.ns_per_mm + link.spec.latency_ns

    def link_pj_per_bit(self, link: Link) -> float | None:
        """Return a link's own figure, or else that of on-die wire of its length, if both of those are given."""
        spec = link.spec
        if spec.pj_per_bit is None and self.pj_per_bit_mm is not None and "distance_mm" in spec.model_fields_set:
            return spec.distance_mm * self.pj_per_bit_mm
        return spec.pj_per_bit

    def flat_form(self) -> dict[str, Any]:
        """Return the topology as plain data. A file with this data reads back as the same topology."""
        routing = None if self.routing == "shortest" else self.routing
        chosen = {"routing": routing, "packet_bytes": self.packet_bytes, "clock_ghz": self.clock_ghz}
        system: dict[str, Any] = {key: value for key, value in chosen.items() if value}
        system |= {} if self.pj_per_bit_mm is None else {"pj_per_bit_mm": self.pj_per_bit_mm}
        system |= {} if self.engine == "flows" else {"engine": self.engine}
        system |= {} if self.nic_transport == "infiniband" else {"nic_transport": self.nic_transport}
        system |= {
            key: value for key, value in self.routers if key in self.routers.model_fields_set and value is not None
        }
        return {
            "name": self.name.encode(errors="replace").decode(),  # a file's name may hold any bytes
            **({"description": self.description} if self.description else {}),
            **({"illustrative": True} if self.illustrative else {}),
            "system": {"ns_per_mm": self.ns_per_mm} | system,
            **({"head_latency": [plain_data(rule) for rule in self.head_rules]} if self.head_rules else {}),
            **({"collectives": [plain_data(each) for each in self.collectives]} if self.collectives else {}),
            **self._flat_groups("memories"),
            **self._flat_groups("controllers"),
            "nodes": {
                node.id: plain_data(node.spec) | ({"pos_mm": list(node.pos_mm)} if node.pos_mm else {})
                for node in self.nodes.values()
            },
            "links": [{"src": link.src, "dst": link.dst, **plain_data(link.spec)} for link in self.links],
        }

    def _flat_groups(self, section: str) -> dict[str, Any]:
        """Return `memories` or `controllers` as plain data, without the patterns whose nodes have been removed."""
        groups = {
            name: plain_data(group) | {"among": among}
            for name, group in getattr(self, section).items()
            if (among := [pattern for pattern in group.among if matching(pattern, self.nodes)])
        }
        return {section: groups} if groups else {}


def plain_data(spec: Spec) -> dict[str, Any]:
    """Return the keys that were set explicitly, as plain data for a file."""
    data = spec.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    return {key: _int_if_whole(value) for key, value in data.items()}


def _int_if_whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def with_format(data: dict[str, Any]) -> dict[str, Any]:
    return {"format": FORMAT, **data}


def is_glob(text: str) -> bool:
    return any(wildcard in text for wildcard in "*?[")


def matching(pattern: str, names: Collection[str]) -> list[str]:
    """Return the name that equals the pattern or, failing that, the names that match it as a glob, in order."""
    if pattern in names:
        return [pattern]
    if not is_glob(pattern):
        return []
    # Testing for the pattern's longest literal part first is several times as fast as the regex alone.
    part, fits = (
        max(re.split(r"[*?]", pattern.partition("[")[0]), key=len),
        re.compile(fnmatch.translate(pattern)).match,
    )
    return [name for name in names if part in name and fits(name)]


def matching_any(patterns: Iterable[str], names: Collection[str]) -> list[str]:
    """Return the names that any of the patterns match, each once, in order of first match."""
    return list(dict.fromkeys(name for pattern in patterns for name in matching(pattern, names)))


@lru_cache(4096)
def natural_key(name: str) -> tuple[str | int, ...]:
    """Return a sort key that puts cube2 before cube10."""
    return tuple(int(part) if position % 2 else part for position, part in enumerate(re.split(r"([0-9]+)", name)))
