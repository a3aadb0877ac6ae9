"""Builds a workload from cycles and tile coordinates, for a chip whose tiles have names such as x1y2."""

import math
import re
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.entries import Entries, Entry
from aisim_gui.spec.workload.entry_reader import MAX_TRANSACTIONS
from aisim_gui.spec.workload.workload import Workload

if TYPE_CHECKING:
    from aisim_gui.spec.workload.requests import Request

Tile = tuple[int, int]

DEFAULT_CHIP = "wormhole"
NETWORKS = {"NOC_0": "noc0", "NOC_1": "noc1"}
MULTICAST_KEYS = ("mcast_start_x", "mcast_start_y", "mcast_end_x", "mcast_end_y")
_TILE_NAME = re.compile(r"x([0-9]{1,9})y([0-9]{1,9})(?:\.|$)")


def tile_name(tile: Tile) -> str:
    return f"x{tile[0]}y{tile[1]}"


def has_tiles(topology: Topology) -> bool:
    return any(map(_TILE_NAME.match, topology.nodes))


@cache
def _empty_request(kind: str) -> "Request":
    """Return an empty request to copy. Copying is faster than constructing, which matters in a large trace."""
    from aisim_gui.spec.workload.requests import REQUEST_TYPES

    keys: dict[str, Any] = {}
    return REQUEST_TYPES[kind].model_construct(**keys)


class TileWorkloadBuilder:
    """Collects transactions, and maps a capture's coordinates to the chip's nodes and its cycles to ns."""

    def __init__(self, file: str, topology: Topology) -> None:
        self._file, self._chip, self._links = file, topology.name, topology.links
        self._entries: list[Entry] = []
        if not has_tiles(topology):
            cause = f"needs a chip with tiles named like x1y2, such as {DEFAULT_CHIP}, and {topology.name} has none"
            raise self.error(0, "", cause)
        if topology.clock_ghz is None:
            raise self.error(0, "", f"counts cycles, and {topology.name} has no clock; add `system: {{clock_ghz: 1}}`")
        self._clock_ghz = topology.clock_ghz
        self._tiles: set[Tile] = set()
        self._endpoint_kinds: dict[Tile, str] = {}
        self._endpoint_tiles: dict[str, Tile] = {}
        for name, node in topology.nodes.items():
            if match := _TILE_NAME.match(name):
                self._tiles.add(tile := (int(match[1]), int(match[2])))
                if not node.spec.forwards:
                    self._endpoint_kinds[tile], self._endpoint_tiles[name] = node.spec.kind, tile
        self.columns = max(self._tiles)[0] + 1
        self._workers = [tile for tile, kind in self._endpoint_kinds.items() if kind == "pe_dma"]

    def ns(self, cycles: float) -> float:
        return cycles / self._clock_ghz

    def endpoint(self, tile: Tile, line: int, key: str) -> str:
        """Return the tile's name. Raises InputError unless the tile can send and receive."""
        if tile in self._endpoint_kinds:
            return tile_name(tile)
        if tile in self._tiles:
            raise self.error(line, key, f"tile {tile_name(tile)} of {self._chip} only routes; is this the right chip?")
        last = tile_name(max(self._tiles))
        cause = f"{self._chip} has no tile {tile_name(tile)} (its last is {last}); give the chip that the file is for"
        raise self.error(line, key, cause)

    def send_rate(self, tile: Tile, network: str) -> float:
        """Return the bytes per cycle that a tile's endpoint can send on a network."""
        rates = self._send_gbs
        return rates.get((tile, network), rates.get((tile, None), math.inf)) / self._clock_ghz

    @cached_property
    def _send_gbs(self) -> dict[tuple[Tile, str | None], float]:
        return {
            (self._endpoint_tiles[start], link.spec.network): link.spec.bw_gbs or math.inf
            for link in self._links
            for start, _, _ in link.directions()
            if start in self._endpoint_tiles
        }

    def workers_between(self, corners: tuple[Tile, Tile], sender: Tile, line: int) -> list[str]:
        """List the workers that receive a multicast. Corners come in either order, as NOC_1 lists the far one first."""
        (left, right), (top, bottom) = (sorted(axis) for axis in zip(*corners, strict=True))
        for corner, key in zip(corners, MULTICAST_KEYS[::2], strict=True):
            if corner not in self._tiles:
                self.endpoint(corner, line, key)
        if not (inside := [(x, y) for x, y in self._workers if left <= x <= right and top <= y <= bottom]):
            rectangle = " to ".join(map(tile_name, corners))
            raise self.error(line, MULTICAST_KEYS[0], f"{self._chip} has no worker from {rectangle}")
        return [tile_name(tile) for tile in inside if tile != sender or len(inside) == 1]

    def add(self, name: str, kind: str, line: int, **keys: Any) -> str:
        """Add a transaction and return its id. `keys` are workload keys, already checked. None values are dropped."""
        if len(self._entries) == MAX_TRANSACTIONS:
            cause = f"this makes more transactions than the limit of {MAX_TRANSACTIONS:,}"
            raise self.error(line, "", cause)
        given = {"id": name, "type": kind} | {key: value for key, value in keys.items() if value is not None}
        fields: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in given.items()
        }
        request = _empty_request(kind).model_copy(update=fields)
        self._entries.append(Entry(name, request, Record(given.items(), self._file, line)))
        return name

    def workload(self, summary: str, notes: Sequence[str]) -> Workload:
        return Workload(Path(self._file).stem, Entries(self._entries), "; ".join((summary, *notes)), DEFAULT_CHIP)

    def error(self, line: int, key: str, cause: str) -> InputError:
        return InputError(Problem(self._file, line, key, cause))
