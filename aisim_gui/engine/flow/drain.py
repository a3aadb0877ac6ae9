"""A payload that drains at its fair rate, and the time that it loses at each place. Compiled module."""

from typing import Any

from aisim_gui.engine.flow.flows import Flows
from aisim_gui.engine.heap import Ranked

_NEVER = float("inf")
_TOLERANCE = 1e-9


class Drain(Ranked):
    """A payload that is draining, as the row `flow` of the table of flows.

    Its heap key is its end time at the current rate. `losses` lists the uses at which it lost time, earliest first, as
    offsets from its first use.
    """

    owner: Any
    flow: int
    priority: int
    losses: list[int] | None

    def begin(self, flows: Flows, nbytes: float, narrowest_gbs: float, start_ns: float) -> None:
        self.slot, self._flows, self.losses = -1, flows, None
        self.left_bytes, self._narrowest_gbs, self.since_ns = nbytes, narrowest_gbs, start_ns
        self._draining_gbs, self._unblamed_ns = -1.0, 0.0  # it has no rate until the first sharing
        self._bottlenecks = 0
        self.steady_changes = 0  # of its rate, since its bottlenecks last moved

    def drain_until(self, now_ns: float) -> None:
        elapsed_ns = now_ns - self.since_ns
        if self._draining_gbs < 0 or elapsed_ns <= 0:
            return
        self.left_bytes = max(self.left_bytes - self._draining_gbs * elapsed_ns, 0.0)
        self.since_ns = now_ns
        if self._draining_gbs < self._narrowest_gbs * (1 - _TOLERANCE):
            self._unblamed_ns += elapsed_ns * (1 - self._draining_gbs / self._narrowest_gbs)

    def catch_up(self, now_ns: float, left_bytes: float) -> None:
        """Account for a time in which the payload drained down to `left_bytes`, at any rates."""
        elapsed_ns, left_bytes = now_ns - self.since_ns, max(left_bytes, 0.0)
        if elapsed_ns <= 0:
            return
        lost_ns = elapsed_ns - (self.left_bytes - left_bytes) / self._narrowest_gbs
        self.left_bytes, self.since_ns = left_bytes, now_ns
        if lost_ns > elapsed_ns * _TOLERANCE:
            self._unblamed_ns += lost_ns

    def blame(self) -> None:
        """Split the time lost so far among the previous bottlenecks, and record the current bottlenecks."""
        flows, lost_ns = self._flows, self._unblamed_ns / self._bottlenecks if self._bottlenecks else 0.0
        self._unblamed_ns, self._bottlenecks, flows.bottlenecks_moved[self.flow] = 0.0, 0, False
        for use in range(flows.start[self.flow], flows.end[self.flow]):
            if flows.blamed[use] and lost_ns > 0:
                if flows.lost_ns[use] == 0:
                    self.losses = self.losses or []
                    self.losses.append(use - flows.start[self.flow])
                flows.lost_ns[use] += lost_ns
            if flows.blamed[use] != flows.on_top[use]:
                flows.blamed[use], self.steady_changes = flows.on_top[use], 0
            self._bottlenecks += flows.blamed[use]

    def place_of(self, loss: int) -> int:
        """Return the number of the place of one of `losses`."""
        number: int = self._flows.places.number[self._flows.place[self._flows.start[self.flow] + loss]]
        return number

    def lost_ns(self, loss: int) -> float:
        lost_ns: float = self._flows.lost_ns[self._flows.start[self.flow] + loss]
        return lost_ns

    def crowd(self) -> int:
        """Return the number of payloads that the drain's first bottleneck holds."""
        flows = self._flows
        for use in range(flows.start[self.flow], flows.end[self.flow]):
            if flows.on_top[use]:
                count: int = flows.places.top_count[flows.place[use]]
                return count
        return 0

    def take_new_rate(self, now_ns: float) -> float:
        """Switch to the flow's rate, and return the new end time."""
        self.drain_until(now_ns)
        if self._flows.bottlenecks_moved[self.flow]:
            self.blame()
        self._draining_gbs = self._flows.rate_gbs[self.flow]
        self.steady_changes += 1
        return self.since_ns + self.left_bytes / self._draining_gbs if self._draining_gbs > 0 else _NEVER
