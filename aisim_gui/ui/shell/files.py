"""The window's file commands: open, reload, save and export, with the prompts that protect unsaved work."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from aisim_gui.design.revision import Revision
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.stamps import Stamp
from aisim_gui.spec.files.writing import ChangedOnDiskError, refuse_to_replace, write_bytes
from aisim_gui.study.document.document import Document
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.recorded_tour import RecordedTour
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.storage.views import Views
from aisim_gui.ui.widgets.basic import format_problem
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.pictures import save_picture
from aisim_gui.viewmodel.export import Exporter

# Files are polled, because a file watcher stops when an editor replaces the file.
_POLL_EVERY_MS = 300
_YAML = "YAML (*.yaml *.yml)"
_JSON = "JSON (*.json)"
_WORKLOADS = f"{_YAML};;CSV (*.csv *.tsv *.txt);;{_JSON}"
_TABLES = "CSV (*.csv);;Parquet (*.parquet)"
_EXPORTS = f"HTML report (*.html);;Perfetto trace (*.json);;{_TABLES}"
_PICTURES = "PNG (*.png);;SVG (*.svg)"

_Save, _Discard, _Cancel = (
    QMessageBox.StandardButton.Save,
    QMessageBox.StandardButton.Discard,
    QMessageBox.StandardButton.Cancel,
)


class _CancelledError(Exception):
    """Raised when the user cancels a save."""


class FileActions(QObject):
    """The commands of the File menu, with their dialogs.

    `flush_typing` hands text that is still being typed to the document. `views` returns the view state for a study.
    `disposable` is a revision that the user has agreed to lose, or that a tour made.
    """

    saved = Signal()

    def __init__(
        self,
        parent: QWidget,
        jobs: Jobs,
        document: Document,
        runs: RunController,
        files: FileStore,
        exporter: Exporter,
        flush_typing: Callable[[], object],
        views: Callable[[], Views],
    ) -> None:
        super().__init__(parent)
        self._parent, self._jobs, self._document, self._runs, self._files = parent, jobs, document, runs, files
        self._exporter, self._flush_typing, self._views = exporter, flush_typing, views
        self._folder = Path.cwd()
        self._changes_seen: tuple[dict[Path, Stamp], bool] = {}, False
        self.disposable: Revision | None = None
        files.ask_before_discarding(lambda: self.may_discard())
        poll = QTimer(self)
        poll.timeout.connect(self._reload_if_changed)
        poll.start(_POLL_EVERY_MS)

    @property
    def has_unsaved_work(self) -> bool:
        files = self._files
        return (
            files.unsaved.runs
            or files.unsaved.named
            or files.unsaved.sweep
            or (files.unsaved.anything and self._document.revision != self.disposable)
        )

    @property
    def title(self) -> str:
        """The window's title. Qt shows `[*]` as a mark while there are unsaved changes."""
        chip, draft = self._runs.chip, self._document.draft
        path = self._files.study_path or draft.path
        names = chip.topology.name if chip else "", (path.name if path else draft.workload.name) + "[*]"
        if named := self._document.named:
            study = self._files.study_path
            names = f"{named.design_name} · {named.workload_name}", (study.name if study else "new study") + "[*]"
        return " · ".join(filter(None, names)) + " — aisim"

    def commands(self) -> Iterator[Command]:
        has_chip, has_run = (lambda: self._runs.chip), (lambda: self._runs.result)
        yield Command("open", "Open…", "Ctrl+O", self.ask_and_open)
        yield Command(
            "add-files", "Add designs or workloads from files…", "", partial(self.ask_and_open, True), has_chip
        )
        yield Command("open-folder", "Open a folder of traces…", "", self.ask_and_open_folder)
        yield Command("close-study", "Close study", "Ctrl+W", self._files.close_study, self._has_study)
        yield Command("paste", "Paste nvidia-smi topo -m output", "Ctrl+Shift+V", self.paste)
        yield Command("reload", "Reload from disk", "Ctrl+Shift+R", self._files.reload, has_chip)
        yield Command("save", "Save", "Ctrl+S", self.save, has_chip)
        yield Command("save-study", "Save study as…", "Ctrl+Shift+S", self.save_study, has_chip)
        yield Command("save-workload", "Save workload as…", "", self.save_workload, self._can_save_workload)
        yield Command("save-topology", "Save topology as…", "", self.save_topology, has_chip)
        yield Command("save-flat", "Save flat topology as…", "", partial(self.save_topology, flat=True), has_chip)
        yield Command("export", "Export report, trace or table…", "Ctrl+Shift+E", self.export, has_run)
        yield Command("export-links", "Export link traffic…", "", self.export_links, has_run)
        yield Command("picture-window", "Save a picture of the window…", "", self.export_picture)
        yield Command("run", "Run", "F5; Ctrl+R", self.run, has_chip)

    def _can_save_workload(self) -> bool:
        return self._runs.chip is not None and not self._document.draft.is_trace

    def unsaved_views(self) -> Views | None:
        """Return the view state for a recovery copy, or None if there is no work to recover."""
        return self._views() if self.has_unsaved_work and self._runs.chip else None

    def open_disposable(self, paths: Sequence[Path | str]) -> bool:
        """Ask about unsaved work now, and then open the files. Returns False if the user cancels."""
        if may_open := self.may_discard():
            self.mark_disposable()
            self._files.open(paths, joins=False)
        return may_open

    def mark_disposable(self) -> None:
        """Allow the current work to be discarded without a prompt."""
        self.disposable = self._document.revision
        self._files.unsaved.note_results_saved()

    def attempt(self, action: Callable[[], object]) -> bool:
        """Call `action`, and report any InputError. Returns whether the action succeeded."""
        try:
            action()
        except InputError as error:
            self._jobs.report(error.problems)
            return False
        return True

    def ask_and_open(self, joins: bool | None = None) -> None:
        filters = "All files (*);;aisim files (*.aisim *.yaml *.yml *.json *.csv *.tsv);;Traces (*.json *.gz *.et)"
        if names := QFileDialog.getOpenFileNames(self._parent, "Open", str(self._folder), filters)[0]:
            self._folder = Path(names[0]).parent
            self._files.open(names, joins=joins)

    def ask_and_open_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(
            self._parent, "Open the traces of a job's ranks", str(self._folder)
        ):
            self._folder = Path(name).parent
            self._files.open([name])

    def run(self) -> None:
        """Run the workload. Changed files are reloaded first, so a broken file never runs as its last good version."""
        self._finish_edits()
        if self._files.changed() and not self._document.loading:
            self._files.reload()
        else:
            self._runs.start()

    def save(self) -> bool:
        """Save the study, if one is open. Otherwise save each edited file in place, and offer a study for the rest."""
        self._finish_edits()
        files = self._files
        if files.study_path:
            return self._save_to(files.study_path, self._write_study, self.save_study)
        needs_study, design, path = (
            files.unsaved.runs or files.unsaved.sweep,
            self._document.design,
            self._document.draft.path,
        )
        if files.unsaved.is_recovered or self._document.named or self._document.draft.is_trace:
            return self.save_study()
        if files.unsaved.design and design:
            if not (files.topology_is_text and files.tracker.is_users_file(design.path)):
                return self.save_study()
            if not self._save_to(design.path, files.save_topology, self.save_topology):
                return False
        elif not (needs_study or self._document.draft.unsaved or files.tracker.is_users_file(path)):
            return self.save_workload()
        if self._document.draft.unsaved:
            if path is None or not files.tracker.is_users_file(path) or self._document.draft.capture:
                return self.save_study() if needs_study else self.save_workload()
            if not self._save_to(path, self._write_workload, self.save_workload):
                return False
        return not needs_study or self.save_study()

    def save_study(self) -> bool:
        path = self._files.study_path or self._folder / f"{self._stem}.aisim"
        return self._ask_and_save("Save study", path, "Study (*.aisim)", self._write_study)

    def save_workload(self) -> bool:
        path = self._document.draft.path
        if path is None or not self._files.tracker.is_users_file(path):
            path = self._folder / (path.name if path else "workload.yaml")
        elif self._document.draft.capture:
            path = path.with_name(f"{path.stem}_workload.yaml")
        return self._ask_and_save("Save workload", path, _WORKLOADS, self._write_workload)

    def save_topology(self, flat: bool = False) -> bool:
        flat |= not self._files.topology_is_text
        path = self._folder / f"{self._stem}{'_flat' * flat}.yaml"
        return self._ask_and_save(
            "Save topology", path, f"{_YAML};;{_JSON}", partial(self._files.save_topology, flat=flat)
        )

    def save_tour(self, tour: RecordedTour) -> bool:
        """Save the study's tour as a file that opens the study, which is saved first."""
        if not self.save() or (study := self._files.study_path) is None:
            return False

        def write(path: Path) -> None:
            self._files.refuse_to_replace_open_files(path)
            write_bytes(path, tour.file_content(path, study))

        return self._ask_and_save("Save the tour", study.with_name(f"{study.stem}_tour.yaml"), _YAML, write)

    def export(self) -> bool:
        return self._ask_and_save("Export the run", self._folder / f"{self._stem}.html", _EXPORTS, self._export)

    def export_links(self) -> bool:
        path = self._folder / f"{self._stem}_links.csv"
        return self._ask_and_save("Export link traffic", path, _TABLES, partial(self._export, links=True))

    def export_picture(self) -> bool:
        write = partial(self._write_output, partial(save_picture, self._parent))
        return self._ask_and_save("Save a picture", self._folder / f"{self._stem}_window.png", _PICTURES, write)

    def export_figure(self, name: str, write: Callable[[Path], None]) -> str:
        """Ask where to write a figure, and return why that was refused, or "". `name` is the suggested file name."""
        path, before = self._folder / name, self._jobs.problems
        kinds = sorted(("svg", "pdf", "png", "csv"), key=lambda kind: kind != path.suffix[1:])
        filters = ";;".join(f"{kind.upper()} (*.{kind})" for kind in kinds)
        saved = self._ask_and_save("Export figure", path, filters, partial(self._write_output, write))
        return "" if saved or self._jobs.problems is before else "; ".join(map(format_problem, self._jobs.problems))

    def paste(self) -> None:
        """Open text from the clipboard, such as the output of `nvidia-smi topo -m`, as if it were a file."""
        content = QGuiApplication.clipboard().text().encode(errors="replace")
        self.attempt(lambda: self._files.open([self._files.tracker.temporary_file("pasted", content)]))

    def may_discard(self) -> bool:
        """Ask about any unsaved work. Returns True if there is none, or if the user saves or discards it."""
        self._finish_edits()
        if self._document.has_pending_change:
            self._jobs.report([Problem("", 0, "", "A change is still being made. Wait for it, or cancel it.")])
            return False
        if not self.has_unsaved_work:
            return True
        files = self._files
        parts = {
            "the chip": files.unsaved.design,
            "the workload": files.unsaved.workload,
            "the study": files.unsaved.named,
            "the kept runs": files.unsaved.runs,
            "the sweep": files.unsaved.sweep,
        }
        *others, last = [name for name, is_unsaved in parts.items() if is_unsaved] or ["the study"]
        listed = " and ".join(filter(None, (", ".join(others), last)))
        hint = "Only a study can hold kept runs and a sweep." * (files.unsaved.runs or files.unsaved.sweep)
        text = f"Changes to {listed} are not saved."
        answer = self._ask("Unsaved work", text, hint * (not files.study_path), {_Save: "", _Discard: ""})
        return self.save() if answer == _Save else answer == _Discard

    @property
    def _stem(self) -> str:
        return self._document.design.path.stem if self._document.design else "untitled"

    def _has_study(self) -> bool:
        return bool(self._files.study_path or self._document.named)

    def _finish_edits(self) -> None:
        self._document.finish_changes()
        self._flush_typing()

    def _ask(self, title: str, text: str, detail: str, answers: dict[QMessageBox.StandardButton, str]) -> int:
        """Show a question, and return the chosen button.

        The first answer is the default, and Cancel is always added. An answer with an empty label keeps Qt's label.
        """
        question = QMessageBox(self._parent)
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
        """Call `write`, and return whether the work was saved. Ask before overwriting another program's changes."""
        try:
            write(path)
        except ChangedOnDiskError:
            text = f"{path.name} was changed by another program since it was opened."
            answers = {_Save: "Save under another name…", _Discard: "Replace it"}
            answer = self._ask("Changed on disk", text, "Replacing it loses those changes.", answers)
            if answer != _Discard:
                return answer == _Save and save_as()
            self._files.tracker.allow_replacing(path)
            return self._save_to(path, write, save_as)
        except _CancelledError:
            return False
        except InputError as error:
            self._jobs.report(error.problems)
            return False
        if self._runs.current:  # the run succeeded, so any problem on show is from an earlier save
            self._jobs.report(())
        self.saved.emit()
        return True

    def _write_study(self, path: Path) -> None:
        self._files.save_study(path, self._views())

    def _write_workload(self, path: Path) -> None:
        def confirm_losses(losses: Sequence[str]) -> None:
            text = f"{path.name} cannot store everything in this workload."
            if self._ask("Save workload", text, " ".join(losses), {_Save: "Save anyway"}) != _Save:
                raise _CancelledError

        self._files.save_workload(path, confirm_losses)

    def _write_output(self, write: Callable[[Path], None], path: Path) -> None:
        self._files.refuse_to_replace_open_files(path)
        views = self._views()
        if views.question:
            refuse_to_replace(path, *views.question.measurements)
        if views.serving:
            refuse_to_replace(path, views.serving.trace)
        write(path)

    def _export(self, path: Path, links: bool = False) -> None:
        self._write_output(partial(self._exporter.export, links=links), path)

    def _ask_and_save(self, title: str, path: Path, filters: str, save: Callable[[Path], None]) -> bool:
        self._finish_edits()
        dialog = QFileDialog(self._parent, title, str(path), filters)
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
        # Qt treats any text after a dot as the suffix, so it adds none to a name such as hbm_v1.2.
        if chosen.suffix.lower() not in re.findall(r"\*(\.\w+)", filters):
            if not self.attempt(partial(self._files.refuse_to_replace_open_files, chosen)):
                return False
            chosen = chosen.with_name(f"{chosen.name}.{suffix}")
            if (
                chosen.exists()
                and self._ask(title, f"{chosen.name} already exists.", "", {_Save: "Replace it"}) != _Save
            ):
                return False
        return self._save_to(chosen, save, partial(self._ask_and_save, title, chosen, filters, save))

    def _reload_if_changed(self) -> None:
        if self._document.loading:
            return
        # Unsaved edits block a workload's reload, so try again when they are undone.
        changes, seen = self._files.changed(), self._changes_seen
        self._changes_seen = changes, self._document.draft.unsaved
        if changes and self._changes_seen != seen:
            self._finish_edits()
            self._files.reload()
