"""Rows along the time of a run, which zoom and pan."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QWheelEvent

from aisim_gui.study.selection import Selection
from aisim_gui.ui.plots.axes import TimeAxis
from aisim_gui.ui.plots.frame import Span
from aisim_gui.ui.plots.rows import INDENT_PX, RowPlot
from aisim_gui.ui.theme import Theme

_ZOOM_PER_NOTCH = 1.3
_NARROWEST_NS = 0.01


class TimeRows(RowPlot):
    """The time in view is `selection.window_ns`: gestures write it, and the plot follows it."""

    def __init__(self, selection: Selection, theme: Theme, row_px: float = 20) -> None:
        super().__init__(theme, TimeAxis(), row_px, label_share=0.19)
        self.bottom.tick_px = 80
        self._selection = selection
        self._clicked_row: int | None = None
        self._run_ns = 1.0

    def span_of(self, row: int) -> Span | None:
        raise NotImplementedError

    @property
    def window_ns(self) -> Span:
        return self._selection.window_ns or (0.0, self._run_ns)

    def follow_window(self) -> None:
        self.set_ranges(x=self.window_ns)

    def show_time(self, begin_ns: float, length_ns: float) -> None:
        """As nearly as the run allows."""
        length_ns = max(length_ns, self._narrowest_ns)
        begin_ns = max(min(begin_ns, self._run_ns - length_ns), 0.0)
        whole = length_ns >= self._run_ns * (1 - 1e-9)
        self._selection.set_window(None if whole else (begin_ns, begin_ns + length_ns))

    def zoom(self, factor: float, about_ns: float) -> None:
        begin_ns, end_ns = self.window_ns
        factor = min(factor, (end_ns - begin_ns) / self._narrowest_ns)
        self.show_time(about_ns - (about_ns - begin_ns) / factor, (end_ns - begin_ns) / factor)

    @property
    def _narrowest_ns(self) -> float:
        return max(_NARROWEST_NS, self._run_ns * 1e-9)

    @property
    def label_inset_px(self) -> int:
        return INDENT_PX

    def double_click(self, point: QPointF) -> None:
        # The first of the two clicks may have moved the lanes.
        row = self._clicked_row
        if row is None or self.is_on_triangle(point, row):
            self.click(point)
        elif span_ns := self.span_of(row):
            length_ns = span_ns[1] - span_ns[0]
            self.show_time(span_ns[0] - 0.05 * length_ns, 1.1 * length_ns)

    def drag(self, moved: QPointF) -> None:
        super().drag(moved)
        self._pan(moved.x())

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

    def _pan(self, moved_px: float) -> None:
        begin_ns, end_ns = self.window_ns
        self.show_time(self.x_scale.value(-moved_px), end_ns - begin_ns)
