"""Max-min fair rates, updated incrementally as flows start and end. Compiled module.

The method is progressive filling: all rates rise together like a water level, and a place that becomes full holds its
flows at that level. Each place remembers its level. After a change, only the disturbed places are filled again:

- A place that now fills sooner holds its flows at a lower level.
- A place that is no longer full raises its flows to the level that would fill it. If other places hold some of those
  flows first, it releases its flows until some place holds them.

Both cases disturb the other places that those flows use, at that level or above. No other place is examined.
"""

from typing import Any

from aisim_gui.fabric.routing.heap import Heap, Ranked

UNLIMITED = float("inf")
# Rates whose relative difference is below this are equal; the difference is a rounding error.
_TOLERANCE = 1e-9


class Place(Ranked):
    """A node or one direction of a link, with a bandwidth.

    Its heap key is a lower bound on the level at which it must next be updated.
    """

    def __init__(self, number: int, bw_gbs: float) -> None:
        self.slot, self.order = -1, number
        self.bw_gbs = bw_gbs
        self.first_use: Use | None = None
        self.level_gbs = UNLIMITED
        self.top_weight = 0.0  # the total weight of the flows at its level, and of the flows not held yet
        self.below_gbs = 0.0  # the bandwidth that the slower flows use
        self.top_count = 0  # the payloads at its level, when that was last set
        self.held_in_round = self.raised_in_round = -1
        self.disturbed = self.changed = False

    def load_gbs(self) -> float:
        return self.below_gbs + (self.top_weight * self.level_gbs if self.top_weight > 0.5 else 0.0)


class Flow(Ranked):
    def __init__(self) -> None:
        self.slot = -1
        self.first_use: Use | None = None
        self.last_use: Use | None = None
        self.rate_gbs = UNLIMITED
        self.changed = self.bottlenecks_moved = False

    def add_use(self, place: Place, weight: float) -> "Use":
        """Add a use to the lists of the flow and a place. The caller adds it to the place's totals."""
        use = Use.__new__(Use)
        use.flow, use.place, use.weight, use.count = self, place, weight, 1
        use.on_top, use.blamed, use.lost_ns, use.next_of_flow = True, False, 0.0, None
        if self.last_use is None:
            self.first_use = use
        else:
            self.last_use.next_of_flow = use
        self.last_use = use
        use.link()
        return use

    def top_places(self) -> frozenset[Place]:
        """Return the flow's bottlenecks."""
        places, use = [], self.first_use
        while use is not None:
            if use.on_top:
                places.append(use.place)
            use = use.next_of_flow
        return frozenset(places)


class Use:
    """One flow's use of one place, where each byte of the flow costs `weight` bytes.

    `on_top` means that the place is a bottleneck of the flow. The uses of a flow, and those of a place, form linked
    lists, because Python lists would be resized whenever a flow starts or ends.
    """

    flow: Flow
    place: Place
    weight: float
    on_top: bool
    next_of_flow: "Use | None"
    next_at_place: "Use | None"
    previous_at_place: "Use | None"
    # The number of payloads that the use stands for, and a link back. Only a `Bundle` has several, or needs the link.
    count: int
    previous_of_flow: "Use | None"
    # `Drain` uses these two to attribute lost time.
    blamed: bool
    lost_ns: float

    def link(self) -> None:
        self.next_at_place, self.previous_at_place = self.place.first_use, None
        if self.next_at_place is not None:
            self.next_at_place.previous_at_place = self
        self.place.first_use = self

    def unlink(self) -> None:
        """Take the use off its place's list. A place that is left unused is reset, which drops its rounding errors."""
        place = self.place
        if self.previous_at_place is None:
            place.first_use = self.next_at_place
        else:
            self.previous_at_place.next_at_place = self.next_at_place
        if self.next_at_place is not None:
            self.next_at_place.previous_at_place = self.previous_at_place
        self.next_at_place = self.previous_at_place = None
        if place.first_use is None:
            place.level_gbs, place.top_weight, place.below_gbs = UNLIMITED, 0.0, 0.0

    def add_to_totals(self, rate_gbs: float, sign: float) -> None:
        if self.on_top:
            self.place.top_weight += sign * self.weight
        else:
            self.place.below_gbs += sign * self.weight * rate_gbs


