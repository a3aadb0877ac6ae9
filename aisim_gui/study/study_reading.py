"""Opening a study. It is data throughout: nothing in it is run, and it reaches no file outside itself."""

import io
import json
import tempfile
import zipfile
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path

from aisim_gui.spec.bundled import bundled
from aisim_gui.spec.documents import read_bytes
from aisim_gui.spec.errors import InputError, Problem, quoted
from aisim_gui.spec.record import Record
from aisim_gui.spec.validation import validate
from aisim_gui.spec.workload_files import load_workload
from aisim_gui.study.design import Design
from aisim_gui.study.history import KeptRun, Revision
from aisim_gui.study.options import Options
from aisim_gui.study.step_run import StepRun
from aisim_gui.study.study_format import BUNDLED, MANIFEST, StoredDesign, StoredRevision, StoredStudy
from aisim_gui.study.study_writing import Contents
from aisim_gui.study.sweep import Sweep

MAX_UNPACKED_BYTES = 2**30
MAX_MEMBERS = 10_000


def read_study(path: Path, room: Path) -> Contents:
    """Its files are unpacked in a new folder in `room`. Raises InputError."""
    folder = _unpacked(path, room)

    def refusal(cause: str) -> InputError:
        return InputError(Problem(str(path), 0, "", f"is a damaged study: {cause}"))

    def member(name: str | Path) -> Path:
        if (shipped := bundled("topology", "system", "model").get(str(name).removeprefix(BUNDLED))) and BUNDLED in str(
            name
        ):
            return shipped
        file = folder / str(name).replace("\\", "/")
        if "\0" in str(name) or not (file.resolve().is_relative_to(folder.resolve()) and file.is_file()):
            raise refusal(f"it has no member {quoted(name)}")
        return file

    workload = cache(lambda name: load_workload(member(name)))

    def design(stored: StoredDesign) -> Design:
        options = Options(stored.gpus, stored.overrides, {}, tuple(map(member, stored.calibrations)), stored.datasheet)
        return Design(member(stored.file), read_bytes(member(stored.content)), options)

    def revision(stored: StoredRevision) -> Revision:
        step = None
        if stored.step:
            background = workload(stored.step.background) if stored.step.background else None
            step = replace(StepRun(**dict(stored.step)), background=background)
        return Revision(design(stored.design), workload(stored.workload), step)

    try:
        manifest = Record(json.loads(read_bytes(member(MANIFEST))), str(path))
    except (ValueError, TypeError, RecursionError) as error:
        raise error if isinstance(error, InputError) else refusal(f"its {MANIFEST} cannot be read") from None
    study = validate(StoredStudy, manifest)
    runs, views = [KeptRun(run.name, revision(run.revision), run.makespan_ns) for run in study.runs], study.views
    if question := views.question:
        subject = replace(question.subject, path=member(question.subject.path))
        own = tuple(map(member, question.measurements))
        views = replace(
            views, question=replace(question, system=member(question.system), subject=subject, measurements=own)
        )
    sweep = Sweep(revision(study.sweep.revision), study.sweep.axes, study.sweep.points) if study.sweep else None
    if sweep and not (sweep.axes and sweep.size and all(0 <= position < sweep.size for position in sweep.points)):
        raise refusal("its sweep's points do not fit its values")
    baseline = next((run for run in runs if run.name == study.baseline), None)
    return Contents(
        revision(study.present), design(study.last_good) if study.last_good else None, runs, baseline, sweep, views
    )


def _unpacked(path: Path, room: Path) -> Path:
    try:
        with zipfile.ZipFile(io.BytesIO(read_bytes(path))) as archive:
            members = archive.infolist()
            if len(members) > MAX_MEMBERS or sum(each.file_size for each in members) > MAX_UNPACKED_BYTES:
                cause = f"unpacks past the limit of {MAX_MEMBERS:,} files or {MAX_UNPACKED_BYTES // 2**30} GiB"
                raise InputError(Problem(str(path), 0, "", cause))
            # It drops any drive, root or .. from a name, and reads no more than the size that was declared.
            archive.extractall(folder := Path(tempfile.mkdtemp(dir=room)))
    except InputError:
        raise
    except OSError as error:
        raise InputError(Problem(str(path), 0, "", f"cannot be unpacked: {error.strerror}")) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(Problem(str(path), 0, "", f"is no study, or a damaged one: {error}")) from None
    return folder
