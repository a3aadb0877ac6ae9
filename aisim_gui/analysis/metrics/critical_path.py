"""The critical path of a whole run, and the length that the run would have without waiting."""

from collections.abc import Mapping

import numpy as np

from aisim_gui.engine.trace import Trace
from aisim_gui.spec.core.columns import Floats, Ints

_SAME_END = 1e-9


def critical_chain(trace: Trace, after: Mapping[int, tuple[int, ...]], at_ns: Floats) -> tuple[int, ...]:
    """Return the chain of transactions that set the makespan, in order of time.

    The chain is traced back from the transaction that ended last, through the predecessor whose end let each one start.
    """
    end_ns = trace.transactions.end_ns
    chain = [int(end_ns.argmax())] if len(end_ns) else []
    while chain and (parents := after.get(chain[-1])):
        last = parents[int(np.take(end_ns, parents).argmax())]
        if end_ns[last] < at_ns[chain[-1]]:
            break
        chain.append(last)
    return tuple(reversed(chain))


def makespan_setters(trace: Trace, chain: tuple[int, ...]) -> Ints:
    """Return the critical chain, and then the other transactions that end at the same time as it does."""
    table, rows = trace.transactions, np.array(chain, dtype=np.int64)
    ends_last = (table.end_ns >= trace.makespan_ns * (1 - _SAME_END)) & (table.total_ns > 0)
    ends_last[rows] = False
    return np.concatenate([rows, np.flatnonzero(ends_last)])


def formula_makespan_ns(trace: Trace, after: Mapping[int, tuple[int, ...]], at_ns: Floats, delay_ns: Floats) -> float:
    """Return the makespan that a run would have if every transaction took its formula."""
    table = trace.transactions
    if not len(trace.waits.wait_ns):
        return trace.makespan_ns
    earliest_ns = np.maximum(at_ns, delay_ns) + table.formula_ns
    if not after:
        return float(earliest_ns.max())
    end_ns, after_parents_ns = earliest_ns.tolist(), (delay_ns + table.formula_ns).tolist()
    # Many rows may share one long tuple of parents, so each tuple's latest end is found once.
    latest_ns: dict[int, float] = {}
    pending = set(after)
    stack = list(after)[::-1]
    while stack:
        parents = after[row := stack.pop()]
        if (ready_ns := latest_ns.get(id(parents))) is None:
            if not pending.isdisjoint(parents):  # `after` may name a later row
                stack += row, *pending.intersection(parents)
                continue
            ready_ns = latest_ns[id(parents)] = max(map(end_ns.__getitem__, parents), default=0.0)
        end_ns[row] = max(end_ns[row], ready_ns + after_parents_ns[row])
        pending.discard(row)
    return float(max(end_ns))
