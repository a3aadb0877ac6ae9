"""Plans in bulk the operations of a profiler trace whose times are already known: kernels and the host's work."""

import numpy as np

from aisim_gui.engine.program import UNQUEUED, Program
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.spec.core.columns import Flags, rows_of
from aisim_gui.spec.profile import Kind
from aisim_gui.spec.workload.demand import Demand


class TimedOperations:
    """The rows of a demand that `taken` marks. They never queue: the trace's own dependencies keep them in order."""

    def __init__(self, demand: Demand) -> None:
        self._replayed = demand.replayed
        self.taken: Flags = np.zeros(len(demand), dtype=np.bool_)
        if demand.replayed:
            self.taken[demand.replayed.rows] = ~np.isnan(demand.replayed.duration_ns)

    def add_to(self, program: Program, first_transaction: int, details: dict[int, dict[str, str]]) -> None:
        """Add the tasks, and put the source of each of the GPU's operations among the transactions' `details`."""
        if (replayed := self._replayed) is None:
            return
        operations, first = replayed.profile.operations, first_transaction + replayed.first
        own = np.flatnonzero(self.taken[replayed.rows])
        nodes, route = np.unique(replayed.node[own], return_inverse=True)
        routes = program.add_routes(Routes(np.arange(len(nodes) + 1), nodes))[route]
        time_ns = replayed.duration_ns[own]
        columns = {"route": routes, "computes": UNQUEUED, "role": program.label("compute"), "head_ns": 0.0}
        actions = program.actions.extend(len(own), **columns, work_ns=time_ns, zero_load_ns=time_ns)
        tasks = program.tasks.extend(len(own), action=actions, transaction=first + own)
        rows = program.transactions.rows
        rows["first_task"][first + own] = rows["last_task"][first + own] = tasks
        rows["route"][first + own], rows["nbytes"][first + own] = routes, operations["nbytes"][own]
        on_gpu = np.flatnonzero(~replayed.profile.rows_of(Kind.HOST, Kind.SYNC, Kind.ARRIVAL, Kind.DEPARTURE))
        keys = 2 * replayed.origin[on_gpu] + (operations["kind"][on_gpu] == Kind.KERNEL)
        shared = {key: {"source": replayed.source_text(key // 2, key % 2)} for key in np.unique(keys).tolist()}
        for row, key in rows_of(first + on_gpu, keys):
            details[row] = details[row] | shared[key] if row in details else shared[key]
        # A recorded collective reports its bandwidths too, which need its number of ranks.
        sized = own[(operations["kind"][own] == Kind.COMMUNICATION) & (operations["detail"][own] >= 0)]
        for row, detail in rows_of(first + sized, operations["detail"][sized]):
            if count := len(replayed.profile.communications[detail].ranks) or replayed.profile.world_size:
                details[row] = details[row] | {"ranks": str(count)}
