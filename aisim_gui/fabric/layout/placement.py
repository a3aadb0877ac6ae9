"""Sizes and places the blocks. Identical groups share one layout, called a design, which is computed once.

Blocks never overlap. `positions.py` places the children of each design.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aisim_gui.fabric.layout.hierarchy import ROOT, Hierarchy
from aisim_gui.fabric.layout.positions import CHILD, arrange
from aisim_gui.fabric.layout.structures.graph import Role
from aisim_gui.spec.core.columns import Floats, Ints, runs
from aisim_gui.spec.topology.kinds import MEMORY_KINDS
from aisim_gui.spec.topology.topology import Node, NodeSpec

_NODE_ASPECT = 1.9
# A node's height beside groups, as a share of theirs. It grows with their number, so that its name stays readable.
_NODE_BESIDE_GROUPS, _MIN_BESIDE_GROUPS, _MAX_BESIDE_GROUPS = 0.14, 0.3, 0.6
_MARGIN = 0.035
_CLOSED_SHARE_OF_PITCH = (0.76, 0.68)  # across and down
_TITLE = 0.11
_LARGEST_TITLE_SHARE = 0.3


@dataclass(frozen=True)
class Placement:
    """The geometry of the blocks, with a row for each.

    `boxes` has left, top, right and bottom. A group's title takes the top `title_height` of its box. Groups with the
    same `design` are identical inside. `child_side` is the shorter side of a group's median child. A position
    inside a group is drawn at the group's `zero` + `scale` × millimetres.
    """

    boxes: Floats
    title_height: Floats
    child_side: Floats
    design: Ints
    zero: Floats
    scale: Floats


@dataclass(frozen=True)
class _GroupLayout:
    """The layout of one group.

    `offsets` go from the group's centre to its children's centres, and so do `zero` and `port`. `wanted_mm` is the
    group's preferred position.
    """

    sizes: Floats
    offsets: Floats
    size: Floats
    wanted_mm: Floats
    title_height: float
    child_side: float
    zero: Floats
    scale: Floats
    port: Floats


def place_blocks(tree: Hierarchy, nodes: Sequence[Node], kinds: Ints, ends: Ints, siblings: Ints) -> Placement:
    """Size the groups from the inside out, and then place them from the outside in.

    `kinds` is equal for blocks that hold the same kinds of node. For each link, `ends` has its two blocks, and
    `siblings` has the two children of one group that contain them.
    """
    count = len(tree.parent)
    parts = np.zeros(count, CHILD)
    parts[tree.block_of_node] = _node_parts(nodes)
    parts["kind"] = kinds
    climbs = np.zeros(
        len(nodes), dtype=np.int64
    )  # for each node, the most levels that a link's group is above the deepest
    np.maximum.at(climbs, tree.place[ends].ravel(), len(tree.levels) + 1 - tree.depth[siblings].ravel())
    parts["linked_outside"] = tree.gathered(np.maximum, climbs) > len(tree.levels) + 1 - tree.depth
    owners = tree.parent[siblings[:, 0]]
    link_count = np.bincount(owners, minlength=count)
    first_link, pairs = np.cumsum(link_count) - link_count, tree.row[siblings[np.argsort(owners, kind="stable")]]
    centres, title_height, child_side = np.zeros((count, 2)), np.zeros(count), np.zeros(count)
    zero, scale, known_designs = np.zeros((count, 2)), np.ones((count, 2)), 0
    for level in (*reversed(tree.levels[:-1]), np.array([ROOT])):
        groups = level[tree.place[level] < 0]
        children, counts = tree.children_of_all(groups), tree.child_count[groups]
        starts, inside = np.cumsum(counts) - counts, parts[children]
        origins_mm = np.nan_to_num(np.minimum.reduceat(inside["wanted_mm"], starts))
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
        parts["port"][groups] = np.array([design.port for design in designs])[numbers]
        scale[groups] = np.array([design.scale for design in designs])[numbers]
        zero[groups] = np.array([design.zero for design in designs])[numbers] - scale[groups] * origins_mm
        parts["design"][groups] = np.array(numbers) + known_designs + 1
        parts["role"][groups] = np.minimum.reduceat(inside["role"], starts)
        parts["to_scale"][groups] = np.logical_or.reduceat(inside["to_scale"], starts)
        title_height[groups] = np.array([design.title_height for design in designs])[numbers]
        child_side[groups] = np.array([design.child_side for design in designs])[numbers]
        known_designs += len(designs)
    for level in tree.levels:
        centres[level] += centres[tree.parent[level]]
    boxes = np.hstack([centres - parts["size"] / 2, centres + parts["size"] / 2])
    return Placement(boxes, title_height, child_side, parts["design"].copy(), centres + zero, scale)


def closed_boxes(tree: Hierarchy, boxes: Floats, ends: Ints, siblings: Ints) -> Floats:
    """Return the boxes with crowded groups shrunk, so that their links show between them while they are closed.

    A group still covers the nodes at which those links end.
    """
    centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    between_groups = (ends != siblings).all(axis=1)
    ends, (first, second) = ends[between_groups], siblings[between_groups].T
    clearances = np.abs(centres[first] - centres[second]) / (halves[first] + halves[second])
    shares, ports = np.ones((len(boxes), 2)), np.zeros((len(boxes), 2))
    for axis in (0, 1):
        facing = clearances.argmax(axis=1) == axis
        for groups, nodes in zip((first, second), ends.T, strict=True):
            np.minimum.at(
                shares[:, axis], tree.parent[groups[facing]], _CLOSED_SHARE_OF_PITCH[axis] * clearances[facing, axis]
            )
            np.maximum.at(ports[:, axis], groups, np.abs(centres[nodes, axis] - centres[groups, axis]))
    kept = np.clip(1.06 * ports, shares[tree.parent] * halves, halves)
    shrunk = np.hstack([centres - kept, centres + kept])
    return np.where(((tree.place < 0) & (tree.depth > 0))[:, None], shrunk, boxes)


def _node_parts(nodes: Sequence[Node]) -> np.ndarray:
    specs: dict[int, NodeSpec] = {id(node.spec): node.spec for node in nodes}
    row_of = {key: row for row, key in enumerate(specs)}
    parts = np.zeros(len(specs), CHILD)
    parts["size"] = [spec.size_mm or (0, 0) for spec in specs.values()]
    parts["to_scale"] = [spec.size_mm is not None for spec in specs.values()]
    parts["is_switch"] = [spec.kind == "switch" for spec in specs.values()]
    parts["role"] = [
        Role.FORWARDER if spec.forwards else Role.MEMORY if spec.kind in MEMORY_KINDS else Role.SENDER
        for spec in specs.values()
    ]
    parts = parts[[row_of[id(node.spec)] for node in nodes]]
    # A few sized nodes do not set the size of the rest, or adding one would change the whole picture.
    height = np.median(parts["size"][parts["to_scale"]].min(axis=1)) if parts["to_scale"].mean() >= 0.5 else 1.0
    parts["size"][~parts["to_scale"]] = height * _NODE_ASPECT, height
    parts["wanted_mm"] = [node.pos_mm or (math.nan, math.nan) for node in nodes]
    return parts


def _lay_out_group(parts: np.ndarray, pairs: Ints, is_root: bool) -> _GroupLayout:
    parts = parts.copy()
    parts["size"] = _enlarged_among_groups(parts)
    children = arrange(parts, pairs)
    centres, sizes = children.centres, children.sizes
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
    wanted_mm = centre if children.is_to_scale else children.middle_mm
    size = high - low + (2 * margin, 2 * margin + title_height)
    ports = (centres - centre + parts["port"])[parts["linked_outside"]]
    port = ports.mean(axis=0).round(9) if len(ports) else np.zeros(2)
    child_side, zero = narrow_sides[len(sizes) // 2], children.zero - centre
    return _GroupLayout(sizes, centres - centre, size, wanted_mm, title_height, child_side, zero, children.scale, port)


def _bounds(sizes: Floats, centres: Floats) -> tuple[Floats, Floats]:
    return (centres - sizes / 2).min(axis=0), (centres + sizes / 2).max(axis=0)


def _enlarged_among_groups(parts: np.ndarray) -> Floats:
    """Return the sizes, with nodes enlarged beside groups. Otherwise a switch between racks would be a speck."""
    sizes: Floats = parts["size"].copy()
    if (is_group := parts["design"] > 0).any():
        share = np.clip(_NODE_BESIDE_GROUPS * math.sqrt(is_group.sum()), _MIN_BESIDE_GROUPS, _MAX_BESIDE_GROUPS)
        height = share * np.median(sizes[is_group].min(axis=1))
        sizes[~is_group & ~parts["to_scale"] & (sizes[:, 1] < height)] = height * _NODE_ASPECT, height
    return sizes
