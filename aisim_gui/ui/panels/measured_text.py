"""Tooltips and phrases that compare a run with times measured on hardware."""

import math

from aisim_gui.analysis.metrics.measured import MeasuredComparison, Measurements, format_error, mean_absolute
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import rows_of
from aisim_gui.spec.core.units import counted, format_time
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme


def core_name(result: Result, node: int) -> str:
    return result.fabric.names[node] if node >= 0 else "no core"


def name_beside(name: str, other: str) -> str:
    """Shorten `name` for display next to `other`, by dropping the leading groups that the two share."""
    parts, others = name.split("."), other.split(".")
    while len(parts) > 1 and others and parts[0] == others[0]:
        del parts[0], others[0]
    return ".".join(parts)


def comparison_lines(compared: MeasuredComparison, row: int) -> list[str]:
    """Format the measured, simulated and formula times of a row, one on each line."""
    if math.isnan(compared.error[row]):
        return [
            f"measured end at {format_time(compared.measured_end_ns[row], 4)}, before the simulated start",
            f"simulated {format_time(compared.simulated_ns[row], 4)}",
            f"formula {format_time(compared.formula_ns[row], 4)}",
        ]
    return [
        f"measured {format_time(compared.measured_ns[row], 4)}",
        f"simulated {format_time(compared.simulated_ns[row], 4)} ({format_error(compared.error[row])})",
        f"formula {format_time(compared.formula_ns[row], 4)} ({format_error(compared.formula_error[row])})",
    ]


def comparison_data(result: Result, compared: MeasuredComparison) -> FigureData:
    """Return the measured, simulated and formula times of each row, for a CSV."""
    ids, times_ns = result.trace.transactions.id, (compared.measured_ns, compared.simulated_ns, compared.formula_ns)
    return ("core", "id", "measured_ns", "simulated_ns", "formula_ns"), (
        (core_name(result, core), ids[row], *each_ns)
        for core, row, *each_ns in rows_of(compared.core, compared.transaction, *times_ns)
    )


def comparison_entries(theme: Theme, texts: list[str] | None = None) -> list[tuple[str, str]]:
    """Return the legend entries for measured, simulated and formula times. `texts` replaces their labels."""
    colours = theme.measured, theme.simulated, theme.ghost
    return list(zip(texts or ("measured", "simulated", "formula"), colours, strict=True))


def format_mean_error(compared: MeasuredComparison, noun: str) -> str:
    return f"Mean absolute error {format_error(mean_absolute(compared.error), signed=False)} per {noun}"


def core_tip(result: Result, measured: Measurements, row: int, *more: str) -> str:
    cores, own = measured.cores, slice(*measured.offsets[row : row + 2])
    error = format_error(mean_absolute(measured.ends.error[own]), signed=False)
    return tooltip(
        core_name(result, cores.core[row]),
        f"Time from the core’s first start, at {format_time(cores.began_ns[row], 4)}, to its last end:",
        *comparison_lines(cores, row),
        f"{counted(own.stop - own.start, measured.noun)}, with a mean absolute error of {error}",
        *more,
    )
