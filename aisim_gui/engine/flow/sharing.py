"""Payloads that drain at their fair rates. Compiled module.

It tracks when each payload ends, where it lost time, and the load on each place. It does not depend on simpy or on
topologies.

Each priority is shared by a solver of its own, over the bandwidth that the higher priorities leave.
"""

from collections.abc import Sequence
from heapq import heappop, heappush
from typing import Any

from aisim_gui.engine.flow.bundle import Bundle
from aisim_gui.engine.flow.drain import Drain
from aisim_gui.engine.flow.max_min import Flow, MaxMin, Place
from aisim_gui.engine.rows import Rows
from aisim_gui.fabric.routing.heap import Heap

_NEVER = float("inf")
_TOLERANCE = 1e-9
# Beyond this many rows, loads are stored as means over short spans, so that a long run fits in memory.
EXACT_LOAD_ROWS = 2_000_000
_MIN_MEANS_PER_PLACE = 16.0
# Joining and leaving a bundle cost several changes of rate. A drain therefore joins only after this many changes under
# the same bottlenecks, and only if they hold this many payloads.
CHANGES_BEFORE_BUNDLING, MIN_BUNDLED = 8, 16


class _Meter:
    """The record of a place's load. `highest` is the place as its highest priority sees it.

    The place has carried `metered_gbs` since `metered_ns`. From `span_ns` to `metered_ns` it carried `span_bytes`,
    which are not written yet.
    """

    def __init__(self, number: int, bw_gbs: float) -> None:
        self.number, self.bw_gbs = number, bw_gbs
        self.highest: _PriorityPlace | None = None
        self.metered_gbs = self.span_bytes = 0.0
        self.metered_ns = self.span_ns = _NEVER

    def load_gbs(self) -> float:
        load_gbs, place = 0.0, self.highest
        while place is not None:
            load_gbs += place.load_gbs()
            place = place.lower
        return load_gbs


class _PriorityPlace(Place):
    """A place as one priority sees it. Its bandwidth is what the higher priorities leave."""

    def __init__(self, number: int, bw_gbs: float, priority: int) -> None:
        Place.__init__(self, number, bw_gbs)
        self.priority = priority
        self.meter: _Meter | None = None  # None for a limit that is no place of the fabric
        self.lower: _PriorityPlace | None = None
        self.whole_gbs = bw_gbs

    def is_idle(self) -> bool:
        return self.first_use is None and not self.disturbed

    def left_gbs(self) -> float:
        left_gbs = self.bw_gbs - self.load_gbs()
        return left_gbs if left_gbs > self.whole_gbs * _TOLERANCE else 0.0


