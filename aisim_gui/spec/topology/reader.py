"""Reading a flat or hierarchical topology file: plan its nodes, then build the nodes and links.

Every node and link refers to the entry that it came from, so errors point at the line that the user wrote.
"""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import repeat
from pathlib import Path
from typing import Any

from aisim_gui.spec.core.errors import InputError, Problems, quoted, suggestion
from aisim_gui.spec.core.gc_pause import collection_paused
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import Format, Name, record_in, records_in, validate, validate_header
from aisim_gui.spec.topology.calibration import CollectiveCalibration
from aisim_gui.spec.topology.hierarchy import Plan, PlannedNodes, Template, TopologyPlanner
from aisim_gui.spec.topology.link_patterns import (
    MAX_LINKS,
    LinkEntry,
    Shape,
    joined_pairs,
    min_link_count,
    no_such_node,
    too_many_links,
)
from aisim_gui.spec.topology.memory_reader import read_controllers, read_memories
from aisim_gui.spec.topology.overrides import Change, origin_of, with_overrides, with_parameters
from aisim_gui.spec.topology.parameters import Parameters, declared, substituted
from aisim_gui.spec.topology.plain_entries import PlainEntries
from aisim_gui.spec.topology.topology import (
    LAST_DIMENSION,
    HeadRule,
    Link,
    LinkSpec,
    Node,
    NodeSpec,
    Physics,
    Point,
    Routing,
    Topology,
    matching,
)

_EARLY_LINK_CHECK_MIN_NODES = 50_000
_END_KEYS = LinkEntry.model_fields.keys() - LinkSpec.model_fields.keys()


class TopologyHeader(Template):
    format: Format = 1
    name: Name | None = None
    description: str | None = None
    illustrative: bool = False
    system: Any = None
    templates: Any = None
    head_latency: Any = None
    memories: Any = None
    controllers: Any = None
    changes: list[str] | None = None
    collectives: tuple[CollectiveCalibration, ...] = ()


@dataclass
class _Body:
    """The nodes and links built from a plan. Ids and positions are relative to the plan's instance."""

    faulty: list[str]  # id prefixes of the nodes that invalid entries would have created
    nodes: dict[str, Node] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    grids: dict[str, Shape] = field(default_factory=dict)

    def may_match_faulty(self, pattern: str) -> bool:
        """Tell whether a pattern may refer to nodes that are missing only because their entry has a mistake."""
        if not self.faulty or pattern in self.nodes:
            return False
        start = re.split(r"[*?\[]", pattern)[0]
        return any(
            (start.startswith(name) and not start[len(name) :][:1].isalpha())
            or (start != pattern and name.startswith(start))
            for name in self.faulty
        )


@collection_paused()
def read_topology(document: Record, overrides: Iterable[str] = ()) -> Topology:
    """Build a topology from its parsed file. `overrides` apply after the file's `changes`. Raises InputError."""
    problems = Problems()
    header = validate_header(TopologyHeader, document, problems)
    physics = Physics()
    with problems.gathered():
        lines = getattr(document.get("changes"), "lines", repeat(document.line_of("changes")))
        own = map(Change.parse, header.changes or (), repeat(document.file), lines)
        document, changes = with_parameters(document, (*own, *map(Change.parse, overrides)))
        parameters = declared(record_in(document, "params"), {}, {})
        with problems.gathered():
            physics = validate(Physics, substituted(record_in(document, "system"), parameters))
        with problems.gathered():
            rules = [
                (validate(HeadRule, substituted(written, parameters)), written)
                for written in records_in(document, "head_latency")
            ]
        plan = TopologyPlanner(record_in(document, "templates"), parameters, problems).plan(document, parameters)
        if "nodes" in document:
            builder = _Builder(problems)
            body = builder.body(plan)
            _check_parallel_links(body.links, problems)
    problems.raise_if_any()
    if not body.nodes:
        raise document.error("nodes", "a topology needs at least one node")
    for rule, written in rules:
        for key, pattern in (("src", rule.src), ("dst", rule.dst)):
            if not matching(pattern, body.nodes):
                raise written.error(key, f"no node matches {quoted(pattern)}" + suggestion(pattern, body.nodes))
    name = header.name or Path(document.file).stem
    topology = Topology(
        name,
        body.nodes,
        body.links,
        physics.ns_per_mm,
        header.description or "",
        header.illustrative,
        *_routing(physics, record_in(document, "system"), builder.made_grid),
        header.collectives,
        physics.packet_bytes,
        physics.clock_ghz,
        tuple(rule for rule, _ in rules),
        parameters=tuple(record_in(document, "params").items()),
        engine=physics.engine,
        pj_per_bit_mm=physics.pj_per_bit_mm,
        routers=physics.router_keys(),
        memories=read_memories(document, parameters, body.nodes),
        controllers=read_controllers(document, parameters, body.nodes),
        nic_transport=physics.nic_transport,
    )
    return with_overrides(topology, changes)


