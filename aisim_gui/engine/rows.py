"""A growing table of numbers, for results that are written during a run. Compiled module."""

from typing import Any

import numpy as np


class Rows:
    """A table that is filled one value at a time, row by row. Integers are stored as floats, which is exact."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.size = 0
        self._values: Any = np.empty(256).data

    def put(self, value: float) -> None:
        if self.size == len(self._values):
            self._grow()
        self._values[self.size] = value
        self.size += 1

    def count(self) -> int:
        return self.size // self.width

    def at(self, row: int, column: int) -> float:
        value: float = self._values[row * self.width + column]
        return value

    def add(self, row: int, column: int, value: float) -> None:
        self._values[row * self.width + column] += value

    def columns(self) -> Any:
        return np.asarray(self._values)[: self.size].reshape(-1, self.width).T

    def _grow(self) -> None:
        larger = np.empty(2 * self.size)
        larger[: self.size] = self._values
        self._values = larger.data
