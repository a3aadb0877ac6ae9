"""Lanes for transactions' critical paths. An unfolded launch adds lanes for its PEs, and a PE for its steps."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from aisim_gui.analysis.indexes.grouping import Window, members_in_chunks
from aisim_gui.analysis.indexes.nesting import LegGroups
from aisim_gui.analysis.indexes.segments import Segments
from aisim_gui.analysis.result import Result
from aisim_gui.analysis.timeline.lanes import CHUNK_BARS, Lane, LaneBars, LaneKind, Lanes, Reader
from aisim_gui.spec.core.columns import Flags, Ints

# Identifies an unfolded lane: (transaction id, "") for a launch, or (transaction id, PE name) for one of its PEs.
Fold = tuple[str, str]
_LEGS_PER_SEARCH, _LEGS_PER_GATHER = 2**19, 2**16
_LEGS_PER_CHUNK = CHUNK_BARS // 4
# Adjacent transactions are searched without a copy. Lanes that break into more ranges than this are read by index.
_MAX_RANGES = 8


@dataclass(frozen=True)
class _LaneRange:
    """Adjacent lanes of one kind, and the groups of legs that they show. Only transactions may be out of order."""

    kind: LaneKind
    items: range | Ints


def _transaction_ranges(rows: Ints) -> list[_LaneRange]:
    if len(breaks := np.flatnonzero(np.diff(rows) != 1) + 1) >= _MAX_RANGES:
        return [_LaneRange(LaneKind.TRANSACTION, rows)]
    return [_LaneRange(LaneKind.TRANSACTION, range(own[0], own[-1] + 1)) for own in np.split(rows, breaks) if len(own)]


def _as_array(items: range | Ints) -> Ints:
    return np.arange(items.start, items.stop) if isinstance(items, range) else items


def _legs_meeting(
    groups: LegGroups, items: range | Ints, window_ns: Window, only: Flags | None
) -> Iterator[tuple[Ints, Ints]]:
    """Yield the legs of these groups that meet a window, in chunks of (position in `items`, row of `groups`)."""
    if not isinstance(items, range):
        for owner, rows in members_in_chunks(groups.offsets[items], groups.offsets[items + 1], _LEGS_PER_GATHER):
            found = groups.spans[rows].meeting(window_ns)
            for own in _chunks(found if only is None else found[only[groups.legs[rows[found]]]]):
                yield owner[own], rows[own]
        return
    offsets = groups.offsets[items.start : items.stop + 1]
    for first in range(offsets[0], offsets[-1], _LEGS_PER_SEARCH):
        found = groups.spans.meeting(window_ns, first, min(first + _LEGS_PER_SEARCH, offsets[-1]))
        for rows in _chunks(found if only is None else found[only[groups.legs[found]]]):
            yield np.searchsorted(offsets, rows, side="right") - 1, rows


def _chunks(rows: Ints) -> Iterator[Ints]:
    return (rows[start : start + _LEGS_PER_CHUNK] for start in range(0, len(rows), _LEGS_PER_CHUNK))


class TransactionLanes(Lanes):
    """A lane for each transaction, or for `only` some.

    They are in workload order, except that `critical_first` puts those that set the makespan at the top.
    """

    def __init__(
        self,
        result: Result,
        unfolded: Collection[Fold] = (),
        only: Sequence[int] | None = None,
        critical_first: bool = False,
    ) -> None:
        self.is_partial = only is not None
        self._result, nesting, position_of = result, result.nesting, result.position_of
        self._leg_groups = result.critical_paths, nesting.pes, nesting.steps  # by LaneKind
        order = np.arange(len(position_of)) if only is None else np.array(only, dtype=np.int64)
        if critical_first:
            order = np.concatenate([result.makespan_setters, np.flatnonzero(~result.sets_makespan)])
        launches = [position_of[name] for name, pe in unfolded if not pe and name in position_of]
        self._parts: list[_LaneRange] = []
        shown = 0
        for at in np.flatnonzero(np.isin(order, launches)).tolist() if launches else ():
            self._parts += [*_transaction_ranges(order[shown : at + 1]), *self._inside(int(order[at]), unfolded)]
            shown = at + 1
        self._parts += _transaction_ranges(order[shown:])
        self._first_lanes = [0, *accumulate(len(part.items) for part in self._parts)]

    def _inside(self, launch: int, unfolded: Collection[Fold]) -> Iterator[_LaneRange]:
        trace, nesting = self._result.trace, self._result.nesting
        names = {pe for name, pe in unfolded if pe and name == trace.transactions.id[launch]}
        pes = nesting.pes_of(launch)
        shown = pes.start
        for pe in pes if names else ():
            if trace.labels[nesting.label[pe]] in names:
                yield _LaneRange(LaneKind.PE, range(shown, pe + 1))
                yield _LaneRange(LaneKind.STEP, range(*nesting.first_step[pe : pe + 2].tolist()))
                shown = pe + 1
        yield _LaneRange(LaneKind.PE, range(shown, pes.stop))

    def __len__(self) -> int:
        return self._first_lanes[-1]

    def __getitem__(self, lane: int) -> Lane:
        (kind, item), legs, nesting = self._item_of(lane), self._result.trace.legs, self._result.nesting
        if kind == LaneKind.TRANSACTION:
            return Lane(kind, item, item, 1)
        if kind == LaneKind.PE:
            return Lane(kind, int(nesting.label[item]), int(nesting.transaction[item]), int(nesting.tracks[item]))
        last = nesting.steps[item][-1]
        return Lane(kind, int(legs.role[last]), int(legs.transaction[last]), 1)

    def legs_of(self, lane: int) -> Ints:
        kind, item = self._item_of(lane)
        return self._leg_groups[kind][item]

    def lane_of(self, transaction: int) -> int | None:
        for first, kind, items in self._split(range(len(self))):
            if kind == LaneKind.TRANSACTION and transaction in items:
                return first + (
                    transaction - items.start if isinstance(items, range) else int((items == transaction).argmax())
                )
        return None

    def lane_of_pe(self, label: int) -> int | None:
        """Return the first lane that shows a PE with this label, if any."""
        for first, kind, items in self._split(range(len(self))):
            if kind == LaneKind.PE and (own := self._result.nesting.label[_as_array(items)] == label).any():
                return first + int(own.argmax())
        return None

    def transactions_in(self, lanes: range, among: Ints | None = None, most: int = 1) -> tuple[Ints, Ints]:
        """Return (lane, transaction) for the transaction lanes in a range.

        With `among`, return only an even sample of about `most` of those transactions.
        """
        pairs = [np.zeros((2, 0), dtype=np.int64)]
        for first, kind, items in self._split(lanes):
            if kind == LaneKind.TRANSACTION:
                if among is None:
                    lane = np.arange(len(items))
                elif isinstance(items, range):
                    start, end = np.searchsorted(among, [items.start, items.stop])
                    lane = among[start : end : (end - start) // most + 1] - items.start
                else:
                    lane = np.flatnonzero(np.isin(items, among, kind="table"))
                    lane = lane[:: len(lane) // most + 1]
                pairs.append(np.stack([lane + first, lane + items.start if isinstance(items, range) else items[lane]]))
        lane, transaction = np.concatenate(pairs, axis=1)
        return lane, transaction

    def tracks_of(self, lanes: range) -> Ints:
        tracks = np.ones(len(lanes), dtype=np.int64)
        for first, kind, items in self._split(lanes):
            if kind == LaneKind.PE:
                tracks[first - lanes.start :][: len(items)] = self._result.nesting.tracks[_as_array(items)]
        return tracks

    def span_ns(self, lane: int) -> Window | None:
        (kind, item), legs, nesting = self._item_of(lane), self._result.trace.legs, self._result.nesting
        if kind == LaneKind.TRANSACTION:
            start_ns, end_ns = self._result.spans_ns[0][item], self._result.end_ns(item)
        elif kind == LaneKind.PE:
            start_ns, end_ns = nesting.start_ns[item], nesting.end_ns[item]
        else:
            start_ns, end_ns = legs.start_ns[nesting.steps[item][0]], legs.end_ns[nesting.steps[item][-1]]
        return (float(start_ns), float(end_ns)) if end_ns > start_ns else None

    def segments_near(self, lane: int, track: int, window_ns: Window) -> Segments:
        kind, item = self._item_of(lane)
        groups = self._leg_groups[kind]
        rows = groups.spans.meeting(window_ns, groups.offsets[item], groups.offsets[item + 1])
        return self._result.timing.segments(groups.legs[rows[self._tracks_at(kind, rows) == track]])[1]

    def reader(self, window_ns: Window, grain_ns: float, only: Flags | None) -> Reader:
        return partial(self._read, window_ns, grain_ns, only)

    def _read(self, window_ns: Window, grain_ns: float, only: Flags | None, lanes: range) -> Iterator[LaneBars]:
        for first_lane, kind, items in self._split(lanes):
            groups = self._leg_groups[kind]
            for lane, rows in _legs_meeting(groups, items, window_ns, only):
                yield from self._bars(groups.legs[rows], lane + first_lane, self._tracks_at(kind, rows), grain_ns)

    def _bars(self, leg: Ints, lane: Ints, track: Ints, grain_ns: float) -> Iterator[LaneBars]:
        timing = self._result.timing
        in_detail = timing.head_ns[leg] > grain_ns
        if len(own := np.flatnonzero(~in_detail)):
            edges_ns, phase = timing.outlines(leg[own])
            yield LaneBars(
                np.tile(lane[own], 5),
                np.tile(track[own], 5),
                phase.ravel(),
                edges_ns[:-1].ravel(),
                edges_ns[1:].ravel(),
            )
        if len(detailed := np.flatnonzero(in_detail)):
            places = int(timing.route_length[self._result.trace.legs.route[leg[detailed]]].sum())
            for own in np.array_split(detailed, places // CHUNK_BARS + 1):
                owner, segments = timing.segments(leg[own])
                yield LaneBars.of(lane[own][owner], track[own][owner], segments)

    def _tracks_at(self, kind: LaneKind, rows: Ints) -> Ints:
        return self._result.nesting.track[rows].astype(np.int64) if kind == LaneKind.PE else np.zeros_like(rows)

    def _item_of(self, lane: int) -> tuple[LaneKind, int]:
        number = bisect_right(self._first_lanes, lane) - 1
        return self._parts[number].kind, int(self._parts[number].items[lane - self._first_lanes[number]])

    def _split(self, lanes: range) -> Iterator[tuple[int, LaneKind, range | Ints]]:
        """Split a range of lanes into parts, and yield the first lane, the kind and the items of each."""
        for first, part in zip(self._first_lanes, self._parts, strict=False):
            if len(items := part.items[max(lanes.start - first, 0) : max(lanes.stop - first, 0)]):
                yield max(first, lanes.start), part.kind, items
