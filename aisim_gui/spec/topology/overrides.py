"""Changes to a topology, written `TARGET:key=value`, as used by `--set`, `--vary` and a file's `changes`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from aisim_gui.spec.core.errors import InputError, Problem, quoted, suggestion
from aisim_gui.spec.core.record import Changed, Record, entry_of
from aisim_gui.spec.core.validation import Spec, record_in, validate
from aisim_gui.spec.topology.link_list import LinkList
from aisim_gui.spec.topology.memories import InterleavedMemory
from aisim_gui.spec.topology.plain_entries import ID_RULE, is_node_id
from aisim_gui.spec.topology.routers import RouterSpec
from aisim_gui.spec.topology.topology import (
    Link,
    LinkSpec,
    Node,
    NodeSpec,
    Physics,
    Point,
    Position,
    Topology,
    matching,
    plain_data,
)

PartT = TypeVar("PartT", Node, Link)

PARAMETERS, SYSTEM = "params", "system"
# Prefixes of a target. ADD creates the node or link. ALIKE selects everything that came from the same entry in the file
# as the named node or link.
ADD, ALIKE = "+", "~"
# The keys whose value is a pair, written `[x, y]`. SHIFT moves nodes from wherever they are.
POSITION, SHIFT, SIZE = "pos_mm", "shift_mm", "size_mm"
_CHANGE = re.compile(r"(.+?):\s*(\w+)\s*=(.*)", re.DOTALL)


class _Removal(Spec):
    """The keys that take a node or link out of service, instead of changing a parameter."""

    failed: bool = False
    removed: bool = False


class _Placing(Spec):
    pos_mm: Position | None = None
    shift_mm: Position = (0.0, 0.0)


@dataclass(frozen=True)
class Change:
    """One parsed change. `written` holds its key and value, with the file and line for errors."""

    target: str
    key: str
    value: str
    written: Record

    @classmethod
    def parse(cls, text: str, file: str = "", line: int = 0) -> "Change":
        source = file or f"--set {quoted(text)}"
        if not (parts := _CHANGE.fullmatch(text)):
            raise InputError(Problem(source, line, "", "expected GLOB:key=value, such as '*.hbm*:bw_gbs=400'"))
        target, key, value = (part.strip() for part in parts.groups())
        written = Record([(key, None if value.lower() in ("null", "none") else value)], source, line)
        if key in (POSITION, SHIFT, SIZE) and "," in value:
            written[key] = [number.strip() for number in value.strip("[]").split(",")]
        return cls(re.sub(r"\s*->\s*", "->", target), key, value, written)

    def __str__(self) -> str:
        return f"{self.target}:{self.key}={self.value}"


def with_overrides(topology: Topology, overrides: Iterable[str | Change]) -> Topology:
    """Return a copy with each change applied in order. A target with `->` matches links, and any other nodes."""
    original, links = topology, None
    for each in overrides:
        change = Change.parse(each) if isinstance(each, str) else each
        is_link = "->" in change.target
        is_added = change.target.startswith(ADD) and change.target.partition("->")[0] not in topology.nodes
        if is_of_physics(change, topology):
            topology = _with_physics_changed(topology, change)
        elif change.target in topology.memories:
            topology = _with_memory_changed(topology, change)
        elif is_link:
            links = links or LinkList(topology.links)
            if is_added:
                _add_link(topology, links, change.target[1:], change.written)
            else:
                topology = _with_links_changed(topology, links, change)
        else:
            # The nodes and links are copied once and then changed in place, so that many changes take linear time.
            if topology.nodes is original.nodes:
                topology = replace(topology, nodes=dict(topology.nodes))
            if is_added:
                _add_node(topology.nodes, change.target[1:], change.written)
            elif change.key in _Removal.model_fields:
                links = links or LinkList(topology.links)
                topology = _with_nodes_removed(topology, links, change)
            else:
                _change_nodes(topology, change)
    return replace(topology, links=list(links.links.values())) if links else topology


def is_of_physics(change: Change, topology: Topology) -> bool:
    """Tell whether a change sets a key of the `system` section. A node called `system` has different keys."""
    return change.target == SYSTEM and (change.key in Physics.model_fields or SYSTEM not in topology.nodes)


def origin_of(written: Record, key: str) -> str:
    """Describe where a key was set, for display."""
    return f"{Path(written.file).name}:{line}" if (line := written.line_of(key)) else "as changed"


def with_parameters(document: Record, changes: Iterable[Change]) -> tuple[Record, list[Change]]:
    """Apply the changes of `params` to a topology's file. Return the changed file and the remaining changes."""
    parameters, others = record_in(document, PARAMETERS), []
    for change in changes:
        if change.target != PARAMETERS or PARAMETERS in record_in(document, "nodes"):
            others.append(change)
        elif change.key in parameters:
            parameters = parameters.holding((parameters | change.written).items())
        else:
            raise change.written.error(
                change.key, "this file declares no parameter with this name" + suggestion(change.key, parameters)
            )
    return document.holding((document | ({PARAMETERS: parameters} if parameters else {})).items()), others


def nodes_matching(topology: Topology, target: str) -> list[str]:
    nodes = topology.nodes
    if target.startswith(ALIKE) and target not in nodes and target[1:] in nodes:
        entry = entry_of(nodes[target[1:]].written)
        return [node.id for node in nodes.values() if entry_of(node.written) is entry]
    return matching(target, nodes)


def links_matching(topology: Topology, target: str) -> list[int]:
    """Return the indices of the matching links. A name without a #id matches all the parallel links."""
    return _links_matching(LinkList(topology.links), target)


