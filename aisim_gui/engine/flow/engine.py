"""The flow engine: a transfer's head travels the route, and then its payload drains as a fluid. Compiled module."""

from typing import Any

import numpy as np

from aisim_gui.engine.clock import Activity
from aisim_gui.engine.controllers import controller_accounts
from aisim_gui.engine.flow.drain import Drain
from aisim_gui.engine.flow.link_turns import LinkTurns
from aisim_gui.engine.flow.sharing import Sharing
from aisim_gui.engine.interface import Engine
from aisim_gui.engine.live_queues import LiveQueues
from aisim_gui.engine.scheduler import Scheduler
from aisim_gui.engine.trace import Cause, Loads
from aisim_gui.fabric.graph import TICKS_PER_NS

_NEVER = float("inf")
_ARRIVE, _DRAIN, _TAKE_LINKS, _MOVE_REQUEST = 0, 1, 2, 3  # stages
_MAX_TURNS = 64  # a longer payload sends several packets in each turn on its links
_SHARING, _OUTSTANDING, _PACE = int(Cause.SHARING), int(Cause.OUTSTANDING), int(Cause.PACE)
_TICKS_PER_NS = float(TICKS_PER_NS)


class FlowEngine(Engine):
    """An engine in which the payloads that are draining share bandwidth max-min fairly.

    A node's `outstanding_bytes` is one more place to share, numbered after the fabric's. A payload uses it in
    proportion to its round trip. That is counted in ticks, because the solver needs weights of at least 1.
    """

    def __init__(self, scheduler: Scheduler, with_loads: bool) -> None:
        self._scheduler, self._clock, self._program = scheduler, scheduler.clock, scheduler.program
        fabric, self._place_count = scheduler.fabric, len(scheduler.fabric.bw_gbs)
        windows = [(each.node.spec.outstanding_bytes or 0) * _TICKS_PER_NS for each in scheduler.components]
        self._sharing = Sharing(fabric.bw_gbs + windows, self._place_count if with_loads else 0)
        account, cost = controller_accounts(fabric)
        self._account: Any = account.astype(np.intc).data
        self._cost: Any = cost.data
        self._has_controllers = bool(fabric.controller_ports)
        self._live_queues = LiveQueues(scheduler)
        self._link_turns = LinkTurns(scheduler)
        self._blocks, self._packet_bytes = self._link_turns.has_turns, fabric.topology.packet_bytes or _NEVER
        self._backs_up = self._link_turns.has_buffers
        self._changed_ns = -1.0  # the latest start or end of a drain in this tick
        self._head_ns: Any = np.array(scheduler.fabric.head_ns, dtype=np.float64).data
        self._bw_gbs: Any = np.array(scheduler.fabric.bw_gbs, dtype=np.float64).data
        limited = [component.node.spec.live_transfers is not None for component in scheduler.components]
        self._limits_live: Any = np.array(limited, dtype=np.intc).data

    def bind(self) -> None:
        actions, program = self._program.actions, self._program
        self._route, self._extras = actions.view("route"), actions.view("extras")
        self._given_head_ns = actions.view("head_ns")
        self._pace_at, self._pace_ns = actions.view("pace_at"), actions.view("pace_ns")
        self._continues, self._branches = actions.view("continues"), actions.view("branches")
        self._window, self._round_trip_ns = actions.view("window"), actions.view("round_trip_ns")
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
        elif activity.stage == _DRAIN:
            self._begin_payload(activity, activity.action)
        elif activity.stage == _TAKE_LINKS:
            self._take_turn(activity, activity.action)
        else:
            self._move_request(activity, activity.action)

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
        if self._pace_at[action] >= 0:  # a kernel's stream lasts the whole phase, and would hold a turn throughout
            activity.left_bytes = 0.0
            self._start_drain(activity, action, self._drained_bytes[action])
            return
        if self._backs_up and self._continues[action]:
            activity.queues, activity.asked = self._link_turns.of_request(activity.task, self._route[action]), 0
            if activity.queues:
                self._move_request(activity, action)
                return
        if self._limits_live[source]:
            first_places = tuple([self._places[start + step] for step in range(min(activity.position, 4))])
            queue = activity.held = self._live_queues[first_places]
            if not queue.acquire(activity, _DRAIN):
                return
        self._begin_payload(activity, action)

    def _move_request(self, activity: Activity, action: int) -> None:
        """Move a read's request from buffer to buffer, leaving each once it has room in the next.

        It then holds the source, until the answer has its turns and has had the time to leave.
        """
        while True:
            if activity.asked:
                activity.release()
                activity.held = activity.queues[activity.asked - 1]
            if activity.asked == len(activity.queues):
                break
            queue = activity.queues[activity.asked]
            activity.asked += 1
            if not queue.acquire(activity, _MOVE_REQUEST):
                return
        if activity.delays is not None:
            activity.delays = self._link_turns.blamed_on_source(activity.delays, self._route[action])
        self._begin_payload(activity, action)

    def _begin_payload(self, activity: Activity, action: int) -> None:
        activity.asked, activity.left_bytes = 0, 0.0
        if self._blocks and not self._branches[action]:
            activity.queues = self._link_turns[2 * self._route[action] + self._continues[action]]
            if activity.queues:
                activity.left_bytes = self._drained_bytes[action]
                self._take_turn(activity, action)
                return
        self._free_source(activity, action, self._drained_bytes[action])
        self._start_drain(activity, action, self._drained_bytes[action])

    def _take_turn(self, activity: Activity, action: int) -> None:
        """Drain the payload's next packet, once it holds a turn on each link that has turns."""
        if activity.acquire_all(_TAKE_LINKS):
            nbytes = max(self._packet_bytes, self._drained_bytes[action] / _MAX_TURNS)
            nbytes = min(nbytes, activity.left_bytes)
            activity.left_bytes -= nbytes
            self._free_source(activity, action, nbytes)
            self._start_drain(activity, action, nbytes)

    def _free_source(self, activity: Activity, action: int, nbytes: float) -> None:
        """Let the source take its next request after this answer's zero-load drain. Buffers absorb any slowdown."""
        if activity.held is not None and not self._limits_live[self._places[self._route_start[self._route[action]]]]:
            self._scheduler.free_later(activity, activity.held, nbytes / self._narrowest_gbs[action])
            activity.held = None

    def _start_drain(self, activity: Activity, action: int, nbytes: float) -> None:
        links = self._route_length[self._route[action]] // 2
        drain = self._sharing.start(nbytes, self._narrowest_gbs[action], activity.now_ns, links)
        drain.owner, drain.order, drain.priority = activity, activity.order, activity.priority
        if self._extras[action] >= 0:
            for place, weight in self._program.weighted_places[self._extras[action]]:
                self._sharing.add(drain, self._account[place], weight * self._cost[place])
        else:
            start = self._route_start[self._route[action]]
            for step in range(self._route_length[self._route[action]]):
                place = self._places[start + step]
                if self._bw_gbs[place] < _NEVER:
                    self._sharing.add(drain, self._account[place], self._cost[place])
        if self._window[action] >= 0:
            weight = self._round_trip_ns[action] * _TICKS_PER_NS
            self._sharing.add(drain, self._place_count + self._window[action], weight)
        if self._pace_at[action] >= 0:
            self._sharing.pace(drain, self._drained_bytes[action] / self._pace_ns[action])
        self._changed_ns = max(self._changed_ns, activity.now_ns)

    def _end_drain(self, drain: Drain) -> None:
        activity: Activity = drain.owner
        activity.now_ns = drain.key
        for loss in drain.losses or ():
            place, lost_ns = drain.place_of(loss), drain.lost_ns(loss)
            if place < 0:
                activity.wait(_PACE, self._pace_at[activity.action], lost_ns)
            elif place >= self._place_count:
                activity.wait(_OUTSTANDING, place - self._place_count, lost_ns)
            else:
                activity.wait(_SHARING, self._own_port(activity.action, place), lost_ns)
        self._sharing.forget(drain)
        self._changed_ns = max(self._changed_ns, drain.key)
        activity.release_all_but(0)
        if activity.left_bytes > 0:
            self._clock.resume(activity, _TAKE_LINKS)
            return
        activity.release()
        self._scheduler.finish(activity)

    def _own_port(self, action: int, account: int) -> int:
        """Return the place on the action's route whose account is kept at this place."""
        if self._has_controllers:
            start = self._route_start[self._route[action]]
            for step in range(self._route_length[self._route[action]]):
                place: int = self._places[start + step]
                if self._account[place] == account:
                    return place
        return account
