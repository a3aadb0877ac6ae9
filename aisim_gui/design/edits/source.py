"""A topology's text, with the graph that it builds and the entries that make each part."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from aisim_gui.design.design import MAX_EDITABLE_BYTES
from aisim_gui.design.edits.corrections import EXACT_MM, corrections, groups_of
from aisim_gui.design.edits.frame import Frame
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.layout.floorplan import Floorplan
from aisim_gui.spec.core.errors import InputError, Problem, Problems, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import record_in, records_in
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.files.yaml_edits import NotInPlaceError
from aisim_gui.spec.files.yaml_outline import KeyPath, Outline
from aisim_gui.spec.topology.hierarchy import Arrangement, Plan, TopologyPlanner
from aisim_gui.spec.topology.overrides import (
    ADD,
    PARAMETERS,
    Change,
    links_by_name,
    with_overrides,
    with_parameters,
)
from aisim_gui.spec.topology.parameters import Parameters, declared
from aisim_gui.spec.topology.reader import read_topology
from aisim_gui.spec.topology.topology import Link, Node, Point, Topology

CHANGES = "changes"
END_KEYS = ("src", "dst", "among")
# Each line under `changes` takes a pass over the graph whenever the chip is built.
MAX_NEW_CHANGES = 2000

Draft = Callable[[Outline], object]


@dataclass(frozen=True)
class Copy:
    """A node or template instance that an entry makes. `scope` is the enclosing instance's id and a dot, if any."""

    name: str
    scope: str
    index: int
    origin_mm: Point | None
    nodes: list[str]
    parameters: Parameters


@dataclass(frozen=True)
class Entry:
    """An entry under the `nodes` of the file or of a template, with its copies in every instance of that template."""

    path: KeyPath
    written: Record
    placement: Arrangement
    template: str | None
    copies: list[Copy] = field(default_factory=list)

    @property
    def nodes(self) -> list[str]:
        return [name for copy in self.copies for name in copy.nodes]


