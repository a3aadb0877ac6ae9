"""The matrix that `nvidia-smi topo -m` prints. Its cells describe paths, from which the links are worked out."""

import itertools
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from aisim_gui.formats.importers.assumptions import Assumptions
from aisim_gui.formats.importers.draft import Draft
from aisim_gui.formats.importers.server import Bond, Part, add_server
from aisim_gui.formats.importers.source import Source
from aisim_gui.spec.errors import Problems, quoted, suggestion
from aisim_gui.spec.topology import Topology

NAME = "nvidia-smi topo -m"

_PCIE_CELLS = ("PIX", "PXB", "PHB", "NODE", "SYS")
_NVLINK = re.compile(r"NV([1-9][0-9]{0,2})")
_GPU = re.compile(r"GPU[0-9]{1,6}")
_HEADINGS_AFTER_DEVICES = ("CPU", "NUMA", "GPU")
# Blank space, and what a table, a quotation or a comment puts around pasted text.
_BETWEEN_CELLS = re.compile(r"[\s|>#`\u200b\ufeff]+")
_TELLING = re.compile(
    r"(?mi)^[ \t|>#`]*GPU0[ \t|]++(?:X[ \t|]+(?:NV\d|PIX|PXB|PHB|NODE|SYS|SOC|OK|[CGT]?NS)|[\w \t|]*CPU Affinity)"
)
_MOST_NVLINKS_OF_A_GPU = 18
_MAX_DEVICES = 1024


@dataclass(frozen=True, eq=False)
class _Row:
    name: str
    line: int
    cells: dict[str, str]
    affinity: str

    def lanes_to(self, other: "_Row") -> int:
        return int(bonded[1]) if (bonded := _NVLINK.fullmatch(self.cells[other.name])) else 0


def recognises(head: str) -> bool:
    return bool(_TELLING.search(head))


def read(source: Source, assume: Assumptions) -> Topology:
    lines = source.lines()
    rows = _matrix(source, lines)
    reason = "The matrix gives no rates; this is each way on 16 lanes of PCIe 4 (12 GB/s on PCIe 3, 48 on PCIe 5)."
    pcie_gbs = assume.bandwidth_gbs("pcie_bw", "24 GB/s", reason)
    legend = {entry[1]: entry[2] for line in lines if (entry := re.fullmatch(r"(NIC\d+): *(\S+)", line.strip()))}
    counts: Counter[str] = Counter()

    def numbered(stem: str) -> str:
        counts[stem] += 1
        return f"{stem}{counts[stem] - 1}"

    def bridge(children: list[Part]) -> Part:
        return Part(numbered("pcie"), "bridge", children[0].line, pcie_gbs, children=children)

    parts = {
        row: Part(row.name.lower(), "gpu", row.line, pcie_gbs)
        if _GPU.fullmatch(row.name)
        else Part(numbered("nic"), "nic", row.line, pcie_gbs, legend.get(row.name, row.name))
        for row in rows
    }
    cpus = []
    for socket in _sockets(rows):
        cpus.append(cpu := Part(numbered("numa"), "cpu", socket[0].line))
        # Host bridges are inside the CPU, so PHB and NODE paths both turn there.
        for tree in _within(socket, "PXB"):
            if len(tree) == 1:
                cpu.children.append(parts[tree[0]])
                continue
            bridges = [bridge([parts[row] for row in near]) for near in _within(tree, "PIX")]
            cpu.children.append(bridges[0] if len(bridges) == 1 else bridge(bridges))
    draft, bonds = Draft(source), _bonds(rows, parts, assume)
    add_server(draft, assume, cpus, bonds, may_have_nvlink=bool(bonds))
    return draft.topology(NAME)


