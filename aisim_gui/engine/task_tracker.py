"""Dependencies between tasks, and each transaction's critical path. Compiled module."""

from typing import Any

import numpy as np

from aisim_gui.engine.clock import Activity, Clock
from aisim_gui.engine.program import Program
from aisim_gui.engine.rows import Rows

# A shorter wait is a floating-point rounding error.
_NOISE_NS = 1e-9


class TaskTracker:
    """The record of which tasks have started and ended, kept in the program's result columns.

    Tasks whose dependencies have all ended collect in `startable`, and the scheduler removes them.
    """

    def __init__(self, program: Program, clock: Clock, place_count: int, keeps_waits: bool) -> None:
        self.startable: list[int] = []
        self.ended = 0
        self.delays = Rows(5)  # task, position, cause, place, ns
        self.waits = Rows(3)  # transaction, place, ns
        self.issues = Rows(2)  # task, the time at which its command was issued
        self._program, self._clock, self._keeps_waits = program, clock, keeps_waits
        # For the transaction that is being closed: its critical tasks that waited, and its row of `waits` by place.
        self._delayed: list[int] = []
        self._wait_row: Any = np.full(place_count, -1, dtype=np.intc).data

    def bind(self) -> None:
        """Refresh the views of the program's tables, which have just grown."""
        tasks, edges, transactions = self._program.tasks, self._program.edges, self._program.transactions
        self.action, self.transaction = tasks.view("action"), tasks.view("transaction")
        self.start_ns, self.end_ns = tasks.view("start_ns"), tasks.view("end_ns")
        self.held_by, self._critical = tasks.view("held_by"), tasks.view("critical")
        self._awaited, self._first_edge = tasks.view("awaited"), tasks.view("first_edge")
        self._path_ns, self._chain_ns = tasks.view("path_ns"), tasks.view("chain_ns")
        self._first_delay = tasks.view("first_delay")
        self._earlier, self._later, self._next_edge = edges.view("earlier"), edges.view("later"), edges.view("next")
        self._first_task, self._last_task = transactions.view("first_task"), transactions.view("last_task")
        self._at_ns, self._delay_ns = transactions.view("at_ns"), transactions.view("delay_ns")
        self._total_ns, self._first_wait = transactions.view("total_ns"), transactions.view("first_wait")
        self._priority = transactions.view("priority")
        self._zero_load_ns = self._program.actions.view("zero_load_ns")

    def link(self, first_edge: int, end_edge: int) -> None:
        """Register new edges. An edge from a task that has already ended blocks nothing."""
        for edge in range(first_edge, end_edge):
            earlier, later = self._earlier[edge], self._later[edge]
            if self.end_ns[earlier] >= 0:
                self._update_predecessor(earlier, later)
            else:
                self._next_edge[edge] = self._first_edge[earlier]
                self._first_edge[earlier] = edge
                self._awaited[later] += 1

    def order_of(self, task: int) -> int:
        """Return a key that sorts by transaction, then by task. Gates between transactions sort first."""
        order: int = self.transaction[task] + 1
        return (order << 32) + task

    def priority_of(self, task: int) -> int:
        priority: int = self._priority[self.transaction[task]] if self.transaction[task] >= 0 else 0
        return priority

    def begin(self, task: int) -> float:
        """Record and return the task's start time."""
        transaction, held_by = self.transaction[task], self.held_by[task]
        start_ns: float = self.end_ns[held_by] if held_by >= 0 else 0.0
        if transaction >= 0 and self._first_task[transaction] == task:
            start_ns = max(start_ns + self._delay_ns[transaction], self._at_ns[transaction])
            self.held_by[task] = -1
        elif transaction >= 0:
            self._path_ns[task] = self._path_ns[held_by]
        self.start_ns[task] = start_ns
        return start_ns

    def record_delays(self, activity: Activity) -> None:
        if activity.delays is not None:
            self._first_delay[activity.task] = self.delays.count()
            for delay in activity.delays:
                self.delays.put(activity.task)
                for value in delay:
                    self.delays.put(value)

    def end(self, task: int, end_ns: float) -> None:
        self.ended += 1
        self.end_ns[task] = end_ns
        zero_load_ns = self._zero_load_ns[self.action[task]]
        self._path_ns[task] += zero_load_ns
        self._chain_ns[task] += zero_load_ns
        transaction = self.transaction[task]
        if transaction >= 0 and self._last_task[transaction] == task:
            self._close_transaction(transaction)
        edge = self._first_edge[task]
        while edge >= 0:
            later = self._later[edge]
            self._update_predecessor(task, later)
            self._awaited[later] -= 1
            if self._awaited[later] == 0:
                self.startable.append(later)
            edge = self._next_edge[edge]

    def _update_predecessor(self, earlier: int, later: int) -> None:
        """Make `earlier` the critical predecessor of `later` if it ended last.

        Within a transaction, a tie goes to the path with the longest zero-load time, and then to the first task.
        """
        current, inside = self.held_by[later], self.transaction[earlier] == self.transaction[later]
        if inside:
            self._chain_ns[later] = max(self._chain_ns[later], self._chain_ns[earlier])
        if current < 0:
            wins = True
        elif not inside or self._clock.tick_of(self.end_ns[earlier]) != self._clock.tick_of(self.end_ns[current]):
            wins = self.end_ns[earlier] > self.end_ns[current]
        elif self._path_ns[earlier] != self._path_ns[current]:
            wins = self._path_ns[earlier] > self._path_ns[current]
        else:
            wins = earlier < current
        if wins:
            self.held_by[later] = earlier

    def _close_transaction(self, transaction: int) -> None:
        """Sum the waits on a transaction's critical path, by place.

        The critical path's zero-load time may be shorter than the formula, which follows the longest path. The
        difference is deducted from the earliest waits, so that the waits sum to the actual time minus the formula.
        """
        task = self._last_task[transaction]
        total_ns = self._chain_ns[task]
        shortfall_ns = total_ns - self._path_ns[task]
        while task >= 0:
            self._critical[task] = 1
            if self._first_delay[task] >= 0:
                self._delayed.append(task)
            task = self.held_by[task]
        first = self._first_wait[transaction] = self.waits.count()
        while self._delayed:
            task = self._delayed.pop()
            row = self._first_delay[task]
            while row < self.delays.count() and self.delays.at(row, 0) == task:
                excused_ns = min(self.delays.at(row, 4), max(shortfall_ns, 0.0))
                shortfall_ns -= excused_ns
                if self.delays.at(row, 4) - excused_ns > _NOISE_NS:
                    self._add_wait(transaction, int(self.delays.at(row, 3)), self.delays.at(row, 4) - excused_ns)
                row += 1
        waited_ns = 0.0
        for row in range(first, self.waits.count()):
            waited_ns += self.waits.at(row, 2)
            place = int(self.waits.at(row, 1))
            self._wait_row[place] = -1
        # This equals end − start, but that subtraction loses digits late in a long run.
        self._total_ns[transaction] = total_ns + waited_ns
        if not self._keeps_waits:
            self._forget_waits(transaction)

    def _add_wait(self, transaction: int, place: int, wait_ns: float) -> None:
        if self._wait_row[place] >= 0:
            self.waits.add(self._wait_row[place], 2, wait_ns)
        else:
            self._wait_row[place] = self.waits.count()
            self.waits.put(transaction)
            self.waits.put(place)
            self.waits.put(wait_ns)

    def _forget_waits(self, transaction: int) -> None:
        """Drop a closed transaction's waits, and those of its delays that no other transaction's follow."""
        self.waits.size = 0
        while self.delays.size:
            task = int(self.delays.at(self.delays.count() - 1, 0))
            if self.transaction[task] != transaction:
                break
            self.delays.size -= self.delays.width
