"""The types of the columns in which large things are kept."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

_ROWS_AT_ONCE = 8192


def runs(starts: Ints, lengths: Ints) -> Ints:
    """start, start + 1, ... for each start and length, one after another."""
    values: Ints = np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return values


def rows_of(*columns: list[Any] | NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    """Rows of plain Python values, a batch at a time, since each takes several times its room in a column."""
    for first in range(0, len(columns[0]), _ROWS_AT_ONCE):
        pieces = (column[first : first + _ROWS_AT_ONCE] for column in columns)
        yield from zip(*(piece if isinstance(piece, list) else piece.tolist() for piece in pieces), strict=True)
