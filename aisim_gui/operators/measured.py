"""Costs from measured tables: an operator's own slice, or the efficiency of the most similar one."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from aisim_gui.operators.catalog import COLLECTIVES_TABLE, TableFile, find_tables
from aisim_gui.operators.cost import Cost
from aisim_gui.operators.evidence import Point, Row
from aisim_gui.operators.formulas import MS_PER_S, compute_level, speed_of_light
from aisim_gui.operators.grid import Grid, Reading
from aisim_gui.operators.tables import LAYOUTS, ONE_PER_HEAD, SliceKey, Table, load_table
from aisim_gui.spec.operators import ContextAttention, CustomAllReduce, Nccl, Operator
from aisim_gui.spec.system import System
from aisim_gui.spec.units import counted

# Prefill attention costs between linear and quadratic time in its length, over the lengths that are measured.
_PREFILL_LENGTH_POWER = 1.5


class Measurements:
    """The tables of one system. A table is read when an operator first needs it."""

    def __init__(self, system: System, backend: str | None = None, version: str | None = None) -> None:
        self._system = system
        self.files = find_tables(system, backend, version)
        self._tables: dict[str, Table] = {}

    def own_slice(self, operator: Operator) -> Cost | None:
        """The `silicon` cost, if the operator's own slice was measured."""
        grid = self._table(operator).get(_slice_key(operator))
        if grid is None:
            return None
        reading = _Lookup(self._system, operator, grid).reading()
        notes = _notes(self.files[operator.op], operator, reading)
        energy_wms = reading.power_w * reading.latency_ms
        cost = Cost(reading.latency_ms, energy_wms, "silicon", basis=reading.basis, notes=notes)
        return replace(cost, band=reading.band, axes=tuple(LAYOUTS[operator.op].axes), rows=reading.rows)

    def around(self, operator: Operator) -> dict[str, tuple[Row, ...]]:
        grid, axes = self._table(operator).get(_slice_key(operator)), LAYOUTS[operator.op].axes
        point = tuple(getattr(operator, axis) for axis in axes)
        return {name: grid.around(point, axis) for axis, name in enumerate(axes)} if grid else {}

    def similar_slice(self, operator: Operator) -> Cost | None:
        """An `empirical` cost, from the efficiency of the most similar slice if there is any."""
        asked = operator
        if isinstance(operator, CustomAllReduce) and COLLECTIVES_TABLE in self.files:
            asked = Nccl(collective="all_reduce", gpus=operator.gpus, elements=operator.elements)
        donors = [(donor, grid) for key, grid in self._table(asked).items() if (donor := self._in_slice(asked, key))]
        if not donors:
            return None
        donor, grid = min(donors, key=lambda candidate: _distance(asked, candidate[0]))
        lookup = _Lookup(self._system, donor, grid)
        reading = lookup.reading()
        donor_ms, own_ms = _sol_ms(self._system, donor), _sol_ms(self._system, operator)
        growth = own_ms / donor_ms * compute_level(donor) / compute_level(asked)
        latency_ms = max(own_ms, lookup.rescaled_ms(reading.latency_ms, donor_ms, growth))
        notes = (f"efficiency borrowed from {donor.describe()}", *_notes(self.files[donor.op], donor, reading))
        return Cost(latency_ms, source="empirical", basis="extrapolated", notes=notes)

    def what_is_missing(self, operator: Operator) -> str:
        if operator.op not in self.files:
            return f"there is no {operator.op} table under {self._system.data_dir}"
        fields = ", ".join(f"{field} {getattr(operator, field)}" for field in LAYOUTS[operator.op].slice_fields)
        return f"{self.files[operator.op].path} has no rows" + (f" with {fields}" if fields else "")

    def _table(self, operator: Operator) -> Table:
        name = operator.op
        if name not in self._tables:
            self._tables[name] = load_table(name, self.files[name].path) if name in self.files else {}
        return self._tables[name]

    def _in_slice(self, operator: Operator, key: SliceKey) -> Operator | None:
        """The operator moved to another slice, unless it, or the system's FLOPS, make no sense there."""
        fields: dict[str, Any] = dict(operator) | dict(zip(LAYOUTS[operator.op].slice_fields, key, strict=True))
        if fields.get("kv_heads") == ONE_PER_HEAD:
            fields["kv_heads"] = fields["heads"]
        try:
            moved = type(operator).model_validate(fields)
            speed_of_light(self._system, moved)
        except ValueError:
            return None
        return moved


