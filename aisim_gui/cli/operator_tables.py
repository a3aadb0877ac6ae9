"""Prints operator costs and model steps as text tables."""

from collections.abc import Mapping
from typing import Any

from aisim_gui.cli.output import print_table
from aisim_gui.operators import Breakdown, Cost, Matrix, Memory, ModelStep, PricedOperator, Pricer, Throughput
from aisim_gui.operators.matrix.wording import Entry, format_count, headline, lines
from aisim_gui.spec.core.errors import printable
from aisim_gui.spec.core.units import counted, format_bytes, format_time, significant
from aisim_gui.spec.step_settings import PricingSettings, StepRequest

_NS_PER_MS = 1e6
_MEMORY_NAMES = {"kv_cache": "KV cache"}


def print_operators(pricer: Pricer, settings: PricingSettings, breakdown: Breakdown, explain: bool) -> None:
    _print_remarks(settings, breakdown.warnings)
    print_breakdown(f"{pricer.system.name}, {pricer.mode} mode", breakdown, explain)


def print_step(pricer: Pricer, request: StepRequest, step: ModelStep, explain: bool) -> None:
    model, split, precision = step.plan.model, step.plan.split, step.plan.precision
    weights = step.plan.weights
    parallelism, modes = f"tp {split.tp}, pp {split.pp}", f"GEMM {' and '.join(weights.gemm_modes)}"
    if model.experts:
        parallelism += f", dp {split.dp}, moe-tp {split.moe_tp}, moe-ep {split.moe_ep}"
        modes += f", experts {' and '.join(weights.expert_modes)}"
    elif split.dp > 1:
        parallelism += f", {split.dp} replicas"
    print(f"{model.name} on {counted(split.gpus, 'GPU')} of {pricer.system.name} ({parallelism}), {pricer.mode} mode")
    print(model.describe())
    print(f"{modes}, KV cache {precision.kv_cache}, prefill attention {precision.fmha}")
    _print_memory(step.memory)
    _print_remarks(request, step.warnings)
    print()
    cached = f", {request.prefix:,} of them cached" if request.prefix else ""
    print_breakdown(f"Prefill of {request.batch} × {counted(request.isl, 'token')}{cached}", step.prefill, explain)
    _print_throughput(step.throughput("prefill"))
    print()
    print_breakdown("First decode step", step.decode, explain)
    _print_throughput(step.throughput("decode"))


def print_matrix(title: str, matrix: Matrix) -> None:
    names = [column.system for column in matrix.columns]
    print(printable(f"{title}: {headline(matrix)}"))
    rows = [[f"{line.label} {line.note}", *(_entry(line.entries[name]) for name in names)] for line in lines(matrix)]
    print_table(["", *(f"  {name}" for name in names)], rows, "<" * (len(names) + 1))
    for column in matrix.columns:
        if column.refusal:
            print(printable(f"{column.system} is ruled out: {column.refusal.detail}"))
        for warning in column.warnings:
            print(printable(f"Warning for {column.system}: {warning}"))


def _entry(entry: Entry) -> str:
    note = f"({entry.note})" if entry.note and not entry.source else entry.note
    return " ".join(filter(None, ("*" if entry.best else " ", entry.text, (entry.source or "")[:3], note)))


def _print_throughput(rates: Throughput) -> None:
    parts = {
        "tokens/s": rates.tokens_per_s,
        "per GPU": rates.tokens_per_s_per_gpu,
        "per user": rates.tokens_per_s_per_user,
        "with a batch in every stage": rates.pipelined_tokens_per_s,
    }
    print("Throughput: " + ", ".join(f"{format_count(rate)} {name}" for name, rate in parts.items() if rate))


def _print_remarks(settings: PricingSettings, warnings: tuple[str, ...]) -> None:
    if settings.overrides:
        print(f"With {', '.join(settings.overrides)}")
    for warning in dict.fromkeys(warnings):
        print(f"Warning: {warning}")


def _print_memory(memory: Memory) -> None:
    parts = (f"{_MEMORY_NAMES.get(name, name)} {format_bytes(size)}" for name, size in memory.parts().items())
    verdict = "fits" if memory.holds_batch else "fits with a queue" if memory.fits else "does not fit"
    room = f" of {format_bytes(memory.capacity_bytes)}, {verdict}" if memory.capacity_bytes else ""
    print(f"Memory per GPU: {format_bytes(memory.total_bytes)}{room} ({', '.join(parts)})")
    if cache := memory.describe_cache():
        print(cache)


def print_breakdown(title: str, breakdown: Breakdown, explain: bool) -> None:
    total = breakdown.total
    print(f"{title}: {_time(total.latency_ms)}{_likely_range(total)}")
    times = "runs", "latency", "error", "share", "SOL math", "SOL memory"
    header = ("operator", *times, "bound by", "energy", "source", "basis")
    print_table(header, [_row(priced, total, explain) for priced in breakdown.operators], "<>>>>>><><<")
    shares_by: dict[str, Mapping[Any, float]] = {
        "bound": breakdown.share_by_bound(),
        "source": breakdown.share_by_source(),
        "basis": breakdown.share_by_basis(),
    }
    for label, shares in shares_by.items():
        if shares:
            print(f"By {label}: " + ", ".join(f"{name} {share:.1%}" for name, share in shares.items()))
    if total.energy_wms:
        print(f"Energy: {'' if breakdown.energy_is_complete else 'at least '}{_energy(total)} on each GPU")


def _row(priced: PricedOperator, total: Cost, explain: bool) -> list[str]:
    cost = priced.cost
    return [
        priced.name,
        f"{priced.count:,}",
        _time(cost.latency_ms),
        _error_band(cost),
        f"{cost.latency_ms / total.latency_ms:.1%}" if total.latency_ms else "",
        *([_time(cost.sol.math_ms), _time(cost.sol.mem_ms)] if cost.sol else ["", ""]),
        priced.bound or "",
        _energy(cost),
        cost.source,
        cost.basis_in_full if explain else cost.basis,
    ]


def _time(time_ms: float) -> str:
    return format_time(time_ms * _NS_PER_MS, 4) if time_ms else "0"


def _likely_range(cost: Cost) -> str:
    if cost.band is None or cost.band.low == cost.band.high:
        return ""
    return f" (likely {cost.band.describe_ms(cost.latency_ms)})"


def _error_band(cost: Cost) -> str:
    if cost.band is None:
        return ""
    return "0" if cost.band.low == cost.band.high == 1 else "…".join(cost.band.ends())


def _energy(cost: Cost) -> str:
    return f"{significant(cost.energy_wms)} mJ" if cost.energy_wms else "unknown"
