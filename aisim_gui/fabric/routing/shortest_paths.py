"""Finds all the cheapest routes between two nodes, and caches the searches for later pairs. Compiled module."""

from typing import Any

import numpy as np

from aisim_gui.fabric.routing.arcs import Arcs
from aisim_gui.fabric.routing.dijkstra import Direction, Search

SEARCH_CACHE_BYTES = 64 * 2**20
_NEVER = float("inf")


class ShortestPaths:
    """A route finder. After `find`, `arcs[:arc_count]` holds the arcs of all the cheapest routes, last hop first."""

    def __init__(self, arcs: Arcs) -> None:
        self._onward = Direction(arcs, arcs.leaving, 1)
        self._backward = Direction(arcs, arcs.entering, arcs.levels)
        states, roots = self._onward.state_count, self._onward.state_count + arcs.node_count
        self.arcs: Any = np.empty(len(arcs.place), dtype=np.int32).data
        self.arc_count = 0
        self.hop_count = 0
        # The cache key of a backward search is its root plus `_root_count`.
        self._root_count = roots
        self._searches: list[Search | None] = [None] * (2 * roots)
        self._misses: Any = np.zeros(2 * roots, dtype=np.int64).data
        self._cached_keys: list[int] = [-1] * max(SEARCH_CACHE_BYTES // (28 * states + 4 * len(arcs.place) + 2000), 2)
        self._oldest = 0
        # A state is marked if it holds the current stamp, so the marks never need clearing.
        self._marks: Any = np.zeros(states, dtype=np.int64).data
        self._stamp = 0
        self._best_ticks = _NEVER
        # For the marked states, which are next to the goal but not settled: their count, and each one's last-hop cost.
        self._unsettled = 0
        self._last_ticks: Any = np.empty(states).data

    def prefers_backward(self, src: int, dst: int) -> bool:
        """Return whether to search from the target.

        A cached search is preferred. If neither end has one, the end with more cache misses is searched.
        """
        onward, backward = self._onward.root[src], self._backward.root[dst] + self._root_count
        if self._searches[onward] is not None or self._searches[backward] is not None:
            return self._searches[onward] is None
        self._misses[onward] += 1
        self._misses[backward] += 1
        return self._misses[backward] > self._misses[onward]  # type: ignore[no-any-return]

    def find(self, src: int, dst: int, backward: bool) -> bool:
        """Find the cheapest routes, or return False if there is none. `backward` affects only the speed."""
        outward, inward = (self._backward, self._onward) if backward else (self._onward, self._backward)
        origin, goal = (dst, src) if backward else (src, dst)
        search = self._search_from(outward, origin, backward)
        self._search_to_goal(search, outward, inward, origin, goal)
        if self.arc_count == 0:
            return False
        self._gather(search, inward)
        if backward:
            for position in range(self.arc_count // 2):
                mirror = self.arc_count - 1 - position
                self.arcs[position], self.arcs[mirror] = self.arcs[mirror], self.arcs[position]
        return True

    def _search_from(self, direction: Direction, node: int, backward: bool) -> Search:
        key = direction.root[node] + (self._root_count if backward else 0)
        search: Search | None = self._searches[key]
        if search is None:
            oldest = self._cached_keys[self._oldest]
            if oldest >= 0:
                search, self._searches[oldest] = self._searches[oldest], None
            if search is None:
                search = Search(direction.state_count, len(self.arcs))
            self._searches[key], self._cached_keys[self._oldest] = search, key
            self._oldest = (self._oldest + 1) % len(self._cached_keys)
            search.start(direction, node)
        return search

    def _search_to_goal(self, search: Search, outward: Direction, inward: Direction, origin: int, goal: int) -> None:
        """Search until the last arc of every cheapest route is known, and list those arcs."""
        only_arc, lead_ticks = outward.only_arc(origin), 0.0
        if only_arc >= 0:
            lead_ticks = outward.ticks[only_arc]
            for state in range(origin * outward.levels, origin * outward.levels + outward.levels_at_end):
                for position in range(outward.offsets[2 * state], outward.offsets[2 * state + 1]):
                    arc = outward.arcs[position]
                    search.first_tie[outward.far[arc]], search.next_tie[arc] = arc, -1
        last_ticks = self._scan_goal_arcs(search, inward, origin, goal, lead_ticks)
        unsettled = self._unsettled
        while self._unsettled > 0:
            state = search.settle_next(self._best_ticks - last_ticks, self.hop_count - 1)
            if state < 0:
                break
            if self._marks[state] == self._stamp:
                self._unsettled -= 1
                self._improve(search.ticks[state] + self._last_ticks[state], search.hops[state] + 1)
        if self._unsettled < unsettled:
            self._scan_goal_arcs(search, inward, origin, goal, lead_ticks)

    def _scan_goal_arcs(self, search: Search, inward: Direction, origin: int, goal: int, lead_ticks: float) -> float:
        """List the best arcs into the goal so far, and mark the unsettled states that could match or beat them.

        Return the lowest cost of an arc from a marked state to the goal.
        """
        self._stamp += 1
        self._best_ticks, self.hop_count, self.arc_count, self._unsettled = _NEVER, 0, 0, 0
        first_state, last_ticks = goal * inward.levels, _NEVER
        for state in range(first_state, first_state + inward.levels_at_end):
            for position in range(inward.offsets[2 * state], inward.offsets[2 * state + 2]):
                arc = inward.arcs[position]
                far = inward.far[arc]
                if far // inward.levels == origin:
                    if inward.levels_at_end == 1 or far % inward.levels == 0:
                        self._offer(arc, inward.ticks[arc] - lead_ticks, 1)
                elif search.is_settled(far):
                    self._offer(arc, search.ticks[far] + inward.ticks[arc], search.hops[far] + 1)
                elif position < inward.offsets[2 * state + 1]:
                    if self._marks[far] != self._stamp:
                        self._marks[far], self._last_ticks[far] = self._stamp, _NEVER
                        self._unsettled += 1
                    self._last_ticks[far] = min(self._last_ticks[far], inward.ticks[arc])
                    last_ticks = min(last_ticks, inward.ticks[arc])
        return last_ticks

    def _improve(self, ticks: float, hops: int) -> None:
        if ticks < self._best_ticks or (ticks == self._best_ticks and hops < self.hop_count):
            self._best_ticks, self.hop_count, self.arc_count = ticks, hops, 0

    def _offer(self, arc: int, ticks: float, hops: int) -> None:
        self._improve(ticks, hops)
        if ticks == self._best_ticks and hops == self.hop_count:
            self.arcs[self.arc_count] = arc
            self.arc_count += 1

    def _gather(self, search: Search, inward: Direction) -> None:
        """Follow the tied arcs from the goal back to the origin, one hop at a time."""
        self._stamp += 1
        begin = 0
        for _ in range(self.hop_count - 1):
            end = self.arc_count
            for position in range(begin, end):
                state = inward.far[self.arcs[position]]
                arc = -1 if self._marks[state] == self._stamp else search.first_tie[state]
                self._marks[state] = self._stamp
                while arc >= 0:
                    self.arcs[self.arc_count] = arc
                    self.arc_count += 1
                    arc = search.next_tie[arc]
            begin = end
