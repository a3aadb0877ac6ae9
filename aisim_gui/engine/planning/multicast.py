"""Plans a multicast. The payload passes each place of the tree once, at one rate, behind the slowest head."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aisim_gui.engine.planning.steps import Branches, Fork, PlannedTransaction, Send, Series, Step
from aisim_gui.engine.planning.transfers import (
    TransferOptions,
    acknowledgement,
    command,
    is_acknowledged,
    router_hops,
    rule_head_ns,
    with_limits,
)
from aisim_gui.engine.trace import SET_UP
from aisim_gui.fabric.graph import TICKS_PER_NS, Fabric
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Floats, Ints, distinct
from aisim_gui.spec.topology.topology import HeadRule

_COARSE_STEP_NS = 2.0**-24


class MulticastPlanner:
    """A planner that routes each distinct tree once, in bulk."""

    def __init__(self, fabric: Fabric) -> None:
        self._fabric = fabric
        self._trees: dict[tuple[object, ...], _Tree] = {}

    def plan(
        self, router: Router, src: int, targets: list[int], nbytes: int, options: TransferOptions
    ) -> PlannedTransaction:
        fabric, ends = self._fabric, np.array(targets)
        if (key := (router, src, ends.tobytes(), options.head_rule)) not in self._trees:
            self._trees[key] = _Tree(router, self._places, src, ends, options.head_rule)
        tree = self._trees[key]
        payload = Send(tree.trunk, nbytes, "payload", head_ns=tree.head_ns, branches=tree.limited_places)
        payload = with_limits(fabric, payload, options.packet_bytes)
        step: Step = Fork(payload, tree.branches) if len(targets) > 1 else payload
        if is_acknowledged(fabric, src, options):
            # Every target has the payload when the furthest has, so the longest way back decides.
            step = Series((step, acknowledgement(router, src, tree.last_to_answer, options)))
        if set_up := _set_up(fabric, payload, tree, options):
            step = Series((set_up, step))
        return PlannedTransaction(command(fabric, src, step, issue_ns=options.issue_ns), nbytes, None)

    @cached_property
    def _places(self) -> "_Places":
        fabric, hops = self._fabric, self._fabric.hops
        forwards = np.array([node.spec.forwards for node in fabric.nodes])
        router_hops = np.append(np.zeros(hops.first), forwards[hops.start] & forwards[hops.end])
        head_ns, is_link = np.array(fabric.head_ns), np.arange(len(router_hops)) >= hops.first
        wire_ns, overhead_ns = _in_exact_parts(head_ns * is_link), _in_exact_parts(head_ns * ~is_link)
        return _Places(head_ns, wire_ns, overhead_ns, np.array(fabric.bw_gbs), router_hops)


@dataclass(frozen=True)
class _Places:
    """Columns by place. `router_hops` is 1 for a link between forwarding nodes, and otherwise 0."""

    head_ns: Floats
    wire_ns: tuple[Floats, Floats]
    overhead_ns: tuple[Floats, Floats]
    bw_gbs: Floats
    router_hops: Floats


class _Tree:
    """The routes from one source to its targets.

    `trunk` is the route with the slowest head, at the rate of the tree's narrowest place, and `branches` has the
    others. `limited_places` are the places off the trunk that have a bandwidth limit.
    """

    def __init__(self, router: Router, places: _Places, src: int, targets: Ints, rule: HeadRule | None) -> None:
        self._router, self._places, self._src, self.targets, self._rule = router, places, src, targets, rule
        routes, numbers = self._routed(np.full_like(targets, src), targets)
        head_ns = self._head_ns(routes)
        order = numbers[np.argsort(-_ticks(head_ns[numbers]), kind="stable")]
        trunk, others = routes[order[0]], order[1:]
        narrowest_gbs = routes.least_along(places.bw_gbs)
        self.trunk = replace(router.along(trunk.tolist()), narrowest_gbs=float(narrowest_gbs.min()))
        self.head_ns = rule_head_ns(router.fabric, rule, self.trunk)
        branches = routes.picked(others)
        compact = replace(branches, places=branches.places.astype(np.intc))
        self.branches = Branches(compact, narrowest_gbs[others], head_ns[others], rule is not None)
        passed = _in_order_of_first(branches.places, len(places.bw_gbs))
        self.limited_places = tuple(passed[np.isfinite(places.bw_gbs[passed]) & ~np.isin(passed, trunk)].tolist())

    @cached_property
    def links(self) -> tuple[int, ...]:
        places = distinct(np.append(self.branches.routes.places, self.trunk.places))
        return tuple(places[places >= self._router.fabric.hops.first].tolist())

    @cached_property
    def last_to_answer(self) -> int:
        """The target whose acknowledgement takes longest. Its own overhead is paid already."""
        routes, numbers = self._routed(self.targets, np.full_like(self.targets, self._src))
        back_ns = self._head_ns(routes)[numbers] - (0.0 if self._rule else self._places.head_ns[self.targets])
        return int(self.targets[np.argmax(_ticks(back_ns))])

    def _routed(self, sources: Ints, targets: Ints) -> tuple[Routes, Ints]:
        routes, numbers = self._router.route_table(sources, targets)
        for pair in np.flatnonzero(numbers < 0)[:1]:
            self._router.route(int(sources[pair]), int(targets[pair]))  # raises NoRouteError, with the reason
        return routes, numbers

    def _head_ns(self, routes: Routes) -> Floats:
        if self._rule is None:
            wire_ns, overhead_ns = (
                routes.sum_along(coarse) + routes.sum_along(fine)
                for coarse, fine in (self._places.wire_ns, self._places.overhead_ns)
            )
            return wire_ns + overhead_ns
        return self._rule.base_ns + self._rule.per_hop_ns * routes.sum_along(self._places.router_hops)


def _set_up(fabric: Fabric, payload: Send, tree: _Tree, options: TransferOptions) -> Send | None:
    """Return the step in which a multicast reserves its path, if its source has one. Each packet needs a set-up."""
    src = payload.route.places[0]
    spec = fabric.nodes[src].spec
    if not (spec.multicast_setup_ns or spec.multicast_hop_ns or spec.multicast_ack_ns):
        return None
    packets = max(-(-payload.nbytes // (fabric.topology.packet_bytes or payload.nbytes or 1)), 1)
    setup_ns = packets * (spec.multicast_setup_ns + spec.multicast_hop_ns * router_hops(fabric, payload.route))
    setup_ns *= not options.linked
    acks_ns = packets * len(tree.targets) * spec.multicast_ack_ns * is_acknowledged(fabric, src, options)
    busy_ns = max(setup_ns, acks_ns) + payload.drain_ns
    return Send(payload.route, 0, SET_UP, head_ns=setup_ns, reserves=(busy_ns, tree.links if setup_ns else ()))


def _in_exact_parts(times_ns: Floats) -> tuple[Floats, Floats]:
    """Split times into two parts that each add up without rounding. A sum then equals a `Route`'s, to the last bit."""
    coarse_ns = np.rint(times_ns / _COARSE_STEP_NS) * _COARSE_STEP_NS
    return coarse_ns, times_ns - coarse_ns


def _in_order_of_first(places: Ints, place_count: int) -> Ints:
    """Return each place once, in the order of its first appearance."""
    first = np.full(place_count, len(places))
    np.minimum.at(first, places, np.arange(len(places)))
    return places.take(np.sort(first[first < len(places)]))


def _ticks(times_ns: Floats) -> Floats:
    return np.rint(times_ns * TICKS_PER_NS)
