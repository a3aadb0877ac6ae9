"""Places the pieces that hang from a grid or a floorplan: beside their hubs, or outside the nearest edge."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aisim_gui.fabric.layout.structures.graph import Forest, Graph
from aisim_gui.fabric.layout.structures.levels import fan
from aisim_gui.fabric.layout.structures.sketch import (
    DOWN,
    GAP,
    SIDES,
    Side,
    Sketch,
    bounds,
    joined,
    renumbered,
    shifted,
)

_MAX_INNER_HUBS = 2
_USUAL_SHARE = 0.6


@dataclass
class _Attachment:
    """A sketch that goes outside one edge. Its origin should be `along` that edge, in line with its `hubs`."""

    sketch: Sketch
    hubs: list[int]
    along: float


def tile_branches(graph: Graph, forest: Forest, on_edge: dict[int, bool]) -> Forest:
    """Return, for each hub, the branches that are drawn beside it. The others belong outside an edge.

    `on_edge` has a key for each hub. A branch stays with its hub if inner hubs, or most routers, have one of its kind.
    """
    single = {
        hub: [at for at in forest[hub] if sum(other in on_edge for other in graph.near[at]) == 1] for hub in on_edge
    }
    kinds = {hub: {graph.pieces[branch].kind for branch in own} for hub, own in single.items()}
    inner = Counter(kind for hub, own in kinds.items() if not on_edge[hub] for kind in own)
    of_routers = Counter(kind for hub, own in kinds.items() if graph.pieces[hub].is_elastic for kind in own)
    stay = {kind for kind, count in inner.items() if count > _MAX_INNER_HUBS}
    stay |= {kind for kind, count in of_routers.items() if count >= max(_USUAL_SHARE * len(on_edge), 4)}
    return {hub: [at for at in own if graph.pieces[at].kind in stay] for hub, own in single.items()}


def with_edges(graph: Graph, sketch: Sketch, lay_out: Callable[[Graph], Sketch]) -> Sketch:
    """Add every piece that the sketch lacks, outside the edge that is nearest to the pieces that it is linked to."""
    if len(sketch) == len(graph):
        return sketch
    rest = set(range(len(graph))).difference(sketch)
    ports = {at: (x + graph.pieces[at].port[0], y + graph.pieces[at].port[1]) for at, (x, y, _, _) in sketch.items()}
    hub_kinds = {graph.pieces[other].kind for piece in rest for other in graph.near[piece] if other in sketch}
    frame = np.array([sketch[at][:2] for at in sketch if graph.pieces[at].kind in hub_kinds] or [(0.0, 0.0)])
    (left, top), (right, bottom) = frame.min(axis=0).tolist(), frame.max(axis=0).tolist()
    forest, unlinked = graph.forest(sketch), list[int]()
    by_side, used = defaultdict[Side, list[_Attachment]](list), Counter[tuple[int, Side]]()
    for members in graph.components(rest):
        hubs = sorted({other for piece in members for other in graph.near[piece] if other in sketch})
        if not hubs:
            unlinked += members
            continue
        xs, ys = zip(*(sketch[hub][:2] for hub in hubs), strict=True)
        gaps = max(xs) - left, right - min(xs), max(ys) - top, bottom - min(ys)
        # Ties go to a free side, and then to the left and right, where the canvas has room.
        side = min(zip(SIDES, gaps, strict=True), key=lambda it: (round(it[1], 6), used[hubs[0], it[0]], it[0][1] < 0))[
            0
        ]
        used[hubs[0], side] += 1
        axis = abs(side[0])
        low, high = (extreme(ports[hub][axis] for hub in hubs) for extreme in (min, max))
        by_side[side].append(
            _Attachment(_facing(graph, forest, members, hubs, side, high - low, lay_out), hubs, (low + high) / 2)
        )
    sketch = dict(sketch)
    for side in SIDES:
        sketch |= _outside(sketch, by_side[side], side)
    if unlinked:
        left, _, right, bottom = bounds(sketch)
        below = renumbered(lay_out(graph.part(unlinked)), unlinked)
        _, top, _, end = bounds(below)
        gap = 2 * GAP * min(min(box[2:]) for box in below.values())
        sketch |= joined([below], [((left + right) / 2, bottom + gap + (end - top) / 2)])
    return sketch


def _facing(
    graph: Graph,
    forest: Forest,
    members: list[int],
    hubs: list[int],
    side: Side,
    span: float,
    lay_out: Callable[[Graph], Sketch],
) -> Sketch:
    """Draw the members so that they point away from their hubs. A node with several hubs becomes a bar along them."""
    contacts = [piece for piece in members if not graph.near[piece].isdisjoint(hubs)]
    if len(contacts) > 1:
        return joined([renumbered(lay_out(graph.part(members)), members)], [(0.0, 0.0)])
    piece, sketch = graph.pieces[contacts[0]], fan(graph, forest, contacts[0], side)
    if span and piece.is_elastic:
        thickness = min(piece.size)
        length = max(span + thickness, max(piece.size))
        sketch[contacts[0]] = (0.0, 0.0, thickness, length) if side[0] else (0.0, 0.0, length, thickness)
    return shifted(sketch, -piece.port[0], -piece.port[1])


def _outside(placed: Sketch, attachments: list[_Attachment], side: Side) -> Sketch:
    """Line the attachments up along one side, each clear of the blocks that it faces."""
    if not attachments:
        return {}
    along, outwards, way = abs(side[0]), abs(side[1]), sum(side)
    attachments.sort(key=lambda each: each.along)
    edges = np.array([bounds(each.sketch) for each in attachments]).reshape(-1, 2, 2)
    gaps = GAP * np.array([min(min(box[2:]) for box in each.sketch.values()) for each in attachments])
    starts, lengths = edges[:, 0, along] - gaps / 4, edges[:, 1, along] - edges[:, 0, along] + gaps / 2
    firsts = _packed([each.along + start for each, start in zip(attachments, starts, strict=True)], lengths.tolist())
    boxes, sketch = np.array(list(placed.values())), Sketch()
    reach = way * boxes[:, outwards] + boxes[:, 2 + outwards] / 2
    for each, first, start, length, gap, edge in zip(attachments, firsts, starts, lengths, gaps, edges, strict=True):
        faced = np.abs(boxes[:, along] - first - length / 2) < (boxes[:, 2 + along] + length) / 2
        own = max(way * placed[hub][outwards] + placed[hub][2 + outwards] / 2 for hub in each.hubs)
        out = way * (reach[faced].max(initial=own) + 3 * gap) - edge[int(way < 0), outwards]
        sketch |= shifted(each.sketch, *((first - start, out) if side in (SIDES[2], DOWN) else (out, first - start)))
    return sketch


def _packed(wanted: list[float], lengths: list[float]) -> list[float]:
    """Return the starts of intervals, in order and without overlap, that are nearest to the wanted starts."""
    offsets = np.cumsum([0.0, *lengths[:-1]])
    pools: list[tuple[float, int]] = []  # intervals that touch move together: their mean shift, and their number
    for shift in (np.array(wanted) - offsets).tolist():
        pools.append((shift, 1))
        while len(pools) > 1 and pools[-2][0] > pools[-1][0]:
            (first, many), (second, more) = pools[-2:]
            pools[-2:] = [((first * many + second * more) / (many + more), many + more)]
    return list(offsets + [shift for shift, count in pools for _ in range(count)])
