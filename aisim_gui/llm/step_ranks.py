"""The ranks that run a model step on a topology: its GPUs, or equal groups of its PEs."""

import glob
import math
from dataclasses import dataclass
from typing import Any

from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.operators import PricedOperator
from aisim_gui.operators.die import tiled_launch
from aisim_gui.spec.compute import COMPUTE_TYPES, flops_key
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.system import System, read_system
from aisim_gui.spec.topology.kinds import MEMORY_KINDS
from aisim_gui.spec.workload.requests import as_record

NS_PER_MS = 1e6


@dataclass(frozen=True)
class GpuRanks:
    """One GPU for each rank, busy for each operator's priced time. `ends` are the nodes that communicate."""

    ends: list[str]

    @property
    def lanes(self) -> list[list[str]]:
        return [self.ends]

    def launches(self, priced: PricedOperator, ranks: range) -> list[dict[str, Any]]:
        names = [glob.escape(self.ends[rank]) for rank in ranks]
        return [
            {"type": "kernel_launch", "ranks": names, "compute_ns": priced.cost.latency_ms / priced.count * NS_PER_MS}
        ]


@dataclass(frozen=True)
class PeRanks:
    """A group of PEs for each rank, over which each operator is tiled.

    Each of the `lanes` has one DMA engine of every rank, and carries an equal part of all communication.
    """

    fabric: Fabric
    lanes: list[list[str]]
    pes: list[list[str]]

    def launches(self, priced: PricedOperator, ranks: range) -> list[dict[str, Any]]:
        has_groups = len(self.pes) > 1
        return [tiled_launch(self.fabric, priced.operator, self.pes[rank] if has_groups else None) for rank in ranks]


def has_gpus(fabric: Fabric) -> bool:
    return fabric.accelerator_kind in fabric.nodes_of_kind


def gpu_ranks(fabric: Fabric, count: int) -> GpuRanks:
    gpus = fabric.nodes_of_kind[fabric.accelerator_kind]
    _require(fabric, count, len(gpus), fabric.accelerator_noun)
    return GpuRanks([fabric.names[gpu] for gpu in gpus[:count]])


def pe_ranks(fabric: Fabric, count: int) -> tuple[PeRanks, System]:
    """Divide the PEs among `count` ranks, and describe one rank as a system without tables. Leftover PEs stay idle."""
    dmas, units = (_by_group(fabric, kind) for kind in ("pe_dma", "pe_compute"))
    pes = [pe for pe in dmas if pe in units and fabric.failed_nodes.isdisjoint((dmas[pe], units[pe]))]
    _require(fabric, count, len(pes), "PE", " with both a pe_dma and a pe_compute")
    size = len(pes) // count
    shares = [pes[rank * size : (rank + 1) * size] for rank in range(count)]
    kind = next((kind for kind in MEMORY_KINDS if kind in fabric.nodes_of_kind), "")
    memories, share = fabric.nodes_of_kind.get(kind, []), size / len(pes)
    bw_gbs = sum(min(fabric.bw_gbs[memory], _leaving_gbs(fabric, memory)) for memory in memories)
    if not 0 < bw_gbs < math.inf:
        raise _refusal(fabric, "needs an hbm or sram, with a bw_gbs of its own or on its links, to price a step")
    specs, capacities = (
        [fabric.nodes[units[pe]].spec for pe in shares[0]],
        [fabric.nodes[at].spec.capacity_bytes for at in memories],
    )
    gpu = {
        flops_key(name): sum(getattr(spec, flops_key(name)) or 0 for spec in specs) or None for name in COMPUTE_TYPES
    }
    gpu |= {"mem_bw": bw_gbs * share * 1e9, "mem_capacity": int(sum(filter(None, capacities)) * share) or None}
    router = Router(fabric)
    # A kernel's fixed cost is this chip's round trip to its memory, and not a GPU's launch.
    fetch = router.route_or_none(dmas[shares[0][0]], memories[0])
    gpu["mem_empirical_constant_latency"] = 2 * fetch.formula_ns(0) / 1e9 if fetch else 0
    route = router.route_or_none(dmas[shares[0][0]], dmas[shares[-1][0]])
    if route is None:
        raise _refusal(fabric, f"has no route from {shares[0][0]} to {shares[-1][0]}")
    # A rank's total outgoing bandwidth limits a collective, since the rank may use several routes.
    link_bw = min(sum(_leaving_gbs(fabric, dmas[pe]) for pe in shares[0]), bw_gbs) * 1e9
    node = {"num_gpus_per_node": count, "intra_node_bw": link_bw, "inter_node_bw": link_bw}
    keys = {"data_dir": "\N{EMPTY SET}", "gpu": gpu, "node": node | {"p2p_latency": route.formula_ns(0) / 1e9}}
    lanes = [[fabric.names[dmas[pe]] for pe in lane] for lane in zip(*shares, strict=True)]
    return PeRanks(fabric, lanes, shares), read_system(as_record(keys, fabric.nodes[0].written.file), any_scale=True)


def _by_group(fabric: Fabric, kind: str) -> dict[str, int]:
    firsts: dict[str, int] = {}
    for node in fabric.nodes_of_kind.get(kind, ()):
        firsts.setdefault(fabric.names[node].rpartition(".")[0] or fabric.names[node], node)
    return firsts


def _leaving_gbs(fabric: Fabric, node: int) -> float:
    return sum(fabric.bw_gbs[fabric.hops.first + row] for row in (fabric.hops.start == node).nonzero()[0].tolist())


def _require(fabric: Fabric, count: int, present: int, noun: str, kind: str = "") -> None:
    if count > present:
        raise _refusal(fabric, f"has {counted(present, noun)}{kind}, and tp × pp × dp needs {count:,}")


def _refusal(fabric: Fabric, cause: str) -> InputError:
    return InputError(Problem(fabric.nodes[0].written.file, 0, "", f"{fabric.topology.name} {cause}"))
