"""Interpolating and extrapolating one slice of a measured table.

The measured values on each axis, called ticks, form a lattice. A point is interpolated linearly from the corners of its
lattice cell. A corner that was not measured is estimated from the rows near it.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from aisim_gui.operators.cost import Basis
from aisim_gui.operators.evidence import EXACT, Band, Point, Row
from aisim_gui.operators.interpolation.kriging import Surface

# Fewer rows are not enough both to fit a trend and to cross-validate it.
_MIN_ROWS_FOR_SURFACE = 16
# Bands were validated on points up to this factor beyond a table's edge.
_MAX_BAND_EXTRAPOLATION = 8


@dataclass(frozen=True, slots=True)
class LookupResult:
    """The latency at one point of a grid, with its evidence.

    `power_w` is 0.0 unless every row used has a power. `raised` means that an estimate was raised to its lower limit,
    the speed of light. `band` is None if the table has too few rows, or the point lies too far outside it.
    """

    latency_ms: float
    power_w: float
    basis: Basis
    rows: tuple[Row, ...]
    raised: bool = False
    band: Band | None = None


class Scaling(Protocol):
    """How the latency of one kind of operator grows along the axes of its grid."""

    def sol_ms(self, point: Point) -> float: ...

    def least_ms(self, point: Point) -> float:
        """Return the lower limit for an estimate at this point."""

    def position(self, axis: int, value: int) -> float:
        """Map a value on an axis to a coordinate in which latency is nearly linear."""

    def beyond_ms(self, edge_ms: float, edge: Point, point: Point, axis: int) -> float:
        """Extrapolate from `edge` to `point`, which lies outside the grid along `axis` and otherwise equals `edge`."""

    def is_size(self, axis: int) -> bool:
        """Check whether `axis` only sets the amount of work. If so, the rows near its ends predict points beyond."""


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows of one slice of a table. `axes[axis, row]` holds their coordinates, sorted and without repeats."""

    axes: NDArray[np.int64]
    latency_ms: NDArray[np.float64]
    power_w: NDArray[np.float64]
    _surfaces: dict[tuple[float, ...], Surface] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def ticks(self) -> tuple[NDArray[np.int64], ...]:
        """Each axis's measured values, in order."""
        return tuple(ordered[np.diff(ordered, prepend=-1) > 0] for ordered in np.sort(self.axes))

    @cached_property
    def fastest_row(self) -> int:
        return int(self.latency_ms.argmin())

    def smallest_row(self, outer: int) -> int:
        """Return the first row at this value of the outermost axis, or at the next measured value above it."""
        values = self.axes[0]
        return int(values.searchsorted(min(outer, int(values[-1]))))

    def read(self, point: Point, scaling: Scaling, with_band: bool = True) -> LookupResult:
        interpolation = _Interpolation(self, scaling, self._surface(scaling))
        latency_ms = interpolation.read_ms(point, 0, 0, len(self.latency_ms), 1.0)
        if interpolation.is_outside:
            latency_ms = interpolation.floored_ms(latency_ms, point)
        basis: Basis = "interpolated"
        if interpolation.is_outside or (interpolation.met_missing_corner and not self._surrounds(point)):
            basis = "extrapolated"
        elif len(interpolation.weights) == 1:
            basis = "measured"
        used = sorted(interpolation.weights)
        weights = [interpolation.weights[row] for row in used]
        rows = map(Row, map(tuple, self.axes[:, used].T.tolist()), self.latency_ms[used].tolist(), weights)
        power_w, power_weights = self.power_w[used], np.maximum(weights, 0)
        mean_power_w = float(power_w @ power_weights / power_weights.sum()) if power_w.all() else 0.0
        band = (
            EXACT
            if basis == "measured"
            else self._band(point, latency_ms, interpolation.surface if with_band else None)
        )
        return LookupResult(latency_ms, mean_power_w, basis, tuple(rows), interpolation.raised, band)

    def around(self, point: Point, axis: int) -> tuple[Row, ...]:
        """Return, in order, the line of measured rows along `axis` that passes nearest to `point`."""
        others = np.delete(self.axes, axis, axis=0)
        octaves = np.abs(np.log2((others + 1) / (np.delete(point, axis)[:, None] + 1))).sum(axis=0)
        line = np.flatnonzero((others == others[:, [octaves.argmin()]]).all(axis=0))
        return tuple(Row(tuple(self.axes[:, row].tolist()), float(self.latency_ms[row]), 0.0) for row in line)

    def _surface(self, scaling: Scaling) -> Surface | None:
        # A surface takes logarithms, so it cannot model an overhead table that contains a zero.
        if len(self.latency_ms) < _MIN_ROWS_FOR_SURFACE or self.latency_ms[self.fastest_row] == 0:
            return None
        # Each lookup has its own `Scaling` object. Those that map the axes identically share a cached surface.
        key = tuple(scaling.position(axis, 2) for axis in range(len(self.axes)))
        if key not in self._surfaces:
            self._surfaces[key] = Surface(self.axes, self.ticks, self.latency_ms, scaling.position)
        return self._surfaces[key]

    def _surrounds(self, point: Point) -> bool:
        """Check whether every orthant around the point holds a row. If so, the point is in the rows' convex hull."""
        orthants = np.ones((1, len(self.latency_ms)), dtype=bool)
        for values, value in zip(self.axes, point, strict=True):
            orthants = np.concatenate([orthants & (values <= value), orthants & (values >= value)])
        return bool(orthants.any(axis=1).all())

    def _band(self, point: Point, latency_ms: float, surface: Surface | None) -> Band | None:
        if surface is None:
            return None
        extrapolation = math.prod(
            max(1, value / max(1, int(ticks[-1])), int(ticks[0]) / max(1, value))
            for ticks, value in zip(self.ticks, point, strict=True)
        )
        if extrapolation > _MAX_BAND_EXTRAPOLATION:
            return None
        estimate = surface.estimate(point)
        # The band is centred on the kriged estimate, and widened to include a latency that was found another way.
        offset = math.log(estimate.latency_ms / latency_ms)
        return Band(math.exp(min(0, offset - estimate.spread)), math.exp(max(0, offset + estimate.spread)))


