"""Writing a study: one zip file that holds everything needed to open it on any machine."""

import io
import json
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from aisim_gui.design.design import MAX_EDITABLE_BYTES, Design
from aisim_gui.design.dies import STORED_DIES, die_files
from aisim_gui.design.replay.source import profile_source_of
from aisim_gui.design.revision import Revision
from aisim_gui.design.workload_source import SourcedWorkload, file_source_of
from aisim_gui.experiments.operator_query import OperatorQuery, SystemTables
from aisim_gui.experiments.serving_query import ServingQuery
from aisim_gui.experiments.sweeps.sweep import Axis, Sweep
from aisim_gui.formats.importers import import_topology
from aisim_gui.llm.step_run import StepRun
from aisim_gui.llm.step_source import StepSource, step_of, step_source_of
from aisim_gui.operators.tables.input_files import TABLES_FOLDER, packed_system
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.bundled import bundled, locate
from aisim_gui.spec.files.documents import dump_yaml, parse_document, read_bytes
from aisim_gui.spec.quant_config import config_file, quant_file_beside
from aisim_gui.spec.system import read_system
from aisim_gui.spec.system_writing import with_data_dir
from aisim_gui.spec.topology.topology import with_format
from aisim_gui.spec.workload.saving import workload_json
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.storage.contents import Contents
from aisim_gui.study.storage.manifest import (
    BUNDLED,
    MANIFEST,
    MAX_MEMBERS,
    MAX_UNPACKED_BYTES,
    StoredAxis,
    StoredDesign,
    StoredEdit,
    StoredNote,
    StoredOperator,
    StoredPoint,
    StoredRevision,
    StoredRun,
    StoredStep,
    StoredStepSource,
    StoredStudy,
    StoredSweep,
    StoredViews,
    StoredWorkload,
)
from aisim_gui.workers.fingerprint import build_fingerprint


