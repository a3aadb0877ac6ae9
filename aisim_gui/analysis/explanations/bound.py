"""Finding what bounds a run: a saturated resource, or else the largest part of the critical path."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum
from itertools import compress

import numpy as np

from aisim_gui.analysis.explanations.resources import (
    BUSY,
    OF_ROUTERS,
    OF_STARTERS,
    QUEUES,
    CriticalPath,
    PlaceClasses,
    Resource,
    utilisations,
)
from aisim_gui.analysis.explanations.sentences import Mention, Sentence, listed, plain
from aisim_gui.analysis.replay.bars import Part
from aisim_gui.analysis.result import Result
from aisim_gui.engine.kernel_trace import Level
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Floats, Ints, distinct
from aisim_gui.spec.core.units import format_bandwidth
from aisim_gui.spec.topology.kinds import MEMORY_KINDS

# A resource at _FULL utilisation bounds any run whose critical path uses it. A resource at BUSY utilisation must also
# account for _DOMINANT_SHARE of that path.
_FULL, _DOMINANT_SHARE = 0.97, 0.5
_NEARLY_AS_BUSY, _AS_BUSY = 0.95, 0.99
_SHORTEST_CHAIN = 3
_BACKLOG_SHARE = 0.15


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
        for number in distinct(classes.of[needed]):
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
    if resource in (Resource.COMPUTE, Resource.LATENCY, Resource.START_TIMES, *OF_ROUTERS, *OF_STARTERS):
        return BoundKind(resource.value)
    if resource != Resource.BANDWIDTH:
        return BoundKind.QUEUE
    if not fabric.is_node(place):
        return BoundKind.LINK
    return BoundKind.MEMORY if fabric.nodes[place].spec.kind in MEMORY_KINDS else BoundKind.NODE


def _short_name(result: Result, classes: PlaceClasses, resource: Resource, place: int) -> str:
    """Name a resource at one place, such as "link a → b" or "DMA channels (dma0)"."""
    label = result.fabric.label(place)
    if resource in OF_ROUTERS:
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
    is_saturated = resource in (*QUEUES, *OF_STARTERS) and share >= BUSY
    return Bound(resource, places, share, is_saturated, (f"Bound by {name}: ", *subject, detail), kind, short, detail)
