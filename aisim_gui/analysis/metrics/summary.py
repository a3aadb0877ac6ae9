"""Summary numbers of a run."""

import numpy as np

from aisim_gui.engine.trace import Trace
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Floats, Ints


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
