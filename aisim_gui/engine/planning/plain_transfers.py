"""Plans writes and reads between named nodes in bulk, with numpy. They make up nearly all of a large workload."""

from collections.abc import Callable

import numpy as np

from aisim_gui.engine.program import Program
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Flags, Ints
from aisim_gui.spec.workload.demand import Demand


class PlainTransfers:
    """The rows of a demand that can be planned in bulk, which `taken` marks.

    These rows get the same steps as `transfers.write` and `transfers.read` would give them.
    """

    def __init__(self, router: Router, demand: Demand, progress: Callable[[float], None] | None) -> None:
        self._fabric, topology = router.fabric, router.fabric.topology
        is_plain_topology = not (
            topology.head_rules or topology.routing in ("hashed", "sprayed") or router.fabric.packet_overhead_bytes
        )
        self.taken: Flags = (demand.src >= 0) & is_plain_topology
        rows = np.flatnonzero(self.taken)
        reads = np.array([kind == "dma_read" for kind in demand.type], dtype=np.bool_)[rows]
        src, dst = demand.src[rows], demand.dst[rows]
        self._routes, numbers = router.route_table(np.append(src, dst[reads]), np.append(dst, src[reads]), progress)
        payload = numbers[: len(rows)]
        outbound = payload.copy()
        outbound[reads] = numbers[len(rows) :]
        # A row with no route is left for the planner, which reports the reason.
        self.taken[rows] = routed = (payload >= 0) & (outbound >= 0)
        self._rows, self._reads, self._nbytes = rows[routed], reads[routed], demand.nbytes[rows[routed]]
        self._payload, self._outbound = payload[routed], outbound[routed]

    def add_to(self, program: Program, first_transaction: int) -> None:
        if not len(self._rows):
            return
        fabric, routes, reads = self._fabric, self._routes, self._reads
        place_ns, starts = np.asarray(fabric.head_ns), routes.offsets[:-1]
        head_ns, narrowest_gbs = routes.sum_along(place_ns), routes.least_along(fabric.bw_gbs)[self._payload]
        origin = routes.places[starts]
        ends = np.flatnonzero(np.bincount(origin))
        channel_of = np.full(len(fabric.nodes), -1)
        channel_of[ends] = [node if fabric.nodes[node].spec.channels else -1 for node in ends.tolist()]
        channel, drain_ns = channel_of[origin[self._outbound]], self._nbytes / narrowest_gbs
        number, transactions = program.add_routes(routes), self._rows + first_transaction
        requests = program.actions.extend(
            int(reads.sum()),
            route=number[self._outbound[reads]],
            takes=channel[reads],
            role=program.label("request"),
            zero_load_ns=head_ns[self._outbound[reads]],
        )
        payloads = program.actions.extend(
            len(reads),
            route=number[self._payload],
            takes=np.where(reads, -1, channel),
            gives=channel,
            continues=reads,
            role=program.label("payload"),
            nbytes=self._nbytes,
            drained_bytes=np.where(narrowest_gbs < np.inf, self._nbytes, 0),
            narrowest_gbs=narrowest_gbs,
            work_ns=drain_ns,
            zero_load_ns=head_ns[self._payload] - reads * place_ns[origin[self._payload]] + drain_ns,
        )
        request_tasks = program.tasks.extend(len(requests), action=requests, transaction=transactions[reads])
        last: Ints = program.tasks.extend(len(payloads), action=payloads, transaction=transactions)
        program.edges.extend(len(request_tasks), earlier=request_tasks, later=last[reads])
        first = last.copy()
        first[reads] = request_tasks
        rows = program.transactions.rows
        rows["first_task"][transactions], rows["last_task"][transactions] = first, last
        rows["route"][transactions], rows["nbytes"][transactions] = number[self._outbound], self._nbytes
