"""The trace, which is the record of a run as columns. Every engine writes it, and every panel and analysis reads it.

A place is a node or one direction of a link, numbered as in `Fabric`. A leg is one transfer or computation of a
transaction.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np

from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.spec.core.columns import Flags, Floats, Ints, batches_of, distinct

if TYPE_CHECKING:
    from aisim_gui.engine.kernel_trace import TiledKernel
    from aisim_gui.engine.router_trace import RouterTrace


class Cause(IntEnum):
    """Why a leg waited."""

    CHANNEL = 0
    SLOT = 1
    STALL = 2
    SHARING = 3
    COMPUTE_BUSY = 4
    LIVE_LIMIT = 5
    # The packet engine has these in place of SHARING.
    SOURCE_QUEUE = 6
    VC = 7
    SWITCH = 8
    CREDIT = 9
    ROUNDING = 10
    ISSUE = 11
    OUTSTANDING = 12
    PACE = 13  # a tiled kernel's stream keeps pace with the kernel's busiest resource
    BLOCKED = 14
    MULTICAST_PATH = 15


SET_UP = "set-up"  # a role
PACKET_STALLS = Cause.SOURCE_QUEUE, Cause.VC, Cause.SWITCH, Cause.CREDIT
# The last entry is for a cause of -1, which stands for none.
_SLOWS_DRAIN = np.isin([*Cause, -1], [Cause.SHARING, Cause.OUTSTANDING, Cause.PACE, Cause.ROUNDING, *PACKET_STALLS])


def slows_drain(cause: Ints | int) -> Flags:
    """Flag the causes that slow a payload while it drains. The others hold a leg in a queue before that."""
    return np.take(_SLOWS_DRAIN, cause)


@dataclass(frozen=True)
class Transactions:
    """A row for each transaction, in workload order.

    `entry` is the workload entry that produced the transaction. `route` is its outbound route, or -1 if it has none.
    """

    id: Sequence[str]
    type: list[str]
    details: dict[int, dict[str, str]]  # the planner's choices for a transaction, such as its algorithm
    entry: Ints
    nbytes: Ints
    start_ns: Floats
    total_ns: Floats
    formula_ns: Floats
    pe_exec_ns: Floats  # NaN except for launches
    route: Ints
    # Measured times from the workload, or NaN. They do not affect the run.
    measured_start_ns: Floats
    measured_end_ns: Floats
    priority: Ints

    def __len__(self) -> int:
        return len(self.id)

    @property
    def end_ns(self) -> Floats:
        return self.start_ns + self.total_ns


@dataclass(frozen=True)
class Waits:
    """Where each transaction waited, sorted by transaction. A transaction's rows sum to total_ns − formula_ns."""

    transaction: Ints
    place: Ints
    wait_ns: Floats


@dataclass(frozen=True)
class Legs:
    """A row for each leg, which is one transfer or computation of a transaction.

    `role` and `pe` index `Trace.labels`, where 0 is the empty label. `work_ns` is the zero-load drain time or, if
    `computes` is set, the compute time. A leg that `continues` does not pay its first node's overhead. The `critical`
    legs of a transaction follow one another without a gap, from its start to its end.
    """

    transaction: Ints
    route: Ints
    role: Ints
    pe: Ints
    nbytes: Ints
    start_ns: Floats
    end_ns: Floats
    work_ns: Floats
    head_ns: Floats  # a head time that replaces the route's own, or NaN
    continues: Flags
    computes: Flags
    critical: Flags
    flops: Floats


def multicast_legs(legs: Legs, labels: list[str]) -> Flags:
    """Flag the legs of multicasts. The payload lies on one route, and empty legs mark the tree's other branches."""
    if "branch" not in labels:
        return np.zeros(len(legs.route), dtype=np.bool_)
    is_branch = legs.role == labels.index("branch")
    return np.asarray(is_branch | ((legs.nbytes > 0) & np.isin(legs.transaction, legs.transaction[is_branch])))


