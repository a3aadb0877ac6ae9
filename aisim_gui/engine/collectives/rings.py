"""Laying rings over a graph, so that together they use the links that it has."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise

from aisim_gui.engine.collectives.patterns import starting_at
from aisim_gui.engine.collectives.team import Team, grouped
from aisim_gui.fabric.graph import ticks
from aisim_gui.fabric.routing import NoRouteError

MAX_CHANNELS = 16
# More rings cost more transfers, so they must be this many times as fast.
_WORTHWHILE = 1.4
_SEARCH_STEPS = 20_000

Ring = list[int]
_Lanes = dict[int, dict[int, int]]  # node -> neighbour -> how many more rings the link can carry


def rings_of(team: Team) -> list[Ring]:
    """Orders of the ranks, one for each channel. The order given is kept unless another is faster."""
    given = list(range(len(team.nodes)))
    best, (best_ns, best_ticks) = [given], _cost(team, [given])
    for rings in _layouts(team, given):
        byte_ns, head_ticks = _cost(team, rings)
        margin = _WORTHWHILE if len(rings) > len(best) else 1.0
        if (byte_ns * margin, len(rings), head_ticks) < (best_ns, len(best), best_ticks):
            best, best_ns, best_ticks = rings, byte_ns, head_ticks
    return best


def _layouts(team: Team, given: Ring) -> Iterator[list[Ring]]:
    groups, wired = team.groups, _wired_rings(team)
    by_group = list(chain.from_iterable(groups))
    for ring in (given, by_group, *wired[:1]):
        yield [ring]
        yield [ring[::-1]]
        yield [ring, ring[::-1]]
    if len(groups) > 1:
        # Each ring leaves a group by another rank. Every second group is crossed backwards, to stay on a rail.
        yield [
            [
                rank
                for number, group in enumerate(groups)
                for rank in starting_at(group, channel % len(group))[:: -1 if number % 2 else 1]
            ]
            for channel in range(min(*map(len, groups), MAX_CHANNELS))
        ]
    if wired:
        yield wired


def _cost(team: Team, rings: list[Ring]) -> tuple[float, float]:
    """The ns that a byte, split over the rings, takes at the busiest place; and the head time of a lap."""
    try:
        routes = [team.route(team.nodes[a], team.nodes[b]) for ring in rings for a, b in pairwise([*ring, ring[0]])]
    except NoRouteError:
        return math.inf, math.inf
    uses = Counter(place for route in routes for place in set(route.places))
    byte_ns = max(count / len(rings) / team.fabric.bw_gbs[place] for place, count in uses.items())
    return byte_ns, ticks(sum(route.formula_ns(0) for route in routes) / len(rings))


def _wired_rings(team: Team) -> list[Ring]:
    """Rings that share no lane, over the links between the ranks or else between the nodes that they hang from."""
    for stops in (team.nodes, team.attachments):
        ranks_at = {stops[ranks[0]]: ranks for ranks in grouped(stops)}
        if len(ranks_at) > 2 and (cycles := _CycleSearch(_lanes(team, list(ranks_at))).most_cycles()):
            return [[rank for stop in cycle for rank in ranks_at[stop]] for cycle in cycles]
    return []


def _lanes(team: Team, stops: list[int]) -> _Lanes:
    """A link of twice the common rate is two lanes. One odd slow link is still a lane: it does not set the unit."""
    inside = set(stops)
    links = {stop: {end: bw for end, bw in team.links[stop].items() if end in inside and end != stop} for stop in stops}
    rates = Counter(bw_gbs for ends in links.values() for bw_gbs in ends.values() if bw_gbs < math.inf)
    unit_gbs = min((bw_gbs for bw_gbs, count in rates.items() if count > 2), default=math.inf)
    return {
        stop: {end: max(round(bw_gbs / unit_gbs), 1) if bw_gbs < math.inf else 1 for end, bw_gbs in ends.items()}
        for stop, ends in links.items()
    }


class _CycleSearch:
    """Backtracking for as many lane-disjoint Hamiltonian cycles as it finds within its allowance of steps."""

    def __init__(self, lanes: _Lanes) -> None:
        self._lanes = lanes
        self._steps_left = _SEARCH_STEPS
        self._wanted = min(MAX_CHANNELS, *(sum(ends.values()) for ends in lanes.values()))
        self._best: list[list[int]] = []

    def most_cycles(self) -> list[list[int]]:
        self._extend([])
        return self._best

    def _extend(self, found: list[list[int]]) -> None:
        self._best = max(self._best, found, key=len)
        if len(found) >= self._wanted:
            return
        for cycle in self._cycles():
            # Taking both directions at once keeps the rest symmetric, which is far easier to complete.
            two_way = all(self._lanes[b].get(a) for a, b in pairwise([*cycle, cycle[0]]))
            taken = [cycle, cycle[::-1]] if two_way else [cycle]
            self._change_lanes(taken, -1)
            self._extend(found + taken)
            self._change_lanes(taken, +1)
            if len(self._best) >= self._wanted:
                return

    def _change_lanes(self, cycles: list[list[int]], change: int) -> None:
        for cycle in cycles:
            for start, end in pairwise([*cycle, cycle[0]]):
                self._lanes[start][end] += change

    def _cycles(self) -> Iterator[list[int]]:
        lanes, first = self._lanes, next(iter(self._lanes))
        path, seen = [first], {first}

        def onward(stop: int) -> list[int]:
            return [end for end, free in lanes[stop].items() if free and end not in seen]

        def choices(stop: int) -> Iterator[int]:
            # The stop with the fewest ways on is the likeliest to be cut off, so it goes first.
            can_close = any(lanes[end].get(first) for end in lanes if end not in seen)
            return iter(sorted(onward(stop), key=lambda end: len(onward(end))) if can_close else ())

        untried = [choices(first)]
        while untried and self._steps_left > 0:
            self._steps_left -= 1
            if (stop := next(untried[-1], None)) is None:
                untried.pop()
                seen.remove(path.pop())
                continue
            path.append(stop)
            seen.add(stop)
            if len(path) == len(lanes) and lanes[stop].get(first):
                yield list(path)
            untried.append(choices(stop))
