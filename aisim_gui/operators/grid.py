"""Reading a ragged grid of measurements at any point, one axis at a time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from aisim_gui.operators.cost import Basis, weakest
from aisim_gui.operators.evidence import EXACT, Band, Point, Row


@dataclass(frozen=True, slots=True)
class Reading:
    """`power_w` is 0.0 unless every row that was used has one. `raised` says that one was faster than light.

    `band` is None where the table has too few rows to say.
    """

    latency_ms: float
    power_w: float
    basis: Basis
    rows: tuple[Row, ...]
    raised: bool = False
    band: Band | None = None

    def at_least(self, sol_ms: float) -> "Reading":
        return replace(self, latency_ms=sol_ms, raised=True) if self.latency_ms < sol_ms else self


class Scaling(Protocol):
    """How one kind of operator grows along the axes of its grid."""

    def sol_ms(self, point: Point) -> float: ...

    def position(self, axis: int, value: int) -> float:
        """A coordinate in which latency is close to linear."""

    def beyond_ms(self, edge_ms: float, edge: Point, point: Point, axis: int) -> float:
        """The latency at `point`, which differs from `edge` by lying outside the grid along `axis`."""


@dataclass(frozen=True, eq=False)
class Grid:
    """`axes[axis, row]` holds the rows' coordinates, sorted and without repeats."""

    axes: NDArray[np.int64]
    latency_ms: NDArray[np.float64]
    power_w: NDArray[np.float64]

    @cached_property
    def fastest_ms(self) -> float:
        return float(self.latency_ms.min())

    def smallest_row_ms(self, outer: int) -> float:
        """The latency of the first row at this value of the outermost axis, or at the nearest measured one above."""
        values = self.axes[0]
        return float(self.latency_ms[values.searchsorted(min(outer, int(values[-1])))])

    def read(self, point: Point, scaling: Scaling) -> Reading:
        reading = self._read(point, scaling, 0, 0, len(self.latency_ms)).at_least(scaling.sol_ms(point))
        return replace(reading, band=EXACT) if reading.basis == "measured" else reading

    def around(self, point: Point, axis: int) -> tuple[Row, ...]:
        """The measured line along `axis` that passes nearest to `point`, in order."""
        others = np.delete(self.axes, axis, axis=0)
        octaves = np.abs(np.log2((others + 1) / (np.delete(point, axis)[:, None] + 1))).sum(axis=0)
        line = np.flatnonzero((others == others[:, [octaves.argmin()]]).all(axis=0))
        return tuple(Row(tuple(self.axes[:, row].tolist()), float(self.latency_ms[row]), 0.0) for row in line)

    def _read(self, point: Point, scaling: Scaling, axis: int, start: int, end: int) -> Reading:
        """Rows `start` to `end` are those that match `point` on the axes before `axis`."""
        if axis == len(point):
            row = Row(point, float(self.latency_ms[start]))
            return Reading(row.latency_ms, float(self.power_w[start]), "measured", (row,)).at_least(
                scaling.sol_ms(point)
            )
        values, wanted = self.axes[axis, start:end], point[axis]

        def moved_to(value: int) -> Point:
            return (*point[:axis], value, *point[axis + 1 :])

        def read_at(value: int) -> Reading:
            first, last = values.searchsorted((value, value + 1)).tolist()
            return self._read(moved_to(value), scaling, axis + 1, start + first, start + last)

        nearest = min(max(wanted, int(values[0])), int(values[-1]))
        if nearest != wanted:
            edge = read_at(nearest)
            latency_ms = scaling.beyond_ms(edge.latency_ms, moved_to(nearest), point, axis)
            return replace(edge, latency_ms=latency_ms, basis="extrapolated")
        index = int(values.searchsorted(wanted))
        if values[index] == wanted:
            return read_at(wanted)
        below, above = int(values[index - 1]), int(values[index])
        low, here, high = (scaling.position(axis, value) for value in (below, wanted, above))
        return _between(read_at(below), read_at(above), (here - low) / (high - low))


def _between(low: Reading, high: Reading, share: float) -> Reading:
    has_power = low.power_w > 0 and high.power_w > 0
    return Reading(
        low.latency_ms + share * (high.latency_ms - low.latency_ms),
        low.power_w + share * (high.power_w - low.power_w) if has_power else 0.0,
        weakest("interpolated", low.basis, high.basis),
        tuple(
            replace(row, weight=row.weight * weight)
            for side, weight in ((low, 1 - share), (high, share))
            for row in side.rows
        ),
        low.raised or high.raised,
    )
