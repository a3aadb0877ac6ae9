"""The timing model: carrying out steps on a fabric's channels, slots and bandwidth."""

import math
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

import simpy

from aisim_gui.engine.clock import FIRST, LAST, Clock, Queue
from aisim_gui.engine.components import Component
from aisim_gui.engine.recorder import Delay, Recorder
from aisim_gui.engine.sharing import Flow, MaxMinSharing
from aisim_gui.engine.steps import Compute, OnChannel, OnPe, Parallel, Schedule, Send, Series, Step, zero_load_ns
from aisim_gui.engine.trace import Cause
from aisim_gui.fabric.graph import Fabric, ticks
from aisim_gui.fabric.routing import Route

Activity = Generator[simpy.Event, Any, None]


@dataclass(slots=True)
class Strand:
    """One chain of steps of a transaction. Where chains join, the one that ends last goes on: the critical path."""

    order: int
    now_ns: float
    pe: str = ""
    zero_load_ns: float = 0.0
    pe_exec_ns: float = 0.0
    waits: list[tuple[int, float]] = field(default_factory=list)
    legs: list[tuple[int, Step]] = field(default_factory=list)
    pending: list[Delay] = field(default_factory=list)  # waits of the leg that is under way

    def lateness(self) -> tuple[int, float]:
        return ticks(self.now_ns), self.zero_load_ns

    def extend(self, later: "Strand") -> None:
        self.now_ns = later.now_ns
        self.zero_load_ns += later.zero_load_ns
        self.waits += later.waits
        self.legs += later.legs


@dataclass(frozen=True, slots=True)
class _Itinerary:
    """A route as the engine travels it: only nodes at which a head can be held up cost an event."""

    stops: tuple[tuple[float, int, int], ...]  # (ns since the last stop, position in the route, node)
    tail_ns: float
    limited: tuple[int, ...]


