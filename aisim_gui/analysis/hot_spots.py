"""What each link and queue cost, and how loaded it was."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.segments import Phase, Segments, narrowest_rows
from aisim_gui.analysis.summary import waiting_by_place_ns
from aisim_gui.engine.trace import Cause, Trace
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.columns import Floats, Ints


@dataclass(frozen=True)
class HotSpots:
    """Places that cost any time, the most costly first. Both times are summed over all transfers.

    `waiting_ns` is the waiting that the place caused. `drain_ns` is the zero-load drain time of the transfers whose
    narrowest place it is, in equal parts where several tie.
    """

    place: Ints
    waiting_ns: Floats
    drain_ns: Floats


def hot_spots_of(fabric: Fabric, trace: Trace) -> HotSpots:
    waiting_ns = waiting_by_place_ns(fabric, trace)
    leg, place = narrowest_rows(fabric, trace)
    shares_ns = trace.legs.work_ns[leg] / np.bincount(leg)[leg]
    drain_ns = np.bincount(place, shares_ns, len(fabric.names)).astype(np.float64)
    cost_ns = waiting_ns + drain_ns
    ranked = np.argsort(-cost_ns, kind="stable")[: np.count_nonzero(cost_ns)]
    return HotSpots(ranked, waiting_ns[ranked], drain_ns[ranked])


def utilisation(fabric: Fabric, trace: Trace, window_ns: tuple[float, float] | None = None) -> Floats:
    """For each place, the share of its bandwidth that was used over a window of time (by default the whole run)."""
    begin_ns, end_ns = window_ns or (0.0, trace.makespan_ns)
    loads = trace.loads
    if end_ns <= begin_ns or not len(loads.place):
        return np.zeros(len(fabric.names))
    # Each place's last row has no load, so it does not matter that the next row belongs to another place.
    held_ns = np.diff(np.clip(loads.time_ns, begin_ns, end_ns), append=end_ns)
    carried_bytes = np.bincount(loads.place, loads.load_gbs * held_ns, len(fabric.names))
    shares: Floats = carried_bytes / (np.array(fabric.bw_gbs) * (end_ns - begin_ns))
    return shares


def load_over_time(trace: Trace, place: int) -> tuple[Floats, Floats]:
    """Times in ns, and the GB/s that the place carried from each until the next."""
    rows = slice(*np.searchsorted(trace.loads.place, [place, place + 1]))
    return trace.loads.time_ns[rows], trace.loads.load_gbs[rows]


def queue_over_time(segments: Segments, place: int) -> tuple[Floats, Floats]:
    """Times in ns, and how many were queued at the place from each until the next."""
    queued = (segments.place == place) & (segments.phase == Phase.WAITING) & (segments.cause != Cause.SHARING)
    start_ns = segments.start_ns[queued]
    return under_way(start_ns, start_ns + segments.length_ns[queued])


def under_way(start_ns: Floats, end_ns: Floats) -> tuple[Floats, Floats]:
    """Times in ns, and how many of these spans were under way from each until the next."""
    times_ns, moment = np.unique(np.concatenate([start_ns, end_ns]).round(6), return_inverse=True)
    changes = np.bincount(moment, np.repeat([1.0, -1.0], len(start_ns)), len(times_ns))
    return times_ns, np.cumsum(changes, dtype=np.float64)
