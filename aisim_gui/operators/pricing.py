"""Pricing operators on a system in one of the four modes, and what a list of prices adds up to."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from aisim_gui.operators.cost import BASES, SOURCES, Basis, Cost, SolParts, Source, total
from aisim_gui.operators.evidence import Row
from aisim_gui.operators.formulas import rule_of_thumb, speed_of_light
from aisim_gui.operators.measured import Measurements
from aisim_gui.operators.tables import LAYOUTS
from aisim_gui.spec.errors import InputError, Problem, Problems, quoted, suggestion
from aisim_gui.spec.operators import MODES, Mode, Operator, OperatorEntry
from aisim_gui.spec.record import Record
from aisim_gui.spec.system import System


@dataclass(frozen=True, slots=True)
class PricedOperator:
    """`cost` covers all `count` runs."""

    name: str
    operator: Operator
    count: int
    cost: Cost

    def as_json(self) -> dict[str, object]:
        cost = self.cost
        return {
            "name": self.name,
            "op": self.operator.op,
            "params": self.operator.model_dump(exclude={"op"}),
            "count": self.count,
            "latency_ms": cost.latency_ms,
            "energy_wms": cost.energy_wms,
            "source": cost.source,
            "basis": cost.basis,
            "notes": list(cost.notes),
            "band": asdict(cost.band) if cost.band else None,
            "rows": [
                dict(zip(cost.axes, row.point, strict=True), latency_ms=row.latency_ms, weight=row.weight)
                for row in cost.rows
            ],
            "sol": asdict(cost.sol) if cost.sol else None,
            "fallbacks": [asdict(fallback) for fallback in cost.fallbacks],
        }


@dataclass(frozen=True)
class Breakdown:
    """Operators that run one after another."""

    operators: tuple[PricedOperator, ...]

    @cached_property
    def total(self) -> Cost:
        return total(priced.cost for priced in self.operators)

    @property
    def energy_is_complete(self) -> bool:
        """If not, the total's energy leaves out operators whose power is unknown."""
        return all(priced.cost.energy_wms > 0 or priced.cost.is_neutral for priced in self.operators)

    def share_by_source(self) -> dict[Source, float]:
        """Fractions of the total latency, for the sources that have any."""
        shares = {source: self._share(p for p in self.operators if p.cost.source == source) for source in SOURCES}
        return {source: share for source, share in shares.items() if share}

    def share_by_basis(self) -> dict[Basis, float]:
        shares = {basis: self._share(p for p in self.operators if p.cost.basis == basis) for basis in BASES}
        return {basis: share for basis, share in shares.items() if share}

    def as_json(self) -> dict[str, object]:
        return {
            "latency_ms": self.total.latency_ms,
            "energy_wms": self.total.energy_wms,
            "source": self.total.source,
            "operators": [priced.as_json() for priced in self.operators],
        }

    def _share(self, operators: Iterable[PricedOperator]) -> float:
        latency_ms = sum(priced.cost.latency_ms for priced in operators)
        return latency_ms / self.total.latency_ms if latency_ms else 0.0


class Pricer:
    """Prices operators on one system. `backend` and `version` choose among the tables in its `data_dir`."""

    def __init__(
        self, system: System, mode: Mode = "hybrid", backend: str | None = None, version: str | None = None
    ) -> None:
        if mode not in MODES:
            raise InputError(Problem("", 0, "mode", f"unknown mode {quoted(mode)}" + suggestion(mode, MODES)))
        self.system = system
        self.mode = mode
        self._measurements = Measurements(system, backend, version)

    def price(self, operator: Operator, written: Record | None = None) -> Cost:
        """One run. Raises InputError for missing FLOPS, a damaged table, or in silicon mode a missing slice."""
        light = speed_of_light(self.system, operator)
        if self.mode == "sol" or light.is_neutral:
            return light
        sol = light.sol or SolParts(0.0, 0.0)
        cost = self._from_tables(operator, written) if operator.op in LAYOUTS else None
        return replace(cost, sol=sol) if cost else rule_of_thumb(self.system, operator, sol)

    def price_all(self, entries: Iterable[OperatorEntry]) -> Breakdown:
        """Raises InputError with the problems of all the entries."""
        priced, problems = [], Problems()
        for entry in entries:
            with problems.gathered():
                cost = self.price(entry.operator, entry.written) * entry.count
                priced.append(PricedOperator(entry.name, entry.operator, entry.count, cost))
        problems.raise_if_any()
        return Breakdown(tuple(priced))

    def measured_around(self, operator: Operator) -> dict[str, tuple[Row, ...]]:
        """For a plot: axis -> the measured line along it that passes nearest. Empty without the operator's slice."""
        return self._measurements.around(operator) if operator.op in LAYOUTS else {}

    def _from_tables(self, operator: Operator, written: Record | None) -> Cost | None:
        if cost := self._measurements.own_slice(operator):
            return replace(cost, source="empirical", energy_wms=0.0) if self.mode == "empirical" else cost
        if self.mode != "silicon":
            return self._measurements.similar_slice(operator)
        cause = f"silicon mode needs measurements, but {self._measurements.what_is_missing(operator)}"
        place, key = (written, "op") if written else (self.system.written, "data_dir")
        raise place.error(key, f"{cause}; hybrid mode gives an estimate")
