"""The Sweep panel: what to vary on the left, and the results on the right."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGridLayout, QLineEdit, QProgressBar, QPushButton, QWidget

from aisim_gui.experiments.sweeps.sweep import Axis, Sweep
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.topology.overrides import PARAMETERS
from aisim_gui.ui.charts.header import side_by_side
from aisim_gui.ui.panels.sweep.picker import ParameterPicker
from aisim_gui.ui.panels.sweep.results import SweepResults
from aisim_gui.ui.widgets.basic import debounced, format_cause, text_label, tooltip
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.sweep import SweepModel
from aisim_gui.viewmodel.sweep_choices import SweepChoice

_CARD_PX = 360
_AXES = (("Vary", "tick above, or type GLOB:key"), ("And", "optional second parameter"))
_EMPTY_MESSAGE = "Tick a parameter of the chip or of the workload, and press Sweep.\nTick two to run every combination."
_STALE_MESSAGE = "The sweep has not run on the current chip and workload yet."
_SPELLING = "params:NAME", "GLOB:key, for nodes", "GLOB->GLOB:key, for links", "workload:ID:key"


class SweepPanel(Panel):
    def __init__(self, model: SweepModel, theme: Theme) -> None:
        super().__init__()
        self.model, self._theme = model, theme
        self._followed: Sweep | None = None
        self._axes_shown: tuple[Axis, ...] = ()
        self.picker, self.results = ParameterPicker(), SweepResults(theme)
        self.parameters, self.values = [QLineEdit() for _ in _AXES], [QLineEdit() for _ in _AXES]
        self.button, self.progress = QPushButton("Sweep"), QProgressBar(textVisible=False)
        self.status = text_label(role="muted", wrap=True)
        self._draw_soon = debounced(self, self._draw, throttle=True)
        self._lay_out()
        self.button.clicked.connect(self._start_or_stop)
        for field in (*self.parameters, *self.values):
            field.textChanged.connect(self._show_state)
            field.returnPressed.connect(self._start_or_stop)
        self.picker.toggled.connect(self._toggle)
        self.results.chosen.connect(model.open_point)
        self.results.metric_changed.connect(self._draw)
        model.inputs_ready.connect(self._follow_inputs)
        model.started.connect(self._draw)
        model.refused.connect(lambda: self._show_problem(model.problem))
        model.changed.connect(self._draw_soon)

    @property
    def busy(self) -> bool:
        return self.model.busy

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.results.set_theme(theme)
        self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._follow_inputs()

    def _lay_out(self) -> None:
        card = QWidget()
        card.setFixedWidth(_CARD_PX)
        grid = QGridLayout(card)
        grid.setContentsMargins(4, 6, 0, 8)
        grid.setVerticalSpacing(5)
        grid.addWidget(self.picker, 0, 0, 1, 3)
        for number, (label, hint) in enumerate(_AXES):
            parameter, values, row = self.parameters[number], self.values[number], 1 + 2 * number
            parameter.setAccessibleName(f"Parameter {number + 1}")
            parameter.setPlaceholderText(hint)
            parameter.setToolTip(tooltip("A parameter, spelt as in --vary", *_SPELLING))
            values.setAccessibleName(f"Values {number + 1}")
            values.setPlaceholderText("comma-separated values")
            for below, (text, field) in enumerate(((label, parameter), ("over", values))):
                grid.addWidget(text_label(text, "muted"), row + below, 0)
                grid.addWidget(field, row + below, 1, 1, 2)
        self.button.setProperty("role", "primary")
        grid.addWidget(self.progress, 5, 1)
        grid.addWidget(self.button, 5, 2)
        grid.addWidget(self.status, 6, 1, 1, 2)
        grid.setColumnStretch(1, 1)
        grid.setRowStretch(0, 1)
        side_by_side(self, (card, 0), (self.results, 1))

    def _rows(self) -> list[tuple[str, str]]:
        """Return the parameter and the values of each row of the form that names a parameter."""
        rows = zip(self.parameters, self.values, strict=True)
        return [(name, values.text()) for parameter, values in rows if (name := parameter.text().strip())]

    def _fill_form(self, rows: list[tuple[str, str]]) -> None:
        for fields, texts in zip(
            zip(self.parameters, self.values, strict=True), [*rows, ("", ""), ("", "")], strict=False
        ):
            for field, text in zip(fields, texts, strict=True):
                field.setText(text)
                field.setCursorPosition(0)

    def _toggle(self, choice: SweepChoice) -> None:
        """Add a parameter to the form, or take it out. A third parameter replaces the second."""
        others = [row for row in self._rows() if row[0] != choice.parameter]
        self._fill_form(others if others != self._rows() else [*others[:1], (choice.parameter, choice.values)])

    def _axes(self) -> tuple[Axis, ...]:
        """Parse the form into axes. Raises InputError."""
        return tuple(Axis.parse(f"{parameter}={values}") for parameter, values in self._rows())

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
                raise InputError(Problem("", 0, "", "tick a parameter to vary"))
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

    def _show_state(self) -> None:
        sweep = self.model.sweep
        self.picker.tick([parameter for parameter, _ in self._rows()])
        self.button.setText("Cancel" if self.busy else "Resume" if self._unfinished() else "Sweep")
        self.progress.setRange(0, sweep.size if sweep else 1)
        self.progress.setValue(sweep.done if sweep else 0)
        failed = [point.error for point in sweep.points.values() if point.error] if sweep else []
        failures = f"; {len(failed):,} failed: {failed[0]}" if failed else ""
        failures += f"; stopped: {sweep.failure}" if sweep and sweep.failure else ""
        self.status.setText(f"{sweep.done:,} of {sweep.size:,} points{failures}" if sweep else "")

    def _label_of(self, axis: Axis) -> str:
        choice = self.picker.choices.get(axis.parameter)
        return choice.label.replace(" · ", " ") if choice else axis.parameter.removeprefix(f"{PARAMETERS}:")

    def _draw(self) -> None:
        if not self.isVisible():
            return
        model, sweep = self.model, self.model.sweep
        self.picker.offer(model.choices(), self._theme)
        if sweep and sweep is not self._followed:
            self._followed = sweep
            sweep.changed.connect(self._draw_soon)
        if model.axes and model.axes != self._axes_shown:
            self._axes_shown = model.axes
            self._fill_form([(axis.parameter, ", ".join(axis.values)) for axis in model.axes])
        self._show_state()
        if sweep is None:
            self.results.show_message(_STALE_MESSAGE if model.axes else _EMPTY_MESSAGE)
        else:
            self.results.show_sweep(
                sweep, model.saved_sweep, list(map(self._label_of, sweep.axes)), model.applied_point
            )
