"""Reading a study file. A study is only data: nothing in it is executed, and it cannot name a file outside itself."""

import io
import json
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from aisim_gui.design.design import Design
from aisim_gui.design.loading import identify_workload
from aisim_gui.design.options import Options
from aisim_gui.design.replay.source import ProfileSource
from aisim_gui.design.revision import Revision
from aisim_gui.design.workload_source import Edit, FileSource, SourcedWorkload
from aisim_gui.experiments.kept_run import KeptRun
from aisim_gui.experiments.operator_query import OperatorQuery, PricingInput, SystemTables
from aisim_gui.experiments.serving_query import ServingQuery
from aisim_gui.experiments.sweeps.sweep import Axis, Point, Sweep
from aisim_gui.llm.step_run import StepOperator, StepRun
from aisim_gui.llm.step_source import SourcedStep, StepSource
from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import Spec, validate
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import read_bytes
from aisim_gui.spec.files.writing import as_unzipped
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.named_inputs import NamedInputs, Note
from aisim_gui.study.open_workload import OpenWorkload
from aisim_gui.study.storage.contents import Contents
from aisim_gui.study.storage.manifest import (
    BUNDLED,
    MANIFEST,
    MAX_MEMBERS,
    MAX_UNPACKED_BYTES,
    StoredAxis,
    StoredDesign,
    StoredRevision,
    StoredStep,
    StoredStepSource,
    StoredStudy,
    StoredSweep,
    StoredViews,
    StoredWorkload,
)
from aisim_gui.study.storage.migrations import with_blanks_as_null
from aisim_gui.study.storage.saved_table import SavedTable
from aisim_gui.study.storage.views import Views


def read_study(path: Path, parent: Path, content: bytes | None = None) -> Contents:
    """Read a study, unpacking its files in a new folder under `parent`. Raises InputError.

    Pass `content` if the file has been read already.
    """
    return _Unpacker(path, _unzip(path, read_bytes(path) if content is None else content, parent)).contents()


class _Unpacker:
    """Turns the manifest into live objects. Revisions that share a source get versions of one workload."""

    def __init__(self, path: Path, folder: Path) -> None:
        self._path, self._folder = path, folder
        self._file_workloads: dict[tuple[str, bool], SourcedWorkload] = {}
        self._steps: list[tuple[object, SourcedStep]] = []
        try:
            manifest = Record(json.loads(self._member(MANIFEST).read_bytes()), str(path))
        except (ValueError, TypeError, RecursionError) as error:
            raise error if isinstance(error, InputError) else self._damaged(f"its {MANIFEST} cannot be read") from None
        self._study = validate(StoredStudy, manifest)
        self._is_from_first_release = "+" not in self._study.written_by  # later ones add their build to the version

    def contents(self) -> Contents:
        study = self._study
        runs = [KeptRun(run.name, self._revision(run.revision), run.makespan_ns) for run in study.runs]
        views = views_of(study.views, self._member)
        sweep = self._sweep(study.sweep) if study.sweep else None
        baseline = next((run for run in runs if run.name == study.baseline), None)
        last_good = self._design(study.last_good) if study.last_good else None
        if last_good is None and self._is_from_first_release:  # a design that is now refused must open, to be fixed
            last_good = Design(stand_in := bundled("topology")["five_node"], read_bytes(stand_in))
        build, axes = (study.sweep.build, study.sweep.axes) if study.sweep else ("", study.sweep_axes)
        present, named = self._revision(study.present), self._named()
        if named:
            present = replace(present, workload=replace(present.workload, name=named.workload_name))
        table = SavedTable.of(study.table) if study.table else None
        return Contents(present, last_good, runs, baseline, sweep, build, _axes(axes), views, named, table)

    def _named(self) -> NamedInputs:
        study = self._study
        if not (study.designs or study.workloads):
            return NamedInputs()
        if study.design_name not in study.designs or study.workload_name not in study.workloads:
            raise self._damaged("its open design or workload is not among its named ones")
        designs = {name: self._design(each) for name, each in study.designs.items()}
        workloads = {name: OpenWorkload(self._workload(each)).called(name) for name, each in study.workloads.items()}
        notes = tuple(Note(**dict(each)) for each in study.notes)
        return NamedInputs(designs, workloads, study.design_name, study.workload_name, notes, study.tour)

    def _damaged(self, cause: str) -> InputError:
        return InputError(Problem(str(self._path), 0, "", f"is a damaged study: {cause}"))

    def _member(self, name: str | Path) -> Path:
        text = str(name)
        if BUNDLED in text and (shipped := bundled("topology", "system", "model").get(text.removeprefix(BUNDLED))):
            return shipped
        file = self._folder / as_unzipped(text).replace("\\", "/")
        if "\0" in text or not (file.resolve().is_relative_to(self._folder.resolve()) and file.is_file()):
            raise self._damaged(f"it has no member {quoted(name)}")
        return file

    def _revision(self, stored: StoredRevision) -> Revision:
        return Revision(self._design(stored.design), self._workload(stored))

    def _design(self, stored: StoredDesign) -> Design:
        calibrations = tuple(map(self._member, stored.calibrations))
        options = Options(stored.gpus, stored.overrides, {}, calibrations, stored.datasheet, engine=stored.engine)
        content = read_bytes(self._member(stored.content))
        if self._is_from_first_release:
            content = with_blanks_as_null(content, stored.content)
        return Design(self._member(stored.file), content, options)

    def _workload(self, stored: StoredWorkload) -> Workload:
        """Restore a workload. One that depends on the chip gets its entries later, when it is fitted."""
        edits = tuple(Edit(each.action, each.ids, each.keys) for each in stored.edits)
        if stored.step and stored.step_source:
            step = self._step(stored.step)
            return replace(
                self._step_workload(stored.step_source, step, stored.step.background), edits=edits, step=step
            )
        if stored.trace:
            return self._traced_workload(stored.trace).with_edits(edits)
        unedited = self._file_workload(stored.workload or "", stored.closed_loop)
        if unedited.follows_chip:
            return replace(unedited, edits=edits)
        if stored.step:  # stored as its transactions alone
            step = self._step(stored.step)
            unedited = SourcedStep.of(unedited, source=unedited.source, opening=unedited.opening, step=step)
        return unedited.with_edits(edits)

    def _file_workload(self, name: str, closed_loop: bool) -> SourcedWorkload:
        if (name, closed_loop) not in self._file_workloads:
            file = self._member(name)
            content = file.read_bytes()  # the study's own size limit covers it
            capture = identify_workload(file.name, content).capture
            plain = Workload(file.stem) if capture else load_workload(file.name, content=content)
            source = FileSource(file, content, capture, closed_loop)
            self._file_workloads[name, closed_loop] = SourcedWorkload.of(plain, source=source)
        return self._file_workloads[name, closed_loop]

    def _traced_workload(self, name: str) -> SourcedWorkload:
        from aisim_gui.formats.profiles.packing import unpack

        if (name, False) not in self._file_workloads:
            content = self._member(name).read_bytes()
            try:
                self._file_workloads[name, False] = ProfileSource(unpack(content)).workload()
            except ValueError:
                raise self._damaged("its profiler trace cannot be read") from None
        return self._file_workloads[name, False]

    def _step_workload(self, stored: StoredStepSource, step: StepRun, stored_background: object) -> SourcedStep:
        if known := next((workload for key, workload in self._steps if key == (stored, stored_background)), None):
            return known
        request = stored.request
        files = {
            "system": self._member(request.system),
            "model": self._member(request.model),
            "measurements": tuple(map(self._member, request.measurements)),
        }
        source = StepSource(request.model_copy(update=files), stored.settings, step.background, stored.on_own_system)
        workload = SourcedStep(step.title, source=source, step=step)
        self._steps.append(((stored, stored_background), workload))
        return workload

    def _step(self, stored: StoredStep) -> StepRun:
        others = StoredWorkload(workload=stored.background) if isinstance(stored.background, str) else stored.background
        background = self._workload(others) if others and stored.background else None
        operators = tuple(StepOperator(**dict(each)) for each in stored.operators)
        return StepRun(**_fields(stored, operators=operators, background=background))

    def _sweep(self, stored: StoredSweep) -> Sweep:
        points = {position: Point(**dict(point)) for position, point in stored.points.items()}
        sweep = Sweep(self._revision(stored.revision), _axes(stored.axes), points)
        if not (sweep.axes and sweep.size and all(0 <= position < sweep.size for position in points)):
            raise self._damaged("its sweep's points do not fit its values")
        return sweep


