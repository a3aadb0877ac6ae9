"""The graph whose cuts define a fabric's bisection bandwidth."""

import math
from dataclasses import dataclass

import numpy as np

from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Flags
from aisim_gui.spec.topology.kinds import ACCELERATOR_KINDS

# The terminals are the nodes of the first of these groups of kinds that a fabric has.
_TERMINAL_KINDS = ACCELERATOR_KINDS, ("pe_dma",), ("pe_compute",), ("cpu", "block", "nic")

Neighbours = dict[int, float]


@dataclass(frozen=True)
class CutGraph:
    """An undirected graph. An edge's weight is the one-way bandwidth between its ends, in GB/s.

    A link with no limit weighs `unlimited_gbs`, which is more than all the other links together.
    """

    neighbours: list[Neighbours]
    is_terminal: Flags
    unlimited_gbs: float

    def __len__(self) -> int:
        return len(self.neighbours)


def terminals_of(fabric: Fabric) -> list[int]:
    """List the nodes that do the work: the GPUs, else the DMA engines, else other senders, else every node."""
    found = ([node for kind in kinds for node in fabric.nodes_of_kind.get(kind, ())] for kinds in _TERMINAL_KINDS)
    return sorted(next(filter(None, found), range(len(fabric.nodes))))


def cut_graph_of(fabric: Fabric) -> CutGraph:
    """Reduce a fabric to the nodes that can change a cut between its terminals."""
    terminals, hops = set(terminals_of(fabric)), fabric.hops
    links = {place: Neighbours() for place, node in enumerate(fabric.nodes) if node.spec.forwards or place in terminals}
    bandwidths_gbs = fabric.bw_gbs[hops.first :]
    unlimited_gbs = 4 * math.fsum(filter(math.isfinite, bandwidths_gbs)) or 1.0
    for start, end, bw_gbs in zip(hops.start.tolist(), hops.end.tolist(), bandwidths_gbs, strict=True):
        if start in links and end in links:
            _join(links, start, end, min(bw_gbs, unlimited_gbs) / 2)
    _merge_own_routers(links, terminals, [place for place in fabric.nodes_of_kind.get("router", ()) if place in links])
    _drop_relays(links, terminals)
    number = {place: position for position, place in enumerate(links)}
    neighbours = [{number[other]: gbs for other, gbs in own.items()} for own in links.values()]
    return CutGraph(neighbours, np.array([place in terminals for place in links], dtype=np.bool_), unlimited_gbs)


def _join(links: dict[int, Neighbours], first: int, second: int, bw_gbs: float) -> None:
    if first != second:
        links[first][second] = links[second][first] = links[first].get(second, 0.0) + bw_gbs


def _remove(links: dict[int, Neighbours], node: int) -> Neighbours:
    for other in (own := links.pop(node)):
        del links[other][node]
    return own


def _merge_own_routers(links: dict[int, Neighbours], terminals: set[int], routers: list[int]) -> None:
    """Merge each router that serves one terminal into it. In a direct network, a cut never passes between the two."""
    served = {router: terminals.intersection(links[router]) for router in routers if router not in terminals}
    for router, own in served.items():
        if len(own) == 1:
            terminal = own.pop()
            for other, bw_gbs in _remove(links, router).items():
                _join(links, terminal, other, bw_gbs)


def _drop_relays(links: dict[int, Neighbours], terminals: set[int]) -> None:
    """Remove dead ends, and replace two links in series with the narrower one. Neither changes any least cut."""
    waiting = list(links)
    while waiting:
        if (node := waiting.pop()) in links and node not in terminals and len(links[node]) <= 2:
            if len(own := _remove(links, node)) == 2:
                first, second = own
                _join(links, first, second, min(own.values()))
            waiting += own
