"""Payloads draining at their fair rates: when each ends, where it lost time, and what each place carried.

Part of the kernel. It knows nothing of simpy or of topologies.
"""

from collections.abc import Sequence
from typing import Any

from aisim_gui.engine.flow.max_min import Flow, MaxMin, Place, Use
from aisim_gui.engine.rows import Rows
from aisim_gui.fabric.routing.heap import Heap

_NEVER = float("inf")
_SAME = 1e-9
# Past this many rows, loads are kept as means over short spans, so that a long run fits in memory.
EXACT_LOAD_ROWS = 2_000_000
_LEAST_MEANS_PER_PLACE = 16.0


class Drain(Flow):
    """Its key is the time at which it ends, at its present rate. `losses` are where it lost time, earliest first."""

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
        if self._draining_gbs < self._narrowest_gbs * (1 - _SAME):
            self._unblamed_ns += elapsed_ns * (1 - self._draining_gbs / self._narrowest_gbs)

    def blame(self) -> None:
        """Charge the time lost so far to the bottlenecks of that time, and take note of the present ones."""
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
        """Gives the time at which it will now end."""
        self.drain_until(now_ns)
        if self.bottlenecks_moved:
            self.blame()
        self._draining_gbs = self.rate_gbs
        return self._since_ns + self._left_bytes / self.rate_gbs


class _Metered(Place):
    """It has carried `metered_gbs` since `metered_ns`, and before that `span_bytes` since `span_ns`."""

    def __init__(self, number: int, bw_gbs: float) -> None:
        Place.__init__(self, number, bw_gbs)
        self.metered_gbs = self.span_bytes = 0.0
        self.metered_ns = self.span_ns = _NEVER


class Sharing:
    """`add` drains and take the `next_ended` ones, and then `share` once for all the changes of a moment."""

    def __init__(self, bw_gbs: Sequence[float], with_loads: bool) -> None:
        self.work = 0
        self._with_loads = with_loads
        self._exact_rows = EXACT_LOAD_ROWS
        self.averaged_from_ns = _NEVER
        self._bw_gbs = bw_gbs
        self._places: list[Any] = [None] * len(bw_gbs)
        self._used: list[_Metered] = []
        self._filling = MaxMin()
        self._endings = Heap()
        self._loads = Rows(3)
        self._first_ns = _NEVER

    def add(self, drain: Drain, number: int, weight: float) -> None:
        """Have the drain use one more place."""
        place: _Metered = self._places[number]
        if place is None:
            place = self._places[number] = _Metered(number, self._bw_gbs[number])
            self._used.append(place)
        self._filling.attach(drain, place, weight)

    def next_end_ns(self) -> float:
        return self._endings.least_key()

    def next_ended(self) -> Drain:
        drain: Drain = self._endings.pop()
        drain.drain_until(drain.key)
        drain.blame()
        self._filling.detach(drain)
        return drain

    def share(self, now_ns: float) -> None:
        filling = self._filling
        filling.fill()
        drain: Drain
        for drain in filling.changed_flows:
            drain.changed = False
            self._endings.put(drain, drain.take_new_rate(now_ns))
        self._first_ns, span_ns = min(self._first_ns, now_ns), 0.0
        if self._loads.count() > self._exact_rows:
            self.averaged_from_ns = min(self.averaged_from_ns, now_ns)
            # Spans lengthen with the run, so the rows grow only as its logarithm.
            means_per_place = max(0.25 * self._exact_rows / len(self._used), _LEAST_MEANS_PER_PLACE)
            span_ns = (now_ns - self._first_ns) / means_per_place
        place: _Metered
        for place in filling.changed_places:
            place.changed = False
            load_gbs = place.load_gbs()
            if self._with_loads and abs(load_gbs - place.metered_gbs) > place.metered_gbs * _SAME:
                self._meter(place, now_ns, span_ns)
                place.metered_gbs = load_gbs
        self.work += len(filling.changed_flows)
        filling.changed_flows.clear()
        filling.changed_places.clear()

    def final_loads(self) -> Any:
        """Once the run is over: the columns place, time and load, in order of time for each place."""
        place: _Metered
        for place in self._used:
            if place.metered_ns < _NEVER:
                self._meter(place, _NEVER, 0.0)
        return self._loads.columns()

    def _meter(self, place: _Metered, now_ns: float, span_ns: float) -> None:
        """Account for the load that ends now. One that lasted less than `span_ns` goes into a mean."""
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

    def _close_span(self, place: _Metered, end_ns: float) -> None:
        if end_ns > place.span_ns:
            self._write(place, place.span_ns, place.span_bytes / (end_ns - place.span_ns))
        place.span_ns, place.span_bytes = end_ns, 0.0

    def _write(self, place: _Metered, time_ns: float, load_gbs: float) -> None:
        self._loads.put(place.order)
        self._loads.put(time_ns)
        self._loads.put(load_gbs)
