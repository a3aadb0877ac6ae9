"""Payloads that have the same bottlenecks, and so the same rate, shared as one flow. Compiled module.

In an incast, each start or end changes the rate of every payload. A bundle takes that change once for each place, and
not once for each hop of each payload. The rates stay max-min fair as long as every member passes every bottleneck of
the bundle, so the members that meet a bottleneck of their own must leave.

A place that only one bundle uses, and that is far from full, sleeps: the solver does not see it, and its load is
recorded as a mean when it wakes. A place whose load is still recorded exactly never sleeps.
"""

from aisim_gui.engine.flow.drain import Drain
from aisim_gui.engine.flow.max_min import MaxMin
from aisim_gui.engine.flow.metering import LoadRecord
from aisim_gui.engine.heap import Heap, Ranked

_NEVER = float("inf")
# A place falls asleep below the first share of its bandwidth, and wakes before it passes the second.
_QUIET_SHARE, _BUSY_SHARE = 0.4, 0.99


class Bundle(Ranked):
    """A flow whose weight at each place is the sum of its members' weights. Its heap key is its next member's end.

    `_drained_bytes` counts what a member would have drained since the bundle began. A member's heap key is the count
    at which it ends, so a change of rate touches no member. Members keep their uses, which are on no place's list.
    """

    def begin(self, solver: MaxMin, loads: LoadRecord, first: Drain, bottlenecks: frozenset[int]) -> None:
        """Become an empty bundle that suits the drain `first`."""
        self._solver, self._flows, self._places, self._loads = solver, solver.flows, solver.places, loads
        self.slot, self.bottlenecks, self.members = -1, bottlenecks, Heap()
        self.flow = self._flows.add(2 * (self._flows.end[first.flow] - self._flows.start[first.flow]))
        self._flows.bottlenecks_moved[self.flow] = False
        self._draining_gbs = self._flows.rate_gbs[self.flow] = self._flows.rate_gbs[first.flow]
        self._drained_bytes, self._since_ns = 0.0, first.since_ns
        self._offsets: dict[int, int] = {}  # of its use of each place that is awake, from its first use
        # For each sleeping place: the weight and count of its use, and `_drained_bytes` when it fell asleep.
        self._sleeping: dict[int, tuple[float, int, float]] = {}
        self._waking_gbs = self._waking_ns = _NEVER  # the rate, and the time, at which they must all wake

    def add(self, drain: Drain) -> None:
        """Take over a drain that has just been given the bundle's rate and bottlenecks. No place's load changes."""
        flows = self._flows
        self._drain_until(drain.since_ns)
        for use in range(flows.start[drain.flow], flows.end[drain.flow]):
            whole = self._use_of(flows.place[use])
            if whole < 0:
                whole = self._add_use(flows.place[use], flows.weight[use])
                flows.on_top[whole] = flows.on_top[use]
            else:
                flows.weight[whole] += flows.weight[use]
                flows.count[whole] += 1
            flows.add_to_totals(use, flows.rate_gbs[drain.flow], -1.0)
            flows.add_to_totals(use, flows.rate_gbs[self.flow], 1.0)
            flows.unlink(use)
        ahead_bytes = self._draining_gbs * (self._since_ns - drain.since_ns)
        self.members.put(drain, self._drained_bytes + drain.left_bytes - ahead_bytes)

    def next_end_ns(self) -> float:
        """Return the time at which the next member ends, and take that member's place in the order of ties."""
        first: Drain = self.members.items[0]
        self.order = first.order
        left_bytes = max(first.key - self._drained_bytes, 0.0)
        return self._since_ns + left_bytes / self._draining_gbs if self._draining_gbs > 0 else _NEVER

    def pop_ended(self) -> Drain:
        """Remove the member that ends at the bundle's key."""
        drain: Drain = self.members.pop()
        drain.catch_up(self.key, 0.0)
        drain.blame()
        self._subtract(drain)
        drain.key = self.key
        return drain

    def revise(self, now_ns: float) -> bool:
        """Check the rate that a fill gave the bundle. Return whether the solver must fill again."""
        if self._sleeping and (self._flows.rate_gbs[self.flow] >= self._waking_gbs or now_ns >= self._waking_ns):
            self._wake_all()
        elif not (self._flows.bottlenecks_moved[self.flow] and self._release_misfits(now_ns)):
            return False
        self._solver.restart(self.flow)
        return True

    def rest_quiet_places(self) -> None:
        """Put the quiet places to sleep. Call it once the bundle has its new rate, and the loads are recorded."""
        flows = self._flows
        # Backwards, because the last use takes the row of one that is removed.
        for whole in range(flows.end[self.flow] - 1, flows.start[self.flow] - 1, -1):
            if flows.next_at_place[whole] < 0 and flows.previous_at_place[whole] < 0 and not flows.on_top[whole]:
                self._rest_if_quiet(whole)

    def wake(self, place: int) -> None:
        """Return a place to the solver, and record its mean load up to the bundle's last change."""
        flows, loads, number = self._flows, self._loads, self._places.number[place]
        weight, count, slept_at_bytes = self._sleeping.pop(place)
        self._places.sleeps_in[place] = -1
        if number < loads.metered:
            if self._since_ns > loads.since_ns[number]:
                carried_bytes = weight * (self._drained_bytes - slept_at_bytes)
                loads.load_gbs[number] = carried_bytes / (self._since_ns - loads.since_ns[number])
                loads.record(number, self._since_ns)
            loads.load_gbs[number] = weight * self._draining_gbs
        whole = self._add_use(place, weight)
        flows.on_top[whole], flows.count[whole] = False, count
        flows.add_to_totals(whole, flows.rate_gbs[self.flow], 1.0)

    def take_new_rate(self, now_ns: float) -> bool:
        """Switch to the flow's rate. Return whether the bottlenecks are new."""
        flows = self._flows
        self._drain_until(now_ns)
        self._draining_gbs = flows.rate_gbs[self.flow]
        if not flows.bottlenecks_moved[self.flow]:
            return False
        flows.bottlenecks_moved[self.flow], bottlenecks = False, flows.bottlenecks(self.flow)
        if bottlenecks == self.bottlenecks:
            return False
        self.bottlenecks = bottlenecks
        drain: Drain
        for drain in self.members.items[: self.members.size]:
            drain.catch_up(self._since_ns, drain.key - self._drained_bytes)
            for use in range(flows.start[drain.flow], flows.end[drain.flow]):
                flows.on_top[use] = flows.place[use] in bottlenecks
            drain.blame()
        return True

    def _wake_all(self) -> None:
        for place in list(self._sleeping):
            self.wake(place)

    def _rest_if_quiet(self, whole: int) -> None:
        flows, places = self._flows, self._places
        place = flows.place[whole]
        number, full_gbs = places.number[place], places.bw_gbs[place] / flows.weight[whole]
        if number < 0 or places.highest[number] != place or places.lower[place] >= 0:
            return
        is_metered = number < self._loads.metered
        if flows.rate_gbs[self.flow] > _QUIET_SHARE * full_gbs or (is_metered and self._loads.span_ns <= 0):
            return
        if not self._sleeping:
            self._waking_gbs = self._waking_ns = _NEVER
        self._waking_gbs = min(self._waking_gbs, _BUSY_SHARE * full_gbs)
        if is_metered:
            self._waking_ns = min(self._waking_ns, self._since_ns + self._loads.span_ns)
            self._loads.record(number, self._since_ns)
        self._sleeping[place] = flows.weight[whole], flows.count[whole], self._drained_bytes
        places.sleeps_in[place] = self.flow
        self._remove_use(whole)

    def _release_misfits(self, now_ns: float) -> bool:
        """Return to the solver the members that pass a bottleneck that others do not. Return whether there were any."""
        flows, partial = self._flows, set()
        for whole in range(flows.start[self.flow], flows.end[self.flow]):
            if flows.on_top[whole] and flows.count[whole] < self.members.size:
                partial.add(flows.place[whole])
        if not partial:
            return False
        self._wake_all()
        self._drain_until(now_ns)
        members, self.members = self.members.items[: self.members.size], Heap()
        drain: Drain
        for drain in members:
            drain.slot = -1
            for use in range(flows.start[drain.flow], flows.end[drain.flow]):
                if flows.place[use] in partial:
                    self._release(drain)
                    break
            else:
                self.members.put(drain, drain.key)
        return True

    def _drain_until(self, now_ns: float) -> None:
        if now_ns > self._since_ns:
            self._drained_bytes += self._draining_gbs * (now_ns - self._since_ns)
            self._since_ns = now_ns

    def _release(self, drain: Drain) -> None:
        """Make a member a new flow of the solver."""
        flows = self._flows
        drain.catch_up(self._since_ns, drain.key - self._drained_bytes)
        self._subtract(drain)
        flows.rate_gbs[drain.flow], flows.bottlenecks_moved[drain.flow], drain.steady_changes = _NEVER, True, 0
        for use in range(flows.start[drain.flow], flows.end[drain.flow]):
            flows.on_top[use] = True
            flows.link(use)
            self._places.top_weight[flows.place[use]] += flows.weight[use]

    def _subtract(self, drain: Drain) -> None:
        flows = self._flows
        for use in range(flows.start[drain.flow], flows.end[drain.flow]):
            place = flows.place[use]
            if self._places.sleeps_in[place] >= 0:
                self.wake(place)
            whole = self._use_of(place)
            flows.on_top[use] = flows.on_top[whole]
            flows.add_to_totals(use, flows.rate_gbs[self.flow], -1.0)
            flows.weight[whole] -= flows.weight[use]
            flows.count[whole] -= 1
            if flows.count[whole] == 0:
                self._remove_use(whole)
            self._places.disturbed.add(place)

    def _use_of(self, place: int) -> int:
        """Return the bundle's use of a place that is awake, or -1."""
        offset = self._offsets.get(place, -1)
        return offset if offset < 0 else offset + self._flows.start[self.flow]

    def _add_use(self, place: int, weight: float) -> int:
        whole = self._flows.add_use(self.flow, place, weight)
        self._offsets[place] = whole - self._flows.start[self.flow]
        return whole

    def _remove_use(self, whole: int) -> None:
        flows = self._flows
        self._offsets[flows.place[flows.end[self.flow] - 1]] = whole - flows.start[self.flow]
        del self._offsets[flows.place[whole]]
        flows.remove_use(whole)
