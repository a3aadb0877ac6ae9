"""Lays out rings over a fabric, so that together they use its links well."""

import math
import random
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from aisim_gui.engine.planning.collectives.nesting import end_to_end, grouped
from aisim_gui.engine.planning.collectives.team import Team
from aisim_gui.fabric.graph import ticks
from aisim_gui.fabric.routing.router import NoRouteError
from aisim_gui.spec.core.columns import Ints

_MAX_RINGS = 16
# Layouts within this ratio tie, and a tie goes to the one with the fewest rings.
_TIE_RATIO = 1.01
_SEARCH_WORK = 200_000
_SEARCH_TRIES = 200
_STEPS_PER_STOP = 8

Ring = list[int]
_Lanes = dict[int, dict[int, int]]  # node -> neighbour -> how many more rings the link can carry


class RingLayouts:
    """The ring layouts of a team. A layout has a row for each channel, with the ranks in ring order."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self._best: dict[int | None, Ints] = {}

    def best(self, channels: int | None = None) -> Ints:
        """Return the fastest layout, preferring few rings and the given rank order. Extra channels repeat the rings."""
        if channels not in self._best:
            layouts = [each[np.arange(channels) % len(each)] if channels else each for each in self._layouts(channels)]
            costs = [self._cost(rings) for rings in layouts]
            limit_ns = min(costs)[0] * _TIE_RATIO
            tied = [row for row, (byte_ns, _) in enumerate(costs) if byte_ns <= limit_ns]
            self._best[channels] = layouts[min(tied, key=lambda row: (len(layouts[row]), costs[row]))]
        return self._best[channels]

    def on_rails(self, channels: int) -> Ints:
        """Return rings that each enter and leave a server through different ranks."""
        return end_to_end([server.orders(np.arange(channels)) for server in self.team.servers])

    def _layouts(self, channels: int | None) -> Iterator[Ints]:
        team, direct_rings = self.team, self._direct_rings
        for ring in dict.fromkeys(map(tuple, (range(len(team.nodes)), team.whole.ranks, *direct_rings[:1]))):
            yield from map(np.array, ([ring], [ring[::-1]], [ring, ring[::-1]]))
        if len(team.servers) > 1:
            most = channels or team.rail_count
            rings, smallest = self.on_rails(most), min(len(server.ranks) for server in team.servers)
            # Fewer rings may fill the links as well, and are quicker to simulate.
            yield from (
                rings[:count] for count in sorted({smallest, *(2**power for power in range(7))}) if count < most
            )
            yield rings
        if direct_rings:
            yield np.array(direct_rings)

    @cached_property
    def _direct_rings(self) -> list[Ring]:
        return _find_direct_rings(self.team)

    def _cost(self, rings: Ints) -> tuple[float, float]:
        """Return the ns per byte at the busiest place, with the byte split over the rings, and one lap's head ticks."""
        nodes = np.array(self.team.nodes)[rings]
        try:
            connections, hops = self.team.routing.connect(nodes.ravel(), np.roll(nodes, -1, axis=1).ravel())
        except NoRouteError:
            return math.inf, math.inf
        lap_ns = math.fsum(connections.heads_ns[hops].tolist()) / len(rings)
        return connections.busiest_ns(hops, np.ones_like(hops)) / len(rings), ticks(lap_ns)


def _find_direct_rings(team: Team) -> list[Ring]:
    """Find rings that share no lane, over the links between the ranks or else between their attachment nodes."""
    for stops in (team.nodes, team.attachments):
        ranks_at = {stops[ranks[0]]: ranks for ranks in grouped(stops)}
        if len(ranks_at) > 2 and (cycles := _disjoint_cycles(_lanes(team, list(ranks_at)))):
            return [[rank for stop in cycle for rank in ranks_at[stop]] for cycle in cycles]
    return []


