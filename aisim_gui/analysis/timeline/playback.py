"""The state of a run at one moment, for playback."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.engine.router_trace import RouterTrace
from aisim_gui.engine.trace import slows_drain
from aisim_gui.spec.core.columns import Floats, Ints

_MAX_LEGS_SHOWN = 300


@dataclass(frozen=True)
class Moment:
    """The legs active at one moment. If there are very many, an even sample is shown.

    `head_along` is the fraction of `head_place` that each head has crossed. `drained` is the fraction of each payload
    that has drained along `draining_route`. `queued` (by place) and `under_way` count all legs, not only the sample.
    In a packet run, `buffer_fill` is the share of the buffers at each hop's end that hold flits, by place.
    """

    head_place: Ints
    head_along: Floats
    draining_route: Ints
    drained: Floats
    computing: Ints
    queued: Ints
    under_way: int
    buffer_fill: Floats | None


def moment_of(result: Result, time_ns: float) -> Moment:
    legs, delays, timing = result.trace.legs, result.trace.delays, result.timing
    every = np.flatnonzero((legs.start_ns <= time_ns) & (time_ns < legs.end_ns))
    leg = every[:: len(every) // _MAX_LEGS_SHOWN + 1]
    working = timing.work_start_ns[leg] <= time_ns
    heads = timing.segments(leg[~working])[1]
    heads = heads[(heads.start_ns <= time_ns) & (time_ns < heads.start_ns + heads.length_ns) & (heads.cause < 0)]
    computes, drains = leg[working & legs.computes[leg]], leg[working & ~legs.computes[leg]]
    began_ns, queued_ns = timing.work_start_ns[drains], timing.delay_start_ns
    waiting = ~slows_drain(delays.cause) & (queued_ns <= time_ns) & (time_ns < queued_ns + delays.wait_ns)
    return Moment(
        heads.place,
        (time_ns - heads.start_ns) / heads.length_ns,
        legs.route[drains],
        (time_ns - began_ns) / (legs.end_ns[drains] - began_ns),
        result.trace.routes.places[result.trace.routes.offsets[legs.route[computes]]],
        np.bincount(delays.place[waiting], minlength=len(result.fabric.names)),
        len(every),
        _buffer_fill(result.trace.routers, time_ns) if result.trace.routers else None,
    )


def _buffer_fill(routers: RouterTrace, time_ns: float) -> Floats:
    fill, (places, flits) = np.zeros(len(routers.vcs)), routers.occupancy.at(time_ns)
    fill[places] = flits / (routers.vcs[places] * routers.buffer_flits[places])
    return fill


def next_event_ns(result: Result, time_ns: float, forward: bool = True) -> float:
    """Return the next time that a leg starts, begins to drain or ends. If not `forward`, return the previous time."""
    legs, sign = result.trace.legs, 1 if forward else -1
    ahead_ns = (sign * (times_ns - time_ns) for times_ns in (legs.start_ns, result.timing.work_start_ns, legs.end_ns))
    step_ns = min(float(each.min(where=each > 1e-6, initial=np.inf)) for each in ahead_ns)
    return min(max(time_ns + sign * step_ns, 0.0), result.makespan_ns)
