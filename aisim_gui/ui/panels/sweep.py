"""The Sweep panel, which runs the workload over a range of values of one or two parameters."""

from functools import partial

import numpy as np
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QComboBox, QGridLayout, QLineEdit, QProgressBar, QPushButton, QWidget

from aisim_gui.experiments.sweeps.sweep import Axis, Sweep
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.units import format_time
from aisim_gui.spec.topology.overrides import PARAMETERS
from aisim_gui.spec.topology.parameter_text import change_text, value_text
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.axes import NamedAxis
from aisim_gui.ui.charts.header import Header, side_by_side, small_button, with_header
from aisim_gui.ui.charts.heat_plot import HeatMap, HeatPlot
from aisim_gui.ui.charts.line_plot import ChartLine, LinePlot
from aisim_gui.ui.widgets.basic import debounced, format_cause, text_label, tooltip
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.theme import Theme, ramp_colour
from aisim_gui.viewmodel.sweep import SweepModel

_METRICS = {"makespan_ns": "Makespan", "mean_latency_ns": "Mean latency"}
_MAX_CURVES = 12
_EMPTY_MESSAGE = "Choose a parameter and its values, and press Sweep. Then click a point to open its run."
_STALE_MESSAGE = "The sweep has not run on the current chip and workload yet."


