"""Costs from measured tables: from an operator's own slice, from a related operator, or from a similar slice."""

import copy
import heapq
import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from aisim_gui.operators.cost import Cost, weakest
from aisim_gui.operators.evidence import Point, Row
from aisim_gui.operators.formulas import speed_of_light, typical_efficiency
from aisim_gui.operators.interpolation.grid import Grid, LookupResult
from aisim_gui.operators.tables.catalog import TableFile
from aisim_gui.operators.tables.layouts import LAYOUTS, ONE_PER_HEAD
from aisim_gui.operators.tables.lookup import Lookup, OverheadScaling, has_one_kv_head_per_head, sol_ms_of
from aisim_gui.operators.tables.slices import SliceKey, Table, load_table, merged
from aisim_gui.operators.tables.user_rows import table_of
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.operators import (
    ContextMlaBlock,
    CustomAllReduce,
    Gemm,
    GenerationMlaBlock,
    GroupOperator,
    Moe,
    MoeCombine,
    MoeDispatch,
    MoeExchange,
    Nccl,
    Operator,
)
from aisim_gui.spec.system import System

_MAX_DONOR_CANDIDATES = 200
_MAX_GPUS_PER_NODE = 64
_RAISED_NOTE = "raised to the speed of light"
_BELOW_SOL_NOTE = "faster than the speed of light, which can happen when the operands are in a cache"


def can_borrow(operator: Operator) -> bool:
    """Check whether a similar slice may price the operator. An MLA block is better priced from its measured kernels."""
    return not isinstance(operator, ContextMlaBlock | GenerationMlaBlock)


