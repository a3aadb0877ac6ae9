"""A run compared with end times measured on hardware: per transaction, per core, and as a whole."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aisim_gui.analysis.indexes.grouping import members
from aisim_gui.analysis.indexes.tracks import tracks_of
from aisim_gui.analysis.metrics.barriers import issuers, spans_ns
from aisim_gui.engine.trace import Trace
from aisim_gui.spec.core.columns import Flags, Floats, Ints

_MAX_TRACKS = 3
_BINS_EACH_SIDE = 10
_BIN_WIDTHS = (0.005, 0.01, 0.02, 0.05, 0.1)


@dataclass(frozen=True)
class MeasuredComparison:
    """Rows that each have a measured, a simulated and a formula end time.

    The measured duration counts from `measured_began_ns`, and the other two from `began_ns`. `core` is a node, or -1.
    In a row that covers several transactions, `transaction` is the one that ended last on hardware.
    """

    transaction: Ints
    core: Ints
    began_ns: Floats
    measured_began_ns: Floats
    measured_end_ns: Floats
    simulated_end_ns: Floats
    formula_end_ns: Floats

    def __len__(self) -> int:
        return len(self.transaction)

    @cached_property
    def measured_ns(self) -> Floats:
        return self.measured_end_ns - self.measured_began_ns

    @cached_property
    def simulated_ns(self) -> Floats:
        return self.simulated_end_ns - self.began_ns

    @cached_property
    def formula_ns(self) -> Floats:
        return self.formula_end_ns - self.began_ns

    @cached_property
    def error(self) -> Floats:
        """The error as a share of the measured duration. It is positive where the simulation is slower."""
        return self._error_of(self.simulated_ns)

    @cached_property
    def formula_error(self) -> Floats:
        return self._error_of(self.formula_ns)

    def _error_of(self, time_ns: Floats) -> Floats:
        # The error is undefined if the hardware finished before the simulated start.
        measured_ns, undefined = self.measured_ns, np.full(len(self), np.nan)
        error: Floats = np.divide(time_ns - measured_ns, measured_ns, out=undefined, where=measured_ns > 0)
        return error


@dataclass(frozen=True)
class Measurements:
    """The comparison of a run with hardware, at three levels.

    `ends` has a row for each measured transaction, sorted by core and then by time. Core c has its rows
    offsets[c]:offsets[c + 1]. `cores` has a row per core, from its first start to its last end. `run` has one row,
    which starts at time 0.

    `noun` is the word for a row of `ends` in the interface. `rows` maps each transaction to its row of `ends`, or -1.
    `track` separates the rows of a core that overlap in time.
    """

    ends: MeasuredComparison
    cores: MeasuredComparison
    run: MeasuredComparison
    offsets: Ints
    noun: str
    rows: Ints

    @cached_property
    def track(self) -> Ints:
        core = np.repeat(np.arange(len(self.cores)), np.diff(self.offsets))
        return tracks_of(core, self.ends.began_ns, self.ends.simulated_end_ns, _MAX_TRACKS)

    @cached_property
    def tracks(self) -> Ints:
        """The number of tracks of each core."""
        return np.maximum.reduceat(self.track, self.offsets[:-1]) + 1

    def row_of(self, transaction: int | None) -> int | None:
        return None if transaction is None or self.rows[transaction] < 0 else int(self.rows[transaction])

    def core_of(self, row: int) -> int:
        """Return the row of `cores` that contains a row of `ends`."""
        return int(np.searchsorted(self.offsets, row, side="right")) - 1

    def cores_with(self, ends: Flags) -> Flags:
        return np.logical_or.reduceat(ends, self.offsets[:-1])


def measurements_of(trace: Trace) -> Measurements | None:
    table = trace.transactions
    rows = np.flatnonzero(~np.isnan(table.measured_end_ns))
    if not len(rows):
        return None
    core, (began_ns, formula_end_ns) = issuers(trace), spans_ns(trace)
    rows = rows[np.lexsort((table.measured_end_ns[rows], began_ns[rows], core[rows], core[rows] < 0))]
    ends_ns = table.measured_end_ns[rows], table.end_ns[rows], formula_end_ns[rows]
    measured_began_ns = np.where(np.isnan(table.measured_start_ns), began_ns, table.measured_start_ns)
    ends = MeasuredComparison(rows, core[rows], began_ns[rows], measured_began_ns[rows], *ends_ns)
    offsets = np.concatenate([[0], np.flatnonzero(np.diff(ends.core)) + 1, [len(rows)]])
    first = offsets[:-1]
    last_on_hardware = np.lexsort((ends.measured_end_ns, np.repeat(first, np.diff(offsets))))[offsets[1:] - 1]
    cores = MeasuredComparison(
        rows[last_on_hardware],
        ends.core[first],
        np.minimum.reduceat(ends.began_ns, first),
        np.minimum.reduceat(ends.measured_began_ns, first),
        *(np.maximum.reduceat(end_ns, first) for end_ns in ends_ns),
    )
    last = rows[[ends.measured_end_ns.argmax()]]
    run = MeasuredComparison(
        last, np.array([-1]), np.zeros(1), np.zeros(1), *(end_ns.max(keepdims=True) for end_ns in ends_ns)
    )
    only_barriers = all(table.type[row] == "barrier" for row in rows.tolist())
    row_of = np.full(len(table), -1)
    row_of[rows] = np.arange(len(rows))
    return Measurements(ends, cores, run, offsets, "barrier" if only_barriers else "measured end", row_of)


def mean_absolute(errors: Floats) -> float:
    """Return the mean absolute value of the errors that are defined, or NaN if none is."""
    defined = errors[~np.isnan(errors)]
    return float(np.abs(defined).mean()) if len(defined) else math.nan


def median_absolute(errors: Floats) -> float:
    """Return the median absolute error. Unlike the mean, it is robust to a few very short measured times."""
    defined = errors[~np.isnan(errors)]
    return float(np.median(np.abs(defined))) if len(defined) else math.nan


def furthest_off(compared: MeasuredComparison) -> int:
    """Return the row whose simulated end is furthest in time from its measured end."""
    return int(np.abs(compared.simulated_end_ns - compared.measured_end_ns).argmax())


def format_error(error: float, signed: bool = True) -> str:
    if math.isnan(error):
        return "n/a"
    size = f"{abs(error):,.{0 if abs(error) >= 0.0995 else 1}%}"
    return "0%" if size == "0.0%" else ("+" if error > 0 else "−") * signed + size


@dataclass(frozen=True)
class ErrorBins:
    """Each row's histogram bin, for its simulated and its formula error. -1 marks an undefined error.

    Bin b holds errors from edges[b] to edges[b + 1]. The outermost bins also hold all errors beyond them.
    """

    edges: Floats
    simulated: Ints
    formula: Ints

    def counts(self, bin_of: Ints) -> Ints:
        return np.bincount(bin_of[bin_of >= 0], minlength=len(self.edges) - 1)


def error_bins(compared: MeasuredComparison) -> ErrorBins:
    """Bin the errors symmetrically, with one bin centred on zero and a range of at most about ±100%."""
    errors = np.stack([compared.error, compared.formula_error])
    worst = np.abs(np.nan_to_num(errors)).max()
    width = next((width for width in _BIN_WIDTHS if worst <= width * _BINS_EACH_SIDE), _BIN_WIDTHS[-1])
    edges = width * (np.arange(-_BINS_EACH_SIDE, _BINS_EACH_SIDE + 2) - 0.5)
    simulated, formula = np.where(np.isnan(errors), -1, np.searchsorted(edges[1:-1], errors, side="right"))
    return ErrorBins(edges, simulated, formula)


@dataclass(frozen=True)
class CoreLanes:
    """The lanes and bars of the timeline's Measured view.

    Lane i shows row core[i] of `cores` if end[i] is -1, and otherwise only row end[i] of `ends`. Bar b shows row
    bar_end[b] of `ends`, on track bar_track[b] of lane bar_lane[b]. `tracks` counts each lane's tracks.
    """

    core: Ints
    end: Ints
    tracks: Ints
    bar_lane: Ints
    bar_end: Ints
    bar_track: Ints


def core_lanes(measured: Measurements, unfolded: Collection[int] = ()) -> CoreLanes:
    """Make a lane for each core. A core whose node is in `unfolded` also gets a lane for each of its measured ends."""
    first, last = measured.offsets[:-1], measured.offsets[1:]
    core, end = members(first - 1, np.where(np.isin(measured.cores.core, list(unfolded)), last, first))
    is_core = end < first[core]
    bar_lane, bar_end = members(np.where(is_core, first[core], end), np.where(is_core, last[core], end + 1))
    tracks, bar_track = np.where(is_core, measured.tracks[core], 1), measured.track[bar_end] * is_core[bar_lane]
    return CoreLanes(core, np.where(is_core, -1, end), tracks, bar_lane, bar_end, bar_track)
