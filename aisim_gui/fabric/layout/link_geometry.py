"""The lines that links are drawn as: straight where they can be, and otherwise around what is in their way."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from aisim_gui.fabric.layout.detours import Obstacles, sidestepped
from aisim_gui.fabric.layout.hierarchy import Hierarchy
from aisim_gui.fabric.layout.placement import Placement
from aisim_gui.spec.core.columns import Flags, Floats, Ints, runs

_BAR_ASPECT = 3.5
# Directions that can be told apart; so many that links which fan out stay straight.
_BEARINGS = 36_000
# Looking for detours stops here, which keeps any layout quick. The smallest designs are served first.
_MOST_CROSSING_TESTS = 6_000_000
_MOST_DETOURS = 300
_MOST_DESIGNS = 300

_Lines = tuple[Ints, Floats]  # for each stroke: its link, and x0, y0, x1, y1


@dataclass(frozen=True)
class Wires:
    """`strokes` are rows of x0, y0, x1, y1, each drawn inside its `owner` group. Links may share one, as a trunk.

    `link` and `stroke` pair each link with each of its strokes, in the order of the links.
    """

    strokes: Floats
    owner: Ints
    link: Ints
    stroke: Ints

    def strokes_of(self, links: Ints) -> Ints:
        first = np.searchsorted(self.link, links)
        return self.stroke[runs(first, np.searchsorted(self.link, links, side="right") - first)]


def wired(tree: Hierarchy, placement: Placement, ends: Ints, siblings: Ints) -> Wires:
    """For each link, `ends` has its two blocks, and `siblings` the two children of one group that hold them."""
    boxes, owners = placement.boxes, tree.parent[siblings[:, 0]]
    first, second = boxes[ends[:, 0]], boxes[ends[:, 1]]
    starts = _anchors(first, towards=_centres(second))
    stops = _anchors(second, towards=starts)
    to_a_bar = _is_bar(first).any(axis=1) | _is_bar(second).any(axis=1)
    trunk_links, trunks = _in_gutters(tree, boxes, ends, siblings)
    is_free = np.ones(len(ends), dtype=bool)
    is_free[trunk_links] = False
    covering = _covering(ends, owners, stops - starts) & ~to_a_bar
    aside = np.where(covering, -_clearance(first, second, stops - starts), 0.0)
    bends = _bends(tree, placement, ends, owners, np.hstack([starts, stops]), aside, np.flatnonzero(is_free))
    is_free[np.concatenate([links for links, _ in bends] or [trunk_links])] = False
    straight, bent = np.flatnonzero(is_free & ~covering), np.flatnonzero(is_free & covering)
    paths = [
        (straight, np.stack([starts[straight], stops[straight]], axis=1)),
        (bent, sidestepped(starts[bent], stops[bent], aside[bent])),
        *bends,
    ]
    links, strokes = _joined([lines for path in paths for lines in _strokes_along(*path)])
    strokes += np.tile(_parallel_shifts(ends, first, second, stops - starts), 2)[links]
    _, first_use, trunk = np.unique(_as_bytes(trunks), return_index=True, return_inverse=True)
    owner = owners[np.concatenate([links, trunk_links[first_use]])]
    link, stroke = np.concatenate([links, trunk_links]), np.concatenate([np.arange(len(links)), trunk + len(links)])
    order = np.argsort(link, kind="stable")
    return Wires(np.vstack([strokes, trunks[first_use]]), owner, link[order], stroke[order])


def _as_bytes(rows: Floats) -> np.ndarray:
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]


def _strokes_along(links: Ints, points: Floats) -> Iterator[_Lines]:
    return ((links, np.hstack(pair)) for pair in pairwise(points.swapaxes(0, 1)))


def _joined(parts: list[_Lines]) -> _Lines:
    return np.concatenate([links for links, _ in parts]), np.vstack([strokes for _, strokes in parts])


def _centres(boxes: Floats) -> Floats:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def _sides(boxes: Floats) -> Floats:
    return boxes[:, 2:] - boxes[:, :2]


def _is_bar(boxes: Floats) -> Flags:
    """Whether each is long across, and whether it is long down."""
    return np.greater(_sides(boxes), _BAR_ASPECT * _sides(boxes)[:, ::-1])


def _anchors(boxes: Floats, towards: Floats) -> Floats:
    """Where links meet these blocks: at the centre or, on a long bar such as a backplane, at the nearest point."""
    centres, sides = _centres(boxes), _sides(boxes)
    slack = np.where(_is_bar(boxes), (sides - sides[:, ::-1] / 2) / 2, 0)
    anchors: Floats = np.clip(towards, centres - slack, centres + slack)
    return anchors


def _normals(spans: Floats) -> Floats:
    normals: Floats = spans[:, ::-1] * (-1, 1) / np.maximum(np.hypot(*spans.T), 1e-12)[:, None]
    return normals


def _clearance(first: Floats, second: Floats, spans: Floats) -> Floats:
    """How far to one side a link must run, to pass blocks like its ends."""
    sides = np.maximum(_sides(first), _sides(second))
    clearance: Floats = (sides * np.abs(_normals(spans))).sum(axis=1) / 2 + 0.22 * sides.min(axis=1)
    return clearance


def _parallel_shifts(ends: Ints, first: Floats, second: Floats, spans: Floats) -> Floats:
    """Links between the same two blocks lie side by side."""
    keys = ends[:, 0] * (ends.max(initial=0) + 1) + ends[:, 1]
    order = np.argsort(keys, kind="stable")
    _, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    from_middle = np.zeros(len(ends))
    from_middle[order] = (np.arange(len(ends)) - (starts + (counts - 1) / 2).repeat(counts)) / counts.repeat(counts)
    shifts, moved = np.zeros((len(ends), 2)), np.flatnonzero(from_middle)
    room = np.minimum(_sides(first[moved]), _sides(second[moved])).min(axis=1)
    shifts[moved] = _normals(spans[moved]) * (0.8 * from_middle[moved] * room)[:, None]
    return shifts


def _covering(ends: Ints, owners: Ints, spans: Floats) -> Flags:
    """Which links would lie on a shorter one of their group, which leaves the same node in the same direction."""
    lengths = np.hypot(*spans.T)
    bearings = np.round(np.arctan2(spans[:, 1], spans[:, 0]) / math.tau * _BEARINGS).astype(np.int64)
    from_each_end = np.column_stack([bearings, bearings + _BEARINGS // 2]) % _BEARINGS
    rays = (owners[:, None] * (ends.max(initial=0) + 1) + ends) * _BEARINGS + from_each_end
    distinct, ray = np.unique(rays.ravel(), return_inverse=True)
    shortest = np.full(len(distinct), np.inf)
    np.minimum.at(shortest, ray, lengths.repeat(2))
    covering: Flags = lengths > 1.5 * np.minimum(shortest[ray[::2]], shortest[ray[1::2]])
    return covering


def _in_gutters(tree: Hierarchy, boxes: Floats, ends: Ints, siblings: Ints) -> _Lines:
    """Links from inside a group to a bar that other blocks hide from it, such as a far server's to a backplane.

    Each leaves its own group by the nearer face, runs along to the side of the outermost one, and joins a trunk there.
    """
    is_bar = _is_bar(boxes)[:, 0][ends] & (ends == siblings)
    links, bar_end = np.nonzero(is_bar & (ends != siblings)[:, ::-1])
    bar, node, outer = ends[links, bar_end], ends[links, 1 - bar_end], siblings[links, 1 - bar_end]
    gap = np.maximum(boxes[bar, 1] - boxes[outer, 3], boxes[outer, 1] - boxes[bar, 3])
    is_nested = tree.parent[node] != outer
    hidden = (gap > 0) & (is_nested | (gap > _sides(boxes[outer])[:, 1]))
    hidden &= (boxes[bar, 0] < boxes[outer, 2]) & (boxes[outer, 0] < boxes[bar, 2])
    links, bar, node, outer, is_nested = (column[hidden] for column in (links, bar, node, outer, is_nested))
    own, around, at = boxes[tree.parent[node]], boxes[outer], _centres(boxes[node])
    # Those that have further to go keep to a lane of their own.
    x = at[:, 0] + 0.3 * is_nested * _sides(boxes[node])[:, 0]
    clear = _sides(own).min(axis=1) * np.where(is_nested, 0.1, 0.05)
    lane = np.where(at[:, 1] > _centres(own)[:, 1], own[:, 3] + clear, own[:, 1] - clear)
    clear = np.where(is_nested, 0.04 * _sides(around).min(axis=1), clear)
    rightwards = _centres(around)[:, 0] < _centres(boxes[bar])[:, 0]
    edge, gutter = (
        np.where(rightwards, own[:, 2], own[:, 0]),
        np.where(rightwards, around[:, 2] + clear, around[:, 0] - clear),
    )
    points = [np.column_stack(point) for point in ((x, at[:, 1]), (x, lane), (edge, lane), (gutter, lane))]
    meeting = _anchors(boxes[bar], points[-1])
    points += [np.column_stack([gutter, meeting[:, 1]]), meeting]
    links, strokes = _joined(list(_strokes_along(links, np.stack(points, axis=1))))
    has_length = (strokes[:, :2] != strokes[:, 2:]).any(axis=1)
    return links[has_length], strokes[has_length]


def _bends(
    tree: Hierarchy, placement: Placement, ends: Ints, owners: Ints, straight: Floats, aside: Floats, links: Ints
) -> list[tuple[Ints, Floats]]:
    """Links that take a detour, with the points along each. One detour serves all the groups of a design."""
    boxes, designs = placement.boxes, placement.design[owners[links]]
    order = np.lexsort([designs, tree.node_count[owners[links]]])
    starts = np.flatnonzero(np.diff(designs[order], prepend=-1))
    tests_left, detours_left, bends = _MOST_CROSSING_TESTS, _MOST_DETOURS, []
    for alike in np.split(links[order], starts[1 : _MOST_DESIGNS + 1])[: min(len(starts), _MOST_DESIGNS)]:
        group = owners[alike[0]]
        nodes, groups = int(tree.node_count[group]), owners[alike]
        inside = tree.first_node[ends[alike]] - tree.first_node[groups, None]
        keys = (inside[:, 0] * nodes + inside[:, 1]) * 2 + (aside[alike] != 0)
        _, examples, case_of = np.unique(keys, return_index=True, return_inverse=True)
        if len(examples) * nodes > tests_left:
            continue
        tests_left -= len(examples) * nodes
        corners = np.tile(boxes[groups, :2], 2)
        lines = straight[alike[examples]] - corners[examples]
        in_the_way = boxes[tree.block_of_node[tree.nodes_in(group)]] - corners[0]
        in_the_way[_is_bar(in_the_way).any(axis=1)] = -1  # going round a bar is harder to follow than passing behind
        obstacles = Obstacles(in_the_way, lines)
        asides = aside[alike[examples]]
        for case in np.flatnonzero(obstacles.block(lines, inside[examples]) | (asides != 0))[:detours_left].tolist():
            detours_left -= 1
            line, own = lines[case], inside[examples[case]]
            points = obstacles.beside(line, own, asides[case]) if asides[case] else obstacles.around(line, own)
            same = case_of == case
            bends.append((alike[same], points + corners[same, None, :2]))
    return bends
