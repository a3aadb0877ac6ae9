"""A trace as coloured stretches of time: wire, overhead, drain, compute and waiting, each at its place."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from aisim_gui.engine.trace import Cause, Trace
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.columns import Flags, Floats, Ints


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
}


@dataclass(frozen=True)
class Segments:
    """Sorted by leg and then by time. A leg's segments follow one another without a gap, and none is empty.

    A drain lies at its route's first narrowest place. The time that it lost to sharing is spread through it in
    truth, and is shown after it. `cause` is a Cause for waiting, and otherwise NO_CAUSE.
    """

    leg: Ints
    phase: Ints
    place: Ints
    cause: Ints
    start_ns: Floats
    length_ns: Floats


def route_rows(trace: Trace, legs: Ints) -> tuple[Ints, Ints, Ints]:
    """A row for every place on the route of each of these legs: the leg, the position in the route, and the place."""
    offsets, routes = trace.routes.offsets, trace.legs.route[legs]
    lengths = offsets[routes + 1] - offsets[routes]
    position = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    return np.repeat(legs, lengths), position, trace.routes.places[np.repeat(offsets[routes], lengths) + position]


def narrowest_rows(fabric: Fabric, trace: Trace) -> tuple[Ints, Ints]:
    """(leg, place) for each narrowest place of each leg that drains, in the order of its route."""
    leg, _, place = route_rows(trace, np.flatnonzero((trace.legs.work_ns > 0) & ~trace.legs.computes))
    bw_gbs = np.array(fabric.bw_gbs)[place]
    narrowest_gbs = np.full(len(trace.legs.route), np.inf)
    np.minimum.at(narrowest_gbs, leg, bw_gbs)
    rows = np.flatnonzero(bw_gbs == narrowest_gbs[leg])
    # A route that passes a place twice uses it once.
    rows = rows[np.sort(np.unique(leg[rows] * len(fabric.names) + place[rows], return_index=True)[1])]
    return leg[rows], place[rows]


def segments_of(fabric: Fabric, trace: Trace) -> Segments:
    legs, delays = trace.legs, trace.delays
    every_leg = np.arange(len(legs.route))
    head_leg, position, head_place = route_rows(trace, every_leg)
    paid: Flags = (position > 0) | ~legs.continues[head_leg]
    head_ns = np.array(fabric.head_ns)[head_place] * paid
    given_ns = legs.head_ns[head_leg]
    head_ns = np.where(np.isnan(given_ns), head_ns, given_ns * (position == 0))

    work_place = trace.routes.places[trace.routes.offsets[legs.route]]
    narrow_leg, narrow_place = narrowest_rows(fabric, trace)
    draining, first_row = np.unique(narrow_leg, return_index=True)
    work_place[draining] = narrow_place[first_row]
    route_length = np.diff(trace.routes.offsets)[legs.route]

    # Within a leg: a wait at a node, that node, the next link ... the turn to drain, the work, and what it lost.
    rank = np.concatenate(
        [4 * position + 1, 4 * route_length - 1, 4 * delays.position - 2 * (delays.cause == Cause.LIVE_LIMIT)]
    )
    leg = np.concatenate([head_leg, every_leg, delays.leg])
    length_ns = np.concatenate([head_ns, legs.work_ns, delays.wait_ns])
    order = np.lexsort((rank, leg))
    order = order[length_ns[order] > 0]
    phase = np.concatenate(
        [
            np.where(position % 2, Phase.WIRE, Phase.OVERHEAD),
            np.where(legs.computes, Phase.COMPUTE, Phase.DRAIN),
            np.full(len(delays.leg), Phase.WAITING),
        ]
    )
    place = np.concatenate([head_place, work_place, delays.place])
    cause = np.concatenate([np.full(len(head_leg) + len(every_leg), NO_CAUSE), delays.cause])
    leg, length_ns = leg[order], length_ns[order]
    before_ns = np.cumsum(length_ns) - length_ns
    start_ns = legs.start_ns[leg] + before_ns - before_ns[np.searchsorted(leg, leg)]
    return Segments(leg, phase[order], place[order], cause[order], start_ns, length_ns)
