"""The broad shape of a table: a start-up time, plus a cost for each product of its axes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_MOST_ROWS_FITTED = 600
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Trend:
    """For a GEMM, c₀ + c₁m + c₂n + … + c₇mnk. No cost is negative, so it never falls as an axis grows."""

    varying: NDArray[np.bool_]
    costs_ms: Floats

    @classmethod
    def fitted(cls, positions: Floats, latency_ms: Floats) -> Self:
        """To `positions[axis, row]`, for the least relative error."""
        varying = np.ptp(positions, axis=1) > 0
        if len(latency_ms) > _MOST_ROWS_FITTED:
            # An even stride could fall in step with the table's lines, and meet one value of an axis only.
            rows = (np.arange(_MOST_ROWS_FITTED) * _GOLDEN_RATIO % 1 * len(latency_ms)).astype(int)
            positions, latency_ms = positions[:, rows], latency_ms[rows]
        terms = _products(positions[varying]).T
        costs_ms = _non_negative_fit(terms, latency_ms, latency_ms)
        # Errors relative to the rows favour a low fit, and those relative to the fit a high one.
        return cls(varying, _non_negative_fit(terms, latency_ms, np.sqrt(latency_ms * (terms @ costs_ms))))

    def at(self, positions: Floats) -> Floats:
        return self.costs_ms @ _products(positions[self.varying])


def _products(positions: Floats) -> Floats:
    products = np.ones((1, positions.shape[1]))
    for axis in positions:
        products = np.concatenate([products, products * axis])
    return products


def _non_negative_fit(terms: Floats, wanted: Floats, unit: Floats) -> Floats:
    """Least squares in units of `unit`, dropping the most negative term until none is."""
    terms = terms / unit[:, None]
    norms = np.linalg.norm(terms, axis=0)
    kept = np.ones(len(norms), dtype=bool)
    while True:
        costs = np.zeros(len(norms))
        costs[kept] = np.linalg.lstsq(terms[:, kept] / norms[kept], wanted / unit, rcond=None)[0]
        if costs.min() >= 0:
            return np.asarray(costs / norms)
        kept[costs.argmin()] = False
