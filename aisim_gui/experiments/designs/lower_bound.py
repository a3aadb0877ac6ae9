"""A time that no schedule of a run's transfers could beat, on the same routes."""

import numpy as np

from aisim_gui.analysis.explanations.resources import Resource, utilisations
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.workload.demand import Demand


def lower_bound(result: Result, demand: Demand) -> tuple[float, str]:
    """Return the greatest lower bound on the makespan in ns, and a phrase for what sets it.

    Each link, node and compute unit needs time for all its work. So does the longest chain of dependencies.
    """
    bounds = [(result.formula_ns, "the longest chain of transactions, on an idle chip")]
    if result.makespan_ns:
        busy_ns = {resource: shares * result.makespan_ns for resource, shares in utilisations(result).items()}
        if result.replay:  # a GPU's streams overlap, so its kernels' times do not add up
            del busy_ns[Resource.COMPUTE]
        for resource, times_ns in (*busy_ns.items(), (Resource.CHANNELS, _channel_ns(result, demand))):
            place = int(times_ns.argmax())
            bounds.append((float(times_ns[place]), f"the {resource} of {result.fabric.label(place)}"))
    return max(bounds, key=lambda bound: bound[0])


def _channel_ns(result: Result, demand: Demand) -> Floats:
    """Return the time that each node's channels need for its plain transfers, if each takes only its formula."""
    channels = np.array([node.spec.channels or np.inf for node in result.fabric.nodes])
    holder = np.where(np.array(demand.type) == "dma_read", demand.dst, demand.src)
    held_ns = np.bincount(holder[holder >= 0], result.trace.transactions.formula_ns[holder >= 0], len(channels))
    each_ns: Floats = held_ns / channels
    return each_ns
