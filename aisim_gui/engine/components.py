"""Components, which define how nodes behave. A user's subclass can replace the default for a kind or a node."""

from collections.abc import Mapping

from aisim_gui.spec.compute import ComputeType, peak_flops
from aisim_gui.spec.core.errors import quoted, suggestion
from aisim_gui.spec.topology.kinds import NODE_KINDS
from aisim_gui.spec.topology.topology import Node


class Component:
    """A node that behaves as its parameters say. Each node gets its own instance, so a subclass may keep state."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def stall_ns(self, now_ns: float, nbytes: int) -> float:
        """Return how long a transfer's head must wait before the node serves it. The head keeps its slot meanwhile.

        The time cannot be negative. It is not part of the formula, and appears in `waits` at this node.
        """
        return 0.0


class ComputeUnit(Component):
    """A `pe_compute` node."""

    def compute_ns(self, compute_type: ComputeType, flops: float) -> float:
        """Return the time for a PE's share of a kernel. This time is part of the formula."""
        spec = self.node.spec
        return flops / (peak_flops(spec, self.node.written, compute_type, self.node.id) * spec.compute_efficiency) * 1e9


_DEFAULT_COMPONENTS: Mapping[str, type[Component]] = {
    name: ComputeUnit if kind.computes else Component for name, kind in NODE_KINDS.items()
}


def components_of(nodes: list[Node], overrides: Mapping[str, type[Component]]) -> list[Component]:
    """Create one component for each node. An override is keyed by kind or by node id, and the id wins."""
    kinds = {node.id: node.spec.kind for node in nodes} if overrides else {}
    for key, component in overrides.items():
        if key not in _DEFAULT_COMPONENTS and key not in kinds:
            raise ValueError(
                f"component_overrides: {quoted(key)} is not a node kind or a node id"
                + suggestion(key, [*_DEFAULT_COMPONENTS, *kinds])
            )
        base = _DEFAULT_COMPONENTS[key if key in _DEFAULT_COMPONENTS else kinds[key]]
        if not (isinstance(component, type) and issubclass(component, base)):
            raise TypeError(f"component_overrides: {quoted(key)} needs a subclass of {base.__name__}")
    by_kind = {**_DEFAULT_COMPONENTS, **overrides}
    by_id = {key: component for key, component in overrides.items() if key not in _DEFAULT_COMPONENTS}
    return [by_id.get(node.id, by_kind[node.spec.kind])(node) for node in nodes]
