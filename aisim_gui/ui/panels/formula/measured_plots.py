"""Two plots of simulated and formula times against measured times: a scatter plot and a histogram of errors."""

import numpy as np
from PySide6.QtCore import QPointF

from aisim_gui.analysis.metrics.measured import ErrorBins, MeasuredComparison, Measurements, error_bins, format_error
from aisim_gui.analysis.metrics.slowdown import following
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Flags, Floats
from aisim_gui.spec.core.units import counted, significant
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.axes import Axis, TimeAxis
from aisim_gui.ui.charts.histogram import bin_at, count_axis, draw_bars, draw_marker
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.panels.focus import Focus, chosen_end_and_core, lit_ends
from aisim_gui.ui.panels.measured_text import comparison_data, comparison_entries, core_tip
from aisim_gui.ui.panels.result_text import transaction_tip
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, blended, translucent

_HIT_RADIUS_PX = 9
_MANY_POINTS = 100


class _ComparisonPlot(Plot):
    """The base class of both plots. It shows the rows of `compared`, which are a run's cores or its measured ends."""

    result: Result
    measured: Measurements
    compared: MeasuredComparison

    def __init__(self, selection: Selection, theme: Theme, bottom: Axis, left: Axis) -> None:
        super().__init__(theme, bottom, left)
        self.chosen: int | None = None
        self.lit: Flags = np.zeros(0, dtype=np.bool_)
        self._selection = selection
        self._per_core = False

    def compare(self, result: Result, measured: Measurements, per_core: bool) -> None:
        self.result, self.measured, self._per_core = result, measured, per_core
        self.compared = measured.cores if per_core else measured.ends
        self.set_focus(Focus())
        self.set_message("")

    def set_focus(self, focus: Focus) -> None:
        lit = lit_ends(self.result, self.measured, focus)
        end, core = chosen_end_and_core(self.result, self.measured, focus)
        self.lit, self.chosen = (self.measured.cores_with(lit), core) if self._per_core else (lit, end)
        self.redraw()

    def figure_data(self) -> FigureData:
        return comparison_data(self.result, self.compared)

    def figure_legend(self, theme: Theme) -> list[tuple[str, str]]:
        return comparison_entries(theme)[1:]

    def _select(self, row: int | None) -> None:
        if row is None:
            self._selection.select()
        elif self._per_core and self.compared.core[row] >= 0:
            self._selection.select(place=int(self.compared.core[row]))
        else:
            self._selection.select(transaction=self.result.trace.transactions.id[self.compared.transaction[row]])


class MeasuredScatter(_ComparisonPlot):
    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(selection, theme, TimeAxis(), TimeAxis("left"))
        self.bottom.caption, self.left.caption = "measured", "model"

    def compare(self, result: Result, measured: Measurements, per_core: bool) -> None:
        super().compare(result, measured, per_core)
        compared = self.compared
        measured_ns = np.maximum(compared.measured_ns, 0)
        low_ns, max_measured_ns = min(measured_ns.min(), compared.formula_ns.min()), measured_ns.max() or 1.0
        high_ns = max(max_measured_ns, compared.simulated_ns.max())
        # Cores end close together, and axes from zero would crowd them into a corner.
        low_ns = 0.0 if low_ns < high_ns / 2 else low_ns - 0.1 * (high_ns - low_ns) - 0.01 * high_ns
        margin_ns = 0.2 * (high_ns - low_ns)
        self.set_ranges((low_ns, max_measured_ns + margin_ns), (low_ns, high_ns + margin_ns))

    def draw(self, frame: Frame) -> None:
        theme, (x, simulated, formula) = self.theme, self._points()
        self.draw_grid(frame)
        top = frame.y.pixel(frame.x.last)
        frame.line((0, frame.height), (frame.width, top), theme.measured)
        diameter_px = 7 if len(x) < _MANY_POINTS else 5
        for each, opacity in ((~self.lit, 0.15), (self.lit, 0.85)):
            for y, colour in ((formula, theme.ghost), (simulated, theme.simulated)):
                frame.dots(x[each], y[each], diameter_px, translucent(colour, opacity))
        tip_x, tip_y = frame.width - 8, top + (frame.height - top) * 8 / frame.width
        frame.diamonds(np.array([tip_x]), np.array([tip_y]), 9, theme.measured, theme.panel)
        frame.text(tip_x - frame.text_width("hardware") - 24, max(tip_y - 4, 7), "hardware", theme.measured)
        if self.chosen is not None:
            at = [self.chosen]
            hardware = frame.y.pixels(np.maximum(self.compared.measured_ns[at], 0))
            heights = np.concatenate([hardware, simulated[at], formula[at]])
            frame.line((x[self.chosen], heights.min()), (x[self.chosen], heights.max()), theme.accent)
            frame.ringed_dots(x[at], formula[at], theme.ghost, theme)
            frame.ringed_dots(x[at], simulated[at], theme.simulated, theme)
            frame.diamonds(x[at], hardware, 11, theme.measured, theme.panel)

    def tip_at(self, point: QPointF) -> str:
        if (row := self._nearest(point)) is None:
            return ""
        if self._per_core:
            return core_tip(self.result, self.measured, row)
        return transaction_tip(self.result, int(self.compared.transaction[row]))

    def click(self, point: QPointF) -> None:
        self._select(self._nearest(point))

    def _points(self) -> tuple[Floats, Floats, Floats]:
        compared, y = self.compared, self.y_scale
        x = self.x_scale.pixels(np.maximum(compared.measured_ns, 0))
        return x, y.pixels(compared.simulated_ns), y.pixels(compared.formula_ns)

    def _nearest(self, point: QPointF) -> int | None:
        x, simulated, formula = self._points()
        distance_px = np.hypot(x - point.x(), np.minimum(np.abs(simulated - point.y()), np.abs(formula - point.y())))
        return int(distance_px.argmin()) if distance_px.min() <= _HIT_RADIUS_PX else None


