"""The primitives that plots draw with: rectangles, dots, lines and text, mostly from arrays.

They work in pixels, not in the data's units, so that edges stay crisp and positions stay exact at any zoom.
"""

from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from aisim_gui.spec.core.columns import Floats
from aisim_gui.ui.widgets.figure import MAX_SHAPES
from aisim_gui.ui.widgets.theme import Theme

Colour = str | QColor
Span = tuple[float, float]
# A large font may overhang the rectangle that it is given.
_ONE_LINE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip
LEFT, RIGHT = Qt.AlignmentFlag.AlignLeft | _ONE_LINE, Qt.AlignmentFlag.AlignRight | _ONE_LINE
CENTRE = Qt.AlignmentFlag.AlignHCenter | _ONE_LINE
# Qt's rasteriser overflows on coordinates that are far off the screen.
_OVERHANG_PX = 20


@dataclass(frozen=True)
class Scale:
    """A mapping from values to pixels along one axis.

    `first` lies at pixel 0 and `last` at `length_px`. On a `log` scale, both are base-10 logarithms.
    """

    first: float
    last: float
    length_px: float
    log: bool = False

    def pixels(self, values: ArrayLike) -> Floats:
        along = np.asarray(values, dtype=np.float64)
        if self.log:
            along = np.log10(np.maximum(along, 10 ** min(self.first, self.last)))
        return (along - self.first) * (self.length_px / (self.last - self.first))

    def pixel(self, value: float) -> float:
        return float(self.pixels(value))

    def value(self, pixel: float) -> float:
        along = self.first + pixel * (self.last - self.first) / self.length_px
        return 10**along if self.log else along


