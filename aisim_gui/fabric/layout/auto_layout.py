"""Places sibling blocks that have no positions, by the structure that their links form."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from aisim_gui.fabric.layout.structures.clusters import cluster_links, communities, tight_clusters
from aisim_gui.fabric.layout.structures.graph import Graph, Neighbours, Piece, Role, generations
from aisim_gui.fabric.layout.structures.grids import grid, line
from aisim_gui.fabric.layout.structures.hubs import CORNERS, crossbar, tile
from aisim_gui.fabric.layout.structures.lattices import Lattice, damaged_lattice, whole_lattice
from aisim_gui.fabric.layout.structures.levels import fat_tree_tiers, in_levels
from aisim_gui.fabric.layout.structures.loops import clique, ring, ring_order
from aisim_gui.fabric.layout.structures.scatter import scattered
from aisim_gui.fabric.layout.structures.sketch import Sketch, extent, joined, renumbered, shelved
from aisim_gui.spec.topology.topology import Point

__all__ = ["Piece", "Role", "arranged", "sketched"]

_MAX_TILE_PIECES = 8
_MAX_SCATTERED_PIECES = 400
_MAX_SPARSE_CUT = 0.04  # the share of the links that may run between clusters that are "joined sparsely"
_MIN_CLIQUE_DENSITY = 0.7
_MAX_TANGLES_IN_A_LOOP = 12  # a longer loop is mostly empty, and makes its pieces too small to see
_MAX_SHORT_LINK = 2.2  # in units of the space that one piece takes


def arranged(pieces: Sequence[Piece], neighbours: Neighbours) -> list[Point]:
    """Return a centre for each piece of a fixed size, so that no pieces overlap."""
    sketch = sketched(Graph(pieces, neighbours))
    return [sketch[piece][:2] for piece in range(len(pieces))]


def sketched(graph: Graph) -> Sketch:
    """Return a box for each piece, so that no pieces overlap."""
    if len(parts := graph.components()) > 1:
        parts.sort(key=lambda part: (len(part) == 1, min(graph.pieces[piece].role for piece in part)))
        return shelved(_each_sketched(graph, parts, sketched))
    if not (core := graph.core()):
        return _tree(graph)
    # A square is also two leaves under two spines.
    if len(core) == 4 and (tiers := fat_tree_tiers(graph)) and sorted(len({*core} & {*at}) for at in tiers)[-2] == 2:
        return in_levels(graph, tiers)
    # A memory that is linked to two routers is in the core, but is no part of their structure.
    usual = Counter(graph.pieces[piece].kind for piece in core).most_common(1)[0][0]
    alike = [piece for piece in core if graph.pieces[piece].kind == usual]
    if (sketch := _regular(graph, core)) or (2 < len(alike) < len(core) and (sketch := _regular(graph, alike))):
        return sketch
    inner = graph.part(core)
    if lattice := damaged_lattice(inner):
        return _grid(graph, core, lattice)
    if tiers := fat_tree_tiers(graph):
        return in_levels(graph, tiers)
    return _irregular(graph, core, inner)


def _each_sketched(graph: Graph, parts: list[list[int]], lay_out: Callable[[Graph], Sketch]) -> list[Sketch]:
    """Lay out each part alone. Identical parts share the work."""
    known, sketches = dict[object, Sketch](), []
    for members in parts:
        part = graph.part(members)
        if (key := (tuple(part.pieces), tuple(part.links()))) not in known:
            known[key] = lay_out(part)
        sketches.append(renumbered(known[key], members))
    return sketches


def _tree(graph: Graph) -> Sketch:
    pieces, near = graph.pieces, graph.near
    if len(graph) == 1:
        return {0: (0.0, 0.0, *pieces[0].size)}
    ports = [at for at, piece in enumerate(pieces) if piece.linked_outside]
    if len(ports) == 1 and len(graph) <= _MAX_TILE_PIECES and len(near[ports[0]]) <= len(CORNERS):
        forest = graph.forest(ports)
        if pieces[ports[0]].is_switch:
            return in_levels(graph, generations(forest, ports))
        return tile(graph, forest, ports[0], forest[ports[0]])
    ends = [at for at in range(len(graph)) if len(near[at]) == 1]
    if len(ends) == 2:
        return line(graph, [at for (at,) in graph.shells([min(ends, key=lambda end: pieces[end].role)])], sketched)
    trunk = graph.part(inner := [at for at in range(len(graph)) if len(near[at]) > 1])
    stops = [at for at in range(len(trunk)) if len(near[inner[at]]) > len(trunk.near[at])]
    tips = [at for at in range(len(trunk)) if len(trunk.near[at]) == 1]
    degrees = sorted(len(near[at]) for at in inner)
    if len(tips) == 2 and len(stops) == len(trunk) and degrees[-1] <= 2 * degrees[-2]:
        return line(graph, [inner[at] for (at,) in trunk.shells(tips[:1])], sketched)
    hub = max(inner, key=lambda at: len(near[at]))
    forest = graph.forest([hub])
    switches = [at for at in forest[hub] if len(forest[at]) > 1 and pieces[at].kind == pieces[hub].kind]
    is_flat = len(generations(forest, [hub])) <= 4 and all(len(near[at]) < len(near[hub]) for at in forest[hub])
    if is_flat and not switches and (len(near[hub]) > 4 or not any(len(forest[at]) > 1 for at in forest[hub])):
        return crossbar(graph, forest, hub)
    root = ports[0] if len(ports) == 1 else _centre(graph)
    return in_levels(graph, generations(graph.forest([root]), [root]))


def _centre(graph: Graph) -> int:
    """Return the middle of a tree's longest path. Of two middles, the one with more links wins."""
    start = graph.shells([0])[-1][0]
    shells = graph.shells([start])
    path = [shells[-1][0]]
    for shell in shells[-2::-1]:
        path.append(min(graph.near[path[-1]].intersection(shell)))
    return max(path[(len(path) - 1) // 2], path[len(path) // 2], key=lambda piece: len(graph.near[piece]))


def _regular(graph: Graph, members: list[int]) -> Sketch | None:
    """Draw the graph round these members, if they form a ring, a clique or a whole lattice."""
    inner = graph.part(members)
    if order := ring_order(inner):
        return ring(graph, [members[stop] for stop in order])
    if all(len(near) == len(inner) - 1 for near in inner.near):
        return clique(graph, members)
    if len(inner.components()) == 1 and (lattice := whole_lattice(inner)):
        return _grid(graph, members, lattice)
    return None


def _grid(graph: Graph, members: list[int], lattice: Lattice) -> Sketch:
    return grid(graph, replace(lattice, members=[members[piece] for piece in lattice.members]), sketched)


def _tangle(graph: Graph) -> Sketch:
    """Draw one cluster of a graph that has no structure, without looking for any in the cluster."""
    has_loops = graph.link_count() >= len(graph) and len(graph.components()) == 1
    return scattered(graph)[0] if has_loops else sketched(graph)


def _irregular(graph: Graph, core: list[int], inner: Graph) -> Sketch:
    """Draw a graph as its clusters if it has any, or if it is too large and tangled to draw in one piece."""
    is_tangled = False
    clusters = tight_clusters(inner) or []
    if not clusters:
        if len(graph) <= _MAX_SCATTERED_PIECES or len(clusters := communities(inner)) == 1:
            return scattered(graph)[0]
        is_tangled = cluster_links(inner, clusters).total() > _MAX_SPARSE_CUT * inner.link_count()
        # Only a graph that is many hops across can lie flat with short links.
        if is_tangled and (2 * _MAX_SHORT_LINK * len(inner.shells([0]))) ** 2 > 2 * len(inner):
            sketch, link_length = scattered(graph)
            if link_length <= _MAX_SHORT_LINK:
                return sketch
    forest = graph.forest(core)
    parts = [sorted(at for tier in generations(forest, [core[at] for at in own]) for at in tier) for own in clusters]
    sketches, near = _each_sketched(graph, parts, _tangle if is_tangled else sketched), [set[int]() for _ in parts]
    for first, second in cluster_links(inner, clusters):
        near[first].add(second)
        near[second].add(first)
    whole = Graph([Piece(extent(sketch), Role.FORWARDER) for sketch in sketches], near)
    is_nearly_full = len(parts) > 2 and sum(map(len, near)) > _MIN_CLIQUE_DENSITY * len(parts) * (len(parts) - 1)
    if is_tangled and is_nearly_full and len(parts) > _MAX_TANGLES_IN_A_LOOP:
        return shelved(sketches)
    outer = clique(whole, list(range(len(parts)))) if is_nearly_full else sketched(whole)
    return joined(sketches, [outer[number] for number in range(len(parts))])
