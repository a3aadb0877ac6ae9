"""Places the children of one group: at their positions where they have any, and otherwise by their links.

Positions are millimetres if the blocks have sizes, or if blocks of the default size fit them. Otherwise they are scaled
until the blocks fit. Either way one block can be moved, or added, and the others stay where they are.
"""

from dataclasses import dataclass

import numpy as np

from aisim_gui.fabric.layout.auto_layout import sketched
from aisim_gui.fabric.layout.structures.edges import tile_branches, with_edges
from aisim_gui.fabric.layout.structures.graph import Graph, Piece
from aisim_gui.fabric.layout.structures.hubs import tile
from aisim_gui.fabric.layout.structures.sketch import Sketch, bounds, joined, renumbered, shifted, spreads
from aisim_gui.spec.core.columns import Flags, Floats, Ints

# The properties of a child that its group's layout depends on. `wanted_mm` is NaN if it has no position.
CHILD = np.dtype(
    [
        ("size", float, 2),
        ("wanted_mm", float, 2),
        ("port", float, 2),
        ("design", np.int64),  # 0 for a node
        ("kind", np.int64),
        ("role", np.int8),
        ("to_scale", bool),
        ("is_switch", bool),
        ("linked_outside", bool),
    ]
)

# Positions are ignored if the blocks would then cover less than this fraction of the picture.
_MIN_COVERED_FRACTION = 1 / 2000
_MIN_UNSCALED_SPREAD = 0.5
_ROW = 2**26  # a cell's key is its column plus this times its row
_GRID_GAP = 0.32  # between the cells of a grid, as a share of their shorter side


@dataclass(frozen=True)
class Arrangement:
    """The children's centres and sizes. A position is drawn at `zero` + `scale` × millimetres.

    `middle_mm` is where the children lie as a whole, or NaN if they do not say. If `is_to_scale`, the centres say that.
    """

    centres: Floats
    sizes: Floats
    zero: Floats
    scale: Floats
    middle_mm: Floats
    is_to_scale: bool = False


def arrange(parts: np.ndarray, pairs: Ints) -> Arrangement:
    """Place the children. `pairs` has the two children that each link joins."""
    wanted = parts["wanted_mm"]
    is_fixed = _have_own_position(wanted, parts["kind"])
    is_cell = _cells_of_a_grid(parts, is_fixed)
    home = wanted[~is_fixed][0] if not is_fixed.all() else np.full(2, np.nan)
    if is_cell.any() and not _links_follow_grid(wanted, is_cell, pairs):
        is_fixed, is_cell, home = is_fixed & ~is_cell, np.zeros_like(is_cell), wanted[is_cell].min(axis=0)
    if is_fixed.all() or is_cell.any() or _are_the_skeleton(parts, pairs, is_fixed):
        arrangement = _from_positions(parts, pairs, is_fixed, is_cell)
    else:
        arrangement = _from_links(parts, pairs, is_fixed, home)
    if is_fixed.any() and _is_too_sparse(arrangement):
        return _from_links(parts, pairs, np.zeros_like(is_fixed), wanted[is_fixed].mean(axis=0))
    return arrangement


def _have_own_position(wanted: Floats, kinds: Ints) -> Flags:
    """Return which children have a position that they do not share.

    The nodes of a template that has no positions all share that of their instance, which says nothing about them.
    """
    is_fixed: Flags = ~np.isnan(wanted[:, 0])
    rows, points = np.flatnonzero(is_fixed), wanted[is_fixed] @ (1, 1j)
    _, point, counts = np.unique(points, return_inverse=True, return_counts=True)
    is_fixed[rows] = counts[point] == 1
    if len(rows) / 2 < is_fixed.sum() < len(rows):  # a small grid may lie on a large one, which keeps its cells
        is_usual = kinds[rows] == _commonest(kinds[is_fixed])
        is_fixed[rows] |= is_usual & (np.bincount(point, is_usual)[point] == 1)
    return is_fixed


