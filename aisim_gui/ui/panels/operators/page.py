"""The contents of the Operators panel: the controls, the summary and the views."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QVBoxLayout, QWidget

from aisim_gui.experiments.chart_data import Bar, Bars
from aisim_gui.experiments.operator_pricing import Answer
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.header import with_header
from aisim_gui.ui.panels.operators.breakdown import BreakdownView
from aisim_gui.ui.panels.operators.chart_view import ChartView
from aisim_gui.ui.panels.operators.controls import Controls
from aisim_gui.ui.panels.operators.notice import Notice
from aisim_gui.ui.panels.operators.summary import Summary
from aisim_gui.ui.panels.operators.view_strip import ViewStrip
from aisim_gui.ui.widgets.basic import ElidedLabel, format_problem, lay_out_beside_controls, text_label
from aisim_gui.ui.widgets.lazy import Lazy
from aisim_gui.ui.widgets.panel import FILE_CHECK_MS
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.operator_times import TimesModel
from aisim_gui.viewmodel.operators import GraphStep, OperatorsModel

# Old prices fade only after this delay, so that a quick job does not make the panel flicker.
BUSY_DELAY_MS = 200
_MIN_LARGE_SIZE_PX, _LARGE_SCALE = (1600, 800), 1.2
_STALE_STEP_MESSAGE = "The simulated step was run with other settings. Run it again to use those on the left."


class OperatorsPage(QWidget):
    """It prices only while visible, and catches up when it is shown. `run_step` takes the strip's `run_wanted`."""

    def __init__(
        self,
        model: OperatorsModel,
        step: GraphStep,
        times: TimesModel,
        selection: Selection,
        theme: Theme,
        run_step: Callable[[bool], None],
    ) -> None:
        super().__init__()
        self.model, self._step, self._selection, self._theme = model, step, selection, theme
        self.times = times
        self.controls, self.notice, self.summary, self.views = Controls(model), Notice(), Summary(), ViewStrip()
        self.breakdown, self._charts = BreakdownView(model, times, theme), Lazy(self._build_charts)
        self.placeholder = text_label(role="muted")
        self._stack, self._body = QStackedWidget(), QWidget()
        self._busy_delay = QTimer(self, singleShot=True, interval=BUSY_DELAY_MS)
        self._busy_delay.timeout.connect(lambda: self._draw() if model.busy else None)
        self._file_check = QTimer(self, interval=FILE_CHECK_MS)
        self._file_check.timeout.connect(lambda: self._draw() if model.check_files() else None)
        self._progress_check = QTimer(self, singleShot=True, interval=BUSY_DELAY_MS)
        self._progress_check.timeout.connect(self._show_times_status)
        self.times_status = ElidedLabel("muted")
        self._lay_out()
        self.controls.set_theme(theme)
        self.views.view_chosen.connect(lambda view: model.change(view=view))
        self.views.operator.activated.connect(self._choose_operator)
        self.views.sort_button.toggled.connect(self._draw)
        self.views.four_times.setChecked(times.is_wanted)
        self.views.four_times.toggled.connect(times.want)
        self.views.die.activated.connect(lambda index: times.choose_die(list(times.choices())[index]))
        times.changed.connect(self._follow_times)
        self.views.run_wanted.connect(run_step)
        model.changed.connect(self._start)
        model.systems.changed.connect(self._show_answer)
        model.stage_changed.connect(self._show_answer)
        model.priced.connect(self._show_answer)
        step.changed.connect(lambda: self._draw() if model.query.view == "graph" else None)
        selection.changed.connect(self._mark_bar)

    @property
    def chart_view(self) -> ChartView:
        return self._charts.widget

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.controls.set_theme(theme)
        self._fit_summary()
        self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        self._file_check.start()
        self.model.check_files()
        self._start()
        self._draw()

    def hideEvent(self, event: QHideEvent) -> None:
        self._file_check.stop()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_summary()

    def _fit_summary(self) -> None:
        is_large = self.width() >= _MIN_LARGE_SIZE_PX[0] and self.height() >= _MIN_LARGE_SIZE_PX[1]
        self.summary.set_scale(max(self._theme.type_scale, _LARGE_SCALE if is_large else 1))

    def _build_charts(self) -> ChartView:
        view = ChartView(self._theme)
        view.bars.chosen.connect(self._select_bar)
        return view

    def _start(self) -> None:
        if self.isVisible():
            self.controls.show_query()
            self.model.start()
            self._busy_delay.start()

    def _show_answer(self) -> None:
        if self.isVisible():
            self.controls.show_query()
            self._draw()

    def _choose_operator(self) -> None:
        self.model.operator = str(self.views.operator.value), 0
        self._draw()

    def _select_bar(self, bar: Bar | None) -> None:
        self._selection.select(several=(bar.label, bar.ids) if bar and bar.ids else None)

    def _mark_bar(self) -> None:
        if (view := self._charts.built) and not view.bars.message:
            label = self._selection.several[0] if self._selection.several else None
            marked = (row for row, bar in enumerate(view.bars.chart.bars) if bar.ids and bar.label == label)
            view.bars.chosen_row = next(marked, None)
            view.bars.redraw()

    def _draw(self) -> None:
        if not self.isVisible():
            return
        model, answer, theme = self.model, self.model.answer, self._theme
        warnings = self._step.warnings if model.query.view == "graph" else None
        if warnings is None:
            warnings = answer.warnings if answer else ()
        self.notice.show_state(model.problems, warnings, answer is not None, theme)
        self.placeholder.setText(
            "Change the controls on the left, or open another file." if model.problems else "Pricing…"
        )
        self.placeholder.setVisible(answer is None)
        self._body.setVisible(answer is not None)
        if answer is not None:
            # Under the chip there is room only for the simulated step, whose heading has its own totals.
            self.summary.setVisible(model.query.view != "graph")
            self.summary.show_sheet(answer, answer.sheets[model.stage], theme, not model.is_current)
            self._draw_view(answer)

    def _follow_times(self) -> None:
        self.views.four_times.setChecked(self.times.is_wanted)
        if self.views.shows_times or self.times.is_wanted:
            self._draw()

    def _draw_view(self, answer: Answer) -> None:
        model, query, theme = self.model, self.model.query, self._theme
        charts = answer.charts[model.stage] if answer.view == query.view else {}
        self.views.show_view(query.view, charts, model.operator[0] if model.operator else None)
        self.views.name_targets(f"{query.tp * query.pp * query.dp:,} × {query.system.stem}", self._step.has_chip)
        self._stack.setCurrentWidget(self.breakdown if query.view == "operators" else self._charts)
        chosen = str(self.views.operator.value) if self.views.operator.count() else ""
        if shows_times := self.views.shows_times:
            self.views.show_dies(self.times.choices(), self.times.die)
            self.times.update(chosen or None)
        else:
            self.times.forget()
        self._show_times_status()
        heading = f"{self.summary.title.text()}, {self.summary.time.number.text()}", answer.setting
        if query.view == "operators":
            by_time = self.views.sort_button.isChecked()
            sheet = answer.sheets[model.stage]
            self.breakdown.show_sheet(sheet, heading, theme, by_time, not model.is_current, shows_times)
            return
        if query.view == "graph":
            chart = self._step.chart()
            is_stale = isinstance(chart, Bars) and self._step.differs_from(query, model.stage)
            self.chart_view.show_chart(_STALE_STEP_MESSAGE if is_stale else chart, theme)
        else:
            message = "Fix the problem above to see this view." if model.problems else "Pricing…"
            about = ", ".join(filter(None, (chosen, self.summary.title.text(), answer.setting)))
            chart = self.times.added_to(charts.get(chosen, message)) if model.is_current else message
            self.chart_view.show_chart(chart, theme, about)
        self._mark_bar()

    def _show_times_status(self) -> None:
        times = self.times
        why = times.answer.why_not_simulated if times.answer else ""
        problem = format_problem(times.problems[0]) if times.problems else ""
        text = times.progress or problem or (why and f"Not simulated: {why}")
        self.times_status.setText(text)
        self.times_status.setVisible(bool(text))
        if times.progress:
            self._progress_check.start()

    def _lay_out(self) -> None:
        for view in (self.breakdown, self._charts):
            self._stack.addWidget(view)
        body = QVBoxLayout(self._body)
        body.setContentsMargins(6, 2, 8, 0)
        body.setSpacing(0)
        body.addWidget(self.summary)
        body.addWidget(with_header(self.views, self._stack), 1)
        self.times_status.setContentsMargins(8, 2, 8, 4)
        body.addWidget(self.times_status)
        self.placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        down = QVBoxLayout()
        for widget, stretch in ((self.notice, 0), (self._body, 1), (self.placeholder, 1)):
            down.addWidget(widget, stretch)
        lay_out_beside_controls(self, self.controls, down)
