"""Hot spots: the places ranked by the time that they cost."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.indexes.segments import LegTimes
from aisim_gui.analysis.indexes.traffic import PlaceIndex
from aisim_gui.analysis.metrics.summary import waiting_by_place_ns
from aisim_gui.engine.trace import Trace
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Flags, Floats, Ints
from aisim_gui.spec.core.units import format_time


@dataclass(frozen=True)
class HotSpots:
    """The places that cost any time, costliest first. Both times are summed over all transfers.

    `waiting_ns` is the waiting that a place caused. `drain_ns` is the zero-load drain time of the transfers for which
    it, or its bytes in flight, is the narrowest; places that tie share that time equally. `delayed` counts the
    transfers that waited there.
    """

    place: Ints
    waiting_ns: Floats
    drain_ns: Floats
    delayed: Ints

    def waiting_text(self, rank: int) -> str:
        """Format the waiting as a count of transfers × their mean, since the sum can be many times the run's length."""
        count = int(self.delayed[rank])
        return f"{count:,} × " * (count > 1) + format_time(self.waiting_ns[rank] / max(count, 1))

    def waiting_share(self, ranks: int | Flags) -> float:
        return float(np.sum(self.waiting_ns[ranks]) / (self.waiting_ns.sum() or 1))


def hot_spots_of(fabric: Fabric, trace: Trace, timing: LegTimes, traffic: PlaceIndex) -> HotSpots:
    waiting_ns, visits, place = waiting_by_place_ns(fabric, trace), traffic.visits, traffic.visits.place
    narrow = np.flatnonzero((timing.bw_gbs[place] == timing.narrowest_gbs[visits.route]) & ~visits.again)
    route = visits.route[narrow]
    on_route = traffic.drains & (timing.narrowest_window < 0)
    route_ns = np.bincount(trace.legs.route, trace.legs.work_ns * on_route, len(trace.routes))
    route_drain_ns = np.bincount(place[narrow], route_ns[route] / np.bincount(route)[route], len(waiting_ns))
    drain_ns = route_drain_ns + timing.window_drain_ns()
    cost_ns = waiting_ns + drain_ns
    costly = np.flatnonzero(cost_ns)
    ranked = costly[np.argsort(-cost_ns[costly], kind="stable")]
    # A leg may wait at one node twice: for a slot, and then for bandwidth.
    at, leg = trace.delays.place[traffic.delays], trace.delays.leg[traffic.delays]
    is_first = (np.diff(at, prepend=-1) != 0) | (np.diff(leg, prepend=-1) != 0)
    delayed = np.bincount(at[is_first], minlength=len(waiting_ns))
    return HotSpots(ranked, waiting_ns[ranked], drain_ns[ranked], delayed[ranked])
