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
    "dram_cycles": (_CYCLES, "Cycles that DRAM adds to a read"),
    "write_cycles": (_CYCLES, "Cycles of a write's head, before its hops"),
    "write_hop_cycles": (_CYCLES, "Cycles of a write's head for each hop"),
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
    "live_transfers": (_COUNT, "Payloads that leave a tile at once, for each network and direction"),
    "dram_live_transfers": (_COUNT, "Payloads that leave a DRAM tile at once, for each network and direction"),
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
    if not isinstance(items := document.get(key) or [], list):
        raise document.error(key, f"expected a list, found {quoted(items)}")
    # DRAM tiles come in groups, one for each bank.
    for item in (inner for outer in items for inner in (outer if isinstance(outer, list) else [outer])):
        if not (isinstance(item, str) and (match := _TILE.fullmatch(item))):
            raise document.error(key, f"expected a tile such as 1-2, found {quoted(item)}")
        yield int(match[1]), int(match[2])


def _tile(document: Record, key: str | None, x: int, y: int) -> Record:
    keys = {"template": _TEMPLATES[key] if key else "router_only", "pos_mm": [_COLUMN_PITCH_MM * x, y]}
    return Record(keys.items(), document.file, document.line_of(key or "grid"))
