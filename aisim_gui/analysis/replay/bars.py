"""The operations of a replay as bars on the lanes of their threads and streams, on either of the two clocks."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.profile import Kind, Profile


class Part(IntEnum):
    """What a GPU's time, or the critical path's, goes to."""

    COMPUTE = 0
    COMMUNICATION = 1
    HOST = 2
    IDLE = 3


PART_NAMES = ("compute", "exposed communication", "host-bound", "idle")
PART_KEYS = ("compute_ns", "exposed_communication_ns", "host_bound_ns", "idle_ns")


def parts_of(profile: Profile) -> Ints:
    """Return the part of each row. Copies between the host and the GPU count as communication."""
    on_gpu = np.where(profile.rows_of(Kind.KERNEL, Kind.MEMORY), Part.COMPUTE, Part.COMMUNICATION)
    return np.where(profile.rows_of(Kind.HOST, Kind.SYNC), Part.HOST, on_gpu)


@dataclass(frozen=True)
class Bars:
    """A bar for each operation, sorted by lane and start. Lane i has the bars `offsets[i]:offsets[i + 1]`.

    A rank's part in a shared communication is one bar. It waits for its peers until `active_ns`, and its `subject` is
    the communication's row. Every other bar is its own subject. `launched_ns` is when the host was done with it.
    """

    row: Ints
    subject: Ints
    offsets: Ints
    start_ns: Floats
    active_ns: Floats
    end_ns: Floats
    launched_ns: Floats

    @classmethod
    def of(cls, profile: Profile, start_ns: Floats, end_ns: Floats) -> "Bars":
        (earlier, later), (arrival, shared, departure) = profile.edges.T, profile.meetings.T
        lane, subject, began_ns = profile.operations["lane"], np.arange(len(profile)), start_ns.copy()
        launched_ns, by_host = np.zeros(len(profile)), (parts_of(profile) == Part.HOST)[earlier]
        np.maximum.at(launched_ns, later[by_host], end_ns[earlier[by_host]])
        # A receive that its send does not wait for begins when its own rank is ready.
        is_receive, rank = profile.rows_of(Kind.DEPARTURE), profile.rank
        is_receive[departure], began_ns[is_receive] = False, 0.0
        is_local = rank[earlier] == rank[later]
        own, sends = is_receive[later] & is_local, is_receive[later] & ~is_local
        np.maximum.at(began_ns, later[own], end_ns[earlier[own]])
        subject[later[sends]], subject[departure] = earlier[sends], shared
        began_ns[departure], launched_ns[departure] = start_ns[arrival], launched_ns[arrival]
        rows = np.setdiff1d(np.arange(len(profile)), np.concatenate([arrival, shared]))
        rows = rows[np.lexsort((began_ns[rows], lane[rows]))]
        offsets = np.searchsorted(lane[rows], np.arange(len(profile.lanes) + 1))
        active_ns = np.maximum(start_ns[subject], began_ns)
        return cls(rows, subject[rows], offsets, began_ns[rows], active_ns[rows], end_ns[rows], launched_ns[rows])

    def of_lane(self, lane: int) -> slice:
        return slice(int(self.offsets[lane]), int(self.offsets[lane + 1]))


def merged(start_ns: Floats, end_ns: Floats, within_ns: float = 0.0) -> tuple[Floats, Floats]:
    """Merge spans that overlap, or that are no further apart than `within_ns`. The result is in order of time."""
    order = np.argsort(start_ns, kind="stable")
    start_ns, reach_ns = start_ns[order], np.maximum.accumulate(end_ns[order])
    is_first = np.append(True, start_ns[1:] > reach_ns[:-1] + within_ns)[: len(order)]
    return start_ns[is_first], reach_ns[np.roll(is_first, -1)]


def covered_ns(start_ns: Floats, end_ns: Floats, edges_ns: Floats) -> Floats:
    """Return how much of the time between each pair of edges lies in at least one span."""
    if not len(start_ns):
        return np.zeros(len(edges_ns) - 1)
    start_ns, end_ns = merged(start_ns, end_ns)
    sums_ns = np.cumsum(end_ns - start_ns)
    corners = np.column_stack([start_ns, end_ns]), np.column_stack([np.append(0, sums_ns[:-1]), sums_ns])
    until_ns: Floats = np.interp(edges_ns, corners[0].ravel(), corners[1].ravel())
    return until_ns[1:] - until_ns[:-1]
