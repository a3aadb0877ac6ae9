"""The timeline's plot: lanes of coloured segments that scroll, zoom and pan."""

import math
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, Signal

from aisim_gui.analysis.indexes.grouping import members
from aisim_gui.analysis.indexes.segments import Segments
from aisim_gui.analysis.metrics.measured import format_error
from aisim_gui.analysis.metrics.slowdown import delayed
from aisim_gui.analysis.result import Result
from aisim_gui.analysis.timeline.lane_image import LaneImage, View
from aisim_gui.analysis.timeline.lanes import Lane, LaneKind
from aisim_gui.analysis.timeline.resource_lanes import ResourceLanes
from aisim_gui.analysis.timeline.transaction_lanes import Fold, TransactionLanes
from aisim_gui.spec.core.columns import Flags, Floats, Ints, rows_of
from aisim_gui.spec.core.units import format_time
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.primitives import Frame, Span
from aisim_gui.ui.charts.rows import MIN_LABELLED_ROW_PX, RowLabel
from aisim_gui.ui.charts.time_rows import TimeRowPlot
from aisim_gui.ui.panels.focus import Focus
from aisim_gui.ui.panels.result_text import format_slowdown, segment_tip, transaction_tip
from aisim_gui.ui.panels.timeline.lane_picture import LanePicture
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, blended

# (top, bottom) as shares of a lane's height.
_BAR, _FORMULA_BAR, _TRACKS = (0.1, 0.74), (0.74, 0.88), (0.1, 0.88)
_MIN_LANE_PX = 2
_MAX_MARKS = 2000  # in one frame; if there are more, an even sample is drawn
_HIT_RADIUS_PX = 3


