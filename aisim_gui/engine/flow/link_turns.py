"""Congestion between routers: the queues that enforce a link's `live_writes`, `live_reads` and `queued_reads`.

A packet takes a turn on each link of its route in order, and keeps those turns while it waits for the next, as a
packet in a wormhole-switched network keeps its virtual channels. So a link can be idle while packets wait for it,
which is head-of-line blocking.

The requests for reads wait in the links' buffers until their source answers them. Only the request at the head of a
buffer competes for the next, so each router serves its inputs in turn, and a near reader gets more than a far one.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from aisim_gui.engine.clock import Queue
from aisim_gui.engine.scheduler import Scheduler
from aisim_gui.engine.trace import Cause
from aisim_gui.spec.topology.topology import LinkSpec

Delay = tuple[int, int, int, float]  # position, cause, place and ns

_FIRST, _LAST = (-1, 0), (-2, 0)  # the classes of a route's first and last link, which no cycle of waits can pass
_IN_BUFFER = -1  # stands for a cause until `blamed_on_source` replaces it
_NO_LIMIT = 2**62


class _Hop(NamedTuple):
    spec: LinkSpec
    axis: tuple[int, str]  # its dimension and network
    climbs: bool
    follows_wrap: bool


class LinkTurns(dict[int, list[Queue]]):
    """The turns along each route. The key is twice the route's number, plus 1 for the answer to a read."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._fabric, self._program = scheduler, scheduler.fabric, scheduler.program
        self._queues: dict[tuple[object, ...], Queue] = {}
        self._requests: dict[int, list[Queue]] = {}
        specs = {id(link.spec): link.spec for link in self._fabric.topology.links}.values()
        self.has_turns = any(spec.live_writes or spec.live_reads for spec in specs)
        self.has_buffers = any(spec.queued_reads for spec in specs)

    def __missing__(self, key: int) -> list[Queue]:
        route, reads = divmod(key, 2)
        queues = self[key] = [
            self._queue((link, reads, of_class), Cause.BLOCKED, link, turns)
            for link, spec, of_class in self._links_of(route)
            if (turns := spec.live_reads if reads else spec.live_writes)
        ]
        return queues

    def of_request(self, task: int, route: int) -> list[Queue]:
        """Return the queues that lead to the answer `task`, which takes `route`, or none if they have no limit.

        Each buffer has a queue for its head and one for the rest. The source, which takes one request at a time from
        its link, comes last. A source with `live_transfers` has that limit instead.
        """
        if route not in self._requests:
            source, links, queues = self._program.route(route)[0], list(self._links_of(self._route_before(task))), []
            if any(spec.queued_reads for _, spec, _ in links) and not self._fabric.nodes[source].spec.live_transfers:
                for link, spec, of_class in links:
                    if behind_head := (spec.queued_reads or _NO_LIMIT) - 1:
                        queues.append(self._queue((link, "buffer", of_class), _IN_BUFFER, link, behind_head))
                    queues.append(self._queue((link, "head", of_class), _IN_BUFFER, link, 1))
                queues.append(self._queue((links[-1][0], "source"), _IN_BUFFER, source, 1))
            self._requests[route] = queues
        return self._requests[route]

    def blamed_on_source(self, delays: list[Delay], route: int) -> list[Delay]:
        """Merge a request's waits in buffers into one, at the link by which its answer leaves the source."""
        if not (waited_ns := sum(delay[3] for delay in delays if delay[1] == _IN_BUFFER)):
            return delays
        others = [delay for delay in delays if delay[1] != _IN_BUFFER]
        return [*others, (delays[-1][0], int(Cause.BLOCKED), self._program.route(route)[1], waited_ns)]

    def _route_before(self, task: int) -> int:
        """Return the route of the transfer that the task continues. Joins may stand between the two."""
        tasks, actions = self._program.tasks.rows, self._program.actions.rows
        earlier = tasks["held_by"][task]
        route = int(actions["route"][tasks["action"][earlier]])
        return route if route >= 0 else self._route_before(earlier)

    def _queue(self, name: tuple[object, ...], cause: int, place: int, servers: int) -> Queue:
        if name not in self._queues:
            self._queues[name] = Queue(self._scheduler.clock, cause, place, servers)
        return self._queues[name]

    def _links_of(self, route: int) -> Iterator[tuple[int, LinkSpec, tuple[int, int]]]:
        """Yield each link of a route, with its parameters and the route's class on it.

        Packets that wait for each other around a ring would deadlock. So a link has separate queues for each class, and
        a route changes class at a dateline: where it climbs after a descent, such as a ring's wrap. Each axis starts
        afresh. Within one class, every route then takes its links in the same order.
        """
        links = self._program.route(route)[1::2]
        reversals, axis, datelines, climbed = 0, (-2, ""), 0, True
        for position, link in enumerate(links):
            hop = self._hops[link]
            if position in (0, len(links) - 1):
                yield link, hop.spec, _LAST if position else _FIRST
                continue
            if hop.axis != axis:
                reversals += hop.axis < axis
                axis, datelines, climbed = hop.axis, 0, not hop.follows_wrap
            datelines += hop.climbs and not climbed
            climbed = hop.climbs
            yield link, hop.spec, (datelines, reversals)

    @cached_property
    def _hops(self) -> dict[int, _Hop]:
        """Describe each hop. To climb is to pass the nodes' numbers in the direction of most hops on the same axis."""
        hops, votes = [], Counter[tuple[int, str]]()
        for place, hop in self._fabric.hops.items():
            spec = self._fabric.topology.links[hop.link].spec
            axis = -1 if spec.dimension is None else spec.dimension, spec.network or ""
            votes[axis] += 1 if hop.end > hop.start else -1
            hops.append((place, hop, spec, axis))
        climbs = {place: (hop.end > hop.start) == (votes[axis] >= 0) for place, hop, _, axis in hops}
        wraps = {(hop.end, axis) for place, hop, spec, axis in hops if spec.directed and not climbs[place]}
        return {place: _Hop(spec, axis, climbs[place], (hop.start, axis) in wraps) for place, hop, spec, axis in hops}
