"""Divides VCs into classes, so that the channels of a set of routes cannot wait for each other in a circle.

Two schemes are tried in turn:

- On a two-way ring, a packet that will cross the wrap-round link uses the upper class all the way round. Other packets
  use the lower. No packet goes more than half way, so neither class closes the circle.
- Any other circle is broken by ranking the nodes. A hop goes up or down, and a packet moves to the next class whenever
  it turns from down to up. Every circle has such a turn. On a one-way ring, this is the textbook dateline.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aisim_gui.engine.packets.routing.dependencies import dependencies, find_cycle
from aisim_gui.engine.packets.routing.forest import Forest, summed_along
from aisim_gui.engine.packets.routing.rings import Rings
from aisim_gui.engine.packets.tables import END, Ports
from aisim_gui.spec.core.columns import Ints

# Maps the state in which a packet reaches each row, and the row, to its state on that row.
_Transition = Callable[[Ints, Ints], Ints]


@dataclass(frozen=True)
class ClassedRoutes:
    """A forest in which each row has a class, so that a hop may appear once for each class.

    `origin` is each row's number in the forest without classes, and `first_rows` has the new numbers of the first rows.
    `class_count` is by port.
    """

    forest: Forest
    origin: Ints
    first_rows: Ints
    vc_class: Ints
    class_count: Ints

    def vc_ranges(self, vcs: Ints, share_odd_vc: bool = False) -> tuple[Ints, Ints]:
        """Return each row's first VC and the end of its VCs. Classes always share a VC if the port has too few."""
        port = self.forest.port
        have, count = vcs.astype(np.intc)[port], self.class_count.astype(np.intc)[port]
        first = np.minimum(-(-self.vc_class * have // count), have - 1)
        end = np.maximum(-(-(self.vc_class + 1) * have // count), first + 1)
        return self.vc_class * have // count if share_odd_vc else first, end

    def dependency_cycle(self, vcs: Ints) -> list[int]:
        """Return the ports of a circle of channels that may wait for each other, or an empty list."""
        stride = int(vcs.max())
        channels = find_cycle(dependencies(self.forest, self.forest.port * stride + self.vc_ranges(vcs)[0]))
        return [channel // stride for channel in channels]


def with_classes(forest: Forest, first_rows: Ints, ports: Ports, rings: Rings) -> tuple[ClassedRoutes, list[int]]:
    """Give the routes their classes. Also return the ports of a dependency cycle, if there are too few VCs."""
    routes = _on_rings(forest, first_rows, rings)
    if not (cycle := routes.dependency_cycle(ports.vcs)) or not routes.dependency_cycle(routes.class_count):
        return routes, cycle
    routes = _by_rank(forest, first_rows, ports)
    return routes, routes.dependency_cycle(ports.vcs)


def _on_rings(forest: Forest, first_rows: Ints, rings: Rings) -> ClassedRoutes:
    ring, count = rings.ring[forest.port], 1 + (rings.ring >= 0)
    if (ring < 0).all():
        return ClassedRoutes(forest, np.arange(len(forest)), first_rows, np.zeros(len(forest), dtype=np.intc), count)
    stays = (forest.next >= 0) & (ring >= 0) & (ring[forest.next] == ring)
    will_wrap = summed_along(np.where(stays, forest.next, END), rings.wraps[forest.port])
    expanded = _expand(forest, first_rows, lambda state, rows: state | will_wrap[rows], stays)
    return ClassedRoutes(*expanded, count)


def _by_rank(forest: Forest, first_rows: Ints, ports: Ports) -> ClassedRoutes:
    import networkx  # it is slow to import, and meshes and tori never get here

    # Only a knot of channels that depend on each other needs classes, and each knot can start again from the first.
    knot, goes_down = np.full(len(ports.start), -1), np.zeros(len(ports.start), dtype=np.bool_)
    channels = networkx.DiGraph(dependencies(forest, forest.port))
    for number, members in enumerate(networkx.strongly_connected_components(channels)):
        if len(members) > 1:
            inside = sorted(members)
            ends = list(zip(ports.start[inside].tolist(), ports.end[inside].tolist(), strict=True))
            nodes = networkx.bfs_tree(networkx.DiGraph(ends), min(ends)[0])
            rank = {node: position for position, node in enumerate(nodes)}
            knot[inside], goes_down[inside] = number, [rank[end] > rank[start] for start, end in ends]
    row_knot, row_goes_down = knot[forest.port], goes_down[forest.port]
    stays = (row_knot >= 0) & ((row_knot[forest.next] == row_knot) | (forest.alternative[forest.next] >= 0))

    def turned(state: Ints, rows: Ints) -> Ints:
        """A state is twice the class, plus one while the packet is going down."""
        return np.where(row_knot[rows] >= 0, state + (state % 2 != row_goes_down[rows]), 0)

    classed, origin, first_rows, state = _expand(forest, first_rows, turned, stays)
    count = np.ones(len(knot), dtype=np.int64)
    np.maximum.at(count, classed.port, state // 2 + 1)
    return ClassedRoutes(classed, origin, first_rows, state // 2, count)


def _expand(forest: Forest, first_rows: Ints, transition: _Transition, stays: Ints) -> tuple[Forest, Ints, Ints, Ints]:
    """Copy each row for every state in which a packet can reach it. A packet keeps its state after rows that `stay`.

    Return the new forest, each new row's old number, the new first rows, and the state on each new row.
    """
    size = len(forest)

    def successors(keys: Ints) -> tuple[Ints, Ints, Ints]:
        reached_in, rows = np.divmod(keys, size)
        state, following, other = transition(reached_in, rows), forest.next[rows], forest.alternative[rows]
        onward = np.where(following < 0, END, state * stays[rows] * size + following)
        return state, onward, np.where(other < 0, END, reached_in * size + other)

    is_reached, frontier = np.zeros(size, dtype=np.bool_), first_rows[first_rows >= 0]
    while len(frontier):
        while frontier.max() >= len(is_reached):
            is_reached = np.append(is_reached, np.zeros(size, dtype=np.bool_))
        frontier = np.unique(frontier[~is_reached[frontier]])
        is_reached[frontier] = True
        frontier = np.concatenate(successors(frontier)[1:])
        frontier = frontier[frontier >= 0]
    keys, number = np.flatnonzero(is_reached), np.append(np.cumsum(is_reached) - 1, END)
    state, onward, other = successors(keys)
    return Forest(forest.port[keys % size], number[onward], number[other]), keys % size, number[first_rows], state
