"""The timeline's view of a profiler trace: a lane for each thread and stream, simulated above and recorded below."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QPointF

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.replay.analysis import ReplayAnalysis
from aisim_gui.analysis.replay.bars import Bars, Part, merged
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Flags, Floats, Ints
from aisim_gui.spec.core.units import format_time
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.primitives import Colour, Frame, Span
from aisim_gui.ui.charts.rows import RowLabel
from aisim_gui.ui.charts.time_rows import TimeRowPlot
from aisim_gui.ui.panels.focus import Focus
from aisim_gui.ui.panels.replay_text import operation_tip, part_colours
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, blended, translucent

# The top and bottom of each strip, as shares of a lane's height.
_CRITICAL, _SIMULATED, _RECORDED = (0.03, 0.13), (0.18, 0.66), (0.71, 0.9)
_RECORDED_STRENGTH, _UNLIT_STRENGTH = 0.55, 0.25
_HIT_RADIUS_PX, _MIN_NAMED_PX, _MIN_PARTED_PX = 3, 60, 6
_COLUMNS = (
    *("id", "rank", "lane", "operator", "start_ns", "end_ns"),
    *("recorded_start_ns", "recorded_end_ns", "critical", "source"),
)


def stream_entries(theme: Theme, has_recorded: bool) -> list[tuple[str, str]]:
    colours = part_colours(theme)
    return [
        ("kernels", colours[Part.COMPUTE]),
        ("communication", colours[Part.COMMUNICATION]),
        ("waiting for peers", theme.phases[Phase.WAITING]),
        ("host", colours[Part.HOST]),
        ("critical path", theme.error),
        *[("thin bars: recorded", theme.ghost)] * has_recorded,
    ]


class StreamPlot(TimeRowPlot):
    replay: ReplayAnalysis

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(selection, theme, row_px=26)
        self._focus = Focus()
        self.set_message("This run replays no profiler trace.")

    def set_replay(self, result: Result, replay: ReplayAnalysis) -> None:
        self.result, self.replay, self.run_ns = result, replay, result.extent_ns
        self._focus, self._clicked_row = Focus(), None
        self.set_message("")
        self.set_rows(len(replay.profile.lanes))
        self.follow_window()

    def set_focus(self, focus: Focus) -> None:
        self._focus, row = focus, self.replay.row_of(focus.transaction)
        lanes = self.replay.profile.operations["lane"]
        self.chosen_row = None if row is None else int(lanes[row])
        if focus.through is not None and self._selection.several and not self._selection.span_ns:
            lit_ns = (self.replay.table.total_ns * focus.through)[self.replay.replayed.rows]
            self.scroll_to(int(np.bincount(lanes, lit_ns).argmax()))
        self.redraw()

    def figure_heading(self) -> tuple[str, str]:
        span_ns = self.replay.profile.span_ns
        recorded = f" · recorded {format_time(span_ns)}" if span_ns else ""
        return "Streams", f"Simulated {format_time(self.result.makespan_ns)}{recorded}"

    def figure_legend(self, theme: Theme) -> list[tuple[str, str]]:
        return stream_entries(theme, self.replay.recorded is not None)

    def figure_data(self) -> FigureData:
        return _COLUMNS, _operation_rows(self.replay)

    def span_of(self, row: int) -> Span | None:
        bars = self.replay.simulated
        own = bars.of_lane(row)
        return float(bars.start_ns[own].min()), float(bars.end_ns[own].max())

    def transactions_in(self, rows: range) -> Flags:
        bars, flags = self.replay.simulated, np.zeros(len(self.result.trace.transactions), dtype=np.bool_)
        flags[bars.subject[bars.offsets[rows.start] : bars.offsets[rows.stop]] + self.replay.replayed.first] = True
        return flags

    def label_of(self, row: int) -> RowLabel:
        lane, late = self.replay.profile.lanes[row], self.replay.straggler
        is_first = not row or self.replay.profile.lanes[row - 1].rank != lane.rank
        is_straggler = is_first and late is not None and late.rank == lane.rank
        return RowLabel(f"rank {lane.rank} · {lane.name}", "straggler" * is_straggler, strong=is_first)

    def draw_rows(self, frame: Frame) -> None:
        replay, theme, ranks = self.replay, self.theme, self.replay.profile.traced_ranks
        for lane in self.rows_in_view():
            column = ranks.index(replay.profile.lanes[lane].rank)
            top, bottom = frame.y.pixels([lane, lane + 1])
            if column % 2:
                frame.fill(0, top, frame.width, bottom, translucent(theme.text, 0.045))
            step_ends = frame.x.pixels(replay.steps.edges_ns[1:-1, column])
            step_ends = step_ends[(step_ends >= 0) & (step_ends <= frame.width)]
            if len(step_ends) * _MIN_NAMED_PX < frame.width:
                frame.fill(step_ends, top, step_ends, bottom, theme.muted)
            if replay.recorded:
                self._draw_lane(frame, lane, replay.recorded, _RECORDED, _RECORDED_STRENGTH)
            own = self._draw_lane(frame, lane, replay.simulated, _SIMULATED, 1.0)
            self._draw_marks(frame, lane, own)
        if span_ns := replay.profile.span_ns:
            at_px = min(round(frame.x.pixel(span_ns)), frame.width - 1)
            frame.line((at_px, 0), (at_px, frame.height), theme.measured, dashed=True)

    def tip_at(self, point: QPointF) -> str:
        if (note := self.note_tip_at(point)) or (lane := self.row_at(point)) is None:
            return note
        if found := self._bar_at(point, lane):
            bars, at = found
            waited_ns = bars.active_ns[at] - bars.start_ns[at]
            waited = f"Waited {format_time(waited_ns)} for its peers" if waited_ns > 0 else ""
            return operation_tip(self.replay, int(bars.subject[at]), waited)
        return tooltip(self.label_of(lane).text, "Simulated above, recorded below" * bool(self.replay.recorded))

    def click_row(self, point: QPointF, row: int) -> None:
        replayed, bars = self.replay.replayed, self.replay.simulated
        if found := self._bar_at(point, row):
            self._selection.select(transaction=self.replay.table.id[found[0].subject[found[1]] + replayed.first])
        else:
            self._selection.select(place=int(replayed.node[bars.row[bars.offsets[row]]]) if point.x() < 0 else None)

    def _draw_lane(self, frame: Frame, lane: int, bars: Bars, strip: Span, strength: float) -> Ints:
        """Draw a lane's bars on one clock, and return those in view. A host that is blocked is left blank."""
        (begin_ns, end_ns), every, through = self.window_ns, bars.of_lane(lane), self._focus.through
        own: Ints = every.start + np.flatnonzero((bars.start_ns[every] <= end_ns) & (bars.end_ns[every] >= begin_ns))
        part, heights = self.replay.part[bars.row[own]], self._heights(frame, lane, strip)
        is_lit = (
            np.ones(len(own), np.bool_) if through is None else through[bars.subject[own] + self.replay.replayed.first]
        )
        for chosen, ink in ((~is_lit, strength * _UNLIT_STRENGTH), (is_lit, strength)):
            waits = own[chosen & (bars.active_ns[own] > bars.start_ns[own])]
            colour = blended(self.theme.phases[Phase.WAITING], self.theme.panel, ink)
            _fill(frame, bars.start_ns[waits], bars.active_ns[waits], heights, colour)
            for each, plain in part_colours(self.theme).items():
                same = own[chosen & (part == each)]
                _fill(frame, bars.active_ns[same], bars.end_ns[same], heights, blended(plain, self.theme.panel, ink))
        left, right = frame.x.pixels(bars.start_ns[own]), frame.x.pixels(bars.end_ns[own])
        ends = right[right - left >= _MIN_PARTED_PX]
        frame.fill(ends - 1, heights[0], ends, heights[1], self.theme.panel)
        return own

    def _draw_marks(self, frame: Frame, lane: int, own: Ints) -> None:
        """Mark the critical path and the selected operation, and name the bars that are wide enough."""
        replay, bars, (top, bottom) = self.replay, self.replay.simulated, self._heights(frame, lane, _SIMULATED)
        on_path = own[replay.is_critical[bars.subject[own]]]
        heights = self._heights(frame, lane, _CRITICAL)
        _fill(frame, bars.active_ns[on_path], bars.end_ns[on_path], heights, self.theme.error)
        left, right = (np.clip(frame.x.pixels(ns[own]), -2, frame.width + 2) for ns in (bars.active_ns, bars.end_ns))
        for at in np.flatnonzero((right - left >= _MIN_NAMED_PX) & (bottom - top >= 11)).tolist():
            name = replay.profile.names[replay.profile.operations["name"][bars.subject[own[at]]]]
            if frame.text_width(name) + 8 < right[at] - left[at]:
                frame.text(left[at] + 2, (top + bottom) / 2 - 1, name, self.theme.panel)
        for at in np.flatnonzero(bars.subject[own] == replay.row_of(self._focus.transaction)).tolist():
            frame.outline(left[at] - 1, top - 1, right[at], bottom, self.theme.text)

    def _heights(self, frame: Frame, lane: int, strip: Span) -> Span:
        return frame.y.pixel(lane + strip[0]), frame.y.pixel(lane + strip[1])

    def _bar_at(self, point: QPointF, lane: int) -> tuple[Bars, int] | None:
        is_lower = self.y_scale.value(point.y()) - lane > _SIMULATED[1]
        bars = (self.replay.recorded if is_lower else None) or self.replay.simulated
        own = bars.of_lane(lane)
        left, right = (self.x_scale.pixels(ns[own]) - point.x() for ns in (bars.start_ns, bars.end_ns))
        away_px = np.maximum(left, -right)
        at = int(away_px.argmin())
        return (bars, own.start + at) if point.x() >= 0 and away_px[at] <= _HIT_RADIUS_PX else None


def _fill(frame: Frame, start_ns: Floats, end_ns: Floats, heights: Span, colour: Colour) -> None:
    """Fill spans, merging those within half a pixel, so that a lane never has more shapes than pixels."""
    if len(start_ns):
        left, right = merged(frame.x.pixels(start_ns), frame.x.pixels(end_ns), 0.5)
        frame.fill(left, heights[0], right, heights[1], colour)


def _operation_rows(replay: ReplayAnalysis) -> Iterator[tuple[object, ...]]:
    profile, table, first = replay.profile, replay.table, replay.replayed.first
    for row, own in enumerate(profile.operations):
        lane, start_ns = profile.lanes[own["lane"]], table.start_ns[first + row]
        names = table.id[first + row], lane.rank, lane.name, profile.names[own["name"]]
        times_ns = (
            start_ns,
            start_ns + table.total_ns[first + row],
            own["start_ns"],
            own["start_ns"] + own["duration_ns"],
        )
        yield *names, *map(float, times_ns), int(replay.is_critical[row]), replay.source_of(row)
