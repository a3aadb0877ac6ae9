"""Imports the output of `rocm-smi --showtopo`: each GPU pair's link type, hops and weight, and the NUMA nodes."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from aisim_gui.formats.importers.assumptions import Assumptions
from aisim_gui.formats.importers.draft import Draft
from aisim_gui.formats.importers.gpu_servers.matrix import SplitLine, clusters, rows_under, split_lines
from aisim_gui.formats.importers.gpu_servers.server import (
    Bond,
    PcieDevice,
    add_server,
    assumed_pcie_gbs,
    assumed_xgmi_gbs,
)
from aisim_gui.formats.source import Source
from aisim_gui.spec.core.errors import quoted, suggestion
from aisim_gui.spec.core.units import Quantity
from aisim_gui.spec.topology.topology import Topology

NAME = "rocm-smi --showtopo"

CellT = TypeVar("CellT")
Pair = tuple[str, str]

_SIGNATURE = re.compile(r"(?mi)^[ \t|>#`]*=+\s*(?:Weight|Hops|Link\s+Type)\s+between\s+two\s+GPUs")
_TITLE = re.compile(r"=+ ?(weight|hops|link type|bandwidth)(?: between two gpus)? ?=*")
_NUMA_NODE = re.compile(r"GPU\[(\d{1,6})\]\s*:\s*\(Topology\)\s+Numa\s+Node:\s*(-?\d{1,6})", re.IGNORECASE)
_ARCHITECTURE = re.compile(r"\bgfx[0-9a-f]{3,4}\b")
_LINK_TYPES = ("XGMI", "PCIE")
_WHOLE = Quantity(whole=True, largest=10**9)
_PCIE_HOPS_WITHIN_A_CPU = 2


def recognises(head: str) -> bool:
    return bool(_SIGNATURE.search(head))


def read(source: Source, assume: Assumptions) -> Topology:
    lines = source.lines()
    tables = _Tables.of(source, split_lines(lines))
    types, hops = tables.cells("link type", _link_type), tables.cells("hops", _WHOLE)
    pcie_gbs = assumed_pcie_gbs(assume)
    gpus = {
        name: PcieDevice(name.lower(), "gpu", row.number, pcie_gbs) for name, row in tables.rows["link type"].items()
    }

    numa_nodes = {f"GPU{found[1]}": found[2] for found in map(_NUMA_NODE.search, lines) if found}
    if numa_nodes.keys() >= gpus.keys():
        sockets = clusters(list(gpus), lambda first, second: numa_nodes[first] == numa_nodes[second])
    else:
        sockets = clusters(list(gpus), lambda *pair: hops.get(pair, 0) <= _PCIE_HOPS_WITHIN_A_CPU)
    cpus = [
        PcieDevice(f"numa{number}", "cpu", gpus[socket[0]].line, children=[gpus[name] for name in socket])
        for number, socket in enumerate(sockets)
    ]

    xgmi = [pair for pair in itertools.combinations(gpus, 2) if types[pair] == "XGMI"]
    lanes = _direct_lanes(tables, xgmi, hops)
    bonds = []
    if lanes:
        named = _ARCHITECTURE.search(source.text)
        lane_gbs = assumed_xgmi_gbs(assume, "xgmi_bw", named[0] if named else None, "gfx942")
        bonds = [Bond(gpus[a], gpus[b], count, lane_gbs, gpus[a].line) for (a, b), count in lanes.items()]
    draft = Draft(source)
    add_server(draft, assume, cpus, bonds, "xGMI" if bonds else None, max_hops=_max_hops(lanes, xgmi))
    return draft.topology(NAME)


@dataclass(frozen=True)
class _Tables:
    """The tables in the output. `rows` maps a table's lower-case title to its rows, by GPU."""

    source: Source
    rows: dict[str, dict[str, SplitLine]]

    @classmethod
    def of(cls, source: Source, split: list[SplitLine]) -> "_Tables":
        tables: dict[str, dict[str, SplitLine]] = {}
        for position, (line, words) in enumerate(split):
            if not (title := _TITLE.fullmatch(" ".join(words).lower())):
                continue
            if title[1] in tables:
                raise source.error(line, "a second output starts here; import one at a time")
            line, names = split[min(position + 1, len(split) - 1)]
            if not all(re.fullmatch(r"GPU[0-9]{1,6}", name) for name in names):
                raise source.error(line, "expected the line of headings (GPU0, GPU1 …); copy the whole output")
            if tables and names != list(next(iter(tables.values()))):
                raise source.error(line, "this table has other GPUs than the first; copy the output of one command")
            tables[title[1]] = dict(zip(names, rows_under(source, line, names, split[position + 2 :]), strict=True))
        if "link type" not in tables:
            cause = "the table 'Link Type between two GPUs' is missing; copy the whole output of `rocm-smi --showtopo`"
            raise source.error(split[-1].number if split else 1, cause)
        return cls(source, tables)

    def cells(self, title: str, read: Callable[[str], CellT]) -> dict[Pair, CellT]:
        """Parse a table's cell for each pair of GPUs. The result is empty if the table is absent."""
        rows, cells = self.rows.get(title, {}), dict[Pair, CellT]()
        for name, (line, words) in rows.items():
            for column, word in zip(rows, words, strict=False):
                if column == name:
                    continue
                try:
                    cells[name, column] = read(word)
                except ValueError as error:
                    raise self.source.error(line, str(error), name) from None
                if cells.get((column, name), cells[name, column]) != cells[name, column]:
                    cause = f"its {title} to {column} is {quoted(word)}, but line {rows[column].number} says otherwise"
                    raise self.source.error(line, cause, name)
        return cells


def _link_type(cell: str) -> str:
    if cell.upper() not in _LINK_TYPES:
        raise ValueError(f"unknown link type {quoted(cell)}" + suggestion(cell, _LINK_TYPES))
    return cell.upper()


def _lanes(cell: str) -> int:
    """Count the links in a `min-max` cell of --shownodesbw. `min` is one link's rate, and `max` is the total."""
    one_link, _, total = cell.partition("-")
    return 0 if cell == "N/A" or not _WHOLE(one_link) else round(_WHOLE(total) / _WHOLE(one_link))


def _direct_lanes(tables: _Tables, xgmi: list[Pair], hops: dict[Pair, float]) -> dict[Pair, int]:
    """Map each directly linked pair of GPUs to its number of links.

    XGMI also marks a pair that is joined only through other GPUs. Its weight is then the sum of the hops' weights.
    """
    weights, lanes = tables.cells("weight", _WHOLE), tables.cells("bandwidth", _lanes)
    peers: dict[str, set[str]] = {name: set() for name in tables.rows["link type"]}
    for first, second in xgmi:
        peers[first].add(second)
        peers[second].add(first)
    min_weight = min((weights.get(pair, 0) for pair in xgmi), default=0)

    def is_direct(first: str, second: str) -> bool:
        if (weight := weights.get((first, second), 0)) == min_weight:
            return hops.get((first, second), 1) <= 1
        return all(weights[first, via] + weights[via, second] > weight for via in peers[first] & peers[second])

    return {pair: lanes.get(pair) or 1 for pair in xgmi if lanes.get(pair) or is_direct(*pair)}


def _max_hops(direct: dict[Pair, int], xgmi: list[Pair]) -> int:
    if len(direct) == len(xgmi):
        return 1
    import networkx as nx

    distances: dict[str, dict[str, int]] = dict(nx.all_pairs_shortest_path_length(nx.Graph(list(direct))))
    return max(distances.get(first, {}).get(second, 1) for first, second in xgmi)
