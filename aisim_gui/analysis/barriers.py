"""What barriers waited for: over which span of time, and for which transfer longest."""

import numpy as np

from aisim_gui.engine.trace import Trace
from aisim_gui.spec.columns import Flags, Floats, Ints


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
    """A barrier -> the transfer that held it up, which may be behind other barriers."""
    held_by = dict(zip(trace.barriers.transaction.tolist(), trace.barriers.held_by.tolist(), strict=True))
    found: dict[int, int] = {}
    for barrier, holder in held_by.items():
        while holder in held_by:
            holder = found.get(holder, held_by[holder])
        if trace.transactions.type[holder] != "barrier":
            found[barrier] = holder
    return found
