"""Level of detail and hit testing: which parts of a floorplan a camera shows, and which is under the pointer."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.design.chip import Chip
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.columns import Flags, Floats, Ints, runs

# A group opens once its typical child would be this many pixels across its narrower side.
_MIN_CHILD_PX = 6.0
# Idle links inside a group appear only once its children are this large, because they would bury smaller blocks.
_MIN_CHILD_FOR_IDLE_LINKS_PX = 19.0
# A large group opens at this size however small its children are, and shows its links, unless there are too many.
_MIN_LARGE_GROUP_CHILDREN, _MIN_LARGE_GROUP_PX = 64, 200.0
_MAX_LINKS_ALWAYS_SHOWN, _MAX_FULL_WIDTH_LINKS = 100_000, 4000
_HIT_RADIUS_PX = 5.0
# A group with at most this many children opens later, because it is easier to read and click as one block.
_FEW_CHILDREN = 4
# A tile is a group of a few nodes. It keeps its own name until one of theirs fits, or they are this many pixels across.
_MAX_TILE_CHILDREN, _MAX_CHILD_PX = 6, 22.0
_NAME_HEIGHT_PX, _LETTER_PX = 11.0, 6.0
_MIN_MARKED_STUB_PX = 9.0


@dataclass(frozen=True)
class Camera:
    """The mapping from floorplan units to the view's pixels: pixel = position × scale + shift."""

    scale: float
    shift_x: float
    shift_y: float
    width_px: int
    height_px: int

    def to_pixels(self, boxes: Floats) -> Floats:
        """Convert rows of (x0, y0, x1, y1) to pixels."""
        pixels: Floats = boxes * self.scale + np.array([self.shift_x, self.shift_y] * 2)
        return pixels

    def to_plan(self, x_px: float, y_px: float) -> tuple[float, float]:
        return (x_px - self.shift_x) / self.scale, (y_px - self.shift_y) / self.scale

    @property
    def area(self) -> tuple[float, float, float, float]:
        """The left, top, right and bottom of the view, with a margin for the width of a line just outside it."""
        return *self.to_plan(-3, -3), *self.to_plan(self.width_px + 3, self.height_px + 3)


class _BoundsIndex:
    """The bounding boxes of shapes, and the scale from which each is shown, stored as columns for fast search."""

    def __init__(self, corners: Floats, from_scale: Floats) -> None:
        first, second = corners[:, :2].T, corners[:, 2:].T
        self._low, self._high = np.minimum(first, second, order="C"), np.maximum(first, second, order="C")
        self._from_scale = from_scale

    def overlapping(self, scale: float, left: float, top: float, right: float, bottom: float) -> Ints:
        """Return the shapes that overlap a rectangle and are shown at this scale."""
        low, high = self._low, self._high
        inside = (low[0] <= right) & (low[1] <= bottom) & (high[0] >= left) & (high[1] >= top)
        return np.flatnonzero(inside & (self._from_scale <= scale))

    def among(self, rows: Ints, left: float, top: float, right: float, bottom: float) -> Ints:
        """Return the given rows that overlap a rectangle, whatever the scale."""
        low, high = self._low.take(rows, axis=1), self._high.take(rows, axis=1)
        return rows.compress((low[0] <= right) & (low[1] <= bottom) & (high[0] >= left) & (high[1] >= top))


@dataclass(frozen=True)
class VisibleShapes:
    """The shapes that a camera shows.

    `solid` holds the blocks that are nodes or closed groups. `strokes` holds rows of `Scene.strokes`.
    """

    camera: Camera
    open_groups: Ints
    solid: Ints
    strokes: Ints


