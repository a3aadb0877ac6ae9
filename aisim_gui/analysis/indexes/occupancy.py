"""How busy places were over time: their load, and the number of transfers queued or draining there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aisim_gui.analysis.indexes.grouping import Window, offsets_of
from aisim_gui.engine.trace import Loads
from aisim_gui.spec.core.columns import Floats, Ints


@dataclass(frozen=True)
class StepSeries:
    """A step function of time. Each value holds until the next time. It is zero before the first and after the last."""

    times_ns: Floats
    values: Floats

    @cached_property
    def peak(self) -> float:
        return float(self.values.max(initial=0.0))

    @cached_property
    def areas(self) -> Floats:
        """The integral up to each time."""
        return np.concatenate([[0.0], np.cumsum(self.values[:-1] * np.diff(self.times_ns))])

    def at(self, time_ns: float) -> float:
        row = np.searchsorted(self.times_ns, time_ns, side="right")
        return float(self.values[row - 1]) if row else 0.0

    def peaks_between(self, edges_ns: Floats) -> Floats:
        """Return the maximum between each edge and the next, so that a chart loses no short burst."""
        if not len(self.values):
            return np.zeros(len(edges_ns) - 1)
        begun = np.searchsorted(self.times_ns, edges_ns[:-1], side="right")
        peaks: Floats = self.values[begun - 1] * (begun > 0)
        rows = np.searchsorted(self.times_ns, edges_ns)
        busy = np.flatnonzero(np.diff(rows))
        peaks[busy] = np.maximum(peaks[busy], np.maximum.reduceat(self.values[: rows[-1]], rows[busy]))
        return peaks

    def means_between(self, edges_ns: Floats) -> Floats:
        """Return the time-weighted mean between each edge and the next. The series must not be empty."""
        means: Floats = np.diff(np.interp(edges_ns, self.times_ns, self.areas)) / np.diff(edges_ns)
        return means


def under_way(start_ns: Floats, end_ns: Floats) -> StepSeries:
    """Count how many of these spans are active over time. Times within 1e-6 ns count as equal."""
    ticks_per_ns = min(1e6, 2**60 / end_ns.max(initial=1.0))
    # Encode starts as odd integers and ends as even ones, so that a single integer sort orders both.
    events = np.rint(np.concatenate([start_ns, end_ns]) * ticks_per_ns).astype(np.int64) << 1
    events[: len(start_ns)] += 1
    events.sort()
    starts = np.cumsum(events & 1)
    events >>= 1
    last = np.flatnonzero(np.append(events[1:] != events[:-1], len(events) > 0))
    return StepSeries(events[last] / ticks_per_ns, 2.0 * starts[last] - (last + 1))


class LoadHistory:
    """The load of every place over time, indexed to give the bytes carried in any window."""

    def __init__(self, loads: Loads, bw_gbs: Floats) -> None:
        self._loads, self._bw_gbs = loads, bw_gbs
        self._offsets = offsets_of(loads.place, len(bw_gbs))
        self._loaded = np.flatnonzero(np.diff(self._offsets))
        # One running total serves all places, because each place's last row has zero load.
        self._before = np.concatenate([[0.0], np.cumsum(loads.load_gbs[:-1] * np.diff(loads.time_ns))])

    def load_of(self, place: int) -> StepSeries:
        rows = slice(self._offsets[place], self._offsets[place + 1])
        return StepSeries(self._loads.time_ns[rows], self._loads.load_gbs[rows])

    def utilisation(self, window_ns: Window) -> Floats:
        shares, (begin_ns, end_ns) = np.zeros(len(self._bw_gbs)), window_ns
        if end_ns > begin_ns and len(self._loaded):
            shares[self._loaded] = self._mean_shares(self._loaded, begin_ns, end_ns)
        return shares

    def utilisation_during(self, places: Ints, begin_ns: Floats, end_ns: Floats) -> Floats:
        """Return the utilisation of each of these places over its own span of time."""
        shares, rows = np.zeros(len(places)), (np.diff(self._offsets)[places] > 0) & (end_ns > begin_ns)
        if rows.any():
            shares[rows] = self._mean_shares(places[rows], begin_ns[rows], end_ns[rows])
        return shares

    def _mean_shares(self, places: Ints, begin_ns: Floats | float, end_ns: Floats | float) -> Floats:
        (first, early_bytes), (last, late_bytes) = self._rows_at(places, begin_ns), self._rows_at(places, end_ns)
        carried_bytes = self._before[last] - self._before[first] + (late_bytes - early_bytes)
        return np.asarray(np.maximum(carried_bytes, 0) / (self._bw_gbs[places] * (end_ns - begin_ns)))

    def _rows_at(self, places: Ints, time_ns: Floats | float) -> tuple[Ints, Floats]:
        """Return each loaded place's row at a time, and the bytes since that row began. All places bisect at once."""
        times_ns, row, last = self._loads.time_ns, self._offsets[places], self._offsets[places + 1] - 1
        for power in reversed(range(int((last - row).max()).bit_length())):
            further = np.minimum(row + 2**power, last)
            row = np.where(times_ns[further] <= time_ns, further, row)
        return row, self._loads.load_gbs[row] * np.maximum(time_ns - times_ns[row], 0)