class Source:
    """The text of a valid topology in aisim's format. An edit returns another `Source`.

    Pass the `floorplan` if the text has been laid out already.
    """

    def __init__(self, text: str, file: str, floorplan: Floorplan | None = None) -> None:
        self._floorplan = floorplan
        self.text, self.file = text, file
        self.document = parse_document(text, file)
        self.changes = [Change.parse(line, file) for line in self.document.get(CHANGES) or ()]

    @cached_property
    def topology(self) -> Topology:
        return read_topology(self.document)

    @cached_property
    def floorplan(self) -> Floorplan:
        return self._floorplan or Floorplan(Fabric(self.topology))

    @cached_property
    def frame(self) -> Frame:
        return Frame.of(self.topology, self.floorplan)

    @cached_property
    def unchanged(self) -> Topology:
        """The graph that the entries make, before `changes` adds, removes or alters any part."""
        return read_topology(self._entries_alone) if self.changes else self.topology

    @cached_property
    def parameters(self) -> Parameters:
        return declared(record_in(self._entries_alone, PARAMETERS), {}, {})

    @cached_property
    def entries(self) -> list[Entry]:
        """The entries that make nodes, outermost first."""
        found: dict[KeyPath, Entry] = {}
        planner = TopologyPlanner(record_in(self.document, "templates"), self.parameters, Problems())
        _collect(planner.plan(self.document, self.parameters), (), "", None, found)
        return sorted(found.values(), key=lambda entry: min((c.scope.count(".") for c in entry.copies), default=0))

    def link_entries(self) -> Iterator[tuple[KeyPath, Record, list[Link]]]:
        """Yield each entry under `links` that is in use, with its path and the links that it makes."""
        made = defaultdict[int, list[Link]](list)
        for link in self.unchanged.links:
            made[id(link.written)].append(link)
        templates = record_in(self.document, "templates")
        bodies: dict[KeyPath, Any] = {(): self.document} | {("templates", name): templates[name] for name in templates}
        for path, body in bodies.items():
            if not path or any(entry.template == path[1] for entry in self.entries):
                for index, written in enumerate(records_in(body, "links")):
                    yield (*path, "links", index), written, made[id(written)]

    def with_nodes(self, nodes: dict[str, dict[str, Any]]) -> Topology:
        """Build these entries alone, with the file's parameters and templates. Raises InputError."""
        kept = {key: value for key, value in self._entries_alone.items() if key in (PARAMETERS, "templates")}
        return read_topology(Record(kept | {"nodes": _as_record(nodes)}))

    def parts_named(self, names: Iterable[str]) -> tuple[list[str], list[Link]]:
        """Return the ids of the named nodes and of the nodes in the named groups, and the named links."""
        topology, names = self.topology, dict.fromkeys(names)
        by_name = links_by_name(topology) if any("->" in name for name in names) else {}
        known = {*topology.nodes, *(group for name in topology.nodes for group in groups_of(name)), *by_name}
        if (missing := next((name for name in names if name not in known), None)) is not None:
            raise self.error(f"no node, group or link is called {quoted(missing)}" + suggestion(missing, known))
        ids = [name for name in topology.nodes if any(each in names for each in (name, *groups_of(name)))]
        return ids, [topology.links[at] for at in dict.fromkeys(by_name[name] for name in names if name in by_name)]

    def error(self, cause: str) -> InputError:
        return InputError(Problem(self.file, 0, "", cause))

    def after(self, draft: Draft) -> "Source":
        """Return the text as `draft` edits it, unchecked. Raises NotInPlaceError or InputError."""
        draft(outline := Outline(self.text))
        return self if (text := outline.text()) == self.text else Source(text, self.file)

    def rewritten(
        self, wanted: Topology, *attempts: Callable[[], "Source"], tolerance_mm: float = EXACT_MM
    ) -> "Source":
        """Return the first attempt that builds the wanted graph, once `changes` has made up any difference.

        The last resort is this text with only `changes` added. Raises InputError if that fails too.
        """
        last_resort: Callable[[], Source] = partial(self.after, lambda _: None)
        for attempt in (*attempts, last_resort):
            try:
                source = attempt()._without_stale_changes()
                lines = corrections(source.topology, wanted, tolerance_mm)
                if len(lines) > MAX_NEW_CHANGES:
                    break
                if attempt is not last_resort and any(line.startswith(ADD) for line in lines):
                    continue  # the attempt lost a part
                source = source._with_changes(lines)
                if lines and corrections(source.topology, wanted, tolerance_mm):
                    continue
            except (InputError, NotInPlaceError):
                continue
            if len(source.text.encode()) > MAX_EDITABLE_BYTES:
                raise self.error(too_large())
            return source
        else:
            raise self.error("this edit cannot be written into the file as it is laid out; make it in the YAML")
        raise self.error(
            f"this edit needs {len(lines):,} lines under `changes`, past the limit of {MAX_NEW_CHANGES:,}; "
            "make it in the YAML"
        )

    def drop_changes(self, outline: Outline, is_dropped: Callable[[Change], object]) -> None:
        """Remove some lines of `changes`. The key goes with the last of them."""
        dropped = [index for index, change in enumerate(self.changes) if is_dropped(change)]
        for path in [(CHANGES,)] if 0 < len(dropped) == len(self.changes) else [(CHANGES, at) for at in dropped]:
            outline.remove(path)

    @cached_property
    def _entries_alone(self) -> Record:
        document = with_parameters(self.document, self.changes)[0]
        return document.holding(item for item in document.items() if item[0] != CHANGES)

    def _with_changes(self, lines: list[str]) -> "Source":
        def draft(outline: Outline) -> None:
            for line in lines:
                outline.append((CHANGES,), line)

        return self.after(draft) if lines else self

    def _without_stale_changes(self) -> "Source":
        """Drop the changes whose target has gone."""
        with suppress(InputError):
            _ = self.topology
            return self
        topology, stale = self.unchanged, set()
        for change in with_parameters(self.document, self.changes)[1]:
            try:
                topology = with_overrides(topology, [change])
            except InputError:
                stale.add(id(change))
        return self.after(lambda outline: self.drop_changes(outline, lambda change: id(change) in stale))


def too_large() -> str:
    return (
        f"parts can be edited only while a chip's text is under {MAX_EDITABLE_BYTES // 2**20} MiB; "
        "change its parameters instead, or describe it with templates"
    )


def patterns_in(written: Record, key: str) -> list[str]:
    """List the ids and globs under one of a link entry's END_KEYS."""
    value = written.get(key) or []
    return [pattern.strip() for pattern in (value if isinstance(value, list) else [value])]


def _as_record(value: Any) -> Any:
    return Record((key, _as_record(inner)) for key, inner in value.items()) if isinstance(value, dict) else value


def _collect(plan: Plan, body: KeyPath, scope: str, origin: Point | None, found: dict[KeyPath, Entry]) -> list[str]:
    """Add the copies that one instance of a plan makes to `found`. Return the ids of their nodes."""
    made: list[str] = []
    for part in plan.parts:
        if isinstance(part, Node):
            key, placement, contents = part.id, Arrangement.model_construct(pos_mm=part.pos_mm), [None]
        else:
            key, placement = part.name, part.placement
            contents = [each if isinstance(each, Plan) else None for each in part.contents]  # type: ignore[misc]
        path, template = (*body, "nodes", key), getattr(placement, "template", None)
        entry = found.setdefault(path, Entry(path, part.written, placement, template))
        for index in range(placement.instances):
            name, at = f"{scope}{key}{'' if placement.shape is None else index}", placement.position_mm(index)
            at = (at[0] + origin[0], at[1] + origin[1]) if at and origin else at or origin
            inner: Plan | None = contents[index % len(contents)]
            nodes = _collect(inner, ("templates", str(template)), f"{name}.", at, found) if inner else [name]
            entry.copies.append(Copy(name, scope, index, at, nodes, inner.parameters if inner else {}))
            made += nodes
    return made
