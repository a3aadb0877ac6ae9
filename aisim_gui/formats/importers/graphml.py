"""Imports GraphML from networkx, yEd and Gephi. An attribute with the name of a topology key sets that key.

networkx decodes the attributes, but this module walks the elements. A networkx graph would lose line numbers, merge
repeated nodes, and create a node for every misspelt end of an edge.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from aisim_gui.formats.importers.assumptions import Assumptions, SourcedValue, assumed
from aisim_gui.formats.importers.draft import Draft
from aisim_gui.formats.importers.positions import graph_positions
from aisim_gui.formats.source import Source
from aisim_gui.formats.xml_tree import Element, attribute, has_root, parse_xml
from aisim_gui.spec.core.errors import Problems, quoted, suggestion
from aisim_gui.spec.core.units import Quantity, split_quantity
from aisim_gui.spec.topology.kinds import FORWARDING_KINDS, NODE_KINDS
from aisim_gui.spec.topology.topology import NodeSpec, Point, Topology

NAME = "GraphML"

_NAMESPACE = "{http://graphml.graphdrawing.org/xmlns}"
_KINDS = tuple(NODE_KINDS)
_KINDS_BY_WORD = {
    **{kind: kind for kind in _KINDS},
    **dict.fromkeys(("accelerator", "npu", "xpu"), "gpu"),
    **dict.fromkeys(("leaf", "spine", "tor", "nvswitch"), "switch"),
    "host": "cpu",
}
_KIND_NAMES = ("kind", "type", "role")
_NODE_KEYS = [key for key in NodeSpec.model_fields if key not in ("kind", "size_mm", "transit")]
_COORDINATE = Quantity(signed=True, largest=1e9)
_FORBIDDEN_IN_IDS = re.compile(r"->|^<<$|[$\x00-\x1f]|^\.|\.$|\.(?=\s*\.)")


@dataclass(frozen=True, slots=True)
class _Item:
    """A node or an edge. Its attributes are text, under names in lower case."""

    element: Element
    data: dict[str, str]
    directed: bool = False


@dataclass(frozen=True, slots=True)
class _LinkParameter:
    """How to read a link's bandwidth or latency from an edge.

    `aliases` are other attribute names for `key`. `fallback` is the name and default of the assumption for an edge
    that has no value.
    """

    key: str
    word: str
    aliases: tuple[str, ...]
    quantity: Quantity
    units: tuple[str, ...]
    fallback: tuple[str, str]


_BANDWIDTH = _LinkParameter(
    "bw_gbs",
    "bandwidth",
    ("bandwidth", "bw", "capacity"),
    Quantity("GB/s", positive=True),
    ("GB/s", "GiB/s", "MB/s", "B/s", "Gb/s", "Mb/s", "b/s"),
    ("link_bw", "100 GB/s"),
)
_LATENCY = _LinkParameter(
    "latency_ns",
    "latency",
    ("latency", "delay"),
    Quantity("ns"),
    ("ns", "ps", "us", "ms", "s"),
    ("link_latency", "0 ns"),
)


def recognises(head: str) -> bool:
    return has_root(head, "graphml")


def read(source: Source, assume: Assumptions) -> Topology:
    draft = Draft(source)
    nodes, edges = _items(source, draft)
    edges = _without_loops(assume, nodes, edges)
    names = _add_nodes(source, assume, draft, nodes, _junctions(edges))
    _add_links(source, assume, draft, edges, names)
    _place_peers(draft)
    return draft.topology(NAME)


def _items(source: Source, draft: Draft) -> tuple[list[_Item], list[_Item]]:
    from networkx import NetworkXError
    from networkx.readwrite import graphml

    # Counting tags refuses a graph that is too large before it is parsed.
    draft.make_room(1, nodes=source.text.count("<node "), links=source.text.count("<edge "))
    root = parse_xml(source, "graphml")
    for inner in root.iter():
        if not inner.tag.startswith("{"):
            inner.tag = _NAMESPACE + inner.tag
    graphs = root.each(_NAMESPACE + "graph")
    if len(graphs) != 1:
        raise source.error(graphs[1].line if graphs else root.line, f"expected one <graph>, found {len(graphs)}")
    members = list(_members(source, graphs[0]))
    if not any(element.tag.endswith("node") for element, _ in members):
        raise source.error(graphs[0].line, "a topology needs at least one node")
    _refuse_edges_to_groups(source, root)
    for declared in root.each(_NAMESPACE + "key"):
        declared.set("attr.type", "string")  # our number parser accepts units, and gives clearer errors
        for default in declared.each(_NAMESPACE + "default"):
            if not (default.text or "").strip():  # yEd writes an empty <default> to mean none
                declared.remove(default)
    reader: Any = graphml.GraphMLReader()
    items: dict[str, list[_Item]] = {"node": [], "edge": []}
    line = root.line
    try:
        keys, defaults = reader.find_graphml_keys(root)
        for element, directed in members:
            line, tag = element.line, element.tag.removeprefix(_NAMESPACE)
            data = {
                keys[key]["name"]: value for key, value in defaults.items() if keys[key]["for"] in (tag, "all", None)
            }
            data |= reader.decode_data_elements(keys, element)
            texts = {name.strip().lower(): str(value).strip() for name, value in data.items() if value is not None}
            items[tag].append(_Item(element, {name: text for name, text in texts.items() if text}, directed))
    except NetworkXError as error:
        raise source.error(line, str(error)[:200]) from None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise source.error(line, f"its <data> cannot be read: {error}") from None
    return items["node"], items["edge"]


def _members(source: Source, graph: Element) -> Iterator[tuple[Element, bool]]:
    """Yield each node and edge, and whether it is directed. A node that holds a graph yields only its contents."""
    for element in graph.each(*(_NAMESPACE + tag for tag in ("node", "edge", "hyperedge"))):
        if element.tag.endswith("hyperedge"):
            raise source.error(element.line, "a link has two ends; draw a hyperedge as a switch")
        if not (inner := element.each(_NAMESPACE + "graph")):
            directed = element.get("directed", str(graph.get("edgedefault") == "directed"))
            yield element, directed.lower() in ("true", "1")
        for nested in inner:
            yield from _members(source, nested)


def _ends(edge: Element) -> set[str]:
    return {edge.get(end, "").strip() for end in ("source", "target")}


def _refuse_edges_to_groups(source: Source, root: Element) -> None:
    groups = {node.get("id", "").strip() for node in root.iterfind(f".//{_NAMESPACE}node[{_NAMESPACE}graph]")}
    problems = Problems()
    for edge in root.iter(_NAMESPACE + "edge") if groups else ():
        for end in ("source", "target"):
            if (name := edge.get(end, "").strip()) in groups:
                cause = f"{quoted(name)} is a group; draw the edge to a node inside it"
                problems.add(source.error(cast(Element, edge).line, cause, end))
    problems.raise_if_any()


def _without_loops(assume: Assumptions, nodes: list[_Item], edges: list[_Item]) -> list[_Item]:
    """Drop the edges from a node to itself, which no route would take."""
    ids = {node.element.get("id", "").strip() for node in nodes}
    kept, loops = [], []
    for edge in edges:
        if len(ends := _ends(edge.element)) == 1 and ends <= ids:
            loops.append(edge.element.line)
        else:
            kept.append(edge)
    assume.note_left_out(loops, "edge", "from a node to itself")
    return kept


def _junctions(edges: list[_Item]) -> set[str]:
    """Find the nodes with several neighbours. The other nodes have nothing to forward, and are drawn as leaves."""
    pairs = {frozenset(_ends(edge.element)) for edge in edges}
    return {node for node, count in Counter(node for pair in pairs for node in pair).items() if count > 1}


def _add_nodes(
    source: Source, assume: Assumptions, draft: Draft, nodes: list[_Item], junctions: set[str]
) -> dict[str, str]:
    """Add the nodes to the draft. Return a map from the file's ids to the topology's."""
    ids = [attribute(source, node.element, "id", str) for node in nodes]
    # Drawing tools number their nodes, and keep the user's names as labels.
    labels = [node.data.get("label", "") for node in nodes]
    by_label = all(labels) and len(set(labels)) == len(ids) and all(re.fullmatch(r"[n\d:]+", one) for one in ids)
    problems = Problems()
    names: dict[str, str] = {}
    for node, node_id, label in zip(nodes, ids, labels, strict=True):
        with problems.gathered():
            name, line = _FORBIDDEN_IN_IDS.sub("_", label if by_label else node_id), node.element.line
            if len(name) > 1000:
                raise source.error(line, "has more than 1,000 characters", "id")
            if first := draft.nodes.get(names.get(node_id, name)):
                raise source.error(line, f"{quoted(node_id)} is already on line {first.written.line}", "id")
            kind, origin = _kind(source, assume, node)
            transit = node.data.get("transit")
            if transit is None and node_id in junctions and (origin or kind not in FORWARDING_KINDS):
                reason = "A graph does not say whether GPUs, CPUs and other endpoints forward traffic."
                transit = "true" if assume.choice("all_forward", "yes", reason, ("yes", "no")) == "yes" else None
            values = {key: node.data.get(key) for key in _NODE_KEYS}
            names[node_id] = draft.node(name, kind, line, _position(source, node), transit=transit, **values)
            if origin:
                draft.nodes[name].written["kind"] = origin
            if transit and "transit" not in node.data:
                draft.nodes[name].written["transit"] = assumed("all_forward")
    problems.raise_if_any()
    return names


def _kind(source: Source, assume: Assumptions, node: _Item) -> tuple[str, str]:
    """Return the node's kind and its origin. The origin is empty unless the kind is assumed."""
    key = next((key for key in _KIND_NAMES if key in node.data), None)
    if key is None:
        return assume.choice("node_kind", "gpu", "A node has no kind, type or role.", _KINDS), assumed("node_kind")
    if kind := _KINDS_BY_WORD.get(word := node.data[key].lower()):
        return kind, ""
    if key == "kind":
        raise source.error(node.element.line, f"unknown value {quoted(word)}" + suggestion(word, _KINDS), key)
    name = "kind_of_" + re.sub(r"\W+", "_", word)
    reason = f"The {key} {quoted(word)} is not one of aisim's node kinds."
    return assume.choice(name, "block", reason, _KINDS), assumed(name)


