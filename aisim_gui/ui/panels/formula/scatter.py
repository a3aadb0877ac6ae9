"""Two plots of every transaction against its formula time: a scatter plot and a histogram of slowdowns."""

import numpy as np
from PySide6.QtCore import QPointF

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.metrics.slowdown import Distribution, following
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Flags, Floats, Ints, rows_of
from aisim_gui.spec.core.units import counted
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.axes import Axis, TimeAxis
from aisim_gui.ui.charts.histogram import bin_at, count_axis, draw_bars, draw_marker
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.panels.focus import Focus
from aisim_gui.ui.panels.result_text import format_slowdown, transaction_tip
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.glossary import term_tip
from aisim_gui.ui.widgets.theme import Theme, blended, translucent

_HIT_RADIUS_PX = 9
_MANY_POINTS = 300
_MAX_ROUND_POINTS = 1500


def delay_entries(theme: Theme) -> list[tuple[str, str]]:
    """Return the legend entries for transactions that took their formula time, and for those that were delayed."""
    return [("not delayed", theme.ghost), ("delayed", theme.phases[Phase.WAITING])]


class ScatterPlot(Plot):
    result: Result

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(theme, TimeAxis(), TimeAxis("left"))
        self.bottom.caption, self.left.caption = "formula", "actual"
        self._lit: tuple[Flags | None, Ints] | None = None
        self.focus = Focus()
        self._selection = selection

    def set_result(self, result: Result) -> None:
        self.result, self.focus, self._lit = result, Focus(), None
        self.bottom.log = self.left.log = result.spread.log
        self.set_ranges(result.spread.x_span_ns, result.spread.y_span_ns)
        self.set_message("")

    def figure_data(self) -> FigureData:
        table = self.result.trace.transactions
        return ("id", "formula_ns", "total_ns"), rows_of(table.id, table.formula_ns, table.total_ns)

    def draw(self, frame: Frame) -> None:
        self.draw_grid(frame)
        self._draw_diagonal(frame)
        spread, through = self.result.spread, self.focus.through
        if through is not None:
            self._draw_points(frame, spread.sample, 0.15)
        self._draw_points(frame, self._lit_sample(), 0.9)
        if (chosen := self.focus.transaction) is not None and not self.result.is_barrier[chosen]:
            x, y = self._points(np.array([chosen]))
            on_formula = frame.y.pixel(self.result.trace.transactions.formula_ns[chosen])
            frame.line((x[0], y[0]), (x[0], on_formula), self.theme.accent)
            frame.ringed_dots(x, y, delay_entries(self.theme)[int(spread.waited[chosen])][1], self.theme)

    def _lit_sample(self) -> Ints:
        if self._lit is None or self._lit[0] is not self.focus.through:
            self._lit = self.focus.through, self.result.spread.sample_of(self.focus.through)
        return self._lit[1]

    def _draw_points(self, frame: Frame, rows: Ints, opacity: float) -> None:
        waited, diameter_px = self.result.spread.waited, 7 if len(self.result.slowdowns) < _MANY_POINTS else 4
        for kind, (_, colour) in zip((~waited[rows], waited[rows]), delay_entries(self.theme), strict=True):
            x, y = self._points(rows[kind])
            if len(rows) > _MAX_ROUND_POINTS:
                frame.fill(x - 1.5, y - 1.5, x + 1.5, y + 1.5, blended(colour, self.theme.panel, opacity))
            else:
                frame.dots(x, y, diameter_px, translucent(colour, opacity))

    def _draw_diagonal(self, frame: Frame) -> None:
        low, high = frame.x.value(0), min(frame.x.value(frame.width), frame.y.value(0))
        start, end = ((frame.x.pixel(time_ns), frame.y.pixel(time_ns)) for time_ns in (low, high))
        frame.line(start, end, self.theme.muted, dashed=True)

    def tip_at(self, point: QPointF) -> str:
        if point.x() < 0 or point.y() > self.y_scale.length_px:
            return term_tip((self.left if point.x() < 0 else self.bottom).caption)
        nearest = self._nearest(point)
        return "" if nearest is None else transaction_tip(self.result, nearest)

    def click(self, point: QPointF) -> None:
        nearest = self._nearest(point)
        self._selection.select(transaction=None if nearest is None else self.result.trace.transactions.id[nearest])

    def _points(self, rows: Ints) -> tuple[Floats, Floats]:
        table = self.result.trace.transactions
        return self.x_scale.pixels(table.formula_ns[rows]), self.y_scale.pixels(table.total_ns[rows])

    def _nearest(self, point: QPointF) -> int | None:
        rows = np.append(self._lit_sample(), self.result.spread.sample)
        x, y = self._points(rows)
        distance_px = np.hypot(x - point.x(), y - point.y())
        return int(rows[distance_px.argmin()]) if distance_px.min() <= _HIT_RADIUS_PX else None


class SlowdownPlot(Plot):
    result: Result
    distribution: Distribution

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(theme, Axis("bottom", format_slowdown), count_axis())
        self.bottom.tick_px, self.bottom.title, self.left.title = 30, "Actual ÷ formula", "Transactions"
        self.focus = Focus()
        self._selection = selection

    def set_result(self, result: Result) -> None:
        self.result, self.focus = result, Focus()
        self.distribution = result.spread.distribution
        edges = self.distribution.edges
        self.bottom.log = self.distribution.log
        self.set_ranges((edges[0], edges[-1]), (0, self.distribution.counts().max() * 1.2))
        self.set_message("")

    def figure_data(self) -> FigureData:
        edges, counts = self.distribution.edges.clip(min=1), self.distribution.counts()
        return ("from_slowdown", "to_slowdown", "transactions"), rows_of(edges[:-1], edges[1:], counts)

    def figure_legend(self, theme: Theme) -> list[tuple[str, str]]:
        return delay_entries(theme)

    def draw(self, frame: Frame) -> None:
        self.draw_grid(frame, vertical=False)
        edges = frame.x.pixels(self.distribution.edges)
        waited = np.arange(len(edges) - 1) > 0
        for among, strength in ((None, 0.25), (self.focus.through, 1.0)):
            counts = self.distribution.counts(among)
            for kind, (_, colour) in zip((~waited, waited), delay_entries(self.theme), strict=True):
                draw_bars(frame, edges, counts * kind, blended(colour, self.theme.panel, strength))
        if (chosen := self.focus.transaction) is not None and not self.result.is_barrier[chosen]:
            text = format_slowdown(self.result.slowdowns[chosen])
            draw_marker(frame, edges, self.distribution.bin_of[chosen], text, self.theme, text_px=7, line_px=15)

    def tip_at(self, point: QPointF) -> str:
        if point.y() > self.y_scale.length_px:
            return term_tip("slowdown")
        if (index := self._bar_at(point)) is None:
            return ""
        edges, counts = self.distribution.edges, self.distribution.counts()
        span = (
            f"{format_slowdown(edges[index])} to {format_slowdown(edges[index + 1])} the formula time"
            if index
            else "Not delayed"
        )
        share = f"{counted(counts[index], 'transaction')} ({counts[index] / counts.sum():.0%})"
        return tooltip(span, share, "Click to select each transaction in turn")

    def click(self, point: QPointF) -> None:
        row = following(self.distribution.bin_of == self._bar_at(point), self.result.slowdowns, self.focus.transaction)
        self._selection.select(transaction=None if row is None else self.result.trace.transactions.id[row])

    def _bar_at(self, point: QPointF) -> int | None:
        index = bin_at(self.distribution.edges, self.x_scale.value(point.x()))
        return index if index is not None and self.distribution.counts()[index] else None
