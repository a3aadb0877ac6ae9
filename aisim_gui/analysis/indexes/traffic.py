"""A run indexed by place: the routes through each place, the legs on each route, and the waits at each place."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aisim_gui.analysis.indexes.grouping import Spans, Whole, Window, grouped, members, starts_of
from aisim_gui.analysis.indexes.segments import LegTimes
from aisim_gui.engine.trace import Trace, slows_drain
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.spec.core.columns import Flags, Floats, Ints, batches_of, runs


@dataclass(frozen=True)
class Visits:
    """One row for each place of each route. Place p has rows offsets[p]:offsets[p + 1], ordered by route.

    A route that passes a place twice uses its bandwidth only once, so the second visit is marked `again`.
    """

    offsets: Ints
    route: Whole
    position: Whole
    again: Flags

    @classmethod
    def of(cls, routes: Routes, among: Ints, places: int) -> "Visits":
        # A counting sort, a batch of routes at a time, needs little memory beside its result.
        lengths = routes.offsets[among + 1] - routes.offsets[among]
        batches = [among[first:end] for first, end in batches_of(starts_of(lengths))]
        counts = (np.bincount(routes.picked(batch).places, minlength=places) for batch in batches)
        offsets = starts_of(sum(counts, np.zeros(places, dtype=np.int64)))
        route = np.empty(offsets[-1], dtype=np.int32)
        position = np.empty(offsets[-1], dtype=np.min_scalar_type(lengths.max(initial=0)))
        next_row = offsets[:-1].copy()
        for batch in batches:
            own = routes.picked(batch)
            order, starts = grouped(own.places, places)
            owner = np.repeat(np.arange(len(batch)), np.diff(own.offsets))[order]
            rows = runs(next_row, np.diff(starts))
            route[rows], position[rows] = batch[owner], order - own.offsets[owner]
            next_row += np.diff(starts)
        again = np.zeros(len(route) + 1, dtype=np.bool_)
        again[1:-1] = route[1:] == route[:-1]
        again[offsets] = False
        return cls(offsets, route, position, again[:-1])

    def batches(self) -> Iterator[tuple[slice, Ints]]:
        """Yield the rows in parts, each with the place of every row. One part has all the rows of a place."""
        for first, end in batches_of(self.offsets):
            offsets = self.offsets[first : end + 1]
            yield slice(offsets[0], offsets[-1]), np.repeat(np.arange(first, end), np.diff(offsets))

    def sums(self, by_route: ArrayLike, counts_again: bool = False) -> Floats:
        """Sum a value of the routes at each place that they pass."""
        sums = np.zeros(len(self.offsets) - 1)
        for rows, place in self.batches():
            values = np.take(by_route, self.route[rows])
            sums += np.bincount(place, values if counts_again else values * ~self.again[rows], len(sums))
        return sums


class PlaceIndex:
    """An index from places to legs and delays.

    `legs` is sorted by route and `delays` by place. `leg_spans` and `delay_spans` are in the same orders.
    """

    def __init__(self, trace: Trace, timing: LegTimes) -> None:
        self._trace, self._timing = trace, timing
        legs, places = trace.legs, len(timing.bw_gbs)
        self.legs, self.route_offsets = grouped(legs.route, len(trace.routes))
        self.leg_spans = Spans.of(legs.start_ns[self.legs], legs.end_ns[self.legs])
        self.visits = Visits.of(trace.routes, np.flatnonzero(np.diff(self.route_offsets)), places)
        self.delays, self.delay_offsets = grouped(trace.delays.place, places)
        start_ns = timing.delay_start_ns[self.delays]
        self.delay_spans = Spans.of(start_ns, start_ns + trace.delays.wait_ns[self.delays])
        self.drains: Flags = (legs.work_ns > 0) & ~legs.computes

    def legs_through(self, places: ArrayLike) -> Flags:
        """Flag the legs whose route passes one of these places."""
        return self._routes_through(places).take(self._trace.legs.route)

    def legs_near(self, window_ns: Window) -> Ints | None:
        """Return, in order, the legs that overlap a window, and the legs that overlap those.

        Return None if they are so many that narrowing a search to them would gain nothing.
        """
        spans, most = self.leg_spans, len(self.legs) // 8
        if 0 < len(rows := spans.meeting(window_ns)) <= most:
            rows = spans.meeting((spans.start_ns[rows].min(), spans.end_ns[rows].max()))
        return np.sort(self.legs[rows]) if len(rows) <= most else None

    def _routes_through(self, places: ArrayLike) -> Flags:
        visits, wanted = self.visits, np.zeros(len(self._timing.bw_gbs) + 2, dtype=np.bool_)
        wanted[np.asarray(places, dtype=np.int64) + 1] = True
        passes = np.zeros(len(self._trace.routes), dtype=np.bool_)
        # Neighbouring places have neighbouring visits, so even a large group is a few slices.
        for first, end in visits.offsets[np.flatnonzero(wanted[1:] != wanted[:-1])].reshape(-1, 2).tolist():
            passes[visits.route[first:end]] = True
        return passes

    def visits_to(self, places: ArrayLike) -> tuple[Ints, Ints]:
        """Return (leg, position in its route) for each time that a leg passed one of these places."""
        visits, wanted = self.visits, np.asarray(places, dtype=np.int64)
        visit = members(visits.offsets[wanted], visits.offsets[wanted + 1])[1]
        route = visits.route[visit]
        owner, rows = members(self.route_offsets[route], self.route_offsets[route + 1])
        return self.legs[rows], visits.position[visit[owner]].astype(np.int64)

    def payloads_through(self, places: ArrayLike, among: Ints | None = None) -> Ints:
        """Return, in order, the legs whose payload drained through one of these places.

        Legs that are not `among` the given ones may be left out.
        """
        legs, labels = self._trace.legs, self._trace.labels
        if among is not None and "branch" not in labels:
            return among[self._routes_through(places)[legs.route[among]] & self.drains[among]]
        passed = self.legs_through(places)
        if "branch" in labels:
            # A multicast's payload lies on one route. Empty legs mark the other branches of its tree.
            branches = passed & (legs.role == labels.index("branch"))
            passed |= np.isin(legs.transaction, legs.transaction[branches])
        return np.flatnonzero(passed & self.drains)

    def by_place(self, by_leg: ArrayLike) -> Floats:
        """Sum a per-leg value, for each place, over the legs that passed the place."""
        return self.visits.sums(np.bincount(self._trace.legs.route, by_leg, len(self._trace.routes)))

    def delays_at(self, place: int) -> Ints:
        return self.delays[self.delay_offsets[place] : self.delay_offsets[place + 1]]

    def places_used(self) -> Flags:
        """Flag the places at which a leg spent time or used bandwidth."""
        legs, timing, visits = self._trace.legs, self._timing, self.visits
        own_head = np.isnan(legs.head_ns)
        first_ns = timing.place_ns[self._trace.routes.places[self._trace.routes.offsets[legs.route]]]
        at_first = np.where(own_head, first_ns * ~legs.continues, legs.head_ns) + legs.work_ns * legs.computes > 0
        starts, travels, drains = (
            np.bincount(legs.route, flags, len(self._trace.routes)) > 0 for flags in (at_first, own_head, self.drains)
        )
        used: Flags = (np.diff(self.delay_offsets) > 0) | (timing.window_drain_ns() > 0)
        for rows, place in visits.batches():
            route = visits.route[rows]
            busy = np.where(visits.position[rows] == 0, starts[route], travels[route] & (timing.place_ns > 0)[place])
            used[place[busy | (drains[route] & np.isfinite(timing.bw_gbs)[place])]] = True
        return used

    def draining_at(self, place: int) -> tuple[Floats, Floats]:
        """Return the start and end of each drain through a place."""
        leg = self.payloads_through([place])
        return self._timing.work_start_ns[leg], self._trace.legs.end_ns[leg]

    def queued_at(self, place: int) -> tuple[Floats, Floats]:
        """Return the start and end of each wait in a place's queues."""
        delays, rows = self._trace.delays, self.delays_at(place)
        rows = rows[~slows_drain(delays.cause[rows])]
        start_ns = self._timing.delay_start_ns[rows]
        return start_ns, start_ns + delays.wait_ns[rows]