@dataclass(frozen=True)
class Frame:
    """A painter for the data area of a plot, with the area's two scales. The top left corner is pixel (0, 0).

    With `in_figure`, the plot is being exported. It must then draw shapes instead of images, and draw all at once.
    """

    painter: QPainter
    x: Scale
    y: Scale
    pixel_ratio: float
    in_figure: bool = False

    @property
    def width(self) -> float:
        return self.x.length_px

    @property
    def height(self) -> float:
        return self.y.length_px

    def snapped(self, pixels: ArrayLike) -> Floats:
        """Round positions to whole device pixels."""
        return np.rint(np.asarray(pixels, dtype=np.float64) * self.pixel_ratio) / self.pixel_ratio

    def fill(self, left: ArrayLike, top: ArrayLike, right: ArrayLike, bottom: ArrayLike, colour: Colour) -> None:
        """Fill any number of rectangles in one call. Each is at least one pixel thick, so that none vanishes."""
        if not (count := np.broadcast(left, top, right, bottom).size):
            return
        # PrimitiveArray is private to pyqtgraph, and the only way to give Qt an array with no object per rectangle.
        rectangles = PrimitiveArray(QRectF, 4)
        rectangles.resize(count)
        edges = np.empty((4, count))
        edges[0], edges[1], edges[2], edges[3] = left, top, right, bottom
        furthest = [[self.width + _OVERHANG_PX], [self.height + _OVERHANG_PX]] * 2
        edges = self.snapped(np.minimum(np.maximum(edges, -_OVERHANG_PX), furthest))
        edges[2:] = np.maximum(edges[2:] - edges[:2], 1 / self.pixel_ratio)
        rectangles.ndarray()[:] = edges.T
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(QColor(colour))
        self.painter.drawRects(*rectangles.drawargs())

    def image(self, pixels: np.ndarray, width: float, height: float) -> None:
        """Stretch premultiplied ARGB pixels over this much of the frame. A figure gets rectangles, unless too many."""
        rows, columns = pixels.shape
        if self.in_figure and len((blocks := _blocks_of(pixels))[0]) <= MAX_SHAPES:
            inks, edges = blocks[0], blocks[1] * np.tile([width / columns, height / rows], 2)
            for ink in np.unique(inks).tolist():
                left, top, right, bottom = edges[inks == ink].T
                self.fill(left, top, right, bottom, _unpremultiplied(ink))
            return
        image = QImage(pixels.data, columns, rows, QImage.Format.Format_ARGB32_Premultiplied)
        self.painter.drawImage(QRectF(0, 0, width, height), image.copy() if self.in_figure else image)

    def dots(self, x: Floats, y: Floats, diameter_px: float, colour: Colour) -> None:
        if len(x):
            self.painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.painter.setPen(QPen(QColor(colour), diameter_px, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
            self.painter.drawPoints(_polygon(np.column_stack([x, y])))
            self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

    def ringed_dots(self, x: Floats, y: Floats, colour: Colour, theme: Theme) -> None:
        """Draw dots with the accent ring that marks a selected point."""
        for diameter_px, ink in ((15, theme.accent), (11, theme.panel), (7, colour)):
            self.dots(x, y, diameter_px, ink)

    def diamonds(self, x: Floats, y: Floats, size_px: float, colour: Colour, rim: Colour) -> None:
        """Draw diamonds, which mark measurements. The rim sets each diamond off from its background."""
        inside = (x > -size_px) & (x < self.width + size_px)
        if not inside.any():
            return
        # Points drawn with a square pen and rotated by 45° are diamonds, and need only one Qt call.
        points = _polygon(np.column_stack([x + y, y - x])[inside] / np.sqrt(2))
        self.painter.save()
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.painter.rotate(45)
        for side_px, ink in ((size_px / np.sqrt(2) + 2, rim), (size_px / np.sqrt(2), colour)):
            self.painter.setPen(QPen(QColor(ink), side_px, Qt.PenStyle.SolidLine, Qt.PenCapStyle.SquareCap))
            self.painter.drawPoints(points)
        self.painter.restore()

    def outline(self, left: float, top: float, right: float, bottom: float, colour: Colour) -> None:
        self.fill(left, [top, bottom], right + 1, [top + 1, bottom + 1], colour)
        self.fill([left, right], top, [left + 1, right + 1], bottom, colour)

    def line(self, start: Span, end: Span, colour: Colour, dashed: bool = False, width_px: float = 1) -> None:
        line = QLineF(*start, *end)
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, line.dx() != 0 and line.dy() != 0)
        self.painter.setPen(QPen(QColor(colour), width_px, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine))
        self.painter.drawLine(line)
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

    def text_width(self, text: str) -> int:
        return self.painter.fontMetrics().horizontalAdvance(text)

    def text(self, left: float, middle: float, text: str, colour: Colour, behind: Colour | None = None) -> None:
        """Draw one line of plain text, shifted sideways if it would overhang the frame. `behind` is a background."""
        width = self.text_width(text) + 4
        area = QRectF(max(min(left, self.width - width), 0), middle - 7, width, 14)
        if behind is not None:
            self.painter.fillRect(area, QColor(behind))
        self.painter.setPen(QColor(colour))
        self.painter.drawText(area, CENTRE, text)


def _blocks_of(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut an image into rectangles of one colour. Return their colours and edges, without the transparent ones."""
    tops = np.flatnonzero(np.append(True, (pixels[1:] != pixels[:-1]).any(axis=1)))
    bands, width = pixels[tops], pixels.shape[1]
    band, left = np.nonzero(np.column_stack([np.ones(len(bands), np.bool_), bands[:, 1:] != bands[:, :-1]]))
    right = np.append(left[1:], 0)
    edges = np.column_stack([left, tops[band], np.where(right, right, width), np.append(tops[1:], len(pixels))[band]])
    inks = bands[band, left]
    return inks[inks != 0], edges[inks != 0]


def _unpremultiplied(ink: int) -> QColor:
    alpha, *channels = ink.to_bytes(4, "big")
    red, green, blue = (min(round(channel * 255 / alpha), 255) for channel in channels)
    return QColor(red, green, blue, alpha)


def _polygon(points: Floats) -> QPolygonF:
    polygon: QPolygonF = pg.functions.create_qpolygonf(len(points))
    pg.functions.ndarray_from_qpolygonf(polygon)[:] = points
    return polygon
