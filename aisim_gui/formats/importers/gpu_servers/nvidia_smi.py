"""Imports the matrix that `nvidia-smi topo -m` prints. Its cells describe paths, from which links are inferred."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass

from aisim_gui.formats.importers.assumptions import Assumptions
from aisim_gui.formats.importers.draft import Draft
from aisim_gui.formats.importers.gpu_servers.matrix import clusters, rows_under, split_lines
from aisim_gui.formats.importers.gpu_servers.server import Bond, PcieDevice, add_server, assumed_pcie_gbs
from aisim_gui.formats.source import Source
from aisim_gui.spec.core.errors import Problems, quoted, suggestion
from aisim_gui.spec.topology.topology import Topology

NAME = "nvidia-smi topo -m"

_PCIE_CELLS = ("PIX", "PXB", "PHB", "NODE", "SYS")
_NVLINK = re.compile(r"NV([1-9][0-9]{0,2})")
_GPU = re.compile(r"GPU[0-9]{1,6}")
_HEADINGS_AFTER_DEVICES = ("CPU", "NUMA", "GPU")
_SIGNATURE = re.compile(
    r"(?mi)^[ \t|>#`]*GPU0[ \t|]++(?:X[ \t|]+(?:NV\d|PIX|PXB|PHB|NODE|SYS|SOC|OK|[CGT]?NS)|[\w \t|]*CPU Affinity)"
)
_MAX_NVLINKS_PER_GPU = 18


@dataclass(frozen=True, eq=False)
class _Row:
    """One device's row. `cores` and `numa_node` are empty if the matrix gives none, as it does for every NIC."""

    name: str
    line: int
    cells: dict[str, str]
    cores: str
    numa_node: str

    def lanes_to(self, other: "_Row") -> int:
        return int(bonded[1]) if (bonded := _NVLINK.fullmatch(self.cells[other.name])) else 0


def recognises(head: str) -> bool:
    return bool(_SIGNATURE.search(head))


def read(source: Source, assume: Assumptions) -> Topology:
    lines = source.lines()
    rows = _matrix(source, lines)
    pcie_gbs = assumed_pcie_gbs(assume)
    legend = {entry[1]: entry[2] for line in lines if (entry := re.fullmatch(r"(NIC\d+): *(\S+)", line.strip()))}
    counts: Counter[str] = Counter()

    def numbered(stem: str) -> str:
        counts[stem] += 1
        return f"{stem}{counts[stem] - 1}"

    def bridge(children: list[PcieDevice]) -> PcieDevice:
        return PcieDevice(numbered("pcie"), "bridge", children[0].line, pcie_gbs, children=children)

    parts = {
        row: PcieDevice(row.name.lower(), "gpu", row.line, pcie_gbs)
        if _GPU.fullmatch(row.name)
        else PcieDevice(numbered("nic"), "nic", row.line, pcie_gbs, legend.get(row.name, row.name))
        for row in rows
    }
    cpus = []
    for socket in _sockets(rows, assume):
        note = next((f"NUMA node {row.numa_node}" for row in socket if row.numa_node), None)
        cpus.append(cpu := PcieDevice(numbered("numa"), "cpu", socket[0].line, note=note))
        # Host bridges are inside the CPU, so PHB and NODE paths both go through the CPU node.
        for tree in _within(socket, "PXB"):
            if len(tree) == 1:
                cpu.children.append(parts[tree[0]])
                continue
            bridges = [bridge([parts[row] for row in near]) for near in _within(tree, "PIX")]
            cpu.children.append(bridges[0] if len(bridges) == 1 else bridge(bridges))
    draft, bonds = Draft(source), _bonds(rows, parts, assume)
    add_server(draft, assume, cpus, bonds, "NVLink" if bonds else None)
    return draft.topology(NAME)


def _matrix(source: Source, lines: list[str]) -> list[_Row]:
    split = split_lines(lines)
    headers = [position for position, (_, words) in enumerate(split) if _is_header(words)]
    if not headers:
        line = next((number for number, words in split if words[:1] == ["GPU0"]), 1)
        raise source.error(line, "the line of headings (GPU0, GPU1 …) is missing; copy the whole output")
    if len(headers) > 1:
        raise source.error(split[headers[1]][0], "a second matrix starts here; import one at a time")
    (header_line, headings), below = split[headers[0]], split[headers[0] + 1 :]
    names = list(itertools.takewhile(lambda word: word not in _HEADINGS_AFTER_DEVICES, headings))
    has_numa = ("NUMA", "Affinity") in itertools.pairwise(headings)
    rows = [
        _row(source, line, name, words, names, has_numa)
        for name, (line, words) in zip(names, rows_under(source, header_line, names, below), strict=True)
    ]
    problems = Problems()
    for first, second in itertools.combinations(rows, 2):
        if (there := first.cells[second.name]) != (here := second.cells[first.name]):
            cause = f"its path to {first.name} is {here}, but line {first.line} says {there}"
            problems.add(source.error(second.line, cause, second.name))
    problems.raise_if_any()
    return rows


def _is_header(words: list[str]) -> bool:
    return words[:1] == ["GPU0"] and bool(re.fullmatch(r"GPU1|CPU|NIC0|[a-z][\w.-]*\d", "".join(words[1:2])))