class SweepPanel(Panel):
    def __init__(self, model: SweepModel, selection: Selection, theme: Theme) -> None:
        super().__init__()
        self.model, self._selection, self._metric = model, selection, "makespan_ns"
        self._followed: Sweep | None = None
        self._axes_shown: tuple[Axis, ...] = ()
        self._is_opening = False
        self._suggestions: dict[str, str] = {}
        self.parameters, self.values = [QComboBox(editable=True) for _ in range(2)], [QLineEdit() for _ in range(2)]
        self.button, self.progress = QPushButton("Sweep"), QProgressBar(textVisible=False)
        self.status = text_label(role="muted", wrap=True)
        self._names = NamedAxis("bottom")
        self.curves, self.heat = LinePlot(theme, self._names), HeatPlot(theme)
        self.metrics = {
            key: small_button(text, f"Plot each run's {text.lower()}", partial(self._choose_metric, key), True)
            for key, text in _METRICS.items()
        }
        self.headers = Header(list(self.metrics.values())), Header()
        self._heat_column = with_header(self.headers[1], self.heat)
        self._draw_soon = debounced(self, self._draw, throttle=True)
        self._lay_out()
        self.button.clicked.connect(self._start_or_stop)
        for parameter, values in zip(self.parameters, self.values, strict=True):
            parameter.textActivated.connect(
                lambda text, values=values: values.setText(self._suggestions.get(text, values.text()))
            )
            parameter.editTextChanged.connect(self._show_state)
            values.textChanged.connect(self._show_state)
            values.returnPressed.connect(self._start_or_stop)
        self.curves.chosen.connect(lambda line, point: self._open(point, line))
        self.heat.chosen.connect(lambda row, column: self._open(column, row))
        model.inputs_ready.connect(self._follow_inputs)
        model.started.connect(self._draw)
        model.refused.connect(lambda: self._show_problem(model.problem))
        for event in (model.workload_changed, model.design_changed, selection.changed):
            event.connect(self._draw_soon)
        model.design_changed.connect(self._follow_design)

    @property
    def busy(self) -> bool:
        return self.model.busy

    def set_theme(self, theme: Theme) -> None:
        self.curves.set_theme(theme)
        self.heat.set_theme(theme)
        self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._follow_inputs()

    def _lay_out(self) -> None:
        card = QWidget()
        card.setFixedWidth(330)
        grid = QGridLayout(card)
        grid.setContentsMargins(4, 3, 0, 0)
        grid.setVerticalSpacing(4)
        for number, (label, hint) in enumerate((("Vary", "GLOB:key"), ("And", "optional second parameter"))):
            parameter, values = self.parameters[number], self.values[number]
            parameter.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            parameter.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            parameter.setAccessibleName(f"Parameter {number + 1}")
            values.setAccessibleName(f"Values {number + 1}")
            values.setPlaceholderText("comma-separated values")
            if field := parameter.lineEdit():
                field.setPlaceholderText(hint)
            grid.addWidget(text_label(label, "muted"), 2 * number, 0)
            grid.addWidget(parameter, 2 * number, 1, 1, 2)
            grid.addWidget(values, 2 * number + 1, 1, 1, 2)
        self.button.setProperty("role", "primary")
        grid.addWidget(self.progress, 4, 1)
        grid.addWidget(self.button, 4, 2)
        grid.addWidget(self.status, 5, 0, 1, 3)
        grid.setColumnStretch(1, 1)
        grid.setRowStretch(6, 1)
        side_by_side(self, (card, 0), (with_header(self.headers[0], self.curves), 1), (self._heat_column, 1))

    def _axes(self) -> tuple[Axis, ...]:
        """Parse the form into axes. Raises InputError."""
        rows = zip(self.parameters, self.values, strict=True)
        return tuple(
            Axis.parse(f"{parameter.currentText()}={values.text()}")
            for parameter, values in rows
            if parameter.currentText().strip()
        )

    def _unfinished(self) -> Sweep | None:
        """Return the model's sweep, if the form describes it and some of its points have not run."""
        try:
            return (
                sweep
                if (sweep := self.model.sweep) and sweep.done < sweep.size and sweep.axes == self._axes()
                else None
            )
        except InputError:
            return None

    def _start_or_stop(self) -> None:
        if self.busy:
            self.model.stop()
            self._show_state()
            return
        try:
            if not (axes := self._axes()):
                raise InputError(Problem("", 0, "", "choose a parameter to vary"))
            self._start(axes)
        except InputError as error:
            self._show_problem(error.problems[0])

    def _follow_inputs(self) -> None:
        """Restart a sweep whose chip or workload has changed, once the changed workload has run."""
        self._draw()
        if self.isVisible() and self.model.is_outdated:
            self._start(self.model.axes)

    def _start(self, axes: tuple[Axis, ...]) -> None:
        """Start or resume the sweep. Raises InputError."""
        self.model.start(axes)
        if self.model.is_checking:
            self._show_state()

    def _show_problem(self, problem: Problem | None) -> None:
        self._show_state()
        if problem:
            self.status.setText(format_cause(problem))

    def _choose_metric(self, metric: str) -> None:
        self._metric = metric
        self._draw()

    def _position(self, sweep: Sweep, first: int, second: int) -> int:
        return first * (sweep.size // len(sweep.axes[0].values)) + second

    def _open(self, first: int, second: int) -> None:
        if sweep := self.model.sweep:
            self.curves.ringed, self.heat.chosen_cell, self._is_opening = (second, first), (second, first), True
            self.curves.redraw()
            self.model.open_point(sweep, self._position(sweep, first, second))

    def _follow_design(self) -> None:
        """Clear the marked point when the chip changes, unless opening that point made the change."""
        if not self._is_opening:
            self.curves.ringed = self.heat.chosen_cell = None
        self._is_opening = False

    def _tip(self, sweep: Sweep, second: int, first: int) -> str:
        position = self._position(sweep, first, second)
        point = sweep.points.get(position)
        time_ns = getattr(point, self._metric, None)
        title = format_time(time_ns, 4) if time_ns is not None else "Failed" if point else "Not run yet"
        return tooltip(
            title, *map(change_text, sweep.changes_at(position)), (point and point.error) or "Click to open this run"
        )

    def _show_state(self) -> None:
        sweep = self.model.sweep
        self.button.setText("Cancel" if self.busy else "Resume" if self._unfinished() else "Sweep")
        self.progress.setRange(0, sweep.size if sweep else 1)
        self.progress.setValue(sweep.done if sweep else 0)
        failed = [point.error for point in sweep.points.values() if point.error] if sweep else []
        failures = f"; {len(failed):,} failed: {failed[0]}" if failed else ""
        failures += f"; stopped: {sweep.failure}" if sweep and sweep.failure else ""
        self.status.setText(f"{sweep.done:,} of {sweep.size:,} points{failures}" if sweep else "")

    def _suggest_parameters(self) -> None:
        offered = self.model.suggestions(self._selection.place)
        if offered != self._suggestions:
            was_offered, self._suggestions = self._suggestions, offered
            for number, (parameter, values) in enumerate(zip(self.parameters, self.values, strict=True)):
                text = parameter.currentText()
                if number == 0 and not self.model.axes and values.text() == was_offered.get(text, "") and offered:
                    text = text if text in offered else next(iter(offered))
                    values.setText(offered[text])
                    values.setCursorPosition(0)
                parameter.clear()
                parameter.addItems(list(offered))
                parameter.setEditText(text)

    def _follow(self, sweep: Sweep) -> None:
        self._followed, self.curves.ringed, self.heat.chosen_cell = sweep, None, None
        sweep.changed.connect(self._draw_soon)

    def _fill_form(self, axes: tuple[Axis, ...]) -> None:
        self._axes_shown = axes
        for parameter, values, axis in zip(self.parameters, self.values, (*axes, Axis("", ())), strict=False):
            parameter.setEditText(axis.parameter)
            values.setText(", ".join(axis.values))
            values.setCursorPosition(0)

    def _times_ns(self, sweep: Sweep) -> Floats:
        """Return the chosen metric with a row for each curve. A point that failed or has not run is NaN."""
        in_order_ns = np.full(sweep.size, np.nan)
        for position, point in sweep.points.items():
            in_order_ns[position] = np.nan if point.error else getattr(point, self._metric)
        return in_order_ns.reshape(len(sweep.axes[0].values), -1).T

    def _draw(self) -> None:
        if not self.isVisible():
            return
        sweep, theme = self.model.sweep, self.curves.theme
        self._suggest_parameters()
        if sweep and sweep is not self._followed:
            self._follow(sweep)
        if (axes := self.model.axes) and axes != self._axes_shown:
            self._fill_form(axes)
        self._show_state()
        for key, button in self.metrics.items():
            button.setChecked(key == self._metric)
        self._heat_column.setVisible(sweep is not None and len(sweep.axes) > 1)
        if sweep is None:
            self.headers[0].set_text("", "")
            self.headers[0].legend.set_entries([])
            self.curves.set_message(_STALE_MESSAGE if axes else _EMPTY_MESSAGE)
            return
        first, times_ns = sweep.axes[0], self._times_ns(sweep)
        rows = [
            ", ".join(change_text(change).rpartition("=")[2] for change in sweep.changes_at(row)[1:])
            for row in range(len(times_ns))
        ]
        colours = [
            ramp_colour(theme.series_ramp, row / max(min(len(rows), _MAX_CURVES) - 1, 1)) for row in range(len(rows))
        ]
        lines = [
            ChartLine(np.arange(len(curve_ns), dtype=float), curve_ns, colour)
            for curve_ns, colour in zip(times_ns[:_MAX_CURVES], colours, strict=False)
        ]
        legend = [(row, colour.name()) for row, colour in zip(rows[:_MAX_CURVES], colours, strict=False) if row]
        if as_saved := self.model.saved_sweep:
            saved_ns, grey = self._times_ns(as_saved)[:_MAX_CURVES], QColor(theme.muted)
            if not np.allclose(saved_ns, times_ns[:_MAX_CURVES], rtol=1e-6, equal_nan=True):
                lines += [
                    ChartLine(np.arange(len(curve_ns), dtype=float), curve_ns, grey, guide=True)
                    for curve_ns in saved_ns
                ]
                legend.append(("as saved by another version", grey.name()))
        self._names.set_names(columns := [value_text(first.parameter, value) for value in first.values])
        self.curves.show_lines(lines, (-0.4, len(first.values) - 0.6), partial(self._tip, sweep), fits_guides=True)
        across, *down = (axis.parameter.removeprefix(f"{PARAMETERS}:") for axis in sweep.axes)
        self.headers[0].set_text("", f"against {across}")
        self.headers[0].legend.set_entries(legend)
        if len(sweep.axes) > 1:
            self.heat.show_heat(heat := HeatMap(times_ns, rows, columns, format_time, partial(self._tip, sweep)))
            self.headers[1].set_text("", f"rows: {down[0]} · columns: {across}")
            self.headers[1].legend.set_entries(heat.legend(theme))
