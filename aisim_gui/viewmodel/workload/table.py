"""The state of the Workload panel: adding, editing, selecting and sorting the workload's entries."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.events import Event
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.workload.entries import Entries, Entry
from aisim_gui.spec.workload.entry_data import entry_data
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.document.document import Document
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.viewmodel.workload.entry_cells import (
    COLUMNS,
    OUTCOME_COLUMNS,
    Outcome,
    cell_text,
    default_memory,
    outcome_of,
    path_in_column,
)
from aisim_gui.viewmodel.workload.entry_form import edited_keys, text_at, tile_paths_set
from aisim_gui.viewmodel.workload.entry_order import order_by_cell, order_by_outcome, outcome_values
from aisim_gui.viewmodel.workload.fields import field_at, labelled_cause
from aisim_gui.viewmodel.workload.mistakes import Mistake, is_about, path_of
from aisim_gui.viewmodel.workload.node_roles import NodeRoles, roles_of
from aisim_gui.viewmodel.workload.presets import Preset
from aisim_gui.workers.runner import InlineRunner

_MAX_SORTED_INLINE = 300
_MAX_IDS_OFFERED = 12
_MAX_CACHED_CELLS = 1024
MAX_EDITED_AT_ONCE = 100


@lru_cache(1)  # every cell of a row needs the entry, and a CSV row is parsed on each access
def _entry_in(entries: Entries, position: int) -> Entry:
    return entries[position]


@lru_cache(_MAX_CACHED_CELLS)
def _cell_in(entries: Entries, position: int, column: str) -> str:
    return cell_text(_entry_in(entries, position), column)


class WorkloadModel:
    """An entry is identified by its position in the workload. The columns are `COLUMNS`, then `OUTCOME_COLUMNS`.

    `sorted` fires when `order` is set. It lists the entry of each row, or is None for the workload's own order.
    """

    def __init__(self, jobs: Jobs, document: Document, runs: RunController, selection: Selection) -> None:
        self.changed, self.sorted, self.selection_changed = Event(), Event(), selection.changed
        self.order: Ints | None = None
        self._jobs, self._document, self._runs, self._selection = jobs, document, runs, selection
        self._slot, self._sort_column, self._descending = jobs.new_slot(), -1, False
        self._last_sorted: Workload | Result | None = None
        self.mistakes_changed, self.entry_added = Event(), Event()
        self._to_select: int | None = None
        self._outcomes: dict[int, Outcome | None] = {}
        self._refused: dict[str, dict[str, Mistake]] = {}  # by the entry's id, then by field
        self._known_workload, self._known_problems = self.workload, jobs.problems
        for event in (document.workload_changed, runs.result_changed):
            event.connect(self._follow_document)
        jobs.changed.connect(self._follow_problems)
        selection.changed.connect(self._forget_selecting)

    @property
    def roles(self) -> NodeRoles | None:
        """The nodes of the chip as edited, even if the workload does not run on it."""
        return roles_of(chip) if (chip := self._document.chip) else None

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
        """Select the entry's slowest transaction, as soon as the workload has run."""
        self._to_select = None if self.result else entry
        if (result := self.result) and entry != self.selected_entry:
            table = result.trace.transactions
            first, end = np.searchsorted(table.entry, [entry, entry + 1])
            if first < end:
                self._selection.select(transaction=table.id[first + table.total_ns[first:end].argmax()])

    def entry_at(self, position: int) -> Entry:
        return _entry_in(self.workload.entries, position)

    def cell_text(self, position: int, column: str) -> str:
        """Return what an entry says in one of `COLUMNS`. Refused typing takes its place."""
        mistakes = self.mistakes(position)
        own = mistakes.get(path_in_column(self.entry_at(position), column) or "") if mistakes else None
        return own.typed if own and own.typed is not None else _cell_in(self.workload.entries, position, column)

    def outcome(self, position: int) -> Outcome | None:
        if (result := self.result) is None:
            return None
        if position not in self._outcomes:
            self._outcomes[position] = outcome_of(result, position)
        return self._outcomes[position]

    def mistakes(self, position: int) -> dict[str, Mistake]:
        """Return an entry's mistakes by field: refused typing, and keys that stop the workload from running."""
        found: dict[str, Mistake] = {}
        if self._jobs.problems:
            entry = self.entry_at(position)
            for problem in self._jobs.problems:
                if is_about(problem, entry):
                    found.setdefault(path_of(problem, entry), Mistake(labelled_cause(problem)))
        return found | (self._refused.get(self.workload.entries.id_at(position), {}) if self._refused else {})

    def text_at(self, position: int, path: str) -> str:
        """Return the text to edit in a field, which is the refused typing if there is any."""
        mistake = self.mistakes(position).get(path)
        return mistake.typed if mistake and mistake.typed is not None else text_at(self.entry_at(position), path)

    def hint_at(self, position: int, path: str) -> str:
        """Say what an empty field means. That of a tile's key gives the size that the run chose."""
        outcome, key = self.outcome(position), path.removeprefix("mapping.")
        if outcome and key in outcome.tile_keys:
            return f"auto: {outcome.tile_keys[key]}"
        return default_memory(self.entry_at(position)) if path == "mapping.memory" else field_at(path).hint

    def use_automatic_tiles(self, position: int) -> None:
        gesture = object()
        for path in tile_paths_set(self.entry_at(position)):
            self.edit(position, path, "", gesture)

    def edit(self, position: int, path: str, text: str, gesture: object = None) -> bool:
        """Change one field. Refused text stays on show, as one of the `mistakes`. Returns whether it changed."""
        entry = self.entry_at(position)
        refused = self._refused.setdefault(entry.id, {})
        refused.pop(path, None)
        try:
            if text.strip() != text_at(entry, path):
                self._apply(position, entry, edited_keys(entry, path, text, self.roles), gesture)
                return True
        except InputError as error:
            refused[path] = Mistake(labelled_cause(error.problems[0]), text)
        self.mistakes_changed.announce()
        return False

    def add(self, preset: Preset) -> None:
        self._append(preset.keys, preset.stem)

    def duplicate(self, positions: Sequence[int]) -> None:
        """Append a copy of each entry. A copy that waits for an earlier one of these entries waits for its copy."""
        if self._are_too_many(positions):
            return
        gesture, copy_of = object(), dict[str, str]()
        for entry in [self.entry_at(position) for position in positions]:
            after = {"after": [copy_of.get(name, name) for name in entry.spec.after]} if entry.spec.after else {}
            copy_of[entry.id] = self._append(entry_data(entry) | after, entry.id.rstrip("0123456789") or "t", gesture)

    def wait_for_previous(self, positions: Sequence[int]) -> None:
        """Make each entry wait for the one above it in the file. If all of them already do, remove those waits."""
        if self._are_too_many(positions):
            return
        gesture, pairs = object(), [(at, self.workload.entries.id_at(at - 1)) for at in positions if at]
        is_set = all(previous in self.entry_at(position).spec.after for position, previous in pairs)
        for position, previous in pairs:
            others = [name for name in self.entry_at(position).spec.after if name != previous]
            self.edit(position, "after", ", ".join(others + [previous] * (not is_set)), gesture)

    def ids_near(self, position: int) -> list[str]:
        """List the ids that an entry could wait for: those around it, in the workload's order."""
        entries = self.workload.entries
        near = range(max(position - _MAX_IDS_OFFERED, 0), min(position + _MAX_IDS_OFFERED, len(entries)))
        return [entries.id_at(each) for each in near if each != position]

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
            key, trace = list(OUTCOME_COLUMNS)[column - len(COLUMNS)], result.trace
            values = outcome_values(key, trace)
            job = runner.submit(order_by_outcome, key, trace.transactions.entry, values, self._descending)
        else:
            return
        self._last_sorted = subject
        self._slot.follow(job, self._set_order, self._jobs.report)

    def _apply(self, position: int, entry: Entry, keys: dict[str, Any], gesture: object) -> None:
        """Replace an entry's keys. Refused typing in other fields stays on show. Raises InputError."""
        kept = dict(self._refused)
        self._document.change(position, keys, gesture)
        self._refused = {keys.get("id", name) if name == entry.id else name: own for name, own in kept.items() if own}
        if self._refused:
            self.mistakes_changed.announce()
        self.select(position)

    def _append(self, keys: dict[str, Any], stem: str, gesture: object = None) -> str:
        """Add an entry under an unused id, and return the id."""
        name = self.workload.unused_id(stem, self._document.chip.topology.nodes if self._document.chip else ())
        try:
            self._document.add(keys | {"id": name}, gesture)
        except InputError as error:
            self._jobs.report(error.problems)
        else:
            self.entry_added.announce()
        return name

    def _are_too_many(self, positions: Sequence[int]) -> bool:
        if is_past_limit := len(positions) > MAX_EDITED_AT_ONCE:
            cause = f"{len(positions):,} entries are selected, past the limit of {MAX_EDITED_AT_ONCE}; select fewer"
            self._jobs.report([Problem("", 0, "", cause)])
        return is_past_limit

    def _follow_document(self) -> None:
        self._outcomes = {}
        if self.workload is not self._known_workload:
            self._known_workload, self._refused, self._to_select = self.workload, {}, None
            _cell_in.cache_clear()  # or it would keep a closed workload in memory
        if self._to_select is not None:
            self.select(self._to_select)
        self.changed.announce()

    def _forget_selecting(self) -> None:
        self._to_select = None

    def _follow_problems(self) -> None:
        if self._jobs.problems != self._known_problems:
            self._known_problems = self._jobs.problems
            self.mistakes_changed.announce()

    def _set_order(self, order: Ints | None) -> None:
        self.order = order
        self.sorted.announce()
