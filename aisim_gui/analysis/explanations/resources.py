"""The resources of a run: how busy each was, and how much of the critical path it took."""

from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.engine.kernel_trace import Level
from aisim_gui.engine.trace import PACKET_STALLS, Cause, slows_drain
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Flags, Floats, Ints
from aisim_gui.spec.topology.kinds import ACCELERATOR_KINDS, MEMORY_KINDS, NODE_KINDS

BUSY = 0.75  # the utilisation from which a resource counts as busy


class Resource(StrEnum):
    BANDWIDTH = "bandwidth"
    COMPUTE = "compute"
    SLOTS = "slots"
    CHANNELS = "channels"
    LIVE_TRANSFERS = "live transfers"
    OUTSTANDING = "bytes in flight"
    ISSUE = "issue time"
    CONGESTION = "congestion"
    MULTICAST = "multicast set-up"
    STALLS = "stalls"
    BUFFERS = "buffers"
    CAPACITY = "capacity"  # of a cache; it never bounds a run itself, but advice tries more of it
    LATENCY = "latency"
    START_TIMES = "start times"


_RESOURCE_OF = {
    Cause.SHARING: Resource.BANDWIDTH,
    Cause.COMPUTE_BUSY: Resource.COMPUTE,
    Cause.SLOT: Resource.SLOTS,
    Cause.CHANNEL: Resource.CHANNELS,
    Cause.LIVE_LIMIT: Resource.LIVE_TRANSFERS,
    Cause.OUTSTANDING: Resource.OUTSTANDING,
    Cause.ISSUE: Resource.ISSUE,
    Cause.STALL: Resource.STALLS,
}
QUEUES = Resource.SLOTS, Resource.CHANNELS, Resource.LIVE_TRANSFERS, Resource.CONGESTION
OF_STARTERS = Resource.OUTSTANDING, Resource.ISSUE, Resource.MULTICAST
OF_ROUTERS = Resource.BUFFERS, Resource.CONGESTION


def waiting_by_resource_ns(result: Result, rows: Ints, weights: Floats | float = 1.0) -> dict[Resource, Floats]:
    """Sum some of a run's delays by resource and place.

    A packet's stall is a want of bandwidth if the place at its root was busy meanwhile. Otherwise the place had
    bandwidth to spare, and the routers' buffers and VCs kept the packet from it. Likewise, a wait for a turn on a link
    with bandwidth to spare is congestion. A wait for a multicast's path counts at the source, whose keys set it.
    """
    delays, places = result.trace.delays, len(result.fabric.names)
    place, cause, wait_ns = delays.place[rows], delays.cause[rows], delays.wait_ns[rows] * weights
    by_cause_ns = np.bincount(cause * places + place, wait_ns, len(Cause) * places).reshape(-1, places)
    time_ns = {resource: by_cause_ns[each] * 1.0 for each, resource in _RESOURCE_OF.items()}
    for paced in np.flatnonzero(by_cause_ns[Cause.PACE]).tolist():
        time_ns[_pacing_resource(result.fabric, paced)][paced] += by_cause_ns[Cause.PACE, paced]
    stalls = np.flatnonzero(np.isin(cause, PACKET_STALLS))
    time_ns[Resource.BUFFERS] = np.zeros(places)
    if len(stalls):
        leg, place = delays.leg[rows[stalls]], place[stalls]
        span_ns = result.timing.work_start_ns[leg], result.trace.legs.end_ns[leg]
        is_busy = result.carried.utilisation_during(place, *span_ns) >= BUSY
        is_busy |= (cause[stalls] == Cause.SWITCH) | (place < len(result.fabric.nodes))
        time_ns[Resource.BANDWIDTH] += np.bincount(place, wait_ns[stalls] * is_busy, places)
        time_ns[Resource.BUFFERS] += np.bincount(place, wait_ns[stalls] * ~is_busy, places)
    time_ns[Resource.CONGESTION], time_ns[Resource.MULTICAST] = np.zeros((2, places))
    if len(blocked := np.flatnonzero(cause == Cause.BLOCKED)):
        place, start_ns = delays.place[rows[blocked]], result.timing.delay_start_ns[rows[blocked]]
        is_busy = result.carried.utilisation_during(place, start_ns, start_ns + delays.wait_ns[rows[blocked]]) >= BUSY
        time_ns[Resource.BANDWIDTH] += np.bincount(place, wait_ns[blocked] * is_busy, places)
        time_ns[Resource.CONGESTION] += np.bincount(place, wait_ns[blocked] * ~is_busy, places)
    if len(queued := np.flatnonzero(cause == Cause.MULTICAST_PATH)):
        leg = delays.leg[rows[queued]]
        source = result.trace.routes.places[result.trace.routes.offsets[result.trace.legs.route[leg]]]
        # A source also waits for its earlier payloads to drain, so only the set-up's part of the wait counts.
        setup_ns, drain_ns = result.trace.legs.head_ns[leg], result.trace.legs.work_ns[leg + 1]
        share = np.divide(setup_ns, setup_ns + drain_ns, out=np.ones(len(leg)), where=drain_ns > 0)
        share[delays.place[rows[queued]] != source] = 1
        time_ns[Resource.MULTICAST] += np.bincount(source, wait_ns[queued] * share, places)
        time_ns[Resource.BANDWIDTH] += np.bincount(
            result.timing.work(leg + 1).place, wait_ns[queued] * (1 - share), places
        )
    return time_ns


