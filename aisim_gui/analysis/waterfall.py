"""Where one transaction's time went, hop by hop along its critical path."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby, pairwise

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.analysis.segments import Phase
from aisim_gui.engine.trace import Cause
from aisim_gui.spec.columns import Floats


class Stage(Enum):
    HEAD = auto()
    DRAIN = auto()
    SHARING = auto()
    COMPUTE = auto()


@dataclass(frozen=True)
class Step:
    """Consecutive rows of `Result.segments`. `start_ns` counts from the start of the transaction.

    A step of the head is a link and the node at its far end. One that stands for several has a `count` above 1, the
    last one's `place`, and no `stage` unless they all have the same.
    """

    stage: Stage | None
    place: int
    segments: tuple[int, ...]
    start_ns: float
    length_ns: float
    count: int = 1


def steps_of(result: Result, transaction: int) -> list[Step]:
    """They follow one another without a gap, and their lengths sum to total_ns."""
    segments = result.segments
    steps: list[Step] = []
    now_ns = 0.0
    for row in result.critical_segments(transaction).tolist():
        stage, place, length_ns = _stage_of(result, row), int(segments.place[row]), float(segments.length_ns[row])
        last = steps[-1] if steps and segments.leg[steps[-1].segments[0]] == segments.leg[row] else None
        if last and last.stage is stage and (place == last.place or _arrives(result, last, place)):
            steps[-1] = Step(last.stage, last.place, (*last.segments, row), last.start_ns, last.length_ns + length_ns)
        else:
            steps.append(Step(stage, place, (row,), now_ns, length_ns))
        now_ns += length_ns
    return steps


def folded(steps: list[Step], most: int) -> list[Step]:
    """At most `most` steps: the longest stay as they are, and each run of others between them becomes one."""
    if len(steps) <= most:
        return steps
    # Links that tie as the bottleneck are charged equally, and a row for each would crowd out everything else.
    ties = groupby(steps, key=lambda step: round(step.length_ns, 6) if step.stage is Stage.SHARING else step)
    steps = [_joined(list(run)) for _, run in ties]
    # A cut at c parts step c − 1 from step c.
    cuts = {0, len(steps)}
    for position in sorted(range(len(steps)), key=lambda position: -round(steps[position].length_ns, 6)):
        if len(wider := cuts | {position, position + 1}) - 1 <= most:
            cuts = wider
    edges = sorted(cuts)
    return [_joined(steps[first:end]) for first, end in pairwise(edges)]


def time_by_phase_ns(result: Result, rows: Sequence[int]) -> Floats:
    """Of these rows of `segments`, indexed by Phase."""
    picked = np.asarray(rows, dtype=np.int64)
    segments = result.segments
    return np.bincount(segments.phase[picked], segments.length_ns[picked], len(Phase)).astype(np.float64)


def _arrives(result: Result, step: Step, node: int) -> bool:
    hop = result.fabric.hops.get(step.place)
    return step.stage is Stage.HEAD and hop is not None and hop.end == node


def _stage_of(result: Result, row: int) -> Stage:
    segments = result.segments
    if result.trace.legs.computes[segments.leg[row]]:
        return Stage.COMPUTE
    if segments.phase[row] == Phase.DRAIN:
        return Stage.DRAIN
    return Stage.SHARING if segments.cause[row] == Cause.SHARING else Stage.HEAD


def _joined(run: list[Step]) -> Step:
    stage = run[0].stage if all(step.stage is run[0].stage for step in run) else None
    rows = tuple(row for step in run for row in step.segments)
    return Step(
        stage,
        run[-1].place,
        rows,
        run[0].start_ns,
        sum(step.length_ns for step in run),
        sum(step.count for step in run),
    )
