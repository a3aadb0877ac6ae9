"""Assigning tracks within a lane, so that spans that overlap in time are drawn apart."""

import numpy as np

from aisim_gui.analysis.indexes.grouping import Whole
from aisim_gui.spec.core.columns import Floats, Ints

_TIME_TOLERANCE_NS = 1e-5


def tracks_of(lane: Whole, start_ns: Floats, end_ns: Floats, max_tracks: int) -> Ints:
    """Assign a track to each span. The spans must be sorted by lane and then by start.

    Each busy period uses as many tracks as its peak overlap. Once these are all used, each span takes the track that
    has been free the longest. Overlapping spans share a track only if more than `max_tracks` overlap.
    """
    tracks = np.zeros(len(lane), dtype=np.int64)
    if not len(lasting := np.flatnonzero(end_ns - start_ns > 2 * _TIME_TOLERANCE_NS)):
        return tracks
    # Lay the lanes end to end on one integer clock, so that a single pass handles them all.
    lane_ticks = 2**62 // (int(lane[-1]) + 1)
    ticks_per_ns = min(1 / _TIME_TOLERANCE_NS, lane_ticks / 2 / end_ns.max())
    starts, ends = (
        lane[lasting] * lane_ticks + np.rint(times_ns[lasting] * ticks_per_ns).astype(np.int64)
        for times_ns in (start_ns, end_ns)
    )
    starts = np.maximum.accumulate(starts)
    ends = np.maximum(ends - 2, starts)
    by_end, rows = np.argsort(ends, kind="stable"), np.arange(len(lasting))
    under_way = rows - np.searchsorted(ends[by_end], starts)
    first, period = np.flatnonzero(under_way == 0), np.cumsum(under_way == 0) - 1
    needed, number = np.maximum.reduceat(under_way, first)[period] + 1, rows - first[period]
    follows = np.where(number < needed, rows, by_end[np.maximum(rows - needed, 0)])
    while not np.array_equal(further := follows[follows], follows):
        follows = further
    tracks[lasting] = number[follows] % max_tracks
    return tracks
