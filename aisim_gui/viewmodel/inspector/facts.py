"""The records that make up an inspector page."""

from dataclasses import dataclass, field

from aisim_gui.analysis.explanations.why import Sentence
from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.metrics.measured import MeasuredComparison, format_error
from aisim_gui.spec.core.units import format_time


@dataclass(frozen=True)
class Fact:
    """One row of the inspector.

    A click on the row selects its `place` or `transaction`. `phase` gives it a colour, and `key` makes it editable.
    """

    label: str
    value: str
    origin: str = ""
    place: int | None = None
    phase: Phase | None = None
    transaction: str | None = None
    key: str | None = None
    remark: str = ""  # shown on a line of its own, under the row


@dataclass(frozen=True)
class Description:
    """One page of the inspector. `commands` maps the id of each relevant command to a short title."""

    title: str
    subtitle: str
    sections: dict[str, list[Fact]] = field(default_factory=dict)
    why: Sentence = ()
    commands: dict[str, str] = field(default_factory=dict)
    footnote: str = ""


def precise_time(time_ns: float) -> str:
    return format_time(time_ns, 4)


def against_hardware(compared: MeasuredComparison, row: int) -> list[Fact]:
    measured_ns = compared.measured_ns[row]
    return [
        Fact("Measured", precise_time(measured_ns))
        if measured_ns > 0
        else Fact("Measured", "ended before its simulated start"),
        Fact("Simulated", precise_time(compared.simulated_ns[row]), f"error {format_error(compared.error[row])}"),
        Fact("Formula", precise_time(compared.formula_ns[row]), f"error {format_error(compared.formula_error[row])}"),
        Fact("Counted from", precise_time(compared.began_ns[row]), "first start"),
        Fact("Measured end", precise_time(compared.measured_end_ns[row]), "from the workload"),
    ]
