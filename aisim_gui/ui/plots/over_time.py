"""Values that change in steps over a run, such as a link's load or the depth of a queue."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, Signal

from aisim_gui.analysis.occupancy import peaks_between, value_at
from aisim_gui.engine.trace import Floats
from aisim_gui.spec.units import format_time
from aisim_gui.ui.plots.axes import Axis, TimeAxis
from aisim_gui.ui.plots.frame import Frame, Span, translucent
from aisim_gui.ui.plots.plot import Plot
from aisim_gui.ui.theme import Theme
from aisim_gui.ui.widgets import tooltip


@dataclass(frozen=True)
class Series:
    """Each value holds from its time until the next."""

    name: str
    colour: str
    times_ns: Floats
    values: Floats

    @property
    def peak(self) -> float:
        return float(self.values.max(initial=0.0))


class OverTimePlot(Plot):
    """`marked_ns` is a stretch of time to point out."""

    clicked = Signal()

    def __init__(self, theme: Theme, left: Axis, write: Callable[[float], str]) -> None:
        super().__init__(theme, TimeAxis(), left)
        self.series: Sequence[Series] = ()
        self.capacity: float | None = None
        self.marked_ns: Span | None = None
        self._write = write

    def set_series(self, series: Sequence[Series], capacity: float | None = None) -> None:
        self.series, self.capacity = series, capacity
        self.set_ranges(y=(0, max(capacity or 1, *(each.peak for each in series)) * 1.16))
        self.set_message("")

    def draw(self, frame: Frame) -> None:
        self.draw_grid(frame)
        if self.marked_ns:
            left, right = frame.x.pixels(self.marked_ns)
            frame.fill(left, 0, right, frame.height, translucent(self.theme.accent, 0.14))
        edges_ns = np.linspace(frame.x.first, frame.x.last, int(frame.width * frame.pixel_ratio) + 1)
        for series in self.series:
            peaks = peaks_between(series.times_ns, series.values, edges_ns)
            first = np.flatnonzero(np.diff(peaks, prepend=-1))
            edges = np.append(first, len(peaks)) / frame.pixel_ratio
            left, right, top, busy = edges[:-1], edges[1:], frame.y.pixels(peaks[first]), peaks[first] > 0
            frame.fill(left[busy], top[busy], right[busy], frame.height, translucent(series.colour, 0.35))
            frame.fill(left[busy], top[busy], right[busy], top[busy] + 1.5, series.colour)
            rises = np.minimum(top[:-1], top[1:]), np.maximum(top[:-1], top[1:]) + 1
            frame.fill(left[1:], rises[0], left[1:] + 1, rises[1], series.colour)
        if self.capacity is not None:
            y = round(frame.y.pixel(self.capacity))
            frame.line((0, y), (frame.width, y), self.theme.text, dashed=True)
            frame.text(frame.width, y - 9, f"capacity {self._write(self.capacity)}", self.theme.muted)

    def tip_at(self, point: QPointF) -> str:
        if not 0 <= point.x() <= self.x_scale.length_px:
            return ""
        time_ns = self.x_scale.value(point.x())
        values = ((each.name, value_at(each.times_ns, each.values, time_ns)) for each in self.series)
        return tooltip(
            f"At {format_time(time_ns, 4)}",
            *(
                f"{name}: {self._write(value)}"
                + (f", {value / self.capacity:.0%} of capacity" if self.capacity else "")
                for name, value in values
            ),
        )

    def click(self, point: QPointF) -> None:
        self.clicked.emit()
