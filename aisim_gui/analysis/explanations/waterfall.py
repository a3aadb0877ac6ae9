"""Where one transaction's time went, hop by hop along its critical path."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from aisim_gui.analysis.indexes.grouping import starts_of
from aisim_gui.analysis.indexes.segments import Phase, Segments
from aisim_gui.analysis.result import Result
from aisim_gui.engine.trace import slows_drain
from aisim_gui.spec.core.columns import Floats, Ints


class Stage(IntEnum):
    HEAD = 0
    DRAIN = 1
    SHARING = 2
    COMPUTE = 3
    MIXED = 4


@dataclass(frozen=True)
class WaterfallStep:
    """One bar of a waterfall: `rows` of the critical path's segments. `start_ns` counts from the transaction's start.

    A HEAD step covers a link and the node at its far end. A step that merges several has a `count` above 1, and the
    `place` of the last.
    """

    stage: Stage
    place: int
    rows: slice
    start_ns: float
    length_ns: float
    count: int


@dataclass(frozen=True)
class Steps:
    """The steps of a waterfall. Step i has segments offsets[i]:offsets[i + 1].

    The segments follow one another without gaps, and `edges_ns` has their boundaries.
    """

    segments: Segments
    edges_ns: Floats
    offsets: Ints
    stage: Ints
    place: Ints
    count: Ints

    def __len__(self) -> int:
        return len(self.stage)

    def __getitem__(self, step: int) -> WaterfallStep:
        stage, (first, end) = Stage(self.stage[step]), self.offsets[step : step + 2].tolist()
        start_ns, end_ns = self.edges_ns[[first, end]].tolist()
        return WaterfallStep(
            stage, int(self.place[step]), slice(first, end), start_ns, end_ns - start_ns, int(self.count[step])
        )

    @property
    def length_ns(self) -> Floats:
        return np.diff(self.edges_ns[self.offsets])

    def joined(self, cuts: Ints) -> "Steps":
        """Merge the steps from each cut up to the next cut into one step."""
        first = cuts[:-1]
        alike = np.minimum.reduceat(self.stage, first) == np.maximum.reduceat(self.stage, first)
        stage, count = np.where(alike, self.stage[first], Stage.MIXED), np.diff(starts_of(self.count)[cuts])
        return Steps(self.segments, self.edges_ns, self.offsets[cuts], stage, self.place[cuts[1:] - 1], count)


def steps_of(result: Result, transaction: int) -> Steps:
    """Split a transaction's critical path into steps. Their lengths sum to its total_ns."""
    segments = result.critical_segments(transaction)
    stage = np.select(
        [result.trace.legs.computes[segments.leg], segments.phase == Phase.DRAIN, slows_drain(segments.cause)],
        [Stage.COMPUTE, Stage.DRAIN, Stage.SHARING],
        Stage.HEAD,
    )
    where = np.where(stage == Stage.HEAD, (segments.position + 1) // 2, segments.place)
    stall = segments.cause * slows_drain(segments.cause)
    first = np.flatnonzero(np.diff(np.stack([segments.leg, stage, where, stall]), prepend=-1).any(axis=0))
    edges_ns = np.concatenate([[0.0], np.cumsum(segments.length_ns)])
    offsets = np.append(first, len(segments))
    return Steps(segments, edges_ns, offsets, stage[first], segments.place[first], np.ones_like(first))


def folded(steps: Steps, most: int) -> Steps:
    """Reduce a waterfall to at most `most` steps. The longest steps stay, and the steps between them are merged."""
    if len(steps) <= most:
        return steps
    # Links that tie as the bottleneck are charged equally. Merge them first, or they would crowd out other steps.
    shares, length_ns = steps.stage == Stage.SHARING, steps.length_ns.round(6)
    ties = shares[1:] & shares[:-1] & (length_ns[1:] == length_ns[:-1])
    steps = steps.joined(np.flatnonzero(np.concatenate([[True], ~ties, [True]])))
    # A cut at c separates step c − 1 from step c.
    cuts = {0, len(steps)}
    for position in np.argsort(-steps.length_ns.round(6), kind="stable")[: most * most].tolist():
        if len(wider := cuts | {position, position + 1}) - 1 <= most:
            cuts = wider
    return steps.joined(np.array(sorted(cuts)))
