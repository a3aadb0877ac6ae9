"""Chooses among the cheapest routes: the widest one, or several that spread the load. Compiled module."""

from typing import Any

import numpy as np

from aisim_gui.fabric.routing.arcs import Arcs
from aisim_gui.fabric.routing.shortest_paths import ShortestPaths

_UNLIMITED = float("inf")


class PathSelector:
    """A route chooser. It appends the places of each chosen route to a buffer, which `take` empties."""

    def __init__(self, arcs: Arcs) -> None:
        self._paths = ShortestPaths(arcs)
        self._levels = arcs.levels
        self._tail: Any = arcs.tail.data
        self._head: Any = arcs.head.data
        self._place: Any = arcs.place.data
        self._arc_gbs: Any = arcs.gbs.data
        self._place_gbs: Any = arcs.place_gbs.data
        states = arcs.node_count * arcs.levels
        # For the current pair: each state's outgoing arcs as a linked list, and the bandwidth and number of routes from
        # that state to the target.
        self._first_step: Any = np.empty(states, dtype=np.int32).data
        self._next_step: Any = np.empty(len(arcs.place), dtype=np.int32).data
        self._onward_gbs: Any = np.empty(states).data
        self._onward_routes: list[int] = [0] * states
        self._places: Any = np.empty(256, dtype=np.int64).data
        self._written = 0

    def take(self) -> Any:
        places, self._written = np.array(self._places[: self._written]), 0
        return places

    def route(self, src: int, dst: int, enough_gbs: float) -> tuple[int, ...]:
        """Return the places of the widest route, or an empty tuple. Routes that reach `enough_gbs` are equally wide."""
        self._written = 0
        if self._paths.find(src, dst, self._paths.prefers_backward(src, dst)):
            self._write_widest(src, dst, enough_gbs)
        count, self._written = self._written, 0
        return tuple([self._places[position] for position in range(count)])

    def write_widest(self, sources: Any, targets: Any, backward: Any, is_local: Any, lengths: Any) -> None:
        """Write a route for each pair, and its number of places to `lengths`. A local pair's route is one node."""
        for pair in range(len(sources)):
            before = self._written
            if is_local[pair]:
                self._begin_route(sources[pair], 0)
            elif self._paths.find(sources[pair], targets[pair], backward[pair]):
                self._write_widest(sources[pair], targets[pair], _UNLIMITED)
            lengths[pair] = self._written - before

    def write_spread(self, src: int, dst: int, seed: int, max_routes: int) -> int:
        """Write up to `max_routes` routes, evenly spaced in sorted order from number `seed`. Return how many."""
        paths = self._paths
        if not paths.find(src, dst, paths.prefers_backward(src, dst)):
            return 0
        self._count_routes(dst)
        count = self._onward_routes[src * self._levels]
        first, taken = seed % count, min(count, max_routes)
        for number in sorted([(first + share * count // taken) % count for share in range(taken)]):
            self._write_numbered(src, dst, number)
        return taken

    def _write_widest(self, src: int, dst: int, enough_gbs: float) -> None:
        paths = self._paths
        self._begin_route(src, paths.hop_count)
        if paths.arc_count == paths.hop_count:  # there is only one cheapest route
            for position in range(paths.arc_count - 1, -1, -1):
                self._write_hop(paths.arcs[position])
            return
        for position in range(paths.arc_count):
            state = self._tail[paths.arcs[position]]
            self._first_step[state], self._onward_gbs[state] = -1, 0.0
        for position in range(paths.arc_count):
            arc = paths.arcs[position]
            state = self._push_step(arc)
            self._onward_gbs[state] = max(self._onward_gbs[state], self._gbs_via(arc, dst))
        state = src * self._levels
        widest_gbs = min(self._place_gbs[src], self._onward_gbs[state], enough_gbs)
        for _ in range(paths.hop_count):
            arc, chosen = self._first_step[state], len(self._place)
            while arc >= 0:
                if arc < chosen and self._gbs_via(arc, dst) >= widest_gbs:
                    chosen = arc
                arc = self._next_step[arc]
            state = self._write_hop(chosen)

    def _gbs_via(self, arc: int, dst: int) -> float:
        head = self._head[arc]
        onward_gbs: float = _UNLIMITED if head // self._levels == dst else self._onward_gbs[head]
        arc_gbs: float = self._arc_gbs[arc]
        return min(arc_gbs, onward_gbs)

    def _count_routes(self, dst: int) -> None:
        """Count the routes from each state to the target, and sort each state's outgoing arcs.

        The counts are Python integers, because a mesh can have more than 2**64 routes.
        """
        paths = self._paths
        arcs = [paths.arcs[position] for position in range(paths.arc_count)]
        for arc in arcs:
            self._first_step[self._tail[arc]], self._onward_routes[self._tail[arc]] = -1, 0
        for arc in arcs:
            self._onward_routes[self._tail[arc]] += self._routes_via(arc, dst)
        arcs.sort(reverse=True)
        for arc in arcs:
            self._push_step(arc)

    def _routes_via(self, arc: int, dst: int) -> int:
        head: int = self._head[arc]
        return 1 if head // self._levels == dst else self._onward_routes[head]

    def _write_numbered(self, src: int, dst: int, number: int) -> None:
        """Write the route that has this index among the sorted cheapest routes, without listing them all."""
        self._begin_route(src, self._paths.hop_count)
        state = src * self._levels
        for _ in range(self._paths.hop_count):
            arc = self._first_step[state]
            while self._next_step[arc] >= 0 and number >= self._routes_via(arc, dst):
                number -= self._routes_via(arc, dst)
                arc = self._next_step[arc]
            state = self._write_hop(arc)

    def _push_step(self, arc: int) -> int:
        state: int = self._tail[arc]
        self._next_step[arc] = self._first_step[state]
        self._first_step[state] = arc
        return state

    def _begin_route(self, src: int, hops: int) -> None:
        needed = self._written + 2 * hops + 1
        if needed > len(self._places):
            larger = np.empty(2 * needed, dtype=np.int64)
            larger[: self._written] = self._places[: self._written]
            self._places = larger.data
        self._places[self._written] = src
        self._written += 1

    def _write_hop(self, arc: int) -> int:
        head: int = self._head[arc]
        self._places[self._written] = self._place[arc]
        self._places[self._written + 1] = head // self._levels
        self._written += 2
        return head
