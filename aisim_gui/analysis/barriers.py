"""What barriers waited for: over which span of time, and for which transfer longest."""

import numpy as np

from aisim_gui.engine.trace import Flags, Floats, Ints, Trace

_SAME_MOMENT_NS = 1e-5


def barrier_flags(trace: Trace) -> Flags:
    types = trace.transactions.type
    if "barrier" not in types:
        return np.zeros(len(types), dtype=np.bool_)
    return np.array([kind == "barrier" for kind in types], dtype=np.bool_)


def spans_ns(trace: Trace) -> tuple[Floats, Floats]:
    """When each transaction began, and would have ended by formula. A barrier has those of what it waited for."""
    table, barriers = trace.transactions, trace.barriers
    began_ns, formula_end_ns = table.start_ns.copy(), table.start_ns + table.formula_ns
    began_ns[barriers.transaction], formula_end_ns[barriers.transaction] = barriers.began_ns, barriers.formula_end_ns
    return began_ns, formula_end_ns


def issuers(trace: Trace) -> Ints:
    """The node at which each transaction's route starts, which for a barrier is who waits; or -1."""
    route = trace.transactions.route
    node = np.full(len(route), -1)
    node[route >= 0] = trace.routes.places[trace.routes.offsets[route[route >= 0]]]
    return node


def holders(trace: Trace) -> dict[int, int]:
    """A barrier -> the transfer that held it up.

    The trace does not list what a barrier waited for, so this goes by time. Of the transfers within its span, it is
    one that ended with it, its own node's first; or, if the barrier came later than that, its node's last to end.
    """
    table, barriers, node = trace.transactions, trace.barriers, issuers(trace)
    transfers = np.flatnonzero(~barrier_flags(trace))
    end_ns = table.end_ns
    transfers = transfers[np.argsort(end_ns[transfers], kind="stable")]
    limits_ns = barriers.began_ns, end_ns[barriers.transaction] + _SAME_MOMENT_NS
    first, last = np.searchsorted(end_ns[transfers], limits_ns)
    found = {}
    for row, barrier in enumerate(barriers.transaction.tolist()):
        near = transfers[first[row] : last[row]]
        near = near[
            (table.start_ns[near] >= barriers.began_ns[row])
            & (table.start_ns[near] + table.formula_ns[near] <= barriers.formula_end_ns[row] + _SAME_MOMENT_NS)
        ]
        together, own = end_ns[near] >= end_ns[barrier] - _SAME_MOMENT_NS, node[near] == barriers.node[row]
        for likely in (together & own, together, own):
            if likely.any():
                found[barrier] = int(near[likely][-1])
                break
    return found
