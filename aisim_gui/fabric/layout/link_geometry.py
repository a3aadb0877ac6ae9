"""The lines that links are drawn as. A link is straight if it can be, and otherwise goes around the blocks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from aisim_gui.fabric.layout.detours import Obstacles, offset_paths
from aisim_gui.fabric.layout.hierarchy import Hierarchy
from aisim_gui.fabric.layout.placement import Placement
from aisim_gui.fabric.layout.wraps import stub_strokes, wrapping_links
from aisim_gui.spec.core.columns import Flags, Floats, Ints, runs

_BAR_ASPECT = 3.5
_MAX_TILE_CHILDREN = 8
# The number of distinct directions. It is large, so that links that fan out do not count as overlapping.
_BEARINGS = 36_000
# Limits on the search for detours, which keep any layout quick. The smallest groups are handled first.
_MAX_CROSSING_TESTS = 6_000_000
_MAX_DETOURS = 300
_MAX_DESIGNS = 300

_Lines = tuple[Ints, Floats]  # for each stroke: its link, and x0, y0, x1, y1


@dataclass(frozen=True)
class Wires:
    """The strokes of all the links. `strokes` has rows of x0, y0, x1, y1, each drawn inside its `owner` group.

    Several links may share a stroke, as a trunk. `link` and `stroke` pair each link with each of its strokes, sorted by
    link. `stubs` lists the strokes that point outwards from the two ends of each wrap-round link.
    """

    strokes: Floats
    owner: Ints
    link: Ints
    stroke: Ints
    stubs: Ints

    def strokes_of(self, links: Ints) -> Ints:
        first = np.searchsorted(self.link, links)
        return self.stroke[runs(first, np.searchsorted(self.link, links, side="right") - first)]


def draw_links(tree: Hierarchy, placement: Placement, kinds: Ints, ends: Ints, siblings: Ints) -> Wires:
    """Return the strokes of the links.

    For each link, `ends` has its two blocks, and `siblings` has the two children of one group that contain them.
    """
    boxes, owners = placement.boxes, tree.parent[siblings[:, 0]]
    first, second = boxes[ends[:, 0]], boxes[ends[:, 1]]
    starts = _anchors(first, towards=_centres(second))
    stops = _anchors(second, towards=starts)
    to_a_bar = _is_bar(first).any(axis=1) | _is_bar(second).any(axis=1)
    trunk_links, trunks = _gutter_lines(tree, boxes, ends, siblings)
    is_free = np.ones(len(ends), dtype=bool)
    is_free[trunk_links] = False
    covering = _covering(ends, owners, stops - starts) & ~to_a_bar
    wraps = wrapping_links(_centres(boxes), kinds, ends, owners, is_free & ~to_a_bar, covering)
    is_free[wraps] = False
    stubs = stub_strokes(boxes, ends, siblings, wraps)
    aside = np.where(covering, -_clearance(first, second, stops - starts), 0.0)
    bends = _detours(tree, placement, ends, owners, np.hstack([starts, stops]), aside, np.flatnonzero(is_free))
    is_free[np.concatenate([links for links, _ in bends] or [trunk_links])] = False
    straight, bent = np.flatnonzero(is_free & ~covering), np.flatnonzero(is_free & covering)
    paths = [
        (straight, np.stack([starts[straight], stops[straight]], axis=1)),
        (bent, offset_paths(starts[bent], stops[bent], aside[bent])),
        *bends,
    ]
    links, strokes = _concatenated([(wraps.repeat(2), stubs), *(it for path in paths for it in _strokes_along(*path))])
    strokes += np.tile(_parallel_shifts(ends, first, second, stops - starts), 2)[links]
    _, first_use, trunk = np.unique(_as_bytes(trunks), return_index=True, return_inverse=True)
    owner = owners[np.concatenate([links, trunk_links[first_use]])]
    link, stroke = np.concatenate([links, trunk_links]), np.concatenate([np.arange(len(links)), trunk + len(links)])
    order = np.argsort(link, kind="stable")
    return Wires(np.vstack([strokes, trunks[first_use]]), owner, link[order], stroke[order], np.arange(len(stubs)))


def _as_bytes(rows: Floats) -> np.ndarray:
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]


def _strokes_along(links: Ints, points: Floats) -> Iterator[_Lines]:
    return ((links, np.hstack(pair)) for pair in pairwise(points.swapaxes(0, 1)))


def _concatenated(parts: list[_Lines]) -> _Lines:
    return np.concatenate([links for links, _ in parts]), np.vstack([strokes for _, strokes in parts])


def _centres(boxes: Floats) -> Floats:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def _sides(boxes: Floats) -> Floats:
    return boxes[:, 2:] - boxes[:, :2]


def _is_bar(boxes: Floats) -> Flags:
    """Return, for each box, whether it is a horizontal bar and whether it is a vertical bar."""
    return np.greater(_sides(boxes), _BAR_ASPECT * _sides(boxes)[:, ::-1])


def _anchors(boxes: Floats, towards: Floats) -> Floats:
    """Return where links meet the blocks: at the centre or, on a bar such as a backplane, at the nearest point."""
    centres, sides = _centres(boxes), _sides(boxes)
    slack = np.where(_is_bar(boxes), (sides - sides[:, ::-1] / 2) / 2, 0)
    anchors: Floats = np.clip(towards, centres - slack, centres + slack)
    return anchors


def _normals(spans: Floats) -> Floats:
    normals: Floats = spans[:, ::-1] * (-1, 1) / np.maximum(np.hypot(*spans.T), 1e-12)[:, None]
    return normals


def _clearance(first: Floats, second: Floats, spans: Floats) -> Floats:
    """Return how far to one side a link must run to clear blocks of the same size as its ends."""
    sides = np.maximum(_sides(first), _sides(second))
    clearance: Floats = (sides * np.abs(_normals(spans))).sum(axis=1) / 2 + 0.22 * sides.min(axis=1)
    return clearance


def _parallel_shifts(ends: Ints, first: Floats, second: Floats, spans: Floats) -> Floats:
    """Return the shifts that put the links between the same two blocks side by side."""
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
    """Return which links would cover a shorter link of their group that leaves the same node in the same direction."""
    lengths = np.hypot(*spans.T)
    bearings = np.round(np.arctan2(spans[:, 1], spans[:, 0]) / math.tau * _BEARINGS).astype(np.int64)
    from_each_end = np.column_stack([bearings, bearings + _BEARINGS // 2]) % _BEARINGS
    rays = (owners[:, None] * (ends.max(initial=0) + 1) + ends) * _BEARINGS + from_each_end
    distinct, ray = np.unique(rays.ravel(), return_inverse=True)
    shortest = np.full(len(distinct), np.inf)
    np.minimum.at(shortest, ray, lengths.repeat(2))
    covering: Flags = lengths > 1.5 * np.minimum(shortest[ray[::2]], shortest[ray[1::2]])
    return covering


def _gutter_lines(tree: Hierarchy, boxes: Floats, ends: Ints, siblings: Ints) -> _Lines:
    """Return lines for links from inside a group to a bar behind other blocks, as from a far server to a backplane.

    Each link leaves its own group through the nearer side, runs to the edge of the outermost group, and joins a trunk
    there. A link from a node that has its row to itself, as a tile's router does, runs straight to the trunk.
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
    # Links from nested groups have further to go, and get their own lane.
    x = at[:, 0] + 0.3 * is_nested * _sides(boxes[node])[:, 0]
    clear = _sides(own).min(axis=1) * np.where(is_nested, 0.1, 0.05)
    lane = np.where(at[:, 1] > _centres(own)[:, 1], own[:, 3] + clear, own[:, 1] - clear)
    lane = np.where(~is_nested & _has_own_row(tree, boxes, node), at[:, 1], lane)
    clear = np.where(is_nested, 0.04 * _sides(around).min(axis=1), clear)
    rightwards = _centres(around)[:, 0] < _centres(boxes[bar])[:, 0]
    edge, gutter = (
        np.where(rightwards, own[:, 2], own[:, 0]),
        np.where(rightwards, around[:, 2] + clear, around[:, 0] - clear),
    )
    points = [np.column_stack(point) for point in ((x, at[:, 1]), (x, lane), (edge, lane), (gutter, lane))]
    meeting = _anchors(boxes[bar], points[-1])
    points += [np.column_stack([gutter, meeting[:, 1]]), meeting]
    links, strokes = _concatenated(list(_strokes_along(links, np.stack(points, axis=1))))
    has_length = (strokes[:, :2] != strokes[:, 2:]).any(axis=1)
    return links[has_length], strokes[has_length]


