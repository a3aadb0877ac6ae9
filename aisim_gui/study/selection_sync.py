"""Keeping the selection valid as chips, workloads and runs change."""

from typing import Any

from aisim_gui.study.document.document import Document
from aisim_gui.study.named_inputs import timed
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection


class SelectionSync:
    def __init__(self, selection: Selection, document: Document, runs: RunController) -> None:
        self._selection, self._document, self._runs = selection, document, runs
        self._to_restore: dict[str, Any] = {}
        self._parts_to_restore: tuple[str, ...] = ()
        self._workload_selected_in: object = None
        runs.chip_changing.connect(self._leave_chip)
        runs.chip_shown.connect(self._restore_parts)
        runs.run_finished.connect(self._follow_run)
        document.chip_opened.connect(self._reset)
        document.workload_opened.connect(self._drop_several)
        document.named_changed.connect(self._follow_notes)

    def _leave_chip(self) -> None:
        """Remember the selection by name if the new chip numbers its places differently."""
        selection, old, new = self._selection, self._runs.chip, self._document.chip
        if old and new and old.floorplan.identity != new.floorplan.identity:
            self._parts_to_restore = selection.part_names(old)
            self._to_restore = {} if self._parts_to_restore else selection.by_name(old) or self._to_restore
            selection.select()
        selection.set_window(None)
        selection.set_playhead(None)

    def _restore_parts(self) -> None:
        """Select the same parts in the new chip at once. Transactions have to wait for its run."""
        names, self._parts_to_restore = self._parts_to_restore, ()
        if names and self._runs.chip:
            self._selection.select_parts(self._runs.chip, names)

    def _reset(self) -> None:
        self._to_restore, self._parts_to_restore = {}, ()
        self._selection.select()
        self._selection.clear_marks()

    def _follow_notes(self) -> None:
        named = self._document.named
        self._selection.set_notes(timed(named.notes_on(named.design_name, named.workload_name)))

    def _drop_several(self) -> None:
        if self._selection.several:
            self._selection.select()

    def _follow_run(self) -> None:
        selection, run = self._selection, self._runs.latest
        assert run
        to_restore, self._to_restore = self._to_restore, {}
        position_of = run.result.position_of
        if added := next((name for name in self._newly_added() if name in position_of), None):
            selection.select(transaction=added)
        elif to_restore and not selection.by_name(run.chip):
            selection.select_by_name(run.chip, to_restore)
        if selection.span_ns or (selection.transaction and selection.transaction not in position_of):
            selection.select()

    def _newly_added(self) -> tuple[str, ...]:
        """List the ids that a just-added entry may have in the run. A pattern's first transaction is `ID.0`."""
        added, workload = self._document.added_id, self._document.draft.workload
        is_new, self._workload_selected_in = workload is not self._workload_selected_in, workload
        return (added, f"{added}.0") if added and is_new else ()
