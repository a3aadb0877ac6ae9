"""The tooltips and phrases of the Operators panel."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from aisim_gui.experiments.operator_pricing import OperatorRow, Sheet
from aisim_gui.spec.core.units import counted, significant
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.operators import format_ms

if TYPE_CHECKING:
    from aisim_gui.operators import Cost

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


def operator_summary(operator: OperatorRow) -> str:
    parts = (
        f"{format_ms(operator.cost.latency_ms)} in {_format_runs(operator)}",
        operator.description if operator.description != operator.name else "",
        f"{operator.cost.source}, {_format_basis(operator)}",
    )
    return "  ·  ".join(filter(None, parts))


def operator_tip(operator: OperatorRow) -> str:
    cost = operator.cost
    peak_times = (
        f"math {format_ms(operator.math_ms)}, " * bool(operator.math_ms)
        + f"{operator.moves_over} {format_ms(operator.mem_ms)}"
    )
    reached = operator.share_of_time(max(operator.math_ms, operator.mem_ms))
    return wrapped_tip(
        operator.name,
        operator.description if operator.description != operator.name else "",
        f"{format_ms(cost.latency_ms, 4)}, {format_share(operator.share)} of the total, in {_format_runs(operator)}",
        f"Bound by {_format_bound(operator)}. At peak rates: {peak_times}"
        if operator.bound
        else "This operator does no work",
        f"Achieves {format_share(reached)} of the peak rate" if operator.bound else "",
        f"Energy: {format_energy(cost.energy_wms)}",
        f"Source: {cost.source} ({SOURCE_MEANINGS[cost.source]})",
        f"Basis: {_format_basis(operator)}",
        _format_band(operator),
    )


def likely_range(cost: "Cost") -> str:
    """Describe the likely range of a cost. Returns "" if the error is unknown or zero."""
    band = cost.band
    return f"Likely {band.describe_ms(cost.latency_ms)}" if band and band.low != band.high else ""


def _format_band(operator: OperatorRow) -> str:
    if (band := operator.cost.band) is None or band.low == band.high:
        return ""
    return f"Likely range (9 measurements in 10): {' to '.join(band.ends())}"


def _format_bound(operator: OperatorRow) -> str:
    start_up = f", with {format_ms(operator.cost.start_up_ms)} of start-up" if operator.bound == "latency" else ""
    return f"{operator.bound}{start_up}"


def _format_runs(operator: OperatorRow) -> str:
    return counted(operator.count, "run") + (f" of {format_ms(operator.each_ms)}" if operator.count > 1 else "")


def _format_basis(operator: OperatorRow) -> str:
    return operator.cost.basis + (f" ({'; '.join(operator.cost.notes)})" if operator.cost.notes else "")
