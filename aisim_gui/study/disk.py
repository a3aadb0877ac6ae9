"""A session's files: what is saved, what another program has changed, and saving."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from aisim_gui.spec.bundled import bundled
from aisim_gui.spec.calibration import calibration_beside
from aisim_gui.spec.documents import dump_yaml, parse_document, read_bytes
from aisim_gui.spec.errors import InputError, Problem
from aisim_gui.spec.topology import with_format
from aisim_gui.spec.workload_files import save_workload
from aisim_gui.spec.writing import refuse_to_replace, write_bytes, write_text
from aisim_gui.study.design import Design
from aisim_gui.study.history import Revision
from aisim_gui.study.loading import is_study
from aisim_gui.study.merging import merged
from aisim_gui.study.opening import Loaded
from aisim_gui.study.stamps import Stamp, stamp_of

if TYPE_CHECKING:
    from aisim_gui.study.session import Session
    from aisim_gui.study.study_writing import Contents
    from aisim_gui.study.views import Views

_CLASH = (
    "was changed by another program on lines that you have edited too. Your version stays; save it under another name"
)


class Disk:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self.stamps: dict[Path, Stamp] = {}
        self.study_path: Path | None = None
        self.recovered_from: Path | None = None
        self.is_recovered = False  # and so saved nowhere yet
        self._content = b""  # of the chip's file, when it was last read or written
        self._saved: Design | None = None  # to its own file, another, or a study
        self._saved_extras: object = None

    @property
    def design_unsaved(self) -> bool:
        now, saved = self._session.design, self._saved
        if now is None or saved is None:
            return False
        return (now.content, now.options.overrides) != (saved.content, saved.options.overrides)

    @property
    def unsaved(self) -> bool:
        has_new_runs = self.study_path is not None and self.extras() != self._saved_extras
        return self.is_recovered or self.design_unsaved or self._session.draft.unsaved or has_new_runs

    def is_ours_to_write(self, path: Path | None) -> bool:
        """Neither bundled, nor unpacked from a study."""
        if path is None or path in bundled("topology", "system", "workload", "model", "tour").values():
            return False
        return not self._is_unpacked(path)

    def room_for(self, files: Sequence[str | Path]) -> Path | None:
        """A folder to unpack a study in, if one is among the files."""
        return Path(self._scratch.name) if any(map(is_study, files)) else None

    def changed(self) -> dict[Path, Stamp]:
        """The open files that another program has changed since they were read or saved."""
        design = self._session.design
        paths = [path for path in (design and design.path, self._session.draft.path) if path]
        return {path: stamp for path in paths if (stamp := stamp_of(path)) != self.stamps.get(path)}

    def note_opened(self, loaded: Loaded) -> None:
        if loaded.chip and not loaded.revised:
            self._saved = loaded.study.present.design if loaded.study else loaded.chip.design
            self.study_path = loaded.opened[0][1] if loaded.study else None
            self.is_recovered = self.study_path is not None and self.study_path == self.recovered_from
            self.study_path = None if self.is_recovered else self.study_path
            self._content = read_bytes(self._saved.path) if loaded.study else self._saved.content
        if study := loaded.study:
            self._saved_extras = list(study.runs), study.sweep, study.sweep and study.sweep.done

    def reread(self, design: Design) -> Design:
        """With what has changed on disk, and its own edits too. Raises InputError."""
        stamp, theirs = stamp_of(design.path), read_bytes(design.path)
        if (content := merged(self._content, design.content, theirs)) is None:
            raise InputError(Problem(str(design.path), 0, "", _CLASH))
        if self._saved and self._saved.content == self._content:
            self._saved = replace(self._saved, content=theirs)
        self._content, self.stamps[design.path] = theirs, stamp
        return replace(design, content=content)

    def refuse_to_replace_open_files(self, path: Path) -> None:
        design = self._session.design
        refuse_to_replace(path, design.path if design else None, self._session.draft.path)

    def save_workload(self, path: Path) -> None:
        session, draft = self._session, self._session.draft
        refuse_to_replace(path, session.design.path if session.design else None)
        if draft.capture and draft.path and path.resolve() == draft.path.resolve():
            cause = f"is the {draft.capture.format_name} that was opened; save under another name"
            raise InputError(Problem(str(path), 0, "", cause))
        gpus = session.design.options.gpus if session.design else None
        save_workload(
            replace(draft.workload, topology=self._chip_name_from(path), gpus=gpus),
            path,
            path if path == draft.path else None,
        )
        self.stamps[path] = stamp_of(path)
        session.draft = replace(draft, path=path, on_disk=draft.workload, capture=None)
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
        refuse_to_replace(path, session.draft.path)
        is_own_file, is_json = path.resolve() == design.path.resolve(), path.suffix.lower() == ".json"
        if flat or not self.topology_is_text or (is_json and design.path.suffix.lower() != ".json"):
            if is_own_file:
                raise InputError(Problem(str(path), 0, "", "would lose its own form; save under another name"))
            data = with_format(design.options.topology_of(design.found()).flat_form())
            write_text(path, json.dumps(data, indent=1) + "\n" if is_json else dump_yaml(data))
        elif session.chip and session.chip.system and not is_own_file:
            self._save_copy_of_system(design, path)
        else:
            write_bytes(path, design.content)
            self._content, self.stamps[path] = design.content, stamp_of(path)
            session.design = replace(design, path=path)
            self._follow_move(design.path, path)
        self._saved = session.design
        session.run()

    def contents(self, views: "Views") -> "Contents":
        from aisim_gui.study.study_writing import Contents
        from aisim_gui.study.sweep import Sweep

        session, present = self._session, self._session.revision
        assert present and session.chip
        last_good = None if session.chip.design == present.design else session.chip.design
        sweep = session.sweep and Sweep(session.sweep.revision, session.sweep.axes, dict(session.sweep.points))
        runs = {run: replace(run, result=None) for run in session.kept.runs}
        baseline = session.kept.baseline and runs[session.kept.baseline]
        return Contents(present, last_good, list(runs.values()), baseline, sweep, views)

    def save_study(self, path: Path, views: "Views") -> None:
        from aisim_gui.study.study_writing import write_study

        session = self._session
        write_study(path, self.contents(views))
        self.is_recovered = False
        self.study_path, self._saved, self._saved_extras = path, session.design, self.extras()
        if session.draft.unsaved:  # its own file still has what it had
            session.draft = replace(session.draft, in_study=session.draft.workload)
        session.workload_changed.announce()

    def _save_copy_of_system(self, design: Design, path: Path) -> None:
        """The copy keeps the tables and the calibration, which are found from the file's own place."""
        from aisim_gui.spec.system import read_system, with_data_dir

        tables = read_system(parse_document(design.content, str(design.path))).data_dir
        if self._is_unpacked(tables) and tables.is_dir():
            raise InputError(Problem(str(path), 0, "", "would lose the tables inside this study; save a study instead"))
        write_bytes(path, with_data_dir(design.content, design.path, _name_from(path, tables)))
        own, copy = calibration_beside(design.path), calibration_beside(path)
        if own.is_file() and not copy.exists():
            with suppress(OSError):  # which writing then reports
                copy.parent.mkdir(exist_ok=True)
            write_bytes(copy, read_bytes(own))

    def _follow_move(self, old: Path, new: Path) -> None:
        """What was found out about the chip still holds under its new name."""

        def moved(revision: Revision) -> Revision:
            return (
                replace(revision, design=replace(revision.design, path=new))
                if revision.design.path == old
                else revision
            )

        session = self._session
        for run in session.kept.runs:
            run.revision = moved(run.revision)
        if session.sweep:
            session.sweep.revision = moved(session.sweep.revision)
        if session.advice:
            session.advice = moved(session.advice[0]), session.advice[1]

    def extras(self) -> object:
        """What only a study holds, in a form that can be compared."""
        sweep = self._session.sweep
        return list(self._session.kept.runs), sweep, sweep and sweep.done

    @cached_property
    def _scratch(self) -> "TemporaryDirectory[str]":
        return TemporaryDirectory(prefix="aisim-study-")

    def _is_unpacked(self, path: Path) -> bool:
        return "_scratch" in vars(self) and path.is_relative_to(self._scratch.name)

    def _chip_name_from(self, workload_path: Path) -> str:
        if (design := self._session.design) is None:
            return ""
        if not self.is_ours_to_write(design.path):
            return design.path.stem if design.path in bundled("topology", "system").values() else ""
        return _name_from(workload_path, design.path)


def _name_from(file: Path, target: Path) -> str:
    try:
        return Path(os.path.relpath(target.resolve(), file.resolve().parent)).as_posix()
    except ValueError:  # on another drive
        return str(target.resolve())