def _has_own_row(tree: Hierarchy, boxes: Floats, nodes: Ints) -> Flags:
    """Return which nodes of small groups have a horizontal centre line that crosses none of their siblings."""
    small = np.flatnonzero(tree.child_count[tree.parent[nodes]] <= _MAX_TILE_CHILDREN)
    groups = tree.parent[nodes[small]]
    row, siblings = small.repeat(tree.child_count[groups]), boxes[tree.children_of_all(groups)]
    y = _centres(boxes[nodes[row]])[:, 1]
    return np.equal(np.bincount(row[(siblings[:, 1] < y) & (y < siblings[:, 3])], minlength=len(nodes)), 1)


def _detours(
    tree: Hierarchy, placement: Placement, ends: Ints, owners: Ints, straight: Floats, aside: Floats, links: Ints
) -> list[tuple[Ints, Floats]]:
    """Return the links that need a detour, with their points. Groups with the same design share their detours."""
    boxes, designs = placement.boxes, placement.design[owners[links]]
    order = np.lexsort([designs, tree.node_count[owners[links]]])
    starts = np.flatnonzero(np.diff(designs[order], prepend=-1))
    tests_left, detours_left, bends = _MAX_CROSSING_TESTS, _MAX_DETOURS, []
    for alike in np.split(links[order], starts[1 : _MAX_DESIGNS + 1])[: min(len(starts), _MAX_DESIGNS)]:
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
        in_the_way[_is_bar(in_the_way).any(axis=1)] = -1  # a line behind a bar is easier to follow than a detour
        obstacles = Obstacles(in_the_way, lines)
        asides = aside[alike[examples]]
        for case in np.flatnonzero(obstacles.are_blocked(lines, inside[examples]) | (asides != 0))[
            :detours_left
        ].tolist():
            detours_left -= 1
            line, own = lines[case], inside[examples[case]]
            points = obstacles.beside(line, own, asides[case]) if asides[case] else obstacles.around(line, own)
            same = case_of == case
            bends.append((alike[same], points + corners[same, None, :2]))
    return bends
