"""The facts about a fabric that all its collectives share. Each is worked out once, however many teams there are."""

from functools import cached_property

import numpy as np

from aisim_gui.engine.planning.collectives.levels import Levels, find_levels
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Flags, Floats, Ints


class Wiring:
    def __init__(self, router: Router, accelerators: list[int]) -> None:
        self.router, self.fabric, self.accelerators = router, router.fabric, accelerators

    @cached_property
    def is_accelerator(self) -> Flags:
        return np.isin(np.arange(len(self.fabric.nodes)), self.accelerators)

    @cached_property
    def bw_gbs(self) -> Floats:
        return np.asarray(self.fabric.bw_gbs)

    @cached_property
    def head_ns(self) -> Floats:
        return np.asarray(self.fabric.head_ns)

    @cached_property
    def is_nic(self) -> Flags:
        """Whether each place is a NIC."""
        return np.isin(np.arange(len(self.bw_gbs)), self.fabric.nodes_of_kind.get("nic", []))

    @cached_property
    def forwarders(self) -> set[int]:
        return {place for place, node in enumerate(self.fabric.nodes) if node.spec.forwards}

    @cached_property
    def reducers(self) -> Ints:
        return np.flatnonzero([node.spec.reduces for node in self.fabric.nodes])

    @cached_property
    def links(self) -> list[dict[int, float]]:
        """For each node: neighbour -> the bandwidth of the widest link to that neighbour."""
        hops = self.fabric.hops
        links: list[dict[int, float]] = [{} for _ in self.fabric.nodes]
        for start, end, bw_gbs in zip(
            hops.start.tolist(), hops.end.tolist(), self.fabric.bw_gbs[hops.first :], strict=True
        ):
            links[start][end] = max(links[start].get(end, 0.0), bw_gbs)
        return links

    @cached_property
    def first_server(self) -> tuple[int, float, float]:
        """How many accelerators the first one reaches without a NIC, its widest link, and a NIC's narrowest link."""
        nics, ranks = self.fabric.nodes_of_kind.get("nic"), self.accelerators
        if not nics or not ranks:
            return len(self.fabric.nodes), 0.0, 0.0
        domains = self._accelerator_levels.domain[ranks]
        widest_gbs, nic_gbs = (
            max(self.links[ranks[0]].values(), default=0),
            min(self.links[nics[0]].values(), default=0),
        )
        return int(np.count_nonzero(domains == domains[0])), widest_gbs, nic_gbs

    def levels_around(self, nodes: Ints) -> Levels:
        return self._accelerator_levels if self.is_accelerator[nodes].all() else find_levels(self.fabric, nodes)

    @cached_property
    def _accelerator_levels(self) -> Levels:
        return find_levels(self.fabric, np.array(self.accelerators))
