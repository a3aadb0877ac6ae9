"""The overall trend of a table: a start-up time, plus a cost for each product of its axes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from aisim_gui.spec.core.columns import Flags, Floats

_MAX_ROWS_FITTED = 600
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Trend:
    """A polynomial in the axes, such as c₀ + c₁m + c₂n + … + c₇mnk for a GEMM.

    No coefficient is negative, so the trend never falls as an axis grows.
    """

    varying: Flags
    costs_ms: Floats

    @classmethod
    def fitted(cls, positions: Floats, latency_ms: Floats) -> Self:
        """Fit a trend to the latencies at `positions[axis, row]`, minimising the relative error."""
        varying = np.ptp(positions, axis=1) > 0
        if len(latency_ms) > _MAX_ROWS_FITTED:
            # Sample irregularly: a fixed stride could match the table's period and see only one value of an axis.
            rows = (np.arange(_MAX_ROWS_FITTED) * _GOLDEN_RATIO % 1 * len(latency_ms)).astype(int)
            positions, latency_ms = positions[:, rows], latency_ms[rows]
        terms = _products(positions[varying]).T
        costs_ms = _non_negative_fit(terms, latency_ms, latency_ms)
        # Errors relative to the rows bias the fit low, and errors relative to the fit bias it high. Use their geometric
        # mean.
        return cls(varying, _non_negative_fit(terms, latency_ms, np.sqrt(latency_ms * (terms @ costs_ms))))

    def at(self, positions: Floats) -> Floats:
        return self.costs_ms @ _products(positions[self.varying])


def _products(positions: Floats) -> Floats:
    products = np.ones((1, positions.shape[1]))
    for axis in positions:
        products = np.concatenate([products, products * axis])
    return products


def _non_negative_fit(terms: Floats, target: Floats, unit: Floats) -> Floats:
    """Fit by least squares on errors divided by `unit`.

    Drop the most negative term and refit until none is negative.
    """
    terms = terms / unit[:, None]
    norms = np.linalg.norm(terms, axis=0)
    kept = np.ones(len(norms), dtype=bool)
    while True:
        costs = np.zeros(len(norms))
        costs[kept] = np.linalg.lstsq(terms[:, kept] / norms[kept], target / unit, rcond=None)[0]
        if costs.min() >= 0:
            return np.asarray(costs / norms)
        kept[costs.argmin()] = False