def tree_places(legs: Legs, in_tree: Flags, routes: Routes, place_count: int) -> tuple[Ints, Ints]:
    """Return (transaction, place) once for each place of each multicast's tree, given the `multicast_legs`."""
    transaction, route, keys = legs.transaction[in_tree], legs.route[in_tree], []
    for first, end in batches_of(np.append(0, np.cumsum(np.diff(routes.offsets)[route]))):
        own = routes.picked(route[first:end])
        keys.append(distinct(np.repeat(transaction[first:end] * place_count, np.diff(own.offsets)) + own.places))
    return np.divmod(distinct(np.concatenate(keys)), place_count)


@dataclass(frozen=True)
class Windows:
    """A row for each leg that counts against a node's `outstanding_bytes`, by its rate × `round_trip_ns`.

    `is_narrowest` marks the legs whose zero-load rate is the window's, and not that of a place on their route.
    """

    leg: Ints
    node: Ints
    round_trip_ns: Floats
    is_narrowest: Flags


@dataclass(frozen=True)
class Issues:
    """A row for each command that took time to issue. It kept its node busy for `issue_ns` from `start_ns`."""

    transaction: Ints
    node: Ints
    start_ns: Floats
    issue_ns: Floats


@dataclass(frozen=True)
class Delays:
    """A row for each wait of each leg.

    The wait came just before the place at index `position` of the route. A position past the last place means the end
    of the route.
    """

    leg: Ints
    position: Ints
    cause: Ints
    place: Ints
    wait_ns: Floats


@dataclass(frozen=True)
class Loads:
    """The load on each place over time, sorted by place and then time.

    `place` carried `load_gbs` from `time_ns` until its next row. In a very long run, the rows from `averaged_from_ns`
    on may be means over short spans. The bytes carried are still exact.
    """

    place: Ints
    time_ns: Floats
    load_gbs: Floats
    averaged_from_ns: float = math.inf


@dataclass(frozen=True)
class Barriers:
    """A row for each barrier that has dependencies. Its simulated and measured end times are in `Transactions`.

    `node` is the node that waits, or -1. `began_ns` is the earliest start among the dependencies. `formula_end_ns` is
    their latest end if each had taken only its formula. `held_by` is the transfer among them that ended last.
    """

    transaction: Ints
    node: Ints
    held_by: Ints
    began_ns: Floats
    formula_end_ns: Floats


@dataclass(frozen=True)
class Energy:
    """The energy of a run. The first two columns are by transaction, and the others by place.

    A place `lacks_figure` if it did work for which it has no figure. That work counts as zero, and the energy of its
    transaction `is_partial`.
    """

    transaction_pj: Floats
    is_partial: Flags
    transfer_pj: Floats
    compute_pj: Floats
    lacks_figure: Flags

    @property
    def total_pj(self) -> float:
        return float(self.transaction_pj.sum())

    @property
    def total_is_partial(self) -> bool:
        return bool(self.lacks_figure.any())

    @property
    def place_pj(self) -> Floats:
        return self.transfer_pj + self.compute_pj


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
    overhead_bytes: Floats  # by place: the bytes that used its bandwidth without being payload
    windows: Windows
    issues: Issues
    kernels: dict[int, tuple["TiledKernel", ...]]  # by tiled launch
    routers: "RouterTrace | None" = None  # only from the packet engine
    energy: Energy | None = None  # only on a chip that has energy figures

    @property
    def makespan_ns(self) -> float:
        return float(self.transactions.end_ns.max(initial=0.0))

    @property
    def energy_total(self) -> tuple[float | None, bool]:
        """The run's energy in pJ, or None if the chip has no figures, and whether it is partial."""
        return (self.energy.total_pj, self.energy.total_is_partial) if self.energy else (None, False)

    @property
    def sets_up(self) -> Flags:
        """Flag the legs that set up a multicast. Its payload is the next leg."""
        flags: Flags = self.legs.role == (self.labels.index(SET_UP) if SET_UP in self.labels else -1)
        return flags

    def waits_of(self, transaction: int) -> list[tuple[int, float]]:
        """Return a transaction's waits as (place, ns), in the order in which it first waited at each place."""
        rows = slice(*np.searchsorted(self.waits.transaction, [transaction, transaction + 1]))
        return list(zip(self.waits.place[rows].tolist(), self.waits.wait_ns[rows].tolist(), strict=True))
