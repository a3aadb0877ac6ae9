"""The chart of a latency at each percentile of the requests."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal

from aisim_gui.spec.core.columns import Floats, Ints, rows_of
from aisim_gui.ui.charts.axes import Axis, TimeAxis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, blended
from aisim_gui.viewmodel.operators import NS_PER_MS, format_ms

_MARKED = (50, 90, 99)
_LABEL_PX = 14
# Where a label may lie, downwards from its mark and in order of preference. The top mark's stays above the others.
_TOP_OFFSETS_PX, _OFFSETS_PX = (-12, -27, 13, 28), (-12, 13, 28, -27, 43)
_TARGET_REACH = 3  # a target is drawn if it is within this multiple of the longest time


class PercentilePlot(Plot):
    """The requests side by side, from the quickest to the slowest. Those past the target have the error colour."""

    chosen = Signal(int)  # a request

    def __init__(self, theme: Theme, title: str) -> None:
        self._requests: Ints = np.zeros(0, np.int64)
        self._times_ms: Floats = np.zeros(0)
        self._target_ms: float | None = None
        bottom = Axis("bottom", lambda percent, _: f"p{percent:g}").titled("Percentile of the requests")
        super().__init__(theme, bottom, TimeAxis("left").titled(title))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.set_message(" ")

    def show_times(self, times_ms: Floats, target_ms: float | None) -> None:
        """Show a time for each request. Requests whose time is NaN are left out."""
        self._requests = np.argsort(times_ms, kind="stable")[: np.count_nonzero(~np.isnan(times_ms))]
        self._times_ms, self._target_ms = times_ms[self._requests], target_ms
        if not len(self._requests):
            self.set_message("Every request has a single output token.")
            return
        longest_ms = float(self._times_ms[-1])
        top_ms = max(longest_ms, target_ms) if target_ms and target_ms < _TARGET_REACH * longest_ms else longest_ms
        self.set_ranges((0, 102), (0, 1.2 * top_ms * NS_PER_MS))
        self.set_message("")

    def draw(self, frame: Frame) -> None:
        if self.message:
            return
        theme = self.theme
        self.draw_grid(frame)
        edges = np.linspace(0, 100, max(int(frame.x.pixel(100)), 1) + 1)
        x, times_ms = frame.x.pixels(edges), self._times_ms[self._positions(edges[1:])]
        y, is_late = frame.y.pixels(times_ms * NS_PER_MS), times_ms > (self._target_ms or np.inf)
        for own, colour in ((~is_late, theme.simulated), (is_late, theme.error)):
            frame.fill(x[:-1][own], y[own], x[1:][own], frame.height, blended(colour, theme.panel, 0.3))
            frame.fill(x[:-1][own], y[own] - 1, x[1:][own], np.append(y[0], y[:-1])[own] + 1, colour)
        taken: list[QRectF] = []
        if self._target_ms and (target_px := round(frame.y.pixel(self._target_ms * NS_PER_MS))) > 0:
            frame.line((0, target_px), (frame.width, target_px), theme.muted, dashed=True)
            taken.append(QRectF(0, target_px - 2, frame.width, 4))
        self._draw_marks(frame, taken)

    def stops(self) -> list[tuple[float, float]]:
        return [(each, self._percentile_ms(each) * NS_PER_MS) for each in (() if self.message else _MARKED)]

    def tip_at(self, point: QPointF) -> str:
        if (position := self._position_at(point)) is None:
            return ""
        time = f"{format_ms(float(self._times_ms[position]))}, at p{self._percent_of(position):.3g}"
        return tooltip(f"Request {self._requests[position]:,}", time, "Click for its steps")

    def click(self, point: QPointF) -> None:
        if (position := self._position_at(point)) is not None:
            self.chosen.emit(int(self._requests[position]))

    def figure_data(self) -> FigureData:
        rows = enumerate(rows_of(self._requests, self._times_ms))
        return ("rank_percent", "request", "time_ms"), ((self._percent_of(position), *row) for position, row in rows)

    def _draw_marks(self, frame: Frame, taken: list[QRectF]) -> None:
        """Label each mark at the nearest height that is clear of what is `taken`, and of the other marks."""
        taken = taken + [QRectF(frame.x.pixel(x) - 4, frame.y.pixel(y) - 4, 8, 8) for x, y in self.stops()]
        for percent, time_ns in reversed(self.stops()):
            x, y = frame.x.pixels([percent]), frame.y.pixels([time_ns])
            label = f"p{percent}  {format_ms(time_ns / NS_PER_MS)}"
            width_px = frame.text_width(label) + 4
            spots = [
                QRectF(x[0] - width_px - 2, y[0] + offset_px - _LABEL_PX / 2, width_px, _LABEL_PX)
                for offset_px in (_TOP_OFFSETS_PX if percent == _MARKED[-1] else _OFFSETS_PX)
            ]
            free = (each for each in spots if 0 <= each.top() <= frame.height - _LABEL_PX)
            spot = next((each for each in free if not any(map(each.intersects, taken))), spots[0])
            frame.text(spot.left(), spot.center().y(), label, self.theme.text)
            frame.dots(x, y, 10, self.theme.panel)
            frame.dots(x, y, 6, self.theme.text)
            taken.append(spot)

    def _percentile_ms(self, percent: float) -> float:
        count = len(self._times_ms)
        below = int(position := percent / 100 * (count - 1))
        return float(np.interp(position, [below, below + 1], self._times_ms[[below, min(below + 1, count - 1)]]))

    def _percent_of(self, position: int) -> float:
        return 100 * position / max(len(self._requests) - 1, 1)

    def _positions(self, percents: Floats) -> Ints:
        positions: Ints = np.rint(percents.clip(0, 100) / 100 * (len(self._requests) - 1)).astype(np.int64)
        return positions

    def _position_at(self, point: QPointF) -> int | None:
        return int(self._positions(np.array([self.x_scale.value(point.x())]))[0]) if point.x() >= 0 else None
