"""A chart of latency against offered load, with a curve for each engine."""

from collections.abc import Iterator, Sequence

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.experiments.load.results import LoadCurve, LoadPoint
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.core.units import format_bandwidth, format_time
from aisim_gui.ui.charts.axes import Axis, TimeAxis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import Frame, Span
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme

_HIT_RADIUS_PX, _ROW_PX, _KEY_LINE_PX = 14, 15, 16
# The time axis reaches past the latency that defines saturation, which is three times the zero-load latency.
_TOP_IN_ZERO_LOADS, _MAX_TOP_IN_ZERO_LOADS = 5.5, 12
_KEY_PX = 16  # the key has a band of its own at the top, since a curve may rise anywhere
_PINNED_PX = _KEY_PX + 12  # a point that is too slow for the axis is drawn at this depth, under an arrow
# For each field of a point: its name, and the style and width of its line.
_STATISTICS = {
    "p99_ns": ("p99", Qt.PenStyle.DashLine, 1.0),
    "latency_ns": ("mean", Qt.PenStyle.SolidLine, 1.8),
    "p50_ns": ("median", Qt.PenStyle.DotLine, 1.2),
}


def engine_colour(engine: str, theme: Theme) -> str:
    return theme.phases[Phase.DRAIN if engine == "flows" else Phase.WAITING]


class LoadPlot(Plot):
    chosen = Signal(str, object)  # the engine and the LoadPoint that were clicked

    def __init__(self, theme: Theme) -> None:
        self.curves: Sequence[LoadCurve] = ()
        self._ringed: LoadPoint | None = None
        self._top_ns = 1.0
        super().__init__(theme, Axis("bottom", lambda gbs, _: format_bandwidth(gbs)), TimeAxis("left"))
        self.bottom.tick_px, self.bottom.caption, self.left.title = 80, "offered load", "Latency"
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.set_message(" ")

    def show_curves(self, curves: Sequence[LoadCurve], fitted: Sequence[LoadCurve], ringed: LoadPoint | None) -> None:
        """Show curves that each have a point. The axes are made to suit the `fitted` ones."""
        self.curves, self._ringed = curves, ringed
        zero_load_ns = max(curve.zero_load_ns for curve in fitted) or 1
        lowest_tail_ns = max(min(point.p99_ns for point in curve.points) for curve in fitted)
        fits_tail = 1.6 * lowest_tail_ns <= _MAX_TOP_IN_ZERO_LOADS * zero_load_ns
        self._top_ns = max(_TOP_IN_ZERO_LOADS * zero_load_ns, 1.6 * lowest_tail_ns * fits_tail)
        max_gbs = max(max(curve.points[-1].rate, curve.saturation or 0) * curve.full_gbs for curve in fitted)
        self.set_ranges((0, 1.06 * max_gbs), (0, self._top_ns))
        self.set_message("")

    def place_of(self, curve: LoadCurve, point: LoadPoint) -> Span:
        """Return the values at which a point is drawn."""
        pinned_ns = self.y_scale.value(_PINNED_PX)
        return point.rate * curve.full_gbs, pinned_ns if point.deadlock else min(point.latency_ns, pinned_ns)

    def draw(self, frame: Frame) -> None:
        if self.message:
            return
        self.draw_grid(frame)
        self._draw_guides(frame)
        for curve in self.curves:
            live = [point for point in curve.points if not point.deadlock]
            x = frame.x.pixels([point.rate * curve.full_gbs for point in live])
            for field in _STATISTICS:
                y = frame.y.pixels([min(getattr(point, field), 20 * self._top_ns) for point in live])
                _draw_line(frame, x, y, engine_colour(curve.engine, self.theme), field)
        self._draw_key(frame)
        for curve, point in self._points():
            gbs, time_ns = self.place_of(curve, point)
            at = frame.x.pixel(gbs), frame.y.pixel(time_ns)
            if point is self._ringed:
                frame.ringed_dots(np.array(at[:1]), np.array(at[1:]), self.theme.panel, self.theme)
            self._draw_marker(frame, at, _state_of(point), colour := engine_colour(curve.engine, self.theme))
            if time_ns < point.latency_ns and not point.deadlock:
                for side_px in (-4, 4):
                    frame.line((at[0] + side_px, _KEY_PX + 5), (at[0], _KEY_PX + 1), colour, width_px=1.5)

    def figure_data(self) -> FigureData:
        columns = "engine", "offered_share", "offered_gbs", "accepted_gbs", "mean_ns", "p50_ns", "p99_ns", "state"
        return columns, (
            (
                *(curve.engine, point.rate, point.rate * curve.full_gbs, point.accepted * curve.full_gbs),
                *((None,) * 3 if point.deadlock else (point.latency_ns, point.p50_ns, point.p99_ns)),
                _state_of(point),
            )
            for curve, point in self._points()
        )

    def stops(self) -> list[tuple[float, float]]:
        return [] if self.message else [self.place_of(*each) for each in self._points()]

    def tip_at(self, point: QPointF) -> str:
        return _tip(*nearest) if (nearest := self._nearest(point)) else ""

    def click(self, point: QPointF) -> None:
        if nearest := self._nearest(point):
            self.chosen.emit(nearest[0].engine, nearest[1])

    def double_click(self, point: QPointF) -> None:
        """Do nothing, since the first click has already added a workload."""

    @property
    def _zero_load_ns(self) -> float:
        return min(curve.zero_load_ns for curve in self.curves)

    def _points(self) -> Iterator[tuple[LoadCurve, LoadPoint]]:
        return ((curve, point) for curve in self.curves for point in curve.points)

    def _nearest(self, pointer: QPointF) -> tuple[LoadCurve, LoadPoint] | None:
        def distance_px(each: tuple[LoadCurve, LoadPoint]) -> float:
            gbs, time_ns = self.place_of(*each)
            return float(np.hypot(self.x_scale.pixel(gbs) - pointer.x(), self.y_scale.pixel(time_ns) - pointer.y()))

        nearest = min(self._points(), key=distance_px, default=None)
        return nearest if nearest and distance_px(nearest) <= _HIT_RADIUS_PX else None

    def _draw_guides(self, frame: Frame) -> None:
        """Draw the zero-load line and each saturation. A saturation is named under that line, where no mean passes."""
        y, bottom = frame.y.pixel(self._zero_load_ns), frame.height - 9
        frame.line((0, y), (frame.width, y), self.theme.ghost)
        saturated = [(curve.saturation * curve.full_gbs, curve.engine) for curve in self.curves if curve.saturation]
        for gbs, engine in saturated:
            x = frame.x.pixel(gbs)
            frame.line((x, 0), (x, frame.height), engine_colour(engine, self.theme))
        taken_from, is_tall = frame.width, frame.height - y > 2 * _ROW_PX
        for row, (gbs, engine) in enumerate(sorted(saturated, reverse=True)):
            text, x = f"{engine} saturate at {format_bandwidth(gbs)}", frame.x.pixel(gbs)
            if is_tall:
                left, middle = x - frame.text_width(text) - 6, bottom - row * _ROW_PX
            else:
                left = taken_from = min(x, taken_from) - frame.text_width(text) - 6
                middle = bottom
            frame.text(left, middle, text, engine_colour(engine, self.theme), self.theme.panel)

    def _draw_key(self, frame: Frame) -> None:
        states = sorted({_state_of(point) for _, point in self._points()} - {"steady"}, reverse=True)
        names = {field: name for field, (name, _, _) in _STATISTICS.items()} | {state: state for state in states}
        names["zero load"] = f"zero load {format_time(self._zero_load_ns)}"
        left, middle, colour = 6.0, 7.0, self.theme.muted
        frame.fill(0, 0, frame.width, _KEY_PX, self.theme.panel)
        for key, name in names.items():
            width = _KEY_LINE_PX + frame.text_width(name) + 12
            if left + width > frame.width + 8:
                break
            if key in _STATISTICS:
                _draw_line(frame, np.array([left, left + _KEY_LINE_PX]), np.full(2, middle), colour, key)
            elif key == "zero load":
                frame.line((left, middle), (left + _KEY_LINE_PX, middle), self.theme.ghost)
            else:
                self._draw_marker(frame, (left + _KEY_LINE_PX - 6, middle), key, colour)
            frame.text(left + _KEY_LINE_PX + 2, middle, name, colour)
            left += width

    def _draw_marker(self, frame: Frame, at: Span, state: str, colour: str) -> None:
        x, y = at
        if state == "deadlocked":
            for lean in (-4, 4):
                frame.line((x - 4, y - lean), (x + 4, y + lean), self.theme.error, width_px=2)
            return
        frame.dots(np.array([x]), np.array([y]), 9 if state == "overloaded" else 6, colour)
        if state == "overloaded":
            frame.dots(np.array([x]), np.array([y]), 5.5, self.theme.panel)