def _format_percent(share: float, digits: int = 3) -> str:
    return f"{'+' if share > 0 else '−'}{significant(abs(share) * 100, digits)}%"


class ErrorPlot(_ComparisonPlot):
    """A histogram of the simulation's errors, drawn in front of the formula's errors."""

    bins: ErrorBins

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(selection, theme, Axis("bottom", _format_percent), count_axis())
        self.bottom.tick_px, self.bottom.title = 40, "Error against the measured time"

    def compare(self, result: Result, measured: Measurements, per_core: bool) -> None:
        super().compare(result, measured, per_core)
        bins = self.bins = error_bins(self.compared)
        max_count = max(bins.counts(bins.simulated).max(), bins.counts(bins.formula).max(), 1)
        self.set_ranges((bins.edges[0], bins.edges[-1]), (0, max_count * 1.25))

    def draw(self, frame: Frame) -> None:
        theme, bins, edges = self.theme, self.bins, frame.x.pixels(self.bins.edges)
        self.draw_grid(frame, vertical=False)
        # The simulation's bars are the narrower, so that the formula's show behind them.
        for bin_of, colour, inset in ((bins.formula, theme.ghost, 0.0), (bins.simulated, theme.simulated, 0.16)):
            inset_px = round(inset * (edges[1] - edges[0]))
            for among, strength in ((bin_of, 0.25), (bin_of[self.lit], 1.0 if inset else 0.7)):
                draw_bars(frame, edges, bins.counts(among), blended(colour, theme.panel, strength), inset_px)
        zero = round(frame.x.pixel(0))
        frame.fill(zero - 1, 6, zero, frame.height, theme.measured)
        frame.diamonds(np.array([zero - 0.5]), np.array([6.0]), 9, theme.measured, theme.panel)
        frame.text(2, 7, "too fast", theme.muted)
        frame.text(frame.width, 7, "too slow", theme.muted)
        if self.chosen is not None and (chosen_bin := bins.simulated[self.chosen]) >= 0:
            text = format_error(self.compared.error[self.chosen])
            draw_marker(frame, edges, chosen_bin, text, theme, text_px=21, line_px=28)

    def tip_at(self, point: QPointF) -> str:
        index, bins = self._bin_at(point), self.bins
        simulated, formula = (int((bin_of == index).sum()) for bin_of in (bins.simulated, bins.formula))
        if index is None or not simulated + formula:
            return ""
        low, high = map(_format_percent, bins.edges[index : index + 2])
        span = (
            f"below {high}" if index == 0 else f"{low} or more" if index == len(bins.edges) - 2 else f"{low} to {high}"
        )
        noun = "core" if self._per_core else self.measured.noun
        return tooltip(
            f"Error {span}",
            f"simulated: {counted(simulated, noun)}",
            f"formula: {counted(formula, noun)}",
            f"Click to select each of the simulated {noun}s in turn" if simulated else "",
        )

    def click(self, point: QPointF) -> None:
        self._select(following(self.bins.simulated == self._bin_at(point), np.abs(self.compared.error), self.chosen))

    def _bin_at(self, point: QPointF) -> int | None:
        return bin_at(self.bins.edges, self.x_scale.value(point.x()))
