"""What was happening at one moment of a run, for playback."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.engine.trace import Cause
from aisim_gui.spec.core.columns import Floats, Ints

_MOST_FOLLOWED = 300


@dataclass(frozen=True)
class Moment:
    """Of very many legs, an even sample is followed. `queued` counts them all, by place.

    A head is a share `head_along` of the way through its place. A payload is `drained` so far, along its route.
    """

    head_place: Ints
    head_along: Floats
    draining_route: Ints
    drained: Floats
    computing: Ints
    queued: Ints
    under_way: int


def moment_of(result: Result, time_ns: float) -> Moment:
    legs, delays, timing = result.trace.legs, result.trace.delays, result.timing
    every = np.flatnonzero((legs.start_ns <= time_ns) & (time_ns < legs.end_ns))
    leg = every[:: len(every) // _MOST_FOLLOWED + 1]
    working = timing.work_start_ns[leg] <= time_ns
    heads = timing.segments(leg[~working])[1]
    heads = heads[(heads.start_ns <= time_ns) & (time_ns < heads.start_ns + heads.length_ns) & (heads.cause < 0)]
    computes, drains = leg[working & legs.computes[leg]], leg[working & ~legs.computes[leg]]
    began_ns, queued_ns = timing.work_start_ns[drains], timing.delay_start_ns
    waiting = (delays.cause != Cause.SHARING) & (queued_ns <= time_ns) & (time_ns < queued_ns + delays.wait_ns)
    return Moment(
        heads.place,
        (time_ns - heads.start_ns) / heads.length_ns,
        legs.route[drains],
        (time_ns - began_ns) / (legs.end_ns[drains] - began_ns),
        result.trace.routes.places[result.trace.routes.offsets[legs.route[computes]]],
        np.bincount(delays.place[waiting], minlength=len(result.fabric.names)),
        len(every),
    )


def next_event_ns(result: Result, time_ns: float, forward: bool = True) -> float:
    """When a leg next starts, begins to drain or ends; or last did."""
    legs, sign = result.trace.legs, 1 if forward else -1
    ahead_ns = (sign * (times_ns - time_ns) for times_ns in (legs.start_ns, result.timing.work_start_ns, legs.end_ns))
    step_ns = min(float(each.min(where=each > 1e-6, initial=np.inf)) for each in ahead_ns)
    return min(max(time_ns + sign * step_ns, 0.0), result.makespan_ns)
