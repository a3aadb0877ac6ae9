"""Reading a topology file, flat or hierarchical.

The file is first planned, which sizes it without making a node, and only then built. So a count of 10^12 is
refused at once. Every node and link keeps the entry that it came from, so errors point at what the user wrote.
"""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from aisim_gui.spec.documents import Record
from aisim_gui.spec.errors import InputError, Problems, quoted, suggestion
from aisim_gui.spec.link_patterns import LinkEntry, Shape, check_link_count, joined_pairs
from aisim_gui.spec.parameters import Parameters, declared, mentions, substituted
from aisim_gui.spec.topology import Link, Node, NodeSpec, Physics, Point, Position, Topology
from aisim_gui.spec.units import Count, Whole
from aisim_gui.spec.validation import Format, Name, Spec, record_in, records_in, validate

MAX_NODES = 1_000_000
MAX_TEMPLATE_DEPTH = 32
MAX_DISTINCT_INSTANCES = 50_000


class _Template(Spec):
    params: Any = None
    nodes: Any
    links: Any = None


class _TopologyFile(_Template):
    format: Format = 1
    name: Name | None = None
    description: str | None = None
    illustrative: bool = False
    system: Any = None
    templates: Any = None


class _Placement(Spec):
    count: Whole | None = None
    grid: Annotated[list[Count], Field(min_length=1, max_length=3)] | None = None
    pos_mm: Position | None = None
    pitch_mm: Position | None = None

    @property
    def shape(self) -> Shape | None:
        return tuple(self.grid) if self.grid else None if self.count is None else (self.count,)

    def indices(self, index: int) -> dict[str, int]:
        columns, rows, _ = (*(self.shape or (1,)), 1, 1)[:3]
        return {"i": index, "x": index % columns, "y": index // columns % rows, "z": index // (columns * rows)}

    def position_mm(self, index: int) -> Point | None:
        if self.pitch_mm is None and self.grid is None:
            return self.pos_mm
        (left, top), (across, down), at = self.pos_mm or (0.0, 0.0), self.pitch_mm or (1.0, 1.0), self.indices(index)
        if self.grid is None:
            return left + index * across, top + index * down
        # The layers of a 3D grid lie side by side, a column apart.
        return left + (at["x"] + at["z"] * (self.grid[0] + 1)) * across, top + at["y"] * down


class _NodeEntry(_Placement, NodeSpec):
    pass


class _InstanceEntry(_Placement):
    template: Name
    with_: Any = Field(None, alias="with")


@dataclass
class _Part:
    """An entry under `nodes`. `contents` has one item for each instance, or one that they all share."""

    name: str
    written: Record
    placement: _Placement
    contents: list["NodeSpec | _Plan"]


@dataclass
class _Body:
    nodes: dict[str, Node] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)


@dataclass
class _Plan:
    written: Record
    parameters: Parameters
    parts: list[_Part] = field(default_factory=list)
    node_count: int = 0
    built: _Body | None = None


def read_topology(document: Record) -> Topology:
    header = validate(_TopologyFile, document)
    parameters = declared(record_in(document, "params"), {}, {})
    problems = Problems()
    physics = Physics()
    with problems.gathered():
        physics = validate(Physics, substituted(record_in(document, "system"), parameters))
    plan = _Planner(record_in(document, "templates"), parameters, problems).plan(document, parameters, ())
    body = _build(plan, problems)
    _check_parallel_links(body.links, problems)
    problems.raise_if_any()
    if not body.nodes:
        raise document.error("nodes", "a topology needs at least one node")
    name = header.name or Path(document.file).stem
    return Topology(name, body.nodes, body.links, physics.ns_per_mm, header.description or "", header.illustrative)


