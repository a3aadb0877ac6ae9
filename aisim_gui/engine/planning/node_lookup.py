"""Resolves the ids, globs and addresses in a request to nodes. A bad name is reported at its line."""

from collections.abc import Iterable
from itertools import chain

from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.memories import End
from aisim_gui.spec.core.errors import quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.topology.topology import matching
from aisim_gui.spec.workload.requests import Dma, DmaRead, MemoryRead, MemoryWrite


class NodeLookup:
    def __init__(self, fabric: Fabric) -> None:
        self._fabric = fabric
        self._matches: dict[str, list[int]] = {}

    def node(self, name: str, key: str, written: Record) -> int:
        """Return the node with this id. A group's name also works if the group has exactly one non-forwarding node."""
        nodes = self._fabric.topology.nodes
        if (node_id := self._fabric.topology.node_named(name)) is not None:
            return self._fabric.place_of_node[node_id]
        if name in self._fabric.memories:
            raise written.error(
                key, f"{quoted(name)} is an interleaved memory, and one node is needed here; name a node"
            )
        if example := next((node for node in nodes if node.startswith(f"{name}.")), None):
            raise written.error(key, f"{quoted(name)} is a group; name a node in it, such as {quoted(example)}")
        raise written.error(
            key,
            f"{self._fabric.topology.name} has no node {quoted(name)}"
            + suggestion(name, [*nodes, *self._fabric.memories]),
        )

    def at_address(self, address: int, nbytes: int, key: str, written: Record) -> int:
        try:
            return self._fabric.place_of_node[self._fabric.addresses.resolve(address, nbytes)]
        except ValueError as error:
            raise written.error(key, str(error)) from None

    def memory(self, name: str, key: str, written: Record) -> End:
        """Return the interleaved memory or the single node that has this name."""
        if (memory := self._fabric.memories.get(name)) is None:
            return End((self.node(name, key, written),))
        if not memory.nodes:
            raise written.error(key, f"every node of {quoted(name)} has failed or been removed; restore one")
        return memory

    def end(self, request: Dma | DmaRead | MemoryWrite | MemoryRead, key: str, written: Record) -> End:
        if (name := getattr(request, key)) is not None:
            return self.memory(name, key, written)
        return End((self.at_address(getattr(request, f"{key}_pa"), request.nbytes, f"{key}_pa", written),))

    def nodes(self, patterns: Iterable[str], key: str, written: Record) -> list[int]:
        """Return the nodes that the ids and globs match, each once, in order of first match."""
        # A pattern that matches nothing goes to `node`, which resolves it as a group or reports it.
        matches = (self._matching(pattern) or [self.node(pattern, key, written)] for pattern in patterns)
        return list(dict.fromkeys(chain.from_iterable(matches)))

    def _matching(self, pattern: str) -> list[int]:
        if pattern not in self._matches:
            names = matching(pattern, self._fabric.topology.nodes)
            self._matches[pattern] = [self._fabric.place_of_node[name] for name in names]
        return self._matches[pattern]

    def network(self, name: str | None, written: Record) -> str | None:
        if name is not None and name not in self._fabric.networks:
            cause = f"{self._fabric.topology.name} has no network {quoted(name)}" + suggestion(
                name, self._fabric.networks
            )
            raise written.error("network", cause)
        return name
