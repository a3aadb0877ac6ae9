"""Payloads that have the same bottlenecks, and so the same rate, shared as one flow. Compiled module.

In an incast, each start or end changes the rate of every payload. A bundle takes that change once for each place, and
not once for each hop of each payload. The rates stay max-min fair as long as every member passes every bottleneck of
the bundle, so the members that meet a bottleneck of their own must leave.

A place that only one bundle uses, and that is far from full, sleeps: the solver does not see it, and its load is
recorded as a mean when it wakes. A place whose load is still recorded exactly never sleeps.
"""

from aisim_gui.engine.flow.drain import Drain
from aisim_gui.engine.flow.max_min import Flow, MaxMin, Place, Use
from aisim_gui.engine.flow.metering import LoadRecord, Meter, PriorityPlace
from aisim_gui.fabric.routing.heap import Heap

_NEVER = float("inf")
# A place falls asleep below the first share of its bandwidth, and wakes before it passes the second.
_QUIET_SHARE, _BUSY_SHARE = 0.4, 0.99


class Bundle(Flow):
    """A flow whose weight at each place is the sum of its members' weights. Its heap key is its next member's end.

    `_drained_bytes` counts what a member would have drained since the bundle began. A member's heap key is the count
    at which it ends, so a change of rate touches no member. Members keep their uses, which are on no place's list.
    """

    def __init__(
        self,
        solver: MaxMin,
        loads: LoadRecord,
        priority: int,
        bottlenecks: frozenset[Place],
        rate_gbs: float,
        now_ns: float,
    ) -> None:
        Flow.__init__(self)
        self.priority, self.bottlenecks = priority, bottlenecks
        self.members = Heap()
        self._solver, self._loads = solver, loads
        self._uses: dict[Place, Use] = {}
        self.rate_gbs = self._draining_gbs = rate_gbs
        self._drained_bytes, self._since_ns = 0.0, now_ns
        self._sleeping: dict[Meter, Use] = {}  # in the order in which they fell asleep
        self._waking_gbs = self._waking_ns = _NEVER  # the rate, and the time, at which they must all wake

    def add(self, drain: Drain) -> None:
        """Take over a drain that has just been given the bundle's rate and bottlenecks. No place's load changes."""
        self._drain_until(drain.since_ns)
        use = drain.first_use
        while use is not None:
            whole = self._uses.get(use.place)
            if whole is None:
                last = self.last_use
                whole = self._uses[use.place] = self.add_use(use.place, use.weight)
                whole.on_top, whole.previous_of_flow = use.on_top, last
            else:
                whole.weight += use.weight
                whole.count += 1
            use.add_to_totals(drain.rate_gbs, -1.0)
            use.add_to_totals(self.rate_gbs, 1.0)
            use.unlink()
            use = use.next_of_flow
        ahead_bytes = self._draining_gbs * (self._since_ns - drain.since_ns)
        self.members.put(drain, self._drained_bytes + drain.left_bytes - ahead_bytes)

    def next_end_ns(self) -> float:
        """Return the time at which the next member ends, and take that member's place in the order of ties."""
        first: Drain = self.members.items[0]
        self.order = first.order
        left_bytes = max(first.key - self._drained_bytes, 0.0)
        return self._since_ns + left_bytes / self._draining_gbs if self._draining_gbs > 0 else _NEVER

    def pop_ended(self) -> Drain:
        """Remove the member that ends at the bundle's key. It uses no place any more."""
        drain: Drain = self.members.pop()
        drain.catch_up(self.key, 0.0)
        drain.blame()
        self._subtract(drain)
        drain.key, drain.first_use, drain.last_use = self.key, None, None
        return drain

    def revise(self, now_ns: float) -> bool:
        """Check the rate that a fill gave the bundle. Return whether the solver must fill again."""
        if self._sleeping and (self.rate_gbs >= self._waking_gbs or now_ns >= self._waking_ns):
            self._wake_all()
        elif not (self.bottlenecks_moved and self._release_misfits(now_ns)):
            return False
        self._solver.restart(self)
        return True

    def rest_quiet_places(self) -> None:
        """Put the quiet places to sleep. Call it once the bundle has its new rate, and the loads are recorded."""
        whole = self.first_use
        while whole is not None:
            following = whole.next_of_flow
            if whole.next_at_place is None and whole.previous_at_place is None and not whole.on_top:
                self._rest_if_quiet(whole)
            whole = following

    def wake(self, meter: Meter) -> None:
        """Return a place to the solver, and record its mean load up to the bundle's last change."""
        whole: Use = self._sleeping.pop(meter)
        meter.sleeps_in = None
        if meter.number < self._loads.metered:
            if self._since_ns > meter.metered_ns:
                carried_bytes = whole.weight * (self._drained_bytes - meter.slept_at_bytes)
                meter.metered_gbs = carried_bytes / (self._since_ns - meter.metered_ns)
                self._loads.record(meter, self._since_ns)
            meter.metered_gbs = whole.weight * self._draining_gbs
        whole.previous_of_flow, whole.next_of_flow = None, self.first_use
        if self.first_use is None:
            self.last_use = whole
        else:
            self.first_use.previous_of_flow = whole
        self.first_use = whole
        whole.link()
        whole.add_to_totals(self.rate_gbs, 1.0)

    def take_new_rate(self, now_ns: float) -> bool:
        """Switch to `rate_gbs`. Return whether the bottlenecks are new."""
        self._drain_until(now_ns)
        self._draining_gbs = self.rate_gbs
        if not self.bottlenecks_moved:
            return False
        self.bottlenecks_moved, bottlenecks = False, self.top_places()
        if bottlenecks == self.bottlenecks:
            return False
        self.bottlenecks = bottlenecks
        drain: Drain
        for drain in self.members.items:
            drain.catch_up(self._since_ns, drain.key - self._drained_bytes)
            use = drain.first_use
            while use is not None:
                use.on_top = use.place in bottlenecks
                use = use.next_of_flow
            drain.blame()
        return True

    def _wake_all(self) -> None:
        for meter in list(self._sleeping):
            self.wake(meter)

    def _rest_if_quiet(self, whole: Use) -> None:
        place: PriorityPlace = whole.place  # type: ignore[assignment]
        meter, full_gbs = place.meter, place.bw_gbs / whole.weight
        if meter is None or meter.highest is not place or place.lower is not None:
            return
        is_metered = meter.number < self._loads.metered
        if self.rate_gbs > _QUIET_SHARE * full_gbs or (is_metered and self._loads.span_ns <= 0):
            return
        if not self._sleeping:
            self._waking_gbs = self._waking_ns = _NEVER
        self._waking_gbs = min(self._waking_gbs, _BUSY_SHARE * full_gbs)
        if is_metered:
            self._waking_ns = min(self._waking_ns, self._since_ns + self._loads.span_ns)
            self._loads.record(meter, self._since_ns)
        self._sleeping[meter], meter.sleeps_in, meter.slept_at_bytes = whole, self, self._drained_bytes
        self._unlist(whole)

    def _release_misfits(self, now_ns: float) -> bool:
        """Return to the solver the members that pass a bottleneck that others do not. Return whether there were any."""
        partial = set()
        whole = self.first_use
        while whole is not None:
            if whole.on_top and whole.count < len(self.members.items):
                partial.add(whole.place)
            whole = whole.next_of_flow
        if not partial:
            return False
        self._wake_all()
        self._drain_until(now_ns)
        members, self.members = self.members.items, Heap()
        drain: Drain
        for drain in members:
            drain.slot, use = -1, drain.first_use
            while use is not None and use.place not in partial:
                use = use.next_of_flow
            if use is None:
                self.members.put(drain, drain.key)
            else:
                self._release(drain)
        return True

    def _drain_until(self, now_ns: float) -> None:
        if now_ns > self._since_ns:
            self._drained_bytes += self._draining_gbs * (now_ns - self._since_ns)
            self._since_ns = now_ns

    def _release(self, drain: Drain) -> None:
        """Make a member a new flow of the solver."""
        drain.catch_up(self._since_ns, drain.key - self._drained_bytes)
        self._subtract(drain)
        drain.rate_gbs, drain.bottlenecks_moved, drain.steady_changes = _NEVER, True, 0
        use = drain.first_use
        while use is not None:
            use.on_top = True
            use.link()
            use.place.top_weight += use.weight
            use = use.next_of_flow

    def _subtract(self, drain: Drain) -> None:
        use = drain.first_use
        while use is not None:
            whole = self._uses[use.place]
            place: PriorityPlace = use.place  # type: ignore[assignment]
            if place.meter is not None and place.meter.sleeps_in is self:
                self.wake(place.meter)
            use.on_top = whole.on_top
            use.add_to_totals(self.rate_gbs, -1.0)
            whole.weight -= use.weight
            whole.count -= 1
            if whole.count == 0:
                del self._uses[place]
                self._unlist(whole)
            self._solver.disturb(use.place)
            use = use.next_of_flow

    def _unlist(self, whole: Use) -> None:
        whole.unlink()
        if whole.previous_of_flow is None:
            self.first_use = whole.next_of_flow
        else:
            whole.previous_of_flow.next_of_flow = whole.next_of_flow
        if whole.next_of_flow is None:
            self.last_use = whole.previous_of_flow
        else:
            whole.next_of_flow.previous_of_flow = whole.previous_of_flow
