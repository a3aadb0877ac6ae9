"""Finding a run's bottlenecks, as groups of equally loaded places that must be relieved together."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from aisim_gui.analysis.explanations.bound import bound_of
from aisim_gui.analysis.explanations.resources import (
    BUSY,
    CriticalPath,
    PlaceClasses,
    Resource,
    utilisations,
    waiting_by_resource_ns,
)
from aisim_gui.analysis.indexes.segments import Phase, Segments
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Floats

_LEADING = 3  # on the critical path, and as many over all transfers
_LEAST_SHARE = 0.005  # of the makespan, or of all waiting
_EQUAL = 0.005
_MAX_TRANSACTIONS = 200


@dataclass(frozen=True)
class Bottleneck:
    """One resource, such as bandwidth, at a group of places. The first place is the one found to cost time."""

    resource: Resource
    places: tuple[int, ...]


def bottlenecks_of(result: Result) -> list[Bottleneck]:
    """List the run's bound first. Then alternate the costliest on the critical path with the costliest overall."""
    loads, classes = utilisations(result), PlaceClasses(result.fabric).of
    waiting_ns = waiting_by_resource_ns(result, np.arange(len(result.trace.delays.leg)))
    on_path = CriticalPath(result).time_ns | {Resource.LATENCY: _latency_on_path_ns(result)}
    spots, overall = result.hot_spots, dict(waiting_ns)
    drain_ns = np.bincount(spots.place, spots.drain_ns, len(result.fabric.names))
    in_window_ns = result.timing.window_drain_ns()
    overall[Resource.BANDWIDTH] = overall[Resource.BANDWIDTH] + (drain_ns - in_window_ns)
    overall[Resource.OUTSTANDING] = overall[Resource.OUTSTANDING] + in_window_ns

    def with_equals(resource: Resource, place: int) -> Bottleneck:
        if resource == Resource.LATENCY:  # latencies add up, so one gains without the others
            return Bottleneck(resource, (place,))
        load = loads.get(resource, waiting_ns[resource])
        equals = np.isclose(load, load[place], rtol=_EQUAL, atol=0)
        equals &= (overall[resource] > 0) | (resource == Resource.COMPUTE)
        if not (resource in loads and load[place] >= BUSY):
            # Lightly loaded places of different kinds have equal loads only by chance, unless they are in series.
            alike = np.flatnonzero(equals & (classes == classes[place]))
            equals &= np.isin(np.arange(len(load)), result.places_passed(result.traffic.legs_through(alike)))
        return Bottleneck(resource, tuple(dict.fromkeys((place, *np.flatnonzero(equals).tolist()))))

    def leading(time_ns: dict[Resource, Floats], whole_ns: float) -> list[Bottleneck]:
        groups: list[Bottleneck] = []
        left = {resource: own.copy() for resource, own in time_ns.items() if own.sum() >= _LEAST_SHARE * whole_ns}
        while left and len(groups) < _LEADING:
            resource = max(left, key=lambda each: left[each].max())
            if not left[resource].any():
                break
            groups.append(with_equals(resource, int(left[resource].argmax())))
            left[resource][list(groups[-1].places)] = 0
        return groups

    found = []
    if (bound := bound_of(result)) and bound.resource == Resource.CONGESTION:
        # Packets wait at their sources, but the blocking begins at the busiest link.
        first = result.fabric.hops.first
        busiest = first + int(loads[Resource.BANDWIDTH][first:].argmax())
        found += [Bottleneck(resource, (busiest,)) for resource in (Resource.BANDWIDTH, Resource.CONGESTION)]
    if bound and bound.is_saturated and bound.resource:
        found.append(with_equals(bound.resource, bound.places[0]))
        found.append(Bottleneck(bound.resource, bound.places))
    ranked = leading(on_path, result.makespan_ns), leading(overall, sum(own.sum() for own in overall.values()))
    found += [each for pair in zip_longest(*ranked) for each in pair if each]
    distinct: dict[object, Bottleneck] = {}
    for each in found:
        distinct.setdefault((each.resource, frozenset(each.places)), each)
    return list(distinct.values())


def spilling_caches(result: Result) -> list[Bottleneck]:
    """List the levels of cache through which a launch on the critical path spills."""
    trace = result.trace
    rows = (row for row in result.critical_chain if "capacity" in trace.transactions.details.get(row, ()))
    levels = (level for row in rows for kernel in trace.kernels.get(row, ()) for level in kernel.levels)
    caches = (level.nodes for level in levels if level.hit_share is not None and level.capacity_bytes is not None)
    return [Bottleneck(Resource.CAPACITY, nodes) for nodes in dict.fromkeys(caches)]


def _latency_on_path_ns(result: Result) -> Floats:
    """Sum the head time on the critical path by place. A very long path is sampled evenly."""
    chain = result.critical_chain
    step = len(chain) // _MAX_TRANSACTIONS + 1
    path = Segments.joined([result.critical_segments(row) for row in chain[::step]])
    head_ns = path.length_ns * np.isin(path.phase, (Phase.WIRE, Phase.OVERHEAD)) * step
    return np.bincount(path.place, head_ns, len(result.fabric.names)).astype(np.float64)
