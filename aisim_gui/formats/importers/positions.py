"""Lays out equal-sized blocks when a file gives their links but no positions."""

import math
from collections.abc import Iterable

from aisim_gui.fabric.layout.auto_layout import Piece, Role, arranged
from aisim_gui.spec.topology.topology import Point

_MAX_BLOCKS_ON_CIRCLE = 24


def graph_positions(count: int, pairs: Iterable[tuple[int, int]], size_mm: Point) -> list[Point]:
    """Return the centre of each block, on the lattice that the links form.

    A small graph that is no lattice goes on a circle instead, where no link runs behind a block.
    """
    neighbours: list[set[int]] = [set() for _ in range(count)]
    for first, second in pairs:
        neighbours[first].add(second)
        neighbours[second].add(first)
    centres = arranged([Piece(size_mm, Role.FORWARDER)] * count, neighbours)
    in_line = all(
        math.isclose(centres[first][0], centres[second][0]) or math.isclose(centres[first][1], centres[second][1])
        for first, near in enumerate(neighbours)
        for second in near
    )
    is_one_row = len({y for _, y in centres}) == 1 and sum(map(len, neighbours)) > 2 * (count - 1)
    if not 2 < count <= _MAX_BLOCKS_ON_CIRCLE or (in_line and not is_one_row):
        return centres
    radius = 0.85 / math.sin(math.pi / count)
    angles = (2 * math.pi * step / count for step in range(count))
    return [(radius * size_mm[0] * math.sin(angle), -radius * size_mm[1] * math.cos(angle)) for angle in angles]
