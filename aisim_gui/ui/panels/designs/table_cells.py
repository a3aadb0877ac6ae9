"""What each cell of the table of designs shows."""

import re
from collections.abc import Sequence
from dataclasses import replace

from aisim_gui.experiments.designs.cell import Cell, Failure
from aisim_gui.experiments.designs.table import COST_KINDS, CellName, DesignTable
from aisim_gui.experiments.designs.wording import format_ratio
from aisim_gui.spec.core.units import format_time
from aisim_gui.ui.panels.designs.bar_cell import BarCell

COST_WIDTHS_PX = {"bisection_gbs": 94, "ports": 56, "links": 56, "wire_mm": 76, "energy_pj": 82}
_IN_PART = ", in part"


def time_columns(table: DesignTable) -> list[str | None]:
    """List the workloads, after None for the overall time if there are several."""
    return [*[None] * (len(table.workloads) > 1), *table.workloads]


class TableCells:
    """`missing` is the text of a cell that has no result. A slide leaves out the finer numbers."""

    def __init__(self, table: DesignTable, picked: Sequence[CellName], missing: str, on_slide: bool = False) -> None:
        self._table, self._missing, self._on_slide = table, missing, on_slide
        self._badges = dict(zip(picked, "AB", strict=False))
        self._best = {workload: table.best(workload) for workload in (None, *table.workloads)}
        self._dearest = {
            kind: max((table.cost(each, kind) or 0 for each in table.designs), default=0) for kind in COST_KINDS
        }

    def is_winner(self, design: str) -> bool:
        return design in self._best[None]

    def row(self, design: str) -> list[BarCell]:
        """List a design's cells: its `time_columns`, and then its costs."""
        times = (
            self._overall(design) if each is None else self._run(design, each) for each in time_columns(self._table)
        )
        return [*times, *(self._cost(design, kind) for kind in COST_KINDS)]

    def _timed(self, design: str, workload: str | None) -> BarCell:
        times_ns = self._table.times_ns(workload)
        share = times_ns[design] / (max(times_ns.values()) or 1)
        return BarCell(format_time(times_ns[design]), share, is_best=design in self._best[workload])

    def _overall(self, design: str) -> BarCell:
        table, times_ns = self._table, self._table.times_ns(None)
        if design not in times_ns:
            has_failed = any((design, workload) in table.failures for workload in table.counted_workloads)
            return BarCell("n/a", notes=["a run failed"]) if has_failed else BarCell("")
        note = ""
        if (best := self._best[None]) and (least_ns := min(times_ns.values())):
            fastest = "fastest" if len(best) == 1 else "tied fastest"
            note = fastest if design in best else f"{format_ratio(times_ns[design] / least_ns)} as long"
        return replace(self._timed(design, None), notes=[note])

    def _run(self, design: str, workload: str) -> BarCell:
        cell, badge = self._table.cells.get((design, workload)), self._badges.get((design, workload), "")
        if isinstance(cell, Failure):
            return BarCell("Cannot run", notes=[cell.cause.removeprefix(f"{design} has ")], badge=badge, is_error=True)
        if not isinstance(cell, Cell):
            return BarCell(self._missing, badge=badge)
        if not cell.makespan_ns:
            return BarCell("Empty", notes=["nothing to time"], badge=badge)
        timed, names = self._timed(design, workload), _ever_shorter_bounds(cell)
        if self._on_slide:
            return replace(timed, notes=names[1:])
        notes = [f"{cell.over_bound:.2f}× bound · {name}" for name in names]
        return replace(timed, aside=f"p99 {format_time(cell.p99_ns)}", notes=notes, badge=badge)

    def _cost(self, design: str, kind: str) -> BarCell:
        amount = self._table.cost(design, kind)
        share = None if amount is None else amount / (self._dearest[kind] or 1)
        return BarCell(self._table.cost_text(design, kind), share, is_cost=True)


def _ever_shorter_bounds(cell: Cell) -> list[str]:
    """Shorten "switch → router links (all 16)" to "switch → router links", "switch links" and "link".

    A bound that is only the largest part of the time never shortens to a name that would claim all of it.
    """
    plain = cell.bound_by.removesuffix(_IN_PART).partition(" (")[0]
    ends = re.fullmatch(r"(.+) → (.+) links", plain)
    one_end = f"{ends[2] if ends[1] == 'router' else ends[1]} links" if ends else plain
    if cell.bound_by.endswith(_IN_PART):
        return [cell.bound_by, plain + _IN_PART, one_end + _IN_PART, f"partly {one_end}", "mixed"]
    if plain.startswith("link "):
        one_end = "one link"
    return [cell.bound_by, plain, one_end, cell.bound_kind.removeprefix("dependency ")]
