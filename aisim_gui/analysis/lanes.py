"""A run laid out in lanes: one for each transaction, with launches unfolded, or one for each resource."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from itertools import groupby

import numpy as np

from aisim_gui.analysis.occupancy import flows_of
from aisim_gui.analysis.result import Result
from aisim_gui.analysis.segments import NO_CAUSE, Phase, Segments
from aisim_gui.engine.trace import Trace
from aisim_gui.spec.columns import Flags, Floats, Ints

# A launch that is unfolded is (its id, ""), and one of its PEs is (its id, the PE's name).
Fold = tuple[str, str]
_SAME_MOMENT_NS = 1e-5


class LaneKind(IntEnum):
    TRANSACTION = 0
    PE = 1
    STEP = 2
    RESOURCE = 3


@dataclass(frozen=True)
class Lanes:
    """Lane i holds bars[offsets[i]:offsets[i + 1]], each on one of the lane's `tracks`.

    `subject` is what the lane is of: a transaction, a label of the trace (a PE's name, a step's role) or a place.
    `transaction` is -1 for a resource.
    """

    kind: Ints
    subject: Ints
    transaction: Ints
    tracks: Ints
    offsets: Ints
    bars: Segments
    track: Ints

    def __len__(self) -> int:
        return len(self.kind)

    def bars_of(self, lanes: Ints) -> tuple[Ints, Ints]:
        """(lane, bar) for every bar of these lanes."""
        counts = self.offsets[lanes + 1] - self.offsets[lanes]
        return np.repeat(lanes, counts), _runs(self.offsets[lanes], counts)

    def bars_between(self, lanes: Ints, begin_ns: float, end_ns: float) -> tuple[Ints, Ints]:
        lane, bar = self.bars_of(lanes)
        start_ns = self.bars.start_ns[bar]
        inside = (start_ns <= end_ns) & (start_ns + self.bars.length_ns[bar] >= begin_ns)
        return lane[inside], bar[inside]

    def bars_at(self, lane: int, track: int, time_ns: float, reach_ns: float) -> Ints:
        """The bars on a track at a moment or, failing that, within reach of it. The shortest comes first."""
        for slack_ns in (0.0, reach_ns):
            _, bar = self.bars_between(np.array([lane]), time_ns - slack_ns, time_ns + slack_ns)
            if len(bar := bar[self.track[bar] == track]):
                break
        return bar[np.argsort(self.bars.length_ns[bar], kind="stable")]

    def span_ns(self, lane: int) -> tuple[float, float] | None:
        rows = slice(self.offsets[lane], self.offsets[lane + 1])
        start_ns = self.bars.start_ns[rows]
        return (float(start_ns.min()), float((start_ns + self.bars.length_ns[rows]).max())) if len(start_ns) else None

    def holding(self, legs: Flags) -> Flags:
        """For each lane, whether it has a bar of one of these legs."""
        before = np.concatenate([[0], np.cumsum(legs[self.bars.leg])])
        held: Flags = np.diff(before[self.offsets]) > 0
        return held


def launches_with_pes(trace: Trace) -> set[int]:
    return set(np.unique(trace.legs.transaction[trace.legs.pe > 0]).tolist())


def transaction_lanes(result: Result, unfolded: Collection[Fold] = ()) -> Lanes:
    """A lane for each transaction's critical path. Under an unfolded launch come its PEs, and under a PE its steps."""
    trace, segments = result.trace, result.segments
    every = np.arange(len(trace.transactions))
    lane_rows = [np.column_stack([np.full_like(every, LaneKind.TRANSACTION), every, every, np.ones_like(every)])]
    critical = np.flatnonzero(trace.legs.critical)
    leg_rows = [np.column_stack([critical, trace.legs.transaction[critical], np.zeros_like(critical)])]
    for name, pe in unfolded:
        if not pe and name in result.position_of:
            below, placed = _inside_launch(trace, result.position_of[name], unfolded, sum(map(len, lane_rows)))
            lane_rows.append(np.array(below, dtype=np.int64).reshape(-1, 4))
            leg_rows.append(np.array(placed, dtype=np.int64).reshape(-1, 3))
    table = np.concatenate(lane_rows)
    order = np.argsort(table[:, 2], kind="stable")
    kind, subject, transaction, tracks = table[order].T
    leg, lane, track = np.concatenate(leg_rows).T
    lane = np.argsort(order)[lane]
    by_lane = np.argsort(lane, kind="stable")
    leg, lane, track = leg[by_lane], lane[by_lane], track[by_lane]
    first_of_leg = np.searchsorted(segments.leg, np.arange(len(trace.legs.route) + 1))
    first, counts = first_of_leg[leg], np.diff(first_of_leg)[leg]
    offsets = np.searchsorted(np.repeat(lane, counts), np.arange(len(kind) + 1))
    bars = _picked([segments], _runs(first, counts))
    return Lanes(kind, subject, transaction, tracks, offsets, bars, np.repeat(track, counts))


