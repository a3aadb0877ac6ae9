"""Words for a transfer whose rate is set by its starter's bytes in flight."""

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.units import format_bandwidth, format_bytes, format_time


def window_text_of(result: Result, leg: int) -> str:
    """Say how the bytes in flight set a leg's zero-load rate, or return "" if a place on its route does."""
    windows, node = result.trace.windows, int(result.timing.narrowest_window[leg])
    if node < 0:
        return ""
    round_trip_ns = float(windows.round_trip_ns[np.searchsorted(windows.leg, leg)])
    window_bytes = result.fabric.nodes[node].spec.outstanding_bytes or 0
    rate = format_bandwidth(window_bytes / round_trip_ns)
    return f"{format_bytes(window_bytes)} in flight over a round trip of {format_time(round_trip_ns)} is {rate}"
