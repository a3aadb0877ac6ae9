"""Opening, reloading, saving and exporting for the window, with the questions that keep work from being lost."""

import tempfile
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTemporaryDir, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from aisim_gui.spec.errors import InputError, Problem
from aisim_gui.spec.writing import write_text
from aisim_gui.study.history import Revision
from aisim_gui.study.stamps import Stamp
from aisim_gui.ui.pictures import save_picture

if TYPE_CHECKING:
    from aisim_gui.ui.window import MainWindow

# Files are polled, because a watch on one ends when an editor replaces it.
_LOOK_EVERY_MS = 300
_YAML = "YAML (*.yaml *.yml)"
_EXPORTS = "HTML report (*.html);;Perfetto trace (*.json);;CSV (*.csv);;Parquet (*.parquet)"


class Files(QObject):
    """A `disposable` revision is one that the user has let go, or that a tour made."""

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._session, self._disk = window, window.session, window.session.disk
        self._folder = Path.cwd()
        self._changes_seen: dict[Path, Stamp] = {}
        self._exporting = self._session.new_errand()
        self.disposable: Revision | None = None
        self._session.may_discard = lambda: self.may_discard()
        poll = QTimer(self)
        poll.timeout.connect(self._follow_disk)
        poll.start(_LOOK_EVERY_MS)

    @property
    def has_unsaved_work(self) -> bool:
        return self._disk.unsaved and self._session.revision != self.disposable

    def attempt(self, action: Callable[[], object]) -> bool:
        """Do it, or show why it cannot be done."""
        try:
            action()
        except InputError as error:
            self._session.report(error.problems)
            return False
        return True

    def ask_and_open(self) -> None:
        kinds = "All files (*);;aisim files (*.aisim *.yaml *.yml *.json *.csv *.tsv)"
        if files := QFileDialog.getOpenFileNames(self._window, "Open", str(self._folder), kinds)[0]:
            self._folder = Path(files[0]).parent
            self._session.open(files)

    def run(self) -> None:
        """Run what is on disk now, so that a broken file is never passed off as its last good version."""
        self._window.flush_typing()
        if self._disk.changed() and not self._session.reading:
            self._session.reload()
        else:
            self._session.run()

    def save(self) -> bool:
        """The study, if one is open. Else each edited file in place, or a new study if the chip has no place."""
        self._window.flush_typing()
        session, disk = self._session, self._disk
        if study_path := disk.study_path:
            return self.attempt(lambda: disk.save_study(study_path, self._window.views()))
        if disk.is_recovered:
            return self.save_study()
        if disk.design_unsaved and (design := session.design):
            if not (disk.topology_is_text and disk.is_ours_to_write(design.path)):
                return self.save_study()
            if (
                not (self._is_unchanged(design.path) and self.attempt(lambda: disk.save_topology(design.path)))
                and not self.save_topology()
            ):
                return False
            if not session.draft.unsaved:
                return True
        path = session.draft.path
        if path is None or not disk.is_ours_to_write(path) or session.draft.capture or not self._is_unchanged(path):
            return self.save_workload()
        return self.attempt(lambda: disk.save_workload(path))

    def save_study(self) -> bool:
        path = self._disk.study_path or self._folder / f"{self._stem}.aisim"
        return self._ask_and_save(
            "Save study", path, "Study (*.aisim)", lambda chosen: self._disk.save_study(chosen, self._window.views())
        )

    def save_workload(self) -> bool:
        path = self._session.draft.path
        if path is None or not self._disk.is_ours_to_write(path):
            path = self._folder / (path.name if path else "workload.yaml")
        elif self._session.draft.capture:
            path = path.with_name(f"{path.stem}_workload.yaml")
        return self._ask_and_save("Save workload", path, f"{_YAML};;CSV (*.csv)", self._disk.save_workload)

    def save_topology(self, flat: bool = False) -> bool:
        flat |= not self._disk.topology_is_text
        path = self._folder / f"{self._stem}{'_flat' * flat}.yaml"
        return self._ask_and_save("Save topology", path, _YAML, partial(self._disk.save_topology, flat=flat))

    def export(self) -> bool:
        return self._ask_and_save("Export the run", self._folder / f"{self._stem}.html", _EXPORTS, self._export)

    def export_picture(self, widget: QWidget, name: str) -> bool:
        path = self._folder / f"{self._stem}_{name}.png"
        return self._ask_and_save("Save a picture", path, "PNG (*.png);;SVG (*.svg)", partial(save_picture, widget))

    def paste(self) -> None:
        """Open text from the clipboard, such as the output of `nvidia-smi topo -m`, as if it were a file."""
        # A folder for each paste, so that the open chip's file is never overwritten.
        path = Path(tempfile.mkdtemp(dir=self._scratch.path())) / "pasted"
        if self.attempt(lambda: write_text(path, QGuiApplication.clipboard().text())):
            self._session.open([path])

    def may_discard(self) -> bool:
        """True once the edits are saved, or the user has let them go."""
        self._window.flush_typing()
        if not self.has_unsaved_work:
            return True
        edited = [*["chip"] * self._disk.design_unsaved, *["workload"] * self._session.draft.unsaved] or ["study"]
        buttons = QMessageBox.StandardButton
        question = QMessageBox(self._window)
        question.setWindowTitle("Unsaved work")
        question.setTextFormat(Qt.TextFormat.PlainText)
        question.setText(f"Changes to the {' and the '.join(edited)} are not saved.")
        question.setStandardButtons(buttons.Save | buttons.Discard | buttons.Cancel)
        question.setDefaultButton(buttons.Save)
        answer = question.exec()
        question.deleteLater()
        return self.save() if answer == buttons.Save else answer == buttons.Discard

    @property
    def _stem(self) -> str:
        return self._session.design.path.stem if self._session.design else "untitled"

    def _is_unchanged(self, path: Path) -> bool:
        if is_changed := bool(self._disk.changed().get(path)):
            self._session.report([Problem(str(path), 0, "", "was changed by another program since it was opened")])
        return not is_changed

    def _export(self, path: Path) -> None:
        from aisim_gui.study.exports import export
        from aisim_gui.study.findings import findings_of

        session = self._session
        self._disk.refuse_to_replace_open_files(path)
        if session.result and session.chip:
            arguments = path, session.result, findings_of(session, self._window.comparison)
            job = session.runner.submit(export, *arguments, shared=[session.chip])
            self._window.status.showMessage(f"Writing {path.name}…")
            self._exporting.follow(
                job, lambda _: self._window.status.showMessage(f"Saved {path}", 4000), session.report
            )

    def _ask_and_save(self, title: str, path: Path, kinds: str, save: Callable[[Path], None]) -> bool:
        self._window.flush_typing()
        dialog = QFileDialog(self._window, title, str(path), kinds)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(path.suffix)
        dialog.filterSelected.connect(
            lambda kind: dialog.setDefaultSuffix(kind.partition("*.")[2].split()[0].rstrip(")"))
        )
        chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
        dialog.deleteLater()
        if chosen is None:
            return False
        self._folder = chosen.parent
        return self.attempt(lambda: save(chosen))

    @cached_property
    def _scratch(self) -> QTemporaryDir:
        return QTemporaryDir()

    def _follow_disk(self) -> None:
        if self._session.reading:
            return
        changes, seen = self._disk.changed(), self._changes_seen
        self._changes_seen = changes
        if changes and changes != seen:
            self._window.flush_typing()
            self._session.reload()
