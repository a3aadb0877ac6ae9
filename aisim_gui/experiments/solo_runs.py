"""Running launches and collectives again on an idle chip, to tell self-contention from interference by others."""

from dataclasses import fields, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from aisim_gui.design.chip import Chip
from aisim_gui.engine.simulation import Progress, Simulation
from aisim_gui.engine.trace import Trace
from aisim_gui.spec.core.columns import Flags
from aisim_gui.spec.workload.demand import Demand

# These limits keep the rerun under a second. Blame is estimated for the transactions beyond them.
_MAX_TRANSACTIONS, _MAX_LEGS = 64, 20_000

# The ids and requests that last ran alone on each chip, and their times. An injection seldom changes them.
_last_runs: WeakKeyDictionary[Chip, tuple[object, list[float]]] = WeakKeyDictionary()


def alone_times_ns(chip: Chip, demand: Demand, trace: Trace, progress: Progress | None = None) -> dict[int, float]:
    """Time the most delayed multi-transfer transactions alone, if they overlapped another. The keys are rows."""
    table, legs = trace.transactions, trace.legs
    payloads = np.bincount(legs.transaction, legs.work_ns > 0, len(table))
    waited_ns = (table.total_ns - table.formula_ns) * (payloads > 1)
    if not waited_ns.any():
        return {}
    sizes = np.bincount(legs.transaction, minlength=len(table))
    wanted = np.flatnonzero((waited_ns > 0) & (sizes <= _MAX_LEGS) & _overlaps_another(trace))
    wanted = wanted[np.argsort(-waited_ns[wanted], kind="stable")][:_MAX_TRANSACTIONS]
    if not (rows := wanted[np.cumsum(sizes[wanted]) <= _MAX_LEGS].tolist()):
        return {}
    requests = [(demand.id[row], *demand.request(row)) for row in rows]
    if chip not in _last_runs or _last_runs[chip][0] != requests:
        simulation = Simulation(chip.planner.router, with_loads=False, planner=chip.planner)
        simulation.add(_one_after_another(demand, rows), progress=progress)
        simulation.finish(progress)
        _last_runs[chip] = requests, simulation.transactions().total_ns.tolist()
    return dict(zip(rows, _last_runs[chip][1], strict=True))


def _overlaps_another(trace: Trace) -> Flags:
    table = trace.transactions
    start_ns, end_ns, lasts = table.start_ns.round(6), table.end_ns.round(6), table.total_ns > 0
    begun, ended = np.searchsorted(np.sort(start_ns[lasts]), end_ns), np.sort(end_ns[lasts])
    return begun - np.searchsorted(ended, start_ns, "right") > 1


def _one_after_another(demand: Demand, rows: list[int]) -> Demand:
    columns = {column.name: getattr(demand, column.name) for column in fields(demand)}
    chosen: dict[str, Any] = {name: column[rows] for name, column in columns.items() if isinstance(column, np.ndarray)}
    chosen["at_ns"] = np.zeros(len(rows))
    return replace(
        demand,
        **chosen,
        id=[demand.id[row] for row in rows],
        type=[demand.type[row] for row in rows],
        after={row: (row - 1,) for row in range(1, len(rows))},
        replayed=None,
        request=lambda row: demand.request(rows[row]),
    )
