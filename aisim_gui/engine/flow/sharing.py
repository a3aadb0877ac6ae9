"""Payloads that drain at their fair rates. Compiled module.

It tracks when each payload ends, where it lost time, and the load on each place. It does not depend on simpy or on
topologies.
"""

from collections.abc import Sequence
from typing import Any

from aisim_gui.engine.flow.max_min import Flow, MaxMin, Place, Use
from aisim_gui.engine.rows import Rows
from aisim_gui.fabric.routing.heap import Heap

_NEVER = float("inf")
_TOLERANCE = 1e-9
# Beyond this many rows, loads are stored as means over short spans, so that a long run fits in memory.
EXACT_LOAD_ROWS = 2_000_000
_MIN_MEANS_PER_PLACE = 16.0


class Drain(Flow):
    """A payload that is draining.

    Its heap key is its end time at the current rate. `losses` lists the places where it lost time, earliest first.
    """

    def __init__(self, owner: Any, order: int, nbytes: float, narrowest_gbs: float, start_ns: float) -> None:
        self.slot, self.order = -1, order
        self.first_use = self.last_use = None
        self.rate_gbs, self.changed, self.bottlenecks_moved = _NEVER, False, True
        self.owner = owner
        self.losses: list[Use] = []
        self._left_bytes, self._narrowest_gbs, self._since_ns = nbytes, narrowest_gbs, start_ns
        self._draining_gbs = self._unblamed_ns = 0.0
        self._bottlenecks = 0

    def drain_until(self, now_ns: float) -> None:
        elapsed_ns = now_ns - self._since_ns
        if self._draining_gbs == 0 or elapsed_ns <= 0:
            return
        self._left_bytes = max(self._left_bytes - self._draining_gbs * elapsed_ns, 0.0)
        self._since_ns = now_ns
        if self._draining_gbs < self._narrowest_gbs * (1 - _TOLERANCE):
            self._unblamed_ns += elapsed_ns * (1 - self._draining_gbs / self._narrowest_gbs)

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
            use.blamed = use.on_top
            self._bottlenecks += use.blamed
            use = use.next_of_flow

    def take_new_rate(self, now_ns: float) -> float:
        """Switch to `rate_gbs`, and return the new end time."""
        self.drain_until(now_ns)
        if self.bottlenecks_moved:
            self.blame()
        self._draining_gbs = self.rate_gbs
        return self._since_ns + self._left_bytes / self.rate_gbs


class _MeteredPlace(Place):
    """A place whose load is recorded.

    It has carried `metered_gbs` since `metered_ns`. From `span_ns` to `metered_ns` it carried `span_bytes`, which are
    not written yet.
    """

    def __init__(self, number: int, bw_gbs: float) -> None:
        Place.__init__(self, number, bw_gbs)
        self.metered_gbs = self.span_bytes = 0.0
        self.metered_ns = self.span_ns = _NEVER


class Sharing:
    """The set of draining payloads. In each tick, call `add` and `pop_ended` as needed, and then `share` once."""

    def __init__(self, bw_gbs: Sequence[float], with_loads: bool) -> None:
        self._with_loads = with_loads
        self._exact_rows = EXACT_LOAD_ROWS
        self.averaged_from_ns = _NEVER
        self._bw_gbs = bw_gbs
        self._places: list[Any] = [None] * len(bw_gbs)
        self._used: list[_MeteredPlace] = []
        self._max_min = MaxMin()
        self._endings = Heap()
        self._loads = Rows(3)
        self._first_ns = _NEVER

    def add(self, drain: Drain, number: int, weight: float) -> None:
        """Add a place to those that the drain uses."""
        place: _MeteredPlace = self._places[number]
        if place is None:
            place = self._places[number] = _MeteredPlace(number, self._bw_gbs[number])
            self._used.append(place)
        self._max_min.attach(drain, place, weight)

    def next_end_ns(self) -> float:
        return self._endings.least_key()

    def pop_ended(self) -> Drain:
        drain: Drain = self._endings.pop()
        drain.drain_until(drain.key)
        drain.blame()
        self._max_min.detach(drain)
        return drain

    def share(self, now_ns: float) -> int:
        """Recompute the rates, and record the loads that changed. Return how many drains were updated."""
        max_min = self._max_min
        max_min.fill()
        drain: Drain
        for drain in max_min.changed_flows:
            drain.changed = False
            self._endings.put(drain, drain.take_new_rate(now_ns))
        self._first_ns, span_ns = min(self._first_ns, now_ns), 0.0
        if self._loads.count() > self._exact_rows:
            self.averaged_from_ns = min(self.averaged_from_ns, now_ns)
            # Spans lengthen as the run goes on, so the number of rows grows only logarithmically.
            means_per_place = max(0.25 * self._exact_rows / len(self._used), _MIN_MEANS_PER_PLACE)
            span_ns = (now_ns - self._first_ns) / means_per_place
        place: _MeteredPlace
        for place in max_min.changed_places:
            place.changed = False
            load_gbs = place.load_gbs()
            if self._with_loads and abs(load_gbs - place.metered_gbs) > place.metered_gbs * _TOLERANCE:
                self._meter(place, now_ns, span_ns)
                place.metered_gbs = load_gbs
        changed_count = len(max_min.changed_flows)
        max_min.changed_flows.clear()
        max_min.changed_places.clear()
        return changed_count

    def final_loads(self) -> Any:
        """Return the columns place, time and load, in time order for each place. Call it after the run."""
        place: _MeteredPlace
        for place in self._used:
            if place.metered_ns < _NEVER:
                self._meter(place, _NEVER, 0.0)
        return self._loads.columns()

    def _meter(self, place: _MeteredPlace, now_ns: float, span_ns: float) -> None:
        """Record the load that ends now. A load that lasted less than `span_ns` is merged into a mean."""
        if place.metered_ns == _NEVER:
            place.span_ns = now_ns
        elif now_ns - place.metered_ns >= span_ns:
            self._close_span(place, place.metered_ns)
            self._write(place, place.metered_ns, place.metered_gbs)
            place.span_ns = now_ns
        else:
            place.span_bytes += place.metered_gbs * (now_ns - place.metered_ns)
            if now_ns - place.span_ns >= span_ns:
                self._close_span(place, now_ns)
        place.metered_ns = now_ns

    def _close_span(self, place: _MeteredPlace, end_ns: float) -> None:
        if end_ns > place.span_ns:
            self._write(place, place.span_ns, place.span_bytes / (end_ns - place.span_ns))
        place.span_ns, place.span_bytes = end_ns, 0.0

    def _write(self, place: _MeteredPlace, time_ns: float, load_gbs: float) -> None:
        self._loads.put(place.order)
        self._loads.put(time_ns)
        self._loads.put(load_gbs)
