"""The interface of a table reader: columns as validated arrays."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from aisim_gui.spec.core.errors import InputError, quoted

MAX_ROWS = 2_000_000
_MAX_VALUE = 1e15
_MIN_TIME_MS = 1e-9


class TableColumns(ABC):
    """The columns of one table file. A method raises InputError, naming the column and row, for an unusable value."""

    rows: int
    notes: tuple[str, ...] = ()  # warnings about skipped rows
    _names: list[str]

    @abstractmethod
    def words(self, name: str) -> tuple[list[str], NDArray[np.int64]]:
        """Return the distinct values of a text column, and each row's index into them."""

    @abstractmethod
    def error(self, key: str, cause: str, row: int | None = None) -> InputError: ...

    @abstractmethod
    def _floats(self, name: str, whole: bool) -> NDArray[np.float64]:
        """Read a column as floats, with NaN for an empty cell."""

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def whole(self, name: str, least: int = 1, default: int | None = None) -> NDArray[np.int64]:
        """Read a column of integers. `default` replaces a missing column and empty cells."""
        values = self._numbers(name, default, whole=True)
        valid = (values >= least) & (values <= _MAX_VALUE) & (values == np.floor(values))
        self._check(name, values, valid, f"a whole number from {least} to {_MAX_VALUE:g}")
        return values.astype(np.int64)

    def times(self, name: str, may_be_zero: bool = False) -> NDArray[np.float64]:
        """Read a column of times. They must be positive, unless `may_be_zero` is set, as for overheads."""
        values, least = self._numbers(name, None), 0 if may_be_zero else _MIN_TIME_MS
        expected = "a finite time, not negative" if may_be_zero else "a finite time above zero"
        self._check(name, values, (values >= least) & (values <= _MAX_VALUE), expected)
        return values

    def amounts(self, name: str) -> NDArray[np.float64]:
        """Read an optional column of non-negative numbers, with zero for a missing value."""
        values = self._numbers(name, 0)
        self._check(name, values, (values >= 0) & (values <= _MAX_VALUE), "finite and not negative")
        return values

    def _numbers(self, name: str, default: int | None, whole: bool = False) -> NDArray[np.float64]:
        if default is not None and name not in self:
            return np.full(self.rows, float(default))
        values = self._floats(name, whole)
        return values if default is None else np.where(np.isnan(values), default, values)

    def _require(self, name: str) -> None:
        if self._names.count(name) != 1:
            cause = "is repeated" if name in self else "is missing"
            raise self.error(name, f"this column {cause}; the table has {quoted(', '.join(self._names))}")

    def _check(self, name: str, values: NDArray[np.float64], valid: NDArray[np.bool_], expected: str) -> None:
        if not valid.all():
            row = int(np.argmin(valid))
            found = "no value" if np.isnan(values[row]) else f"{values[row]:g}"
            raise self.error(name, f"must be {expected}, but row {row + 1} has {found}", row)
