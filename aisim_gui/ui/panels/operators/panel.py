"""The Operators panel: connects the controls to the model, and the model's answers to the views."""

import dataclasses
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, cast

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QScrollArea, QSizePolicy, QStackedWidget, QVBoxLayout, QWidget

from aisim_gui.design.open_system import OpenSystem
from aisim_gui.experiments.chart_data import Bar, Bars
from aisim_gui.experiments.operator_pricing import Answer
from aisim_gui.experiments.operator_query import PricingInput
from aisim_gui.spec.step_settings import GraphSettings
from aisim_gui.study.selection import Selection
from aisim_gui.study.storage.views import Views
from aisim_gui.ui.charts.header import with_header
from aisim_gui.ui.panels.operators.breakdown.columns import Columns
from aisim_gui.ui.panels.operators.breakdown.view import BreakdownView
from aisim_gui.ui.panels.operators.chart_view import ChartView
from aisim_gui.ui.panels.operators.controls import Controls, MoreControls
from aisim_gui.ui.panels.operators.notice import Notice
from aisim_gui.ui.panels.operators.summary import Summary
from aisim_gui.ui.panels.operators.view_strip import ViewStrip
from aisim_gui.ui.widgets.basic import text_label
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.panel import FILE_CHECK_MS, Panel
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.operators import GraphStep, OperatorsModel

_SUMMARY_PX, _LARGE_SUMMARY_PX = 256, 330
_MIN_LARGE_SIZE_PX = 1600, 300
# "Pricing…" appears only after this delay, so that a quick job does not make the panel flicker.
_BUSY_DELAY_MS = 200
_MIN_BODY_PX = 84
_STALE_STEP_MESSAGE = "The simulated step was run with other settings. Run it again to use the settings above."


