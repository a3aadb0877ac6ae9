"""Statistics of slowdown, which is a transaction's actual time divided by its formula."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aisim_gui.engine.trace import Trace
from aisim_gui.spec.core.columns import Flags, Floats, Ints

# A ratio this close to 1 is floating-point noise.
_ON_FORMULA = 1 + 1e-9
_WIDE_RATIO = 30
_BINS = 16
_CELLS_ACROSS = 160


@dataclass(frozen=True)
class Distribution:
    """A histogram of slowdowns. Bin b holds those above edges[b], up to edges[b + 1].

    Bin 0 ends at 1, so it holds the transactions that lost no time. Transactions that are left out have bin -1.
    """

    edges: Floats
    bin_of: Ints
    log: bool

    def counts(self, among: Flags | None = None) -> Ints:
        if among is None:
            return self._counts
        return np.bincount(self.bin_of[among] + 1, minlength=len(self.edges))[1:]

    @cached_property
    def _counts(self) -> Ints:
        return self.counts(np.ones(len(self.bin_of), dtype=np.bool_))


def delayed(slowdowns: Floats) -> Flags:
    return slowdowns > _ON_FORMULA


def distribution_of(slowdowns: Floats, bins: int, left_out: Flags | None = None) -> Distribution:
    """Bin the slowdowns above 1 into `bins` bins: linear, or logarithmic if the worst slowdown is over 10."""
    worst = float(slowdowns.max(initial=1.0))
    if log := worst > 10:
        edges = worst ** (np.arange(-1, bins + 1) / bins)
    else:
        edges = 1 + (worst - 1 if worst > _ON_FORMULA else 1) * np.arange(-1, bins + 1) / bins
    bin_of = np.clip(np.searchsorted(edges, slowdowns) - 1, 1, bins) * delayed(slowdowns)
    if left_out is not None:
        bin_of[left_out] = -1
    return Distribution(edges, bin_of, log)


def following(among: Flags, rank: Floats, current: int | None) -> int | None:
    """Return the row after `current` among the flagged rows, going from the highest rank down and wrapping around."""
    rows = np.flatnonzero(among)
    ranks = rank[rows]
    if current is not None and among[current]:
        later = np.flatnonzero((ranks < rank[current]) | ((ranks == rank[current]) & (rows > current)))
        rows, ranks = (rows[later], ranks[later]) if len(later) else (rows, ranks)
    return int(rows[ranks.argmax()]) if len(rows) else None


class SlowdownStats:
    """Slowdown statistics and scatter-chart data for the transactions that are not barriers."""

    def __init__(self, trace: Trace, slowdowns: Floats, is_barrier: Flags) -> None:
        table = trace.transactions
        self._total_ns, self._is_barrier = table.total_ns, is_barrier
        self._lost_ns = (table.total_ns - table.formula_ns).round(6)
        times_ns = np.zeros(1) if is_barrier.all() else table.total_ns[~is_barrier]
        self.mean_ns, self.p99_ns = float(times_ns.mean()), float(np.percentile(times_ns, 99))
        self.distribution = distribution_of(slowdowns, _BINS, is_barrier)
        self.distribution.counts()
        self.waited = delayed(slowdowns)
        self.log = spans_decades(trace)
        self.x_span_ns = self._span_of(table.formula_ns)
        self.y_span_ns = self.x_span_ns[0], self._span_of(table.total_ns)[1]
        x, y = self._cells_of(table.formula_ns, self.x_span_ns), self._cells_of(table.total_ns, self.y_span_ns)
        self._cell = ((x * _CELLS_ACROSS + y) * 2 + self.waited).astype(np.int32)
        self.sample = self.sample_of(~is_barrier)

    def sample_of(self, among: Flags | None) -> Ints:
        """Thin out the chart of actual against formula: of the points that would overlap, keep only the first."""
        if among is None:
            return self.sample
        rows, shown = np.flatnonzero(among & ~self._is_barrier)[::-1], np.full(2 * _CELLS_ACROSS**2, -1)
        shown[self._cell[rows]] = rows
        return shown[shown >= 0]

    def most_delayed(self, among: Flags | None = None) -> int:
        """Return the transaction that lost the most time. Ties go to the one that took longest."""
        rows = np.flatnonzero(~self._is_barrier if among is None else among)
        lost_ns = self._lost_ns[rows]
        rows = rows[lost_ns == lost_ns.max()]
        return int(rows[self._total_ns[rows].argmax()])

    def _cells_of(self, times_ns: Floats, span_ns: tuple[float, float]) -> Ints:
        along, (low, high) = (
            (np.log(np.maximum(times_ns, span_ns[0])), np.log(span_ns)) if self.log else (times_ns, span_ns)
        )
        cells: Ints = ((along - low) * (_CELLS_ACROSS / (high - low))).astype(np.int64)
        return cells

    def _span_of(self, times_ns: Floats) -> tuple[float, float]:
        longest_ns = float(times_ns.max(initial=0.0)) or 1.0
        if self.log:
            return float(times_ns[times_ns > 0].min(initial=longest_ns)) / 1.6, longest_ns * 2.2
        return 0.0, longest_ns * 1.25


def spans_decades(trace: Trace) -> bool:
    """Check whether times differ so much that linear axes would crowd most points into a corner."""
    times_ns = np.concatenate([trace.transactions.formula_ns, trace.transactions.total_ns])
    times_ns = times_ns[times_ns > 0]
    return bool(len(times_ns) and times_ns.max() > _WIDE_RATIO * times_ns.min())
