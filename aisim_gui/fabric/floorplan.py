"""The floorplan: a rectangle for every node, and one around every group that the dots in the ids make.

Positions say where siblings lie relative to each other. Blocks never overlap: siblings are spread apart if they
would, and those with no position (or the same one) are arranged by their links.
"""

import math
import statistics
from dataclasses import dataclass, field

import numpy as np

from aisim_gui.fabric.arranging import Piece, Role, arranged, bounds
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.topology import MEMORY_KINDS, Point

ROOT = 0
_NODE_ASPECT = 1.9
_NODE_BESIDE_GROUPS = 0.22
_MARGIN = 0.035
_TITLE = 0.11
_LARGEST_TITLE_SHARE = 0.3
_ALL_PAIRS_UP_TO = 1500
# Positions that would leave less than this share of the picture covered are of no use for drawing.
_SPARSEST = 1 / 2000


@dataclass(slots=True)
class Block:
    """A node (`place` is its number) or a group (`place` is None). A group's title lies in its top `title_height`."""

    name: str
    parent: int
    depth: int
    place: int | None = None
    children: list[int] = field(default_factory=list)
    size: Point = (0.0, 0.0)
    centre: Point = (0.0, 0.0)
    title_height: float = 0.0

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def rect(self) -> tuple[float, float, float, float]:
        """Left, top, width and height."""
        return self.centre[0] - self.size[0] / 2, self.centre[1] - self.size[1] / 2, *self.size


class Floorplan:
    """Blocks are numbered parents first, and block ROOT is the whole topology."""

    def __init__(self, fabric: Fabric) -> None:
        self.blocks = [Block("", ROOT, 0)]
        self.group_named = {"": ROOT}
        self.block_of_node = [self._add(node.id, place) for place, node in enumerate(fabric.nodes)]
        # For each link, the two siblings that it joins: its ends, or the groups around them.
        self.link_siblings = [
            self._siblings(*(self.block_of_node[fabric.place_of[end]] for end in (link.src, link.dst)))
            for link in fabric.topology.links
        ]
        _Placer(self, fabric).place()

    def ancestry(self, block: int) -> list[int]:
        """From ROOT down to the block."""
        chain = [block]
        while chain[-1] != ROOT:
            chain.append(self.blocks[chain[-1]].parent)
        return chain[::-1]

    def places_in(self, block: int) -> list[int]:
        places, pending = [], [block]
        while pending:
            inner = self.blocks[pending.pop()]
            pending += reversed(inner.children)
            if inner.place is not None:
                places.append(inner.place)
        return places

    def _add(self, name: str, place: int | None) -> int:
        parent, segments = ROOT, name.split(".")
        if (known := self.group_named.get(name.rpartition(".")[0])) is not None:
            return self._append(name, known, place)
        for length in range(1, len(segments)):
            group = ".".join(segments[:length])
            if group not in self.group_named:
                self.group_named[group] = self._append(group, parent, None)
            parent = self.group_named[group]
        return self._append(name, parent, place)

    def _append(self, name: str, parent: int, place: int | None) -> int:
        self.blocks.append(Block(name, parent, self.blocks[parent].depth + 1, place))
        self.blocks[parent].children.append(len(self.blocks) - 1)
        return len(self.blocks) - 1

    def _siblings(self, first: int, second: int) -> tuple[int, int]:
        blocks = self.blocks
        while blocks[first].parent != blocks[second].parent:
            if blocks[first].depth >= blocks[second].depth:
                first = blocks[first].parent
            else:
                second = blocks[second].parent
        return first, second


