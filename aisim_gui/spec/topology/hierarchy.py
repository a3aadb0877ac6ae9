"""Planning a topology file's `nodes`: checking and counting every entry before any node is created.

So a count of 10^12 is rejected at once, and a template that is used a thousand times is read only once.
"""

import math
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from aisim_gui.spec.core.errors import InputError, Problems, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Count, Whole
from aisim_gui.spec.core.validation import Name, Spec, record_in, validate, validate_header
from aisim_gui.spec.topology.link_patterns import Shape
from aisim_gui.spec.topology.parameters import Parameters, declared, mentions, substituted
from aisim_gui.spec.topology.plain_entries import ID_RULE, PlainEntries, is_node_id
from aisim_gui.spec.topology.topology import Node, NodeSpec, Point, Position

MAX_NODES = 1_000_000
MAX_TEMPLATE_DEPTH = 32
MAX_DISTINCT_INSTANCES = 50_000
_FIRST_INDICES = {"i": 0, "x": 0, "y": 0, "z": 0}


class Template(Spec):
    params: Any = None
    nodes: Any
    links: Any = None


class Arrangement(Spec):
    """The keys that repeat an entry in a row or a grid, and position its instances."""

    count: Whole | None = None
    grid: Annotated[list[Count], Field(min_length=1, max_length=3)] | None = None
    pos_mm: Position | None = None
    pitch_mm: Position | None = None

    @property
    def shape(self) -> Shape | None:
        return tuple(self.grid) if self.grid else None if self.count is None else (self.count,)

    @property
    def instances(self) -> int:
        return math.prod(self.shape or (1,))

    def indices(self, index: int) -> dict[str, int]:
        columns, rows, _ = (*(self.shape or (1,)), 1, 1)[:3]
        return {"i": index, "x": index % columns, "y": index // columns % rows, "z": index // (columns * rows)}

    def position_mm(self, index: int) -> Point | None:
        if self.pitch_mm is None and self.grid is None:
            return self.pos_mm
        (left, top), (across, down), at = self.pos_mm or (0.0, 0.0), self.pitch_mm or (1.0, 1.0), self.indices(index)
        if self.grid is None:
            return left + index * across, top + index * down
        # The layers of a 3D grid are placed side by side, with an empty column between them.
        return left + (at["x"] + at["z"] * (self.grid[0] + 1)) * across, top + at["y"] * down


class NodeEntry(Arrangement, NodeSpec):
    pass


class InstanceEntry(Arrangement):
    template: Name
    with_: Any = Field(None, alias="with")


@dataclass
class PlannedNodes:
    """An entry under `nodes`. `contents` has one item per instance, or a single item if all instances are equal."""

    name: str
    written: Record
    placement: Arrangement
    contents: list["NodeSpec | Plan"]


@dataclass(eq=False)
class Plan:
    """The planned nodes of the file, or of a template with one set of parameters.

    `faulty` names the entries that could not be read.
    """

    written: Record
    parameters: Parameters
    parts: list[PlannedNodes | Node] = field(default_factory=list)
    faulty: list[str] = field(default_factory=list)
    node_count: int = 0
    depth: int = 0  # how deeply templates nest inside this plan


class TopologyPlanner:
    def __init__(self, templates: Record, file_parameters: Parameters, problems: Problems) -> None:
        self._templates = templates
        self._file_parameters = file_parameters
        self._problems = problems
        self._plans: dict[str, Plan] = {}
        self._distinct_instances = 0
        self._plain = PlainEntries()

    def plan(self, written: Record, parameters: Parameters, within: tuple[str, ...] = ()) -> Plan:
        """Plan the nodes of the file or of a template. `within` names the enclosing templates."""
        plan, entries = Plan(written, parameters), record_in(written, "nodes")
        for key, entry in entries.items():
            if plan.node_count < MAX_NODES and (node := self._plain.node(key, entry)):
                plan.parts.append(node)
                plan.node_count += 1
                continue
            try:
                plan.parts.append(self._plan_entry(plan, entries, key, within))
            except InputError as error:
                self._problems.add(error)
                plan.faulty.append(key.strip())
        return plan

    def _plan_entry(self, plan: Plan, entries: Record, key: str, within: tuple[str, ...]) -> PlannedNodes:
        name, written = key.strip(), record_in(entries, key)
        if not is_node_id(name):
            raise entries.error(key, ID_RULE)
        indices = _FIRST_INDICES if "count" in written or "grid" in written else {}
        scope = {**plan.parameters, **indices}
        entry = _read_entry(written, scope)
        part = PlannedNodes(name, written, entry, [])
        varies = _instances_differ(written, indices)
        if varies:
            self._count_distinct(entry.instances, written)
        for index in range(entry.instances if varies else 1):
            if index:
                scope = {**plan.parameters, **entry.indices(index)}
                entry = _read_entry(written, scope)
            content = self._plan_template(entry, written, scope, within) if isinstance(entry, InstanceEntry) else None
            part.contents.append(content or _spec_of(entry))
            plan.depth = max(plan.depth, content.depth + 1 if content else 0)
            # Assume that the remaining instances are as large as this one, to reject a huge entry before planning it.
            size = max(content.node_count if content else 1, 1)
            if (total := plan.node_count + size * (entry.instances - index)) > MAX_NODES:
                cause = f"this makes {total:,} nodes, past the limit of {MAX_NODES:,}"
                self._problems.add(entries.error(key, cause), fatal=True)
            plan.node_count = plan.node_count + size if varies else total
        return part

    def _count_distinct(self, instances: int, written: Record) -> None:
        self._distinct_instances += instances
        if self._distinct_instances > MAX_DISTINCT_INSTANCES:
            cause = f"past the limit of {MAX_DISTINCT_INSTANCES:,} instances that differ in their parameters"
            self._problems.add(written.error("", cause), fatal=True)

    def _plan_template(self, entry: InstanceEntry, written: Record, scope: Parameters, within: tuple[str, ...]) -> Plan:
        name = entry.template
        if name not in self._templates:
            raise written.error("template", f"no template is called {quoted(name)}" + suggestion(name, self._templates))
        if name in within:
            raise written.error("template", "templates include each other: " + " → ".join((*within, name)))
        given = substituted(record_in(written, "with"), scope)
        plan = self._plans.get(key := repr((name, given)))
        if len(within) + (plan.depth if plan else 0) >= MAX_TEMPLATE_DEPTH:
            cause = f"templates nest deeper than the limit of {MAX_TEMPLATE_DEPTH}"
            self._problems.add(written.error("template", cause), fatal=True)
        if plan is None:
            self._count_distinct(1, written)
            template = record_in(self._templates, name)
            validate_header(Template, template, self._problems)
            defaults = record_in(template, "params")
            for parameter in given:
                if parameter not in defaults:
                    cause = f"template {quoted(name)} has no such parameter" + suggestion(parameter, defaults)
                    self._problems.add(given.error(parameter, cause))
            parameters = declared(defaults, self._file_parameters, given)
            plan = self._plans[key] = self.plan(template, parameters, (*within, name))
        return plan


def _read_entry(written: Record, scope: Parameters) -> Arrangement:
    entry = validate(InstanceEntry if "template" in written else NodeEntry, substituted(written, scope))
    if entry.count is not None and entry.grid is not None:
        raise written.error("grid", "give either count or grid, not both")
    return entry


def _instances_differ(written: Record, indices: Parameters) -> bool:
    """Tell whether the instances of an entry differ in more than their position."""
    for key in Arrangement.model_fields:
        if mentions(written.get(key), indices):
            raise written.error(key, "cannot use $i, $x, $y or $z; give a fixed value (pitch_mm spaces the instances)")
    return mentions(written, indices)


def _spec_of(entry: Arrangement) -> NodeSpec:
    given = entry.model_fields_set & NodeSpec.model_fields.keys()
    return NodeSpec.model_construct(given, **{key: getattr(entry, key) for key in given})