def _state_of(point: LoadPoint) -> str:
    return "deadlocked" if point.deadlock else "overloaded" if point.overloaded else "steady"


def _draw_line(frame: Frame, x: Floats, y: Floats, colour: str, field: str) -> None:
    _, style, width_px = _STATISTICS[field]
    frame.painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    frame.painter.setPen(QPen(QColor(colour), width_px, style))
    frame.painter.drawPolyline([QPointF(*each) for each in zip(x.tolist(), y.tolist(), strict=True)])
    frame.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def _tip(curve: LoadCurve, point: LoadPoint) -> str:
    offered, accepted = (format_bandwidth(rate * curve.full_gbs) for rate in (point.rate, point.accepted))
    title = f"{curve.engine.capitalize()}: {offered} offered"
    rate = f"Rate {point.rate:.3g} of a sender's link"
    if point.deadlock:
        cause = f"Deadlocked: {len(point.deadlock):,} links wait for each other in a circle"
        return tooltip(title, rate, cause, "Click to select these links")
    return tooltip(
        title,
        rate,
        f"Mean {format_time(point.latency_ns)}",
        f"Median {format_time(point.p50_ns)}",
        f"99th percentile {format_time(point.p99_ns)}",
        f"At zero load {format_time(curve.zero_load_ns)}",
        f"Overloaded: it delivers {accepted}, so a longer run would be slower still" * point.overloaded,
        "Click to run this load as a workload",
    )
