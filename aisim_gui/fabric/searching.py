"""The cheapest routes between two nodes: least head time, then fewest hops.

The search runs over states. A state is a node together with the dimension that the route has reached there, so under
dimension-order routing a route cannot turn back to an earlier dimension. Otherwise a state is just a node.
"""

from collections.abc import Iterable
from functools import lru_cache

import networkx as nx

from aisim_gui.fabric.graph import Fabric, ticks

# A cost is ticks and hops in one integer, so that one shortest-path search orders by both.
_HOP_BITS = 32
_CACHED_TREE_NODES = 2_000_000

# The state at which every route ends. It is not the target's own, because a loopback starts there.
END = -1
# state -> next state -> the links that tie between them
Choices = dict[int, dict[int, list[int]]]
_Steps = dict[int, tuple[int, list[int]]]


class Search:
    """Searches only among the nodes that forward, which on a chip are few, and joins the two ends on afterwards."""

    def __init__(self, fabric: Fabric, hops: Iterable[int]) -> None:
        self.node_count = len(fabric.nodes)
        self._forwards = [node.spec.forwards for node in fabric.nodes]
        in_order = fabric.topology.routing == "dimension_order"
        leaving: dict[int, list[tuple[int, int, int | None]]] = {}
        for place in hops:
            hop = fabric.hops[place]
            dimension = fabric.link_at(place).spec.dimension if in_order else None
            leaving.setdefault(hop.start, []).append((place, hop.end, dimension))
        self._onward: dict[int, _Steps] = {}  # state -> the states of forwarders
        self._into: dict[int, _Steps] = {}  # node -> the states that reach it in one hop
        self._core: nx.DiGraph[int] = nx.DiGraph()
        states, known = list(range(self.node_count)), set[int]()
        for state in states:
            reached, node = divmod(state, self.node_count)
            for place, end, dimension in leaving.get(node, ()):
                if dimension is None or dimension >= reached:
                    cost = (ticks(fabric.head_ns[place] + fabric.head_ns[end]) << _HOP_BITS) + 1
                    _offer(self._into.setdefault(end, {}), state, cost, place)
                    if self._forwards[end]:
                        next_state = end + (dimension or 0) * self.node_count
                        _offer(self._onward.setdefault(state, {}), next_state, cost, place)
                        if dimension and next_state not in known:
                            known.add(next_state)
                            states.append(next_state)
            if self._forwards[node]:
                self._core.add_node(state)
                self._core.add_weighted_edges_from(
                    (state, end, step[0]) for end, step in self._onward.get(state, {}).items()
                )
        self._tree = lru_cache(maxsize=max(_CACHED_TREE_NODES // (len(self._core) + 1), 4))(self._search)

    def choices(self, src: int, dst: int) -> Choices:
        """Every step of every cheapest route, which all have as many hops. Empty if there is none."""
        firsts = {src: 0} if self._forwards[src] else {end: step[0] for end, step in self._onward.get(src, {}).items()}
        lasts = self._into.get(dst, {})
        options: list[tuple[int, int, int]] = []
        for first, entry_cost in firsts.items():
            costs = self._tree(first)[1]
            options += [
                (entry_cost + costs[last] + step[0], first, last) for last, step in lasts.items() if last in costs
            ]
        least = min((option[0] for option in options), default=None)
        if src in lasts and (least is None or lasts[src][0] <= least):
            return {src: {END: lasts[src][1]}}
        choices: Choices = {}
        for first in dict.fromkeys(first for cost, first, _ in options if cost == least):
            if first != src:
                choices.setdefault(src, {})[first] = self._onward[src][first][1]
            parents = self._tree(first)[0]
            level = {last for cost, start, last in options if cost == least and start == first}
            for last in level:
                choices.setdefault(last, {})[END] = lasts[last][1]
            while level:
                for state in level:
                    for parent in parents[state]:
                        choices.setdefault(parent, {})[state] = self._onward[parent][state][1]
                level = {parent for state in level for parent in parents[state]}
        return choices

    def _search(self, root: int) -> tuple[dict[int, list[int]], dict[int, int]]:
        parents, costs = nx.dijkstra_predecessor_and_distance(self._core, root)
        return parents, costs  # type: ignore[return-value]  # integer weights give integer costs


def _offer(steps: _Steps, key: int, cost: int, link: int) -> None:
    if key not in steps or cost < steps[key][0]:
        steps[key] = cost, [link]
    elif cost == steps[key][0]:
        steps[key][1].append(link)
