"""A sketch is a layout in the making: the centre, width and height of each piece that has been placed."""

import math
from collections.abc import Sequence

import numpy as np

from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.topology.topology import Point

Box = tuple[float, float, float, float]
Sketch = dict[int, Box]
Side = tuple[int, int]

LEFT, RIGHT, UP, DOWN = SIDES = (-1, 0), (1, 0), (0, -1), (0, 1)
ASPECT = 2.4  # the canvas is about this many times as wide as it is high
GAP = 0.45  # between blocks, as a share of their shorter side
_MAX_ALL_PAIRS = 1500


def bounds(sketch: Sketch) -> Box:
    """Return the left, top, right and bottom of the box around a sketch."""
    edges = [(x - width / 2, y - height / 2, x + width / 2, y + height / 2) for x, y, width, height in sketch.values()]
    lefts, tops, rights, bottoms = zip(*edges, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def extent(sketch: Sketch) -> Point:
    left, top, right, bottom = bounds(sketch)
    return right - left, bottom - top


def shifted(sketch: Sketch, across: float, down: float) -> Sketch:
    return {piece: (x + across, y + down, width, height) for piece, (x, y, width, height) in sketch.items()}


def renumbered(sketch: Sketch, members: Sequence[int]) -> Sketch:
    """Convert a sketch of `Graph.part(members)` to the numbers of the whole graph."""
    return {members[piece]: box for piece, box in sketch.items()}


def joined(sketches: Sequence[Sketch], centres: Sequence[Sequence[float]]) -> Sketch:
    """Combine sketches, with the middle of each at its centre."""
    whole = Sketch()
    for sketch, (x, y, *_) in zip(sketches, centres, strict=True):
        left, top, right, bottom = bounds(sketch)
        whole |= shifted(sketch, x - (left + right) / 2, y - (top + bottom) / 2)
    return whole


def shelved(sketches: Sequence[Sketch]) -> Sketch:
    """Put unlinked sketches in centred rows, in order."""
    sizes = [extent(sketch) for sketch in sketches]
    gap = GAP * float(np.median(np.min(sizes, axis=1)))
    widest = max(width for width, _ in sizes)
    wanted = math.sqrt(ASPECT * sum((width + gap) * (height + gap) for width, height in sizes))
    room = math.ceil(wanted / (widest + gap) - 0.25) * (widest + gap) + gap / 2
    rows, used = [list[Point]()], 0.0
    for size in sizes:
        if rows[-1] and used + size[0] + gap > room:
            rows, used = [*rows, []], 0.0
        rows[-1].append(size)
        used += size[0] + gap
    centres, top = [], 0.0
    for row in rows:
        left, height = -sum(width + gap for width, _ in row) / 2, max(height for _, height in row)
        for width, _ in row:
            centres.append((left + width / 2, top + height / 2))
            left += width + gap
        top += height + gap
    return joined(sketches, centres)


def spreads(points: Floats, sizes: Floats, gap: float) -> Floats:
    """Return, for each box, the factor on all distances that parts it from the nearest box.

    The space between two boxes is then `gap` times the shorter side of the smaller.
    """
    first, second = _close_pairs(points)
    narrow_sides = sizes.min(axis=1)
    between = gap * np.minimum(narrow_sides[first], narrow_sides[second])
    with np.errstate(divide="ignore"):
        across, down = (
            ((sides[first] + sides[second]) / 2 + between) / np.abs(at[first] - at[second])
            for sides, at in zip(sizes.T, points.T, strict=True)
        )
    factors, of_pairs = np.zeros(len(points)), np.minimum(across, down)
    for ends in (first, second):
        np.maximum.at(factors, ends, of_pairs)
    return factors


def _close_pairs(points: Floats) -> tuple[Ints, Ints]:
    if len(points) <= _MAX_ALL_PAIRS:
        first, second = np.triu_indices(len(points), 1)
        return first, second
    # This many boxes are taken to be a grid, whose closest pairs are adjacent in a row or a column.
    orders = np.lexsort(points.T), np.lexsort(points.T[::-1])
    return np.concatenate([order[:-1] for order in orders]), np.concatenate([order[1:] for order in orders])
