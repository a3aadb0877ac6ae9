"""Finds the hops at the ends of a route that leave no choice, such as GPU, NIC, leaf switch.

A search from a GPU looks at every NIC of the network, so searching from each GPU takes quadratic time. The middles of
the routes start at a few switches, and share their searches.
"""

import numpy as np

from aisim_gui.fabric.graph import TICKS_PER_NS, Fabric
from aisim_gui.spec.core.columns import Ints

Places = tuple[int, ...]


class ForcedHops:
    """A route's inner nodes all lie in one network, which here means a connected set of forwarding nodes."""

    def __init__(self, fabric: Fabric) -> None:
        hops, forwards = fabric.hops, np.array([node.spec.forwards for node in fabric.nodes])
        inner = forwards[hops.start] & forwards[hops.end]
        self._network = joined(np.arange(len(forwards)), hops.start[inner], hops.end[inner]).tolist()
        self._fabric, self._forwards = fabric, forwards.tolist()
        head_ns = np.array(fabric.head_ns)
        head_ns[hops.first :] += head_ns[hops.end]  # a hop is rounded together with its far node, as in the search
        self._ticks: list[float] = np.rint(head_ns * TICKS_PER_NS).tolist()
        self._leaving, self._entering = (
            self._sole_hops(near, far, hops.first) for near, far in ((hops.start, hops.end), (hops.end, hops.start))
        )

    def ends(self, src: int, dst: int, widest_only: bool = True) -> tuple[Places, Places] | None:
        """Return how the cheapest routes between two nodes begin and end, or None if a search must tell.

        The two parts meet if there is only one route. With `widest_only`, a narrower tie does not count.
        """
        out = {self._network[src]: ()} if self._forwards[src] else self._leaving[src]
        back = {self._network[dst]: ()} if self._forwards[dst] else self._entering[dst]
        if self._network[dst] in out and not self._forwards[dst]:  # they are linked directly
            return None
        options = []
        for network in out:
            if network in back and self._forwards[network]:
                if (first := out[network]) is None or (last := back[network]) is None:
                    return None
                start, end = (src, *first), (dst, *last)
                if first and start[-1] != end[-1]:
                    start += self._leaving[start[-1]].get(network) or ()
                if last and start[-1] != end[-1]:
                    end += self._entering[end[-1]].get(network) or ()
                options.append((start, end[::-1]))
        if len(options) < 2:
            return options[0] if options else None
        # Among several networks, a complete route wins if the forced hops alone make every other route cost more.
        (cost, (start, end)), (next_cost, _), *_ = sorted((self._least_cost(*each), each) for each in options)
        wins = cost < next_cost if widest_only else cost[:2] < next_cost[:2]
        return (start, end) if wins and start[-1] == end[0] else None

    def _least_cost(self, start: Places, end: Places) -> tuple[float, int, float]:
        """Return a bound on a route's place in the router's order: by head time, then hops, then width."""
        places = start + end[start[-1] == end[0] :]
        hops = start[1::2] + end[1::2] + end[: start[-1] != end[0]]  # an unknown hop costs at least its node's overhead
        ticks, bw_gbs = self._ticks.__getitem__, self._fabric.bw_gbs.__getitem__
        return sum(map(ticks, hops)), len(places), -min(map(bw_gbs, places))

    def _sole_hops(self, near: Ints, far: Ints, first_place: int) -> list[dict[int, Places | None]]:
        """For each node: a network -> the only hop to it and that hop's far node, or None if there are several."""
        sole: list[dict[int, Places | None]] = [{} for _ in self._network]
        for place, (node, neighbour) in enumerate(zip(near.tolist(), far.tolist(), strict=True), start=first_place):
            network = self._network[neighbour]
            sole[node][network] = None if network in sole[node] else (place, neighbour)
        return sole


def joined(group: Ints, starts: Ints, ends: Ints) -> Ints:
    """Return each node's group once these links are added. A group is named after its lowest node."""
    group = group.copy()
    while (apart := group[starts] != group[ends]).any():
        starts, ends = starts[apart], ends[apart]
        np.minimum.at(group, np.maximum(group[starts], group[ends]), np.minimum(group[starts], group[ends]))
        while ((further := group[group]) != group).any():
            group = further
    return group
