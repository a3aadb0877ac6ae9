"""The router, which chooses each transfer's route under the topology's routing policy."""

import itertools
import math
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from aisim_gui.fabric.graph import Fabric, ticks
from aisim_gui.fabric.routing.arcs import Arcs
from aisim_gui.fabric.routing.path_selection import PathSelector
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.fabric.routing.unreachable import UnreachableExplainer
from aisim_gui.spec.core.columns import Flags, Ints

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
            is_local = src == dst and not self.fabric.nodes[src].spec.loopback
            places = (src,) if is_local else self._selector.route(src, dst)
            if self._arcs.levels > 1 and (not places or len(set(places[:-1])) < len(places) - 1):
                places = self._detours.route(src, dst)
            self._routes[src, dst] = self.along(places) if places else None
        return self._routes[src, dst]

    def routes_from(self, src: int, targets: Sequence[int]) -> list[Route]:
        """Return the same as `route` for each target. The routes share their integers, which saves much memory."""
        if missing := [target for target in targets if (src, target) not in self._routes]:
            table, numbers = self.route_table(np.full(len(missing), src), np.array(missing))
            places, offsets = self._integers[table.places].tolist(), table.offsets.tolist()
            for target, number in zip(missing, numbers.tolist(), strict=True):
                if number >= 0:
                    self._routes[src, target] = self.along(places[offsets[number] : offsets[number + 1]])
        return [self.route(src, target) for target in targets]

    def route_table(
        self, sources: Ints, targets: Ints, progress: Callable[[float], None] | None = None
    ) -> tuple[Routes, Ints]:
        """Route many pairs as `route` does.

        Return the distinct routes, and for each pair the number of its route, or -1 if it has none.
        """
        if not len(sources):
            return Routes.of([]), np.zeros(0, dtype=np.int64)
        self._check_nodes(min(sources.min(), targets.min()), max(sources.max(), targets.max()))
        pairs, pair_of = np.unique(sources.astype(np.int64) * len(self.fabric.nodes) + targets, return_inverse=True)
        sources, targets = np.divmod(pairs, len(self.fabric.nodes))
        order, backward = self._order_by_search(sources, targets)
        sources, targets, lengths = sources[order], targets[order], np.empty(len(pairs), dtype=np.int64)
        is_local = sources == targets
        is_local[is_local] = [not self.fabric.nodes[node].spec.loopback for node in sources[is_local].tolist()]
        backward, batch = backward[order], _NODES_BETWEEN_REPORTS // len(self.fabric.nodes) + 1
        try:
            for part in (slice(first, first + batch) for first in range(0, len(pairs), batch)):
                self._selector.write_widest(
                    sources[part].data,
                    targets[part].data,
                    _bytes(backward[part]),
                    _bytes(is_local[part]),
                    lengths[part].data,
                )
                if progress and part.stop < len(pairs):
                    progress(part.stop / len(pairs))
        finally:  # otherwise a cancelled call would leave its routes for the next caller
            places = self._selector.take()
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
        if not (count := self._write_spread(src, dst, flow)):
            raise NoRouteError(self._explainer.why_unreachable(src, dst))
        return [self.along(places) for places in self._selector.take().reshape(count, -1).tolist()]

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

    @cached_property
    def _integers(self) -> NDArray[np.object_]:
        return np.arange(len(self.fabric.names)).astype(object)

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

    def _write_spread(self, src: int, dst: int, flow: str) -> int:
        import hashlib

        key = f"{flow} {self.fabric.nodes[src].id} {self.fabric.nodes[dst].id}"
        seed = int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest())
        max_routes = MAX_SPRAYED_ROUTES if self.fabric.topology.routing == "sprayed" else 1
        return self._selector.write_spread(src, dst, seed, max_routes)

    def along(self, places: Sequence[int]) -> Route:
        """Return the route over these places, with its times and bandwidth."""
        head_ns = list(map(self.fabric.head_ns.__getitem__, places))
        narrowest_gbs = min(map(self.fabric.bw_gbs.__getitem__, places))
        return Route(tuple(places), math.fsum(head_ns[1::2]), math.fsum(head_ns[::2]), narrowest_gbs)


def _bytes(flags: Flags) -> memoryview:
    return flags.view(np.uint8).data
