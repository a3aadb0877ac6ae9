"""Plans a kernel launch: commands fan out, each PE reads, computes and writes, and reports come back."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from aisim_gui.engine.components import Component
from aisim_gui.engine.planning.capacity import check_fit
from aisim_gui.engine.planning.launch_tree import Chain, fan_out
from aisim_gui.engine.planning.mapped_launch import MappedLaunch
from aisim_gui.engine.planning.node_lookup import NodeLookup
from aisim_gui.engine.planning.pes import Pes
from aisim_gui.engine.planning.steps import Compute, OnPe, Parallel, PlannedTransaction, Series, Step
from aisim_gui.engine.planning.striping import together
from aisim_gui.engine.planning.transfers import TransferOptions, read, write
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import records_in
from aisim_gui.spec.tiled_launch import is_tiled
from aisim_gui.spec.workload.requests import KernelLaunch, Shard, launch_operator

if TYPE_CHECKING:
    from aisim_gui.engine.planning.tiling.planner import TilePlanner


@dataclass
class _PeWork:
    reads: list[Step] = field(default_factory=list)
    writes: list[Step] = field(default_factory=list)
    nbytes: int = 0
    first_shard_bytes: int | None = None


class LaunchPlanner:
    def __init__(self, router: Router, naming: NodeLookup, components: list[Component] | None) -> None:
        self._router, self._fabric = router, router.fabric
        self._naming, self._pes = naming, Pes(router, naming, components)

    @cached_property
    def _tiling(self) -> "TilePlanner":
        from aisim_gui.engine.planning.tiling.planner import TilePlanner  # other runs start sooner without it

        return TilePlanner(self._router, self._pes)

    def plan(self, launch: KernelLaunch, written: Record, flow: str) -> PlannedTransaction:
        if launch.ranks and launch.compute_ns is not None:
            ranks = self._naming.nodes(launch.ranks, "ranks", written)
            kernels = (OnPe(self._fabric.names[node], Compute(node, launch.compute_ns)) for node in ranks)
            return PlannedTransaction(Series((Series(()), Parallel(tuple(kernels)))), 0, None)
        if launch.mapping and is_tiled(written):
            return self._tiling.plan(launch.mapping, written)
        if launch.mapping:
            return MappedLaunch(self._router, self._pes, written, flow).plan()
        work = self._work_by_pe(launch, written, flow)
        operator = launch_operator(written)
        total_bytes = sum(pe_work.nbytes for pe_work in work.values())
        chains: list[Chain] = []
        first_shard_bytes: dict[int, int] = {}
        for pe, pe_work in work.items():
            steps = list[Step]([Parallel(tuple(pe_work.reads))])
            if operator and (flops_by_type := operator.compute_work()):
                share = pe_work.nbytes / total_bytes if total_bytes else 1 / len(work)
                steps.append(self._pes.compute(pe, [(kind, flops * share) for kind, flops in flops_by_type], written))
            steps.append(Parallel(tuple(pe_work.writes)))
            chain = self._pes.stops_to(pe)
            chains.append((chain, OnPe(pe, Series(tuple(steps)))))
            first_shard_bytes.setdefault(chain[0], pe_work.first_shard_bytes or 0)
        return PlannedTransaction(fan_out(self._router, chains), max(first_shard_bytes.values(), default=0), None)

    def _work_by_pe(self, launch: KernelLaunch, written: Record, flow: str) -> dict[str, _PeWork]:
        work: dict[str, _PeWork] = {}
        held_bytes, options = Counter[int](), TransferOptions(flow)
        for position, (argument, argument_written) in enumerate(
            zip(launch.args, written.get("args") or (), strict=True)
        ):
            if not argument.shards:
                continue
            name = argument.name or f"arg {position}"
            for shard, shard_written in zip(argument.shards, records_in(argument_written, "shards"), strict=True):
                for number, pe in enumerate(self._pes.matching(shard.pe, shard_written)):
                    dma = self._pes.dma_of(pe, shard.pe)
                    shares = self._shares_of(shard, number, pe, dma, shard_written)
                    if shard.pa is None:  # an address is checked on its own, and several PEs may share it
                        held_bytes.update(shares)
                    pe_work = work.setdefault(pe, _PeWork(first_shard_bytes=shard.nbytes))
                    pe_work.nbytes += shard.nbytes
                    for verb, move, steps in (("read", read, pe_work.reads), ("write", write, pe_work.writes)):
                        if verb in argument.access:
                            parts = [
                                move(self._router, dma, *share, f"{verb} {name}", options) for share in shares.items()
                            ]
                            steps.append(together(parts).step)
        check_fit(self._fabric, held_bytes, written, "args", "put some shards in another memory")
        return work

    def _shares_of(self, shard: Shard, number: int, pe: str, dma: int, written: Record) -> dict[int, int]:
        """Return the bytes of one PE's shard in each node. The shards of a glob's PEs follow one another."""
        if shard.pa is not None:
            return {self._naming.at_address(shard.pa, shard.nbytes, "pa", written): shard.nbytes}
        home = self._pes.home(shard.memory or "hbm", pe, dma, written, "memory")
        return home.shares(shard.nbytes, number * shard.nbytes)
