"""Imports the network JSON of ASTRA-sim 1.0, which counts each NPU's links in every dimension."""

from collections.abc import Callable
from typing import Any

from aisim_gui.formats.importers.assumptions import Assumptions, SourcedValue
from aisim_gui.formats.importers.astra_sim import Dimension, bandwidth_reader, columns_of, shape_named, topology_of
from aisim_gui.formats.source import Source, has_key
from aisim_gui.spec.core.errors import quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Quantity
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.topology.topology import Topology

NAME = "ASTRA-sim 1.0 network"

_SHAPES, _SIZES, _LINKS = "topologies-per-dim", "units-count", "links-count"
# The oldest files name one whole topology, and no shape for each dimension.
_SHAPES_BY_NAME = {"Switch": ["Switch"], "AllToAll": ["FullyConnected"], "Ring": ["Ring"], "Torus2D": ["Ring", "Ring"]}
_UNUSED = ("topology-name", "dimensions-count", "dimension-type", "hbm-latency", "hbm-bandwidth")
_COUNT, _TIME = Quantity(whole=True, positive=True), Quantity("ns")


def recognises(head: str) -> bool:
    return has_key(head, _SIZES, _SHAPES)


def read(source: Source, assume: Assumptions) -> Topology:
    document = _with_shapes(parse_document(source.text, source.file))
    unit = assume.choice("bandwidth_unit", "GB/s", "The file gives no unit for link-bandwidth.", ("GB/s", "GiB/s"))
    required: dict[str, Callable[[object], Any]] = {
        _SHAPES: shape_named,
        _SIZES: _COUNT,
        "link-bandwidth": bandwidth_reader(unit),
        "link-latency": _TIME,
    }
    optional = {_LINKS: _COUNT, "nic-latency": _TIME, "router-latency": _TIME, "hbm-scale": Quantity()}
    for key in document:
        if key not in (known := (*required, *optional, *_UNUSED)):
            if "did you mean" in (hint := suggestion(key, known)):
                raise document.error(key, "unknown key" + hint)
            assume.note_left_out([document.line_of(key)], "key", f"called {quoted(key)}")
    columns = columns_of(document, required | {key: reader for key, reader in optional.items() if key in document})
    _check_count(document, len(columns[_SHAPES]))
    if any(columns.get("hbm-scale", ())):
        assume.notes.append(f"left out the time that transfers spend in HBM (line {document.line_of('hbm-scale')})")
    dimensions: list[Dimension] = []
    for values in zip(*columns.values(), strict=True):
        stride = dimensions[-1].span if dimensions else 1
        dimensions.append(_dimension(document, dict(zip(columns, values, strict=True)), stride))
    return topology_of(source, NAME, document, dimensions, _SHAPES, _SIZES)


def _with_shapes(document: Record) -> Record:
    if _SHAPES in document or (name := str(document.get("topology-name", "Hierarchical"))) == "Hierarchical":
        return document
    if name not in _SHAPES_BY_NAME:
        raise document.error("topology-name", f"unknown value {quoted(name)}" + suggestion(name, _SHAPES_BY_NAME))
    shapes = _SHAPES_BY_NAME[name]
    # A torus may give one value for both of its dimensions. Its size never does.
    repeated = {
        key: value * len(shapes)
        for key, value in document.items()
        if isinstance(value, list) and len(value) == 1 and key != _SIZES
    }
    named = document.holding(item for item in (document | repeated).items() if item[0] != "dimensions-count")
    named[_SHAPES], named.key_lines[_SHAPES] = shapes, document.line_of("topology-name")
    return named


def _check_count(document: Record, count: int) -> None:
    try:
        stated = _COUNT(document.get("dimensions-count", count))
    except ValueError as error:
        raise document.error("dimensions-count", str(error)) from None
    if stated != count:
        raise document.error("dimensions-count", f"is {stated:,}, but the lists have {count}; make them agree")


def _dimension(document: Record, values: dict[str, Any], stride: int) -> Dimension:
    """Deal an NPU's links among its neighbours. Each end of a transfer pays the NIC's latency."""
    shape, size, link_gbs = values[_SHAPES], values[_SIZES], values["link-bandwidth"]
    neighbours = max({"Switch": 1, "Ring": min(size - 1, 2), "FullyConnected": size - 1}[shape], 1)
    lanes = values.get(_LINKS, neighbours) / neighbours
    latency_ns = values["link-latency"] + values.get("nic-latency", 0) * (1 if shape == "Switch" else 2)
    switch_ns = values.get("router-latency", 0)
    return Dimension(
        shape,
        size,
        stride,
        SourcedValue(link_gbs, f"{lanes:g} × {link_gbs:g} GB/s", document.line_of("link-bandwidth")).times(lanes),
        SourcedValue(latency_ns, f"{latency_ns:g} ns", document.line_of("link-latency")),
        SourcedValue(switch_ns, f"{switch_ns:g} ns", document.line_of("router-latency")) if switch_ns else None,
    )
