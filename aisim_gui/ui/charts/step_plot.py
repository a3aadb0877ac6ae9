"""A plot of values that change in steps during a run, such as a link's load or the depth of a queue."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal

from aisim_gui.analysis.indexes.occupancy import StepSeries
from aisim_gui.spec.core.columns import rows_of
from aisim_gui.spec.core.units import format_time
from aisim_gui.ui.charts.axes import Axis, TimeAxis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import Colour, Frame, Span
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, translucent

_MEAN_BIN_PX = 4


@dataclass(frozen=True)
class StepLine:
    name: str
    colour: str
    steps: StepSeries


class StepPlot(Plot):
    """A plot of step series against time. `marked` is the name and the span of an interval to highlight."""

    clicked = Signal()

    def __init__(self, theme: Theme, left: Axis, format_value: Callable[[float], str]) -> None:
        super().__init__(theme, TimeAxis(), left)
        self.series: Sequence[StepLine] = ()
        self.capacity: float | None = None
        self.marked: tuple[str, Span] | None = None
        self._format_value = format_value

    def set_series(self, series: Sequence[StepLine], capacity: float | None = None) -> None:
        self.series, self.capacity = series, capacity
        self.set_ranges(y=(0, max(capacity or 1, *(each.steps.peak for each in series)) * 1.16))
        self.set_message("")

    def draw(self, frame: Frame) -> None:
        self.draw_grid(frame)
        marked_px = self._draw_mark(frame, *self.marked) if self.marked else 0.0
        for series, colour in zip(self.series, self.themed([each.colour for each in self.series]), strict=True):
            self._draw_series(frame, series, colour)
        if self.capacity is not None:
            y = round(frame.y.pixel(self.capacity))
            frame.line((0, y), (frame.width, y), self.theme.text, dashed=True)
            far_side = frame.width if marked_px < frame.width / 2 else 0
            frame.text(
                far_side, y - 9, f"capacity {self._format_value(self.capacity)}", self.theme.muted, self.theme.panel
            )

    def _draw_series(self, frame: Frame, series: StepLine, colour: Colour) -> None:
        first, last = np.searchsorted(series.steps.times_ns, [frame.x.first, frame.x.last])
        # With more changes than pixels, peaks alone would make a link that is mostly idle look full.
        dense = last - first > frame.width
        columns = max(int(frame.width / _MEAN_BIN_PX if dense else frame.width * frame.pixel_ratio), 1)
        edges_ns = np.linspace(frame.x.first, frame.x.last, columns + 1)
        edges, values = frame.x.pixels(edges_ns), series.steps.peaks_between(edges_ns)
        if dense:
            frame.fill(edges[:-1], frame.y.pixels(values), edges[1:], frame.height, translucent(colour, 0.13))
            values = series.steps.means_between(edges_ns)
            if not self.marked and series is self.series[0]:
                frame.text(2, 7, "line: mean · pale area: peak", self.theme.muted)
        changes = np.flatnonzero(np.diff(values, prepend=-1))
        left, right = edges[changes], edges[np.append(changes[1:], columns)]
        top, busy = frame.y.pixels(values[changes]), values[changes] > 0
        frame.fill(left[busy], top[busy], right[busy], frame.height, translucent(colour, 0.35))
        frame.fill(left[busy], top[busy], right[busy], top[busy] + 1.5, colour)
        rises = np.minimum(top[:-1], top[1:]), np.maximum(top[:-1], top[1:]) + 1
        frame.fill(left[1:], rises[0], left[1:] + 1, rises[1], colour)

    def _draw_mark(self, frame: Frame, name: str, span_ns: Span) -> float:
        """Highlight an interval and return the x of its middle in pixels, or 0 if it is out of view."""
        left, right = np.clip(frame.x.pixels(span_ns), -1, frame.width + 1).tolist()
        if right < 0 or left > frame.width:
            return 0.0
        frame.fill(left, 0, right, frame.height, translucent(self.theme.accent, 0.14))
        name = frame.painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 90)
        frame.text((left + right - frame.text_width(name)) / 2 - 2, 7, name, self.theme.accent)
        return float(left + right) / 2

    def figure_data(self) -> FigureData:
        rows = ((each.name, *step) for each in self.series for step in rows_of(each.steps.times_ns, each.steps.values))
        return ("series", "from_ns", self.left.column), rows

    def tip_at(self, point: QPointF) -> str:
        if not 0 <= point.x() <= self.x_scale.length_px:
            return ""
        time_ns = self.x_scale.value(point.x())
        values = ((each.name, each.steps.at(time_ns)) for each in self.series)
        return tooltip(
            f"At {format_time(time_ns, 4)}",
            *(
                f"{name}: {self._format_value(value)}"
                + (f", {value / self.capacity:.0%} of capacity" if self.capacity else "")
                for name, value in values
            ),
        )

    def click(self, point: QPointF) -> None:
        self.clicked.emit()
