"""Plans writes and reads between named nodes in bulk, with numpy. They make up nearly all of a large workload."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from aisim_gui.engine.program import Program
from aisim_gui.fabric.graph import TICKS_PER_NS, Fabric
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Flags, Floats, Ints, runs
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
        self._limits = _NodeLimits(router.fabric, np.append(demand.src, demand.dst))
        # The planner refuses or spills a row that does not fit.
        fits = demand.nbytes <= np.minimum(*(self._limits.capacity_bytes[end] for end in (demand.src, demand.dst)))
        self.taken: Flags = (demand.src >= 0) & fits & is_plain_topology
        rows = np.flatnonzero(self.taken)
        reads = np.array([kind == "dma_read" for kind in demand.type], dtype=np.bool_)[rows]
        src, dst = demand.src[rows], demand.dst[rows]
        acked = ~reads & self._limits.acknowledged[src]
        returns, network = reads | acked, np.broadcast_to(demand.network, len(demand))[rows]
        pairs = np.append(src, dst[returns]), np.append(dst, src[returns])
        self._routes, numbers = _route_table(
            router, *pairs, np.append(network, network[returns]), demand.networks, progress
        )
        payload = numbers[: len(rows)]
        back = payload.copy()
        back[returns] = numbers[len(rows) :]
        # A row with no route is left for the planner, which reports the reason.
        self.taken[rows] = routed = (payload >= 0) & (back >= 0)
        self._rows, self._reads, self._nbytes = rows[routed], reads[routed], demand.nbytes[rows[routed]]
        self._payload, self._outbound = payload[routed], np.where(reads, back, payload)[routed]
        self._acked, self._acks = acked[routed], back[routed & acked]
        self._issue_ns = np.broadcast_to(demand.issue_ns, len(demand))[self._rows]

    def add_to(self, program: Program, first_transaction: int) -> None:
        if not len(self._rows):
            return
        routes, reads, acked, limits = self._routes, self._reads, self._acked, self._limits
        place_ns, origin = np.asarray(self._fabric.head_ns), routes.places[routes.offsets[:-1]]
        head_ns, starter = routes.sum_along(place_ns), origin[self._outbound]
        payload_head_ns = head_ns[self._payload] - reads * place_ns[origin[self._payload]]
        narrowest_gbs, rate_columns = self._rates(program, starter, head_ns[self._outbound] + payload_head_ns)
        channel, drain_ns = np.where(limits.has_channels[starter], starter, -1), self._nbytes / narrowest_gbs
        issue_ns = np.where(reads, limits.read_issue_ns[starter], limits.write_issue_ns[starter])
        issue_ns = np.where(np.isnan(self._issue_ns), issue_ns, self._issue_ns)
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
            gives=np.where(acked, -1, channel),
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
        acks = program.actions.extend(
            len(self._acks),
            route=number[self._acks],
            gives=channel[acked],
            continues=True,
            role=program.label("acknowledgement") if len(self._acks) else 0,
            zero_load_ns=head_ns[self._acks] - place_ns[origin[self._acks]],
        )
        request_tasks = program.tasks.extend(len(requests), action=requests, transaction=transactions[reads])
        last: Ints = program.tasks.extend(len(payloads), action=payloads, transaction=transactions)
        program.edges.extend(len(request_tasks), earlier=request_tasks, later=last[reads])
        first = last.copy()
        first[reads] = request_tasks
        ack_tasks = program.tasks.extend(len(acks), action=acks, transaction=transactions[acked])
        program.edges.extend(len(ack_tasks), earlier=last[acked], later=ack_tasks)
        last[acked] = ack_tasks
        rows = program.transactions.rows
        rows["first_task"][transactions], rows["last_task"][transactions] = first, last
        rows["route"][transactions], rows["nbytes"][transactions] = number[self._outbound], self._nbytes

    def _rates(self, program: Program, starter: Ints, round_trip_ns: Floats) -> tuple[Floats, dict[str, Any]]:
        """Return each payload's narrowest bandwidth, and the columns for the losses and windows that it includes."""
        fabric, columns = self._fabric, {}
        if fabric.read_surcharges or fabric.packet_overhead_bytes:
            narrowest_gbs, columns["extras"] = self._lossy_rates(program)
        else:
            narrowest_gbs = self._routes.least_along(fabric.bw_gbs)[self._payload]
        if (self._limits.outstanding_bytes < np.inf).any():
            window_bytes = self._limits.outstanding_bytes[starter]
            counts = (window_bytes < np.inf) & (np.rint(round_trip_ns * TICKS_PER_NS) > 0) & (self._nbytes > 0)
            narrowest_gbs[counts] = np.minimum(narrowest_gbs[counts], window_bytes[counts] / round_trip_ns[counts])
            columns |= {"window": np.where(counts, starter, -1), "round_trip_ns": round_trip_ns * counts}
        return narrowest_gbs, columns

    def _lossy_rates(self, program: Program) -> tuple[Floats, Ints]:
        """Return each payload's usable bandwidth, and its row of `weighted_places`. Like payloads share a row."""
        fabric, nbytes = self._fabric, self._nbytes
        losses = np.zeros((3, len(fabric.bw_gbs)))
        by_kind: list[Mapping[int, float]]
        by_kind = [fabric.copy_surcharges, fabric.read_surcharges, fabric.packet_overhead_bytes]
        for row, by_place in zip(losses, by_kind, strict=True):
            row[list(by_place)] = list(by_place.values())
        packets = -(-nbytes // (fabric.topology.packet_bytes or LARGEST)) * bool(fabric.packet_overhead_bytes)
        packets_per_byte, size = np.unique(packets / np.maximum(nbytes, 1), return_inverse=True)
        kinds, kind_of = np.unique((size * len(self._routes) + self._payload) * 2 + self._reads, return_inverse=True)
        (size, route), reads = np.divmod(kinds // 2, len(self._routes)), kinds % 2
        starts, lengths = self._routes.offsets[route], np.diff(self._routes.offsets)[route]
        own = Routes(np.append(0, np.cumsum(lengths)), self._routes.places[runs(starts, lengths)])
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
    network: Ints,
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