def _pacing_resource(fabric: Fabric, place: int) -> Resource:
    """Return the resource with which a place set a tiled kernel's pace."""
    if not fabric.is_node(place):
        return Resource.BANDWIDTH
    spec = fabric.nodes[place].spec
    if spec.outstanding_bytes:
        return Resource.OUTSTANDING
    return Resource.COMPUTE if NODE_KINDS[spec.kind].computes or np.isinf(fabric.bw_gbs[place]) else Resource.BANDWIDTH


class CriticalPath:
    """The legs that set the makespan, and how its time divides among resources."""

    def __init__(self, result: Result) -> None:
        self._result, table, legs = result, result.trace.transactions, result.trace.legs
        in_chain = np.zeros(len(table), dtype=np.bool_)
        in_chain[list(result.critical_chain) or int(table.end_ns.argmax())] = True
        self._on_path = legs.critical & in_chain[legs.transaction]
        self.legs: Ints = np.flatnonzero(self._on_path)
        self.waiting_ns = float((table.total_ns - table.formula_ns)[in_chain].sum())
        self._set_ups = self.legs[result.trace.sets_up[self.legs]]
        self.latency_ns = float(result.timing.head_ns[self.legs[~result.trace.sets_up[self.legs]]].sum())
        self.idle_ns = max(result.makespan_ns - float(table.total_ns[in_chain].sum()), 0.0)

    @cached_property
    def time_ns(self) -> dict[Resource, Floats]:
        """The path's time at each place, by resource. It includes both using the resource and waiting for it."""
        result, delays, places = self._result, self._result.trace.delays, len(self._result.fabric.names)
        rows = np.flatnonzero(self._on_path[delays.leg])
        time_ns = waiting_by_resource_ns(result, rows)
        work, computes = result.timing.work(self.legs), result.trace.legs.computes[self.legs]
        # A wider route would not speed up a kernel's stream, so its whole drain counts at the place that paces it.
        length_ns, paced = work.length_ns.copy(), rows[delays.cause[rows] == Cause.PACE]
        for position, place in zip(np.searchsorted(self.legs, delays.leg[paced]), delays.place[paced], strict=True):
            time_ns[_pacing_resource(result.fabric, place)][place] += length_ns[position]
            length_ns[position] = 0
        in_window = result.timing.narrowest_window[self.legs] >= 0
        time_ns[Resource.BANDWIDTH] += np.bincount(work.place, length_ns * ~(computes | in_window), places)
        time_ns[Resource.OUTSTANDING] += np.bincount(work.place, length_ns * in_window, places)
        time_ns[Resource.COMPUTE] += np.bincount(work.place, length_ns * computes, places)
        routes, legs = result.trace.routes, result.trace.legs
        source = routes.places[routes.offsets[legs.route[self._set_ups]]]
        time_ns[Resource.MULTICAST] += np.bincount(source, legs.head_ns[self._set_ups], places)
        self._reassign_channel_waits(time_ns)
        return time_ns

    def _reassign_channel_waits(self, time_ns: dict[Resource, Floats]) -> None:
        """Charge waits for a channel to the full links that slowed the channel's holders.

        More channels would not shorten such a wait, so the link is its real cause.
        """
        trace, queued_ns = self._result.trace, time_ns[Resource.CHANNELS]
        legs, delays, routes = trace.legs, trace.delays, trace.routes
        if not (queued_ns.any() and (is_shared := slows_drain(delays.cause)).any()):
            return
        # A read's response ends at the node whose channel it holds.
        ends = np.where(legs.continues, routes.offsets[legs.route + 1] - 1, routes.offsets[legs.route])
        holder, count = routes.places[ends], len(ends)
        shared_ns = np.bincount(delays.leg, delays.wait_ns * is_shared, count)
        in_queue_ns = np.bincount(delays.leg, delays.wait_ns * (delays.cause == Cause.CHANNEL), count)
        held_ns, limited_ns, lost_ns = (
            np.bincount(holder, each_ns * ~legs.computes, len(queued_ns))
            for each_ns in (
                legs.end_ns - legs.start_ns - in_queue_ns,
                (shared_ns > 0) * legs.work_ns + shared_ns,
                shared_ns,
            )
        )
        passed_ns = queued_ns * np.divide(limited_ns, held_ns, out=np.zeros(len(held_ns)), where=lost_ns > 0).clip(0, 1)
        weight = np.divide(passed_ns, lost_ns, out=np.zeros(len(held_ns)), where=lost_ns > 0)[holder[delays.leg]]
        rows = np.flatnonzero(is_shared & (weight > 0))
        for resource, part_ns in waiting_by_resource_ns(self._result, rows, weight[rows]).items():
            time_ns[resource] += part_ns
        queued_ns -= passed_ns

    def uses(self, resource: Resource) -> Flags:
        """Flag the places at which the path needed this resource."""
        used: Flags = self.time_ns[resource] > 0
        if resource not in (Resource.COMPUTE, *OF_STARTERS):
            needs = self._result.traffic.drains if resource == Resource.BANDWIDTH else True
            used[self._result.places_passed(self._on_path & needs)] = True
        return used

    def share_held_by(self, resource: Resource) -> float:
        """Return the largest share of the run that the resource could account for.

        Except for compute, this includes time in queues: the transfers ahead may hold a channel while they drain.
        """
        parts = [resource] if resource == Resource.COMPUTE else {resource, *QUEUES}
        return float(sum(self.time_ns[part].sum() for part in parts)) / self._result.makespan_ns


