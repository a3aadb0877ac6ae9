"""The flow engine: a transfer's head travels the route, and then its payload drains as a fluid. Compiled module."""

from typing import Any

import numpy as np

from aisim_gui.engine.clock import Activity
from aisim_gui.engine.flow.max_min import Use
from aisim_gui.engine.flow.sharing import Drain, Sharing
from aisim_gui.engine.interface import Engine
from aisim_gui.engine.live_queues import LiveQueues
from aisim_gui.engine.scheduler import Scheduler
from aisim_gui.engine.trace import Cause, Loads

_NEVER = float("inf")
_ARRIVE, _DRAIN = 0, 1  # stages
_SHARING = int(Cause.SHARING)


class FlowEngine(Engine):
    """An engine in which the payloads that are draining share bandwidth max-min fairly."""

    def __init__(self, scheduler: Scheduler, with_loads: bool) -> None:
        self._scheduler, self._clock, self._program = scheduler, scheduler.clock, scheduler.program
        self._sharing = Sharing(scheduler.fabric.bw_gbs, with_loads)
        self._live_queues = LiveQueues(scheduler)
        self._changed_ns = -1.0  # the latest start or end of a drain in this tick
        self._head_ns: Any = np.array(scheduler.fabric.head_ns, dtype=np.float64).data
        self._bw_gbs: Any = np.array(scheduler.fabric.bw_gbs, dtype=np.float64).data
        limited = [component.node.spec.live_transfers is not None for component in scheduler.components]
        self._limits_live: Any = np.array(limited, dtype=np.intc).data

    def bind(self) -> None:
        actions, program = self._program.actions, self._program
        self._route, self._extras = actions.view("route"), actions.view("extras")
        self._given_head_ns = actions.view("head_ns")
        self._drained_bytes, self._narrowest_gbs = actions.view("drained_bytes"), actions.view("narrowest_gbs")
        self._route_start, self._route_length = program.routes.view("start"), program.routes.view("length")
        self._places = program.places.view("place")

    def send(self, activity: Activity) -> None:
        """Move the head to the next node that can delay it, or to the end of the route."""
        action = activity.action
        if self._given_head_ns[action] >= 0:
            activity.now_ns += self._given_head_ns[action]
            self._clock.resume(activity, _ARRIVE)
            return
        start, length = self._route_start[self._route[action]], self._route_length[self._route[action]]
        travel_ns = 0.0
        while activity.position < length:
            place = self._places[start + activity.position]
            if activity.position % 2 == 0 and self._scheduler.can_delay[place]:
                break
            travel_ns += self._head_ns[place]
            activity.position += 1
        activity.now_ns += travel_ns
        if activity.position < length:
            self._scheduler.visit_node(activity)
        else:
            self._clock.resume(activity, _ARRIVE)

    def resume(self, activity: Activity) -> None:
        if activity.stage == _ARRIVE:
            self._arrive(activity, activity.action)
        else:
            self._start_drain(activity, activity.action)

    def next_event_ns(self) -> float:
        return self._sharing.next_end_ns()

    def begin_tick(self) -> None:
        while self._clock.tick_of(self._sharing.next_end_ns()) <= self._clock.tick:
            self._end_drain(self._sharing.pop_ended())

    def end_tick(self) -> int:
        if self._changed_ns < 0:
            return 0
        changed_ns, self._changed_ns = self._changed_ns, -1.0
        return self._sharing.share(changed_ns)

    def loads(self) -> Loads:
        place, time_ns, load_gbs = self._sharing.final_loads()
        place = place.astype(np.min_scalar_type(len(self._bw_gbs)))  # numpy sorts 16-bit integers far faster
        order = np.argsort(place, kind="stable")
        return Loads(place[order].astype(np.int64), time_ns[order], load_gbs[order], self._sharing.averaged_from_ns)

    def _arrive(self, activity: Activity, action: int) -> None:
        """Start draining the payload, once the source's `live_transfers` allows one more on the first two links."""
        if self._drained_bytes[action] == 0:
            self._scheduler.finish(activity)
            return
        start = self._route_start[self._route[action]]
        activity.position = self._route_length[self._route[action]]
        source = self._places[start]
        if self._limits_live[source]:
            first_places = tuple([self._places[start + step] for step in range(min(activity.position, 4))])
            queue = activity.held = self._live_queues[first_places]
            if not queue.acquire(activity, _DRAIN):
                return
        self._start_drain(activity, action)

    def _start_drain(self, activity: Activity, action: int) -> None:
        drain = Drain(
            activity, activity.order, self._drained_bytes[action], self._narrowest_gbs[action], activity.now_ns
        )
        if self._extras[action] >= 0:
            for place, weight in self._program.weighted_places[self._extras[action]]:
                self._sharing.add(drain, place, weight)
        else:
            start = self._route_start[self._route[action]]
            for step in range(self._route_length[self._route[action]]):
                place = self._places[start + step]
                if self._bw_gbs[place] < _NEVER:
                    self._sharing.add(drain, place, 1.0)
        self._changed_ns = max(self._changed_ns, activity.now_ns)

    def _end_drain(self, drain: Drain) -> None:
        activity: Activity = drain.owner
        activity.now_ns = drain.key
        use: Use
        for use in drain.losses:
            activity.wait(_SHARING, use.place.order, use.lost_ns)
        drain.losses.clear()
        self._changed_ns = max(self._changed_ns, drain.key)
        activity.release()
        self._scheduler.finish(activity)
