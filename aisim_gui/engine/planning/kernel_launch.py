"""Plans a kernel launch: commands fan out, each PE reads, computes and writes, and reports come back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from aisim_gui.engine.components import Component, ComputeUnit
from aisim_gui.engine.planning.node_lookup import NodeLookup
from aisim_gui.engine.planning.steps import Compute, OnPe, Parallel, PlannedTransaction, Send, Series, Step
from aisim_gui.engine.planning.transfers import TransferOptions, read, stops_from_host, write
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.compute import ComputeType
from aisim_gui.spec.core.errors import quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import LARGEST
from aisim_gui.spec.core.validation import record_in, records_in, validate
from aisim_gui.spec.mapping import COMPUTE_TYPE_OF, FORMAT_BYTES, Mapped, Mapping, Tree, kernel_of
from aisim_gui.spec.topology.kinds import MEMORY_KINDS, PE_KINDS
from aisim_gui.spec.topology.topology import matching
from aisim_gui.spec.workload.requests import KernelLaunch, Shard, launch_operator


@dataclass
class _PeWork:
    reads: list[Step] = field(default_factory=list)
    writes: list[Step] = field(default_factory=list)
    nbytes: int = 0
    first_shard_bytes: int | None = None


class LaunchPlanner:
    def __init__(self, router: Router, naming: NodeLookup, components: list[Component] | None) -> None:
        self._router = router
        self._fabric = router.fabric
        self._naming = naming
        self._components = components

    @cached_property
    def _pes(self) -> dict[str, dict[str, int]]:
        """Return PE name -> kind -> node. A PE is a group that has a pe_dma, or a pe_dma that is in no group."""
        groups: dict[str, dict[str, int]] = {}
        for kind in PE_KINDS:
            for node in self._fabric.nodes_of_kind.get(kind, ()):
                name = self._fabric.nodes[node].id
                groups.setdefault(name.rpartition(".")[0], {}).setdefault(kind, node)
        pes: dict[str, dict[str, int]] = {}
        for dma in self._fabric.nodes_of_kind.get("pe_dma", ()):
            group, _, name = self._fabric.nodes[dma].id.rpartition(".")
            pes.setdefault(group or name, groups[group] | {"pe_dma": dma})
        return pes

    @cached_property
    def _pe_numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self._pes)}

    def plan(self, launch: KernelLaunch, written: Record, flow: str) -> PlannedTransaction:
        if launch.ranks and launch.compute_ns is not None:
            ranks = self._naming.nodes(launch.ranks, "ranks", written)
            kernels = (OnPe(self._fabric.names[node], Compute(node, launch.compute_ns)) for node in ranks)
            return PlannedTransaction(Series((Series(()), Parallel(tuple(kernels)))), 0, None)
        if launch.mapping:
            return self._plan_mapped(written, flow)
        work = self._work_by_pe(launch, written, flow)
        operator = launch_operator(written)
        total_bytes = sum(pe_work.nbytes for pe_work in work.values())
        chains: list[tuple[tuple[int, ...], Step]] = []
        first_shard_bytes: dict[int, int] = {}
        for pe, pe_work in work.items():
            nodes, steps = self._pes[pe], list[Step]([Parallel(tuple(pe_work.reads))])
            if operator and (flops_by_type := operator.compute_work()):
                share = pe_work.nbytes / total_bytes if total_bytes else 1 / len(work)
                steps.append(self._compute(pe, [(kind, flops * share) for kind, flops in flops_by_type], written))
            steps.append(Parallel(tuple(pe_work.writes)))
            chain = stops_from_host(self._router, nodes.get("pe_cpu", nodes["pe_dma"]))
            chains.append((chain, OnPe(pe, Series(tuple(steps)))))
            first_shard_bytes.setdefault(chain[0], pe_work.first_shard_bytes or 0)
        return PlannedTransaction(self._fan_out(None, chains), max(first_shard_bytes.values(), default=0), None)

    def pes_of(self, mapping: Mapping, launch: Record) -> list[str]:
        written = record_in(launch, "mapping")
        return list(dict.fromkeys(pe for pattern in mapping.pes for pe in self._matching_pes(pattern, written, "pes")))

    def mapped(self, launch: Record) -> tuple[Mapped, list[str]]:
        written = record_in(launch, "mapping")
        kernel, mapping = kernel_of(launch), validate(Mapping, written)
        if not (pes := self.pes_of(mapping, launch)):
            raise written.error("pes", "needs at least one PE")
        try:
            return Mapped.of(kernel, mapping, len(pes)), pes
        except ValueError as error:
            raise written.error("split_k", str(error)) from None

    def _plan_mapped(self, launch: Record, flow: str) -> PlannedTransaction:
        """Plan a launch that has a `mapping`.

        The PEs that share one part of the result form a team. A team's command travels as one message to the last stop
        that its PEs have in common.
        """
        (mapped, pes), chains, first_bytes = self.mapped(launch), list[tuple[tuple[int, ...], Step]](), dict[int, int]()
        for number, group in enumerate(mapped.groups):
            team = pes[number * len(mapped.parts) :][: len(mapped.parts)]
            ways = [stops_from_host(self._router, self._pes[pe].get("pe_cpu", self._pes[pe]["pe_dma"])) for pe in team]
            common = tuple(
                stops[0] for stops in takewhile(lambda stops: len(set(stops)) == 1, zip(*ways, strict=False))
            )
            onward = [self._router.through(way[max(len(common) - 1, 0) :]) for way in ways] if len(team) > 1 else []
            commands = [Send(route, 0, "launch", continues=bool(common)) for route in onward]
            report = [Send(self._router.retraced(route), 0, "report", continues=True) for route in onward[:1]]
            chains.append((common, Series((self._team_step(mapped, group, team, commands, launch, flow), *report))))
            first_bytes.setdefault(ways[0][0], next(iter(mapped.reads(group, mapped.parts[0]).values())))
        mapping, split = mapped.mapping, len(mapped.parts)
        details = {
            "mapping": f"{mapping.input} → {mapping.accumulator}, {len(mapped.groups)} × {split} PEs"
            + f", {mapping.order}" * (split > 1)
        }
        return PlannedTransaction(self._fan_out(None, chains), max(first_bytes.values()), None, details)

    def _team_step(
        self, mapped: Mapped, group: range, team: list[str], commands: list[Send], launch: Record, flow: str
    ) -> Step:
        mapping, router, options = mapped.mapping, self._router, TransferOptions(flow)
        dmas, kind = [self._pes[pe]["pe_dma"] for pe in team], COMPUTE_TYPE_OF[mapping.input]
        shard = Shard.model_construct(pe="", nbytes=0, memory=mapping.memory)
        homes = [
            self._memory_of(shard, pe, dma, record_in(launch, "mapping")) for pe, dma in zip(team, dmas, strict=True)
        ]
        result_bytes = mapped.results(group) * FORMAT_BYTES[mapping.accumulator]

        def reduce(tree: Tree) -> tuple[int, Step]:
            """Return the index of the PE that gets this subtree's result, and the step that produces the result."""
            if isinstance(tree, int):
                tensors = mapped.reads(group, mapped.parts[tree]).items()
                reads = (
                    read(router, dmas[tree], homes[tree], size, f"read {name}", options).step for name, size in tensors
                )
                compute = self._compute(team[tree], [(kind, mapped.flops(group, mapped.parts[tree]))], launch)
                return tree, Series(
                    (*commands[tree : tree + 1], OnPe(team[tree], Series((Parallel(tuple(reads)), compute))))
                )
            (receiver, first), (sender, second) = map(reduce, tree)
            send = OnPe(
                team[sender], write(router, dmas[sender], dmas[receiver], result_bytes, "partial", options).step
            )
            combine = OnPe(team[receiver], self._compute(team[receiver], [(kind, mapped.results(group))], launch))
            return receiver, Series((Parallel((first, Series((second, send)))), combine))

        store = write(router, dmas[0], homes[0], result_bytes, "write out", options).step
        return OnPe(team[0], Series((reduce(mapped.tree)[1], store)))

    def _compute(self, pe: str, work: Sequence[tuple[ComputeType, float]], written: Record) -> Compute:
        if (place := self._pes[pe].get("pe_compute")) is None:
            raise written.error("operator", f"{pe} has no pe_compute node to run the operator on; add one")
        unit = self._components[place] if self._components else ComputeUnit(self._fabric.nodes[place])
        assert isinstance(unit, ComputeUnit)
        compute_ns = math.fsum(unit.compute_ns(kind, flops) for kind, flops in work)
        if not 0 <= compute_ns <= LARGEST:
            cause = f"would compute for {compute_ns:g} ns on {pe}; that must be from 0 to {LARGEST:g}"
            raise written.error("operator", cause)
        return Compute(place, compute_ns)

    def _fan_out(self, at: int | None, chains: list[tuple[tuple[int, ...], Step]]) -> Step:
        """Send one command to each next stop. Each stop reports back once everything below it has reported."""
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
                    memory = self._memory_of(shard, pe, dma, shard_written)
                    pe_work = work.setdefault(pe, _PeWork(first_shard_bytes=shard.nbytes))
                    pe_work.nbytes += shard.nbytes
                    if argument.access != "write":
                        pe_work.reads.append(
                            read(self._router, dma, memory, shard.nbytes, f"read {name}", TransferOptions(flow)).step
                        )
                    if argument.access != "read":
                        pe_work.writes.append(
                            write(self._router, dma, memory, shard.nbytes, f"write {name}", TransferOptions(flow)).step
                        )
        return work

    def _matching_pes(self, pattern: str, written: Record, key: str = "pe") -> list[str]:
        if not self._pes:
            raise written.error(
                key, f"{self._fabric.topology.name} has no PE (a group with a pe_dma node) to launch on"
            )
        if pes := matching(pattern, self._pes):
            return pes
        owners = (node.rpartition(".")[0] for node in matching(pattern, self._fabric.topology.nodes))
        if not (pes := [pe for pe in dict.fromkeys(owners) if pe in self._pes]):
            raise written.error(key, f"no PE matches {quoted(pattern)}" + suggestion(pattern, self._pes))
        return pes

    def _dma_of(self, pe: str, named: str) -> int:
        """Return the pe_dma that the shard names, or else the PE's first."""
        node = self._fabric.topology.nodes.get(named)
        return self._fabric.place_of_node[named] if node and node.spec.kind == "pe_dma" else self._pes[pe]["pe_dma"]

    def _memory_of(self, shard: Shard, pe: str, dma: int, written: Record) -> int:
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
        min_ticks = min(head_ticks.values())
        nearest = [node for node in candidates if head_ticks[node] == min_ticks]
        # PEs use equally near homes in turn, as a real allocator would interleave them.
        return nearest[self._pe_numbers[pe] % len(nearest)]
