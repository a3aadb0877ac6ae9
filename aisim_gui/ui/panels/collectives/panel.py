"""The Collectives panel: the time and the bus bandwidth of one collective, against its size."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction, QHideEvent, QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from aisim_gui.spec.core.units import format_bandwidth
from aisim_gui.ui.charts.axes import Axis, TimeAxis
from aisim_gui.ui.charts.header import Header, side_by_side, small_button, with_header
from aisim_gui.ui.panels.collectives.controls import Controls
from aisim_gui.ui.panels.collectives.curve_plot import CurvePlot, series_colours
from aisim_gui.ui.panels.collectives.wording import (
    SERIES_MEANINGS,
    calibration_text,
    peak_text,
    problem_text,
    summary_lines,
)
from aisim_gui.ui.widgets.panel import FILE_CHECK_MS, Panel
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.collectives import CollectivesModel

# The previous curves stay on screen for this long, so that a quick sweep does not make the plots flicker.
_REDRAW_DELAY_MS = 250


class CollectivesPanel(Panel):
    """The panel's controls and two plots. It simulates only while visible, and resumes when it is shown."""

    def __init__(self, model: CollectivesModel, theme: Theme) -> None:
        super().__init__()
        self.model, self.theme = model, theme
        self.controls = Controls()
        self.time_plot = CurvePlot(theme, TimeAxis("left"), lambda point: point.times_ns, banded=True)
        bandwidths = Axis("left", lambda bw_gbs, _: format_bandwidth(bw_gbs), width_px=68)
        self.bus_plot = CurvePlot(theme, bandwidths, lambda point: point.bus_gbs)
        self.linear = small_button(
            "Linear", "Use a linear scale, which separates the large sizes better", self._change_scale, True
        )
        self.time_header, self.bus_header = Header(), Header(after=[self.linear])
        self._plots = (self.time_plot, self.bus_plot)
        self._redraw_delay = QTimer(self, singleShot=True, interval=_REDRAW_DELAY_MS)
        self._file_check = QTimer(self, interval=FILE_CHECK_MS)
        self._lay_out()
        self._file_check.timeout.connect(self._check_files)
        self._redraw_delay.timeout.connect(self._draw)
        self.controls.changed.connect(lambda field, value: model.change(**{field: value}))
        self.controls.close_log.clicked.connect(lambda: model.close_log())
        for pointed_at in self._plots:
            for plot in self._plots:
                pointed_at.size_pointed_at.connect(plot.mark)
        model.chip_changed.connect(self._follow_chip)
        model.restarted.connect(self._show_query)
        model.progressed.connect(self._show_progress)
        self._show_query()

    def connect_actions(self, actions: Mapping[str, QAction]) -> None:
        self.controls.open_log.clicked.connect(actions["open"].trigger)

    def open_file(self, kind: str, path: Path) -> None:
        self.model.open_log(path)

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        for plot in self._plots:
            plot.set_theme(theme)
        self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._file_check.start()
        self._check_files()
        self.model.set_active(True)
        self._draw()

    def hideEvent(self, event: QHideEvent) -> None:
        self._file_check.stop()
        self.model.set_active(False)

    def _check_files(self) -> None:
        if self.model.check_files():
            self._draw()

    def _follow_chip(self) -> None:
        self._show_query()
        if self.isVisible():  # the curves belong to another chip
            self._draw()

    def _change_scale(self) -> None:
        self.bus_plot.set_logarithmic(not self.linear.isChecked())

    def _show_query(self) -> None:
        self.controls.show_query(self.model)
        self._redraw_delay.start()

    def _show_progress(self) -> None:
        if not (self.model.busy and self._redraw_delay.isActive()):
            self._draw()

    def _draw(self) -> None:
        model, theme, problem = self.model, self.theme, problem_text(self.model)
        points = [point for point in model.points if point.times_ns]
        for plot in self._plots:
            if points:
                plot.set_points(points, [point.nbytes for point in model.points])
            else:
                plot.set_message(problem or "Simulating…")
        messages = [problem] if problem else summary_lines(model)
        verdict = self.controls.verdict
        verdict.setText("Not simulated" if problem and not points else messages[0])
        verdict.setToolTip(wrapped_tip(*messages))
        verdict.setStyleSheet(f"QLabel {{ color: {theme.error if problem else theme.text}; }}")
        self.time_header.set_text("Time", calibration_text(points, bool(model.chip and model.chip.system)))
        self.bus_header.set_text("Bus bandwidth", peak_text(points))
        drawn = [series for series in SERIES_MEANINGS if any(series in point.times_ns for point in points)]
        legend = self.time_header.legend
        legend.set_entries([(series, series_colours(theme)[series]) for series in drawn], diamond=theme.measured)
        legend.setToolTip(wrapped_tip("Series", *(f"{name}: {SERIES_MEANINGS[name]}" for name in drawn)))

    def _lay_out(self) -> None:
        body = QWidget()
        side_by_side(
            body, (with_header(self.time_header, self.time_plot), 1), (with_header(self.bus_header, self.bus_plot), 1)
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.controls)
        layout.addWidget(body, 1)
