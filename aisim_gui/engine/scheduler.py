"""The event loop, and the part of the timing model that all engines share. Compiled module."""

from typing import Any

import numpy as np
import simpy

from aisim_gui.engine.clock import Activity, Clock, Queue
from aisim_gui.engine.components import Component
from aisim_gui.engine.interface import Engine
from aisim_gui.engine.program import UNQUEUED, Program
from aisim_gui.engine.task_tracker import TaskTracker
from aisim_gui.engine.trace import Cause
from aisim_gui.fabric.graph import Fabric

_NEVER = float("inf")
# The stages that the scheduler handles. Stages from 0 up belong to the engine.
_ACQUIRE_CHANNEL, _ACQUIRE_ISSUER, _ISSUE, _FREE_SERVER = -1, -2, -3, -4
_ACQUIRE_SLOT, _SERVE, _LEAVE_NODE, _FINISH = -5, -6, -7, -8
_AWAIT_PATH, _RESERVE_PATH, _FREE_PATH = -9, -10, -11


class Scheduler:
    """Starts tasks once their dependencies have ended, and hands the transfers to `engine`, which the owner sets.

    It runs joins, computations and the queues for channels, issuers, slots and multicast paths itself.
    """

    engine: Engine

    def __init__(
        self, fabric: Fabric, components: list[Component], program: Program, clock: Clock, tracker: TaskTracker
    ) -> None:
        self.fabric, self.components, self.program = fabric, components, program
        self.clock, self._tracker = clock, tracker
        self._queues: dict[int, Queue] = {}
        self._issuers: dict[int, Queue] = {}
        self._paths: dict[int, Queue] = {}
        self._join_delays: dict[int, list[tuple[int, int, int, float]]] = {}  # by task
        self._work_left = 0
        self._overhead_ns: Any = np.array(fabric.head_ns[: len(fabric.nodes)], dtype=np.float64).data
        stalls = [type(component).stall_ns is not Component.stall_ns for component in components]
        has_slots = [component.node.spec.slots is not None for component in components]
        self._stalls: Any = np.array(stalls, dtype=np.intc).data
        # For each node, whether a transfer's head can be delayed there. Only these nodes need `visit_node`.
        self.can_delay: Any = np.logical_or(stalls, has_slots).astype(np.intc).data

    def bind(self) -> None:
        """Refresh the views of the program's tables, which have just grown."""
        actions, program = self.program.actions, self.program
        self._route, self._takes, self._gives = actions.view("route"), actions.view("takes"), actions.view("gives")
        self._continues, self._computes = actions.view("continues"), actions.view("computes")
        self._work_ns, self._reserves = actions.view("work_ns"), actions.view("reserves")
        self._zero_load_ns = actions.view("zero_load_ns")
        self._issuer, self._issue_ns = actions.view("issuer"), actions.view("issue_ns")
        self._route_start, self._places = program.routes.view("start"), program.places.view("place")
        self._tracker.bind()
        self.engine.bind()

    def start(self, tasks: list[int]) -> None:
        """Start tasks that wait for no other task."""
        self._tracker.startable.extend(tasks)
        self._start_startable()

    def advance(self, work: int) -> bool:
        """Run for about `work` ticks, ended tasks and engine steps. Return False if nothing is left to do."""
        self._work_left = work
        while self._work_left > 0:
            tick = self._next_tick()
            if tick < self.clock.process_tick:
                self.clock.run_event(tick, self._run_ticks)
            elif tick == _NEVER:
                return False
            else:
                self.clock.run_process()
                self._work_left -= 1
        return True

    def _next_tick(self) -> float:
        engine_tick = self.clock.tick_of(self.engine.next_event_ns())
        return max(min(engine_tick, self.clock.next_tick()), self.clock.now)

    def _run_ticks(self, event: simpy.Event) -> None:
        """Run ticks from the event's own, until a process is due or the work is done."""
        tick: Any = event.value
        while tick < self.clock.process_tick:
            self._run_tick(tick)
            tick = self._next_tick() if self._work_left > 0 else _NEVER

    def _run_tick(self, tick: float) -> None:
        """Resume the activities that are due, in workload order, between the engine's begin_tick and end_tick."""
        ended, is_finished = self._tracker.ended, False
        self.clock.begin_tick(tick)
        try:
            self.engine.begin_tick()
            while self.clock.ready.size:
                self._resume(self.clock.ready.pop())
            self._work_left -= 1 + self.engine.end_tick() + self._tracker.ended - ended
            is_finished = True
        finally:  # if a user's component raises, the tick's other activities can still run
            self.clock.end_tick(is_finished)

    def visit_node(self, activity: Activity) -> None:
        """Take a transfer's head through the node at its position: wait for a slot, stall, and pay the overhead.

        The transfer then returns to `Engine.send`, at the next position.
        """
        self.clock.resume(activity, _ACQUIRE_SLOT)

    def finish(self, activity: Activity) -> None:
        """End the activity's task at `activity.now_ns`, and start the tasks that waited only for it."""
        if self._route[activity.action] >= 0:
            self._tracker.record_delays(activity)
        elif activity.delays is not None:
            self._join_delays[activity.task] = activity.delays
        self._end(activity.task, activity.now_ns)
        self._start_startable()

    def finish_later(self, activity: Activity) -> None:
        """Do as `finish` when the clock reaches `activity.now_ns`, and return any server that the activity holds."""
        self.clock.resume(activity, _FINISH)

    def _start_startable(self) -> None:
        tracker = self._tracker
        while tracker.startable:
            task = tracker.startable.pop()
            action, start_ns, held_by = tracker.action[task], tracker.begin(task), tracker.held_by[task]
            queues = self._takes[action] >= 0 or self._issuer[action] >= 0
            if self._route[action] < 0 and not queues and self.clock.tick_of(start_ns) <= self.clock.tick:
                self._end(task, start_ns)  # a join ends at once, so that its successors keep their turn in this tick
                continue
            activity = Activity.__new__(Activity)
            activity.slot, activity.order = -1, tracker.order_of(task)
            activity.task, activity.action, activity.position, activity.now_ns = task, action, 0, start_ns
            activity.priority = tracker.priority_of(task)
            activity.held = activity.granted_by = activity.delays = None
            if held_by >= 0 and self._join_delays and held_by in self._join_delays:
                # Parallel transfers that share one command each show the waits of the join that stands for it.
                activity.delays = list(self._join_delays[held_by])
                tracker.start_ns[task] = tracker.start_ns[held_by]
            if queues:
                self.clock.resume(activity, _ACQUIRE_CHANNEL if self._takes[action] >= 0 else _ACQUIRE_ISSUER)
            else:
                self._dispatch(activity)

    def _resume(self, activity: Activity) -> None:
        stage, activity.granted_by = activity.stage, None
        if stage >= 0:
            self.engine.resume(activity)
        elif stage == _ACQUIRE_CHANNEL:
            if self._channels(self._takes[activity.action]).acquire(activity, _ACQUIRE_ISSUER):
                self._acquire_issuer(activity)
        elif stage == _ACQUIRE_ISSUER:
            self._acquire_issuer(activity)
        elif stage == _ISSUE:
            self._issue(activity)
        elif stage == _FREE_SERVER:
            activity.release()
        elif stage == _ACQUIRE_SLOT:
            self._acquire_slot(activity)
        elif stage == _SERVE:
            self._serve(activity)
        elif stage == _LEAVE_NODE:
            self._leave_node(activity)
        elif stage == _FINISH:
            activity.release()
            self.finish(activity)
        elif stage == _AWAIT_PATH:
            self._await_path(activity)
        elif stage == _RESERVE_PATH:
            self._reserve_path(activity)
        else:
            activity.release_all_but(1)
            self.finish(activity)

    def _acquire_issuer(self, activity: Activity) -> None:
        node = self._issuer[activity.action]
        if node < 0:
            self._dispatch(activity)
            return
        queue = self._issuers.get(node)
        if queue is None:
            queue = self._issuers[node] = Queue(self.clock, Cause.ISSUE, node, 1)
        if queue.acquire(activity, _ISSUE):
            self._issue(activity)

    def _issue(self, activity: Activity) -> None:
        """Let the command go at once. A separate activity keeps the issuer busy, so that the next command waits."""
        self.free_later(activity, self._issuers[self._issuer[activity.action]], self._issue_ns[activity.action])
        self._tracker.issues.put(activity.task)
        self._tracker.issues.put(activity.now_ns)
        self._dispatch(activity)

    def free_later(self, activity: Activity, queue: Queue, busy_ns: float) -> None:
        """Hand a server that the activity holds to a separate activity, which returns it after `busy_ns`."""
        busy = Activity.__new__(Activity)
        busy.slot, busy.order, busy.priority = -1, activity.order, activity.priority
        busy.now_ns, busy.held = activity.now_ns + busy_ns, queue
        self.clock.resume(busy, _FREE_SERVER)

    def _await_path(self, activity: Activity) -> None:
        """Queue a multicast at its source, and then for its links. All take those in one order, so none deadlocks."""
        route, links = self._route[activity.action], self.program.reservations[self._reserves[activity.action]][1]
        places = self.program.route(route)
        activity.queues = [self._path_queue(-1 - places[min(len(places) - 1, 1)], places[0])]
        for link in links:
            activity.queues.append(self._path_queue(link, link))
        activity.asked = 0
        self._reserve_path(activity)

    def _reserve_path(self, activity: Activity) -> None:
        if activity.acquire_all(_RESERVE_PATH):
            busy_ns = self.program.reservations[self._reserves[activity.action]][0]
            self.free_later(activity, activity.queues[0], busy_ns)
            activity.now_ns += self._zero_load_ns[activity.action]
            self.clock.resume(activity, _FREE_PATH)

    def _path_queue(self, key: int, place: int) -> Queue:
        queue = self._paths.get(key)
        if queue is None:
            queue = self._paths[key] = Queue(self.clock, Cause.MULTICAST_PATH, place, 1)
        return queue

    def _dispatch(self, activity: Activity) -> None:
        """Begin a computation, a join or a transfer whose command has been issued."""
        if self._computes[activity.action] == UNQUEUED:
            activity.now_ns += self._work_ns[activity.action]
            self.clock.resume(activity, _FINISH)
        elif self._computes[activity.action]:
            self.clock.resume(activity, _ACQUIRE_SLOT)
        elif self._route[activity.action] < 0:
            self.clock.resume(activity, _FINISH)
        elif self._reserves[activity.action] >= 0:
            self.clock.resume(activity, _AWAIT_PATH)
        else:
            activity.position = self._continues[activity.action]
            self.engine.send(activity)

    def _acquire_slot(self, activity: Activity) -> None:
        node, computes = self._node_of(activity), self._computes[activity.action]
        key = -1 - node if computes else 2 * node
        queue = self._queues.get(key)
        if queue is None:
            # Without `slots`, a compute unit runs one kernel at a time, and any other node is fully pipelined.
            servers = self.components[node].node.spec.slots or computes
            if servers:
                cause = Cause.COMPUTE_BUSY if computes else Cause.SLOT
                queue = self._queues[key] = Queue(self.clock, cause, node, servers)
        activity.held = queue
        if queue is None or queue.acquire(activity, _SERVE):
            self._serve(activity)

    def _serve(self, activity: Activity) -> None:
        node, action = self._node_of(activity), activity.action
        if self._stalls[node]:
            component = self.components[node]
            stall_ns = float(component.stall_ns(activity.now_ns, int(self.program.actions.rows["nbytes"][action])))
            if not 0 <= stall_ns < _NEVER:
                name = type(component).__name__
                raise ValueError(f"{name}.stall_ns gave {stall_ns}; it must be finite, and not negative")
            if stall_ns:
                activity.wait(Cause.STALL, node, stall_ns)
                activity.now_ns += stall_ns
        activity.now_ns += self._overhead_ns[node] + (self._work_ns[action] if self._computes[action] else 0.0)
        self.clock.resume(activity, _LEAVE_NODE)

    def _leave_node(self, activity: Activity) -> None:
        activity.release()
        activity.position += 1
        if self._computes[activity.action]:
            self.clock.resume(activity, _FINISH)
        else:
            self.engine.send(activity)

    def _node_of(self, activity: Activity) -> int:
        node: int = self._places[self._route_start[self._route[activity.action]] + activity.position]
        return node

    def _end(self, task: int, end_ns: float) -> None:
        node = self._gives[self._tracker.action[task]]
        if node >= 0:
            self._channels(node).release(end_ns)
        self._tracker.end(task, end_ns)

    def _channels(self, node: int) -> Queue:
        queue = self._queues.get(2 * node + 1)
        if queue is None:
            servers = self.components[node].node.spec.channels or 0
            queue = self._queues[2 * node + 1] = Queue(self.clock, Cause.CHANNEL, node, servers)
        return queue
