"""Plans writes and reads between named nodes in bulk, with numpy. They make up nearly all of a large workload."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aisim_gui.engine.program import Program
from aisim_gui.fabric.graph import TICKS_PER_NS, Fabric
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Flags, Floats, Ints
from aisim_gui.spec.core.units import LARGEST
from aisim_gui.spec.workload.demand import Demand

BATCH_ROWS = 16_384  # so that the temporary columns stay small


class _RouteColumns(NamedTuple):
    """For each route: its number in the program, its first node, its head time, and that node's share of the time."""

    number: Ints
    origin: Ints
    head_ns: Floats
    origin_ns: Floats
    narrowest_gbs: Floats


class _NodeLimits:
    """The limits of the nodes that are in use, as a column for each limit."""

    def __init__(self, fabric: Fabric, src: NDArray[Any], dst: NDArray[Any]) -> None:
        count = len(fabric.nodes)
        is_used = np.zeros(count, dtype=np.bool_)
        is_used[src] = is_used[dst] = True
        nodes = np.flatnonzero(is_used)
        specs = [fabric.nodes[node].spec for node in nodes.tolist()]

        def column(values: list[Any], absent: Any) -> Any:
            filled = np.full(count, absent)
            filled[nodes] = [absent if value is None else value for value in values]
            return filled

        self.capacity_bytes: Ints = column([spec.capacity_bytes for spec in specs], LARGEST)
        self.has_channels: Flags = column([bool(spec.channels) for spec in specs], False)
        self.outstanding_bytes: Floats = column([spec.outstanding_bytes for spec in specs], np.inf)
        self.acknowledged: Flags = column([spec.acknowledged_writes for spec in specs], False)
        self.write_issue_ns: Floats = column([spec.issue_ns for spec in specs], 0.0)
        self.read_issue_ns: Floats = column([spec.issue_ns_of(reads=True) for spec in specs], 0.0)


