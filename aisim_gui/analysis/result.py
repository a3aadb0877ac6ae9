"""A finished run, with each analysis of it made once, when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aisim_gui.analysis.barriers import barrier_flags, holders, issuers, spans_ns
from aisim_gui.analysis.hot_spots import HotSpots, hot_spots_of
from aisim_gui.analysis.measured import Measurements, measurements_of
from aisim_gui.analysis.segments import Segments, route_rows, segments_of
from aisim_gui.analysis.summary import slowdowns
from aisim_gui.engine.trace import Trace
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.columns import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Result:
    fabric: Fabric
    trace: Trace

    def prepare(self) -> "Result":
        """Make every analysis now, away from the window's thread. They are kept, and pickled, with the result."""
        for name, member in vars(Result).items():
            if isinstance(member, cached_property):
                getattr(self, name)
        return self

    @cached_property
    def segments(self) -> Segments:
        return segments_of(self.fabric, self.trace)

    @cached_property
    def hot_spots(self) -> HotSpots:
        return hot_spots_of(self.fabric, self.trace)

    @cached_property
    def slowdowns(self) -> Floats:
        return slowdowns(self.trace)

    @cached_property
    def position_of(self) -> dict[str, int]:
        """A transaction's id -> its row."""
        return {name: position for position, name in enumerate(self.trace.transactions.id)}

    @cached_property
    def measured(self) -> Measurements | None:
        return measurements_of(self.trace)

    @cached_property
    def extent_ns(self) -> float:
        """The time that a timeline must hold: the run, and any measured end with room for its mark."""
        measured_ns = float(self.measured.run.measured_end_ns[0]) if self.measured else 0.0
        return max(self.trace.makespan_ns, measured_ns * 1.01) or 1.0

    @cached_property
    def is_barrier(self) -> Flags:
        return barrier_flags(self.trace)

    @cached_property
    def spans_ns(self) -> tuple[Floats, Floats]:
        return spans_ns(self.trace)

    @cached_property
    def issuers(self) -> Ints:
        return issuers(self.trace)

    @cached_property
    def holders(self) -> dict[int, int]:
        return holders(self.trace) if len(self.trace.barriers.transaction) else {}

    def stand_in(self, transaction: int) -> int:
        """For a barrier, which has no hops of its own, the transfer that held it up. Otherwise the transaction."""
        return self.holders.get(transaction, transaction) if self.is_barrier[transaction] else transaction

    def critical_segments(self, transaction: int) -> Ints:
        """The rows of `segments` on a transaction's critical path, in order of time. Their lengths sum to total_ns."""
        legs = self.trace.legs
        return np.flatnonzero(((legs.transaction == transaction) & legs.critical)[self.segments.leg])

    def places_of(self, transaction: int) -> Ints:
        """Every place that a transaction passed or, for a barrier, that its stand-in did."""
        legs = np.flatnonzero(self.trace.legs.transaction == self.stand_in(transaction))
        return np.unique(route_rows(self.trace, legs)[2])

    def transactions_through(self, places: list[int]) -> Ints:
        """Every transaction that passed one of these places."""
        return np.unique(self.trace.legs.transaction[self.legs_through(places)])

    def legs_through(self, places: list[int]) -> Flags:
        """For each leg, whether its route passes one of these places."""
        routes = self.trace.routes
        passed_before = np.concatenate([[0], np.cumsum(np.isin(routes.places, places))])
        return np.greater(np.diff(passed_before[routes.offsets])[self.trace.legs.route], 0)
