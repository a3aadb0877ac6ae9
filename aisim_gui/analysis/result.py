"""A finished run, with each analysis of it made once: when it is first asked for, or ahead by `prepare`."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from aisim_gui.analysis.indexes.caching import fill_cached_properties
from aisim_gui.analysis.indexes.grouping import Window, members
from aisim_gui.analysis.indexes.names import Names
from aisim_gui.analysis.indexes.nesting import LegGroups, Nesting, critical_paths
from aisim_gui.analysis.indexes.occupancy import LoadHistory, StepSeries, under_way
from aisim_gui.analysis.indexes.segments import LegTimes, Segments
from aisim_gui.analysis.indexes.traffic import PlaceIndex
from aisim_gui.analysis.metrics.barriers import barrier_flags, issuers, spans_ns, stand_ins
from aisim_gui.analysis.metrics.hot_spots import HotSpots, hot_spots_of
from aisim_gui.analysis.metrics.measured import Measurements, measurements_of
from aisim_gui.analysis.metrics.slowdown import SlowdownStats
from aisim_gui.analysis.metrics.summary import slowdowns
from aisim_gui.engine.trace import Trace
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Flags, Floats, Ints

Answer = TypeVar("Answer")


@dataclass(frozen=True, eq=False)
class Result:
    fabric: Fabric
    trace: Trace
    critical_chain: tuple[int, ...] = ()
    # By row, what some transactions took when they were rerun with the chip to themselves.
    alone_ns: dict[int, float] = field(default_factory=dict)
    # The latest question of each kind, with its answer. Every panel asks the same ones when the selection changes.
    _latest: dict[str, tuple[Hashable, Any]] = field(default_factory=dict, init=False, repr=False)

    def prepare(self, progress: Callable[[float], None]) -> None:
        """Make every analysis now, away from the window's thread. They are kept, and pickled, with the result."""
        fill_cached_properties(self, progress)
        if self.measured:
            fill_cached_properties(self.measured)
        for place in self.hot_spots.place[:1].tolist():
            self.courses_at(place)

    @cached_property
    def timing(self) -> LegTimes:
        return LegTimes(self.fabric, self.trace)

    @cached_property
    def traffic(self) -> PlaceIndex:
        return PlaceIndex(self.trace, self.timing)

    @cached_property
    def critical_paths(self) -> LegGroups:
        return critical_paths(self.trace)

    @cached_property
    def nesting(self) -> Nesting:
        return Nesting(self.trace)

    @cached_property
    def carried(self) -> LoadHistory:
        return LoadHistory(self.trace.loads, self.timing.bw_gbs)

    @cached_property
    def hot_spots(self) -> HotSpots:
        return hot_spots_of(self.fabric, self.trace, self.timing, self.traffic)

    @cached_property
    def places_used(self) -> Ints:
        """The hot spots in their order, and then the others."""
        others = self.traffic.places_used()
        others[self.hot_spots.place] = False
        return np.concatenate([self.hot_spots.place, np.flatnonzero(others)])

    @cached_property
    def slowdowns(self) -> Floats:
        return slowdowns(self.trace)

    @cached_property
    def spread(self) -> SlowdownStats:
        return SlowdownStats(self.trace, self.slowdowns, self.is_barrier)

    @cached_property
    def position_of(self) -> Names:
        """A transaction's id -> its row."""
        return Names(self.trace.transactions.id)

    @cached_property
    def measured(self) -> Measurements | None:
        return measurements_of(self.trace)

    @cached_property
    def makespan_ns(self) -> float:
        return self.trace.makespan_ns

    @cached_property
    def extent_ns(self) -> float:
        """The time that a timeline must hold: the run, and any measured end with room for its mark."""
        measured_ns = float(self.measured.run.measured_end_ns[0]) if self.measured else 0.0
        return max(self.makespan_ns, measured_ns * 1.01) or 1.0

    @cached_property
    def is_barrier(self) -> Flags:
        return barrier_flags(self.trace)

    @cached_property
    def marked(self) -> Ints:
        """The transactions that are barriers, or were measured."""
        return np.flatnonzero(self.is_barrier | ~np.isnan(self.trace.transactions.measured_end_ns))

    @cached_property
    def spans_ns(self) -> tuple[Floats, Floats]:
        return spans_ns(self.trace)

    @cached_property
    def issuers(self) -> Ints:
        return issuers(self.trace)

    @cached_property
    def stand_ins(self) -> Ints:
        return stand_ins(self.trace, self.is_barrier)

    def stand_in(self, transaction: int) -> int:
        """For a barrier, which has no hops of its own, the transfer that held it up. Otherwise the transaction."""
        return int(self.stand_ins[transaction])

    def end_ns(self, transactions: Any) -> Any:
        """Of one transaction or several, without working out those of all."""
        return self.trace.transactions.start_ns[transactions] + self.trace.transactions.total_ns[transactions]

    def legs_of(self, transaction: int) -> slice:
        return slice(*np.searchsorted(self.trace.legs.transaction, [transaction, transaction + 1]).tolist())

    def critical_segments(self, transaction: int) -> Segments:
        """A transaction's critical path, in order of time. Its lengths sum to total_ns."""

        def answer() -> Segments:
            legs = self.critical_paths[transaction]
            return self.timing.in_order(legs[np.argsort(self.trace.legs.start_ns[legs], kind="stable")])

        return self.remembered("segments", transaction, answer)

    def places_of(self, transaction: int) -> Ints:
        """Every place that a transaction passed or, for a barrier, that its stand-in did."""

        return self.remembered(
            "places", transaction, lambda: self.places_passed(self.legs_of(self.stand_in(transaction)))
        )

    def among(self, ids: tuple[str, ...]) -> tuple[Ints, Flags, Flags]:
        """The places that these transactions passed, and for each leg and each transaction whether it is theirs."""

        def answer() -> tuple[Ints, Flags, Flags]:
            own = np.zeros(len(self.trace.transactions), dtype=np.bool_)
            own[[self.position_of[name] for name in ids if name in self.position_of]] = True
            legs = own[self.trace.legs.transaction]
            return self.places_passed(legs), legs, own

        return self.remembered("among", ids, answer)

    def places_passed(self, legs: slice | Flags) -> Ints:
        routes = self.trace.routes
        taken, passed = np.zeros(len(routes), dtype=np.bool_), np.zeros(len(self.fabric.names), dtype=np.bool_)
        taken[self.trace.legs.route[legs]] = True
        own = np.flatnonzero(taken)
        passed[routes.places[members(routes.offsets[own], routes.offsets[own + 1])[1]]] = True
        return np.flatnonzero(passed)

    def places_around(self, group: str) -> Ints:
        """A group's nodes, and the links with an end in it."""
        return self.remembered(
            "around", group, lambda: self.fabric.with_links(self.fabric.nodes_in(group), np.logical_or)
        )

    def passing(self, places: ArrayLike) -> tuple[Flags, Flags]:
        """For each leg, and for each transaction, whether it passed one of these places."""

        def answer() -> tuple[Flags, Flags]:
            legs, through = self.traffic.legs_through(places), np.zeros(len(self.trace.transactions), dtype=np.bool_)
            through[self.trace.legs.transaction[np.flatnonzero(legs)]] = True
            return legs, through

        return self.remembered("passing", np.asarray(places, dtype=np.int64).tobytes(), answer)

    def utilisation(self, window_ns: Window | None = None) -> Floats:
        """For each place, the share of its bandwidth that was used over a window of time, or the whole run."""
        window_ns = window_ns or (0.0, self.makespan_ns)
        return self.remembered("utilisation", window_ns, lambda: self.carried.utilisation(window_ns))

    def courses_at(self, place: int) -> tuple[StepSeries, StepSeries, StepSeries]:
        """Over time: the GB/s that a place carried, the payloads draining through it, and those queued at it."""

        def answer() -> tuple[StepSeries, StepSeries, StepSeries]:
            draining, queued = under_way(*self.traffic.draining_at(place)), under_way(*self.traffic.queued_at(place))
            for course in (courses := (self.carried.load_of(place), draining, queued)):
                fill_cached_properties(course)
            return courses

        return self.remembered("courses", place, answer)

    def remembered(self, kind: str, question: Hashable, answer: Callable[[], Answer]) -> Answer:
        if kind not in self._latest or self._latest[kind][0] != question:
            self._latest[kind] = question, answer()
        found: Answer = self._latest[kind][1]
        return found
