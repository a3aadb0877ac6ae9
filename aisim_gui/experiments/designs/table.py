"""A table of designs against workloads, and the choice that it leads to."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from statistics import geometric_mean
from typing import Any, NamedTuple

from aisim_gui.experiments.designs.cell import Cell, Failure
from aisim_gui.fabric.costs.cost import Cost
from aisim_gui.spec.core.units import format_bandwidth, format_energy, significant

# Times within this share of each other are tied. A smaller difference does not show in three digits.
TIE = 1e-3

# The names of a design and a workload.
CellName = tuple[str, str]


class CostKind(NamedTuple):
    title: str
    meaning: str
    format: Callable[[float], str]


def _format_length(length_mm: float) -> str:
    unit, size_mm = ("km", 1e6) if length_mm >= 1e6 else ("m", 1e3) if length_mm >= 1e3 else ("mm", 1.0)
    return f"{significant(length_mm / size_mm)} {unit}"


ENERGY = "energy_pj"
# By the name of the field of `Cost`, or of `Cell` for the energy.
COST_KINDS = {
    "bisection_gbs": CostKind(
        "Bisection", "The least one-way bandwidth across a cut that halves the tiles or accelerators", format_bandwidth
    ),
    "ports": CostKind("Ports", "The ports of all the routers and switches", "{:,.0f}".format),
    "links": CostKind("Links", "The number of links. A two-way link counts once", "{:,.0f}".format),
    "wire_mm": CostKind("Wire", "The summed length of the links. A two-way link counts once", _format_length),
    ENERGY: CostKind("Energy", "The energy of a run. Over several workloads, it is the geometric mean", format_energy),
}
_COST_KEYS = tuple(each.name for each in fields(Cost))
_LAST_KEYS = "engine", ENERGY, "energy_is_partial"
_RUN_KEYS = *(each.name for each in fields(Cell) if each.name not in _LAST_KEYS), "over_bound"
CSV_COLUMNS = "design", "workload", *_RUN_KEYS, "best", "error", *_COST_KEYS, "overall_ns", "best_overall", *_LAST_KEYS


@dataclass(frozen=True)
class DesignTable:
    """A snapshot, in which `cells` and `costs` lack whatever has not finished.

    Where a method takes a workload, None stands for all the workloads together.
    """

    designs: tuple[str, ...] = ()
    workloads: tuple[str, ...] = ()
    cells: Mapping[CellName, Cell | Failure] = field(default_factory=dict)
    costs: Mapping[str, Cost | Failure] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return len(self.designs) * len(self.workloads)

    @property
    def is_complete(self) -> bool:
        return len(self.cells) == self.size and len(self.costs) == len(self.designs)

    @property
    def has_estimates(self) -> bool:
        return any(isinstance(cost, Cost) and cost.bisection_is_estimate for cost in self.costs.values())

    @property
    def has_partial_energy(self) -> bool:
        return any(self.energy_is_partial(design) for design in self.designs)

    @property
    def has_passing_failures(self) -> bool:
        return any(isinstance(each, Failure) and each.may_pass for each in (*self.cells.values(), *self.costs.values()))

    @cached_property
    def failures(self) -> dict[CellName, str]:
        cells = ((name, self.cells.get(name)) for name in self.cell_names())
        return {name: cell.error for name, cell in cells if isinstance(cell, Failure)}

    def designs_on(self, engine: str) -> list[str]:
        """List the designs that have a finished run on this engine."""
        cells = ((name[0], self.cells.get(name)) for name in self.cell_names())
        return list(dict.fromkeys(design for design, cell in cells if isinstance(cell, Cell) and cell.engine == engine))

    def cell_names(self) -> Iterator[CellName]:
        return ((design, workload) for design in self.designs for workload in self.workloads)

    @cached_property
    def counted_workloads(self) -> tuple[str, ...]:
        """The workloads that count overall: all but those that are empty, or that no design can run."""
        return tuple(workload for workload in self.workloads if any(self.times_ns(workload).values()))

    def times_ns(self, workload: str | None) -> dict[str, float]:
        """Return the makespan of each design that has one. Overall, that is the geometric mean."""
        return self._overall_ns if workload is None else self._makespans_ns[workload]

    def best(self, workload: str | None) -> tuple[str, ...]:
        """List the fastest designs. There are none until every rival has finished, or if there is no rival."""
        times_ns, workloads = self.times_ns(workload), self.workloads if workload is None else (workload,)
        is_settled = all((design, each) in self.cells for design in self.designs for each in workloads)
        if not (is_settled and len(self.designs) > 1 and any(times_ns.values())):
            return ()
        return tuple(design for design, time_ns in times_ns.items() if time_ns <= min(times_ns.values()) * (1 + TIE))

    def cost(self, design: str, kind: str, workload: str | None = None) -> float | None:
        """Return one of a design's costs, if it is known. A design whose links have no lengths has unknown wire."""
        if kind == ENERGY:
            cells = self._cells_of(design, workload)
            energies_pj = [cell.energy_pj for cell in cells if cell.energy_pj is not None]
            return _mean(energies_pj) if energies_pj else None
        amount = getattr(self.costs.get(design), kind, None)
        return None if kind == "wire_mm" and not amount else amount

    def energy_is_partial(self, design: str, workload: str | None = None) -> bool:
        return any(cell.energy_is_partial for cell in self._cells_of(design, workload))

    def cost_text(self, design: str, kind: str, workload: str | None = None) -> str:
        if not isinstance(cost := self.costs.get(design), Cost):
            return ""
        if (amount := self.cost(design, kind, workload)) is None:
            is_awaited = kind == ENERGY and any((design, each) not in self.cells for each in self.workloads)
            return "" if is_awaited else "n/a"
        if kind == ENERGY:
            return format_energy(amount, is_partial=self.energy_is_partial(design, workload))
        return "≈ " * (kind == "bisection_gbs" and cost.bisection_is_estimate) + COST_KINDS[kind].format(amount)

    def points(self, kind: str, workload: str | None) -> dict[str, tuple[float, float]]:
        """Return the cost and the time in ns of each design that has both."""
        times_ns = self.times_ns(workload)
        costs = ((design, self.cost(design, kind, workload), time_ns) for design, time_ns in times_ns.items())
        return {design: (cost, time_ns) for design, cost, time_ns in costs if cost is not None}

    def pareto_front(self, kind: str, workload: str | None) -> list[str]:
        """List, cheapest first, the designs that no other beats in cost or time without being worse in the other."""
        points = self.points(kind, workload)
        front = [name for name, own in points.items() if not any(_dominates(other, own) for other in points.values())]
        return sorted(front, key=points.__getitem__)

    def as_json(self) -> list[dict[str, Any]]:
        """List the designs, as `aisim compare --json` prints them."""
        fronts = {kind: self.pareto_front(kind, None) for kind in COST_KINDS}
        best = {workload: self.best(workload) for workload in (None, *self.workloads)}
        return [
            {
                "name": design,
                **(asdict(cost) if isinstance(cost := self.costs.get(design), Cost) else dict.fromkeys(_COST_KEYS)),
                "overall_ns": self._overall_ns.get(design),
                "overall_energy_pj": self.cost(design, ENERGY),
                "best": design in best[None],
                "pareto": [kind for kind, front in fronts.items() if design in front],
                "runs": [self._run_json(design, each, design in best[each]) for each in self.workloads],
            }
            for design in self.designs
        ]

    def csv_rows(self) -> Iterator[list[Any]]:
        """Yield a row of `CSV_COLUMNS` for each cell."""
        for design in self.as_json():
            for run in design["runs"]:
                values = design | run | {"design": design["name"], "best_overall": design["best"]}
                yield [values[column] for column in CSV_COLUMNS]

    def _cells_of(self, design: str, workload: str | None) -> list[Cell]:
        """List the runs behind a design's time, or none if it has no time."""
        workloads = self.counted_workloads if workload is None else (workload,)
        cells = (self.cells[design, each] for each in workloads if design in self.times_ns(workload))
        return [cell for cell in cells if isinstance(cell, Cell)]

    def _run_json(self, design: str, workload: str, is_best: bool) -> dict[str, Any]:
        cell = self.cells.get((design, workload))
        numbers = {key: getattr(cell, key) if isinstance(cell, Cell) else None for key in (*_RUN_KEYS, *_LAST_KEYS)}
        error = cell.error if isinstance(cell, Failure) else None
        return {"workload": workload, **numbers, "best": is_best, "error": error}

    @cached_property
    def _makespans_ns(self) -> dict[str, dict[str, float]]:
        by_workload: dict[str, dict[str, float]] = {workload: {} for workload in self.workloads}
        for design, workload in self.cell_names():
            if isinstance(cell := self.cells.get((design, workload)), Cell):
                by_workload[workload][design] = cell.makespan_ns
        return by_workload

    @cached_property
    def _overall_ns(self) -> dict[str, float]:
        overall_ns = {}
        for design in self.designs:
            times_ns = [self._makespans_ns[workload].get(design) for workload in self.counted_workloads]
            if times_ns and None not in times_ns and all((design, each) in self.cells for each in self.workloads):
                overall_ns[design] = geometric_mean(filter(None, times_ns)) if all(times_ns) else 0.0
        return overall_ns


def _mean(amounts: list[float]) -> float:
    """Return the geometric mean. A single amount stays exact, and a zero is left out as an empty workload is."""
    counted = [amount for amount in amounts if amount]
    return geometric_mean(counted) if len(counted) > 1 else sum(counted, 0.0)


def _dominates(point: tuple[float, float], other: tuple[float, float]) -> bool:
    (cost, time_ns), (other_cost, other_ns) = point, other
    if math.isclose(cost, other_cost):
        return time_ns * (1 + TIE) < other_ns
    return cost < other_cost and time_ns <= other_ns * (1 + TIE)
