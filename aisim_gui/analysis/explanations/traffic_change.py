"""How the latency of the traffic through each place changed between two runs."""

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Floats


def crossing_latencies_ns(before: Result, after: Result) -> Floats:
    """Return, for each place of the later chip, the mean latency before and after of the transactions crossing it.

    The later run decides which transactions cross a place, so the place need not exist on the earlier chip. Each
    transaction is weighted by the bytes that it sends through the place. Transactions that the earlier run lacks are
    left out. A place with no transactions left has NaN.
    """
    old, new, legs = before.trace.transactions, after.trace.transactions, after.trace.legs
    if old.id == new.id:
        old_ns = old.total_ns
    else:
        row_of = {name: row for row, name in enumerate(old.id)}
        old_ns = np.append(old.total_ns, np.nan)[[row_of.get(name, -1) for name in new.id]]
    weight = np.maximum(legs.nbytes, 1.0) * ~np.isnan(old_ns)[legs.transaction]
    by_place = after.traffic.by_place
    sums = [by_place(weight * np.nan_to_num(times_ns)[legs.transaction]) for times_ns in (old_ns, new.total_ns)]
    weights = by_place(weight)[:, None]
    means_ns: Floats = np.column_stack(sums) / np.where(weights > 0, weights, np.nan)
    return means_ns
