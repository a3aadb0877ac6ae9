"""Payloads that have the same bottlenecks, and so the same rate, shared as one flow. Compiled module.

In an incast, each start or end changes the rate of every payload. A bundle takes that change once for each place, and
not once for each hop of each payload. The rates stay max-min fair as long as every member passes every bottleneck of
the bundle, so the members that meet a bottleneck of their own must leave.
"""

from aisim_gui.engine.flow.drain import Drain
from aisim_gui.engine.flow.max_min import Flow, MaxMin, Place, Use
from aisim_gui.fabric.routing.heap import Heap

_NEVER = float("inf")


class Bundle(Flow):
    """A flow whose weight at each place is the sum of its members' weights. Its heap key is its next member's end.

    `_drained_bytes` counts what a member would have drained since the bundle began. A member's heap key is the count
    at which it ends, so a change of rate touches no member. Members keep their uses, which are on no place's list.
    """

    def __init__(
        self, solver: MaxMin, priority: int, bottlenecks: frozenset[Place], rate_gbs: float, now_ns: float
    ) -> None:
        Flow.__init__(self)
        self.priority, self.bottlenecks = priority, bottlenecks
        self.members = Heap()
        self._solver = solver
        self._uses: dict[Place, Use] = {}
        self.rate_gbs = self._draining_gbs = rate_gbs
        self._drained_bytes, self._since_ns = 0.0, now_ns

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

    def release_misfits(self, now_ns: float) -> bool:
        """Return to the solver the members that pass a bottleneck that others do not. Return whether there were any."""
        partial = set()
        whole = self.first_use
        while whole is not None:
            if whole.on_top and whole.count < len(self.members.items):
                partial.add(whole.place)
            whole = whole.next_of_flow
        if not partial:
            return False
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
        self._solver.restart(self)
        return True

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
            use.on_top = whole.on_top
            use.add_to_totals(self.rate_gbs, -1.0)
            whole.weight -= use.weight
            whole.count -= 1
            if whole.count == 0:
                self._drop(whole)
            self._solver.disturb(use.place)
            use = use.next_of_flow

    def _drop(self, whole: Use) -> None:
        del self._uses[whole.place]
        whole.unlink()
        if whole.previous_of_flow is None:
            self.first_use = whole.next_of_flow
        else:
            whole.previous_of_flow.next_of_flow = whole.next_of_flow
        if whole.next_of_flow is None:
            self.last_use = whole.previous_of_flow
        else:
            whole.next_of_flow.previous_of_flow = whole.previous_of_flow
