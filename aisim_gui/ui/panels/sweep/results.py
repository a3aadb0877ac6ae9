"""A sweep's results: the answer in one line, the curves, and a table of the points or a heat map."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QVBoxLayout, QWidget

from aisim_gui.experiments.sweeps.sweep import Sweep
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.core.units import format_time
from aisim_gui.spec.topology.parameter_text import change_text
from aisim_gui.ui.charts.axes import NamedAxis
from aisim_gui.ui.charts.grid_painter import Cell, Grid, GridColumn, GridRow
from aisim_gui.ui.charts.grid_view import GridView
from aisim_gui.ui.charts.header import Header, small_button, with_header
from aisim_gui.ui.charts.heat_plot import HeatMap, HeatPlot
from aisim_gui.ui.charts.line_plot import ChartLine, LinePlot
from aisim_gui.ui.widgets.basic import ElidedLabel, tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, ramp_colour

_METRICS = {"makespan_ns": "Makespan", "mean_latency_ns": "Mean latency"}
_MAX_CURVES = 12
_MAX_TABLE_ROWS = 1000


class _SweepFigure:
    """Gives a plot's figure the sweep's title, and its points as data."""

    heading = "", ""
    sweep: Sweep | None = None

    def figure_heading(self) -> tuple[str, str]:
        return self.heading

    def figure_data(self) -> FigureData:
        if (sweep := self.sweep) is None:
            return (), ()
        rows = (
            (
                *(change.rpartition("=")[2] for change in point.set),
                point.makespan_ns,
                point.mean_latency_ns,
                point.error,
            )
            for _, point in sorted(sweep.points.items())
        )
        return (*(axis.parameter for axis in sweep.axes), *_METRICS, "error"), rows


class _Curves(_SweepFigure, LinePlot):
    pass


class _Heat(_SweepFigure, HeatPlot):
    pass


class SweepResults(QWidget):
    chosen = Signal(int)  # the position of a point
    metric_changed = Signal()

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._metric, self._names = "makespan_ns", NamedAxis("bottom")
        self.answer, self.curves, self.heat = ElidedLabel("title"), _Curves(theme, self._names), _Heat(theme)
        self.table = GridView(theme, lambda row, _: self._tip(row) if row >= 0 else "", by_row=True)
        self.metrics = {
            key: small_button(text, f"Plot each run's {text.lower()}", partial(self._choose_metric, key), True)
            for key, text in _METRICS.items()
        }
        self.headers = Header(after=list(self.metrics.values())), Header()
        self._heat_column = with_header(self.headers[1], self.heat)
        self.answer.setContentsMargins(6, 4, 0, 2)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 3, 0, 6)
        layout.addWidget(self.answer)
        layout.addWidget(with_header(self.headers[0], self.curves), 3)
        layout.addWidget(self._heat_column, 2)
        layout.addWidget(self.table, 2)
        self.curves.chosen.connect(lambda line, point: self.chosen.emit(self._position(point, line)))
        self.heat.chosen.connect(lambda row, column: self.chosen.emit(self._position(column, row)))
        self.table.clicked.connect(lambda row, _: self.chosen.emit(row) if row >= 0 else None)

    def set_theme(self, theme: Theme) -> None:
        self.curves.set_theme(theme)
        self.heat.set_theme(theme)

    def show_message(self, message: str) -> None:
        self.curves.sweep = self.heat.sweep = None
        for widget in (self.answer, self.headers[0], self._heat_column, self.table):
            widget.hide()
        self.curves.set_message(message)

    def show_sweep(self, sweep: Sweep, as_saved: Sweep | None, labels: Sequence[str], applied: int | None) -> None:
        """Show a sweep, whose axes have these `labels`. `applied` is the point that the open run has the values of."""
        self.curves.sweep = self.heat.sweep = sweep
        times_ns, has_rows = self._times_ns(sweep), len(sweep.axes) > 1
        columns = [_value_in(f"{sweep.axes[0].parameter}={value}") for value in sweep.axes[0].values]
        rows = [", ".join(map(_value_in, sweep.changes_at(row)[1:])) for row in range(len(times_ns))]
        marked = None if applied is None else divmod(applied, len(rows))[::-1]
        self.curves.ringed = self.heat.chosen_cell = (marked[0], marked[1]) if marked else None
        for widget, is_shown in ((self._heat_column, has_rows), (self.table, not has_rows)):
            widget.setVisible(is_shown)
        for widget in (self.answer, self.headers[0]):
            widget.show()
        for key, button in self.metrics.items():
            button.setChecked(key == self._metric)
        self.answer.setText(answer := self._answer(sweep, times_ns.T.ravel(), labels))
        title, down = f"{_METRICS[self._metric]} against {labels[0]}", ", ".join(labels[1:])
        self.curves.heading = self.heat.heading = title + f" and {down}" * has_rows, answer
        self._names.title = self.heat.bottom.title = labels[0]
        self.curves.left.title, self.heat.left.title = _METRICS[self._metric], down
        self._names.set_names(columns)
        self.headers[0].set_text(title, "" if has_rows else "click a point to apply it")
        self._show_curves(times_ns, self._times_ns(as_saved) if as_saved else None, rows)
        if has_rows:
            self.heat.show_heat(heat := HeatMap(times_ns, rows, columns, format_time, self._tip_at))
            self.headers[1].set_text("", f"rows: {down} · columns: {labels[0]} · click a cell to apply it")
            self.headers[1].legend.set_entries(heat.legend(self.heat.theme))
        else:
            self.table.show_grid(self._grid(sweep, labels[0], columns, times_ns[0]), self.curves.theme)
            self.table.choose(*([(applied, 0)] if applied is not None and applied < _MAX_TABLE_ROWS else []))

    def _show_curves(self, times_ns: Floats, saved_ns: Floats | None, rows: Sequence[str]) -> None:
        theme, shown_ns, across = self.curves.theme, times_ns[:_MAX_CURVES], np.arange(times_ns.shape[1], dtype=float)
        colours = [ramp_colour(theme.series_ramp, row / max(len(shown_ns) - 1, 1)) for row in range(len(shown_ns))]
        lines = [ChartLine(across, curve_ns, colour) for curve_ns, colour in zip(shown_ns, colours, strict=True)]
        legend = [(row, colour.name()) for row, colour in zip(rows, colours, strict=False) if row]
        if saved_ns is not None and not np.allclose(saved_ns[:_MAX_CURVES], shown_ns, rtol=1e-6, equal_nan=True):
            lines += [
                ChartLine(across, curve_ns, QColor(theme.muted), guide=True) for curve_ns in saved_ns[:_MAX_CURVES]
            ]
            legend.append(("as saved by another version", theme.muted))
        self.curves.show_lines(lines, (-0.4, len(across) - 0.6), self._tip_at)
        self.headers[0].legend.set_entries(legend)

    def _grid(self, sweep: Sweep, label: str, values: Sequence[str], times_ns: Floats) -> Grid:
        known_ns = times_ns[~np.isnan(times_ns)]
        best_ns, colour, rows = known_ns.min(initial=np.inf), self.curves.theme.series_ramp[0], []
        for position, value in enumerate(values[:_MAX_TABLE_ROWS]):
            point, time_ns = sweep.points.get(position), times_ns[position]
            if point is None or point.error:
                cause = Cell(point.error or "", tone="error") if point else Cell("not run yet", tone="muted")
                rows.append(GridRow([Cell(value), Cell("–"), Cell("–"), Cell("–"), cause]))
                continue
            times = [
                Cell(format_time(getattr(point, key), 4), best=key == self._metric and bool(time_ns == best_ns))
                for key in _METRICS
            ]
            ratio = Cell(f"{time_ns / best_ns:.2f}×" if best_ns else "–", tone="muted")
            rows.append(GridRow([Cell(value), *times, ratio, Cell(bar=(time_ns / (known_ns.max() or 1), colour))]))
        titles = (*_METRICS.values(), "Over the best")
        return Grid(
            [
                GridColumn(label, least_px=170),
                *(GridColumn(each, least_px=105, stretch=0.3) for each in titles),
                GridColumn("", stretch=4),
            ],
            rows,
        )

    def _answer(self, sweep: Sweep, in_order_ns: Floats, labels: Sequence[str]) -> str:
        if np.isnan(in_order_ns).all():
            return "No point could run" if sweep.done == sweep.size else "No point has run yet"
        best = int(np.nanargmin(in_order_ns))
        best_ns, worst_ns = in_order_ns[best], np.nanmax(in_order_ns)
        if worst_ns <= best_ns * (1 + 1e-9) and sweep.done > 1:
            return f"{_METRICS[self._metric]} is {format_time(best_ns, 4)} at every point that ran"
        values = " and ".join(
            f"{label} = {_value_in(change)}" for label, change in zip(labels, sweep.changes_at(best), strict=True)
        )
        return f"From {format_time(best_ns, 4)} at {values}, up to {format_time(worst_ns, 4)}"

    def _choose_metric(self, metric: str) -> None:
        self._metric = metric
        self.metric_changed.emit()

    def _times_ns(self, sweep: Sweep) -> Floats:
        """Return the chosen metric with a row for each curve. A point that failed or has not run is NaN."""
        in_order_ns = np.full(sweep.size, np.nan)
        for position, point in sweep.points.items():
            in_order_ns[position] = np.nan if point.error else getattr(point, self._metric)
        return in_order_ns.reshape(len(sweep.axes[0].values), -1).T

    def _position(self, first: int, second: int) -> int:
        sweep = self.curves.sweep
        return first * (sweep.size // len(sweep.axes[0].values)) + second if sweep else 0

    def _tip_at(self, second: int, first: int) -> str:
        return self._tip(self._position(first, second))

    def _tip(self, position: int) -> str:
        if (sweep := self.curves.sweep) is None:
            return ""
        point = sweep.points.get(position)
        time_ns = getattr(point, self._metric, None)
        title = format_time(time_ns, 4) if time_ns is not None else "Failed" if point else "Not run yet"
        remark = (point and point.error) or "Click to apply these values"
        return tooltip(title, *map(change_text, sweep.changes_at(position)), remark)


def _value_in(change: str) -> str:
    return change_text(change).rpartition("=")[2]
