"""The record of the places' loads over time. Compiled module."""

from typing import Any

import numpy as np

from aisim_gui.engine.flow.row_sets import floats
from aisim_gui.engine.rows import Rows

_NEVER = float("inf")


class LoadRecord:
    """The loads of the first `metered` places, as rows of place, time and load. `span_ns` is 0 while they are exact.

    A place has carried `load_gbs` from its `since_ns` on. Before that, from `_span_start_ns`, it carried `_span_bytes`,
    which are not written yet.
    """

    def __init__(self, metered: int) -> None:
        self.metered, self.span_ns = metered, 0.0
        self.load_gbs, self.since_ns = floats(metered), floats(metered, _NEVER)
        self._span_bytes, self._span_start_ns = floats(metered), floats(metered)
        self.rows = Rows(3)

    def record(self, number: int, now_ns: float) -> None:
        """Record a place's load that ends now. A load that lasted less than `span_ns` is merged into a mean."""
        since_ns = self.since_ns[number]
        if since_ns == _NEVER:
            self._span_start_ns[number] = now_ns
        elif now_ns - since_ns >= self.span_ns:
            self._close_span(number, since_ns)
            self._write(number, since_ns, self.load_gbs[number])
            self._span_start_ns[number] = now_ns
        else:
            self._span_bytes[number] += self.load_gbs[number] * (now_ns - since_ns)
            if now_ns - self._span_start_ns[number] >= self.span_ns:
                self._close_span(number, now_ns)
        self.since_ns[number] = now_ns

    def final_columns(self) -> Any:
        """Return the columns place, time and load, in time order for each place. Call it after the run."""
        for number in np.flatnonzero(np.asarray(self.since_ns) < _NEVER).tolist():
            self.record(number, _NEVER)
        return self.rows.columns()

    def _close_span(self, number: int, end_ns: float) -> None:
        start_ns = self._span_start_ns[number]
        if end_ns > start_ns:
            self._write(number, start_ns, self._span_bytes[number] / (end_ns - start_ns))
        self._span_start_ns[number], self._span_bytes[number] = end_ns, 0.0

    def _write(self, number: int, time_ns: float, load_gbs: float) -> None:
        self.rows.put(number)
        self.rows.put(time_ns)
        self.rows.put(load_gbs)