class Machine:
    def __init__(self, fabric: Fabric, components: list[Component]) -> None:
        self.clock = Clock()
        self.recorder = Recorder()
        self.sharing = MaxMinSharing(fabric.bw_gbs)
        self._fabric = fabric
        self._components = components
        self._queues: dict[tuple[Cause, int, tuple[int, ...]], Queue] = {}
        self._itineraries: dict[tuple[tuple[int, ...], bool], _Itinerary] = {}
        self._drained: dict[Flow, simpy.Event] = {}
        self._changed_at_ns: float | None = None
        self._next_ending: simpy.Event | None = None

    def perform(self, step: Step, strand: Strand) -> Activity:
        match step:
            case Send():
                yield from self._send(step, strand)
            case OnChannel():
                channels = self._fabric.nodes[step.node].spec.channels
                queue = yield from self._queue_for(Cause.CHANNEL, step.node, channels, 0, strand)
                yield from self.perform(step.step, strand)
                if queue:
                    queue.release(strand.now_ns)
            case Series():
                for inner in step.steps:
                    yield from self.perform(inner, strand)
            case Parallel():
                yield from self._in_parallel(step.steps, strand)
            case Schedule():
                yield from self._on_schedule(step, strand)
            case Compute():
                yield from self._compute(step, strand)
            case OnPe():
                strand.pe, began_ns = step.pe, strand.now_ns
                yield from self.perform(step.step, strand)
                strand.pe, strand.pe_exec_ns = "", strand.now_ns - began_ns

    def _in_parallel(self, steps: tuple[Step, ...], strand: Strand) -> Activity:
        if len(steps) <= 1:
            yield from self.perform(Series(steps), strand)
            return
        branches = [Strand(strand.order, strand.now_ns, strand.pe) for _ in steps]
        processes = [
            self.clock.process(self.perform(step, branch)) for step, branch in zip(steps, branches, strict=True)
        ]
        yield self.clock.all_of(processes)
        strand.extend(max(branches, key=Strand.lateness))
        strand.pe_exec_ns = max(strand.pe_exec_ns, *(branch.pe_exec_ns for branch in branches))

    def _on_schedule(self, schedule: Schedule, strand: Strand) -> Activity:
        steps, afters = schedule.tasks()
        if not steps:
            return
        followers: list[list[int]] = [[] for _ in steps]
        for position, after in enumerate(afters):
            for earlier in after:
                followers[earlier].append(position)
        unfinished, all_done = [len(after) for after in afters], self.clock.event()
        # Each step has a strand of its own, and the step that held it up. The critical path is read back at the end.
        ended: dict[int, tuple[Strand, int | None]] = {}

        def lateness(position: int) -> tuple[int, float]:
            return ended[position][0].lateness()

        def carry_out(position: int) -> Activity:
            held_by = max(afters[position], key=lateness, default=None)
            own = Strand(strand.order, strand.now_ns if held_by is None else ended[held_by][0].now_ns, strand.pe)
            yield from self.perform(steps[position], own)
            ended[position] = own, held_by
            for follower in followers[position]:
                unfinished[follower] -= 1
                if not unfinished[follower]:
                    self.clock.process(carry_out(follower))
            if len(ended) == len(steps):
                all_done.succeed()

        for position, after in enumerate(afters):
            if not after:
                self.clock.process(carry_out(position))
        yield all_done
        chain: list[Strand] = []
        link: int | None = max(sorted(ended), key=lateness)
        while link is not None:
            own, link = ended[link]
            chain.append(own)
        for own in reversed(chain):
            strand.extend(own)

    def _send(self, send: Send, strand: Strand) -> Activity:
        route, itinerary = send.route, self._itinerary(send.route, send.continues)
        if send.head_ns is not None:
            itinerary = _Itinerary((), send.head_ns, itinerary.limited)
        for travel_ns, position, node in itinerary.stops:
            strand.now_ns += travel_ns
            yield from self._serve(Cause.SLOT, node, position, send.nbytes, 0.0, strand)
        strand.now_ns += itinerary.tail_ns
        if itinerary.tail_ns or not itinerary.stops:
            yield self.clock.at(strand.now_ns, strand.order)
        if send.nbytes and (limited := itinerary.limited + send.branches):
            source, end = route.places[0], len(route.places)
            live = self._fabric.nodes[source].spec.live_transfers
            queue = yield from self._queue_for(Cause.LIVE_LIMIT, source, live, end, strand, way_out=route.places[1:4])
            flow = Flow(limited, route.narrowest_gbs, float(send.drained_bytes), strand.now_ns, send.surcharges)
            self._drained[flow] = drained = self.clock.event()
            self.sharing.start(flow)
            self._share_again(strand.now_ns)
            yield drained
            strand.now_ns = flow.end_ns
            strand.pending += [(end, Cause.SHARING, place, ns) for place, ns in flow.lost_ns.items()]
            if queue:
                queue.release(strand.now_ns)
        self._close_leg(send, strand)

    def _compute(self, compute: Compute, strand: Strand) -> Activity:
        yield from self._serve(Cause.COMPUTE_BUSY, compute.node, 0, 0, compute.compute_ns, strand)
        self._close_leg(compute, strand)

    def _serve(self, cause: Cause, node: int, position: int, nbytes: int, work_ns: float, strand: Strand) -> Activity:
        spec = self._fabric.nodes[node].spec
        # A compute unit runs one kernel at a time unless it has more slots; other nodes are pipelined.
        servers = spec.slots or (1 if cause is Cause.COMPUTE_BUSY else None)
        if servers is None:
            yield self.clock.at(strand.now_ns, strand.order)
        queue = yield from self._queue_for(cause, node, servers, position, strand)
        component = self._components[node]
        if stall_ns := float(component.stall_ns(strand.now_ns, nbytes)):
            if not 0 < stall_ns < math.inf:
                raise ValueError(
                    f"{type(component).__name__}.stall_ns gave {stall_ns}; it must be finite, and not negative"
                )
            strand.pending.append((position, Cause.STALL, node, stall_ns))
            strand.now_ns += stall_ns
        strand.now_ns += spec.overhead_ns + work_ns
        yield self.clock.at(strand.now_ns, strand.order)
        if queue:
            queue.release(strand.now_ns)

    def _queue_for(
        self, cause: Cause, node: int, servers: int | None, position: int, strand: Strand, way_out: tuple[int, ...] = ()
    ) -> Generator[simpy.Event, Any, Queue | None]:
        """Wait for one of a node's servers, if it has any. Gives the queue to hand it back to."""
        if servers is None:
            return None
        if (queue := self._queues.get((cause, node, way_out))) is None:
            queue = self._queues[cause, node, way_out] = Queue(self.clock, servers)
        yield self.clock.at(strand.now_ns, strand.order)
        if turn := queue.take(strand.order):
            granted_ns = yield turn
            if granted_ns > strand.now_ns:
                strand.pending.append((position, cause, node, granted_ns - strand.now_ns))
                strand.now_ns = granted_ns
        return queue

    def _close_leg(self, step: Send | Compute, strand: Strand) -> None:
        alone_ns, delays = zero_load_ns(step, self._fabric.head_ns), strand.pending
        span_ns = max(strand.now_ns - alone_ns - sum(delay[3] for delay in delays), 0.0), strand.now_ns
        if isinstance(step, Send):
            leg = self.recorder.add_leg(
                strand.order,
                step.route.places,
                (step.role, strand.pe),
                step.nbytes,
                span_ns,
                step.drain_ns,
                delays,
                continues=step.continues,
                head_ns=step.head_ns,
            )
        else:
            leg = self.recorder.add_leg(
                strand.order, (step.node,), ("compute", strand.pe), 0, span_ns, step.compute_ns, delays, computes=True
            )
        strand.zero_load_ns += alone_ns
        strand.waits += [(place, wait_ns) for _, _, place, wait_ns in delays]
        strand.legs.append((leg, step))
        strand.pending = []

    def _itinerary(self, route: Route, continues: bool) -> _Itinerary:
        if (known := self._itineraries.get((route.places, continues))) is not None:
            return known
        fabric, stops, travel_ns = self._fabric, [], 0.0
        for position in range(continues, len(route.places)):
            place = route.places[position]
            if position % 2 == 0 and (
                fabric.nodes[place].spec.slots or type(self._components[place]).stall_ns is not Component.stall_ns
            ):
                stops.append((travel_ns, position, place))
                travel_ns = 0.0
            else:
                travel_ns += fabric.head_ns[place]
        limited = tuple(place for place in dict.fromkeys(route.places) if fabric.bw_gbs[place] < math.inf)
        itinerary = self._itineraries[route.places, continues] = _Itinerary(tuple(stops), travel_ns, limited)
        return itinerary

    def _share_again(self, now_ns: float) -> None:
        """All the flows that start or end in one tick cost one sharing, at the end of that tick."""
        if self._changed_at_ns is None:
            self.clock.at(now_ns, LAST).callbacks.append(self._share)
        self._changed_at_ns = max(now_ns, self._changed_at_ns or 0.0)

    def _share(self, _: simpy.Event) -> None:
        self.sharing.share(self._changed_at_ns or 0.0)
        self._changed_at_ns = self._next_ending = None
        if (end_ns := self.sharing.next_end_ns()) is not None:
            self._next_ending = self.clock.at(end_ns, FIRST)
            self._next_ending.callbacks.append(self._end_drains)

    def _end_drains(self, ending: simpy.Event) -> None:
        # simpy cannot withdraw an event, so one that a later sharing has overtaken is ignored.
        if ending is self._next_ending:
            for flow in self.sharing.finish_due(self.clock.now):
                self._drained.pop(flow).succeed()
                self._share_again(flow.end_ns)
