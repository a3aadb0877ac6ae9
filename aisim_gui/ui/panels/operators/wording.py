"""What the panel says about an operator and a sheet, as plain text."""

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
    "estimated": "scaled, or worked out, from measurements of something else",
    "mixed": "a sum of unlike sources",
}
WHERE_ENERGY_IS_KNOWN = "Known only where a measured table gives the power."


def format_share(share: float) -> str:
    """Rounding never turns a little into none, or most into all."""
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


def remark_on(line: OperatorRow) -> str:
    parts = (
        f"{format_ms(line.cost.latency_ms)} in {_runs(line)}",
        line.what if line.what != line.name else "",
        f"{line.cost.source}, {_basis(line)}",
    )
    return "  ·  ".join(filter(None, parts))


def line_tip(line: OperatorRow) -> str:
    cost = line.cost
    sides = f"math {format_ms(line.math_ms)}, " * bool(line.math_ms) + f"{line.moves_over} {format_ms(line.mem_ms)}"
    reached = line.share_of_time(max(line.math_ms, line.mem_ms))
    return wrapped_tip(
        line.name,
        line.what if line.what != line.name else "",
        f"{format_ms(cost.latency_ms, 4)}, {format_share(line.share)} of the total, in {_runs(line)}",
        f"Bound by {_bound(line)}. At peak rates: {sides}" if line.bound else "It has no work to do",
        f"It runs at {format_share(reached)} of that speed of light" if line.bound else "",
        f"Energy: {format_energy(cost.energy_wms)}",
        f"Source: {cost.source} ({SOURCE_MEANINGS[cost.source]})",
        f"Basis: {_basis(line)}",
        _band(line),
    )


def likely_range(cost: "Cost") -> str:
    """Empty where the error is unknown, or nil."""
    band = cost.band
    return f"Likely {band.describe_ms(cost.latency_ms)}" if band and band.low != band.high else ""


def _band(line: OperatorRow) -> str:
    if (band := line.cost.band) is None or band.low == band.high:
        return ""
    return f"9 measurements in 10 would fall from {' to '.join(band.ends())} of this"


def _bound(line: OperatorRow) -> str:
    start_up = f", with {format_ms(line.cost.start_up_ms)} of start-up" if line.bound == "latency" else ""
    return f"{line.bound}{start_up}"


def _runs(line: OperatorRow) -> str:
    return counted(line.count, "run") + (f" of {format_ms(line.each_ms)}" if line.count > 1 else "")


def _basis(line: OperatorRow) -> str:
    return line.cost.basis + (f" ({'; '.join(line.cost.notes)})" if line.cost.notes else "")