def _position(source: Source, node: _Item) -> Point | None:
    if not node.data.keys() >= {"x", "y"}:
        return None
    try:
        return _COORDINATE(node.data["x"]), _COORDINATE(node.data["y"])
    except ValueError as error:
        raise source.error(node.element.line, str(error), "x, y") from None


def _place_peers(draft: Draft) -> None:
    """Lay out a flat graph whose nodes are all of one kind. The automatic floorplan needs groups or kinds to go by."""
    nodes = list(draft.nodes.values())
    if all(node.pos_mm is None and "." not in node.id and node.spec.kind == nodes[0].spec.kind for node in nodes):
        index = {node.id: position for position, node in enumerate(nodes)}
        pairs = [(index[link.src], index[link.dst]) for link in draft.links]
        for node, (x, y) in zip(nodes, graph_positions(len(nodes), pairs, (14.0, 9.0)), strict=True):
            draft.place(node.id, (x, y), (10.0, 6.0))


def _edge_values(
    source: Source, assume: Assumptions, edges: list[_Item], parameter: _LinkParameter
) -> list[SourcedValue]:
    """Read each edge's bandwidth or latency."""
    present = dict.fromkeys(name for edge in edges for name in edge.data)
    key, unit = parameter.key, parameter.quantity.unit
    is_guessed = key not in present and bool(present.keys() - {_BANDWIDTH.key, _LATENCY.key, "distance_mm", "note"})
    if is_guessed:
        likely = next((alias for alias in parameter.aliases if alias in present), "none")
        reason = f"No edge has {key}, so the {parameter.word} is read from this attribute."
        key = assume.choice(f"{parameter.word}_attribute", likely, reason, [*present, "none"])
        reason = f"A {parameter.word} that is a bare number is in this unit."
        unit = assume.choice(f"{parameter.word}_unit", unit, reason, parameter.units)
    fallback = None
    if is_guessed or any(key not in edge.data for edge in edges):
        reason = f"This round number is used for any edge that has no {parameter.word}."
        fallback = assume.quantity(*parameter.fallback, reason, parameter.quantity)
    problems, values = Problems(), []
    for edge in edges:
        if fallback and key not in edge.data:
            values.append(fallback)
            continue
        try:
            text = edge.data[key] if split_quantity(edge.data[key])[1] else f"{edge.data[key]} {unit}"
            values.append(SourcedValue(parameter.quantity(text), text))
        except ValueError as error:
            problems.add(source.error(edge.element.line, str(error), key))
    problems.raise_if_any()
    return values