class MeasuredTables:
    """The tables measured on `system`. Rows in the user's `own` files override them. Tables are read on first use."""

    def __init__(self, system: System, files: dict[str, list[TableFile]], own: Iterable[Path] = ()) -> None:
        self.system = system
        self._files = [
            *((table_of(path), TableFile(path, "your", path.name)) for path in own),
            *((name, file) for name, found in files.items() for file in found),
        ]
        self._sources: dict[str, list[tuple[TableFile, Table]]] = {}
        self._tables: dict[str, Table] = {}
        self._donors: dict[object, list[tuple[dict[str, Any], Grid]]] = {}
        self._explains = True

    def without_evidence(self) -> "MeasuredTables":
        """Return a view of these tables whose costs have no notes and no bands, which take most of a lookup's time."""
        quick = copy.copy(self)
        quick._explains = False
        return quick

    def has_file_for(self, op: str) -> bool:
        return any(layout.table == name for name, _ in self._files for layout in LAYOUTS[op])

    def nccl_slices(self) -> Table:
        return self._table("nccl")

    def largest_group(self, operator: GroupOperator) -> int:
        """Return the largest GPU count measured for this collective, or else for one whose rows it may borrow."""
        table = self._table(operator.op) or self._table("nccl")
        grids = [table[key]] if (key := _slice_key(operator)) in table else table.values()
        return max((int(grid.axes[0, -1]) for grid in grids), default=0)

    def own_slice(self, operator: Operator) -> Cost | None:
        """Return the `silicon` cost, or None if the operator's own slice was not measured."""
        grid = self._table(operator.op).get(_slice_key(operator))
        if grid is None:
            return None
        lookup = Lookup(self.system, operator, grid)
        reading = lookup.reading(self._explains)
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
        """Return an `estimated` cost derived from another operator's measurements. Only fp8_static GEMMs have one."""
        return self._static_gemm(operator) if isinstance(operator, Gemm) and operator.quant == "fp8_static" else None

    def on_one_node(self, exchange: MoeDispatch | MoeCombine, may_borrow: bool) -> tuple[MoeExchange, Cost, str] | None:
        """Find the largest version of an exchange that fits in one node and can be priced.

        Returns that exchange, its cost and its kernel's full name.
        """
        max_ep = min(self.system.node.num_gpus_per_node, exchange.experts, _MAX_GPUS_PER_NODE)
        smaller = [exchange.model_copy(update={"moe_ep": moe_ep}) for moe_ep in range(max_ep, 1, -1)]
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
        """Return an `empirical` cost from the efficiency of the most similar slice (the donor), if there is one."""
        asked = operator
        if isinstance(operator, CustomAllReduce) and self._table("nccl"):
            asked = Nccl(collective="all_reduce", gpus=operator.gpus, elements=operator.elements)
        donors = [(asked.model_copy(update=fields), grid) for fields, grid in self._donor_slices(asked)]
        if not donors:
            return None
        donor, grid = min(donors, key=lambda candidate: _octaves_of_work(asked, candidate[0]))
        lookup = Lookup(self.system, donor, grid)
        reading = lookup.reading(self._explains)
        donor_ms, own_ms = sol_ms_of(self.system, donor), sol_ms_of(self.system, operator)
        growth = own_ms / donor_ms * typical_efficiency(donor) / typical_efficiency(asked)
        latency_ms = max(own_ms, lookup.rescaled_ms(reading.latency_ms, donor_ms, growth))
        notes = (f"efficiency borrowed from {donor.describe()}", *self._notes(donor, reading))
        start_up_ms = min(lookup.start_up_ms(reading.latency_ms), latency_ms - own_ms)
        return Cost(latency_ms, source="empirical", basis="extrapolated", notes=notes, start_up_ms=start_up_ms)

    def _donor_slices(self, operator: Operator) -> list[tuple[dict[str, Any], Grid]]:
        """List the slices that are most like the operator's whatever its size, each with the fields that select it."""
        table, own_key = self._table(operator.op), _slice_key(operator)
        if (asked := (operator.op, own_key, getattr(operator, "heads", 0))) not in self._donors:
            keys = heapq.nsmallest(_MAX_DONOR_CANDIDATES, table, key=lambda key: _octaves_apart(key, own_key))
            moved = ((donor, table[key]) for key in keys if (donor := self._in_slice(operator, key)))
            ranked = [
                (_unlikeness(operator, each), each, grid) for each, grid in moved if self._is_comparable(operator, each)
            ]
            least, fields = (
                min((rank for rank, _, _ in ranked), default=None),
                set(LAYOUTS[operator.op][0].slice_fields),
            )
            self._donors[asked] = [
                (each.model_dump(include=fields), grid) for rank, each, grid in ranked if rank == least
            ]
        return self._donors[asked]

    def describe_missing(self, operator: Operator) -> str:
        layout = LAYOUTS[operator.op][0]
        if not (sources := self._sources_of(operator.op)):
            return f"there is no {layout.table} table under {self.system.data_dir}"
        fields = ", ".join(f"{field} {getattr(operator, field)}" for field in layout.slice_fields)
        return f"{sources[-1][0].path} has no rows" + (f" with {fields}" if fields else "")

    def _static_gemm(self, gemm: Gemm) -> Cost | None:
        """Price an fp8_static GEMM as the fp8 GEMM minus the work that static scales save.

        It does not compute scales, and it does not scale an input that is already fp8.
        """
        if (dynamic := self.own_slice(gemm.model_copy(update={"quant": "fp8"}))) is None:
            return None
        latency_ms, basis, notes = dynamic.latency_ms, dynamic.basis, list(dynamic.notes)
        for name in ("computescale", "scale_matrix")[: 1 + gemm.low_precision_input]:
            if grid := self._table(name).get(()):
                saved = grid.read((gemm.k, gemm.m), OverheadScaling(), with_band=False)
                latency_ms, basis = latency_ms - saved.latency_ms, weakest(basis, saved.basis)
            notes.append(
                f"fp8 time minus the {name} overhead" if grid else f"fp8 time, with no {name} table to subtract"
            )
        return self._estimated(gemm, replace(dynamic, basis=basis, notes=tuple(notes)), latency_ms)

    def _estimated(self, operator: Operator, measured: Cost, latency_ms: float) -> Cost:
        sol_ms = sol_ms_of(self.system, operator)
        notes = tuple(dict.fromkeys((*measured.notes, *[_RAISED_NOTE] * (latency_ms < sol_ms))))
        cost = measured * (max(latency_ms, sol_ms) / measured.latency_ms)
        return replace(cost, source="estimated", notes=notes, band=None)

    def _sources_of(self, op: str) -> list[tuple[TableFile, Table]]:
        """Load an operator's table files, in order of priority."""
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
        """Return the operator with another slice's fields, or None if that is invalid or the system lacks its FLOPS."""
        fields: dict[str, Any] = dict(operator) | dict(zip(LAYOUTS[operator.op][0].slice_fields, key, strict=True))
        if fields.get("kv_heads") == ONE_PER_HEAD:
            fields["kv_heads"] = fields["heads"]
        try:
            moved = type(operator).model_validate(fields)
            return moved if speed_of_light(self.system, moved).latency_ms else None
        except ValueError:
            return None

    def _is_comparable(self, operator: Operator, donor: Operator) -> bool:
        """Check that a donor suits the operator. A MoE exchange needs the same kernel and the same number of nodes."""
        if isinstance(operator, Moe) and isinstance(donor, Moe):
            return donor.gated or not operator.gated
        if not (isinstance(operator, MoeExchange) and isinstance(donor, MoeExchange)):
            return True
        nodes_for = self.system.nodes_for
        return donor.kernel == operator.kernel and nodes_for(donor.moe_ep) == nodes_for(operator.moe_ep)

    def _notes(self, operator: Operator, reading: LookupResult) -> tuple[str, ...]:
        """Describe the rows that a lookup used, and the file that each came from."""
        if not self._explains:
            return ()
        key, left, notes = _slice_key(operator), [row.point for row in reading.rows], []
        grids = [(file, table[key]) for file, table in self._sources_of(operator.op) if key in table]
        for file, grid in grids:
            if points := left if grid is grids[-1][1] else [point for point in left if _has_point(grid, point)]:
                spans = (
                    f"{axis} " + "–".join(map(_size_text, sorted({min(values), max(values)})))
                    for axis, values in zip(LAYOUTS[operator.op][0].axes, zip(*points, strict=True), strict=True)
                )
                notes.append(f"{file.backend} {file.version}, {counted(len(points), 'row')} at {', '.join(spans)}")
                left = [point for point in left if point not in points]
        beats_sol = not operator.communicates and reading.latency_ms < sol_ms_of(self.system, operator)
        return (*notes, *[_RAISED_NOTE] * reading.raised, *[_BELOW_SOL_NOTE] * beats_sol)


