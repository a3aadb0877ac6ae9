"""An operator's times from a system: at the speed of light, from its tables alone, and without its tables."""

from functools import cached_property

from aisim_gui.operators.cost import Cost
from aisim_gui.operators.formulas import speed_of_light
from aisim_gui.operators.pricing import Pricer
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.four_times import Estimate
from aisim_gui.spec.operators import Operator


class Estimates:
    """Each method times one run of an operator, whatever the pricer's mode."""

    def __init__(self, pricer: Pricer) -> None:
        self._pricer, self._silicon = pricer, pricer.in_mode("silicon")

    def sol(self, operator: Operator) -> Estimate:
        try:
            return Estimate(speed_of_light(self._pricer.system, operator).latency_ms, "at peak rates")
        except InputError as error:
            return Estimate.refused(error)

    def table(self, operator: Operator) -> Estimate:
        try:
            cost = self._silicon.price(operator)
        except InputError:
            cost = None
        if cost and (cost.is_neutral or cost.source != "empirical"):
            return _estimate(cost)
        return Estimate(None, f"{self._pricer.system.name} has no measurement of it")

    def empirical(self, operator: Operator) -> Estimate:
        try:
            return _estimate(self._without_tables.price(operator))
        except InputError as error:
            return Estimate.refused(error)

    @cached_property
    def _without_tables(self) -> Pricer:
        return self._pricer.without_tables()


def _estimate(cost: Cost) -> Estimate:
    return Estimate(cost.latency_ms, cost.basis_in_full)
