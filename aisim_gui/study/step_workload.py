"""A model step as launches and collectives on a topology."""

import glob
import math
from collections.abc import Iterator
from typing import Any

from aisim_gui.fabric.graph import Fabric
from aisim_gui.operators import Breakdown, PricedOperator, Pricer, price_model, run_order
from aisim_gui.operators.formulas import speed_of_light
from aisim_gui.spec.entries import Entries, Entry, read_entry
from aisim_gui.spec.entry_reader import check_order
from aisim_gui.spec.errors import InputError, Problem
from aisim_gui.spec.model_config import load_model
from aisim_gui.spec.operators import ACTIVATION_BYTES, P2P, CustomAllReduce, MoeExchange, Nccl
from aisim_gui.spec.parallelism import Placement, Run, Split
from aisim_gui.spec.requests import as_record
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.spec.system import System
from aisim_gui.spec.workload import Workload
from aisim_gui.study.step_ranks import GpuRanks, PeRanks, gpu_ranks, has_gpus, pe_ranks
from aisim_gui.study.step_run import StepOperator, StepRun

# Unless the user says how many layers to run, they are as many as keep layers × PEs or GPUs within this.
_PE_LAYERS, _GPU_LAYERS = 512, 2048


def step_workload(
    fabric: Fabric,
    request: StepRequest,
    settings: GraphSettings,
    background: Workload | None = None,
    system: System | None = None,
) -> tuple[Workload, StepRun]:
    """On GPUs, kernels are priced by `system`, else by the request's. On PEs, the chip's own figures price them."""
    ranks: GpuRanks | PeRanks
    if has_gpus(fabric):
        ranks, pricer = gpu_ranks(fabric, request.gpus), Pricer.of(request, system)
        most_layers = _GPU_LAYERS // request.gpus
    else:
        ranks, system = pe_ranks(fabric, request.gpus)
        pricer = Pricer(system, "sol" if request.mode == "sol" else "hybrid")
        most_layers = _PE_LAYERS // sum(map(len, ranks.pes))
    model = load_model(request.model)
    steps = [
        price_model(pricer, model, request.model_copy(update={"batch": size})) for size in _batches(request, settings)
    ]
    halves = [getattr(step, settings.phase) for step in steps]
    layers = _layers_to_run(halves[0], settings.layers or max(most_layers, 2))
    per_node = pricer.system.node.num_gpus_per_node
    entries: list[Entry] = []
    runs: dict[str, list[tuple[str, ...]]] = {}
    for tag, half in zip(("a.", "b.") if settings.overlap else ("",), halves, strict=True):
        before: tuple[str, ...] = ()
        for priced, run in _in_order(half, layers):
            requests, name = (
                list(_requests(priced, run, steps[0].plan.split, ranks, per_node)),
                priced.name.partition("_")[2],
            )
            stem = tag + name + (f".{run.layer}" if run.layer is not None else f".{run.stage}" * (priced.count > 1))
            ids = tuple(stem + f".{number}" * (len(requests) > 1) for number in range(len(requests)))
            for own_id, keys in zip(ids, requests, strict=True):
                written = {"id": own_id, **keys} | ({"after": before} if before else {})
                entries.append(read_entry(as_record(written, model.name), own_id))
            runs.setdefault(priced.name, []).append(before := ids)
    others = background.entries if background else Entries()
    every = Entries((*entries, *others.parts), others.table)
    check_order(every, every.ids())
    title = f"{model.name} {settings.phase}"
    operators = tuple(_operators(pricer, halves, runs))
    warnings = price_model(pricer, model, request).memory_warnings
    ran = StepRun(
        title, pricer.system.name, operators, len(layers), model.layers, warnings + halves[0].warnings, background
    )
    return Workload(title, every, f"{title} of {request.batch:,} × {request.isl:,} tokens"), ran


def _batches(request: StepRequest, settings: GraphSettings) -> list[int]:
    if not settings.overlap:
        return [request.batch]
    if request.batch < 2:
        raise InputError(Problem("", 0, "overlap", "runs two halves of the batch side by side, so it needs 2 or more"))
    return [request.batch - request.batch // 2, request.batch // 2]


def _placements(step: Breakdown) -> list[Placement]:
    return [priced.placement for priced in step.operators if priced.placement]


def _layers_to_run(step: Breakdown, most: int) -> set[int]:
    """The first ones, and the first with each operator."""
    layers = [placement.layers for placement in _placements(step) if placement.layers]
    return {layer for own in layers for layer in own if layer < most or layer == own[0]}


def _in_order(step: Breakdown, layers: set[int]) -> Iterator[tuple[PricedOperator, Run]]:
    for position, run in run_order(_placements(step)):
        if run.layer is None or run.layer in layers:
            yield step.operators[position], run


def _requests(
    priced: PricedOperator, run: Run, split: Split, ranks: GpuRanks | PeRanks, per_node: int
) -> Iterator[dict[str, Any]]:
    """Those of one run, which go side by side."""
    operator, group = priced.operator, priced.placement and priced.placement.group
    if not group:
        yield from ({"type": "kernel_launch", **keys} for keys in ranks.launches(priced, split.ranks(run.stage)))
        return
    for members in split.groups(group, run.stage):
        names = [ranks.ends[rank] for rank in members]
        match operator:
            case P2P():
                yield {"type": "dma", "src": names[0], "dst": names[1], "nbytes": math.ceil(operator.moved_bytes())}
            case CustomAllReduce():
                yield _collective("all_reduce", names, ACTIVATION_BYTES * operator.elements)
            case Nccl():
                yield _collective(operator.collective, names, operator.buffer_bytes)
            case MoeExchange():
                yield from _exchange(operator, names, per_node)


def _exchange(exchange: MoeExchange, names: list[str], per_node: int) -> Iterator[dict[str, Any]]:
    """As DeepEP does it: a token crosses to another node along its rail, and is dealt out there."""
    nodes = [(names[first : first + per_node], 1) for first in range(0, len(names), per_node)]
    rails = [(names[seat::per_node], per_node) for seat in range(per_node)]
    for members, block in nodes + rails:
        if len(members) > 1:
            yield _collective("alltoall", members, exchange.bytes_leaving(block) * len(members) / (len(members) - 1))


def _collective(kind: str, names: list[str], nbytes: float) -> dict[str, Any]:
    return {"type": kind, "ranks": list(map(glob.escape, names)), "nbytes": math.ceil(nbytes)}


def _operators(
    pricer: Pricer, halves: list[Breakdown], runs: dict[str, list[tuple[str, ...]]]
) -> Iterator[StepOperator]:
    for own in zip(*(half.operators for half in halves), strict=True):
        first = own[0]
        yield StepOperator(
            first.name,
            sum(priced.count for priced in own),
            sum(speed_of_light(pricer.system, priced.operator).latency_ms * priced.count for priced in own),
            sum(priced.cost.latency_ms for priced in own),
            first.cost.source,
            tuple(runs[first.name]),
        )
