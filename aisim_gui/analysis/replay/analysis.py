"""`ReplayAnalysis`: a replay beside the trace that it came from. Each part is computed on first use."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from aisim_gui.analysis.replay.bars import Bars, Part, covered_ns, parts_of
from aisim_gui.analysis.replay.steps import Steps
from aisim_gui.engine.trace import Transactions
from aisim_gui.spec.core.columns import Flags, Floats, Ints, rows_of
from aisim_gui.spec.profile import Kind, Profile

if TYPE_CHECKING:
    from aisim_gui.spec.workload.replay import Replayed


class OperatorTimes(NamedTuple):
    """The operations of one name and source. `critical_ns` is on the critical path; the rest are means per rank."""

    name: str
    source: str
    calls: float
    recorded_ns: float | None
    simulated_ns: float
    critical_ns: float


class Straggler(NamedTuple):
    """The rank that held the others up longest. It was `last` at that many of the `shared` communications."""

    rank: int
    last: int
    shared: int
    delay_ns: float  # the time for which it kept each of the others waiting, on average


class Coverage(NamedTuple):
    """What the trace leaves unknown. The times are recorded ones, as means over the traced ranks."""

    unexplained_ns: float
    communications: int
    unsized: int
    unsized_ns: float
    kernel_ns: float
    shaped_ns: float


@dataclass(frozen=True, eq=False)
class ReplayAnalysis:
    """Rows are the profile's. `chain` is the run's critical chain, in rows of `table`."""

    replayed: "Replayed"
    table: Transactions
    chain: tuple[int, ...]

    @property
    def profile(self) -> Profile:
        return self.replayed.profile

    def row_of(self, transaction: int | None) -> int | None:
        row = -1 if transaction is None else transaction - self.replayed.first
        return row if 0 <= row < len(self.profile) else None

    def is_timed(self, transaction: int) -> bool:
        """Whether a transaction is one of the trace's operations that took a given time, and was not simulated."""
        row = self.row_of(transaction)
        return row is not None and not np.isnan(self.replayed.duration_ns[row])

    @cached_property
    def part(self) -> Ints:
        return parts_of(self.profile)

    @cached_property
    def is_critical(self) -> Flags:
        flags = np.zeros(len(self.table), dtype=np.bool_)
        flags[list(self.chain)] = True
        return flags[self.replayed.rows]

    @cached_property
    def simulated(self) -> Bars:
        return Bars.of(self.profile, self.table.start_ns[self.replayed.rows], self.table.end_ns[self.replayed.rows])

    @cached_property
    def recorded(self) -> Bars | None:
        profile = self.profile
        return None if profile.span_ns is None else Bars.of(profile, profile.operations["start_ns"], profile.end_ns)

    @cached_property
    def steps(self) -> Steps:
        return Steps.of(self.profile, self.simulated)

    @cached_property
    def recorded_steps(self) -> Steps | None:
        return Steps.of(self.profile, self.recorded) if self.recorded else None

    @cached_property
    def critical_ns(self) -> Floats:
        """The critical path's time by `Part`. Its gaps are idle, and other entries' transactions are communication."""
        part, chain = np.full(len(self.table), Part.COMMUNICATION), list(self.chain)
        part[self.replayed.rows] = self.part
        time_ns = np.bincount(part[chain], self.table.total_ns[chain], len(Part)).astype(np.float64)
        time_ns[Part.IDLE] = max(self.table.end_ns.max() - time_ns.sum(), 0.0)
        return time_ns.round(6)

    @cached_property
    def straggler(self) -> Straggler | None:
        """None if no rank ever waited for another that was traced."""
        arrival, shared, _ = self.profile.meetings.T
        if not len(arrival):
            return None
        at_ns = self.table.start_ns[self.replayed.rows][arrival]
        _, firsts, counts = np.unique(shared, return_index=True, return_counts=True)
        latest = np.lexsort((at_ns, shared))[firsts + counts - 1]
        waited_ns = (at_ns[latest] * counts - np.add.reduceat(at_ns, firsts)) / (counts - 1)
        ranks, is_late = self.profile.rank[arrival[latest]], waited_ns > 1e-3
        delays_ns = np.bincount(ranks, waited_ns * is_late)
        rank = int(delays_ns.argmax())
        last = int(np.count_nonzero(is_late & (ranks == rank)))
        return Straggler(rank, last, len(firsts), float(delays_ns[rank])) if last else None

    @cached_property
    def operators(self) -> list[OperatorTimes]:
        """The GPU's operations by name and source, with the most simulated time first."""
        profile, own = self.profile, np.flatnonzero(self._is_operator)
        rows, total_ns = profile.operations[own], self.table.total_ns[self.replayed.rows][own]
        _, firsts, group = np.unique(self._operator_keys[own], return_index=True, return_inverse=True)
        share = self._shared_by[own] / len(profile.traced_ranks)
        weights = share, rows["duration_ns"] * share, total_ns * share, total_ns * self.is_critical[own]
        found = []
        for row, calls, recorded_ns, *others_ns in rows_of(
            own[firsts], *(np.bincount(group, each) for each in weights)
        ):
            name, known_ns = (
                profile.names[profile.operations["name"][row]],
                None if np.isnan(recorded_ns) else recorded_ns,
            )
            found.append(OperatorTimes(name, self.source_of(row), round(calls, 6), known_ns, *others_ns))
        return sorted(found, key=lambda each: -each.simulated_ns)

    def source_of(self, row: int) -> str:
        return self.replayed.source_text(self.replayed.origin[row], self.profile.operations["kind"][row] == Kind.KERNEL)

    def ids_of(self, name: str, source: str | None = None) -> tuple[str, ...]:
        """List the transactions of an operator, from any source or from one."""
        is_named = np.array([each == name for each in self.profile.names])[self.profile.operations["name"]]
        rows = np.flatnonzero(self._is_operator & is_named).tolist()
        return tuple(self.table.id[self.replayed.first + row] for row in rows if source in (None, self.source_of(row)))

    @cached_property
    def coverage(self) -> Coverage:
        profile, rows, count = self.profile, self.profile.operations, len(self.profile.traced_ranks)
        time_ns, kernels = np.nan_to_num(rows["duration_ns"]), profile.rows_of(Kind.KERNEL)
        communicates = profile.rows_of(Kind.COMMUNICATION)
        unsized = communicates & (rows["detail"] < 0)
        # Gaps on several streams of a rank may overlap. Laying the ranks end to end measures them all at once.
        gaps, length_ns = np.flatnonzero(rows["unexplained_ns"]), profile.span_ns or 0.0
        ends_ns = rows["start_ns"][gaps] + np.searchsorted(profile.traced_ranks, profile.rank[gaps]) * length_ns
        unexplained_ns = covered_ns(ends_ns - rows["unexplained_ns"][gaps], ends_ns, np.array([0, count * length_ns]))
        return Coverage(
            float(unexplained_ns[0]) / count,
            int(communicates.sum()),
            int(unsized.sum()),
            float((time_ns * self._shared_by)[unsized].sum()) / count,
            float(time_ns[kernels].sum()) / count,
            float(time_ns[kernels & (rows["detail"] >= 0)].sum()) / count,
        )

    @property
    def _shared_by(self) -> Ints:
        """The number of traced ranks that take part in each row."""
        return np.maximum(np.bincount(self.profile.meetings[:, 1], minlength=len(self.profile)), 1)

    @property
    def _is_operator(self) -> Flags:
        return ~self.profile.rows_of(Kind.HOST, Kind.SYNC, Kind.ARRIVAL, Kind.DEPARTURE)

    @property
    def _operator_keys(self) -> Ints:
        keys: Ints = self.replayed.origin * len(self.profile.names) + self.profile.operations["name"]
        return keys