class LanePlot(TimeRowPlot):
    fold_toggled = Signal(str, str)
    is_dense = True
    lanes: TransactionLanes | ResourceLanes

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(selection, theme)
        self.picture = LanePicture(self, self.redraw)
        self._unfolded: set[Fold] = set()
        self._focus = Focus()

    def set_lanes(self, result: Result, lanes: TransactionLanes | ResourceLanes, unfolded: set[Fold]) -> None:
        self.result, self.lanes, self._unfolded, self._focus = result, lanes, unfolded, Focus()
        self.run_ns = result.extent_ns
        self.chosen_row = self._clicked_row = None
        self.set_message("")
        self.picture.set_lanes(lanes, self.run_ns)
        self.set_rows(len(lanes))
        self.follow_window()

    def forget_run(self) -> None:
        super().forget_run()
        self.__dict__.pop("lanes", None)
        self.picture.forget_lanes()

    def set_focus(self, focus: Focus) -> None:
        """Fade the bars that are outside the focus, and highlight the lane of the selected item."""
        lanes, trace, legs = self.lanes, self.result.trace, focus.legs
        self._focus, self.chosen_row = focus, None
        if isinstance(lanes, ResourceLanes):
            if focus.transaction is not None:
                legs = np.zeros(len(trace.legs.route), dtype=np.bool_)
                legs[self.result.legs_of(self.result.stand_in(focus.transaction))] = True
            self.chosen_row = next(iter(np.flatnonzero(lanes.places == self._selection.place).tolist()), None)
        elif focus.transaction is not None:
            self.chosen_row = lanes.lane_of(focus.transaction)
        elif focus.through is not None and legs is not None:
            legs = legs | (trace.legs.critical & focus.through[trace.legs.transaction])
            self.chosen_row = lanes.lane_of_pe(trace.labels.index(focus.name)) if focus.name in trace.labels else None
        self.picture.light(legs)
        self.redraw()

    def reveal_focus(self) -> None:
        if self.chosen_row is not None:
            self.scroll_to(self.chosen_row)
        elif self._focus.places is not None and len(self.rows_in_view()) < self.row_count:
            if any(self._is_lit(row) for row in self.rows_in_view()):
                return
            if isinstance(self.lanes, ResourceLanes):
                self.scroll_to(int(np.isin(self.lanes.places, self._focus.places).argmax()))
            elif self._focus.through is not None and self._focus.through.any():
                setters = self.result.makespan_setters
                first = next(iter(setters[self._focus.through[setters]]), self._focus.through.argmax())
                self.scroll_to(self.lanes.lane_of(int(first)) or 0)

    def span_of(self, row: int) -> Span | None:
        return self.lanes.span_ns(row)

    def transactions_in(self, rows: range) -> Flags:
        if isinstance(self.lanes, ResourceLanes):
            return self.result.passing(self.lanes.places[rows.start : rows.stop])[1]
        own = np.zeros(len(self.result.trace.transactions), dtype=np.bool_)
        own[self.lanes.transactions_in(rows)[1]] = own[self.lanes[rows.start].transaction] = True
        return own

    def label_of(self, row: int) -> RowLabel:
        result, lane, faint = self.result, self.lanes[row], not self._is_lit(row)
        if lane.kind == LaneKind.RESOURCE:
            return RowLabel(result.fabric.label(lane.subject), faint=faint)
        unfolded = fold in self._unfolded if (fold := self._fold_of(lane)) else None
        if lane.kind == LaneKind.TRANSACTION:
            name, is_critical = result.trace.transactions.id[lane.subject], bool(result.sets_makespan[lane.subject])
            mark = self.theme.error if is_critical else ""
            return RowLabel(name, self._note_of(lane.subject), 0, unfolded, is_critical, faint, mark)
        begin_ns, end_ns = self.lanes.span_ns(row) or (0.0, 0.0)
        name = result.trace.labels[lane.subject] + (self._peer_of(row) if lane.kind == LaneKind.STEP else "")
        return RowLabel(name, format_time(end_ns - begin_ns), int(lane.kind), unfolded, faint=faint)

    def figure_data(self) -> FigureData:
        result, lanes = self.result, self.lanes
        if isinstance(lanes, ResourceLanes):
            spots, shares = result.hot_spots, result.utilisation()
            costs_ns = {place: times_ns for place, *times_ns in rows_of(spots.place, spots.waiting_ns, spots.drain_ns)}
            return ("at", "waiting_ns", "drain_ns", "utilisation"), (
                (result.fabric.names[place], *costs_ns.get(place, (0.0, 0.0)), share)
                for place, share in rows_of(lanes.places, shares[lanes.places])
            )
        table = result.trace.transactions
        times_ns = table.start_ns, table.total_ns, table.formula_ns
        return ("id", "start_ns", "total_ns", "formula_ns", "sets_makespan"), rows_of(
            table.id, *times_ns, result.sets_makespan
        )

    def _note_of(self, transaction: int) -> str:
        result, table, slowdown = self.result, self.result.trace.transactions, self.result.slowdowns[transaction]
        note = f"{format_slowdown(slowdown)} · " * bool(delayed(slowdown)) + format_time(table.total_ns[transaction])
        if result.is_barrier[transaction]:
            note = format_time(table.start_ns[transaction] - result.spans_ns[0][transaction])
        if result.measured and (end := result.measured.row_of(transaction)) is not None:
            note += f" · {format_error(result.measured.ends.error[end])}"
        return note

    def _is_lit(self, row: int) -> bool:
        focus, lanes = self._focus, self.lanes
        if isinstance(lanes, ResourceLanes):
            return focus.places is None or bool(lanes.places[row] in focus.places)
        if focus.through is None or focus.legs is None:
            return True
        lane = lanes[row]
        return bool(
            focus.through[lane.subject] if lane.kind == LaneKind.TRANSACTION else focus.legs[lanes.legs_of(row)].any()
        )

    def _peer_of(self, row: int) -> str:
        """Return the destination of a collective's step, as a suffix. A rank's steps all share a few names."""
        lanes, trace = self.lanes, self.result.trace
        if isinstance(lanes, ResourceLanes) or trace.transactions.type[lanes[row].transaction] not in COLLECTIVE_TYPES:
            return ""
        return f" → {self.result.fabric.names[trace.routes[trace.legs.route[lanes.legs_of(row)[0]]][-1]]}"

    def draw_rows(self, frame: Frame) -> None:
        if self.message:
            return
        rows, lanes, stride = self.rows_in_view(), self.lanes, self._stride
        merged = range(rows.start // stride, -(-rows.stop // stride))
        view = View(merged, self.window_ns, max(int(frame.width * frame.pixel_ratio), 1), stride, stride > 1)
        self.picture.draw(frame, view, self.theme, partial(self._strip_heights, frame))
        if isinstance(lanes, TransactionLanes):
            if self.row_px >= MIN_LABELLED_ROW_PX:
                self._draw_formula_bars(frame, *lanes.transactions_in(rows))
            if len(self.result.marked):
                self._draw_barriers_and_marks(frame, *lanes.transactions_in(rows, self.result.marked, _MAX_MARKS))

    @property
    def _stride(self) -> int:
        """The number of lanes that are drawn over one another, because each is too thin to see."""
        return math.ceil(_MIN_LANE_PX / self.row_px)

    def _strip_heights(self, frame: Frame, lane_image: LaneImage) -> tuple[Floats, Floats]:
        row, strip = members(lane_image.offsets[:-1], lane_image.offsets[1:])
        lane = (row + lane_image.view.rows.start) * lane_image.view.stride
        return self._heights(frame, lane, strip - lane_image.offsets[row], np.diff(lane_image.offsets)[row])

    def _heights(self, frame: Frame, lane: Ints, track: Ints | int, tracks: Ints | int) -> tuple[Floats, Floats]:
        if self.row_px < MIN_LABELLED_ROW_PX:
            lane = lane // self._stride * self._stride
            first, last, gap_px = 0.0, np.full(len(lane), float(self._stride)), float(self.row_px >= 4)
        else:
            is_transaction = [self.lanes[each].kind == LaneKind.TRANSACTION for each in lane.tolist()]
            first, last, gap_px = _BAR[0], np.where(is_transaction, _BAR[1], _TRACKS[1]), 1
        pitch = (last - first) / tracks
        top, bottom = (frame.snapped(frame.y.pixels(lane + first + edge * pitch)) for edge in (track, track + 1))
        return top, bottom - gap_px

    def _lit_among(self, transactions: Ints) -> np.ndarray:
        through = self._focus.through
        return np.ones(len(transactions), np.bool_) if through is None else through[transactions]

    def _draw_barriers_and_marks(self, frame: Frame, lane: Ints, transaction: Ints) -> None:
        result, theme, lit = self.result, self.theme, self._lit_among(transaction)
        top, bottom = self._heights(frame, lane, 0, 1)
        began, end = frame.x.pixels(result.spans_ns[0][transaction]), frame.x.pixels(result.end_ns(transaction))
        measured = frame.x.pixels(result.trace.transactions.measured_end_ns[transaction])
        middle, size_px = frame.snapped((top + bottom) / 2), min(max(self.row_px / 2, 4), 11)
        for shown, strength in ((~lit, 0.25), (lit, 1.0)):
            each = shown & result.is_barrier[transaction]
            frame.fill(began[each], top[each], end[each], bottom[each], blended(theme.simulated, theme.panel, strength))
            each, mark = shown & ~np.isnan(measured), blended(theme.measured, theme.panel, strength)
            self.draw_measured_ends(frame, measured[each], end[each], middle[each], size_px, mark)

    def _draw_formula_bars(self, frame: Frame, lane: Ints, transaction: Ints) -> None:
        left, right = (frame.x.pixels(times_ns[transaction]) for times_ns in self.result.spans_ns)
        top, bottom = (frame.y.pixels(lane + share) for share in _FORMULA_BAR)
        lit = self._lit_among(transaction)
        for each, strength in ((lit, 1.0), (~lit, 0.25)):
            colour = blended(self.theme.ghost, self.theme.panel, strength)
            frame.fill(left[each], top[each], right[each], bottom[each], colour)

    def tip_at(self, point: QPointF) -> str:
        if (note := self.note_tip_at(point)) or (row := self.row_at(point)) is None:
            return note
        lane, label = self.lanes[row], self.label_of(row)
        if bars := self._bars_at(point, row):
            others = len(np.unique(bars.leg)) - 1 if lane.kind == LaneKind.RESOURCE else 0
            more = f"{others:,} more here at the same time" if others else ""
            return segment_tip(self.result, bars, int(bars.length_ns.argmin()), more)
        if lane.kind == LaneKind.RESOURCE:
            return tooltip(label.text, "Upper bars: the work done here", "Lower bars: the waiting caused here")
        is_collective = self.result.trace.transactions.type[lane.transaction] in COLLECTIVE_TYPES
        inside = "its steps" if lane.kind != LaneKind.TRANSACTION else "its ranks" if is_collective else "its PEs"
        hint = f"Click the triangle to show {inside}" if label.unfolded is False else ""
        if lane.kind == LaneKind.TRANSACTION:
            return transaction_tip(self.result, lane.subject, "It sets the makespan" if label.mark else "", hint)
        return tooltip(label.text, f"Took {label.note}", hint)

    def click_row(self, point: QPointF, row: int) -> None:
        lane, trace = self.lanes[row], self.result.trace
        if self.is_on_triangle(point, row):
            self.fold_toggled.emit(*self._fold_of(lane) or ())
        elif lane.kind == LaneKind.PE and point.x() < 0:
            name = trace.labels[lane.subject]
            # In a flat topology a PE is one node, not a group.
            place = self.result.fabric.place_of_node.get(name)
            self._selection.select(place=place, group=name if place is None else None)
        elif lane.kind != LaneKind.RESOURCE:
            self._selection.select(transaction=trace.transactions.id[lane.transaction])
        elif bars := self._bars_at(point, row):
            transaction = trace.legs.transaction[bars.leg[bars.length_ns.argmin()]]
            self._selection.select(transaction=trace.transactions.id[transaction])
        else:
            self._selection.select(place=lane.subject)

    def _fold_of(self, lane: Lane) -> Fold | None:
        is_pinned = isinstance(self.lanes, TransactionLanes) and self.lanes.is_partial
        if is_pinned or lane.kind >= LaneKind.STEP or not self.result.nesting.pes_of(lane.transaction):
            return None
        trace = self.result.trace
        return trace.transactions.id[lane.transaction], trace.labels[lane.subject] if lane.kind == LaneKind.PE else ""

    def _bars_at(self, point: QPointF, row: int) -> Segments | None:
        lane, down = self.lanes[row], self.y_scale.value(point.y()) - row
        if point.x() < 0 or (lane.kind == LaneKind.TRANSACTION and down > _FORMULA_BAR[0]):
            return None
        time_ns = self.x_scale.value(point.x())
        track = min(max(int((down - _TRACKS[0]) / (_TRACKS[1] - _TRACKS[0]) * lane.tracks), 0), lane.tracks - 1)
        return self.lanes.segments_at(row, track, time_ns, self.x_scale.value(point.x() + _HIT_RADIUS_PX) - time_ns)
