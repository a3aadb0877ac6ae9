"""Max-min fair rates, updated incrementally as flows start and end. Compiled module.

The method is progressive filling: all rates rise together like a water level, and a place that becomes full holds its
flows at that level. Each place remembers its level. After a change, only the disturbed places are filled again:

- A place that now fills sooner holds its flows at a lower level.
- A place that is no longer full raises its flows to the level that would fill it. If other places hold some of those
  flows first, it releases its flows until some place holds them.

Both cases disturb the other places that those flows use, at that level or above. No other place is examined.

Each priority is filled on its own, the highest first.
"""

from aisim_gui.engine.flow.flows import Flows

_UNLIMITED = float("inf")
# Rates whose relative difference is below this are equal; the difference is a rounding error.
_TOLERANCE = 1e-9


class MaxMin:
    """The solver. Call `attach`, `detach` and `resize` as needed. Then call `fill` whenever `next_priority` is true.

    `fill` adds the flows and places that changed to the tables' `changed` sets. The caller clears both.
    """

    def __init__(self, flows: Flows) -> None:
        self.flows, self.places = flows, flows.places
        self._priority, self._round = 0.0, 0.0

    def attach(self, flow: int, place: int, weight: float) -> None:
        first = self.places.first_use[place]
        if first >= 0 and self.flows.flow[first] == flow:
            # A route that passes a place twice uses it once, at the greater weight.
            self.places.top_weight[place] += max(weight - self.flows.weight[first], 0.0)
            self.flows.weight[first] = max(self.flows.weight[first], weight)
        else:
            self.flows.add_use(flow, place, weight)
            self.places.top_weight[place] += weight
            self.places.disturbed.add(place)

    def detach(self, flow: int) -> None:
        for use in range(self.flows.start[flow], self.flows.end[flow]):
            self.flows.add_to_totals(use, self.flows.rate_gbs[flow], -1.0)
            self.flows.unlink(use)
            self.places.disturbed.add(self.flows.place[use])

    def restart(self, flow: int) -> None:
        """Forget an attached flow's rate, so that the next `fill` treats the flow as new."""
        flows = self.flows
        for use in range(flows.start[flow], flows.end[flow]):
            flows.add_to_totals(use, flows.rate_gbs[flow], -1.0)
            flows.on_top[use] = True
            self.places.top_weight[flows.place[use]] += flows.weight[use]
            self.places.disturbed.add(flows.place[use])
        flows.rate_gbs[flow], flows.bottlenecks_moved[flow] = _UNLIMITED, True

    def resize(self, place: int, bw_gbs: float) -> None:
        self.places.bw_gbs[place] = bw_gbs
        self.places.disturbed.add(place)

    def next_priority(self) -> bool:
        """Turn to the highest priority that has a disturbed place. Return False if there is none."""
        places = self.places
        highest = -places.deferred.least_key()
        for index in range(places.disturbed.size):
            highest = max(highest, places.priority[places.disturbed.rows[index]])
        if highest == -_UNLIMITED:
            return False
        self._priority = highest
        while places.deferred.least_key() == -highest:
            places.disturbed.add(places.deferred.pop())
        return True

    def fill(self) -> None:
        pending, water_gbs = self.places.pending, 0.0
        self._round += 1
        self._queue_disturbed()
        while pending.size:
            water_gbs = max(water_gbs, pending.keys[0])
            place = pending.pop()
            due_gbs, next_gbs = self._earliest_due_gbs(place), pending.least_key()
            if due_gbs == _UNLIMITED:
                continue
            if due_gbs <= next_gbs:
                full_gbs = self._full_at_gbs(place, water_gbs)
                due_gbs = min(full_gbs, self.places.level_gbs[place])
                if due_gbs <= next_gbs * (1 + _TOLERANCE):
                    self._update_level(place, full_gbs)
                    continue
            pending.offer(place, due_gbs)

    def _update_level(self, place: int, full_gbs: float) -> None:
        flows, places = self.flows, self.places
        level_gbs = places.level_gbs[place]
        # A place releases its flows at most once per round, so rounding cannot make two places alternate for ever.
        releases = full_gbs > level_gbs * (1 + _TOLERANCE) and places.held_in_round[place] != self._round
        if releases:
            level_gbs = _UNLIMITED
            if places.top_weight[place] > 0.5 and places.raised_in_round[place] != self._round:
                level_gbs = (places.bw_gbs[place] - places.below_gbs[place]) / places.top_weight[place]
            places.raised_in_round[place] = self._round
            places.disturbed.add(place)
        else:
            if full_gbs < level_gbs * (1 - _TOLERANCE):
                level_gbs = full_gbs
            places.held_in_round[place] = self._round
        places.level_gbs[place] = level_gbs
        top_weight = below_gbs = 0.0
        top_count, use = 0, places.first_use[place]
        while use >= 0:
            flow = flows.flow[use]
            if (releases and flows.on_top[use]) or flows.rate_gbs[flow] > level_gbs * (1 + _TOLERANCE):
                self._set_rate(flow, level_gbs)
            elif not flows.on_top[use] and flows.rate_gbs[flow] >= level_gbs * (1 - _TOLERANCE):
                flows.on_top[use] = flows.bottlenecks_moved[flow] = True
                flows.changed.add(flow)
            if flows.on_top[use]:
                top_weight += flows.weight[use]
                top_count += flows.count[use]
            else:
                below_gbs += flows.weight[use] * flows.rate_gbs[flow]
            use = flows.next_at_place[use]
        places.top_weight[place], places.below_gbs[place], places.top_count[place] = top_weight, below_gbs, top_count
        self._queue_disturbed()

    def _set_rate(self, flow: int, rate_gbs: float) -> None:
        flows, places = self.flows, self.places
        before_gbs, flows.rate_gbs[flow] = flows.rate_gbs[flow], rate_gbs
        flows.changed.add(flow)
        for use in range(flows.start[flow], flows.end[flow]):
            place, weight = flows.place[use], flows.weight[use]
            on_top = rate_gbs >= places.level_gbs[place] * (1 - _TOLERANCE)
            if on_top != flows.on_top[use]:
                flows.on_top[use], flows.bottlenecks_moved[flow] = on_top, True
                places.top_weight[place] += weight if on_top else -weight
                places.below_gbs[place] += -weight * before_gbs if on_top else weight * rate_gbs
            elif not on_top:
                places.below_gbs[place] += weight * (rate_gbs - before_gbs)
            # A lower rate only delays the filling of a place, so a place that is already queued keeps its key.
            if not places.disturbed.has[place] and (
                rate_gbs > before_gbs or (places.pending.slot[place] < 0 and places.held_in_round[place] != self._round)
            ):
                places.disturbed.add(place)

    def _queue_disturbed(self) -> None:
        places = self.places
        for index in range(places.disturbed.size):
            place = places.disturbed.rows[index]
            places.disturbed.has[place] = False
            if places.priority[place] != self._priority:
                places.deferred.offer(place, -places.priority[place])
                continue
            places.changed.add(place)
            due_gbs = self._earliest_due_gbs(place)
            if due_gbs < _UNLIMITED:
                places.pending.offer(place, due_gbs)
        places.disturbed.size = 0

    def _earliest_due_gbs(self, place: int) -> float:
        """Return a lower bound on the level at which a place fills, capped at its current level, in constant time."""
        level_gbs: float = self.places.level_gbs[place]
        bw_gbs, below_gbs = self.places.bw_gbs[place], self.places.below_gbs[place]
        if self.places.top_weight[place] > 0.5:  # each flow weighs at least 1
            return min(level_gbs, (bw_gbs - below_gbs) / self.places.top_weight[place])
        # Rounding can leave the total just under zero, and a place with no bandwidth is full all the same.
        return 0.0 if max(below_gbs, 0.0) >= bw_gbs * (1 - _TOLERANCE) else level_gbs

    def _full_at_gbs(self, place: int, level_gbs: float) -> float:
        """Return the level at which a place fills if no flow exceeds its current rate. `level_gbs` is a lower bound."""
        flows, bw_gbs = self.flows, self.places.bw_gbs[place]
        while True:
            rising_weight = stopped_gbs = fastest_gbs = 0.0
            slowest_rising_gbs, use = _UNLIMITED, self.places.first_use[place]
            while use >= 0:
                rate_gbs = flows.rate_gbs[flows.flow[use]]
                if rate_gbs >= level_gbs * (1 - _TOLERANCE):
                    rising_weight += flows.weight[use]
                    slowest_rising_gbs = min(slowest_rising_gbs, rate_gbs)
                else:
                    stopped_gbs += flows.weight[use] * rate_gbs
                    fastest_gbs = max(fastest_gbs, rate_gbs)
                use = flows.next_at_place[use]
            if rising_weight == 0:
                return fastest_gbs if stopped_gbs >= bw_gbs * (1 - _TOLERANCE) else _UNLIMITED
            level_gbs = max((bw_gbs - stopped_gbs) / rising_weight, level_gbs * (1 - _TOLERANCE))
            if slowest_rising_gbs >= level_gbs * (1 - _TOLERANCE):
                return level_gbs
