"""Legs split into segments of time (wire, overhead, drain, compute and waiting), each at one place.

A large run has tens of millions of segments, so they are computed only for the legs in view.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from aisim_gui.analysis.indexes.grouping import Whole, members, offsets_of, sums_before
from aisim_gui.engine.trace import Cause, Trace, slows_drain
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Flags, Floats, Ints


class Phase(IntEnum):
    WIRE = 0
    OVERHEAD = 1
    DRAIN = 2
    COMPUTE = 3
    WAITING = 4


NO_CAUSE = -1
CAUSE_TEXT = {
    Cause.CHANNEL: "waiting for a channel",
    Cause.SLOT: "waiting for a slot",
    Cause.LIVE_LIMIT: "waiting for its turn to drain",
    Cause.STALL: "stalled",
    Cause.SHARING: "sharing bandwidth",
    Cause.COMPUTE_BUSY: "waiting for the compute unit",
    Cause.SOURCE_QUEUE: "in the source queue",
    Cause.VC: "waiting for a VC",
    Cause.SWITCH: "waiting for the switch",
    Cause.CREDIT: "waiting for credits",
    Cause.ROUNDING: "rounding to whole cycles",
    Cause.BLOCKED: "waiting for a turn on the link",
    Cause.MULTICAST_PATH: "waiting to set up the multicast",
    Cause.ISSUE: "waiting to be issued",
    Cause.OUTSTANDING: "sharing the bytes in flight",
    Cause.PACE: "keeping pace with the kernel",
}
CAUSE_NAMES = {
    Cause.CHANNEL: "Channel queue",
    Cause.SLOT: "Slot queue",
    Cause.LIVE_LIMIT: "Live transfers",
    Cause.STALL: "Component stall",
    Cause.SHARING: "Sharing",
    Cause.COMPUTE_BUSY: "Compute queue",
    Cause.SOURCE_QUEUE: "Source queue",
    Cause.VC: "VC stall",
    Cause.SWITCH: "Switch stall",
    Cause.CREDIT: "Credit stall",
    Cause.ROUNDING: "Rounding",
    Cause.BLOCKED: "Congestion",
    Cause.MULTICAST_PATH: "Multicast queue",
    Cause.ISSUE: "Issue queue",
    Cause.OUTSTANDING: "Bytes in flight",
    Cause.PACE: "Kernel's pace",
}


@dataclass(frozen=True)
class Segments:
    """Segments as columns. A leg's segments follow one another without gaps, and none is empty.

    A drain is located at the first narrowest place of its route, or at its starter if that node's bytes in flight are
    narrower. Time lost to sharing is really spread through the drain, but is shown after it. `cause` is a `Cause` for
    waiting, and otherwise NO_CAUSE. `position` is an index into the route, or the route's length once the head has
    arrived. A stream that keeps a kernel's pace is still moving, so that time is a drain, whose cause is PACE.
    """

    leg: Ints
    phase: Ints
    place: Ints
    cause: Ints
    position: Ints
    start_ns: Floats
    length_ns: Floats

    def __len__(self) -> int:
        return len(self.leg)

    def __getitem__(self, rows: Ints | Flags) -> "Segments":
        return Segments(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence["Segments"]) -> "Segments":
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)))

    def time_by_phase_ns(self, rows: slice = slice(None)) -> Floats:
        return np.bincount(self.phase[rows], self.length_ns[rows], len(Phase)).astype(np.float64)


class LegTimes:
    """When each leg was at each place. The trace must list each leg's delays together, in order of time."""

    def __init__(self, fabric: Fabric, trace: Trace) -> None:
        legs, delays, routes = self._legs, self._delays, self._routes = trace.legs, trace.delays, trace.routes
        self.bw_gbs: Floats = np.asarray(fabric.bw_gbs, dtype=np.float64)
        self.place_ns: Floats = np.asarray(fabric.head_ns, dtype=np.float64)
        self.route_length, self._along_ns = np.diff(routes.offsets), np.zeros(len(routes.places) + 1)
        self.place_ns.take(routes.places, out=self._along_ns[1:], mode="clip")  # the default mode makes a copy
        np.cumsum(self._along_ns, out=self._along_ns)
        self._route_wire_ns, self.narrowest_gbs = np.empty(len(routes)), np.empty(len(routes))
        self._narrowest_place = np.empty(len(routes), dtype=np.int64)
        wire_ns = self.place_ns * (np.arange(len(self.place_ns)) >= len(fabric.nodes))
        for own, batch in routes.batches():
            first, bw_gbs = batch.offsets[:-1], self.bw_gbs[batch.places]
            self._route_wire_ns[own] = batch.sum_along(wire_ns)
            self.narrowest_gbs[own] = np.minimum.reduceat(bw_gbs, first)
            narrow = np.flatnonzero(bw_gbs == np.repeat(self.narrowest_gbs[own], self.route_length[own]))
            self._narrowest_place[own] = batch.places[narrow[np.searchsorted(narrow, first)]]
        # For each leg, the node whose bytes in flight are narrower than its route, or -1.
        self.narrowest_window, windows = np.full(len(legs.route), -1, dtype=np.int32), trace.windows
        self.narrowest_window[windows.leg[windows.is_narrowest]] = windows.node[windows.is_narrowest]

        every, shares = np.arange(len(legs.route)), slows_drain(delays.cause)
        self._first_delay = offsets_of(delays.leg, len(every))
        self._is_paced = np.zeros(len(every), dtype=np.bool_)
        self._is_paced[delays.leg[delays.cause == Cause.PACE]] = True
        self.head_ns = self._travelled_ns(every, self.route_length[legs.route])
        self._queued_ns = np.bincount(delays.leg, delays.wait_ns * ~shares, len(every)).astype(np.float64)
        self.work_start_ns: Floats = legs.start_ns + self._queued_ns + self.head_ns
        earlier_ns = sums_before(delays.wait_ns, self._first_delay)
        moved_ns = self._travelled_ns(delays.leg, delays.position) + legs.work_ns[delays.leg] * shares
        self.delay_start_ns: Floats = legs.start_ns[delays.leg] + moved_ns + earlier_ns

    def segments(self, leg: Ints) -> tuple[Ints, Segments]:
        """Return (index into `leg`, segments) for all the segments of these legs, unordered."""
        route = self._legs.route[leg]
        first = self._routes.offsets[route]
        head, rows = members(first, first + self.route_length[route])
        waits, delay = self.delays_of(leg)
        parts = self.heads(leg[head], rows - first[head]), self.work(leg), self.waits(delay)
        segments = Segments.joined(parts)
        kept = np.flatnonzero(segments.length_ns > 0)
        return np.concatenate([head, np.arange(len(leg)), waits])[kept], segments[kept]

    def delays_of(self, leg: Ints) -> tuple[Ints, Ints]:
        """Return (index into `leg`, row of the trace's delays) for every delay of these legs."""
        return members(self._first_delay[leg], self._first_delay[leg + 1])

    def in_order(self, leg: Ints) -> Segments:
        """Return the segments of these legs, leg by leg and in order of time."""
        owner, segments = self.segments(leg)
        # At the same position, a wait comes before the work. Only time lost to sharing comes after it.
        turn = np.where(slows_drain(segments.cause), 2, segments.cause == NO_CAUSE)
        rank = (owner * (self.route_length.max(initial=0) + 1) + segments.position) * 3 + turn
        return segments[np.argsort(rank, kind="stable")]

    def outlines(self, leg: Ints) -> tuple[Floats, Ints]:
        """Summarise legs whose hops are too short to see, as six edges in time and the five phases between them."""
        legs = self._legs
        start_ns, work_start_ns = legs.start_ns[leg], self.work_start_ns[leg]
        queued_ns = start_ns + self._queued_ns[leg]
        wire_ns = self._route_wire_ns[legs.route[leg]] * np.isnan(legs.head_ns[leg])
        phase = np.repeat([[Phase.WAITING], [Phase.WIRE], [Phase.OVERHEAD], [0], [Phase.WAITING]], len(leg), axis=1)
        phase[3] = Phase.DRAIN + legs.computes[leg]
        phase[4, self._is_paced[leg]] = Phase.DRAIN
        work_end_ns = work_start_ns + legs.work_ns[leg]
        return np.stack([start_ns, queued_ns, queued_ns + wire_ns, work_start_ns, work_end_ns, legs.end_ns[leg]]), phase

    def heads(self, leg: Ints, position: Ints) -> Segments:
        """Return the segment that each leg's head spent at a position of its route. Its length may be zero."""
        legs = self._legs
        place, given_ns = self._routes.places[self._routes.offsets[legs.route[leg]] + position], legs.head_ns[leg]
        own_ns = self.place_ns[place] * (position >= legs.continues[leg])
        length_ns = np.where(np.isnan(given_ns), own_ns, given_ns * (position == 0))
        start_ns = legs.start_ns[leg] + self._travelled_ns(leg, position)
        rows = np.flatnonzero(self._queued_ns[leg])
        delay, end = self._first_delay[leg[rows]], self._first_delay[leg[rows] + 1]
        while len(rows):
            earlier = self._delays.position[delay] <= position[rows]
            start_ns[rows] += self._delays.wait_ns[delay] * earlier
            more = np.flatnonzero(earlier & (delay + 1 < end))
            rows, delay, end = rows[more], delay[more] + 1, end[more]
        phase = Phase.OVERHEAD - (position & 1)
        return Segments(leg, phase, place, np.full(len(leg), NO_CAUSE), position, start_ns, length_ns)

    def work(self, leg: Ints) -> Segments:
        legs, route = self._legs, self._legs.route[leg]
        phase, cause = Phase.DRAIN + legs.computes[leg], np.full(len(leg), NO_CAUSE)
        window, position = self.narrowest_window[leg], self.route_length[route]
        place = np.where(window < 0, self._narrowest_place[route], window)
        return Segments(leg, phase, place, cause, position, self.work_start_ns[leg], legs.work_ns[leg])

    def window_drain_ns(self) -> Floats:
        """Sum, by place, the zero-load drain time of the legs whose rate is set by that node's bytes in flight."""
        leg = np.flatnonzero(self.narrowest_window >= 0)
        return np.bincount(self.narrowest_window[leg], self._legs.work_ns[leg], len(self.bw_gbs)).astype(np.float64)

    def waits(self, delay: Ints) -> Segments:
        delays = self._delays
        phase = np.where(delays.cause[delay] == Cause.PACE, Phase.DRAIN, Phase.WAITING)
        columns = delays.place, delays.cause, delays.position, self.delay_start_ns, delays.wait_ns
        place, cause, position, start_ns, length_ns = (column[delay] for column in columns)
        return Segments(delays.leg[delay], phase, place, cause, position, start_ns, length_ns)  # type: ignore[arg-type]

    def _travelled_ns(self, leg: Whole, position: Whole) -> Floats:
        """Return the zero-load time that a leg's head takes to reach a position."""
        first, given_ns = self._routes.offsets[self._legs.route[leg]], self._legs.head_ns[leg]
        own_ns = self._along_ns[first + position] - self._along_ns[first + (self._legs.continues[leg] & (position > 0))]
        return np.where(np.isnan(given_ns), own_ns, given_ns * (position > 0))
