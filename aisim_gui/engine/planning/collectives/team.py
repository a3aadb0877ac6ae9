"""The ranks of a collective on their fabric: the routes between them, their groups, and a reducing switch."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from aisim_gui.engine.planning.collectives.connections import Connections
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.fabric.routing.router import NoRouteError, Route, Router
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.topology.kinds import ACCELERATOR_KINDS


def accelerators(fabric: Fabric) -> list[int]:
    """Return the accelerator nodes, such as GPUs. If there are none, return the first `pe_dma` of each PE."""
    if whole := sorted(node for kind in ACCELERATOR_KINDS for node in fabric.nodes_of_kind.get(kind, ())):
        return whole
    firsts: dict[str, int] = {}
    for node in fabric.nodes_of_kind.get("pe_dma", ()):
        firsts.setdefault(fabric.names[node].rpartition(".")[0] or fabric.names[node], node)
    return list(firsts.values())


def first_accelerators(fabric: Fabric, rank_count: int) -> list[int]:
    nodes = accelerators(fabric)
    if not 1 <= rank_count <= len(nodes):
        cause = f"asks for {rank_count:,}, and this has {counted(len(nodes), 'accelerator')}"
        raise InputError(Problem(fabric.topology.name, 0, "ranks", cause))
    return nodes[:rank_count]


class Team:
    """The ranks of one collective. `nodes[rank]` is a rank's node."""

    def __init__(self, router: Router, nodes: Sequence[int]) -> None:
        self.router = router
        self.fabric = router.fabric
        self.nodes = nodes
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
            return Connections(self.fabric, routes, np.arange(len(routes) + 1)), numbers
        _, examples, connections = np.unique(channels * len(routes) + numbers, return_index=True, return_inverse=True)
        spread = [
            # A relayed route is kept as it is, because multipath routing would skip the ranks that relay it.
            [relayed]
            if (relayed := self._relayed.get((src, dst)))
            else self.router.routes(src, dst, f"channel {channel}")
            for src, dst, channel in np.column_stack([sources, targets, channels])[examples].tolist()
        ]
        routes = Routes.of([route.places for each in spread for route in each])
        return Connections(self.fabric, routes, np.cumsum([0, *map(len, spread)])), connections

    @cached_property
    def spray_width(self) -> int:
        """Return how many routes a transfer is sprayed over, between the first and last ranks (likely the furthest)."""
        if self.fabric.topology.routing == "sprayed":
            with suppress(NoRouteError):
                return len(self.router.routes(self.nodes[0], self.nodes[-1], ""))
        return 1

    @cached_property
    def links(self) -> dict[int, dict[int, float]]:
        """Return node -> neighbour -> the bandwidth of the widest link to that neighbour."""
        links: dict[int, dict[int, float]] = {node: {} for node in range(len(self.fabric.nodes))}
        for place, hop in self.fabric.hops.items():
            links[hop.start][hop.end] = max(links[hop.start].get(hop.end, 0.0), self.fabric.bw_gbs[place])
        return links

    @cached_property
    def attachments(self) -> list[int]:
        """Return, for each rank, its forwarding neighbour with the most neighbours, or its own node if it has none."""
        links, nodes = self.links, self.fabric.nodes
        return [
            max((end for end in links[node] if nodes[end].spec.forwards), key=lambda end: len(links[end]), default=node)
            for node in self.nodes
        ]

    @cached_property
    def groups(self) -> list[list[int]]:
        """Return groups of nearby ranks.

        They follow the innermost level of the ids that puts several ranks together, or else the switches that ranks
        share.
        """
        paths = [self.fabric.names[node].split(".") for node in self.nodes]
        levels = ([tuple(path[:depth]) for path in paths] for depth in range(max(map(len, paths)) - 1, 0, -1))
        options: list[Sequence[Hashable]] = [*levels, self.attachments]
        for keys in options:
            if 1 < len(groups := grouped(keys)) < len(self.nodes):
                return groups
        return [list(range(len(self.nodes)))]

    @cached_property
    def reducing_switch(self) -> int | None:
        """Return the reducing switch nearest to the first rank, among those that every rank reaches both ways."""
        switches = [at for at, node in enumerate(self.fabric.nodes) if node.spec.reduces and at not in self._members]
        if not switches:
            return None
        nodes = np.array(self.nodes)
        routes, numbers = self.router.route_table(np.full(len(switches), nodes[0]), np.array(switches))
        near = ((len(routes[number]), switch) for number, switch in zip(numbers, switches, strict=True) if number >= 0)
        for _, switch in sorted(near):
            hub = np.full_like(nodes, switch)
            if self.router.route_table(np.append(nodes, hub), np.append(hub, nodes))[1].min() >= 0:
                return switch
        return None

    def _plain_routes(self, sources: Ints, targets: Ints) -> tuple[Routes, Ints]:
        """Return one route for each pair. Other ranks relay a transfer if it has no route, or only a narrower one."""
        routes, numbers = self.router.route_table(sources, targets)
        may_relay = np.flatnonzero((numbers < 0) | self._ranks_are_linked)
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
        if own_places and dst in self.links[src]:
            return None
        if src not in self._relay_paths:
            self._relay_paths[src] = self._relay_search(src)
        stops = [node for node in self._relay_paths[src].get(dst, ())[1:-1] if node in self._members]
        # With no stops, this returns the router's own route or raises its explanation of why there is none.
        relayed = self.router.through([src, *stops, dst])
        own_gbs = min((self.fabric.bw_gbs[place] for place in own_places), default=0.0)
        return relayed if relayed.narrowest_gbs > own_gbs else None

    @cached_property
    def _ranks_are_linked(self) -> bool:
        """Return whether a non-forwarding rank is linked directly to another rank, so that software may relay."""
        return any(not self._members.isdisjoint(self.links[node]) for node in self._members - self._forwarders)

    @cached_property
    def _relay_search(self) -> Callable[[int], dict[int, list[int]]]:
        """Return a function that finds the paths from a node. Narrow links cost more, so a wide detour can win."""
        import networkx as nx  # slow to load, and most graphs need no relays

        usable = {*self._members, *self._forwarders}
        slowest_gbs = min(self.fabric.bw_gbs)
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(sorted(usable))
        graph.add_weighted_edges_from(
            (start, end, 1 + (slowest_gbs / bw_gbs if bw_gbs < math.inf else 0))
            for start in sorted(usable)
            for end, bw_gbs in self.links[start].items()
            if end in usable
        )
        return partial(nx.single_source_dijkstra_path, graph)

    @cached_property
    def _forwarders(self) -> set[int]:
        return {place for place, node in enumerate(self.fabric.nodes) if node.spec.forwards}


def grouped(keys: Iterable[Hashable]) -> list[list[int]]:
    """Group the positions that have the same key, in order of first appearance."""
    groups: dict[Hashable, list[int]] = {}
    for position, key in enumerate(keys):
        groups.setdefault(key, []).append(position)
    return list(groups.values())
