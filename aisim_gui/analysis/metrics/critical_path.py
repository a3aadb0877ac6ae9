"""The critical path of a whole run."""

from collections.abc import Mapping

import numpy as np

from aisim_gui.engine.trace import Trace
from aisim_gui.spec.core.columns import Floats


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
