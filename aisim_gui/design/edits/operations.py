"""The edits of a chip's structure. Each is a record that a worker can apply."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from aisim_gui.design.edits import writing
from aisim_gui.design.edits.corrections import groups_of, key_of
from aisim_gui.design.edits.frame import Alignment, Frame, centres_of
from aisim_gui.design.edits.peers import Namer, link_keys, node_keys
from aisim_gui.design.edits.pinning import pinned
from aisim_gui.design.edits.source import Source
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.layout.floorplan import Floorplan
from aisim_gui.spec.core.errors import quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import Spec, validate
from aisim_gui.spec.topology.overrides import POSITION, SIZE, shifted
from aisim_gui.spec.topology.parameters import substituted
from aisim_gui.spec.topology.plain_entries import ID_RULE, is_node_id
from aisim_gui.spec.topology.topology import Link, LinkSpec, Point, Position, matching_any

# The edited text, and the names of the parts that the edit made or renamed.
Outcome = tuple[Source, tuple[str, ...]]

# A node that moves by less than this share of its size has kept its place in the picture.
_MAX_DRIFT = 0.1
_MAX_RESCALING = 0.01


class Edit(ABC):
    @abstractmethod
    def applied(self, source: Source) -> Outcome:
        """Make the edit. Raises InputError."""

    def applied_in_place(self, source: Source) -> Outcome:
        """Make the edit, and keep every other part where it is drawn. This may write positions and sizes."""
        if source.frame.fits and not source.frame.is_to_scale:
            edited, _ = outcome = self.applied(source)
            fit = _alignment(source, edited)
            scales = edited.frame.scale / source.frame.scale, fit.scale if fit else 1
            if edited.frame.fits and np.allclose(scales, 1, rtol=_MAX_RESCALING):
                return outcome
        return self.applied(pinned(source))


class _Rewiring(Edit):
    """An edit that places nothing, so the chip is pinned only if its layout would change."""

    def applied_in_place(self, source: Source) -> Outcome:
        edited, _ = outcome = self.applied(source)
        if source.frame.is_to_scale or (fit := _alignment(source, edited)) is None or fit.drifts.max() < _MAX_DRIFT:
            return outcome
        return self.applied(pinned(source))


@dataclass(frozen=True)
class AddNode(Edit):
    """Add a node. `keys` override the parameters of its peers. Without a `name`, it gets an unused one in `group`.

    `drawn_size_mm` becomes its `size_mm`, unless the chip's nodes have no sizes.
    """

    kind: str
    name: str | None = None
    group: str = ""
    keys: Mapping[str, Any] = field(default_factory=dict)
    drawn_size_mm: Point | None = None

    def applied(self, source: Source) -> Outcome:
        name = _new_name(source, self.name, _inside(self.group, self.kind), [""])
        keys = node_keys(source, self.kind, name.rpartition(".")[0]) | _plain(self.keys)
        if self.drawn_size_mm and any(node.spec.size_mm for node in source.topology.nodes.values()):
            keys[SIZE] = list(self.drawn_size_mm)
        made = source.with_nodes({name: {key: value for key, value in keys.items() if value is not None}})
        return writing.with_parts(source, list(made.nodes.values())), (name,)


@dataclass(frozen=True)
class AddInstance(Edit):
    """Add an instance of one of the file's templates. `centre_mm` is where the middle of its box is drawn."""

    template: str
    name: str | None = None
    group: str = ""
    keys: Mapping[str, Any] = field(default_factory=dict)
    centre_mm: Point | None = None

    def applied(self, source: Source) -> Outcome:
        alone = source.with_nodes({"_": {"template": self.template, POSITION: [0, 0]}})
        name = _new_name(source, self.name, _inside(self.group, self.template), [each[1:] for each in alone.nodes])
        entry = {"template": self.template, **_plain(self.keys)}
        if self.centre_mm:
            frame = Frame.of(alone, plan := Floorplan(Fabric(alone)))
            origin_mm = self.centre_mm - frame.to_mm(centres_of(plan.boxes[plan.group_named["_"]]))
            entry[POSITION] = list(frame.rounded(origin_mm))
        made = source.with_nodes({name: entry})
        return writing.with_parts(source, list(made.nodes.values()), made.links, {name: entry}), (name,)


