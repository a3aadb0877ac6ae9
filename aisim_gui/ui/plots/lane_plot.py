"""The timeline's plot: lanes of coloured segments that scroll, zoom and pan."""

import math

import numpy as np
from PySide6.QtCore import QPointF, Signal

from aisim_gui.analysis.lanes import Fold, LaneKind, Lanes, distinct_bars, launches_with_pes
from aisim_gui.analysis.measured import format_error
from aisim_gui.analysis.result import Result
from aisim_gui.analysis.segments import Phase
from aisim_gui.analysis.slowdown import delayed
from aisim_gui.spec.collectives import COLLECTIVE_TYPES
from aisim_gui.spec.columns import Flags, Floats, Ints
from aisim_gui.spec.units import format_time
from aisim_gui.study.selection import Selection
from aisim_gui.ui.plots.frame import Frame, Span
from aisim_gui.ui.plots.rows import LEAST_LABELLED_PX, RowLabel
from aisim_gui.ui.plots.time_rows import TimeRows
from aisim_gui.ui.plots.wording import format_slowdown, segment_tip, transaction_tip
from aisim_gui.ui.theme import Theme, blended
from aisim_gui.ui.widgets import tooltip

# Short phases go on top of the long ones that they overlap in a resource's lane.
_PAINT_ORDER = (Phase.DRAIN, Phase.WAITING, Phase.COMPUTE, Phase.WIRE, Phase.OVERHEAD)
# (top, bottom) as shares of a lane's height.
_BAR, _GHOST, _TRACKS = (0.15, 0.7), (0.7, 0.85), (0.15, 0.85)
_THINNEST_PX = 2
_MOST_LANES = 8000  # in one frame; beyond that, an even sample
_REACH_PX = 3


