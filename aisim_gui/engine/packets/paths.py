"""Prepares a program's transfers for the packet engine: their routes as steps, and their zero-load cycles."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aisim_gui.engine.packets.network import Network
from aisim_gui.engine.packets.routing.route_steps import PacketRoutes, RouteCompiler
from aisim_gui.engine.packets.wiring import Wiring
from aisim_gui.engine.program import Program
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Flags


class Branch(NamedTuple):
    first_step: int
    hops: int


@dataclass(slots=True)
class Path:
    """How the transfers of one route cross the network.

    `branches` has one entry, or several for a multicast, or none if the transfer stays in an unlimited node.
    `visits` lists the positions of the nodes that the scheduler takes the head through. `paid_ns` is the overhead of
    those after the first position. `head_cycles` is a first flit's time in an idle network.
    """

    places: list[int]
    branches: list[Branch]
    visits: list[int]
    paid_ns: float
    head_ns: float
    head_cycles: int
    narrowest_gbs: float  # of its places alone, without any window or pace
    free_node: int  # an end whose bandwidth the payload does not use, or -1


class Paths:
    """The path of each action of a program, in `of_action`. Joins and computations have None."""

    def __init__(self, fabric: Fabric, wiring: Wiring, network: Network, can_delay: Flags) -> None:
        self.of_action: list[Path | None] = []
        self.dependency_cycle: list[int] = []
        self.classes_needed = 1
        self._fabric, self._wiring, self._network = fabric, wiring, network
        self._compiler = RouteCompiler(Router(fabric), wiring)
        self._can_delay: list[bool] = can_delay.tolist()
        self._through_cycles: list[int] = wiring.through_cycles.tolist()
        self._known: dict[tuple[int, int], Path] = {}
        # A table knows nothing of a transaction's `network`.
        self._adapts = self._compiler.is_adaptive and not any(link.spec.network for link in fabric.topology.links)

    def extend(self, program: Program) -> None:
        """Add the paths of the program's new actions."""
        actions = program.actions.rows[len(self.of_action) :]
        fixed: list[tuple[Path, list[int], dict[int, float]]] = []
        adaptive: list[Path] = []
        for route, extras, computes in zip(
            *(actions[key].tolist() for key in ("route", "extras", "computes")), strict=True
        ):
            if route < 0 or computes:
                self.of_action.append(None)
                continue
            if (path := self._known.get((route, extras))) is None:
                weights = self._weights(program, route, extras)
                path = self._known[route, extras] = self._path_over(program.route(route), weights)
                if self._adapts and not weights and self._can_adapt(path.places):
                    adaptive.append(path)
                else:
                    fixed += [(path, ports, weights) for ports in self._chains(path.places, weights)]
            self.of_action.append(path)
        if fixed or adaptive:
            self._add_steps(fixed, adaptive)

    def _weights(self, program: Program, route: int, extras: int) -> dict[int, float]:
        """Return the bandwidth that a byte uses at each place, or nothing if it is 1 everywhere."""
        if extras < 0:
            return {}
        unused = {place: 0.0 for place in program.route(route) if self._fabric.bw_gbs[place] < math.inf}
        return unused | dict(program.weighted_places[extras])

    def _path_over(self, places: list[int], weights: dict[int, float]) -> Path:
        head_ns, bw_gbs, hops = self._fabric.head_ns, self._fabric.bw_gbs, places[1::2]
        visits = [2 * position for position, node in enumerate(places[::2]) if self._can_delay[node]]
        paid_ns = sum(head_ns[places[position]] for position in visits if position)
        cycles = int(self._wiring.ports.inject_cycles[hops[0]]) if hops else 1
        cycles += sum(map(self._through_cycles.__getitem__, hops[1:]))
        usable_gbs = [bw_gbs[place] / weight for place, weight in weights.items() if weight]
        narrowest_gbs = min(usable_gbs if weights else map(bw_gbs.__getitem__, places), default=math.inf)
        free_node = next((node for node in (places[0], places[-1]) if weights.get(node) == 0), -1)
        whole_ns = math.fsum(map(head_ns.__getitem__, places))
        return Path(places, [], visits, paid_ns, whole_ns, cycles, narrowest_gbs, free_node)

    def _can_adapt(self, places: list[int]) -> bool:
        """Whether the route has a choice to make, and no stop on the way that a table would skip."""
        return len(places) > 5 and all(self._fabric.nodes[node].spec.forwards for node in places[2:-2:2])

    def _chains(self, places: list[int], weights: dict[int, float]) -> list[list[int]]:
        """Return the route's ports, and then those of each further branch of a multicast's tree."""
        ports, local_port = self._wiring.ports, int(self._wiring.local_port[places[0]])
        chains = [places[1::2]] if len(places) > 1 else [[local_port]] if local_port >= 0 else []
        on_route, reached = set(places), -1
        for place in weights:
            if place not in on_route and not self._fabric.is_node(place):
                if ports.start[place] != reached:
                    chains.append([])
                chains[-1].append(place)
                reached = ports.end[place]
        return chains

    def _add_steps(self, fixed: list[tuple[Path, list[int], dict[int, float]]], adaptive: list[Path]) -> None:
        ends = np.array([(path.places[0], path.places[-1]) for path in adaptive], dtype=np.int64).reshape(-1, 2)
        (sources, source_of), (targets, target_of) = (np.unique(column, return_inverse=True) for column in ends.T)
        routes: PacketRoutes = self._compiler.compile(
            sources,
            targets,
            np.array([port for _, ports, _ in fixed for port in ports], dtype=np.int64),
            np.array([len(ports) for _, ports, _ in fixed], dtype=np.int64),
            np.array([weights.get(port, 1.0) for _, ports, weights in fixed for port in ports]),
        )
        offset = self._network.add_steps(routes.steps)
        for (path, ports, _), step in zip(fixed, routes.of_paths.tolist(), strict=True):
            path.branches.append(Branch(offset + step, len(ports)))
        for path, step in zip(adaptive, routes.of_pairs[target_of, source_of].tolist(), strict=True):
            path.branches.append(Branch(offset + step, len(path.places) // 2))
        self.dependency_cycle = self.dependency_cycle or routes.dependency_cycle
        self.classes_needed = max(self.classes_needed, routes.classes_needed)
