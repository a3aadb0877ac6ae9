"""Everything that a run has to do, in columns: tasks, what each waits for, and room for how each went."""

import math
from typing import Any

import numpy as np

from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.spec.core.columns import Ints

# Each column's first value, whose type is the column's.
ACTION = {
    # A transfer or a computation. With no route it is a join, which takes no time.
    "route": np.intc(-1),
    "takes": np.intc(-1),  # the node whose channel it waits for first
    "gives": np.intc(-1),  # the node whose channel it hands back at its end
    "continues": np.intc(0),
    "computes": np.intc(0),
    "role": np.intc(0),
    "pe": np.intc(0),
    "extras": np.intc(-1),  # in `weighted_places`, if it drains through more than its route, or with surcharges
    "nbytes": np.int64(0),
    "drained_bytes": 0.0,
    "narrowest_gbs": math.inf,
    "head_ns": math.nan,
    "work_ns": 0.0,
    "zero_load_ns": 0.0,
}
_TASK = {
    "action": np.intc(0),
    "transaction": np.intc(-1),  # none, for a gate between transactions
    "awaited": np.intc(0),
    "first_edge": np.intc(-1),
    "held_by": np.intc(-1),
    "first_delay": np.intc(-1),
    "critical": np.intc(0),
    "start_ns": 0.0,
    "end_ns": -1.0,
    "path_ns": 0.0,  # the zero-load time of the chain that held it up, itself included
    "chain_ns": 0.0,  # and of the longest chain to it
}
_EDGE = {"earlier": np.intc(0), "later": np.intc(0), "next": np.intc(-1)}
_TRANSACTION = {
    "first_task": np.intc(0),
    "last_task": np.intc(0),
    "route": np.intc(-1),
    "first_wait": np.intc(0),
    "nbytes": np.int64(0),
    "at_ns": 0.0,
    "delay_ns": 0.0,
    "total_ns": math.nan,
}
JOIN = 0


class Table:
    """Rows that can be added to cheaply, a few or a million at a time."""

    def __init__(self, columns: dict[str, Any]) -> None:
        layout = np.dtype([(name, np.asarray(value).dtype) for name, value in columns.items()], align=True)
        self._blank = np.array(tuple(columns.values()), dtype=layout)
        self._store: Any = np.empty(64, dtype=layout)
        self.rows: Any = self._store[:0]

    def __len__(self) -> int:
        return len(self.rows)

    def extend(self, count: int, **columns: Any) -> Ints:
        """Gives the numbers of the new rows."""
        first = len(self.rows)
        if first + count > len(self._store):
            self._store = np.empty(max(first + count + 64, first * 3 // 2), dtype=self._store.dtype)
            self._store[:first] = self.rows
        self.rows = self._store[: first + count]
        added = self.rows[first:]
        added[:] = self._blank
        for name, values in columns.items():
            added[name] = values
        return np.arange(first, first + count)

    def view(self, column: str) -> Any:
        """For reading and writing single values quickly. It holds until the table grows."""
        return memoryview(self._store[column])


class Program:
    """A task carries out an action, which many may share. An edge makes a later task wait for an earlier one.

    A transaction's tasks all follow its first, and all lead to its last.
    """

    def __init__(self) -> None:
        self.actions = Table(ACTION)
        self.tasks = Table(_TASK)
        self.edges = Table(_EDGE)
        self.transactions = Table(_TRANSACTION)
        self.routes = Table({"start": np.intc(0), "length": np.intc(0)})
        self.places = Table({"place": np.intc(0)})
        self.weighted_places: list[list[tuple[int, float]]] = []
        self.labels = {"": 0}
        # For a launch: the tasks after which each PE begins, and with which it ends.
        self.pe_spans: dict[int, list[tuple[int, int]]] = {}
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
