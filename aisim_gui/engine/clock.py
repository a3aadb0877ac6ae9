"""Order in time, on simpy.

simpy's time is whole ticks, and its priority is the position in the workload. So its own queue serves things that
happen at the same time (to 1e-6 ns) in workload order. Exact times travel with each activity, and are never rounded.
"""

import math
from collections import deque

import simpy
from simpy.events import EventPriority

from aisim_gui.fabric.graph import ticks

# Within a tick: drains end, then transactions act in order, and then bandwidth is shared out again.
FIRST = -1
LAST = 2**62
_AFTER_SIMPY_OWN_PRIORITIES = 3


class Clock(simpy.Environment):
    def at(self, time_ns: float, order: int) -> simpy.Event:
        """An event at `time_ns`, or now if that has passed."""
        event = simpy.Event(self)
        self.fire(event, time_ns, order)
        return event

    def fire(self, event: simpy.Event, time_ns: float, order: int) -> None:
        # As simpy's Timeout does, which offers no choice of priority.
        event._ok, event._value = True, time_ns
        priority = EventPriority(order + _AFTER_SIMPY_OWN_PRIORITIES)
        self.schedule(event, priority, max(ticks(time_ns) - self.now, 0))

    @property
    def idle(self) -> bool:
        return self.peek() == math.inf


class Queue:
    """A number of servers, first come first served."""

    def __init__(self, clock: Clock, servers: int) -> None:
        self._clock = clock
        self._free = servers
        self._waiting: deque[tuple[simpy.Event, int]] = deque()

    def take(self, order: int) -> simpy.Event | None:
        """None if a server was free. Otherwise an event whose value is the time at which one is handed over."""
        if self._free:
            self._free -= 1
            return None
        self._waiting.append((turn := simpy.Event(self._clock), order))
        return turn

    def release(self, now_ns: float) -> None:
        if self._waiting:
            turn, order = self._waiting.popleft()
            self._clock.fire(turn, now_ns, order)
        else:
            self._free += 1
