"""The tooltips and phrases of the Operators and Matrix panels."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from aisim_gui.experiments.operator_pricing import OperatorRow, Sheet
from aisim_gui.spec.core.units import counted, format_binary_bytes, significant
from aisim_gui.viewmodel.operators import format_ms

if TYPE_CHECKING:
    from aisim_gui.operators import Memory, Throughput
    from aisim_gui.operators.evidence import Band

SOURCE_MEANINGS = {
    "silicon": "from measurements of this GPU",
    "empirical": "an estimate, from similar kernels or systems, or a rule of thumb",
    "sol": "the speed of light, at peak rates",
    "estimated": "scaled or derived from other measurements",
    "mixed": "a sum of times from different sources",
}
ENERGY_HELP = "Energy is known only for operators whose measured table includes power."


def format_share(share: float) -> str:
    """Format a fraction as a percentage. Only none of the total shows as 0%, and only all of it as 100%."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def format_shares(shares: Iterable[tuple[str, float]]) -> str:
    return ", ".join(f"{name} {format_share(share)}" for name, share in shares)


def format_energy(energy_wms: float) -> str:
    if not energy_wms:
        return "unknown"
    unit, size_wms = next(
        (pair for pair in (("kJ", 1e6), ("J", 1e3), ("mJ", 1.0)) if energy_wms >= pair[1] * 0.9995), ("µJ", 1e-3)
    )
    return f"{significant(energy_wms / size_wms)} {unit}"


def total_energy(sheet: Sheet) -> str:
    energy = format_energy(sheet.total.energy_wms)
    return f"at least {energy}" if sheet.total.energy_wms and not sheet.energy_is_complete else energy


def work_facts(operator: OperatorRow) -> list[str]:
    cost = operator.cost
    peak_times = (
        f"math {format_ms(operator.math_ms)}, " * bool(operator.math_ms)
        + f"{operator.moves_over} {format_ms(operator.mem_ms)}"
    )
    reached = operator.share_of_time(max(operator.math_ms, operator.mem_ms))
    share = f", {format_share(operator.share)} of the total," if operator.share else ""
    facts = (
        operator.description if operator.description != operator.name else "",
        f"{format_ms(cost.latency_ms, 4)}{share} in {_format_runs(operator)}",
        f"Bound by {_format_bound(operator)}. At peak rates: {peak_times}"
        if operator.bound
        else "This operator does no work",
        f"Achieves {format_share(reached)} of the peak rate" if operator.bound else "",
        f"Energy: {format_energy(cost.energy_wms)}" if cost.energy_wms else "",
    )
    return list(filter(None, facts))


def price_facts(operator: OperatorRow) -> list[str]:
    cost = operator.cost
    facts = (
        f"Source: {cost.source} ({SOURCE_MEANINGS[cost.source]})",
        f"Basis: {_format_basis(operator)}",
        _format_band(operator),
    )
    return list(filter(None, facts))


def band_facts(known: "tuple[Band, float] | None", time_ms: float) -> list[str]:
    """Explain the band of a total, and how much of the time it covers."""
    if known is None:
        return ["No operator has an error band."]
    band, share = known
    facts = [f"Likely {band.describe_ms(time_ms)}, the sum of the operators' bands."] * (band.low != band.high)
    facts += ["Every operator with a band was measured at this very shape."] * (band.low == band.high)
    rest = f"Operators with no band take {format_share(1 - share)} of the time, so the whole error may be larger."
    return facts + [rest] * (share < 1)


def rate_facts(field: str, rates: "Throughput", time_ms: float) -> str:
    """Show how one of a step's rates was derived."""
    tokens = f"{counted(rates.tokens, 'new token')} on all replicas"
    return {
        "tokens_per_s": f"{tokens} ÷ {format_ms(time_ms, 4)}, with one batch in flight.",
        "tokens_per_s_per_gpu": f"{tokens} ÷ {format_ms(time_ms, 4)} ÷ {counted(rates.gpus, 'GPU')}.",
        "tokens_per_s_per_user": f"One token for each sequence ÷ {format_ms(time_ms, 4)}.",
        "pipelined_tokens_per_s": f"{tokens} ÷ the slowest stage's time. That needs a batch, and its KV cache, for "
        "each stage.",
    }[field]


def memory_facts(memory: "Memory") -> list[str]:
    parts = [f"{name.replace('kv_', 'KV ')}: {format_binary_bytes(size)}" for name, size in memory.parts().items()]
    return [*parts, *filter(None, [memory.describe_cache()])]


def _format_band(operator: OperatorRow) -> str:
    if (band := operator.cost.band) is None:
        return "Its error is unknown, so it has no band"
    if band.low == band.high:
        return ""
    return f"Likely range (9 measurements in 10): {' to '.join(band.ends())}"


def _format_bound(operator: OperatorRow) -> str:
    start_up = f", with {format_ms(operator.cost.start_up_ms)} of start-up" if operator.bound == "latency" else ""
    return f"{operator.bound}{start_up}"


def _format_runs(operator: OperatorRow) -> str:
    return counted(operator.count, "run") + (f" of {format_ms(operator.each_ms)}" if operator.count > 1 else "")


def _format_basis(operator: OperatorRow) -> str:
    return operator.cost.basis + (f" ({'; '.join(operator.cost.notes)})" if operator.cost.notes else "")
