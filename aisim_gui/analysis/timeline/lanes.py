"""The interface of a timeline's lanes. Lanes are laid out on demand, so only the visible ones cost time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from aisim_gui.analysis.indexes.grouping import Window
from aisim_gui.analysis.indexes.segments import Segments
from aisim_gui.spec.core.columns import Flags, Floats, Ints

# Bars per chunk: few enough to stay in the CPU's cache and to take only a millisecond or two.
CHUNK_BARS = 2**13


class LaneKind(IntEnum):
    TRANSACTION = 0
    PE = 1
    STEP = 2
    RESOURCE = 3


class Lane(NamedTuple):
    """One lane of the timeline.

    `subject` is a transaction, a label of the trace (a PE's name or a step's role) or a place, depending on `kind`.
    `transaction` is -1 for a resource lane.
    """

    kind: LaneKind
    subject: int
    transaction: int
    tracks: int


@dataclass(frozen=True)
class LaneBars:
    """Bars to paint, as columns. Each is a span of time on one track of a lane, in one ink (a `Phase`)."""

    lane: Ints
    track: Ints
    ink: Ints
    start_ns: Floats
    end_ns: Floats

    @classmethod
    def of(cls, lane: Ints, track: Ints, segments: Segments) -> "LaneBars":
        return cls(lane, track, segments.phase, segments.start_ns, segments.start_ns + segments.length_ns)


# Yields the bars of a range of lanes in chunks. A chunk may be empty, and may include bars outside the window.
Reader = Callable[[range], Iterator[LaneBars]]


class Lanes(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def tracks_of(self, lanes: range) -> Ints: ...

    @abstractmethod
    def reader(self, window_ns: Window, grain_ns: float, only: Flags | None) -> Reader:
        """Return a reader of the bars in a window. `only` is a mask of the legs to include.

        Bars shorter than `grain_ns` may be merged or reordered.
        """

    @abstractmethod
    def __getitem__(self, lane: int) -> Lane: ...

    @abstractmethod
    def span_ns(self, lane: int) -> Window | None: ...

    @abstractmethod
    def segments_near(self, lane: int, track: int, window_ns: Window) -> Segments:
        """Return a track's segments that overlap the window, and possibly some others."""

    def segments_at(self, lane: int, track: int, time_ns: float, reach_ns: float) -> Segments:
        """Return a track's segments at a time or, if there are none, within `reach_ns` of that time."""
        near = self.segments_near(lane, track, (time_ns - reach_ns, time_ns + reach_ns))
        end_ns, lasts = near.start_ns + near.length_ns, near.length_ns > 0
        for slack_ns in (0.0, reach_ns):
            if (found := (near.start_ns <= time_ns + slack_ns) & (end_ns >= time_ns - slack_ns) & lasts).any():
                break
        return near[found]
