"""A set and a heap of a table's row numbers. Compiled module."""

from typing import Any

import numpy as np

_NEVER = float("inf")


def grown(column: Any, size: int, blank: float = 0) -> Any:
    """Return a longer copy of a column."""
    old = np.asarray(column)
    return np.concatenate([old, np.full(size - len(old), blank, dtype=old.dtype)]).data


def integers(size: int, blank: int = 0) -> Any:
    return np.full(size, blank, dtype=np.intc).data


def floats(size: int, blank: float = 0.0) -> Any:
    return np.full(size, blank, dtype=np.float64).data


class RowSet:
    """A set of rows below `capacity`. The first `size` of `rows` are its members, in the order of their arrival."""

    def __init__(self, capacity: int) -> None:
        self.rows, self.has = integers(capacity), integers(capacity)
        self.size = 0

    def grow(self, capacity: int) -> None:
        self.rows, self.has = grown(self.rows, capacity), grown(self.has, capacity)

    def add(self, row: int) -> None:
        if not self.has[row]:
            self.has[row] = True
            self.rows[self.size] = row
            self.size += 1

    def clear(self) -> None:
        for index in range(self.size):
            self.has[self.rows[index]] = False
        self.size = 0


class RowHeap:
    """A binary heap of rows below `capacity`. `slot` is a row's index in `keys`, or -1 if it is not in the heap."""

    def __init__(self, capacity: int) -> None:
        self.slot, self._rows, self.keys = integers(capacity, -1), integers(capacity), floats(capacity)
        self.size = 0

    def grow(self, capacity: int) -> None:
        self.slot = grown(self.slot, capacity, -1)
        self._rows, self.keys = grown(self._rows, capacity), grown(self.keys, capacity)

    def least_key(self) -> float:
        key: float = self.keys[0] if self.size else _NEVER
        return key

    def offer(self, row: int, key: float) -> None:
        """Add a row, or lower its key. An infinite key, or one that is no lower, changes nothing."""
        slot = self.slot[row]
        if key >= (self.keys[slot] if slot >= 0 else _NEVER):
            return
        if slot < 0:
            slot = self.size
            self.size += 1
        while slot > 0 and key < self.keys[(slot - 1) >> 1]:
            above = (slot - 1) >> 1
            self._place(self._rows[above], self.keys[above], slot)
            slot = above
        self._place(row, key, slot)

    def pop(self) -> int:
        first: int = self._rows[0]
        self.size -= 1
        last, key, slot = self._rows[self.size], self.keys[self.size], 0
        while 2 * slot + 1 < self.size:
            below = 2 * slot + 1
            below += self.keys[below + 1] < self.keys[below]  # one past the end still holds the last row
            if key <= self.keys[below]:
                break
            self._place(self._rows[below], self.keys[below], slot)
            slot = below
        self._place(last, key, slot)
        self.slot[first] = -1
        return first

    def _place(self, row: int, key: float, slot: int) -> None:
        self._rows[slot], self.keys[slot], self.slot[row] = row, key, slot