class Scene:
    """A chip's floorplan, indexed for drawing and hit testing.

    A block is the box of a node or a group. A group is closed, and drawn as one block, until the user zooms in far
    enough to see its children. A stroke is a straight piece of wire, which several links may share.
    """

    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        plan = self.floorplan = chip.floorplan
        self.boxes, self.strokes = plan.boxes, plan.wires.strokes
        sides = plan.boxes[:, 2:] - plan.boxes[:, :2]
        self.smallest_side = float(sides.min())
        with np.errstate(divide="ignore"):
            px_to_scale = 1 / plan.child_side
        self._opens_at = np.where(plan.child_count <= _FEW_CHILDREN, 1.5, 1) * _MIN_CHILD_PX * px_to_scale
        is_tile = (plan.child_count == plan.node_count) & (plan.child_count <= _MAX_TILE_CHILDREN)
        nodes = plan.block_of_node[is_tile[plan.parent[plan.block_of_node]]]
        (width, height), tiles = sides[nodes].T, plan.parent[nodes]
        names_fit_at = (plan.name_length[nodes] * _LETTER_PX + 3) / np.maximum(width, height)
        names_fit_at = np.maximum(names_fit_at, _NAME_HEIGHT_PX / np.minimum(width, height))
        named_at = np.where(is_tile, _MAX_CHILD_PX * px_to_scale, 0)
        np.minimum.at(named_at, tiles, names_fit_at)
        together_at = np.zeros(len(named_at))  # the tiles of one group open together
        np.maximum.at(together_at, plan.parent[tiles], named_at[tiles])
        self._opens_at = np.maximum(self._opens_at, is_tile * together_at[plan.parent])
        is_large = plan.child_count >= _MIN_LARGE_GROUP_CHILDREN
        large_at = _MIN_LARGE_GROUP_PX / np.sqrt(sides[is_large].prod(axis=1))
        self._opens_at[is_large] = np.minimum(self._opens_at[is_large], large_at)
        self._opens_at[ROOT], is_large[ROOT] = 0, True
        for level in plan.levels:
            self._opens_at[level] = np.maximum(self._opens_at[level], self._opens_at[plan.parent[level]])
        self._shown_at = self._opens_at[plan.parent]
        self._shown_at[ROOT] = np.inf
        owner = plan.wires.owner
        self._has_room_at = _MIN_CHILD_FOR_IDLE_LINKS_PX * px_to_scale[owner]
        self._idle_shown_at = self._has_room_at.copy()
        if np.count_nonzero(is_large[owner]) <= _MAX_LINKS_ALWAYS_SHOWN:
            self._idle_shown_at[is_large[owner]] = 0
        if np.count_nonzero(owner == ROOT) <= _MAX_FULL_WIDTH_LINKS:
            self._has_room_at[owner == ROOT] = 0
        self._marked_at = np.full(len(owner), np.inf)
        stubs = self.strokes[plan.wires.stubs]
        self._marked_at[plan.wires.stubs] = _MIN_MARKED_STUB_PX / np.hypot(*(stubs[:, 2:] - stubs[:, :2]).T)
        self._blocks = _BoundsIndex(self.boxes, self._shown_at)
        self._strokes = _BoundsIndex(self.strokes, self._opens_at[owner])

    def visible_shapes(self, camera: Camera) -> VisibleShapes:
        shown = self._blocks.overlapping(camera.scale, *camera.area)
        is_open = self.is_open(camera, shown)
        return VisibleShapes(
            camera, shown[is_open], shown[~is_open], self._strokes.overlapping(camera.scale, *camera.area)
        )

    def blocks_in_view(self, camera: Camera, blocks: Ints) -> Ints:
        return self._blocks.among(blocks, *camera.area)

    def strokes_in_view(self, camera: Camera, strokes: Ints) -> Ints:
        return self._strokes.among(strokes, *camera.area)

    def shown_strokes(self, camera: Camera, strokes: Ints) -> Ints:
        """Return the strokes that are in view, and that no closed group hides."""
        return self.strokes_in_view(camera, strokes[self.is_open(camera, self.floorplan.wires.owner[strokes])])

    def is_open(self, camera: Camera, blocks: Ints | int) -> Flags:
        return np.less_equal(self._opens_at[blocks], camera.scale)

    def shows_when_idle(self, camera: Camera, strokes: Ints) -> Flags:
        """Return a mask of the strokes that have room to be drawn even when they carry no load."""
        return self._idle_shown_at[strokes] <= camera.scale

    def has_room(self, camera: Camera, strokes: Ints) -> Flags:
        """Return a mask of the strokes that can be drawn at full width."""
        return self._has_room_at[strokes] <= camera.scale

    def stubs_to_mark(self, camera: Camera, strokes: Ints) -> Flags:
        """Return a mask of the strokes that are stubs of wrap-round links, and are long enough for an arrowhead."""
        return self._marked_at[strokes] <= camera.scale

    def boxes_px(self, camera: Camera, blocks: Ints) -> Floats:
        """Return the blocks' boxes as they are drawn. A closed group may be smaller than when it is open."""
        boxes, is_open = self.floorplan.closed_boxes.take(blocks, axis=0), self.is_open(camera, blocks)
        boxes[is_open] = self.boxes[blocks[is_open]]
        return camera.to_pixels(boxes)

    def shown_blocks(self, camera: Camera, blocks: Ints) -> Ints:
        """Replace each hidden block by the closed group that hides it."""
        while (hidden := self._shown_at[blocks] > camera.scale).any():
            blocks = np.where(hidden, self.floorplan.parent[blocks], blocks)
        return blocks

    def block_at(self, camera: Camera, x_px: float, y_px: float) -> int | None:
        """Return the innermost visible block under a point."""
        hits = self._blocks.overlapping(camera.scale, *camera.to_plan(x_px, y_px) * 2)
        hits = hits[((self.boxes_px(camera, hits) - (x_px, y_px) * 2) * (-1, -1, 1, 1) >= 0).all(axis=1)]
        return int(hits[self.floorplan.depth[hits].argmax()]) if len(hits) else None

    def groups_at(self, x: float, y: float) -> Ints:
        """Return the groups that contain a point of the floorplan, open or not, from the outermost in."""
        hits = self._blocks.overlapping(np.inf, x, y, x, y)
        return hits[self.floorplan.place[hits] < 0]

    def stroke_at(self, camera: Camera, x_px: float, y_px: float, stroke_loads: Floats) -> int | None:
        """Return the nearest visible stroke, if one is within a few pixels of a point."""
        around = (camera.to_plan(x_px + offset, y_px + offset) for offset in (-_HIT_RADIUS_PX, _HIT_RADIUS_PX))
        near = self._strokes.overlapping(camera.scale, *next(around), *next(around))
        if not len(drawn := near[self.shows_when_idle(camera, near) | (stroke_loads[near] > 0)]):
            return None
        ends = camera.to_pixels(self.strokes[drawn])
        along, to_point = ends[:, 2:] - ends[:, :2], np.array([x_px, y_px]) - ends[:, :2]
        fraction = np.clip((along * to_point).sum(axis=1) / np.maximum((along**2).sum(axis=1), 1e-9), 0, 1)
        distance_px = np.hypot(*(to_point - along * fraction[:, None]).T)
        nearest = distance_px.argmin()
        return int(drawn[nearest]) if distance_px[nearest] <= _HIT_RADIUS_PX else None

    def hops_along(self, stroke: int) -> Ints:
        wires, hops = self.floorplan.wires, self.chip.fabric.hops
        links = wires.link[wires.stroke == stroke]
        first = np.searchsorted(hops.link, links)
        return hops.first + runs(first, np.searchsorted(hops.link, links, "right") - first)

    def stroke_loads(self, place_loads: Floats) -> Floats:
        """Return each stroke's load, which is that of the busiest direction of the links that share the stroke."""
        wires, hops = self.floorplan.wires, self.chip.fabric.hops
        link_loads, loads = np.zeros(len(self.chip.topology.links)), np.zeros(len(self.strokes))
        np.maximum.at(link_loads, hops.link, place_loads[hops.first :])
        np.maximum.at(loads, wires.stroke, link_loads[wires.link])
        return loads