@dataclass(frozen=True)
class AddLink(_Rewiring):
    """Join two nodes. `keys` override the parameters of the link's peers."""

    src: str
    dst: str
    keys: Mapping[str, Any] = field(default_factory=dict)

    def applied(self, source: Source) -> Outcome:
        topology, src, dst = source.topology, self.src, self.dst
        for end in (src, dst):
            if end not in topology.nodes:
                raise source.error(f"no node is called {quoted(end)}" + suggestion(end, topology.nodes))
            if (end, end) in topology.failed:
                raise source.error(f"{end} is marked as failed, so it has no links; remove that line from `changes`")
        if src == dst:
            raise source.error("a link needs two different nodes")
        if not self.keys and (restored := writing.with_link_restored(source, src, dst)):
            return restored, (f"{src}->{dst}",)
        keys = link_keys(source, topology.nodes[src], topology.nodes[dst]) | _plain(self.keys)
        written = Record((key, value) for key, value in keys.items() if value is not None)
        new = Link(src, dst, validate(LinkSpec, substituted(written, source.parameters)), written)
        ways = {way[:2] for way in new.directions()}
        for link in (link for link in topology.links if link.src in (src, dst) and link.dst in (src, dst)):
            is_distinct = None not in (link.spec.id, new.spec.id) and link.spec.id != new.spec.id
            if not is_distinct and not ways.isdisjoint(way[:2] for way in link.directions()):
                raise source.error(f"{src} and {dst} are joined already; change that link instead")
        return writing.with_parts(source, links=[new]), (new.name(src, dst),)


@dataclass(frozen=True)
class Remove(_Rewiring):
    names: tuple[str, ...]

    def applied(self, source: Source) -> Outcome:
        return writing.without_parts(source, *source.parts_named(self.names)), ()


@dataclass(frozen=True)
class Move(Edit):
    """Move nodes and groups. Their links keep their lengths."""

    names: tuple[str, ...]
    by_mm: Point

    def applied(self, source: Source) -> Outcome:
        ids, _ = source.parts_named(self.names)
        if any(source.topology.nodes[name].pos_mm is None for name in ids):
            source = pinned(source)
        return writing.with_nodes_moved(source, ids, _checked(self.by_mm)), ()


@dataclass(frozen=True)
class Duplicate(Edit):
    """Copy nodes and groups, with the links among them. By default the copies go below the whole chip.

    A copy joins its original's group, unless it goes `at_top_level`.
    """

    names: tuple[str, ...]
    by_mm: Point | None = None
    at_top_level: bool = False

    def applied(self, source: Source) -> Outcome:
        topology, namer, chosen = source.topology, Namer(source), set(self.names)
        ids, _ = source.parts_named(self.names)
        by_mm = _checked(self.by_mm) if self.by_mm else _below(source, ids)
        members: dict[str, list[str]] = {}
        for name in ids:
            members.setdefault(next(each for each in (*groups_of(name), name) if each in chosen), []).append(name)
        copies = {copy.name: (entry, copy) for entry in source.entries if entry.template for copy in entry.copies}
        new_id, instances, names = dict[str, str](), {}, []
        for old, inside in members.items():
            like = old.rpartition(".")[2] if self.at_top_level else old
            names.append(new := namer.unused(like, [name[len(old) :] for name in inside]))
            new_id |= {name: new + name[len(old) :] for name in inside}
            if old in copies:
                entry, copy = copies[old]
                instances[new] = keys = dict[str, Any](template=entry.template)
                if given := entry.written.get("with"):
                    keys["with"] = {key: copy.parameters[key] for key in given}
                if copy.origin_mm or topology.nodes[inside[0]].pos_mm:
                    keys[POSITION] = (
                        (np.add(copy.origin_mm or (0, 0), by_mm) + _shift_of(source, inside)).round(9).tolist()
                    )
        nodes = [shifted(topology.nodes[old], by_mm)._replace(id=new) for old, new in new_id.items()]
        among = {key_of(link): link for link in topology.links if link.src in new_id and link.dst in new_id}
        links = [link._replace(src=new_id[link.src], dst=new_id[link.dst]) for link in among.values()]
        return writing.with_parts(source, nodes, links, instances, _copied_controllers(source, new_id)), tuple(names)


