"""How the latency of the traffic through each place changed between two runs."""

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Floats


def crossing_latencies_ns(after: Result, old_ns: Floats) -> Floats:
    """Return, for each place of the later chip, the mean latency before and after of the transactions crossing it.

    `old_ns` has each transaction's earlier time, or NaN to leave it out. The later run decides which transactions cross
    a place, so the place need not exist on the earlier chip. Each transaction is weighted by the bytes that it sends
    through the place. A place with no transactions left has NaN.
    """
    legs, is_new = after.trace.legs, np.isnan(old_ns)
    times_ns = np.where(is_new, 0.0, old_ns), after.trace.transactions.total_ns
    weight = np.maximum(legs.nbytes, 1.0) * ~is_new[legs.transaction]
    by_place = after.traffic.by_place
    sums = [by_place(weight * each_ns[legs.transaction]) for each_ns in times_ns]
    weights = by_place(weight)[:, None]
    means_ns: Floats = np.column_stack(sums) / np.where(weights > 0, weights, np.nan)
    return means_ns
