"""Opening what a user names: a path or a bundled name, of whatever kind of file it turns out to be."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal

from aisim_gui.formats.importers import Imported, import_topology
from aisim_gui.formats.nccl_log import NcclLog, read_nccl_log
from aisim_gui.formats.traces import DEFAULT_CHIP, Capture, read_capture
from aisim_gui.spec.core.errors import InputError, Problem, Problems, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.files.bundled import Shelf, bundled, locate
from aisim_gui.spec.files.documents import JSON_START, parse_document, read_bytes, read_text
from aisim_gui.spec.files.text import decode_text
from aisim_gui.spec.files.text_table import TABLE_SUFFIXES
from aisim_gui.spec.topology.calibration import CollectiveFigures
from aisim_gui.spec.topology.overrides import with_overrides
from aisim_gui.spec.topology.reader import read_topology
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.csv_reader import has_header
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.spec.workload.workload import Workload, read_workload

FileKind = Literal["topology", "system", "workload", "operators", "model", "log", "calibration", "study", "tour"]
Corrections = Mapping[str, str]

STUDY_SUFFIX = ".aisim"
CHIP_KINDS = ("topology", "system")
_TELLING_KEYS: dict[FileKind, tuple[str, ...]] = {
    "workload": ("transactions",),
    "topology": ("nodes", "links", "templates"),
    "operators": ("operators",),
    "system": ("data_dir", "gpu"),
    "model": ("architectures", "model_type", "hidden_size"),
    "calibration": ("collectives",),
    "tour": ("steps",),
}
_TELLING_KEY = re.compile(rf"\b({'|'.join(chain(*_TELLING_KEYS.values()))})\s*:")


@dataclass(frozen=True)
class InputFile:
    """A file whose kind is known. Our own YAML has a `document`.

    Another tool's topology is `imported`, and its traffic is a `capture`. `log` is from nccl-tests.
    """

    kind: FileKind
    path: Path
    document: Record | None = None
    imported: Imported | None = None
    capture: Capture | None = None
    log: NcclLog | None = None
    content: bytes = field(default=b"", repr=False)  # of a chip's file, or of a pipe, which can be read only once

    def topology(
        self,
        gpus: int | None = None,
        overrides: Sequence[str] = (),
        collectives: tuple[CollectiveFigures, ...] | None = None,
    ) -> Topology:
        """`collectives` take the place of a system's own figures, which may have to be fitted to its table."""
        if self.kind not in CHIP_KINDS:
            line = self.document.line if self.document else 0
            raise InputError(
                Problem(str(self.path), line, "", f"this is a {self.kind} file, where a topology or a system is needed")
            )
        if gpus is not None and self.kind != "system":
            raise InputError(Problem(str(self.path), 0, "--gpus", "sizes a system, and this is a topology"))
        if self.imported:
            return with_overrides(self.imported.topology, overrides)
        assert self.document is not None
        if self.kind == "topology":
            return read_topology(self.document, overrides)
        from aisim_gui.fabric.system_topology import system_topology
        from aisim_gui.spec.system import figures_among, read_system, with_figures

        figures = figures_among(overrides)
        system = with_figures(read_system(self.document), figures)
        if collectives is None and system.needs_fit:
            from aisim_gui.operators.calibration import calibration_of

            collectives = calibration_of(system)
        topology = system_topology(system, gpus, collectives)
        return with_overrides(topology, [text for text in overrides if text not in figures])

    def workload(
        self,
        topology: Topology | None = None,
        closed_loop: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> Workload:
        """A capture needs `topology`, for its cycles and coordinates. `progress` is as for `load_workload`."""
        if self.capture:
            return self.capture.workload(topology or load_topology(bundled("topology")[DEFAULT_CHIP]), closed_loop)
        if self.document is not None:
            return read_workload(self.document)
        return load_workload(self.path, progress=progress, content=self.content or None)


def is_study(path: str | Path) -> bool:
    return Path(path).suffix.lower() == STUDY_SUFFIX


def identify(
    path_or_name: str | Path,
    problems: Problems | None = None,
    assume: Corrections | None = None,
    chip: bool = False,
    content: bytes | None = None,
) -> InputFile:
    """What a file is. `problems` is as for `read_document`, and `assume` corrects what an importer assumes.

    With `chip`, a topology is expected, so a file that shows no sign of any kind is read as one. `content` takes
    the place of what is on disk.
    """
    shelves: tuple[Shelf, ...] = ("topology", "system") if chip else ("topology", "system", "workload", "model", "tour")
    path = locate(path_or_name, *shelves) if content is None else Path(path_or_name)
    if is_study(path):
        return InputFile("study", path)
    content = read_bytes(path) if content is None else content
    text = decode_text(content, str(path))
    if capture := read_capture(text, str(path)):
        return InputFile("workload", path, capture=capture)
    if imported := import_topology(text, str(path), assume or {}):
        return InputFile("topology", path, imported=imported, content=content)
    if log := read_nccl_log(text, path):
        return InputFile("log", path, log=log)
    if path.suffix.lower() in TABLE_SUFFIXES and not (chip and path.suffix.lower() == ".txt"):
        return InputFile("workload", path, content=b"" if path.is_file() else content)
    if not (path.suffix or chip or JSON_START.match(text) or _TELLING_KEY.search(text)) and has_header(text):
        return InputFile("workload", path, content=content)  # a table in a pipe
    document = parse_document(text, str(path), problems)
    kind = next((kind for kind, keys in _TELLING_KEYS.items() if any(key in document for key in keys)), None)
    kind = "system" if document.keys() >= set(_TELLING_KEYS["system"]) else kind
    if assume and kind in CHIP_KINDS:
        raise InputError(Problem(str(path), 0, "--assume", "corrects an import, and nothing in this file is assumed"))
    if kind or chip:
        return InputFile(kind or "topology", path, document, content=content if kind in (None, *CHIP_KINDS) else b"")
    telling = [key for keys in _TELLING_KEYS.values() for key in keys]
    for key in document:
        if "did you mean" in (hint := suggestion(key, telling)) and key != "name":
            raise document.error(key, "unknown key" + hint)
    cause = "has none of nodes (a topology), transactions (a workload), gpu (a system) or operators"
    raise InputError(Problem(str(path), document.line, "", cause))


def identify_workload(path_or_name: str | Path) -> InputFile:
    """A file that is given as a workload: ours, or another tool's capture."""
    path = locate(path_or_name, "workload")
    content = read_bytes(path)
    return InputFile(
        "workload", path, capture=read_capture(content, str(path)), content=b"" if path.is_file() else content
    )


def system_for_log(path: Path) -> Path:
    """The bundled system whose GPU an nccl-tests log names, in its list of devices or its file's name; else an H100."""
    systems, text = bundled("system"), read_text(path) + " " + path.name
    models = {name.partition("_")[0]: system for name, system in systems.items()}
    named = re.search(rf"(?<![a-z0-9])({'|'.join(models)})(?![0-9])", text, re.IGNORECASE)
    return models[named[1].lower()] if named else systems["h100_sxm"]


def load_topology(path_or_name: str | Path, gpus: int | None = None, assume: Corrections | None = None) -> Topology:
    """Read a topology, ours or another tool's, or expand a system.

    `gpus` sizes a system (by default one rack, else one node). `assume` corrects what an importer assumes.
    """
    return identify(path_or_name, assume=assume, chip=True).topology(gpus)
