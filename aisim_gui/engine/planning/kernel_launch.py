"""Plans a kernel launch: commands fan out, each PE reads, computes and writes, and reports come back."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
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
from aisim_gui.spec.gemm_tiles import GemmGrid, gemm_of, is_mapped_gemm
from aisim_gui.spec.mapping import (
    COMPUTE_TYPE_OF,
    FORMAT_BYTES,
    Mapped,
    Mapping,
    Tree,
    kernel_of,
    matching_pes,
    split_evenly,
)
from aisim_gui.spec.topology.kinds import MEMORY_KINDS, PE_KINDS
from aisim_gui.spec.workload.requests import KernelLaunch, Shard, launch_operator

MAX_STRIPES = 20_000  # PEs × the memories that one operand is spread over
# Takes a PE, the mapping's key for an operand's memory, the operand's bytes and a role. Returns the transfers.
_Operands = Callable[[str, str, int, str], tuple[Step, ...]]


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
        if launch.mapping and is_mapped_gemm(written):
            return self._plan_gemm(launch.mapping, written, flow)
        if launch.mapping:
            return self._plan_mapped(written, flow)
        work = self._work_by_pe(launch, written, flow)
        operator = launch_operator(written)
        total_bytes = sum(pe_work.nbytes for pe_work in work.values())
        chains: list[tuple[tuple[int, ...], Step]] = []
        first_shard_bytes: dict[int, int] = {}
        for pe, pe_work in work.items():
            steps = list[Step]([Parallel(tuple(pe_work.reads))])
            if operator and (flops_by_type := operator.compute_work()):
                share = pe_work.nbytes / total_bytes if total_bytes else 1 / len(work)
                steps.append(self._compute(pe, [(kind, flops * share) for kind, flops in flops_by_type], written))
            steps.append(Parallel(tuple(pe_work.writes)))
            chain = self._stops_to(pe)
            chains.append((chain, OnPe(pe, Series(tuple(steps)))))
            first_shard_bytes.setdefault(chain[0], pe_work.first_shard_bytes or 0)
        return PlannedTransaction(self._fan_out(None, chains), max(first_shard_bytes.values(), default=0), None)

    def pes_of(self, mapping: Mapping, launch: Record) -> list[str]:
        written = record_in(launch, "mapping")
        if not mapping.pes:
            raise written.error("pes", "needs at least one PE")
        return list(dict.fromkeys(pe for pattern in mapping.pes for pe in self._matching_pes(pattern, written, "pes")))

    def mapped(self, launch: Record) -> tuple[Mapped, list[str]]:
        written = record_in(launch, "mapping")
        kernel, mapping = kernel_of(launch), validate(Mapping, written)
        pes = self.pes_of(mapping, launch)
        try:
            return Mapped.of(kernel, mapping, len(pes)), pes
        except ValueError as error:
            raise written.error("split_k", str(error)) from None

    def _plan_gemm(self, mapping: Mapping, launch: Record, flow: str) -> PlannedTransaction:
        """Plan a GEMM in which each PE reads its operands, computes one block of the result, and writes the block."""
        gemm, pes = gemm_of(launch), self.pes_of(mapping, launch)
        grid, chains, nbytes = GemmGrid.of(gemm, len(pes)), list[tuple[tuple[int, ...], Step]](), 0
        operands = self._operands(mapping, launch, len(pes), flow)
        for pe, tile in zip(pes, grid.tiles(), strict=False):
            reads = (
                *operands(pe, "memory", tile.input_bytes, "read input"),
                *operands(pe, "weight_memory", tile.weight_bytes, "read weights"),
            )
            work = [(kind, float(tile.flops)) for kind, _ in gemm.compute_work()]
            writes = operands(pe, "output_memory", tile.output_bytes, "write output")
            steps = Parallel(reads), self._compute(pe, work, launch, mapping.pe_flops), Parallel(writes)
            chains.append((self._stops_to(pe), OnPe(pe, Series(steps))))
            nbytes += tile.nbytes
        details = {"mapping": f"{gemm.quant}, {grid.rows} × {grid.columns} PEs"}
        return PlannedTransaction(self._fan_out(None, chains), nbytes, None, details)

    def _operands(self, mapping: Mapping, launch: Record, pe_count: int, flow: str) -> _Operands:
        """Return the function that plans one PE's transfers of one operand, given the key that names its memory."""
        written, options = record_in(launch, "mapping"), TransferOptions(flow)

        @cache
        def stripes(key: str) -> list[int]:
            pattern = getattr(mapping, key) or ""
            nodes = self._naming.nodes([pattern], key, written) if any(each in pattern for each in "*?[") else []
            if pe_count * len(nodes) > MAX_STRIPES:
                cause = f"{pe_count:,} PEs × {len(nodes):,} memories is past the limit of {MAX_STRIPES:,}"
                raise written.error(key, f"{cause}; match fewer, or write hbm for each PE's nearest")
            return nodes

        def transfers(pe: str, key: str, nbytes: int, role: str) -> tuple[Step, ...]:
            move, dma = write if key == "output_memory" else read, self._pes[pe]["pe_dma"]
            key = key if getattr(mapping, key) else "memory"
            shard = Shard.model_construct(pe="", nbytes=0, memory=getattr(mapping, key))
            homes = stripes(key) or [self._memory_of(shard, pe, dma, written, key)]
            parts = list(zip(homes, map(len, split_evenly(nbytes, len(homes))), strict=True))
            # Each PE starts at a different memory, so that PEs with few channels do not all queue for the first.
            first = self._pe_numbers[pe] % len(parts)
            return tuple(
                move(self._router, dma, home, size, role, options).step
                for home, size in parts[first:] + parts[:first]
                if size
            )

        return transfers

    def _stops_to(self, pe: str) -> tuple[int, ...]:
        return stops_from_host(self._router, self._pes[pe].get("pe_cpu", self._pes[pe]["pe_dma"]))

    def _plan_mapped(self, launch: Record, flow: str) -> PlannedTransaction:
        """Plan a launch that has a `mapping`.

        The PEs that share one part of the result form a team. A team's command travels as one message to the last stop
        that its PEs have in common.
        """
        (mapped, pes), chains, first_bytes = self.mapped(launch), list[tuple[tuple[int, ...], Step]](), dict[int, int]()
        operands = self._operands(mapped.mapping, launch, len(pes), flow)
        for number, group in enumerate(mapped.groups):
            team = pes[number * len(mapped.parts) :][: len(mapped.parts)]
            ways = list(map(self._stops_to, team))
            common = tuple(
                stops[0] for stops in takewhile(lambda stops: len(set(stops)) == 1, zip(*ways, strict=False))
            )
            onward = [self._router.through(way[max(len(common) - 1, 0) :]) for way in ways] if len(team) > 1 else []
            commands = [Send(route, 0, "launch", continues=bool(common)) for route in onward]
            report = [Send(self._router.retraced(route), 0, "report", continues=True) for route in onward[:1]]
            work = self._team_step(mapped, group, team, commands, operands, launch, flow)
            chains.append((common, Series((work, *report))))
            first_bytes.setdefault(ways[0][0], next(iter(mapped.reads(group, mapped.parts[0]).values())))
        mapping, split = mapped.mapping, len(mapped.parts)
        details = {
            "mapping": f"{mapping.input} → {mapping.accumulator}, {len(mapped.groups)} × {split} PEs"
            + f", {mapping.order}" * (split > 1)
        }
        return PlannedTransaction(self._fan_out(None, chains), max(first_bytes.values()), None, details)

    def _team_step(
        self,
        mapped: Mapped,
        group: range,
        team: list[str],
        commands: list[Send],
        operands: _Operands,
        launch: Record,
        flow: str,
    ) -> Step:
        mapping, router, options = mapped.mapping, self._router, TransferOptions(flow)
        dmas, kind = [self._pes[pe]["pe_dma"] for pe in team], COMPUTE_TYPE_OF[mapping.input]
        result_bytes = mapped.results(group) * FORMAT_BYTES[mapping.accumulator]

        def compute(pe: str, flops: int) -> Compute:
            return self._compute(pe, [(kind, flops)], launch, mapping.pe_flops)

        def reduce(tree: Tree) -> tuple[int, Step]:
            """Return the index of the PE that gets this subtree's result, and the step that produces the result."""
            if isinstance(tree, int):
                tensors = mapped.reads(group, mapped.parts[tree]).items()
                reads = (
                    step
                    for name, size in tensors
                    for step in operands(team[tree], "weight_memory" if name == "b" else "memory", size, f"read {name}")
                )
                work = compute(team[tree], mapped.flops(group, mapped.parts[tree]))
                return tree, Series(
                    (*commands[tree : tree + 1], OnPe(team[tree], Series((Parallel(tuple(reads)), work))))
                )
            (receiver, first), (sender, second) = map(reduce, tree)
            send = OnPe(
                team[sender], write(router, dmas[sender], dmas[receiver], result_bytes, "partial", options).step
            )
            combine = OnPe(team[receiver], compute(team[receiver], mapped.results(group)))
            return receiver, Series((Parallel((first, Series((second, send)))), combine))

        store = Parallel(operands(team[0], "output_memory", result_bytes, "write out"))
        return OnPe(team[0], Series((reduce(mapped.tree)[1], store)))

    def _compute(
        self, pe: str, work: Sequence[tuple[ComputeType, float]], written: Record, pe_flops: float | None = None
    ) -> Compute:
        """Plan a PE's computation. With `pe_flops`, a PE that has no compute unit computes at its DMA engine."""
        place = self._pes[pe].get("pe_compute", self._pes[pe]["pe_dma"])
        if pe_flops:
            compute_ns = math.fsum(flops for _, flops in work) / pe_flops * 1e9
        elif "pe_compute" in self._pes[pe]:
            unit = self._components[place] if self._components else ComputeUnit(self._fabric.nodes[place])
            assert isinstance(unit, ComputeUnit)
            compute_ns = math.fsum(unit.compute_ns(kind, flops) for kind, flops in work)
        else:
            remedy = "add one" + ", or give the mapping pe_flops" * ("mapping" in written)
            raise written.error("operator", f"{pe} has no pe_compute node to run the operator on; {remedy}")
        if not 0 <= compute_ns <= LARGEST:
            cause = f"would compute for {compute_ns:g} ns on {pe}; that must be from 0 to {LARGEST:g}"
            raise written.error("operator", cause)
        return Compute(place, compute_ns, math.fsum(flops for _, flops in work))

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
        if not (pes := matching_pes(pattern, self._pes, self._fabric.topology.nodes)):
            raise written.error(key, f"no PE matches {quoted(pattern)}" + suggestion(pattern, self._pes))
        return pes

    def _dma_of(self, pe: str, named: str) -> int:
        """Return the pe_dma that the shard names, or else the PE's first."""
        node = self._fabric.topology.nodes.get(named)
        return self._fabric.place_of_node[named] if node and node.spec.kind == "pe_dma" else self._pes[pe]["pe_dma"]

    def _memory_of(self, shard: Shard, pe: str, dma: int, written: Record, key: str = "memory") -> int:
        if shard.pa is not None:
            return self._naming.at_address(shard.pa, shard.nbytes, "pa", written)
        if shard.memory is not None and (
            shard.memory in self._fabric.topology.nodes or shard.memory not in MEMORY_KINDS
        ):
            return self._naming.node(shard.memory, key, written)
        kind = shard.memory or "hbm"
        if not (candidates := self._fabric.closest_in_hierarchy(kind, pe)):
            raise written.error(key, f"{self._fabric.topology.name} has no {kind}; name the node that holds this shard")
        head_ticks = {node: self._router.head_ticks(dma, node) for node in candidates}
        min_ticks = min(head_ticks.values())
        nearest = [node for node in candidates if head_ticks[node] == min_ticks]
        # PEs use equally near homes in turn, as a real allocator would interleave them.
        return nearest[self._pe_numbers[pe] % len(nearest)]