class Sharing:
    """The set of draining payloads. In each tick, call `add` and `pop_ended` as needed, and then `share` once.

    Loads are recorded for the first `metered` places.
    """

    def __init__(self, bw_gbs: Sequence[float], metered: int) -> None:
        self._metered = metered
        self._exact_rows = EXACT_LOAD_ROWS
        self.averaged_from_ns = _NEVER
        self._bw_gbs = bw_gbs
        self._places: list[Any] = [None] * len(bw_gbs)
        self._used: list[_Meter] = []
        self._changed: list[_Meter] = []
        self._solvers: dict[int, MaxMin] = {}
        self._due: list[int] = []  # a heap of the priorities to solve again, negated
        self._endings = Heap()  # of bundles, and of the drains that are in none
        self._bundles: dict[frozenset[Place], Bundle] = {}  # by their bottlenecks
        self._steady: list[Drain] = []
        self._changes_before_bundling, self._min_bundled = CHANGES_BEFORE_BUNDLING, MIN_BUNDLED
        self._loads = Rows(3)
        self._first_ns = _NEVER

    def add(self, drain: Drain, number: int, weight: float) -> None:
        """Add a place to those that the drain uses."""
        meter: _Meter = self._places[number]
        if meter is None:
            meter = self._places[number] = _Meter(number, self._bw_gbs[number])
            self._used.append(meter)
        self._due_solver(drain.priority).attach(drain, self._place_for(meter, drain.priority), weight)

    def pace(self, drain: Drain, rate_gbs: float) -> None:
        """Limit one drain's rate, by a place that only it uses. That place's number is -1."""
        self._due_solver(drain.priority).attach(drain, _PriorityPlace(-1, rate_gbs, drain.priority), 1.0)

    def next_end_ns(self) -> float:
        return self._endings.least_key()

    def pop_ended(self) -> Drain:
        drain: Drain
        flow = self._endings.pop()
        if isinstance(flow, Bundle):
            bundle: Bundle = flow
            self._due_solver(bundle.priority)
            drain = bundle.pop_ended()
            self._schedule(bundle)
            return drain
        drain = flow
        drain.drain_until(drain.key)
        drain.blame()
        self._due_solver(drain.priority).detach(drain)
        return drain

    def share(self, now_ns: float) -> int:
        """Recompute the rates, and record the loads that changed. Return how many drains were updated."""
        changed_count = 0
        while self._due:
            changed_count += self._solve(self._solvers[-heappop(self._due)], now_ns)
        self._first_ns, span_ns = min(self._first_ns, now_ns), 0.0
        if self._loads.count() > self._exact_rows:
            self.averaged_from_ns = min(self.averaged_from_ns, now_ns)
            # Spans lengthen as the run goes on, so the number of rows grows only logarithmically.
            means_per_place = max(0.25 * self._exact_rows / len(self._used), _MIN_MEANS_PER_PLACE)
            span_ns = (now_ns - self._first_ns) / means_per_place
        meter: _Meter
        for meter in self._changed:
            load_gbs = meter.load_gbs()
            if abs(load_gbs - meter.metered_gbs) > meter.metered_gbs * _TOLERANCE:
                self._meter(meter, now_ns, span_ns)
                meter.metered_gbs = load_gbs
        self._changed.clear()
        return changed_count

    def final_loads(self) -> Any:
        """Return the columns place, time and load, in time order for each place. Call it after the run."""
        meter: _Meter
        for meter in self._used:
            if meter.metered_ns < _NEVER:
                self._meter(meter, _NEVER, 0.0)
        return self._loads.columns()

    def _solve(self, solver: MaxMin, now_ns: float) -> int:
        """Share among one priority, and pass what it leaves to the next."""
        solver.is_due = False
        solver.fill()
        while self._bundles_split(solver, now_ns):
            solver.fill()
        self._take_new_rates(solver, now_ns)
        place: _PriorityPlace
        for place in solver.changed_places:
            place.changed = False
            while place.lower is not None and place.lower.is_idle():
                place.lower = place.lower.lower
            if place.lower is not None and place.lower.bw_gbs != place.left_gbs():
                self._due_solver(place.lower.priority).resize(place.lower, place.left_gbs())
            if place.meter is not None and place.meter.number < self._metered:
                self._changed.append(place.meter)
        changed_count = len(solver.changed_flows)
        solver.changed_flows.clear()
        solver.changed_places.clear()
        return changed_count

    def _bundles_split(self, solver: MaxMin, now_ns: float) -> bool:
        """Split the bundles whose members no longer have the same bottlenecks. Return whether there were any."""
        any_split = False
        flow: Flow
        for flow in solver.changed_flows:
            if flow.bottlenecks_moved and isinstance(flow, Bundle):
                bundle: Bundle = flow
                any_split |= bundle.release_misfits(now_ns)
        return any_split

    def _take_new_rates(self, solver: MaxMin, now_ns: float) -> None:
        drain: Drain
        for flow in solver.changed_flows:
            if isinstance(flow, Bundle):
                bundle: Bundle = flow
                bundle.changed, before = False, bundle.bottlenecks
                if bundle.take_new_rate(now_ns):
                    if self._bundles.get(before) is bundle:
                        del self._bundles[before]
                    self._bundles[bundle.bottlenecks] = bundle
                self._schedule(bundle)
            else:
                drain = flow
                drain.changed = False
                self._endings.put(drain, drain.take_new_rate(now_ns))
                if drain.steady_changes >= self._changes_before_bundling:
                    drain.steady_changes = 0
                    if drain.crowd() >= self._min_bundled:
                        self._steady.append(drain)
        for drain in self._steady:
            self._bundle(solver, drain)
        self._steady.clear()

    def _bundle(self, solver: MaxMin, drain: Drain) -> None:
        bottlenecks = drain.top_places()
        bundle = self._bundles.get(bottlenecks)
        if bundle is None:
            bundle = Bundle(solver, drain.priority, bottlenecks, drain.rate_gbs, drain.since_ns)
            self._bundles[bottlenecks] = bundle
        self._unschedule(drain)
        bundle.add(drain)
        self._schedule(bundle)

    def _schedule(self, bundle: Bundle) -> None:
        """Update the bundle's next end, or forget the bundle if it is empty."""
        if bundle.members.items:
            self._endings.put(bundle, bundle.next_end_ns())
            return
        self._unschedule(bundle)
        if self._bundles.get(bundle.bottlenecks) is bundle:
            del self._bundles[bundle.bottlenecks]

    def _unschedule(self, flow: Flow) -> None:
        self._endings.put(flow, -_NEVER)
        self._endings.pop()

    def _due_solver(self, priority: int) -> MaxMin:
        """Return a priority's solver, which the next `share` will run."""
        solver = self._solvers.get(priority)
        if solver is None:
            solver = self._solvers[priority] = MaxMin()
        if not solver.is_due:
            solver.is_due = True
            heappush(self._due, -priority)
        return solver

    def _place_for(self, meter: _Meter, priority: int) -> _PriorityPlace:
        """Return a place as this priority sees it. Priorities that no longer use the place are dropped on the way."""
        higher, place = None, meter.highest
        while place is not None and place.priority > priority:
            if higher is not None and place.is_idle():
                higher.lower = place.lower
            else:
                higher = place
            place = place.lower
        if place is not None and place.priority == priority:
            return place
        added = _PriorityPlace(meter.number, meter.bw_gbs, priority)
        added.meter, added.lower = meter, place
        if higher is None:
            meter.highest = added
        else:
            # If the higher priority is about to change, its solver runs first and corrects this.
            higher.lower, added.bw_gbs = added, 0.0 if higher.disturbed else higher.left_gbs()
        return added

    def _meter(self, meter: _Meter, now_ns: float, span_ns: float) -> None:
        """Record the load that ends now. A load that lasted less than `span_ns` is merged into a mean."""
        if meter.metered_ns == _NEVER:
            meter.span_ns = now_ns
        elif now_ns - meter.metered_ns >= span_ns:
            self._close_span(meter, meter.metered_ns)
            self._write(meter, meter.metered_ns, meter.metered_gbs)
            meter.span_ns = now_ns
        else:
            meter.span_bytes += meter.metered_gbs * (now_ns - meter.metered_ns)
            if now_ns - meter.span_ns >= span_ns:
                self._close_span(meter, now_ns)
        meter.metered_ns = now_ns

    def _close_span(self, meter: _Meter, end_ns: float) -> None:
        if end_ns > meter.span_ns:
            self._write(meter, meter.span_ns, meter.span_bytes / (end_ns - meter.span_ns))
        meter.span_ns, meter.span_bytes = end_ns, 0.0

    def _write(self, meter: _Meter, time_ns: float, load_gbs: float) -> None:
        self._loads.put(meter.number)
        self._loads.put(time_ns)
        self._loads.put(load_gbs)