def resource_lanes(result: Result) -> Lanes:
    """A lane for each place that was used, the most costly first: its work on track 0, the waiting it caused on 1.

    A payload occupies every place on its route that has a bandwidth, from the start of its drain to its end.
    """
    segments, flows = result.segments, flows_of(result)
    drains = np.full(len(flows.leg), Phase.DRAIN)
    carried = Segments(
        flows.leg, drains, flows.place, np.full_like(drains, NO_CAUSE), flows.start_ns, flows.end_ns - flows.start_ns
    )
    place = np.concatenate([segments.place, carried.place])
    kept = np.flatnonzero(np.concatenate([segments.phase != Phase.DRAIN, np.ones(len(drains), dtype=np.bool_)]))
    ranked = result.hot_spots.place
    used = np.flatnonzero(np.bincount(place))
    subject = np.concatenate([ranked, np.setdiff1d(used, ranked)])
    lane_of = np.zeros(len(result.fabric.names), dtype=np.int64)
    lane_of[subject] = np.arange(len(subject))
    rows = kept[np.argsort(lane_of[place[kept]], kind="stable")]
    bars = _picked([segments, carried], rows)
    offsets = np.searchsorted(lane_of[bars.place], np.arange(len(subject) + 1))
    kind, transaction, tracks = (np.full_like(subject, value) for value in (LaneKind.RESOURCE, -1, 2))
    return Lanes(kind, subject, transaction, tracks, offsets, bars, (bars.phase == Phase.WAITING).astype(np.int64))


def distinct_bars(row: Ints, left_px: Floats, right_px: Floats) -> Ints:
    """Level of detail: of the bars in a row that start in one pixel, only the longest needs to be drawn."""
    if not len(row):
        return row
    column = np.floor(left_px).astype(np.int64)
    column -= column.min()
    cell = row * (column.max() + 1) + column
    width_px = right_px - left_px
    widest_px, winner = np.zeros(cell.max() + 1), np.full(cell.max() + 1, -1)
    np.maximum.at(widest_px, cell, width_px)
    widest = np.flatnonzero(width_px == widest_px[cell])
    winner[cell[widest]] = widest
    return winner[winner >= 0]


def _inside_launch(
    trace: Trace, launch: int, unfolded: Collection[Fold], first_lane: int
) -> tuple[list[tuple[int, int, int, int]], list[tuple[int, int, int]]]:
    """Its lanes as (kind, subject, transaction, tracks), and its legs as (leg, lane, track)."""
    legs, name = trace.legs, trace.transactions.id[launch]
    own = np.flatnonzero((legs.transaction == launch) & (legs.pe > 0))
    by_pe = {
        pe: list(group)
        for pe, group in groupby(own[np.argsort(legs.pe[own], kind="stable")].tolist(), key=lambda leg: legs.pe[leg])
    }
    lanes: list[tuple[int, int, int, int]] = []
    placed: list[tuple[int, int, int]] = []
    # A PE's first node stands for it, so that PEs come in the topology's order.
    for pe in sorted(by_pe, key=lambda pe: trace.routes[legs.route[by_pe[pe][0]]][0]):
        steps, free_ns = _steps(trace, by_pe[pe]), list[float]()
        for step in steps:
            start_ns = legs.start_ns[step[0]] + _SAME_MOMENT_NS
            track = next((track for track, end_ns in enumerate(free_ns) if end_ns <= start_ns), len(free_ns))
            free_ns[track : track + 1] = [legs.end_ns[step[-1]]]
            placed += [(leg, first_lane + len(lanes), track) for leg in step]
        lanes.append((LaneKind.PE, pe, launch, len(free_ns)))
        for step in steps if (name, trace.labels[pe]) in unfolded else ():
            placed += [(leg, first_lane + len(lanes), 0) for leg in step]
            lanes.append((LaneKind.STEP, legs.role[step[-1]], launch, 1))
    return lanes, placed


def _steps(trace: Trace, pe_legs: list[int]) -> list[list[int]]:
    """A PE's legs, given in order of ending, as steps in order of starting. A read is its request and its payload."""
    legs, steps = trace.legs, list[list[int]]()
    for leg in pe_legs:
        for step in steps if legs.continues[leg] else ():
            if (
                len(step) == 1
                and abs(legs.end_ns[step[0]] - legs.start_ns[leg]) < _SAME_MOMENT_NS
                and trace.routes[legs.route[step[0]]][-1] == trace.routes[legs.route[leg]][0]
            ):
                step.append(leg)
                break
        else:
            steps.append([leg])
    return sorted(steps, key=lambda step: (round(legs.start_ns[step[0]], 4), trace.labels[legs.role[step[-1]]]))


def _runs(first: Ints, counts: Ints) -> Ints:
    """first[0], first[0] + 1, ... for counts[0] numbers, and then the same for each of the others."""
    numbers: Ints = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    return numbers


def _picked(tables: Sequence[Segments], rows: Ints) -> Segments:
    columns = ([getattr(table, column.name) for table in tables] for column in fields(Segments))
    return Segments(*(np.concatenate(parts)[rows] for parts in columns))
