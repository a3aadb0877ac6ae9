"""Order in time, on simpy. Part of the kernel.

simpy's time is whole ticks of 1e-6 ns, and all that happens in one tick is one simpy event. Within it, activities act
in workload order. Exact times travel with each activity, and are never rounded.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import simpy

from aisim_gui.fabric.graph import TICKS_PER_NS
from aisim_gui.fabric.routing.heap import Heap, Ranked

_TICKS_PER_NS = float(TICKS_PER_NS)
_NO_FRACTIONS = 2.0**52  # floats from here up are whole


class Activity(Ranked):
    """A task under way. `stage` is what it does next, `now_ns` when, and `position` where on its route."""

    task: int
    stage: int
    position: int
    now_ns: float
    held: "Queue | None"
    delays: list[tuple[int, int, int, float]] | None  # position, cause, place and ns

    def wait(self, cause: int, place: int, wait_ns: float) -> None:
        if self.delays is None:
            self.delays = []
        self.delays.append((self.position, cause, place, wait_ns))


class Clock:
    """Calls `on_tick` at each tick that was asked for, with the activities of that tick in `ready`."""

    def __init__(self, on_tick: Callable[[], None]) -> None:
        self.environment = simpy.Environment()
        self.ready = Heap()
        self.tick = -1.0  # between ticks, none
        self._on_tick = on_tick
        self._waking: dict[int, list[Activity]] = {}
        self._wake = self.wake

    def tick_of(self, time_ns: float) -> float:
        """As `ticks`, but a float, since a long run passes what a C integer holds."""
        ticks = time_ns * _TICKS_PER_NS
        return ticks if ticks >= _NO_FRACTIONS else (ticks + _NO_FRACTIONS) - _NO_FRACTIONS

    def resume(self, activity: Activity, stage: int) -> None:
        """Have the activity go on with this stage at its own time, or now if that has passed."""
        activity.stage = stage
        tick = self.tick_of(activity.now_ns)
        if tick <= self.tick:
            self.ready.put(activity, 0.0)
        else:
            self.ask_for(tick).append(activity)

    def ask_for(self, tick: float) -> list[Activity]:
        now: Any = self.environment.now
        when: Any = max(int(tick), now)
        activities = self._waking.get(when)
        if activities is None:
            activities = self._waking[when] = []
            simpy.Timeout(self.environment, when - now, when).callbacks.append(self._wake)
        return activities

    def wake(self, event: simpy.Event) -> None:
        when: Any = event.value
        for activity in self._waking.pop(when):
            self.ready.put(activity, 0.0)
        self.tick = float(when)
        try:
            self._on_tick()
        except BaseException:
            self.ask_for(self.tick)  # a user's component has failed, and the others can still go on
            raise
        finally:
            self.tick = -1.0


class Queue:
    """A number of servers at a node, first come first served."""

    def __init__(self, clock: Clock, cause: int, node: int, servers: int) -> None:
        self._clock = clock
        self._cause, self._node, self._free = cause, node, servers
        self._waiting: deque[Activity] = deque()

    def take(self, activity: Activity, stage: int) -> bool:
        """Whether a server was free. If not, the activity goes on with `stage` once one is handed to it."""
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
