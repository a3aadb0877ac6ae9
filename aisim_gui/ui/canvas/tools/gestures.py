"""The gestures on the canvas. Each follows the pointer, draws what it would do, and ends in an edit or a selection."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from aisim_gui.design.edits.frame import Frame, centres_of, round_step
from aisim_gui.design.edits.operations import AddInstance, AddLink, AddNode, Edit, Move
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.topology.kinds import FAMILY_OF_KIND, FORWARDING_KINDS
from aisim_gui.ui.canvas import overlays
from aisim_gui.ui.canvas.scene import Camera, Scene, VisibleShapes
from aisim_gui.ui.canvas.shapes import BoxStyle, pen, rects
from aisim_gui.ui.widgets.theme import Theme, translucent
from aisim_gui.viewmodel.canvas import placing
from aisim_gui.viewmodel.canvas.parts import size_of
from aisim_gui.viewmodel.canvas.tools import Part

_ALIGN_PX = 6
_MIN_GRID_PX = 5
_MAX_DRAWN_BOXES = 2000


class Gesture(ABC):
    hint = ""

    @abstractmethod
    def follow(self, point: QPointF, visible: VisibleShapes, snaps: bool) -> None:
        """Follow the pointer to a point of the view."""

    @abstractmethod
    def finish(self) -> Edit | None:
        """End the gesture where the pointer last was."""

    @abstractmethod
    def paint(self, painter: QPainter, visible: VisibleShapes, theme: Theme) -> None: ...


def grid_step(frame: Frame, camera: Camera) -> float:
    """Return the snapping grid's step in floorplan units. It grows as the view zooms out."""
    return max(frame.step_mm, round_step(2.5 * _MIN_GRID_PX / camera.scale * frame.scale)) / frame.scale


