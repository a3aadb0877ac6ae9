"""The processing elements (PEs) of a chip: their parts, their memories and their compute time."""

import math
from collections.abc import Sequence
from functools import cached_property

from aisim_gui.engine.components import Component, ComputeUnit
from aisim_gui.engine.planning.node_lookup import NodeLookup
from aisim_gui.engine.planning.steps import Compute
from aisim_gui.engine.planning.transfers import stops_from_host
from aisim_gui.fabric.memories import End
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.compute import ComputeType
from aisim_gui.spec.core.errors import quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import LARGEST
from aisim_gui.spec.mapping import Mapping, matching_pes, written_mapping
from aisim_gui.spec.topology.kinds import MEMORY_KINDS, PE_KINDS


class Pes:
    def __init__(self, router: Router, naming: NodeLookup, components: list[Component] | None = None) -> None:
        self._router, self._fabric = router, router.fabric
        self._naming, self._components = naming, components

    @cached_property
    def parts(self) -> dict[str, dict[str, int]]:
        """Return PE name -> kind -> node. A PE is a group that has a pe_dma, or a pe_dma that is in no group."""
        groups: dict[str, dict[str, int]] = {}
        for kind in (*PE_KINDS, "sram"):
            for node in self._fabric.nodes_of_kind.get(kind, ()):
                group = self._fabric.nodes[node].id.rpartition(".")[0]
                if group or kind != "sram":  # an SRAM in no group belongs to the whole chip
                    groups.setdefault(group, {}).setdefault(kind, node)
        pes: dict[str, dict[str, int]] = {}
        for dma in self._fabric.nodes_of_kind.get("pe_dma", ()):
            group, _, name = self._fabric.nodes[dma].id.rpartition(".")
            pes.setdefault(group or name, groups[group] | {"pe_dma": dma})
        return pes

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.parts)}

    def matching(self, pattern: str, written: Record, key: str = "pe") -> list[str]:
        if not self.parts:
            cause = f"{self._fabric.topology.name} has no PE (a group with a pe_dma node) to launch on"
            if "gpu" in self._fabric.nodes_of_kind:
                cause += "; run the kernel on a die, such as h100_die, or give it ranks and compute_ns"
            raise written.error(key, cause)
        if not (pes := matching_pes(pattern, self.parts, self._fabric.topology.nodes)):
            raise written.error(key, f"no PE matches {quoted(pattern)}" + suggestion(pattern, self.parts))
        return pes

    def of_mapping(self, mapping: Mapping, launch: Record) -> list[str]:
        """Return a mapping's PEs. The default is all that work and, if any has one, have a compute unit."""
        written = written_mapping(launch)
        if mapping.pes is not None:
            pes = [pe for pattern in mapping.pes for pe in self.matching(pattern, written, "pes")]
        else:
            pes = [pe for pe in self.matching("*", launch, "mapping") if self._works(pe)]
            pes = [pe for pe in pes if "pe_compute" in self.parts[pe]] or pes
        if not pes:
            raise written.error("pes", "needs at least one PE")
        return list(dict.fromkeys(pes))

    def _works(self, pe: str) -> bool:
        return self._fabric.failed_nodes.isdisjoint(self.parts[pe].values())

    def dma_of(self, pe: str, named: str = "") -> int:
        """Return the pe_dma with this id, or else the PE's first."""
        node = self._fabric.topology.nodes.get(named)
        return self._fabric.place_of_node[named] if node and node.spec.kind == "pe_dma" else self.parts[pe]["pe_dma"]

    def unit_of(self, pe: str) -> int:
        """Return the node at which a PE computes: its compute unit, or else its DMA engine."""
        return self.parts[pe].get("pe_compute", self.parts[pe]["pe_dma"])

    def stops_to(self, pe: str) -> tuple[int, ...]:
        return stops_from_host(self._router, self.parts[pe].get("pe_cpu", self.parts[pe]["pe_dma"]))

    def home(self, memory: str, pe: str, dma: int, written: Record, key: str) -> End:
        """Resolve a memory as one PE sees it: a node, an interleaved memory, or a kind, which means the nearest."""
        if memory not in MEMORY_KINDS or memory in self._fabric.topology.nodes or memory in self._fabric.memories:
            return self._naming.memory(memory, key, written)
        if not (candidates := self._fabric.closest_in_hierarchy(memory, pe)):
            raise written.error(
                key, f"{self._fabric.topology.name} has no {memory}; name the node that holds this shard"
            )
        head_ticks = {node: self._router.head_ticks(dma, node) for node in candidates}
        min_ticks = min(head_ticks.values())
        nearest = [node for node in candidates if head_ticks[node] == min_ticks]
        # PEs use equally near homes in turn, as a real allocator would interleave them.
        return End((nearest[self.numbers[pe] % len(nearest)],))

    def homes(self, memory: str, pes: Sequence[str], written: Record, key: str) -> list[tuple[int, ...]]:
        """Resolve a mapping's memory to the nodes that each PE spreads its bytes over. A glob names them all."""
        if any(wildcard in memory for wildcard in "*?[") and memory not in self._fabric.topology.nodes:
            nodes = self._naming.nodes([memory], key, written)
            return [tuple(node for node in nodes if node not in self._fabric.failed_nodes) or tuple(nodes)] * len(pes)
        return [self.home(memory, pe, self.dma_of(pe), written, key).nodes for pe in pes]

    def main_memory(self, pes: Sequence[str], launch: Record) -> tuple[int, ...]:
        """Return the nodes of the first interleaved memory, or else the HBM, or else the SRAM.

        Without an interleaved memory, only some of the PEs use only the nodes that are closest to them by name.
        """
        fabric = self._fabric
        if fabric.memories:
            return self._naming.memory(next(iter(fabric.memories)), "mapping", launch).nodes
        for kind in MEMORY_KINDS:
            nodes = fabric.nodes_of_kind.get(kind, [])
            if len(pes) < sum(map(self._works, self.parts)):
                nodes = sorted({node for pe in pes for node in fabric.closest_in_hierarchy(kind, pe)})
            if working := tuple(node for node in nodes if node not in fabric.failed_nodes):
                return working
        raise launch.error("mapping", f"{fabric.topology.name} has no hbm or sram for the operands; add one")

    def compute(
        self, pe: str, work: Sequence[tuple[ComputeType, float]], written: Record, pe_flops: float | None = None
    ) -> Compute:
        """Plan a PE's computation. With `pe_flops`, a PE that has no compute unit computes at its DMA engine."""
        place, flops = self.unit_of(pe), math.fsum(flops for _, flops in work)
        if pe_flops:
            compute_ns = flops / pe_flops * 1e9
        elif "pe_compute" in self.parts[pe]:
            unit = self._components[place] if self._components else ComputeUnit(self._fabric.nodes[place])
            assert isinstance(unit, ComputeUnit)
            compute_ns = math.fsum(unit.compute_ns(*each) for each in work)
        else:
            remedy = "add one" + ", or give the mapping pe_flops" * ("mapping" in written)
            raise written.error("operator", f"{pe} has no pe_compute node to run the operator on; {remedy}")
        if not 0 <= compute_ns <= LARGEST:
            cause = f"would compute for {compute_ns:g} ns on {pe}; that must be from 0 to {LARGEST:g}"
            raise written.error("operator", cause)
        return Compute(place, compute_ns, flops)
