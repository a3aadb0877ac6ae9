"""Estimating an unmeasured point from nearby rows, with an error band from cross-validating those rows.

The method is ordinary kriging on the logarithm of latency divided by the table's trend.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from aisim_gui.operators.evidence import COVERAGE, Point
from aisim_gui.operators.interpolation.trend import Trend
from aisim_gui.spec.core.columns import Floats, Ints

_NEIGHBOURS = 40
_MAX_CACHED_NEIGHBOURHOODS = 512
# Covariance parameters, tuned on the H200 and B200 tables. Halving or doubling any of them changes little.
_DECAY_PER_OCTAVE = 0.1
_DECAY_PER_CHANGED_AXIS = 0.1
_DECAY_WITH_WORK = 0.3
_NOISE = 0.03


@dataclass(frozen=True, slots=True)
class Estimate:
    """A kriged latency, with the `weights` of the `rows` used.

    `spread` is the band's half-width in natural logarithms.
    """

    latency_ms: float
    rows: Ints
    weights: Floats
    spread: float


@dataclass(frozen=True, slots=True)
class _Neighbourhood:
    """The rows nearest to one lattice point, prepared for kriging.

    `inverse` is the inverse of the kriging matrix, whose last row and column make the weights sum to 1.
    """

    rows: Ints
    features: Floats
    residuals: Floats
    inverse: Floats
    error_scale: float


class Surface:
    """A model of a table's latency at any point. `ticks` are each axis's measured values, in order."""

    def __init__(
        self, axes: Ints, ticks: Sequence[Ints], latency_ms: Floats, position: Callable[[int, int], float]
    ) -> None:
        self._axes, self._ticks, self._position = axes, ticks, position
        self._latency_ms = latency_ms
        self._ranks = [values.searchsorted(column) for values, column in zip(ticks, axes, strict=True)]
        tick_positions = (
            np.array([position(axis, tick) for tick in values.tolist()], dtype=float)
            for axis, values in enumerate(ticks)
        )
        self._positions = np.array([at[ranks] for at, ranks in zip(tick_positions, self._ranks, strict=True)])
        self._trend = Trend.fitted(self._positions, self._latency_ms)

    def estimate(self, point: Point) -> Estimate:
        near = _neighbourhood(self, tuple(map(_nearest_rank, self._ticks, point)))
        trend_ms = self.trend_ms(point)
        features = _features(np.array(point, dtype=float)[:, None], np.array([trend_ms]))
        covariances = np.append(_covariance(near.features, features), 1.0)
        solution = near.inverse @ covariances
        weights = solution[:-1]
        residual = min(max(weights @ near.residuals, near.residuals.min()), near.residuals.max())
        variance = _PRIOR_VARIANCE + _NOISE - solution @ covariances
        return Estimate(trend_ms * math.exp(residual), near.rows, weights, near.error_scale * math.sqrt(variance))

    def trend_ms(self, point: Point) -> float:
        positions = np.array([[self._position(axis, value)] for axis, value in enumerate(point)], dtype=float)
        return float(self._trend.at(positions)[0])

    def neighbourhood(self, ranks: tuple[int, ...]) -> _Neighbourhood:
        rows = self._nearest_rows(ranks)
        count, trend_ms = len(rows), self._trend.at(self._positions[:, rows])
        features = _features(self._axes[:, rows].astype(float), trend_ms)
        residuals = np.log(self._latency_ms[rows] / trend_ms)
        system = np.ones((count + 1, count + 1))
        system[:-1, :-1] = _covariance(features, features) + _NOISE * np.eye(count)
        system[-1, -1] = 0
        inverse = np.asarray(np.linalg.inv(system), dtype=np.float64)
        # Each row's leave-one-out error, divided by the error that kriging expects there (Dubrule's identity).
        errors = np.sort(np.abs(inverse[:-1, :-1] @ residuals) / np.sqrt(inverse.diagonal()[:-1]))
        # The trend was fitted to the left-out rows too, which makes a small table's errors look too low.
        bias_correction = len(self._latency_ms) / max(
            1, len(self._latency_ms) - int(np.count_nonzero(self._trend.costs_ms))
        )
        error_scale = errors[min(count, math.ceil(COVERAGE * (count + 1))) - 1] * bias_correction
        return _Neighbourhood(rows, features, residuals, inverse, float(error_scale))

    def _nearest_rows(self, ranks: tuple[int, ...]) -> Ints:
        """Find the rows nearest to a lattice point. Distance counts ticks, so both sides of a wide gap are near."""
        count = len(self._latency_ms)
        if count <= _NEIGHBOURS:
            return np.arange(count)
        # An axis with a different value in every row must not outweigh an axis with only a few values.
        max_ticks = 2 * count ** (1 / len(ranks))
        distance = np.zeros(count)
        for values, of_rows, rank in zip(self._ticks, self._ranks, ranks, strict=True):
            steps = np.abs(np.arange(len(values)) - rank) * min(1, max_ticks / len(values))
            distance += (steps + 0.01 * steps**2).take(of_rows)
        # Ties go to the first row. With argpartition, the choice would depend on the CPU.
        candidates = np.flatnonzero(distance <= np.partition(distance, _NEIGHBOURS)[_NEIGHBOURS])
        return np.sort(candidates[distance[candidates].argsort(kind="stable")[:_NEIGHBOURS]])


_neighbourhood = lru_cache(_MAX_CACHED_NEIGHBOURHOODS)(Surface.neighbourhood)


def _nearest_rank(values: Ints, value: int) -> int:
    above = min(int(values.searchsorted(value)), len(values) - 1)
    return above - 1 if above and value * value < int(values[above - 1]) * int(values[above]) else above


def _features(points: Floats, trend_ms: Floats) -> Floats:
    """Return each point's coordinates in octaves, followed by the logarithm of its work (the trend)."""
    return np.concatenate([np.log2(np.maximum(points, 0.5)), np.log(trend_ms)[None]])


def _covariance(first: Floats, second: Floats) -> Floats:
    apart = np.abs(first[:, :, None] - second[:, None, :])
    octaves, work = apart[:-1], apart[-1]
    # Rows with exactly the same value on an axis share its quirks, such as a partly filled tile.
    quirks = np.exp(-_DECAY_PER_CHANGED_AXIS * (octaves > 0).sum(axis=0))
    # Rows with similar amounts of work are correlated, whichever axis the work comes from.
    rough = np.exp(-_DECAY_PER_OCTAVE * octaves.sum(axis=0)) * (quirks + 0.5 * np.exp(-_DECAY_WITH_WORK * work))
    return np.asarray(rough + 0.5 * np.exp(-_DECAY_PER_OCTAVE * (octaves * octaves).sum(axis=0)))


_PRIOR_VARIANCE = float(_covariance(np.zeros((2, 1)), np.zeros((2, 1)))[0, 0])
