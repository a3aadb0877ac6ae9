"""A run indexed by place: the routes through each place, the legs on each route, and the waits at each place."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aisim_gui.analysis.indexes.grouping import Spans, Whole, grouped, members
from aisim_gui.analysis.indexes.segments import LegTimes
from aisim_gui.engine.trace import Trace, slows_drain
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.spec.core.columns import Flags, Floats, Ints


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
        first = routes.offsets[among]
        owner, rows = members(first, routes.offsets[among + 1])
        order, offsets = grouped(routes.places[rows], places)
        route, position = among.astype(np.int32)[owner][order], (rows - first[owner]).astype(np.int32)[order]
        again = np.zeros(len(route) + 1, dtype=np.bool_)
        again[1:-1] = route[1:] == route[:-1]
        again[offsets] = False
        return cls(offsets, route, position, again[:-1])

    @property
    def place(self) -> Ints:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))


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
        visits, wanted = self.visits, np.zeros(len(self._timing.bw_gbs) + 2, dtype=np.bool_)
        wanted[np.asarray(places, dtype=np.int64) + 1] = True
        passes = np.zeros(len(self._trace.routes), dtype=np.bool_)
        # Neighbouring places have neighbouring visits, so even a large group is a few slices.
        for first, end in visits.offsets[np.flatnonzero(wanted[1:] != wanted[:-1])].reshape(-1, 2).tolist():
            passes[visits.route[first:end]] = True
        return passes.take(self._trace.legs.route)

    def visits_to(self, places: ArrayLike) -> tuple[Ints, Ints]:
        """Return (leg, position in its route) for each time that a leg passed one of these places."""
        visits, wanted = self.visits, np.asarray(places, dtype=np.int64)
        visit = members(visits.offsets[wanted], visits.offsets[wanted + 1])[1]
        route = visits.route[visit]
        owner, rows = members(self.route_offsets[route], self.route_offsets[route + 1])
        return self.legs[rows], visits.position[visit[owner]].astype(np.int64)

    def payloads_through(self, places: ArrayLike) -> Ints:
        """Return, in order, the legs whose payload drained through one of these places."""
        legs, labels, passed = self._trace.legs, self._trace.labels, self.legs_through(places)
        if "branch" in labels:
            # A multicast's payload lies on one route. Empty legs mark the other branches of its tree.
            branches = passed & (legs.role == labels.index("branch"))
            passed |= np.isin(legs.transaction, legs.transaction[branches])
        return np.flatnonzero(passed & self.drains)

    def by_place(self, by_leg: ArrayLike) -> Floats:
        """Sum a per-leg value, for each place, over the legs that passed the place."""
        visits, by_route = self.visits, np.bincount(self._trace.legs.route, by_leg, len(self._trace.routes))
        sums = np.bincount(visits.place, by_route[visits.route] * ~visits.again, len(self._timing.bw_gbs))
        return sums.astype(np.float64)

    def delays_at(self, place: int) -> Ints:
        return self.delays[self.delay_offsets[place] : self.delay_offsets[place + 1]]

    def places_used(self) -> Flags:
        """Flag the places at which a leg spent time or used bandwidth."""
        legs, timing, visits, place = self._trace.legs, self._timing, self.visits, self.visits.place
        own_head = np.isnan(legs.head_ns)
        first_ns = timing.place_ns[self._trace.routes.places[self._trace.routes.offsets[legs.route]]]
        at_first = np.where(own_head, first_ns * ~legs.continues, legs.head_ns) + legs.work_ns * legs.computes > 0
        starts, travels, drains = (
            (np.bincount(legs.route, flags, len(self._trace.routes)) > 0)[visits.route]
            for flags in (at_first, own_head, self.drains)
        )
        busy = np.where(visits.position == 0, starts, travels & (timing.place_ns > 0)[place])
        used: Flags = (np.diff(self.delay_offsets) > 0) | (timing.window_drain_ns() > 0)
        used[place[busy | (drains & np.isfinite(timing.bw_gbs)[place])]] = True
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