class PlaceClasses:
    """Places grouped into classes: nodes by kind, and links by the kinds at their ends. `of[place]` is the class.

    A memory in one of the `levels` takes the level's name, such as "L2".
    """

    def __init__(self, fabric: Fabric, levels: Iterable[Level] = ()) -> None:
        self._kinds, self._hops = list(fabric.nodes_of_kind), fabric.hops
        self._level_names = {node: level.name for level in levels for node in level.nodes}
        kind = np.zeros(len(fabric.nodes), dtype=np.int64)
        for number, nodes in enumerate(fabric.nodes_of_kind.values()):
            kind[nodes] = number
        self.of: Ints = np.append(kind, (kind[fabric.hops.start] + 1) * len(self._kinds) + kind[fabric.hops.end])

    def name(self, place: int, resource: Resource, count: int) -> str:
        """Name a resource of `count` places in the class of `place`, such as "HBM" or "router → router links"."""
        start, end = divmod(int(self.of[place]), len(self._kinds))
        first, last = (NODE_KINDS[self._kinds[kind]].label for kind in (start - 1, end))
        if resource == Resource.COMPUTE:
            # A GPU kernel is one span of time, which may be limited by memory as well as by compute.
            return f"{last} kernels" if self._kinds[end] in ACCELERATOR_KINDS else str(resource)
        if resource == Resource.BUFFERS:
            return "buffers and VCs"
        if resource in (Resource.CONGESTION, *OF_STARTERS):
            return "issuing commands" if resource == Resource.ISSUE else str(resource)
        if start:
            hop = self._hops[place]
            first, last = self._level_names.get(hop.start, first), self._level_names.get(hop.end, last)
            return f"{first} → {last} links" if count > 1 else "one link"
        last = self._level_names.get(place, last)
        return last if resource == Resource.BANDWIDTH and self._kinds[end] in MEMORY_KINDS else f"{last} {resource}"


def utilisations(result: Result) -> dict[Resource, Floats]:
    """Return each place's utilisation over the whole run, for each resource that has one."""
    trace, fabric, timing = result.trace, result.fabric, result.timing
    legs, places = trace.legs, len(fabric.names)
    first = trace.routes.places[trace.routes.offsets[legs.route]]
    compute_ns = np.bincount(first, legs.work_ns * legs.computes, places).astype(np.float64)
    travels, visits = np.isnan(legs.head_ns) & ~legs.computes, result.traffic.visits
    heads = visits.sums(np.bincount(legs.route, travels, len(trace.routes)), counts_again=True)
    slot_ns = (heads - np.bincount(first, travels & legs.continues, places)) * timing.place_ns
    slots = np.zeros(places)
    slots[: len(fabric.nodes)] = [node.spec.slots or 0 for node in fabric.nodes]
    windows, issues, window_bytes = trace.windows, trace.issues, np.full(places, np.inf)
    window_bytes[: len(fabric.nodes)] = [node.spec.outstanding_bytes or np.inf for node in fabric.nodes]
    in_flight_byte_ns = np.bincount(windows.node, legs.nbytes[windows.leg] * windows.round_trip_ns, places)
    issue_ns = np.bincount(issues.node, np.minimum(issues.issue_ns, result.makespan_ns - issues.start_ns), places)
    return {
        Resource.BANDWIDTH: result.carried.utilisation((0.0, result.makespan_ns)),
        Resource.COMPUTE: compute_ns / np.maximum(slots, 1) / result.makespan_ns,
        Resource.SLOTS: slot_ns * (slots > 0) / np.maximum(slots, 1) / result.makespan_ns,
        Resource.OUTSTANDING: in_flight_byte_ns / window_bytes / result.makespan_ns,
        Resource.ISSUE: issue_ns / result.makespan_ns,
    }
