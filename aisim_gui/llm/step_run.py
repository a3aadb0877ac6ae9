"""Which transactions belong to which operator of a model step, and how long each operator took in a run."""

from collections.abc import Mapping
from dataclasses import dataclass

from aisim_gui.engine.trace import Transactions
from aisim_gui.spec.workload.workload import Workload

_NS_PER_MS = 1e6


@dataclass(frozen=True)
class StepOperator:
    """One operator of a step. Its times cover all `count` runs, and `runs` has the ids for each simulated run."""

    name: str
    count: int
    sol_ms: float
    table_ms: float
    source: str
    runs: tuple[tuple[str, ...], ...]
    band: tuple[float, float] | None = None  # factors of `table_ms`
    bound: str = ""

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(name for run in self.runs for name in run)


@dataclass(frozen=True)
class StepTimes:
    """The simulated times. An operator whose transactions were all removed has None. Overlap makes `total_ms` less than
    the sum.
    """

    operators_ms: tuple[float | None, ...]
    total_ms: float


@dataclass(frozen=True)
class StepRun:
    """A model step as it was turned into a workload. `priced_on` names the system that gave the SOL and table times."""

    title: str
    priced_on: str
    operators: tuple[StepOperator, ...]
    layers_run: int
    layers: int
    warnings: tuple[str, ...]
    background: Workload | None

    @property
    def table_range_ms(self) -> tuple[float, float] | None:
        """The likely range of a measurement of the whole step, if every operator has an error band."""
        ends = [(each.table_ms * each.band[0], each.table_ms * each.band[1]) for each in self.operators if each.band]
        if len(ends) < len(self.operators):
            return None
        return sum(low for low, _ in ends), sum(high for _, high in ends)

    @property
    def remark(self) -> str:
        remarks = []
        if self.layers_run < self.layers:
            remarks.append(f"{self.layers_run} of {self.layers} layers run, and the times are scaled")
        if any(each.bound == "link" and each.sol_ms > each.table_ms for each in self.operators):
            remarks.append("SOL takes every byte of a collective over the slowest tier, and a real one need not")
        return "; ".join(remarks)

    def times(self, table: Transactions, row_of: Mapping[str, int]) -> StepTimes:
        """Time each operator in a trace.

        A run lasts from its first start to its last end, including waits. Runs that were not simulated take the mean
        time.
        """
        scaled_ms: list[float | None] = []
        start_ns, total_ns, ran_ns, every = table.start_ns, table.total_ns, 0.0, []

        def span_ns(rows: list[int]) -> float:
            return float((start_ns[rows] + total_ns[rows]).max() - start_ns[rows].min()) if rows else 0.0

        for operator in self.operators:
            runs = [rows for run in operator.runs if (rows := [row_of[name] for name in run if name in row_of])]
            own_ns = sum(map(span_ns, runs))
            scaled_ms.append(own_ns * operator.count / len(operator.runs) / _NS_PER_MS if runs else None)
            ran_ns += own_ns
            every += [row for rows in runs for row in rows]
        return StepTimes(tuple(scaled_ms), sum(filter(None, scaled_ms)) * span_ns(every) / ran_ns if ran_ns else 0.0)
