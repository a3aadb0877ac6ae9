"""Routes: which of the cheapest ones a transfer takes, under the topology's policy."""

import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import numpy as np

from aisim_gui.fabric.graph import Fabric, ticks
from aisim_gui.fabric.route_table import Routes
from aisim_gui.fabric.searching import END, Choices, Search
from aisim_gui.spec.columns import Ints

MAX_SPRAYED_ROUTES = 16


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
    """Routes on one network of a fabric: the links that name it, and those that name none. None is all the links."""

    def __init__(self, fabric: Fabric, network: str | None = None) -> None:
        self.fabric = fabric
        self._network = network
        self._on_network: dict[str, Router] = {}
        self._routes: dict[tuple[int, int], Route] = {}
        self._spread: dict[tuple[int, int], Choices] = {}

    def on(self, network: str | None) -> "Router":
        if network is None:
            return self
        if network not in self._on_network:
            self._on_network[network] = Router(self.fabric, network)
        return self._on_network[network]

    def route(self, src: int, dst: int) -> Route:
        """The widest of the cheapest routes, and of those the one whose ids sort first."""
        if (src, dst) not in self._routes:
            self._routes[src, dst] = self._along(self._widest(src, self._choices(src, dst)))
        return self._routes[src, dst]

    def route_table(self, sources: Ints, targets: Ints) -> tuple[Routes, Ints]:
        """As `route`, for many pairs: the distinct routes, and each pair's number among them, or -1 if it has none."""
        pairs = list(zip(sources.tolist(), targets.tolist(), strict=True))
        numbers: dict[tuple[int, int], int] = {}
        found = []
        for pair in sorted(set(pairs)):
            with suppress(NoRouteError):
                found.append(self.route(*pair).places)
                numbers[pair] = len(numbers)
        return Routes.of(found), np.array([numbers.get(pair, -1) for pair in pairs], dtype=np.int64)

    def routes(self, src: int, dst: int, flow: str) -> list[Route]:
        """The route of a payload or, if the topology sprays, the routes that share it. `flow` is what is hashed."""
        policy = self.fabric.topology.routing
        if policy not in ("hashed", "sprayed") or src == dst:
            return [self.route(src, dst)]
        if (src, dst) not in self._spread:
            self._spread[src, dst] = self._choices(src, dst)
        choices, names = self._spread[src, dst], self.fabric.names
        count, key = _route_counts(src, choices), f"{flow} {names[src]} {names[dst]}"
        first = int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest()) % count[src]
        taken = min(count[src], MAX_SPRAYED_ROUTES) if policy == "sprayed" else 1
        numbers = sorted((first + share * count[src] // taken) % count[src] for share in range(taken))
        return [self._along(self._numbered(src, choices, count, number)) for number in numbers]

    def through(self, stops: Sequence[int]) -> Route:
        """One route that calls at each stop in turn."""
        legs = (self.route(start, end).places[1:] for start, end in itertools.pairwise(stops) if start != end)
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

    @cached_property
    def _hops(self) -> list[int]:
        fabric, network = self.fabric, self._network
        return [
            place for place in fabric.hops if network is None or fabric.link_at(place).spec.network in (None, network)
        ]

    @cached_property
    def _search(self) -> Search:
        return Search(self.fabric, self._hops)

    def _choices(self, src: int, dst: int) -> Choices:
        """Empty for a transfer that stays inside its node."""
        if src == dst and not self.fabric.nodes[src].spec.loopback:
            return {}
        if not (choices := self._search.choices(src, dst)):
            raise NoRouteError(self._why_unreachable(src, dst))
        return choices

    def _along(self, places: Sequence[int]) -> Route:
        head_ns = [self.fabric.head_ns[place] for place in places]
        narrowest_gbs = min(self.fabric.bw_gbs[place] for place in places)
        return Route(tuple(places), math.fsum(head_ns[1::2]), math.fsum(head_ns[::2]), narrowest_gbs)

    def _steps(self, choices: Choices, state: int) -> list[tuple[int, int]]:
        """(link, next state), sorted by the id of the node that each leads to, and then by the link's."""
        hops, names = self.fabric.hops, self.fabric.names
        steps = [(link, after) for after, links in choices[state].items() for link in links]
        return sorted(steps, key=lambda step: (names[hops[step[0]].end], names[step[0]])) if len(steps) > 1 else steps

    def _widest(self, src: int, choices: Choices) -> list[int]:
        bw_gbs, hops = self.fabric.bw_gbs, self.fabric.hops
        width_from = {END: math.inf}

        def width_via(link: int, after: int) -> float:
            return min(bw_gbs[link], bw_gbs[hops[link].end], width_from[after])

        for state in _from_the_end(src, choices):
            width_from[state] = max(width_via(link, after) for after, links in choices[state].items() for link in links)
        places, state = [src], src if choices else END
        width = min(bw_gbs[src], width_from[state])
        while state != END:
            link, state = next(step for step in self._steps(choices, state) if width_via(*step) >= width)
            places += link, hops[link].end
        return places

    def _numbered(self, src: int, choices: Choices, count: dict[int, int], number: int) -> list[int]:
        """The route at this position in the sorted list of all the cheapest ones, without making that list."""
        places, state = [src], src
        while state != END:
            for link, after in self._steps(choices, state):
                if number < count[after]:
                    places += link, self.fabric.hops[link].end
                    state = after
                    break
                number -= count[after]
        return places

    def _why_unreachable(self, src: int, dst: int) -> str:
        fabric, names = self.fabric, self.fabric.names
        wired: nx.DiGraph[int] = nx.DiGraph((fabric.hops[place].start, fabric.hops[place].end) for place in self._hops)
        wired.add_nodes_from((src, dst))
        start = f"{names[dst]} is unreachable from {names[src]}{f' on {self._network}' if self._network else ''}: "
        if src == dst:
            return start + "it is a loopback, and no node that forwards leads back to it"
        if not nx.has_path(wired, src, dst):
            one_way = nx.has_path(wired.to_undirected(as_view=True), src, dst)
            return start + ("the links between them are directed the other way" if one_way else "no links join them")
        for node in nx.shortest_path(wired, src, dst)[1:-1]:
            if not (spec := fabric.nodes[node].spec).forwards:
                return (
                    start
                    + f"the way leads through {names[node]} ({spec.kind}), which forwards only with `transit: true`"
                )
        return start + "no route takes the dimensions in order"


def _from_the_end(src: int, choices: Choices) -> Iterator[int]:
    """The states, each after all those that follow it."""
    levels = [{src}] if choices else []
    while levels and END not in (following := {after for state in levels[-1] for after in choices[state]}):
        levels.append(following)
    return itertools.chain.from_iterable(reversed(levels))


def _route_counts(src: int, choices: Choices) -> dict[int, int]:
    count = {END: 1}
    for state in _from_the_end(src, choices):
        count[state] = sum(len(links) * count[after] for after, links in choices[state].items())
    return count