def _routing(physics: Physics, written: Record, has_grid: bool) -> tuple[Routing, str]:
    """Return the routing policy, and a description of where it was chosen."""
    if "routing" in physics.model_fields_set:
        return physics.routing, origin_of(written, "routing")
    return ("dimension_order", "default for a mesh or torus") if has_grid else (physics.routing, "default")


class _Builder:
    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self.made_grid = False
        self._plain = PlainEntries()
        self._bodies: dict[Plan, _Body] = {}

    def body(self, plan: Plan) -> _Body:
        if plan not in self._bodies:
            body = self._bodies[plan] = _Body(list(plan.faulty))
            if plan.node_count > _EARLY_LINK_CHECK_MIN_NODES:
                self._check_links_ahead(plan)
            for part in plan.parts:
                if isinstance(part, Node):
                    self._add_nodes(body, [part], part.written)
                    continue
                for index in range(part.placement.instances):
                    self._add_instance(body, part, index)
            for written in records_in(plan.written, "links"):
                if len(body.links) < MAX_LINKS and (link := self._plain.link(written, body.nodes)):
                    body.links.append(link)
                    continue
                with self._problems.gathered():
                    self._add_links(body, written, plan.parameters)
        return self._bodies[plan]

    def _check_links_ahead(self, plan: Plan) -> None:
        """Check the limit on links before creating the nodes, which takes seconds for a large plan."""
        parts = {part.name: part for part in plan.parts if isinstance(part, PlannedNodes) and len(part.contents) == 1}
        count = 0

        def min_shape_of(pattern: str) -> Shape:
            name, star, rest = pattern.partition("*")
            if not star or (part := parts.get(name)) is None:
                return (0,)
            inner = (
                [f".{each}" for each in self.body(content).nodes]
                if isinstance(content := part.contents[0], Plan)
                else [""]
            )
            return (part.placement.shape or (1,)) if matching(f"*{rest}", inner) else (0,)

        for part in parts.values():
            count += (
                part.placement.instances * len(self.body(part.contents[0]).links)
                if isinstance(part.contents[0], Plan)
                else 0
            )
            self._check_link_count(count, part.written)
        for written in records_in(plan.written, "links") if parts else ():
            with suppress(InputError):  # the error is reported when the links are built
                count += min_link_count(validate(LinkEntry, substituted(written, plan.parameters)), min_shape_of)
            self._check_link_count(count, written)

    def _add_instance(self, body: _Body, part: PlannedNodes, index: int) -> None:
        placement, content = part.placement, part.contents[index % len(part.contents)]
        name, origin = part.name if placement.shape is None else f"{part.name}{index}", placement.position_mm(index)
        if placement.grid:
            body.grids[name] = tuple(placement.grid)
        if isinstance(content, NodeSpec):
            nodes = [Node(name, content, origin, part.written)]
        else:
            inner = self.body(content)
            remaining_copies = placement.instances - index if len(part.contents) == 1 else 1
            self._check_link_count(len(body.links) + len(inner.links) * remaining_copies, part.written)
            ids = {inner_id: f"{name}.{inner_id}" for inner_id in inner.nodes}
            nodes = [
                Node(ids[inner_id], spec, _translate(pos_mm, origin), written)
                for inner_id, spec, pos_mm, written in inner.nodes.values()
            ]
            body.links += [Link(ids[src], ids[dst], spec, written) for src, dst, spec, written in inner.links]
            body.faulty += [f"{name}.{faulty}" for faulty in inner.faulty]
        self._add_nodes(body, nodes, part.written)

    def _add_nodes(self, body: _Body, nodes: list[Node], written: Record) -> None:
        for node in nodes:
            if (earlier := body.nodes.setdefault(node.id, node)) is not node:
                cause = f"makes node {quoted(node.id)}, which line {earlier.written.line} has already made; rename one"
                self._problems.add(written.error("", cause))
                return

    def _add_links(self, body: _Body, written: Record, parameters: Parameters) -> None:
        spec: LinkSpec | None = None
        try:
            entry = validate(LinkEntry, substituted(written, parameters))
            spec = entry.spec()
        except InputError as error:
            # Check the link's ends too. Do not report a missing end, because the misspelt key may be that end.
            if "among" not in written and not written.keys() >= {"src", "dst"}:
                raise
            self._problems.add(error)
            ends = written.holding(item for item in written.items() if item[0] in _END_KEYS)
            entry = validate(LinkEntry, substituted(ends, parameters))
        if any(map(body.may_match_faulty, entry.patterns)):
            for key in ("src", "dst", "among"):
                for pattern in getattr(entry, key) or ():
                    if not body.may_match_faulty(pattern) and not matching(pattern, body.nodes):
                        self._problems.add(no_such_node(pattern, key, written, body.nodes))
            return
        pairs = joined_pairs(entry, written, body.nodes, body.grids)
        if spec is not None:
            self._check_link_count(len(body.links) + len(pairs), written)
            specs = [spec] * max(len(entry.shape or ()), 3)
            if entry.connect in ("mesh", "torus"):
                self.made_grid = True
                if spec.dimension is None:
                    axes = (min(axis, LAST_DIMENSION) for axis in range(len(specs)))
                    specs = [spec.model_copy(update={"dimension": axis}) for axis in axes]
            body.links += [Link(src, dst, specs[axis], written) for src, dst, axis in pairs]

    def _check_link_count(self, count: int, written: Record) -> None:
        if count > MAX_LINKS:
            self._problems.add(too_many_links(count, written), fatal=True)