@dataclass(frozen=True)
class _Lookup:
    """One operator on one grid. This is the grid's `Scaling`."""

    system: System
    operator: Operator
    grid: Grid

    @cached_property
    def _axes(self) -> tuple[str, ...]:
        return tuple(LAYOUTS[self.operator.op].axes)

    def reading(self) -> Reading:
        operator = self.operator
        if not (isinstance(operator, ContextAttention) and operator.prefix):
            reading = self.grid.read(tuple(getattr(operator, axis) for axis in self._axes), self)
            return replace(reading, band=None) if self._leaves_measured_tier() else reading
        # Tables hold no prefixes: this is the new tokens' share of a prefill of the whole length.
        whole = operator.model_copy(update={"seq": operator.prefix + operator.seq, "prefix": 0})
        reading, whole_ms = replace(self, operator=whole).reading(), _sol_ms(self.system, whole)
        latency_ms = self.rescaled_ms(reading.latency_ms, whole_ms, _sol_ms(self.system, operator) / whole_ms)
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
        if _has_one_kv_head_per_head(self.operator):
            update["kv_heads"] = update["heads"]
        return _sol_ms(self.system, self.operator.model_copy(update=update))

    def is_size(self, axis: int) -> bool:
        return self._axes[axis] != "gpus"

    def position(self, axis: int, value: int) -> float:
        is_prefill_length = isinstance(self.operator, ContextAttention) and self._axes[axis] == "seq"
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


def _sol_ms(system: System, operator: Operator) -> float:
    return speed_of_light(system, operator).latency_ms


def _has_one_kv_head_per_head(operator: Operator) -> bool:
    return hasattr(operator, "heads") and hasattr(operator, "kv_heads") and operator.kv_heads == operator.heads


def _slice_key(operator: Operator) -> SliceKey:
    fields = dict(operator) | ({"kv_heads": ONE_PER_HEAD} if _has_one_kv_head_per_head(operator) else {})
    return tuple(fields[field] for field in LAYOUTS[operator.op].slice_fields)


def _distance(operator: Operator, donor: Operator) -> tuple[int, int, float]:
    """First the same kind of arithmetic, then the fewest differences, then the most similar amount of work."""
    types, donor_types = ([compute_type for compute_type, _ in each.compute_work()] for each in (operator, donor))
    differences = sum(getattr(operator, field) != getattr(donor, field) for field in LAYOUTS[operator.op].slice_fields)
    work, donor_work = (
        [each.moved_bytes(), *(flops for _, flops in each.compute_work())] for each in (operator, donor)
    )
    octaves = sum(abs(math.log2((own + 1) / (other + 1))) for own, other in zip(work, donor_work, strict=True))
    return types != donor_types, differences, octaves


def _notes(file: TableFile, operator: Operator, reading: Reading) -> tuple[str, ...]:
    points = [row.point for row in reading.rows]
    spans = (
        f"{axis} {min(values)}" + (f"–{max(values)}" if len(set(values)) > 1 else "")
        for axis, values in zip(LAYOUTS[operator.op].axes, zip(*points, strict=True), strict=True)
    )
    note = f"{file.backend} {file.version}, {counted(len(reading.rows), 'row')} at {', '.join(spans)}"
    return (note, "raised to the speed of light") if reading.raised else (note,)
