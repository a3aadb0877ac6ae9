"""Writing a study: one zip file with all that is needed to open it anywhere."""

import io
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from aisim_gui.design.design import MAX_EDITABLE_BYTES, Design
from aisim_gui.design.named_inputs import NamedInputs
from aisim_gui.design.workload_source import FileSource, SourcedWorkload, StepSource
from aisim_gui.experiments.kept_run import KeptRun
from aisim_gui.experiments.operator_query import OperatorQuery
from aisim_gui.experiments.sweeps.sweep import Axis, Sweep
from aisim_gui.formats.importers import import_topology
from aisim_gui.operators.tables.input_files import TABLES_FOLDER, packed_system
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.bundled import bundled, locate
from aisim_gui.spec.files.documents import dump_yaml, parse_document, read_bytes
from aisim_gui.spec.quant_config import config_file, quant_file_beside
from aisim_gui.spec.system import read_system, with_data_dir
from aisim_gui.spec.topology.topology import with_format
from aisim_gui.spec.workload.files import workload_json
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.history import Revision
from aisim_gui.study.storage.manifest import (
    BUNDLED,
    MANIFEST,
    MAX_MEMBERS,
    MAX_UNPACKED_BYTES,
    StoredDesign,
    StoredRevision,
    StoredRun,
    StoredStep,
    StoredStepSource,
    StoredStudy,
    StoredSweep,
    StoredWorkload,
)
from aisim_gui.study.storage.views import Views
from aisim_gui.workers.fingerprint import build_fingerprint


@dataclass(frozen=True)
class Contents:
    """`last_good` is the design that last worked, if the present one does not. `sweep_build` ran the sweep."""

    present: Revision
    last_good: Design | None = None
    runs: list[KeptRun] = field(default_factory=list)
    baseline: KeptRun | None = None
    sweep: Sweep | None = None
    sweep_build: str = ""
    sweep_axes: tuple[Axis, ...] = ()
    views: Views = field(default_factory=Views)
    named: NamedInputs = field(default_factory=NamedInputs)

    @property
    def outdated_sweep_inputs(self) -> Revision | None:
        """The inputs of a sweep that aisim 0.1.0 saved although the design or the workload had changed since."""
        sweep = self.sweep
        if sweep is None or self.sweep_build or sweep.revision == self.present:
            return None
        return sweep.revision if sweep.revision.design.path == self.present.design.path else None


def study_bytes(contents: Contents, path: Path) -> bytes:
    """Raises InputError, naming `path`, for a study that would be too large to open."""
    packer, sweep = _Packer(), contents.sweep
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
        sweep=sweep
        and StoredSweep(
            revision=packer.revision(sweep.revision), axes=sweep.axes, points=sweep.points, build=contents.sweep_build
        ),
        sweep_axes=contents.sweep_axes,
        designs={_as_text(name): packer.design(each) for name, each in contents.named.designs.items()},
        workloads={_as_text(name): packer.workload(each) for name, each in contents.named.workloads.items()},
        views=replace(contents.views, question=packer.question(contents.views.question)),
    )
    members = {MANIFEST: stored.model_dump_json(indent=1).encode()} | packer.members
    if len(members) > MAX_MEMBERS or sum(map(len, members.values())) > MAX_UNPACKED_BYTES:
        limit = f"{MAX_MEMBERS:,} files or {MAX_UNPACKED_BYTES // 2**30} GiB"
        raise InputError(Problem(str(path), 0, "", f"would be past the limit of {limit}; forget some kept runs"))
    whole = io.BytesIO()
    with zipfile.ZipFile(whole, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return whole.getvalue()


def _as_text(name: str) -> str:
    """A file's name may hold any bytes."""
    return name.encode(errors="replace").decode()


@lru_cache(2)  # the recovery copy asks again after every edit
def _flat_form_of_import(path: Path, content: bytes, assume: tuple[tuple[str, str], ...]) -> bytes | None:
    imported = import_topology(content, str(path), dict(assume))
    return dump_yaml(with_format(imported.topology.flat_form())).encode() if imported else None


class _Packer:
    """What is used twice is stored once."""

    def __init__(self) -> None:
        self.members: dict[str, bytes] = {}
        self._names: dict[object, str] = {}

    def revision(self, revision: Revision) -> StoredRevision:
        return StoredRevision(design=self.design(revision.design), **dict(self.workload(revision.workload)))

    def design(self, design: Design) -> StoredDesign:
        path, content, options = design.path, design.content, design.options
        with suppress(InputError):  # one with a mistake is stored as it stands
            # An import may be made of several files.
            if flat := _flat_form_of_import(path, content, tuple(options.assume.items())):
                path, content = path.with_suffix(".yaml"), flat
            elif len(content) <= MAX_EDITABLE_BYTES and b"data_dir" in content.replace(b"\0", b""):
                content = self._system(path, content)
        return StoredDesign(
            file=self._file(path, content),
            content=self._member(content, "edits", path.name, content),
            gpus=options.gpus,
            overrides=options.overrides,
            calibrations=tuple(self._file(each) for each in options.calibrations),
            datasheet=options.datasheet,
        )

    def question(self, question: OperatorQuery | None) -> OperatorQuery | None:
        """One whose files are gone cannot be asked again."""
        if question is None:
            return None
        try:
            system = self._system_file(question.system, *question.tables or ())
            subject = replace(question.subject, path=self._model(question.subject.path))
            measurements = tuple(Path(self._file(each)) for each in question.measurements)
        except InputError:
            return None
        return replace(question, system=system, subject=subject, measurements=measurements)

    def workload(self, workload: Workload) -> StoredWorkload:
        if not isinstance(workload, SourcedWorkload):
            return StoredWorkload(workload=self._transactions(workload))
        source, step = workload.source, None
        if workload.step:
            background = workload.step.background and self.workload(workload.step.background)
            kept = {key: getattr(workload.step, key) for key in StoredStep.model_fields}
            step = StoredStep(**kept | {"background": background})
        if isinstance(source, FileSource):
            file = self._member((source.path, source.content), "workloads", source.path.name, source.content)
            return StoredWorkload(workload=file, closed_loop=source.closed_loop, edits=workload.edits, step=step)
        try:
            return StoredWorkload(step_source=self._step_source(source), edits=workload.edits, step=step)
        except InputError:  # its files are gone, so only its transactions can be kept
            return StoredWorkload(workload=self._transactions(workload), step=step)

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
        self._system(path, read_bytes(path), backend, version)
        return Path(self._file(path))

    def _system(self, path: Path, content: bytes, backend: str | None = None, version: str | None = None) -> bytes:
        """Store the tables that it uses, and give its content with a data_dir that leads to them."""
        if self._is_bundled(path):
            return content
        document, files, filed = parse_document(content, str(path)), {}, content
        if "data_dir" not in document:
            return content
        with suppress(InputError):  # one with a mistake gets its tables from the design that last worked
            files = packed_system(read_system(document), backend, version)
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
