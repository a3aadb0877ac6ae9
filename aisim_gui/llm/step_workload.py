"""Turning a model step into kernel launches and collectives on a topology."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

from aisim_gui.design.dies import system_with_die
from aisim_gui.engine.planning import run_size
from aisim_gui.fabric.graph import Fabric
from aisim_gui.llm.step_ranks import GpuRanks, PeRanks, gpu_ranks, has_gpus, pe_ranks
from aisim_gui.llm.step_run import StepOperator, StepRun
from aisim_gui.llm.step_transfers import Transfers
from aisim_gui.operators import Breakdown, Memory, PricedOperator, Pricer, price_model, run_order, total
from aisim_gui.operators.estimates import Estimates
from aisim_gui.operators.formulas import speed_of_light
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.units import format_bytes
from aisim_gui.spec.model_config import load_model
from aisim_gui.spec.parallelism import OperatorRole, Run, Split
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.spec.system import System
from aisim_gui.spec.workload.entries import Entries, Entry, read_entry
from aisim_gui.spec.workload.entry_reader import check_order
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import Workload

# By default, only so many layers run that layers × PEs, or layers × GPUs, stays within these limits.
_MAX_PE_LAYERS, _MAX_GPU_LAYERS = 512, 2048


def step_workload(
    fabric: Fabric,
    request: StepRequest,
    settings: GraphSettings,
    background: Workload | None = None,
    system: System | None = None,
) -> tuple[Workload, StepRun]:
    """Build the workload of a step, and the record of which transactions belong to which operator.

    On GPUs, `system` prices the kernels, or the request's system if it is None. On PEs, the chip's own parameters do.
    """
    ranks: GpuRanks | PeRanks
    measured = None
    if has_gpus(fabric):
        ranks, pricer = gpu_ranks(fabric, request.gpus), Pricer.of(request, system)
        max_layers = max(_MAX_GPU_LAYERS // request.gpus, 2)
    else:
        ranks, chip = pe_ranks(fabric, request.gpus)
        pricer = Pricer(chip, "sol" if request.mode == "sol" else "hybrid")
        # With nothing beside it, every layer takes the same time.
        is_alone = not (settings.overlap or background)
        max_layers = 1 if is_alone else max(_MAX_PE_LAYERS // sum(map(len, ranks.pes)), 2)
        # A table times a whole GPU, and not a group of its PEs.
        measured = system_with_die(fabric.topology.name) if request.gpus == 1 else None
    model = load_model(request.model)
    steps = [
        price_model(pricer, model, request.model_copy(update={"batch": size})) for size in _batches(request, settings)
    ]
    halves = [getattr(step, settings.phase) for step in steps]
    layers = _layers_to_run(halves[0], settings.layers or max_layers)
    _check_size(halves, layers, request)
    transfers = Transfers(pricer, fabric.topology)
    entries: list[Entry] = []
    runs: dict[str, list[tuple[str, ...]]] = {}
    for tag, half in zip(("a.", "b.") if settings.overlap else ("",), halves, strict=True):
        before: tuple[str, ...] = ()
        for priced, run in _in_order(half, layers):
            requests, name = (
                list(_requests(priced, run, steps[0].plan.split, ranks, transfers)),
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
    operators = tuple(_operators(pricer, halves, runs, Estimates(Pricer(measured)) if measured else None))
    whole, is_on_die = price_model(pricer, model, request), isinstance(ranks, PeRanks)
    warnings = _overflow(fabric.topology.name, whole.memory, request.gpus) if is_on_die else whole.memory_warnings
    ran = StepRun(
        title,
        pricer.system.name,
        operators,
        len(layers),
        model.layers,
        warnings + halves[0].warnings,
        background,
        is_on_die,
        measured.name if measured else "",
    )
    return Workload(title, every, f"{title} of {request.batch:,} × {request.isl:,} tokens"), ran


def _overflow(die: str, rank: Memory, ranks: int) -> tuple[str, ...]:
    """Warn if a rank needs more than its share of the die's memory."""
    if rank.fits or rank.capacity_bytes is None:
        return ()
    sizes = rank.total_bytes, rank.weights_bytes, rank.kv_cache_bytes, rank.capacity_bytes
    needed, weights, cache, held = map(format_bytes, sizes)
    who = "it" if ranks == 1 else f"each of {ranks:,} ranks"
    cause = f"{who} needs {needed} ({weights} of weights, {cache} of KV cache) but has {held}"
    remedy = "the times assume that it fits; raise the memory's capacity_bytes, or make the step smaller"
    return (f"the step does not fit in the memory of {die}: {cause}, and {remedy}",)


def _batches(request: StepRequest, settings: GraphSettings) -> list[int]:
    if not settings.overlap:
        return [request.batch]
    if request.batch < 2:
        raise InputError(Problem("", 0, "overlap", "runs two halves of the batch side by side, so it needs 2 or more"))
    return [request.batch - request.batch // 2, request.batch // 2]


def _placements(step: Breakdown) -> list[OperatorRole]:
    return [priced.placement for priced in step.operators if priced.placement]


def _layers_to_run(step: Breakdown, limit: int) -> set[int]:
    """Choose the first `limit` layers, and the first layer in which each operator occurs."""
    layers = [placement.layers for placement in _placements(step) if placement.layers]
    return {layer for own in layers for layer in own if layer < limit or layer == own[0]}


def _check_size(halves: list[Breakdown], layers: set[int], request: StepRequest) -> None:
    """Refuse a step that is past the limit even if each operator is only one leg for each rank of its stage."""
    legs = sum(1 for half in halves for _ in _in_order(half, layers)) * request.gpus // request.pp
    if legs > run_size.MAX_STEPS:
        cause = f"{len(layers):,} layers on {request.gpus:,} ranks are past the limit of {run_size.MAX_STEPS:,} legs"
        raise InputError(Problem("", 0, "layers", f"{cause}; run fewer layers"))


def _in_order(step: Breakdown, layers: set[int]) -> Iterator[tuple[PricedOperator, Run]]:
    for position, run in run_order(_placements(step)):
        if run.layer is None or run.layer in layers:
            yield step.operators[position], run


def _requests(
    priced: PricedOperator, run: Run, split: Split, ranks: GpuRanks | PeRanks, transfers: Transfers
) -> Iterator[dict[str, Any]]:
    """Yield the concurrent requests for one run of an operator."""
    group = priced.placement and priced.placement.group
    if not group:
        yield from ranks.launches(priced, split.ranks(run.stage))
        return
    for members, lane in product(split.groups(group, run.stage), ranks.lanes):
        for keys in transfers.requests(priced, [lane[rank] for rank in members]):
            yield keys | {"nbytes": math.ceil(keys["nbytes"] / len(ranks.lanes))}


def _operators(
    pricer: Pricer, halves: list[Breakdown], runs: dict[str, list[tuple[str, ...]]], measured: Estimates | None
) -> Iterator[StepOperator]:
    for own in zip(*(half.operators for half in halves), strict=True):
        first = own[0]
        tables_ms = [(measured.table(priced.operator) * priced.count).latency_ms for priced in own] if measured else []
        yield StepOperator(
            first.name,
            sum(priced.count for priced in own),
            sum(speed_of_light(pricer.system, priced.operator).latency_ms * priced.count for priced in own),
            sum(priced.cost.latency_ms for priced in own),
            first.cost.source,
            tuple(runs[first.name]),
            (band.low, band.high) if (band := total(priced.cost for priced in own).band) else None,
            first.bound or "",
            sum(filter(None, tables_ms)) or None,
        )