class _Carrying(Gesture):
    """A gesture that carries boxes. They are drawn where they would land, with guides to the blocks in line."""

    def __init__(self, scene: Scene, frame: Frame) -> None:
        self._scene, self._frame = scene, frame
        self._boxes, self._guides = np.zeros((2, 0, 4))
        self._is_blocked = False
        self._tag = ""

    def _colour(self, theme: Theme) -> str:
        return theme.accent

    def _in_line(self, visible: VisibleShapes, moving: Ints, are_groups: bool) -> Floats:
        shown = np.concatenate([visible.solid, visible.open_groups])
        return placing.centres_in_line(self._scene.floorplan, shown, moving, are_groups)

    def paint(self, painter: QPainter, visible: VisibleShapes, theme: Theme) -> None:
        if not len(self._boxes):
            return
        camera, colour = visible.camera, theme.error if self._is_blocked else self._colour(theme)
        dashes = pen(theme.accent, 1)
        dashes.setStyle(Qt.PenStyle.DashLine)
        painter.setPen(dashes)
        painter.drawLines([QLineF(*line) for line in camera.to_pixels(self._guides).tolist()])
        boxes_px = camera.to_pixels(self._boxes[:: len(self._boxes) // _MAX_DRAWN_BOXES + 1])
        BoxStyle(QColor(colour), 1.6, translucent(colour, 0.35)).draw(painter, boxes_px)
        overlays.paint_tag(painter, rects(placing.bounds_of(boxes_px)[None])[0], self._tag, theme)


class MoveGesture(_Carrying):
    """Moves `blocks`. The one that was `grabbed` snaps, and the others keep their distance from it."""

    hint = "Release to drop. Hold Alt to turn snapping off."

    def __init__(self, scene: Scene, frame: Frame, blocks: Ints, grabbed: int, start: Floats) -> None:
        super().__init__(scene, frame)
        self._blocks, self._grabbed, self._start = placing.outermost(scene.floorplan, blocks), grabbed, start
        self._loads = placing.loads_of(scene.floorplan, self._blocks)
        self._offset = np.zeros(2)
        self._others: tuple[Camera | None, Floats] = None, np.zeros((0, 2))

    def follow(self, point: QPointF, visible: VisibleShapes, snaps: bool) -> None:
        plan, camera = self._scene.floorplan, visible.camera
        if self._others[0] != camera:
            self._others = camera, self._in_line(visible, self._blocks, bool(plan.place[self._grabbed] < 0))
        centre, step, others = centres_of(plan.boxes[self._grabbed]), grid_step(self._frame, camera), self._others[1]
        wanted = centre + camera.to_plan(point.x(), point.y()) - self._start
        offset = (placing.snapped(wanted, centre, step, others, _ALIGN_PX / camera.scale) if snaps else wanted) - centre
        free = placing.nearest_free(plan, self._loads, offset, step)
        self._show(offset if free is None else free, is_blocked=free is None)
        self._guides = placing.guides(centre + self._offset, others, 0.5 / camera.scale)

    def nudge(self, step: Floats) -> None:
        """Move one step further, unless another block is in the way."""
        is_free = placing.is_free(self._scene.floorplan, self._loads, (self._offset + step)[None])[0]
        self._show(self._offset + step * is_free, is_blocked=False)

    def finish(self) -> Edit | None:
        by_mm, names = self._frame.rounded(self._offset * self._frame.scale), self._scene.floorplan.names
        return Move(tuple(names[each] for each in self._blocks), by_mm) if any(by_mm) and not self._is_blocked else None

    def _show(self, offset: Floats, is_blocked: bool) -> None:
        self._offset, self._is_blocked = offset, is_blocked
        self._boxes = self._scene.boxes[self._blocks] + np.tile(offset, 2)
        across, down = self._frame.rounded(offset * self._frame.scale)
        self._tag = "No room here" if is_blocked else f"{across:+g}, {down:+g} mm"


class PlaceGesture(_Carrying):
    """Places a part of the palette, in the innermost group under the pointer that has room for it."""

    def __init__(self, scene: Scene, frame: Frame, part: Part) -> None:
        super().__init__(scene, frame)
        self._part, self._group = part, ROOT
        self._sizes: dict[int, Floats] = {}

    def follow(self, point: QPointF, visible: VisibleShapes, snaps: bool) -> None:
        scene, camera, frame, nothing = self._scene, visible.camera, self._frame, np.zeros(0, dtype=np.int64)
        plan, centre, step = scene.floorplan, np.array(camera.to_plan(point.x(), point.y())), grid_step(frame, camera)
        others, groups = self._in_line(visible, nothing, self._part.is_template), scene.groups_at(*centre)
        if snaps:
            centre = placing.snapped(centre, frame.to_plan(np.zeros(2)), step, others, _ALIGN_PX / camera.scale)
        for group in dict.fromkeys([*groups[np.argsort(-plan.depth[groups])].tolist(), ROOT]):
            size = self._size_in(group)
            box = np.concatenate([centre - size / 2, centre + size / 2])
            offset = placing.nearest_free(plan, [placing.Load(group, box[None], nothing)], np.zeros(2), step)
            if offset is not None and (group == ROOT or np.abs(offset).max() <= size.max()):
                break
        self._group, self._is_blocked = group, offset is None
        self._boxes = (box if offset is None else box + np.tile(offset, 2))[None]
        self._guides = placing.guides(centres_of(self._boxes[0]), others, 0.5 / camera.scale)
        where = f" in {plan.names[group]}" if group != ROOT else ""
        self._tag = "No room here" if self._is_blocked else f"{self._part.name}{where}"

    def finish(self) -> Edit | None:
        if self._is_blocked or not len(self._boxes):
            return None
        frame, name, group = self._frame, self._part.name, self._scene.floorplan.names[self._group]
        at_mm = frame.rounded(frame.to_mm(centres_of(self._boxes[0])))
        if self._part.is_template:
            return AddInstance(name, group=group, centre_mm=at_mm)
        size_mm = frame.rounded(self._size_in(self._group) * frame.scale)
        return AddNode(name, group=group, keys={"pos_mm": at_mm}, drawn_size_mm=size_mm)

    def _size_in(self, group: int) -> Floats:
        group = ROOT if self._part.is_template else group
        if group not in self._sizes:
            self._sizes[group] = size_of(self._scene.chip, self._part, group)
        return self._sizes[group]

    def _colour(self, theme: Theme) -> str:
        return theme.accent if self._part.is_template else theme.families[FAMILY_OF_KIND[self._part.name]]


class LinkGesture(Gesture):
    """Draws a link from a node. A closed group stands for its first node that forwards."""

    def __init__(self, scene: Scene, block: int) -> None:
        self._scene = scene
        self._source = self._end_for(block)
        self._target: int | None = None
        self._point: QPointF | None = None
        self.hint = f"Linking {scene.floorplan.names[self._source]}. Click the other end."

    @property
    def has_target(self) -> bool:
        return self._target is not None

    def follow(self, point: QPointF, visible: VisibleShapes, snaps: bool) -> None:
        scene, camera = self._scene, visible.camera
        block = scene.block_at(camera, point.x(), point.y())
        end = None if block is None or scene.is_open(camera, block) else self._end_for(block)
        self._point, self._target = point, None if end == self._source else end

    def finish(self) -> Edit | None:
        names = self._scene.floorplan.names
        return None if self._target is None else AddLink(names[self._source], names[self._target])

    def paint(self, painter: QPainter, visible: VisibleShapes, theme: Theme) -> None:
        ends = [end for end in (self._source, self._target) if end is not None]
        boxes = [overlays.block_box(self._scene, visible, end) for end in ends]
        line = pen(theme.accent, 2)
        line.setStyle(Qt.PenStyle.SolidLine if self.has_target else Qt.PenStyle.DashLine)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(line)
        if self._point is not None:
            painter.drawLine(boxes[0].center(), boxes[1].center() if self.has_target else self._point)
        for box, end in zip(boxes, ends, strict=True):
            overlays.paint_outline(painter, box, theme.accent, 2.2)
            overlays.paint_tag(painter, box, self._scene.floorplan.names[end], theme)

    def _end_for(self, block: int) -> int:
        plan = self._scene.floorplan
        kinds = plan.kinds_in(block)
        nodes = next((kinds[kind] for kind in FORWARDING_KINDS if kind in kinds), plan.nodes_in(block))
        return int(plan.block_of_node[nodes[0]])


class BandGesture(Gesture):
    """Passes the outermost blocks that lie wholly inside a rubber band to `select`."""

    hint = "Release to select everything inside the band."

    def __init__(self, scene: Scene, start: Floats, select: Callable[[Ints], None]) -> None:
        self._scene, self._start, self._select = scene, start, select
        self._band, self._inside = np.tile(start, 2), np.zeros(0, dtype=np.int64)

    def follow(self, point: QPointF, visible: VisibleShapes, snaps: bool) -> None:
        corners = np.array([self._start, visible.camera.to_plan(point.x(), point.y())])
        self._band = band = np.concatenate([corners.min(axis=0), corners.max(axis=0)])
        shown = np.concatenate([visible.solid, visible.open_groups])
        boxes, band = self._scene.boxes_px(visible.camera, shown), visible.camera.to_pixels(band)
        self._inside = shown[(boxes[:, :2] >= band[:2]).all(axis=1) & (boxes[:, 2:] <= band[2:]).all(axis=1)]

    def finish(self) -> None:
        self._select(placing.outermost(self._scene.floorplan, self._inside[self._inside != ROOT]))

    def paint(self, painter: QPainter, visible: VisibleShapes, theme: Theme) -> None:
        left, top, right, bottom = visible.camera.to_pixels(self._band).tolist()
        painter.setPen(pen(theme.accent, 1))
        painter.setBrush(translucent(theme.accent, 0.12))
        painter.drawRect(QRectF(left, top, right - left, bottom - top))
