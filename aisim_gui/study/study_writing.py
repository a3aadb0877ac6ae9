"""Writing a study: one zip file with all that is needed to open it anywhere."""

import io
import zipfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from aisim_gui import __version__
from aisim_gui.operators.catalog import find_tables
from aisim_gui.spec.bundled import bundled
from aisim_gui.spec.calibration import calibration_beside
from aisim_gui.spec.documents import dump_yaml, parse_document, read_bytes
from aisim_gui.spec.errors import InputError
from aisim_gui.spec.system import read_system, with_data_dir
from aisim_gui.spec.topology import with_format
from aisim_gui.spec.workload import Workload
from aisim_gui.spec.workload_files import workload_json
from aisim_gui.spec.writing import write_bytes
from aisim_gui.study.design import Design
from aisim_gui.study.history import KeptRun, Revision
from aisim_gui.study.operator_study import Question
from aisim_gui.study.study_format import (
    BUNDLED,
    MANIFEST,
    StoredDesign,
    StoredRevision,
    StoredRun,
    StoredStep,
    StoredStudy,
    StoredSweep,
)
from aisim_gui.study.sweep import Sweep
from aisim_gui.study.views import Views

_TABLES_FOLDER = "data"


@dataclass(frozen=True)
class Contents:
    """`last_good` is the design that last worked, if the present one does not."""

    present: Revision
    last_good: Design | None
    runs: list[KeptRun]
    baseline: KeptRun | None
    sweep: Sweep | None
    views: Views


def write_study(path: Path, contents: Contents) -> None:
    packer, sweep = _Packer(), contents.sweep
    stored = StoredStudy(
        format=1,
        written_by=f"aisim {__version__}",
        present=packer.revision(contents.present),
        last_good=contents.last_good and packer.design(contents.last_good),
        runs=tuple(
            StoredRun(name=run.name, makespan_ns=run.makespan_ns, revision=packer.revision(run.revision))
            for run in contents.runs
        ),
        baseline=contents.baseline.name if contents.baseline else None,
        sweep=sweep and StoredSweep(revision=packer.revision(sweep.revision), axes=sweep.axes, points=sweep.points),
        views=replace(contents.views, question=packer.question(contents.views.question)),
    )
    whole = io.BytesIO()
    with zipfile.ZipFile(whole, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in ({MANIFEST: stored.model_dump_json(indent=1).encode()} | packer.members).items():
            archive.writestr(name, content)
    write_bytes(path, whole.getvalue())


class _Packer:
    """What is used twice is stored once."""

    def __init__(self) -> None:
        self.members: dict[str, bytes] = {}
        self._names: dict[object, str] = {}

    def revision(self, revision: Revision) -> StoredRevision:
        step = None
        if revision.step:
            background = revision.step.background
            kept = {key: getattr(revision.step, key) for key in StoredStep.model_fields}
            step = StoredStep(**kept | {"background": background and self._workload(background)})
        return StoredRevision(
            design=self.design(revision.design), workload=self._workload(revision.workload), step=step
        )

    def design(self, design: Design) -> StoredDesign:
        path, content, options = design.path, design.content, design.options
        with suppress(InputError):  # one with a mistake is stored as it stands
            if (found := design.found()).imported:  # which may be made of several files
                path, content = path.with_suffix(".yaml"), dump_yaml(with_format(found.topology().flat_form())).encode()
            elif found.kind == "system":
                content = self._system(path, content)
        return StoredDesign(
            file=self._file(path, content),
            content=self._member(content, "edits", path.name, content),
            gpus=options.gpus,
            overrides=options.overrides,
            calibrations=tuple(self._file(each) for each in options.calibrations),
            datasheet=options.datasheet,
        )

    def question(self, question: Question | None) -> Question | None:
        """One whose files are gone cannot be asked again."""
        if question is None:
            return None
        try:
            self._system(question.system, read_bytes(question.system), question.tables)
            path = question.subject.path
            path = path / "config.json" if path.is_dir() else path
            subject = replace(question.subject, path=Path(self._file(path)))
            self._beside(path, path.with_name("hf_quant_config.json"), "hf_quant_config.json")
            measurements = tuple(Path(self._file(each)) for each in question.measurements)
        except InputError:
            return None
        return replace(question, system=Path(self._file(question.system)), subject=subject, measurements=measurements)

    def _system(self, path: Path, content: bytes, tables: tuple[str, str] | None = None) -> bytes:
        """Stores the tables that it uses, and gives its content with a data_dir that leads to them."""
        if self._is_bundled(path):
            return content
        document = parse_document(content, str(path))
        files = find_tables(read_system(document), *tables or ())
        content = with_data_dir(content, path, _TABLES_FOLDER)
        self._file(path, content)
        self._beside(path, calibration_beside(path), calibration_beside(Path(path.name)).as_posix())
        for file in files.values():
            self._beside(path, file.path, f"{_TABLES_FOLDER}/{file.backend}/{file.version}/{file.path.name}")
        return content

    def _workload(self, workload: Workload) -> str:
        return self._names.get(workload) or self._member(
            workload, "workloads", "workload.json", workload_json(workload).encode()
        )

    def _file(self, path: Path, content: bytes | None = None) -> str:
        if self._is_bundled(path):
            return BUNDLED + path.stem
        # A config.json takes its model's name from its folder.
        name = f"{path.parent.name}/{path.name}" if path.name == "config.json" and path.parent.name else path.name
        key = path.absolute()
        return self._names.get(key) or self._member(
            key, "files", name, read_bytes(path) if content is None else content
        )

    def _beside(self, path: Path, other: Path, name: str) -> None:
        if not self._is_bundled(path) and other.is_file():
            self.members[f"{self._names[path.absolute()].rpartition('/')[0]}/{name}"] = read_bytes(other)

    def _member(self, key: object, folder: str, name: str, content: bytes) -> str:
        self.members[self._names.setdefault(key, f"{folder}/{len(self._names)}/{name}")] = content
        return self._names[key]

    @staticmethod
    def _is_bundled(path: Path) -> bool:
        return path in bundled("topology", "system", "model").values()
