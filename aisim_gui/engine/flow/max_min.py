"""Max-min fair rates, kept up to date as flows come and go. Part of the kernel; it knows nothing of time.

In progressive filling all rates rise together like water, and a place that fills holds its flows at that level. Here
each place remembers its level, and after a change the water rises again only at the places that were disturbed:
- A place that now fills sooner holds its flows lower.
- A place that no longer fills at its level raises its flows to where it would, unless others hold them first. If they
  do, it lets its flows go, until some place holds them.
Either disturbs the other places of those flows, at that level or above. Nothing else is looked at.
"""

from typing import Any

from aisim_gui.fabric.routing.heap import Heap, Ranked

UNLIMITED = float("inf")
# Rates that agree to this fraction are the same rate; the rest is rounding.
SAME = 1e-9


class Place(Ranked):
    """Something with a bandwidth. In the heap, its key is no more than the level at which it next has to act."""

    def __init__(self, number: int, bw_gbs: float) -> None:
        self.slot, self.order = -1, number
        self.bw_gbs = bw_gbs
        self.first_use: Use | None = None
        self.level_gbs = UNLIMITED
        self.top_weight = 0.0  # of the flows at its level, and of those that nothing holds yet
        self.below_gbs = 0.0  # taken by the others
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


class Use:
    """A flow at a place, where each of its bytes takes `weight` bytes. `on_top` makes the place a bottleneck.

    The uses of a flow, and of a place, are chained, since lists would be resized at every coming and going.
    """

    flow: Flow
    place: Place
    weight: float
    on_top: bool
    next_of_flow: "Use | None"
    next_at_place: "Use | None"
    previous_at_place: "Use | None"
    # These two are for whoever accounts for lost time.
    blamed: bool
    lost_ns: float


