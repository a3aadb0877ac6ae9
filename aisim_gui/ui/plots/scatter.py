"""Every transaction against its formula: as a point above the diagonal, and counted by slowdown."""

import numpy as np
from PySide6.QtCore import QPointF

from aisim_gui.analysis.result import Result
from aisim_gui.analysis.segments import Phase
from aisim_gui.analysis.slowdown import Distribution, delayed, distribution_of, spans_decades
from aisim_gui.spec.columns import Floats
from aisim_gui.spec.units import counted
from aisim_gui.study.selection import Selection
from aisim_gui.ui.plots.axes import Axis, TimeAxis
from aisim_gui.ui.plots.focus import Focus
from aisim_gui.ui.plots.frame import Frame, Span, translucent
from aisim_gui.ui.plots.plot import Plot
from aisim_gui.ui.plots.wording import format_slowdown, transaction_tip
from aisim_gui.ui.theme import Theme, blended
from aisim_gui.ui.widgets import tooltip

_REACH_PX = 9
_MANY_POINTS = 300
_BINS = 16


def delay_entries(theme: Theme) -> list[tuple[str, str]]:
    """The colours of transactions that took their formula, and of those that did not."""
    return [("on formula", theme.ghost), ("waited", theme.phases[Phase.WAITING])]


class ScatterPlot(Plot):
    result: Result

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(theme, TimeAxis(), TimeAxis("left"))
        self.bottom.caption, self.left.caption = "formula", "actual"
        self.focus = Focus()
        self._selection = selection

    def set_result(self, result: Result) -> None:
        self.result, self.focus, table = result, Focus(), result.trace.transactions
        self.bottom.log = self.left.log = spans_decades(result.trace)
        x = self._span_of(table.formula_ns)
        self.set_ranges(x, (x[0], self._span_of(table.total_ns)[1]))
        self.set_message("")

    def _span_of(self, times_ns: Floats) -> Span:
        if self.bottom.log:
            return times_ns[times_ns > 0].min(initial=times_ns.max() or 1.0) / 1.6, (times_ns.max() or 1.0) * 2.2
        return 0.0, (times_ns.max() or 1.0) * 1.25

    def draw(self, frame: Frame) -> None:
        self.draw_grid(frame)
        self._draw_diagonal(frame)
        x, y = self._points()
        waited, through = delayed(self.result.slowdowns), self.focus.through
        lit = np.ones(len(x), np.bool_) if through is None else through
        timed = ~self.result.is_barrier
        diameter_px = 7 if len(x) < _MANY_POINTS else 4
        for each, opacity in ((~lit & timed, 0.15), (lit & timed, 0.9)):
            for kind, (_, colour) in zip((~waited, waited), delay_entries(self.theme), strict=True):
                rows = np.flatnonzero(each & kind)
                # One point stands for all that it would hide.
                rows = rows[np.unique(y[rows] // 2 * frame.width + x[rows] // 2, return_index=True)[1]]
                frame.dots(x[rows], y[rows], diameter_px, translucent(colour, opacity))
        if (chosen := self.focus.transaction) is not None and timed[chosen]:
            at = slice(chosen, chosen + 1)
            on_formula = frame.y.pixel(self.result.trace.transactions.formula_ns[chosen])
            frame.line((x[chosen], y[chosen]), (x[chosen], on_formula), self.theme.accent)
            own_colour = delay_entries(self.theme)[int(waited[chosen])][1]
            for diameter_px, colour in ((15, self.theme.accent), (11, self.theme.panel), (7, own_colour)):
                frame.dots(x[at], y[at], diameter_px, colour)

    def _draw_diagonal(self, frame: Frame) -> None:
        low, high = frame.x.value(0), min(frame.x.value(frame.width), frame.y.value(0))
        start, end = ((frame.x.pixel(time_ns), frame.y.pixel(time_ns)) for time_ns in (low, high))
        frame.line(start, end, self.theme.muted, dashed=True)

    def tip_at(self, point: QPointF) -> str:
        nearest = self._nearest(point)
        return "" if nearest is None else transaction_tip(self.result, nearest)

    def click(self, point: QPointF) -> None:
        nearest = self._nearest(point)
        self._selection.select(transaction=None if nearest is None else self.result.trace.transactions.id[nearest])

    def _points(self) -> tuple[Floats, Floats]:
        table = self.result.trace.transactions
        return self.x_scale.pixels(table.formula_ns), self.y_scale.pixels(table.total_ns)

    def _nearest(self, point: QPointF) -> int | None:
        x, y = self._points()
        distance_px = np.hypot(x - point.x(), y - point.y())
        distance_px[self.result.is_barrier] = np.inf
        return int(distance_px.argmin()) if distance_px.min() <= _REACH_PX else None


class SlowdownPlot(Plot):
    result: Result
    distribution: Distribution

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(theme, Axis("bottom", format_slowdown), Axis("left", least_step=1, width_px=44))
        self.bottom.tick_px, self.left.caption = 30, "count"
        self.focus = Focus()
        self._selection = selection

    def set_result(self, result: Result) -> None:
        self.result, self.focus = result, Focus()
        self.distribution = distribution_of(result.slowdowns, _BINS, result.is_barrier)
        edges = self.distribution.edges
        self.bottom.log = self.distribution.log
        self.set_ranges((edges[0], edges[-1]), (0, self.distribution.counts().max() * 1.2))
        self.set_message("")

    def draw(self, frame: Frame) -> None:
        self.draw_grid(frame, upright=False)
        edges = frame.x.pixels(self.distribution.edges)
        waited = np.arange(len(edges) - 1) > 0
        for among, strength in ((None, 0.25), (self.focus.through, 1.0)):
            counts = self.distribution.counts(among)
            top = np.minimum(frame.y.pixels(counts), frame.height - 3)
            for kind, (_, colour) in zip((~waited, waited), delay_entries(self.theme), strict=True):
                bins = np.flatnonzero(kind & (counts > 0))
                shade = blended(colour, self.theme.panel, strength)
                frame.fill(edges[bins], top[bins], edges[bins + 1] - 1, frame.height - 1, shade)
        if (chosen := self.focus.transaction) is not None and not self.result.is_barrier[chosen]:
            own = self.distribution.bin_of[chosen]
            middle = (edges[own] + edges[own + 1] - 1) / 2
            text = format_slowdown(self.result.slowdowns[chosen])
            frame.fill(middle - 1, 15, middle + 1, frame.height, self.theme.accent)
            frame.text(middle - frame.text_width(text) / 2 - 2, 7, text, self.theme.accent, self.theme.panel)

    def tip_at(self, point: QPointF) -> str:
        if not (members := self._members_at(point)):
            return ""
        own, edges = self.distribution.bin_of[members[0]], self.distribution.edges
        span = f"{format_slowdown(edges[own])} to {format_slowdown(edges[own + 1])} formula" if own else "On formula"
        share = len(members) / self.distribution.counts().sum()
        return tooltip(span, f"{counted(len(members), 'transaction')} ({share:.0%})", "Click to step through them")

    def click(self, point: QPointF) -> None:
        if not (members := self._members_at(point)):
            self._selection.select()
            return
        chosen = self.focus.transaction
        following = members[(members.index(chosen) + 1) % len(members) if chosen in members else 0]
        self._selection.select(transaction=self.result.trace.transactions.id[following])

    def _members_at(self, point: QPointF) -> list[int]:
        """The transactions of the bar at a point, the slowest first."""
        own = np.searchsorted(self.distribution.edges, self.x_scale.value(point.x())) - 1
        members = np.flatnonzero((self.distribution.bin_of == own) & (own >= 0))
        return list(members[np.argsort(-self.result.slowdowns[members], kind="stable")].tolist())
