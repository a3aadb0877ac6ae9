"""The bar above the chip that lists notes and import assumptions, and the dialog that corrects the assumptions."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from aisim_gui.design.chip import Chip
from aisim_gui.design.notes import chip_notes, workload_notes
from aisim_gui.formats.importers import Imported
from aisim_gui.spec.core.errors import Problem, printable
from aisim_gui.spec.core.units import counted
from aisim_gui.study.document.document import Document
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.ui.widgets.basic import ElidedLabel, format_cause, text_button, text_label
from aisim_gui.ui.widgets.commands import Command

_MAX_LINES = 4


class AssumptionsDialog(QDialog):
    def __init__(self, parent: QWidget, files: FileStore, imported: Imported) -> None:
        super().__init__(parent)
        self._files, self._assumptions = files, imported.assumptions
        self.setWindowTitle("Assumptions")
        self.fields = {assumption.name: QLineEdit(assumption.value) for assumption in imported.assumptions}
        self.problem = text_label(role="error", wrap=True)
        grid = QGridLayout(sheet := QWidget())
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setColumnStretch(2, 1)
        grid.setHorizontalSpacing(12)
        for row, assumption in enumerate(imported.assumptions):
            self.fields[assumption.name].setFixedWidth(130)
            self.fields[assumption.name].setAccessibleName(assumption.name)
            grid.addWidget(text_label(assumption.name), row, 0)
            grid.addWidget(self.fields[assumption.name], row, 1)
            grid.addWidget(text_label(assumption.reason, "muted", wrap=True), row, 2)
        grid.setRowStretch(len(imported.assumptions), 1)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setWidget(sheet)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self._apply)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        column.addWidget(text_label(f"Values that this {imported.format_name} file does not give", "title"))
        for widget in (scroll, self.problem, buttons):
            column.addWidget(widget)
        self.resize(760, min(130 + 44 * len(imported.assumptions), 600))

    def _apply(self) -> None:
        corrections = {
            assumption.name: text
            for assumption in self._assumptions
            if (text := self.fields[assumption.name].text().strip())
            and (assumption.corrected or text != assumption.value)
        }
        self._files.reload(assume=corrections, refused=self._show_problem)

    def _show_problem(self, problems: Sequence[Problem]) -> None:
        self.problem.setText(format_cause(problems[0]))


class ImportNotice(QFrame):
    """A bar that is visible while the chip relies on import assumptions, or an open file has notes."""

    def __init__(self, parent: QWidget, jobs: Jobs, document: Document, runs: RunController, files: FileStore) -> None:
        super().__init__(parent)
        self._jobs, self._document, self._runs, self._files = jobs, document, runs, files
        self.setProperty("role", "notice")
        self.message, self.notes = ElidedLabel(), text_label(wrap=True)
        self._review = text_button("Review and correct…", self.review)
        row = QHBoxLayout()
        row.addWidget(self.message, 1)
        row.addWidget(self._review)
        self.notes.setContentsMargins(0, 4, 0, 4)
        column = QVBoxLayout(self)
        column.setContentsMargins(12, 2, 6, 2)
        column.setSpacing(0)
        column.addLayout(row)
        column.addWidget(self.notes)
        self._chip_notes: list[str] = []
        self._runs.chip_changed.connect(self._follow_chip)
        self._document.workload_changed.connect(self._refresh)
        self._follow_chip()

    @property
    def imported(self) -> Imported | None:
        input_file = self._runs.chip.input_file if self._runs.chip else None
        return input_file.imported if input_file and input_file.imported and input_file.imported.assumptions else None

    def commands(self) -> Iterator[Command]:
        yield Command("assumptions", "Assumptions…", "", self.review, lambda: self.imported)

    def review(self) -> None:
        if self.imported:
            dialog = AssumptionsDialog(self.window(), self._files, self.imported)
            self._runs.chip_changed.connect(dialog.accept)
            if not dialog.exec() and self._document.loading:
                self._jobs.cancel()
            self._runs.chip_changed.disconnect(dialog.accept)
            dialog.deleteLater()

    def _follow_chip(self) -> None:
        self._chip_notes = _notes_on(self._runs.chip) if self._runs.chip else []
        self._refresh()

    def _refresh(self) -> None:
        if imported := self.imported:
            listed = ", ".join(f"{assumption.name} = {assumption.value}" for assumption in imported.assumptions)
            self.message.setText(
                f"{imported.format_name}, with {counted(len(imported.assumptions), 'assumption')}: {listed}"
            )
        draft = self._document.draft
        notes = self._chip_notes + _without_folder(workload_notes(draft.workload), draft.path)
        if len(notes) > _MAX_LINES:
            notes[_MAX_LINES - 1 :] = [f"and {len(notes) - _MAX_LINES + 1} more notes; run `aisim check` to list them"]
        self.notes.setText("\n".join(notes))
        for widget in (self.message, self._review):
            widget.setVisible(imported is not None)
        self.notes.setVisible(bool(notes))
        self.setVisible(bool(imported or notes))


def _notes_on(chip: Chip) -> list[str]:
    if imported := chip.input_file.imported:  # its assumptions have a row of their own
        return [printable(f"{chip.path.name}: {note}") for note in imported.notes]
    return _without_folder(chip_notes(chip.input_file, chip.options), chip.path)


def _without_folder(notes: list[str], path: Path | None) -> list[str]:
    """Drop the folder from the file's name at the start of each note."""
    return [printable(note.removeprefix(f"{path.parent}{os.sep}" if path else "")) for note in notes]