def _translate(point: Point | None, origin: Point | None) -> Point | None:
    if point is None or origin is None:
        return point or origin
    return _rounded(point[0] + origin[0]), _rounded(point[1] + origin[1])


@lru_cache(4096)  # rounding is slow, and nodes in rows and columns share coordinates
def _rounded(coordinate_mm: float) -> float:
    return round(coordinate_mm, 9) + 0.0  # never -0.0, which the cache cannot tell from 0.0


def _check_parallel_links(links: list[Link], problems: Problems) -> None:
    pairs = [(link.src, link.dst) if link.src < link.dst else (link.dst, link.src) for link in links]
    counts = Counter(pairs)
    by_ends: dict[tuple[str, str], dict[str | None, Link]] = {}
    reported: set[int] = set()
    for link in (link for link, pair in zip(links, pairs, strict=True) if counts[pair] > 1):
        for start, end, _ in link.directions():
            parallel = by_ends.setdefault((start, end), {})
            clash = parallel.get(link.spec.id) or parallel.get(None)
            if link.spec.id is None:
                clash = next(iter(parallel.values()), None)
            if clash and id(link.written) not in reported:
                reported.add(id(link.written))
                both_ways = "" if clash.spec.directed else " (a link is two-way unless `directed: true`)"
                cause = f"line {clash.written.line} already joins {start} to {end}{both_ways}"
                problems.add(
                    link.written.error("id", f"{cause}; parallel links each need an id, so give them different ids")
                )
            parallel[link.spec.id] = link
