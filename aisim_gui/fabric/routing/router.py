"""Routes: which of the cheapest ones a transfer takes, under the topology's policy."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aisim_gui.fabric.graph import Fabric, ticks
from aisim_gui.fabric.routing.arcs import Arcs
from aisim_gui.fabric.routing.path_selection import Picker
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.fabric.routing.unreachable import Wiring
from aisim_gui.spec.core.columns import Flags, Ints

MAX_SPRAYED_ROUTES = 16
_NODES_BETWEEN_REPORTS = 1_000_000  # each pair may cost a search of them all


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

    def __init__(self, fabric: Fabric, network: str | None = None, arcs: Arcs | None = None) -> None:
        self.fabric = fabric
        self._given_arcs = arcs
        self._network = network
        self._on_network: dict[str, Router] = {}
        self._routes: dict[tuple[int, int], Route | None] = {}
        self._wiring = Wiring(fabric, network)

    def on(self, network: str | None) -> "Router":
        if network is None:
            return self
        if network not in self._on_network:
            self._on_network[network] = Router(self.fabric, network)
        return self._on_network[network]

    def route(self, src: int, dst: int) -> Route:
        """The widest of the cheapest routes. `Arcs` breaks any tie that is left."""
        if (route := self.route_or_none(src, dst)) is None:
            raise NoRouteError(self._wiring.why_unreachable(src, dst))
        return route

    def route_or_none(self, src: int, dst: int) -> Route | None:
        """As `route`, without the work of explaining a failure."""
        if (src, dst) not in self._routes:
            self._check_nodes(min(src, dst), max(src, dst))
            stays = src == dst and not self.fabric.nodes[src].spec.loopback
            places = (src,) if stays else self._picker.route(src, dst)
            if self._arcs.levels > 1 and (not places or len(set(places[:-1])) < len(places) - 1):
                places = self._detours.route(src, dst)
            self._routes[src, dst] = self.along(places) if places else None
        return self._routes[src, dst]

    def route_table(
        self, sources: Ints, targets: Ints, progress: Callable[[float], None] | None = None
    ) -> tuple[Routes, Ints]:
        """As `route`, for many pairs: the distinct routes, and each pair's number among them, or -1 if it has none."""
        if not len(sources):
            return Routes.of([]), np.zeros(0, dtype=np.int64)
        self._check_nodes(min(sources.min(), targets.min()), max(sources.max(), targets.max()))
        pairs, pair_of = np.unique(sources.astype(np.int64) * len(self.fabric.nodes) + targets, return_inverse=True)
        sources, targets = np.divmod(pairs, len(self.fabric.nodes))
        order, backward = self._search_by_search(sources, targets)
        sources, targets, lengths = sources[order], targets[order], np.empty(len(pairs), dtype=np.int64)
        stays = sources == targets
        stays[stays] = [not self.fabric.nodes[node].spec.loopback for node in sources[stays].tolist()]
        backward, batch = backward[order], _NODES_BETWEEN_REPORTS // len(self.fabric.nodes) + 1
        try:
            for part in (slice(first, first + batch) for first in range(0, len(pairs), batch)):
                self._picker.write_widest(
                    sources[part].data,
                    targets[part].data,
                    _bytes(backward[part]),
                    _bytes(stays[part]),
                    lengths[part].data,
                )
                if progress and part.stop < len(pairs):
                    progress(part.stop / len(pairs))
        finally:  # or routes that were not wanted after all would go to the next caller
            places = self._picker.take()
        if self._arcs.levels > 1:
            places = self._with_detours(sources, targets, backward, lengths, places)
        numbers = np.empty(len(pairs), dtype=np.int64)
        numbers[order] = np.where(lengths, np.cumsum(lengths > 0) - 1, -1)
        return Routes(np.append(0, np.cumsum(lengths[lengths > 0])), places), numbers[pair_of]

    def routes(self, src: int, dst: int, flow: str) -> list[Route]:
        """The route of a payload or, if the topology sprays, the routes that share it. `flow` is what is hashed."""
        if self.fabric.topology.routing not in ("hashed", "sprayed") or src == dst:
            return [self.route(src, dst)]
        self._check_nodes(min(src, dst), max(src, dst))
        if not (count := self._write_spread(src, dst, flow)):
            raise NoRouteError(self._wiring.why_unreachable(src, dst))
        return [self.along(places) for places in self._picker.take().reshape(count, -1).tolist()]

    def spread_table(self, sources: Ints, targets: Ints, flows: Sequence[str]) -> tuple[Routes, Ints, Ints]:
        """As `routes`, for many payloads: their routes, and each one's first number and count (0 with no route)."""
        table, firsts = self.route_table(sources, targets)
        counts = (firsts >= 0).astype(np.int64)
        if self.fabric.topology.routing not in ("hashed", "sprayed") or not len(sources):
            return table, firsts, counts
        rows = self._search_by_search(sources, targets)[0]
        rows = rows[(firsts[rows] >= 0) & (sources[rows] != targets[rows])]
        payloads = zip(sources[rows].tolist(), targets[rows].tolist(), rows.tolist(), strict=True)
        counts[rows] = [self._write_spread(src, dst, flows[row]) for src, dst, row in payloads]
        ends = table.offsets[-1] + np.cumsum(np.repeat(np.diff(table.offsets)[firsts[rows]], counts[rows]))
        firsts[rows] = len(table) + np.cumsum(counts[rows]) - counts[rows]
        return Routes(np.append(table.offsets, ends), np.append(table.places, self._picker.take())), firsts, counts

    def through(self, stops: Sequence[int]) -> Route:
        """One route that calls at each stop in turn."""
        legs = (self.route(start, end).places[1:] for start, end in itertools.pairwise(stops) if start != end)
        return self.along([stops[0], *itertools.chain.from_iterable(legs)])

    def retraced(self, route: Route) -> Route:
        """The same way back. A one-way link is passed by the best route between its ends."""
        places = [route.places[-1]]
        for place in route.places[-2::-2]:
            hop, back = self.fabric.hops[place], self.fabric.opposite(place)
            places += self.route(hop.end, hop.start).places[1:] if back is None else (back, hop.start)
        return self.along(places)

    def nearest(self, kind: str, target: int) -> int | None:
        """Of a kind, the node that shares most of its id with the target; ties go to the least head time to it."""
        candidates = self.fabric.closest_in_hierarchy(kind, self.fabric.names[target])
        if len(candidates) <= 1:
            return candidates[0] if candidates else None
        return min(candidates, key=lambda node: (self.head_ticks(node, target), self.fabric.names[node]))

    def head_ticks(self, src: int, dst: int) -> float:
        """Infinite where there is no route."""
        route = self.route_or_none(src, dst)
        return ticks(route.formula_ns(0)) if route else math.inf

    @cached_property
    def _arcs(self) -> Arcs:
        return self._given_arcs or Arcs(self.fabric, self._network)

    @cached_property
    def _picker(self) -> Picker:
        return Picker(self._arcs)

    @cached_property
    def _detours(self) -> Picker:
        """For pairs that dimension order cannot join without passing a node twice, as beside a failed link."""
        return Picker(Arcs(self.fabric, self._network, any_order=True))

    def _with_detours(self, sources: Ints, targets: Ints, backward: Flags, lengths: Ints, places: Ints) -> Ints:
        """Replace the routes of such pairs in `places`, and update their `lengths`."""
        is_lost = lengths == 0
        if not (is_lost.any() or self._arcs.can_double_back):
            return places
        pair, nodes = np.repeat(np.arange(len(lengths)), lengths), len(self.fabric.nodes)
        # A loopback ends where it began, so a route's last node is left out.
        visits = np.sort((pair * nodes + places)[:-1][(places[:-1] < nodes) & (pair[:-1] == pair[1:])])
        is_lost[visits[1:][visits[1:] == visits[:-1]] // nodes] = True
        if not len(lost := np.flatnonzero(is_lost)):
            return places
        found, stays = np.empty(len(lost), dtype=np.int64), np.zeros(len(lost), dtype=np.bool_)
        self._detours.write_widest(
            sources[lost].data, targets[lost].data, _bytes(backward[lost]), _bytes(stays), found.data
        )
        lengths[lost], kept = found, ~is_lost[pair]
        in_order = np.argsort(np.append(pair[kept], np.repeat(lost, found)), kind="stable")
        return np.append(places[kept], self._detours.take())[in_order]

    def _check_nodes(self, lowest: int, highest: int) -> None:
        """The compiled kernel trusts its indices."""
        if lowest < 0 or highest >= len(self.fabric.nodes):
            raise IndexError(f"a route joins two nodes, and place {lowest if lowest < 0 else highest} is not one")

    def _search_by_search(self, sources: Ints, targets: Ints) -> tuple[Ints, Flags]:
        """An order in which the pairs that share a search are together, and which are best searched from the target."""
        onward, backward = self._arcs.leaving.root[sources], self._arcs.entering.root[targets]
        # Only a clear gain turns a pair round, since even traffic would otherwise need the searches of both ends.
        turned = np.bincount(backward)[backward] > 2 * np.bincount(onward)[onward]
        return np.argsort(np.where(turned, ~backward, onward), kind="stable"), turned

    def _write_spread(self, src: int, dst: int, flow: str) -> int:
        import hashlib

        key = f"{flow} {self.fabric.nodes[src].id} {self.fabric.nodes[dst].id}"
        seed = int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest())
        most = MAX_SPRAYED_ROUTES if self.fabric.topology.routing == "sprayed" else 1
        return self._picker.write_spread(src, dst, seed, most)

    def along(self, places: Sequence[int]) -> Route:
        head_ns = list(map(self.fabric.head_ns.__getitem__, places))
        narrowest_gbs = min(map(self.fabric.bw_gbs.__getitem__, places))
        return Route(tuple(places), math.fsum(head_ns[1::2]), math.fsum(head_ns[::2]), narrowest_gbs)


def _bytes(flags: Flags) -> memoryview:
    return flags.view(np.uint8).data
