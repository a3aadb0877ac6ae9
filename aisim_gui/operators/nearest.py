"""Estimating an operator on a system without its table, from the efficiency that measured systems reach."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from aisim_gui.operators.cost import Cost, SolParts
from aisim_gui.operators.evidence import Band
from aisim_gui.operators.formulas import is_across_tiers, speed_of_light
from aisim_gui.operators.tables.catalog import find_table_files
from aisim_gui.operators.tables.lookup import BEST_EFFICIENCY
from aisim_gui.operators.tables.measured import MeasuredTables
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.operators import GroupOperator, MlaBlock, Operator
from aisim_gui.spec.system import GpuSection, System, load_system

# A teacher whose sm_version is this far off has a quarter of the weight of one of the same generation.
_SM_VERSIONS_APART = 2
# For a file that gives none: halfway between Hopper and Blackwell.
_USUAL_SM_VERSION = 95
# A small kernel cannot fill a GPU. Up to this many times the least start-up, its time over SOL follows no peak rate.
_FIXED_START_UPS = 3.0
# The band's half-width in natural logarithms: the least, and what each unit of distance adds.
_LEAST_SPREAD, _SPREAD_PER_DISTANCE, _WIDEST_SPREAD = 0.15, 0.2, 0.5
_RULE_KEYS = ("mem_bw_empirical_scaling_factor", "mem_empirical_constant_latency")


@dataclass(frozen=True)
class _Teacher:
    name: str
    system: System

    @cached_property
    def tables(self) -> MeasuredTables:
        return MeasuredTables(self.system.measured_on, find_table_files(self.system))


class NearestSystems:
    """`among` names the bundled systems to learn from, by default all."""

    def __init__(self, system: System, among: Iterable[str] | None = None) -> None:
        self._system = system
        self._names = tuple(bundled("system") if among is None else among)

    @cached_property
    def gpu(self) -> GpuSection:
        """The system's GPU, with the nearest system's rules of thumb where its file gives none."""
        own = self._system.gpu
        if not (unset := [key for key in _RULE_KEYS if key not in own.model_fields_set]) or not self._names:
            return own
        likest = max(map(_teacher, self._names), key=self._weight).system.gpu
        return own.model_copy(update={key: getattr(likest, key) for key in unset})

    @cached_property
    def usual_band(self) -> Band:
        """For an estimate that has no evidence of its own."""
        return Band(math.exp(-self._spread(self._ranked)), math.exp(self._spread(self._ranked)))

    def estimate(self, operator: Operator, sol: SolParts) -> Cost | None:
        """A weighted geometric mean of what the measured systems' times come to with this system's figures."""
        able = [(distance, teacher) for distance, teacher in self._ranked if _can_teach(teacher.system, operator)]
        if not (lessons := list(self._lessons(able, operator, sol))):
            return None
        whole = sum(self._weight(teacher) for teacher, _ in lessons)
        shares = [(self._weight(teacher) / whole, teacher, cost) for teacher, cost in lessons]
        shares.sort(key=lambda each: (-each[0], each[1].name))
        mean = sum(share * math.log(cost.latency_ms) for share, _, cost in shares)
        variance = sum(share * (math.log(cost.latency_ms) - mean) ** 2 for share, _, cost in shares)
        spread = math.hypot(self._spread(able), 1.645 * math.sqrt(variance))
        light_ms = max(sol.math_ms, sol.mem_ms)
        latency_ms = max(math.exp(mean), light_ms)
        names = ", ".join(f"{teacher.name} ({share:.0%})" for share, teacher, _ in shares if share >= 0.005)
        return Cost(
            latency_ms,
            source="empirical",
            basis="learnt",
            notes=(f"efficiency of {names}",),
            band=Band(max(math.exp(-spread), light_ms / latency_ms), math.exp(spread)),
            start_up_ms=min(latency_ms, sum(share * cost.start_up_ms for share, _, cost in shares)),
        )

    @cached_property
    def _ranked(self) -> list[tuple[float, _Teacher]]:
        teachers = map(_teacher, self._names)
        apart = ((_distance(self._system.gpu, teacher.system.measured_on.gpu), teacher) for teacher in teachers)
        return sorted(apart, key=lambda pair: pair[0])

    def _weight(self, teacher: _Teacher) -> float:
        """By generation alone. Were it to follow a rate, raising that could bring in a less efficient teacher."""
        own, theirs = (each.gpu.sm_version or _USUAL_SM_VERSION for each in (self._system, teacher.system))
        return 1 / (_SM_VERSIONS_APART + abs(own - theirs)) ** 2

    def _lessons(
        self, teachers: list[tuple[float, _Teacher]], operator: Operator, sol: SolParts
    ) -> Iterator[tuple[_Teacher, Cost]]:
        for _, teacher in teachers:
            tables = teacher.tables
            cost = tables.own_slice(operator) or tables.stand_in(operator)
            if cost := cost or (None if isinstance(operator, MlaBlock) else tables.similar_slice(operator)):
                yield teacher, self._carried_over(cost, operator, tables.system, sol)

    def _carried_over(self, cost: Cost, operator: Operator, theirs: System, sol: SolParts) -> Cost:
        their_sol_ms, mem_ms, slowness = speed_of_light(theirs, operator).latency_ms, sol.mem_ms, 1.0
        if not operator.communicates:
            # A file that gives rules of thumb of its own says how its kernels differ from theirs.
            mem_ms *= theirs.gpu.mem_bw_empirical_scaling_factor / self.gpu.mem_bw_empirical_scaling_factor
            slowness = self.gpu.mem_empirical_constant_latency / theirs.gpu.mem_empirical_constant_latency
        fixed_ms = max(0.0, min(_FIXED_START_UPS * cost.start_up_ms, cost.latency_ms - their_sol_ms / BEST_EFFICIENCY))
        busy_ms = (cost.latency_ms - fixed_ms) * max(sol.math_ms, mem_ms) / their_sol_ms
        return Cost(fixed_ms * slowness + busy_ms, start_up_ms=cost.start_up_ms * slowness)

    @staticmethod
    def _spread(ranked: list[tuple[float, _Teacher]]) -> float:
        return min(_LEAST_SPREAD + _SPREAD_PER_DISTANCE * ranked[0][0], _WIDEST_SPREAD) if ranked else _WIDEST_SPREAD


@cache
def _teacher(name: str) -> _Teacher:
    return _Teacher(name, load_system(bundled("system")[name]))


def _can_teach(system: System, operator: Operator) -> bool:
    if isinstance(operator, GroupOperator) and is_across_tiers(system, operator):
        return False
    try:
        speed_of_light(system.measured_on, operator)
    except InputError:
        return False
    return True


def _distance(own: GpuSection, other: GpuSection) -> float:
    """How far apart two GPUs are in memory bandwidth and in FLOPS, in natural logarithms."""
    pairs = (own.mem_bw, other.mem_bw), (own.bfloat16_tc_flops, other.bfloat16_tc_flops)
    return math.hypot(*(math.log(mine / theirs) for mine, theirs in pairs if mine and theirs and 0 < mine < math.inf))
