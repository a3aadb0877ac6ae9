"""Lines, meshes and tori, drawn as grids of tiles. A third dimension is drawn as layers."""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np

from aisim_gui.fabric.layout.structures.edges import tile_branches, with_edges
from aisim_gui.fabric.layout.structures.graph import Forest, Graph
from aisim_gui.fabric.layout.structures.hubs import tile
from aisim_gui.fabric.layout.structures.lattices import Lattice
from aisim_gui.fabric.layout.structures.sketch import ASPECT, GAP, Sketch, bounds, shifted
from aisim_gui.spec.core.columns import Floats, Ints

_MAX_LINE_LENGTH = 10
_MAX_DIAGONAL_LAYERS, _MAX_DIAGONAL_PIECES = 4, 100
_MANY_PIECES = 400  # beyond this the blocks are dots, and the links between them need more of the room
_LAYER_GAP = 0.25  # as a share of a layer's height


def line(graph: Graph, stops: list[int], lay_out: Callable[[Graph], Sketch]) -> Sketch:
    """Draw a chain in a row, or in a column if its pieces are wide. A long chain winds back and forth."""
    width, height = (max(graph.pieces[stop].size[axis] for stop in stops) for axis in (0, 1))
    columns = 1 if width > ASPECT * height else len(stops)
    if len(stops) > _MAX_LINE_LENGTH:
        columns = math.ceil(math.sqrt(len(stops) * ASPECT * height / width))
    row, step = np.divmod(np.arange(len(stops)), columns)
    forest = graph.forest(stops)
    cells = np.column_stack([np.where(row % 2, columns - 1 - step, step), row])
    return with_edges(graph, _tiled(graph, forest, {stop: forest[stop] for stop in stops}, cells), lay_out)


def grid(graph: Graph, lattice: Lattice, lay_out: Callable[[Graph], Sketch]) -> Sketch:
    hubs, forest = lattice.members, graph.forest(lattice.members)
    cells = _upright(_cut_at_attachments(graph, forest, lattice))
    shape = cells.max(axis=0) + 1
    if len(shape) == 2:
        on_edge = ((cells == 0) | (cells == shape - 1)).any(axis=1).tolist()
        branches = tile_branches(graph, forest, dict(zip(hubs, on_edge, strict=True)))
        return with_edges(graph, _tiled(graph, forest, branches, cells), lay_out)
    layer, layers = np.ravel_multi_index(tuple(cells[:, :1:-1].T), shape[:1:-1]), int(shape[2:].prod())
    if layers <= _MAX_DIAGONAL_LAYERS and len(hubs) <= _MAX_DIAGONAL_PIECES:
        # Each stack goes up a diagonal, so that every piece has a row and a column to itself.
        cells = cells[:, :2] * layers + np.column_stack([layer, layers - 1 - layer])
    else:
        if len(shape) > 3:
            panels = np.column_stack(np.divmod(np.arange(layers), shape[2])[::-1])
        else:
            panels = _path(layers, shape, is_ring=_wraps_between_layers(graph, hubs, layer))
        cells = cells[:, :2] + panels[layer] * (shape[:2] + math.ceil(_LAYER_GAP * shape[1]))
    return with_edges(graph, _tiled(graph, forest, {hub: forest[hub] for hub in hubs}, cells), lay_out)


def _wraps_between_layers(graph: Graph, hubs: list[int], layer: Ints) -> bool:
    last = {hubs[at] for at in np.flatnonzero(layer == layer.max()).tolist()}
    return int(layer.max()) > 2 and not graph.near[hubs[layer.argmin()]].isdisjoint(last)


def _path(layers: int, shape: Ints, is_ring: bool) -> Ints:
    """Return a column and a row for each layer, next to those of the layer before. A ring comes back to its start."""
    wanted = math.sqrt(layers * shape[0] / shape[1] * 1.3 / ASPECT)
    rows = 2 * max(round(wanted / 2), 1) if is_ring else max(round(wanted), 1)
    columns = math.ceil(layers / rows)
    path = [(step, row) for row in range(rows) for step in range(is_ring, columns)[:: -1 if row % 2 else 1]]
    if is_ring:  # spare cells are left out at the turns on the right, where skipping a pair keeps the path whole
        spare = sorted(path, reverse=True)[: rows * columns - layers]
        path = [cell for cell in path if cell not in spare] + [(0, row) for row in range(rows)[::-1]]
    return np.array(path)


def _cut_at_attachments(graph: Graph, forest: Forest, lattice: Lattice) -> Ints:
    """Turn each ring of a torus so that the first piece comes first, or so that unusual branches are at the edges."""
    kinds = [{graph.pieces[branch].kind for branch in forest[hub]} for hub in lattice.members]
    counts = Counter(kind for own in kinds for kind in own)
    is_unusual = np.array([any(counts[kind] <= len(kinds) / 2 for kind in own) for own in kinds])
    cells = lattice.cells.copy()
    for steps in (cells[:, axis] for axis, wraps in enumerate(lattice.wraps) if wraps):
        length = steps.max() + 1
        steps[:] = (steps - steps[0]) % length
        marked = np.bincount(steps[is_unusual], minlength=length)
        steps[:] = (steps - np.argmax(marked + np.roll(marked, 1))) % length
        is_unusual &= (steps > 0) & (steps < length - 1)
    return cells


def _upright(cells: Ints) -> Ints:
    """Keep the file's rows and columns if it lists the pieces row by row. Otherwise put the longest side across."""
    last = cells.max(axis=0)
    cells = np.where(2 * cells[0] > last, last - cells, cells)
    if (np.lexsort(cells.T) == np.arange(len(cells))).all():
        return cells
    return cells[:, np.argsort(-last, kind="stable")]


def _tiled(graph: Graph, forest: Forest, branches: Forest, cells: Ints) -> Sketch:
    """Put the tile of each hub in its cell. The hubs' ports line up, whatever is attached to each."""
    tiles = []
    for hub, own in branches.items():
        port_x, port_y = graph.pieces[hub].port
        tiles.append(shifted(tile(graph, forest, hub, own), -port_x, -port_y))
    reach = np.array(list(map(bounds, tiles))) * (-1, -1, 1, 1)
    side = float(np.median([min(graph.pieces[hub].size) for hub in branches]))
    gap = (
        GAP * side * (3.5 if len(tiles) > _MANY_PIECES else 1.5 if side > 0.8 * reach[:, 1::2].sum(axis=1).max() else 1)
    )
    gap = (
        min(gap, 0.3 * side)
        if not graph.pieces[next(iter(branches))].is_elastic and len(tiles) <= _MANY_PIECES
        else gap
    )
    xs, ys = (_tracks(cells[:, axis], reach[:, axis], reach[:, 2 + axis], gap).tolist() for axis in (0, 1))
    return {at: box for each, x, y in zip(tiles, xs, ys, strict=True) for at, box in shifted(each, x, y).items()}


def _tracks(steps: Ints, before: Floats, after: Floats, gap: float) -> Floats:
    """Return the position of each tile's row or column. Each is as wide as its widest tile."""
    widths = np.full((2, steps.max() + 1), np.median([before, after], axis=1)[:, None])
    for own, reach in zip(widths, (before, after), strict=True):
        np.maximum.at(own, steps, reach)
    positions: Floats = (np.cumsum(widths.sum(axis=0) + gap) - widths[1])[steps]
    return positions