class PlainTransfers:
    """The rows of a demand that can be planned in bulk, which `taken` marks.

    These rows get the same steps as `transfers.write` and `transfers.read` would give them.
    """

    def __init__(self, router: Router, demand: Demand, progress: Callable[[float], None] | None) -> None:
        self._fabric, topology = router.fabric, router.fabric.topology
        is_plain_topology = not (topology.head_rules or topology.routing in ("hashed", "sprayed"))
        self._limits = limits = _NodeLimits(router.fabric, demand.src, demand.dst)
        self.taken: Flags = (demand.src >= 0) & is_plain_topology
        for end in (demand.src, demand.dst):  # the planner refuses or spills a row that does not fit
            self.taken &= demand.nbytes <= limits.capacity_bytes[end]
        reads = np.zeros(len(demand), dtype=np.bool_)
        if "dma_read" in demand.type:
            reads = np.array([kind == "dma_read" for kind in demand.type])
        self._demand, self._reads, self._acked = demand, reads, ~reads & limits.acknowledged[demand.src]
        returns = self.taken & (reads | self._acked)
        network = demand.network
        if isinstance(network, np.ndarray):
            network = np.append(network[self.taken], network[returns])
        self._routes, numbers = _route_table(
            router,
            np.append(demand.src[self.taken], demand.dst[returns]),
            np.append(demand.dst[self.taken], demand.src[returns]),
            network,
            demand.networks,
            progress,
        )
        # For each row of the demand, the route of its payload, and that of its request or acknowledgement.
        self._payload, count = np.full(len(demand), -1, dtype=np.intc), np.count_nonzero(self.taken)
        self._payload[self.taken] = numbers[:count]
        self._back = self._payload.copy()
        self._back[returns] = numbers[count:]
        # A row with no route is left for the planner, which reports the reason.
        self.taken &= (self._payload >= 0) & (self._back >= 0)

    def add_to(self, program: Program, first_transaction: int) -> None:
        if not self.taken.any():
            return
        fabric, routes = self._fabric, self._routes
        place_ns, origin = np.asarray(fabric.head_ns), routes.places[routes.offsets[:-1]]
        by_route = _RouteColumns(
            program.add_routes(routes),
            origin,
            routes.sum_along(place_ns),
            place_ns[origin],
            routes.least_along(fabric.bw_gbs),
        )
        lossy = self._lossy_rates(program) if fabric.read_surcharges or fabric.packet_overhead_bytes else None
        task_count = int(self.taken.sum() + (self.taken & (self._reads | self._acked)).sum())
        program.actions.reserve(task_count)
        program.tasks.reserve(task_count)
        for first in range(0, len(self.taken), BATCH_ROWS):
            if len(rows := first + np.flatnonzero(self.taken[first : first + BATCH_ROWS])):
                self._add_batch(program, rows, first_transaction + rows, by_route, lossy)

    def _add_batch(
        self,
        program: Program,
        rows: Ints,
        transactions: Ints,
        by_route: _RouteColumns,
        lossy: tuple[Floats, Ints] | None,
    ) -> None:
        reads, acked, nbytes, limits = self._reads[rows], self._acked[rows], self._demand.nbytes[rows], self._limits
        payload, back, number, head_ns = self._payload[rows], self._back[rows], by_route.number, by_route.head_ns
        outbound = np.where(reads, back, payload)
        starter, payload_head_ns = by_route.origin[outbound], head_ns[payload] - reads * by_route.origin_ns[payload]
        narrowest_gbs, extras = (lossy[0][rows], lossy[1][rows]) if lossy else (by_route.narrowest_gbs[payload], -1)
        windows = self._limit_by_windows(narrowest_gbs, starter, head_ns[outbound] + payload_head_ns, nbytes)
        channel, drain_ns = np.where(limits.has_channels[starter], starter, -1), nbytes / narrowest_gbs
        given_ns = np.broadcast_to(self._demand.issue_ns, len(self.taken))[rows]
        issue_ns = np.where(reads, limits.read_issue_ns[starter], limits.write_issue_ns[starter])
        issue_ns = np.where(np.isnan(given_ns), issue_ns, given_ns)
        issuer = np.where(issue_ns > 0, starter, -1)
        requests = program.actions.extend(
            int(reads.sum()),
            route=number[outbound[reads]],
            takes=channel[reads],
            issuer=issuer[reads],
            issue_ns=issue_ns[reads],
            role=program.label("request"),
            zero_load_ns=head_ns[outbound[reads]],
        )
        payloads = program.actions.extend(
            len(reads),
            route=number[payload],
            takes=np.where(reads, -1, channel),
            gives=np.where(acked, -1, channel),
            issuer=np.where(reads, -1, issuer),
            issue_ns=issue_ns * ~reads,
            continues=reads,
            role=program.label("payload"),
            nbytes=nbytes,
            drained_bytes=np.where(narrowest_gbs < np.inf, nbytes, 0),
            narrowest_gbs=narrowest_gbs,
            work_ns=drain_ns,
            zero_load_ns=payload_head_ns + drain_ns,
            extras=extras,
            **windows,
        )
        acks = program.actions.extend(
            int(acked.sum()),
            route=number[back[acked]],
            gives=channel[acked],
            continues=True,
            role=program.label("acknowledgement") if acked.any() else 0,
            zero_load_ns=head_ns[back[acked]] - by_route.origin_ns[back[acked]],
        )
        request_tasks = program.tasks.extend(len(requests), action=requests, transaction=transactions[reads])
        last: Ints = program.tasks.extend(len(payloads), action=payloads, transaction=transactions)
        program.edges.extend(len(request_tasks), earlier=request_tasks, later=last[reads])
        first = last.copy()
        first[reads] = request_tasks
        ack_tasks = program.tasks.extend(len(acks), action=acks, transaction=transactions[acked])
        program.edges.extend(len(ack_tasks), earlier=last[acked], later=ack_tasks)
        last[acked] = ack_tasks
        table = program.transactions.rows
        table["first_task"][transactions], table["last_task"][transactions] = first, last
        table["route"][transactions], table["nbytes"][transactions] = number[outbound], nbytes

    def _limit_by_windows(
        self, narrowest_gbs: Floats, starter: Ints, round_trip_ns: Floats, nbytes: Ints
    ) -> dict[str, Any]:
        """Lower `narrowest_gbs` to what each starter's `outstanding_bytes` allows. Return the columns for that."""
        window_bytes = self._limits.outstanding_bytes[starter]
        counts = (window_bytes < np.inf) & (np.rint(round_trip_ns * TICKS_PER_NS) > 0) & (nbytes > 0)
        narrowest_gbs[counts] = np.minimum(narrowest_gbs[counts], window_bytes[counts] / round_trip_ns[counts])
        return {"window": np.where(counts, starter, -1), "round_trip_ns": round_trip_ns * counts}

    def _lossy_rates(self, program: Program) -> tuple[Floats, Ints]:
        """Return each row's usable bandwidth, and its row of `weighted_places`. Like payloads share a row."""
        fabric, nbytes = self._fabric, self._demand.nbytes[self.taken]
        losses = np.zeros((3, len(fabric.bw_gbs)))
        by_kind: list[Mapping[int, float]]
        by_kind = [fabric.copy_surcharges, fabric.read_surcharges, fabric.packet_overhead_bytes]
        for row, by_place in zip(losses, by_kind, strict=True):
            row[list(by_place)] = list(by_place.values())
        packets = -(-nbytes // (fabric.topology.packet_bytes or LARGEST)) * bool(fabric.packet_overhead_bytes)
        packets_per_byte, size = np.unique(packets / np.maximum(nbytes, 1), return_inverse=True)
        keys = (size * len(self._routes) + self._payload[self.taken]) * 2 + self._reads[self.taken]
        kind_of = np.zeros(len(self.taken), dtype=np.int64)
        kinds, kind_of[self.taken] = np.unique(keys, return_inverse=True)
        (size, route), reads = np.divmod(kinds // 2, len(self._routes)), kinds % 2
        own = self._routes.picked(route)
        lengths = np.diff(own.offsets)
        surcharges = losses[2, own.places] * np.repeat(packets_per_byte[size], lengths)
        weights = 1 + (surcharges + losses[np.repeat(reads, lengths), own.places])
        usable_gbs = np.take(fabric.bw_gbs, own.places) / weights
        is_lossy = np.maximum.reduceat(weights, own.offsets[:-1]) > 1
        listed = (usable_gbs < np.inf) & np.repeat(is_lossy, lengths)
        uses = zip(own.places[listed].tolist(), weights[listed].tolist(), strict=True)
        extras = np.where(is_lossy, len(program.weighted_places) + np.cumsum(is_lossy) - 1, -1)
        counts = np.add.reduceat(listed, own.offsets[:-1], dtype=np.int64)[is_lossy]
        program.weighted_places += [list(islice(uses, count)) for count in counts.tolist()]
        return np.minimum.reduceat(usable_gbs, own.offsets[:-1])[kind_of], extras[kind_of]


def _route_table(
    router: Router,
    sources: Ints,
    targets: Ints,
    network: Ints | int,
    networks: Sequence[str],
    progress: Callable[[float], None] | None,
) -> tuple[Routes, Ints]:
    """Route each pair on its own network, as `Router.route_table` does. An unknown network has no routes."""
    if len(networks) == 1:
        return router.route_table(sources, targets, progress)
    tables, numbers = list[Routes](), np.full(len(sources), -1)
    for code, name in enumerate(networks):
        if not name or name in router.fabric.networks:
            pairs = np.flatnonzero(network == code)
            routes, own = router.on(name or None).route_table(sources[pairs], targets[pairs], progress)
            numbers[pairs] = np.where(own < 0, -1, own + sum(map(len, tables)))
            tables.append(routes)
    lengths = np.concatenate([np.diff(each.offsets) for each in tables])
    return Routes(np.append(0, np.cumsum(lengths)), np.concatenate([each.places for each in tables])), numbers
