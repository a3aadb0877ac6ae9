"""Costs from measured tables: an operator's own slice, a stand-in for it, or the efficiency of a similar one."""

import heapq
import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from aisim_gui.operators.cost import Cost, weakest
from aisim_gui.operators.evidence import Point, Row
from aisim_gui.operators.formulas import compute_level, speed_of_light
from aisim_gui.operators.interpolation.grid import Grid, LookupResult
from aisim_gui.operators.tables.catalog import TableFile
from aisim_gui.operators.tables.layouts import LAYOUTS, ONE_PER_HEAD
from aisim_gui.operators.tables.lookup import Lookup, OverheadScaling, has_one_kv_head_per_head, sol_ms_of
from aisim_gui.operators.tables.slices import SliceKey, Table, load_table, merged
from aisim_gui.operators.tables.user_rows import table_of
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.operators import (
    CustomAllReduce,
    Gemm,
    GroupOperator,
    MoeCombine,
    MoeDispatch,
    MoeExchange,
    Nccl,
    Operator,
)
from aisim_gui.spec.system import System

_MOST_DONORS_WEIGHED = 200
_MOST_GPUS_IN_A_NODE = 64
_RAISED = "raised to the speed of light"
_BELOW = "faster than the speed of light, as when operands are in a cache"


class MeasuredTables:
    """Tables that were measured on `system`, under the rows of the user's `own` files. Each is read when needed."""

    def __init__(self, system: System, files: dict[str, list[TableFile]], own: Iterable[Path] = ()) -> None:
        self.system = system
        self._files = [
            *((table_of(path), TableFile(path, "your", path.name)) for path in own),
            *((name, file) for name, found in files.items() for file in found),
        ]
        self._sources: dict[str, list[tuple[TableFile, Table]]] = {}
        self._tables: dict[str, Table] = {}

    def has_file_for(self, op: str) -> bool:
        return any(layout.table == name for name, _ in self._files for layout in LAYOUTS[op])

    def nccl_slices(self) -> Table:
        return self._table("nccl")

    def largest_group(self, operator: GroupOperator) -> int:
        """The most GPUs that this collective was measured on, or that any was whose rows it may borrow."""
        table = self._table(operator.op) or self._table("nccl")
        grids = [table[key]] if (key := _slice_key(operator)) in table else table.values()
        return max((int(grid.axes[0, -1]) for grid in grids), default=0)

    def own_slice(self, operator: Operator) -> Cost | None:
        """The `silicon` cost, if the operator's own slice was measured."""
        grid = self._table(operator.op).get(_slice_key(operator))
        if grid is None:
            return None
        lookup = Lookup(self.system, operator, grid)
        reading = lookup.reading()
        return Cost(
            reading.latency_ms,
            reading.power_w * reading.latency_ms,
            "silicon",
            basis=reading.basis,
            notes=self._notes(operator, reading),
            band=reading.band,
            axes=tuple(LAYOUTS[operator.op][0].axes),
            rows=reading.rows,
            start_up_ms=lookup.start_up_ms(reading.latency_ms),
        )

    def stand_in(self, operator: Operator) -> Cost | None:
        """An `estimated` cost, for an operator that is worked out from another's measurements."""
        return self._static_gemm(operator) if isinstance(operator, Gemm) and operator.quant == "fp8_static" else None

    def on_one_node(self, exchange: MoeDispatch | MoeCombine, may_borrow: bool) -> tuple[MoeExchange, Cost, str] | None:
        """The largest such exchange inside a node that has a price: itself, its cost, and the kernel's full name."""
        most = min(self.system.node.num_gpus_per_node, exchange.experts, _MOST_GPUS_IN_A_NODE)
        smaller = [exchange.model_copy(update={"moe_ep": moe_ep}) for moe_ep in range(most, 1, -1)]
        tries = [(self.own_slice, each) for each in smaller]
        tries += [(self.similar_slice, each) for each in smaller[:1] if may_borrow]
        for price, measured in tries:
            if cost := price(measured):
                is_trtllm = self._sources_of(exchange.op)[-1][0].backend == "trtllm"
                return measured, cost, "trtllm_" * is_trtllm + exchange.kernel
        return None

    def around(self, operator: Operator) -> dict[str, tuple[Row, ...]]:
        grid, axes = self._table(operator.op).get(_slice_key(operator)), LAYOUTS[operator.op][0].axes
        point = tuple(getattr(operator, axis) for axis in axes)
        return {name: grid.around(point, axis) for axis, name in enumerate(axes)} if grid else {}

    def similar_slice(self, operator: Operator) -> Cost | None:
        """An `empirical` cost, from the efficiency of the most similar slice if there is any."""
        asked = operator
        if isinstance(operator, CustomAllReduce) and self._table("nccl"):
            asked = Nccl(collective="all_reduce", gpus=operator.gpus, elements=operator.elements)
        table, own_key = self._table(asked.op), _slice_key(asked)
        keys = heapq.nsmallest(_MOST_DONORS_WEIGHED, table, key=lambda key: _octaves_apart(key, own_key))
        moved = ((donor, table[key]) for key in keys if (donor := self._in_slice(asked, key)))
        if not (donors := [(donor, grid) for donor, grid in moved if self._is_comparable(asked, donor)]):
            return None
        donor, grid = min(donors, key=lambda candidate: _distance(asked, candidate[0]))
        lookup = Lookup(self.system, donor, grid)
        reading = lookup.reading()
        donor_ms, own_ms = sol_ms_of(self.system, donor), sol_ms_of(self.system, operator)
        growth = own_ms / donor_ms * compute_level(donor) / compute_level(asked)
        latency_ms = max(own_ms, lookup.rescaled_ms(reading.latency_ms, donor_ms, growth))
        notes = (f"efficiency borrowed from {donor.describe()}", *self._notes(donor, reading))
        start_up_ms = min(lookup.start_up_ms(reading.latency_ms), latency_ms - own_ms)
        return Cost(latency_ms, source="empirical", basis="extrapolated", notes=notes, start_up_ms=start_up_ms)

    def what_is_missing(self, operator: Operator) -> str:
        layout = LAYOUTS[operator.op][0]
        if not (sources := self._sources_of(operator.op)):
            return f"there is no {layout.table} table under {self.system.data_dir}"
        fields = ", ".join(f"{field} {getattr(operator, field)}" for field in layout.slice_fields)
        return f"{sources[-1][0].path} has no rows" + (f" with {fields}" if fields else "")

    def _static_gemm(self, gemm: Gemm) -> Cost | None:
        """With its scales known beforehand, an fp8 GEMM does not compute them, nor scale an input that is fp8."""
        if (dynamic := self.own_slice(gemm.model_copy(update={"quant": "fp8"}))) is None:
            return None
        latency_ms, basis, notes = dynamic.latency_ms, dynamic.basis, list(dynamic.notes)
        for name in ("computescale", "scale_matrix")[: 1 + gemm.low_precision_input]:
            if grid := self._table(name).get(()):
                saved = grid.read((gemm.k, gemm.m), OverheadScaling())
                latency_ms, basis = latency_ms - saved.latency_ms, weakest(basis, saved.basis)
            notes.append(f"fp8 less the {name} table" if grid else f"fp8, with no {name} table to take off")
        return self._estimated(gemm, replace(dynamic, basis=basis, notes=tuple(notes)), latency_ms)

    def _estimated(self, operator: Operator, measured: Cost, latency_ms: float) -> Cost:
        sol_ms = sol_ms_of(self.system, operator)
        notes = tuple(dict.fromkeys((*measured.notes, *[_RAISED] * (latency_ms < sol_ms))))
        cost = measured * (max(latency_ms, sol_ms) / measured.latency_ms)
        return replace(cost, source="estimated", notes=notes, band=None)

    def _sources_of(self, op: str) -> list[tuple[TableFile, Table]]:
        """Those that win come first."""
        if op not in self._sources:
            self._sources[op] = [
                (file, load_table(layout, file.path))
                for name, file in self._files
                for layout in LAYOUTS[op]
                if layout.table == name
            ]
        return self._sources[op]

    def _table(self, op: str) -> Table:
        if op not in self._tables:
            whole: Table = {}
            for _, table in self._sources_of(op):
                whole = table | whole | {key: merged(grid, table[key]) for key, grid in whole.items() if key in table}
            self._tables[op] = whole
        return self._tables[op]

    def _in_slice(self, operator: Operator, key: SliceKey) -> Operator | None:
        """The operator moved to another slice, unless it, or the system's FLOPS, make no sense there."""
        fields: dict[str, Any] = dict(operator) | dict(zip(LAYOUTS[operator.op][0].slice_fields, key, strict=True))
        if fields.get("kv_heads") == ONE_PER_HEAD:
            fields["kv_heads"] = fields["heads"]
        try:
            moved = type(operator).model_validate(fields)
            return moved if speed_of_light(self.system, moved).latency_ms else None
        except ValueError:
            return None

    def _is_comparable(self, operator: Operator, donor: Operator) -> bool:
        """An exchange's efficiency holds only for its own kernel, on the same tiers."""
        if not (isinstance(operator, MoeExchange) and isinstance(donor, MoeExchange)):
            return True
        nodes_for = self.system.nodes_for
        return donor.kernel == operator.kernel and nodes_for(donor.moe_ep) == nodes_for(operator.moe_ep)

    def _notes(self, operator: Operator, reading: LookupResult) -> tuple[str, ...]:
        """Whose rows were used, and which."""
        key, left, notes = _slice_key(operator), [row.point for row in reading.rows], []
        grids = [(file, table[key]) for file, table in self._sources_of(operator.op) if key in table]
        for file, grid in grids:
            if points := left if grid is grids[-1][1] else [point for point in left if _holds(grid, point)]:
                spans = (
                    f"{axis} " + "–".join(map(_size_text, sorted({min(values), max(values)})))
                    for axis, values in zip(LAYOUTS[operator.op][0].axes, zip(*points, strict=True), strict=True)
                )
                notes.append(f"{file.backend} {file.version}, {counted(len(points), 'row')} at {', '.join(spans)}")
                left = [point for point in left if point not in points]
        beats_light = not operator.communicates and reading.latency_ms < sol_ms_of(self.system, operator)
        return (*notes, *[_RAISED] * reading.raised, *[_BELOW] * beats_light)


