"""A table's columns as checked arrays. This is the one module that imports pyarrow."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from aisim_gui.spec.core.errors import InputError, quoted

MAX_ROWS = 2_000_000
_LARGEST = 1e15
_SHORTEST_MS = 1e-9


class TableColumns(ABC):
    """Each method raises InputError, naming the column and the row, for a value that cannot be used."""

    rows: int
    notes: tuple[str, ...] = ()  # on rows that were passed over
    _names: list[str]

    @abstractmethod
    def words(self, name: str) -> tuple[list[str], NDArray[np.int64]]:
        """The distinct values of a text column, and each row's index into them."""

    @abstractmethod
    def error(self, key: str, cause: str, row: int | None = None) -> InputError: ...

    @abstractmethod
    def _floats(self, name: str, whole: bool) -> NDArray[np.float64]:
        """NaN for an empty cell."""

    def has(self, name: str) -> bool:
        return name in self._names

    __contains__ = has

    def whole(self, name: str, least: int = 1, default: int | None = None) -> NDArray[np.int64]:
        """`default` stands for a missing column, and for its empty cells."""
        values = self._numbers(name, default, whole=True)
        valid = (values >= least) & (values <= _LARGEST) & (values == np.floor(values))
        self._check(name, values, valid, f"a whole number from {least} to {_LARGEST:g}")
        return values.astype(np.int64)

    def times(self, name: str, may_be_zero: bool = False) -> NDArray[np.float64]:
        """An overhead `may_be_zero`."""
        values, least = self._numbers(name, None), 0 if may_be_zero else _SHORTEST_MS
        expected = "a finite time, not negative" if may_be_zero else "a finite time above zero"
        self._check(name, values, (values >= least) & (values <= _LARGEST), expected)
        return values

    def amounts(self, name: str) -> NDArray[np.float64]:
        """Zero where none was measured."""
        values = self._numbers(name, 0)
        self._check(name, values, (values >= 0) & (values <= _LARGEST), "finite and not negative")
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
