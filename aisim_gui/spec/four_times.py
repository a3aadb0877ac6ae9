"""An operator's four times, each by its own method: speed of light, table, empirical, and simulated on a die."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.units import format_time

# The heading and the meaning of each time, in the order of `FourTimes`.
METHODS = {
    "SOL": "The speed of light, at peak rates",
    "table": "From measurements of this GPU. It is blank where there are none.",
    "empirical": "Without this GPU's tables: learnt from other GPUs, or a rule of thumb",
    "on the die": "Simulated as a tiled launch on the die. It reads no table.",
}


@dataclass(frozen=True, slots=True)
class Estimate:
    """A time, and how it was found. If `latency_ms` is None, the `note` says why.

    A sum `is_partial` if it leaves out operators that have no time.
    """

    latency_ms: float | None
    note: str = ""
    is_partial: bool = False

    @classmethod
    def refused(cls, error: InputError) -> Self:
        """Turn an error into a missing time. The cause of a missing rate is worded to follow its key."""
        key, cause = error.problems[0].key, error.problems[0].cause
        return cls(None, f"{key}: {cause}" if key.endswith("_flops") else cause)

    def __mul__(self, count: int) -> "Estimate":
        return Estimate(self.latency_ms and self.latency_ms * count, self.note)

    def describe(self, digits: int = 4) -> str:
        if self.latency_ms is None:
            return ""
        return "≥ " * self.is_partial + (format_time(self.latency_ms * 1e6, digits) if self.latency_ms else "0")


class FourTimes(NamedTuple):
    sol: Estimate
    table: Estimate
    empirical: Estimate
    simulated: Estimate

    @classmethod
    def total(cls, operators: Iterable[Self]) -> Self:
        own = list(operators)
        return cls(*(_sum([each[method] for each in own]) for method in range(len(METHODS))))

    @property
    def ratio(self) -> float | None:
        """The simulated time over the table's, if both are whole."""
        simulated, table = self.simulated, self.table
        if simulated.is_partial or table.is_partial or not (simulated.latency_ms and table.latency_ms):
            return None
        return simulated.latency_ms / table.latency_ms

    def as_json(self) -> dict[str, object]:
        return {name: asdict(estimate) for name, estimate in self._asdict().items()}


def _sum(estimates: list[Estimate]) -> Estimate:
    known = [each.latency_ms for each in estimates if each.latency_ms is not None]
    if len(known) == len(estimates):
        return Estimate(sum(known))
    if not any(known):
        return Estimate(None, "no operator has this time")
    return Estimate(sum(known), f"the sum of {len(known):,} of {len(estimates):,} operators", is_partial=True)
