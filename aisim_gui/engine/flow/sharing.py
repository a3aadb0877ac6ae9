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
from aisim_gui.engine.flow.metering import LoadRecord, Meter, PriorityPlace
from aisim_gui.fabric.routing.heap import Heap

_NEVER = float("inf")
_TOLERANCE = 1e-9
# Beyond this many rows, loads are stored as means over short spans, so that a long run fits in memory.
EXACT_LOAD_ROWS = 2_000_000
_MIN_MEANS_PER_PLACE = 16.0
# Joining and leaving a bundle cost several changes of rate. A drain therefore joins only after this many changes under
# the same bottlenecks, and only if they hold this many payloads.
CHANGES_BEFORE_BUNDLING, MIN_BUNDLED = 8, 16


class Sharing:
    """The set of draining payloads. In each tick, call `add` and `pop_ended` as needed, and then `share` once.

    Loads are recorded for the first `metered` places.
    """

    def __init__(self, bw_gbs: Sequence[float], metered: int) -> None:
        self._exact_rows = EXACT_LOAD_ROWS
        self.averaged_from_ns = _NEVER
        self._bw_gbs = bw_gbs
        self._places: list[Any] = [None] * len(bw_gbs)
        self._used: list[Meter] = []
        self._changed: list[Meter] = []
        self._solvers: dict[int, MaxMin] = {}
        self._due: list[int] = []  # a heap of the priorities to solve again, negated
        self._endings = Heap()  # of bundles, and of the drains that are in none
        self._bundles: dict[frozenset[Place], Bundle] = {}  # by their bottlenecks
        self._steady: list[Drain] = []
        self._changed_bundles: list[Bundle] = []
        self._changes_before_bundling, self._min_bundled = CHANGES_BEFORE_BUNDLING, MIN_BUNDLED
        self._loads = LoadRecord(metered)
        self._first_ns = _NEVER

    def add(self, drain: Drain, number: int, weight: float) -> None:
        """Add a place to those that the drain uses."""
        meter: Meter = self._places[number]
        if meter is None:
            meter = self._places[number] = Meter(number, self._bw_gbs[number])
            self._used.append(meter)
        elif meter.sleeps_in is not None:
            bundle: Bundle = meter.sleeps_in
            bundle.wake(meter)
        self._due_solver(drain.priority).attach(drain, self._place_for(meter, drain.priority), weight)

    def pace(self, drain: Drain, rate_gbs: float) -> None:
        """Limit one drain's rate, by a place that only it uses. That place's number is -1."""
        self._due_solver(drain.priority).attach(drain, PriorityPlace(-1, rate_gbs, drain.priority), 1.0)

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
        return drain  # type: ignore[no-any-return]

    def share(self, now_ns: float) -> int:
        """Recompute the rates, and record the loads that changed. Return how many drains were updated."""
        changed_count = 0
        while self._due:
            changed_count += self._solve(self._solvers[-heappop(self._due)], now_ns)
        self._first_ns = min(self._first_ns, now_ns)
        if self._loads.rows.count() > self._exact_rows:
            self.averaged_from_ns = min(self.averaged_from_ns, now_ns)
            # Spans lengthen as the run goes on, so the number of rows grows only logarithmically.
            means_per_place = max(0.25 * self._exact_rows / len(self._used), _MIN_MEANS_PER_PLACE)
            self._loads.span_ns = (now_ns - self._first_ns) / means_per_place
        meter: Meter
        for meter in self._changed:
            load_gbs = meter.load_gbs()
            if abs(load_gbs - meter.metered_gbs) > meter.metered_gbs * _TOLERANCE:
                self._loads.record(meter, now_ns)
                meter.metered_gbs = load_gbs
        self._changed.clear()
        bundle: Bundle
        for bundle in self._changed_bundles:
            if len(bundle.members.items) >= self._min_bundled:
                bundle.rest_quiet_places()
        self._changed_bundles.clear()
        return changed_count

    def final_loads(self) -> Any:
        """Return the columns place, time and load, in time order for each place. Call it after the run."""
        meter: Meter
        for meter in self._used:
            if meter.metered_ns < _NEVER:
                self._loads.record(meter, _NEVER)
        return self._loads.rows.columns()

    def _solve(self, solver: MaxMin, now_ns: float) -> int:
        """Share among one priority, and pass what it leaves to the next."""
        solver.is_due = False
        solver.fill()
        while self._bundles_revised(solver, now_ns):
            solver.fill()
        self._take_new_rates(solver, now_ns)
        place: PriorityPlace
        for place in solver.changed_places:
            place.changed = False
            while place.lower is not None and place.lower.is_idle():
                place.lower = place.lower.lower
            if place.lower is not None and place.lower.bw_gbs != place.left_gbs():
                self._due_solver(place.lower.priority).resize(place.lower, place.left_gbs())
            if place.meter is not None and place.meter.number < self._loads.metered:
                self._changed.append(place.meter)
        changed_count = len(solver.changed_flows)
        solver.changed_flows.clear()
        solver.changed_places.clear()
        return changed_count

    def _bundles_revised(self, solver: MaxMin, now_ns: float) -> bool:
        """Revise the bundles for which the last fill does not hold. Return whether there were any."""
        any_revised = False
        flow: Flow
        for flow in solver.changed_flows:
            if isinstance(flow, Bundle):
                bundle: Bundle = flow
                any_revised |= bundle.revise(now_ns)
        return any_revised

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
                self._changed_bundles.append(bundle)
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
            bundle = Bundle(solver, self._loads, drain.priority, bottlenecks, drain.rate_gbs, drain.since_ns)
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

    def _place_for(self, meter: Meter, priority: int) -> PriorityPlace:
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
        added = PriorityPlace(meter.number, meter.bw_gbs, priority)
        added.meter, added.lower = meter, place
        if higher is None:
            meter.highest = added
        else:
            # If the higher priority is about to change, its solver runs first and corrects this.
            higher.lower, added.bw_gbs = added, 0.0 if higher.disturbed else higher.left_gbs()
        return added