def _links_matching(links: LinkList, target: str) -> list[int]:
    if target.startswith(ALIKE) and target not in links.by_name and target[1:] in links.by_name:
        entry = entry_of(links.links[links.by_name[target[1:]]].written)
        return [number for number, link in links.links.items() if entry_of(link.written) is entry]
    return links.matching(target)


def links_by_name(topology: Topology) -> dict[str, int]:
    return LinkList(topology.links).by_name


def _with_physics_changed(topology: Topology, change: Change) -> Topology:
    changed: dict[str, Any] = {change.key: getattr(validate(Physics, change.written), change.key)}
    if change.key in RouterSpec.model_fields:
        return replace(topology, routers=topology.routers.model_copy(update=changed))
    if change.key == "routing":
        changed["routing_origin"] = origin_of(change.written, change.key)
    return replace(topology, **changed)


def _with_memory_changed(topology: Topology, change: Change) -> Topology:
    if change.key != "stripe_bytes":
        among = topology.memories[change.target].among[0]
        cause = f"an interleaved memory has only stripe_bytes to change; to change its nodes, name them, as {among}"
        raise change.written.error(change.key, cause)
    data = plain_data(topology.memories[change.target]) | change.written
    memory = validate(InterleavedMemory, change.written.holding(data.items()))
    return replace(topology, memories=topology.memories | {change.target: memory})


def _chosen_nodes(topology: Topology, change: Change) -> list[str]:
    if not (ids := nodes_matching(topology, change.target)):
        cause = f"no node matches {quoted(change.target)}" + suggestion(change.target, topology.nodes)
        raise change.written.error("", cause)
    return ids


def _change_nodes(topology: Topology, change: Change) -> None:
    nodes = [topology.nodes[name] for name in _chosen_nodes(topology, change)]
    is_placing = change.key in _Placing.model_fields
    changed = (_placed(node, change) for node in nodes) if is_placing else with_change(nodes, change.written)
    topology.nodes.update((node.id, node) for node in changed)


def _with_nodes_removed(topology: Topology, links: LinkList, change: Change) -> Topology:
    ids, removal = _chosen_nodes(topology, change), validate(_Removal, change.written)
    gone = set(ids if removal.failed or removal.removed else ())
    nodes = {name: node for name, node in topology.nodes.items() if not (removal.removed and name in gone)}
    if not nodes:
        raise change.written.error(change.key, "a topology needs at least one node")
    links.remove([number for number, link in links.links.items() if link.src in gone or link.dst in gone])
    failed = (*topology.failed, *((name, name) for name in ids if removal.failed))
    return replace(topology, nodes=nodes, failed=tuple(ends for ends in failed if nodes.keys() >= {*ends}))


def _placed(node: Node, change: Change) -> Node:
    placing = validate(_Placing, change.written)
    if change.key == POSITION:
        return node._replace(pos_mm=placing.pos_mm)
    if node.pos_mm is None:
        raise change.written.error(SHIFT, f"{quoted(node.id)} has no position to shift from; set its pos_mm first")
    return shifted(node, placing.shift_mm)


def shifted(node: Node, by_mm: Point) -> Node:
    """Return the node, moved. A node without a position stays as it is."""
    if node.pos_mm is None:
        return node
    return node._replace(pos_mm=(round(node.pos_mm[0] + by_mm[0], 9), round(node.pos_mm[1] + by_mm[1], 9)))


def _with_links_changed(topology: Topology, links: LinkList, change: Change) -> Topology:
    if change.key in ("id", "directed"):
        raise change.written.error(change.key, "defines the structure of the graph, so change it in the file")
    if not (chosen := _links_matching(links, change.target)):
        cause = f"no link matches {quoted(change.target)}" + suggestion(change.target, links.by_name)
        raise change.written.error("", cause)
    before = [links.links[number] for number in chosen]
    if change.key not in _Removal.model_fields:
        links.links.update(zip(chosen, with_change(before, change.written), strict=True))
        return topology
    removal = validate(_Removal, change.written)
    links.remove(chosen if removal.failed or removal.removed else ())
    return replace(topology, failed=topology.failed + tuple((link.src, link.dst) for link in before if removal.failed))


def _add_node(nodes: dict[str, Node], name: str, written: Record) -> None:
    if name in nodes:
        raise written.error("", f"{quoted(name)} is a node already; choose another id")
    if not is_node_id(name):
        raise written.error("", ID_RULE)
    nodes[name] = Node(name, validate(NodeSpec, written), None, written)


def _add_link(topology: Topology, links: LinkList, name: str, written: Record) -> None:
    src, _, dst = name.partition("->")
    for end in (src, dst):
        if end not in topology.nodes:
            raise written.error("", f"no node is called {quoted(end)}" + suggestion(end, topology.nodes))
    if src == dst:
        raise written.error("", "a link needs two different nodes")
    if links.named(name) or links.named(f"{dst}->{src}"):
        raise written.error("", f"{src} and {dst} are joined already; change that link instead")
    links.add(Link(src, dst, validate(LinkSpec, written), written))


def with_change(parts: Iterable[PartT], change: Record) -> Iterator[PartT]:
    """Apply a change to nodes or links. Many of them share a spec and an entry, which are each changed only once."""
    specs: dict[int, Any] = {}
    entries: dict[int, Record] = {}
    for part in parts:
        if id(part.spec) not in specs:
            specs[id(part.spec)] = validate(type(part.spec), change.holding((plain_data(part.spec) | change).items()))
        if id(part.written) not in entries:
            entries[id(part.written)] = Changed.of(part.written, change)
        yield part._replace(spec=specs[id(part.spec)], written=entries[id(part.written)])
