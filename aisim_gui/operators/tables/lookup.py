"""Looking up one operator in one grid, with the rules for how its latency grows between and beyond the rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from aisim_gui.operators.evidence import Point
from aisim_gui.operators.formulas import speed_of_light
from aisim_gui.operators.interpolation.grid import Grid, LookupResult
from aisim_gui.operators.tables.layouts import LAYOUTS
from aisim_gui.spec.operators import (
    ContextAttention,
    ContextDsaBlock,
    ContextMla,
    ContextMlaBlock,
    GroupOperator,
    MoeExchange,
    Operator,
)
from aisim_gui.spec.system import System

_PREFILLS = (ContextAttention, ContextDsaBlock, ContextMla, ContextMlaBlock)
# Over the measured lengths, prefill attention takes between linear and quadratic time.
_PREFILL_LENGTH_POWER = 1.5
_NEGLIGIBLE_WORK_MS = 0.01
# The share of a peak rate that the best kernels reach.
BEST_EFFICIENCY = 0.9


@dataclass(frozen=True)
class Lookup:
    """One operator's lookup in one grid. It implements the `Scaling` protocol for that grid."""

    system: System
    operator: Operator
    grid: Grid

    @cached_property
    def _axes(self) -> tuple[str, ...]:
        return tuple(LAYOUTS[self.operator.op][0].axes)

    @cached_property
    def _start_up_row(self) -> int:
        """The row that shows the start-up time.

        That time depends on a collective's GPU count, but not on a kernel's size.
        """
        operator = self.operator
        return self.grid.smallest_row(operator.gpus) if isinstance(operator, GroupOperator) else self.grid.fastest_row

    @cached_property
    def _measured_start_up_ms(self) -> float:
        grid, row = self.grid, self._start_up_row
        work_ms = self.sol_ms(tuple(grid.axes[:, row].tolist()))
        is_minimal = work_ms <= _NEGLIGIBLE_WORK_MS or 1 in grid.axes[:, row]
        return float(grid.latency_ms[row]) - work_ms / BEST_EFFICIENCY if is_minimal else 0.0

    def reading(self, with_band: bool = True) -> LookupResult:
        operator = self.operator
        if not (isinstance(operator, _PREFILLS) and operator.prefix):
            return self.grid.read(tuple(getattr(operator, axis) for axis in self._axes), self, with_band)
        # Tables have no rows with a prefix, so take the new tokens' share of a prefill of the whole length.
        whole = operator.model_copy(update={"seq": operator.prefix + operator.seq, "prefix": 0})
        reading, whole_ms = replace(self, operator=whole).reading(with_band=False), sol_ms_of(self.system, whole)
        latency_ms = self.rescaled_ms(reading.latency_ms, whole_ms, sol_ms_of(self.system, operator) / whole_ms)
        return replace(reading, latency_ms=latency_ms, basis="extrapolated", band=None)

    def start_up_ms(self, latency_ms: float) -> float:
        """Return the fixed part of a latency.

        It is 0 unless the grid has a row with very little work or a size of 1.
        """
        return max(0.0, min(self._measured_start_up_ms, latency_ms - sol_ms_of(self.system, self.operator)))

    def rescaled_ms(self, latency_ms: float, sol_ms: float, growth: float) -> float:
        """Return a latency after its work is multiplied by `growth`. The start-up part stays the same."""
        fixed_ms = max(0.0, min(float(self.grid.latency_ms[self._start_up_row]), latency_ms - sol_ms))
        return fixed_ms + (latency_ms - fixed_ms) * growth

    def sol_ms(self, point: Point) -> float:
        update = dict(zip(self._axes, point, strict=True))
        if has_one_kv_head_per_head(self.operator):
            update["kv_heads"] = update["heads"]
        return sol_ms_of(self.system, self.operator.model_copy(update=update))

    def least_ms(self, point: Point) -> float:
        # The speed of light assumes a ring. A switch that reduces halves the bytes that an all-reduce sends.
        return self.sol_ms(point) / (2 if _is_all_reduce(self.operator) else 1)

    def is_size(self, axis: int) -> bool:
        return self._axes[axis] != "gpus"

    def position(self, axis: int, value: int) -> float:
        is_prefill_length = isinstance(self.operator, _PREFILLS) and self._axes[axis] == "seq"
        return math.pow(value, _PREFILL_LENGTH_POWER) if is_prefill_length else value

    def beyond_ms(self, edge_ms: float, edge: Point, point: Point, axis: int) -> float:
        edge_sol_ms = self.sol_ms(edge)
        if edge_sol_ms == 0:  # a row for a group of one GPU, which sends nothing
            return edge_ms + self.sol_ms(point)
        growth = self.sol_ms(point) / edge_sol_ms
        if point[axis] < edge[axis]:
            return self.rescaled_ms(edge_ms, edge_sol_ms, growth)
        if isinstance(self.operator, MoeExchange):
            # The measured rows may be almost all start-up time, which does not grow with more tokens.
            start_up_ms = max(0.0, min(self._measured_start_up_ms, edge_ms - edge_sol_ms / BEST_EFFICIENCY))
            return start_up_ms + (edge_ms - start_up_ms) * growth
        return edge_ms * growth


def sol_ms_of(system: System, operator: Operator) -> float:
    return speed_of_light(system, operator).latency_ms


def _is_all_reduce(operator: Operator) -> bool:
    return isinstance(operator, GroupOperator) and operator.collective == "all_reduce"


def has_one_kv_head_per_head(operator: Operator) -> bool:
    return hasattr(operator, "heads") and hasattr(operator, "kv_heads") and operator.kv_heads == operator.heads


class OverheadScaling:
    """The `Scaling` of a quantisation overhead, which has no operator. Below the rows, its latency stays constant."""

    def sol_ms(self, point: Point) -> float:
        return 0.0

    least_ms = sol_ms

    def position(self, axis: int, value: int) -> float:
        return value

    def beyond_ms(self, edge_ms: float, edge: Point, point: Point, axis: int) -> float:
        return edge_ms * max(point[axis] / edge[axis], 1)

    def is_size(self, axis: int) -> bool:
        return False
