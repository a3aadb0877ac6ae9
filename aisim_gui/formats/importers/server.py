"""A GPU server, as both NCCL and nvidia-smi describe one: a PCIe tree under each CPU, and NVLinks across."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from aisim_gui.formats.importers.assumptions import Assumptions, Figure
from aisim_gui.formats.importers.draft import Draft
from aisim_gui.spec.topology import Kind, natural_key
from aisim_gui.spec.units import counted

_COLUMN_MM = 12.0
_ROW_MM = 10.0
_BAR_MM = 5.0
_GPU_MM = 8.0
_SWITCH = "nvswitch"


@dataclass(eq=False)
class Part:
    """A CPU, or what hangs under one. `bw_gbs` is that of the link to the part above."""

    name: str
    kind: Kind
    line: int
    bw_gbs: Figure | None = None
    note: str | None = None
    children: list["Part"] = field(default_factory=list)

    def walk(self, depth: int = 0) -> Iterator[tuple["Part", int]]:
        yield self, depth
        for child in self.children:
            yield from child.walk(depth + 1)


@dataclass(frozen=True, slots=True)
class Bond:
    """NVLinks that act as one link. With no `peer`, they lead to the switch."""

    gpu: Part
    peer: Part | None
    lanes: int
    lane_gbs: Figure
    line: int


def add_server(draft: Draft, assume: Assumptions, cpus: list[Part], bonds: list[Bond], may_have_nvlink: bool) -> None:
    """Each CPU's `name` becomes that of the group which holds it and its tree."""
    pcie_ns, nvlink_ns = _latencies(assume, may_have_nvlink)
    draft.make_room(cpus[-1].line, links=math.comb(len(cpus), 2))
    ids = {part: f"{cpu.name}.{'cpu' if part is cpu else part.name}" for cpu in cpus for part, _ in cpu.walk()}
    # GPUs come first and by number, which is the order of a collective's ranks.
    for part in sorted(ids, key=lambda part: (part.kind != "gpu", natural_key(part.name))):
        draft.node(ids[part], part.kind, part.line, transit=part.kind == "cpu" or None, note=part.note)
    bonded = {(bond.peer, bond.gpu) for bond in bonds}
    for part in ids:
        for child in part.children:
            name = "pcie" if (part, child) in bonded else None
            draft.link(ids[part], ids[child], child.line, id=name, bw_gbs=child.bw_gbs, latency_ns=pcie_ns)
    if len(cpus) > 1:
        reason = "The file gives no rate between CPUs, so every two are joined at about that of one UPI link."
        bw_gbs = assume.bandwidth_gbs("cpu_link_bw", "20 GB/s", reason)
        for first, second in itertools.combinations(cpus, 2):
            draft.link(ids[first], ids[second], second.line, bw_gbs=bw_gbs, latency_ns=pcie_ns)
    for bond in bonds:
        if bond.peer is None and _SWITCH not in draft.nodes:
            draft.node(_SWITCH, "switch", bond.line, note="All the NVSwitches, over which a GPU spreads its traffic")
        draft.link(
            ids[bond.gpu],
            ids[bond.peer] if bond.peer else _SWITCH,
            bond.line,
            id="nvlink" if bond.peer and bond.gpu in bond.peer.children else None,
            bw_gbs=bond.lane_gbs.times(bond.lanes),
            latency_ns=nvlink_ns,
            note=counted(bond.lanes, "bonded link"),
        )
    _draw(draft, cpus, ids, arched=any(bond.peer and bond.peer.kind == "gpu" for bond in bonds))


def _latencies(assume: Assumptions, may_have_nvlink: bool) -> tuple[Figure, Figure | None]:
    reason = "The file gives no latencies; this round figure is paid on each "
    nvlink_ns = assume.time_ns("nvlink_latency", "250 ns", reason + "NVLink.") if may_have_nvlink else None
    least_ns = nvlink_ns.value if nvlink_ns else 0.0
    pcie_ns = assume.time_ns("pcie_latency", f"{max(least_ns, 250.0):.17g} ns", reason + "PCIe, CPU or network link.")
    if pcie_ns.value < least_ns:
        cause = (
            f"must be at least nvlink_latency ({least_ns:g} ns): routes take the least latency, and would shun NVLink"
        )
        raise assume.error("pcie_latency", cause)
    return pcie_ns, nvlink_ns


def _draw(draft: Draft, cpus: list[Part], ids: dict[Part, str], arched: bool) -> None:
    """A column for each leaf, and bars over them. On an arch, GPUs' direct links do not hide one another."""
    spans: dict[Part, tuple[float, float]] = {}

    def spread(part: Part, left: float) -> float:
        right = left
        for child in part.children:
            right = spread(child, right)
        spans[part] = left, max(right, left + _COLUMN_MM)
        return spans[part][1]

    width = -_COLUMN_MM * 0.7
    for cpu in cpus:
        width = spread(cpu, width + _COLUMN_MM * 0.7)
    depths = {part: depth for cpu in cpus for part, depth in cpu.walk()}
    gpu_y = (max(depth for part, depth in depths.items() if part.kind != "gpu") + 1.2) * _ROW_MM
    gpu_xs = [sum(span) / 2 for part, span in spans.items() if part.kind == "gpu"]
    reach = (max(gpu_xs) - min(gpu_xs)) / 2 if arched and len(gpu_xs) > 2 else 0.0
    rise = reach * 0.6
    for part, (left, right) in spans.items():
        x, y, height = (left + right) / 2, depths[part] * _ROW_MM, _BAR_MM
        if part.kind == "gpu":
            y, height = gpu_y + (reach and rise * ((x - min(gpu_xs)) / reach - 1) ** 2), _GPU_MM
        draft.place(ids[part], (x, y), (right - left - 1.5, height))
    if _SWITCH in draft.nodes:
        draft.place(_SWITCH, (width / 2, gpu_y + rise + 1.8 * _ROW_MM), (width, _BAR_MM))
