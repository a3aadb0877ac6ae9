"""The base class of the timeline's plots: rows along a time axis, with zoom, pan and area selection."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QWheelEvent

from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Flags, Floats
from aisim_gui.spec.core.units import counted, format_time
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.axes import TimeAxis
from aisim_gui.ui.charts.primitives import Colour, Frame, Span
from aisim_gui.ui.charts.rows import INDENT_PX, RowPlot
from aisim_gui.ui.widgets.theme import Theme, translucent
from aisim_gui.ui.widgets.tooltips import wrapped_tip

_ZOOM_PER_NOTCH = 1.3
_MIN_WINDOW_NS = 0.01
_FLAG_PX = 18
_MAX_FLAG_SHARE = 0.45  # of the plot's width
# An area with more transactions than this selects only its span of time.
_MAX_SELECTED_TRANSACTIONS = 20_000


class TimeRowPlot(RowPlot):
    """A plot of rows against time. A subclass also overrides `span_of` and `click_row`.

    The time in view is `selection.window_ns`. Gestures set that window, and the plot follows it.
    """

    result: Result

    def __init__(self, selection: Selection, theme: Theme, row_px: float = 20) -> None:
        super().__init__(theme, TimeAxis(), row_px, label_share=0.21)
        self.bottom.tick_px, self.bottom.title = 80, "Time"
        self._selection = selection
        self._clicked_row: int | None = None
        self.run_ns = 1.0
        # The time span and rows of the area that is being dragged, or that was last selected in this plot.
        self._area: tuple[Span, range | None] | None = None
        self._pointer_px: float | None = None
        self._flags: list[tuple[QRectF, str, str]] = []  # each note's area, text as shown, and tooltip
        for event in (selection.changed, selection.marks_changed, selection.playhead_changed):
            event.connect(self.redraw)

    def span_of(self, row: int) -> Span | None:
        raise NotImplementedError

    def click_row(self, point: QPointF, row: int) -> None:
        raise NotImplementedError

    def transactions_in(self, rows: range) -> Flags | None:
        """Return a mask of the transactions in these rows, or None if an area should select only a span of time."""
        return None

    @property
    def window_ns(self) -> Span:
        return self._selection.window_ns or (0.0, self.run_ns)

    @property
    def pointer_ns(self) -> float | None:
        return None if self._pointer_px is None else self.x_scale.value(self._pointer_px)

    def figure_heading(self) -> tuple[str, str]:
        return "Timeline", f"Makespan {format_time(self.result.makespan_ns)} · {counted(self.row_count, 'lane')} in all"

    def follow_window(self) -> None:
        self.set_ranges(x=self.window_ns)

    def show_time(self, begin_ns: float, length_ns: float) -> None:
        """Show this interval, moved or shortened as needed to fit inside the run."""
        length_ns = max(length_ns, self._min_window_ns)
        begin_ns = max(min(begin_ns, self.run_ns - length_ns), 0.0)
        whole = length_ns >= self.run_ns * (1 - 1e-9)
        self._selection.set_window(None if whole else (begin_ns, begin_ns + length_ns))

    def zoom(self, factor: float, about_ns: float) -> None:
        begin_ns, end_ns = self.window_ns
        factor = min(factor, (end_ns - begin_ns) / self._min_window_ns)
        self.show_time(about_ns - (about_ns - begin_ns) / factor, (end_ns - begin_ns) / factor)

    @property
    def _min_window_ns(self) -> float:
        return max(_MIN_WINDOW_NS, self.run_ns * 1e-9)

    @property
    def label_inset_px(self) -> int:
        return INDENT_PX

    def draw(self, frame: Frame) -> None:
        super().draw(frame)
        if self.message:
            return
        theme, selection = self.theme, self._selection
        if span_ns := self._area[0] if self.dragged_from is not None and self._area else selection.span_ns:
            rows = self._area[1] if self._area and self._area[0] == span_ns else None
            left, right = frame.x.pixels(span_ns)
            top, bottom = frame.y.pixels([rows.start, rows.stop]) if rows else (0, frame.height)
            frame.fill(left, top, right, bottom, translucent(theme.accent, 0.16))
            frame.fill([left, right], 0, [left + 1, right + 1], frame.height, theme.accent)
            length = format_time(span_ns[1] - span_ns[0], 4)
            if self.bottom.isVisible():
                middle = (max(left, 0) + min(right, frame.width)) / 2
                frame.text(middle - frame.text_width(length) / 2, 8, length, theme.on_accent, theme.accent)
        for number, at_px in enumerate(frame.x.pixels(selection.bookmarks_ns).tolist(), start=1):
            if 0 <= at_px <= frame.width:
                frame.line((round(at_px), 0), (round(at_px), frame.height), theme.measured, dashed=True)
                if self.bottom.isVisible():
                    frame.text(at_px, frame.height - 8, str(number), theme.panel, theme.measured)
        self._draw_notes(frame)
        if selection.playhead_ns is not None:
            at_px = frame.x.pixel(selection.playhead_ns)
            frame.fill(at_px - 1, 0, at_px + 1, frame.height, theme.route)

    def _draw_notes(self, frame: Frame) -> None:
        """Draw a line at each note's time, with a flag for its text. Flags that would overlap are stacked."""
        (begin_ns, end_ns), flags = self.window_ns, list[tuple[QRectF, str, str]]()
        most_px = int(frame.width * _MAX_FLAG_SHARE)
        for time_ns, text in self._selection.notes:
            # A note outlives an edit that shortens the run, and then stays in view at the run's end.
            if not begin_ns <= min(time_ns, self.run_ns) <= end_ns:
                continue
            at_px = min(round(frame.x.pixel(time_ns)), frame.width - 1)
            if time_ns <= self.run_ns:
                frame.fill(at_px, 0, at_px + 1, frame.height, self.theme.text)
            else:
                text = f"{format_time(time_ns)} → {text}"
            shown = frame.painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, most_px)
            width_px = frame.text_width(f" {shown} ") + 4
            left = at_px if at_px + width_px <= frame.width else at_px + 1 - width_px
            flag = QRectF(left, frame.height - 2 * _FLAG_PX, width_px, _FLAG_PX)
            while flag.top() >= 0 and any(flag.intersects(other) for other, *_ in flags):
                flag.translate(0, -_FLAG_PX - 2)
            if self.bottom.isVisible() and flag.top() >= 0:
                flags.append((flag, shown, wrapped_tip(f"Note at {format_time(time_ns, 4)}", text)))
        for flag, shown, _ in flags:
            frame.fill(flag.left(), flag.top(), flag.right(), flag.bottom(), self.theme.text)
            frame.text(flag.left(), flag.center().y(), f" {shown} ", self.theme.panel)
        if not frame.in_figure:
            self._flags = flags

    def note_tip_at(self, point: QPointF) -> str:
        return next((tip for flag, _, tip in self._flags if flag.contains(point)), "")

    def draw_measured_ends(
        self, frame: Frame, measured_px: Floats, simulated_px: Floats, y_px: Floats, size_px: float, colour: Colour
    ) -> None:
        """Draw a diamond at each measured end, with a whisker to the simulated end. The whisker shows the error."""
        frame.fill(np.minimum(measured_px, simulated_px), y_px - 1, np.maximum(measured_px, simulated_px), y_px, colour)
        frame.diamonds(measured_px, y_px - 0.5, size_px, colour, self.theme.panel)

    def hover(self, point: QPointF | None) -> None:
        super().hover(point)
        self._pointer_px = point.x() if point is not None and point.x() >= 0 else None

    def click(self, point: QPointF) -> None:
        """Move the playhead for a click on the time axis, and clear the selection for a click below the last row."""
        if point.y() > self.y_scale.length_px and point.x() >= 0:
            self._selection.set_playhead(self._time_at(point))
            return
        row = self._clicked_row = self.row_at(point)
        if row is None:
            self._selection.select()
        else:
            self.click_row(point, row)

    def double_click(self, point: QPointF) -> None:
        # Use the row of the first click, because that click may have scrolled the lanes.
        row = self._clicked_row
        if row is None or self.is_on_triangle(point, row):
            self.click(point)
        elif span_ns := self.span_of(row):
            length_ns = span_ns[1] - span_ns[0]
            self.show_time(span_ns[0] - 0.05 * length_ns, 1.1 * length_ns)

    def drag(self, moved: QPointF) -> None:
        """Select an area, or a span of time if the drag began on the axis. With Shift, or from the labels, pan."""
        start, end = self.dragged_from, self.dragged_to
        if start is None or start.x() < 0 or self.drag_keys & Qt.KeyboardModifier.ShiftModifier:
            self._area = None
            super().drag(moved)
            self._pan(moved.x())
            return
        (begin_ns, end_ns), rows = sorted(map(self._time_at, (start, end))), None
        if start.y() <= self.y_scale.length_px:
            first, last = sorted(
                int(self.y_scale.value(min(max(each.y(), 0), self.y_scale.length_px))) for each in (start, end)
            )
            rows = range(min(first, self.row_count), min(last + 1, self.row_count))
        self._area = (begin_ns, end_ns), rows
        self.redraw()

    def drop(self) -> None:
        if self._area and (span_ns := self._area[0])[1] > span_ns[0]:
            table, several = self.result.trace.transactions, None
            if (lanes := self._area[1]) and (in_lanes := self.transactions_in(lanes)) is not None:
                rows = np.flatnonzero(in_lanes & (table.start_ns < span_ns[1]) & (table.end_ns > span_ns[0]))
                if len(rows) <= _MAX_SELECTED_TRANSACTIONS:
                    several = "Selected area", tuple(table.id[row] for row in rows.tolist())
            self._selection.select(several=several, span_ns=span_ns)

    def wheelEvent(self, event: QWheelEvent) -> None:
        point, turn, keys = self.point_of(event), event.angleDelta(), event.modifiers()
        if self.message:
            return
        if keys & Qt.KeyboardModifier.ControlModifier or point.y() > self.y_scale.length_px:
            self.zoom(_ZOOM_PER_NOTCH ** (turn.y() / 120), self.x_scale.value(max(point.x(), 0)))
        elif keys & Qt.KeyboardModifier.ShiftModifier or abs(turn.x()) > abs(turn.y()):
            self._pan(turn.x() or turn.y())
        else:
            super().wheelEvent(event)

    def _time_at(self, point: QPointF) -> float:
        return min(max(self.x_scale.value(point.x()), 0.0), self.run_ns)

    def _pan(self, moved_px: float) -> None:
        begin_ns, end_ns = self.window_ns
        self.show_time(self.x_scale.value(-moved_px), end_ns - begin_ns)
