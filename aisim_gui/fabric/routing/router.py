"""The router, which chooses each transfer's route under the topology's routing policy."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aisim_gui.fabric.graph import Fabric, ticks
from aisim_gui.fabric.routing.arcs import Arcs
from aisim_gui.fabric.routing.forced_hops import ForcedHops, Places
from aisim_gui.fabric.routing.path_selection import PathSelector
from aisim_gui.fabric.routing.route_ends import RouteEnds
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.fabric.routing.unreachable import UnreachableExplainer
from aisim_gui.spec.core.columns import Flags, Ints, distinct_with_inverse, rows_of

Progress = Callable[[float], None]

MAX_SPRAYED_ROUTES = 16
_NODES_BETWEEN_REPORTS = 1_000_000  # pairs × nodes, because each pair may need a search of every node


class NoRouteError(ValueError):
    pass


@dataclass(frozen=True, slots=True)
class Route:
    """One route. `places` alternates node, link, node, ... from the source to the target."""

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
    """The routes on one network of a fabric.

    A network has the links that name it and the links that name no network. `network=None` uses every link.
    """

    def __init__(self, fabric: Fabric, network: str | None = None, arcs: Arcs | None = None) -> None:
        self.fabric = fabric
        self._given_arcs = arcs
        self._network = network
        self._on_network: dict[str, Router] = {}
        self._routes: dict[tuple[int, int], Route | None] = {}
        self._found_one_by_one: dict[tuple[int, ...], Places] = {}
        self._explainer = UnreachableExplainer(fabric, network)

    def on(self, network: str | None) -> "Router":
        if network is None:
            return self
        if network not in self._on_network:
            self._on_network[network] = Router(self.fabric, network)
        return self._on_network[network]

    def route(self, src: int, dst: int) -> Route:
        """Return the widest of the cheapest routes. The order of `Arcs` breaks any remaining tie."""
        if (route := self.route_or_none(src, dst)) is None:
            raise NoRouteError(self._explainer.why_unreachable(src, dst))
        return route

    def route_or_none(self, src: int, dst: int) -> Route | None:
        """Return the same as `route`, or None if there is no route. This skips the work of explaining why."""
        if (src, dst) not in self._routes:
            self._check_nodes(min(src, dst), max(src, dst))
            places = self._widest(src, dst)
            if self._arcs.levels > 1 and (not places or len(set(places[:-1])) < len(places) - 1):
                places = self._detours.route(src, dst, math.inf)
            self._routes[src, dst] = self.along(places) if places else None
        return self._routes[src, dst]

    def route_table(self, sources: Ints, targets: Ints, progress: Progress | None = None) -> tuple[Routes, Ints]:
        """Route many pairs as `route` does.

        Return the distinct routes, and for each pair the number of its route, or -1 if it has none.
        """
        if not len(sources):
            return Routes.of([]), np.zeros(0, dtype=np.int64)
        self._check_nodes(min(sources.min(), targets.min()), max(sources.max(), targets.max()))
        pairs, pair_of = distinct_with_inverse(sources.astype(np.int64) * len(self.fabric.nodes) + targets)
        sources, targets = np.divmod(pairs, len(self.fabric.nodes))
        order, backward = self._order_by_search(sources, targets)
        sources, targets, backward = sources[order], targets[order], backward[order]
        if self._ends.beat_searches(np.where(backward, targets, sources)):
            lengths, places = self._one_by_one(sources, targets, progress)
        else:
            lengths, places = self._in_bulk(sources, targets, backward, progress)
        if self._arcs.levels > 1:
            places = self._with_detours(sources, targets, backward, lengths, places)
        numbers = np.empty(len(pairs), dtype=np.int64)
        numbers[order] = np.where(lengths, np.cumsum(lengths > 0) - 1, -1)
        return Routes(np.append(0, np.cumsum(lengths[lengths > 0])), places), numbers[pair_of]

    def routes(self, src: int, dst: int, flow: str) -> list[Route]:
        """Return a payload's route or, with sprayed routing, the routes that share it. Multipath hashes `flow`."""
        if self.fabric.topology.routing not in ("hashed", "sprayed") or src == dst:
            return [self.route(src, dst)]
        self._check_nodes(min(src, dst), max(src, dst))
        start, end = self._ends.of(src, dst, widest_only=False)
        if start[-1] == end[0]:
            return [self.along(start + end[1:])]
        max_routes = MAX_SPRAYED_ROUTES if self.fabric.topology.routing == "sprayed" else 1
        if not (count := self._selector.write_spread(start[-1], end[0], self._seed(src, dst, flow), max_routes)):
            raise NoRouteError(self._explainer.why_unreachable(src, dst))
        middles = self._selector.take().reshape(count, -1).tolist()
        return [self.along((*start[:-1], *middle, *end[1:])) for middle in middles]

    def fewest_hops(self, src: int, dst: int, max_routes: int) -> list[list[int]]:
        """Return the places of the routes with the fewest hops, or of an evenly spaced sample of them."""
        self._check_nodes(min(src, dst), max(src, dst))
        count = self._hop_counter.write_spread(src, dst, src + dst, max_routes)
        routes: list[list[int]] = self._hop_counter.take().reshape(count, -1).tolist() if count else []
        return routes

    def through(self, stops: Sequence[int]) -> Route:
        """Return one route that visits each stop in turn."""
        legs = (self.route(start, end).places[1:] for start, end in itertools.pairwise(stops) if start != end)
        return self.along([stops[0], *itertools.chain.from_iterable(legs)])

    def retraced(self, route: Route) -> Route:
        """Return the route in reverse. A one-way link is replaced by the best route back between its ends."""
        places = [route.places[-1]]
        for place in route.places[-2::-2]:
            hop, back = self.fabric.hops[place], self.fabric.opposite(place)
            places += self.route(hop.end, hop.start).places[1:] if back is None else (back, hop.start)
        return self.along(places)

    def nearest(self, kind: str, target: int) -> int | None:
        """Return the node of this kind whose id shares most with the target's. Ties go to the least head time."""
        candidates = self.fabric.closest_in_hierarchy(kind, self.fabric.names[target])
        if len(candidates) <= 1:
            return candidates[0] if candidates else None
        return min(candidates, key=lambda node: (self.head_ticks(node, target), self.fabric.names[node]))

    def head_ticks(self, src: int, dst: int) -> float:
        """Return the route's head time in ticks, or infinity if there is no route."""
        route = self.route_or_none(src, dst)
        return ticks(route.formula_ns(0)) if route else math.inf

    @property
    def forced_hops(self) -> ForcedHops:
        return self._ends.forced_hops

    @cached_property
    def _ends(self) -> RouteEnds:
        return RouteEnds(self.fabric, self._arcs, self._network is None)

    @cached_property
    def _arcs(self) -> Arcs:
        return self._given_arcs or Arcs(self.fabric, self._network)

    @cached_property
    def _selector(self) -> PathSelector:
        return PathSelector(self._arcs)

    @cached_property
    def _hop_counter(self) -> PathSelector:
        arcs = copy(self._arcs)
        arcs.ticks = np.ones_like(arcs.ticks)
        return PathSelector(arcs)

    @cached_property
    def _detours(self) -> PathSelector:
        """Return a selector that ignores dimension order.

        It serves the pairs that dimension order cannot join without passing a node twice, as beside a failed link.
        """
        return PathSelector(Arcs(self.fabric, self._network, any_order=True))

    def _widest(self, src: int, dst: int) -> Places:
        """Return the places of the pair's route, or an empty tuple. A detour is left to the caller."""
        if src == dst and not self.fabric.nodes[src].spec.loopback:
            return (src,)
        start, end = self._ends.of(src, dst)
        if start[-1] == end[0] and src != dst:
            return start + end[1:]
        enough_gbs = min(map(self.fabric.bw_gbs.__getitem__, start + end))
        middle: Places = self._selector.route(start[-1], end[0], enough_gbs)
        return start[:-1] + middle + end[1:] if middle else ()

    def _one_by_one(self, sources: Ints, targets: Ints, progress: Progress | None) -> tuple[Ints, Ints]:
        """Return the length of each pair's route, and the places of all of them."""
        pairs, known = list(rows_of(sources, targets)), self._found_one_by_one
        for part in self._parts(len(pairs), progress):
            known |= {pair: self._widest(*pair) for pair in pairs[part] if pair not in known}
        routes = Routes.of([known[pair] for pair in pairs])
        return np.diff(routes.offsets), routes.places

    def _in_bulk(self, sources: Ints, targets: Ints, backward: Flags, progress: Progress | None) -> tuple[Ints, Ints]:
        """Return the same as `_one_by_one`, without leaving compiled code for each pair."""
        lengths, is_local = np.empty(len(sources), dtype=np.int64), sources == targets
        is_local[is_local] = [not self.fabric.nodes[node].spec.loopback for node in sources[is_local].tolist()]
        try:
            for part in self._parts(len(sources), progress):
                self._selector.write_widest(
                    sources[part].data,
                    targets[part].data,
                    _bytes(backward[part]),
                    _bytes(is_local[part]),
                    lengths[part].data,
                )
        finally:  # otherwise a cancelled call would leave its routes for the next caller
            places = self._selector.take()
        return lengths, places

    def _parts(self, pair_count: int, progress: Progress | None) -> Iterator[slice]:
        """Yield the pairs in batches, and report the progress between them."""
        batch = _NODES_BETWEEN_REPORTS // len(self.fabric.nodes) + 1
        for first in range(0, pair_count, batch):
            if progress and first:
                progress(first / pair_count)
            yield slice(first, first + batch)

    def _with_detours(self, sources: Ints, targets: Ints, backward: Flags, lengths: Ints, places: Ints) -> Ints:
        """Return `places` with a detour for each pair that needs one, and update `lengths`."""
        needs_detour = lengths == 0
        if not (needs_detour.any() or self._arcs.can_double_back):
            return places
        pair, nodes = np.repeat(np.arange(len(lengths)), lengths), len(self.fabric.nodes)
        # A loopback ends where it began, so a route's last node is left out.
        visits = np.sort((pair * nodes + places)[:-1][(places[:-1] < nodes) & (pair[:-1] == pair[1:])])
        needs_detour[visits[1:][visits[1:] == visits[:-1]] // nodes] = True
        if not len(lost := np.flatnonzero(needs_detour)):
            return places
        found, is_local = np.empty(len(lost), dtype=np.int64), np.zeros(len(lost), dtype=np.bool_)
        self._detours.write_widest(
            sources[lost].data, targets[lost].data, _bytes(backward[lost]), _bytes(is_local), found.data
        )
        lengths[lost], kept = found, ~needs_detour[pair]
        in_order = np.argsort(np.append(pair[kept], np.repeat(lost, found)), kind="stable")
        return np.append(places[kept], self._detours.take())[in_order]

    def _check_nodes(self, lowest: int, highest: int) -> None:
        """Raise IndexError unless both places are nodes, because the compiled modules do not check bounds."""
        if lowest < 0 or highest >= len(self.fabric.nodes):
            raise IndexError(f"a route joins two nodes, and place {lowest if lowest < 0 else highest} is not one")

    def _order_by_search(self, sources: Ints, targets: Ints) -> tuple[Ints, Flags]:
        """Return an order that groups the pairs that share a search, and which pairs to search backward."""
        onward, backward = self._arcs.leaving.root[sources], self._arcs.entering.root[targets]
        # Search backward only for a clear gain. Otherwise uniform traffic would need the searches of both ends.
        turned = np.bincount(backward)[backward] > 2 * np.bincount(onward)[onward]
        return np.argsort(np.where(turned, ~backward, onward), kind="stable"), turned

    def _seed(self, src: int, dst: int, flow: str) -> int:
        import hashlib

        key = f"{flow} {self.fabric.nodes[src].id} {self.fabric.nodes[dst].id}"
        return int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest())

    def along(self, places: Sequence[int]) -> Route:
        """Return the route over these places, with its times and bandwidth."""
        head_ns = list(map(self.fabric.head_ns.__getitem__, places))
        narrowest_gbs = min(map(self.fabric.bw_gbs.__getitem__, places))
        return Route(tuple(places), math.fsum(head_ns[1::2]), math.fsum(head_ns[::2]), narrowest_gbs)


def _bytes(flags: Flags) -> memoryview:
    return flags.view(np.uint8).data
