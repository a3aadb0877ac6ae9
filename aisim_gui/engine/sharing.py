"""Max-min fair sharing of bandwidth among draining transfers. It knows nothing of simpy or of topologies."""

import heapq
import itertools
import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

from aisim_gui.fabric.graph import ticks

# Rates that agree to this fraction are the same rate; the rest is rounding.
_SAME = 1e-9


@dataclass(eq=False, slots=True)
class Flow:
    """A draining payload. `lost_ns` is the time that it lost, by the place that held it back.

    `surcharges` is, by place, the bytes of overhead that each byte of the payload brings with it there.
    """

    places: tuple[int, ...]
    narrowest_gbs: float
    left_bytes: float
    since_ns: float
    surcharges: tuple[tuple[int, float], ...] = ()
    rate_gbs: float = 0.0
    end_ns: float = math.inf
    bottlenecks: tuple[int, ...] = ()
    lost_ns: dict[int, float] = field(default_factory=dict)

    def drain_until(self, now_ns: float) -> None:
        if self.rate_gbs and (elapsed_ns := now_ns - self.since_ns) > 0:
            self.left_bytes = max(self.left_bytes - self.rate_gbs * elapsed_ns, 0.0)
            self.since_ns = now_ns
            for place in self.bottlenecks:
                lost_ns = elapsed_ns * (1 - self.rate_gbs / self.narrowest_gbs) / len(self.bottlenecks)
                self.lost_ns[place] = self.lost_ns.get(place, 0.0) + lost_ns


class MaxMinSharing:
    """Call `start` and `finish_due` as flows come and go, and then `share` once for all the changes of a moment."""

    def __init__(self, bw_gbs: Sequence[float]) -> None:
        self._bw_gbs = bw_gbs
        self._users: dict[int, dict[Flow, None]] = {}
        self._changed: dict[int, None] = {}
        self._endings: list[tuple[float, int, Flow]] = []
        self._serial = itertools.count()
        self._flow_count = 0
        self._any_surcharge = False
        self._load_gbs: dict[int, float] = {}
        self.load_place, self.load_time_ns, self.load_gbs = array("i"), array("d"), array("d")

    def start(self, flow: Flow) -> None:
        self._flow_count += 1
        self._any_surcharge |= bool(flow.surcharges)
        for place in flow.places:
            self._users.setdefault(place, {})[flow] = None
            self._changed[place] = None

    def next_end_ns(self) -> float | None:
        while self._endings and self._is_stale(self._endings[0]):
            heapq.heappop(self._endings)
        return self._endings[0][0] if self._endings else None

    def finish_due(self, now_ticks: float) -> list[Flow]:
        finished = []
        while (end_ns := self.next_end_ns()) is not None and ticks(end_ns) <= now_ticks:
            flow = heapq.heappop(self._endings)[2]
            flow.drain_until(end_ns)
            flow.rate_gbs = 0.0
            self._flow_count -= 1
            for place in flow.places:
                del self._users[place][flow]
                self._changed[place] = None
            finished.append(flow)
        return finished

    def share(self, now_ns: float) -> None:
        places = self._connected_to_changes()
        rates, spare_gbs, top_rate = self._fill(places)
        bw_gbs = self._bw_gbs
        full_at = {
            place: top_rate[place] * (1 - _SAME) for place in top_rate if spare_gbs[place] <= bw_gbs[place] * _SAME
        }
        for flow, rate in rates.items():
            bottlenecks: tuple[int, ...] = ()
            if rate < flow.narrowest_gbs * (1 - _SAME):
                bottlenecks = tuple([place for place in flow.places if place in full_at and rate >= full_at[place]])
            if rate != flow.rate_gbs or bottlenecks != flow.bottlenecks:
                flow.drain_until(now_ns)
                flow.rate_gbs, flow.bottlenecks = rate, bottlenecks
                flow.end_ns = flow.since_ns + flow.left_bytes / rate
                heapq.heappush(self._endings, (flow.end_ns, next(self._serial), flow))
        if len(self._endings) > 4 * self._flow_count + 64:
            self._endings = sorted(ending for ending in self._endings if not self._is_stale(ending))
        for place in places:
            self._record_load(place, now_ns, bw_gbs[place] - spare_gbs[place])

    @staticmethod
    def _is_stale(ending: tuple[float, int, Flow]) -> bool:
        return not ending[2].rate_gbs or ending[2].end_ns != ending[0]

    def _connected_to_changes(self) -> list[int]:
        """Only flows that share a place with a changed one, directly or through others, can change rate."""
        places, seen, flows = list(self._changed), self._changed, set()
        self._changed = {}
        for place in places:
            for flow in self._users[place]:
                if flow not in flows:
                    flows.add(flow)
                    for other in flow.places:
                        if other not in seen:
                            seen[other] = None
                            places.append(other)
        return places

    def _fill(self, places: list[int]) -> tuple[dict[Flow, float], dict[int, float], dict[int, float]]:
        """Progressive filling. Gives each flow's rate, and each place's spare bandwidth and highest rate."""
        users = self._users
        spare_gbs = {place: self._bw_gbs[place] for place in places}
        # The bandwidth that each place gives up for each GB/s given to all its flows that have no rate yet.
        unrated: dict[int, float] = {place: len(users[place]) for place in places}
        if self._any_surcharge:
            for flow in dict.fromkeys(flow for place in places for flow in users[place]):
                for place, surcharge in flow.surcharges:
                    unrated[place] += surcharge
        tightest = [(spare_gbs[place] / count, place) for place, count in unrated.items() if count]
        heapq.heapify(tightest)
        rates: dict[Flow, float] = {}
        top_rate: dict[int, float] = {}
        while tightest:
            known_share, place = heapq.heappop(tightest)
            if unrated[place] < 0.5:  # none, but for rounding: each flow counts at least 1
                continue
            share = spare_gbs[place] / unrated[place]
            if share > known_share:  # shares only grow, so an old entry is put back in its new place
                heapq.heappush(tightest, (share, place))
                continue
            for flow in users[place]:
                if flow not in rates:
                    rates[flow] = share
                    for other in flow.places:
                        spare_gbs[other] -= share
                        unrated[other] -= 1
                        top_rate[other] = share
                    for other, surcharge in flow.surcharges:
                        spare_gbs[other] -= share * surcharge
                        unrated[other] -= surcharge
        return rates, spare_gbs, top_rate

    def _record_load(self, place: int, now_ns: float, load_gbs: float) -> None:
        before_gbs = self._load_gbs.get(place, 0.0)
        if abs(load_gbs - before_gbs) > before_gbs * _SAME:
            self._load_gbs[place] = load_gbs
            self.load_place.append(place)
            self.load_time_ns.append(now_ns)
            self.load_gbs.append(load_gbs)
