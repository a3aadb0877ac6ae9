"""Sizes and places the blocks. Identical groups share one layout, called a design, which is computed once.

Positions say where siblings lie relative to each other. Blocks never overlap: siblings that would overlap are spread
apart. Siblings that have no position, or share one, are arranged by their links.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aisim_gui.fabric.layout.auto_layout import Piece, Role, arranged
from aisim_gui.fabric.layout.hierarchy import ROOT, Hierarchy
from aisim_gui.spec.core.columns import Flags, Floats, Ints, runs
from aisim_gui.spec.topology.kinds import MEMORY_KINDS
from aisim_gui.spec.topology.topology import Node, NodeSpec

_NODE_ASPECT = 1.9
_NODE_BESIDE_GROUPS = 0.22
_MARGIN = 0.035
_TITLE = 0.11
_LARGEST_TITLE_SHARE = 0.3
_MAX_ALL_PAIRS_SIBLINGS = 1500
# Positions are ignored if the blocks would then cover less than this fraction of the picture.
_MIN_COVERED_FRACTION = 1 / 2000

# The properties of a child that its group's layout depends on. `wanted_mm` is NaN if it has no position.
_CHILD = np.dtype(
    [
        ("size", float, 2),
        ("wanted_mm", float, 2),
        ("design", np.int64),  # 0 for a node
        ("role", np.int8),
        ("to_scale", bool),
        ("linked_outside", bool),
    ]
)


@dataclass(frozen=True)
class Placement:
    """The geometry of the blocks, with a row for each.

    `boxes` has left, top, right and bottom. A group's title takes the top `title_height` of its box. Groups with the
    same `design` are identical inside. `child_side` is the shorter side of a group's median child.
    """

    boxes: Floats
    title_height: Floats
    child_side: Floats
    design: Ints


@dataclass(frozen=True)
class _GroupLayout:
    """The layout of one group.

    `offsets` go from the group's centre to its children's centres. `wanted_mm` is the group's preferred position.
    """

    sizes: Floats
    offsets: Floats
    size: Floats
    wanted_mm: Floats
    title_height: float
    child_side: float


def place_blocks(tree: Hierarchy, nodes: Sequence[Node], ends: Ints, siblings: Ints) -> Placement:
    """Size the groups from the inside out, and then place them from the outside in.

    For each link, `ends` has its two blocks, and `siblings` has the two children of one group that contain them.
    """
    count = len(tree.parent)
    parts = np.zeros(count, _CHILD)
    parts[tree.block_of_node] = _node_parts(nodes)
    parts["linked_outside"][ends[ends != siblings]] = True
    owners = tree.parent[siblings[:, 0]]
    link_count = np.bincount(owners, minlength=count)
    first_link, pairs = np.cumsum(link_count) - link_count, tree.row[siblings[np.argsort(owners, kind="stable")]]
    centres, title_height, child_side = np.zeros((count, 2)), np.zeros(count), np.zeros(count)
    known_designs = 0
    for level in (*reversed(tree.levels[:-1]), np.array([ROOT])):
        groups = level[tree.place[level] < 0]
        children, counts = tree.children_of_all(groups), tree.child_count[groups]
        starts, inside = np.cumsum(counts) - counts, parts[children]
        origins_mm = np.fmin.reduceat(inside["wanted_mm"], starts)
        relative_mm = (inside["wanted_mm"] - origins_mm.repeat(counts, axis=0)).round(6)
        inside["wanted_mm"] = np.where(np.isnan(relative_mm), np.nan, relative_mm)  # NaNs may differ in their bytes
        number_of: dict[tuple[bytes, bytes], int] = {}
        designs, numbers = list[_GroupLayout](), []
        for start, size, link, links in np.column_stack(
            [starts, counts, first_link[groups], link_count[groups]]
        ).tolist():
            own, own_pairs = inside[start : start + size], pairs[link : link + links]
            numbers.append(number_of.setdefault((own.tobytes(), own_pairs.tobytes()), len(designs)))
            if numbers[-1] == len(designs):
                designs.append(_lay_out_group(own, own_pairs, is_root=groups[0] == ROOT))
        lengths = np.array([len(design.sizes) for design in designs])
        rows = runs((np.cumsum(lengths) - lengths)[numbers], counts)
        parts["size"][children] = np.vstack([design.sizes for design in designs])[rows]
        centres[children] = np.vstack([design.offsets for design in designs])[rows]
        parts["size"][groups] = np.array([design.size for design in designs])[numbers]
        parts["wanted_mm"][groups] = np.array([design.wanted_mm for design in designs])[numbers] + origins_mm
        parts["design"][groups] = np.array(numbers) + known_designs + 1
        parts["role"][groups] = np.minimum.reduceat(inside["role"], starts)
        parts["to_scale"][groups] = np.logical_or.reduceat(inside["to_scale"], starts)
        title_height[groups] = np.array([design.title_height for design in designs])[numbers]
        child_side[groups] = np.array([design.child_side for design in designs])[numbers]
        known_designs += len(designs)
    for level in tree.levels:
        centres[level] += centres[tree.parent[level]]
    boxes = np.hstack([centres - parts["size"] / 2, centres + parts["size"] / 2])
    return Placement(boxes, title_height, child_side, parts["design"].copy())


def _node_parts(nodes: Sequence[Node]) -> np.ndarray:
    specs: dict[int, NodeSpec] = {id(node.spec): node.spec for node in nodes}
    row_of = {key: row for row, key in enumerate(specs)}
    parts = np.zeros(len(specs), _CHILD)
    parts["size"] = [spec.size_mm or (0, 0) for spec in specs.values()]
    parts["to_scale"] = [spec.size_mm is not None for spec in specs.values()]
    parts["role"] = [
        Role.FORWARDER if spec.forwards else Role.MEMORY if spec.kind in MEMORY_KINDS else Role.SENDER
        for spec in specs.values()
    ]
    parts = parts[[row_of[id(node.spec)] for node in nodes]]
    height = np.median(parts["size"][parts["to_scale"]].min(axis=1)) if parts["to_scale"].any() else 1.0
    parts["size"][~parts["to_scale"]] = height * _NODE_ASPECT, height
    parts["wanted_mm"] = [node.pos_mm or (math.nan, math.nan) for node in nodes]
    return parts


def _lay_out_group(parts: np.ndarray, pairs: Ints, is_root: bool) -> _GroupLayout:
    sizes, to_scale = _enlarged_among_groups(parts), bool(parts["to_scale"].any())
    centres, middle_mm = _positioned(parts["wanted_mm"], sizes, to_scale)
    if (loose := np.isnan(centres[:, 0])).any():
        centres[loose] = _arranged_below(parts, sizes, pairs, centres, loose)
    low, high = _bounds(sizes, centres)
    (width, height), narrow_sides = high - low, np.sort(sizes.min(axis=1))
    side, smallest, margin, title_height = math.sqrt(width * height), narrow_sides[0], 0.0, 0.0
    if not is_root:
        margin = max(_MARGIN * side, 0.12 * smallest)
        title_height = min(
            max(min(_TITLE * side, 1.5 * smallest), 0.45 * smallest, _TITLE * side / 2),
            _LARGEST_TITLE_SHARE * (height + margin),
        )
    centre = (low + high - (0, title_height)) / 2
    # A group that is not drawn to scale goes at the middle of its children's given positions.
    wanted_mm = centre if to_scale else middle_mm
    size = high - low + (2 * margin, 2 * margin + title_height)
    return _GroupLayout(sizes, centres - centre, size, wanted_mm, title_height, narrow_sides[len(sizes) // 2])


def _bounds(sizes: Floats, centres: Floats) -> tuple[Floats, Floats]:
    return (centres - sizes / 2).min(axis=0), (centres + sizes / 2).max(axis=0)


def _enlarged_among_groups(parts: np.ndarray) -> Floats:
    """Return the sizes, with nodes enlarged beside groups. Otherwise a switch between racks would be a speck."""
    sizes: Floats = parts["size"].copy()
    if (is_group := parts["design"] > 0).any():
        height = _NODE_BESIDE_GROUPS * np.median(sizes[is_group].min(axis=1))
        sizes[~is_group & ~parts["to_scale"] & (sizes[:, 1] < height)] = height * _NODE_ASPECT, height
    return sizes


def _positioned(wanted_mm: Floats, sizes: Floats, to_scale: bool) -> tuple[Floats, Floats]:
    """Return the centres of the children that have a unique position (NaN for the rest), and the positions' middle."""
    centres, has_position = np.full_like(wanted_mm, np.nan), np.flatnonzero(~np.isnan(wanted_mm[:, 0]))
    if not len(has_position):
        return centres, centres[0].copy()
    points = wanted_mm[has_position]
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    _, first, counts_at_point = np.unique(points[:, 0] + 1j * points[:, 1], return_index=True, return_counts=True)
    alone = has_position[first[counts_at_point == 1]]
    if len(sizes) == 1:
        centres = wanted_mm.copy()
    elif len(alone) > 1:  # one position says nothing about where the others lie
        touching = _spread_to_touch(wanted_mm[alone], sizes[alone], 0.0 if to_scale else min(0.3 + 4 / len(alone), 1.2))
        spread = (1.0 if touching <= 1 + 1e-9 else touching * 1.05) if to_scale else touching
        points = middle + (wanted_mm[alone] - middle) * spread
        if (
            sizes[alone].prod(axis=1).sum()
            > _MIN_COVERED_FRACTION * np.ptp(points, axis=0).max() ** 2 / len(alone) ** 0.5
        ):
            centres[alone] = points
    return centres, middle


