"""The verdict on a run: its time, its bound and its slowdown. Every summary of a run is made from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from aisim_gui.analysis.explanations.bound import Bound, bound_of
from aisim_gui.analysis.explanations.packet_hint import packet_hint
from aisim_gui.analysis.metrics.energy_use import EnergyUse
from aisim_gui.analysis.metrics.measured import format_error
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.units import counted, format_time, significant


@dataclass(frozen=True)
class WholeStep:
    """The time of a model step, scaled from the layers that were run."""

    layers_run: int
    layers: int
    time_ns: float


@dataclass(frozen=True)
class Verdict:
    """`str` gives one line. `formula_ns` is the makespan that the run would have if no transaction waited."""

    transactions: int
    makespan_ns: float
    formula_ns: float
    bound: Bound | None
    measured_ns: float | None = None
    error: float | None = None
    step: WholeStep | None = None
    packet_hint: str = ""  # why a packet run may give another answer, if it may
    energy: EnergyUse | None = None
    spills: str = ""  # what did not fit in a cache, if anything
    recorded_ns: float | None = None  # what the job of a profiler trace really took

    @property
    def slowdown(self) -> float:
        return self.makespan_ns / self.formula_ns if self.formula_ns else 1.0

    @property
    def slowdown_text(self) -> str:
        return f"{self.slowdown:.2f}×" if self.slowdown < 10 else f"{significant(self.slowdown)}×"

    @property
    def slowdown_detail(self) -> str:
        if (waiting_ns := self.makespan_ns - self.formula_ns) <= self.makespan_ns * 1e-9:
            return "waiting adds nothing"
        return f"{format_time(self.formula_ns)} formula + {format_time(waiting_ns)} waiting"

    @property
    def time_detail(self) -> str:
        """Put the makespan beside the hardware's time, or the whole step's, or else count the transactions."""
        if self.measured_ns is not None and self.error is not None:
            return f"measured {format_time(self.measured_ns)}, error {format_error(self.error)}"
        if self.recorded_ns:
            return f"recorded {format_time(self.recorded_ns)}"
        if step := self.step:
            return f"{step.layers_run} of {step.layers} layers; whole step {format_time(step.time_ns)}"
        return counted(self.transactions, "transaction")

    @property
    def against_recorded(self) -> str:
        """The makespan as a multiple of a trace's own span, or ""."""
        return f"{self.makespan_ns / self.recorded_ns:.2f}×" if self.recorded_ns else ""

    def __str__(self) -> str:
        time = f"Makespan {format_time(self.makespan_ns)} ({self.time_detail})"
        if self.bound and self.recorded_ns:
            return f"{time} · bound by {self.bound.short}"
        return f"{time} · bound by {self.bound.short} · slowdown {self.slowdown_text}" if self.bound else time

    def as_json(self, names: Sequence[str]) -> dict[str, Any]:
        """Convert to plain data. `names` are the names of the chip's places."""
        bound = self.bound
        return {
            "makespan_ns": self.makespan_ns,
            "formula_ns": self.formula_ns,
            "slowdown": self.slowdown,
            "bound": bound
            and {
                "kind": str(bound.kind),
                "name": bound.short,
                "at": [names[place] for place in bound.places],
                "share": float(min(bound.share, 1)),
                "text": str(bound),
            },
            **({} if self.measured_ns is None else {"measured_ns": self.measured_ns}),
            **({"recorded_ns": self.recorded_ns} if self.recorded_ns else {}),
            **({"whole_step_ns": self.step.time_ns} if self.step else {}),
        }


def verdict_of(result: Result, step: WholeStep | None = None) -> Verdict:
    """Judge a run. The result must come from `Result.of`, and its trace must have been recorded with its loads."""
    run = result.measured.run if result.measured else None
    measured_ns, error = (float(run.measured_end_ns[0]), float(run.error[0])) if run else (None, None)
    count = len(result.trace.transactions)
    times_ns = result.makespan_ns, result.formula_ns
    recorded_ns = result.replay.profile.span_ns if result.replay else None
    hint, spills = packet_hint(result), _spill_summary(result)
    return Verdict(
        count, *times_ns, bound_of(result), measured_ns, error, step, hint, result.energy_use, spills, recorded_ns
    )


def spills_of(result: Result) -> dict[int, str]:
    """Say, by row, what did not fit in a cache."""
    return {row: each["capacity"] for row, each in result.trace.transactions.details.items() if "capacity" in each}


def _spill_summary(result: Result) -> str:
    if not (spills := spills_of(result)):
        return ""
    row, others = min(spills), f", and likewise in {counted(len(spills) - 1, 'other transaction')}"
    return f"In {result.trace.transactions.id[row]}, {spills[row]}" + others * (len(spills) > 1)
