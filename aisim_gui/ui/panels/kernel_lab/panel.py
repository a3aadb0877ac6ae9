"""The Kernel lab panel: trade-offs of a launch, the accuracy ledger, and the cost of dispatch."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QStackedWidget, QWidget

from aisim_gui.spec.core.units import format_time
from aisim_gui.ui.charts.header import Header, small_button, with_header
from aisim_gui.ui.panels.kernel_lab.ledger_view import LedgerView
from aisim_gui.ui.panels.kernel_lab.limit_plot import LimitPlot, Reading
from aisim_gui.ui.panels.kernel_lab.trade_off_view import TradeOffView
from aisim_gui.ui.panels.readouts import Readouts
from aisim_gui.ui.widgets.basic import ElidedLabel, column, text_button
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.kernel_checks import KernelChecks
from aisim_gui.viewmodel.trade_offs import TradeOffsModel

_VIEWS = (
    ("Trade-offs", "Simulated latency against measured error, for each mapping of a launch"),
    ("Ledger", "The measured numerical error of each kernel"),
    ("Dispatch", "The time that this computer takes to dispatch a kernel"),
)


class KernelLabPanel(Panel):
    def __init__(self, model: KernelChecks, trade_offs: TradeOffsModel, theme: Theme) -> None:
        super().__init__()
        self.model, self._theme = model, theme
        self.trade_offs, self.ledger = TradeOffView(trade_offs, theme), LedgerView(theme)
        self.overheads, self._header = LimitPlot(theme, format_time, "Budget"), Header()
        self.overheads.bottom.titled("Overhead", "ns")
        self.overheads.figure_title, self._readouts = "Dispatch overhead against its budget", Readouts(theme)
        self.views = [small_button(*texts, partial(self._choose, number), True) for number, texts in enumerate(_VIEWS)]
        self.verify, self.measure, self.apply = (
            QPushButton("Verify"),
            QPushButton("Measure"),
            QPushButton("Use as the chip's launch overhead"),
        )
        self.backend, self.status, self.cancel = QComboBox(), ElidedLabel("muted"), text_button("Cancel", self._cancel)
        self.backend.addItems(["auto", "cpu", "wgpu"])
        self.backend.setAccessibleName("Backend")
        self._controls = (self.trade_offs.controls,), (self.verify,), (self.backend, self.measure, self.apply)
        self._stack, self._progress_timer = QStackedWidget(), QTimer(self, interval=200)
        for button in (self.verify, self.measure):
            button.setProperty("role", "primary")
        self._lay_out()
        self._progress_timer.timeout.connect(self._show_state)
        self.verify.clicked.connect(self._verify)
        self.measure.clicked.connect(self._measure)
        self.apply.clicked.connect(model.apply_launch_overhead)
        model.verified.connect(lambda: self.ledger.show_ledger(self._theme))
        model.measured.connect(self._show_measurement)
        self.set_theme(theme)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.trade_offs.set_theme(theme)
        self.overheads.set_theme(theme)
        self._readouts.set_theme(theme)
        self._choose(self._stack.currentIndex())

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._progress_timer.start()
        self._choose(self._stack.currentIndex())

    def _lay_out(self) -> None:
        strip = QWidget()
        row = QHBoxLayout(strip)
        row.setContentsMargins(12, 10, 12, 0)
        row.setSpacing(4)
        for widget in (*self.views, *(each for group in self._controls for each in group), self.status, self.cancel):
            row.addWidget(widget, widget is self.status)
        self.status.setContentsMargins(8, 0, 0, 0)
        (chart := with_header(self._header, self.overheads)).setContentsMargins(12, 0, 12, 8)
        for page in (self.trade_offs, self.ledger, column((self._readouts, 0), (chart, 1))):
            self._stack.addWidget(page)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(column((strip, 0), (self._stack, 1)))

    def _choose(self, view: int) -> None:
        self._stack.setCurrentIndex(view)
        for number, (button, controls) in enumerate(zip(self.views, self._controls, strict=True)):
            button.setChecked(number == view)
            for control in controls:
                control.setVisible(number == view)
        if view == 0:
            self.trade_offs.ask()
        elif view == 1:
            self.ledger.show_ledger(self._theme)
        else:
            self._show_report()
        self._show_state()

    def _verify(self) -> None:
        self.model.verify()
        self._show_state()

    def _measure(self) -> None:
        self.model.measure(self.backend.currentText())
        self._show_state()

    def _show_measurement(self) -> None:
        if self.model.problem:
            self.overheads.set_message(str(self.model.problem))
        else:
            self._show_report()

    def _cancel(self) -> None:
        self.model.stop()
        if self.trade_offs.model.job:
            self.trade_offs.cancel()
        self.ledger.show_ledger(self._theme)
        self._show_state()

    def _show_report(self) -> None:
        report, ramp = self.model.report, self._theme.change_ramp
        self.apply.setEnabled(report is not None)
        if report is None:
            self.overheads.set_message(
                "Press Measure to time a table lookup and four reductions on this computer against their budgets."
            )
            return
        kind = "a real GPU" if report.used_real_gpu else "not a real GPU"
        self._header.set_text(
            "Dispatch overhead",
            f"{report.device_label}; medians of {report.calls} calls on {report.elements:,} elements",
        )
        self._header.legend.set_entries([("overhead", ramp[0]), ("budget", ramp[-1])])
        readings = [Reading(each.label, each.measured_ns, each.budget_ns) for each in report.overheads]
        self.overheads.show_readings(readings)
        budgeted = [each for each in readings if each.limit is not None]
        self._readouts.show_cards(
            [
                (report.device_label, kind),
                (format_time(report.launch_overhead_ns), "launch overhead"),
                (f"{sum(not each.fails for each in budgeted)} of {len(budgeted)}", "within their budgets"),
            ]
        )

    def _show_state(self) -> None:
        job = self.model.job or self.trade_offs.model.job
        idle = self.ledger.summary if self._stack.currentWidget() is self.ledger else ""
        self.status.setText(f"{job.doing}… {job.fraction:.0%}" if job else idle)
        self.cancel.setVisible(job is not None)
        for button in (self.verify, self.measure):
            button.setEnabled(self.model.job is None)
        if not self.isVisible():
            self._progress_timer.stop()