def views_of(stored: StoredViews, file_of: Callable[[Path], Path]) -> Views:
    """Restore a view. `file_of` finds each file that its query names."""
    serving = stored.serving and ServingQuery(
        **_fields(stored.serving, trace=stored.serving.trace and file_of(stored.serving.trace))
    )
    if (query := stored.question) is None:
        return Views(**_fields(stored, serving=serving))
    files = {
        "system": file_of(query.system),
        "subject": PricingInput(query.subject.kind, file_of(query.subject.path)),
        "measurements": tuple(map(file_of, query.measurements)),
        "system_files": tuple(map(file_of, query.system_files)),
        "other_tables": tuple(
            SystemTables(file_of(each.system), each.tables, tuple(map(file_of, each.measurements)))
            for each in query.other_tables
        ),
    }
    if query.view == "systems":  # the matrix has replaced this view
        query = query.model_copy(update={"view": "operators"})
        stored = stored.model_copy(update={"panel": "matrix"}) if stored.panel == "operators" else stored
    return Views(**_fields(stored, question=OperatorQuery(**_fields(query, **files)), serving=serving))


def _fields(stored: Spec, **replaced: object) -> dict[str, Any]:
    return dict(stored) | replaced


def _axes(stored: Iterable[StoredAxis]) -> tuple[Axis, ...]:
    return tuple(Axis(each.figure, each.values) for each in stored)


def _unzip(path: Path, content: bytes, parent: Path) -> Path:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            if len(members) > MAX_MEMBERS or sum(each.file_size for each in members) > MAX_UNPACKED_BYTES:
                cause = f"unpacks past the limit of {MAX_MEMBERS:,} files or {MAX_UNPACKED_BYTES // 2**30} GiB"
                raise InputError(Problem(str(path), 0, "", cause))
            # extractall drops any drive, root or .. from a name, and reads no more than the declared size.
            archive.extractall(folder := Path(tempfile.mkdtemp(dir=parent)))
    except InputError:
        raise
    except OSError as error:
        raise InputError(Problem(str(path), 0, "", f"cannot be unpacked: {error.strerror}")) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(Problem(str(path), 0, "", f"is not a study, or is damaged: {error}")) from None
    return folder
