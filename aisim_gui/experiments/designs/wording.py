"""What a table of designs says, in words."""

import math
from collections.abc import Iterator, Sequence

from aisim_gui.experiments.designs.cell import Cell
from aisim_gui.experiments.designs.table import COST_KINDS, ENERGY, TIE, CellName, DesignTable
from aisim_gui.spec.core.units import counted, format_time

RUN_HEADINGS = "Workload", "Design", "Makespan", "p99", "Over bound", "Energy", "Bound"
_PARTIAL_KEY = "≥ a partial energy: some parts have no figure"
_MAX_NAMES = 3
_CLOSE = 1.1
_COST_NOUNS = {"wire_mm": "wire", "ports": "ports", "links": "links"}


def format_ratio(ratio: float) -> str:
    """Format a ratio with enough digits to tell it from 1."""
    gap = abs(ratio - 1)
    digits = 0 if ratio >= 9.95 else 1 if ratio >= 1.25 else 3 if TIE < gap < 0.005 else 2
    return f"{ratio:,.{digits}f}×"


def _time_text(table: DesignTable, design: str, workload: str | None) -> str:
    """Format a design's makespan on a workload, or its overall time."""
    if (time_ns := table.times_ns(workload).get(design)) is not None:
        return format_time(time_ns)
    return "failed" if (design, workload) in table.failures else "n/a"


def summary(table: DesignTable, mark: str) -> tuple[list[str], list[list[str]], str]:
    """Return the headings, the rows and the key of a table of times beside costs. `mark` goes before the fastest."""
    columns = [*table.workloads, *[None] * (len(table.workloads) > 1)]
    best = {column: table.best(column) for column in columns}
    rows = [
        [
            design,
            *(f"{mark} " * (design in best[column]) + _time_text(table, design, column) for column in columns),
            *(table.cost_text(design, kind) for kind in COST_KINDS),
        ]
        for design in table.designs
    ]
    headings = ["Design", *(column or "Overall" for column in columns), *(kind.title for kind in COST_KINDS.values())]
    keys = [f"{mark} fastest"] * any(best.values()) + ["Overall is the geometric mean"] * (None in columns)
    keys += ["≈ the narrowest cut that a search found"] * table.has_estimates + [
        _PARTIAL_KEY
    ] * table.has_partial_energy
    return headings, rows, " · ".join(keys)


def run_rows(table: DesignTable) -> Iterator[tuple[str, ...]]:
    """Yield a row of `RUN_HEADINGS` for each run that has ended, by workload."""
    for workload in table.workloads:
        for design in table.designs:
            if isinstance(cell := table.cells.get((design, workload)), Cell):
                times = (format_time(time_ns, 4) for time_ns in (cell.makespan_ns, cell.p99_ns))
                energy = table.cost_text(design, ENERGY, workload)
                yield workload, design, *times, f"{cell.over_bound:.2f}×", energy, cell.bound
            elif cell:
                yield workload, design, "failed", "", "", "", cell.error


def conclusion(table: DesignTable) -> str:
    """Say in one line which design is fastest, by how much, and at what cost. A mix of engines is named first."""
    if (on_packets := table.designs_on("packets")) and table.designs_on("flows"):
        names = on_packets[0] if len(on_packets) == 1 else _listed(on_packets)
        return f"The engines differ: {names} ran on packets, and the rest on flows. {_ranking(table)}"
    return _ranking(table)


