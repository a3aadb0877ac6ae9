"""The Collectives panel: the time and the bandwidths of one collective, against its size."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction, QHideEvent, QShowEvent
from PySide6.QtWidgets import QSizePolicy, QTreeWidgetItem, QVBoxLayout, QWidget

from aisim_gui.experiments.collective_sweep import CollectivePoint
from aisim_gui.spec.core.units import counted, format_bandwidth
from aisim_gui.ui.charts.axes import Axis, TimeAxis
from aisim_gui.ui.charts.header import Header, side_by_side, small_button, with_header
from aisim_gui.ui.charts.table import TextTable
from aisim_gui.ui.panels.collectives.controls import Controls
from aisim_gui.ui.panels.collectives.curve_plot import CurvePlot, points_data, series_colours
from aisim_gui.ui.panels.collectives.wording import (
    SERIES_MEANINGS,
    calibration_text,
    headline_cards,
    peak_text,
    problem_text,
    size_cells,
    summary_lines,
)
from aisim_gui.ui.panels.readouts import Readouts
from aisim_gui.ui.widgets.panel import FILE_CHECK_MS, Panel
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.collectives import CollectivesModel
from aisim_gui.viewmodel.workload.fields import COLLECTIVE_TITLES

# The previous curves stay on screen for this long, so that a quick sweep does not make the plots flicker.
_REDRAW_DELAY_MS = 250
_HEADINGS, _ERROR = ("Size", "Algorithm", "Time", "algbw", "busbw", "Error"), 5


def _bandwidth_axis(title: str) -> Axis:
    return Axis("left", lambda bw_gbs, _: format_bandwidth(bw_gbs), width_px=68).titled(title)


class CollectivesPanel(Panel):
    """The controls, headline numbers, plots and table. It simulates only while visible, and resumes when shown."""

    def __init__(self, model: CollectivesModel, theme: Theme) -> None:
        super().__init__()
        self.model, self.theme = model, theme
        self.controls = Controls()
        self.time_plot = CurvePlot(theme, TimeAxis("left"), lambda point: point.times_ns, banded=True)
        self.bus_plot = CurvePlot(theme, _bandwidth_axis("Bus bandwidth"), lambda point: point.bus_gbs)
        self.algorithm_plot = CurvePlot(
            theme, _bandwidth_axis("Algorithm bandwidth"), lambda point: point.algorithm_gbs
        )
        self.linear = small_button(
            "Linear", "Use a linear scale, which separates the large sizes better", self._change_scale, True
        )
        self.time_header, self.bus_header, self.algorithm_header = Header(), Header(after=[self.linear]), Header()
        self.readouts = Readouts(theme)
        self.sizes = TextTable("", _HEADINGS, (2, 3, 4, 5), lambda: points_data(self.time_plot.points))
        self.sizes.figure_subject = "design"
        self.sizes.setAccessibleName("Sizes")
        self.sizes.setMouseTracking(True)
        self._plots = (self.time_plot, self.bus_plot, self.algorithm_plot)
        self._redraw_delay = QTimer(self, singleShot=True, interval=_REDRAW_DELAY_MS)
        self._file_check = QTimer(self, interval=FILE_CHECK_MS)
        self._lay_out()
        self._file_check.timeout.connect(self._check_files)
        self._redraw_delay.timeout.connect(self._draw)
        self.controls.changed.connect(lambda field, value: model.change(**{field: value}))
        self.controls.close_log.clicked.connect(lambda: model.close_log())
        for pointed_at in self._plots:
            pointed_at.size_pointed_at.connect(self._point_at)
        self.sizes.itemEntered.connect(self.sizes.setCurrentItem)
        self.sizes.currentItemChanged.connect(self._mark)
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
        for part in (*self._plots, self.readouts):
            part.set_theme(theme)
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

    def _point_at(self, nbytes: int | None) -> None:
        sizes = [point.nbytes for point in self.time_plot.points]
        self.sizes.setCurrentIndex(self.sizes.model().index(sizes.index(nbytes) if nbytes in sizes else -1, 0))

    def _mark(self, item: QTreeWidgetItem | None) -> None:
        for plot in self._plots:
            plot.mark(plot.points[self.sizes.indexOfTopLevelItem(item)].nbytes if item else None)

    def _show_sizes(self, points: Sequence[CollectivePoint]) -> None:
        scrolled = self.sizes.verticalScrollBar().value()
        self.sizes.clear()
        rows = [self.sizes.add_row(size_cells(point)) for point in points]
        self.sizes.setColumnHidden(_ERROR, not any(row.text(_ERROR) for row in rows))
        self.sizes.verticalScrollBar().setValue(scrolled)
        self.sizes.setVisible(bool(points))

    def _change_scale(self) -> None:
        for plot in (self.bus_plot, self.algorithm_plot):
            plot.set_logarithmic(not self.linear.isChecked())

    def _show_query(self) -> None:
        self.controls.show_query(self.model)
        self._redraw_delay.start()

    def _show_progress(self) -> None:
        if not (self.model.busy and self._redraw_delay.isActive()):
            self._draw()

    def _draw(self) -> None:
        model, theme, problem = self.model, self.theme, problem_text(self.model)
        points = [point for point in model.points if point.times_ns]
        self._show_sizes(points)
        self.readouts.show_cards(headline_cards(model))
        what, ranks = COLLECTIVE_TITLES[model.query.collective], counted(model.query.ranks, "rank")
        self.sizes.figure_title = f"{what} results on {ranks}"
        for plot, shown in zip(self._plots, ("time", "bus bandwidth", "algorithm bandwidth"), strict=True):
            plot.figure_title = f"{what} {shown} on {ranks}"
            if points:
                plot.set_points(points, [point.nbytes for point in model.points])
            else:
                plot.set_message(problem or "Simulating…")
        messages = [problem] if problem else summary_lines(model)
        verdict = self.controls.verdict
        verdict.setText("Not simulated" if problem and not points else messages[0])
        verdict.setToolTip(wrapped_tip(*messages))
        verdict.setStyleSheet(f"QLabel {{ color: {theme.error if problem else theme.text}; }}")
        self.time_header.set_text("Time by size", calibration_text(points, bool(model.chip and model.chip.system)))
        self.bus_header.set_text("Bus bandwidth (busbw)", peak_text([point.bus_gbs for point in points]))
        self.algorithm_header.set_text(
            "Algorithm bandwidth (algbw)", peak_text([point.algorithm_gbs for point in points])
        )
        drawn = [series for series in SERIES_MEANINGS if any(series in point.times_ns for point in points)]
        legend = self.time_header.legend
        legend.set_entries([(series, series_colours(theme)[series]) for series in drawn], diamond=theme.measured)
        legend.setToolTip(wrapped_tip("Series", *(f"{name}: {SERIES_MEANINGS[name]}" for name in drawn)))

    def _lay_out(self) -> None:
        body, bandwidths = QWidget(), QWidget()
        column = QVBoxLayout(bandwidths)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(with_header(self.bus_header, self.bus_plot), 1)
        column.addWidget(with_header(self.algorithm_header, self.algorithm_plot), 1)
        side_by_side(
            body,
            (with_header(self.time_header, self.time_plot), 10),
            (bandwidths, 10),
            (self.sizes, 10),
        )
        body.setContentsMargins(6, 0, 6, 8)
        self.sizes.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.controls)
        layout.addWidget(self.readouts)
        layout.addWidget(body, 1)
