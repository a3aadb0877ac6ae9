"""The journey of a transaction's first flit through the routers of a packet run."""

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.engine.router_trace import Journeys


def journey_of(result: Result, transaction: int) -> Journeys | None:
    """Return the first flit's hops, for the longest recorded transfer on a transaction's critical path."""
    if (routers := result.trace.routers) is None:
        return None
    legs, journeys, own = result.trace.legs, routers.journeys, result.critical_paths[transaction]
    own = own[np.searchsorted(journeys.leg, own, "right") > np.searchsorted(journeys.leg, own)]
    if not len(own):
        return None
    return journeys.of_leg(int(own[(legs.end_ns[own] - result.timing.work_start_ns[own]).argmax()]))
