"""Reading one operator from one grid: how its cost grows between the rows, and beyond them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from aisim_gui.operators.evidence import Point
from aisim_gui.operators.formulas import speed_of_light
from aisim_gui.operators.interpolation.grid import Grid, LookupResult
from aisim_gui.operators.tables.layouts import LAYOUTS
from aisim_gui.spec.operators import ContextAttention, ContextMla, ContextMlaBlock, GroupOperator, MoeExchange, Operator
from aisim_gui.spec.system import System

_PREFILLS = (ContextAttention, ContextMla, ContextMlaBlock)
# Prefill attention costs between linear and quadratic time in its length, over the lengths that are measured.
_PREFILL_LENGTH_POWER = 1.5
_LITTLE_WORK_MS = 0.01
# The share of a peak rate that the best kernels reach.
BEST_EFFICIENCY = 0.9


@dataclass(frozen=True)
class Lookup:
    """One operator on one grid. This is the grid's `Scaling`."""

    system: System
    operator: Operator
    grid: Grid

    @cached_property
    def _axes(self) -> tuple[str, ...]:
        return tuple(LAYOUTS[self.operator.op][0].axes)

    @cached_property
    def _idlest_row(self) -> int:
        """A larger group takes longer to start, whereas all sizes of a kernel start alike."""
        operator = self.operator
        return self.grid.smallest_row(operator.gpus) if isinstance(operator, GroupOperator) else self.grid.fastest_row

    @cached_property
    def _idle_ms(self) -> float:
        grid, row = self.grid, self._idlest_row
        work_ms = self.sol_ms(tuple(grid.axes[:, row].tolist()))
        is_least = work_ms <= _LITTLE_WORK_MS or 1 in grid.axes[:, row]
        return float(grid.latency_ms[row]) - work_ms / BEST_EFFICIENCY if is_least else 0.0

    def reading(self) -> LookupResult:
        operator = self.operator
        if not (isinstance(operator, _PREFILLS) and operator.prefix):
            return self.grid.read(tuple(getattr(operator, axis) for axis in self._axes), self)
        # Tables hold no prefixes: this is the new tokens' share of a prefill of the whole length.
        whole = operator.model_copy(update={"seq": operator.prefix + operator.seq, "prefix": 0})
        reading, whole_ms = replace(self, operator=whole).reading(), sol_ms_of(self.system, whole)
        latency_ms = self.rescaled_ms(reading.latency_ms, whole_ms, sol_ms_of(self.system, operator) / whole_ms)
        return replace(reading, latency_ms=latency_ms, basis="extrapolated", band=None)

    def start_up_ms(self, latency_ms: float) -> float:
        """The part of a reading that no work causes. It is 0 unless some row has little work, or one token."""
        return max(0.0, min(self._idle_ms, latency_ms - sol_ms_of(self.system, self.operator)))

    def rescaled_ms(self, latency_ms: float, sol_ms: float, growth: float) -> float:
        """A latency after its work has grown or shrunk. The start-up part of it does neither."""
        steady_ms = max(0.0, min(float(self.grid.latency_ms[self._idlest_row]), latency_ms - sol_ms))
        return steady_ms + (latency_ms - steady_ms) * growth

    def sol_ms(self, point: Point) -> float:
        update = dict(zip(self._axes, point, strict=True))
        if has_one_kv_head_per_head(self.operator):
            update["kv_heads"] = update["heads"]
        return sol_ms_of(self.system, self.operator.model_copy(update=update))

    def least_ms(self, point: Point) -> float:
        # The speed of light is a ring's. A switch that reduces halves what an all-reduce sends.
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
            # Its rows may all be start-up, which more tokens do not multiply.
            start_up_ms = max(0.0, min(self._idle_ms, edge_ms - edge_sol_ms / BEST_EFFICIENCY))
            return start_up_ms + (edge_ms - start_up_ms) * growth
        return edge_ms * growth


def sol_ms_of(system: System, operator: Operator) -> float:
    return speed_of_light(system, operator).latency_ms


def _is_all_reduce(operator: Operator) -> bool:
    return isinstance(operator, GroupOperator) and operator.collective == "all_reduce"


def has_one_kv_head_per_head(operator: Operator) -> bool:
    return hasattr(operator, "heads") and hasattr(operator, "kv_heads") and operator.kv_heads == operator.heads


class OverheadScaling:
    """For a pass over a matrix, which has no operator of its own. It costs no less below the rows."""

    def sol_ms(self, point: Point) -> float:
        return 0.0

    least_ms = sol_ms

    def position(self, axis: int, value: int) -> float:
        return value

    def beyond_ms(self, edge_ms: float, edge: Point, point: Point, axis: int) -> float:
        return edge_ms * max(point[axis] / edge[axis], 1)

    def is_size(self, axis: int) -> bool:
        return False
