"""What barriers waited for: over which span of time, and for which transfer longest."""

import numpy as np

from aisim_gui.engine.trace import Trace
from aisim_gui.spec.core.columns import Flags, Floats, Ints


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


def stand_ins(trace: Trace, is_barrier: Flags) -> Ints:
    """For a barrier, the transfer that held it up, which may be behind other barriers. Otherwise the transaction."""
    own, barriers = np.arange(len(is_barrier)), trace.barriers.transaction
    holder = own.copy()
    holder[barriers] = trace.barriers.held_by
    while not np.array_equal(further := holder[holder[barriers]], holder[barriers]):
        holder[barriers] = further
    return np.where(is_barrier[holder], own, holder)