def _size_text(size: int) -> str:
    """Format a size. Commas also separate the axes in a note, so only long numbers get thousands separators."""
    return f"{size:,}" if size >= 10**6 else str(size)


def _has_point(grid: Grid, point: Point) -> bool:
    return bool(np.equal(grid.axes.T, point).all(axis=1).any())


def _slice_key(operator: Operator) -> SliceKey:
    fields = dict(operator) | ({"kv_heads": ONE_PER_HEAD} if has_one_kv_head_per_head(operator) else {})
    return tuple(fields[field] for field in LAYOUTS[operator.op][0].slice_fields)


def _octaves_apart(key: SliceKey, other: SliceKey) -> float:
    """Return a rough distance between slices, to shortlist donors. A different text value counts as two octaves."""
    return sum(
        abs(math.log2((own + 1) / (theirs + 1))) if isinstance(own, int) and isinstance(theirs, int) else 2.0
        for own, theirs in zip(key, other, strict=True)
        if own != theirs
    )


def _octaves_of_work(operator: Operator, donor: Operator) -> float:
    work, donor_work = (
        [each.moved_bytes(), *(flops for _, flops in each.compute_work())] for each in (operator, donor)
    )
    return sum(abs(math.log2((own + 1) / (other + 1))) for own, other in zip(work, donor_work, strict=False))


def _unlikeness(operator: Operator, donor: Operator) -> tuple[int, int]:
    """Rank a donor: first by having the same compute types, and then by fewest differing fields."""
    types, donor_types = ([compute_type for compute_type, _ in each.compute_work()] for each in (operator, donor))
    differences = sum(
        getattr(operator, field) != getattr(donor, field) for field in LAYOUTS[operator.op][0].slice_fields
    )
    # A narrow format's time is mostly overhead, which scaling to a wider format would wrongly multiply.
    is_narrower = (
        isinstance(operator, MoeExchange)
        and isinstance(donor, MoeExchange)
        and donor.element_bytes < operator.element_bytes
    )
    return types != donor_types or is_narrower, differences
