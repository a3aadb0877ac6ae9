"""The builder with which an importer makes a topology."""

from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from aisim_gui.formats.importers.assumptions import SourcedValue
from aisim_gui.formats.source import Source
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import Spec, validate
from aisim_gui.spec.topology.hierarchy import MAX_NODES
from aisim_gui.spec.topology.kinds import Kind
from aisim_gui.spec.topology.link_patterns import MAX_LINKS
from aisim_gui.spec.topology.topology import Link, LinkSpec, Node, NodeSpec, Point, Topology

SpecT = TypeVar("SpecT", bound=Spec)


class Draft:
    """A topology under construction. It checks values and size limits, and records the origin of each value.

    Nodes and links take the keys of a topology file. A key whose value is None is left out.
    """

    def __init__(self, source: Source) -> None:
        self.nodes: dict[str, Node] = {}
        self.links: list[Link] = []
        self._source = source
        self._specs: dict[tuple[object, ...], Any] = {}

    def make_room(self, line: int, *, nodes: int = 0, links: int = 0, key: str = "") -> None:
        """Raise InputError if adding this many nodes or links would exceed a limit. Call it before making them."""
        for noun, count, limit in (
            ("nodes", len(self.nodes) + nodes, MAX_NODES),
            ("links", len(self.links) + links, MAX_LINKS),
        ):
            if count > limit:
                raise self._source.error(line, f"this makes {count:,} {noun}, past the limit of {limit:,}", key)

    def node(self, name: str, kind: Kind | str, line: int, pos_mm: Point | None = None, **keys: object) -> str:
        self.make_room(line, nodes=1)
        spec, written = self._validated(NodeSpec, line, {"kind": kind, **keys})
        self.nodes[name] = Node(name, spec, _rounded(pos_mm), written)
        return name

    def link(self, src: str, dst: str, line: int, **keys: object) -> None:
        self.join([(src, dst)], line, **keys)

    def join(self, pairs: list[tuple[str, str]], line: int, **keys: object) -> None:
        """Add a link with the same keys between each pair of nodes."""
        self.make_room(line, links=len(pairs))
        spec, written = self._validated(LinkSpec, line, keys)
        self.links += [Link(src, dst, spec, written) for src, dst in pairs]

    def place(self, name: str, pos_mm: Point, size_mm: Point) -> None:
        node = self.nodes[name]
        spec = node.spec.model_copy(update={"size_mm": _rounded(size_mm)})
        self.nodes[name] = node._replace(spec=spec, pos_mm=_rounded(pos_mm))

    def topology(self, description: str) -> Topology:
        """Return the finished topology. It uses dimension-order routing if any link has a dimension."""
        name = Path(self._source.file).stem.strip() or "imported"
        topology = Topology(name, self.nodes, self.links, description=description)
        if any(link.spec.dimension is not None for link in self.links):
            return replace(topology, routing="dimension_order", routing_origin="default for this file format")
        return topology

    def _validated(self, model: type[SpecT], line: int, keys: dict[str, object]) -> tuple[SpecT, Record]:
        values, written = Record((), self._source.file, line), Record((), self._source.file, line)
        for key, value in keys.items():
            if isinstance(value, SourcedValue):
                values[key], written[key] = value.value, value.origin
                values.key_lines[key] = written.key_lines[key] = value.line or line
            elif value is not None:
                values[key] = written[key] = value
        # Validate as for our own files, so that a saved copy opens again.
        if (cache_key := (model, *values.items())) not in self._specs:
            self._specs[cache_key] = validate(model, values)
        return self._specs[cache_key], written


def _rounded(point: Point | None) -> Point | None:
    return point and (round(point[0], 3) + 0.0, round(point[1], 3) + 0.0)