def _disjoint_cycles(lanes: _Lanes) -> list[list[int]]:
    """Find rings that fill the lanes. If some lanes stay idle, rings of half a lane each may fill them."""
    cycles = _CycleSearch(lanes).find_cycles()
    if 0 < len(cycles) < min(sum(ends.values()) for ends in lanes.values()) <= _MAX_RINGS // 2:
        halves = {stop: {end: 2 * count for end, count in ends.items()} for stop, ends in lanes.items()}
        if len(finer := _CycleSearch(halves).find_cycles()) > 2 * len(cycles):
            return finer
    return cycles


def _lanes(team: Team, stops: list[int]) -> _Lanes:
    """Count each link's lanes, where a lane carries one ring.

    A link with twice the common bandwidth has two lanes. A single slower link still has one lane, and does not set the
    unit.
    """
    inside = set(stops)
    links = {
        stop: {end: bw for end, bw in team.wiring.links[stop].items() if end in inside and end != stop}
        for stop in stops
    }
    rates = Counter(bw_gbs for ends in links.values() for bw_gbs in ends.values() if bw_gbs < math.inf)
    unit_gbs = min((bw_gbs for bw_gbs, count in rates.items() if count > 2), default=math.inf)
    return {
        stop: {end: max(round(bw_gbs / unit_gbs), 1) if bw_gbs < math.inf else 1 for end, bw_gbs in ends.items()}
        for stop, ends in links.items()
    }


class _CycleSearch:
    """A search for as many lane-disjoint Hamiltonian cycles as a fixed budget of work allows.

    A bad early choice can doom a search long before it fails, so many short tries find more than one thorough try.
    """

    def __init__(self, lanes: _Lanes) -> None:
        self._lanes = lanes
        self._work_left = _SEARCH_WORK
        self._random = random.Random(0)

    def find_cycles(self) -> list[list[int]]:
        lanes = self._lanes
        wanted = min(_MAX_RINGS, *(sum(ends.values()) for ends in lanes.values()))
        if all(start in lanes[end] for start, ends in lanes.items() for end in ends):
            wanted -= wanted % 2
        best: list[list[int]] = []
        for attempt in range(_SEARCH_TRIES):
            if len(best) >= wanted or self._work_left <= 0:
                break
            free = {stop: dict(ends) for stop, ends in lanes.items()}
            found: list[list[int]] = []
            while len(found) < wanted and (cycle := self._cycle(free, shuffled=attempt > 0)):
                # Taking both directions at once keeps the rest symmetric, which is far easier to complete.
                two_way = all(start in free[end] for start, end in _edges(cycle))
                for taken in (cycle, cycle[::-1]) if two_way else (cycle,):
                    found.append(taken)
                    for start, end in _edges(taken):
                        free[start][end] -= 1
                        if not free[start][end]:
                            del free[start][end]
            best = max(best, found, key=len)
        return best

    def _cycle(self, free: _Lanes, shuffled: bool) -> list[int] | None:
        first = next(iter(free))
        path, unseen = [first], free.keys() - {first}
        closers = {stop for stop in free if first in free[stop]}

        def choices(stop: int) -> Iterator[int]:
            ends = [end for end in free[stop] if end in unseen] if not closers.isdisjoint(unseen) else []
            if shuffled:
                self._random.shuffle(ends)
            self._work_left -= 1 + len(ends)
            # The stop with the fewest onward links is the likeliest to be cut off, so it is tried first.
            return iter(sorted(ends, key=lambda end: len(unseen.intersection(free[end])) + (end in closers)))

        untried = [choices(first)]
        for _ in range(_STEPS_PER_STOP * len(free)):
            if not untried:
                break
            if (stop := next(untried[-1], None)) is None:
                untried.pop()
                unseen.add(path.pop())
                continue
            path.append(stop)
            unseen.remove(stop)
            if not unseen and stop in closers:
                return path
            untried.append(choices(stop))
        return None


def _edges(ring: list[int]) -> Iterator[tuple[int, int]]:
    return pairwise([*ring, ring[0]])
