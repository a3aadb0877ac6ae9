"""A payload that drains at its fair rate, and the time that it loses at each place. Compiled module."""

from typing import Any

from aisim_gui.engine.flow.max_min import Flow, Use

_NEVER = float("inf")
_TOLERANCE = 1e-9


class Drain(Flow):
    """A payload that is draining.

    Its heap key is its end time at the current rate. `losses` lists the places where it lost time, earliest first.
    """

    def __init__(
        self, owner: Any, order: int, priority: int, nbytes: float, narrowest_gbs: float, start_ns: float
    ) -> None:
        self.slot, self.order, self.priority = -1, order, priority
        self.first_use = self.last_use = None
        self.rate_gbs, self.changed, self.bottlenecks_moved = _NEVER, False, True
        self.owner = owner
        self.losses: list[Use] = []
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
        lost_ns = self._unblamed_ns / self._bottlenecks if self._bottlenecks else 0.0
        self._unblamed_ns, self._bottlenecks, self.bottlenecks_moved = 0.0, 0, False
        use = self.first_use
        while use is not None:
            if use.blamed and lost_ns > 0:
                if use.lost_ns == 0:
                    self.losses.append(use)
                use.lost_ns += lost_ns
            if use.blamed != use.on_top:
                use.blamed, self.steady_changes = use.on_top, 0
            self._bottlenecks += use.blamed
            use = use.next_of_flow

    def crowd(self) -> int:
        """Return the number of payloads that the drain's first bottleneck holds."""
        use = self.first_use
        while use is not None and not use.on_top:
            use = use.next_of_flow
        return 0 if use is None else use.place.top_count

    def take_new_rate(self, now_ns: float) -> float:
        """Switch to `rate_gbs`, and return the new end time."""
        self.drain_until(now_ns)
        if self.bottlenecks_moved:
            self.blame()
        self._draining_gbs = self.rate_gbs
        self.steady_changes += 1
        return self.since_ns + self.left_bytes / self.rate_gbs if self.rate_gbs > 0 else _NEVER
