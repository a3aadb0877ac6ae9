"""Opening a study. It is data throughout: nothing in it is run, and it reaches no file outside itself."""

import io
import json
import tempfile
import zipfile
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path

from aisim_gui.design.design import Design
from aisim_gui.design.named_inputs import NamedInputs
from aisim_gui.design.options import Options
from aisim_gui.design.workload_source import FileSource, SourcedWorkload, StepSource
from aisim_gui.experiments.kept_run import KeptRun
from aisim_gui.experiments.sweeps.sweep import Sweep
from aisim_gui.formats.traces import read_capture
from aisim_gui.llm.step_run import StepRun
from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import validate
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import read_bytes
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.history import Revision
from aisim_gui.study.storage.manifest import (
    BUNDLED,
    MANIFEST,
    MAX_MEMBERS,
    MAX_UNPACKED_BYTES,
    StoredDesign,
    StoredRevision,
    StoredStepSource,
    StoredStudy,
    StoredWorkload,
)
from aisim_gui.study.storage.migrations import with_blanks_as_null
from aisim_gui.study.storage.writer import Contents


def read_study(path: Path, room: Path, content: bytes | None = None) -> Contents:
    """Its files are unpacked in a new folder in `room`. `content` spares reading it again. Raises InputError."""
    folder = _unpacked(path, read_bytes(path) if content is None else content, room)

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

    @cache
    def from_file(name: str, closed_loop: bool) -> SourcedWorkload:
        """A capture gets its entries when it is fitted to a chip."""
        file = member(name)
        content = file.read_bytes()  # the study's own limit covers it
        capture = read_capture(content, file.name)
        plain = Workload(file.stem) if capture else load_workload(file.name, content=content)
        return SourcedWorkload.of(plain, source=FileSource(file, content, capture, closed_loop))

    steps: list[tuple[object, SourcedWorkload]] = []

    def from_step(stored: StoredStepSource, step: StepRun, background: object) -> SourcedWorkload:
        """It gets its entries when it is fitted to a chip. Equal requests give versions of one workload."""
        if known := next((workload for key, workload in steps if key == (stored, background)), None):
            return known
        request = stored.request
        files = {"system": member(request.system), "model": member(request.model)}
        request = request.model_copy(update=files | {"measurements": tuple(map(member, request.measurements))})
        source = StepSource(request, stored.settings, step.background, stored.on_own_system)
        steps.append(((stored, background), SourcedWorkload(step.title, source=source)))
        return steps[-1][1]

    def workload(stored: StoredWorkload) -> Workload:
        step, others = None, stored.step and stored.step.background
        if stored.step:
            background = (
                workload(StoredWorkload(workload=others) if isinstance(others, str) else others) if others else None
            )
            step = replace(StepRun(**dict(stored.step)), background=background)
        if stored.step_source and step:
            unedited = from_step(stored.step_source, step, others)
        else:
            unedited = from_file(stored.workload or "", stored.closed_loop)
        if unedited.follows_chip:
            return replace(unedited, edits=stored.edits, step=step)
        return SourcedWorkload.of(unedited, stored.edits, source=unedited.source, opening=unedited.opening, step=step)

    def design(stored: StoredDesign) -> Design:
        options = Options(stored.gpus, stored.overrides, {}, tuple(map(member, stored.calibrations)), stored.datasheet)
        content = read_bytes(member(stored.content))
        if is_from_first_release:
            content = with_blanks_as_null(content, stored.content)
        return Design(member(stored.file), content, options)

    def revision(stored: StoredRevision) -> Revision:
        return Revision(design(stored.design), workload(stored))

    try:
        manifest = Record(json.loads(member(MANIFEST).read_bytes()), str(path))
    except (ValueError, TypeError, RecursionError) as error:
        raise error if isinstance(error, InputError) else refusal(f"its {MANIFEST} cannot be read") from None
    study = validate(StoredStudy, manifest)
    is_from_first_release = "+" not in study.written_by  # later ones give their build after the version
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
    last_good = design(study.last_good) if study.last_good else None
    if last_good is None and is_from_first_release:  # a chip that is refused today must still open, to be mended
        last_good = Design(stand_in := bundled("topology")["five_node"], read_bytes(stand_in))
    build, axes = (study.sweep.build, study.sweep.axes) if study.sweep else ("", study.sweep_axes)
    named = NamedInputs(
        {name: design(each) for name, each in study.designs.items()},
        {name: workload(each) for name, each in study.workloads.items()},
    )
    return Contents(revision(study.present), last_good, runs, baseline, sweep, build, axes, views, named)


def _unpacked(path: Path, content: bytes, room: Path) -> Path:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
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