class _Placer:
    """Sizes groups from the inside out, and then places them from the outside in."""

    def __init__(self, plan: Floorplan, fabric: Fabric) -> None:
        self._blocks = plan.blocks
        self._wanted_mm: list[Point | None] = [None] * len(plan.blocks)
        self._to_scale = [False] * len(plan.blocks)
        self._roles = [Role.SENDER] * len(plan.blocks)
        self._linked: dict[int, set[int]] = {}
        for first, second in plan.link_siblings:
            self._linked.setdefault(first, set()).add(second)
            self._linked.setdefault(second, set()).add(first)
        self._linked_outside = {
            block
            for link, siblings in zip(fabric.topology.links, plan.link_siblings, strict=True)
            for end in (link.src, link.dst)
            if (block := plan.block_of_node[fabric.place_of[end]]) not in siblings
        }
        height = statistics.median([min(node.spec.size_mm) for node in fabric.nodes if node.spec.size_mm] or [1.0])
        for block, node in zip(plan.block_of_node, fabric.nodes, strict=True):
            self._blocks[block].size = node.spec.size_mm or (height * _NODE_ASPECT, height)
            self._wanted_mm[block], self._to_scale[block] = node.pos_mm, node.spec.size_mm is not None
            if node.spec.forwards or node.spec.kind in MEMORY_KINDS:
                self._roles[block] = Role.FORWARDER if node.spec.forwards else Role.MEMORY

    def place(self) -> None:
        for index in reversed(range(len(self._blocks))):
            if self._blocks[index].place is None:
                self._size_group(index)
        for block in self._blocks[1:]:
            origin = self._blocks[block.parent].centre
            block.centre = block.centre[0] + origin[0], block.centre[1] + origin[1]

    def _size_group(self, index: int) -> None:
        group = self._blocks[index]
        self._to_scale[index] = any(self._to_scale[child] for child in group.children)
        self._roles[index] = min(self._roles[child] for child in group.children)
        self._enlarge_nodes_among_groups(group.children)
        centres, middle_mm = self._positioned(group.children, self._to_scale[index])
        if loose := [child for child in group.children if child not in centres]:
            centres |= self._arranged_below(loose, centres)
        left, top, right, bottom = bounds([self._blocks[child].size for child in centres], list(centres.values()))
        side = math.sqrt((right - left) * (bottom - top))
        smallest = min(min(self._blocks[child].size) for child in group.children)
        margin = 0.0 if index == ROOT else max(_MARGIN * side, 0.12 * smallest)
        if index != ROOT:
            group.title_height = min(
                max(min(_TITLE * side, 1.5 * smallest), 0.45 * smallest, _TITLE * side / 2),
                _LARGEST_TITLE_SHARE * (bottom - top + margin),
            )
        group.size = right - left + 2 * margin, bottom - top + 2 * margin + group.title_height
        x, y = (left + right) / 2, (top + bottom - group.title_height) / 2
        for child, (child_x, child_y) in centres.items():
            self._blocks[child].centre = child_x - x, child_y - y
        # Out of scale, a group lies where the middle of its contents was asked to.
        self._wanted_mm[index] = middle_mm and ((x, y) if self._to_scale[index] else middle_mm)

    def _enlarge_nodes_among_groups(self, children: list[int]) -> None:
        """A switch between racks would be a speck at the size of the nodes inside them."""
        if sides := [min(self._blocks[child].size) for child in children if self._blocks[child].children]:
            height = _NODE_BESIDE_GROUPS * statistics.median(sides)
            for child in children:
                block = self._blocks[child]
                if not block.children and not self._to_scale[child] and block.size[1] < height:
                    block.size = height * _NODE_ASPECT, height

    def _positioned(self, children: list[int], to_scale: bool) -> tuple[dict[int, Point], Point | None]:
        """Centres of the children that have a position of their own, and the middle of all the positions."""
        sharing: dict[Point, list[int]] = {}
        for child in children:
            if (point := self._wanted_mm[child]) is not None:
                sharing.setdefault((round(point[0], 6), round(point[1], 6)), []).append(child)
        if not sharing:
            return {}, None
        all_points = np.array(list(sharing))
        middle = (all_points.min(axis=0) + all_points.max(axis=0)) / 2
        alone = {owners[0]: point for point, owners in sharing.items() if len(owners) == 1}
        if len(alone) == 1 < len(children):
            alone = {}  # one position says nothing about where the others lie
        elif len(alone) > 1:
            points, sizes = np.array(list(alone.values())), np.array([self._blocks[child].size for child in alone])
            touching = _spread_to_touch(points, sizes, gap=0.0 if to_scale else min(0.3 + 4 / len(alone), 1.2))
            spread = (1.0 if touching <= 1 + 1e-9 else touching * 1.05) if to_scale else touching
            points = middle + (points - middle) * spread
            usable = sizes.prod(axis=1).sum() > _SPARSEST * np.ptp(points, axis=0).max() ** 2 / len(alone) ** 0.5
            alone = {child: (x, y) for child, (x, y) in zip(alone, points.tolist(), strict=True) if usable}
        return alone, (float(middle[0]), float(middle[1]))

    def _arranged_below(self, loose: list[int], placed: dict[int, Point]) -> dict[int, Point]:
        number = {child: position for position, child in enumerate(loose)}
        neighbours = [{number[other] for other in self._linked.get(child, ()) if other in number} for child in loose]
        sizes = [self._blocks[child].size for child in loose]
        pieces = [Piece(self._blocks[child].size, self._roles[child], child in self._linked_outside) for child in loose]
        centres = arranged(pieces, neighbours)
        left, top, right, bottom = bounds(sizes, centres)
        # Children that all share one position are arranged around it.
        x, y = self._wanted_mm[loose[0]] or (0.0, 0.0)
        shift_x, shift_y = x - (left + right) / 2, y - (top + bottom) / 2
        if placed:
            above = bounds([self._blocks[child].size for child in placed], list(placed.values()))
            shift_x = (above[0] + above[2] - left - right) / 2
            shift_y = above[3] + 0.5 * min(min(size) for size in sizes) - top
        return {child: (x + shift_x, y + shift_y) for child, (x, y) in zip(loose, centres, strict=True)}


def _spread_to_touch(points: "np.ndarray", sizes: "np.ndarray", gap: float) -> float:
    """The factor on the distances between boxes at which the closest two are `gap` of the smaller one apart."""
    if len(points) <= _ALL_PAIRS_UP_TO:
        first, second = np.triu_indices(len(points), 1)
    else:  # so many siblings are a grid, whose closest pairs are next to each other in a row or a column
        orders = np.lexsort(points.T), np.lexsort(points.T[::-1])
        first, second = (
            np.concatenate([order[:-1] for order in orders]),
            np.concatenate([order[1:] for order in orders]),
        )
    needed = (sizes[first] + sizes[second]) / 2 + gap * np.minimum(sizes[first], sizes[second]).min(
        axis=1, keepdims=True
    )
    with np.errstate(divide="ignore"):
        return float((needed / np.abs(points[first] - points[second])).min(axis=1).max())
