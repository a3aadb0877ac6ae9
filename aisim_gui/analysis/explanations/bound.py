"""Finding what bounds a run: a saturated resource, or else the largest part of the critical path."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import compress

import numpy as np

from aisim_gui.analysis.explanations.sentences import Mention, Sentence, listed, plain
from aisim_gui.analysis.replay.bars import Part
from aisim_gui.analysis.result import Result
from aisim_gui.engine.kernel_trace import Level
from aisim_gui.engine.trace import PACKET_STALLS, Cause, slows_drain
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Flags, Floats, Ints
from aisim_gui.spec.core.units import format_bandwidth
from aisim_gui.spec.topology.kinds import ACCELERATOR_KINDS, MEMORY_KINDS, NODE_KINDS

# A resource at _FULL utilisation bounds any run whose critical path uses it. A resource at BUSY utilisation must also
# account for _DOMINANT_SHARE of that path.
_FULL, BUSY, _DOMINANT_SHARE = 0.97, 0.75, 0.5
_NEARLY_AS_BUSY, _AS_BUSY = 0.95, 0.99
_SHORTEST_CHAIN = 3
_BACKLOG_SHARE = 0.15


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
_QUEUES = Resource.SLOTS, Resource.CHANNELS, Resource.LIVE_TRANSFERS, Resource.CONGESTION
_OF_STARTERS = Resource.OUTSTANDING, Resource.ISSUE, Resource.MULTICAST
_OF_ROUTERS = Resource.BUFFERS, Resource.CONGESTION


class BoundKind(StrEnum):
    LINK = "link"
    MEMORY = "memory"
    NODE = "node"  # the bandwidth of a node that is no memory
    CONTROLLER = "controller"
    QUEUE = "queue"
    OUTSTANDING = "bytes in flight"
    ISSUE = "issue time"
    CONGESTION = "congestion"
    MULTICAST = "multicast set-up"
    BUFFERS = "buffers"
    COMPUTE = "compute"
    CHAIN = "dependency chain"
    LATENCY = "latency"
    START_TIMES = "start times"
    # Only a profiler trace has these.
    COMMUNICATION = "communication"
    HOST = "host"
    IDLE = "idle"


_REPLAY_BOUNDS = {
    Part.COMPUTE: (BoundKind.COMPUTE, "GPU kernels"),
    Part.COMMUNICATION: (BoundKind.COMMUNICATION, "communication"),
    Part.HOST: (BoundKind.HOST, "the host"),
    Part.IDLE: (BoundKind.IDLE, "idle time"),
}


@dataclass(frozen=True)
class Bound:
    """The resource that limits a run. `str` gives one line, such as "Bound by HBM: all 8 at 100%, 5.28 TB/s".

    `share` is the utilisation of the busiest of `places` or, if no resource is that busy, the resource's share of the
    critical path. `resource` is None if no resource accounts for half of the path.

    `short` is a few words that can follow "bound by", such as "HBM (all 8)", and `detail` is the evidence for them.
    """

    resource: Resource | None
    places: tuple[int, ...]
    share: float
    is_saturated: bool
    sentence: Sentence
    kind: BoundKind
    short: str
    detail: str

    def __str__(self) -> str:
        return plain(self.sentence)


def bound_of(result: Result) -> Bound | None:
    """Find what limits a run, or None if it took no time. The trace must have been recorded with its loads."""

    def find() -> Bound | None:
        if not result.makespan_ns:
            return None
        if result.replay:
            return _replay_bound(result.replay.critical_ns / result.makespan_ns)
        path, classes = CriticalPath(result), PlaceClasses(result.fabric, _levels_of(result))
        return _saturation(result, path, classes) or _leading_part(result, path, classes)

    return result.cached("bound", None, find)


def _replay_bound(shares: Floats) -> Bound:
    """Name the largest part of a traced job's critical path. A GPU's streams overlap, so its load tells little."""
    first, *others = sorted(Part, key=lambda part: -shares[part])
    (kind, name), share = _REPLAY_BOUNDS[first], float(shares[first])
    rest = [f"{_REPLAY_BOUNDS[part][1]} ({shares[part]:.0%})" for part in others if shares[part] >= 0.005]
    detail = f"{share:.0%} of the critical path"
    text = f"Bound by {name}: {detail}" + (f", beside {plain(listed(rest))}" if rest else "")
    return Bound(None, (), share, False, (text,), kind, name + ", in part" * (share < _DOMINANT_SHARE), detail)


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
        self.latency_ns = float(result.timing.head_ns[np.setdiff1d(self.legs, self._set_ups)].sum())
        self.idle_ns = max(result.makespan_ns - float(table.total_ns[in_chain].sum()), 0.0)

    @cached_property
    def time_ns(self) -> dict[Resource, Floats]:
        """The path's time at each place, by resource. It includes both using the resource and waiting for it."""
        result, delays, places = self._result, self._result.trace.delays, len(self._result.fabric.names)
        time_ns = waiting_by_resource_ns(result, np.flatnonzero(self._on_path[delays.leg]))
        work, computes = result.timing.work(self.legs), result.trace.legs.computes[self.legs]
        in_window = result.timing.narrowest_window[self.legs] >= 0
        time_ns[Resource.BANDWIDTH] += np.bincount(work.place, work.length_ns * ~(computes | in_window), places)
        time_ns[Resource.OUTSTANDING] += np.bincount(work.place, work.length_ns * in_window, places)
        time_ns[Resource.COMPUTE] += np.bincount(work.place, work.length_ns * computes, places)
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
        if resource not in (Resource.COMPUTE, *_OF_STARTERS):
            needs = self._result.traffic.drains if resource == Resource.BANDWIDTH else True
            used[self._result.places_passed(self._on_path & needs)] = True
        return used

    def share_held_by(self, resource: Resource) -> float:
        """Return the largest share of the run that the resource could account for.

        Except for compute, this includes time in queues: the transfers ahead may hold a channel while they drain.
        """
        parts = [resource] if resource == Resource.COMPUTE else {resource, *_QUEUES}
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
            return "GPU kernels" if self._kinds[end] in ACCELERATOR_KINDS else str(resource)
        if resource == Resource.BUFFERS:
            return "buffers and VCs"
        if resource in (Resource.CONGESTION, *_OF_STARTERS):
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
    heads = np.bincount(visits.place, np.bincount(legs.route, travels, len(trace.routes))[visits.route], places)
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


