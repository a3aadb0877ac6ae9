"""`Result`: a finished run with its analyses. Each is computed once, on first use or in advance by `prepare`."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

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
from aisim_gui.analysis.metrics.critical_path import critical_chain, formula_makespan_ns, makespan_setters
from aisim_gui.analysis.metrics.energy_use import EnergyUse
from aisim_gui.analysis.metrics.hot_spots import HotSpots, Ranking, hot_spots_of, ranking_of
from aisim_gui.analysis.metrics.measured import Measurements, measurements_of
from aisim_gui.analysis.metrics.slowdown import SlowdownStats
from aisim_gui.analysis.metrics.summary import slowdowns
from aisim_gui.analysis.replay.analysis import ReplayAnalysis
from aisim_gui.engine.trace import Trace
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Flags, Floats, Ints

if TYPE_CHECKING:
    from aisim_gui.spec.workload.demand import Demand

ValueT = TypeVar("ValueT")


@dataclass(frozen=True, eq=False)
class Result:
    fabric: Fabric
    trace: Trace
    critical_chain: tuple[int, ...] = ()
    # The time that some transactions took when rerun alone on the chip, by row.
    alone_ns: dict[int, float] = field(default_factory=dict)
    # The makespan if every transaction took its formula. Only `of` knows it.
    formula_ns: float = 0.0
    # Only for a run that replays a profiler trace.
    replay: ReplayAnalysis | None = None
    # The last (key, value) of each kind of query. All panels make the same queries when the selection changes.
    _latest: dict[str, tuple[Hashable, Any]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, fabric: Fabric, trace: Trace, demand: "Demand", alone_ns: dict[int, float] | None = None) -> "Result":
        """Make the result of a run, with the analyses that need the workload's dependencies."""
        chain = critical_chain(trace, demand.after, demand.at_ns)
        formula_ns = formula_makespan_ns(trace, demand.after, demand.at_ns, demand.delay_ns)
        replay = ReplayAnalysis(demand.replayed, trace.transactions, chain) if demand.replayed else None
        return cls(fabric, trace, chain, alone_ns or {}, formula_ns, replay)

    def prepare(self, progress: Callable[[float], None]) -> None:
        """Compute every analysis now, off the window's thread. The analyses are cached and pickled with the result."""
        fill_cached_properties(self, progress)
        if self.measured:
            fill_cached_properties(self.measured)
        if self.replay:
            fill_cached_properties(self.replay, progress)
        for place in self.ranking.place[:1].tolist():
            self.series_at(place)

    @cached_property
    def timing(self) -> LegTimes:
        return LegTimes(self.fabric, self.trace)

    @cached_property
    def traffic(self) -> PlaceIndex:
        return PlaceIndex(self.trace, self.timing)

    @cached_property
    def critical_paths(self) -> LegGroups:
        return critical_paths(self.trace)

    @property
    def critical_ids(self) -> tuple[str, ...]:
        return tuple(self.trace.transactions.id[row] for row in self.critical_chain)

    @cached_property
    def makespan_setters(self) -> Ints:
        """The transactions that set the makespan: the critical chain, and then any others that end with it."""
        return makespan_setters(self.trace, self.critical_chain)

    @cached_property
    def sets_makespan(self) -> Flags:
        flags = np.zeros(len(self.trace.transactions), dtype=np.bool_)
        flags[self.makespan_setters] = True
        return flags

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
    def ranking(self) -> Ranking:
        return ranking_of(self.fabric, self.trace, self.hot_spots)

    @cached_property
    def places_used(self) -> Ints:
        """Every place that the run used: the hot spots in their order, and then the others."""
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
        """A mapping from a transaction's id to its row."""
        return Names(self.trace.transactions.id)

    @cached_property
    def measured(self) -> Measurements | None:
        """The comparison with hardware. A profiler trace's own is in `replay`, since its job may have run elsewhere."""
        return None if self.replay else measurements_of(self.trace)

    @cached_property
    def makespan_ns(self) -> float:
        return self.trace.makespan_ns

    @cached_property
    def energy_use(self) -> EnergyUse | None:
        return EnergyUse.of(self.fabric, self.trace.energy, self.makespan_ns) if self.trace.energy else None

    @cached_property
    def extent_ns(self) -> float:
        """The time that a timeline must show: the run, and any measured end with room for its marker."""
        measured_ns = float(self.measured.run.measured_end_ns[0]) if self.measured else 0.0
        recorded_ns = (self.replay and self.replay.profile.span_ns) or 0.0
        return max(self.makespan_ns, measured_ns * 1.01, recorded_ns) or 1.0

    @cached_property
    def is_barrier(self) -> Flags:
        return barrier_flags(self.trace)

    @cached_property
    def marked(self) -> Ints:
        """The transactions that are barriers or have a measured end."""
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
        """Return the transfer that held up a barrier, which has no hops of its own. Other rows return themselves."""
        return int(self.stand_ins[transaction])

    def end_ns(self, transactions: Any) -> Any:
        """Return the end of one transaction or of several, without computing the ends of all."""
        return self.trace.transactions.start_ns[transactions] + self.trace.transactions.total_ns[transactions]

    def legs_of(self, transaction: int) -> slice:
        return slice(*np.searchsorted(self.trace.legs.transaction, [transaction, transaction + 1]).tolist())

    def critical_segments(self, transaction: int) -> Segments:
        """Return a transaction's critical path, in order of time. The lengths sum to its total_ns."""

        def compute() -> Segments:
            legs = self.critical_paths[transaction]
            return self.timing.in_order(legs[np.argsort(self.trace.legs.start_ns[legs], kind="stable")])

        return self.cached("segments", transaction, compute)

    def places_of(self, transaction: int) -> Ints:
        """Return every place that a transaction passed. For a barrier, use the transfer that held it up."""

        return self.cached("places", transaction, lambda: self.places_passed(self.legs_of(self.stand_in(transaction))))

    def among(self, ids: tuple[str, ...]) -> tuple[Ints, Flags, Flags]:
        """Return the places that these transactions passed, a mask of their legs, and a mask of their rows."""

        def compute() -> tuple[Ints, Flags, Flags]:
            own = np.zeros(len(self.trace.transactions), dtype=np.bool_)
            # A trace's critical path may have a hundred thousand transactions, too many to look up by name.
            if len(ids) == len(self.critical_chain) and ids == self.critical_ids:
                own[list(self.critical_chain)] = True
            else:
                own[[self.position_of[name] for name in ids if name in self.position_of]] = True
            legs = own[self.trace.legs.transaction]
            return self.places_passed(legs), legs, own

        return self.cached("among", ids, compute)

    def places_passed(self, legs: slice | Flags) -> Ints:
        routes = self.trace.routes
        taken, passed = np.zeros(len(routes), dtype=np.bool_), np.zeros(len(self.fabric.names), dtype=np.bool_)
        taken[self.trace.legs.route[legs]] = True
        own = np.flatnonzero(taken)
        passed[routes.places[members(routes.offsets[own], routes.offsets[own + 1])[1]]] = True
        return np.flatnonzero(passed)

    def places_around(self, group: str) -> Ints:
        """Return a group's nodes, and the links that have an end in the group."""
        return self.cached("around", group, lambda: self.fabric.with_links(self.fabric.nodes_in(group), np.logical_or))

    def passing(self, places: ArrayLike) -> tuple[Flags, Flags]:
        """Return masks of the legs and of the transactions that passed one of these places."""

        def compute() -> tuple[Flags, Flags]:
            legs, through = self.traffic.legs_through(places), np.zeros(len(self.trace.transactions), dtype=np.bool_)
            through[self.trace.legs.transaction[np.flatnonzero(legs)]] = True
            return legs, through

        return self.cached("passing", np.asarray(places, dtype=np.int64).tobytes(), compute)

    def utilisation(self, window_ns: Window | None = None) -> Floats:
        """Return the share of each place's bandwidth that was used in a window of time, or over the whole run."""
        window_ns = window_ns or (0.0, self.makespan_ns)
        return self.cached("utilisation", window_ns, lambda: self.carried.utilisation(window_ns))

    def series_at(self, place: int) -> tuple[StepSeries, StepSeries, StepSeries]:
        """Return three series for a place: its load in GB/s, the payloads draining through it, and its queue length."""

        def compute() -> tuple[StepSeries, StepSeries, StepSeries]:
            draining, queued = under_way(*self.traffic.draining_at(place)), under_way(*self.traffic.queued_at(place))
            for series in (all_series := (self.carried.load_of(place), draining, queued)):
                fill_cached_properties(series)
            return all_series

        return self.cached("courses", place, compute)

    def cached(self, kind: str, key: Hashable, compute: Callable[[], ValueT]) -> ValueT:
        """Return the cached value if `key` matches the last query of this `kind`, and otherwise call `compute`."""
        if kind not in self._latest or self._latest[kind][0] != key:
            self._latest[kind] = key, compute()
        found: ValueT = self._latest[kind][1]
        return found
