"""Reading one operator from one grid: how its cost grows between the rows, and beyond them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from aisim_gui.operators.evidence import Point
from aisim_gui.operators.formulas import MS_PER_S, speed_of_light
from aisim_gui.operators.grid import Grid, Reading
from aisim_gui.operators.layouts import LAYOUTS
from aisim_gui.spec.operators import ContextAttention, ContextMla, ContextMlaBlock, CustomAllReduce, Nccl, Operator
from aisim_gui.spec.system import System

_PREFILLS = (ContextAttention, ContextMla, ContextMlaBlock)
# Prefill attention costs between linear and quadratic time in its length, over the lengths that are measured.
_PREFILL_LENGTH_POWER = 1.5


@dataclass(frozen=True)
class Lookup:
    """One operator on one grid. This is the grid's `Scaling`."""

    system: System
    operator: Operator
    grid: Grid

    @cached_property
    def _axes(self) -> tuple[str, ...]:
        return tuple(LAYOUTS[self.operator.op][0].axes)

    def reading(self) -> Reading:
        operator = self.operator
        if not (isinstance(operator, _PREFILLS) and operator.prefix):
            reading = self.grid.read(tuple(getattr(operator, axis) for axis in self._axes), self)
            return replace(reading, band=None) if self._leaves_measured_tier() else reading
        # Tables hold no prefixes: this is the new tokens' share of a prefill of the whole length.
        whole = operator.model_copy(update={"seq": operator.prefix + operator.seq, "prefix": 0})
        reading, whole_ms = replace(self, operator=whole).reading(), sol_ms_of(self.system, whole)
        latency_ms = self.rescaled_ms(reading.latency_ms, whole_ms, sol_ms_of(self.system, operator) / whole_ms)
        return replace(reading, latency_ms=latency_ms, basis="extrapolated", band=None)

    def _leaves_measured_tier(self) -> bool:
        """If so, nothing in the table tells how far off the result is."""
        if not isinstance(self.operator, CustomAllReduce | Nccl):
            return False
        bandwidth = self.system.bandwidth_bytes_per_s
        return bandwidth(self.operator.gpus) < bandwidth(int(self.grid.axes[0, -1]))

    def rescaled_ms(self, latency_ms: float, sol_ms: float, growth: float) -> float:
        """A latency after its work has grown or shrunk. The start-up part of it does neither."""
        start_up_ms = self._start_up_ms(latency_ms, sol_ms)
        return start_up_ms + (latency_ms - start_up_ms) * growth

    def sol_ms(self, point: Point) -> float:
        update = dict(zip(self._axes, point, strict=True))
        if has_one_kv_head_per_head(self.operator):
            update["kv_heads"] = update["heads"]
        return sol_ms_of(self.system, self.operator.model_copy(update=update))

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
        if self._axes[axis] != "gpus":
            return edge_ms * growth
        # A slower tier stretches the transfer but not the start-up, which pays for one more hop instead.
        slowdown = self.system.bandwidth_bytes_per_s(edge[axis]) / self.system.bandwidth_bytes_per_s(point[axis])
        start_up_ms = self._start_up_ms(edge_ms, edge_sol_ms)
        hop_ms = self.system.node.p2p_latency * MS_PER_S if slowdown > 1 else 0.0
        return start_up_ms * growth / slowdown + hop_ms + (edge_ms - start_up_ms) * growth

    def _start_up_ms(self, latency_ms: float, sol_ms: float) -> float:
        operator, grid = self.operator, self.grid
        # A larger group takes longer to start, whereas all sizes of a kernel start alike.
        idle_ms = (
            grid.smallest_row_ms(operator.gpus) if isinstance(operator, CustomAllReduce | Nccl) else grid.fastest_ms
        )
        return max(0.0, min(idle_ms, latency_ms - sol_ms))


def sol_ms_of(system: System, operator: Operator) -> float:
    return speed_of_light(system, operator).latency_ms


def has_one_kv_head_per_head(operator: Operator) -> bool:
    return hasattr(operator, "heads") and hasattr(operator, "kv_heads") and operator.kv_heads == operator.heads


class OverheadScaling:
    """For a pass over a matrix, which has no operator of its own. It costs no less below the rows."""

    def sol_ms(self, point: Point) -> float:
        return 0.0

    def position(self, axis: int, value: int) -> float:
        return value

    def beyond_ms(self, edge_ms: float, edge: Point, point: Point, axis: int) -> float:
        return edge_ms * max(point[axis] / edge[axis], 1)

    def is_size(self, axis: int) -> bool:
        return False