class LanePlot(TimeRows):
    fold_toggled = Signal(str, str)
    result: Result
    lanes: Lanes

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(selection, theme)
        self._unfolded: set[Fold] = set()
        self._launches: set[int] = set()
        self._lit_legs: Flags | None = None
        self._lit_lanes: Flags | None = None

    def set_lanes(self, result: Result, lanes: Lanes, unfolded: set[Fold]) -> None:
        self.result, self.lanes, self._unfolded = result, lanes, unfolded
        self._launches = launches_with_pes(result.trace)
        self._run_ns = result.extent_ns
        self.chosen_row = self._clicked_row = None
        self.light(None, None)
        self.set_message("")
        self.set_rows(len(lanes))
        self.follow_window()

    def light(self, legs: Flags | None, lanes: Flags | None) -> None:
        """Fade all but the bars of these legs and the labels of these lanes. None fades nothing."""
        self._lit_legs, self._lit_lanes = legs, lanes
        self.redraw()

    def span_of(self, row: int) -> Span | None:
        transaction = self.lanes.subject[row]
        if self.lanes.kind[row] == LaneKind.TRANSACTION and self.result.is_barrier[transaction]:
            return self.result.spans_ns[0][transaction], self.result.trace.transactions.end_ns[transaction]
        return self.lanes.span_ns(row)

    def label_of(self, row: int) -> RowLabel:
        result, kind, subject = self.result, self.lanes.kind[row], int(self.lanes.subject[row])
        faint = self._lit_lanes is not None and not self._lit_lanes[row]
        if kind == LaneKind.RESOURCE:
            return RowLabel(result.fabric.label(subject), faint=faint)
        unfolded = fold in self._unfolded if (fold := self._fold_of(row)) else None
        if kind == LaneKind.TRANSACTION:
            table, slowdown = result.trace.transactions, result.slowdowns[subject]
            note = f"{format_slowdown(slowdown)} · " * bool(delayed(slowdown)) + format_time(table.total_ns[subject])
            if result.is_barrier[subject]:
                note = format_time(table.start_ns[subject] - result.spans_ns[0][subject])
            if result.measured and (end := result.measured.row_of(subject)) is not None:
                note += f" · {format_error(result.measured.ends.error[end])}"
            return RowLabel(table.id[subject], note, 0, unfolded, faint=faint)
        begin_ns, end_ns = self.lanes.span_ns(row) or (0.0, 0.0)
        name = result.trace.labels[subject] + (self._peer_of(row) if kind == LaneKind.STEP else "")
        return RowLabel(name, format_time(end_ns - begin_ns), int(kind), unfolded, faint=faint)

    def _peer_of(self, row: int) -> str:
        """A rank's steps all have the same few names, so each says where it sends."""
        lanes, trace = self.lanes, self.result.trace
        legs = lanes.bars.leg[lanes.offsets[row] : lanes.offsets[row + 1]]
        if trace.transactions.type[lanes.transaction[row]] not in COLLECTIVE_TYPES or not len(legs):
            return ""
        return f" → {self.result.fabric.names[trace.routes[trace.legs.route[legs[0]]][-1]]}"

    def draw_rows(self, frame: Frame) -> None:
        rows = self.rows_in_view()
        shown = np.arange(rows.start, rows.stop, math.ceil(len(rows) / _MOST_LANES) or 1)
        # Lanes that are too thin to see are laid over one another, `stride` at a time.
        stride = math.ceil(_THINNEST_PX / self.row_px)
        if self.row_px >= LEAST_LABELLED_PX:
            self._draw_ghosts(frame, shown)
        lanes = self.lanes
        lane, bar = lanes.bars_between(shown, *self.window_ns)
        start_ns = lanes.bars.start_ns[bar]
        left_px = np.maximum(frame.x.pixels(start_ns), -1) * frame.pixel_ratio
        right_px = frame.x.pixels(start_ns + lanes.bars.length_ns[bar]) * frame.pixel_ratio
        lit = np.ones(len(bar), np.bool_) if self._lit_legs is None else self._lit_legs[lanes.bars.leg[bar]]
        track_row = (lane - rows.start) // stride * lanes.tracks[shown].max(initial=1) + lanes.track[bar]
        for bright in (False, True):
            group = np.flatnonzero(lit == bright)
            group = group[distinct_bars(track_row[group], left_px[group], right_px[group])]
            # Whole pixels, as in choosing them, or the bars that were left out would leave holes.
            left, right = (np.floor(edge_px[group]) / frame.pixel_ratio for edge_px in (left_px, right_px))
            top, bottom = self._heights(frame, lane[group], lanes.track[bar[group]], stride)
            phases = lanes.bars.phase[bar[group]]
            for phase in _PAINT_ORDER:
                if (each := phases == phase).any():
                    colour = blended(self.theme.phases[phase], self.theme.panel, 1.0 if bright else 0.22)
                    frame.fill(left[each], top[each], right[each], bottom[each], colour)

        if len(self.result.trace.barriers.transaction) or self.result.measured:
            self._draw_barriers_and_marks(frame, shown[lanes.kind[shown] == LaneKind.TRANSACTION], stride)

    def _draw_barriers_and_marks(self, frame: Frame, lane: Ints, stride: int) -> None:
        table, theme, transaction = self.result.trace.transactions, self.theme, self.lanes.subject[lane]
        top, bottom = self._heights(frame, lane, np.zeros_like(lane), stride)
        began, end, measured = (
            frame.x.pixels(times_ns[transaction])
            for times_ns in (self.result.spans_ns[0], table.end_ns, table.measured_end_ns)
        )
        middle, size_px = frame.snapped((top + bottom) / 2), min(max(self.row_px / 2, 4), 11)
        lit = np.ones(len(lane), np.bool_) if self._lit_lanes is None else self._lit_lanes[lane]
        for shown, strength in ((~lit, 0.25), (lit, 1.0)):
            each = shown & self.result.is_barrier[transaction]
            frame.fill(began[each], top[each], end[each], bottom[each], blended(theme.simulated, theme.panel, strength))
            each, mark = shown & ~np.isnan(measured), blended(theme.measured, theme.panel, strength)
            left, right = np.minimum(measured, end)[each], np.maximum(measured, end)[each]
            frame.fill(left, middle[each] - 1, right, middle[each], mark)
            frame.diamonds(measured[each], middle[each] - 0.5, size_px, mark, theme.panel)

    def _heights(self, frame: Frame, lane: Ints, track: Ints, stride: int) -> tuple[Floats, Floats]:
        tracks = self.lanes.tracks[lane]
        if self.row_px < LEAST_LABELLED_PX:
            lane = lane // stride * stride
            first, last, gap_px = np.zeros(len(lane)), np.full(len(lane), stride), float(self.row_px >= 4)
        else:
            whole = self.lanes.kind[lane] == LaneKind.TRANSACTION
            first, last, gap_px = np.where(whole, _BAR[0], _TRACKS[0]), np.where(whole, _BAR[1], _TRACKS[1]), 1
        pitch = (last - first) / tracks
        top, bottom = (frame.snapped(frame.y.pixels(lane + first + edge * pitch)) for edge in (track, track + 1))
        return top, bottom - gap_px

    def _draw_ghosts(self, frame: Frame, shown: Ints) -> None:
        lane = shown[self.lanes.kind[shown] == LaneKind.TRANSACTION]
        left, right = (frame.x.pixels(times_ns[self.lanes.subject[lane]]) for times_ns in self.result.spans_ns)
        top, bottom = (frame.y.pixels(lane + share) for share in _GHOST)
        lit = np.ones(len(lane), np.bool_) if self._lit_lanes is None else self._lit_lanes[lane]
        for each, strength in ((lit, 1.0), (~lit, 0.25)):
            colour = blended(self.theme.ghost, self.theme.panel, strength)
            frame.fill(left[each], top[each], right[each], bottom[each], colour)

    def tip_at(self, point: QPointF) -> str:
        if (row := self.row_at(point)) is None:
            return ""
        kind, label = self.lanes.kind[row], self.label_of(row)
        if len(bars := self._bars_at(point, row)):
            others = len(np.unique(self.lanes.bars.leg[bars])) - 1 if kind == LaneKind.RESOURCE else 0
            return segment_tip(self.result, self.lanes.bars, bars[0], f"{others:,} more here at once" if others else "")
        is_collective = self.result.trace.transactions.type[self.lanes.transaction[row]] in COLLECTIVE_TYPES
        inside = "its steps" if kind != LaneKind.TRANSACTION else "its ranks" if is_collective else "its PEs"
        hint = f"The triangle unfolds {inside}" if label.unfolded is False else ""
        if kind == LaneKind.TRANSACTION:
            return transaction_tip(self.result, int(self.lanes.subject[row]), hint)
        if kind == LaneKind.RESOURCE:
            return tooltip(label.text, "Above: what it carried and served", "Below: the waiting that it caused")
        return tooltip(label.text, f"Took {label.note}", hint)

    def click(self, point: QPointF) -> None:
        row = self._clicked_row = self.row_at(point)
        if row is None:
            self._selection.select()
            return
        lanes, trace = self.lanes, self.result.trace
        if self.is_on_triangle(point, row):
            self.fold_toggled.emit(*self._fold_of(row) or ())
        elif lanes.kind[row] == LaneKind.PE and point.x() < 0:
            name = trace.labels[lanes.subject[row]]
            # In a flat topology a PE is one node, not a group.
            place = self.result.fabric.place_of.get(name)
            self._selection.select(place=place, group=name if place is None else None)
        elif (transaction := self._transaction_at(point, row)) is not None:
            self._selection.select(transaction=trace.transactions.id[transaction])
        else:
            self._selection.select(place=int(lanes.subject[row]))

    def _fold_of(self, row: int) -> Fold | None:
        trace, kind, transaction = self.result.trace, self.lanes.kind[row], self.lanes.transaction[row]
        if transaction not in self._launches or kind == LaneKind.STEP:
            return None
        return trace.transactions.id[transaction], trace.labels[self.lanes.subject[row]] if kind == LaneKind.PE else ""

    def _bars_at(self, point: QPointF, row: int) -> Ints:
        down = self.y_scale.value(point.y()) - row
        if point.x() < 0 or (self.lanes.kind[row] == LaneKind.TRANSACTION and down > _GHOST[0]):
            return np.zeros(0, dtype=np.int64)
        tracks, time_ns = self.lanes.tracks[row], self.x_scale.value(point.x())
        track = min(max(int((down - _TRACKS[0]) / (_TRACKS[1] - _TRACKS[0]) * tracks), 0), tracks - 1)
        return self.lanes.bars_at(row, track, time_ns, self.x_scale.value(point.x() + _REACH_PX) - time_ns)

    def _transaction_at(self, point: QPointF, row: int) -> int | None:
        if self.lanes.kind[row] != LaneKind.RESOURCE:
            return int(self.lanes.transaction[row])
        bars = self._bars_at(point, row)
        return int(self.result.trace.legs.transaction[self.lanes.bars.leg[bars[0]]]) if len(bars) else None