def _arranged_below(parts: np.ndarray, sizes: Floats, pairs: Ints, centres: Floats, loose: Flags) -> Floats:
    columns = sizes[loose].tolist(), parts["role"][loose].tolist(), parts["linked_outside"][loose].tolist()
    pieces = [Piece(*piece) for piece in zip(*columns, strict=True)]
    neighbours: list[set[int]] = [set() for _ in pieces]
    for first, second in zip(*(np.cumsum(loose) - 1)[pairs[loose[pairs].all(axis=1)]].T.tolist(), strict=True):
        neighbours[first].add(second)
        neighbours[second].add(first)
    points = np.array(arranged(pieces, neighbours))
    low, high = _bounds(sizes[loose], points)
    # Children that all share one position are arranged around it.
    shift = np.nan_to_num(parts["wanted_mm"][loose][0]) - (low + high) / 2
    if not loose.all():
        (left, _), (right, bottom) = _bounds(sizes[~loose], centres[~loose])
        shift = np.array([(left + right - low[0] - high[0]) / 2, bottom + 0.5 * sizes[loose].min() - low[1]])
    moved: Floats = points + shift
    return moved


def _spread_to_touch(points: Floats, sizes: Floats, gap: float) -> float:
    """Return the factor on all distances that leaves the closest two boxes `gap` times the smaller box apart."""
    if len(points) <= _MAX_ALL_PAIRS_SIBLINGS:
        first, second = np.triu_indices(len(points), 1)
    else:  # this many siblings are taken to be a grid, whose closest pairs are adjacent in a row or a column
        orders = np.lexsort(points.T), np.lexsort(points.T[::-1])
        first, second = (
            np.concatenate([order[:-1] for order in orders]),
            np.concatenate([order[1:] for order in orders]),
        )
    narrow_sides = sizes.min(axis=1)
    between = gap * np.minimum(narrow_sides[first], narrow_sides[second])
    with np.errstate(divide="ignore"):
        across, down = (
            ((sides[first] + sides[second]) / 2 + between) / np.abs(at[first] - at[second])
            for sides, at in zip(sizes.T, points.T, strict=True)
        )
    return float(np.minimum(across, down).max())
