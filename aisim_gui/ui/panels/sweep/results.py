"""A sweep's results: the answer in one line, the curves, and a table of the points or a heat map."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QVBoxLayout, QWidget

from aisim_gui.experiments.sweeps.sweep import Sweep
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.core.units import format_energy, format_time
from aisim_gui.spec.topology.parameter_text import change_text
from aisim_gui.ui.charts.axes import Axis, NamedAxis
from aisim_gui.ui.charts.grid_painter import Cell, Grid, GridColumn, GridRow
from aisim_gui.ui.charts.grid_view import GridView
from aisim_gui.ui.charts.header import Header, small_button, with_header
from aisim_gui.ui.charts.heat_plot import HeatMap, HeatPlot
from aisim_gui.ui.charts.line_plot import ChartLine, LinePlot
from aisim_gui.ui.widgets.basic import ElidedLabel, tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, ramp_colour

_ENERGY = "energy_pj"
_TIMES = {"makespan_ns": "Makespan", "mean_latency_ns": "Mean latency"}
_METRICS = _TIMES | {_ENERGY: "Energy"}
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
        has_energy = _has_energy(sweep)
        rows = (
            (
                *(change.rpartition("=")[2] for change in point.set),
                point.makespan_ns,
                point.mean_latency_ns,
                point.error,
                *(point.energy_pj, point.energy_is_partial) * has_energy,
            )
            for _, point in sorted(sweep.points.items())
        )
        energy = (_ENERGY, "energy_is_partial") * has_energy
        return (*(axis.parameter for axis in sweep.axes), *_TIMES, "error", *energy), rows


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
        self.answer, self.heat = ElidedLabel("title"), _Heat(theme)
        self.curves = _Curves(theme, self._names, Axis("left", self._write))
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
        self.metrics[_ENERGY].setVisible(has_energy := _has_energy(sweep))
        if self._metric == _ENERGY and not has_energy and any(not each.error for each in sweep.points.values()):
            self._metric = "makespan_ns"
        amounts, has_rows = self._amounts(sweep), len(sweep.axes) > 1
        columns = [_value_in(f"{sweep.axes[0].parameter}={value}") for value in sweep.axes[0].values]
        rows = [", ".join(map(_value_in, sweep.changes_at(row)[1:])) for row in range(len(amounts))]
        marked = None if applied is None else divmod(applied, len(rows))[::-1]
        self.curves.ringed = self.heat.chosen_cell = (marked[0], marked[1]) if marked else None
        for widget, is_shown in ((self._heat_column, has_rows), (self.table, not has_rows)):
            widget.setVisible(is_shown)
        for widget in (self.answer, self.headers[0]):
            widget.show()
        for key, button in self.metrics.items():
            button.setChecked(key == self._metric)
        is_partial = self._metric == _ENERGY and any(point.energy_is_partial for point in sweep.points.values())
        answer = self._answer(sweep, amounts.T.ravel(), labels) + " (partial: some parts have no figure)" * is_partial
        self.answer.setText(answer)
        title, down = f"{_METRICS[self._metric]} against {labels[0]}", ", ".join(labels[1:])
        self.curves.heading = self.heat.heading = title + f" and {down}" * has_rows, answer
        self._names.title = self.heat.bottom.title = labels[0]
        self.curves.left.title, self.heat.left.title = _METRICS[self._metric], down
        self.curves.left.suffix = self._metric.rpartition("_")[2]
        self._names.set_names(columns)
        self.headers[0].set_text(title, "" if has_rows else "click a point to apply it")
        self._show_curves(amounts, self._amounts(as_saved) if as_saved else None, rows)
        if has_rows:
            quantity = "Energy" if self._metric == _ENERGY else "Time"
            self.heat.show_heat(heat := HeatMap(amounts, rows, columns, self._write, self._tip_at, quantity))
            self.headers[1].set_text("", f"rows: {down} · columns: {labels[0]} · click a cell to apply it")
            self.headers[1].legend.set_entries(heat.legend(self.heat.theme))
        else:
            self.table.show_grid(self._grid(sweep, labels[0], columns, amounts[0]), self.curves.theme)
            self.table.choose(*([(applied, 0)] if applied is not None and applied < _MAX_TABLE_ROWS else []))

    def _show_curves(self, amounts: Floats, saved: Floats | None, rows: Sequence[str]) -> None:
        theme, shown, across = self.curves.theme, amounts[:_MAX_CURVES], np.arange(amounts.shape[1], dtype=float)
        colours = [ramp_colour(theme.series_ramp, row / max(len(shown) - 1, 1)) for row in range(len(shown))]
        lines = [ChartLine(across, curve, colour) for curve, colour in zip(shown, colours, strict=True)]
        legend = [(row, colour.name()) for row, colour in zip(rows, colours, strict=False) if row]
        if saved is not None and not np.allclose(saved[:_MAX_CURVES], shown, rtol=1e-6, equal_nan=True):
            lines += [ChartLine(across, curve, QColor(theme.muted), guide=True) for curve in saved[:_MAX_CURVES]]
            legend.append(("as saved by another version", theme.muted))
        self.curves.show_lines(lines, (-0.4, len(across) - 0.6), self._tip_at)
        self.headers[0].legend.set_entries(legend)

    def _grid(self, sweep: Sweep, label: str, values: Sequence[str], amounts: Floats) -> Grid:
        known, metrics = amounts[~np.isnan(amounts)], _METRICS if _has_energy(sweep) else _TIMES
        best, colour, rows = known.min(initial=np.inf), self.curves.theme.series_ramp[0], []
        for position, value in enumerate(values[:_MAX_TABLE_ROWS]):
            point, amount = sweep.points.get(position), amounts[position]
            if point is None or point.error:
                cause = Cell(point.error or "", tone="error") if point else Cell("not run yet", tone="muted")
                rows.append(GridRow([Cell(value), *[Cell("–")] * (len(metrics) + 1), cause]))
                continue
            texts = {key: format_time(getattr(point, key), 4) for key in _TIMES} | {_ENERGY: point.energy_text}
            cells = [Cell(texts[key], best=key == self._metric and bool(amount == best)) for key in metrics]
            ratio = Cell(f"{amount / best:.2f}×" if best else "–", tone="muted")
            rows.append(GridRow([Cell(value), *cells, ratio, Cell(bar=(amount / (known.max() or 1), colour))]))
        titles = (*metrics.values(), "Over the best")
        return Grid(
            [
                GridColumn(label, least_px=170),
                *(GridColumn(each, least_px=105, stretch=0.3) for each in titles),
                GridColumn("", stretch=4),
            ],
            rows,
        )

    def _answer(self, sweep: Sweep, in_order: Floats, labels: Sequence[str]) -> str:
        if np.isnan(in_order).all():
            return "No point could run" if sweep.done == sweep.size else "No point has run yet"
        position = int(np.nanargmin(in_order))
        best, worst = in_order[position], np.nanmax(in_order)
        if worst <= best * (1 + 1e-9) and sweep.done > 1:
            return f"{_METRICS[self._metric]} is {self._write(best, 4)} at every point that ran"
        values = " and ".join(
            f"{label} = {_value_in(change)}" for label, change in zip(labels, sweep.changes_at(position), strict=True)
        )
        return f"From {self._write(best, 4)} at {values}, up to {self._write(worst, 4)}"

    def _write(self, amount: float, digits: int = 3) -> str:
        return format_energy(amount, digits) if self._metric == _ENERGY else format_time(amount, digits)

    def _choose_metric(self, metric: str) -> None:
        self._metric = metric
        self.metric_changed.emit()

    def _amounts(self, sweep: Sweep) -> Floats:
        """Return the chosen metric with a row for each curve. A point that failed or has not run is NaN."""
        in_order = np.full(sweep.size, np.nan)
        for position, point in sweep.points.items():
            in_order[position] = getattr(point, self._metric)  # None becomes NaN
        return in_order.reshape(len(sweep.axes[0].values), -1).T

    def _position(self, first: int, second: int) -> int:
        sweep = self.curves.sweep
        return first * (sweep.size // len(sweep.axes[0].values)) + second if sweep else 0

    def _tip_at(self, second: int, first: int) -> str:
        return self._tip(self._position(first, second))

    def _tip(self, position: int) -> str:
        if (sweep := self.curves.sweep) is None:
            return ""
        point = sweep.points.get(position)
        amount = getattr(point, self._metric, None)
        title = self._write(amount, 4) if amount is not None else "Failed" if point else "Not run yet"
        remark = (point and point.error) or "Click to apply these values"
        return tooltip(title, *map(change_text, sweep.changes_at(position)), remark)


def _has_energy(sweep: Sweep) -> bool:
    return any(point.energy_pj is not None for point in sweep.points.values())


def _value_in(change: str) -> str:
    return change_text(change).rpartition("=")[2]
