"""Routes: least head time, then fewest hops, then widest, then the ids that sort first."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import networkx as nx

from aisim_gui.fabric.graph import Fabric, ticks

# A cost is ticks and hops in one integer, so that one shortest-path search orders by both.
_HOP_BITS = 32
_CACHED_TREE_NODES = 2_000_000


class NoRouteError(ValueError):
    pass


@dataclass(frozen=True, slots=True)
class Route:
    """`places` runs node, link, node, ... from the source to the target."""

    places: tuple[int, ...]
    wire_ns: float
    overhead_ns: float
    narrowest_gbs: float

    @property
    def nodes(self) -> tuple[int, ...]:
        return self.places[::2]

    def formula_ns(self, nbytes: int) -> float:
        return self.wire_ns + self.overhead_ns + nbytes / self.narrowest_gbs


class Router:
    """Searches only among the nodes that forward, which on a chip are few, and joins the two ends on afterwards."""

    def __init__(self, fabric: Fabric) -> None:
        self.fabric = fabric
        self._forwards = [node.spec.forwards for node in fabric.nodes]
        # start -> end -> (cost, the links that tie at that cost)
        self._steps: list[dict[int, tuple[int, list[int]]]] = [{} for _ in fabric.nodes]
        self._forwarders_into: list[list[int]] = [[] for _ in fabric.nodes]
        for place, hop in fabric.hops.items():
            cost = (ticks(fabric.head_ns[place] + fabric.head_ns[hop.end]) << _HOP_BITS) + 1
            best = self._steps[hop.start].get(hop.end)
            if best is None or cost < best[0]:
                self._steps[hop.start][hop.end] = cost, [place]
            elif cost == best[0]:
                best[1].append(place)
        self._core: nx.DiGraph[int] = nx.DiGraph()
        self._core.add_nodes_from(node for node, forwards in enumerate(self._forwards) if forwards)
        for start in list(self._core):
            for end, (cost, _) in self._steps[start].items():
                self._forwarders_into[end].append(start)
                if self._forwards[end]:
                    self._core.add_edge(start, end, weight=cost)
        self._tree = lru_cache(maxsize=max(_CACHED_TREE_NODES // (len(self._core) + 1), 4))(self._search)
        self._routes: dict[tuple[int, int], Route] = {}

    def route(self, src: int, dst: int) -> Route:
        if (src, dst) not in self._routes:
            self._routes[src, dst] = self._along(self._best_places(src, dst))
        return self._routes[src, dst]

    def through(self, stops: Sequence[int]) -> Route:
        """One route that calls at each stop in turn."""
        legs = (self.route(start, end).places[1:] for start, end in itertools.pairwise(stops))
        return self._along([stops[0], *itertools.chain.from_iterable(legs)])

    def retraced(self, route: Route) -> Route:
        """The same way back. A one-way link is passed by the best route between its ends."""
        places = [route.places[-1]]
        for place in route.places[-2::-2]:
            hop, back = self.fabric.hops[place], self.fabric.opposite(place)
            places += self.route(hop.end, hop.start).places[1:] if back is None else (back, hop.start)
        return self._along(places)

    def nearest(self, kind: str, target: int) -> int | None:
        """Of a kind, the node that shares most of its id with the target; ties go to the least head time to it."""
        candidates = self.fabric.closest_in_hierarchy(kind, self.fabric.names[target])
        if len(candidates) <= 1:
            return candidates[0] if candidates else None
        return min(candidates, key=lambda node: (self.head_ticks(node, target), self.fabric.names[node]))

    def head_ticks(self, src: int, dst: int) -> float:
        """Infinite where there is no route."""
        try:
            return ticks(self.route(src, dst).formula_ns(0))
        except NoRouteError:
            return math.inf

    def _along(self, places: Sequence[int]) -> Route:
        head_ns = [self.fabric.head_ns[place] for place in places]
        narrowest_gbs = min(self.fabric.bw_gbs[place] for place in places)
        return Route(tuple(places), math.fsum(head_ns[1::2]), math.fsum(head_ns[::2]), narrowest_gbs)

    def _search(self, root: int) -> tuple[dict[int, list[int]], dict[int, int]]:
        parents, costs = nx.dijkstra_predecessor_and_distance(self._core, root)
        return parents, costs  # type: ignore[return-value]  # integer weights give integer costs

    def _best_places(self, src: int, dst: int) -> list[int]:
        if src == dst:
            return [src]
        onward = self._cheapest_steps(src, dst)
        bw_gbs, names = self.fabric.bw_gbs, self.fabric.names
        # All the cheapest routes have as many hops, so their nodes fall into levels.
        levels = [{src}]
        while dst not in levels[-1]:
            levels.append({end for start in levels[-1] for end in onward[start]})
        width_from = {dst: bw_gbs[dst]}

        def width_via(start: int, end: int) -> float:
            return min(max(bw_gbs[link] for link in self._steps[start][end][1]), width_from[end])

        for level in reversed(levels[:-1]):
            for node in level:
                width_from[node] = min(bw_gbs[node], max(width_via(node, end) for end in onward[node]))
        places, width = [src], width_from[src]
        while (node := places[-1]) != dst:
            end = min((end for end in onward[node] if width_via(node, end) >= width), key=names.__getitem__)
            wide_links = (link for link in self._steps[node][end][1] if bw_gbs[link] >= width)
            places += min(wide_links, key=names.__getitem__), end
        return places

    def _cheapest_steps(self, src: int, dst: int) -> dict[int, set[int]]:
        """node -> the nodes that follow it on some cheapest route from src to dst."""
        leaving = self._steps[src]
        firsts = {src: 0} if self._forwards[src] else {n: step[0] for n, step in leaving.items() if self._forwards[n]}
        lasts = {dst: 0} if self._forwards[dst] else {n: self._steps[n][dst][0] for n in self._forwarders_into[dst]}
        options: list[tuple[int, int, int]] = []
        for first, entry_cost in firsts.items():
            costs = self._tree(first)[1]
            options += [(entry_cost + costs[last] + cost, first, last) for last, cost in lasts.items() if last in costs]
        least = min((option[0] for option in options), default=None)
        if dst in leaving and (least is None or leaving[dst][0] <= least):
            return {src: {dst}}
        if least is None:
            raise NoRouteError(self._why_unreachable(src, dst))
        onward: dict[int, set[int]] = {}
        for cost, first, last in options:
            if cost != least:
                continue
            for start, end in ((src, first), (last, dst)):
                if start != end:
                    onward.setdefault(start, set()).add(end)
            parents, level = self._tree(first)[0], {last}
            while level:
                for node in level:
                    for parent in parents[node]:
                        onward.setdefault(parent, set()).add(node)
                level = {parent for node in level for parent in parents[node]}
        return onward

    def _why_unreachable(self, src: int, dst: int) -> str:
        names = self.fabric.names
        wired: nx.DiGraph[int] = nx.DiGraph((hop.start, hop.end) for hop in self.fabric.hops.values())
        wired.add_nodes_from((src, dst))
        start = f"{names[dst]} is unreachable from {names[src]}: "
        if not nx.has_path(wired, src, dst):
            one_way = nx.has_path(wired.to_undirected(as_view=True), src, dst)
            return start + ("the links between them are directed the other way" if one_way else "no links join them")
        blocker = next(node for node in nx.shortest_path(wired, src, dst)[1:-1] if not self._forwards[node])
        kind = self.fabric.nodes[blocker].spec.kind
        return start + f"the way leads through {names[blocker]} ({kind}), which forwards only with `transit: true`"
