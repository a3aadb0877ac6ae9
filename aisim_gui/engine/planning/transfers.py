"""Plans the transactions that move one payload: writes, reads and host accesses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from aisim_gui.engine.planning.steps import OnChannel, Parallel, PlannedTransaction, Send, Series, Step, zero_load_ns
from aisim_gui.fabric.graph import Fabric, ticks
from aisim_gui.fabric.routing.router import Route, Router
from aisim_gui.spec.topology.kinds import HOST_RELAY_KINDS
from aisim_gui.spec.topology.topology import HeadRule


@dataclass(frozen=True, slots=True)
class TransferOptions:
    """The options for one transaction's payloads. `flow` is the key that multipath routing hashes."""

    flow: str
    packet_bytes: int | None = None
    head_rule: HeadRule | None = None
    issue_ns: float | None = None
    posted: bool = False
    linked: bool = False


def payload(router: Router, send: Send, flow: str, packet_bytes: int | None = None) -> Step:
    """Put the transfer on the route that the routing policy chooses. Sprayed routing splits it over several."""
    if router.fabric.topology.routing not in ("hashed", "sprayed"):
        return with_limits(router.fabric, send, packet_bytes)
    return spread(router.fabric, send, router.routes(send.route.places[0], send.route.places[-1], flow), packet_bytes)


def spread(fabric: Fabric, send: Send, routes: list[Route], packet_bytes: int | None = None) -> Step:
    """Split the transfer equally over the routes, with at least one byte on each route that is used."""
    routes = routes[: max(send.nbytes, 1)]
    if len(routes) == 1:
        return with_limits(fabric, send if send.route is routes[0] else replace(send, route=routes[0]), packet_bytes)
    parts = []
    for route, nbytes in equal_shares(routes, send.nbytes):
        wire_bytes = send.wire_bytes and send.wire_bytes * nbytes / send.nbytes
        parts.append(
            with_limits(fabric, replace(send, route=route, nbytes=nbytes, wire_bytes=wire_bytes), packet_bytes)
        )
    return Parallel(tuple(parts))


def equal_shares(routes: Sequence[Route], nbytes: int) -> list[tuple[Route, int]]:
    """Deal the bytes to the routes. The first routes take the odd bytes, and a route with none is left out."""
    share, spare = divmod(nbytes, len(routes))
    return [(route, share + (number < spare)) for number, route in enumerate(routes[:nbytes])]


def write(router: Router, src: int, dst: int, nbytes: int, role: str, options: TransferOptions) -> PlannedTransaction:
    route = router.route(src, dst)
    send = Send(route, nbytes, role, head_ns=rule_head_ns(router.fabric, options.head_rule, route))
    step = payload(router, send, options.flow, options.packet_bytes)
    path = step.route if isinstance(step, Send) else None
    if is_acknowledged(router.fabric, src, options):
        step = Series((step, acknowledgement(router, src, dst, options)))
    return PlannedTransaction(command(router.fabric, src, step, issue_ns=options.issue_ns), nbytes, path)


def read(
    router: Router, reader: int, memory: int, nbytes: int, role: str, options: TransferOptions
) -> PlannedTransaction:
    out, back = router.route(reader, memory), router.route(memory, reader)
    head_ns = rule_head_ns(router.fabric, options.head_rule, out, back)
    answer_ns = None if head_ns is None else 0.0
    if head_ns is not None and router.fabric.topology.engine == "packets":
        head_ns = answer_ns = head_ns / 2  # the answer's flits need time to travel too
    request = Send(out, 0, "request", head_ns=head_ns)
    request_ns = zero_load_ns(request, router.fabric.head_ns)
    answer = Send(back, nbytes, role, continues=True, head_ns=answer_ns, request_ns=request_ns)
    steps = request, payload(router, answer, options.flow, options.packet_bytes)
    return PlannedTransaction(command(router.fabric, reader, Series(steps), True, options.issue_ns), nbytes, out)


def is_acknowledged(fabric: Fabric, src: int, options: TransferOptions) -> bool:
    return fabric.nodes[src].spec.acknowledged_writes and not options.posted


def acknowledgement(router: Router, src: int, dst: int, options: TransferOptions) -> Send:
    back = router.route(dst, src)
    head_ns = rule_head_ns(router.fabric, options.head_rule, back)
    return Send(back, 0, "acknowledgement", continues=True, head_ns=head_ns)


