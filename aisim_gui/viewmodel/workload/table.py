"""The state of the Workload panel: editing, selecting and sorting the workload's entries."""

from collections.abc import Iterable

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.events import Event
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.document.document import Document
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.viewmodel.workload.entry_cells import COLUMNS, edited_keys
from aisim_gui.viewmodel.workload.entry_order import order_by_cell, order_by_mean
from aisim_gui.workers.runner import InlineRunner

_MAX_SORTED_INLINE = 300


class WorkloadModel:
    """An entry is identified by its position in the workload. The columns are `COLUMNS`, then actual and formula time.

    `sorted` fires when `order` is set. It lists the entry of each row, or is None for the workload's own order.
    """

    def __init__(self, jobs: Jobs, document: Document, runs: RunController, selection: Selection) -> None:
        self.changed, self.sorted, self.selection_changed = Event(), Event(), selection.changed
        self.order: Ints | None = None
        self._jobs, self._document, self._runs, self._selection = jobs, document, runs, selection
        self._slot, self._sort_column, self._descending = jobs.new_slot(), -1, False
        self._last_sorted: Workload | Result | None = None
        for event in (document.workload_changed, runs.result_changed):
            event.connect(self.changed.announce)

    @property
    def workload(self) -> Workload:
        return self._document.draft.workload

    @property
    def result(self) -> Result | None:
        """The run of the current workload, once it has ended."""
        return run.result if (run := self._runs.current) else None

    @property
    def is_sorting(self) -> bool:
        return self._slot.job is not None

    @property
    def has_selected_transaction(self) -> bool:
        return self._selection.transaction is not None

    @property
    def selected_entry(self) -> int | None:
        result, name = self.result, self._selection.transaction
        if result is None or name not in result.position_of:
            return None
        return int(result.trace.transactions.entry[result.position_of[name]])

    def select(self, entry: int) -> None:
        """Select the entry's slowest transaction."""
        if (result := self.result) and entry != self.selected_entry:
            table = result.trace.transactions
            first, end = np.searchsorted(table.entry, [entry, entry + 1])
            if first < end:
                self._selection.select(transaction=table.id[first + table.total_ns[first:end].argmax()])

    def edit(self, entry: int, column: int, text: str) -> bool:
        """Change one cell, or report why it cannot be changed. Returns whether the cell changed."""
        try:
            self._document.change(entry, edited_keys(self.workload.entries[entry], list(COLUMNS)[column], text))
        except InputError as error:
            self._jobs.report(error.problems)
            return False
        return True

    def remove(self, entries: Iterable[int]) -> None:
        try:
            self._document.remove(entries)
        except InputError as error:
            self._jobs.report(error.problems)

    def sort(self, column: int, descending: bool) -> None:
        """Sort by a column. A negative column restores the workload's own order."""
        self._sort_column, self._descending, self._last_sorted = column, descending, None
        self._slot.stop()
        if column < 0:
            self._set_order(None)
        self.update_order()

    def update_order(self) -> None:
        """Sort again if the sorted column has changed. A large table is sorted in a worker."""
        column, workload, count = self._sort_column, self.workload, len(self.workload.entries)
        subject = self._runs.result if column >= len(COLUMNS) else workload
        if column < 0 or self._last_sorted is subject:
            return
        runner = self._jobs.runner if count > _MAX_SORTED_INLINE else InlineRunner()
        if column < len(COLUMNS):
            job = runner.submit(order_by_cell, workload, list(COLUMNS)[column], self._descending, shared=(workload,))
        elif result := self.result:
            table = result.trace.transactions
            times_ns = (table.total_ns, table.formula_ns)[column - len(COLUMNS)]
            job = runner.submit(order_by_mean, table.entry, times_ns, count, self._descending)
        else:
            return
        self._last_sorted = subject
        self._slot.follow(job, self._set_order, self._jobs.report)

    def _set_order(self, order: Ints | None) -> None:
        self.order = order
        self.sorted.announce()
