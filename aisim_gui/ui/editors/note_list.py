"""The sidebar's list of notes, and the commands that pin, change and remove them."""

import html
from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QInputDialog, QMenu, QVBoxLayout, QWidget

from aisim_gui.spec.core.units import format_time
from aisim_gui.study.inputs import StudyInputs
from aisim_gui.study.named_inputs import Note
from aisim_gui.study.notes import Notes
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.ui.editors.study_lists import Attempt, ShortList, titled_list
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.tooltips import wrapped_tip

_NO_ANCHOR = "To pin a note, first select a part or a transaction, or click a time on the timeline's axis."


class NoteList(QWidget):
    """Lists every note of the study, and is hidden while there are none. A click goes to a note's part or time."""

    part_chosen, time_chosen = Signal(), Signal()
    hinted = Signal(str)  # a message for the status bar

    def __init__(
        self, notes: Notes, inputs: StudyInputs, runs: RunController, selection: Selection, attempt: Attempt
    ) -> None:
        super().__init__()
        self._notes, self._inputs, self._runs, self._selection, self._attempt = notes, inputs, runs, selection, attempt
        self._listed: tuple[Note, ...] | None = None
        self._wanted: Note | None = None
        self.rows = ShortList("Notes")
        self.rows.setSelectionMode(ShortList.SelectionMode.NoSelection)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 4)
        column.addWidget(titled_list("Notes", self.rows))
        self.rows.clicked.connect(lambda index: self._go_to(notes.all[index.row()]))
        self.rows.activated.connect(lambda index: self._change(index.row()))
        self.rows.customContextMenuRequested.connect(self._show_menu)
        inputs.changed.connect(self._refresh)
        runs.run_finished.connect(self._reveal)
        self._refresh()

    def commands(self) -> Iterator[Command]:
        yield Command("note", "Pin a note…", "N", self._pin, lambda: self._runs.chip)

    def change_note(self, note: Note) -> None:
        self._change(self._notes.all.index(note))

    def _anchor(self) -> str | float | None:
        """Return the selected part, or else the time of the playhead or of the selected span or transaction."""
        selection, chip, result = self._selection, self._runs.chip, self._runs.result
        if selection.playhead_ns is not None:
            return selection.playhead_ns
        if chip and (selection.place is not None or selection.group):
            return selection.group or chip.fabric.names[selection.place or 0]
        if selection.span_ns:
            return max(selection.span_ns[0], 0)
        if result and selection.transaction in result.position_of:
            return float(result.trace.transactions.start_ns[result.position_of[selection.transaction]])
        return None

    def _pin(self) -> None:
        self._attempt(self._ask_and_pin)

    def _ask_and_pin(self) -> None:
        if (at := self._anchor()) is None:
            self.hinted.emit(_NO_ANCHOR)
        elif text := self._ask("Pin a note", _where(at), ""):
            self._notes.add(text, at)

    def _change(self, position: int) -> None:
        note = self._notes.all[position]
        if (text := self._ask("Change the note", _where(note.part or note.time_ns or 0), note.text)) not in (
            "",
            note.text,
        ):
            self._attempt(partial(self._notes.change, position, text))

    def _ask(self, title: str, where: str, text: str) -> str:
        dialog = QInputDialog(self.window())
        dialog.setWindowTitle(title)
        dialog.setLabelText(f"<p>Note {html.escape(where)}</p>")
        dialog.setTextValue(text)
        dialog.resize(460, 0)
        answer = dialog.textValue().strip() if dialog.exec() else ""
        dialog.deleteLater()
        return answer

    def _refresh(self) -> None:
        if (notes := self._notes.all) != self._listed:
            self._listed = notes
            self.rows.clear()
            for note in notes:
                run = " · ".join(filter(None, (note.design, note.workload)))
                self.rows.add_row(note.text, wrapped_tip(f"{run}, {_where(note.part or note.time_ns or 0)}", note.text))
            self.setVisible(bool(notes))

    def _go_to(self, note: Note) -> None:
        self._wanted = note
        self._inputs.open(note.design, note.workload)
        if self._runs.current:
            self._reveal()

    def _reveal(self) -> None:
        note, self._wanted, chip = self._wanted, None, self._runs.chip
        if note is None or chip is None or note not in self._notes.shown:
            return
        if note.part is None:
            self._selection.set_playhead(note.time_ns)
            self.time_chosen.emit()
        else:
            self._selection.select_by_name(chip, {"place": note.part, "group": note.part})
            self.part_chosen.emit()

    def _show_menu(self, point: QPoint) -> None:
        if (position := self.rows.indexAt(point).row()) >= 0:
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction("Change this note…", partial(self._change, position))
            menu.addAction("Remove this note", partial(self._notes.remove, position))
            menu.popup(self.rows.viewport().mapToGlobal(point))


def _where(at: str | float) -> str:
    return f"on {at.replace('->', ' → ')}" if isinstance(at, str) else f"at {format_time(at, 4)}"
