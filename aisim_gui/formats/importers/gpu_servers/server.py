"""Builds a GPU server's topology: a PCIe tree under each CPU, and NVLink or xGMI links between the GPUs."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from aisim_gui.formats.importers.assumptions import Assumptions, SourcedValue
from aisim_gui.formats.importers.draft import Draft
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.topology.kinds import Kind
from aisim_gui.spec.topology.topology import natural_key

_COLUMN_MM = 12.0
_ROW_MM = 10.0
_BAR_MM = 5.0
_GPU_MM = 8.0
_SWITCH = "nvswitch"
_XGMI_GBS_BY_ARCHITECTURE = {"gfx90a": 36, "gfx94": 48, "gfx95": 48}
_OLDER_XGMI_GBS = 24


@dataclass(eq=False)
class PcieDevice:
    """A CPU, or a device in its PCIe tree. `bw_gbs` is the bandwidth of the link to the device's parent."""

    name: str
    kind: Kind
    line: int
    bw_gbs: SourcedValue | None = None
    note: str | None = None
    children: list["PcieDevice"] = field(default_factory=list)

    def walk(self, depth: int = 0) -> Iterator[tuple["PcieDevice", int]]:
        yield self, depth
        for child in self.children:
            yield from child.walk(depth + 1)


@dataclass(frozen=True, slots=True)
class Bond:
    """NVLinks or xGMI links that act as one link. With no `peer`, they lead to the NVSwitch."""

    gpu: PcieDevice
    peer: PcieDevice | None
    lanes: int
    lane_gbs: SourcedValue
    line: int


@dataclass(frozen=True, slots=True)
class SwitchLink:
    """A link between two PCIe switches, outside the tree."""

    first: PcieDevice
    second: PcieDevice
    bw_gbs: SourcedValue
    line: int


def assumed_pcie_gbs(assume: Assumptions) -> SourcedValue:
    reason = "The matrix gives no rates; this is each way on 16 lanes of PCIe 4 (12 GB/s on PCIe 3, 48 on PCIe 5)."
    return assume.bandwidth_gbs("pcie_bw", "24 GB/s", reason)


def assumed_xgmi_gbs(assume: Assumptions, name: str, architecture: str | None, fallback: str) -> SourcedValue:
    """Assume the usable rate that RCCL gives one xGMI link. `fallback` is used if the file names no architecture."""
    chosen = architecture or fallback
    gbs = next((gbs for start, gbs in _XGMI_GBS_BY_ARCHITECTURE.items() if chosen.startswith(start)), _OLDER_XGMI_GBS)
    reason = (
        f"The file {'gives no rate' if architecture else 'names no GPU model'}; RCCL expects this rate each way from "
        f"one xGMI link of {chosen} (24 GB/s up to MI100, 36 on MI200, 48 from MI300)."
    )
    return assume.bandwidth_gbs(name, f"{gbs} GB/s", reason)


def add_server(
    draft: Draft,
    assume: Assumptions,
    cpus: list[PcieDevice],
    bonds: list[Bond],
    gpu_link: str | None,
    switch_links: Sequence[SwitchLink] = (),
    max_hops: int = 1,
) -> None:
    """Add a server's nodes and links to the draft. Each CPU and its tree form a group with the CPU's `name`.

    `gpu_link` is "NVLink" or "xGMI", or None if the server cannot have links between GPUs. `max_hops` is the length
    of the longest route over those links. GPUs forward traffic only if it is more than 1.
    """
    pcie_ns, nvlink_ns = _latencies(assume, gpu_link, max_hops)
    draft.make_room(cpus[-1].line, links=math.comb(len(cpus), 2))
    ids = {part: f"{cpu.name}.{'cpu' if part is cpu else part.name}" for cpu in cpus for part, _ in cpu.walk()}
    # Add the GPUs first, sorted by number, because a collective orders its ranks by node order.
    for part in sorted(ids, key=lambda part: (part.kind != "gpu", natural_key(part.name))):
        forwards = part.kind == "cpu" or (part.kind == "gpu" and max_hops > 1)
        draft.node(ids[part], part.kind, part.line, transit=forwards or None, note=part.note)
    bonded = {(bond.peer, bond.gpu) for bond in bonds}
    for part in ids:
        for child in part.children:
            name = "pcie" if (part, child) in bonded else None
            draft.link(ids[part], ids[child], child.line, id=name, bw_gbs=child.bw_gbs, latency_ns=pcie_ns)
    for link in switch_links:
        name = "pcilink" if link.first in link.second.children or link.second in link.first.children else None
        draft.link(ids[link.first], ids[link.second], link.line, id=name, bw_gbs=link.bw_gbs, latency_ns=pcie_ns)
    if len(cpus) > 1:
        reason = "The file gives no rate between CPUs, so each pair is joined at about the rate of one UPI link."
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
    _lay_out(draft, cpus, ids, arched=any(bond.peer and bond.peer.kind == "gpu" for bond in bonds))


def _latencies(assume: Assumptions, gpu_link: str | None, max_hops: int) -> tuple[SourcedValue, SourcedValue | None]:
    reason, name = "The file gives no latencies; this round number is used for each ", f"{gpu_link}_latency".lower()
    link_ns = assume.time_ns(name, "250 ns", f"{reason}{gpu_link} hop.") if gpu_link else None
    # The two PCIe links through a CPU must be slower than the longest route over the GPUs' own links.
    factor = max_hops // 2 + 1
    min_pcie_ns = link_ns.value * factor if link_ns else 0.0
    pcie_ns = assume.time_ns(
        "pcie_latency", f"{max(min_pcie_ns, 250.0):.17g} ns", reason + "PCIe, CPU or network link."
    )
    if pcie_ns.value < min_pcie_ns:
        minimum = f"{name if factor == 1 else f'{factor} × {name}'} ({min_pcie_ns:g} ns)"
        cause = f"must be at least {minimum}: routes take the lowest latency, so they would avoid {gpu_link}"
        raise assume.error("pcie_latency", cause)
    return pcie_ns, link_ns


def _lay_out(draft: Draft, cpus: list[PcieDevice], ids: dict[PcieDevice, str], arched: bool) -> None:
    """Lay out the server, with a column for each leaf device and a bar for each device above it.

    With `arched`, the GPUs lie on an arc, so that their direct links do not hide one another.
    """
    spans: dict[PcieDevice, tuple[float, float]] = {}

    def spread(part: PcieDevice, left: float) -> float:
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
    half_width = (max(gpu_xs) - min(gpu_xs)) / 2 if arched and len(gpu_xs) > 2 else 0.0
    rise = half_width * 0.6
    for part, (left, right) in spans.items():
        x, y, height = (left + right) / 2, depths[part] * _ROW_MM, _BAR_MM
        if part.kind == "gpu":
            y, height = gpu_y + (half_width and rise * ((x - min(gpu_xs)) / half_width - 1) ** 2), _GPU_MM
        draft.place(ids[part], (x, y), (right - left - 1.5, height))
    if _SWITCH in draft.nodes:
        draft.place(_SWITCH, (width / 2, gpu_y + rise + 1.8 * _ROW_MM), (width, _BAR_MM))