@dataclass(frozen=True)
class _BusyGroup:
    """The busiest places of one class, with their lowest and highest utilisation."""

    resource: Resource
    places: Ints
    lowest: float
    peak: float


def _saturation(result: Result, path: CriticalPath, classes: PlaceClasses) -> Bound | None:
    groups = []
    for resource, load in utilisations(result).items():
        busy = np.flatnonzero(load >= (BUSY if path.share_held_by(resource) >= _DOMINANT_SHARE else _FULL))
        needed = busy[path.uses(resource)[busy]] if len(busy) else busy
        for number in np.unique(classes.of[needed]):
            peak = load[needed[classes.of[needed] == number]].max()
            own = np.flatnonzero((classes.of == number) & (load >= peak * _NEARLY_AS_BUSY))
            groups.append(_BusyGroup(resource, own, float(load[own].min()), float(load[own].max())))
    if not groups:
        return None
    peak = max(group.peak for group in groups)
    # In a tie, name nodes first: a memory is a more useful answer than the link that matches its bandwidth.
    tied = [group for group in groups if group.peak >= peak * _AS_BUSY]
    lead, *others = sorted(tied, key=lambda group: (not result.fabric.is_node(group.places[0]), -round(group.peak, 6)))
    shares = "–".join(dict.fromkeys(f"{100 * min(share, 1):.0f}" for share in (lead.lowest, lead.peak)))
    place = int(lead.places[0])
    name, members = _group_name(classes, lead), _describe_members(result, classes, lead)
    kind = _kind_of(result.fabric, lead.resource, place)
    if controllers := _shared_controllers(result, lead):
        name, kind = "a controller" if len(controllers) == 1 else "controllers", BoundKind.CONTROLLER
        members = Mention(controllers[0], place) if len(controllers) == 1 else f"{len(controllers):,} of them"
        short = f"{name} ({controllers[0] if len(controllers) == 1 else len(controllers)})"
    elif len(lead.places) == 1:
        short = _short_name(result, classes, lead.resource, place)
    else:
        short = f"{name} ({members})"
    sentence: Sentence = (f"Bound by {name}: ", members, f" at {shares}%")
    detail = f"{shares}% busy"
    if lead.resource in (Resource.BANDWIDTH, Resource.OUTSTANDING):
        windows = result.trace.windows
        payloads = (
            result.traffic.payloads_through(lead.places)
            if lead.resource == Resource.BANDWIDTH
            else windows.leg[np.isin(windows.node, lead.places)]
        )
        rate_gbs = result.trace.legs.nbytes[payloads].sum(dtype=np.float64) / result.makespan_ns
        if lead.resource == Resource.BANDWIDTH:  # a kernel's fill passes a cache without using its bandwidth
            rate_gbs = min(rate_gbs, result.utilisation()[lead.places] @ result.timing.bw_gbs[lead.places])
        rate = format_bandwidth(rate_gbs)
        sentence, detail = (*sentence, f", {rate}"), f"{detail}, carrying {rate}"
    if kind == BoundKind.LINK and len(lead.places) > 1 and result.trace.kernels:
        sentence += (", such as ", _mention(result, place))  # the user named no link in such a workload
    if others:
        names = [
            _group_name(classes, group) if len(group.places) > 1 else _mention(result, group.places[0])
            for group in others
        ]
        sentence += (" (equally busy: ", *listed(names if len(names) < 3 else [names[0], "others"]), ")")
    equally_busy = np.concatenate([group.places for group in (lead, *others) if group.resource == lead.resource])
    return Bound(lead.resource, tuple(equally_busy.tolist()), lead.peak, True, sentence, kind, short, detail)


