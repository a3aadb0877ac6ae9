"""Summary numbers of a run, and its one-line headline."""

import numpy as np

from aisim_gui.analysis.metrics.measured import format_error, measurements_of
from aisim_gui.engine.trace import Trace
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.core.units import counted, format_time


def slowdowns(trace: Trace) -> Floats:
    """Return each transaction's actual time divided by its formula, or 1 where the formula is zero."""
    table = trace.transactions
    return np.divide(table.total_ns, table.formula_ns, out=np.ones(len(table)), where=table.formula_ns > 0)


def longest_waits(trace: Trace) -> tuple[Ints, Floats]:
    """Return, for each transaction, the place at which it waited longest (-1 for none) and the length of that wait."""
    waits, places, waits_ns = trace.waits, np.full(len(trace.transactions), -1), np.zeros(len(trace.transactions))
    np.maximum.at(waits_ns, waits.transaction, waits.wait_ns)
    longest = np.flatnonzero(waits.wait_ns == waits_ns[waits.transaction])
    transactions, first = np.unique(waits.transaction[longest], return_index=True)
    places[transactions] = waits.place[longest[first]]
    return places, waits_ns


def waiting_by_place_ns(fabric: Fabric, trace: Trace) -> Floats:
    """Return the waiting that each place caused, summed over all transfers, on a critical path or not."""
    return np.bincount(trace.delays.place, trace.delays.wait_ns, len(fabric.names)).astype(np.float64)


def headline(fabric: Fabric, trace: Trace, bound: str = "") -> str:
    """Summarise a run in one line. If `bound` is given, it comes first and replaces the part about waiting."""
    table = trace.transactions
    parts = [counted(len(table), "transaction"), f"makespan {format_time(trace.makespan_ns)}"]
    if measured := measurements_of(trace):
        run = measured.run
        parts.append(f"measured {format_time(run.measured_end_ns[0])}, error {format_error(run.error[0])}")
    if (formula_ns := table.formula_ns.sum()) > 0:
        parts.append(f"mean latency {table.total_ns.sum() / formula_ns:.2f}× formula")
    if bound:
        return " · ".join((bound, *parts))
    waiting_ns = waiting_by_place_ns(fabric, trace)
    if waiting_ns.any():
        worst = int(waiting_ns.argmax())
        parts.append(f"{waiting_ns[worst] / waiting_ns.sum():.0%} of waiting at {fabric.label(worst)}")
    elif len(table):
        parts.append("no waiting")
    return " · ".join(parts)
