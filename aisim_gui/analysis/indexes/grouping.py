"""Vectorised helpers for rows in groups: sorting them, listing them, and finding those in a window of time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisim_gui.spec.core.columns import Floats, Ints

Window = tuple[float, float]
Whole = NDArray[np.integer[Any]]  # integers of any width


def grouped(group: Whole, groups: int) -> tuple[Ints, Ints]:
    """Sort rows by group, stably. Returns (rows, offsets), where group g has rows[offsets[g]:offsets[g + 1]]."""
    if groups <= 2**16:
        rows = np.argsort(group.astype(np.uint16), kind="stable")  # numpy sorts 16 bits by radix
    else:
        rows = np.sort(group.astype(np.int64) * len(group) + np.arange(len(group))) % max(len(group), 1)
    return rows, offsets_of(group, groups)


def offsets_of(group: Whole, groups: int) -> Ints:
    return starts_of(np.bincount(group, minlength=groups))


def starts_of(counts: Whole) -> Ints:
    """Return the running total of `counts`, starting with 0."""
    starts = np.zeros(len(counts) + 1, dtype=np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def sums_before(values: Floats, offsets: Ints) -> Floats:
    """Return for each row the sum of the earlier rows of its group, where group g is offsets[g]:offsets[g + 1]."""
    counts = np.diff(offsets)
    first, counts = offsets[:-1][counts > 0], counts[counts > 0]
    # The running sum drops back to zero after each group. A sum over all groups would be too large to be precise.
    steps = np.concatenate([[0.0], values])
    steps[first + counts] -= np.add.reduceat(values, first)
    sums: Floats = np.cumsum(steps[:-1])
    sums -= np.repeat(sums[first], counts)
    return sums


def members(first: Whole, end: Whole) -> tuple[Ints, Ints]:
    """Expand ranges into two columns: (i, row) for every row in range(first[i], end[i])."""
    counts = end - first
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (end - np.cumsum(counts))[owner]


def members_in_chunks(first: Whole, end: Whole, limit: int) -> Iterator[tuple[Ints, Ints]]:
    """Yield the result of `members` in chunks of at most `limit` rows."""
    starts = starts_of(end - first)
    for low in range(0, starts[-1], limit):
        own = slice(np.searchsorted(starts, low, "right") - 1, np.searchsorted(starts[:-1], low + limit))
        shift = first[own] - starts[own]
        owner, rows = members(np.maximum(first[own], low + shift), np.minimum(end[own], low + limit + shift))
        yield owner + own.start, rows


@dataclass(frozen=True)
class Spans:
    """Spans of time, held in single precision so that millions can be searched within one frame."""

    start_ns: NDArray[np.float32]
    end_ns: NDArray[np.float32]

    @classmethod
    def of(cls, start_ns: Floats, end_ns: Floats) -> "Spans":
        return cls(start_ns.astype(np.float32), end_ns.astype(np.float32))

    def __getitem__(self, rows: Ints) -> "Spans":
        return Spans(self.start_ns[rows], self.end_ns[rows])

    def meeting(self, window_ns: Window, first: int = 0, end: int | None = None) -> Ints:
        """Return the rows that overlap a window. Rounding may add rows just outside the window, but never loses one."""
        begin_ns, end_ns = np.array(window_ns, dtype=np.float32)
        return np.flatnonzero((self.start_ns[first:end] <= end_ns) & (self.end_ns[first:end] >= begin_ns)) + first
