"""The behaviour of nodes, by kind. A user's class can take the place of any of them."""

from collections.abc import Mapping

from aisim_gui.spec.compute import ComputeType, peak_flops
from aisim_gui.spec.core.errors import quoted, suggestion
from aisim_gui.spec.topology.kinds import NODE_KINDS
from aisim_gui.spec.topology.topology import Node


class Component:
    """A node that does what its figures say. The engine makes one for each node, so it may keep state."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def stall_ns(self, now_ns: float, nbytes: int) -> float:
        """How long a head that is about to be served must wait first. It keeps its slot meanwhile.

        The time is no part of the formula: it appears in `waits`, at this node. It cannot be negative.
        """
        return 0.0


class ComputeUnit(Component):
    """A `pe_compute` node."""

    def compute_ns(self, compute_type: ComputeType, flops: float) -> float:
        """The time for a PE's share of a kernel. It is part of the formula."""
        return flops / peak_flops(self.node.spec, self.node.written, compute_type, self.node.id) * 1e9


REGISTRY: Mapping[str, type[Component]] = {
    name: ComputeUnit if kind.computes else Component for name, kind in NODE_KINDS.items()
}


def components_of(nodes: list[Node], overrides: Mapping[str, type[Component]]) -> list[Component]:
    """One component for each node. An override is keyed by a kind, or by a node's id, which wins."""
    kinds = {node.id: node.spec.kind for node in nodes} if overrides else {}
    for key, component in overrides.items():
        if key not in REGISTRY and key not in kinds:
            raise ValueError(
                f"component_overrides: {quoted(key)} is no kind or node" + suggestion(key, [*REGISTRY, *kinds])
            )
        base = REGISTRY[key if key in REGISTRY else kinds[key]]
        if not (isinstance(component, type) and issubclass(component, base)):
            raise TypeError(f"component_overrides: {quoted(key)} needs a subclass of {base.__name__}")
    by_kind = {**REGISTRY, **overrides}
    by_id = {key: component for key, component in overrides.items() if key not in REGISTRY}
    return [by_id.get(node.id, by_kind[node.spec.kind])(node) for node in nodes]
