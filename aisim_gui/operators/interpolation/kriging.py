"""Estimating an unmeasured point from the rows near it, and cross-validating those rows to say how well that works.

What is estimated is the logarithm of latency over the table's trend, by ordinary kriging.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from aisim_gui.operators.evidence import COVERAGE, Point
from aisim_gui.operators.interpolation.trend import Floats, Trend

Wholes = NDArray[np.int64]

_NEIGHBOURS = 40
_CACHED_NEIGHBOURHOODS = 512
# These were chosen on the H200 and B200 tables. Halving or doubling any of them changes little.
_FADE_PER_OCTAVE = 0.1
_FADE_PER_CHANGED_AXIS = 0.1
_FADE_WITH_WORK = 0.3
_NOISE = 0.03


@dataclass(frozen=True, slots=True)
class Estimate:
    """`weights` are those of the table's `rows`. `spread` is the half-width of the band, in natural logarithms."""

    latency_ms: float
    rows: Wholes
    weights: Floats
    spread: float


@dataclass(frozen=True, slots=True)
class _Neighbourhood:
    """`inverse` is that of the kriging system, whose last row and column make the weights sum to 1."""

    rows: Wholes
    features: Floats
    residuals: Floats
    inverse: Floats
    error_scale: float


class Surface:
    """A table's latency at any point. `ticks` are each axis's measured values, in order."""

    def __init__(
        self, axes: Wholes, ticks: Sequence[Wholes], latency_ms: Floats, position: Callable[[int, int], float]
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
        alike = np.append(_covariance(near.features, features), 1.0)
        solution = near.inverse @ alike
        weights = solution[:-1]
        residual = min(max(weights @ near.residuals, near.residuals.min()), near.residuals.max())
        variance = _OWN_COVARIANCE + _NOISE - solution @ alike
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
        # Each row's error when it is left out, over the error that kriging expects there (Dubrule's identity).
        errors = np.sort(np.abs(inverse[:-1, :-1] @ residuals) / np.sqrt(inverse.diagonal()[:-1]))
        # The trend has seen the rows that are left out, which flatters a small table.
        flattery = len(self._latency_ms) / max(1, len(self._latency_ms) - int(np.count_nonzero(self._trend.costs_ms)))
        error_scale = errors[min(count, math.ceil(COVERAGE * (count + 1))) - 1] * flattery
        return _Neighbourhood(rows, features, residuals, inverse, float(error_scale))

    def _nearest_rows(self, ranks: tuple[int, ...]) -> Wholes:
        """Distance is counted in ticks, so that both sides of a wide gap are near."""
        count = len(self._latency_ms)
        if count <= _NEIGHBOURS:
            return np.arange(count)
        # An axis on which each row has a value of its own must not outweigh one that has only a few.
        most_ticks = 2 * count ** (1 / len(ranks))
        distance = np.zeros(count)
        for values, of_rows, rank in zip(self._ticks, self._ranks, ranks, strict=True):
            steps = np.abs(np.arange(len(values)) - rank) * min(1, most_ticks / len(values))
            distance += (steps + 0.01 * steps**2).take(of_rows)
        # Ties go to the first row, which argpartition would leave to the processor.
        candidates = np.flatnonzero(distance <= np.partition(distance, _NEIGHBOURS)[_NEIGHBOURS])
        return np.sort(candidates[distance[candidates].argsort(kind="stable")[:_NEIGHBOURS]])


_neighbourhood = lru_cache(_CACHED_NEIGHBOURHOODS)(Surface.neighbourhood)


def _nearest_rank(values: Wholes, value: int) -> int:
    above = min(int(values.searchsorted(value)), len(values) - 1)
    return above - 1 if above and value * value < int(values[above - 1]) * int(values[above]) else above


def _features(points: Floats, trend_ms: Floats) -> Floats:
    """Each axis in octaves, then the amount of work."""
    return np.concatenate([np.log2(np.maximum(points, 0.5)), np.log(trend_ms)[None]])


def _covariance(first: Floats, second: Floats) -> Floats:
    apart = np.abs(first[:, :, None] - second[:, None, :])
    octaves, work = apart[:-1], apart[-1]
    # Rows with the very same value on an axis share its quirks, such as a tile that is just not full.
    quirks = np.exp(-_FADE_PER_CHANGED_AXIS * (octaves > 0).sum(axis=0))
    # Rows with as much work are alike, whichever axis it comes from.
    rough = np.exp(-_FADE_PER_OCTAVE * octaves.sum(axis=0)) * (quirks + 0.5 * np.exp(-_FADE_WITH_WORK * work))
    return np.asarray(rough + 0.5 * np.exp(-_FADE_PER_OCTAVE * (octaves * octaves).sum(axis=0)))


_OWN_COVARIANCE = float(_covariance(np.zeros((2, 1)), np.zeros((2, 1)))[0, 0])
