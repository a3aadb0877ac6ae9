"""Opening, reloading, saving and exporting for the window, with the questions that keep work from being lost."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.stamps import Stamp
from aisim_gui.spec.files.writing import ChangedOnDiskError, refuse_to_replace
from aisim_gui.study.history import Revision
from aisim_gui.ui.widgets.pictures import save_picture

if TYPE_CHECKING:
    from aisim_gui.ui.shell.window import MainWindow

# Files are polled, because a watch on one ends when an editor replaces it.
_LOOK_EVERY_MS = 300
_YAML = "YAML (*.yaml *.yml)"
_JSON = "JSON (*.json)"
_WORKLOADS = f"{_YAML};;CSV (*.csv *.tsv *.txt);;{_JSON}"
_EXPORTS = "HTML report (*.html);;Perfetto trace (*.json);;CSV (*.csv);;Parquet (*.parquet)"

_Save, _Discard, _Cancel = (
    QMessageBox.StandardButton.Save,
    QMessageBox.StandardButton.Discard,
    QMessageBox.StandardButton.Cancel,
)


class _CancelledError(Exception):
    """The user has stopped a save."""


class Files(QObject):
    """A `disposable` revision is one that the user has let go, or that a tour made."""

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._session, self._disk = window, window.session, window.session.files
        self._folder = Path.cwd()
        self._changes_seen: tuple[dict[Path, Stamp], bool] = {}, False
        self._exporting = self._session.jobs.new_slot()
        self.disposable: Revision | None = None
        self._disk.ask_before_discarding(lambda: self.may_discard())
        poll = QTimer(self)
        poll.timeout.connect(self._follow_disk)
        poll.start(_LOOK_EVERY_MS)

    @property
    def has_unsaved_work(self) -> bool:
        disk = self._disk
        return (
            disk.unsaved.runs
            or disk.unsaved.sweep
            or (disk.unsaved.anything and self._session.document.revision != self.disposable)
        )

    def let_go(self) -> None:
        """Ask no more about the work as it stands."""
        self.disposable = self._session.document.revision
        self._disk.unsaved.note_results_saved()

    def attempt(self, action: Callable[[], object]) -> bool:
        """Do it, or show why it cannot be done."""
        try:
            action()
        except InputError as error:
            self._session.jobs.report(error.problems)
            return False
        return True

    def ask_and_open(self) -> None:
        kinds = "All files (*);;aisim files (*.aisim *.yaml *.yml *.json *.csv *.tsv)"
        if files := QFileDialog.getOpenFileNames(self._window, "Open", str(self._folder), kinds)[0]:
            self._folder = Path(files[0]).parent
            self._session.files.open(files)

    def run(self) -> None:
        """Run what is on disk now, so that a broken file is never passed off as its last good version."""
        self._window.flush_typing()
        if self._disk.changed() and not self._session.document.loading:
            self._session.files.reload()
        else:
            self._session.runs.start()

    def save(self) -> bool:
        """Save the study, if one is open. Otherwise save each edited file in place, and offer a study for the rest."""
        self._window.flush_typing()
        session, disk = self._session, self._disk
        if disk.study_path:
            return self._save_to(disk.study_path, self._write_study, self.save_study)
        needs_study, design, path = (
            disk.unsaved.runs or disk.unsaved.sweep,
            session.document.design,
            session.document.draft.path,
        )
        if disk.unsaved.is_recovered:
            return self.save_study()
        if disk.unsaved.design and design:
            if not (disk.topology_is_text and disk.tracker.is_users_file(design.path)):
                return self.save_study()
            if not self._save_to(design.path, disk.save_topology, self.save_topology):
                return False
        elif not (needs_study or session.document.draft.unsaved or disk.tracker.is_users_file(path)):
            return self.save_workload()
        if session.document.draft.unsaved:
            if path is None or not disk.tracker.is_users_file(path) or session.document.draft.capture:
                return self.save_study() if needs_study else self.save_workload()
            if not self._save_to(path, self._write_workload, self.save_workload):
                return False
        return not needs_study or self.save_study()

    def save_study(self) -> bool:
        path = self._disk.study_path or self._folder / f"{self._stem}.aisim"
        return self._ask_and_save("Save study", path, "Study (*.aisim)", self._write_study)

    def save_workload(self) -> bool:
        path = self._session.document.draft.path
        if path is None or not self._disk.tracker.is_users_file(path):
            path = self._folder / (path.name if path else "workload.yaml")
        elif self._session.document.draft.capture:
            path = path.with_name(f"{path.stem}_workload.yaml")
        return self._ask_and_save("Save workload", path, _WORKLOADS, self._write_workload)

    def save_topology(self, flat: bool = False) -> bool:
        flat |= not self._disk.topology_is_text
        path = self._folder / f"{self._stem}{'_flat' * flat}.yaml"
        return self._ask_and_save(
            "Save topology", path, f"{_YAML};;{_JSON}", partial(self._disk.save_topology, flat=flat)
        )

    def export(self) -> bool:
        return self._ask_and_save("Export the run", self._folder / f"{self._stem}.html", _EXPORTS, self._export)

    def export_picture(self, widget: QWidget, name: str) -> bool:
        path = self._folder / f"{self._stem}_{name}.png"
        return self._ask_and_save("Save a picture", path, "PNG (*.png);;SVG (*.svg)", partial(self._picture, widget))

    def paste(self) -> None:
        """Open text from the clipboard, such as the output of `nvidia-smi topo -m`, as if it were a file."""
        content = QGuiApplication.clipboard().text().encode(errors="replace")
        self.attempt(lambda: self._session.files.open([self._disk.tracker.temporary_file("pasted", content)]))

    def may_discard(self) -> bool:
        """True once the work is saved, or the user has let it go."""
        self._window.flush_typing()
        if self._session.document.has_pending_change:
            self._session.jobs.report([Problem("", 0, "", "A change is still being made. Wait for it, or cancel it.")])
            return False
        if not self.has_unsaved_work:
            return True
        disk = self._disk
        parts = {
            "the chip": disk.unsaved.design,
            "the workload": self._session.document.draft.unsaved,
            "the kept runs": disk.unsaved.runs,
            "the sweep": disk.unsaved.sweep,
        }
        *others, last = [name for name, is_unsaved in parts.items() if is_unsaved] or ["the study"]
        listed = " and ".join(filter(None, (", ".join(others), last)))
        hint = "Only a study can hold kept runs and a sweep." * (disk.unsaved.runs or disk.unsaved.sweep)
        text = f"Changes to {listed} are not saved."
        answer = self._ask("Unsaved work", text, hint * (not disk.study_path), {_Save: "", _Discard: ""})
        return self.save() if answer == _Save else answer == _Discard

    @property
    def _stem(self) -> str:
        return self._session.document.design.path.stem if self._session.document.design else "untitled"

    def _ask(self, title: str, text: str, detail: str, answers: dict[QMessageBox.StandardButton, str]) -> int:
        """The first answer is the default, and Cancel is always offered. One with no text keeps Qt's."""
        question = QMessageBox(self._window)
        question.setWindowTitle(title)
        question.setTextFormat(Qt.TextFormat.PlainText)
        question.setText(text)
        question.setInformativeText(detail)
        for answer, label in (answers | {_Cancel: ""}).items():
            button = question.addButton(answer)
            button.setText(label or button.text())
        question.setDefaultButton(next(iter(answers)))
        chosen = question.exec()
        question.deleteLater()
        return chosen

    def _save_to(self, path: Path, write: Callable[[Path], None], save_as: Callable[[], bool]) -> bool:
        """What another program has saved there is replaced only if the user says so."""
        try:
            write(path)
        except ChangedOnDiskError:
            text = f"{path.name} was changed by another program since it was opened."
            answers = {_Save: "Save under another name…", _Discard: "Replace it"}
            answer = self._ask("Changed on disk", text, "Replacing it loses those changes.", answers)
            if answer != _Discard:
                return answer == _Save and save_as()
            self._disk.tracker.allow_replacing(path)
            return self._save_to(path, write, save_as)
        except _CancelledError:
            return False
        except InputError as error:
            self._session.jobs.report(error.problems)
            return False
        if self._session.runs.current:  # so any problem was with an earlier attempt
            self._session.jobs.report(())
        self._window.show_state()
        return True

    def _write_study(self, path: Path) -> None:
        self._disk.save_study(path, self._window.views())

    def _write_workload(self, path: Path) -> None:
        def agree_to(losses: Sequence[str]) -> None:
            text = f"{path.name} cannot hold everything."
            if self._ask("Save workload", text, " ".join(losses), {_Save: "Save all the same"}) != _Save:
                raise _CancelledError

        self._disk.save_workload(path, agree_to)

    def _picture(self, widget: QWidget, path: Path) -> None:
        self._disk.refuse_to_replace_open_files(path)
        save_picture(widget, path)

    def _export(self, path: Path) -> None:
        from aisim_gui.study.exports import export

        session = self._session
        self._disk.refuse_to_replace_open_files(path)
        refuse_to_replace(path, *self._window.operators.study.question.measurements)
        if not session.runs.current:
            raise InputError(Problem(str(path), 0, "", "was not written, since the present inputs have not run yet"))
        if session.runs.result and session.runs.chip:
            arguments = path, session.runs.result, session.results.findings()
            job = session.jobs.runner.submit(export, *arguments, shared=[session.runs.chip])
            self._window.status.showMessage(f"Writing {path.name}…")
            self._exporting.follow(
                job, lambda _: self._window.status.showMessage(f"Saved {path}", 4000), session.jobs.report
            )

    def _ask_and_save(self, title: str, path: Path, kinds: str, save: Callable[[Path], None]) -> bool:
        self._window.flush_typing()
        dialog = QFileDialog(self._window, title, str(path), kinds)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(path.suffix)
        dialog.filterSelected.connect(
            lambda kind: dialog.setDefaultSuffix(kind.partition("*.")[2].split()[0].rstrip(")"))
        )
        chosen, suffix = Path(dialog.selectedFiles()[0]) if dialog.exec() else None, dialog.defaultSuffix()
        dialog.deleteLater()
        if chosen is None:
            return False
        self._folder = chosen.parent
        # Qt takes whatever follows a dot for the ending, as in hbm_v1.2.
        if chosen.suffix.lower() not in re.findall(r"\*(\.\w+)", kinds):
            if not self.attempt(partial(self._disk.refuse_to_replace_open_files, chosen)):
                return False
            chosen = chosen.with_name(f"{chosen.name}.{suffix}")
            if chosen.exists() and self._ask(title, f"{chosen.name} exists.", "", {_Save: "Replace it"}) != _Save:
                return False
        return self._save_to(chosen, save, partial(self._ask_and_save, title, chosen, kinds, save))

    def _follow_disk(self) -> None:
        if self._session.document.loading:
            return
        # A workload that could not be reloaded while it had edits can be once they are undone.
        changes, seen = self._disk.changed(), self._changes_seen
        self._changes_seen = changes, self._session.document.draft.unsaved
        if changes and self._changes_seen != seen:
            self._window.flush_typing()
            self._session.files.reload()
