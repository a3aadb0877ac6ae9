"""What became of the traffic that crosses each place, from one run to another."""

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Floats


def crossing_latencies_ns(before: Result, after: Result) -> Floats:
    """For each place of the later chip, the mean latency before and after of the transactions that now cross it.

    Each counts by the bytes that it sends through the place. Those that the earlier run lacks are left out, and a
    place that only they cross, or none, has NaN. So a place need not exist on both chips to be compared.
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
