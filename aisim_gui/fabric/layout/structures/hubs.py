"""One piece with its branches around it: a tile or a crossbar."""

import math

from aisim_gui.fabric.layout.structures.graph import Forest, Graph, Role, generations
from aisim_gui.fabric.layout.structures.levels import fan
from aisim_gui.fabric.layout.structures.sketch import ASPECT, DOWN, GAP, UP, Sketch, bounds, shifted

CORNERS = ((-1, -1), (1, -1), (-1, 1), (1, 1))
_MAX_PORTS_ON_ONE_SIDE = 6
_MAX_PORTS_IN_ONE_ROW = 16
_MIN_BAR_ASPECT, _MAX_BAR_ASPECT = 4.5, 40


def tile(graph: Graph, forest: Forest, hub: int, branches: list[int]) -> Sketch:
    """Draw the branches at the hub's corners, which keeps its row and column free for links to other tiles."""
    piece = graph.pieces[hub]
    (width, height), sketch = piece.size, {hub: (0.0, 0.0, *piece.size)}
    gap = GAP * min(piece.size)
    for corner, (across, down) in enumerate(CORNERS[: len(branches)]):
        fans = [fan(graph, forest, branch, (0, down)) for branch in branches[corner :: len(CORNERS)]]
        block = _rows(fans, math.ceil(math.sqrt(len(fans))), down, gap / 2)
        left, _, right, _ = bounds(block)
        sketch |= shifted(block, across * (0.35 * width + (right - left) / 2), down * (height / 2 + gap))
    return sketch


def crossbar(graph: Graph, forest: Forest, hub: int) -> Sketch:
    """Draw the hub as a bar. Senders are above it and memories below, unless that would leave one side much longer."""
    ports = forest[hub]
    count = sum(
        any(graph.pieces[piece].role == Role.SENDER for tier in generations(forest, [port]) for piece in tier)
        for port in ports
    )
    if count in (0, len(ports)) or max(count, len(ports) - count) > _MAX_PORTS_ON_ONE_SIDE:
        count = math.ceil(len(ports) / 2)
    width, height = graph.pieces[hub].size
    side = max(min(graph.pieces[port].size) for port in ports)
    blocks = []
    for own, way in ((ports[:count], UP), (ports[count:], DOWN)):
        fans = [fan(graph, forest, port, way) for port in own]
        rows = 1 if len(own) <= _MAX_PORTS_IN_ONE_ROW else round(math.sqrt(len(own) / ASPECT / 2))
        blocks.append(_rows(fans, math.ceil(len(own) / rows), way[1], GAP * side * (0.5 if rows == 1 else 1)))
    longest = max(right - left for left, _, right, _ in map(bounds, blocks))
    drop = max(1.5 * GAP * side, longest / 20)
    if graph.pieces[hub].is_elastic:
        width = max(longest, _MIN_BAR_ASPECT * height)
        height = max(height, width / _MAX_BAR_ASPECT)
    elif width < longest / 2:  # the links fan out
        drop = max(drop, longest / 8)
    return (
        {hub: (0.0, 0.0, width, height)}
        | shifted(blocks[0], 0, -height / 2 - drop)
        | shifted(blocks[1], 0, height / 2 + drop)
    )


def _rows(sketches: list[Sketch], columns: int, way: int, gap: float) -> Sketch:
    """Put sketches in rows that are centred on the origin, and that start there and go up (-1) or down (1)."""
    whole, reached = Sketch(), 0.0
    for first in range(0, len(sketches), columns):
        row = sketches[first : first + columns]
        boxes = list(map(bounds, row))
        x = -(sum(right - left + gap for left, _, right, _ in boxes) - gap) / 2
        for sketch, (left, top, right, bottom) in zip(row, boxes, strict=True):
            whole |= shifted(sketch, x - left, reached - top if way > 0 else -reached - bottom)
            x += right - left + gap
        reached += max(bottom - top for _, top, _, bottom in boxes) + gap
    return whole