def _ranking(table: DesignTable) -> str:
    if len(table.cells) < table.size:
        return f"{len(table.cells):,} of {counted(table.size, 'run')} finished"
    if not (times_ns := table.times_ns(None)):
        if table.counted_workloads:
            return "No design can run every workload, so none is best overall"
        return "No workload could run" if table.failures else "The workloads are empty, so there is nothing to time"
    workloads = table.counted_workloads
    scope = f"on {workloads[0]}" if len(workloads) == 1 else "overall"
    if len(times_ns) == 1:
        (only, time_ns), mean = next(iter(times_ns.items())), ", as a geometric mean" * (len(workloads) > 1)
        if len(table.designs) == 1:
            return f"{only} takes {format_time(time_ns)} {scope}{mean}"
        return f"Only {only} can run {workloads[0] if len(workloads) == 1 else 'every workload'}"
    winners = table.best(None) or tuple(times_ns)
    # The first design is the baseline, since the others are usually derived from it. If it wins, take the runner-up.
    losers = sorted(times_ns.keys() - winners, key=lambda name: (name != table.designs[0], times_ns[name], name))
    speed_up = ""
    if losers and times_ns[winners[0]]:
        speed_up = f", {format_ratio(times_ns[losers[0]] / times_ns[winners[0]])} faster than {losers[0]}"
    if len(winners) > 1:
        return f"{_listed(winners)} tie {'for fastest ' * bool(losers)}{scope}{speed_up}{_cheapest(table, winners)}"
    winner, wins = winners[0], sum(winners[0] in table.best(workload) for workload in workloads)
    if len(workloads) > 1 and 2 * wins > len(workloads):
        share = f"{wins} of {len(workloads)}" if wins < len(workloads) else "both" if wins == 2 else f"all {wins}"
        scope, speed_up = f"on {share} workloads", speed_up and f"{speed_up} overall"
    price = _price(table, winner, losers[0])
    return f"{winner} is fastest {scope}{speed_up}{price}{_close_and_cheaper(table, winner, losers[1:])}"


def duel(first: tuple[CellName, float], second: tuple[CellName, float]) -> str:
    """Say which of two runs is faster. Each is a cell's name and its makespan in ns."""
    (fast, fast_ns), (slow, slow_ns) = sorted((first, second), key=lambda run: run[1])
    if fast[1] == slow[1]:
        names, scope = (fast[0], slow[0]), f" on {fast[1]}"
    elif fast[0] == slow[0]:
        names, scope = (fast[1], slow[1]), f" on {fast[0]}"
    else:
        names, scope = (f"{fast[1]} on {fast[0]}", f"{slow[1]} on {slow[0]}"), ""
    if slow_ns <= fast_ns * (1 + TIE):
        return f"{names[0]} and {names[1]} tie{scope}, at {format_time(fast_ns)}"
    ratio = f"{format_ratio(slow_ns / fast_ns)} " if fast_ns else ""
    return f"{names[0]} is {ratio}faster than {names[1]}{scope}: {format_time(fast_ns)} against {format_time(slow_ns)}"


def _listed(names: Sequence[str]) -> str:
    if len(names) > _MAX_NAMES:
        return f"{', '.join(names[: _MAX_NAMES - 1])} and {len(names) - _MAX_NAMES + 1} others"
    return f"{', '.join(names[:-1])} and {names[-1]}"


def _differing_costs(table: DesignTable, designs: Sequence[str]) -> tuple[str, list[float]]:
    """Find the first kind of cost that all these designs have, and in which they differ."""
    for kind, noun in _COST_NOUNS.items():
        amounts = [table.cost(design, kind) or 0.0 for design in designs]
        if all(amounts) and max(amounts) > min(amounts) * 1.005:
            return noun, amounts
    return "", []


def _price(table: DesignTable, winner: str, other: str) -> str:
    noun, amounts = _differing_costs(table, (winner, other))
    return f", for {format_ratio(amounts[0] / amounts[1])} the {noun}" if noun else ""


def _close_and_cheaper(table: DesignTable, winner: str, others: Sequence[str]) -> str:
    """Name the first of the others that is nearly as fast as the winner, and costs less."""
    times_ns = table.times_ns(None)
    for other in others:
        noun, amounts = _differing_costs(table, (other, winner))
        if noun and amounts[0] < amounts[1] and times_ns[other] <= times_ns[winner] * _CLOSE:
            gap = math.ceil(100 * (times_ns[other] / times_ns[winner] - 1) - 1e-9)
            return f"; {other} is within {gap}%{_price(table, other, winner)}"
    return ""


def _cheapest(table: DesignTable, designs: Sequence[str]) -> str:
    noun, amounts = _differing_costs(table, designs)
    if not noun or amounts.count(min(amounts)) > 1:
        return ""
    less = ("less", "the least") if noun == "wire" else ("fewer", "the fewest")
    return f"; {designs[amounts.index(min(amounts))]} needs {less[len(designs) > 2]} {noun}"
