"""What of a floorplan is in view at a zoom, and what lies under the pointer."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.design.chip import Chip
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.columns import Flags, Floats, Ints, runs

# A group opens once its typical child would be this many pixels across its narrower side.
_OPENS_AT_PX = 6.0
# Links inside a group wait for more room, or they would bury its blocks.
_IDLE_LINKS_AT_PX = 19.0
_MOST_LINKS_ALWAYS_SHOWN = 4000
_LINK_REACH_PX = 5.0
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

    @property
    def area(self) -> tuple[float, float, float, float]:
        """With room for the width of a line that lies just outside."""
        return *self.to_plan(-3, -3), *self.to_plan(self.width_px + 3, self.height_px + 3)


class _Extents:
    """The bounds of shapes, and the scale from which each is shown, in columns that are quick to search."""

    def __init__(self, corners: Floats, from_scale: Floats) -> None:
        first, second = corners[:, :2].T, corners[:, 2:].T
        self._low, self._high = np.minimum(first, second, order="C"), np.maximum(first, second, order="C")
        self._from_scale = from_scale

    def meeting(self, scale: float, left: float, top: float, right: float, bottom: float) -> Ints:
        low, high = self._low, self._high
        inside = (low[0] <= right) & (low[1] <= bottom) & (high[0] >= left) & (high[1] >= top)
        return np.flatnonzero(inside & (self._from_scale <= scale))

    def among(self, rows: Ints, left: float, top: float, right: float, bottom: float) -> Ints:
        """At any scale."""
        low, high = self._low.take(rows, axis=1), self._high.take(rows, axis=1)
        return rows.compress((low[0] <= right) & (low[1] <= bottom) & (high[0] >= left) & (high[1] >= top))


@dataclass(frozen=True)
class Sight:
    """What a camera shows. `solid` blocks are nodes and closed groups. `strokes` are rows of Scene.strokes."""

    camera: Camera
    open_groups: Ints
    solid: Ints
    strokes: Ints


class Scene:
    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        plan = self.floorplan = chip.floorplan
        self.boxes, self.strokes = plan.boxes, plan.wires.strokes
        sides = plan.boxes[:, 2:] - plan.boxes[:, :2]
        self.smallest_side = float(sides.min())
        with np.errstate(divide="ignore"):
            px_to_scale = 1 / plan.child_side
        self._opens_at = np.where(plan.child_count <= _FEW_CHILDREN, 1.5, 1) * _OPENS_AT_PX * px_to_scale
        self._opens_at[ROOT] = 0
        for level in plan.levels:
            self._opens_at[level] = np.maximum(self._opens_at[level], self._opens_at[plan.parent[level]])
        self._shown_at = self._opens_at[plan.parent]
        self._shown_at[ROOT] = np.inf
        owner = plan.wires.owner
        self._has_room_at = _IDLE_LINKS_AT_PX * px_to_scale[owner]
        if np.count_nonzero(owner == ROOT) <= _MOST_LINKS_ALWAYS_SHOWN:
            self._has_room_at[owner == ROOT] = 0
        self._blocks = _Extents(self.boxes, self._shown_at)
        self._strokes = _Extents(self.strokes, self._opens_at[owner])

    def sight(self, camera: Camera) -> Sight:
        shown = self._blocks.meeting(camera.scale, *camera.area)
        is_open = self.is_open(camera, shown)
        return Sight(camera, shown[is_open], shown[~is_open], self._strokes.meeting(camera.scale, *camera.area))

    def blocks_in_view(self, camera: Camera, blocks: Ints) -> Ints:
        return self._blocks.among(blocks, *camera.area)

    def strokes_in_view(self, camera: Camera, strokes: Ints) -> Ints:
        return self._strokes.among(strokes, *camera.area)

    def is_open(self, camera: Camera, blocks: Ints | int) -> Flags:
        return np.less_equal(self._opens_at[blocks], camera.scale)

    def has_room(self, camera: Camera, strokes: Ints) -> Flags:
        """Whether each is drawn even when idle."""
        return self._has_room_at[strokes] <= camera.scale

    def shown_blocks(self, camera: Camera, blocks: Ints) -> Ints:
        """Each block itself, or the closed group that hides it."""
        while (hidden := self._shown_at[blocks] > camera.scale).any():
            blocks = np.where(hidden, self.floorplan.parent[blocks], blocks)
        return blocks

    def block_at(self, camera: Camera, x_px: float, y_px: float) -> int | None:
        """The innermost block in view under a point."""
        hits = self._blocks.meeting(camera.scale, *camera.to_plan(x_px, y_px) * 2)
        return int(hits[self.floorplan.depth[hits].argmax()]) if len(hits) else None

    def groups_at(self, x: float, y: float) -> Ints:
        """At any scale, from the outermost in."""
        hits = self._blocks.meeting(np.inf, x, y, x, y)
        return hits[self.floorplan.place[hits] < 0]

    def stroke_at(self, camera: Camera, x_px: float, y_px: float, stroke_loads: Floats) -> int | None:
        around = (camera.to_plan(x_px + reach, y_px + reach) for reach in (-_LINK_REACH_PX, _LINK_REACH_PX))
        near = self._strokes.meeting(camera.scale, *next(around), *next(around))
        if not len(drawn := near[self.has_room(camera, near) | (stroke_loads[near] > 0)]):
            return None
        ends = camera.to_pixels(self.strokes[drawn])
        along, to_point = ends[:, 2:] - ends[:, :2], np.array([x_px, y_px]) - ends[:, :2]
        fraction = np.clip((along * to_point).sum(axis=1) / np.maximum((along**2).sum(axis=1), 1e-9), 0, 1)
        distance_px = np.hypot(*(to_point - along * fraction[:, None]).T)
        nearest = distance_px.argmin()
        return int(drawn[nearest]) if distance_px[nearest] <= _LINK_REACH_PX else None

    def hops_along(self, stroke: int) -> Ints:
        wires, hops = self.floorplan.wires, self.chip.fabric.hops
        links = wires.link[wires.stroke == stroke]
        first = np.searchsorted(hops.link, links)
        return hops.first + runs(first, np.searchsorted(hops.link, links, "right") - first)

    def stroke_loads(self, place_loads: Floats) -> Floats:
        """A stroke is drawn once, at the load of the busiest direction of the links that share it."""
        wires, hops = self.floorplan.wires, self.chip.fabric.hops
        link_loads, loads = np.zeros(len(self.chip.topology.links)), np.zeros(len(self.strokes))
        np.maximum.at(link_loads, hops.link, place_loads[hops.first :])
        np.maximum.at(loads, wires.stroke, link_loads[wires.link])
        return loads
