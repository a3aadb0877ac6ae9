"""Tables of numbers that grow cheaply, by a few rows or by a million at a time."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from aisim_gui.spec.core.columns import Ints

_SPARE_ROWS = 64


class Table:
    """A table whose rows each lie together in memory, which suits a few narrow columns that are read together.

    `columns` maps each name to its default, which also sets the column's type. `rows` is a structured array.
    """

    def __init__(self, columns: Mapping[str, Any]) -> None:
        layout = np.dtype([(name, np.asarray(value).dtype) for name, value in columns.items()], align=True)
        self._blank = np.array(tuple(columns.values()), dtype=layout)
        self._store: Any = np.empty(_SPARE_ROWS, dtype=layout)
        self.rows: Any = self._store[:0]

    def __len__(self) -> int:
        return len(self.rows)

    def reserve(self, count: int) -> None:
        """Make room for more rows, so that adding them in batches copies nothing."""
        if len(self) + count > len(self._store):
            self._store = np.empty(_capacity(len(self), count), dtype=self._store.dtype)
            self._store[: len(self)] = self.rows
            self.rows = self._store[: len(self)]

    def extend(self, count: int, **columns: Any) -> Ints:
        """Append rows, and return their numbers. Columns that are not given take their defaults."""
        self.reserve(count)
        first, self.rows = len(self), self._store[: len(self) + count]
        added = self.rows[first:]
        added[:] = self._blank
        for name, values in columns.items():
            added[name] = values
        return np.arange(first, first + count)

    def view(self, column: str) -> Any:
        """Return a view of a column for fast access to single values. It is valid until the table grows."""
        return memoryview(self._store[column])


class ColumnTable:
    """A table with the methods of `Table`, and an array for each column.

    Only `extend` may write the `sparse` columns. Each takes no memory until it holds something other than its default.
    """

    def __init__(self, columns: Mapping[str, Any], sparse: Collection[str]) -> None:
        self._size, self._capacity = 0, _SPARE_ROWS
        self._defaults = {name: np.array([value]) for name, value in columns.items()}
        # An unused column repeats one value, by a stride of 0, for more rows than there can be.
        self._arrays = {name: np.ndarray(1 << 31, one.dtype, one, strides=0) for name, one in self._defaults.items()}
        self._used: list[str] = []
        for name in columns.keys() - sparse:
            self._use(name)

    def __len__(self) -> int:
        return self._size

    @property
    def rows(self) -> Any:
        return _Rows(self._arrays, slice(self._size))

    def reserve(self, count: int) -> None:
        if self._size + count > self._capacity:
            self._capacity = _capacity(self._size, count)
            for name in self._used:
                self._allocate(name)

    def extend(self, count: int, **columns: Any) -> Ints:
        self.reserve(count)
        for name in columns.keys() - self._used if count else ():
            default = self._defaults[name]
            bits = f"u{default.itemsize}"  # so that NaN equals NaN
            if (np.asarray(columns[name], dtype=default.dtype).view(bits) != default.view(bits)).any():
                self._use(name)
        first, self._size = self._size, self._size + count
        for name in self._used:
            self._arrays[name][first : self._size] = columns.get(name, self._defaults[name])
        return np.arange(first, self._size)

    def view(self, column: str) -> Any:
        return memoryview(self._arrays[column][: self._capacity])  # type: ignore[arg-type]

    def _use(self, name: str) -> None:
        self._used.append(name)
        self._allocate(name)

    def _allocate(self, name: str) -> None:
        old, self._arrays[name] = self._arrays[name], np.empty(self._capacity, dtype=self._defaults[name].dtype)
        self._arrays[name][: self._size] = old[: self._size]


class _Rows:
    """Some rows of a `ColumnTable`. As in a structured array, a name selects a column, and anything else rows."""

    def __init__(self, columns: Any, rows: Any) -> None:
        self._columns, self._rows = columns, rows

    def __getitem__(self, key: Any) -> Any:
        return self._columns[key][self._rows] if isinstance(key, str) else _Rows(self, key)


def _capacity(size: int, more: int) -> int:
    return max(size + more + _SPARE_ROWS, size * 3 // 2)
