"""What each barrier waited for: the span of time, and the transfer that ended last."""

import numpy as np

from aisim_gui.engine.trace import Trace
from aisim_gui.spec.core.columns import Flags, Floats, Ints


def barrier_flags(trace: Trace) -> Flags:
    types = trace.transactions.type
    if "barrier" not in types:
        return np.zeros(len(types), dtype=np.bool_)
    return np.array([kind == "barrier" for kind in types], dtype=np.bool_)


def spans_ns(trace: Trace) -> tuple[Floats, Floats]:
    """Return each transaction's start, and its end by formula. A barrier gets those of the transfers that it awaits."""
    table, barriers = trace.transactions, trace.barriers
    began_ns, formula_end_ns = table.start_ns.copy(), table.start_ns + table.formula_ns
    began_ns[barriers.transaction], formula_end_ns[barriers.transaction] = barriers.began_ns, barriers.formula_end_ns
    return began_ns, formula_end_ns


def issuers(trace: Trace) -> Ints:
    """Return the first node of each transaction's route, or -1. For a barrier, this is the node that waits."""
    route = trace.transactions.route
    node = np.full(len(route), -1)
    node[route >= 0] = trace.routes.places[trace.routes.offsets[route[route >= 0]]]
    return node


def stand_ins(trace: Trace, is_barrier: Flags) -> Ints:
    """Map each barrier to the transfer that held it up, through any other barriers. Other rows map to themselves."""
    own, barriers = np.arange(len(is_barrier)), trace.barriers.transaction
    holder = own.copy()
    holder[barriers] = trace.barriers.held_by
    while not np.array_equal(further := holder[holder[barriers]], holder[barriers]):
        holder[barriers] = further
    return np.where(is_barrier[holder], own, holder)
