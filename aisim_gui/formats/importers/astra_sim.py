"""Imports ASTRA-sim's network YAML. Each dimension is a ring, switch or clique, and the first varies fastest."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from aisim_gui.formats.importers.assumptions import Assumptions, SourcedValue
from aisim_gui.formats.importers.draft import Draft
from aisim_gui.formats.source import Source, has_key
from aisim_gui.spec.core.errors import Problems, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Quantity, in_unit, split_quantity
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.topology.topology import LAST_DIMENSION, Point, Topology

NAME = "ASTRA-sim network"

_SHAPES = ("Ring", "Switch", "FullyConnected")
_MAX_DIMENSIONS = 20  # even with only two NPUs in each, more would exceed the limit on nodes
_NPU_MM = (10.0, 6.0)
_PITCH_FACTOR = 1.45


@dataclass(frozen=True, slots=True)
class Dimension:
    shape: str
    size: int
    stride: int  # between the numbers of neighbouring NPUs
    bw_gbs: SourcedValue
    latency_ns: SourcedValue
    switch_ns: SourcedValue | None = None

    @property
    def span(self) -> int:
        return self.size * self.stride

    @property
    def links_per_set(self) -> int:
        if self.shape == "Switch" or (self.shape == "Ring" and self.size > 2):
            return self.size
        return math.comb(self.size, 2)


def recognises(head: str) -> bool:
    return has_key(head, "npus_count") or all(has_key(head, key) for key in ("topology", "bandwidth", "latency"))


def read(source: Source, assume: Assumptions) -> Topology:
    document = parse_document(source.text, source.file)
    reason = "ASTRA-sim labels its bandwidths GB/s, but computes with 2^30 bytes to the GB."
    written = _dimensions(document, assume.choice("bandwidth_unit", "GiB/s", reason, ("GiB/s", "GB/s")))
    return topology_of(source, NAME, document, written, "topology", "npus_count")


def topology_of(
    source: Source, title: str, document: Record, written: list[Dimension], shapes_key: str, sizes_key: str
) -> Topology:
    """Build the network. The two keys are those of the document that give the dimensions' shapes and sizes."""
    dimensions = [dimension for dimension in written if dimension.size > 1]
    npus, line, draft = written[-1].span, document.line_of(sizes_key), Draft(source)
    draft.make_room(
        line,
        nodes=npus + sum(npus // one.size for one in dimensions if one.shape == "Switch"),
        links=sum(npus // one.size * one.links_per_set for one in dimensions),
        key=sizes_key,
    )
    layout = _Layout(dimensions)
    forwards = len(dimensions) > 1 or any(dimension.shape == "Ring" for dimension in dimensions)
    names = [f"{_group_prefix(dimensions, npu, 0)}npu{npu}" for npu in range(npus)]
    for npu, name in enumerate(names):
        draft.node(name, "gpu", line, layout.centre_mm(npu, 0), transit=forwards or None, size_mm=_NPU_MM)
    line = document.line_of(shapes_key)
    for level, dimension in enumerate(dimensions):
        pairs: list[tuple[str, str]] = []
        for first, offset in itertools.product(range(0, npus, dimension.span), range(dimension.stride)):
            members = names[first + offset : first + dimension.span : dimension.stride]
            if dimension.shape == "Switch":
                switch = f"{_group_prefix(dimensions, first, level)}switch{offset if level else ''}"
                pos_mm, size_mm = layout.switch_mm(first, level, offset)
                draft.node(switch, "switch", line, pos_mm, overhead_ns=dimension.switch_ns, size_mm=size_mm)
                pairs += [(member, switch) for member in members]
            elif dimension.shape == "Ring" and dimension.size > 2:
                pairs += itertools.pairwise([*members, members[0]])
            else:
                pairs += itertools.combinations(members, 2)
        order = min(level, LAST_DIMENSION)
        draft.join(pairs, line, bw_gbs=dimension.bw_gbs, latency_ns=dimension.latency_ns, dimension=order)
    return draft.topology(f"{title}: " + " × ".join(f"{one.shape}({one.size})" for one in written))


def _dimensions(document: Record, unit: str) -> list[Dimension]:
    readers: dict[str, Callable[[object], Any]] = {
        "topology": shape_named,
        "npus_count": Quantity(whole=True, positive=True),
        "bandwidth": bandwidth_reader(unit),
        "latency": Quantity("ns"),
    }
    problems = Problems()
    for key in document:
        if key not in readers:
            problems.add(document.error(key, "unknown key" + suggestion(key, readers)))
    with problems.gathered():
        columns = columns_of(document, readers)
    problems.raise_if_any()
    dimensions: list[Dimension] = []
    for shape, size, bw_gbs, latency_ns in zip(*columns.values(), strict=True):
        bandwidth = SourcedValue(bw_gbs, f"{bw_gbs:g} GB/s", document.line_of("bandwidth"))
        latency = SourcedValue(latency_ns, f"{latency_ns:g} ns", document.line_of("latency"))
        dimensions.append(Dimension(shape, size, dimensions[-1].span if dimensions else 1, bandwidth, latency))
    return dimensions


def bandwidth_reader(bare_unit: str) -> Callable[[object], float]:
    def bandwidth_gbs(value: object) -> float:
        number = Quantity("GB/s", positive=True)(value)
        return number if split_quantity(value)[1] else float(in_unit(f"{number} {bare_unit}", "GB/s"))

    return bandwidth_gbs


def columns_of(document: Record, readers: Mapping[str, Callable[[object], Any]]) -> dict[str, list[Any]]:
    """Read a list for each key. Raises InputError unless all are as long as the first."""
    problems, columns = Problems(), {}
    for key, reader in readers.items():
        with problems.gathered():
            columns[key] = _column(document, key, reader)
    problems.raise_if_any()
    first = next(iter(columns))
    for key, column in columns.items():
        if len(column) != (count := len(columns[first])):
            cause = f"needs one value for each dimension: it has {len(column)}, and {first} has {count}"
            problems.add(document.error(key, cause))
    problems.raise_if_any()
    return columns


def _column(document: Record, key: str, reader: Callable[[object], Any]) -> list[Any]:
    values = document.get(key)
    if not values:
        raise document.error(key, "is required, with one value for each dimension")
    values = values if isinstance(values, list) else [values]
    if len(values) > _MAX_DIMENSIONS:
        raise document.error(key, f"has {len(values):,} dimensions, past the limit of {_MAX_DIMENSIONS}")
    try:
        return [reader(value) for value in values]
    except ValueError as error:
        raise document.error(key, str(error)) from None


def shape_named(value: object) -> str:
    for shape in _SHAPES:
        if str(value).lower() == shape.lower():
            return shape
    raise ValueError(f"unknown value {quoted(value)}" + suggestion(value, _SHAPES))


def _group_prefix(dimensions: list[Dimension], npu: int, level: int) -> str:
    """Return the id prefix of the group that holds the NPU and spans the dimensions up to `level`."""
    return "".join(f"group{npu // outer.stride % outer.size}." for outer in reversed(dimensions[level + 1 :]))


class _Layout:
    """Positions of the NPUs and switches, which do not affect timing. A dimension repeats the previous one's layout."""

    def __init__(self, dimensions: list[Dimension]) -> None:
        self._dimensions = dimensions
        self._offsets_mm: list[list[Point]] = []
        self._bars_mm: list[Point] = []  # the room for each dimension's switches
        width, height = _NPU_MM
        for dimension in dimensions:
            across, down, count = width * _PITCH_FACTOR, height * _PITCH_FACTOR, dimension.size
            bar_height = max(_NPU_MM[1], height * 0.15)
            if dimension.shape == "FullyConnected" and count > 2:
                across = max(across, down * 1.6)  # screens are wide
                radius = 0.5 / math.sin(math.pi / count) * (1 if count == 4 else 1.3)
                angles = [2 * math.pi * (step + 0.5) / count for step in range(count)]
                offsets = [(radius * across * math.sin(angle), -radius * down * math.cos(angle)) for angle in angles]
            elif count == 2 and dimension.shape != "Switch":
                offsets = [(0.0, way * down) if width > height else (way * across, 0.0) for way in (-0.5, 0.5)]
            else:
                # Two rows: a ring runs out along one and back along the other, and switches lie between them.
                columns, is_ring = math.ceil(count / 2), dimension.shape == "Ring"
                y = down * 0.6 if is_ring else down / 2 + bar_height * 1.2
                back = range(columns - 1, -1, -1) if is_ring else range(columns)
                cells = [*((column, -y) for column in range(columns)), *((column, y) for column in back)]
                offsets = [((column - (columns - 1) / 2) * across, row_y) for column, row_y in cells[:count]]
            width += 2 * max(abs(x) for x, _ in offsets)
            height += 2 * max(abs(y) for _, y in offsets)
            self._offsets_mm.append(offsets)
            self._bars_mm.append((width, bar_height))

    def centre_mm(self, npu: int, level: int) -> Point:
        """Return the centre of the NPU at level 0. At a higher level, return the centre of the group around it."""
        steps = [
            offsets[npu // dimension.stride % dimension.size]
            for dimension, offsets in zip(self._dimensions[level:], self._offsets_mm[level:], strict=True)
        ]
        return sum(x for x, _ in steps), sum(y for _, y in steps)

    def switch_mm(self, npu: int, level: int, index: int) -> tuple[Point, Point]:
        """Return the centre and size of one of a group's switches."""
        (x, y), (width, height) = self.centre_mm(npu, level + 1), self._bars_mm[level]
        pitch = width / self._dimensions[level].stride
        return (x - width / 2 + (index + 0.5) * pitch, y), (round(pitch * (0.85 if level else 1), 3), round(height, 3))