class _Planner:
    def __init__(self, templates: Record, file_parameters: Parameters, problems: Problems) -> None:
        self._templates = templates
        self._file_parameters = file_parameters
        self._problems = problems
        self._plans: dict[str, _Plan] = {}
        self._distinct_instances = 0

    def plan(self, written: Record, parameters: Parameters, within: tuple[str, ...]) -> _Plan:
        plan, entries = _Plan(written, parameters), record_in(written, "nodes")
        for name in entries:
            part, copies = self._part(entries, name, parameters, within)
            plan.parts.append(part)
            plan.node_count += copies * sum(
                max(content.node_count, 1) if isinstance(content, _Plan) else 1 for content in part.contents
            )
            if plan.node_count > MAX_NODES:
                raise entries.error(name, f"this makes {plan.node_count:,} nodes, past the limit of {MAX_NODES:,}")
        return plan

    def _part(self, entries: Record, name: str, parameters: Parameters, within: tuple[str, ...]) -> tuple[_Part, int]:
        """The part, and how many times its contents are repeated."""
        written = record_in(entries, name)
        if "->" in name or not all(segment.strip() for segment in name.split(".")) or len(name) > 1000:
            raise entries.error(name, "an id has text between its dots, no '->', and at most 1,000 characters")
        first = _Placement().indices(0) if "count" in written or "grid" in written else {}
        scope = {**parameters, **first}
        if "template" in written:
            entry: _NodeEntry | _InstanceEntry = validate(_InstanceEntry, substituted(written, scope))
        else:
            try:
                entry = validate(_NodeEntry, substituted(written, scope))
            except InputError as error:
                # A stand-in lets the links be checked too, without blaming them for this node.
                self._problems.add(error)
                placed = written.holding(item for item in written.items() if item[0] in ("count", "grid"))
                try:
                    entry = validate(
                        _NodeEntry, substituted(placed.holding([*placed.items(), ("kind", "block")]), scope)
                    )
                except InputError:
                    self._problems.raise_if_any()
                    raise
                return _Part(name, written, entry, [_spec_of(entry)]), math.prod(entry.shape or (1,))
        if entry.count is not None and entry.grid is not None:
            raise written.error("grid", "give either count or grid, not both")
        instances = math.prod(entry.shape or (1,))
        if not mentions(written, first):
            return _Part(name, written, entry, [self._content(entry, written, scope, within)]), instances
        for key in _Placement.model_fields.keys() & written.keys():
            if mentions(written[key], first):
                raise written.error(key, "cannot use $i, $x, $y or $z; pitch_mm spaces the instances")
        self._count_distinct(instances, written)
        contents = []
        for index in range(instances):
            scope = {**parameters, **entry.indices(index)}
            contents.append(self._content(validate(type(entry), substituted(written, scope)), written, scope, within))
        return _Part(name, written, entry, contents), 1

    def _count_distinct(self, instances: int, written: Record) -> None:
        self._distinct_instances += instances
        if self._distinct_instances > MAX_DISTINCT_INSTANCES:
            raise written.error("", f"more than {MAX_DISTINCT_INSTANCES:,} instances differ in their parameters")

    def _content(
        self, entry: _NodeEntry | _InstanceEntry, written: Record, scope: Parameters, within: tuple[str, ...]
    ) -> NodeSpec | _Plan:
        if isinstance(entry, _NodeEntry):
            return _spec_of(entry)
        name = entry.template
        if name not in self._templates:
            raise written.error("template", f"no template is called {quoted(name)}" + suggestion(name, self._templates))
        if name in within:
            raise written.error("template", "templates include each other: " + " → ".join((*within, name)))
        if len(within) >= MAX_TEMPLATE_DEPTH:
            raise written.error("template", f"templates nest deeper than the limit of {MAX_TEMPLATE_DEPTH}")
        given = substituted(record_in(written, "with"), scope)
        key = repr((name, given))
        if key not in self._plans:
            self._count_distinct(1, written)
            template = record_in(self._templates, name)
            validate(_Template, template)
            defaults = record_in(template, "params")
            for parameter in given:
                if parameter not in defaults:
                    cause = f"template {quoted(name)} has no such parameter" + suggestion(parameter, defaults)
                    raise given.error(parameter, cause)
            self._plans[key] = self.plan(template, declared(defaults, self._file_parameters, given), (*within, name))
        return self._plans[key]


def _spec_of(entry: _NodeEntry) -> NodeSpec:
    given = entry.model_fields_set & NodeSpec.model_fields.keys()
    return NodeSpec.model_construct(given, **{key: getattr(entry, key) for key in given})


def _build(plan: _Plan, problems: Problems) -> _Body:
    """The nodes and links of a plan, with ids and positions relative to it."""
    if plan.built is not None:
        return plan.built
    body = plan.built = _Body()
    grids: dict[str, Shape] = {}
    for part in plan.parts:
        shape = part.placement.shape
        for index in range(math.prod(shape or (1,))):
            name = part.name if shape is None else f"{part.name}{index}"
            if shape and part.placement.grid:
                grids[name] = shape
            _add_instance(body, part, name, index, problems)
    for written in records_in(plan.written, "links"):
        with problems.gathered():
            entry = validate(LinkEntry, substituted(written, plan.parameters))
            spec = entry.spec()
            body.links += [
                Link(src, dst, spec, written) for src, dst in joined_pairs(entry, written, body.nodes, grids)
            ]
        check_link_count(len(body.links), written)
    return body


def _add_instance(body: _Body, part: _Part, name: str, index: int, problems: Problems) -> None:
    content, origin = part.contents[index % len(part.contents)], part.placement.position_mm(index)
    if isinstance(content, NodeSpec):
        nodes = [Node(name, content, origin, part.written)]
    else:
        inner = _build(content, problems)
        copies_to_come = math.prod(part.placement.shape or (1,)) - index if len(part.contents) == 1 else 1
        check_link_count(len(body.links) + len(inner.links) * copies_to_come, part.written)
        nodes = [
            Node(f"{name}.{node.id}", node.spec, _moved(node.pos_mm, origin), node.written)
            for node in inner.nodes.values()
        ]
        body.links += [
            Link(f"{name}.{link.src}", f"{name}.{link.dst}", link.spec, link.written) for link in inner.links
        ]
    for node in nodes:
        if (earlier := body.nodes.setdefault(node.id, node)) is not node:
            cause = f"makes node {quoted(node.id)}, which line {earlier.written.line} has already made"
            problems.add(part.written.error("", cause))
            return


def _moved(point: Point | None, origin: Point | None) -> Point | None:
    if point is None or origin is None:
        return point or origin
    return round(point[0] + origin[0], 9), round(point[1] + origin[1], 9)


def _check_parallel_links(links: list[Link], problems: Problems) -> None:
    by_ends: dict[tuple[str, str], dict[str | None, Link]] = {}
    blamed: set[int] = set()
    for link in links:
        for start, end, _ in link.directions():
            parallel = by_ends.setdefault((start, end), {})
            clash = parallel.get(link.spec.id) or parallel.get(None)
            if link.spec.id is None:
                clash = next(iter(parallel.values()), None)
            if clash and id(link.written) not in blamed:
                blamed.add(id(link.written))
                both_ways = "" if clash.spec.directed else " (a link is two-way unless `directed: true`)"
                cause = f"line {clash.written.line} already joins {start} to {end}{both_ways}"
                problems.add(link.written.error("id", f"{cause}; parallel links each need an id of their own"))
            parallel[link.spec.id] = link