def study_bytes(contents: Contents, path: Path) -> bytes:
    """Pack a study. Raises InputError, naming `path`, if it would be too large to open."""
    views, named = contents.views, contents.named
    packer = _Packer(views.serving.backend if views.serving else None)
    stored = StoredStudy(
        format=1,
        written_by=f"aisim {build_fingerprint()}",
        present=packer.revision(contents.present),
        last_good=contents.last_good and packer.design(contents.last_good),
        runs=tuple(
            StoredRun(name=_as_text(run.name), makespan_ns=run.makespan_ns, revision=packer.revision(run.revision))
            for run in contents.runs
        ),
        baseline=_as_text(contents.baseline.name) if contents.baseline else None,
        sweep=contents.sweep and packer.sweep(contents.sweep, contents.sweep_build),
        sweep_axes=_axes(contents.sweep_axes),
        views=StoredViews.model_validate(
            replace(views, question=packer.query(views.question), serving=packer.serving(views.serving))
        ),
        designs={_as_text(name): packer.design(each) for name, each in named.designs.items()},
        workloads={_as_text(name): packer.workload(each.workload) for name, each in named.workloads.items()},
        design_name=_as_text(named.design_name),
        workload_name=_as_text(named.workload_name),
        notes=tuple(map(StoredNote.model_validate, named.notes)),
        tour=named.tour,
        table=contents.table and contents.table.stored(),
    )
    packer.store_dies()
    members = {MANIFEST: stored.model_dump_json(indent=1).encode()} | packer.members
    if len(members) > MAX_MEMBERS or sum(map(len, members.values())) > MAX_UNPACKED_BYTES:
        limit = f"{MAX_MEMBERS:,} files or {MAX_UNPACKED_BYTES // 2**30} GiB"
        raise InputError(Problem(str(path), 0, "", f"would be past the limit of {limit}; forget some kept runs"))
    whole = io.BytesIO()
    with zipfile.ZipFile(whole, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return whole.getvalue()


def _axes(axes: Iterable[Axis]) -> tuple[StoredAxis, ...]:
    return tuple(StoredAxis(figure=axis.parameter, values=axis.values) for axis in axes)


def _as_text(name: str) -> str:
    """Make a name valid Unicode, since a file's name may hold any bytes."""
    return name.encode(errors="replace").decode()


@lru_cache(2)  # the recovery copy asks again after every edit
def _flat_form_of_import(path: Path, content: bytes, assume: tuple[tuple[str, str], ...]) -> bytes | None:
    imported = import_topology(content, str(path), dict(assume))
    return dump_yaml(with_format(imported.topology.flat_form())).encode() if imported else None


class _Packer:
    """Turns live objects into the manifest's models, and collects the files that they need, each once.

    A system's tables are also stored for the `serving_backend`.
    """

    def __init__(self, serving_backend: str | None) -> None:
        self._serving_backend = serving_backend
        self.members: dict[str, bytes] = {}
        self._names: dict[object, str] = {}
        self._dies: dict[Path, dict[str, Path]] = {}  # by the file that names them

    def revision(self, revision: Revision) -> StoredRevision:
        return StoredRevision(design=self.design(revision.design), **dict(self.workload(revision.workload)))

    def sweep(self, sweep: Sweep, build: str) -> StoredSweep:
        points = {position: StoredPoint.model_validate(point) for position, point in sweep.points.items()}
        return StoredSweep(revision=self.revision(sweep.revision), axes=_axes(sweep.axes), points=points, build=build)

    def design(self, design: Design) -> StoredDesign:
        path, content, options = design.path, design.content, design.options
        with suppress(InputError):  # a design with a mistake is stored unchanged
            # An import may be made of several files.
            if flat := _flat_form_of_import(path, content, tuple(options.assume.items())):
                path, content = path.with_suffix(".yaml"), flat
            elif len(content) <= MAX_EDITABLE_BYTES and b"data_dir" in content.replace(b"\0", b""):
                content = self._system(path, content)
        self._note_dies(path, content, options.overrides)
        return StoredDesign(
            file=self._file(path, content),
            content=self._member(content, "edits", path.name, content),
            gpus=options.gpus,
            overrides=options.overrides,
            calibrations=tuple(self._file(each) for each in options.calibrations),
            datasheet=options.datasheet,
            engine=options.engine,
        )

    def query(self, question: OperatorQuery | None) -> OperatorQuery | None:
        """Store a query's files, and point it at them. Return None if they are gone."""
        if question is None:
            return None
        try:
            system = self._system_file(question.system, *question.tables or ())
            subject = replace(question.subject, path=self._model(question.subject.path))
            measurements = tuple(Path(self._file(each)) for each in question.measurements)
        except InputError:
            return None
        members, other_tables = {question.system: system}, []
        for own in question.other_tables:
            with suppress(InputError):
                members[own.system] = self._system_file(own.system, *own.tables or ())
                files = tuple(Path(self._file(each)) for each in own.measurements)
                other_tables.append(SystemTables(members[own.system], own.tables, files))
        others = []
        for path in question.system_files:
            with suppress(InputError):
                others.append(members.get(path) or self._system_file(path))
        question = replace(question, system_files=tuple(others), other_tables=tuple(other_tables))
        return replace(question, system=system, subject=subject, measurements=measurements)

    def serving(self, query: ServingQuery | None) -> ServingQuery | None:
        """Store a query's trace of requests, and point it there. It has no trace if the file is gone."""
        if query is None or query.trace is None:
            return query
        try:
            return replace(query, trace=Path(self._file(query.trace)))
        except InputError:
            return replace(query, trace=None)

    def workload(self, workload: Workload) -> StoredWorkload:
        step = self._step(run) if (run := step_of(workload)) else None
        edits = tuple(map(StoredEdit.model_validate, workload.edits)) if isinstance(workload, SourcedWorkload) else ()
        if file := file_source_of(workload):
            member = self._member((file.path, file.content), "workloads", file.path.name, file.content)
            return StoredWorkload(workload=member, closed_loop=file.closed_loop, edits=edits, step=step)
        if traced := profile_source_of(workload):
            return StoredWorkload(
                trace=self._member(traced.packed, "traces", "profile.bin", traced.packed), edits=edits
            )
        if source := step_source_of(workload):
            with suppress(InputError):  # if its files are gone, only its transactions can be stored
                return StoredWorkload(step_source=self._step_source(source), edits=edits, step=step)
        return StoredWorkload(workload=self._transactions(workload), step=step)

    def store_dies(self) -> None:
        """Store the dies that the stored files name. This comes last, so that a die that is a design is stored once."""
        for path, dies in self._dies.items():
            with suppress(InputError):  # a die that cannot be read is reported when it is opened
                members = {die: self._file(file) for die, file in dies.items() if not self._is_bundled(file)}
                beside = {die: f"../../{member}" for die, member in members.items()}
                self._store_beside(path, {STORED_DIES: json.dumps(beside).encode()})

    def _note_dies(self, path: Path, content: bytes, overrides: Iterable[str] = ()) -> None:
        if not self._is_bundled(path) and (dies := die_files(path, content, overrides)):
            self._dies.setdefault(path, {}).update(dies)

    def _step(self, step: StepRun) -> StoredStep:
        return StoredStep(
            title=step.title,
            priced_on=step.priced_on,
            operators=tuple(map(StoredOperator.model_validate, step.operators)),
            layers_run=step.layers_run,
            layers=step.layers,
            warnings=step.warnings,
            background=step.background and self.workload(step.background),
            is_on_die=step.is_on_die,
            measured_on=step.measured_on,
        )

    def _transactions(self, workload: Workload) -> str:
        return self._names.get(workload) or self._member(
            workload, "workloads", "workload.json", workload_json(workload).encode()
        )

    def _step_source(self, source: StepSource) -> StoredStepSource:
        request = source.request
        members = {
            "system": self._system_file(locate(request.system, "system"), request.backend, request.backend_version),
            "model": self._model(locate(request.model, "model")),
            "measurements": tuple(Path(self._file(each)) for each in request.measurements),
        }
        request = request.model_copy(update=members)
        return StoredStepSource(request=request, settings=source.settings, on_own_system=source.on_own_system)

    def _model(self, path: Path) -> Path:
        path = config_file(path)
        member, quantisation = self._file(path), quant_file_beside(path)
        if not self._is_bundled(path) and quantisation.is_file():
            self._store_beside(path, {quantisation.name: read_bytes(quantisation)})
        return Path(member)

    def _system_file(self, path: Path, backend: str | None = None, version: str | None = None) -> Path:
        self._note_dies(path, self._system(path, read_bytes(path), backend, version))
        return Path(self._file(path))

    def _system(self, path: Path, content: bytes, backend: str | None = None, version: str | None = None) -> bytes:
        """Store a system's tables, and return its content with a `data_dir` that points to them."""
        if self._is_bundled(path):
            return content
        document, files, filed = parse_document(content, str(path)), {}, content
        if "data_dir" not in document:
            return content
        with suppress(InputError):  # a system with a mistake gets its tables from the last good design
            files = packed_system(system := read_system(document), backend, version)
            if self._serving_backend:
                files |= packed_system(system, self._serving_backend)
        with suppress(InputError):  # a user's own measurements belong to the file as it was saved
            read_system(parse_document(saved := read_bytes(path), str(path)))
            filed = saved
        self._file(path, with_data_dir(filed, path, TABLES_FOLDER))
        self._store_beside(path, files)
        return with_data_dir(content, path, TABLES_FOLDER)

    def _file(self, path: Path, content: bytes | None = None) -> str:
        if self._is_bundled(path):
            return BUNDLED + path.stem
        # A config.json takes its model's name from its folder.
        name = f"{path.parent.name}/{path.name}" if path.name == "config.json" and path.parent.name else path.name
        key = path.absolute()
        return self._names.get(key) or self._member(
            key, "files", name, read_bytes(path) if content is None else content
        )

    def _store_beside(self, path: Path, files: dict[str, bytes]) -> None:
        folder = self._names[path.absolute()].rpartition("/")[0]
        self.members |= {f"{folder}/{name}": content for name, content in files.items()}

    def _member(self, key: object, folder: str, name: str, content: bytes) -> str:
        member = _as_text(f"{folder}/{len(self._names)}/{name}").replace("\\", "_")
        self.members[self._names.setdefault(key, member)] = content
        return self._names[key]

    @staticmethod
    def _is_bundled(path: Path) -> bool:
        return path in bundled("topology", "system", "model").values()