def _matrix(source: Source, lines: list[str]) -> list[_Row]:
    # A line with no letter or digit is blank, or a rule under the headings.
    worded = [
        (number, [word for word in _BETWEEN_CELLS.split(line) if word])
        for number, line in enumerate(lines, start=1)
        if re.search(r"\w", line)
    ]
    headers = [position for position, (_, words) in enumerate(worded) if _is_header(words)]
    if not headers:
        line = next((number for number, words in worded if words[:1] == ["GPU0"]), 1)
        raise source.error(line, "the line of headings (GPU0, GPU1 …) is missing; copy the whole output")
    if len(headers) > 1:
        raise source.error(worded[headers[1]][0], "a second matrix starts here; import one at a time")
    (header_line, headings), below = worded[headers[0]], worded[headers[0] + 1 :]
    names = list(itertools.takewhile(lambda word: word not in _HEADINGS_AFTER_DEVICES, headings))
    if len(names) > _MAX_DEVICES:
        raise source.error(header_line, f"{len(names):,} devices are past the limit of {_MAX_DEVICES:,}")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise source.error(header_line, f"{quoted(repeated[0])} heads two columns")
    rows = []
    for position, name in enumerate(names):
        if position >= len(below):
            raise source.error(worded[-1][0], f"the text ends before the row of {quoted(name)}; copy the whole output")
        line, words = below[position]
        if words[0] != name:
            cause = f"expected the row of {quoted(name)}, found {quoted(words[0])}"
            raise source.error(line, cause + "; if the terminal wrapped the lines, send the output to a file")
        rows.append(_row(source, line, words, names))
    problems = Problems()
    for first, second in itertools.combinations(rows, 2):
        if (there := first.cells[second.name]) != (here := second.cells[first.name]):
            cause = f"its path to {first.name} is {here}, but line {first.line} says {there}"
            problems.add(source.error(second.line, cause, second.name))
    problems.raise_if_any()
    return rows


def _is_header(words: list[str]) -> bool:
    return words[:1] == ["GPU0"] and bool(re.fullmatch(r"GPU1|CPU|NIC0|[a-z][\w.-]*\d", "".join(words[1:2])))


def _row(source: Source, line: int, words: list[str], names: list[str]) -> _Row:
    name, cells = words[0], ["SYS" if word == "SOC" else word for word in words[1 : len(names) + 1]]
    if len(cells) < len(names):
        cause = f"has {len(cells)} of {len(names)} cells; the line may be cut short or wrapped"
        raise source.error(line, cause, name)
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
    affinity = "".join(words[len(names) + 1 : len(names) + 2])
    return _Row(name, line, dict(zip(names, cells, strict=True)), affinity if affinity[:1].isdigit() else "")


def _clusters(rows: list[_Row], joined: Callable[[_Row, _Row], object]) -> list[list[_Row]]:
    """The rows that reach each other, in the order of the matrix."""
    import networkx as nx

    graph: nx.Graph[_Row] = nx.Graph()
    graph.add_nodes_from(rows)
    graph.add_edges_from(pair for pair in itertools.combinations(rows, 2) if joined(*pair))
    return [sorted(cluster, key=lambda row: row.line) for cluster in nx.connected_components(graph)]


def _within(rows: list[_Row], farthest: str) -> list[list[_Row]]:
    near = _PCIE_CELLS[: _PCIE_CELLS.index(farthest) + 1]
    return _clusters(rows, lambda first, second: first.cells[second.name] in near)


def _sockets(rows: list[_Row]) -> list[list[_Row]]:
    """An NV cell hides the PCIe path, so such GPUs share a CPU unless a SYS cell or their affinities part them."""

    def parted(first: _Row, second: _Row) -> bool:
        differ = first.affinity and second.affinity and first.affinity != second.affinity
        return bool(differ) or first.cells[second.name] == "SYS"

    sockets: list[list[_Row]] = []
    for cluster in _within(rows, "NODE"):
        for socket in sockets:
            if not any(itertools.starmap(parted, itertools.product(socket, cluster))):
                socket += cluster
                break
        else:
            sockets.append(cluster)
    return sockets


def _bonds(rows: list[_Row], parts: dict[_Row, Part], assume: Assumptions) -> list[Bond]:
    islands = [island for island in _clusters(rows, _Row.lanes_to) if len(island) > 1]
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
            f"and a GPU has at most {_MOST_NVLINKS_OF_A_GPU}."
        )
        default = "switch" if needed > _MOST_NVLINKS_OF_A_GPU else "direct"
        if assume.choice("nvlink_wiring", default, reason, ("switch", "direct")) == "switch":
            return [Bond(parts[gpu], None, lanes, lane_gbs, gpu.line) for gpu in gpus]
    return [
        Bond(parts[first], parts[second], lanes, lane_gbs, first.line)
        for first, second in pairs
        if (lanes := first.lanes_to(second))
    ]
