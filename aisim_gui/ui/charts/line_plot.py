"""A line chart whose points can be clicked. The vertical axis is time, unless another is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor

from aisim_gui.spec.core.columns import Floats, rows_of
from aisim_gui.ui.charts.axes import Axis, TimeAxis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import Colour, Frame, Span
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme

_HIT_RADIUS_PX = 14


@dataclass(frozen=True)
class ChartLine:
    """One line of a chart. Points whose time is NaN are left out. A `guide` is a dashed line without dots."""

    x: Floats
    time_ns: Floats
    colour: Colour
    guide: bool = False


class LinePlot(Plot):
    chosen = Signal(int, int)  # the indexes of the clicked line and point

    def __init__(self, theme: Theme, bottom: Axis, left: Axis | None = None) -> None:
        self.lines: Sequence[ChartLine] = ()
        self.ringed: tuple[int, int] | None = None  # the indexes of the selected line and point
        self._tip: Callable[[int, int], str] = lambda line, point: ""
        super().__init__(theme, bottom, left or TimeAxis("left"))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.set_message(" ")

    def show_lines(self, lines: Sequence[ChartLine], across: Span, tip: Callable[[int, int], str]) -> None:
        """Show the lines over the x range `across`. `tip` takes the indexes of a line and a point."""
        self.lines, self._tip = lines, tip
        longest_ns = max((float(np.nan_to_num(line.time_ns).max()) for line in lines), default=0)
        self.set_ranges(across, (0, 1.1 * longest_ns or 1))
        self.set_message("")

    def draw(self, frame: Frame) -> None:
        if self.message:
            return
        self.draw_grid(frame)
        colours = self.themed([line.colour for line in self.lines])
        for number, (line, colour) in enumerate(zip(self.lines, colours, strict=True)):
            x, y = frame.x.pixels(line.x), np.maximum(frame.y.pixels(line.time_ns), -20)
            known = ~np.isnan(y)
            for start, end in pairwise(zip(x[known].tolist(), y[known].tolist(), strict=True)):
                frame.line(
                    start, end, colour, dashed=line.guide, width_px=1 if line.guide or not frame.in_figure else 1.6
                )
            if self.ringed and self.ringed[0] == number and known[at := [self.ringed[1]]].all():
                frame.dots(x[at], y[at], 16, self.theme.accent)
                frame.dots(x[at], y[at], 12, self.theme.panel)
            if not line.guide:
                frame.dots(x[known], y[known], 7 if len(x) < 60 else 3, colour)

    def figure_data(self) -> FigureData:
        names = {colour: name for name, colour in reversed(self.figure_legend(self.theme))}
        rows = (
            (names.get(QColor(line.colour).name(), self.left.figure_title), self.bottom.value_of(x), time_ns)
            for line in self.lines
            if not line.guide
            for x, time_ns in rows_of(line.x, line.time_ns)
        )
        return ("series", self.bottom.column, self.left.column), rows

    def stops(self) -> list[tuple[float, float]]:
        points = (zip(line.x.tolist(), line.time_ns.tolist(), strict=True) for line in self.lines if not line.guide)
        return [] if self.message else [point for own in points for point in own if not np.isnan(point[1])]

    def tip_at(self, point: QPointF) -> str:
        return self._tip(*nearest) if (nearest := self._nearest(point)) else ""

    def click(self, point: QPointF) -> None:
        if nearest := self._nearest(point):
            self.chosen.emit(*nearest)

    def _nearest(self, point: QPointF) -> tuple[int, int] | None:
        near = []
        for number, line in enumerate(self.lines):
            distance_px = np.hypot(
                self.x_scale.pixels(line.x) - point.x(), self.y_scale.pixels(line.time_ns) - point.y()
            )
            near += [
                (distance_px[at], number, at)
                for at in np.flatnonzero(distance_px <= _HIT_RADIUS_PX).tolist()
                if not line.guide
            ]
        return min(near)[1:] if near else None