def _level_of(result: Result, group: _BusyGroup) -> Level | None:
    """Return the level of memory that holds all the group's places, if the run's tiled kernels name one."""
    levels = _levels_of(result) if group.resource == Resource.BANDWIDTH else ()
    return next((level for level in levels if np.isin(group.places, level.nodes).all()), None)


def _levels_of(result: Result) -> list[Level]:
    """Return the levels of memory of the run's first tiled launch."""
    return [level for kernel in next(filter(None, result.trace.kernels.values()), ()) for level in kernel.levels]


def _group_name(classes: PlaceClasses, group: _BusyGroup) -> str:
    return classes.name(int(group.places[0]), group.resource, len(group.places))


def _shared_controllers(result: Result, group: _BusyGroup) -> list[str]:
    """Name the group's controllers, if all its places are their ports and traffic came through several ports of one."""
    names = [result.fabric.controller_of.get(place, "") for place in group.places.tolist()]
    if group.resource != Resource.BANDWIDTH or not all(names):
        return []
    used = list(compress(names, result.traffic.by_place(result.traffic.drains)[group.places]))
    return list(dict.fromkeys(names)) if len(set(used)) < len(used) else []


def _kind_of(fabric: Fabric, resource: Resource, place: int) -> BoundKind:
    if resource in (Resource.COMPUTE, Resource.LATENCY, Resource.START_TIMES, *_OF_ROUTERS, *_OF_STARTERS):
        return BoundKind(resource.value)
    if resource != Resource.BANDWIDTH:
        return BoundKind.QUEUE
    if not fabric.is_node(place):
        return BoundKind.LINK
    return BoundKind.MEMORY if fabric.nodes[place].spec.kind in MEMORY_KINDS else BoundKind.NODE


def _short_name(result: Result, classes: PlaceClasses, resource: Resource, place: int) -> str:
    """Name a resource at one place, such as "link a → b" or "DMA channels (dma0)"."""
    label = result.fabric.label(place)
    if resource in _OF_ROUTERS:
        return f"{classes.name(place, resource, 1)} ({label})"
    return f"{classes.name(place, resource, 1)} ({label})" if result.fabric.is_node(place) else f"link {label}"


def _describe_members(result: Result, classes: PlaceClasses, group: _BusyGroup) -> str | Mention:
    if (count := len(group.places)) == 1:
        return _mention(result, group.places[0])
    peers = classes.of == classes.of[group.places[0]]
    alike = np.count_nonzero(
        peers & np.isfinite(result.timing.bw_gbs) if group.resource == Resource.BANDWIDTH else peers
    )
    total = len(level.nodes) if (level := _level_of(result, group)) else int(alike)
    return f"{count:,} of {total:,}" if count < total else "both" if count == 2 else f"all {count:,}"


