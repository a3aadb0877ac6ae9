"""Turns a topology's routing policy into the steps that the router loop follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aisim_gui.engine.packets.routing.forest import Forest, routing_tables, shifted, with_detours
from aisim_gui.engine.packets.routing.rings import rings_of
from aisim_gui.engine.packets.routing.vc_classes import ClassedRoutes, with_classes
from aisim_gui.engine.packets.tables import END, RouteSteps, StepRule
from aisim_gui.engine.packets.wiring import Wiring
from aisim_gui.fabric.routing.arcs import Arcs
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.core.errors import InputError, Problem

_NO_ROWS = np.zeros(0, dtype=np.int64)


@dataclass(frozen=True)
class PacketRoutes:
    """Steps, and where routes begin in them.

    `of_paths` has the first step of each given path. `of_pairs` has one by target and source, or END if there is no
    route. `dependency_cycle` lists the ports of a circle in which packets could deadlock, and is normally empty.
    `classes_needed` is the number of VCs that would break it.
    """

    steps: RouteSteps
    of_paths: Ints
    of_pairs: Ints
    dependency_cycle: list[int]
    classes_needed: int


class RouteCompiler:
    def __init__(self, router: Router, wiring: Wiring) -> None:
        self._router, self._fabric, self._wiring = router, router.fabric, wiring
        self._rings = rings_of(router.fabric, len(wiring.ports.start))
        self.is_adaptive = router.fabric.topology.routing == "adaptive"

    def compile(
        self,
        sources: Ints = _NO_ROWS,
        targets: Ints = _NO_ROWS,
        path_ports: Ints = _NO_ROWS,
        path_lengths: Ints = _NO_ROWS,
        path_weights: Floats | None = None,
    ) -> PacketRoutes:
        """Compile tables from the sources to the targets, and fixed paths. They are checked for deadlock together."""
        forest, of_paths = Forest.of_paths(path_ports, path_lengths)
        # An adaptive packet may escape at any router, so its fixed tables must start from all of them.
        starts = np.union1d(sources, self._routers) if self.is_adaptive else sources
        tables, of_pairs = self._fixed_tables(starts, targets)
        first_rows = np.append(of_paths, shifted(of_pairs, len(forest)))
        routes, cycle = with_classes(forest.followed_by(tables), first_rows, self._wiring.ports, self._rings)
        of_paths, of_pairs = (
            routes.first_rows[: len(of_paths)],
            routes.first_rows[len(of_paths) :].reshape(of_pairs.shape),
        )
        weight: Floats | float = 1.0
        if path_weights is not None:
            weight = np.append(path_weights, 1.0)[np.minimum(routes.origin, len(path_weights))]
        classed, shares = routes.forest, self._fabric.topology.routers.share_odd_vc
        first_vc, end_vc = routes.vc_ranges(self._fixed_vcs(routes), shares)
        rule = np.where(classed.alternative >= 0, int(StepRule.COIN), 0)
        steps = RouteSteps(classed.port, first_vc, end_vc, classed.next, classed.alternative, rule, weight)
        if self.is_adaptive and len(targets):
            steps, of_pairs = self._with_adaptive_steps(steps, routes.class_count, of_pairs, starts, sources, targets)
        return PacketRoutes(steps, of_paths, of_pairs, cycle, int(routes.class_count.max()))

    @cached_property
    def _routers(self) -> Ints:
        return np.flatnonzero([node.spec.forwards for node in self._fabric.nodes])

    def _fixed_tables(self, sources: Ints, targets: Ints) -> tuple[Forest, Ints]:
        if not len(targets):
            return Forest(_NO_ROWS, _NO_ROWS, _NO_ROWS), np.zeros((0, len(sources)), dtype=np.int64)
        # A coin decides between the two ways round a ring, or among all the ties if the policy spreads its load.
        routing, groups = self._fabric.topology.routing, self._rings.ring
        if routing != "dimension_order":
            groups = np.full(len(groups), 0 if routing in ("hashed", "sprayed") else -1)
        forest, first_rows = routing_tables(Arcs(self._fabric, None), groups, sources, targets.tolist())
        return with_detours(self._router, forest, first_rows, sources, targets), first_rows

    def _fixed_vcs(self, routes: ClassedRoutes) -> Ints:
        """Return, by port, the VCs that fixed routes may use. Adaptive routing leaves them one for each class."""
        vcs, is_inner = self._wiring.ports.vcs, self._wiring.is_inner
        if not self.is_adaptive:
            return vcs
        if len(short := np.flatnonzero(is_inner & (vcs <= routes.class_count))):
            needed = int(routes.class_count[is_inner].max()) + 1
            cause = (
                f"adaptive routing needs {needed} VCs on this chip, because it keeps {needed - 1} for escaping"
                f" deadlock, and {self._fabric.label(int(short[0]))} has {vcs[short[0]]}"
            )
            raise InputError(Problem(self._fabric.topology.name, 0, "vcs", cause))
        return np.where(is_inner, routes.class_count, vcs)

    def _with_adaptive_steps(
        self, escapes: RouteSteps, class_count: Ints, escape_rows: Ints, starts: Ints, sources: Ints, targets: Ints
    ) -> tuple[RouteSteps, Ints]:
        """Add a step for every cheapest hop. The last alternative is the escape route, which a packet never leaves."""
        ports, is_inner, offset = self._wiring.ports, self._wiring.is_inner, len(escapes.port)
        arcs, one_group = Arcs(self._fabric, None, any_order=True), np.zeros(len(is_inner), dtype=np.int64)
        forest, first_rows = routing_tables(arcs, one_group, sources, targets.tolist())
        # A target's rows follow those of the target before it, and begin with a first row.
        begins = np.minimum.accumulate(np.where(first_rows < 0, len(forest), first_rows).min(axis=1)[::-1])[::-1]
        target = np.searchsorted(begins, np.arange(len(forest)), side="right") - 1
        adapts = is_inner[forest.port]
        escape = np.where(adapts, escape_rows[target, np.searchsorted(starts, ports.start[forest.port])], END)
        first_vc = np.where(adapts, class_count[forest.port], 0)
        alternative = np.where(forest.alternative < 0, escape, forest.alternative + offset)
        steps = RouteSteps(
            np.append(escapes.port, forest.port),
            np.append(escapes.first_vc, first_vc),
            np.append(escapes.end_vc, ports.vcs[forest.port]),
            np.append(escapes.next, shifted(forest.next, offset)),
            np.append(escapes.alternative, alternative),
            np.append(np.full(offset, int(StepRule.ESCAPE)), adapts * int(StepRule.NEEDS_ROOM)),
            np.append(np.broadcast_to(escapes.weight, offset), np.ones(len(forest))),
        )
        return steps, shifted(first_rows, offset)
