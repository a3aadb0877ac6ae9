"""The plot of a collective's time or bandwidth against its size. Models are lines, and measurements are markers."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from aisim_gui.experiments.collective_sweep import CollectivePoint, Series
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.core.units import format_bytes
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.panels.collectives.wording import SERIES_MEANINGS, display_name, point_tip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, blended, translucent

_BAND_PX = 16
_MARGIN_PX = 8
_HALF_STEP = math.sqrt(2)


def series_colours(theme: Theme) -> dict[Series, str]:
    """Return the colour of each series, which matches its colour in the other panels."""
    table = theme.sources["silicon"]
    return {"formula": theme.ghost, "simulated": theme.simulated, "table": table, "log": theme.measured}


def points_data(points: Sequence[CollectivePoint]) -> FigureData:
    """Return a row for each size, with the time and the two bandwidths of each series."""
    drawn = [series for series in SERIES_MEANINGS if any(series in point.times_ns for point in points)]
    rows = (
        (
            point.nbytes,
            point.algorithm,
            *(own.get(series) for own in (point.times_ns, point.bus_gbs, point.algorithm_gbs) for series in drawn),
        )
        for point in points
    )
    units = "ns", "busbw_gbs", "algbw_gbs"
    return ("nbytes", "algorithm", *(f"{series}_{unit}" for unit in units for series in drawn)), rows


class _SizeAxis(Axis):
    def __init__(self) -> None:
        super().__init__("bottom", lambda nbytes, _: format_bytes(nbytes))
        self.log, self.title = True, "Size"

    def ticks(self) -> list[float]:
        """Return powers of two, at a stride that lands on 1 KiB, 1 MiB and 1 GiB."""
        low, high = (math.log2(10**end) for end in self.range)
        max_ticks = max(self.size().width() / self.tick_px, 2)
        stride = next((stride for stride in (1, 2, 5, 10) if (high - low) / stride <= max_ticks), 20)
        return [2.0**power for power in range(math.ceil(low / stride) * stride, math.floor(high) + 1, stride)]


class CurvePlot(Plot):
    """A curve for each series. If `banded`, a band along the top names the algorithm at each size."""

    figure_subject = "design"
    size_pointed_at = Signal(object)  # bytes, or None

    def __init__(
        self,
        theme: Theme,
        left: Axis,
        values_of: Callable[[CollectivePoint], dict[Series, float]],
        banded: bool = False,
    ) -> None:
        super().__init__(theme, _SizeAxis(), left)
        self.left.log, self.left.tick_px = True, 40
        self.points: Sequence[CollectivePoint] = ()
        self.marked_bytes: int | None = None
        self._values_of = values_of
        self._band_px = _BAND_PX if banded else 0
        self.grid.setContentsMargins(0, 4 if banded else 8, 4, 0)

    def set_points(self, points: Sequence[CollectivePoint], sizes_bytes: Sequence[int]) -> None:
        """Show the points. `sizes_bytes` includes the pending sizes, so that the axis stays fixed as they arrive."""
        self.points = points
        self.set_ranges(x=(min(sizes_bytes) / _HALF_STEP, max(sizes_bytes) * _HALF_STEP))
        self.set_message("")
        self._fit_values()

    def set_logarithmic(self, log: bool) -> None:
        self.left.log = log
        self._fit_values()

    def mark(self, nbytes: int | None) -> None:
        self.marked_bytes = nbytes
        self.redraw()

    def fit_to_view(self) -> None:
        super().fit_to_view()
        self._fit_values()

    def curve(self, series: Series) -> tuple[Floats, Floats]:
        """Return the sizes at which a series has a positive, finite value, and those values."""
        pairs = [(point.nbytes, self._values_of(point).get(series, 0.0)) for point in self.points]
        drawn = np.array([pair for pair in pairs if 0 < pair[1] < math.inf], dtype=np.float64).reshape(-1, 2)
        return drawn[:, 0], drawn[:, 1]

    def stretches(self) -> list[tuple[str, int, int]]:
        """Return (algorithm, first size, last size) for each run of sizes that use the same algorithm."""
        simulated = (point for point in self.points if point.algorithm)
        runs = [(name, list(run)) for name, run in itertools.groupby(simulated, key=lambda point: point.algorithm)]
        return [(name, run[0].nbytes, run[-1].nbytes) for name, run in runs]

    def draw(self, frame: Frame) -> None:
        self.draw_grid(frame)
        self._draw_stretches(frame)
        if self.marked_bytes is not None:
            at_px = frame.x.pixel(self.marked_bytes)
            frame.fill(at_px - 5, self._band_px, at_px + 5, frame.height - 1, translucent(self.theme.accent, 0.16))
        for series, colour in series_colours(self.theme).items():
            sizes_bytes, values = self.curve(series)
            x, y = frame.x.pixels(sizes_bytes), frame.y.pixels(values)
            if series == "formula":
                # Draw a line for each algorithm. It is wide, so that an equal simulated line does not hide it.
                for _, first_bytes, last_bytes in self.stretches():
                    in_range = (first_bytes <= sizes_bytes) & (sizes_bytes <= last_bytes)
                    _draw_line(frame, x[in_range], y[in_range], translucent(colour, 0.6), 5)
            elif series == "simulated":
                _draw_line(frame, x, y, QColor(colour), 1.8)
            elif series == "table":
                frame.dots(x, y, 10, colour)
                frame.dots(x, y, 7, self.theme.panel)
            else:
                frame.diamonds(x, y, 6, colour, self.theme.panel)

    def figure_legend(self, theme: Theme) -> list[tuple[str, str]]:
        return [(series, colour) for series, colour in series_colours(theme).items() if len(self.curve(series)[0])]

    def figure_data(self) -> FigureData:
        return points_data(self.points)

    def tip_at(self, point: QPointF) -> str:
        nearest = self._nearest(point)
        return point_tip(nearest) if nearest else ""

    def hover(self, point: QPointF | None) -> None:
        nearest = None if point is None else self._nearest(point)
        self.size_pointed_at.emit(nearest and nearest.nbytes)

    def _nearest(self, point: QPointF) -> CollectivePoint | None:
        if not self.points or point.x() < 0:
            return None
        return min(self.points, key=lambda each: abs(self.x_scale.pixel(each.nbytes) - point.x()))

    def _fit_values(self) -> None:
        """Set the vertical range, leaving a fixed margin in pixels around the data."""
        values = np.concatenate([self.curve(series)[1] for series in series_colours(self.theme)])
        low, high = (float(values.min()), float(values.max())) if len(values) else (1.0, 1.0)
        above_px = _MARGIN_PX + self._band_px
        room_px = max(self.view.height() - above_px - _MARGIN_PX, above_px)
        if self.left.log:
            per_px = max(high / low, 2) ** (1 / room_px)
            self.set_ranges(y=(low / per_px**_MARGIN_PX, max(high, 2 * low) * per_px**above_px))
        else:
            self.set_ranges(y=(0, high * (1 + above_px / room_px)))

    def _draw_stretches(self, frame: Frame) -> None:
        theme, stretches = self.theme, self.stretches()
        changes = [frame.x.pixel(math.sqrt(a[2] * b[1])) for a, b in itertools.pairwise(stretches)]
        for x in changes:
            frame.line((round(x), self._band_px), (round(x), frame.height), theme.idle_link, dashed=True)
        if not (self._band_px and stretches):
            return
        ends = frame.x.pixels([stretches[0][1] / _HALF_STEP, stretches[-1][2] * _HALF_STEP])
        frame.fill(0, 0, frame.width, self._band_px, theme.panel)
        for (name, _, _), (left, right) in zip(
            stretches, itertools.pairwise([ends[0], *changes, ends[1]]), strict=True
        ):
            frame.fill(left + 1, 0, right - 1, self._band_px - 1, blended(theme.accent, theme.panel, 0.16))
            text = frame.painter.fontMetrics().elidedText(
                display_name(name), Qt.TextElideMode.ElideRight, int(right - left) - 4
            )
            frame.text((left + right - frame.text_width(text)) / 2 - 2, self._band_px / 2 - 1, text, theme.text)


def _draw_line(frame: Frame, x: Floats, y: Floats, colour: QColor, width_px: float) -> None:
    if len(x) == 1:
        frame.dots(x, y, width_px + 3, colour)
        return
    painter = frame.painter
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(colour, width_px, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin))
    painter.drawPolyline(QPolygonF([QPointF(*corner) for corner in zip(x.tolist(), y.tolist(), strict=True)]))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
