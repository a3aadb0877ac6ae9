"""A run's legs grouped for the timeline: by critical path, and by PE and step."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.indexes.grouping import Spans, members, offsets_of, starts_of
from aisim_gui.analysis.indexes.tracks import tracks_of
from aisim_gui.engine.trace import Trace
from aisim_gui.spec.core.columns import Floats, Ints

_TIME_TOLERANCE_NS = 1e-5
_MAX_TRACKS = 8


@dataclass(frozen=True)
class LegGroups:
    """Legs in groups. Group i has legs[offsets[i]:offsets[i + 1]], and `spans` is parallel to `legs`."""

    offsets: Ints
    legs: Ints
    spans: Spans

    def __getitem__(self, item: int) -> Ints:
        return self.legs[self.offsets[item] : self.offsets[item + 1]]


def critical_paths(trace: Trace) -> LegGroups:
    """Group the critical legs by transaction."""
    legs, rows = trace.legs, np.flatnonzero(trace.legs.critical)
    offsets = offsets_of(legs.transaction[rows], len(trace.transactions))
    return LegGroups(offsets, rows, Spans.of(legs.start_ns[rows], legs.end_ns[rows]))


class Nesting:
    """The PEs of every launch (or the ranks of every collective), and the steps of each PE.

    A read's request and payload form one step. PEs are ordered by transaction, and then as in the topology. PE p has
    steps first_step[p]:first_step[p + 1], ordered by start. `steps` and `pes` group the same legs, and `track` gives
    each leg's track in its PE's lane.
    """

    def __init__(self, trace: Trace) -> None:
        legs = trace.legs
        first, last = _steps(trace)
        pe, self.transaction, self.label = _pes(trace, first)
        start_ns, end_ns = legs.start_ns[first], legs.end_ns[last]
        label_rank = np.argsort(np.argsort(trace.labels)) if len(first) else first
        order = np.lexsort((_narrowed(label_rank[legs.role[last]]), start_ns.round(4), _narrowed(pe)))
        first, last, pe, start_ns, end_ns = first[order], last[order], pe[order], start_ns[order], end_ns[order]
        self.first_step = offsets_of(pe, len(self.label))
        track = tracks_of(pe, start_ns, end_ns, _MAX_TRACKS)
        self.tracks: Ints = np.maximum.reduceat(track, self.first_step[:-1]) + 1
        self.start_ns: Floats = start_ns[self.first_step[:-1]]
        self.end_ns: Floats = np.maximum.reduceat(end_ns, self.first_step[:-1])
        step, rows = members(first, last + 1)
        self.track = track.astype(np.uint8)[step]
        self.steps = LegGroups(starts_of(last + 1 - first), rows, Spans.of(legs.start_ns[rows], legs.end_ns[rows]))
        self.pes = LegGroups(self.steps.offsets[self.first_step], rows, self.steps.spans)

    def pes_of(self, transaction: int) -> range:
        return range(*np.searchsorted(self.transaction, [transaction, transaction + 1]).tolist())


def _steps(trace: Trace) -> tuple[Ints, Ints]:
    """Return the first and last leg of each step. Legs are numbered along chains, so a payload follows its request."""
    legs = trace.legs
    own = np.flatnonzero(legs.pe)
    later = np.flatnonzero(legs.continues[own[1:]] & ~legs.computes[own[1:]]) + 1
    leg = own[later]
    joined = np.zeros(len(own) + 1, dtype=np.bool_)
    joined[later] = (
        (legs.pe[leg] == legs.pe[leg - 1])
        & (legs.transaction[leg] == legs.transaction[leg - 1])
        & (np.abs(legs.start_ns[leg] - legs.end_ns[leg - 1]) < _TIME_TOLERANCE_NS)
    )
    return own[~joined[:-1]], own[~joined[1:]]


def _pes(trace: Trace, leg: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the PE of each of these legs, and the transaction and label of each PE."""
    legs = trace.legs
    key = legs.transaction[leg] * len(trace.labels) + legs.pe[leg]
    _, first, pe = np.unique(_narrowed(key), return_index=True, return_inverse=True)
    first = leg[first]
    # Order the PEs by the node at which their first leg starts.
    order = np.lexsort((trace.routes.places[trace.routes.offsets[legs.route[first]]], legs.transaction[first]))
    return np.argsort(order)[pe], legs.transaction[first[order]], legs.pe[first[order]]


def _narrowed(keys: Ints) -> Ints:
    """Convert keys to the narrowest integer type, which numpy sorts fastest."""
    return keys.astype(np.min_scalar_type(keys.max(initial=0)))
