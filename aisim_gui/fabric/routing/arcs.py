"""The graph that the route search runs on, stored as columns.

Its vertices are called states. Under dimension-order routing, a state is a node plus the level (the rank of the
dimension) that a route has reached there, so a route cannot return to an earlier dimension. Under other policies, a
state is just a node. An arc is a hop from one state to another.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from aisim_gui.fabric.graph import TICKS_PER_NS, Fabric
from aisim_gui.spec.core.columns import Flags, Ints

Indices = NDArray[np.int32]


@dataclass(frozen=True)
class Adjacency:
    """The arcs at each state, for a search in one direction. `far` is the state that each arc leads to.

    The arcs of state s are arcs[offsets[2s]:offsets[2s + 2]]. The arcs before offsets[2s + 1] lead to forwarding nodes.
    `root` identifies each node's search: nodes that are attached to one state by a single hop share a search.
    """

    offsets: Indices
    arcs: Indices
    far: Indices
    root: Indices


class Arcs:
    """All the arcs, numbered in tie-breaking order. With `any_order`, a route may take the dimensions in any order.

    State s is at node s // levels. `ticks` are floats, which add exactly for routes of up to nine seconds.
    """

    def __init__(self, fabric: Fabric, network: str | None, any_order: bool = False) -> None:
        self.node_count = len(fabric.nodes)
        self._forwards: Flags = np.array([node.spec.forwards for node in fabric.nodes], dtype=np.bool_)
        hops, rows, level = fabric.hops, hops_on(fabric, network), np.full(len(fabric.hops), -1)
        if fabric.topology.routing in ("dimension_order", "adaptive"):
            rows, level = _by_dimension(fabric, rows, in_order := _levels(fabric)), level if any_order else in_order
        else:
            rows = _by_name(fabric, rows)
        self.levels = int(level.max(initial=0)) + 1
        tail_level = np.zeros(len(rows), dtype=np.int64)
        if self.levels > 1:
            rows, tail_level = self._from_each_level(rows, hops.start[rows], hops.end[rows], level[rows])
        start, end, place = hops.start[rows], hops.end[rows], rows + hops.first
        head_level = np.maximum(level[rows], 0) * self._forwards[end]
        self._has_dimension: Flags = level[rows] >= 0
        between_forwarders = self._forwards[start] & self._forwards[end]
        # A link with no dimension restarts the order, so a route might go out and back over such a link to reset it.
        self.can_double_back = self.levels > 1 and bool((between_forwarders & ~self._has_dimension).any())
        self.place: Indices = place.astype(np.int32)
        self.tail: Indices = (start * self.levels + tail_level).astype(np.int32)
        self.head: Indices = (end * self.levels + head_level).astype(np.int32)
        head_ns, self.place_gbs = np.array(fabric.head_ns), np.array(fabric.bw_gbs)
        self.ticks = np.rint((head_ns[place] + head_ns[end]) * TICKS_PER_NS)
        self.gbs = np.minimum(self.place_gbs[place], self.place_gbs[end])

    @cached_property
    def leaving(self) -> Adjacency:
        return self._adjacency(self.tail, self.head, self.tail % self.levels == 0)

    @cached_property
    def entering(self) -> Adjacency:
        adjacency = self._adjacency(self.head, self.tail, np.ones(len(self.head), dtype=np.bool_))
        if self.levels == 1:
            return adjacency
        # A hop with no dimension is an arc from every level, so the nodes behind one router can still share a search.
        opening = np.flatnonzero(self._forwards[self.tail // self.levels])
        nodes, last_place = self.head[opening] // self.levels, np.zeros(self.node_count, dtype=np.int32)
        last_place[nodes] = self.place[opening]
        others = (self.place[opening] != last_place[nodes]) | self._has_dimension[opening]
        shares = np.bincount(nodes, others, self.node_count)[nodes] == 0
        root = np.arange(self.node_count, dtype=np.int32) + self.node_count * self.levels
        root[nodes[shares]] = self.tail[opening[shares]] // self.levels * self.levels
        return replace(adjacency, root=root)

    def _from_each_level(self, rows: Ints, start: Ints, end: Ints, level: Ints) -> tuple[Ints, Ints]:
        """Repeat each hop for every level from which a route may take it. Return the hops and those levels."""
        is_reached = np.zeros((self.node_count, self.levels), dtype=np.bool_)
        is_reached[end, np.maximum(level, 0)] = self._forwards[end]
        is_reached[:, 0] = True
        in_order = (level[:, None] < 0) | (level[:, None] >= np.arange(self.levels))
        positions, tail_level = np.nonzero(is_reached[start] & in_order)
        return rows[positions], tail_level

    def _adjacency(self, near: Indices, far: Indices, can_open: Flags) -> Adjacency:
        """Group the arcs by their `near` state. `can_open` marks the arcs that a search may start with."""
        states, leads_on = self.node_count * self.levels, self._forwards[far // self.levels]
        keys = 2 * near + ~leads_on
        offsets = np.append(0, np.cumsum(np.bincount(keys, minlength=2 * states)))
        opening = np.flatnonzero(leads_on & can_open)
        nodes, root = near[opening] // self.levels, np.arange(states, states + self.node_count, dtype=np.int32)
        is_only = np.bincount(nodes)[nodes] == 1
        root[nodes[is_only]] = far[opening[is_only]]
        return Adjacency(offsets.astype(np.int32), np.argsort(keys, kind="stable").astype(np.int32), far, root)


def hops_on(fabric: Fabric, network: str | None) -> Ints:
    """Return the rows of the hops whose links name this network or name none. `network=None` selects every hop."""
    if network is None:
        return np.arange(len(fabric.hops))
    return np.flatnonzero(fabric.of_each_hop([link.spec.network in (None, network) for link in fabric.topology.links]))


def _levels(fabric: Fabric) -> Ints:
    """Return each hop's level, which is the rank of its dimension among those in use, or -1 if it has none."""
    dimensions = [link.spec.dimension for link in fabric.topology.links]
    in_use = sorted({dimension for dimension in dimensions if dimension is not None})
    level_of = {None: -1} | {dimension: level for level, dimension in enumerate(in_use)}
    return fabric.of_each_hop([level_of[dimension] for dimension in dimensions]).astype(np.int64)


def _by_dimension(fabric: Fabric, rows: Ints, level: Ints) -> Ints:
    """Sort hops by dimension and then in file order, so that names never decide a route.

    Every second link of a ring sorts first, so that neighbours send their half-way traffic in opposite directions.
    """
    paired: set[tuple[str, int]] = set()
    comes_later = []
    for src, dst, spec, _ in fabric.topology.links:
        ends = () if spec.dimension is None else ((src, spec.dimension), (dst, spec.dimension))
        comes_later.append(not paired.isdisjoint(ends))
        if not comes_later[-1]:
            paired.update(ends)
    return rows[np.lexsort((fabric.hops.link[rows], fabric.of_each_hop(comes_later)[rows], level[rows]))]


def _by_name(fabric: Fabric, rows: Ints) -> Ints:
    """Sort hops by the id of the node that each leads to, and then by the link's id."""
    link_ids = [link.spec.id or "" for link in fabric.topology.links]
    by_id = sorted(range(len(link_ids)), key=link_ids.__getitem__)  # equal ids keep their order
    node_rank, link_rank = np.argsort(fabric.nodes_by_id), np.argsort(by_id)
    keys = node_rank[fabric.hops.end[rows]] * len(link_ids) + link_rank[fabric.hops.link[rows]]
    return rows[np.argsort(keys, kind="stable")]
