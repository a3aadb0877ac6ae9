"""Which transactions belong to which operator of a model step, and how long each operator took in a run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aisim_gui.engine.trace import Trace, Transactions
from aisim_gui.spec.four_times import Estimate, FourTimes
from aisim_gui.spec.workload.workload import Workload

_NS_PER_MS = 1e6


@dataclass(frozen=True)
class StepOperator:
    """One operator of a step. Its times cover all `count` runs, and `runs` has the ids for each simulated run.

    `table_ms` is its price. On a die that is an estimate, and `silicon_ms` comes from the real GPU's table.
    """

    name: str
    count: int
    sol_ms: float
    table_ms: float
    source: str
    runs: tuple[tuple[str, ...], ...]
    band: tuple[float, float] | None = None  # factors of `table_ms`
    bound: str = ""
    silicon_ms: float | None = None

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
    """A model step as it was turned into a workload. `priced_on` names the system that gave the SOL and table times.

    If the step ran on a bundled die, `measured_on` names the system that has that die.
    """

    title: str
    priced_on: str
    operators: tuple[StepOperator, ...]
    layers_run: int
    layers: int
    warnings: tuple[str, ...]
    background: Workload | None
    is_on_die: bool = False
    measured_on: str = ""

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
        if self.measured_on:
            remarks.append(f"the table is of the real {self.measured_on}, and does not follow edits")
        if any(each.bound == "link" and each.sol_ms > each.table_ms for each in self.operators):
            remarks.append("SOL takes every byte of a collective over the slowest tier, and a real one need not")
        return "; ".join(remarks)

    def four_times(self, times: StepTimes) -> tuple[list[FourTimes], FourTimes]:
        """Return the four times of each operator of a step on a die, and those of the whole step."""
        gpu = self.measured_on
        lack = f"{gpu} has no measurement of it" if gpu else "no table is of these PEs"
        operators = [
            FourTimes(
                Estimate(operator.sol_ms, "at the chip's peak rates"),
                Estimate(operator.silicon_ms, f"measured on {gpu}" if operator.silicon_ms else lack),
                Estimate(operator.table_ms, "estimated from the chip's rates"),
                Estimate(simulated_ms, "its transactions were removed" if simulated_ms is None else "as it ran"),
            )
            for operator, simulated_ms in zip(self.operators, times.operators_ms, strict=True)
        ]
        return operators, FourTimes.total(operators)._replace(simulated=Estimate(times.total_ms))

    def as_json(self, topology: str, times: StepTimes) -> dict[str, Any]:
        operators = [
            {key: getattr(operator, key) for key in ("name", "count", "sol_ms", "table_ms", "source")}
            | {"band": _band_json(operator.band), "bound": operator.bound or None}
            | {"simulated_ms": simulated_ms, "transactions": operator.ids}
            for operator, simulated_ms in zip(self.operators, times.operators_ms, strict=True)
        ]
        totals: dict[str, Any] = {
            key: sum(getattr(operator, key) for operator in self.operators) for key in ("sol_ms", "table_ms")
        }
        if self.is_on_die:
            own, whole = self.four_times(times)
            operators = [operator | {"times": each.as_json()} for operator, each in zip(operators, own, strict=True)]
            totals["times"] = whole.as_json()
        ends_ms = self.table_range_ms
        totals["band"] = _band_json(ends_ms and (ends_ms[0] / totals["table_ms"], ends_ms[1] / totals["table_ms"]))
        about = {
            "topology": topology,
            "priced_on": self.priced_on,
            "layers": self.layers,
            "layers_run": self.layers_run,
        }
        return (
            about | totals | {"simulated_ms": times.total_ms, "warnings": list(self.warnings), "operators": operators}
        )

    def whole(self, trace: Trace) -> tuple[float, float | None]:
        """Scale a run's makespan in ns, and its energy in pJ, to include the layers that did not run."""
        row_of = {name: row for row, name in enumerate(trace.transactions.id)}
        makespan_ns = max(trace.makespan_ns, self.times(trace.transactions, row_of).total_ms * _NS_PER_MS)
        if (energy := trace.energy) is None:
            return makespan_ns, None
        skipped_pj = sum(
            energy.transaction_pj.item(row_of[name]) * (operator.count / len(operator.runs) - 1)
            for operator in self.operators
            for name in operator.ids
            if name in row_of
        )
        return makespan_ns, energy.total_pj + skipped_pj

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


def _band_json(band: tuple[float, float] | None) -> dict[str, float] | None:
    return {"low": band[0], "high": band[1]} if band else None
