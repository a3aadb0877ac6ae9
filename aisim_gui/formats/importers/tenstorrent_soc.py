"""Imports Tenstorrent's SoC descriptor, which gives the type of each tile in a grid.

The file has no links, rates or latencies. So the importer starts from the bundled chip of the same architecture, and
replaces that chip's tiles with the file's.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from aisim_gui.formats.importers.assumptions import Assumptions
from aisim_gui.formats.source import Source, has_key
from aisim_gui.spec.core.errors import Problems, quoted
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Quantity
from aisim_gui.spec.core.validation import record_in
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import parse_document, read_document
from aisim_gui.spec.topology.reader import read_topology
from aisim_gui.spec.topology.topology import Topology

NAME = "Tenstorrent SoC descriptor"

_CHIPS = {"WORMHOLE": "wormhole", "WORMHOLE_B0": "wormhole", "BLACKHOLE": "blackhole"}
_TEMPLATES = {
    "functional_workers": "worker",
    "dram": "dram",
    "eth": "ethernet",
    "pcie": "pcie",
    "arc": "controller",
    "security": "controller",
    "l2cpu": "controller",
    "harvested_workers": "router_only",
    "router_only": "router_only",
}
_TILE = re.compile(r"\s*([0-9]{1,9})\s*-\s*([0-9]{1,9})\s*")
_COLUMN_PITCH_MM = 2  # the bundled tiles are drawn twice as wide as they are high
_SIDE = Quantity(whole=True, positive=True, largest=128)
_CYCLES = Quantity(largest=1e9)
_RATE = Quantity(positive=True, largest=1e9)
_COUNT = Quantity(whole=True, positive=True)
_SIZE = Quantity("B", whole=True, positive=True)
_ASSUMED = {
    "clock_ghz": (Quantity(positive=True, largest=1e6), "The clock, in GHz"),
    "endpoint_cycles": (_CYCLES, "Cycles in a tile's endpoint"),
    "port_cycles": (_CYCLES, "Cycles between an endpoint and a router"),
    "hop_cycles": (_CYCLES, "Cycles from one router to the next"),
    "dram_cycles": (_CYCLES, "Cycles that DRAM adds to an access"),
    "write_issue_cycles": (_CYCLES, "Cycles from a tile's write to its next command"),
    "read_issue_cycles": (_CYCLES, "Cycles from a tile's read to its next command"),
    "multicast_cycles": (_CYCLES, "Cycles to set up a multicast, before its hops"),
    "multicast_hop_cycles": (_CYCLES, "Cycles to set up a multicast, for each hop"),
    "multicast_ack_cycles": (_CYCLES, "Cycles to take the acknowledgement of each target of a multicast"),
    "link_rate": (_RATE, "Bytes per cycle between routers"),
    "packet_size": (_SIZE, "The largest packet"),
    "packet_overhead": (Quantity("B", whole=True), "What each packet adds between routers"),
    "worker_send": (_RATE, "Bytes per cycle from a worker, on each network"),
    "worker_receive": (_RATE, "Bytes per cycle to a worker, on each network"),
    "dram_send": (_RATE, "Bytes per cycle from a DRAM tile, on each network"),
    "dram_receive": (_RATE, "Bytes per cycle to a DRAM tile, on each network"),
    "ethernet_send": (_RATE, "Bytes per cycle from an Ethernet tile, on each network"),
    "ethernet_receive": (_RATE, "Bytes per cycle to an Ethernet tile, on each network"),
    "worker_memory": (_RATE, "Bytes per cycle of a worker's memory, over both networks"),
    "read_efficiency": (Quantity(positive=True, largest=1), "The share of a worker's rate at which it answers reads"),
    "dram_bank_rate": (_RATE, "Bytes per cycle of a DRAM bank, over all its tiles"),
    "live_writes": (_COUNT, "Writes that hold a link between routers at once"),
    "port_live_writes": (_COUNT, "Writes that hold a link into or out of an endpoint at once"),
    "live_reads": (_COUNT, "Answers to reads that hold a link at once"),
    "worker_live_reads": (_COUNT, "Answers to reads that leave a worker at once, on each network"),
    "dram_live_reads": (_COUNT, "Answers to reads that leave a DRAM tile at once, on each network"),
    "queued_reads": (_COUNT, "Read requests that wait in a router's input"),
    "worker_queued_reads": (_COUNT, "Read requests that wait in a worker's input"),
    "dram_bank_size": (_SIZE, "The size of a DRAM bank"),
}


def recognises(head: str) -> bool:
    return has_key(head, "functional_workers") or (has_key(head, "arch_name") and has_key(head, "grid"))


def read(source: Source, assume: Assumptions) -> Topology:
    document, problems = parse_document(source.text, source.file), Problems()
    with problems.gathered():
        chip = _chip_of(document)
    with problems.gathered():
        grid = record_in(document, "grid")
        columns, rows = (int(_required_number(grid, key, _SIDE)) for key in ("x_size", "y_size"))
        if min(columns, rows) < 2:
            raise document.error("grid", "a torus needs at least two columns and two rows")
        keys_by_tile = _keys_by_tile(document, columns, rows)
    problems.raise_if_any()

    model = read_document(bundled("topology")[chip])
    parameters = record_in(model, "params")
    given: dict[str, float] = {"columns": columns, "rows": rows}
    if document.get("dram_bank_size"):
        given["dram_bank_size"] = _required_number(document, "dram_bank_size", _SIZE)
    for name, (quantity, meaning) in _ASSUMED.items():
        if name in parameters and name not in given:
            reason = f"{meaning}. The file gives no value, so this one comes from the bundled {chip}."
            given[name] = assume.quantity(name, parameters[name], reason, quantity).value
    parameters.update(given)
    model["nodes"] = document.holding(
        (f"x{x}y{y}", _tile(document, keys_by_tile.get((x, y)), x, y)) for y in range(rows) for x in range(columns)
    )
    model["controllers"] = document.holding(_controllers(document))
    name = Path(source.file).stem.strip() or "imported"
    return replace(read_topology(model), name=name, description=f"{NAME}, with the networks and parameters of {chip}")


def _chip_of(document: Record) -> str:
    if not (arch := document.get("arch_name")):
        raise document.error("arch_name", f"is required, and chooses the parameters: {', '.join(_CHIPS)}")
    if (chip := _CHIPS.get(str(arch).strip().upper())) is None:
        cause = f"the file gives no networks or rates, and none are known for {quoted(arch)}"
        raise document.error("arch_name", f"{cause}; the known architectures are {', '.join(_CHIPS)}")
    return chip


def _required_number(record: Record, key: str, quantity: Quantity) -> float:
    if not record.get(key):
        raise record.error(key, "is required")
    try:
        return quantity(record[key])
    except ValueError as error:
        raise record.error(key, str(error)) from None


def _keys_by_tile(document: Record, columns: int, rows: int) -> dict[tuple[int, int], str]:
    """Map each listed tile to the key of its list, such as `dram`."""
    if "functional_workers" not in document:
        raise document.error("functional_workers", "is required")
    problems = Problems()
    keys_by_tile: dict[tuple[int, int], str] = {}
    for key in _TEMPLATES:
        outside = []
        with problems.gathered():
            for x, y in _tiles_under(document, key):
                if x >= columns or y >= rows:
                    outside.append(f"{x}-{y}")
                elif (earlier := keys_by_tile.setdefault((x, y), key)) != key:
                    raise document.error(key, f"tile {x}-{y} is also under {earlier}")
            if outside:
                others = f", as do {len(outside) - 1} more" if len(outside) > 1 else ""
                raise document.error(key, f"tile {outside[0]} lies outside the {columns}×{rows} grid{others}")
    problems.raise_if_any()
    return keys_by_tile


def _tiles_under(document: Record, key: str) -> Iterator[tuple[int, int]]:
    return (tile for group in _groups_under(document, key) for tile in group)


def _groups_under(document: Record, key: str) -> Iterator[list[tuple[int, int]]]:
    """Yield each list of tiles, such as a DRAM bank's. A tile outside a list is a group of its own."""
    if not isinstance(items := document.get(key) or [], list):
        raise document.error(key, f"expected a list, found {quoted(items)}")
    for group in items:
        tiles = []
        for item in group if isinstance(group, list) else [group]:
            if not (isinstance(item, str) and (match := _TILE.fullmatch(item))):
                raise document.error(key, f"expected a tile such as 1-2, found {quoted(item)}")
            tiles.append((int(match[1]), int(match[2])))
        yield tiles


def _controllers(document: Record) -> Iterator[tuple[str, Record]]:
    """Yield a controller for each DRAM bank. A tile that several banks list belongs to the first."""
    taken = set[tuple[int, int]]()
    for number, bank in enumerate(_groups_under(document, "dram")):
        if ports := [f"x{x}y{y}.dram" for x, y in dict.fromkeys(bank) if (x, y) not in taken]:
            yield f"bank{number}", Record([("among", ports)], document.file, document.line_of("dram"))
        taken.update(bank)


def _tile(document: Record, key: str | None, x: int, y: int) -> Record:
    keys = {"template": _TEMPLATES[key] if key else "router_only", "pos_mm": [_COLUMN_PITCH_MM * x, y]}
    return Record(keys.items(), document.file, document.line_of(key or "grid"))
