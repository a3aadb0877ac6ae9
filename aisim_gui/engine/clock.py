"""The simulation's clock, on simpy, and the activities and queues that wait on it. Compiled module.

Time is counted in whole ticks of 1e-6 ns. Within a tick, activities resume by priority and then in workload order.
Each activity carries its exact time, which is never rounded. Ticks run inside simpy events, and consecutive ticks share
one event until a simpy process is due.
"""

from collections.abc import Callable, Generator
from typing import Any

import simpy

from aisim_gui.engine.heap import Heap, Ranked
from aisim_gui.fabric.graph import TICKS_PER_NS

_TICKS_PER_NS = float(TICKS_PER_NS)
_NEVER = float("inf")
_FIRST_WHOLE_FLOAT = 2.0**52  # every float from here up is a whole number


class Activity(Ranked):
    """A task in progress.

    `stage` says what the task does next, and `now_ns` when. `position` is an index into its route. `held` is the queue
    whose server it holds or is waiting for. `granted_by` is a queue that has passed it a server, until it resumes.
    Some tasks need a server of each of several `queues`, and have asked the first `asked` of them.
    """

    task: int
    action: int
    stage: int
    priority: int
    position: int
    now_ns: float
    held: "Queue | None"
    granted_by: "Queue | None"
    queues: "list[Queue]"
    asked: int
    left_bytes: float
    delays: list[tuple[int, int, int, float]] | None  # position, cause, place and ns

    def wait(self, cause: int, place: int, wait_ns: float) -> None:
        """Record a wait at a place. The caller advances `now_ns`."""
        if self.delays is None:
            self.delays = []
        self.delays.append((self.position, cause, place, wait_ns))

    def release(self) -> None:
        """Return the server that the activity holds, if any."""
        queue = self.held
        if queue is not None:
            self.held = None
            queue.release(self.now_ns)

    def acquire_all(self, stage: int) -> bool:
        """Take a server of each of `queues` in turn, and keep them. Return False to resume at `stage` and ask again."""
        while self.asked < len(self.queues):
            queue = self.queues[self.asked]
            self.asked += 1
            if not queue.acquire(self, stage):
                return False
        return True

    def release_all_but(self, kept: int) -> None:
        """Return the servers of `queues`, except for the first `kept`."""
        while self.asked > kept:
            self.asked -= 1
            queue = self.queues[self.asked]
            queue.release(self.now_ns)


class _Ticket(Ranked):
    """An activity's place among the alarms, by its tick, or in a queue, by its priority. Ties go to the earlier."""

    activity: Activity


def _ticket_for(activity: Activity, order: int) -> _Ticket:
    ticket = _Ticket.__new__(_Ticket)
    ticket.slot, ticket.order, ticket.activity = -1, order, activity
    return ticket


class Clock:
    """A clock that puts the activities that are due in `ready`, as each tick begins."""

    def __init__(self) -> None:
        self._environment = simpy.Environment()
        self.ready = Heap()
        self.tick = -1.0  # -1 between ticks
        self.now = 0.0  # the latest tick that has been reached
        self.process_tick = _NEVER  # when a simpy process is next due
        self._alarms = Heap()
        self._alarms_set = 0
        self._is_unfinished = False

    def tick_of(self, time_ns: float) -> float:
        """Round a time to a tick. The result is a float, because a long run would overflow a C integer."""
        ticks = time_ns * _TICKS_PER_NS
        return ticks if ticks >= _FIRST_WHOLE_FLOAT else (ticks + _FIRST_WHOLE_FLOAT) - _FIRST_WHOLE_FLOAT

    def resume(self, activity: Activity, stage: int) -> None:
        """Schedule the activity to continue with `stage` at its `now_ns`, or in this tick if that has passed."""
        activity.stage = stage
        tick = self.tick_of(activity.now_ns)
        if tick <= self.tick:
            self.ready.put(activity, -activity.priority)
        else:
            self._alarms.put(_ticket_for(activity, self._alarms_set), max(tick, self.now))
            self._alarms_set += 1

    def start_process(self, process: Callable[[simpy.Environment], Generator[simpy.Event, None, None]]) -> None:
        """Start a simpy process. Its events come before any tick at the same time."""
        self._environment.process(process(self._environment))
        self.process_tick = self.now

    def next_tick(self) -> float:
        """Return the tick at which an activity or a process is next due, or infinity."""
        return min(self.now if self._is_unfinished else self._alarms.least_key, self.process_tick)

    def run_process(self) -> None:
        """Run the simpy event that is due at `process_tick`."""
        self.now = self.process_tick
        try:
            self._environment.step()
        finally:
            self.process_tick = max(float(self._environment.peek()), self.now)

    def run_event(self, tick: float, callback: Callable[[simpy.Event], None]) -> None:
        """Call back from a simpy event whose value is `tick`, which must come before `process_tick`."""
        delay: Any = max(int(tick) - self._environment.now, 0)
        simpy.Timeout(self._environment, delay, tick).callbacks.append(callback)
        self._environment.step()

    def begin_tick(self, tick: float) -> None:
        self.tick = self.now = tick
        while self._alarms.least_key <= tick:
            alarm: _Ticket = self._alarms.pop()
            self.ready.put(alarm.activity, -alarm.activity.priority)

    def end_tick(self, is_finished: bool) -> None:
        """Leave the tick. An unfinished tick is due again."""
        self.tick, self._is_unfinished = -1.0, not is_finished


class Queue:
    """A queue for a node's servers, such as its channels or slots. It serves by priority, and then by arrival."""

    def __init__(self, clock: Clock, cause: int, node: int, servers: int) -> None:
        self._clock = clock
        self._cause, self._node, self._free = cause, node, servers
        self._waiting = Heap()
        self._arrivals = 0
        self._granted: list[_Ticket] = []  # those that were passed a server in `_granted_tick`
        self._granted_tick = -1.0

    def acquire(self, activity: Activity, stage: int) -> bool:
        """Take a server and return True. If none is free, return False; the activity resumes at `stage` later."""
        activity.stage = stage
        if self._free:
            self._free -= 1
            return True
        if self._granted_tick == self._clock.tick and self._take_back(activity.priority):
            return True
        self._waiting.put(_ticket_for(activity, self._arrivals), -activity.priority)
        self._arrivals += 1
        return False

    def release(self, now_ns: float) -> None:
        if not self._waiting.size:
            self._free += 1
            return
        if self._granted_tick != self._clock.tick:
            self._granted_tick = self._clock.tick
            self._granted.clear()
        ticket: _Ticket = self._waiting.pop()
        self._granted.append(ticket)
        activity = ticket.activity
        activity.granted_by = self
        if now_ns > activity.now_ns:
            activity.wait(self._cause, self._node, now_ns - activity.now_ns)
            activity.now_ns = now_ns
        self._clock.resume(activity, activity.stage)

    def _take_back(self, priority: int) -> bool:
        """Take back a server that has just been passed to a lower priority, since both wanted it at the same time."""
        if not self._granted:
            return False
        ticket: _Ticket = self._granted[len(self._granted) - 1]
        loser = ticket.activity
        if loser.priority >= priority or loser.granted_by is not self or loser.slot < 0:
            return False
        self._clock.ready.remove(loser)
        loser.granted_by = None
        self._waiting.put(self._granted.pop(), ticket.key)
        return True
