"""Max-min fair rates, kept up to date as flows come and go. Part of the kernel; it knows nothing of time.

In progressive filling all rates rise together like water, and a place that fills holds its flows at that level. Here
each place remembers its level, and after a change the water rises again only at the places that were disturbed:
- A place that now fills sooner holds its flows lower.
- A place that no longer fills at its level lets its flows go, until other places hold them.
Either disturbs the other places of those flows, at that level or above. Nothing else is looked at.
"""

from typing import Any

from aisim_gui.fabric.heap import Heap, Ranked

UNLIMITED = float("inf")
# Rates that agree to this fraction are the same rate; the rest is rounding.
SAME = 1e-9


class Place(Ranked):
    """Something with a bandwidth. In the heap, its key is no more than the level at which it next has to act."""

    def __init__(self, number: int, bw_gbs: float) -> None:
        self.slot, self.order = -1, number
        self.bw_gbs = bw_gbs
        self.uses: list[Use] = []
        self.level_gbs = UNLIMITED
        self.top_weight = 0.0  # of the flows at its level, and of those that nothing holds yet
        self.below_gbs = 0.0  # taken by the others
        self.held_in_round = -1
        self.disturbed = self.changed = False

    def load_gbs(self) -> float:
        return self.below_gbs + (self.top_weight * self.level_gbs if self.top_weight > 0.5 else 0.0)


class Flow(Ranked):
    def __init__(self) -> None:
        self.slot = -1
        self.uses: list[Use] = []
        self.rate_gbs = UNLIMITED
        self.changed = False


class Use:
    """A flow at a place, where each of its bytes takes `weight` bytes. `on_top` makes the place a bottleneck."""

    flow: Flow
    place: Place
    weight: float
    position: int  # in the place's list
    on_top: bool
    # These two are for whoever accounts for lost time.
    blamed: bool
    lost_ns: float


class Filling:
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
        if place.uses:
            use = place.uses[len(place.uses) - 1]
            if use.flow is flow:
                return  # a route that passes a place twice uses it once
        use = Use.__new__(Use)
        use.flow, use.place, use.weight, use.position = flow, place, weight, len(place.uses)
        use.on_top, use.blamed, use.lost_ns = True, False, 0.0
        flow.uses.append(use)
        place.uses.append(use)
        place.top_weight += weight
        self._disturb(place)

    def detach(self, flow: Flow) -> None:
        for use in flow.uses:
            place = use.place
            last = place.uses.pop()
            if last is not use:
                place.uses[use.position] = last
                last.position = use.position
            _count(use, flow.rate_gbs, -1.0)
            if not place.uses:
                place.level_gbs, place.top_weight, place.below_gbs = UNLIMITED, 0.0, 0.0
            self._disturb(place)
        flow.uses.clear()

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
            place.level_gbs = UNLIMITED
        elif full_gbs < place.level_gbs * (1 - SAME):
            place.level_gbs = full_gbs
        level_gbs = place.level_gbs
        if level_gbs < UNLIMITED:
            place.held_in_round = self._round
        top_weight = below_gbs = 0.0
        for use in place.uses:
            flow = use.flow
            if (lets_go and use.on_top) or flow.rate_gbs > level_gbs * (1 + SAME):
                self._set_rate(flow, level_gbs)
            elif not use.on_top and flow.rate_gbs >= level_gbs * (1 - SAME):
                use.on_top = True
                self._note(flow)
            if use.on_top:
                top_weight += use.weight
            else:
                below_gbs += use.weight * flow.rate_gbs
        place.top_weight, place.below_gbs = top_weight, below_gbs
        self._queue_disturbed()

    def _set_rate(self, flow: Flow, rate_gbs: float) -> None:
        before_gbs, flow.rate_gbs = flow.rate_gbs, rate_gbs
        self._note(flow)
        for use in flow.uses:
            place = use.place
            _count(use, before_gbs, -1.0)
            use.on_top = rate_gbs >= place.level_gbs * (1 - SAME)
            _count(use, rate_gbs, 1.0)
            # A lower rate only puts off the filling of a place, so one that is already due can stay where it is.
            if rate_gbs > before_gbs or (place.slot < 0 and place.held_in_round != self._round):
                self._disturb(place)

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
        slowest_rising_gbs = UNLIMITED
        for use in place.uses:
            rate_gbs = use.flow.rate_gbs
            if rate_gbs >= level_gbs * (1 - SAME):
                rising_weight += use.weight
                slowest_rising_gbs = min(slowest_rising_gbs, rate_gbs)
            else:
                stopped_gbs += use.weight * rate_gbs
                fastest_gbs = max(fastest_gbs, rate_gbs)
        if rising_weight == 0:
            return fastest_gbs if stopped_gbs >= place.bw_gbs * (1 - SAME) else UNLIMITED
        level_gbs = max((place.bw_gbs - stopped_gbs) / rising_weight, level_gbs * (1 - SAME))
        if slowest_rising_gbs >= level_gbs * (1 - SAME):
            return level_gbs
