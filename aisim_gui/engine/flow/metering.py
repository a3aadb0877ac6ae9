"""The places of a run as each priority sees them, and the record of their loads. Compiled module."""

from typing import Any

from aisim_gui.engine.flow.max_min import Place
from aisim_gui.engine.rows import Rows

_NEVER = float("inf")
_TOLERANCE = 1e-9


class Meter:
    """The record of a place's load. `highest` is the place as its highest priority sees it.

    The place has carried `metered_gbs` since `metered_ns`. From `span_ns` to `metered_ns` it carried `span_bytes`,
    which are not written yet.
    """

    def __init__(self, number: int, bw_gbs: float) -> None:
        self.number, self.bw_gbs = number, bw_gbs
        self.highest: PriorityPlace | None = None
        self.metered_gbs = self.span_bytes = 0.0
        self.metered_ns = self.span_ns = _NEVER
        # The bundle in which the place sleeps, if any, and that bundle's count of bytes when the sleep began.
        self.sleeps_in: Any = None
        self.slept_at_bytes = 0.0

    def load_gbs(self) -> float:
        load_gbs, place = 0.0, self.highest
        while place is not None:
            load_gbs += place.load_gbs()
            place = place.lower
        return load_gbs


class PriorityPlace(Place):
    """A place as one priority sees it. Its bandwidth is what the higher priorities leave."""

    def __init__(self, number: int, bw_gbs: float, priority: int) -> None:
        Place.__init__(self, number, bw_gbs)
        self.priority = priority
        self.meter: Meter | None = None  # None for a limit that is no place of the fabric
        self.lower: PriorityPlace | None = None
        self.whole_gbs = bw_gbs

    def is_idle(self) -> bool:
        return self.first_use is None and not self.disturbed

    def left_gbs(self) -> float:
        left_gbs = self.bw_gbs - self.load_gbs()
        return left_gbs if left_gbs > self.whole_gbs * _TOLERANCE else 0.0


class LoadRecord:
    """The loads of the first `metered` places, as rows of place, time and load. `span_ns` is 0 while they are exact."""

    def __init__(self, metered: int) -> None:
        self.metered, self.span_ns = metered, 0.0
        self.rows = Rows(3)

    def record(self, meter: Meter, now_ns: float) -> None:
        """Record the load that ends now. A load that lasted less than `span_ns` is merged into a mean."""
        if meter.metered_ns == _NEVER:
            meter.span_ns = now_ns
        elif now_ns - meter.metered_ns >= self.span_ns:
            self._close_span(meter, meter.metered_ns)
            self._write(meter, meter.metered_ns, meter.metered_gbs)
            meter.span_ns = now_ns
        else:
            meter.span_bytes += meter.metered_gbs * (now_ns - meter.metered_ns)
            if now_ns - meter.span_ns >= self.span_ns:
                self._close_span(meter, now_ns)
        meter.metered_ns = now_ns

    def _close_span(self, meter: Meter, end_ns: float) -> None:
        if end_ns > meter.span_ns:
            self._write(meter, meter.span_ns, meter.span_bytes / (end_ns - meter.span_ns))
        meter.span_ns, meter.span_bytes = end_ns, 0.0

    def _write(self, meter: Meter, time_ns: float, load_gbs: float) -> None:
        self.rows.put(meter.number)
        self.rows.put(time_ns)
        self.rows.put(load_gbs)
