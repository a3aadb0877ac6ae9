"""Times against something else, as lines of points that can be clicked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal

from aisim_gui.spec.core.columns import Floats
from aisim_gui.ui.charts.axes import Axis, TimeAxis
from aisim_gui.ui.charts.frame import Colour, Frame, Span
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.widgets.theme import Theme

_REACH_PX = 14


@dataclass(frozen=True)
class Line:
    """A point with no time is left out. A `guide` is dashed, and has no points."""

    x: Floats
    time_ns: Floats
    colour: Colour
    guide: bool = False


class LinePlot(Plot):
    chosen = Signal(int, int)  # a line, and its point

    def __init__(self, theme: Theme, bottom: Axis) -> None:
        self.lines: Sequence[Line] = ()
        self.ringed: tuple[int, int] | None = None
        self._tip: Callable[[int, int], str] = lambda line, point: ""
        super().__init__(theme, bottom, TimeAxis("left"))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.set_message(" ")

    def show_lines(
        self, lines: Sequence[Line], across: Span, tip: Callable[[int, int], str], fits_guides: bool = False
    ) -> None:
        self.lines, self._tip = lines, tip
        in_view = (line for line in lines if fits_guides or not line.guide)
        longest_ns = max((float(np.nan_to_num(line.time_ns).max()) for line in in_view), default=0)
        self.set_ranges(across, (0, 1.1 * longest_ns or 1))
        self.set_message("")

    def draw(self, frame: Frame) -> None:
        if self.message:
            return
        self.draw_grid(frame)
        for number, line in enumerate(self.lines):
            x, y = frame.x.pixels(line.x), np.maximum(frame.y.pixels(line.time_ns), -20)
            known = ~np.isnan(y)
            for start, end in pairwise(zip(x[known].tolist(), y[known].tolist(), strict=True)):
                frame.line(start, end, line.colour, dashed=line.guide)
            if self.ringed and self.ringed[0] == number and known[at := [self.ringed[1]]].all():
                frame.dots(x[at], y[at], 16, self.theme.accent)
                frame.dots(x[at], y[at], 12, self.theme.panel)
            if not line.guide:
                frame.dots(x[known], y[known], 7 if len(x) < 60 else 3, line.colour)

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
            away_px = np.hypot(self.x_scale.pixels(line.x) - point.x(), self.y_scale.pixels(line.time_ns) - point.y())
            near += [
                (away_px[at], number, at) for at in np.flatnonzero(away_px <= _REACH_PX).tolist() if not line.guide
            ]
        return min(near)[1:] if near else None
