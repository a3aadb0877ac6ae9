"""What a chip can do, whatever the workload: latency and bandwidth between its nodes, and latency under load."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.engine.trace import Trace
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.columns import Floats, Ints
from aisim_gui.spec.requests import as_record
from aisim_gui.spec.workload import read_workload
from aisim_gui.study.chip import Chip
from aisim_gui.study.serving import advance, begin

MAX_SIDE = 256
_MOST_TARGETS = 4096
_TRANSFERS = 2000
_SHARES = (0.05, 0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0, 1.1)
_USUAL_BYTES = 4096


@dataclass(frozen=True)
class Payloads:
    """The transfers of a run that carried something between two nodes."""

    source: Ints
    target: Ints
    nbytes: Ints

    @classmethod
    def of(cls, trace: Trace) -> "Payloads":
        legs, routes = trace.legs, trace.routes
        carried = np.flatnonzero((legs.nbytes > 0) & ~legs.computes)
        first, end = routes.offsets[legs.route[carried]], routes.offsets[legs.route[carried] + 1]
        return cls(routes.places[first], routes.places[end - 1], legs.nbytes[carried])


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
    """`saturation_gbs` is what the chip carries when all the transfers are offered at once."""

    offered_gbs: Floats
    mean_ns: Floats
    p99_ns: Floats
    formula_ns: float
    saturation_gbs: float


def zero_load(chip: Chip, sources: Ints, targets: Ints) -> tuple[Floats, Floats]:
    """The head time and the narrowest bandwidth of each pair's route."""
    routes, numbers = chip.planner.router.route_table(sources, targets)
    if not len(routes):
        return np.full(len(sources), np.nan), np.full(len(sources), np.nan)
    head_ns = np.add.reduceat(np.take(chip.fabric.head_ns, routes.places), routes.offsets[:-1])
    bw_gbs = np.minimum.reduceat(np.take(chip.fabric.bw_gbs, routes.places), routes.offsets[:-1])
    return np.append(head_ns, np.nan)[numbers], np.append(bw_gbs, np.nan)[numbers]


def latency_from(chip: Chip, source: int) -> Floats:
    """For each node. Of a very large chip it is an even sample, and NaN for the others."""
    latency_ns = np.full(len(chip.fabric.nodes), np.nan)
    targets = _evenly(np.arange(len(latency_ns)), _MOST_TARGETS)
    latency_ns[targets] = zero_load(chip, np.full(len(targets), source), targets)[0]
    return latency_ns


def matrix(chip: Chip, payloads: Payloads, of_run: bool) -> Matrix:
    """Between the ends that the run used, or else from every sender to every memory."""
    ends = (
        [np.unique(payloads.source), np.unique(payloads.target)]
        if of_run and len(payloads.source)
        else _usual_ends(chip.fabric)
    )
    sources, targets = (_evenly(own, MAX_SIDE) for own in ends)
    shape = len(sources), len(targets)
    latency_ns, bw_gbs = zero_load(chip, np.repeat(sources, len(targets)), np.tile(targets, len(sources)))
    traffic_bytes, shown = np.zeros(shape), np.isin(payloads.source, sources) & np.isin(payloads.target, targets)
    cells = np.searchsorted(sources, payloads.source[shown]), np.searchsorted(targets, payloads.target[shown])
    np.add.at(traffic_bytes, cells, payloads.nbytes[shown])
    is_sample = max(map(len, ends)) > MAX_SIDE
    return Matrix(sources, targets, latency_ns.reshape(shape), bw_gbs.reshape(shape), traffic_bytes, is_sample)


def load_curve(chip: Chip, payloads: Payloads, of_run: bool) -> LoadCurve | None:
    """Transfers drawn from the run's own, or else between any sender and memory, arrive at random (Poisson).

    None if no two such nodes are joined, or if nothing limits the traffic between them.
    """
    from aisim_gui.study.running import prepare

    random, names = np.random.default_rng(0), chip.fabric.names
    if of_run and len(payloads.source):
        rows = random.integers(len(payloads.source), size=_TRANSFERS)
        source, target, nbytes = payloads.source[rows], payloads.target[rows], payloads.nbytes[rows]
    else:
        source, target = (random.choice(own, _TRANSFERS) for own in _usual_ends(chip.fabric))
        nbytes = np.full(_TRANSFERS, _USUAL_BYTES)
    if not (kept := ~np.isnan(zero_load(chip, source, target)[0]) & (source != target)).any():
        return None
    transfers = [
        {"src": names[src], "dst": names[dst], "nbytes": size}
        for src, dst, size in np.column_stack([source, target, nbytes])[kept].tolist()
    ]
    total_bytes, gaps = float(nbytes[kept].sum()), random.exponential(size=len(transfers))

    def run_over(length_ns: float) -> tuple[Floats, Floats, float]:
        times_ns = (np.cumsum(gaps) * length_ns / gaps.sum()).tolist()
        timed = [keys | {"at_ns": time_ns} for keys, time_ns in zip(transfers, times_ns, strict=True)]
        workload = read_workload(as_record({"transactions": timed}, "offered load"))
        trace = prepare(chip.planner.router, workload, with_loads=False).run()
        return trace.transactions.total_ns, trace.transactions.formula_ns, trace.makespan_ns

    begin("Raising the load")
    total_ns, formula_ns, least_ns = run_over(0.0)
    if np.allclose(total_ns, formula_ns):
        return None
    latencies_ns = []
    for done, share in enumerate(_SHARES):
        advance(done / len(_SHARES))
        latencies_ns.append(run_over(least_ns / share)[0])
    offered_gbs = np.array(_SHARES) * total_bytes / least_ns
    mean_ns, p99_ns = np.mean(latencies_ns, axis=1), np.percentile(latencies_ns, 99, axis=1)
    return LoadCurve(offered_gbs, mean_ns, p99_ns, float(formula_ns.mean()), total_bytes / least_ns)


def _usual_ends(fabric: Fabric) -> list[Ints]:
    def first_of(*choices: tuple[str, ...]) -> Ints:
        found = ([node for kind in kinds for node in fabric.nodes_of_kind.get(kind, ())] for kinds in choices)
        return np.sort(next(filter(None, found), list(range(len(fabric.nodes)))))

    senders = ("gpu",), ("pe_dma",), ("cpu", "block", "nic")
    return [first_of(*senders), first_of(("hbm", "sram"), *senders)]


def _evenly(items: Ints, most: int) -> Ints:
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).round().astype(np.int64)]
