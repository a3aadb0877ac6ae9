"""The simulation's clock, on simpy, and the activities and queues that wait on it. Compiled module.

simpy counts time in whole ticks of 1e-6 ns, and each tick is one simpy event. Within a tick, activities resume in
workload order. Each activity carries its exact time, which is never rounded.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import simpy

from aisim_gui.fabric.graph import TICKS_PER_NS
from aisim_gui.fabric.routing.heap import Heap, Ranked

_TICKS_PER_NS = float(TICKS_PER_NS)
_FIRST_WHOLE_FLOAT = 2.0**52  # every float from here up is a whole number


class Activity(Ranked):
    """A task in progress.

    `stage` says what the task does next, and `now_ns` when. `position` is an index into its route. `held` is the queue
    whose server it holds or is waiting for.
    """

    task: int
    action: int
    stage: int
    position: int
    now_ns: float
    held: "Queue | None"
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


class Clock:
    """A clock that calls `on_tick` at each scheduled tick, with the activities that are due in `ready`."""

    on_tick: Callable[[], None]

    def __init__(self) -> None:
        self.environment = simpy.Environment()
        self.ready = Heap()
        self.tick = -1.0  # -1 between ticks
        self._due_at_tick: dict[int, list[Activity]] = {}
        self._wake = self.wake

    def tick_of(self, time_ns: float) -> float:
        """Round a time to a tick. The result is a float, because a long run would overflow a C integer."""
        ticks = time_ns * _TICKS_PER_NS
        return ticks if ticks >= _FIRST_WHOLE_FLOAT else (ticks + _FIRST_WHOLE_FLOAT) - _FIRST_WHOLE_FLOAT

    def resume(self, activity: Activity, stage: int) -> None:
        """Schedule the activity to continue with `stage` at its `now_ns`, or in this tick if that has passed."""
        activity.stage = stage
        tick = self.tick_of(activity.now_ns)
        if tick <= self.tick:
            self.ready.put(activity, 0.0)
        else:
            self.schedule(tick).append(activity)

    def schedule(self, tick: float) -> list[Activity]:
        """Make sure that the clock stops at this tick. Return the list of the activities that are due then."""
        now: Any = self.environment.now
        when: Any = max(int(tick), now)
        activities = self._due_at_tick.get(when)
        if activities is None:
            activities = self._due_at_tick[when] = []
            simpy.Timeout(self.environment, when - now, when).callbacks.append(self._wake)
        return activities

    def wake(self, event: simpy.Event) -> None:
        when: Any = event.value
        for activity in self._due_at_tick.pop(when):
            self.ready.put(activity, 0.0)
        self.tick = float(when)
        try:
            self.on_tick()
        except BaseException:
            self.schedule(self.tick)  # a user's component raised, and the tick's other activities can still run
            raise
        finally:
            self.tick = -1.0


class Queue:
    """A first-come, first-served queue for a node's servers, such as its channels or slots."""

    def __init__(self, clock: Clock, cause: int, node: int, servers: int) -> None:
        self._clock = clock
        self._cause, self._node, self._free = cause, node, servers
        self._waiting: deque[Activity] = deque()

    def acquire(self, activity: Activity, stage: int) -> bool:
        """Take a server and return True. If none is free, return False; the activity resumes at `stage` later."""
        activity.stage = stage
        if self._free:
            self._free -= 1
            return True
        self._waiting.append(activity)
        return False

    def release(self, now_ns: float) -> None:
        if not self._waiting:
            self._free += 1
            return
        activity = self._waiting.popleft()
        if now_ns > activity.now_ns:
            activity.wait(self._cause, self._node, now_ns - activity.now_ns)
            activity.now_ns = now_ns
        self._clock.resume(activity, activity.stage)
