"""The interface that every engine implements. Compiled module."""

from typing import TYPE_CHECKING

from aisim_gui.engine.clock import Activity
from aisim_gui.engine.trace import Loads

if TYPE_CHECKING:
    from aisim_gui.engine.router_trace import RouterTrace


class Engine:
    """A model of how transfers move through the fabric. The `Scheduler` runs everything else, and calls these methods.

    An engine receives each transfer in `send`. It advances `activity.now_ns` to the transfer's end and then calls
    `Scheduler.finish`. Any time beyond the action's `zero_load_ns` must be reported with `activity.wait`, so that a
    transaction's waits sum to its actual time minus its formula.

    This is a base class, not a `typing.Protocol`, so that the scheduler calls a compiled engine at the speed of C.
    A subclass in plain Python works too. Only `send` and `loads` must be overridden.
    """

    def bind(self) -> None:
        """Refresh any views of the program's tables, which have just grown."""

    def send(self, activity: Activity) -> None:
        """Carry a transfer onward from `activity.position` on its route, starting at `activity.now_ns`.

        That time may lie ahead of the clock, so use `Clock.resume` before competing with other transfers.
        """
        raise NotImplementedError

    def resume(self, activity: Activity) -> None:
        """Continue an activity that the engine passed to `Clock.resume` with a stage of 0 or more."""
        raise NotImplementedError

    def next_event_ns(self) -> float:
        """Return the time at which the engine next needs a tick for events of its own, or infinity."""
        return float("inf")

    def begin_tick(self) -> None:
        """Handle the engine's own events that are due, before any activity resumes in this tick."""

    def end_tick(self) -> int:
        """React once to all that happened in this tick. Return the number of steps taken, to pace progress reports."""
        return 0

    def loads(self) -> Loads:
        """Return the load on each place over time. It is called after the last task has ended."""
        raise NotImplementedError

    def warning(self) -> str:
        """Return a sentence about anything that may go wrong with the transfers that have been added."""
        return ""

    def routers(self) -> "RouterTrace | None":
        """Return what happened inside the routers, if the engine models them. Its journeys name tasks, not legs."""
        return None
