"""Payloads that drain at their fair rates. Compiled module.

It tracks when each payload ends, where it lost time, and the load on each place. It does not depend on simpy or on
topologies.

Each priority shares the bandwidth that the higher priorities leave.
"""

from collections.abc import Sequence
from typing import Any

from aisim_gui.engine.flow.bundle import Bundle
from aisim_gui.engine.flow.drain import Drain
from aisim_gui.engine.flow.flows import Flows
from aisim_gui.engine.flow.max_min import MaxMin
from aisim_gui.engine.flow.metering import LoadRecord
from aisim_gui.engine.flow.places import Places
from aisim_gui.engine.flow.row_sets import RowSet
from aisim_gui.engine.heap import Heap, Ranked

_NEVER = float("inf")
_TOLERANCE = 1e-9
# Beyond this many rows, loads are stored as means over short spans, so that a long run fits in memory.
EXACT_LOAD_ROWS = 2_000_000
_MIN_MEANS_PER_PLACE = 16.0
# Joining and leaving a bundle cost several changes of rate. A drain therefore joins only after this many changes under
# the same bottlenecks, and only if they hold this many payloads.
CHANGES_BEFORE_BUNDLING, MIN_BUNDLED = 8, 16


class Sharing:
    """The set of draining payloads. In each tick, start and end payloads as needed, and then call `share` once.

    Loads are recorded for the first `metered` places.
    """

    def __init__(self, bw_gbs: Sequence[float], metered: int) -> None:
        self._exact_rows = EXACT_LOAD_ROWS
        self.averaged_from_ns = _NEVER
        self._places = Places(bw_gbs)
        self._flows = Flows(self._places)
        self._solver = MaxMin(self._flows)
        self._by_flow: list[Any] = []  # the drain or bundle of each flow
        self._endings = Heap()  # of bundles, and of the drains that are in none
        self._bundles: dict[frozenset[int], Bundle] = {}  # by their bottlenecks
        self._steady: list[Drain] = []
        self._changed_bundles: list[Bundle] = []
        self._changes_before_bundling, self._min_bundled = CHANGES_BEFORE_BUNDLING, MIN_BUNDLED
        self._loads, self._changed_numbers = LoadRecord(metered), RowSet(metered)
        self._first_ns = _NEVER

    def start(self, nbytes: float, narrowest_gbs: float, start_ns: float, expected_places: int) -> Drain:
        """Start a payload. The caller sets its owner, order and priority, and then adds its places."""
        drain = Drain.__new__(Drain)
        drain.begin(self._flows, nbytes, narrowest_gbs, start_ns)
        drain.flow = self._flows.add(expected_places)
        self._register(drain.flow, drain)
        return drain

    def add(self, drain: Drain, number: int, weight: float) -> None:
        """Add a place to those that the drain uses."""
        place = self._places.highest[number]
        if place >= 0 and self._places.sleeps_in[place] >= 0:
            bundle: Bundle = self._by_flow[self._places.sleeps_in[place]]
            bundle.wake(place)
        self._solver.attach(drain.flow, self._places.row_for(number, drain.priority), weight)

    def pace(self, drain: Drain, rate_gbs: float) -> None:
        """Limit one drain's rate, by a place that only it uses. That place's number is -1."""
        self._solver.attach(drain.flow, self._places.add(-1, rate_gbs, drain.priority), 1.0)

    def next_end_ns(self) -> float:
        return self._endings.least_key

    def pop_ended(self) -> Drain:
        """Return the drain that ends next. The caller reads its losses, and then passes it to `forget`."""
        drain: Drain
        ended = self._endings.pop()
        if isinstance(ended, Drain):
            drain = ended
            drain.drain_until(drain.key)
            drain.blame()
            self._solver.detach(drain.flow)
        else:
            bundle: Bundle = ended
            drain = bundle.pop_ended()
            self._schedule(bundle)
        return drain

    def forget(self, drain: Drain) -> None:
        self._flows.remove(drain.flow)
        self._by_flow[drain.flow] = None

    def share(self, now_ns: float) -> int:
        """Recompute the rates, and record the loads that changed. Return how many drains were updated."""
        changed_count = 0
        while self._solver.next_priority():
            self._solver.fill()
            while self._bundles_revised(now_ns):
                self._solver.fill()
            changed_count += self._flows.changed.size
            self._take_new_rates(now_ns)
            self._pass_on_changes()
        self._record_loads(now_ns)
        if self._changed_bundles:
            bundle: Bundle
            for bundle in self._changed_bundles:
                if bundle.members.size >= self._min_bundled:
                    bundle.rest_quiet_places()
            self._changed_bundles.clear()
        return changed_count

    def final_loads(self) -> Any:
        return self._loads.final_columns()

    def _pass_on_changes(self) -> None:
        """Give the next priority what this one leaves of each changed place, and list the place for metering."""
        places = self._places
        for index in range(places.changed.size):
            place = places.changed.rows[index]
            if places.lower[place] >= 0:
                places.drop_idle_below(place)
                if places.lower[place] >= 0 and places.bw_gbs[places.lower[place]] != places.left_gbs(place):
                    self._solver.resize(places.lower[place], places.left_gbs(place))
            if 0 <= places.number[place] < self._loads.metered:
                self._changed_numbers.add(places.number[place])
            elif places.number[place] < 0 and places.first_use[place] < 0:
                places.remove(place)
        places.changed.clear()

    def _record_loads(self, now_ns: float) -> None:
        loads = self._loads
        self._first_ns = min(self._first_ns, now_ns)
        if loads.rows.count() > self._exact_rows:
            self.averaged_from_ns = min(self.averaged_from_ns, now_ns)
            # Spans lengthen as the run goes on, so the number of rows grows only logarithmically.
            means_per_place = max(0.25 * self._exact_rows / self._places.numbers_used, _MIN_MEANS_PER_PLACE)
            loads.span_ns = (now_ns - self._first_ns) / means_per_place
        for index in range(self._changed_numbers.size):
            number = self._changed_numbers.rows[index]
            load_gbs = self._places.total_gbs(number)
            if abs(load_gbs - loads.load_gbs[number]) > loads.load_gbs[number] * _TOLERANCE:
                loads.record(number, now_ns)
                loads.load_gbs[number] = load_gbs
        self._changed_numbers.clear()

    def _bundles_revised(self, now_ns: float) -> bool:
        """Revise the bundles for which the last fill does not hold. Return whether there were any."""
        any_revised = False
        for index in range(self._flows.changed.size):
            changed = self._by_flow[self._flows.changed.rows[index]]
            if not isinstance(changed, Drain):
                bundle: Bundle = changed
                any_revised |= bundle.revise(now_ns)
        return any_revised

    def _take_new_rates(self, now_ns: float) -> None:
        drain: Drain
        for index in range(self._flows.changed.size):
            changed = self._by_flow[self._flows.changed.rows[index]]
            if isinstance(changed, Drain):
                drain = changed
                self._endings.put(drain, drain.take_new_rate(now_ns))
                if drain.steady_changes >= self._changes_before_bundling:
                    drain.steady_changes = 0
                    if drain.crowd() >= self._min_bundled:
                        self._steady.append(drain)
            else:
                bundle: Bundle = changed
                before = bundle.bottlenecks
                if bundle.take_new_rate(now_ns):
                    if self._bundles.get(before) is bundle:
                        del self._bundles[before]
                    self._bundles[bundle.bottlenecks] = bundle
                self._schedule(bundle)
                self._changed_bundles.append(bundle)
        self._flows.changed.clear()
        if self._steady:
            for drain in self._steady:
                self._bundle(drain)
            self._steady.clear()

    def _bundle(self, drain: Drain) -> None:
        bottlenecks = self._flows.bottlenecks(drain.flow)
        bundle = self._bundles.get(bottlenecks)
        if bundle is None:
            bundle = self._bundles[bottlenecks] = Bundle.__new__(Bundle)
            bundle.begin(self._solver, self._loads, drain, bottlenecks)
            self._register(bundle.flow, bundle)
        self._endings.remove(drain)
        bundle.add(drain)
        self._schedule(bundle)

    def _schedule(self, bundle: Bundle) -> None:
        """Update the bundle's next end, or forget the bundle if it is empty."""
        if bundle.members.size:
            self._endings.put(bundle, bundle.next_end_ns())
            return
        self._endings.remove(bundle)
        if self._bundles.get(bundle.bottlenecks) is bundle:
            del self._bundles[bundle.bottlenecks]
        self._flows.remove(bundle.flow)
        self._by_flow[bundle.flow] = None

    def _register(self, flow: int, item: Ranked) -> None:
        if flow == len(self._by_flow):
            self._by_flow.append(item)
        else:
            self._by_flow[flow] = item
