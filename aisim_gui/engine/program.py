"""The program of a run, stored as columns: its tasks, their dependencies, and room for their results."""

import math
from typing import TYPE_CHECKING

import numpy as np

from aisim_gui.engine.tables import ColumnTable, Table
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.spec.core.columns import Ints

if TYPE_CHECKING:
    from aisim_gui.engine.kernel_trace import TiledKernel

# Each table is declared as column name -> default value. The default also sets the column's type.
ACTION = {
    # An action is a transfer or a computation. With no route it is a join, which takes no time.
    "route": np.intc(-1),
    "takes": np.intc(-1),  # the node whose channel the task acquires before it starts
    "gives": np.intc(-1),  # the node whose channel the task releases when it ends
    "issuer": np.intc(-1),  # the node that issues the task's command, once it has any channel
    "issue_ns": 0.0,  # how long that keeps the node from issuing another
    "continues": np.intc(0),  # whether the overhead of the route's first node has already been paid
    "computes": np.intc(0),
    "role": np.intc(0),
    "pe": np.intc(0),
    "extras": np.intc(-1),  # an index into `weighted_places`, for a multicast's branches or for packet overhead
    "window": np.intc(-1),  # the node whose `outstanding_bytes` the payload counts against
    "pace_at": np.intc(-1),  # a place that the payload keeps pace with, so that it drains in no less than `pace_ns`
    "branches": np.intc(0),  # whether the payload is a multicast's, which takes no turns on links
    "reserves": np.intc(-1),  # an index into `reservations`, if the action is the set-up of a multicast
    "nbytes": np.int64(0),
    "pace_ns": 0.0,
    "round_trip_ns": 0.0,  # the payload keeps its rate × this time outstanding
    "flops": 0.0,
    "drained_bytes": 0.0,  # the bytes that use bandwidth, which is 0 on a route with no bandwidth limit
    "narrowest_gbs": math.inf,
    "head_ns": math.nan,  # a head time that replaces the route's own, or NaN
    "work_ns": 0.0,  # the zero-load drain time, or the compute time
    "zero_load_ns": 0.0,  # the time that the whole action takes with no contention
}
_TASK = {
    "action": np.intc(0),
    "transaction": np.intc(-1),  # -1 for a gate, which is a join between transactions
    "awaited": np.intc(0),  # how many predecessors have not ended
    "first_edge": np.intc(-1),
    "held_by": np.intc(-1),  # the predecessor on the critical path
    "first_delay": np.intc(-1),
    "critical": np.intc(0),
    "start_ns": 0.0,
    "end_ns": -1.0,
    "path_ns": 0.0,  # the zero-load time of the critical path, up to and including this task
    "chain_ns": 0.0,  # the same for the path with the longest zero-load time
}
_EDGE = {"earlier": np.intc(0), "later": np.intc(0), "next": np.intc(-1)}
_TRANSACTION = {
    "first_task": np.intc(0),
    "last_task": np.intc(0),
    "route": np.intc(-1),
    "first_wait": np.intc(0),
    "priority": np.intc(0),
    "nbytes": np.int64(0),
    "at_ns": 0.0,
    "delay_ns": 0.0,
    "total_ns": math.nan,
}
JOIN = 0
# A value of `computes`, for work that takes its time at a node without waiting for other work there.
UNQUEUED = 2


class Program:
    """The task graph that a run executes.

    A task performs an action, and many tasks may share one action. An edge makes a later task wait for an earlier task.
    Every task of a transaction follows its first task and leads to its last.
    """

    def __init__(self) -> None:
        self.actions = ColumnTable(ACTION, sparse=ACTION)
        self.tasks = ColumnTable(_TASK, sparse=())
        self.edges = Table(_EDGE)
        self.transactions = ColumnTable(_TRANSACTION, sparse=("priority", "delay_ns"))
        self.routes = Table({"start": np.intc(0), "length": np.intc(0)})
        self.places = Table({"place": np.intc(0)})
        self.weighted_places: list[list[tuple[int, float]]] = []
        # For each multicast: how long it keeps its source from starting another, and the links that it reserves.
        self.reservations: list[tuple[float, tuple[int, ...]]] = []
        self.labels = {"": 0}
        # For each launch, a pair for each PE: the task before the PE's work, and the PE's last task.
        self.pe_spans: dict[int, list[tuple[int, int]]] = {}
        self.kernels: dict[int, tuple[TiledKernel, ...]] = {}  # by tiled launch
        self.actions.extend(1)  # JOIN

    def label(self, text: str) -> int:
        return self.labels.setdefault(text, len(self.labels))

    def add_routes(self, routes: Routes) -> Ints:
        starts = len(self.places) + routes.offsets[:-1]
        self.places.extend(len(routes.places), place=routes.places)
        return self.routes.extend(len(routes), start=starts, length=np.diff(routes.offsets))

    def route(self, number: int) -> list[int]:
        start, length = self.routes.rows[number].tolist()
        places: list[int] = self.places.rows["place"][start : start + length].tolist()
        return places
