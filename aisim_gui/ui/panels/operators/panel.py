"""The Operators panel: wires the controls to a study, and its answers to the views."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import cast

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QScrollArea, QSizePolicy, QStackedWidget, QVBoxLayout, QWidget

from aisim_gui.design.open_system import OpenSystem
from aisim_gui.design.workload_source import StepSource
from aisim_gui.experiments.chart_data import Bars, Figure
from aisim_gui.spec.core.errors import InputError
from aisim_gui.ui.charts.header import headed
from aisim_gui.ui.panels.operators.breakdown_view import Chart
from aisim_gui.ui.panels.operators.chart_view import FigureView
from aisim_gui.ui.panels.operators.columns import Columns
from aisim_gui.ui.panels.operators.controls import Controls
from aisim_gui.ui.panels.operators.more_controls import MoreControls
from aisim_gui.ui.panels.operators.notice import Notice
from aisim_gui.ui.panels.operators.summary import Summary
from aisim_gui.ui.panels.operators.views import ViewStrip
from aisim_gui.ui.widgets.basic import text_label
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.operators import Answer, OperatorsModel, PricingInput, Submit

_SUMMARY_PX, _ROOMY_SUMMARY_PX = 256, 330
_ROOMY_FROM_PX = 1600, 300
# An answer that comes sooner than this shows no sign of work, which would only flicker.
_PATIENCE_MS = 200
FILE_CHECK_MS = 500
_LEAST_BODY_PX = 84
_OTHER_STEP = "The step on the graph has other settings than those above. Run it again to see these."


class OperatorsPanel(QWidget):
    """Only a panel that is showing prices anything: a hidden one catches up when it is shown."""

    bar_chosen = Signal(object)
    _job_ended = Signal()

    def __init__(self, theme: Theme, submit: Submit) -> None:
        super().__init__()
        self.theme = theme
        self.study = OperatorsModel(submit, self._announce_job_ended)
        self.columns = Columns(self)
        self.controls, self.notice = Controls(), Notice()
        self.summary, self.chart = Summary(self.columns, theme), Chart(self.columns, theme)
        self.more, self.views = MoreControls(), ViewStrip()
        self._stack, self._figure_view = QStackedWidget(), cast("FigureView | None", None)
        self._has_chip, self._run = False, cast("Figure", "")
        self._source: StepSource | None = None
        self.placeholder = text_label(role="muted")
        self._body, self._card = QWidget(), QScrollArea(widgetResizable=True)
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._patience.timeout.connect(self._show_activity)
        self._file_check = QTimer(self, interval=FILE_CHECK_MS)
        self._file_check.timeout.connect(self._check_files)
        self._lay_out()
        self._show_question()
        self.controls.changed.connect(self._change)
        self.controls.more.toggled.connect(self.more.setVisible)
        self.more.changed.connect(self._change)
        self.views.view_chosen.connect(partial(self._change, "view"))
        self.views.operator.activated.connect(self._draw)
        self.controls.stage_changed.connect(self._draw)
        # Qt queues it when it comes from another thread, so an inline answer shows at once.
        self._job_ended.connect(self._collect)

    @property
    def busy(self) -> bool:
        return self.study.busy

    @property
    def figure_view(self) -> FigureView:
        """Made when it is first needed, which spares start-up its four plots."""
        if self._figure_view is None:
            self._figure_view = FigureView(self.theme)
            self._figure_view.bars.chosen.connect(self.bar_chosen)
            self._stack.addWidget(self._figure_view)
        return self._figure_view

    def show_run(self, has_chip: bool, run: Figure, source: StepSource | None = None) -> None:
        """What the "On the graph" view shows, and the step that it is of."""
        self._has_chip, self._run, self._source = has_chip, run, source
        if self.study.question.view == "graph":
            self._draw()

    def mark_bar(self, label: str | None) -> None:
        if self._figure_view:
            labels = [bar.label for bar in self._run.bars] if isinstance(self._run, Bars) else []
            is_shown = label in labels and self.study.question.view == "graph"
            self._figure_view.bars.chosen_row = labels.index(label or "") if is_shown else None
            self._figure_view.bars.redraw()

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        for plot in (self.summary.share_plot, self.chart.latency_plot, self.chart.bound_plot):
            plot.set_theme(theme)
        self._fit_summary()
        self._draw()

    def ask(self, **fields: object) -> None:
        self.study.change(**fields)
        self._show_question()
        if self.isVisible():
            self._start()

    def follow(self, system: OpenSystem | None) -> None:
        """Unsaved edits of the open system count in its prices."""
        if self.study.follow(system):
            self._renew()

    def show_prefill(self) -> None:
        self.controls.prefill.setChecked(True)
        self._change("view", "operators")

    def show_system(self, path: Path) -> None:
        self._change("system", path.absolute())

    def show_model(self, path: Path) -> None:
        self._change("subject", PricingInput("model", path.absolute()))

    def show_operators(self, path: Path) -> None:
        self._change("subject", PricingInput("operators", path.absolute()))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._file_check.start()
        if self.study.check_files() or self.study.needs_pricing:
            self._draw()
        self._start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._file_check.stop()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_summary()

    def _fit_summary(self) -> None:
        roomy = self.width() >= _ROOMY_FROM_PX[0] and self.height() >= _ROOMY_FROM_PX[1]
        self._card.setFixedWidth(self.theme.type_px(_ROOMY_SUMMARY_PX if roomy else _SUMMARY_PX))
        self.summary.set_roomy(roomy, self.theme.type_scale)

    def _check_files(self) -> None:
        if self.study.check_files():
            self._renew()

    def _renew(self) -> None:
        """The figures fade at once, since nothing in the panel shows that their inputs have changed."""
        if self.isVisible():
            self._start()
            self._draw()

    def _change(self, field: str, value: object) -> None:
        self.ask(**{field: value})

    def _show_question(self) -> None:
        self.controls.show_question(self.study.question)
        self.more.show_question(self.study.question, self.study.answer.versions if self.study.answer else ())

    def _start(self) -> None:
        self.study.start()
        self._patience.start()
        if self.study.answer is None:
            self._draw()

    def _announce_job_ended(self) -> None:
        with suppress(RuntimeError):  # the panel was destroyed while the worker was busy
            self._job_ended.emit()

    def _collect(self) -> None:
        if self.study.collect():
            self._show_activity()
            self._show_question()
            self._draw()

    def _show_activity(self) -> None:
        self.controls.activity.setText("Pricing…" if self.busy else "")
        if self.busy:
            self._draw()

    def _draw(self) -> None:
        answer, out_of_date = self.study.answer, not self.study.is_current
        self.notice.show_state(self.study, self.theme)
        self.placeholder.setText("Pricing…" if self.busy else "Change the controls above, or open another file.")
        self.placeholder.setVisible(answer is None)
        self._body.setVisible(answer is not None)
        if answer is not None:
            sheet = answer.sheets[self.controls.stage]
            self.columns.out_of_date = out_of_date
            self.summary.show_sheet(answer, sheet, self.theme, out_of_date)
            self.chart.show_sheet(sheet)
            self._draw_view(answer)

    def _draw_view(self, answer: Answer) -> None:
        question = self.study.question
        figures = answer.figures[self.controls.stage] if answer.view == question.view else {}
        self.views.show_view(question.view, figures)
        self.views.name_targets(f"{question.tp * question.pp * question.dp:,} × {question.system.stem}", self._has_chip)
        self._stack.setCurrentWidget(self.chart if question.view == "operators" else self.figure_view)
        if question.view == "graph":
            is_other = isinstance(self._run, Bars) and self._source and not self._asks_for(self._source)
            self.figure_view.show_figure(_OTHER_STEP if is_other else self._run, self.theme)
        elif question.view != "operators":
            chosen = str(self.views.operator.value) if self.views.operator.count() else ""
            instead = "Mend the problem above to see this." if self.study.problems else "Pricing…"
            self.figure_view.show_figure(figures.get(chosen, instead) if self.study.is_current else instead, self.theme)
            self.mark_bar(None)

    def _asks_for(self, source: StepSource) -> bool:
        """Whether the controls still describe that step. The chip's own edits are no part of them."""
        with suppress(InputError):
            request = self.study.question.request(overrides=source.request.overrides)
            asked = request.model_copy(update={"system": source.request.system}) if source.on_own_system else request
            return asked == source.request and self.controls.stage == source.settings.phase
        return False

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
        across.addWidget(headed(self.views, self._stack), 1)
        self.more.hide()
        self._body.setMinimumHeight(_LEAST_BODY_PX)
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
