"""Reads Tenstorrent's data-movement tables, and turns each row into the workload that it measured."""

import csv
import itertools
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.workload import Workload, read_workload

FOLDERS = {"wormhole": "wormhole_b0", "blackhole": "blackhole"}
_WORKER_GRIDS = {"wormhole": (8, 8), "blackhole": (11, 10)}

Worker = tuple[int, int]


class Row(NamedTuple):
    """One measurement. `count` is the commands of each sender, and `targets` the workers that each addresses."""

    chip: str
    table: str
    mechanism: str
    same_axis: bool
    stateful: bool
    loopback: bool
    targets: int
    network: str
    count: int
    nbytes: int
    cycles: float


def read_rows(folder: Path, chip: str) -> Iterator[Row]:
    for path in sorted((folder / FOLDERS[chip]).glob("*.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            for cells in csv.DictReader(file):
                # One DRAM table has these columns under the wrong headings, and no DRAM table needs them.
                in_l1 = path.stem.startswith("l1")
                yield Row(
                    chip,
                    path.stem,
                    cells["Mechanism"] if in_l1 else "unicast",
                    *(in_l1 and cells[key] == "True" for key in ("Same axis", "Stateful", "Loopback")),
                    int(cells["Number of subordinates"]) if in_l1 else 0,
                    f"noc{cells['NoC Index']}",
                    int(cells["Number of Transactions"]),
                    int(cells["Transaction Size (bytes)"]),
                    float(cells["Latency (cycles)"]),
                )


class Tiles:
    """The tiles that the tables' coordinates stand for: the first rows and columns, and each bank's first tile."""

    def __init__(self, topology: Topology) -> None:
        self._width, self._height = _WORKER_GRIDS[topology.name]
        tiles = (name.partition(".")[0] for name, node in topology.nodes.items() if node.spec.kind == "pe_dma")
        places = [tuple(map(int, tile[1:].split("y"))) for tile in tiles]
        self._xs, self._ys = (sorted(set(axis)) for axis in zip(*places, strict=True))
        self._banks = [bank.among[0].partition(".")[0] for bank in topology.controllers.values()]

    def senders(self, row: Row) -> dict[str, list[str]]:
        """Return each tile that issues commands, with the tiles that it addresses."""
        if row.table.startswith("dram"):
            workers = self._block(self._width, self._height) if "_all_" in row.table else [(0, 0)]
            banks = self._banks[:1] if row.table.endswith("_one") else self._banks
            # Workers start at different banks, since even their first pages move faster than one bank can.
            firsts = zip(workers, itertools.cycle(range(len(banks))))
            return {self._name(worker): banks[first:] + banks[:first] for worker, first in firsts}
        return {self._name(sender): list(map(self._name, targets)) for sender, targets in self._in_l1(row)}

    def _in_l1(self, row: Row) -> list[tuple[Worker, list[Worker]]]:
        side, pattern = math.isqrt(row.targets), row.table.removeprefix("l1_")
        if pattern.endswith("one"):
            return [((0, 0), [(0, 1) if row.same_axis else (1, 1)])]
        if pattern.endswith("all"):
            block = self._block(side, side) if side**2 == row.targets else self._block(self._width, self._height)
            aside = side, 0
        elif pattern.endswith("row"):
            block, aside = self._block(self._width, 1), (0, 1)
        else:
            block, aside = self._block(1, self._height), (1, 0)
        if not pattern.startswith("one"):
            is_aside = row.mechanism != "unicast" and not row.loopback
            return [((x + aside[0] * is_aside, y + aside[1] * is_aside), block) for x, y in block]
        if row.loopback or len(block) > row.targets:
            return [((0, 0), block[len(block) - row.targets :])]
        return [(aside, block)]

    def _block(self, width: int, height: int) -> list[Worker]:
        return [(x, y) for y in range(height) for x in range(width)]

    def _name(self, worker: Worker) -> str:
        return f"x{self._xs[worker[0]]}y{self._ys[worker[1]]}"


def workload_of(row: Row, tiles: Tiles, in_turn: bool) -> Workload:
    """Make a row's workload. A sender addresses workers `in_turn`, or else finishes with one before the next."""
    commands: list[dict[str, Any]] = []
    for sender, targets in tiles.senders(row).items():
        if row.mechanism != "unicast":
            command = {"type": "multicast", "src": sender, "dst": targets}
            commands += [command, *[command | {"linked": row.mechanism != "multicast"}] * (row.count - 1)]
            continue
        dealt = list(itertools.islice(itertools.cycle(targets), row.count))
        for target in dealt if in_turn or row.table.startswith("dram") else sorted(dealt, key=targets.index):
            reads = "_from_" in row.table
            ends = {"src": target, "dst": sender} if reads else {"src": sender, "dst": target}
            commands.append({"type": "dma_read" if reads else "dma", **ends})
    common = {"nbytes": row.nbytes, "network": row.network}
    return read_workload(parse_document(json.dumps({"transactions": [each | common for each in commands]}), "row.json"))
