"""Axes whose every tick carries its unit, in plain text."""

import math
from collections.abc import Callable, Sequence

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter

from aisim_gui.spec.core.units import format_time, significant
from aisim_gui.ui.charts.frame import CENTRE, RIGHT, Scale
from aisim_gui.ui.widgets.styling import ui_font

AXIS_HEIGHT_PX = 20
_LONGEST_NAME_PX = 150


def round_ticks(low: float, high: float, most: int, least_step: float = 0.0) -> list[float]:
    """The multiples of the smallest step of 1, 2 or 5 that cuts the range into at most `most` parts."""
    rough = max((high - low) / most, least_step)
    decade = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= rough * (1 - 1e-9))
    return [count * step for count in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def log_ticks(low: float, high: float, most: int) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        ticks = [tick for decade in decades for factor in factors if low <= (tick := factor * 10.0**decade) <= high]
        if len(ticks) <= most + 1:
            break
    return ticks[:: math.ceil(len(ticks) / (most + 1))] if len(ticks) > 1 else round_ticks(low, high, most)


class Axis(pg.AxisItem):
    """On the `left` or the `bottom`. `write` turns a value, and the digits that tell it from the next, into text."""

    def __init__(
        self, side: str, write: Callable[[float, int], str] = significant, least_step: float = 0.0, width_px: int = 52
    ) -> None:
        super().__init__(side)
        self.colour = QColor()
        self.log, self._type_scale = False, 1.0
        self.caption = ""  # a word at the high end, in place of any tick there
        self.tick_px = 28 if side == "left" else 54
        self._write, self._width_px = write, width_px
        self._least_step = least_step
        self.tick_font = ui_font(11)
        self.enableAutoSIPrefix(False)
        if side == "left":
            self.setWidth(width_px)
        else:
            self.setHeight(AXIS_HEIGHT_PX)

    def set_type_scale(self, scale: float) -> None:
        """A width that has been set since is left alone."""
        if self.orientation == "left" and self.fixedWidth == round(self._width_px * self._type_scale):
            self.setWidth(round(self._width_px * scale))
        self._type_scale = scale

    def to_pixels(self) -> Scale:
        low, high = self.range
        if self.orientation == "left":
            return Scale(high, low, max(self.size().height(), 1), self.log)
        return Scale(low, high, max(self.size().width(), 1), self.log)

    def ticks(self) -> list[float]:
        low, high = sorted(self.range)
        most = max(int(self.to_pixels().length_px / self.tick_px), 2)
        return log_ticks(10**low, 10**high, most) if self.log else round_ticks(low, high, most, self._least_step)

    def tick_texts(self) -> list[tuple[float, str]]:
        ticks, digits = self.ticks(), 3
        if len(ticks) > 1 and not self.log:
            digits = max(digits, math.ceil(math.log10(max(map(abs, ticks)) / (ticks[1] - ticks[0]))) + 1)
        return [(tick, self._write(tick, digits) if tick else "0") for tick in ticks]

    def paint(self, painter: QPainter, *_: object) -> None:
        # AxisItem drops a label that would overhang its end, which is where zero is. This one moves it in.
        painter.setFont(self.tick_font)
        painter.setPen(self.colour)
        scale, size, taken = self.to_pixels(), self.size(), QRectF()
        labels = [(scale.pixel(tick), text) for tick, text in self.tick_texts()]
        if self.caption:
            labels.append((0 if self.orientation == "left" else size.width(), self.caption))
        for at_px, text in reversed(labels):
            if self.orientation == "left":
                area = QRectF(0, at_px - 7, size.width() - 6, 14)
            else:
                width = painter.fontMetrics().horizontalAdvance(text) + 2
                area = QRectF(max(min(at_px - width / 2, size.width() - width), 0), 3, width, 14)
            if not area.intersects(taken):
                painter.drawText(area, RIGHT if self.orientation == "left" else CENTRE, text)
                taken = area.adjusted(-6, 0, 6, 0)


class TimeAxis(Axis):
    """Values in ns, read as ns, µs, ms or s."""

    def __init__(self, side: str = "bottom") -> None:
        super().__init__(side, format_time)


class NamedAxis(Axis):
    """A name at each whole number, or at as many as fit."""

    def __init__(self, side: str) -> None:
        super().__init__(side)
        self._names: list[str] = []

    def set_names(self, names: Sequence[str]) -> None:
        metrics = QFontMetrics(self.tick_font)
        self._names = [metrics.elidedText(name, Qt.TextElideMode.ElideLeft, _LONGEST_NAME_PX) for name in names]
        widest_px = max(map(metrics.horizontalAdvance, self._names), default=0) + 12
        self.tick_px = metrics.height() if self.orientation == "left" else widest_px
        if self.orientation == "left":
            self.setWidth(widest_px)

    def ticks(self) -> list[float]:
        stride = math.ceil(len(self._names) * self.tick_px / self.to_pixels().length_px)
        return list(range(0, len(self._names), stride or 1))

    def tick_texts(self) -> list[tuple[float, str]]:
        return [(tick, self._names[int(tick)]) for tick in self.ticks()]
