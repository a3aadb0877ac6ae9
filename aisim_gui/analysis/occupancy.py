"""Which payloads were passing each place, and when."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.hot_spots import under_way
from aisim_gui.analysis.result import Result
from aisim_gui.analysis.segments import Phase, route_rows
from aisim_gui.spec.columns import Floats, Ints


@dataclass(frozen=True)
class Flows:
    """A row for each leg that drains, at each place on its route that has a bandwidth."""

    leg: Ints
    place: Ints
    start_ns: Floats
    end_ns: Floats


def flows_of(result: Result, only_place: int | None = None) -> Flows:
    trace, segments = result.trace, result.segments
    drains = np.flatnonzero(segments.phase == Phase.DRAIN)
    start_ns = np.zeros(len(trace.legs.route))
    start_ns[segments.leg[drains]] = segments.start_ns[drains]
    legs = segments.leg[drains]
    if only_place is not None:
        legs = legs[result.legs_through([only_place])[legs]]
    leg, _, place = route_rows(trace, legs)
    wanted = np.isfinite(result.fabric.bw_gbs)[place] if only_place is None else place == only_place
    # A route that passes a place twice uses it once.
    leg, place = np.divmod(np.unique((leg * len(result.fabric.names) + place)[wanted]), len(result.fabric.names))
    return Flows(leg, place, start_ns[leg], trace.legs.end_ns[leg])


def draining_over_time(result: Result, place: int) -> tuple[Floats, Floats]:
    """Times in ns, and how many payloads were draining through the place from each until the next."""
    flows = flows_of(result, place)
    return under_way(flows.start_ns, flows.end_ns)


def value_at(times_ns: Floats, values: Floats, time_ns: float) -> float:
    """Of a value that holds from each time until the next, and is zero before the first."""
    row = np.searchsorted(times_ns, time_ns, side="right")
    return float(values[row - 1]) if row else 0.0


def peaks_between(times_ns: Floats, values: Floats, edges_ns: Floats) -> Floats:
    """The most that such a value reached between each edge and the next, so that no short burst is lost."""
    held = np.concatenate([[0.0], values])
    peaks: Floats = held[np.searchsorted(times_ns, edges_ns[:-1], side="right")]
    column = np.searchsorted(edges_ns, times_ns, side="right") - 1
    inside = (column >= 0) & (column < len(peaks))
    np.maximum.at(peaks, column[inside], values[inside])
    return peaks


def means_between(times_ns: Floats, values: Floats, edges_ns: Floats) -> Floats:
    """Its mean over time between each edge and the next. It must have a time, and end at zero."""
    areas = np.concatenate([[0.0], np.cumsum(values[:-1] * np.diff(times_ns))])
    means: Floats = np.diff(np.interp(edges_ns, times_ns, areas)) / np.diff(edges_ns)
    return means
