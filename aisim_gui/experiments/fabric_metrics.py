"""Measuring a chip: latency and bandwidth between its nodes, and latency under load."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.explanations.bound import Resource, utilisations
from aisim_gui.analysis.result import Result
from aisim_gui.design.chip import Chip
from aisim_gui.engine.trace import Cause, Trace
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Flags, Floats, Ints
from aisim_gui.spec.topology.kinds import ACCELERATOR_KINDS, MEMORY_KINDS
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import read_workload
from aisim_gui.workers.worker_process import advance, begin

MAX_SIDE = 256
_MAX_TARGETS = 4096
_TRANSFERS = 2000
_LOAD_FRACTIONS = (0.05, 0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0, 1.1)
_DEFAULT_BYTES = 4096
_SATURATED = 0.95


@dataclass(frozen=True)
class Payloads:
    """A set of non-empty transfers, as columns.

    If known, `carried_bytes` is their total through each place, and `achieved_gbs` is the rate that their run reached.
    """

    source: Ints
    target: Ints
    nbytes: Ints
    carried_bytes: Floats | None = None
    achieved_gbs: float = 0.0
    is_read: Flags | None = None  # a read holds a channel of the target

    @classmethod
    def of(cls, trace: Trace) -> "Payloads":
        legs, routes = trace.legs, trace.routes
        carried = np.flatnonzero((legs.nbytes > 0) & ~legs.computes)
        first, end = routes.offsets[legs.route[carried]], routes.offsets[legs.route[carried] + 1]
        loads, nbytes = trace.loads, legs.nbytes[carried]
        # A place's last row has no load, so it does not matter that the next row is another place's.
        by_place = np.bincount(loads.place[:-1], loads.load_gbs[:-1] * np.diff(loads.time_ns)).astype(np.float64)
        rate_gbs = float(nbytes.sum(dtype=np.float64)) / (trace.makespan_ns or 1)
        return cls(routes.places[first], routes.places[end - 1], nbytes, by_place, rate_gbs, legs.continues[carried])


@dataclass(frozen=True)
class Matrix:
    """A row for each source and a column for each target. NaN is no route, and an infinite bandwidth no limit."""

    sources: Ints
    targets: Ints
    latency_ns: Floats
    bw_gbs: Floats
    traffic_bytes: Floats
    is_sample: bool


@dataclass(frozen=True)
class LoadCurve:
    """Latency against offered load. `saturation_gbs` is the highest rate that the chip can sustain for this traffic
    mix.
    """

    offered_gbs: Floats
    mean_ns: Floats
    p99_ns: Floats
    formula_ns: float
    saturation_gbs: float


def zero_load(chip: Chip, sources: Ints, targets: Ints) -> tuple[Floats, Floats]:
    """Return the head time and the narrowest bandwidth of each pair's route."""
    routes, numbers = chip.planner.router.route_table(sources, targets)
    if not len(routes):
        return np.full(len(sources), np.nan), np.full(len(sources), np.nan)
    head_ns = np.add.reduceat(np.take(chip.fabric.head_ns, routes.places), routes.offsets[:-1])
    bw_gbs = np.minimum.reduceat(np.take(chip.fabric.bw_gbs, routes.places), routes.offsets[:-1])
    return np.append(head_ns, np.nan)[numbers], np.append(bw_gbs, np.nan)[numbers]


def latency_from(chip: Chip, source: int) -> Floats:
    """Return the zero-load latency to each node. On a very large chip only an even sample is timed, and the rest are
    NaN.
    """
    latency_ns = np.full(len(chip.fabric.nodes), np.nan)
    targets = _even_sample(np.arange(len(latency_ns)), _MAX_TARGETS)
    latency_ns[targets] = zero_load(chip, np.full(len(targets), source), targets)[0]
    return latency_ns


def matrix(chip: Chip, payloads: Payloads, of_run: bool) -> Matrix:
    """Tabulate the run's own sources and targets if `of_run`, and otherwise every sender against every memory."""
    ends = (
        [np.unique(payloads.source), np.unique(payloads.target)]
        if of_run and len(payloads.source)
        else _default_ends(chip.fabric)
    )
    sources, targets = (_even_sample(own, MAX_SIDE) for own in ends)
    shape = len(sources), len(targets)
    latency_ns, bw_gbs = zero_load(chip, np.repeat(sources, len(targets)), np.tile(targets, len(sources)))
    traffic_bytes, shown = np.zeros(shape), np.isin(payloads.source, sources) & np.isin(payloads.target, targets)
    cells = np.searchsorted(sources, payloads.source[shown]), np.searchsorted(targets, payloads.target[shown])
    np.add.at(traffic_bytes, cells, payloads.nbytes[shown])
    is_sample = max(map(len, ends)) > MAX_SIDE
    return Matrix(sources, targets, latency_ns.reshape(shape), bw_gbs.reshape(shape), traffic_bytes, is_sample)


