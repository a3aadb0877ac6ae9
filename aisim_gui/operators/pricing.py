"""Pricing operators on a system in one of the four modes."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Self

from aisim_gui.operators.breakdown import Breakdown, PricedOperator
from aisim_gui.operators.cost import Cost, SolParts, Source, total
from aisim_gui.operators.evidence import Row
from aisim_gui.operators.formulas import rule_of_thumb, speed_of_light
from aisim_gui.operators.layouts import LAYOUTS
from aisim_gui.operators.measured import Measurements
from aisim_gui.spec.errors import InputError, Problem, Problems, quoted, suggestion
from aisim_gui.spec.operators import MlaBlock, Operator, OperatorEntry
from aisim_gui.spec.record import Record
from aisim_gui.spec.step_settings import MODES, Mode, PricingSettings
from aisim_gui.spec.system import System, load_system, with_figures


class Pricer:
    """Prices operators on one system. `backend` and `version` choose among the tables in its `data_dir`.

    `measurements` are files of the user's own, whose rows win over the system's.
    """

    def __init__(
        self,
        system: System,
        mode: Mode = "hybrid",
        backend: str | None = None,
        version: str | None = None,
        measurements: Iterable[Path] = (),
    ) -> None:
        if mode not in MODES:
            raise InputError(Problem("", 0, "mode", f"unknown mode {quoted(mode)}" + suggestion(mode, MODES)))
        self.system = system
        self.mode = mode
        self._measurements = Measurements(system.unedited or system, backend, version, measurements)

    @classmethod
    def of(cls, settings: PricingSettings, system: System | None = None) -> Self:
        """`system` takes the place of the settings' file and overrides."""
        system = system or with_figures(load_system(settings.system), settings.overrides)
        return cls(system, settings.mode, settings.backend, settings.backend_version, settings.measurements)

    def price(self, operator: Operator, written: Record | None = None) -> Cost:
        """One run. Raises InputError for missing FLOPS, a damaged table, or in silicon mode a missing slice."""
        light = speed_of_light(self.system, operator)
        if self.mode == "sol" or light.is_neutral:
            return light
        sol = light.sol or SolParts(0.0, 0.0)
        cost = self._from_tables(operator, written) if operator.op in LAYOUTS else None
        if cost is None and isinstance(operator, MlaBlock):
            parts = {name: self.price(part, written) for name, part in operator.parts().items()}
            notes = (f"{name} {part.basis_in_full}" for name, part in parts.items())
            cost = replace(total(parts.values()), notes=("the sum of its kernels", *notes))
        return replace(cost, sol=sol) if cost else rule_of_thumb(self.system, operator, sol)

    def price_all(self, entries: Iterable[OperatorEntry]) -> Breakdown:
        """Raises InputError with the problems of all the entries."""
        priced, problems = [], Problems()
        for entry in entries:
            with problems.gathered():
                cost = self.price(entry.operator, entry.written) * entry.count
                priced.append(PricedOperator(entry.name, entry.operator, entry.count, cost, entry.placement))
        problems.raise_if_any()
        return Breakdown(tuple(priced))

    def measured_around(self, operator: Operator) -> dict[str, tuple[Row, ...]]:
        """For a plot: axis -> the measured line along it that passes nearest. Empty without the operator's slice."""
        return self._measurements.around(operator) if operator.op in LAYOUTS else {}

    def _from_tables(self, operator: Operator, written: Record | None) -> Cost | None:
        if (unedited := self.system.unedited) is None:
            return self._as_measured(operator, written)
        try:
            measured_sol_ms = speed_of_light(unedited, operator).latency_ms
        except InputError:  # the edit gave it a kind of arithmetic that the measured GPU lacks
            if self.mode == "silicon":
                raise
            return None
        if (cost := self._as_measured(operator, written)) is None:
            return None
        ratio = speed_of_light(self.system, operator).latency_ms / measured_sol_ms
        notes = (*cost.notes, f"rescaled from the unedited system by {ratio:.3g}, the ratio of SOL times")
        source: Source = "empirical" if cost.source == "empirical" else "estimated"
        return replace(cost * ratio, source=source, notes=notes, band=None)

    def _as_measured(self, operator: Operator, written: Record | None) -> Cost | None:
        if cost := self._measurements.own_slice(operator):
            return replace(cost, source="empirical", energy_wms=0.0) if self.mode == "empirical" else cost
        if (cost := self._measurements.stand_in(operator)) or isinstance(operator, MlaBlock):
            return cost
        if self.mode != "silicon":
            return self._measurements.similar_slice(operator)
        cause = f"silicon mode needs measurements, but {self._measurements.what_is_missing(operator)}"
        place, key = (written, "op") if written else (self.system.written, "data_dir")
        raise place.error(key, f"{cause}; hybrid mode gives an estimate")
