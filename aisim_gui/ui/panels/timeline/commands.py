"""Getting about in time from the keyboard: zoom, pan, bookmarks, pinned lanes and the critical path."""

from aisim_gui.study.session import Session
from aisim_gui.ui.panels.timeline.panel import TimelinePanel

_PAN_SHARE = 0.15


class TimeCommands:
    def __init__(self, session: Session, timeline: TimelinePanel) -> None:
        self._session, self._selection, self._timeline = session, session.selection, timeline

    def pan(self, way: int) -> None:
        begin_ns, end_ns = self._timeline.shown.window_ns
        self._timeline.shown.show_time(begin_ns + way * _PAN_SHARE * (end_ns - begin_ns), end_ns - begin_ns)

    def zoom_to_selection(self) -> None:
        if span_ns := self._selected_ns():
            length_ns = span_ns[1] - span_ns[0]
            self._timeline.shown.show_time(span_ns[0] - 0.05 * length_ns, 1.1 * length_ns)
        else:
            self._selection.set_window(None)

    def select_critical_path(self) -> None:
        if (result := self._session.runs.result) and result.critical_chain:
            ids = tuple(result.trace.transactions.id[row] for row in result.critical_chain)
            self._selection.select(several=("Critical path", ids))

    def toggle_bookmark(self) -> None:
        """At the pointer, else the playhead, else the start of what is selected, else the middle of the view."""
        selection, (begin_ns, end_ns) = self._selection, self._timeline.shown.window_ns
        choices = self._timeline.shown.pointer_ns, selection.playhead_ns, (self._selected_ns() or [None])[0]
        at_ns = next((each for each in choices if each is not None), (begin_ns + end_ns) / 2)
        others = tuple(each for each in selection.bookmarks_ns if abs(each - at_ns) > (end_ns - begin_ns) / 200)
        selection.set_marks(others if others != selection.bookmarks_ns else (*others, at_ns), selection.pins)

    def go_to_bookmark(self, way: int) -> None:
        """The playhead goes there, and the view follows it. After the last comes the first."""
        if marks_ns := self._selection.bookmarks_ns[::way]:
            now_ns = self._selection.playhead_ns
            self._selection.set_playhead(
                next((each for each in marks_ns if now_ns is not None and way * (each - now_ns) > 0), marks_ns[0])
            )

    def toggle_pin(self) -> None:
        selection, chip = self._selection, self._session.runs.chip
        name = chip.fabric.names[selection.place] if chip and selection.place is not None else selection.transaction
        if name:
            others = tuple(each for each in selection.pins if each != name)
            selection.set_marks(selection.bookmarks_ns, others if name in selection.pins else (*others, name))

    def _selected_ns(self) -> tuple[float, float] | None:
        selection, result = self._selection, self._session.runs.result
        if selection.span_ns or result is None:
            return selection.span_ns
        ids = selection.several[1] if selection.several else (selection.transaction or "",)
        if not (rows := [result.position_of[name] for name in ids if name in result.position_of]):
            return None
        return float(result.spans_ns[0][rows].min()), float(result.end_ns(rows).max())
