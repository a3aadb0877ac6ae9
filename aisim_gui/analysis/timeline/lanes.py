"""A run laid out in lanes. Nothing is laid out ahead, so a million lanes cost no more than those in view."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from aisim_gui.analysis.indexes.grouping import Window
from aisim_gui.analysis.indexes.segments import Segments
from aisim_gui.spec.core.columns import Flags, Floats, Ints

# Small enough to stay in the processor's cache, and to be done with in a millisecond or two.
PIECE = 2**13


class LaneKind(IntEnum):
    TRANSACTION = 0
    PE = 1
    STEP = 2
    RESOURCE = 3


class Lane(NamedTuple):
    """`subject` is what it is of: a transaction, a label of the trace (a PE's name, a step's role) or a place.

    `transaction` is -1 for a resource.
    """

    kind: LaneKind
    subject: int
    transaction: int
    tracks: int


@dataclass(frozen=True)
class LaneBars:
    """Stretches of time to be painted, each in one ink, on a track of a lane."""

    lane: Ints
    track: Ints
    ink: Ints
    start_ns: Floats
    end_ns: Floats

    @classmethod
    def of(cls, lane: Ints, track: Ints, segments: Segments) -> "LaneBars":
        return cls(lane, track, segments.phase, segments.start_ns, segments.start_ns + segments.length_ns)


# Gives the bars of some lanes a piece at a time. A piece may be empty, and may hold bars beside the window.
Reader = Callable[[range], Iterator[LaneBars]]


class Lanes(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def tracks_of(self, lanes: range) -> Ints: ...

    @abstractmethod
    def reader(self, window_ns: Window, grain_ns: float, only: Flags | None) -> Reader:
        """Within `grain_ns`, bars may be merged and out of order. `only` has a flag for each leg."""

    @abstractmethod
    def __getitem__(self, lane: int) -> Lane: ...

    @abstractmethod
    def span_ns(self, lane: int) -> Window | None: ...

    @abstractmethod
    def segments_near(self, lane: int, track: int, window_ns: Window) -> Segments:
        """At least those that reach into the window."""

    def segments_at(self, lane: int, track: int, time_ns: float, reach_ns: float) -> Segments:
        """Those on a track at a moment or, failing that, within reach of it."""
        near = self.segments_near(lane, track, (time_ns - reach_ns, time_ns + reach_ns))
        end_ns, lasts = near.start_ns + near.length_ns, near.length_ns > 0
        for slack_ns in (0.0, reach_ns):
            if (found := (near.start_ns <= time_ns + slack_ns) & (end_ns >= time_ns - slack_ns) & lasts).any():
                break
        return near[found]
