"""Putting spans that overlap in one lane on tracks of their own."""

import numpy as np

from aisim_gui.analysis.indexes.grouping import Whole
from aisim_gui.spec.core.columns import Floats, Ints

_SAME_MOMENT_NS = 1e-5


def tracks_of(lane: Whole, start_ns: Floats, end_ns: Floats, most: int) -> Ints:
    """For spans in order of lane and then of start. Only where more than `most` overlap do any share a track.

    A busy stretch takes as many tracks as it ever needs at once. After those, each span takes the track that has been
    free the longest.
    """
    tracks = np.zeros(len(lane), dtype=np.int64)
    if not len(lasting := np.flatnonzero(end_ns - start_ns > 2 * _SAME_MOMENT_NS)):
        return tracks
    # The lanes, end to end on one whole-numbered clock.
    lane_ticks = 2**62 // (int(lane[-1]) + 1)
    ticks_per_ns = min(1 / _SAME_MOMENT_NS, lane_ticks / 2 / end_ns.max())
    starts, ends = (
        lane[lasting] * lane_ticks + np.rint(times_ns[lasting] * ticks_per_ns).astype(np.int64)
        for times_ns in (start_ns, end_ns)
    )
    starts = np.maximum.accumulate(starts)
    ends = np.maximum(ends - 2, starts)
    by_end, rows = np.argsort(ends, kind="stable"), np.arange(len(lasting))
    under_way = rows - np.searchsorted(ends[by_end], starts)
    first, stretch = np.flatnonzero(under_way == 0), np.cumsum(under_way == 0) - 1
    needed, number = np.maximum.reduceat(under_way, first)[stretch] + 1, rows - first[stretch]
    follows = np.where(number < needed, rows, by_end[np.maximum(rows - needed, 0)])
    while not np.array_equal(further := follows[follows], follows):
        follows = further
    tracks[lasting] = number[follows] % most
    return tracks
