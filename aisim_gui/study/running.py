"""Running a workload on a topology, and the result as plain data."""

import math
from collections.abc import Iterator
from typing import Any

from aisim_gui.engine.simulation import Progress, Simulation
from aisim_gui.engine.trace import Trace
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing import Router
from aisim_gui.spec.demand import demand_of
from aisim_gui.spec.workload import Workload


def prepare(router: Router, workload: Workload, progress: Progress | None = None) -> Simulation:
    """A simulation that has not started. Raises InputError if the workload does not fit the topology."""
    simulation = Simulation(router)
    simulation.add(demand_of(workload, router.fabric.topology.nodes), progress=progress)
    return simulation


def simulate(router: Router, workload: Workload, progress: Progress | None = None) -> Trace:
    return prepare(router, workload, progress).run(progress)


def transaction_results(fabric: Fabric, trace: Trace) -> Iterator[dict[str, Any]]:
    """Each transaction as `aisim run --json` gives it."""
    table, names = trace.transactions, fabric.names
    for position, name in enumerate(table.id):
        pe_exec_ns, measured_end_ns = float(table.pe_exec_ns[position]), float(table.measured_end_ns[position])
        yield {
            "id": name,
            "type": table.type[position],
            "nbytes": int(table.nbytes[position]),
            "start_ns": float(table.start_ns[position]),
            "total_ns": float(table.total_ns[position]),
            "formula_ns": float(table.formula_ns[position]),
            **({} if math.isnan(pe_exec_ns) else {"pe_exec_ns": pe_exec_ns}),
            **({} if math.isnan(measured_end_ns) else {"measured_end_ns": measured_end_ns}),
            **table.details.get(position, {}),
            "path": [names[node] for node in trace.routes[table.route[position]][::2].tolist()],
            "waits": [{"at": names[place], "ns": wait_ns} for place, wait_ns in trace.waits_of(position)],
        }
