"""Opening, reloading and saving for the window, with the questions that keep unsaved work from being lost."""

import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from PySide6.QtCore import QObject, Qt, QTemporaryDir, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from aisim_gui.spec.bundled import bundled
from aisim_gui.spec.documents import write_text
from aisim_gui.spec.errors import InputError, Problem
from aisim_gui.study.session import Session
from aisim_gui.study.stamps import Stamp

# Files are polled, because a watch on one ends when an editor replaces it.
_LOOK_EVERY_MS = 300


class Files(QObject):
    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__(window)
        self._window, self._session = window, session
        self._folder = Path.cwd()
        self._changes_seen: dict[Path, Stamp] = {}
        session.may_discard = lambda: self.may_discard()
        poll = QTimer(self)
        poll.timeout.connect(self._follow_disk)
        poll.start(_LOOK_EVERY_MS)

    def attempt(self, action: Callable[[], object]) -> bool:
        """Do it, or show why it cannot be done."""
        try:
            action()
        except InputError as error:
            self._session.report(error.problems)
            return False
        return True

    def ask_and_open(self) -> None:
        kinds = "All files (*);;aisim files (*.yaml *.yml *.json *.csv *.tsv)"
        if files := QFileDialog.getOpenFileNames(self._window, "Open", str(self._folder), kinds)[0]:
            self._folder = Path(files[0]).parent
            self._session.open(files)

    def run(self) -> None:
        """Run what is on disk now, so that a broken file is never passed off as its last good version."""
        if self._session.changed_on_disk() and not self._session.reading:
            self._session.reload()
        else:
            self._session.run()

    def save(self) -> bool:
        path = self._session.draft.path
        if path is None or path in bundled("workload").values() or self._session.draft.capture:
            return self.save_as()
        if self._session.changed_on_disk().get(path):  # the dialog asks before it replaces another program's edits
            self._session.report([Problem(str(path), 0, "", "was changed by another program since it was opened")])
            return self.save_as()
        return self.attempt(lambda: self._session.save(path))

    def save_as(self) -> bool:
        path = self._session.draft.path
        if path is None or path in bundled("workload").values():
            path = self._folder / (path.name if path else "workload.yaml")
        elif self._session.draft.capture:
            path = path.with_name(f"{path.stem}_workload.yaml")
        return self._ask_and_save("Save workload", path, "YAML (*.yaml *.yml);;CSV (*.csv)", self._session.save)

    def save_topology(self) -> None:
        if chip := self._session.chip:
            # Not the file's own name: the flat form would replace its templates and comments.
            path = self._folder / f"{chip.path.stem}_flat.yaml"
            self._ask_and_save("Save topology", path, "YAML (*.yaml *.yml)", self._session.save_topology)

    def paste(self) -> None:
        """Open text from the clipboard, such as the output of `nvidia-smi topo -m`, as if it were a file."""
        # A folder for each paste, so that the open chip's file is never overwritten.
        path = Path(tempfile.mkdtemp(dir=self._scratch.path())) / "pasted"
        if self.attempt(lambda: write_text(path, QGuiApplication.clipboard().text())):
            self._session.open([path])

    def _ask_and_save(self, title: str, path: Path, kinds: str, save: Callable[[Path], None]) -> bool:
        dialog = QFileDialog(self._window, title, str(path), kinds)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix("yaml")
        dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix("csv" if "csv" in chosen else "yaml"))
        if not dialog.exec():
            return False
        chosen = Path(dialog.selectedFiles()[0])
        self._folder = chosen.parent
        return self.attempt(lambda: save(chosen))

    @cached_property
    def _scratch(self) -> QTemporaryDir:
        return QTemporaryDir()

    def may_discard(self) -> bool:
        """True once the workload's edits are saved, or the user has let them go."""
        if not self._session.draft.unsaved:
            return True
        buttons = QMessageBox.StandardButton
        question = QMessageBox(self._window)
        question.setWindowTitle("Unsaved workload")
        question.setTextFormat(Qt.TextFormat.PlainText)
        question.setText("The workload has changes that are not saved.")
        question.setStandardButtons(buttons.Save | buttons.Discard | buttons.Cancel)
        question.setDefaultButton(buttons.Save)
        answer = question.exec()
        return self.save() if answer == buttons.Save else answer == buttons.Discard

    def _follow_disk(self) -> None:
        if self._session.reading:
            return
        changes, seen = self._session.changed_on_disk(), self._changes_seen
        self._changes_seen = changes
        if changes and changes != seen:
            self._session.reload()
