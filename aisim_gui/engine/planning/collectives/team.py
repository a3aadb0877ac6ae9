"""The ranks of a collective on their fabric: the routes between them, their groups, and their reducing switches."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from statistics import fmean

import numpy as np

from aisim_gui.engine.planning.collectives.connections import Connections
from aisim_gui.engine.planning.collectives.levels import Level, Levels
from aisim_gui.engine.planning.collectives.nesting import Group, grouped
from aisim_gui.engine.planning.collectives.plan import MAX_CHANNELS
from aisim_gui.engine.planning.collectives.wiring import Wiring
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.fabric.routing.router import NoRouteError, Route
from aisim_gui.spec.core.columns import Ints

_MAX_RAILS = 144
_MAX_PARALLEL_ROUTES = 32
# Parallel routes are found pair by pair, so they are left out of a plan that has more pairs or would gain more routes.
_MAX_WIDENED_CONNECTIONS = 100_000
_SAMPLE = 16


class Team:
    """The ranks of one collective. `nodes[rank]` is a rank's node."""

    def __init__(self, wiring: Wiring, nodes: Sequence[int]) -> None:
        self.wiring, self.router, self.fabric = wiring, wiring.router, wiring.fabric
        self.nodes, self._node_column = nodes, np.array(nodes)
        self._members = frozenset(nodes)
        self._relay_paths: dict[int, dict[int, list[int]]] = {}
        self._relayed: dict[tuple[int, int], Route | None] = {}

    def connect(self, sources: Ints, targets: Ints, channels: Ints | None = None) -> tuple[Connections, Ints]:
        """Return the distinct connections for these pairs of nodes, and each pair's connection number.

        If `channels` is given, multipath routing applies: it hashes the channel, so a pair has one connection for each
        channel. A pair with no route raises NoRouteError.
        """
        routes, numbers = self._plain_routes(sources, targets)
        if channels is None or self.fabric.topology.routing not in ("hashed", "sprayed"):
            return Connections(self.wiring, routes, np.arange(len(routes) + 1)), numbers
        _, examples, connections = np.unique(channels * len(routes) + numbers, return_index=True, return_inverse=True)
        spread = [
            # A relayed route is kept as it is, because multipath routing would skip the ranks that relay it.
            [relayed]
            if (relayed := self._relayed.get((src, dst)))
            else self.router.routes(src, dst, f"channel {channel}")
            for src, dst, channel in np.column_stack([sources, targets, channels])[examples].tolist()
        ]
        routes = Routes.of([route.places for each in spread for route in each])
        return Connections(self.wiring, routes, np.cumsum([0, *map(len, spread)])), connections

    @cached_property
    def spray_width(self) -> int:
        """Return how many routes a transfer is sprayed over, between the first and last ranks (likely the furthest)."""
        if self.fabric.topology.routing == "sprayed":
            with suppress(NoRouteError):
                return len(self.router.routes(self.nodes[0], self.nodes[-1], ""))
        return 1

    def widened(self, connections: Connections, busiest: int) -> Connections | None:
        """Return the connections with their parallel routes, if a sample shows that some avoid the busiest place."""
        routes, count = connections.routes, len(connections.widths)
        if self.fabric.topology.routing in ("hashed", "sprayed") or count > _MAX_WIDENED_CONNECTIONS:
            return None
        through = connections.through(busiest)
        sample = [self._parallel_routes(routes[each].tolist()) for each in through[:: 1 + len(through) // _SAMPLE]]
        has_way_round = any(busiest not in places for parallel in sample for places in parallel)
        if not has_way_round or count * (fmean(map(len, sample)) - 1) > _MAX_WIDENED_CONNECTIONS:
            return None
        wider = [self._parallel_routes(routes[each].tolist()) for each in range(count)]
        table = Routes.of([places for parallel in wider for places in parallel])
        return Connections(self.wiring, table, np.cumsum([0, *map(len, wider)]), by_width=True)

    def are_linked(self, rank: int, other: int) -> bool:
        return self.nodes[other] in self.wiring.links[self.nodes[rank]]

    @cached_property
    def has_gpus(self) -> bool:
        return all(self.fabric.nodes[node].spec.kind == "gpu" for node in self.nodes)

    @cached_property
    def has_linked_ranks(self) -> bool:
        return any(not self._members.isdisjoint(self.wiring.links[node]) for node in self.nodes)

    @cached_property
    def attachments(self) -> list[int]:
        """Return, for each rank, its forwarding neighbour with the most neighbours, or its own node if it has none."""
        links, forwarders = self.wiring.links, self.wiring.forwarders
        return [
            max((end for end in links[node] if end in forwarders), key=lambda end: len(links[end]), default=node)
            for node in self.nodes
        ]

    @cached_property
    def domain_count(self) -> int:
        """The number of groups of ranks that reach each other only through NICs."""
        return len(np.unique(self._levels.domain[self._node_column])) if "nic" in self.fabric.nodes_of_kind else 1

    @property
    def whole(self) -> Group:
        return self._nesting[0]

    @property
    def servers(self) -> list[Group]:
        """The groups between which rails run. Those of one rack or pod are adjacent."""
        return self._nesting[1]

    @cached_property
    def rail_count(self) -> int:
        return min(max(len(server.ranks) for server in self.servers), _MAX_RAILS) if len(self.servers) > 1 else 1

    @cached_property
    def reducing_switches(self) -> list[int]:
        """The nearest of the reducing switches that every rank reaches both ways."""
        return self._nearest_switches([range(len(self.nodes))], [self.wiring.reducers])[0][:MAX_CHANNELS]

    @cached_property
    def server_switches(self) -> list[int]:
        """A reducing switch for each server of several ranks, or nothing if any of them has none."""
        shared = [server.ranks for server in self.servers if len(server.ranks) > 1]
        reducers, level = self.wiring.reducers, self._server_level
        if len(self.servers) == 1 or not shared or level is None:
            return []
        inside = {level[reducers[rows[0]]]: reducers[rows] for rows in grouped(level[reducers].tolist())}
        found = self._nearest_switches(
            shared, [inside.get(level[self.nodes[each[0]]], reducers[:0]) for each in shared]
        )
        return [switches[0] for switches in found] if all(found) else []

    def _nearest_switches(self, groups: Sequence[Sequence[int]], options: Sequence[Ints]) -> list[list[int]]:
        """For each group of ranks, return the options that are fewest hops from its first and last ranks."""
        options = [each[[switch not in self._members for switch in each.tolist()]] for each in options]
        counts, switches = list(map(len, options)), np.concatenate(options)
        hops = np.zeros(len(switches))
        for seat in (0, -1):
            nodes = np.repeat([self.nodes[ranks[seat]] for ranks in groups], counts)
            for ends in ((nodes, switches), (switches, nodes)):
                routes, numbers = self.router.route_table(*ends)
                hops = np.maximum(hops, np.append(np.diff(routes.offsets), np.inf)[numbers])
        return [
            each[(far == far.min(initial=np.inf)) & np.isfinite(far)].tolist()
            for each, far in zip(options, np.split(hops, np.cumsum(counts)[:-1]), strict=True)
        ]

    @cached_property
    def _levels(self) -> Levels:
        return self.wiring.levels_around(self._node_column)

    @cached_property
    def _dividing_levels(self) -> list[Level]:
        nodes = self._node_column
        return [level for level in self._levels.levels if 1 < len(np.unique(level.group[nodes])) < len(nodes)]

    @cached_property
    def _server_level(self) -> Ints | None:
        """Each node's server: its domain, or else its group at the outermost level that most ranks can leave."""
        if self.domain_count > 1:
            return self._levels.domain
        levels = self._dividing_levels
        open_levels = [level for level in levels if level.has_exit[self._node_column].mean() > 0.5]
        return (open_levels or levels[:1])[-1].group if levels else None

    @cached_property
    def _nesting(self) -> tuple[Group, list[Group]]:
        nodes, groups = self._node_column, [Group([rank]) for rank in range(len(self.nodes))]
        if self._server_level is None:
            # Where all links are alike, the ranks on one switch are still a group.
            shared = [Group(ranks) for ranks in grouped(self.attachments)]
            whole = Group.of(shared)
            return whole, shared if len(shared) < len(nodes) else [whole]
        server_count = len(np.unique(self._server_level[nodes]))
        servers = groups
        for level in self._dividing_levels:
            firsts = nodes[[group.ranks[0] for group in groups]]
            rails = level.rail[firsts].tolist()
            groups = [
                Group.of([groups[row] for row in sorted(rows, key=rails.__getitem__)])
                for rows in grouped(level.group[firsts].tolist())
            ]
            if len(groups) >= server_count:
                servers = groups
        whole = Group.of(groups)
        position = np.argsort(whole.ranks)
        return whole, sorted(servers, key=lambda server: position[server.ranks[0]])

    def _parallel_routes(self, places: list[int]) -> list[Sequence[int]]:
        """Return a route, and the others with the fewest hops whose bandwidth is comparable. A relayed one has none."""
        src, dst, bw_gbs = places[0], places[-1], self.fabric.bw_gbs.__getitem__
        if self._relayed.get((src, dst)):
            return [places]
        others = [each for each in self.router.fewest_hops(src, dst, _MAX_PARALLEL_ROUTES) if each != places]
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
