"""The steps of a kernel launch: commands fan out, each PE reads, computes and writes, and reports come back."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from aisim_gui.engine.components import Component, ComputeUnit
from aisim_gui.engine.naming import Naming
from aisim_gui.engine.steps import Compute, Job, OnPe, Parallel, Send, Series, Step
from aisim_gui.engine.transfers import Carriage, read, stops_from_host, write
from aisim_gui.fabric.routing import Router
from aisim_gui.spec.errors import quoted, suggestion
from aisim_gui.spec.record import Record
from aisim_gui.spec.requests import KernelLaunch, Shard, launch_operator
from aisim_gui.spec.topology import MEMORY_KINDS, matching
from aisim_gui.spec.units import LARGEST
from aisim_gui.spec.validation import records_in


@dataclass
class _PeWork:
    reads: list[Step] = field(default_factory=list)
    writes: list[Step] = field(default_factory=list)
    nbytes: int = 0
    first_shard_bytes: int | None = None


class LaunchPlanner:
    def __init__(self, router: Router, naming: Naming, components: list[Component] | None) -> None:
        self._router = router
        self._fabric = router.fabric
        self._naming = naming
        self._components = components

    @cached_property
    def _pes(self) -> dict[str, dict[str, int]]:
        """A PE is a group with a pe_dma in it, or a pe_dma that is in no group: its name -> kind -> node."""
        groups: dict[str, dict[str, int]] = {}
        for kind in ("pe_dma", "pe_cpu", "pe_compute"):
            for node in self._fabric.nodes_of_kind.get(kind, ()):
                name = self._fabric.names[node]
                groups.setdefault(name.rpartition(".")[0], {}).setdefault(kind, node)
        pes: dict[str, dict[str, int]] = {}
        for dma in self._fabric.nodes_of_kind.get("pe_dma", ()):
            group, _, name = self._fabric.names[dma].rpartition(".")
            pes.setdefault(group or name, groups[group] | {"pe_dma": dma})
        return pes

    @cached_property
    def _pe_numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self._pes)}

    def plan(self, launch: KernelLaunch, written: Record, flow: str) -> Job:
        if launch.ranks and launch.compute_ns is not None:
            ranks = self._naming.nodes(launch.ranks, "ranks", written)
            kernels = (OnPe(self._fabric.names[node], Compute(node, launch.compute_ns)) for node in ranks)
            return Job(Series((Series(()), Parallel(tuple(kernels)))), 0, None)
        work = self._work_by_pe(launch, written, flow)
        operator = launch_operator(written)
        total_bytes = sum(pe_work.nbytes for pe_work in work.values())
        chains: list[tuple[tuple[int, ...], Step]] = []
        first_shard_bytes: dict[int, int] = {}
        for pe, pe_work in work.items():
            nodes, steps = self._pes[pe], list[Step]([Parallel(tuple(pe_work.reads))])
            if operator and (flops_by_type := operator.compute_work()):
                if "pe_compute" not in nodes:
                    raise written.error("operator", f"{pe} has no pe_compute node to run it on")
                place = nodes["pe_compute"]
                unit = self._components[place] if self._components else ComputeUnit(self._fabric.nodes[place])
                assert isinstance(unit, ComputeUnit)
                share = pe_work.nbytes / total_bytes if total_bytes else 1 / len(work)
                compute_ns = math.fsum(unit.compute_ns(kind, flops * share) for kind, flops in flops_by_type)
                if not 0 <= compute_ns <= LARGEST:
                    cause = f"would compute for {compute_ns:g} ns on {pe}; that must be from 0 to {LARGEST:g}"
                    raise written.error("operator", cause)
                steps.append(Compute(nodes["pe_compute"], compute_ns))
            steps.append(Parallel(tuple(pe_work.writes)))
            chain = stops_from_host(self._router, nodes.get("pe_cpu", nodes["pe_dma"]))
            chains.append((chain, OnPe(pe, Series(tuple(steps)))))
            first_shard_bytes.setdefault(chain[0], pe_work.first_shard_bytes or 0)
        return Job(self._fan_out(None, chains), max(first_shard_bytes.values(), default=0), None)

    def _fan_out(self, at: int | None, chains: list[tuple[tuple[int, ...], Step]]) -> Step:
        """One message to each next stop, and one report back from it once all below it have reported."""
        branches = [step for stops, step in chains if not stops]
        onward: dict[int, list[tuple[tuple[int, ...], Step]]] = {}
        for stops, step in chains:
            if stops:
                onward.setdefault(stops[0], []).append((stops[1:], step))
        for stop, below in onward.items():
            out = self._router.through([stop] if at is None else [at, stop])
            steps = [Send(out, 0, "launch", continues=at is not None), self._fan_out(stop, below)]
            if at is not None:
                steps.append(Send(self._router.retraced(out), 0, "report", continues=True))
            branches.append(Series(tuple(steps)))
        return Parallel(tuple(branches))

    def _work_by_pe(self, launch: KernelLaunch, written: Record, flow: str) -> dict[str, _PeWork]:
        work: dict[str, _PeWork] = {}
        for position, (argument, argument_written) in enumerate(
            zip(launch.args, written.get("args") or (), strict=True)
        ):
            if not argument.shards:
                continue
            name = argument.name or f"arg {position}"
            for shard, shard_written in zip(argument.shards, records_in(argument_written, "shards"), strict=True):
                for pe in self._matching_pes(shard.pe, shard_written):
                    dma = self._dma_of(pe, shard.pe)
                    memory = self._home(shard, pe, dma, shard_written)
                    pe_work = work.setdefault(pe, _PeWork(first_shard_bytes=shard.nbytes))
                    pe_work.nbytes += shard.nbytes
                    if argument.access != "write":
                        pe_work.reads.append(
                            read(self._router, dma, memory, shard.nbytes, f"read {name}", Carriage(flow)).step
                        )
                    if argument.access != "read":
                        pe_work.writes.append(
                            write(self._router, dma, memory, shard.nbytes, f"write {name}", Carriage(flow)).step
                        )
        return work

    def _matching_pes(self, pattern: str, written: Record) -> list[str]:
        if not self._pes:
            raise written.error(
                "pe", f"{self._fabric.topology.name} has no PE (a group with a pe_dma node) to launch on"
            )
        if pes := matching(pattern, self._pes):
            return pes
        owners = (node.rpartition(".")[0] for node in matching(pattern, self._fabric.topology.nodes))
        if not (pes := [pe for pe in dict.fromkeys(owners) if pe in self._pes]):
            raise written.error("pe", f"no PE matches {quoted(pattern)}" + suggestion(pattern, self._pes))
        return pes

    def _dma_of(self, pe: str, named: str) -> int:
        """A PE's first pe_dma, unless the shard names another."""
        node = self._fabric.topology.nodes.get(named)
        return self._fabric.place_of[named] if node and node.spec.kind == "pe_dma" else self._pes[pe]["pe_dma"]

    def _home(self, shard: Shard, pe: str, dma: int, written: Record) -> int:
        if shard.pa is not None:
            return self._naming.at_address(shard.pa, shard.nbytes, "pa", written)
        if shard.memory is not None and (
            shard.memory in self._fabric.topology.nodes or shard.memory not in MEMORY_KINDS
        ):
            return self._naming.node(shard.memory, "memory", written)
        kind = shard.memory or "hbm"
        if not (candidates := self._fabric.closest_in_hierarchy(kind, pe)):
            raise written.error(
                "memory", f"{self._fabric.topology.name} has no {kind}; name the node that holds this shard"
            )
        head_ticks = {node: self._router.head_ticks(dma, node) for node in candidates}
        least = min(head_ticks.values())
        nearest = [node for node in candidates if head_ticks[node] == least]
        # PEs take equally near memories in turn, as a real allocator would interleave them.
        return nearest[self._pe_numbers[pe] % len(nearest)]
