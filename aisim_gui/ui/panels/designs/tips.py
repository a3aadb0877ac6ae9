"""The tooltips of the table of designs."""

from aisim_gui.experiments.designs.cell import Cell, Failure
from aisim_gui.experiments.designs.table import COST_KINDS, ENERGY, DesignTable
from aisim_gui.experiments.designs.wording import format_ratio
from aisim_gui.spec.core.units import format_time
from aisim_gui.ui.widgets.glossary import meaning_of
from aisim_gui.ui.widgets.tooltips import wrapped_tip

_OVERALL = "The geometric mean of a design's makespans, in which every workload weighs the same"
_UNKNOWN = {
    "bisection_gbs": "It has one tile or accelerator, or links with no limit cross every cut",
    "wire_mm": "Its links have no distance_mm",
    ENERGY: "It has no pj_per_bit or pj_per_flop, or one of its runs has no result",
}
_PARTIAL = "A partial total: some of the nodes or links that it uses have no energy figure"


def heading_tip(table: DesignTable, workload: str | None, kind: str) -> str:
    hint = "Click to put it on the chart"
    if kind:
        return wrapped_tip(COST_KINDS[kind].title, COST_KINDS[kind].meaning, hint)
    if workload is None:
        left_out = [each for each in table.workloads if each not in table.counted_workloads]
        skipped = f"Left out, as no design has a time for it: {', '.join(left_out)}" * bool(left_out)
        return wrapped_tip("Overall", _OVERALL, skipped, hint)
    terms = (f"{term}: {meaning_of(term)}" for term in ("Makespan", "p99", "Lower bound"))
    return wrapped_tip(workload, *terms, hint)


def cell_tip(table: DesignTable, design: str, workload: str, opens_on_click: bool) -> str:
    title, cell = f"{workload} on {design}", table.cells.get((design, workload))
    hint = "Click to open this run" if opens_on_click else "Click to pick this run, or double-click to open it"
    if not isinstance(cell, Cell):
        return wrapped_tip(title, cell.error if cell else "It has not run yet", hint)
    return wrapped_tip(
        title,
        f"Makespan {format_time(cell.makespan_ns, 5)}{_standing(table, design, workload)}",
        f"99% of its transactions take at most {format_time(cell.p99_ns, 4)}",
        f"Energy {table.cost_text(design, ENERGY, workload)}" * (cell.energy_pj is not None),
        cell.bound,
        f"{cell.over_bound:.2f}× its lower bound of {format_time(cell.lower_bound_ns, 4)}, "
        f"which is set by {cell.lower_bound_by}",
        hint,
    )


def overall_tip(table: DesignTable, design: str) -> str:
    if (time_ns := table.times_ns(None).get(design)) is None:
        return wrapped_tip(design, "It has an overall time once every workload has run on it")
    return wrapped_tip(design, f"Overall {format_time(time_ns, 5)}{_standing(table, design, None)}", _OVERALL)


def cost_tip(table: DesignTable, design: str, kind: str) -> str:
    if isinstance(cost := table.costs.get(design), Failure) or cost is None:
        return wrapped_tip(design, cost.error) if cost else ""
    remark = _UNKNOWN[kind] if table.cost(design, kind) is None else ""
    if kind == "bisection_gbs" and cost.bisection_is_estimate and not remark:
        remark = "An estimate: this is the narrowest cut that a search found, and a narrower one may exist"
    if kind == ENERGY and table.energy_is_partial(design):
        remark = _PARTIAL
    title = f"{COST_KINDS[kind].title} of {design}: {table.cost_text(design, kind)}"
    return wrapped_tip(title, COST_KINDS[kind].meaning, remark)


def _standing(table: DesignTable, design: str, workload: str | None) -> str:
    best, times_ns = table.best(workload), table.times_ns(workload)
    if design in best:
        return ", the fastest" if len(best) == 1 else ", tied for fastest"
    if not (best and times_ns[best[0]]):
        return ""
    return f", {format_ratio(times_ns[design] / times_ns[best[0]])} as long as on {best[0]}"
