"""A scatter plot of simulated latency against measured error, with a point for each mapping."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Signal

from aisim_gui.experiments.trade_offs import TradeOff
from aisim_gui.spec.core.units import counted, format_time
from aisim_gui.spec.mapping import FORMAT_BYTES
from aisim_gui.ui.charts.axes import Axis, TimeAxis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.panels.kernel_lab.limit_plot import format_error
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, translucent

_HIT_RADIUS_PX = 10


def format_colours(theme: Theme) -> dict[str, str]:
    """Return a colour for each input format."""
    return dict(zip(FORMAT_BYTES, theme.series_ramp, strict=True))


def mappings_data(points: Sequence[TradeOff]) -> FigureData:
    rows = (
        (each.executed.title, each.executed.pes, each.latency_ns, *_errors_of(each), each.is_best) for each in points
    )
    return ("mapping", "pe_count", "latency_ns", "max_relative_error", "max_absolute_error", "is_best"), rows


def _errors_of(point: TradeOff) -> tuple[float | None, float | None]:
    return point.executed.max_relative, point.executed.max_absolute


class TradeOffPlot(Plot):
    figure_subject = "design"
    chosen = Signal(object)

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, TimeAxis(), Axis("left", format_error).titled("Largest relative error"))
        self.left.tick_px = 44
        self.left.log, self.bottom.tick_px, self.bottom.caption = True, 90, "simulated latency"
        self.points: Sequence[TradeOff] = ()
        self.ringed: TradeOff | None = None

    def show_points(self, points: Sequence[TradeOff]) -> None:
        """Plot the mappings, except those that overflowed and so have no error to plot."""
        self.points = [each for each in points if each.executed.max_relative is not None]
        errors = np.array([each.executed.max_relative or 0.0 for each in self.points])
        self._errors = np.maximum(errors, errors[errors > 0].min(initial=1e-6) / 2)
        self._times_ns = np.array([each.latency_ns for each in self.points])
        low_ns, high_ns = self._times_ns.min(), self._times_ns.max()
        margin_ns = (high_ns - low_ns or high_ns or 1) * 0.06
        self.set_ranges(
            (max(low_ns - 2 * margin_ns, 0), high_ns + 2 * margin_ns), (self._errors.min() / 20, self._errors.max() * 4)
        )
        self.set_message("")

    def draw(self, frame: Frame) -> None:
        if self.message:
            return
        self.draw_grid(frame)
        theme, x, y = self.theme, frame.x.pixels(self._times_ns), frame.y.pixels(self._errors)
        best = np.array([each.is_best for each in self.points])
        for start, end in pairwise(zip(x[best].tolist(), y[best].tolist(), strict=True)):
            frame.line(start, (end[0], start[1]), theme.muted, dashed=True)
            frame.line((end[0], start[1]), end, theme.muted, dashed=True)
        is_ringed = np.array([each is self.ringed for each in self.points])
        for size_px, colour, mask in (
            (20, theme.accent, is_ringed),
            (16, theme.panel, is_ringed),
            (13, theme.text, best),
        ):
            frame.dots(x[mask], y[mask], size_px, colour)
        for name, colour in format_colours(theme).items():
            mask = np.array([each.executed.mapping.input == name for each in self.points])
            frame.dots(x[mask & ~best], y[mask & ~best], 7, translucent(colour, 0.6))
            frame.dots(x[mask & best], y[mask & best], 10, colour)
        taken = [QRectF(at_x - 6, at_y - 6, 12, 12) for at_x, at_y in zip(x[best], y[best], strict=True)]
        for at in np.flatnonzero(best).tolist():
            title = self.points[at].executed.title
            # No points lie below and to the left of the Pareto front, so the label goes there if it can.
            width = frame.text_width(title) + 6
            left = max(x[at] - width - 4, 0)
            areas = (QRectF(left, min(max(y[at] + down, 0), frame.height - 15), width, 14) for down in (8, -22))
            if area := next((each for each in areas if not any(map(each.intersects, taken))), None):
                taken.append(area)
                frame.text(area.left(), area.center().y(), title, theme.text, translucent(theme.panel, 0.75))

    def figure_data(self) -> FigureData:
        return mappings_data(self.points)

    def tip_at(self, point: QPointF) -> str:
        if (near := self._nearest(point)) is None:
            return ""
        executed = near.executed
        relative, absolute = (format_error(each or 0) for each in _errors_of(near))
        errors = f"Error {relative} relative, {absolute} absolute"
        return tooltip(
            executed.title,
            f"{format_time(near.latency_ns, 4)} on {counted(executed.pes, 'PE')}",
            errors,
            "Click to add this mapping to the workload",
        )

    def click(self, point: QPointF) -> None:
        if near := self._nearest(point):
            self.chosen.emit(near)

    def _nearest(self, point: QPointF) -> TradeOff | None:
        distances_px = np.hypot(
            self.x_scale.pixels(self._times_ns) - point.x(), self.y_scale.pixels(self._errors) - point.y()
        )
        return self.points[int(distances_px.argmin())] if distances_px.min() <= _HIT_RADIUS_PX else None
