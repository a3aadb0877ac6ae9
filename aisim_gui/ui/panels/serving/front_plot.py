"""The chart of a search: throughput against speed, with each system's Pareto front."""

from collections.abc import Mapping, Sequence
from itertools import pairwise, starmap

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.operators.matrix.wording import format_count
from aisim_gui.serving.search import Point, SystemSearch
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, blended, translucent
from aisim_gui.viewmodel.operators import format_ms
from aisim_gui.viewmodel.serving.wording import describe_point

_HIT_RADIUS_PX, _FRONT_PULL_PX = 12, 3
_MS_PER_S = 1e3
_CSV_COLUMNS = (
    "system layout concurrency tokens_per_s_per_user tokens_per_s_per_gpu ttft_ms tpot_ms meets_targets on_front"
)


def system_colour(theme: Theme, position: int) -> str:
    colours = *theme.series_ramp, theme.phases[Phase.OVERHEAD], theme.phases[Phase.WAITING], theme.phases[Phase.WIRE]
    return colours[position % len(colours)]


class FrontPlot(Plot):
    """A dot for each layout and load. Dots off the front are pale, and those that miss a target are rings."""

    chosen = Signal(str, object)  # a system, and its point

    def __init__(self, theme: Theme) -> None:
        self._searches: Mapping[str, SystemSearch] = {}
        self._names: Sequence[str] = ()
        self._points: list[tuple[str, Point]] = []
        self._max_tpot_ms: float | None = None
        self._pointed: int | None = None
        bottom = Axis("bottom", lambda rate, _: format_count(rate)).titled("Tokens/s per user")
        left = Axis("left", lambda rate, _: format_count(rate)).titled("Tokens/s per GPU")
        super().__init__(theme, bottom, left)
        bottom.tick_px, left.tick_px, bottom.caption = 80, 36, "tokens/s per user"
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.set_message(" ")

    def show_searches(
        self, searches: Mapping[str, SystemSearch], names: Sequence[str], max_tpot_ms: float | None, message: str
    ) -> None:
        """Show the systems that are done, or `message` if they have no point. Their places in `names` set colours."""
        self._searches, self._names, self._max_tpot_ms, self._pointed = searches, names, max_tpot_ms, None
        self._points = [(name, point) for name, search in searches.items() for point in search.points]
        if self._points:
            across, up = np.max([_rates(point) for _, point in self._points], axis=0)
            self.set_ranges((0, 1.08 * max(across, _MS_PER_S / (max_tpot_ms or np.inf))), (0, 1.12 * up))
        self.set_message("" if self._points else message)

    def figure_legend(self, theme: Theme) -> list[tuple[str, str]]:
        return [(name, system_colour(theme, self._names.index(name))) for name in self._searches]

    def figure_data(self) -> FigureData:
        return _CSV_COLUMNS.split(), starmap(_csv_row, self._points)

    def draw(self, frame: Frame) -> None:
        if self.message:
            return
        theme, colours = self.theme, dict(self.figure_legend(self.theme))
        self.draw_grid(frame)
        if self._max_tpot_ms:
            self._draw_target(frame, self._max_tpot_ms)
        for name, search in self._searches.items():
            pale = blended(colours[name], theme.panel, 0.45)
            frame.dots(*self._pixels([each for each in search.points if not each.is_on_front]), 6, pale)
            frame.dots(*self._pixels([each for each in search.points if not each.meets_targets]), 3.5, theme.panel)
        for name, search in self._searches.items():
            x, y = self._pixels(search.front)
            for start, end in pairwise(zip(x.tolist(), y.tolist(), strict=True)):
                frame.line(start, end, colours[name], width_px=2)
            frame.dots(x, y, 11, theme.panel)
            frame.dots(x, y, 8, colours[name])
        self._draw_bests(frame, colours)
        if self._pointed is not None:
            name, point = self._points[self._pointed]
            frame.ringed_dots(*self._pixels([point]), colours[name], theme)

    def stops(self) -> list[tuple[float, float]]:
        return [_rates(point) for search in self._searches.values() for point in search.front]

    def tip_at(self, point: QPointF) -> str:
        if (nearest := self._nearest(point)) is None:
            return ""
        name, own = self._points[nearest]
        return tooltip(name, *describe_point(own), "Click for its requests")

    def hover(self, point: QPointF | None) -> None:
        if (nearest := None if point is None else self._nearest(point)) != self._pointed:
            self._pointed = nearest
            self.redraw()

    def click(self, point: QPointF) -> None:
        if (nearest := self._nearest(point)) is not None:
            self.chosen.emit(*self._points[nearest])

    def _pixels(self, points: Sequence[Point]) -> tuple[np.ndarray, np.ndarray]:
        across, up = np.reshape([_rates(point) for point in points], (-1, 2)).T
        return self.x_scale.pixels(across), self.y_scale.pixels(up)

    def _nearest(self, at: QPointF) -> int | None:
        """Find the point under the pointer. Where points overlap, one on a front wins."""
        if not (points := [point for _, point in self._points]):
            return None
        x, y = self._pixels(points)
        distances_px = np.hypot(x - at.x(), y - at.y()) - _FRONT_PULL_PX * np.array([p.is_on_front for p in points])
        return int(distances_px.argmin()) if distances_px.min() <= _HIT_RADIUS_PX else None

    def _draw_target(self, frame: Frame, tpot_ms: float) -> None:
        x = round(frame.x.pixel(_MS_PER_S / tpot_ms))
        frame.fill(0, 0, x, frame.height, translucent(self.theme.error, 0.06))
        frame.line((x, 0), (x, frame.height), self.theme.muted, dashed=True)
        frame.text(x + 4, 8, f"target: {format_ms(tpot_ms)} a token", self.theme.muted)

    def _draw_bests(self, frame: Frame, colours: Mapping[str, str]) -> None:
        """Ring each system's best point, and write its name at the first free place beside it."""
        bests = [(name, best) for name, search in self._searches.items() if (best := search.best)]
        taken: list[QRectF] = []
        for name, best in sorted(bests, key=lambda each: each[1].tokens_per_s_per_gpu):
            x, y = self._pixels([best])
            for diameter_px, ink in ((16, colours[name]), (12, self.theme.panel), (8, colours[name])):
                frame.dots(x, y, diameter_px, ink)
            label = frame.painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 180)
            width_px = frame.text_width(label) + 4
            # The front falls away to the right, so the left is free unless the axis is there.
            corner = (x[0] - 11 - width_px, y[0] - 7) if x[0] > width_px + 11 else (x[0] + 9, y[0] - 19)
            place = QRectF(*corner, width_px, 14)
            while any(map(place.intersects, taken)):
                place.translate(0, -3)
            taken.append(place)
            frame.text(place.left(), place.center().y(), label, self.theme.text, translucent(self.theme.panel, 0.75))


def _csv_row(system: str, point: Point) -> tuple[object, ...]:
    times_ms = point.summary.ttft_ms, point.summary.tpot_ms
    return system, point.layout, point.concurrency, *_rates(point), *times_ms, point.meets_targets, point.is_on_front


def _rates(point: Point) -> tuple[float, float]:
    return point.tokens_per_s_per_user, point.tokens_per_s_per_gpu
