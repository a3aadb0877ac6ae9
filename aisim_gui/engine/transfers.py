"""The steps of the transactions that move one payload: writes, reads, multicasts and the host's accesses."""

import math
from dataclasses import replace

from aisim_gui.engine.steps import Job, OnChannel, Parallel, Send, Series, Step
from aisim_gui.fabric.graph import ticks
from aisim_gui.fabric.routing import Router

_HOST_CHAIN = ("pcie_ep", "io_cpu", "m_cpu")


def payload(router: Router, send: Send, flow: str) -> Step:
    """The transfer on the route that the topology's policy gives it or, if that sprays, in equal parts on several."""
    if router.fabric.topology.routing not in ("hashed", "sprayed"):
        return send
    routes = router.routes(send.route.places[0], send.route.places[-1], flow)[: max(send.nbytes, 1)]
    share, spare = divmod(send.nbytes, len(routes))
    parts = []
    for number, route in enumerate(routes):
        nbytes = share + (number < spare)
        wire_bytes = send.wire_bytes and send.wire_bytes * nbytes / send.nbytes
        parts.append(replace(send, route=route, nbytes=nbytes, wire_bytes=wire_bytes))
    return parts[0] if len(parts) == 1 else Parallel(tuple(parts))


def write(router: Router, src: int, dst: int, nbytes: int, role: str, flow: str) -> Job:
    step = payload(router, Send(router.route(src, dst), nbytes, role), flow)
    return Job(OnChannel(src, step), nbytes, step.route if isinstance(step, Send) else None)


def read(router: Router, reader: int, memory: int, nbytes: int, role: str, flow: str) -> Job:
    request = Send(router.route(reader, memory), 0, "request")
    answer = payload(router, Send(router.route(memory, reader), nbytes, role, continues=True), flow)
    return Job(OnChannel(reader, Series((request, answer))), nbytes, request.route)


def multicast(router: Router, src: int, targets: list[int], nbytes: int) -> Job:
    """The payload crosses each place of the tree once, at one rate, behind the head that has furthest to go."""
    routes = sorted((router.route(src, target) for target in targets), key=lambda route: -ticks(route.formula_ns(0)))
    furthest, bw_gbs = routes[0], router.fabric.bw_gbs
    tree = dict.fromkeys(place for route in routes for place in route.places if bw_gbs[place] < math.inf)
    trunk = replace(furthest, narrowest_gbs=min(route.narrowest_gbs for route in routes))
    whole = Send(trunk, nbytes, "payload", branches=tuple(place for place in tree if place not in furthest.places))
    heads = (Send(route, 0, "branch") for route in routes[1:])
    return Job(OnChannel(src, Parallel((whole, *heads))), nbytes, None)


def stops_from_host(router: Router, target: int) -> tuple[int, ...]:
    """The nodes at which the host's commands call on their way to the target, and the target."""
    stops = [node for kind in _HOST_CHAIN if (node := router.nearest(kind, target)) is not None]
    return (*stops[: stops.index(target) if target in stops else None], target)


def host_access(router: Router, memory: int, nbytes: int, writes: bool) -> Job:
    out = router.through(stops_from_host(router, memory))
    back = router.retraced(out)
    if writes:
        steps = Send(out, nbytes, "payload"), Send(back, 0, "completion", continues=True)
    else:
        steps = Send(out, 0, "command"), Send(back, nbytes, "payload", continues=True)
    return Job(OnChannel(out.places[0], Series(steps)), nbytes, out)
