"""Places a graph of no known structure so that distances on the page follow distances in hops."""

import math

import numpy as np

from aisim_gui.fabric.layout.structures.graph import Graph
from aisim_gui.fabric.layout.structures.hubs import tile
from aisim_gui.fabric.layout.structures.sketch import GAP, Sketch, extent, joined, spreads
from aisim_gui.spec.core.columns import Floats

_MAX_EXACT_PIECES, _PIVOTS = 80, 10
_MAX_FREE_PIECES = 24  # more than this go into the cells of a grid, which wastes less room
_CELLS_PER_PIECE = 1.8
_ROUNDS = 60


def scattered(graph: Graph) -> tuple[Sketch, float]:
    """Return the sketch, and the mean length of its links, in units of the space that one piece takes."""
    kinds = [piece.kind for piece in graph.pieces]
    hubs = [at for at, near in enumerate(graph.near) if len(near) > 1 or kinds[min(near)] == kinds[at]]
    forest, inner = graph.forest(hubs), graph.part(hubs)
    tiles = [tile(graph, forest, hub, forest[hub]) for hub in hubs]
    sizes, points = np.array(list(map(extent, tiles))), _embedded(inner)
    pitch = sizes.max(axis=0) + (2 if len(hubs) < _MAX_EXACT_PIECES else 1) * GAP * float(np.median(sizes.min(axis=1)))
    cells = _in_cells(points)
    centres = cells * pitch
    if len(hubs) <= _MAX_FREE_PIECES:
        free = points * (1.6, 1)
        free *= spreads(free, sizes, 2 * GAP).max()
        if np.isfinite(free).all() and np.ptp(free, axis=0).max() < 2.5 * np.ptp(centres, axis=0).max():
            centres = free
    links = np.array(list(inner.links()))
    length = np.hypot(*(cells[links[:, 0]] - cells[links[:, 1]]).T).mean() / math.sqrt(_CELLS_PER_PIECE)
    return joined(tiles, centres.tolist()), float(length)


def _hops_from(graph: Graph, source: int) -> Floats:
    hops = np.zeros(len(graph))
    for distance, shell in enumerate(graph.shells([source])):
        hops[shell] = distance
    return hops


def _embedded(graph: Graph) -> Floats:
    """Return points by multidimensional scaling from a few far-apart pivots. A small graph's stress is then reduced."""
    count = len(graph)
    if count <= _MAX_EXACT_PIECES:
        rows = [_hops_from(graph, piece) for piece in range(count)]
    else:
        rows = [_hops_from(graph, 0)]
        while len(rows) < _PIVOTS:
            rows.append(_hops_from(graph, int(np.min(rows, axis=0).argmax())))
    hops = np.array(rows).T
    squares = hops**2 - (hops**2).mean(axis=0)
    axes, scales, _ = np.linalg.svd(squares - squares.mean(axis=1, keepdims=True), full_matrices=False)
    points: Floats = axes[:, :2] * np.sqrt(scales[:2]) * np.where(axes[0, :2] > 0, -1, 1)
    # Pieces with the same neighbours would coincide, so each is nudged in a direction of its own.
    angles = 2.399963 * np.arange(count)
    points += 0.01 * points.std() * np.column_stack([np.cos(angles), np.sin(angles)])
    if count <= _MAX_EXACT_PIECES:
        weights = 1 / np.where(hops > 0, hops, np.inf) ** 2
        inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
        for _ in range(_ROUNDS):
            flat = points[:, 0] + 1j * points[:, 1]
            pushes = weights * hops / np.maximum(np.abs(flat[:, None] - flat), 1e-9)
            points = inverse @ (pushes.sum(axis=1)[:, None] * points - pushes @ points)
    return points


def _in_cells(points: Floats) -> Floats:
    """Give each point the nearest free cell of a grid, from the middle outwards."""
    points = points - points.mean(axis=0)
    deviations = np.maximum(points.std(axis=0), points.std() / 8)
    # Points that evenly fill a rectangle have a deviation of its side over the root of 12.
    points = points * math.sqrt(_CELLS_PER_PIECE * len(points) / 12 / deviations.prod())
    margin = math.isqrt(len(points)) + 2
    wanted = np.rint(points - points.min(axis=0)).astype(np.int64) + margin
    is_taken, cells = np.zeros(wanted.max(axis=0) + margin + 1, dtype=bool), np.zeros_like(points)
    for piece in np.argsort(np.hypot(*points.T), kind="stable").tolist():
        (x, y), reach = wanted[piece].tolist(), 1
        while is_taken[x, y]:
            free = np.argwhere(~is_taken[x - reach : x + reach + 1, y - reach : y + reach + 1]) - reach
            distances = (free**2).sum(axis=1)
            if len(free) and (distances.min() <= reach**2 or reach == margin):
                x, y = (x, y) + free[distances.argmin()]
            reach = min(2 * reach, margin)
        is_taken[x, y], cells[piece] = True, (x, y)
    return np.asarray(cells)
