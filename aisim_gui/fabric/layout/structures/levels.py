"""Trees and fat trees, drawn in levels with the children under their parents."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean

from aisim_gui.fabric.layout.structures.graph import Forest, Graph, Role, generations
from aisim_gui.fabric.layout.structures.sketch import ASPECT, DOWN, Side, Sketch, shifted
from aisim_gui.spec.topology.topology import Point

Tiers = list[list[int]]  # from the top down

_SIBLING_GAP, _LEVEL_GAP = 0.25, 0.8  # as shares of a block's shorter side
_SUBTREE_GAP = 0.05  # as a share of a subtree's width
_MAX_TIERS = 6
# A longer row of leaves stands upright, so that its names still fit. A row that is longer again is folded.
_MAX_LYING_LEAVES, _MAX_UPRIGHT_LEAVES = 20, 160
_MAX_FAN_ROW = 8
_MAX_SWITCH_SHARE, _MIN_SWITCH_SHARE = 1 / 16, 1 / 120  # a switch's width and height, as shares of its tree's width


@dataclass(eq=False)
class _Subtree:
    """Pieces that are connected at and below some level, with the distance of each from the left edge."""

    x: dict[int, float]
    width: float
    order: tuple[int, int]


def fat_tree_tiers(graph: Graph) -> Tiers | None:
    """Return the tiers by distance from the endpoints, if nearly all links join one tier to the next."""
    everyone = range(len(graph))
    senders, memories = ([at for at in everyone if graph.pieces[at].role == r] for r in (Role.SENDER, Role.MEMORY))
    least = min(map(len, graph.near))
    sparsest = [piece for piece in everyone if len(graph.near[piece]) == least]
    for sources in (senders + _beside(graph, senders, memories), senders + memories, sparsest):
        shells = graph.shells(sources)
        tier_of = {piece: tier for tier, shell in enumerate(shells) for piece in shell}
        if 1 < len(shells) <= _MAX_TIERS and all(len(shell) <= 2 * len(sources) + 2 for shell in shells):
            rising = sum(tier_of[first] != tier_of[second] for first, second in graph.links())
            # A link or two may join the tops, as between the sockets of a server.
            if rising >= 0.97 * graph.link_count() - (len(graph) > 8):
                return shells[::-1]
    return None


def _beside(graph: Graph, senders: list[int], memories: list[int]) -> list[int]:
    """Return the memories that hang from the lowest switches, or from switches with as many uplinks."""
    endpoints, lowest = {*senders, *memories}, {other for sender in senders for other in graph.near[sender]}
    uplinks = {switch: len(graph.near[switch] - endpoints) for at in endpoints for switch in graph.near[at]}
    usual = {uplinks[switch] for switch in lowest}
    above = {other for switch in lowest for other in graph.near[switch]} - lowest
    return [at for at in memories if all(uplinks[hub] in usual and hub not in above for hub in graph.near[at])]


def in_levels(graph: Graph, tiers: Tiers) -> Sketch:
    """Draw a whole tree or fat tree, in the proportions of the canvas."""
    sizes = {piece: graph.pieces[piece].size for tier in tiers for piece in tier}
    above = {piece for tier in tiers[:-1] for piece in tier if len(graph.near[piece]) > 1 or tier is tiers[0]}
    leaves = [piece for piece in sizes if piece not in above]
    if _MAX_LYING_LEAVES < len(leaves) <= _MAX_UPRIGHT_LEAVES:
        sizes |= {at: (sizes[at][1], 1.4 * sizes[at][0]) for at in leaves if graph.pieces[at].is_elastic}
    rows = 1 if len(leaves) <= _MAX_UPRIGHT_LEAVES else math.ceil(math.sqrt(len(leaves) / 25))
    return _stacked(graph, tiers, sizes, rows, fills_canvas=not any(piece.linked_outside for piece in graph.pieces))


def fan(graph: Graph, forest: Forest, root: int, side: Side) -> Sketch:
    """Draw a piece at the origin, with the tree that hangs from it on one side."""
    if not forest[root]:
        return {root: (0.0, 0.0, *graph.pieces[root].size)}
    tiers, way = generations(forest, [root]), -1 if side[0] else 1
    sizes = {piece: graph.pieces[piece].size for tier in tiers for piece in tier}
    sizes = {piece: (size[::way][0], size[::way][1]) for piece, size in sizes.items()}
    most = max(len(forest[piece]) for piece in sizes)
    sketch = _stacked(graph, tiers, sizes, 1 if most <= _MAX_FAN_ROW else round(math.sqrt(most / 2)), False)
    sketch = shifted(sketch, -sketch[root][0], -sketch[root][1])
    if side == DOWN:
        return sketch
    return {at: (y * side[0], x, h, w) if side[0] else (x, -y, w, h) for at, (x, y, w, h) in sketch.items()}


def _stacked(graph: Graph, tiers: Tiers, sizes: dict[int, Point], leaf_rows: int, fills_canvas: bool) -> Sketch:
    """Place the tiers from the bottom up. Each tier joins the subtrees below it into larger ones."""
    tier_of = {piece: number for number, tier in enumerate(tiers) for piece in tier}
    below = {at: [other for other in graph.near[at] if tier_of.get(other) == tier_of[at] + 1] for at in tier_of}
    parent_count = Counter(child for children in below.values() for child in children)
    first_parent = {child: at for at in sorted(below, reverse=True) for child in below[at]}
    subtree_of, row_of, room_of = dict[int, _Subtree](), dict[int, int](), dict[int, float]()
    for tier in reversed(tiers):
        for parents in _sharing_subtrees(tier, below, subtree_of):
            children = [child for parent in parents for child in below[parent]]
            if leaf_rows > 1 and (leaves := [at for at in children if not below[at] and parent_count[at] == 1]):
                for parent in parents:
                    own = sorted(at for at in leaves if first_parent[at] == parent)
                    _fold(own, leaf_rows, sizes, subtree_of, row_of)
            parts = {subtree_of[child]: first_parent[child] for child in sorted(children, reverse=True)}
            whole = _side_by_side(sorted(parts, key=lambda part: (parts[part], part.order)), parents, sizes)
            middle = {at: fmean(whole.x[child] for child in below[at]) if below[at] else 0.0 for at in parents}
            parents.sort(key=lambda at: (round(middle[at], 6), first_parent.get(at, 0), at))
            for position, parent in enumerate(parents):
                x, half = (position + 0.5) / len(parents) * whole.width, sizes[parent][0] / 2
                whole.x[parent] = min(max(middle[parent], half), whole.width - half) if len(parents) == 1 else x
                room_of[parent] = 2 * min(
                    whole.x[parent], whole.width - whole.x[parent], whole.width / len(parents) / 2
                )
            whole.order = min([(graph.pieces[at].role, at) for at in parents] + [part.order for part in parts])
            subtree_of |= dict.fromkeys(whole.x, whole)
    whole = _side_by_side(sorted(set(subtree_of.values()), key=lambda part: part.order), [], sizes)
    if fills_canvas:  # otherwise the switches of a wide tree would be specks
        for tier in tiers:
            switches = [piece for piece in tier if below[piece] and graph.pieces[piece].is_elastic]
            width = min([_MAX_SWITCH_SHARE * whole.width] + [0.75 * room_of[piece] for piece in switches])
            sizes = sizes | {
                at: (width, width * sizes[at][1] / sizes[at][0]) for at in switches if sizes[at][0] < width
            }
            least = _MIN_SWITCH_SHARE * whole.width
            sizes = sizes | {at: (sizes[at][0], least) for at in switches if sizes[at][1] < least}
    heights = [max(sizes[piece][1] for piece in tier) for tier in tiers]
    least_gap = (whole.width / ASPECT / 1.2 - sum(heights)) / max(len(tiers) - 1, 1) if fills_canvas else 0.0
    sketch, top = Sketch(), 0.0
    for tier, height in zip(tiers, heights, strict=True):
        pitch = height * (1 + 2 * _SIBLING_GAP)
        sketch |= {at: (whole.x[at], top + height / 2 + row_of.get(at, 0) * pitch, *sizes[at]) for at in tier}
        # Links that go far sideways need height, or they would run through the blocks beside their ends.
        reach = max((abs(whole.x[at] - whole.x[child]) for at in tier for child in below[at]), default=0.0)
        gap = max(_LEVEL_GAP * min(min(sizes[piece]) for piece in tier), 0.2 * reach, min(least_gap, 6 * reach))
        top += height + max(row_of.get(piece, 0) for piece in tier) * pitch + gap
    return sketch


def _sharing_subtrees(tier: list[int], below: dict[int, list[int]], subtree_of: dict[int, _Subtree]) -> list[list[int]]:
    """Split a tier into the sets of pieces that are connected through the levels below."""
    parents_of = defaultdict[_Subtree, list[int]](list)
    for piece in tier:
        for child in below[piece]:
            parents_of[subtree_of[child]].append(piece)
    seen, found = set[int](), list[list[int]]()
    for first in tier:
        if first not in seen:
            seen.add(first)
            found.append(members := [first])
            for piece in members:
                for child in below[piece]:
                    members += (new := set(parents_of.pop(subtree_of[child], ())) - seen)
                    seen |= new
    return found


def _fold(
    leaves: list[int], rows: int, sizes: dict[int, Point], subtree_of: dict[int, _Subtree], row_of: dict[int, int]
) -> None:
    """Make sibling leaves one subtree of several rows."""
    if leaves:
        columns = math.ceil(len(leaves) / rows)
        pitch = max(sizes[leaf][0] + _SIBLING_GAP * min(sizes[leaf]) for leaf in leaves)
        x = {leaf: (position % columns + 0.5) * pitch for position, leaf in enumerate(leaves)}
        subtree_of |= dict.fromkeys(leaves, _Subtree(x, columns * pitch, subtree_of[leaves[0]].order))
        row_of |= {leaf: position // columns for position, leaf in enumerate(leaves)}


def _side_by_side(parts: list[_Subtree], parents: list[int], sizes: dict[int, Point]) -> _Subtree:
    """Join subtrees into one that is also wide enough for their parents."""
    needed = len(parents) * max((sizes[at][0] + _SIBLING_GAP * min(sizes[at]) for at in parents), default=0.0)
    widths = [part.width * (1 + _SUBTREE_GAP * (len(part.x) > 1)) for part in parts]
    stretch, left, x = max(needed / (sum(widths) or 1), 1), 0.0, dict[int, float]()
    for part, width in zip(parts, widths, strict=True):
        start = left + (width * stretch - part.width) / 2
        x |= {piece: start + at for piece, at in part.x.items()}
        left += width * stretch
    return _Subtree(x, max(left, needed), (0, 0))
