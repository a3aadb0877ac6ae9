"""A session's files: what is saved, what another program has changed, and saving."""

import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aisim_gui.design.design import Design
from aisim_gui.design.loading import CHIP_KINDS, is_study
from aisim_gui.design.merging import merged
from aisim_gui.design.workload_source import FileSource, files_behind, step_source_of
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import MAX_FILE_BYTES, dump_yaml, parse_document, read_bytes
from aisim_gui.spec.files.stamps import Stamp, stamp_of
from aisim_gui.spec.files.writing import digest_of, is_same_file, name_from, real_path, refuse_to_replace, write_bytes
from aisim_gui.spec.topology.calibration import calibration_beside
from aisim_gui.spec.topology.topology import with_format
from aisim_gui.spec.workload.files import workload_bytes
from aisim_gui.study.history import AS_OPENED, KeptRun, Revision
from aisim_gui.study.opening import Loaded

if TYPE_CHECKING:
    from aisim_gui.study.session import Session
    from aisim_gui.study.storage.views import Views
    from aisim_gui.study.storage.writer import Contents

_CLASH = (
    "was changed by another program on lines that you have edited too. Your version stays; save it under another name"
)


class FileStore:
    """Every save goes through `_write`, which spares the other open files and what other programs have saved."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        self.study_path: Path | None = None
        self.recovered_from: Path | None = None
        self.is_recovered = False  # and so saved nowhere yet
        self._stamps: dict[Path, Stamp] = {}
        self._digests: dict[Path, bytes] = {}  # by real path, of each file as it was last read or written
        self._opened_beside: set[Path] = set()  # models, logs and the like
        self._content = b""  # of the chip's file, when it was last read or written
        self._saved: Design | None = None  # to its own file, another, or a study
        self._copy: tuple[Design, Path, bool] | None = None  # the last one saved beside its file, and whether flat
        self._saved_runs: list[KeptRun] = []
        self._saved_sweep: object = None
        self._watched: tuple[object, list[Path]] = None, []

    @property
    def design_unsaved(self) -> bool:
        now, saved = self._session.design, self._saved
        if now is None or saved is None:
            return False
        # A system's size and calibrations are no part of its file, but they are part of a study.
        keys = ("overrides", "assume", *(("gpus", "calibrations") if self.study_path else ()))
        return now.content != saved.content or any(
            getattr(now.options, key) != getattr(saved.options, key) for key in keys
        )

    @property
    def runs_unsaved(self) -> bool:
        runs = self._session.kept.runs
        if self.study_path:
            return runs != self._saved_runs
        return any(run.name != AS_OPENED and run not in self._saved_runs for run in runs)

    @property
    def sweep_unsaved(self) -> bool:
        as_saved = self._session.sweeps.as_saved_for(self._session.revision)[0]
        is_only_run_again = as_saved is not None and as_saved.done == as_saved.size
        return not is_only_run_again and self.sweep_state() not in (None, self._saved_sweep)

    @property
    def unsaved(self) -> bool:
        is_edited = self.is_recovered or self.design_unsaved or self._session.draft.unsaved
        return is_edited or self.runs_unsaved or self.sweep_unsaved

    def would_lose_work(self, loaded: Loaded) -> bool:
        """Whether what has been read would take the place of something unsaved. Kept runs yield only to a study's."""
        is_other_chip = loaded.chip is not None and not loaded.revised
        return bool(
            (loaded.draft and (self._session.draft.unsaved or self.is_recovered or self.sweep_unsaved))
            or (is_other_chip and (self.design_unsaved or self.is_recovered or self.sweep_unsaved))
            or (loaded.study and self.runs_unsaved)
        )

    def has_saved_over(self, loaded: Loaded) -> bool:
        """Whether a save has replaced one of these files since it was read."""
        stamps = loaded.stamps.items()
        return any(stamp != stamp_of(path) == self._stamps.get(path) for path, stamp in stamps)

    def note_results_saved(self) -> None:
        """The kept runs and the sweep are in a study, or the user has let them go."""
        self._saved_runs, self._saved_sweep = list(self._session.kept.runs), self.sweep_state()

    def sweep_state(self) -> object:
        """Something that compares equal until the sweep has other points. None without any."""
        sweep = self._session.sweep
        return (sweep, sweep.done) if sweep and sweep.done else None

    def is_ours_to_write(self, path: Path | None) -> bool:
        """Neither bundled, nor in a folder that ends with the session."""
        if path is None or path in bundled("topology", "system", "workload", "model", "tour").values():
            return False
        return not self._is_temporary(path)

    def room_for(self, files: Sequence[str | Path]) -> Path | None:
        """A folder to unpack a study in, if one is among the files."""
        return Path(self._scratch.name) if any(map(is_study, files)) else None

    def temporary_file(self, name: str, content: bytes) -> Path:
        """Write a file that lasts as long as the session. Each has a folder of its own, so none replaces another."""
        write_bytes(path := Path(tempfile.mkdtemp(dir=self._scratch.name)) / name, content)
        return path

    def changed(self) -> dict[Path, Stamp]:
        """The inputs that another program has changed since they were read or saved."""
        stamps = {path: stamp_of(path) for path in self._inputs()}
        return {path: stamp for path, stamp in stamps.items() if stamp != self._stamps.setdefault(path, stamp)}

    def take_changes_of_other_inputs(self) -> bool:
        """Whether a calibration, table or model has changed since this was last asked."""
        others = self._other_inputs()
        changes = {path: stamp for path, stamp in self.changed().items() if path in others}
        self._stamps |= changes
        return bool(changes)

    def note_read(self, loaded: Loaded) -> None:
        self._stamps |= loaded.stamps
        self._digests |= loaded.digests

    def note_opened(self, loaded: Loaded) -> None:
        self._opened_beside |= {path for kind, path in loaded.opened if kind not in (*CHIP_KINDS, "workload", "study")}
        if loaded.chip and not loaded.revised:
            self._saved, self._copy = loaded.study.present.design if loaded.study else loaded.chip.design, None
            self.study_path = loaded.opened[0][1] if loaded.study else None
            self.is_recovered = self.study_path is not None and self.study_path == self.recovered_from
            self.study_path = None if self.is_recovered else self.study_path
            self._content = read_bytes(self._saved.path) if loaded.study else self._saved.content
        if study := loaded.study:
            self._saved_runs, self._saved_sweep = list(study.runs), study.sweep and (study.sweep, study.sweep.done)

    def reread(self, design: Design) -> Design:
        """With what has changed on disk, and its own edits too. Raises InputError."""
        stamp, theirs = stamp_of(design.path), read_bytes(design.path)
        if (content := merged(self._content, design.content, theirs, str(design.path))) is None:
            raise InputError(Problem(str(design.path), 0, "", _CLASH))
        if self._saved and self._saved.content == self._content:
            self._saved = replace(self._saved, content=theirs)
        self._content, self._stamps[design.path] = theirs, stamp
        self._digests[real_path(design.path)] = digest_of(theirs)
        return replace(design, content=content)

    def allow_replacing(self, path: Path) -> None:
        """The user has agreed to replace what another program saved there."""
        self._digests.pop(real_path(path), None)

    def refuse_to_replace_open_files(self, path: Path, but: Path | None = None) -> None:
        files = *self._inputs(), self.study_path, *self._opened_beside
        refuse_to_replace(path, *(file for file in files if file != but))

    def save_workload(self, path: Path, agree_to: Callable[[Sequence[str]], None] | None = None) -> None:
        """`agree_to` is told what the file cannot keep, and may raise. Without it, a loss in place is refused."""
        session, draft = self._session, self._session.draft
        is_own_file = draft.path is not None and is_same_file(path, draft.path)
        if draft.capture and is_own_file:
            cause = f"is the {draft.capture.format_name} that was opened; save under another name"
            raise InputError(Problem(str(path), 0, "", cause))
        name, gpus = self._chip_for(path)
        file = draft.file if draft.file and not draft.capture else None
        origin, original = (path if is_own_file else file.path, file.content) if file else (None, b"")
        losses: list[str] | None = [] if agree_to else None
        workload = replace(draft.workload, topology=name, gpus=gpus, step_header=self._step_header(path))
        content = workload_bytes(workload, path, origin, original, losses)
        if agree_to and losses:
            agree_to(losses)
        self._write(path, content, draft.path)
        session.draft = replace(draft, path=path, on_disk=draft.workload, own_file=FileSource(path, content))
        session.workload_changed.announce()

    @property
    def topology_is_text(self) -> bool:
        """Whether the file's own text says all of it. If not, it is saved in the flat form."""
        design, chip = self._session.design, self._session.chip
        return bool(design and chip and not chip.found.imported and not design.options.overrides)

    def save_topology(self, path: Path, flat: bool = False) -> None:
        session, design = self._session, self._session.design
        if design is None:
            return
        if path.suffix.lower() in (".csv", ".tsv"):
            self.refuse_to_replace_open_files(path)
            raise InputError(Problem(str(path), 0, "", "would be opened as a workload; end the name in .yaml"))
        is_own_file, is_json = is_same_file(path, design.path), path.suffix.lower() == ".json"
        if flat or not self.topology_is_text or (is_json and design.path.suffix.lower() != ".json"):
            if is_own_file:
                cause = "saving here would replace the original with aisim's flat format; save under another name"
                raise InputError(Problem(str(path), 0, "", cause))
            data = with_format(design.options.topology_of(design.found()).flat_form())
            self._write(path, (json.dumps(data, indent=1) + "\n" if is_json else dump_yaml(data)).encode())
            self._copy = design, path, True
        elif session.chip and session.chip.system and not is_own_file:
            self._save_copy_of_system(design, path)
            self._copy = design, path, False
        else:
            if session.chip and session.chip.system:
                self._record_measured_figures(design)
            self._write(path, design.content, design.path)
            self._content, session.design = design.content, replace(design, path=path)
            self._follow_move(design.path, path)
        self._saved = session.design
        session.run()

    def contents(self, views: "Views") -> "Contents":
        """What a study of the session holds. It is a snapshot, which another thread may write."""
        from aisim_gui.experiments.sweeps.sweep import Sweep
        from aisim_gui.study.storage.writer import Contents
        from aisim_gui.workers.fingerprint import build_fingerprint

        session, present = self._session, self._session.revision
        assert present and session.chip
        last_good = None if session.chip.design == present.design else session.chip.design
        sweep, build = (session.sweep, build_fingerprint()) if session.sweep else session.sweeps.as_saved_for(present)
        sweep = sweep and Sweep(sweep.revision, sweep.axes, dict(sweep.points))
        runs = {run: replace(run, result=None) for run in session.kept.runs}
        baseline = session.kept.baseline and runs[session.kept.baseline]
        return Contents(present, last_good, list(runs.values()), baseline, sweep, build, session.sweeps.axes, views)

    def save_study(self, path: Path, views: "Views") -> None:
        from aisim_gui.study.storage.writer import study_bytes

        session = self._session
        if not is_study(path):
            self.refuse_to_replace_open_files(path)
            raise InputError(Problem(str(path), 0, "", "would not open as a study; end the name in .aisim"))
        self._write(path, study_bytes(self.contents(views), path), self.study_path)
        self.study_path, self._saved, self.is_recovered = path, session.design, False
        self.note_results_saved()
        session.draft = replace(session.draft, in_study=session.draft.workload)
        session.workload_changed.announce()

    def _write(self, path: Path, content: bytes, own: Path | None = None) -> None:
        """`own` is the one open file that it may replace."""
        self.refuse_to_replace_open_files(path, but=own)
        if is_study(path) and not content.startswith(b"PK"):
            raise InputError(Problem(str(path), 0, "", "only a whole study has a name that ends in .aisim"))
        if len(content) > MAX_FILE_BYTES:
            cause = f"would be past the limit of {MAX_FILE_BYTES // 2**20} MiB for a file to open, and was not saved"
            raise InputError(Problem(str(path), 0, "", cause))
        write_bytes(path, content, self._digests.get(real_path(path)))
        self._stamps[path], self._digests[real_path(path)] = stamp_of(path), digest_of(content)

    def _inputs(self) -> list[Path]:
        design, path = self._session.design, self._session.draft.path
        return [*([design.path] if design else ()), *([path] if path else ()), *self._other_inputs()]

    def _other_inputs(self) -> list[Path]:
        """The files that a run reads besides the chip's and the workload's."""
        chip, workload = self._session.chip, self._session.draft.workload
        if chip and self._watched[0] != (chip, workload):
            self._watched = (chip, workload), files_behind(chip, workload)
        return self._watched[1]

    def _step_header(self, path: Path) -> dict[str, Any] | None:
        """What a workload file needs for its kernels to follow the system's figures, if it is such a step."""
        chip, workload = self._session.chip, self._session.draft.workload
        if not (chip and chip.system and (source := step_source_of(workload)) and source.on_own_system):
            return None
        from aisim_gui.design.editable_parameters import system_edits
        from aisim_gui.llm.saved_step import step_header

        request = source.request.model_copy(update={"system": chip.path, "overrides": system_edits(chip)})
        if any(map(self._is_temporary, (chip.path, request.model, *request.measurements))):
            cause = "would lose the model or the tables inside this study; save a study instead"
            raise InputError(Problem(str(path), 0, "", cause))
        return step_header(request, source.settings, workload, path)

    def _record_measured_figures(self, design: Design) -> None:
        """Tables that take their figures from this file must not take the edited ones."""
        from aisim_gui.spec.system import read_system, record_of_figures

        try:
            before, after = (
                read_system(parse_document(each, str(design.path))) for each in (self._content, design.content)
            )
        except InputError:  # a file with a mistake is saved as it stands
            return
        if record := record_of_figures(before, after):
            self._write(*record, own=record[0])

    def _save_copy_of_system(self, design: Design, path: Path) -> None:
        """The copy keeps the tables and the calibration, which are found from the file's own place."""
        from aisim_gui.spec.system import read_system, with_data_dir

        tables = read_system(parse_document(design.content, str(design.path))).data_dir
        if self._is_temporary(tables) and tables.is_dir():
            raise InputError(Problem(str(path), 0, "", "would lose the tables inside this study; save a study instead"))
        self._write(path, with_data_dir(design.content, design.path, name_from(path, tables)))
        own, copy = calibration_beside(design.path), calibration_beside(path)
        if own.is_file() and not copy.exists():
            with suppress(OSError):  # which writing then reports
                copy.parent.mkdir(exist_ok=True)
            self._write(copy, read_bytes(own))

    def _follow_move(self, old: Path, new: Path) -> None:
        """What was found out about the chip still holds under its new name."""

        def moved(revision: Revision) -> Revision:
            is_moved = revision.design.path == old
            return replace(revision, design=replace(revision.design, path=new)) if is_moved else revision

        session = self._session
        for run in session.kept.runs:
            run.revision = moved(run.revision)
        session.sweeps.follow_move(moved)
        if session.advice:
            session.advice = moved(session.advice[0]), session.advice[1]

    @cached_property
    def _scratch(self) -> "tempfile.TemporaryDirectory[str]":
        return tempfile.TemporaryDirectory(prefix="aisim-study-")

    def _is_temporary(self, path: Path) -> bool:
        return "_scratch" in vars(self) and path.is_relative_to(self._scratch.name)

    def _chip_for(self, workload_path: Path) -> tuple[str, int | None]:
        """The `topology` and `gpus` of a workload saved there. They are empty if no file holds the present chip."""
        if (design := self._session.design) is None:
            return "", None
        shipped = bundled("topology", "system")
        if self._copy and self._copy[0] == design:
            path, gpus = self._copy[1], None if self._copy[2] else design.options.gpus
        elif self.is_ours_to_write(design.path):
            path, gpus = design.path, design.options.gpus
        elif design.path in shipped.values() and design.content == self._content and not design.options.overrides:
            return design.path.stem, design.options.gpus
        else:
            return "", None
        name = name_from(workload_path, path)
        return f"./{name}" if name in shipped else name, gpus