def load_curve(chip: Chip, payloads: Payloads, of_run: bool) -> LoadCurve | None:
    """Measure latency as transfers arrive at random (Poisson) at rising rates.

    With `of_run` the transfers are drawn from the run, and otherwise from all pairs of a sender and a memory. Returns
    None if no pair is connected, or if nothing limits the traffic.
    """
    from aisim_gui.experiments.simulation import prepare

    random, names = np.random.default_rng(0), chip.fabric.names
    mix = payloads if of_run and len(payloads.source) else _between_all(chip, random)
    # Whole shuffled rounds, so that each pair is drawn as often as the mix has it.
    rounds = [random.permutation(len(mix.source)) for _ in range(max(_TRANSFERS // max(len(mix.source), 1), 1))]
    rows = np.concatenate(rounds)[:_TRANSFERS]
    source, target, nbytes = mix.source[rows], mix.target[rows], mix.nbytes[rows]
    if not (kept := ~np.isnan(zero_load(chip, source, target)[0]) & (source != target)).any():
        return None
    is_read = np.zeros(len(rows), dtype=np.bool_) if mix.is_read is None else mix.is_read[rows]
    transfers = [
        {"type": "dma_read" if reads else "dma", "src": names[src], "dst": names[dst], "nbytes": size}
        for src, dst, size, reads in np.column_stack([source, target, nbytes, is_read])[kept].tolist()
    ]
    total_bytes, gaps = float(nbytes[kept].sum()), random.exponential(size=len(transfers))

    def run_over(length_ns: float, with_loads: bool = False) -> Trace:
        times_ns = (np.cumsum(gaps) * length_ns / gaps.sum()).tolist()
        timed = [keys | {"at_ns": time_ns} for keys, time_ns in zip(transfers, times_ns, strict=True)]
        workload = read_workload(as_record({"transactions": timed}, "offered load"))
        return prepare(chip.planner.router, workload, with_loads=with_loads).run()

    begin("Raising the load")
    burst = run_over(0.0, with_loads=True)
    if np.allclose(burst.transactions.total_ns, burst.transactions.formula_ns):
        return None
    saturation_gbs, latencies_ns = _saturation_gbs(Result(chip.fabric, burst), mix), []
    for done, share in enumerate(_LOAD_FRACTIONS):
        advance(done / len(_LOAD_FRACTIONS))
        latencies_ns.append(run_over(total_bytes / (saturation_gbs * share)).transactions.total_ns)
    mean_ns, p99_ns = np.mean(latencies_ns, axis=1), np.percentile(latencies_ns, 99, axis=1)
    formula_ns = float(burst.transactions.formula_ns.mean())
    return LoadCurve(np.array(_LOAD_FRACTIONS) * saturation_gbs, mean_ns, p99_ns, formula_ns, saturation_gbs)


def _saturation_gbs(burst: Result, mix: Payloads) -> float:
    """Find the steady rate at which the mix fills its busiest link or node, or runs out of slots or channels.

    A burst's own rate is lower, because it pays a latency at the start and its sample is uneven.
    """
    loads, total_bytes = utilisations(burst), float(burst.trace.transactions.nbytes.sum(dtype=np.float64))
    burst_gbs, delays = total_bytes / burst.makespan_ns, burst.trace.delays
    by_bandwidth, by_slots = (loads[resource].max() for resource in (Resource.BANDWIDTH, Resource.SLOTS))
    limits_gbs = [burst_gbs / share for share in (by_bandwidth, by_slots) if share]
    bw_gbs = burst.timing.bw_gbs
    if mix.carried_bytes is not None and (
        busy_ns := (mix.carried_bytes / bw_gbs[: len(mix.carried_bytes)]).max(initial=0)
    ):
        limits_gbs[: bool(by_bandwidth)] = [mix.nbytes.sum(dtype=np.float64) / busy_ns]
    is_queued = np.isin(delays.cause, (Cause.CHANNEL, Cause.LIVE_LIMIT)).any()
    moving = 1 - burst.timing.head_ns.max() / burst.makespan_ns
    if not limits_gbs or (is_queued and max(by_bandwidth, by_slots) < _SATURATED * moving):
        limits_gbs.append(burst_gbs)
    return max(float(min(limits_gbs)), mix.achieved_gbs)


def _between_all(chip: Chip, random: np.random.Generator) -> Payloads:
    """Make transfers from every sender to every memory, or a sample if there are very many pairs."""
    sources, targets = _default_ends(chip.fabric)
    if (pairs := len(sources) * len(targets)) > MAX_SIDE**2:
        source, target = (np.resize(random.permutation(own), MAX_SIDE**2) for own in (sources, targets))
        random.shuffle(target)
    else:
        source, target = np.divmod(np.arange(pairs), len(targets))
        source, target = sources[source], targets[target]
    routes, numbers = chip.planner.router.route_table(source, target)
    kept = (numbers >= 0) & (source != target)
    carried_bytes = None
    if chip.topology.routing not in ("hashed", "sprayed") and not chip.fabric.packet_overhead_bytes:
        uses = np.repeat(np.bincount(numbers[kept], minlength=len(routes)), np.diff(routes.offsets))
        carried_bytes = np.bincount(routes.places, uses * _DEFAULT_BYTES, len(chip.fabric.names)).astype(np.float64)
    return Payloads(source[kept], target[kept], np.full(np.count_nonzero(kept), _DEFAULT_BYTES), carried_bytes)


def _default_ends(fabric: Fabric) -> list[Ints]:
    def first_of(*choices: tuple[str, ...]) -> Ints:
        found = ([node for kind in kinds for node in fabric.nodes_of_kind.get(kind, ())] for kinds in choices)
        return np.sort(next(filter(None, found), list(range(len(fabric.nodes)))))

    senders = ACCELERATOR_KINDS, ("pe_dma",), ("cpu", "block", "nic")
    return [first_of(*senders), first_of(MEMORY_KINDS, *senders)]


def _even_sample(items: Ints, limit: int) -> Ints:
    return items if len(items) <= limit else items[np.linspace(0, len(items) - 1, limit).round().astype(np.int64)]