@dataclass(frozen=True)
class SetParameter(Edit):
    """Set one parameter on several nodes or links."""

    names: tuple[str, ...]
    key: str
    value: str

    def applied(self, source: Source) -> Outcome:
        change = Record({self.key: None if self.value.lower() in ("null", "none") else self.value})
        return writing.with_parameter(source, *source.parts_named(self.names), change), ()

    def applied_in_place(self, source: Source) -> Outcome:
        return self.applied(source)


@dataclass(frozen=True)
class Rename(_Rewiring):
    old: str
    new: str

    def applied(self, source: Source) -> Outcome:
        source.parts_named([self.old])
        if (new := self.new.strip()) == self.old:
            return source, ()
        return writing.with_name(source, self.old, _new_name(source, new, "", [])), (new,)


class _Offset(Spec):
    by_mm: Position


def _alignment(earlier: Source, later: Source) -> Alignment | None:
    places = {name: place for place, name in enumerate(later.topology.nodes)}
    return Alignment.of(earlier.floorplan, later.floorplan, places)


def _checked(by_mm: Point) -> Point:
    return validate(_Offset, Record(_plain({"by_mm": by_mm}))).by_mm


def _plain(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in keys.items()}


def _inside(group: str, name: str) -> str:
    return f"{group}.{name}" if group else name


def _new_name(source: Source, name: str | None, like: str, suffixes: list[str]) -> str:
    namer = Namer(source)
    if name is None:
        return namer.unused(like, suffixes)
    if not is_node_id(name := name.strip()):
        raise source.error(ID_RULE)
    if name in namer.taken:
        raise source.error(f"{quoted(name)} is in use already; choose another id")
    return name


def _copied_controllers(source: Source, new_id: Mapping[str, str]) -> dict[str, list[str]]:
    """Give the copies of a controller's ports a controller of their own, if there are several."""
    topology, copies = source.topology, dict[str, list[str]]()
    for name, controller in topology.controllers.items():
        if (
            len(ports := [new_id[port] for port in matching_any(controller.among, topology.nodes) if port in new_id])
            > 1
        ):
            names = (f"{name.rstrip('0123456789')}{number}" for number in count(1))
            copies[next(each for each in names if each not in topology.controllers and each not in copies)] = ports
    return copies


def _shift_of(source: Source, ids: list[str]) -> Point:
    """Return how far `changes` has moved a group from where its entry puts it."""
    now, before = source.topology.nodes, source.unchanged.nodes
    shifts = [
        np.subtract(to, start)
        for name in ids
        if name in before and (start := before[name].pos_mm) and (to := now[name].pos_mm)
    ]
    return tuple(np.median(shifts, axis=0).tolist()) if shifts else (0.0, 0.0)


def _below(source: Source, ids: list[str]) -> Point:
    """Return the offset that puts these nodes below the chip."""
    plan, places = source.floorplan, {name: place for place, name in enumerate(source.topology.nodes)}
    frame, boxes = source.frame, plan.boxes[plan.block_of_node[[places[name] for name in ids]]]
    if not len(boxes):
        return 0.0, 0.0
    top, bottom = boxes[:, 1].min(), boxes[:, 3].max()
    return frame.rounded(np.array([0, plan.boxes[:, 3].max() - top + (bottom - top) / 2]) * frame.scale)
