"""Routes the transfers between the ranks of a collective: directly, through other ranks, or over several routes."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from statistics import fmean

import numpy as np

from aisim_gui.engine.planning.collectives.balancing import have_many_overlaps, least_busy
from aisim_gui.engine.planning.collectives.connections import Connections
from aisim_gui.engine.planning.collectives.wiring import Wiring
from aisim_gui.fabric.routing.forced_hops import Places
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.fabric.routing.router import NoRouteError, Route
from aisim_gui.spec.core.columns import Floats, Ints, rows_of

_MAX_PARALLEL_ROUTES = 32
# Parallel routes are found pair by pair, so a plan with more pairs has none. One that would gain more routes than this
# gives each pair the least busy of a few.
_MAX_WIDENED_CONNECTIONS = 100_000
_SAMPLE = 16
# For a smaller team, searching for each whole route is quicker than finding its forced hops.
_MIN_RANKS_FOR_FORCED_HOPS = 1000


class TeamRouter:
    def __init__(self, wiring: Wiring, nodes: Sequence[int]) -> None:
        self.wiring, self.router, self.fabric, self.nodes = wiring, wiring.router, wiring.fabric, nodes
        self._members = frozenset(nodes)
        self._relay_paths: dict[int, dict[int, list[int]]] = {}
        self._relayed: dict[tuple[int, int], Route | None] = {}
        self._multipaths: dict[tuple[int, int, int], list[Places]] = {}
        is_ordered = self.fabric.topology.routing in ("dimension_order", "adaptive")
        self._forced = self.router.forced_hops if len(nodes) >= _MIN_RANKS_FOR_FORCED_HOPS and not is_ordered else None

    def connect(self, sources: Ints, targets: Ints, channels: Ints | None = None) -> tuple[Connections, Ints]:
        """Return the distinct connections for these pairs of nodes, and each pair's connection number.

        If `channels` is given, multipath routing applies: it hashes the channel, so a pair has one connection for each
        channel. A pair with no route raises NoRouteError.
        """
        routes, numbers = self._plain_routes(sources, targets)
        if channels is None or self.fabric.topology.routing not in ("hashed", "sprayed"):
            return Connections(self.wiring, routes, np.arange(len(routes) + 1)), numbers
        # A pair that has only one route keeps one connection.
        examples = np.unique(numbers, return_index=True)[1]
        has_choice = np.zeros(len(routes), dtype=np.bool_)
        has_choice[numbers[examples]] = [
            self._has_choice(*pair) for pair in rows_of(sources[examples], targets[examples])
        ]
        channels = np.where(has_choice[numbers], channels, -1)
        _, examples, connections = np.unique(channels * len(routes) + numbers, return_index=True, return_inverse=True)
        keys = list(rows_of(sources[examples], targets[examples], channels[examples]))
        # Neighbours share a search, so the pairs are routed in order.
        self._multipaths |= {
            key: self._multipath(*key) for key in sorted(keys) if key[2] >= 0 and key not in self._multipaths
        }
        spread = [
            self._multipaths.get(key) or [routes[number].tolist()]
            for key, number in zip(keys, numbers[examples].tolist(), strict=True)
        ]
        routes = Routes.of([places for each in spread for places in each])
        return Connections(self.wiring, routes, np.cumsum([0, *map(len, spread)])), connections

    @cached_property
    def spray_width(self) -> int:
        """Return how many routes a transfer is sprayed over, between the first and last ranks (likely the furthest)."""
        if self.fabric.topology.routing == "sprayed":
            with suppress(NoRouteError):
                return len(self.router.routes(self.nodes[0], self.nodes[-1], ""))
        return 1

    def widened(self, connections: Connections, loads: Floats, busiest: int) -> Connections | None:
        """Return the connections with their parallel routes, if a sample shows that some avoid the busiest place."""
        routes, count = connections.routes, len(connections.widths)
        if self.fabric.topology.routing in ("hashed", "sprayed") or count > _MAX_WIDENED_CONNECTIONS:
            return None
        through = connections.through(busiest)
        sample = [self._parallel_routes(routes[each].tolist()) for each in through[:: 1 + len(through) // _SAMPLE]]
        has_way_round = any(busiest not in places for parallel in sample for places in parallel)
        if not has_way_round:
            return None
        is_too_many = count * (fmean(map(len, sample)) - 1) > _MAX_WIDENED_CONNECTIONS
        max_routes = max(_MAX_WIDENED_CONNECTIONS // count, 2) if is_too_many else _MAX_PARALLEL_ROUTES
        wider = [self._parallel_routes(routes[each].tolist(), max_routes) for each in range(count)]
        if is_too_many or have_many_overlaps(wider):
            wider = least_busy(wider, loads.tolist(), self.fabric.bw_gbs)
        table = Routes.of([places for parallel in wider for places in parallel])
        return Connections(self.wiring, table, np.cumsum([0, *map(len, wider)]), by_width=True)

    def _has_choice(self, src: int, dst: int) -> bool:
        if self._relayed.get((src, dst)):  # multipath routing would skip the ranks that relay it
            return False
        ends = self._forced and self._forced.ends(src, dst)
        return not ends or ends[0][-1] != ends[1][0]

    def _multipath(self, src: int, dst: int, channel: int) -> list[Places]:
        if not self._forced or not (ends := self._forced.ends(src, dst)):
            return [route.places for route in self.router.routes(src, dst, f"channel {channel}")]
        (start, end), flow = ends, f"channel {channel} {src} {dst}"
        return [start[:-1] + route.places + end[1:] for route in self.router.routes(start[-1], end[0], flow)]

    def _parallel_routes(self, places: list[int], max_routes: int = _MAX_PARALLEL_ROUTES) -> list[Sequence[int]]:
        """Return a route, and the others with the fewest hops whose bandwidth is comparable. A relayed one has none."""
        src, dst, bw_gbs = places[0], places[-1], self.fabric.bw_gbs.__getitem__
        if self._relayed.get((src, dst)):
            return [places]
        others = [each for each in self.router.fewest_hops(src, dst, max_routes) if each != places]
        own_gbs = min(map(bw_gbs, places))
        return [places, *(each for each in others if own_gbs / 2 <= min(map(bw_gbs, each)))]

    def _plain_routes(self, sources: Ints, targets: Ints) -> tuple[Routes, Ints]:
        """Return one route for each pair. Other ranks relay a transfer if it has no route, or only a narrower one."""
        routes, numbers = self.router.route_table(sources, targets)
        may_relay = np.flatnonzero((numbers < 0) | self._may_relay)
        if not len(may_relay):
            return routes, numbers
        relayed: dict[tuple[int, ...], int] = {}
        numbers = numbers.copy()
        for row, src, dst, number in np.column_stack([np.arange(len(numbers)), sources, targets, numbers])[
            may_relay
        ].tolist():
            if (src, dst) not in self._relayed:
                self._relayed[src, dst] = self._better_relayed(src, dst, routes[number].tolist())
            if route := self._relayed[src, dst]:
                numbers[row] = relayed.setdefault(route.places, len(routes) + len(relayed))
        added = Routes.of(list(relayed))
        offsets = np.append(routes.offsets[:-1], added.offsets + len(routes.places))
        return Routes(offsets, np.append(routes.places, added.places)), numbers

    def _better_relayed(self, src: int, dst: int, own_places: list[int]) -> Route | None:
        if own_places and dst in self.wiring.links[src]:
            return None
        if src not in self._relay_paths:
            self._relay_paths[src] = self._relay_search(src)
        stops = [node for node in self._relay_paths[src].get(dst, ())[1:-1] if node in self._members]
        # With no stops, this returns the router's own route or raises its explanation of why there is none.
        relayed = self.router.through([src, *stops, dst])
        own_gbs = min((self.fabric.bw_gbs[place] for place in own_places), default=0.0)
        return relayed if relayed.narrowest_gbs > own_gbs else None

    @cached_property
    def _may_relay(self) -> bool:
        """Return whether a non-forwarding rank is linked directly to another rank, so that software may relay."""
        return any(
            not self._members.isdisjoint(self.wiring.links[node]) for node in self._members - self.wiring.forwarders
        )

    @cached_property
    def _relay_search(self) -> Callable[[int], dict[int, list[int]]]:
        """Return a function that finds the paths from a node. Narrow links cost more, so a wide detour can win."""
        import networkx as nx  # slow to load, and most graphs need no relays

        usable = {*self._members, *self.wiring.forwarders}
        slowest_gbs = min(self.fabric.bw_gbs)
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(sorted(usable))
        graph.add_weighted_edges_from(
            (start, end, 1 + (slowest_gbs / bw_gbs if bw_gbs < math.inf else 0))
            for start in sorted(usable)
            for end, bw_gbs in self.wiring.links[start].items()
            if end in usable
        )
        return partial(nx.single_source_dijkstra_path, graph)