@dataclass
class _Interpolation:
    """The state of one lookup, which interpolates axis by axis.

    Without a surface to estimate missing corners, it uses only the values that each line of rows really has.
    """

    grid: Grid
    scaling: Scaling
    surface: Surface | None
    weights: dict[int, float] = field(default_factory=dict)
    raised: bool = False
    met_missing_corner: bool = False
    is_outside: bool = False

    def read_ms(self, point: Point, axis: int, start: int, end: int, weight: float) -> float:
        """Interpolate along `axis` and the later axes. Rows `start` to `end` match `point` on the earlier axes."""
        if axis == len(point):
            return self._corner_ms(point, start, end, weight)
        values, wanted = self.grid.axes[axis, start:end], point[axis]
        ticks = self.grid.ticks[axis] if self.surface else values

        def moved_to(value: int) -> Point:
            return (*point[:axis], value, *point[axis + 1 :])

        def read_at(value: int, share: float = 1.0) -> float:
            first, last = values.searchsorted((value, value + 1)).tolist()
            return self.read_ms(moved_to(value), axis + 1, start + first, start + last, weight * share)

        nearest = min(max(wanted, int(ticks[0])), int(ticks[-1]))
        if nearest != wanted:
            self.is_outside = True
            edge, edge_ms = moved_to(nearest), read_at(nearest)
            rule_ms = self.scaling.beyond_ms(edge_ms, edge, point, axis)
            if not self.surface or not self.scaling.is_size(axis) or len(ticks) == 1:
                return rule_ms
            if wanted < nearest:
                return max(rule_ms, edge_ms * self.surface.trend_ms(point) / self.surface.trend_ms(edge))
            # The last two ticks may be too close together to give a slope.
            inner = int(ticks[max(0, int(ticks.searchsorted(nearest // 2, side="right")) - 1)])
            return min(rule_ms, self._along_slope_ms(moved_to(inner), read_at(inner, 0.0), edge, edge_ms, point))
        index = int(ticks.searchsorted(wanted))
        if ticks[index] == wanted:
            return read_at(wanted)
        below, above = int(ticks[index - 1]), int(ticks[index])
        low, here, high = (self.scaling.position(axis, value) for value in (below, wanted, above))
        share = (here - low) / (high - low)
        return (1 - share) * read_at(below, 1 - share) + share * read_at(above, share)

    def floored_ms(self, latency_ms: float, point: Point) -> float:
        """Raise an estimate to its lower limit.

        Measured rows are never raised, because a cache or a reducing switch can beat the speed-of-light formula.
        """
        least_ms = self.scaling.least_ms(point)
        self.raised |= latency_ms < least_ms
        return max(latency_ms, least_ms)

    def _along_slope_ms(self, inner: Point, inner_ms: float, edge: Point, edge_ms: float, point: Point) -> float:
        """Extrapolate along the slope from `inner` to `edge`. Added work never runs faster than the speed of light."""
        inner_sol_ms, edge_sol_ms, sol_ms = map(self.scaling.sol_ms, (inner, edge, point))
        slope = (edge_ms - inner_ms) / (edge_sol_ms - inner_sol_ms) if edge_sol_ms > inner_sol_ms else 1.0
        least_slope = self.scaling.least_ms(point) / sol_ms if sol_ms else 1.0
        return edge_ms + max(least_slope, slope) * (sol_ms - edge_sol_ms)

    def _corner_ms(self, point: Point, start: int, end: int, weight: float) -> float:
        if start == end and self.surface:
            self.met_missing_corner = True
            estimate = self.surface.estimate(point)
            for row, share in zip(estimate.rows.tolist(), estimate.weights.tolist(), strict=True):
                self.weights[row] = self.weights.get(row, 0.0) + weight * share
            return self.floored_ms(estimate.latency_ms, point)
        self.weights[start] = self.weights.get(start, 0.0) + weight
        return float(self.grid.latency_ms[start])