def stops_from_host(router: Router, target: int) -> tuple[int, ...]:
    """Return the nodes at which a host command stops on its way to the target, ending with the target."""
    stops = [node for kind in HOST_RELAY_KINDS if (node := router.nearest(kind, target)) is not None]
    return (*stops[: stops.index(target) if target in stops else None], target)


def host_access(router: Router, memory: int, nbytes: int, writes: bool) -> PlannedTransaction:
    out = router.through(stops_from_host(router, memory))
    back = router.retraced(out)
    if writes:
        steps = (
            with_limits(router.fabric, Send(out, nbytes, "payload"), None),
            Send(back, 0, "completion", continues=True),
        )
    else:
        answer = Send(back, nbytes, "payload", continues=True, request_ns=out.formula_ns(0))
        steps = Send(out, 0, "command"), with_limits(router.fabric, answer, None)
    return PlannedTransaction(command(router.fabric, out.places[0], Series(steps), reads=not writes), nbytes, out)


def with_limits(fabric: Fabric, send: Send, packet_bytes: int | None) -> Send:
    """Return the transfer with the losses of its links, and with the window of the node that starts it."""
    if not send.nbytes:
        return send
    send = with_losses(fabric, send, packet_bytes)
    starter = send.route.places[0 if send.request_ns is None else -1]
    if fabric.nodes[starter].spec.outstanding_bytes is None:
        return send
    if send.wire_bytes:
        # A collective's head time is mostly software, and only the payload among its wire bytes is outstanding.
        return in_window(fabric, send, starter, 2 * send.route.formula_ns(0) * min(send.nbytes / send.wire_bytes, 1))
    head_ns = zero_load_ns(replace(send, nbytes=0, wire_bytes=None), fabric.head_ns)
    return in_window(fabric, send, starter, head_ns + (head_ns if send.request_ns is None else send.request_ns))


def with_losses(fabric: Fabric, send: Send, packet_bytes: int | None = None) -> Send:
    if not (surcharges := _surcharges(fabric, send, packet_bytes)):
        return send
    usable_gbs = min(fabric.bw_gbs[place] / (1 + surcharge) for place, surcharge in surcharges.items())
    return replace(no_faster_than(send, usable_gbs), surcharges=tuple(surcharges.items()))


def in_window(fabric: Fabric, send: Send, starter: int, round_trip_ns: float) -> Send:
    """Count the transfer against the `outstanding_bytes` of the node that starts it, if that has any."""
    window_bytes = fabric.nodes[starter].spec.outstanding_bytes
    if window_bytes is None or not ticks(round_trip_ns):
        return send
    return replace(no_faster_than(send, window_bytes / round_trip_ns), window=(starter, round_trip_ns))


def no_faster_than(send: Send, rate_gbs: float) -> Send:
    return replace(send, route=replace(send.route, narrowest_gbs=min(send.route.narrowest_gbs, rate_gbs)))


def _surcharges(fabric: Fabric, send: Send, packet_bytes: int | None) -> dict[int, float]:
    """Return the extra bandwidth per byte of payload, by place. A collective's protocol replaces a copy's losses."""
    overheads, losses = fabric.packet_overhead_bytes, {}
    if send.wire_bytes is None:
        losses = fabric.copy_surcharges if send.request_ns is None else fabric.read_surcharges
    if not (overheads or losses):
        return {}
    largest = min(size for size in (packet_bytes, fabric.topology.packet_bytes, send.nbytes) if size)
    packets_per_byte = -(-send.nbytes // largest) / send.nbytes
    return {
        place: overheads.get(place, 0) * packets_per_byte + losses.get(place, 0.0)
        for place in (*send.route.places, *send.branches)
        if place in overheads or place in losses
    }


def command(fabric: Fabric, starter: int, step: Step, reads: bool = False, issue_ns: float | None = None) -> OnChannel:
    """Make the step one command of a node, which takes a channel and the node's time to issue it."""
    return OnChannel(starter, step, fabric.nodes[starter].spec.issue_ns_of(reads) if issue_ns is None else issue_ns)


def rule_head_ns(fabric: Fabric, rule: HeadRule | None, *routes: Route) -> float | None:
    """Return the head time that a rule gives, if there is a rule."""
    if rule is None:
        return None
    return rule.base_ns + rule.per_hop_ns * sum(router_hops(fabric, route) for route in routes)


def router_hops(fabric: Fabric, route: Route) -> int:
    """Count the route's links between forwarding nodes."""
    return sum(map(all, pairwise(fabric.nodes[node].spec.forwards for node in route.nodes)))
