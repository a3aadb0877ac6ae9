"""The queues that enforce a node's `live_transfers`."""

from aisim_gui.engine.clock import Queue
from aisim_gui.engine.scheduler import Scheduler
from aisim_gui.engine.trace import Cause


class LiveQueues(dict[tuple[int, ...], Queue]):
    """A queue for each distinct start of a route, keyed by its first four places: so, by its first two links."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def __missing__(self, first_places: tuple[int, ...]) -> Queue:
        servers = self._scheduler.components[first_places[0]].node.spec.live_transfers or 0
        queue = self[first_places] = Queue(self._scheduler.clock, Cause.LIVE_LIMIT, first_places[0], servers)
        return queue
