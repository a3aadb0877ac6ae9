"""A floorplan as arrays: what is in view at a zoom, and what lies under the pointer."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from aisim_gui.fabric.floorplan import ROOT
from aisim_gui.spec.columns import Flags, Floats, Ints
from aisim_gui.study.chip import Chip

# A group opens once its typical child would be this many pixels across its narrower side.
_OPENS_AT_PX = 6.0
# Links inside a group wait for more room, or they would bury its blocks.
_IDLE_LINKS_AT_PX = 19.0
_LINK_REACH_PX = 5.0
_BAR_ASPECT = 3.5
# Directions that can be told apart; so many that links which fan out stay straight.
_BEARINGS = 36_000
# A group of so few is more easily pointed at, and read, as one block, so it opens later.
_FEW_CHILDREN = 4


@dataclass(frozen=True)
class Camera:
    """pixel = plan × scale + shift"""

    scale: float
    shift_x: float
    shift_y: float
    width_px: int
    height_px: int

    def to_pixels(self, boxes: Floats) -> Floats:
        """For rows of x0, y0, x1, y1."""
        pixels: Floats = boxes * self.scale + np.array([self.shift_x, self.shift_y] * 2)
        return pixels

    def to_plan(self, x_px: float, y_px: float) -> tuple[float, float]:
        return (x_px - self.shift_x) / self.scale, (y_px - self.shift_y) / self.scale

    def sees(self, boxes: Floats) -> Flags:
        (left, top), (right, bottom) = self.to_plan(0, 0), self.to_plan(self.width_px, self.height_px)
        xs, ys = boxes[:, ::2], boxes[:, 1::2]
        seen: Flags = (xs.max(axis=1) >= left) & (xs.min(axis=1) <= right)
        seen &= (ys.max(axis=1) >= top) & (ys.min(axis=1) <= bottom)
        return seen


@dataclass(frozen=True)
class Sight:
    """What a camera shows. `solid` blocks are nodes and closed groups. `strokes` are rows of Scene.strokes."""

    camera: Camera
    is_open: Flags
    open_groups: Ints
    solid: Ints
    strokes: Ints
    has_room: Flags  # for each of `strokes`: whether it is drawn even when idle


class Scene:
    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        plan, fabric = chip.floorplan, chip.fabric
        self.blocks = plan.blocks
        corners = np.array([block.rect for block in plan.blocks])
        self.boxes: Floats = np.hstack([corners[:, :2], corners[:, :2] + corners[:, 2:]])
        self.parent = np.array([block.parent for block in plan.blocks])
        self.depth = np.array([block.depth for block in plan.blocks])
        self.block_of_node = np.array(plan.block_of_node)
        narrow_sides = corners[:, 2:].min(axis=1)
        self._child_size = np.array(
            [np.median(narrow_sides[block.children]) if block.children else 0.0 for block in plan.blocks]
        )
        self._opens_at_px = (
            np.array([1.5 if len(block.children) <= _FEW_CHILDREN else 1 for block in plan.blocks]) * _OPENS_AT_PX
        )
        self.smallest_side = float(narrow_sides.min())
        self.link_of_hop = np.array([hop.link for hop in fabric.hops.values()], dtype=np.int64)
        self.strokes, self.link_of_stroke = self._link_strokes()
        owners = np.array([self.parent[first] for first, _ in plan.link_siblings], dtype=np.int64)
        self._owner_of_stroke = owners[self.link_of_stroke]

    def sight(self, camera: Camera) -> Sight:
        is_open = self._child_size * camera.scale >= self._opens_at_px
        is_open[ROOT] = True
        for depth in range(2, int(self.depth.max()) + 1):
            is_open &= (self.depth != depth) | is_open[self.parent]
        shown = is_open[self.parent] & camera.sees(self.boxes)
        shown[ROOT] = False
        strokes = np.flatnonzero(is_open[self._owner_of_stroke] & camera.sees(self.strokes))
        owners = self._owner_of_stroke[strokes]
        has_room = (self._child_size[owners] * camera.scale >= _IDLE_LINKS_AT_PX) | (owners == ROOT)
        return Sight(
            camera, is_open, np.flatnonzero(shown & is_open), np.flatnonzero(shown & ~is_open), strokes, has_room
        )

    def shown_block(self, sight: Sight, block: int) -> int:
        """The block itself, or the closed group that hides it."""
        return next((outer for outer in self.chip.floorplan.ancestry(block) if not sight.is_open[outer]), block)

    def block_at(self, sight: Sight, x_px: float, y_px: float) -> int | None:
        """The innermost block in view under a point."""
        x, y = sight.camera.to_plan(x_px, y_px)
        for candidates in (sight.solid, sight.open_groups):
            left, top, right, bottom = self.boxes[candidates].T
            if len(hits := candidates[(left <= x) & (x <= right) & (top <= y) & (y <= bottom)]):
                return int(hits[self.depth[hits].argmax()])
        return None

    def link_at(self, sight: Sight, x_px: float, y_px: float, link_loads: Floats) -> int | None:
        drawn = sight.strokes[sight.has_room | (link_loads[self.link_of_stroke[sight.strokes]] > 0)]
        if not len(drawn):
            return None
        ends = sight.camera.to_pixels(self.strokes[drawn])
        along, to_point = ends[:, 2:] - ends[:, :2], np.array([x_px, y_px]) - ends[:, :2]
        fraction = np.clip((along * to_point).sum(axis=1) / np.maximum((along**2).sum(axis=1), 1e-9), 0, 1)
        distance_px = np.hypot(*(to_point - along * fraction[:, None]).T)
        nearest = distance_px.argmin()
        return int(self.link_of_stroke[drawn[nearest]]) if distance_px[nearest] <= _LINK_REACH_PX else None

    def strokes_of(self, hop_places: Ints) -> Floats:
        links = self.link_of_hop[hop_places - len(self.block_of_node)]
        return self.strokes[np.isin(self.link_of_stroke, links)]

    def _link_strokes(self) -> tuple[Floats, Ints]:
        """Straight from centre to centre. A wrap-around or parallel link steps aside, to be seen."""
        fabric, links = self.chip.fabric, self.chip.topology.links
        centres = (self.boxes[:, :2] + self.boxes[:, 2:])[self.block_of_node] / 2
        pairs = np.array(
            [sorted((fabric.place_of[link.src], fabric.place_of[link.dst])) for link in links], dtype=np.int64
        )
        pairs = pairs.reshape(-1, 2)
        boxes = self.boxes[self.block_of_node]
        starts = _anchors(boxes[pairs[:, 0]], towards=centres[pairs[:, 1]])
        ends = _anchors(boxes[pairs[:, 1]], towards=starts)
        to_a_bar = ((starts != centres[pairs[:, 0]]) | (ends != centres[pairs[:, 1]])).any(axis=1)
        lengths = np.maximum(np.hypot(*(ends - starts).T), 1e-12)
        aside = self._sidesteps(pairs, ends - starts, lengths, to_a_bar)
        straight, bent = np.flatnonzero(aside == 0), np.flatnonzero(aside)
        forward = (ends - starts)[bent] / lengths[bent, None]
        sideways = np.column_stack([-forward[:, 1], forward[:, 0]]) * aside[bent, None]
        lead = forward * np.minimum(np.abs(aside[bent]), lengths[bent] / 3)[:, None]
        corners = [starts[bent], starts[bent] + sideways + lead, ends[bent] + sideways - lead, ends[bent]]
        strokes = [np.hstack([starts[straight], ends[straight]]), *(np.hstack(corners[at : at + 2]) for at in range(3))]
        return np.vstack(strokes), np.concatenate([straight, bent, bent, bent])

    def _sidesteps(self, pairs: Ints, spans: Floats, lengths: Floats, to_a_bar: Flags) -> Floats:
        heights = (self.boxes[:, 3] - self.boxes[:, 1])[self.block_of_node][pairs].max(axis=1, initial=0)
        owners = self.parent[[first for first, _ in self.chip.floorplan.link_siblings]]
        aside: Floats = (_covering(pairs, owners, spans, lengths) & ~to_a_bar) * heights * -0.8
        by_ends: dict[tuple[int, int], list[int]] = defaultdict(list)
        for link, (low, high) in enumerate(pairs.tolist()):
            by_ends[low, high].append(link)
        for parallel in by_ends.values():
            if len(parallel) > 1:
                aside[parallel] += np.linspace(-0.3, 0.3, len(parallel)) * heights[parallel]
        return aside


def _covering(pairs: Ints, owners: Ints, spans: Floats, lengths: Floats) -> Flags:
    """Which links would lie on a shorter one of their group, which leaves the same node in the same direction."""
    bearings = np.round(np.arctan2(spans[:, 1], spans[:, 0]) / math.tau * _BEARINGS).astype(np.int64)
    from_each_end = np.column_stack([bearings, bearings + _BEARINGS // 2]) % _BEARINGS
    rays = (owners[:, None] * (pairs.max(initial=0) + 1) + pairs) * _BEARINGS + from_each_end
    distinct, ray = np.unique(rays.ravel(), return_inverse=True)
    shortest = np.full(len(distinct), np.inf)
    np.minimum.at(shortest, ray, lengths.repeat(2))
    covering: Flags = lengths > 1.5 * shortest[ray].reshape(-1, 2).min(axis=1, initial=np.inf)
    return covering


def _anchors(boxes: Floats, towards: Floats) -> Floats:
    """Where links meet these blocks: at the centre or, on a long bar such as a backplane, at the nearest point."""
    centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    slack = np.where(sides > _BAR_ASPECT * sides[:, ::-1], (sides - sides[:, ::-1] / 2) / 2, 0)
    anchors: Floats = np.clip(towards, centres - slack, centres + slack)
    return anchors