def _add_links(source: Source, assume: Assumptions, draft: Draft, edges: list[_Item], names: dict[str, str]) -> None:
    def end(text: str) -> str:
        if text not in names:
            raise ValueError(f"no node is called {quoted(text)}" + suggestion(text, names))
        return names[text]

    problems = Problems()
    # Parallel edges with the same direction, latency and length are bonded into one link.
    # pair of nodes -> (direction, latency, length) -> edges
    pairs: dict[frozenset[str], dict[tuple[object, ...], list[tuple[str, str, _Item, SourcedValue, SourcedValue]]]] = {}
    bandwidths, latencies = (_edge_values(source, assume, edges, parameter) for parameter in (_BANDWIDTH, _LATENCY))
    for edge, bw_gbs, latency_ns in zip(edges, bandwidths, latencies, strict=True):
        with problems.gathered():
            src, dst = (attribute(source, edge.element, key, end) for key in ("source", "target"))
            alike = edge.directed and src, latency_ns.value, edge.data.get("distance_mm")
            pairs.setdefault(frozenset((src, dst)), {}).setdefault(alike, []).append(
                (src, dst, edge, bw_gbs, latency_ns)
            )
    problems.raise_if_any()
    arrows = {lanes[0][:2] for bundles in pairs.values() for lanes in bundles.values() if lanes[0][2].directed}
    one_way = True
    if arrows and not any((dst, src) in arrows for src, dst in arrows):
        reason = "The edges are directed, and none has an opposite. With two_way, each also carries traffic back."
        one_way = assume.choice("directed_edges", "one_way", reason, ("one_way", "two_way")) == "one_way"
    for bundles in pairs.values():
        starts = {alike[0] for alike in bundles}
        is_one_each_way = one_way and len(bundles) == len(starts) and False not in starts
        for number, lanes in enumerate(bundles.values()):
            src, dst, edge, bw_gbs, latency_ns = lanes[0]
            with problems.gathered():
                draft.link(
                    src,
                    dst,
                    edge.element.line,
                    id=str(number) if len(bundles) > 1 and not is_one_each_way else None,
                    bw_gbs=SourcedValue(sum(lane[3].value for lane in lanes), bw_gbs.origin),
                    latency_ns=latency_ns,
                    distance_mm=edge.data.get("distance_mm"),
                    directed=(edge.directed and one_way) or None,
                    note=edge.data.get("note", f"{len(lanes)} bonded edges" if len(lanes) > 1 else None),
                )
    problems.raise_if_any()