def _size_text(size: int) -> str:
    """Commas part the axes too, so only a long number gets them."""
    return f"{size:,}" if size >= 10**6 else str(size)


def _holds(grid: Grid, point: Point) -> bool:
    return bool(np.equal(grid.axes.T, point).all(axis=1).any())


def _slice_key(operator: Operator) -> SliceKey:
    fields = dict(operator) | ({"kv_heads": ONE_PER_HEAD} if has_one_kv_head_per_head(operator) else {})
    return tuple(fields[field] for field in LAYOUTS[operator.op][0].slice_fields)


def _octaves_apart(key: SliceKey, other: SliceKey) -> float:
    """A rough first sifting of thousands of slices. Another word counts as two octaves."""
    return sum(
        abs(math.log2((own + 1) / (theirs + 1))) if isinstance(own, int) and isinstance(theirs, int) else 2.0
        for own, theirs in zip(key, other, strict=True)
        if own != theirs
    )


def _distance(operator: Operator, donor: Operator) -> tuple[int, int, float]:
    """First the same kind of arithmetic, then the fewest differences, then the most similar amount of work."""
    types, donor_types = ([compute_type for compute_type, _ in each.compute_work()] for each in (operator, donor))
    differences = sum(
        getattr(operator, field) != getattr(donor, field) for field in LAYOUTS[operator.op][0].slice_fields
    )
    work, donor_work = (
        [each.moved_bytes(), *(flops for _, flops in each.compute_work())] for each in (operator, donor)
    )
    octaves = sum(abs(math.log2((own + 1) / (other + 1))) for own, other in zip(work, donor_work, strict=True))
    # A narrow format's time is mostly overhead, which scaling up to a wider one would multiply.
    is_narrower = (
        isinstance(operator, MoeExchange)
        and isinstance(donor, MoeExchange)
        and donor.element_bytes < operator.element_bytes
    )
    return types != donor_types or is_narrower, differences, octaves