def _row(source: Source, line: int, name: str, words: list[str], names: list[str], has_numa: bool) -> _Row:
    cells = ["SYS" if word == "SOC" else word for word in words[: len(names)]]
    for column, cell in zip(names, cells, strict=True):
        if column == name:
            if cell != "X":
                raise source.error(line, f"expected X in its own column, found {quoted(cell)}", name)
        elif cell in ("OK", "NS", "CNS", "GNS", "TNS"):
            raise source.error(line, "this is the matrix of `topo -p2p`; run `nvidia-smi topo -m`", name)
        elif _NVLINK.fullmatch(cell):
            if not (_GPU.fullmatch(name) and _GPU.fullmatch(column)):
                raise source.error(line, f"has {cell} to {column}, but NVLinks join only GPUs", name)
        elif cell not in _PCIE_CELLS:
            cause = f"unknown path {quoted(cell)} to {column}" + suggestion(cell, (*_PCIE_CELLS, "NV#"))
            raise source.error(line, cause, name)
    cores, numa_node, *_ = *words[len(names) :], "", ""
    # A range of NUMA nodes means that the driver does not know.
    known = (cores if cores[:1].isdigit() else "", numa_node if has_numa and numa_node.isdigit() else "")
    return _Row(name, line, dict(zip(names, cells, strict=True)), *known)


def _within(rows: list[_Row], farthest: str) -> list[list[_Row]]:
    """Group the devices that are joined by PCIe paths no longer than `farthest`, such as PXB."""
    near = _PCIE_CELLS[: _PCIE_CELLS.index(farthest) + 1]
    return clusters(rows, lambda first, second: first.cells[second.name] in near)


def _affinities(rows: list[_Row]) -> dict[_Row, str]:
    """Map each GPU to a label for its CPU, from the affinity columns. A GPU whose CPU is unknown is left out."""
    gpus = [row for row in rows if _GPU.fullmatch(row.name)]
    if all(gpu.numa_node for gpu in gpus):
        return {gpu: gpu.numa_node for gpu in gpus}
    cores = {gpu: gpu.cores for gpu in gpus if gpu.cores}
    # A virtual machine may list all its cores for every GPU. Trust the path cells then, unless they are all equal too.
    paths = {cell for gpu in gpus for cell in gpu.cells.values() if cell in _PCIE_CELLS}
    return {} if len(set(cores.values())) == 1 and len(paths) > 1 else cores


def _sockets(rows: list[_Row], assume: Assumptions) -> list[list[_Row]]:
    """Group the devices by CPU. Affinity counts first, since some machines show SYS within one NUMA node."""
    cpu_of = _affinities(rows)
    # A device with no affinity, such as a NIC, joins the nearest device that has one. A bridge tree is never split.
    for farthest in ("PXB", "PHB", "NODE"):
        for cluster in _within(rows, farthest):
            if cpu := next((cpu_of[row] for row in cluster if row in cpu_of), None):
                cpu_of |= {row: cpu for row in cluster if farthest == "PXB" or row not in cpu_of}
    sockets = clusters([row for row in rows if row in cpu_of], lambda first, second: cpu_of[first] == cpu_of[second])
    others = [row for row in rows if row not in cpu_of]
    if others and any(not _are_near(socket, socket) for socket in sockets):
        names = ", ".join(row.name for row in others)
        assume.notes.append(f"the matrix does not show the CPU of {names}, so the first CPU is used")
        sockets[0] += others
    else:
        # An NV cell hides the PCIe path, so such GPUs share a CPU unless a SYS cell separates them.
        for cluster in _within(others, "NODE"):
            if socket := next((socket for socket in sockets if _are_near(socket, cluster)), None):
                socket += cluster
            else:
                sockets.append(cluster)
    return sorted((sorted(socket, key=rows.index) for socket in sockets), key=lambda socket: socket[0].line)


def _are_near(rows: list[_Row], others: list[_Row]) -> bool:
    return all(row.cells[other.name] != "SYS" for row in rows for other in others)


def _bonds(rows: list[_Row], parts: dict[_Row, PcieDevice], assume: Assumptions) -> list[Bond]:
    islands = [island for island in clusters(rows, _Row.lanes_to) if len(island) > 1]
    if not islands:
        return []
    reason = "The matrix names no GPU model; this is one NVLink each way from V100 to H100 (50 GB/s on B200)."
    lane_gbs = assume.bandwidth_gbs("nvlink_bw", "25 GB/s", reason)
    pairs = [pair for island in islands for pair in itertools.combinations(island, 2)]
    lanes, gpus = pairs[0][0].lanes_to(pairs[0][1]), islands[0]
    if len(islands) == 1 and len(gpus) > 2 and all(first.lanes_to(second) == lanes for first, second in pairs):
        needed = lanes * (len(gpus) - 1)
        reason = (
            f"NV{lanes} between all GPUs is either {lanes} links from each into a switch, or {needed} direct ones, "
            f"and a GPU has at most {_MAX_NVLINKS_PER_GPU}."
        )
        default = "switch" if needed > _MAX_NVLINKS_PER_GPU else "direct"
        if assume.choice("nvlink_wiring", default, reason, ("switch", "direct")) == "switch":
            return [Bond(parts[gpu], None, lanes, lane_gbs, gpu.line) for gpu in gpus]
    return [
        Bond(parts[first], parts[second], lanes, lane_gbs, first.line)
        for first, second in pairs
        if (lanes := first.lanes_to(second))
    ]