def _commonest(values: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(values, return_counts=True)
    return np.asarray(distinct[counts.argmax()])


def _cells_of_a_grid(parts: np.ndarray, is_fixed: Flags) -> Flags:
    """Return which children are one unit from a neighbour, and too large for that, as in a `grid` without a pitch."""
    is_cell = np.zeros(len(parts), dtype=bool)
    if len(rows := np.flatnonzero(is_fixed & (parts["size"].max(axis=1) > 1))) > 2:
        points = parts["wanted_mm"][rows]
        fractions = (points.round(5) % 1).round(5) @ (1, 1j)
        is_whole = fractions == _commonest(fractions)
        rows, cells = rows[is_whole], np.rint(points[is_whole] - points[is_whole][0])
        keys = cells @ (1, _ROW)
        is_cell[rows] = np.any([np.isin(keys + step, keys) for step in (1, -1, _ROW, -_ROW)], axis=0)
        is_too_large = (parts["size"][rows] > 1).T
        is_cell &= any(np.isin(keys[big] + step, keys).any() for big, step in zip(is_too_large, (1, _ROW), strict=True))
    return is_cell if 2 * is_cell.sum() > is_fixed.sum() else np.zeros_like(is_cell)


def _links_follow_grid(wanted: Floats, is_cell: Flags, pairs: Ints) -> bool:
    """Return whether a grid's links join adjacent cells, or are too few to suggest another layout."""
    if not np.bincount(pairs.ravel(), minlength=len(wanted))[is_cell].all():
        return True
    keys = np.rint(wanted[is_cell] - wanted[is_cell][0]) @ (1, _ROW)
    adjacent = sum(np.isin(keys + step, keys).sum() for step in (1, _ROW))
    inner = np.sort(pairs[is_cell[pairs].all(axis=1)]) @ (1, len(wanted))
    first, second = np.divmod(np.unique(inner), len(wanted))
    short = np.count_nonzero(np.abs(wanted[first] - wanted[second]).sum(axis=1) < 1.5)
    return bool(short >= 0.8 * adjacent and short >= 0.41 * len(first))


def _are_the_skeleton(parts: np.ndarray, pairs: Ints, is_fixed: Flags) -> bool:
    """Return whether the children with positions are most of the picture, or include every junction."""
    if is_fixed.sum() < 2:
        return False
    areas = parts["size"].prod(axis=1)
    is_junction = np.bincount(np.unique(np.sort(pairs), axis=0).ravel(), minlength=len(parts)) > 1
    return bool(
        areas[is_fixed].sum() > areas[~is_fixed].sum() or (is_junction.sum() > 1 and is_fixed[is_junction].all())
    )


def _graph(parts: np.ndarray, pairs: Ints) -> Graph:
    is_elastic = (parts["design"] == 0) & ~parts["to_scale"]
    columns = parts["role"], parts["linked_outside"], parts["kind"], is_elastic, parts["is_switch"]
    sizes, ports = (map(tuple, parts[name].tolist()) for name in ("size", "port"))
    graph = Graph(list(map(Piece, sizes, *(each.tolist() for each in columns), ports)), [set() for _ in parts])
    for first, second in pairs[pairs[:, 0] != pairs[:, 1]].tolist():
        graph.near[first].add(second)
        graph.near[second].add(first)
    return graph


def _columns(sketch: Sketch) -> tuple[Floats, Floats]:
    boxes = np.array([sketch[piece] for piece in range(len(sketch))])
    return boxes[:, :2], boxes[:, 2:]


def _from_positions(parts: np.ndarray, pairs: Ints, is_fixed: Flags, is_cell: Flags) -> Arrangement:
    """Draw the children that have positions, and attach the others to them."""
    points, sizes = parts["wanted_mm"][is_fixed], parts["size"][is_fixed]
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    is_to_scale = bool(2 * parts["to_scale"][is_fixed].sum() >= len(points))
    tiles, room = list[Sketch](), sizes
    if not is_fixed.all():
        graph, hubs = _graph(parts, pairs), np.flatnonzero(is_fixed).tolist()
        forest = graph.forest(hubs)
        on_edge = ((points == points.min(axis=0)) | (points == points.max(axis=0))).any(axis=1).tolist()
        branches = tile_branches(graph, forest, dict(zip(hubs, on_edge, strict=True)))
        tiles = [tile(graph, forest, hub, branches[hub]) for hub in hubs]
        room = 2 * np.abs(list(map(bounds, tiles))).reshape(-1, 2, 2).max(axis=1)
    scale = _scale(points, room, is_cell[is_fixed], is_to_scale)
    zero = middle * (1 - scale)
    centres = zero + scale * points
    if tiles:
        placed = {
            at: box for each, xy in zip(tiles, centres.tolist(), strict=True) for at, box in shifted(each, *xy).items()
        }
        centres, sizes = _columns(with_edges(graph, placed, sketched))
    return Arrangement(centres, sizes, zero, scale, middle, is_to_scale)


def _scale(points: Floats, sizes: Floats, is_cell: Flags, is_to_scale: bool) -> Floats:
    """Return the factors on distances across and down. They suit the typical block, so one move leaves them be."""
    scale = np.ones(2)
    if is_cell.any():
        largest = sizes[is_cell].max(axis=0)
        scale = largest + largest.min() * (_GRID_GAP if largest.min() > 1 else 0.6)
    touching = spreads(points * scale, sizes, 0).max()
    if not is_to_scale and not is_cell.any() and len(points) > 1:
        typical = float(np.median(spreads(points, sizes, min(0.3 + 4 / len(points), 1.2))))
        if typical < _MIN_UNSCALED_SPREAD or touching > 1 + 1e-9:
            return scale * max(typical, 1.05 * touching)
    return scale if touching <= 1 + 1e-9 else scale * touching * 1.05


def _from_links(parts: np.ndarray, pairs: Ints, is_pinned: Flags, home: Floats) -> Arrangement:
    """Lay the children out around `home`, and then move those that have positions. The gaps that they leave stay."""
    graph, pins = _graph(parts, pairs), np.flatnonzero(is_pinned).tolist()
    members = [at for at, near in enumerate(graph.near) if near or not is_pinned[at]]
    sketch = renumbered(sketched(graph if len(members) == len(graph) else graph.part(members)), members)
    sketch, zero, scale = joined([sketch], [np.nan_to_num(home).tolist()]), np.zeros(2), np.ones(2)
    if pins:
        points = parts["wanted_mm"][pins]
        sizes = np.array([sketch[pin][2:] if pin in sketch else graph.pieces[pin].size for pin in pins])
        scale = _scale(points, sizes, np.zeros(len(pins), dtype=bool), is_to_scale=True)
        zero = np.nan_to_num(home) * (1 - scale)
        pinned = np.hstack([zero + scale * points, sizes])
        loose = [at for at in members if not is_pinned[at]]
        boxes, is_clear = np.array([sketch[at] for at in loose]), np.ones(len(loose), dtype=bool)
        for box in pinned:
            is_clear &= (np.abs(boxes[:, :2] - box[:2]) >= (boxes[:, 2:] + box[2:]) / 2 - 1e-9).any(axis=1)
        sketch = {at: sketch[at] for at, clear in zip(loose, is_clear, strict=True) if clear}
        sketch = with_edges(graph, sketch | dict(zip(pins, map(tuple, pinned.tolist()), strict=True)), sketched)
    return Arrangement(*_columns(sketch), zero, scale, home)


def _is_too_sparse(arrangement: Arrangement) -> bool:
    covered, span = arrangement.sizes.prod(axis=1).sum(), np.ptp(arrangement.centres, axis=0).max()
    return not covered > _MIN_COVERED_FRACTION * span**2 / len(arrangement.sizes) ** 0.5
