"""Lanes for the places that a run used, costliest first. Track 0 shows work, and track 1 the waiting caused.

A payload occupies every place on its route that has a bandwidth, from the start of its drain to the end.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from aisim_gui.analysis.indexes.grouping import Window, members_in_chunks, offsets_of
from aisim_gui.analysis.indexes.segments import Segments
from aisim_gui.analysis.indexes.traffic import Visits
from aisim_gui.analysis.result import Result
from aisim_gui.analysis.timeline.lanes import CHUNK_BARS, Lane, LaneBars, LaneKind, Lanes, Reader
from aisim_gui.spec.core.columns import Flags, Ints

_FEW_ROUTES = 2000


class ResourceLanes(Lanes):
    def __init__(self, result: Result, places: Ints | None = None) -> None:
        self._result, self.places = result, result.places_used if places is None else places

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, lane: int) -> Lane:
        return Lane(LaneKind.RESOURCE, int(self.places[lane]), -1, 2)

    def tracks_of(self, lanes: range) -> Ints:
        return np.full(len(lanes), 2)

    def span_ns(self, lane: int) -> Window | None:
        """Return the span of the legs that passed this lane's place."""
        legs, own = self._result.trace.legs, self._result.passing([int(self.places[lane])])[0]
        if not own.any():
            return None
        return float(legs.start_ns.min(where=own, initial=np.inf)), float(legs.end_ns.max(where=own, initial=0.0))

    def segments_near(self, lane: int, track: int, window_ns: Window) -> Segments:
        search, places = _SegmentSearch(self._result, window_ns, None), self.places[lane : lane + 1]
        found = search.waits(places) if track else search.work(places, self._result.traffic.visits)
        return Segments.joined([self._result.timing.waits(places[:0]), *(segments for _, segments in found)])

    def reader(self, window_ns: Window, grain_ns: float, only: Flags | None) -> Reader:
        search = _SegmentSearch(self._result, window_ns, only)
        visits = search.visits()

        def read(lanes: range) -> Iterator[LaneBars]:
            places = self.places[lanes.start : lanes.stop]
            for track, found in enumerate((search.work(places, visits), search.waits(places))):
                for owner, segments in found:
                    yield LaneBars.of(owner + lanes.start, np.full(len(owner), track), segments)

        return read


class _SegmentSearch:
    """A search for segments at given places, among the legs that overlap a window.

    Each segment is returned with the index of its place in the `places` argument.
    """

    def __init__(self, result: Result, window_ns: Window, only: Flags | None) -> None:
        self._result, self._window_ns, self._only = result, window_ns, only
        traffic = result.traffic
        self._legs = traffic.legs
        self._rows: Ints | None = None
        if only is not None or window_ns[0] > 0 or window_ns[1] < result.makespan_ns:
            rows = traffic.leg_spans.meeting(window_ns)
            self._rows = rows if only is None else rows[only[traffic.legs[rows]]]

    @cached_property
    def _route_offsets(self) -> Ints:
        """Where each route starts among the legs to search."""
        offsets = self._result.traffic.route_offsets
        if self._rows is None:
            return offsets
        if len(self._rows) > len(offsets) // 4:
            return np.searchsorted(self._rows, offsets)
        return offsets_of(np.searchsorted(offsets, self._rows, "right") - 1, len(offsets) - 1)

    def visits(self) -> Visits:
        """Return the visits to search. When zoomed in, few routes are in use, and indexing only those is faster."""
        trace, traffic = self._result.trace, self._result.traffic
        if self._rows is None or len(self._rows) > min(_FEW_ROUTES, len(trace.routes) // 8):
            return traffic.visits
        return Visits.of(
            trace.routes, np.unique(trace.legs.route[self._legs[self._rows]]), len(traffic.visits.offsets) - 1
        )

    def work(self, places: Ints, visits: Visits) -> Iterator[tuple[Ints, Segments]]:
        legs, timing, traffic = self._result.trace.legs, self._result.timing, self._result.traffic
        limited = np.isfinite(timing.bw_gbs[places])
        for owners, rows in members_in_chunks(visits.offsets[places], visits.offsets[places + 1], CHUNK_BARS):
            first, end = (self._route_offsets[visits.route[rows] + step] for step in (0, 1))
            for visit, found in members_in_chunks(first, end, CHUNK_BARS // 2):
                leg = self._legs[found if self._rows is None else self._rows[found]]
                owner, visit = owners[visit], rows[visit]
                yield owner, timing.heads(leg, visits.position[visit].astype(np.int64))
                own = np.flatnonzero(legs.computes[leg] | (traffic.drains[leg] & limited[owner] & ~visits.again[visit]))
                work = timing.work(leg[own])
                yield (
                    owner[own],
                    replace(work, place=places[owner[own]], length_ns=legs.end_ns[work.leg] - work.start_ns),
                )

    def waits(self, places: Ints) -> Iterator[tuple[Ints, Segments]]:
        traffic = self._result.traffic
        first, end = traffic.delay_offsets[places], traffic.delay_offsets[places + 1]
        many = np.flatnonzero(end - first > CHUNK_BARS // 16)
        for owner in many.tolist():
            rows = traffic.delay_spans.meeting(self._window_ns, first[owner], end[owner])
            for start in range(0, len(rows), CHUNK_BARS):
                yield self._waits_at(
                    np.full(min(len(rows) - start, CHUNK_BARS), owner), rows[start : start + CHUNK_BARS]
                )
        end[many] = first[many]
        for owners, rows in members_in_chunks(first, end, 4 * CHUNK_BARS):
            own = traffic.delay_spans[rows].meeting(self._window_ns)
            yield self._waits_at(owners[own], rows[own])

    def _waits_at(self, owners: Ints, rows: Ints) -> tuple[Ints, Segments]:
        delay = self._result.traffic.delays[rows]
        own = slice(None) if self._only is None else self._only[self._result.trace.delays.leg[delay]]
        return owners[own], self._result.timing.waits(delay[own])