class OperatorsPanel(Panel):
    """The panel's controls, summary and views. It prices only while visible, and catches up when it is shown."""

    def __init__(self, model: OperatorsModel, step: GraphStep, selection: Selection, theme: Theme) -> None:
        super().__init__()
        self.model, self._step, self._selection, self.theme = model, step, selection, theme
        self.columns = Columns(self)
        self.controls, self.notice = Controls(), Notice()
        self.summary, self.chart = Summary(self.columns, theme), BreakdownView(self.columns, theme)
        self.more, self.views = MoreControls(), ViewStrip()
        self._stack, self._chart_view = QStackedWidget(), cast("ChartView | None", None)
        self._step_chart = step.chart()
        self.placeholder = text_label(role="muted")
        self._body, self._card = QWidget(), QScrollArea(widgetResizable=True)
        self._busy_delay = QTimer(self, singleShot=True, interval=_BUSY_DELAY_MS)
        self._busy_delay.timeout.connect(self._show_activity)
        self._file_check = QTimer(self, interval=FILE_CHECK_MS)
        self._file_check.timeout.connect(self._check_files)
        self._lay_out()
        self._show_query()
        self.controls.changed.connect(self._change)
        self.controls.more.toggled.connect(self.more.setVisible)
        self.more.changed.connect(self._change)
        self.views.view_chosen.connect(partial(self._change, "view"))
        self.views.operator.activated.connect(self._draw)
        self.controls.stage_changed.connect(self._draw)
        self.views.run_wanted.connect(self._run_step)
        model.priced.connect(self._show_answer)
        step.changed.connect(self._follow_step)
        step.chip_changed.connect(lambda: self.follow(step.open_system))
        selection.changed.connect(lambda: self._mark_bar(selection.several[0] if selection.several else None))
        self.follow(step.open_system)

    @property
    def chart_view(self) -> ChartView:
        """The chart view. It is built on first use, because its four plots would slow start-up."""
        if self._chart_view is None:
            self._chart_view = ChartView(self.theme)
            self._chart_view.bars.chosen.connect(self._select_bar)
            self._stack.addWidget(self._chart_view)
        return self._chart_view

    def commands(self) -> Iterator[Command]:
        yield Command("step-on-graph", "Run the model step on its system", "", partial(self._run_step, False))

    def open_file(self, kind: str, path: Path) -> None:
        if kind == "system":
            self.ask(system=path.absolute())
        else:
            self.ask(subject=PricingInput("model" if kind == "model" else "operators", path.absolute()))

    def save_view(self) -> dict[str, Any]:
        return {"question": self.model.query, "stage": self.controls.stage}

    def restore_view(self, views: Views) -> None:
        if query := views.question:
            self.ask(**{field.name: getattr(query, field.name) for field in dataclasses.fields(query)})
        is_decode = (views.stage or self._step.stage) == "decode"
        (self.controls.decode if is_decode else self.controls.prefill).setChecked(True)

    def reset_view(self) -> None:
        self.controls.prefill.setChecked(True)
        self.ask(view="operators")

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        for plot in (self.summary.share_plot, self.chart.latency_plot, self.chart.bound_plot):
            plot.set_theme(theme)
        self._fit_summary()
        self._draw()

    def ask(self, **fields: object) -> None:
        self.model.change(**fields)
        self._show_query()
        if self.isVisible():
            self._start()

    def follow(self, system: OpenSystem | None) -> None:
        """Track the open system, so that its unsaved edits count in the prices."""
        if self.model.follow(system):
            self._reprice()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._file_check.start()
        if self.model.check_files() or self.model.needs_pricing:
            self._draw()
        self._start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._file_check.stop()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_summary()

    def _fit_summary(self) -> None:
        is_large = self.width() >= _MIN_LARGE_SIZE_PX[0] and self.height() >= _MIN_LARGE_SIZE_PX[1]
        self._card.setFixedWidth(self.theme.type_px(_LARGE_SUMMARY_PX if is_large else _SUMMARY_PX))
        self.summary.set_large(is_large, self.theme.type_scale)

    def _check_files(self) -> None:
        if self.model.check_files():
            self._reprice()

    def _reprice(self) -> None:
        """Price again, and fade the old prices at once, because no control shows that the inputs have changed."""
        if self.isVisible():
            self._start()
            self._draw()

    def _change(self, field: str, value: object) -> None:
        self.ask(**{field: value})

    def _show_query(self) -> None:
        self.controls.show_query(self.model.query)
        self.more.show_query(self.model.query, self.model.answer.versions if self.model.answer else ())

    def _start(self) -> None:
        self.model.start()
        self._busy_delay.start()
        if self.model.answer is None:
            self._draw()

    def _show_answer(self) -> None:
        self._show_activity()
        self._show_query()
        self._draw()

    def _run_step(self, on_open_chip: bool) -> None:
        if request := self._step.request_for(self.model):
            settings = GraphSettings(phase=self.controls.stage, overlap=self.views.overlap.isChecked())
            self.views.buttons["graph"].click()
            self._step.run(request, settings, on_open_chip, self.views.background.isChecked())

    def _follow_step(self) -> None:
        self._step_chart = self._step.chart()
        if self.model.query.view == "graph":
            self._draw()

    def _select_bar(self, bar: Bar | None) -> None:
        self._selection.select(several=(bar.label, bar.ids) if bar and bar.ids else None)

    def _mark_bar(self, label: str | None) -> None:
        if self._chart_view:
            labels = [bar.label for bar in self._step_chart.bars] if isinstance(self._step_chart, Bars) else []
            is_shown = label in labels and self.model.query.view == "graph"
            self._chart_view.bars.chosen_row = labels.index(label or "") if is_shown else None
            self._chart_view.bars.redraw()

    def _show_activity(self) -> None:
        self.controls.activity.setText("Pricing…" if self.model.busy else "")
        if self.model.busy:
            self._draw()

    def _draw(self) -> None:
        answer, out_of_date = self.model.answer, not self.model.is_current
        self.notice.show_state(self.model, self.theme)
        self.placeholder.setText("Pricing…" if self.model.busy else "Change the controls above, or open another file.")
        self.placeholder.setVisible(answer is None)
        self._body.setVisible(answer is not None)
        if answer is not None:
            sheet = answer.sheets[self.controls.stage]
            self.columns.out_of_date = out_of_date
            self.summary.show_sheet(answer, sheet, self.theme, out_of_date)
            self.chart.show_sheet(sheet)
            self._draw_view(answer)

    def _draw_view(self, answer: Answer) -> None:
        query = self.model.query
        charts = answer.charts[self.controls.stage] if answer.view == query.view else {}
        self.views.show_view(query.view, charts)
        self.views.name_targets(f"{query.tp * query.pp * query.dp:,} × {query.system.stem}", self._step.has_chip)
        self._stack.setCurrentWidget(self.chart if query.view == "operators" else self.chart_view)
        if query.view == "graph":
            is_stale = isinstance(self._step_chart, Bars) and self._step.differs_from(query, self.controls.stage)
            self.chart_view.show_chart(_STALE_STEP_MESSAGE if is_stale else self._step_chart, self.theme)
        elif query.view != "operators":
            chosen = str(self.views.operator.value) if self.views.operator.count() else ""
            message = "Fix the problem above to see this view." if self.model.problems else "Pricing…"
            self.chart_view.show_chart(charts.get(chosen, message) if self.model.is_current else message, self.theme)
            self._mark_bar(None)

    def _lay_out(self) -> None:
        card = self._card
        card.setWidget(self.summary)
        card.setFixedWidth(_SUMMARY_PX)
        card.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        card.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        across = QHBoxLayout(self._body)
        across.setContentsMargins(6, 0, 8, 0)
        across.setSpacing(12)
        across.addWidget(card)
        self._stack.addWidget(self.chart)
        across.addWidget(with_header(self.views, self._stack), 1)
        self.more.hide()
        self._body.setMinimumHeight(_MIN_BODY_PX)
        self.placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        down = QVBoxLayout(self)
        down.setContentsMargins(0, 0, 0, 0)
        down.setSpacing(2)
        for widget, stretch in (
            (self.controls, 0),
            (self.more, 0),
            (self.notice, 0),
            (self._body, 1),
            (self.placeholder, 1),
        ):
            down.addWidget(widget, stretch)
