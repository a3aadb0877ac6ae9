"""A collective's time against its size: by formula, simulated, and in a system's measured table."""

from collections.abc import Sequence
from typing import get_args

from aisim_gui.engine.planning.collectives.team import first_accelerators
from aisim_gui.engine.simulation import Progress
from aisim_gui.engine.trace import Transactions
from aisim_gui.experiments.simulation import simulate
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.operators import Pricer
from aisim_gui.operators.tables.catalog import COLLECTIVES_TABLE, find_tables
from aisim_gui.operators.tables.layouts import TABLES
from aisim_gui.operators.tables.slices import load_table
from aisim_gui.spec.operators import Collective, Nccl
from aisim_gui.spec.quant import CommQuant
from aisim_gui.spec.system import System
from aisim_gui.spec.topology.collectives import CollectiveType, Timing, bandwidths_of
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import read_workload

_NS_PER_MS = 1e6

# (type, ranks) -> times, by size
Sweeps = dict[tuple[CollectiveType, int], tuple[Timing, ...]]


def run_sizes(
    router: Router,
    collective: CollectiveType,
    rank_count: int,
    algorithm: str,
    sizes: Sequence[int],
    progress: Progress | None = None,
) -> Transactions:
    """Run a collective at each size in turn, on the first `rank_count` accelerators. Raises InputError."""
    ranks = [router.fabric.names[node] for node in first_accelerators(router.fabric, rank_count)]
    request = {"type": collective, "ranks": ranks, "algorithm": algorithm}
    requests = [
        request | {"id": f"size{position}", "nbytes": nbytes, "after": [f"size{position - 1}"] if position else []}
        for position, nbytes in enumerate(sizes)
    ]
    return simulate(router, read_workload(as_record({"transactions": requests}, "")), progress).transactions


def simulated_times_ns(
    topology: Topology, collective: CollectiveType, rank_count: int, sizes: Sequence[int]
) -> list[float]:
    """Time a collective at each size, with `algorithm: auto`. Raises InputError."""
    return list(run_sizes(Router(Fabric(topology)), collective, rank_count, "auto", sizes).total_ns.tolist())


def bus_bandwidth_gbs(collective: CollectiveType, rank_count: int, nbytes: float, time_ns: float) -> float:
    """Return the `busbw` of nccl-tests, or 0 for a collective that takes no time."""
    return bandwidths_of(collective, rank_count, nbytes, time_ns).busbw_gbs


def relative_errors(
    topology: Topology, collective: CollectiveType, rank_count: int, rows: Sequence[Timing]
) -> list[float]:
    """Return simulated ÷ measured − 1 for each row, using `algorithm: auto`."""
    simulated_ns = simulated_times_ns(topology, collective, rank_count, [row.nbytes for row in rows])
    return [time_ns / row.time_ns - 1 for time_ns, row in zip(simulated_ns, rows, strict=True)]


def table_sweeps(system: System, dtype: CommQuant = "half") -> Sweeps:
    """Read the system's NCCL table for one element type, if it has one.

    The times are scaled if the system's links differ from those that were measured.
    """
    file, sweeps = find_tables(system).get(COLLECTIVES_TABLE), Sweeps()
    table = load_table(TABLES[COLLECTIVES_TABLE], file.path) if file else {}
    pricer = Pricer(system) if table and system.rates != system.measured_on.rates else None
    for collective in get_args(Collective):
        if grid := table.get((collective, dtype)):
            for (gpus, elements), latency_ms in zip(grid.axes.T.tolist(), grid.latency_ms.tolist(), strict=True):
                operator = Nccl(collective=collective, gpus=gpus, elements=elements, dtype=dtype)
                time_ms = pricer.price(operator).latency_ms if pricer else latency_ms
                row = Timing(round(operator.buffer_bytes), time_ms * _NS_PER_MS)
                sweeps[collective, gpus] = (*sweeps.get((collective, gpus), ()), row)
    return sweeps
