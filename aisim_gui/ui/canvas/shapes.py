"""Fast drawing of boxes and lines, from arrays of (x0, y0, x1, y1) in pixels.

A few shapes are antialiased. Thousands of shapes are drawn on whole pixels, which is faster.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap

from aisim_gui.spec.core.columns import Flags, Floats

_MIN_ROUNDED_PX = 9
_MIN_OUTLINED_PX = 5
_MIN_BOXES_TO_STAMP, _MAX_STAMP_PX = 6, 160
_ARROWHEAD_PX = 5.0
_SMOOTH = QPainter.RenderHint.Antialiasing


def pen(colour: str | QColor, width_px: float = 1.0) -> QPen:
    return QPen(QColor(colour), width_px, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap)


def rects(boxes_px: Floats) -> list[QRectF]:
    return [QRectF(left, top, right - left, bottom - top) for left, top, right, bottom in boxes_px.tolist()]


@dataclass(frozen=True)
class BoxStyle:
    edge: QColor
    edge_px: float = 1.0
    fill: QColor | None = None

    def draw(self, painter: QPainter, boxes_px: Floats) -> None:
        sides_px = boxes_px[:, 2:] - boxes_px[:, :2]
        is_tiny = np.minimum(*sides_px.T) < _MIN_OUTLINED_PX
        _fill(painter, boxes_px[is_tiny], self._tiny_box_colour())
        boxes_px, ratio = boxes_px[~is_tiny], painter.device().devicePixelRatioF()
        # Boxes of one size are stamped from one picture, which is ten times as fast as drawing each.
        sides = np.rint(sides_px[~is_tiny] * ratio)
        sizes, size_of, counts = np.unique(sides[:, 0] + 1j * sides[:, 1], return_inverse=True, return_counts=True)
        is_stamped = (counts >= _MIN_BOXES_TO_STAMP) & (np.maximum(sizes.real, sizes.imag) <= _MAX_STAMP_PX * ratio)
        for size in np.flatnonzero(is_stamped).tolist():
            self._stamp(painter, boxes_px[size_of == size], sizes[size].real / ratio, sizes[size].imag / ratio, ratio)
        self._draw_each(painter, rects(boxes_px[~is_stamped[size_of]]))

    def _tiny_box_colour(self) -> QColor:
        pairs = zip(self.edge.getRgb(), (self.fill or self.edge).getRgb(), strict=True)  # type: ignore[call-overload]
        return QColor(*((2 * edge + fill) // 3 for edge, fill in pairs))

    def _draw_each(self, painter: QPainter, boxes: list[QRectF]) -> None:
        painter.setRenderHint(_SMOOTH)
        painter.setPen(pen(self.edge, self.edge_px))
        painter.setBrush(self.fill or Qt.BrushStyle.NoBrush)
        for box in boxes:
            side = min(box.width(), box.height())
            radius = min(side * 0.12, 7.0) if side >= _MIN_ROUNDED_PX else 0.0
            painter.drawRoundedRect(box, radius, radius)

    def _stamp(self, painter: QPainter, boxes_px: Floats, width: float, height: float, ratio: float) -> None:
        margin = np.ceil((self.edge_px - 1) / 2 * ratio) / ratio + 0.5
        stamp = QPixmap(int(np.ceil((width + 2 * margin) * ratio)), int(np.ceil((height + 2 * margin) * ratio)))
        stamp.setDevicePixelRatio(ratio)
        stamp.fill(Qt.GlobalColor.transparent)
        with QPainter(stamp) as inner:
            self._draw_each(inner, [QRectF(margin, margin, width, height)])
        stamp.setDevicePixelRatio(1)
        size = np.array([stamp.width(), stamp.height()])
        fragments = np.tile([0, 0, 0, 0, *size, 1 / ratio, 1 / ratio, 0, 1.0], (len(boxes_px), 1))
        fragments[:, :2] = (np.rint((boxes_px[:, :2] - margin) * ratio) + size / 2) / ratio
        painter.setRenderHint(_SMOOTH, False)
        batch = _batch(QPainter.PixmapFragment, fragments)
        painter.drawPixmapFragments(*batch.drawargs(), stamp)  # type: ignore[call-arg]


def are_axis_aligned(ends_px: Floats) -> Flags:
    """Return a mask of the lines that are horizontal or vertical, which are quick to draw."""
    across, down = np.abs(ends_px[:, 2:] - ends_px[:, :2]).T
    is_aligned: Flags = (across < 0.01) | (down < 0.01)
    return is_aligned


def draw_lines(painter: QPainter, ends_px: Floats, colour: str | QColor, width_px: float, smooth: bool) -> None:
    """Draw lines. Unless `smooth` is set, slanted lines are hairlines without antialiasing."""
    is_aligned = are_axis_aligned(ends_px)
    if is_aligned.any():
        first, second = ends_px[is_aligned, :2], ends_px[is_aligned, 2:]
        low, high = np.minimum(first, second) - width_px / 2, np.maximum(first, second) + width_px / 2
        _fill(painter, np.hstack([low, high]), QColor(colour))
    # Qt draws a line of one pixel many times as fast as one that is a little wider.
    ends_px, width_px = ends_px[~is_aligned], (width_px if width_px >= 1.4 else 1.0) * smooth
    if len(ends_px):
        painter.setRenderHint(_SMOOTH, smooth)
        painter.setPen(pen(colour, width_px))
        batch = _batch(QLineF, ends_px)
        painter.drawLines(*batch.drawargs())


def _fill(painter: QPainter, boxes_px: Floats, colour: QColor) -> None:
    if len(boxes_px):
        device, ratio = painter.device(), painter.device().devicePixelRatioF()
        # Qt's rasteriser overflows on coordinates that are far off the screen.
        edges = np.clip(boxes_px * ratio, -8, max(device.width(), device.height()) * ratio + 8)
        edges[:, 2:] = np.maximum(edges[:, 2:] - edges[:, :2], 1)
        painter.setRenderHint(_SMOOTH, False)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        batch = _batch(QRectF, np.rint(edges) / ratio)
        painter.drawRects(*batch.drawargs())


def _batch(kind: type, rows: Floats) -> Any:
    """Copy rows into an array of Qt primitives.

    The array owns the memory that its `drawargs` point to, so hold a reference to it until the drawing call returns.
    """
    batch = PrimitiveArray(kind, rows.shape[1])
    batch.resize(len(rows))
    batch.ndarray()[:] = rows
    return batch


def arrowheads(ends_px: Floats) -> Floats:
    """Return the left barbs and then the right barbs of arrowheads at the far ends of these lines."""
    tips, starts = ends_px[:, 2:] @ (1, 1j), ends_px[:, :2] @ (1, 1j)
    back = (starts - tips) * np.minimum(_ARROWHEAD_PX / np.maximum(np.abs(starts - tips), 1e-9), 0.4)
    tips, barbs = np.tile(tips, 2), np.append(tips + back * np.exp(0.7j), tips + back * np.exp(-0.7j))
    return np.column_stack([tips.real, tips.imag, barbs.real, barbs.imag])


def group_by(values: np.ndarray, rows: Floats) -> Iterator[tuple[int, Floats]]:
    """Yield each distinct value with the rows that have it, from the lowest value up."""
    return ((value, rows.compress(values == value, axis=0)) for value in np.flatnonzero(np.bincount(values)).tolist())
