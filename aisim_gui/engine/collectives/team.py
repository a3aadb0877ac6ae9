"""The ranks of a collective on their graph: the routes between them, their groups, and a switch that can reduce."""

import math
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property

import networkx as nx

from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing import NoRouteError, Route, Router


def accelerators(fabric: Fabric) -> list[int]:
    """The `gpu` nodes, else the first `pe_dma` of each PE."""
    if gpus := fabric.nodes_of_kind.get("gpu"):
        return gpus
    firsts: dict[str, int] = {}
    for node in fabric.nodes_of_kind.get("pe_dma", ()):
        firsts.setdefault(fabric.names[node].rpartition(".")[0] or fabric.names[node], node)
    return list(firsts.values())


class Team:
    """`nodes[rank]` is a rank's node."""

    def __init__(self, router: Router, nodes: Sequence[int]) -> None:
        self.router = router
        self.fabric = router.fabric
        self.nodes = nodes
        self.is_multipath = self.fabric.topology.routing in ("hashed", "sprayed")
        self._members = frozenset(nodes)
        self._routes: dict[tuple[int, int], Route] = {}
        self._spread: dict[tuple[int, int], list[Route]] = {}
        self._relay_paths: dict[int, dict[int, list[int]]] = {}
        self.relayed: set[tuple[int, int]] = set()

    def route(self, src: int, dst: int) -> Route:
        """Between two nodes. Other ranks relay the transfer where the graph has no route, or only a narrower one."""
        if (route := self._routes.get((src, dst))) is None:
            route = self._routes[src, dst] = self._best_route(src, dst)
        return route

    def spread(self, src: int, dst: int, route: Route) -> list[Route]:
        """The routes that may carry a transfer whose plain one is `route`: several, if the topology sprays."""
        if not self.is_multipath or (src, dst) in self.relayed:
            return [route]
        if (src, dst) not in self._spread:
            self._spread[src, dst] = self.router.routes(src, dst, "")
        return self._spread[src, dst]

    @cached_property
    def spray_width(self) -> int:
        """How many transfers one becomes between the ranks that are likely to be furthest apart."""
        first, last = self.nodes[0], self.nodes[-1]
        route = self._own_route(first, last)
        return len(self.spread(first, last, route)) if route else 1

    def find_routes(self, pairs: Iterable[tuple[int, int]]) -> None:
        """Source by source, since the router keeps only so many searches."""
        for src, dst in sorted(set(pairs)):
            with suppress(NoRouteError):
                self.route(src, dst)

    @cached_property
    def links(self) -> dict[int, dict[int, float]]:
        """node -> neighbour -> the bandwidth of the widest link to it."""
        links: dict[int, dict[int, float]] = {node: {} for node in range(len(self.fabric.nodes))}
        for place, hop in self.fabric.hops.items():
            links[hop.start][hop.end] = max(links[hop.start].get(hop.end, 0.0), self.fabric.bw_gbs[place])
        return links

    @cached_property
    def attachments(self) -> list[int]:
        """For each rank, the forwarding node that it hangs from: the best connected one. Else its own node."""
        links, nodes = self.links, self.fabric.nodes
        return [
            max((end for end in links[node] if nodes[end].spec.forwards), key=lambda end: len(links[end]), default=node)
            for node in self.nodes
        ]

    @cached_property
    def groups(self) -> list[list[int]]:
        """Ranks that are close: in the innermost level of their ids that holds several, else on one switch."""
        paths = [self.fabric.names[node].split(".") for node in self.nodes]
        levels = ([tuple(path[:depth]) for path in paths] for depth in range(max(map(len, paths)) - 1, 0, -1))
        options: list[Sequence[Hashable]] = [*levels, self.attachments]
        for keys in options:
            if 1 < len(groups := grouped(keys)) < len(self.nodes):
                return groups
        return [list(range(len(self.nodes)))]

    @cached_property
    def reducing_switch(self) -> int | None:
        """Of the switches that reduce and that every rank reaches both ways, the nearest to the first rank."""
        switches = [place for place, node in enumerate(self.fabric.nodes) if node.spec.reduces]
        first = self.nodes[0]
        near = {switch: route for switch in switches if (route := self._own_route(first, switch))}
        for switch in sorted(near.keys() - self._members, key=lambda switch: (len(near[switch].places), switch)):
            if all(self._own_route(node, switch) and self._own_route(switch, node) for node in self.nodes):
                return switch
        return None

    def _own_route(self, src: int, dst: int) -> Route | None:
        # The router explains each failure at length, so the plain ones are kept from it.
        if dst in self.links[src] or not self._networks[src].isdisjoint(self._networks[dst]):
            with suppress(NoRouteError):
                return self.router.route(src, dst)
        return None

    def _best_route(self, src: int, dst: int) -> Route:
        own = self._own_route(src, dst)
        if own and (dst in self.links[src] or not self._ranks_are_linked):
            return own
        if src not in self._relay_paths:
            self._relay_paths[src] = nx.single_source_dijkstra_path(self._relay_graph, src)
        stops = [node for node in self._relay_paths[src].get(dst, ())[1:-1] if node in self._members]
        # With no stops this is the router's own route, or its account of why there is none.
        relayed = self.router.through([src, *stops, dst])
        if own and own.narrowest_gbs >= relayed.narrowest_gbs:
            return own
        self.relayed.add((src, dst))
        return relayed

    @cached_property
    def _ranks_are_linked(self) -> bool:
        """Whether some ranks have links of their own between them, and leave the forwarding to software."""
        return any(not self._members.isdisjoint(self.links[node]) for node in self._members - self._forwarders)

    @cached_property
    def _relay_graph(self) -> "nx.DiGraph[int]":
        """Weighted by the time that a byte takes, so that a wide detour beats a narrow link."""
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
        return graph

    @cached_property
    def _forwarders(self) -> set[int]:
        return {place for place, node in enumerate(self.fabric.nodes) if node.spec.forwards}

    @cached_property
    def _networks(self) -> dict[int, set[int]]:
        """For each node, the connected sets of forwarding nodes that it is linked to."""
        forwarders, hops = self._forwarders, self.fabric.hops.values()
        joined = nx.utils.UnionFind(forwarders)
        for hop in hops:
            if hop.start in forwarders and hop.end in forwarders:
                joined.union(hop.start, hop.end)
        networks: dict[int, set[int]] = {node: set() for node in self.links}
        for hop in hops:
            for forwarder in forwarders.intersection((hop.start, hop.end)):
                networks[hop.start].add(joined[forwarder])
                networks[hop.end].add(joined[forwarder])
        return networks


def grouped(keys: Iterable[Hashable]) -> list[list[int]]:
    """The positions that have the same key, in order of appearance."""
    groups: dict[Hashable, list[int]] = {}
    for position, key in enumerate(keys):
        groups.setdefault(key, []).append(position)
    return list(groups.values())
