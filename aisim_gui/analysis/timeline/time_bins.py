"""Binning any number of bars into a grid of cells. A cell records its dominant ink (colour), and how full it is."""

import numpy as np
from numpy.typing import NDArray

from aisim_gui.analysis.indexes.grouping import Window
from aisim_gui.spec.core.columns import Floats, Ints

# A cell is fullness × 8 + ink, so the larger of two cells is the fuller. Only an empty cell is 0.
Cells = NDArray[np.uint8]
INKS, FULL = 5, 31
INK_BITS = 3
# Time is counted in integer fractions of a cell, so that a bar's start and end cancel exactly.
_PART_BITS = 16
_WHOLE = 1 << _PART_BITS


class TimeBins:
    """Strips of `columns` cells across a window. Each ink's time is stored as differences between adjacent cells.

    Of inks with equal time in a cell, the higher is shown. With `on_top`, an ink's time is capped at a full cell, so
    overlapping bars give it no advantage.
    """

    def __init__(self, strips: int, columns: int, window_ns: Window, on_top: bool) -> None:
        self._strips, self._columns, self._on_top = strips, columns, on_top
        self._begin_ns, self._parts_per_ns = window_ns[0], columns * _WHOLE / (window_ns[1] - window_ns[0])
        self._pitch = columns + 2
        self._changes = np.zeros(strips * self._pitch * INKS, dtype=np.int64)
        self._changed = np.zeros(strips * self._pitch, dtype=np.bool_)

    def add(self, strip: Ints, ink: Ints, start_ns: Floats, end_ns: Floats) -> None:
        left, right = ((times_ns - self._begin_ns) * self._parts_per_ns for times_ns in (start_ns, end_ns))
        last = self._columns * _WHOLE
        # Skip bars whose length is only floating-point noise.
        seen = np.flatnonzero((right > 0) & (left < last) & (end_ns - start_ns > end_ns * 1e-13))
        first = np.maximum(left[seen], 0).astype(np.int64)
        end = np.maximum(np.minimum(right[seen], last).astype(np.int64), first + 1)
        row, ink = strip[seen] * self._pitch, ink[seen]
        for edge, accumulate in ((first, np.add.at), (end, np.subtract.at)):
            cell, part = row + (edge >> _PART_BITS), edge & (_WHOLE - 1)
            self._changed[cell] = True
            cell *= INKS
            cell += ink
            accumulate(self._changes, cell, _WHOLE - part)
            accumulate(self._changes[INKS:], cell, part)

    def cells(self) -> Cells:
        times, repeats = self._runs()
        return np.repeat(self._cells_of(times), repeats).reshape(self._strips, -1)[:, :-2]

    def levels(self, count: int) -> list[Cells]:
        """Return `count` levels of detail: the cells, then cells with half as many columns, and so on."""
        times, repeats = self._runs()
        dense = np.repeat(times.astype(np.float32), repeats, axis=1).reshape(INKS, self._strips, -1)[:, :, :-2]
        levels = [np.repeat(self._cells_of(times), repeats).reshape(self._strips, -1)[:, :-2]]
        for _ in range(count - 1):
            dense = (dense[:, :, ::2] + dense[:, :, 1::2]) / 2
            levels.append(self._cells_of(dense))
        return levels

    def _runs(self) -> tuple[Ints, Ints]:
        """Return each ink's time in each run of equal cells, and the lengths of the runs."""
        changed = self._changed.copy()
        changed[1:] |= self._changed[:-1]
        changed[0] = True
        first = np.flatnonzero(changed)
        times = np.ascontiguousarray(self._changes.reshape(-1, INKS).take(first, axis=0).T).cumsum(axis=1)
        return np.minimum(times, _WHOLE) if self._on_top else times, np.diff(first, append=len(changed))

    @staticmethod
    def _cells_of(times: NDArray[np.int64] | NDArray[np.float32]) -> Cells:
        longest, ink = times[0].copy(), np.zeros(times.shape[1:], dtype=np.uint8)
        for number in range(1, INKS):
            np.maximum(ink, (times[number] >= longest).view(np.uint8) * np.uint8(number), out=ink)
            np.maximum(longest, times[number], out=longest)
        fullness = np.ceil(np.minimum(times.sum(axis=0), _WHOLE).astype(np.float32) * (FULL / _WHOLE)).astype(np.uint8)
        cells: Cells = (fullness * np.uint8(1 << INK_BITS) + ink) * (fullness > 0)
        return cells
