"""The waiting of a packet run, divided by its cause."""

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.engine.trace import Cause
from aisim_gui.spec.core.columns import Ints

_MIN_SHARE = 0.005


def shares_by_cause(result: Result, rows: Ints | slice) -> dict[Cause, float]:
    """Return each cause's share of these rows of `trace.delays`, the largest first. A flow run gives nothing."""
    delays = result.trace.delays
    if result.trace.routers is None or not (wait_ns := delays.wait_ns[rows]).any():
        return {}
    shares = np.bincount(delays.cause[rows], wait_ns) / wait_ns.sum()
    ranked = np.argsort(-shares, kind="stable").tolist()
    return {Cause(cause): float(shares[cause]) for cause in ranked if shares[cause] >= _MIN_SHARE}
