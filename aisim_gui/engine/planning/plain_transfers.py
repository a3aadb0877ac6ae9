"""Plans writes and reads between named nodes in bulk, with numpy. They make up nearly all of a large workload."""

from collections.abc import Callable
from typing import Any

import numpy as np

from aisim_gui.engine.program import Program
from aisim_gui.fabric.graph import TICKS_PER_NS, Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Flags, Floats, Ints
from aisim_gui.spec.core.units import LARGEST
from aisim_gui.spec.workload.demand import Demand


class _NodeLimits:
    """The limits of the nodes that are in use, as a column for each limit."""

    def __init__(self, fabric: Fabric, used: Ints) -> None:
        count, nodes = len(fabric.nodes), np.flatnonzero(np.bincount(used[used >= 0]))
        specs = [fabric.nodes[node].spec for node in nodes.tolist()]

        def column(values: list[Any], absent: Any) -> Any:
            filled = np.full(count, absent)
            filled[nodes] = [absent if value is None else value for value in values]
            return filled

        self.capacity_bytes: Ints = column([spec.capacity_bytes for spec in specs], LARGEST)
        self.has_channels: Flags = column([bool(spec.channels) for spec in specs], False)
        self.outstanding_bytes: Floats = column([spec.outstanding_bytes for spec in specs], np.inf)
        self.write_issue_ns: Floats = column([spec.issue_ns for spec in specs], 0.0)
        self.read_issue_ns: Floats = column([spec.issue_ns_of(reads=True) for spec in specs], 0.0)


class PlainTransfers:
    """The rows of a demand that can be planned in bulk, which `taken` marks.

    These rows get the same steps as `transfers.write` and `transfers.read` would give them.
    """

    def __init__(self, router: Router, demand: Demand, progress: Callable[[float], None] | None) -> None:
        self._fabric, topology = router.fabric, router.fabric.topology
        is_plain_topology = not (
            topology.head_rules or topology.routing in ("hashed", "sprayed") or router.fabric.packet_overhead_bytes
        )
        self._limits = _NodeLimits(router.fabric, np.append(demand.src, demand.dst))
        # The planner refuses or spills a row that does not fit.
        fits = demand.nbytes <= np.minimum(*(self._limits.capacity_bytes[end] for end in (demand.src, demand.dst)))
        self.taken: Flags = (demand.src >= 0) & fits & is_plain_topology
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
        routes, reads, limits = self._routes, self._reads, self._limits
        place_ns, origin = np.asarray(self._fabric.head_ns), routes.places[routes.offsets[:-1]]
        head_ns, starter = routes.sum_along(place_ns), origin[self._outbound]
        payload_head_ns = head_ns[self._payload] - reads * place_ns[origin[self._payload]]
        narrowest_gbs, rate_columns = self._rates(program, starter, head_ns[self._outbound] + payload_head_ns)
        channel, drain_ns = np.where(limits.has_channels[starter], starter, -1), self._nbytes / narrowest_gbs
        issue_ns = np.where(reads, limits.read_issue_ns[starter], limits.write_issue_ns[starter])
        issuer = np.where(issue_ns > 0, starter, -1)
        number, transactions = program.add_routes(routes), self._rows + first_transaction
        requests = program.actions.extend(
            int(reads.sum()),
            route=number[self._outbound[reads]],
            takes=channel[reads],
            issuer=issuer[reads],
            issue_ns=issue_ns[reads],
            role=program.label("request"),
            zero_load_ns=head_ns[self._outbound[reads]],
        )
        payloads = program.actions.extend(
            len(reads),
            route=number[self._payload],
            takes=np.where(reads, -1, channel),
            gives=channel,
            issuer=np.where(reads, -1, issuer),
            issue_ns=issue_ns * ~reads,
            continues=reads,
            role=program.label("payload"),
            nbytes=self._nbytes,
            drained_bytes=np.where(narrowest_gbs < np.inf, self._nbytes, 0),
            narrowest_gbs=narrowest_gbs,
            work_ns=drain_ns,
            zero_load_ns=payload_head_ns + drain_ns,
            **rate_columns,
        )
        request_tasks = program.tasks.extend(len(requests), action=requests, transaction=transactions[reads])
        last: Ints = program.tasks.extend(len(payloads), action=payloads, transaction=transactions)
        program.edges.extend(len(request_tasks), earlier=request_tasks, later=last[reads])
        first = last.copy()
        first[reads] = request_tasks
        rows = program.transactions.rows
        rows["first_task"][transactions], rows["last_task"][transactions] = first, last
        rows["route"][transactions], rows["nbytes"][transactions] = number[self._outbound], self._nbytes

    def _rates(self, program: Program, starter: Ints, round_trip_ns: Floats) -> tuple[Floats, dict[str, Any]]:
        """Return each payload's narrowest bandwidth, and the columns for the losses and windows that it includes."""
        routes, columns = self._routes, {}
        bw_gbs, weights = np.asarray(self._fabric.bw_gbs), np.ones(len(self._fabric.bw_gbs))
        if losses := self._fabric.copy_surcharges:
            weights[list(losses)] += list(losses.values())
            lossy, extras = np.flatnonzero(routes.sum_along(weights > 1)), np.full(len(routes), -1)
            extras[lossy] = len(program.weighted_places) + np.arange(len(lossy))
            for places in map(routes.__getitem__, lossy.tolist()):
                limited = places[bw_gbs[places] < np.inf]
                program.weighted_places.append(list(zip(limited.tolist(), weights[limited].tolist(), strict=True)))
            columns["extras"] = extras[self._payload]
        narrowest_gbs = routes.least_along(bw_gbs / weights)[self._payload]
        if (self._limits.outstanding_bytes < np.inf).any():
            window_bytes = self._limits.outstanding_bytes[starter]
            counts = (window_bytes < np.inf) & (np.rint(round_trip_ns * TICKS_PER_NS) > 0) & (self._nbytes > 0)
            narrowest_gbs[counts] = np.minimum(narrowest_gbs[counts], window_bytes[counts] / round_trip_ns[counts])
            columns |= {"window": np.where(counts, starter, -1), "round_trip_ns": round_trip_ns * counts}
        return narrowest_gbs, columns
