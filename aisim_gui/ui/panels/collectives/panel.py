"""The Collectives panel: wires the controls to a study, and its answers to the two plots."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from aisim_gui.design.loading import identify
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.units import format_bandwidth
from aisim_gui.study.session import Session
from aisim_gui.ui.charts.axes import Axis, TimeAxis
from aisim_gui.ui.charts.header import Header, headed, side_by_side, small_button
from aisim_gui.ui.panels.collectives.controls import Controls
from aisim_gui.ui.panels.collectives.curve_plot import CurvePlot, series_colours
from aisim_gui.ui.panels.collectives.wording import SERIES_MEANINGS, figures_used, obstacle, peaks, verdicts
from aisim_gui.ui.panels.operators.panel import FILE_CHECK_MS
from aisim_gui.ui.panels.operators.wording import wrapped_tip
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.collectives import CollectivesModel
from aisim_gui.viewmodel.input_stamps import Stamps, have_changed, stamps_of

# For so long the last curves stay up, since a sweep that ends sooner would only make the plots flicker.
_PATIENCE_MS = 250


class CollectivesPanel(QWidget):
    """Only a panel that is showing simulates anything: a hidden one goes on when it is shown."""

    _job_ended = Signal()

    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__()
        self._session, self.theme = session, theme
        self.study = CollectivesModel(session.jobs.runner.submit, self._announce_job_ended)
        self.controls = Controls()
        self.time_plot = CurvePlot(theme, TimeAxis("left"), lambda point: point.times_ns, banded=True)
        bandwidths = Axis("left", lambda bw_gbs, _: format_bandwidth(bw_gbs), width_px=68)
        self.bus_plot = CurvePlot(theme, bandwidths, lambda point: point.bus_gbs)
        self.linear = small_button("Linear", "A linear scale, for the large sizes", self._change_scale, True)
        self.time_header, self.bus_header = Header(), Header(after=[self.linear])
        self._plots = (self.time_plot, self.bus_plot)
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._file_check = QTimer(self, interval=FILE_CHECK_MS)
        self._log_stamps: Stamps = {}
        self._lay_out()
        self._file_check.timeout.connect(self._check_files)
        self._patience.timeout.connect(self._draw)
        self._job_ended.connect(self._advance, Qt.ConnectionType.QueuedConnection)
        self.controls.changed.connect(self._change)
        self.controls.close_log.clicked.connect(self._close_log)
        for pointed_at in self._plots:
            for plot in self._plots:
                pointed_at.size_pointed_at.connect(plot.mark)
        session.runs.chip_changed.connect(self._follow_chip)
        session.jobs.changed.connect(self._advance)
        self._follow_chip()

    def show_log(self, path: Path) -> None:
        stamps = stamps_of([path])
        try:
            self.study.set_log(identify(path).log)
        except InputError as error:
            self._session.jobs.report(error.problems)
        else:
            self._log_stamps = stamps
            self._ask()

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        for plot in self._plots:
            plot.set_theme(theme)
        self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._file_check.start()
        self._check_files()
        self._advance()
        self._draw()

    def hideEvent(self, event: QHideEvent) -> None:
        self._file_check.stop()

    def _check_files(self) -> None:
        if have_changed(self._log_stamps):
            (path,) = self._log_stamps
            self._close_log()
            self.show_log(path)
            self._draw()
        elif self.study.check_files():
            self._ask()
            self._draw()

    def _follow_chip(self) -> None:
        self.study.set_chip(self._session.runs.chip)
        self.controls.show_question(self.study)
        self._patience.start()  # the chip's own run comes first, and its end starts the sweep
        if self.isVisible():  # the curves were another chip's
            self._draw()

    def _change(self, field: str, value: object) -> None:
        self.study.change(**{field: value})
        self._ask()

    def _close_log(self) -> None:
        self._log_stamps = {}
        self.study.set_log(None)
        self._ask()

    def _change_scale(self) -> None:
        self.bus_plot.set_logarithmic(not self.linear.isChecked())

    def _ask(self) -> None:
        self.controls.show_question(self.study)
        self._patience.start()
        self._advance()

    def _announce_job_ended(self) -> None:
        with suppress(RuntimeError):  # the panel was destroyed while the worker was busy
            self._job_ended.emit()

    def _advance(self) -> None:
        if self.isVisible() and self.study.busy and not self._session.jobs.running:
            self.study.advance()
            if not (self.study.busy and self._patience.isActive()):
                self._draw()

    def _draw(self) -> None:
        study, theme, in_the_way = self.study, self.theme, obstacle(self.study)
        points = [point for point in study.points if point.times_ns]
        for plot in self._plots:
            if points:
                plot.set_points(points, [point.nbytes for point in study.points])
            else:
                plot.set_message(in_the_way or "Simulating…")
        said = [in_the_way] if in_the_way else verdicts(study)
        verdict = self.controls.verdict
        verdict.setText("Not simulated" if in_the_way and not points else said[0])
        verdict.setToolTip(wrapped_tip(*said))
        verdict.setStyleSheet(f"QLabel {{ color: {theme.error if in_the_way else theme.text}; }}")
        self.time_header.set_text("Time", figures_used(points, bool(study.chip and study.chip.system)))
        self.bus_header.set_text("Bus bandwidth", peaks(points))
        drawn = [series for series in SERIES_MEANINGS if any(series in point.times_ns for point in points)]
        legend = self.time_header.legend
        legend.set_entries([(series, series_colours(theme)[series]) for series in drawn], diamond=theme.measured)
        legend.setToolTip(wrapped_tip("Series", *(f"{name}: {SERIES_MEANINGS[name]}" for name in drawn)))

    def _lay_out(self) -> None:
        body = QWidget()
        side_by_side(body, (headed(self.time_header, self.time_plot), 1), (headed(self.bus_header, self.bus_plot), 1))
        down = QVBoxLayout(self)
        down.setContentsMargins(0, 0, 0, 0)
        down.setSpacing(0)
        down.addWidget(self.controls)
        down.addWidget(body, 1)
