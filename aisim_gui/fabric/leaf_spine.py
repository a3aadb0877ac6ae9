"""The shape of a cluster's two-level network: the leaf switch of each NIC, and the uplinks to the spines."""

from dataclasses import dataclass
from functools import cached_property

from aisim_gui.spec.system_sections import NodeSection


@dataclass(frozen=True)
class LeafSpine:
    """A fat tree or a rail-optimised network. `nic_counts` has the number of NICs in each server.

    Consecutive servers form a pod. A fat tree has one leaf for a pod. A rail-optimised network has one for each NIC
    position in the pod.
    """

    node: NodeSection
    nic_counts: tuple[int, ...]

    def leaf_of(self, server: int, nic: int) -> str:
        pod = server // self.node.servers_per_leaf
        return f"leaf{pod * self.nic_counts[0] + nic}" if self.node.fabric_kind == "rail_optimised" else f"leaf{pod}"

    @cached_property
    def pods(self) -> list[list[str]]:
        """Return the leaves of each pod."""
        firsts = range(0, len(self.nic_counts), self.node.servers_per_leaf)
        return [
            list(dict.fromkeys(self.leaf_of(first, nic) for nic in range(self.nic_counts[first]))) for first in firsts
        ]

    @cached_property
    def uplink_lanes(self) -> float:
        """Return a leaf's total bandwidth to the spines, in NICs. A partly filled leaf has that of the first."""
        first_pod = self.nic_counts[: self.node.servers_per_leaf]
        ports = len(first_pod) if self.node.fabric_kind == "rail_optimised" else sum(first_pod)
        return ports / (self.node.oversubscription or 1)

    @cached_property
    def spines(self) -> list[str]:
        """Return the spines. A hash picks one of many, each with a cable about as fast as a NIC.

        Spraying loads all the cables of a leaf equally, so they act as one wide link to one spine.
        """
        if sum(map(len, self.pods)) == 1:
            return []
        if self.node.paths != "hashed":
            return ["spine"]
        return [f"spine{index}" for index in range(max(round(self.uplink_lanes), 1))]
