"""The timing model: carrying out a program's tasks on a fabric's channels, slots and bandwidth. Part of the kernel."""

from typing import Any

import numpy as np

from aisim_gui.engine.clock import Activity, Clock, Queue
from aisim_gui.engine.components import Component
from aisim_gui.engine.flow.max_min import Use
from aisim_gui.engine.flow.sharing import Drain, Sharing
from aisim_gui.engine.program import Program
from aisim_gui.engine.task_tracker import TaskTracker
from aisim_gui.engine.trace import Cause
from aisim_gui.fabric.graph import Fabric

_NEVER = float("inf")
# What an activity does next.
_ASK_CHANNEL, _SET_OUT, _ASK_SLOT, _BE_SERVED, _LEAVE_NODE, _ARRIVE, _DRAIN = 0, 1, 2, 3, 4, 5, 6
_SHARING = int(Cause.SHARING)


class FlowEngine:
    def __init__(self, fabric: Fabric, components: list[Component], program: Program, with_loads: bool) -> None:
        self.clock = Clock(self.on_tick)
        self.sharing = Sharing(fabric.bw_gbs, with_loads)
        self.progression = TaskTracker(program, self.clock)
        self._program = program
        self._components = components
        self._queues: dict[Any, Queue] = {}
        self._changed_ns = -1.0  # the latest start or end of a drain in this tick
        self._head_ns: Any = np.array(fabric.head_ns, dtype=np.float64).data
        self._bw_gbs: Any = np.array(fabric.bw_gbs, dtype=np.float64).data
        stalls = [type(component).stall_ns is not Component.stall_ns for component in components]
        # Only a node at which a head can be held up costs an event.
        stops = [
            stall or component.node.spec.slots is not None for stall, component in zip(stalls, components, strict=True)
        ]
        self._stalls: Any = np.array(stalls, dtype=np.intc).data
        self._stops: Any = np.array(stops, dtype=np.intc).data
        live = [component.node.spec.live_transfers is not None for component in components]
        self._limits_live: Any = np.array(live, dtype=np.intc).data

    def bind(self) -> None:
        """Look at the program again, after it has grown."""
        self.progression.bind()
        actions, program = self._program.actions, self._program
        self._route, self._extras = actions.view("route"), actions.view("extras")
        self._takes, self._gives = actions.view("takes"), actions.view("gives")
        self._continues, self._computes = actions.view("continues"), actions.view("computes")
        self._given_head_ns, self._work_ns = actions.view("head_ns"), actions.view("work_ns")
        self._drained_bytes, self._narrowest_gbs = actions.view("drained_bytes"), actions.view("narrowest_gbs")
        self._route_start, self._route_length = program.routes.view("start"), program.routes.view("length")
        self._places = program.places.view("place")

    def start(self, tasks: list[int]) -> None:
        self.progression.startable.extend(tasks)
        self._start_startable()

    def advance(self, work: int) -> bool:
        """Run until about this many events, tasks and changes of rate have gone by. False if nothing is left."""
        peek, step = self.clock.environment.peek, self.clock.environment.step
        work += self.sharing.work + self.progression.ended
        while self.sharing.work + self.progression.ended < work:
            # Asked for only when it is next, since most changes move it, and simpy cannot withdraw an event.
            end_tick, next_tick = self.clock.tick_of(self.sharing.next_end_ns()), float(peek())
            if end_tick < next_tick:
                self.clock.ask_for(end_tick)
            elif next_tick == _NEVER:
                return False
            step()
            work -= 1
        return True

    def on_tick(self) -> None:
        """Drains end, then activities act in order, and then bandwidth is shared out once."""
        while self.clock.tick_of(self.sharing.next_end_ns()) <= self.clock.tick:
            self._drained(self.sharing.next_ended())
        while self.clock.ready.items:
            self._act(self.clock.ready.pop())
        if self._changed_ns >= 0:
            self.sharing.share(self._changed_ns)
            self._changed_ns = -1.0

    def _start_startable(self) -> None:
        progression = self.progression
        while progression.startable:
            task = progression.startable.pop()
            action, start_ns, held_by = progression.action[task], progression.begin(task), progression.held_by[task]
            if self._route[action] < 0 and self._takes[action] < 0 and self.clock.tick_of(start_ns) <= self.clock.tick:
                self._end(task, start_ns)  # a join, whose followers must not lose their turn in this tick
                continue
            activity = Activity.__new__(Activity)
            activity.slot, activity.order = -1, progression.order_of(task)
            activity.task, activity.position, activity.now_ns = task, 0, start_ns
            activity.held = activity.delays = None
            if held_by >= 0 and self._route[progression.action[held_by]] < 0:
                self._share_channel_wait(activity, held_by)
            if self._takes[action] >= 0:
                self.clock.resume(activity, _ASK_CHANNEL)
            else:
                self._set_out(activity, action)

    def _share_channel_wait(self, activity: Activity, join: int) -> None:
        """Transfers that hold one channel together have all waited for it."""
        progression = self.progression
        node = self._takes[progression.action[join]]
        if node >= 0 and progression.end_ns[join] > progression.start_ns[join]:
            activity.wait(Cause.CHANNEL, node, progression.end_ns[join] - progression.start_ns[join])
            progression.start_ns[activity.task] = progression.start_ns[join]

    def _act(self, activity: Activity) -> None:
        action, stage = self.progression.action[activity.task], activity.stage
        if stage == _ARRIVE:
            self._arrive(activity, action)
        elif stage == _ASK_CHANNEL:
            if self._channels(self._takes[action]).take(activity, _SET_OUT):
                self._set_out(activity, action)
        elif stage == _SET_OUT:
            self._set_out(activity, action)
        elif stage == _ASK_SLOT:
            self._ask_slot(activity, action)
        elif stage == _BE_SERVED:
            self._serve(activity, action)
        elif stage == _LEAVE_NODE:
            _release(activity)
            activity.position += 1
            self._travel(activity, action)
        else:
            self._drain(activity, action)

    def _set_out(self, activity: Activity, action: int) -> None:
        if self._computes[action]:
            self.clock.resume(activity, _ASK_SLOT)
        elif self._route[action] < 0:
            self.clock.resume(activity, _ARRIVE)
        elif self._given_head_ns[action] >= 0:
            activity.now_ns += self._given_head_ns[action]
            self.clock.resume(activity, _ARRIVE)
        else:
            activity.position = self._continues[action]
            self._travel(activity, action)

    def _travel(self, activity: Activity, action: int) -> None:
        """Take the head on to the next node that can hold it up, or to the end."""
        start, length = self._route_start[self._route[action]], self._route_length[self._route[action]]
        travel_ns = 0.0
        while activity.position < length:
            place = self._places[start + activity.position]
            if activity.position % 2 == 0 and self._stops[place]:
                break
            travel_ns += self._head_ns[place]
            activity.position += 1
        activity.now_ns += travel_ns
        self.clock.resume(activity, _ASK_SLOT if activity.position < length else _ARRIVE)

    def _ask_slot(self, activity: Activity, action: int) -> None:
        node = self._places[self._route_start[self._route[action]] + activity.position]
        key = -1 - node if self._computes[action] else 2 * node
        queue = self._queues.get(key)
        if queue is None:
            # A compute unit runs one kernel at a time unless it has more slots; other nodes are pipelined.
            servers = self._components[node].node.spec.slots or self._computes[action]
            if servers:
                cause = Cause.COMPUTE_BUSY if self._computes[action] else Cause.SLOT
                queue = self._queues[key] = Queue(self.clock, cause, node, servers)
        activity.held = queue
        if queue is None or queue.take(activity, _BE_SERVED):
            self._serve(activity, action)

    def _serve(self, activity: Activity, action: int) -> None:
        node = self._places[self._route_start[self._route[action]] + activity.position]
        if self._stalls[node]:
            component = self._components[node]
            stall_ns = float(component.stall_ns(activity.now_ns, int(self._program.actions.rows["nbytes"][action])))
            if not 0 <= stall_ns < _NEVER:
                name = type(component).__name__
                raise ValueError(f"{name}.stall_ns gave {stall_ns}; it must be finite, and not negative")
            if stall_ns:
                activity.wait(Cause.STALL, node, stall_ns)
                activity.now_ns += stall_ns
        activity.now_ns += self._head_ns[node] + (self._work_ns[action] if self._computes[action] else 0.0)
        self.clock.resume(activity, _LEAVE_NODE)

    def _arrive(self, activity: Activity, action: int) -> None:
        if self._drained_bytes[action] == 0:
            self._finish(activity)
            return
        start = self._route_start[self._route[action]]
        activity.position = self._route_length[self._route[action]]
        source = self._places[start]
        if self._limits_live[source]:
            way_out = tuple([self._places[start + step] for step in range(min(activity.position, 4))])
            if way_out not in self._queues:
                servers = self._components[source].node.spec.live_transfers or 0
                self._queues[way_out] = Queue(self.clock, Cause.LIVE_LIMIT, source, servers)
            queue = activity.held = self._queues[way_out]
            if not queue.take(activity, _DRAIN):
                return
        self._drain(activity, action)

    def _drain(self, activity: Activity, action: int) -> None:
        drain = Drain(
            activity, activity.order, self._drained_bytes[action], self._narrowest_gbs[action], activity.now_ns
        )
        if self._extras[action] >= 0:
            for place, weight in self._program.weighted_places[self._extras[action]]:
                self.sharing.add(drain, place, weight)
        else:
            start = self._route_start[self._route[action]]
            for step in range(self._route_length[self._route[action]]):
                place = self._places[start + step]
                if self._bw_gbs[place] < _NEVER:
                    self.sharing.add(drain, place, 1.0)
        self._changed_ns = max(self._changed_ns, activity.now_ns)

    def _drained(self, drain: Drain) -> None:
        activity: Activity = drain.owner
        activity.now_ns = drain.key
        use: Use
        for use in drain.losses:
            activity.wait(_SHARING, use.place.order, use.lost_ns)
        drain.losses.clear()
        self._changed_ns = max(self._changed_ns, drain.key)
        _release(activity)
        self._finish(activity)

    def _finish(self, activity: Activity) -> None:
        if self._route[self.progression.action[activity.task]] >= 0:
            self.progression.note_delays(activity)
        self._end(activity.task, activity.now_ns)
        self._start_startable()

    def _end(self, task: int, end_ns: float) -> None:
        node = self._gives[self.progression.action[task]]
        if node >= 0:
            self._channels(node).release(end_ns)
        self.progression.end(task, end_ns)

    def _channels(self, node: int) -> Queue:
        queue = self._queues.get(2 * node + 1)
        if queue is None:
            servers = self._components[node].node.spec.channels or 0
            queue = self._queues[2 * node + 1] = Queue(self.clock, Cause.CHANNEL, node, servers)
        return queue


def _release(activity: Activity) -> None:
    queue = activity.held
    if queue is not None:
        activity.held = None
        queue.release(activity.now_ns)
