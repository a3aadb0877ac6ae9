"""Painting the floorplan, in pixels: one Qt call for each colour, however many blocks and links there are."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen

from aisim_gui.spec.columns import Floats, Ints
from aisim_gui.ui.canvas.scene import Scene, Sight
from aisim_gui.ui.styling import ui_font
from aisim_gui.ui.theme import FAMILY_OF_KIND, Theme, blended

_LOAD_STEPS = 16
_ROUNDED_FROM_PX = 9
_SMALLEST_TEXT_PX = 9
_MOST_SMOOTH_SHAPES = 6000
# A node below this load gets no ring, or every memory that was ever touched would have one.
_RINGED_FROM_LOAD = 0.1


def rects(boxes_px: Floats) -> list[QRectF]:
    return [QRectF(left, top, right - left, bottom - top) for left, top, right, bottom in boxes_px.tolist()]


def lines(ends_px: Floats) -> list[QLineF]:
    return [QLineF(*ends) for ends in ends_px.tolist()]


def pen(colour: str | QColor, width_px: float = 1.0) -> QPen:
    return QPen(QColor(colour), width_px, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap)


def draw_boxes(painter: QPainter, boxes: Iterable[QRectF]) -> None:
    small = []
    for box in boxes:
        if (side := min(box.width(), box.height())) < _ROUNDED_FROM_PX:
            small.append(box)
        else:
            radius = min(side * 0.12, 7.0)
            painter.drawRoundedRect(box, radius, radius)
    painter.drawRects(small)


class FloorplanPainter:
    def __init__(self, scene: Scene, theme: Theme) -> None:
        self._scene = scene
        self._theme = theme
        self._fonts = {
            (pixels, bold): ui_font(pixels, bold) for pixels in range(_SMALLEST_TEXT_PX, 19) for bold in (False, True)
        }
        self._families = list(theme.families)
        # A closed group takes the colour of the compute in it, or of all its nodes, or else the network's grey.
        self._family = np.zeros(len(scene.blocks), dtype=np.int64)
        nodes = scene.chip.fabric.nodes
        self._family[scene.block_of_node] = [self._families.index(FAMILY_OF_KIND[node.spec.kind]) for node in nodes]
        for index in reversed(range(len(scene.blocks))):
            if children := scene.blocks[index].children:
                inside = {self._families[family] for family in self._family[children]}
                family = "compute" if "compute" in inside else inside.pop() if len(inside) == 1 else "network"
                self._family[index] = self._families.index(family)

    def paint(self, painter: QPainter, sight: Sight, node_loads: Floats, link_loads: Floats) -> None:
        scene, theme = self._scene, self._theme
        painter.setRenderHint(
            QPainter.RenderHint.Antialiasing, len(sight.solid) + len(sight.strokes) < _MOST_SMOOTH_SHAPES
        )
        for depth in np.unique(scene.depth[sight.open_groups]).tolist():
            painter.setPen(pen(theme.border))
            painter.setBrush(QColor(theme.groups[(depth - 1) % len(theme.groups)]))
            draw_boxes(painter, self._rects(sight, sight.open_groups[scene.depth[sight.open_groups] == depth]))
        self._paint_links(painter, sight, link_loads)
        for family, colour in enumerate(theme.families.values()):
            painter.setPen(pen(blended(colour, theme.canvas, 0.8)))
            painter.setBrush(blended(colour, theme.canvas, 0.34 if theme.name == "dark" else 0.22))
            draw_boxes(painter, self._rects(sight, sight.solid[self._family[sight.solid] == family]))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for node in np.flatnonzero(node_loads >= _RINGED_FROM_LOAD).tolist():
            if not sight.is_open[scene.parent[block := scene.block_of_node[node]]]:
                continue
            painter.setPen(pen(theme.load_colour(node_loads[node]), 1.4 + 1.2 * node_loads[node]))
            draw_boxes(painter, self._rects(sight, np.array([block])))
        self._paint_titles(painter, sight)
        self.paint_names(painter, sight, sight.solid)

    def paint_names(self, painter: QPainter, sight: Sight, blocks: Ints) -> None:
        painter.setPen(QColor(self._theme.text))
        boxes_px = sight.camera.to_pixels(self._scene.boxes[blocks])
        sides_px = boxes_px[:, 2:] - boxes_px[:, :2]
        roomy = (sides_px.min(axis=1) >= _SMALLEST_TEXT_PX + 2) & (sides_px.max(axis=1) >= 20)
        for block, box in zip(blocks[roomy].tolist(), rects(boxes_px[roomy]), strict=True):
            painter.save()
            if box.height() > 1.8 * box.width():
                painter.translate(box.center())
                painter.rotate(-90)
                box = QRectF(-box.height() / 2, -box.width() / 2, box.height(), box.width())
            self._draw_fitted(
                painter,
                box,
                self._scene.blocks[block].short_name,
                min(box.height() * 0.42, box.width() * 0.24, 16),
            )
            painter.restore()

    def _rects(self, sight: Sight, blocks: Ints) -> list[QRectF]:
        camera = sight.camera
        # Far outside the view, a huge shape is slow to stroke.
        reach_px = np.array([camera.width_px, camera.height_px] * 2)
        return rects(np.clip(camera.to_pixels(self._scene.boxes[blocks]), -2 * reach_px, 3 * reach_px))

    def _paint_links(self, painter: QPainter, sight: Sight, link_loads: Floats) -> None:
        scene, theme = self._scene, self._theme
        ends_px = sight.camera.to_pixels(scene.strokes[sight.strokes])
        steps = np.ceil(np.minimum(link_loads[scene.link_of_stroke[sight.strokes]], 1) * _LOAD_STEPS - 1e-9)
        painter.setPen(pen(theme.idle_link))
        painter.drawLines(lines(ends_px[(steps <= 0) & sight.has_room]))
        for step in np.unique(steps[steps > 0]).tolist():
            load = step / _LOAD_STEPS
            for has_room, weight in ((False, 0.55), (True, 1.0)):
                painter.setPen(pen(theme.load_colour(load), max((1.7 + 3.0 * load) * weight, 1.0)))
                painter.drawLines(lines(ends_px[(steps == step) & (sight.has_room == has_room)]))

    def _paint_titles(self, painter: QPainter, sight: Sight) -> None:
        painter.setPen(QColor(self._theme.muted))
        for index, box in zip(sight.open_groups.tolist(), self._rects(sight, sight.open_groups), strict=True):
            block = self._scene.blocks[index]
            band_px = block.title_height * sight.camera.scale
            if band_px >= 7:
                pixels = min(band_px * 0.62, 15)
                height_px = min(max(band_px * 1.3, _SMALLEST_TEXT_PX + 2), 2.2 * max(pixels, _SMALLEST_TEXT_PX))
                inset_px = min(box.width() * 0.04, 9)
                band = QRectF(box.left() + inset_px, box.top(), box.width() - inset_px, height_px)
                behind = self._theme.groups[(block.depth - 1) % len(self._theme.groups)]
                self._draw_fitted(painter, band, block.short_name, pixels, behind)

    def _draw_fitted(self, painter: QPainter, box: QRectF, text: str, pixels: float, title_on: str = "") -> None:
        """As large as fits, up to `pixels`. A name that cannot fit is left out, or cut short in a large box.

        A title is given its group's colour, which hides the links that would run through it.
        """
        is_title = bool(title_on)
        for size in range(max(int(pixels), _SMALLEST_TEXT_PX), _SMALLEST_TEXT_PX - 1, -1):
            font = self._fonts[size, is_title]
            if QFontMetricsF(font).horizontalAdvance(text) <= box.width() - 3:
                break
        else:
            if box.width() < 60:
                return
            text = QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideMiddle, box.width() - 6)
        painter.setFont(font)
        if is_title:
            ink = QFontMetricsF(font).tightBoundingRect(text).adjusted(-2, -1, 2, 1)
            baseline = box.center().y() + (QFontMetricsF(font).ascent() - QFontMetricsF(font).descent()) / 2
            painter.fillRect(ink.translated(box.left(), baseline), QColor(title_on))
        side = Qt.AlignmentFlag.AlignLeft if is_title else Qt.AlignmentFlag.AlignHCenter
        painter.drawText(box, side | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip, text)