class MaxMin:
    """`attach` and `detach` as flows come and go, and then `fill` once for all the changes of a moment.

    What a filling has changed gathers in `changed_flows` and `changed_places`, for the caller to take.
    """

    def __init__(self) -> None:
        self.changed_flows: list[Any] = []
        self.changed_places: list[Any] = []
        self._disturbed: list[Place] = []
        self._due = Heap()
        self._round = 0

    def attach(self, flow: Flow, place: Place, weight: float) -> None:
        first = place.first_use
        if first is not None and first.flow is flow:
            return  # a route that passes a place twice uses it once
        use = Use.__new__(Use)
        use.flow, use.place, use.weight = flow, place, weight
        use.on_top, use.blamed, use.lost_ns = True, False, 0.0
        use.next_of_flow, use.next_at_place, use.previous_at_place = None, first, None
        if first is not None:
            first.previous_at_place = use
        if flow.last_use is None:
            flow.first_use = use
        else:
            flow.last_use.next_of_flow = use
        place.first_use = flow.last_use = use
        place.top_weight += weight
        self._disturb(place)

    def detach(self, flow: Flow) -> None:
        use, flow.first_use, flow.last_use = flow.first_use, None, None
        while use is not None:
            place = use.place
            if use.previous_at_place is None:
                place.first_use = use.next_at_place
            else:
                use.previous_at_place.next_at_place = use.next_at_place
            if use.next_at_place is not None:
                use.next_at_place.previous_at_place = use.previous_at_place
            _count(use, flow.rate_gbs, -1.0)
            if place.first_use is None:
                place.level_gbs, place.top_weight, place.below_gbs = UNLIMITED, 0.0, 0.0
            self._disturb(place)
            use = use.next_of_flow

    def fill(self) -> None:
        self._round += 1
        water_gbs = 0.0
        self._queue_disturbed()
        while self._due.items:
            place: Place = self._due.pop()
            water_gbs = max(water_gbs, place.key)
            due_gbs = _earliest_due_gbs(place)
            if due_gbs == UNLIMITED:
                continue
            if due_gbs <= self._due.least_key():
                full_gbs = _full_at_gbs(place, water_gbs)
                due_gbs = min(full_gbs, place.level_gbs)
                if due_gbs <= self._due.least_key() * (1 + SAME):
                    self._act(place, full_gbs)
                    continue
            if due_gbs < UNLIMITED:
                self._due.put(place, due_gbs)

    def _act(self, place: Place, full_gbs: float) -> None:
        # A place lets go at most once in a round, so rounding cannot make two of them take turns for ever.
        lets_go = full_gbs > place.level_gbs * (1 + SAME) and place.held_in_round != self._round
        if lets_go:
            guesses = place.top_weight > 0.5 and place.raised_in_round != self._round
            place.level_gbs = (place.bw_gbs - place.below_gbs) / place.top_weight if guesses else UNLIMITED
            place.raised_in_round = self._round
            self._disturb(place)
        else:
            if full_gbs < place.level_gbs * (1 - SAME):
                place.level_gbs = full_gbs
            place.held_in_round = self._round
        level_gbs, use = place.level_gbs, place.first_use
        top_weight = below_gbs = 0.0
        while use is not None:
            flow = use.flow
            if (lets_go and use.on_top) or flow.rate_gbs > level_gbs * (1 + SAME):
                self._set_rate(flow, level_gbs)
            elif not use.on_top and flow.rate_gbs >= level_gbs * (1 - SAME):
                use.on_top = flow.bottlenecks_moved = True
                self._note(flow)
            if use.on_top:
                top_weight += use.weight
            else:
                below_gbs += use.weight * flow.rate_gbs
            use = use.next_at_place
        place.top_weight, place.below_gbs = top_weight, below_gbs
        self._queue_disturbed()

    def _set_rate(self, flow: Flow, rate_gbs: float) -> None:
        before_gbs, flow.rate_gbs = flow.rate_gbs, rate_gbs
        self._note(flow)
        use = flow.first_use
        while use is not None:
            place = use.place
            _count(use, before_gbs, -1.0)
            if use.on_top != (rate_gbs >= place.level_gbs * (1 - SAME)):
                use.on_top, flow.bottlenecks_moved = not use.on_top, True
            _count(use, rate_gbs, 1.0)
            # A lower rate only puts off the filling of a place, so one that is already due can stay where it is.
            if not place.disturbed and (
                rate_gbs > before_gbs or (place.slot < 0 and place.held_in_round != self._round)
            ):
                self._disturb(place)
            use = use.next_of_flow

    def _note(self, flow: Flow) -> None:
        if not flow.changed:
            flow.changed = True
            self.changed_flows.append(flow)

    def _disturb(self, place: Place) -> None:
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
                self._due.put(place, due_gbs)
        self._disturbed.clear()


def _count(use: Use, rate_gbs: float, sign: float) -> None:
    if use.on_top:
        use.place.top_weight += sign * use.weight
    else:
        use.place.below_gbs += sign * use.weight * rate_gbs


def _earliest_due_gbs(place: Place) -> float:
    """No more than the level at which the place fills, or its present level. It needs no look at the flows."""
    if place.top_weight > 0.5:  # each flow weighs at least 1
        return min((place.bw_gbs - place.below_gbs) / place.top_weight, place.level_gbs)
    return 0.0 if place.below_gbs >= place.bw_gbs * (1 - SAME) else place.level_gbs


def _full_at_gbs(place: Place, level_gbs: float) -> float:
    """The level at which the place fills, found from a lower one, if each flow stops rising at its present rate."""
    while True:
        rising_weight = stopped_gbs = fastest_gbs = 0.0
        slowest_rising_gbs, use = UNLIMITED, place.first_use
        while use is not None:
            rate_gbs = use.flow.rate_gbs
            if rate_gbs >= level_gbs * (1 - SAME):
                rising_weight += use.weight
                slowest_rising_gbs = min(slowest_rising_gbs, rate_gbs)
            else:
                stopped_gbs += use.weight * rate_gbs
                fastest_gbs = max(fastest_gbs, rate_gbs)
            use = use.next_at_place
        if rising_weight == 0:
            return fastest_gbs if stopped_gbs >= place.bw_gbs * (1 - SAME) else UNLIMITED
        level_gbs = max((place.bw_gbs - stopped_gbs) / rising_weight, level_gbs * (1 - SAME))
        if slowest_rising_gbs >= level_gbs * (1 - SAME):
            return level_gbs
