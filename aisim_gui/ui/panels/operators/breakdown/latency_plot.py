"""The bar chart of each operator's time, coloured by the source of its price."""

import re
from collections.abc import Callable

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter

from aisim_gui.ui.charts.axes import Axis, TimeAxis, round_ticks
from aisim_gui.ui.charts.primitives import CENTRE, Frame
from aisim_gui.ui.panels.operators.breakdown.columns import ColumnPlot, Columns
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.operators import NS_PER_MS, format_ms

_NAME_LINE_PX = 13
_VALUE_LABEL_PX = 17
_MAX_BAR_PX = 64
_NARROW_COLUMN_PX = 70


class _NameAxis(Axis):
    def __init__(self, draw: Callable[[QPainter], None]) -> None:
        super().__init__("bottom")
        self._draw = draw
        self.setHeight(2 * _NAME_LINE_PX + 5)

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setClipRect(self.rect())
        self._draw(painter)


class _ShortTimeAxis(TimeAxis):
    def ticks(self) -> list[float]:
        """Return the ticks. Even an axis with room for only two gets a tick above zero."""
        ticks = super().ticks()
        if len(ticks) > 1 or self.size().height() < 2 * _VALUE_LABEL_PX:
            return ticks
        return [0.0, round_ticks(0, self.range[1], 5)[-1]]


class LatencyPlot(ColumnPlot):
    """A bar for each operator. The scale covers the whole list, so that it stays fixed during scrolling."""

    def __init__(self, columns: Columns, theme: Theme) -> None:
        super().__init__(columns, theme, _NameAxis(self._draw_names), _ShortTimeAxis("left"))
        self._name_font, self._narrow_name_font = ui_font(11), ui_font(10)
        self.grid.setContentsMargins(0, 4, 0, 0)

    def fit_to_view(self) -> None:
        self.columns.set_width(self.view.width())
        super().fit_to_view()

    def follow_columns(self) -> None:
        slowest = self.columns.slowest
        longest_ns = slowest.cost.latency_ms * NS_PER_MS if slowest and slowest.share else 1.0
        self.set_ranges(y=(0, longest_ns / max(1 - _VALUE_LABEL_PX / max(self.view.height(), 1), 0.3)))
        super().follow_columns()

    def draw(self, frame: Frame) -> None:
        self.draw_grid(frame, vertical=False)
        self.draw_bands(frame.painter, frame.height)
        half_px = min(self.columns.column_px * 0.62, _MAX_BAR_PX) / 2
        for _, operator, middle in self.in_view():
            top = min(frame.y.pixel(operator.cost.latency_ms * NS_PER_MS), frame.height - 2)
            if operator.cost.latency_ms:
                colour = self.faded_if_stale(self.theme.sources[operator.cost.source])
                frame.fill(middle - half_px, top, middle + half_px, frame.height, colour)
            self.draw_centred(frame, middle, top - 8, format_ms(operator.cost.latency_ms), self.theme.text)

    def _draw_names(self, painter: QPainter) -> None:
        self.draw_bands(painter, self.bottom.size().height())
        painter.setPen(self.faded_if_stale(self.theme.text))
        width_px = self.columns.column_px
        painter.setFont(self._name_font if width_px >= _NARROW_COLUMN_PX else self._narrow_name_font)
        for _, operator, middle in self.in_view():
            for row, text in enumerate(two_lines(operator.name, painter.fontMetrics(), int(width_px) - 5)):
                area = QRectF(middle - width_px / 2, 3 + row * _NAME_LINE_PX, width_px, _NAME_LINE_PX)
                painter.drawText(area, CENTRE | Qt.TextFlag.TextDontClip, text)


def two_lines(name: str, metrics: QFontMetrics, width_px: int) -> list[str]:
    """Wrap a name onto at most two lines. It breaks at the last separator that fits, or else mid-word."""
    name = " ".join(name.split())
    if metrics.horizontalAdvance(name) <= width_px:
        return [name]
    fitting = next(end for end in range(len(name) + 1) if metrics.horizontalAdvance(name[:end]) > width_px) - 1
    breaks = [match.start() for match in re.finditer(r"[ _./-]", name[: fitting + 1]) if match.start()]
    first, rest = (name[: breaks[-1]], name[breaks[-1] + 1 :]) if breaks else (name[:fitting], name[fitting:])
    return [first, metrics.elidedText(rest, Qt.TextElideMode.ElideRight, width_px)]
