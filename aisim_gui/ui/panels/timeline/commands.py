"""The commands of the Time menu: zoom, pan, bookmarks, pinned lanes and the critical path."""

from collections.abc import Callable, Iterator
from functools import partial

from aisim_gui.analysis.result import Result
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.time_rows import TimeRowPlot
from aisim_gui.ui.widgets.commands import Command

_ZOOM_STEP = 1.3
_PAN_SHARE = 0.15


class TimeCommands:
    """The timeline's commands. `plot` returns the plot that is currently shown, and `result` returns its run."""

    def __init__(
        self, selection: Selection, plot: Callable[[], TimeRowPlot], result: Callable[[], Result | None]
    ) -> None:
        self._selection, self._plot, self._result = selection, plot, result

    def commands(self) -> Iterator[Command]:
        has_run, has_marks = self._result, lambda: self._selection.bookmarks_ns
        yield Command("time-in", "Zoom the timeline in", "W", partial(self.zoom, _ZOOM_STEP), has_run)
        yield Command("time-out", "Zoom the timeline out", "S", partial(self.zoom, 1 / _ZOOM_STEP), has_run)
        yield Command("earlier", "Pan to earlier times", "A", partial(self.pan, -1), has_run)
        yield Command("later", "Pan to later times", "D", partial(self.pan, 1), has_run)
        yield Command("zoom-to-selection", "Zoom to the selection", "F", self.zoom_to_selection, has_run)
        yield Command("critical-path", "Highlight the critical path", "C", self.select_critical_path, has_run)
        yield Command("pin", "Pin or unpin the lane", "P", self.toggle_pin, has_run)
        yield Command("bookmark", "Set or clear a bookmark", "M", self.toggle_bookmark, has_run)
        yield Command("next-bookmark", "Next bookmark", "]", partial(self.go_to_bookmark, 1), has_marks)
        yield Command("last-bookmark", "Previous bookmark", "[", partial(self.go_to_bookmark, -1), has_marks)

    def zoom(self, factor: float) -> None:
        """Zoom about the pointer, or else about the selected lane if it is in view.

        The middle of the view is the last choice, because it may be empty.
        """
        plot = self._plot()
        begin_ns, end_ns = plot.window_ns
        span_ns = None if plot.chosen_row is None else plot.span_of(plot.chosen_row)
        if span_ns is None or not begin_ns <= sum(span_ns) / 2 <= end_ns:
            span_ns = begin_ns, end_ns
        plot.zoom(factor, sum(span_ns) / 2 if plot.pointer_ns is None else plot.pointer_ns)

    def pan(self, direction: int) -> None:
        begin_ns, end_ns = self._plot().window_ns
        self._plot().show_time(begin_ns + direction * _PAN_SHARE * (end_ns - begin_ns), end_ns - begin_ns)

    def zoom_to_selection(self) -> None:
        if span_ns := self._selected_ns():
            length_ns = span_ns[1] - span_ns[0]
            self._plot().show_time(span_ns[0] - 0.05 * length_ns, 1.1 * length_ns)
        else:
            self._selection.set_window(None)

    def select_critical_path(self) -> None:
        if (result := self._result()) and result.critical_chain:
            self._selection.select(several=("Critical path", result.critical_ids))

    def toggle_bookmark(self) -> None:
        """Set or clear a bookmark.

        Its time is the first of these that exists: the pointer, the playhead, the selection's start, the view's middle.
        """
        selection, (begin_ns, end_ns) = self._selection, self._plot().window_ns
        choices = self._plot().pointer_ns, selection.playhead_ns, (self._selected_ns() or [None])[0]
        at_ns = next((each for each in choices if each is not None), (begin_ns + end_ns) / 2)
        others = tuple(each for each in selection.bookmarks_ns if abs(each - at_ns) > (end_ns - begin_ns) / 200)
        selection.set_marks(others if others != selection.bookmarks_ns else (*others, at_ns), selection.pins)

    def go_to_bookmark(self, direction: int) -> None:
        """Move the playhead to the next (1) or previous (-1) bookmark, wrapping around at the ends."""
        if marks_ns := self._selection.bookmarks_ns[::direction]:
            now_ns = self._selection.playhead_ns
            self._selection.set_playhead(
                next((each for each in marks_ns if now_ns is not None and direction * (each - now_ns) > 0), marks_ns[0])
            )

    def toggle_pin(self) -> None:
        selection, result = self._selection, self._result()
        name = result.fabric.names[selection.place] if result and selection.place is not None else selection.transaction
        if name:
            others = tuple(each for each in selection.pins if each != name)
            selection.set_marks(selection.bookmarks_ns, others if name in selection.pins else (*others, name))

    def _selected_ns(self) -> tuple[float, float] | None:
        selection, result = self._selection, self._result()
        if selection.span_ns or result is None:
            return selection.span_ns
        ids = selection.several[1] if selection.several else (selection.transaction or "",)
        if not (rows := [result.position_of[name] for name in ids if name in result.position_of]):
            return None
        return float(result.spans_ns[0][rows].min()), float(result.end_ns(rows).max())
