"""How far transactions fell behind their formulas."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.engine.trace import Trace
from aisim_gui.spec.columns import Flags, Floats, Ints

# A ratio this close to 1 is the rounding of floats.
_ON_FORMULA = 1 + 1e-9
_WIDE_RATIO = 30


@dataclass(frozen=True)
class Distribution:
    """Bin b holds slowdowns above edges[b], up to edges[b + 1]. Bin 0 ends at 1: it holds those that lost nothing.

    Those that were left out are in bin -1.
    """

    edges: Floats
    bin_of: Ints
    log: bool

    def counts(self, among: Flags | None = None) -> Ints:
        bin_of = self.bin_of if among is None else self.bin_of[among]
        return np.bincount(bin_of + 1, minlength=len(self.edges))[1:]


def delayed(slowdowns: Floats) -> Flags:
    return slowdowns > _ON_FORMULA


def distribution_of(slowdowns: Floats, bins: int, left_out: Flags | None = None) -> Distribution:
    """`bins` of equal width above 1 or, where the worst is over tenfold, of equal ratio."""
    worst = float(slowdowns.max(initial=1.0))
    if log := worst > 10:
        edges = worst ** (np.arange(-1, bins + 1) / bins)
    else:
        edges = 1 + (worst - 1 if worst > _ON_FORMULA else 1) * np.arange(-1, bins + 1) / bins
    bin_of = np.clip(np.searchsorted(edges, slowdowns) - 1, 1, bins) * delayed(slowdowns)
    if left_out is not None:
        bin_of[left_out] = -1
    return Distribution(edges, bin_of, log)


def median_and_worst(slowdowns: Floats) -> tuple[float, float]:
    return float(np.median(slowdowns)), float(slowdowns.max())


def lost_ns(trace: Trace) -> Floats:
    return trace.transactions.total_ns - trace.transactions.formula_ns


def most_delayed(trace: Trace, among: Flags | None = None) -> int:
    """The transaction that lost most time or, of several that lost as much, the one that took longest."""
    rows = np.arange(len(trace.transactions)) if among is None else np.flatnonzero(among)
    lost = lost_ns(trace)[rows].round(6)
    rows = rows[lost == lost.max()]
    return int(rows[trace.transactions.total_ns[rows].argmax()])


def spans_decades(trace: Trace) -> bool:
    """Whether times differ so much that linear axes would crowd most of them into a corner."""
    times_ns = np.concatenate([trace.transactions.formula_ns, trace.transactions.total_ns])
    times_ns = times_ns[times_ns > 0]
    return bool(len(times_ns) and times_ns.max() > _WIDE_RATIO * times_ns.min())
