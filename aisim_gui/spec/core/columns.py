"""Array types and helpers for large tables, which are stored as one NumPy array per column."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

_BATCH_ROWS = 8192
_GROUPED_BATCH_ROWS = 1 << 19


def runs(starts: Ints, lengths: Ints) -> Ints:
    """Concatenate `range(start, start + length)` for each start and length."""
    values: Ints = np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return values


def distinct(values: Ints) -> Ints:
    """Return the distinct values in order. `np.unique` imports `numpy.ma`, and hashes a long array far more slowly."""
    if len(values) and int(values.max()) - (least := int(values.min())) < len(values):
        return np.flatnonzero(np.bincount(values - least)) + least
    in_order = np.sort(values)
    return np.append(in_order[:1], in_order[1:][in_order[1:] != in_order[:-1]])


def distinct_with_inverse(values: Ints) -> tuple[Ints, Ints]:
    """Return what `np.unique` does with `return_inverse`. Values that lie close together need no sorting."""
    if not len(values) or int(values.max()) - (least := int(values.min())) >= len(values):
        return np.unique(values, return_inverse=True)
    is_present = np.bincount(offsets := values - least) > 0
    return np.flatnonzero(is_present) + least, (np.cumsum(is_present) - 1)[offsets]


def batches_of(offsets: Ints) -> Iterator[tuple[int, int]]:
    """Split groups of rows into batches of about half a million rows, so that temporary columns stay small.

    Group g has the rows `offsets[g]:offsets[g + 1]`. Yield each batch's first group, and the group after its last.
    """
    inner = np.searchsorted(offsets, np.arange(_GROUPED_BATCH_ROWS, offsets[-1], _GROUPED_BATCH_ROWS)).tolist()
    return pairwise(dict.fromkeys([0, *inner, len(offsets) - 1]))


def rows_of(*columns: Sequence[Any] | NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    """Yield the columns' rows as tuples of Python values.

    The rows are converted in batches, because a Python value takes several times the memory of an array element.
    """
    for first in range(0, len(columns[0]), _BATCH_ROWS):
        pieces = (column[first : first + _BATCH_ROWS] for column in columns)
        yield from zip(*(piece.tolist() if isinstance(piece, np.ndarray) else piece for piece in pieces), strict=True)
