"""Rings and cliques, drawn as loops with each stop's endpoints outside."""

import math

import numpy as np

from aisim_gui.fabric.layout.structures.graph import Graph
from aisim_gui.fabric.layout.structures.levels import fan
from aisim_gui.fabric.layout.structures.sketch import (
    ASPECT,
    DOWN,
    GAP,
    LEFT,
    RIGHT,
    UP,
    Sketch,
    bounds,
    extent,
    joined,
    shifted,
    spreads,
)

_MAX_STOPS_IN_TWO_ROWS = 7
_CLIQUE_ASPECT = 1.9


def ring_order(graph: Graph) -> list[int] | None:
    """Return the pieces in order round the ring, if the graph is one ring."""
    if any(len(near) != 2 for near in graph.near):
        return None
    order = [0, min(graph.near[0])]
    while (following := min(graph.near[order[-1]] - {order[-2]})) != 0:
        order.append(following)
    return order if len(order) == len(graph) else None


def ring(graph: Graph, stops: list[int]) -> Sketch:
    """Draw the stops clockwise round a rectangle, from its top left corner."""
    forest, count = graph.forest(stops), len(stops)
    width, height = (max(graph.pieces[stop].size[axis] for stop in stops) for axis in (0, 1))
    gap = 1.3 * GAP * min(width, height)
    usual = stops[count // 2]
    across, down = extent(fan(graph, forest, usual, UP))[0] + gap, extent(fan(graph, forest, usual, LEFT))[1] + gap
    # The stops on each short side, which give the rectangle the canvas's proportions.
    upright = round((count / 2 + 1) * across / (across + ASPECT * down)) - 1
    upright = 0 if count <= _MAX_STOPS_IN_TWO_ROWS else min(max(upright, 1), (count - 4) // 2)
    top = math.ceil(count / 2) - upright
    sides = [UP] * top + [RIGHT] * upright + [DOWN] * (count - top - 2 * upright) + [LEFT] * upright
    fans = []
    for stop, side in zip(stops, sides, strict=True):
        port_x, port_y = graph.pieces[stop].port
        fans.append(shifted(fan(graph, forest, stop, side), -port_x, -port_y))
    reach = np.abs([bounds(each) for each in fans])
    is_level = np.array([side[1] != 0 for side in sides])
    own = np.array([bounds({stop: each[stop]}) for stop, each in zip(stops, fans, strict=True)])
    across = 2 * max(reach[is_level][:, ::2].max(), np.abs(own[:, ::2]).max()) + gap
    down = 2 * max(reach[~is_level][:, 1::2].max(initial=0), np.abs(own[:, 1::2]).max()) + gap
    right, bottom = (top - 1) * across, max(upright + 1, 1.5) * down
    lower = count - top - 2 * upright
    points = [(step * across, 0.0) for step in range(top)]
    points += [(right, (step + 1) * down) for step in range(upright)]
    points += [(right * (1 - step / (lower - 1)) if lower > 1 else right / 2, bottom) for step in range(lower)]
    points += [(0.0, (upright - step) * down) for step in range(upright)]
    return {at: box for each, (x, y) in zip(fans, points, strict=True) for at, box in shifted(each, x, y).items()}


def clique(graph: Graph, members: list[int]) -> Sketch:
    """Draw the members at equal distances round an ellipse, where no link between them runs behind another."""
    forest, count = graph.forest(members), len(members)
    angles = np.linspace(0, math.tau, 721)
    curve = np.column_stack([-_CLIQUE_ASPECT * np.cos(angles), -np.sin(angles)])
    lengths = np.append(0, np.cumsum(np.hypot(*(np.diff(curve, axis=0) / (1.3, 1)).T)))
    # The members are symmetric about the vertical, so that four make a rectangle.
    along = ((np.arange(count) + (0.5 if count % 4 == 0 else count / 4 % 1)) / count) * lengths[-1]
    points = np.column_stack([np.interp(along, lengths, column) for column in curve.T]).round(9)
    fans = [
        fan(graph, forest, member, (int(np.sign(x)), 0) if abs(y) < 0.45 else (0, int(np.sign(y))))
        for member, (x, y) in zip(members, points.tolist(), strict=True)
    ]
    sizes = np.array([extent(each) for each in fans])
    is_node = graph.pieces[members[0]].is_elastic
    gap = GAP * ((2 if count <= 8 else 0.6) if is_node else (0.6 if count <= 8 else 1.3))
    return joined(fans, (points * spreads(points, sizes, gap).max()).tolist())
