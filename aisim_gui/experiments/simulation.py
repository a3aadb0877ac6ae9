"""Simulating a workload on a topology, and listing the transactions as plain data."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from math import isnan
from typing import Any

import numpy as np

from aisim_gui.analysis.metrics.collective_rates import collective_rates
from aisim_gui.analysis.metrics.roofline import kernels_json
from aisim_gui.engine.simulation import Progress, Simulation
from aisim_gui.engine.trace import Cause, Energy, Trace, Transactions
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import rows_of
from aisim_gui.spec.workload.demand import demand_of
from aisim_gui.spec.workload.workload import Workload

_MAX_CACHED_PATHS = 65_536
_WHOLE_WAIT: list[tuple[dict[str, str], float]] = [({}, 1.0)]


def prepare(
    router: Router, workload: Workload, progress: Progress | None = None, with_loads: bool = True
) -> Simulation:
    """Plan a simulation without starting it. Raises InputError if the workload does not fit the topology."""
    simulation = Simulation(router, with_loads=with_loads)
    topology = router.fabric.topology
    demand = demand_of(workload, topology.nodes, memories=topology.memories, node_named=topology.node_named)
    simulation.add(demand, progress=progress)
    return simulation


def simulate(router: Router, workload: Workload, progress: Progress | None = None) -> Trace:
    return prepare(router, workload, progress).run(progress)


def transaction_results(fabric: Fabric, trace: Trace) -> Iterator[dict[str, Any]]:
    """Yield each transaction as `aisim run --json` prints it."""
    table, waits, name_of = trace.transactions, trace.waits, cache(fabric.names.__getitem__)
    wait_counts = np.bincount(waits.transaction, minlength=len(table))
    causes = _shares_by_cause(trace) if trace.routers else {}

    @lru_cache(maxsize=_MAX_CACHED_PATHS)
    def path(route: int) -> list[str]:
        return list(map(name_of, trace.routes[route][::2].tolist()))

    numbers = table.nbytes, table.start_ns, table.total_ns, table.formula_ns, table.pe_exec_ns, table.measured_end_ns
    rows = enumerate(rows_of(table.id, table.type, table.route, wait_counts, *numbers))
    all_waits = rows_of(waits.place, waits.wait_ns)
    for position, (name, kind, route, count, nbytes, start_ns, total_ns, formula_ns, exec_ns, end_ns) in rows:
        yield {
            "id": name,
            "type": kind,
            "nbytes": nbytes,
            "start_ns": start_ns,
            "total_ns": total_ns,
            "formula_ns": formula_ns,
            **({} if isnan(exec_ns) else {"pe_exec_ns": exec_ns}),
            **({} if isnan(end_ns) else {"measured_end_ns": end_ns}),
            **(energy_keys(trace.energy, position) if trace.energy else {}),
            **(_details(table, position) if position in table.details else {}),
            **({"kernels": kernels_json(fabric, trace.kernels[position])} if position in trace.kernels else {}),
            "path": path(route),
            "waits": [
                {"at": name_of(place), **cause, "ns": wait_ns * share}
                for place, wait_ns in islice(all_waits, count)
                for cause, share in causes.get((position, place), _WHOLE_WAIT)
            ],
        }


def energy_keys(energy: Energy, transaction: int) -> dict[str, Any]:
    partial = {"energy_is_partial": True} if energy.is_partial.item(transaction) else {}
    return {"energy_pj": energy.transaction_pj.item(transaction), **partial}


def _details(table: Transactions, row: int) -> dict[str, Any]:
    details: dict[str, Any] = table.details[row]
    rates = collective_rates(table, row)
    return details | {"ranks": int(details["ranks"])} | rates._asdict() if rates else details


def _shares_by_cause(trace: Trace) -> dict[tuple[int, int], list[tuple[dict[str, str], float]]]:
    """Divide each transaction's wait at each place among its causes, as the delays on its critical path are divided."""
    delays, by_cause_ns = trace.delays, defaultdict[tuple[int, int], Counter[int]](Counter)
    rows = np.flatnonzero(trace.legs.critical[delays.leg])
    columns = trace.legs.transaction[delays.leg[rows]], delays.place[rows], delays.cause[rows], delays.wait_ns[rows]
    for transaction, place, cause, wait_ns in rows_of(*columns):
        by_cause_ns[transaction, place][cause] += wait_ns
    keys = [{"cause": cause.name.lower()} for cause in Cause]
    return {key: [(keys[cause], ns / own.total()) for cause, ns in own.items()] for key, own in by_cause_ns.items()}
