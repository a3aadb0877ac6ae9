"""The timeline of a served run, or of one of its requests."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.spec.core.columns import Ints
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.header import small_button
from aisim_gui.ui.charts.primitives import Frame, Span
from aisim_gui.ui.charts.rows import RowLabel
from aisim_gui.ui.charts.step_plot import StepLine, StepPlot
from aisim_gui.ui.charts.time_rows import TimeRowPlot
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.serving.lanes import ACTIVITY_NAMES, Activity, Lanes

_RIGHT_MARGIN_PX = 12
_MIN_SPACED_ROW_PX, _MIN_PARTED_BAR_PX = 3, 4
_HEADROOM_PX, _SERIES_TICK_PX = 19, 22


def activity_colours(theme: Theme) -> dict[Activity, str]:
    """List the colours in the order of drawing, which keeps the short bars on top."""
    return {
        Activity.OTHERS: theme.ghost,
        Activity.DECODE: theme.simulated,
        Activity.MIXED: theme.phases[Phase.OVERHEAD],
        Activity.QUEUED: theme.phases[Phase.WAITING],
        Activity.PREEMPTED: theme.error,
        Activity.PREFILL: theme.phases[Phase.COMPUTE],
        Activity.TRANSFER: theme.phases[Phase.DRAIN],
    }


class SeriesPlot(StepPlot):
    """A step plot below a served timeline. It keeps room for its labels above the lines, however short it is."""

    time_chosen = Signal(float)
    series: Sequence[StepLine] = ()

    def set_series(self, series: Sequence[StepLine], capacity: float | None = None) -> None:
        super().set_series(series, capacity)
        self.fit_to_view()

    def fit_to_view(self) -> None:
        super().fit_to_view()
        if self.series:
            height_px = max(self.view.height(), 2 * _HEADROOM_PX)
            top = max(self.capacity or 1, *(each.steps.peak for each in self.series))
            self.set_ranges(y=(0, top * height_px / (height_px - _HEADROOM_PX)))

    def click(self, point: QPointF) -> None:
        if point.x() >= 0:
            self.time_chosen.emit(self.x_scale.value(point.x()))


class ServedTimeline(TimeRowPlot):
    """It has a row for each lane that overlaps the time in view, so rows grow as the user zooms in.

    It keeps its own `selection`, because a served run and the chip's run have different clocks. Its owner places the
    `whole_button` in a header.
    """

    chosen = Signal(int, float)  # a lane, and a time in ns
    is_dense, max_row_px = True, 24
    figure_subtitle = ""

    def __init__(self, theme: Theme, label_px: int) -> None:
        self.selection = Selection()
        self.lanes: Lanes | None = None
        self.shown: Ints = np.zeros(0, np.int64)
        self._followers: list[SeriesPlot] = []
        super().__init__(self.selection, theme)
        self._label_share, self._max_label_px = 1.0, label_px
        self.selection.window_changed.connect(self.follow_window)
        self.whole_button = small_button("Zoom out", "Show all the time", lambda: self.selection.set_window(None))
        self.set_message(" ")

    def follower(self, plot: SeriesPlot) -> SeriesPlot:
        """Line a plot up below this one, and keep it on the same span of time."""
        plot.left.set_thickness(self._max_label_px)
        plot.grid.setContentsMargins(0, 7, _RIGHT_MARGIN_PX, 0)
        plot.bottom.tick_px, plot.left.tick_px = self.bottom.tick_px, _SERIES_TICK_PX
        self._followers.append(plot)
        return plot

    def show_lanes(self, lanes: Lanes) -> None:
        self.lanes, self.run_ns, self.chosen_row = lanes, float(lanes.last_ns.max()), None
        self.set_message("")
        self.selection.set_window(None)
        self.follow_window()
        self.scroll_bar.setValue(0)

    def legend(self) -> list[tuple[str, str]]:
        colours = activity_colours(self.theme)
        return [(ACTIVITY_NAMES[each], colours[each]) for each in (self.lanes.activities if self.lanes else ())]

    def follow_window(self) -> None:
        super().follow_window()
        if self.lanes:
            begin_ns, end_ns = self.window_ns
            self.shown = np.flatnonzero((self.lanes.first_ns <= end_ns) & (self.lanes.last_ns >= begin_ns))
            self.chosen_row = None
            self.set_rows(len(self.shown))
        self.whole_button.setVisible(self.selection.window_ns is not None)
        for plot in self._followers:
            plot.set_ranges(x=self.window_ns)

    def mark(self, lane: int) -> None:
        if len(rows := np.flatnonzero(self.shown == lane)):
            self.chosen_row = int(rows[0])
            self.scroll_to(self.chosen_row)
            self.redraw()

    @property
    def label_inset_px(self) -> int:
        return 2

    def label_of(self, row: int) -> RowLabel:
        assert self.lanes
        return RowLabel(*self.lanes.label(int(self.shown[row])))

    def span_of(self, row: int) -> Span | None:
        return None

    def draw_rows(self, frame: Frame) -> None:
        if self.message or (lanes := self.lanes) is None:
            return
        in_view, row_px = self.rows_in_view(), self.row_px
        stride = max(math.floor(1 / (row_px * frame.pixel_ratio)), 1)  # a pixel shows one of the rows that share it
        rows = np.arange(in_view.start, in_view.stop, stride)
        bars, owners = lanes.bars_of(self.shown[rows])
        gap_px = max(row_px * 0.14, 0.5) * (row_px >= _MIN_SPACED_ROW_PX)
        top, bottom = frame.y.pixels(rows[owners]) + gap_px, frame.y.pixels(rows[owners] + stride) - gap_px
        left, right = frame.x.pixels(lanes.start_ns[bars]), frame.x.pixels(lanes.end_ns[bars])
        right -= (right - left > _MIN_PARTED_BAR_PX) * bool(gap_px)  # a gap tells one step from the next
        for activity, colour in activity_colours(self.theme).items():
            own = (lanes.activity[bars] == activity) & (right > np.maximum(left, 0)) & (left < frame.width)
            frame.fill(left[own], top[own], right[own], bottom[own], colour)

    def tip_at(self, point: QPointF) -> str:
        if self.lanes is None or (row := self.row_at(point)) is None:
            return ""
        return tooltip(*self.lanes.tip(int(self.shown[row]), self._time_at(point)))

    def click(self, point: QPointF) -> None:
        if (row := self.row_at(point)) is not None:
            self.chosen.emit(int(self.shown[row]), self._time_at(point))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Move with Up and Down, and open a lane only with Enter."""
        if self.row_count and (direction := (event.key() == Qt.Key.Key_Down) - (event.key() == Qt.Key.Key_Up)):
            row = 0 if self.chosen_row is None else min(max(self.chosen_row + direction, 0), self.row_count - 1)
            self.mark(int(self.shown[row]))
        elif self.chosen_row is not None and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.chosen.emit(int(self.shown[self.chosen_row]), self.window_ns[0])
        else:
            event.ignore()

    def drop(self) -> None:
        """Zoom to the span that was dragged over."""
        if self._area:
            (begin_ns, end_ns), self._area = self._area[0], None
            if end_ns > begin_ns:
                self.show_time(begin_ns, end_ns - begin_ns)
            self.redraw()

    def figure_heading(self) -> tuple[str, str]:
        return self.figure_title, self.figure_subtitle

    def figure_data(self) -> FigureData:
        return ("lane", "activity", "start_ms", "end_ms"), self.lanes.rows() if self.lanes else ()
