"""Explains why there is no route between two nodes."""

from functools import cached_property
from typing import TYPE_CHECKING

from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.arcs import hops_on

if TYPE_CHECKING:
    import networkx as nx


class UnreachableExplainer:
    """A view of one network's links that ignores which nodes forward. It loads networkx on first use."""

    def __init__(self, fabric: Fabric, network: str | None) -> None:
        self._fabric, self._network = fabric, network

    def why_unreachable(self, src: int, dst: int) -> str:
        nodes, on_network = self._fabric.nodes, f" on {self._network}" if self._network else ""
        failed = [" – ".join(dict.fromkeys(ends)) for ends in self._fabric.topology.failed[:4]]
        beside = f" (failed: {', '.join(failed[:3])}{', …' * (len(failed) > 3)})" if failed else ""
        return f"{nodes[dst].id} is unreachable from {nodes[src].id}{on_network}: {self._cause(src, dst)}{beside}"

    def _cause(self, src: int, dst: int) -> str:
        import networkx as nx

        if src == dst:
            return "it has `loopback: true`, but no route through a forwarding node leads back to it"
        if not nx.has_path(self._graph, src, dst):
            one_way = nx.has_path(self._graph.to_undirected(as_view=True), src, dst)
            return "the links between them are directed the other way" if one_way else "no links join them"
        on_the_way = (self._fabric.nodes[place] for place in nx.shortest_path(self._graph, src, dst)[1:-1])
        node = next(node for node in on_the_way if not node.spec.forwards)
        return f"the route would pass through {node.id} ({node.spec.kind}), which forwards only with `transit: true`"

    @cached_property
    def _graph(self) -> "nx.DiGraph[int]":
        import networkx as nx

        hops, rows = self._fabric.hops, hops_on(self._fabric, self._network)
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(range(len(self._fabric.nodes)))
        graph.add_edges_from(zip(hops.start[rows].tolist(), hops.end[rows].tolist(), strict=True))
        return graph
