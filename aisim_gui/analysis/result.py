"""A finished run, with each analysis of it made once, when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aisim_gui.analysis.hot_spots import HotSpots, hot_spots_of
from aisim_gui.analysis.segments import Segments, route_rows, segments_of
from aisim_gui.analysis.summary import slowdowns
from aisim_gui.engine.trace import Flags, Floats, Ints, Trace
from aisim_gui.fabric.graph import Fabric


@dataclass(frozen=True, eq=False)
class Result:
    fabric: Fabric
    trace: Trace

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

    def critical_segments(self, transaction: int) -> Ints:
        """The rows of `segments` on a transaction's critical path, in order of time. Their lengths sum to total_ns."""
        legs = self.trace.legs
        return np.flatnonzero(((legs.transaction == transaction) & legs.critical)[self.segments.leg])

    def places_of(self, transaction: int) -> Ints:
        """Every place that a transaction passed."""
        return np.unique(route_rows(self.trace, np.flatnonzero(self.trace.legs.transaction == transaction))[2])

    def transactions_through(self, places: list[int]) -> Ints:
        """Every transaction that passed one of these places."""
        return np.unique(self.trace.legs.transaction[self.legs_through(places)])

    def legs_through(self, places: list[int]) -> Flags:
        """For each leg, whether its route passes one of these places."""
        routes = self.trace.routes
        passed_before = np.concatenate([[0], np.cumsum(np.isin(routes.places, places))])
        return np.greater(np.diff(passed_before[routes.offsets])[self.trace.legs.route], 0)
