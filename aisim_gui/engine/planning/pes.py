"""The processing elements (PEs) of a chip: their parts, their memories and their compute time."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import cycle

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
from aisim_gui.spec.topology.topology import is_glob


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
        self._pair_ungrouped(pes)
        return pes

    def _pair_ungrouped(self, pes: dict[str, dict[str, int]]) -> None:
        """Give each pe_dma in no group the part of each kind that is linked to it, or else deal those out in turn."""
        fabric = self._fabric
        if not (loose := [name for name, parts in pes.items() if "." not in fabric.names[parts["pe_dma"]]]):
            return
        for kind in set(PE_KINDS) - {"pe_dma"}:
            names = [fabric.names[node] for node in fabric.nodes_of_kind.get(kind, ()) if "." not in fabric.names[node]]
            if len(names) > 1:
                ends = ((link.src, link.dst)[::way] for link in fabric.topology.links for way in (1, -1))
                candidates = set(names)
                linked = {near: far for near, far in ends if far in candidates}
                for pe, dealt in zip(loose, cycle(names)):
                    pes[pe][kind] = fabric.place_of_node[linked.get(pe, dealt)]

    def spare_units(self) -> list[int]:
        """Return the compute units that no PE computes on."""
        used = {parts.get("pe_compute") for parts in self.parts.values()}
        return [node for node in self._fabric.nodes_of_kind.get("pe_compute", ()) if node not in used]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.parts)}

    def matching(self, pattern: str, written: Record, key: str = "pe") -> list[str]:
        if not self.parts:
            cause = f"{self._fabric.topology.name} has no PE (a group with a pe_dma node) to launch on"
            if self._fabric.accelerator_kind in self._fabric.nodes_of_kind:
                die = next((node.spec.die for node in self._fabric.nodes if node.spec.die), "h100_die")
                cause += f"; run the kernel on a die, such as {die}, or give it ranks and compute_ns"
            raise written.error(key, cause)
        if not (pes := matching_pes(pattern, self.parts, self._fabric.topology.nodes)):
            raise written.error(key, f"no PE matches {quoted(pattern)}" + suggestion(pattern, self.parts))
        return pes

    def of_mapping(self, mapping: Mapping, launch: Record) -> list[str]:
        """Return a mapping's PEs. The default is all that have a compute unit, if any has. Failed ones are left out."""
        written = written_mapping(launch)
        if mapping.pes is not None:
            pes = [pe for pattern in mapping.pes for pe in self.matching(pattern, written, "pes")]
        else:
            pes = self.matching("*", launch, "mapping")
            pes = [pe for pe in pes if "pe_compute" in self.parts[pe]] or pes
        if not pes:
            raise written.error("pes", "needs at least one PE")
        if not (working := [pe for pe in dict.fromkeys(pes) if self._works(pe)]):
            raise launch.error("mapping", "each of its PEs has failed, or is cut off from memory; restore one")
        return working

    def _works(self, pe: str) -> bool:
        """Tell whether a PE has no failed part, and whether failures leave it a route from the main memory."""
        if not self._fabric.topology.failed:
            return True
        return self._fabric.failed_nodes.isdisjoint(self.parts[pe].values()) and (
            not self._main_nodes or any(self._reaches(node, pe) for node in self._main_nodes)
        )

    def _reaches(self, memory: int, pe: str) -> bool:
        return not self._fabric.topology.failed or self._router.route_or_none(memory, self.dma_of(pe)) is not None

    @cached_property
    def _main_name(self) -> str | None:
        """The first interleaved memory. One that has an SRAM counts only on a chip without HBM."""
        srams = set(self._fabric.nodes_of_kind.get("sram", ()) if "hbm" in self._fabric.nodes_of_kind else ())
        return next((name for name, end in self._fabric.memories.items() if srams.isdisjoint(end.nodes)), None)

    @cached_property
    def _main_nodes(self) -> tuple[int, ...]:
        """The working nodes of the main interleaved memory, or else of the HBM, or else of the SRAM."""
        fabric = self._fabric
        if self._main_name:
            return fabric.memories[self._main_name].nodes
        nodes = next(filter(None, map(fabric.nodes_of_kind.get, MEMORY_KINDS)), [])
        return tuple(node for node in nodes if node not in fabric.failed_nodes)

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
        if is_glob(memory) and memory not in self._fabric.topology.nodes:
            nodes = self._naming.nodes([memory], key, written)
            return [tuple(node for node in nodes if node not in self._fabric.failed_nodes) or tuple(nodes)] * len(pes)
        return [self.home(memory, pe, self.dma_of(pe), written, key).nodes for pe in pes]

    def main_memory(self, pes: Sequence[str], launch: Record) -> tuple[int, ...]:
        """Return the nodes of the main memory that failures have not cut off from these PEs.

        Without an interleaved memory, a part of the chip's PEs uses only the nodes that are closest to it by name.
        """
        fabric, nodes = self._fabric, self._main_nodes
        if not nodes:
            if self._main_name or any(kind in fabric.nodes_of_kind for kind in MEMORY_KINDS):
                raise launch.error("mapping", "every node of the main memory has failed or been removed; restore one")
            raise launch.error("mapping", f"{fabric.topology.name} has no hbm or sram for the operands; add one")
        if not self._main_name and len(pes) < sum(map(self._works, self.parts)):
            kind = fabric.nodes[nodes[0]].spec.kind
            closest = {node for pe in pes for node in fabric.closest_in_hierarchy(kind, pe)}
            nodes = tuple(node for node in nodes if node in closest) or nodes
        return tuple(node for node in nodes if self._reaches(node, pes[0])) or nodes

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
            remedy = "add one" + ", or write mapping: {pe_flops: 4 TFLOPS} with each PE's rate" * ("mapping" in written)
            raise written.error("operator", f"{pe} has no pe_compute node to run the operator on; {remedy}")
        if not 0 <= compute_ns <= LARGEST:
            cause = f"would compute for {compute_ns:g} ns on {pe}; that must be from 0 to {LARGEST:g}"
            raise written.error("operator", cause)
        return Compute(place, compute_ns, flops)
