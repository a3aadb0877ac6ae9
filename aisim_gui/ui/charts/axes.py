"""Plot axes. Each tick label is plain text and includes its unit."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Self

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter
from PySide6.QtWidgets import QGraphicsWidget

from aisim_gui.spec.core.units import format_time, significant
from aisim_gui.ui.charts.primitives import CENTRE, RIGHT, Scale, Span
from aisim_gui.ui.widgets.styling import ui_font

AXIS_HEIGHT_PX = 20
_MAX_NAME_PX = 150


def round_ticks(low: float, high: float, max_parts: int, min_step: float = 0.0) -> list[float]:
    """Return ticks that cut the range into at most `max_parts` parts. Their step is 1, 2 or 5 times a power of ten."""
    rough_step = max((high - low) / max_parts, min_step)
    decade = 10.0 ** math.floor(math.log10(rough_step))
    step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= rough_step * (1 - 1e-9))
    return [count * step for count in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def log_ticks(low: float, high: float, max_parts: int) -> list[float]:
    """Return at most `max_parts` + 1 ticks for a logarithmic axis: 1, 2 and 5 in each decade, or fewer."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        ticks = [tick for decade in decades for factor in factors if low <= (tick := factor * 10.0**decade) <= high]
        if len(ticks) <= max_parts + 1:
            break
    return ticks[:: math.ceil(len(ticks) / (max_parts + 1))] if len(ticks) > 1 else round_ticks(low, high, max_parts)


class Axis(QGraphicsWidget):
    """A plot's "left" or "bottom" axis. pyqtgraph's own takes far longer to build, and drops labels that overhang.

    `format_tick` takes a value and the number of significant digits needed to tell it from the next tick.
    """

    suffix = ""  # the unit of the values, as it ends the name of a CSV column
    default_title = ""
    view: pg.ViewBox  # set by the plot

    def __init__(
        self,
        side: str,
        format_tick: Callable[[float, int], str] = significant,
        min_step: float = 0.0,
        width_px: int = 52,
    ) -> None:
        super().__init__()
        self.is_left, self.colour = side == "left", QColor()
        self.log, self._type_scale = False, 1.0
        self.caption = ""  # a word at the high end, which replaces any tick label there
        self.title = ""  # the quantity, which a figure writes along the axis
        self.tick_px = 28 if side == "left" else 54
        self._format_tick, self._width_px = format_tick, width_px
        self._min_step = min_step
        self.tick_font = ui_font(11)
        self.set_thickness(width_px if self.is_left else AXIS_HEIGHT_PX)

    def set_thickness(self, thickness_px: int) -> None:
        """Set the width of a left axis, or the height of a bottom one."""
        self.thickness_px = thickness_px
        if self.is_left:
            self.setMaximumWidth(thickness_px)
            self.setMinimumWidth(thickness_px)
        else:
            self.setMaximumHeight(thickness_px)
            self.setMinimumHeight(thickness_px)

    @property
    def range(self) -> Span:
        """The values at the two ends, from left to right or from bottom to top."""
        x, y = self.view.viewRange()
        low, high = y if self.is_left else x
        return (high, low) if self.is_left and self.view.yInverted() else (low, high)

    def titled(self, title: str, suffix: str = "") -> Self:
        self.title, self.suffix = title, suffix or self.suffix
        return self

    @property
    def figure_title(self) -> str:
        return self.title or self.caption[:1].upper() + self.caption[1:] or self.default_title

    @property
    def column(self) -> str:
        """The name of the CSV column for this axis, such as `offered_load_gbs`."""
        return "_".join(re.findall(r"[^\W_]+", f"{self.figure_title} {self.suffix}".lower()))

    def value_of(self, position: float) -> object:
        """Return what a position on the axis stands for, as a CSV gives it."""
        return position

    def set_type_scale(self, scale: float) -> None:
        """Scale a left axis's width with the font size, unless other code has set a different width."""
        if self.is_left and self.thickness_px == round(self._width_px * self._type_scale):
            self.set_thickness(round(self._width_px * scale))
        self._type_scale = scale

    def to_pixels(self) -> Scale:
        low, high = self.range
        if self.is_left:
            return Scale(high, low, max(self.size().height(), 1), self.log)
        return Scale(low, high, max(self.size().width(), 1), self.log)

    def ticks(self) -> list[float]:
        low, high = sorted(self.range)
        max_parts = max(int(self.to_pixels().length_px / self.tick_px), 2)
        return (
            log_ticks(10**low, 10**high, max_parts) if self.log else round_ticks(low, high, max_parts, self._min_step)
        )

    def tick_texts(self) -> list[tuple[float, str]]:
        ticks, digits = self.ticks(), 3
        if len(ticks) > 1 and not self.log:
            digits = max(digits, math.ceil(math.log10(max(map(abs, ticks)) / (ticks[1] - ticks[0]))) + 1)
        return [(tick, self._format_tick(tick, digits) if tick else "0") for tick in ticks]

    def paint(self, painter: QPainter, *_: object) -> None:
        """Draw the labels. One that would overhang the axis, as "0" does, is moved inwards."""
        painter.setFont(self.tick_font)
        painter.setPen(self.colour)
        scale, size, last_label = self.to_pixels(), self.size(), QRectF()
        labels = [(scale.pixel(tick), text) for tick, text in self.tick_texts()]
        if self.caption:
            labels.append((0 if self.is_left else size.width(), self.caption))
        for at_px, text in reversed(labels):
            if self.is_left:
                area = QRectF(0, at_px - 7, size.width() - 6, 14)
            else:
                width = painter.fontMetrics().horizontalAdvance(text) + 2
                area = QRectF(max(min(at_px - width / 2, size.width() - width), 0), 3, width, 14)
            if not area.intersects(last_label):
                painter.drawText(area, RIGHT if self.is_left else CENTRE, text)
                last_label = area.adjusted(-6, 0, 6, 0)


class TimeAxis(Axis):
    """An axis whose values are in ns, and are shown in ns, µs, ms or s."""

    suffix, default_title = "ns", "Time"

    def __init__(self, side: str = "bottom") -> None:
        super().__init__(side, format_time)


class NamedAxis(Axis):
    """An axis with a name at each whole number. It skips names when they do not all fit."""

    def __init__(self, side: str) -> None:
        super().__init__(side)
        self._names: list[str] = []
        self._whole_names: Sequence[str] = ()

    def value_of(self, position: float) -> object:
        return self._whole_names[round(position)]

    def set_names(self, names: Sequence[str]) -> None:
        self._whole_names, metrics = names, QFontMetrics(self.tick_font)
        self._names = [metrics.elidedText(name, Qt.TextElideMode.ElideLeft, _MAX_NAME_PX) for name in names]
        widest_px = max(map(metrics.horizontalAdvance, self._names), default=0) + 12
        self.tick_px = metrics.height() if self.is_left else widest_px
        if self.is_left:
            self.set_thickness(widest_px)

    def ticks(self) -> list[float]:
        stride = math.ceil(len(self._names) * self.tick_px / self.to_pixels().length_px)
        return list(range(0, len(self._names), stride or 1))

    def tick_texts(self) -> list[tuple[float, str]]:
        return [(tick, self._names[int(tick)]) for tick in self.ticks()]
