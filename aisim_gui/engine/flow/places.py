"""The places that flows share, as columns. Compiled module."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from aisim_gui.engine.flow.row_sets import RowHeap, RowSet, floats, grown, integers

_UNLIMITED = float("inf")
_TOLERANCE = 1e-9
FIRST_CAPACITY = 256


class Places:
    """A row for each node or link direction that is in use, as one priority sees it.

    `number` is the place's index in the given bandwidths, or -1 for a limit of one flow's own. The rows of one number
    form a chain from `highest` through `lower`, and each row's `bw_gbs` is what the higher priorities leave.
    """

    def __init__(self, bw_gbs: Sequence[float]) -> None:
        self._given_gbs: Any = np.array(bw_gbs, dtype=np.float64).data
        self.highest = integers(len(bw_gbs), -1)
        self.numbers_used = self._size = 0
        self._free = -1  # the rows to reuse, chained through `lower`
        size = FIRST_CAPACITY
        self.number, self.priority, self.lower = integers(size), integers(size), integers(size)
        self.bw_gbs, self.first_use = floats(size), integers(size)
        self.level_gbs = floats(size)  # the rate at which it holds flows, or infinity if it is not full
        self.top_weight = floats(size)  # the total weight of the flows at its level, and of the flows not held yet
        self.below_gbs = floats(size)  # the bandwidth that the slower flows use
        self.top_count = integers(size)  # the payloads at its level, when that was last set
        self.held_in_round, self.raised_in_round = floats(size), floats(size)
        self.sleeps_in = integers(size)  # the flow of a bundle, or -1
        self.disturbed, self.changed = RowSet(size), RowSet(size)
        self.pending = RowHeap(size)  # by a lower bound on the level at which each must next be updated
        self.deferred = RowHeap(size)  # those disturbed while a higher priority is shared, by negated priority

    def row_for(self, number: int, priority: int) -> int:
        """Return a place's row for a priority. Priorities that no longer use the place are dropped on the way."""
        higher = -1
        row: int = self.highest[number]
        while row >= 0 and self.priority[row] > priority:
            self.drop_idle_below(row)
            higher, row = row, self.lower[row]
        if row >= 0 and self.priority[row] == priority:
            return row
        added = self.add(number, self._given_gbs[number], priority)
        self.lower[added] = row
        if higher < 0:
            self.numbers_used += row < 0
            self.highest[number] = added
        else:
            # If the higher priority is about to change, it is shared first and corrects this.
            self.lower[higher], self.bw_gbs[added] = added, 0.0 if self._is_due(higher) else self.left_gbs(higher)
        return added

    def add(self, number: int, bw_gbs: float, priority: int) -> int:
        """Add a row that is in no chain."""
        row = self._free
        if row >= 0:
            self._free = self.lower[row]
        else:
            row, self._size = self._size, self._size + 1
            if row == len(self.number):
                self._grow(2 * row)
        self.number[row], self.priority[row], self.bw_gbs[row] = number, priority, bw_gbs
        self.lower[row] = self.first_use[row] = self.sleeps_in[row] = -1
        self.reset(row)
        return row

    def reset(self, row: int) -> None:
        """Forget the totals of a row that has no uses, and with them their rounding errors."""
        self.level_gbs[row], self.top_weight[row], self.below_gbs[row] = _UNLIMITED, 0.0, 0.0

    def remove(self, row: int) -> None:
        self.lower[row], self._free = self._free, row

    def drop_idle_below(self, row: int) -> None:
        lower = self.lower[row]
        while lower >= 0 and self.first_use[lower] < 0 and not self._is_due(lower):
            self.lower[row] = self.lower[lower]
            self.remove(lower)
            lower = self.lower[row]

    def total_gbs(self, number: int) -> float:
        """Return a place's load, over all priorities."""
        total_gbs, row = 0.0, self.highest[number]
        while row >= 0:
            total_gbs += self._load_gbs(row)
            row = self.lower[row]
        return total_gbs

    def left_gbs(self, row: int) -> float:
        left_gbs: float = self.bw_gbs[row] - self._load_gbs(row)
        return left_gbs if left_gbs > self._given_gbs[self.number[row]] * _TOLERANCE else 0.0

    def _load_gbs(self, row: int) -> float:
        top_gbs = self.top_weight[row] * self.level_gbs[row] if self.top_weight[row] > 0.5 else 0.0
        load_gbs: float = self.below_gbs[row] + top_gbs
        return load_gbs

    def _is_due(self, row: int) -> bool:
        is_due: bool = self.disturbed.has[row] or self.deferred.slot[row] >= 0
        return is_due

    def _grow(self, size: int) -> None:
        self.number, self.priority = grown(self.number, size), grown(self.priority, size)
        self.lower, self.bw_gbs = grown(self.lower, size), grown(self.bw_gbs, size)
        self.first_use, self.level_gbs = grown(self.first_use, size), grown(self.level_gbs, size)
        self.top_weight, self.below_gbs = grown(self.top_weight, size), grown(self.below_gbs, size)
        self.top_count, self.sleeps_in = grown(self.top_count, size), grown(self.sleeps_in, size)
        self.held_in_round, self.raised_in_round = grown(self.held_in_round, size), grown(self.raised_in_round, size)
        self.disturbed.grow(size)
        self.changed.grow(size)
        self.pending.grow(size)
        self.deferred.grow(size)
