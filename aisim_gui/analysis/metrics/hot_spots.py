"""Hot spots: the places ranked by the time that they cost."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.indexes.segments import LegTimes
from aisim_gui.analysis.indexes.traffic import PlaceIndex, Visits
from aisim_gui.analysis.metrics.summary import waiting_by_place_ns
from aisim_gui.engine.trace import Trace
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Flags, Floats, Ints
from aisim_gui.spec.core.units import format_time

_MAX_ALIKE_LISTED = 8
_OUTLIER = 10  # times the median of its kind
_NUMBERS = re.compile(r"\d+")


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


@dataclass(frozen=True)
class Ranking(HotSpots):
    """Hot spots as they are shown. A row sums its `members`, of which `place` is the costliest."""

    members: list[list[int]]

    def label(self, fabric: Fabric, row: int) -> str:
        count = len(self.members[row])
        return f"{count:,} like " * (count > 1) + fabric.label(int(self.place[row]))

    def row_of(self, place: int | None) -> int | None:
        return next((row for row, members in enumerate(self.members) if place in members), None)


def ranking_of(fabric: Fabric, trace: Trace, spots: HotSpots) -> Ranking:
    """Join the like parts of a tiled kernel's PEs into one row, since they work in lockstep. An outlier stays apart."""
    rows = [[rank] for rank in range(len(spots.place))]
    cost_ns = spots.waiting_ns + spots.drain_ns
    if pes := {pe for kernels in trace.kernels.values() for kernel in kernels for pe in kernel.pes}:
        alike = defaultdict[str, list[int]](list)
        for rank, place in enumerate(spots.place.tolist()):
            ends = [place] if fabric.is_node(place) else [fabric.hops[place].start, fabric.hops[place].end]
            nodes = (fabric.nodes[end] for end in ends)
            if any(node.id.rpartition(".")[0] in pes and not node.spec.forwards for node in nodes):
                alike[_NUMBERS.sub("", fabric.names[place])].append(rank)
        for ranks in alike.values():
            most_ns = _OUTLIER * np.median(cost_ns[ranks])
            if len(ranks := [rank for rank in ranks if cost_ns[rank] <= most_ns]) > _MAX_ALIKE_LISTED:
                for rank in ranks:
                    rows[rank] = ranks if rank == ranks[0] else []
        rows = sorted(filter(None, rows), key=lambda ranks: -cost_ns[ranks].sum())
    order = np.array([rank for ranks in rows for rank in ranks], dtype=np.int64)
    starts = np.cumsum([0, *map(len, rows)])[:-1]
    columns = spots.waiting_ns, spots.drain_ns, spots.delayed
    waiting_ns, drain_ns, delayed = (np.add.reduceat(each[order], starts) for each in columns)
    places = spots.place.tolist()
    members = [[places[rank] for rank in ranks] for ranks in rows]
    return Ranking(spots.place[order[starts]], waiting_ns, drain_ns, delayed, members)


def hot_spots_of(fabric: Fabric, trace: Trace, timing: LegTimes, traffic: PlaceIndex) -> HotSpots:
    waiting_ns = waiting_by_place_ns(fabric, trace)
    on_route = traffic.drains & (timing.narrowest_window < 0)
    route_ns = np.bincount(trace.legs.route, trace.legs.work_ns * on_route, len(trace.routes))
    route, place = _narrowest_visits(timing, traffic.visits, route_ns > 0)
    route_drain_ns = np.bincount(place, route_ns[route] / np.bincount(route)[route], len(waiting_ns))
    drain_ns = route_drain_ns + timing.window_drain_ns()
    cost_ns = waiting_ns + drain_ns
    costly = np.flatnonzero(cost_ns)
    ranked = costly[np.argsort(-cost_ns[costly], kind="stable")]
    # A leg may wait at one node twice: for a slot, and then for bandwidth.
    at, leg = trace.delays.place[traffic.delays], trace.delays.leg[traffic.delays]
    is_first = (np.diff(at, prepend=-1) != 0) | (np.diff(leg, prepend=-1) != 0)
    delayed = np.bincount(at[is_first], minlength=len(waiting_ns))
    return HotSpots(ranked, waiting_ns[ranked], drain_ns[ranked], delayed[ranked])


def _narrowest_visits(timing: LegTimes, visits: Visits, is_wanted: Flags) -> tuple[Ints, Ints]:
    """Return (route, place) for each of the narrowest places of the wanted routes."""
    routes, places = [np.zeros(0, dtype=np.int64)], [np.zeros(0, dtype=np.int64)]
    for rows, place in visits.batches():
        route = visits.route[rows]
        is_narrowest = is_wanted[route] & (timing.bw_gbs[place] == timing.narrowest_gbs[route]) & ~visits.again[rows]
        routes.append(route[is_narrowest])
        places.append(place[is_narrowest])
    return np.concatenate(routes), np.concatenate(places)