def _mention(result: Result, place: int) -> Mention:
    return Mention(result.fabric.label(int(place)), int(place))


def _equally_busy(result: Result, classes: PlaceClasses, resource: Resource, place: int) -> tuple[int, ...]:
    """Find the compute units, or the places of a tiled kernel's streams, that are as busy as this one.

    The critical path visits only one of several that run in lockstep.
    """
    if resource != Resource.COMPUTE and not (resource == Resource.BANDWIDTH and result.trace.kernels):
        return (place,)
    load, is_alike = utilisations(result)[resource], (classes.of == classes.of[place]) | (resource == Resource.COMPUTE)
    return tuple(np.flatnonzero(is_alike & np.isclose(load, load[place], rtol=1 - _AS_BUSY, atol=0)).tolist())


def _leading_part(result: Result, path: CriticalPath, classes: PlaceClasses) -> Bound:
    parts: dict[tuple[Resource, str], dict[int, float]] = defaultdict(dict)
    # Saturated routers leave their links partly idle. The only sign is that a late transaction waits long for buffers.
    is_late = path.idle_ns >= _DOMINANT_SHARE * result.makespan_ns
    has_backlog = is_late and path.time_ns[Resource.BUFFERS].sum() >= _BACKLOG_SHARE * result.makespan_ns
    idle_ns, whole_ns = (0.0, result.makespan_ns - path.idle_ns) if has_backlog else (path.idle_ns, result.makespan_ns)
    for resource, time_ns in path.time_ns.items():
        for place in np.flatnonzero(time_ns).tolist():
            parts[resource, classes.name(place, resource, 2)][place] = time_ns[place] / whole_ns
    shares = {key: sum(by_place.values()) for key, by_place in parts.items()}
    for resource, part_ns in ((Resource.LATENCY, path.latency_ns), (Resource.START_TIMES, idle_ns)):
        shares[resource, str(resource)] = part_ns / whole_ns
    ranked = sorted(shares, key=lambda key: -shares[key])
    (resource, name), share, by_place = ranked[0], shares[ranked[0]], parts[ranked[0]]
    places = tuple(sorted(by_place, key=lambda place: -by_place[place]))
    kind = _kind_of(result.fabric, resource, places[0] if places else -1)
    # A long chain that waits little, and has no dominant resource, is slow because its steps come one at a time.
    is_chain = len(result.critical_chain) >= _SHORTEST_CHAIN and (
        resource == Resource.LATENCY
        if share >= _DOMINANT_SHARE
        else path.waiting_ns + path.idle_ns < _DOMINANT_SHARE * result.makespan_ns
    )
    if is_chain or share < _DOMINANT_SHARE:
        largest_parts = [f"{shares[key]:.0%} {key[1]}" for key in ranked[:3] if shares[key] >= 0.05]
        largest = plain(listed(largest_parts or ["spread over many resources"]))
        if is_chain:
            series = f"{len(result.critical_chain):,} transactions in series"
            sentence = (f"Bound by a dependency chain: {series}, whose time is {largest}",)
            leading = resource if share >= _DOMINANT_SHARE else None
            return Bound(leading, (), share, False, sentence, BoundKind.CHAIN, "a dependency chain", series)
        sentence = (f"No single bound: the critical path is {largest}",)
        return Bound(
            None,
            (),
            share,
            False,
            sentence,
            kind,
            f"{name}, in part",
            f"{share:.0%} of the critical path, the largest part",
        )
    short, subject, detail = name, Sentence(), f"{share:.0%} of the critical path"
    if resource == Resource.LATENCY:
        detail = f"wires and overheads are {detail}"
    elif resource == Resource.START_TIMES:
        detail = f"the critical path is idle for {share:.0%} of the run"
    elif len(places) == 1 and len(equally_busy := _equally_busy(result, classes, resource, places[0])) > 1:
        places = equally_busy
        detail += f", with {len(places):,}{' units' * (resource == Resource.COMPUTE)} equally busy"
    elif len(places) == 1:
        name, subject = classes.name(places[0], resource, 1), (_mention(result, places[0]), " is ")
        short = _short_name(result, classes, resource, places[0])
    is_saturated = resource in (*_QUEUES, *_OF_STARTERS) and share >= BUSY
    return Bound(resource, places, share, is_saturated, (f"Bound by {name}: ", *subject, detail), kind, short, detail)