class MaxMin:
    """The solver. Call `attach`, `detach` and `resize` as needed, and then `fill` once for all those changes.

    `fill` adds the flows and places that changed to `changed_flows` and `changed_places`. The caller clears both.
    """

    def __init__(self) -> None:
        self.changed_flows: list[Any] = []
        self.changed_places: list[Any] = []
        self._disturbed: list[Place] = []
        self._pending = Heap()
        self._round = 0
        self.is_due = False  # for the caller to mark a solver that needs a `fill`

    def attach(self, flow: Flow, place: Place, weight: float) -> None:
        first = place.first_use
        if first is not None and first.flow is flow:
            # A route that passes a place twice uses it once, at the greater weight.
            place.top_weight += max(weight - first.weight, 0.0)
            first.weight = max(first.weight, weight)
            return
        flow.add_use(place, weight)
        place.top_weight += weight
        self.disturb(place)

    def detach(self, flow: Flow) -> None:
        use, flow.first_use, flow.last_use = flow.first_use, None, None
        while use is not None:
            use.add_to_totals(flow.rate_gbs, -1.0)
            use.unlink()
            self.disturb(use.place)
            use = use.next_of_flow

    def restart(self, flow: Flow) -> None:
        """Forget an attached flow's rate, so that the next `fill` treats the flow as new."""
        use = flow.first_use
        while use is not None:
            use.add_to_totals(flow.rate_gbs, -1.0)
            use.on_top = True
            use.place.top_weight += use.weight
            self.disturb(use.place)
            use = use.next_of_flow
        flow.rate_gbs, flow.bottlenecks_moved = UNLIMITED, True

    def resize(self, place: Place, bw_gbs: float) -> None:
        place.bw_gbs = bw_gbs
        self.disturb(place)

    def fill(self) -> None:
        self._round += 1
        water_gbs = 0.0
        self._queue_disturbed()
        while self._pending.items:
            place: Place = self._pending.pop()
            water_gbs = max(water_gbs, place.key)
            due_gbs = _earliest_due_gbs(place)
            if due_gbs == UNLIMITED:
                continue
            if due_gbs <= self._pending.least_key():
                full_gbs = _full_at_gbs(place, water_gbs)
                due_gbs = min(full_gbs, place.level_gbs)
                if due_gbs <= self._pending.least_key() * (1 + _TOLERANCE):
                    self._update_level(place, full_gbs)
                    continue
            if due_gbs < UNLIMITED:
                self._pending.put(place, due_gbs)

    def _update_level(self, place: Place, full_gbs: float) -> None:
        # A place releases its flows at most once per round, so rounding cannot make two places alternate for ever.
        releases = full_gbs > place.level_gbs * (1 + _TOLERANCE) and place.held_in_round != self._round
        if releases:
            guesses = place.top_weight > 0.5 and place.raised_in_round != self._round
            place.level_gbs = (place.bw_gbs - place.below_gbs) / place.top_weight if guesses else UNLIMITED
            place.raised_in_round = self._round
            self.disturb(place)
        else:
            if full_gbs < place.level_gbs * (1 - _TOLERANCE):
                place.level_gbs = full_gbs
            place.held_in_round = self._round
        level_gbs, use = place.level_gbs, place.first_use
        top_weight = below_gbs = 0.0
        place.top_count = 0
        while use is not None:
            flow = use.flow
            if (releases and use.on_top) or flow.rate_gbs > level_gbs * (1 + _TOLERANCE):
                self._set_rate(flow, level_gbs)
            elif not use.on_top and flow.rate_gbs >= level_gbs * (1 - _TOLERANCE):
                use.on_top = flow.bottlenecks_moved = True
                self._mark_changed(flow)
            if use.on_top:
                top_weight += use.weight
                place.top_count += use.count
            else:
                below_gbs += use.weight * flow.rate_gbs
            use = use.next_at_place
        place.top_weight, place.below_gbs = top_weight, below_gbs
        self._queue_disturbed()

    def _set_rate(self, flow: Flow, rate_gbs: float) -> None:
        before_gbs, flow.rate_gbs = flow.rate_gbs, rate_gbs
        self._mark_changed(flow)
        use = flow.first_use
        while use is not None:
            place = use.place
            use.add_to_totals(before_gbs, -1.0)
            if use.on_top != (rate_gbs >= place.level_gbs * (1 - _TOLERANCE)):
                use.on_top, flow.bottlenecks_moved = not use.on_top, True
            use.add_to_totals(rate_gbs, 1.0)
            # A lower rate only delays the filling of a place, so a place that is already queued keeps its key.
            if not place.disturbed and (
                rate_gbs > before_gbs or (place.slot < 0 and place.held_in_round != self._round)
            ):
                self.disturb(place)
            use = use.next_of_flow

    def _mark_changed(self, flow: Flow) -> None:
        if not flow.changed:
            flow.changed = True
            self.changed_flows.append(flow)

    def disturb(self, place: Place) -> None:
        if not place.disturbed:
            place.disturbed = True
            self._disturbed.append(place)

    def _queue_disturbed(self) -> None:
        for place in self._disturbed:
            place.disturbed = False
            if not place.changed:
                place.changed = True
                self.changed_places.append(place)
            due_gbs = _earliest_due_gbs(place)
            if due_gbs < (place.key if place.slot >= 0 else UNLIMITED):
                self._pending.put(place, due_gbs)
        self._disturbed.clear()


def _earliest_due_gbs(place: Place) -> float:
    """Return a lower bound on the level at which the place fills, capped at its current level, in constant time."""
    if place.top_weight > 0.5:  # each flow weighs at least 1
        return min((place.bw_gbs - place.below_gbs) / place.top_weight, place.level_gbs)
    # Rounding can leave the total just under zero, and a place with no bandwidth is full all the same.
    return 0.0 if max(place.below_gbs, 0.0) >= place.bw_gbs * (1 - _TOLERANCE) else place.level_gbs


def _full_at_gbs(place: Place, level_gbs: float) -> float:
    """Return the level at which the place fills if no flow exceeds its current rate. `level_gbs` is a lower bound."""
    while True:
        rising_weight = stopped_gbs = fastest_gbs = 0.0
        slowest_rising_gbs, use = UNLIMITED, place.first_use
        while use is not None:
            rate_gbs = use.flow.rate_gbs
            if rate_gbs >= level_gbs * (1 - _TOLERANCE):
                rising_weight += use.weight
                slowest_rising_gbs = min(slowest_rising_gbs, rate_gbs)
            else:
                stopped_gbs += use.weight * rate_gbs
                fastest_gbs = max(fastest_gbs, rate_gbs)
            use = use.next_at_place
        if rising_weight == 0:
            return fastest_gbs if stopped_gbs >= place.bw_gbs * (1 - _TOLERANCE) else UNLIMITED
        level_gbs = max((place.bw_gbs - stopped_gbs) / rising_weight, level_gbs * (1 - _TOLERANCE))
        if slowest_rising_gbs >= level_gbs * (1 - _TOLERANCE):
            return level_gbs
