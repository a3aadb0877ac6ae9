"""Estimating an operator that has no table, from the efficiency that the bundled, measured systems reach."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from aisim_gui.operators.cost import Cost, SolParts
from aisim_gui.operators.evidence import Band
from aisim_gui.operators.formulas import is_across_tiers, speed_of_light
from aisim_gui.operators.tables.catalog import BACKENDS, find_table_files
from aisim_gui.operators.tables.lookup import BEST_EFFICIENCY
from aisim_gui.operators.tables.measured import MeasuredTables, can_borrow
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.operators import GroupOperator, Operator
from aisim_gui.spec.system import System, load_system
from aisim_gui.spec.system_sections import GpuSection

# A reference system whose sm_version differs by this much has a quarter of the weight of an exact match.
_SM_VERSION_SCALE = 2
# Assumed when a system file gives no sm_version: halfway between Hopper and Blackwell.
_DEFAULT_SM_VERSION = 95
# A small kernel cannot fill a GPU. Its time above SOL, up to this many start-up times, does not scale with peak rates.
_FIXED_START_UPS = 3.0
# The band's half-width, in natural logarithms: its minimum, its growth per unit of `_distance`, and its maximum.
_MIN_SPREAD, _SPREAD_PER_DISTANCE, _MAX_SPREAD = 0.15, 0.2, 0.5
_RULE_KEYS = ("mem_bw_empirical_scaling_factor", "mem_empirical_constant_latency")


@dataclass(frozen=True)
class _Reference:
    """A bundled system whose measurements serve as a reference."""

    name: str
    system: System
    _tables: dict[str, MeasuredTables] = field(default_factory=dict, compare=False)

    def tables(self, backend: str, op: str) -> MeasuredTables:
        """Return the backend's tables if it measured this operator, and otherwise the default backend's."""
        if backend not in self._tables:
            self._tables[backend] = MeasuredTables(self.system.measured_on, find_table_files(self.system, backend))
        own = self._tables[backend]
        return own if own.has_file_for(op) or backend == BACKENDS[0] else self.tables(BACKENDS[0], op)


class NearestSystems:
    """The reference systems from which one system's operators are estimated.

    `among` names them (default: all bundled).
    """

    def __init__(self, system: System, among: Iterable[str] | None = None, backend: str = BACKENDS[0]) -> None:
        self._system = system
        self._backend = backend if backend in BACKENDS else BACKENDS[0]
        self._names = tuple(bundled("system") if among is None else among)

    @cached_property
    def gpu(self) -> GpuSection:
        """The system's GPU, with any missing rule-of-thumb parameters taken from the nearest reference system."""
        own = self._system.gpu
        if not (unset := [key for key in _RULE_KEYS if key not in own.model_fields_set]) or not self._names:
            return own
        nearest = max(map(_reference, self._names), key=self._weight).system.gpu
        return own.model_copy(update={key: getattr(nearest, key) for key in unset})

    @cached_property
    def default_band(self) -> Band:
        """The band for an estimate that has no evidence of its own."""
        return Band(math.exp(-self._spread(self._ranked)), math.exp(self._spread(self._ranked)))

    def estimate(self, operator: Operator, sol: SolParts) -> Cost | None:
        """Scale each reference system's time to this system, and return the weighted geometric mean."""
        usable = [
            (distance, reference)
            for distance, reference in self._ranked
            if _can_estimate_from(reference.system, operator)
        ]
        if not (costs := list(self._scaled_costs(usable, operator, sol))):
            return None
        total_weight = sum(self._weight(reference) for reference, _ in costs)
        shares = [(self._weight(reference) / total_weight, reference, cost) for reference, cost in costs]
        shares.sort(key=lambda each: (-each[0], each[1].name))
        mean = sum(share * math.log(cost.latency_ms) for share, _, cost in shares)
        variance = sum(share * (math.log(cost.latency_ms) - mean) ** 2 for share, _, cost in shares)
        spread = math.hypot(self._spread(usable), 1.645 * math.sqrt(variance))
        sol_ms = max(sol.math_ms, sol.mem_ms)
        latency_ms = max(math.exp(mean), sol_ms)
        names = ", ".join(f"{reference.name} ({share:.0%})" for share, reference, _ in shares if share >= 0.005)
        return Cost(
            latency_ms,
            source="empirical",
            basis="learnt",
            notes=(f"efficiency of {names}",),
            band=Band(max(math.exp(-spread), sol_ms / latency_ms), math.exp(spread)),
            start_up_ms=min(latency_ms, sum(share * cost.start_up_ms for share, _, cost in shares)),
        )

    @cached_property
    def _ranked(self) -> list[tuple[float, _Reference]]:
        references = map(_reference, self._names)
        distances = (
            (_distance(self._system.gpu, reference.system.measured_on.gpu), reference) for reference in references
        )
        return sorted(distances, key=lambda pair: pair[0])

    def _weight(self, reference: _Reference) -> float:
        """Weigh a reference system by its GPU generation alone.

        If the weight followed a rate, raising that rate could favour a less efficient reference and slow the estimate.
        """
        own, theirs = (each.gpu.sm_version or _DEFAULT_SM_VERSION for each in (self._system, reference.system))
        return 1 / (_SM_VERSION_SCALE + abs(own - theirs)) ** 2

    def _scaled_costs(
        self, references: list[tuple[float, _Reference]], operator: Operator, sol: SolParts
    ) -> Iterator[tuple[_Reference, Cost]]:
        for _, reference in references:
            tables = reference.tables(self._backend, operator.op)
            cost = tables.own_slice(operator) or tables.stand_in(operator)
            if cost := cost or (tables.similar_slice(operator) if can_borrow(operator) else None):
                yield reference, self._scaled_cost(cost, operator, tables.system, sol)

    def _scaled_cost(self, cost: Cost, operator: Operator, theirs: System, sol: SolParts) -> Cost:
        their_sol_ms, mem_ms, slowness = speed_of_light(theirs, operator).latency_ms, sol.mem_ms, 1.0
        if not operator.communicates:
            # If the system file has its own rule-of-thumb parameters, scale by their ratio to the reference's.
            mem_ms *= theirs.gpu.mem_bw_empirical_scaling_factor / self.gpu.mem_bw_empirical_scaling_factor
            slowness = self.gpu.mem_empirical_constant_latency / theirs.gpu.mem_empirical_constant_latency
        fixed_ms = max(0.0, min(_FIXED_START_UPS * cost.start_up_ms, cost.latency_ms - their_sol_ms / BEST_EFFICIENCY))
        busy_ms = (cost.latency_ms - fixed_ms) * max(sol.math_ms, mem_ms) / their_sol_ms
        return Cost(fixed_ms * slowness + busy_ms, start_up_ms=cost.start_up_ms * slowness)

    @staticmethod
    def _spread(ranked: list[tuple[float, _Reference]]) -> float:
        return min(_MIN_SPREAD + _SPREAD_PER_DISTANCE * ranked[0][0], _MAX_SPREAD) if ranked else _MAX_SPREAD


@cache
def _reference(name: str) -> _Reference:
    return _Reference(name, load_system(bundled("system")[name]))


def _can_estimate_from(system: System, operator: Operator) -> bool:
    if isinstance(operator, GroupOperator) and is_across_tiers(system, operator):
        return False
    try:
        speed_of_light(system.measured_on, operator)
    except InputError:
        return False
    return True


def _distance(own: GpuSection, other: GpuSection) -> float:
    """Return the distance between two GPUs in the natural logarithms of memory bandwidth and FLOPS."""
    pairs = (own.mem_bw, other.mem_bw), (own.bfloat16_tc_flops, other.bfloat16_tc_flops)
    return math.hypot(*(math.log(mine / theirs) for mine, theirs in pairs if mine and theirs and 0 < mine < math.inf))
