"""The record of a run, as columns. Every panel, table and analysis reads this one record.

A place is a node, or one direction of a link, numbered as in `Fabric`.
"""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.spec.core.columns import Flags, Floats, Ints


class Cause(IntEnum):
    """Why a leg waited."""

    CHANNEL = 0
    SLOT = 1
    STALL = 2
    SHARING = 3
    COMPUTE_BUSY = 4
    LIVE_LIMIT = 5


@dataclass(frozen=True)
class Transactions:
    """In workload order. `entry` is the workload entry that made each; `route` is outbound, or -1 for none."""

    id: list[str]
    type: list[str]
    details: dict[int, dict[str, str]]  # what was chosen for a transaction, such as its algorithm
    entry: Ints
    nbytes: Ints
    start_ns: Floats
    total_ns: Floats
    formula_ns: Floats
    pe_exec_ns: Floats  # NaN except for launches
    route: Ints
    # NaN except where the workload gives them. They play no part in the run.
    measured_start_ns: Floats
    measured_end_ns: Floats

    def __len__(self) -> int:
        return len(self.id)

    @property
    def end_ns(self) -> Floats:
        return self.start_ns + self.total_ns


@dataclass(frozen=True)
class Waits:
    """What each transaction waited for, sorted by transaction. Its rows sum to total_ns − formula_ns."""

    transaction: Ints
    place: Ints
    wait_ns: Floats


@dataclass(frozen=True)
class Legs:
    """The transfers and computations that the transactions were made of.

    `role` and `pe` index `Trace.labels`, where 0 is the empty label. `work_ns` is the zero-load drain time, or with
    `computes` the compute time. A leg that `continues` does not pay its first node. `critical` legs follow one
    another without a gap, from their transaction's start to its end.
    """

    transaction: Ints
    route: Ints
    role: Ints
    pe: Ints
    nbytes: Ints
    start_ns: Floats
    end_ns: Floats
    work_ns: Floats
    head_ns: Floats  # NaN unless it was given, in place of the route's own
    continues: Flags
    computes: Flags
    critical: Flags


@dataclass(frozen=True)
class Delays:
    """Every wait of every leg. It came before the place at `position` in the route, or else at its end."""

    leg: Ints
    position: Ints
    cause: Ints
    place: Ints
    wait_ns: Floats


@dataclass(frozen=True)
class Loads:
    """From `time_ns` until its next row, `place` carried `load_gbs`. Sorted by place, then time.

    In a very long run, rows from `averaged_from_ns` on may be means over short spans. Bytes carried are still exact.
    """

    place: Ints
    time_ns: Floats
    load_gbs: Floats
    averaged_from_ns: float = math.inf


@dataclass(frozen=True)
class Barriers:
    """A row for each barrier that waits for something. Its simulated and measured ends are in `Transactions`.

    `node` is who waits, or -1. `began_ns` is the first start among what it waits for, and `formula_end_ns` the last
    of their ends, had each taken only its formula. `held_by` is the transfer among them that ended last.
    """

    transaction: Ints
    node: Ints
    held_by: Ints
    began_ns: Floats
    formula_end_ns: Floats


@dataclass(frozen=True)
class Trace:
    transactions: Transactions
    waits: Waits
    legs: Legs
    delays: Delays
    routes: Routes
    loads: Loads
    labels: list[str]
    barriers: Barriers

    @property
    def makespan_ns(self) -> float:
        return float(self.transactions.end_ns.max(initial=0.0))

    def waits_of(self, transaction: int) -> list[tuple[int, float]]:
        """(place, ns), in the order in which they were first met."""
        rows = slice(*np.searchsorted(self.waits.transaction, [transaction, transaction + 1]))
        return list(zip(self.waits.place[rows].tolist(), self.waits.wait_ns[rows].tolist(), strict=True))
