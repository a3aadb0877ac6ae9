"""Opens a path or a bundled name as an `InputFile`, with the reader that `formats.readers` chooses."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from aisim_gui.formats.importers import Imported
from aisim_gui.formats.nccl_log import NcclLog
from aisim_gui.formats.profiles.recognition import format_of, holds_traces, is_profile
from aisim_gui.formats.raw_file import RawFile
from aisim_gui.formats.readers import (
    CHIP_KINDS,
    PROFILE_CHIP,
    FileKind,
    Reader,
    find_reader,
    find_traffic_reader,
    is_study,
)
from aisim_gui.formats.traces.capture import Capture
from aisim_gui.spec.core.errors import InputError, Problem, Problems
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.files.bundled import Shelf, bundled, locate
from aisim_gui.spec.files.documents import read_text
from aisim_gui.spec.profile import Profile
from aisim_gui.spec.topology.calibration import CollectiveCalibration
from aisim_gui.spec.topology.overrides import Change, with_overrides
from aisim_gui.spec.topology.reader import read_topology
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.spec.workload.workload import Workload, read_workload

Corrections = Mapping[str, str]
_CHIPS: tuple[Shelf, ...] = ("topology", "system")
_ANY: tuple[Shelf, ...] = (*_CHIPS, "workload", "model", "tour")


@dataclass(frozen=True)
class InputFile:
    """A file that has been identified and parsed. At most one of the five parsed forms is set.

    `document` is our own YAML or JSON, and `imported` is another tool's topology. `log` is the output of nccl-tests.
    `capture` is recorded traffic and `profile` a profiler trace, which run on the bundled `default_chip` unless the
    user gives a chip.
    """

    kind: FileKind
    path: Path
    document: Record | None = None
    imported: Imported | None = None
    capture: Capture | None = None
    profile: Profile | None = None
    log: NcclLog | None = None
    content: bytes = field(default=b"", repr=False)  # held for a chip, and for a workload that is not on disk
    default_chip: str = ""

    def require_chip(self) -> None:
        """Raise InputError unless the file describes a chip."""
        if self.kind not in CHIP_KINDS:
            line = self.document.line if self.document else 0
            raise InputError(
                Problem(str(self.path), line, "", f"this is a {self.kind} file, where a topology or a system is needed")
            )

    def topology(
        self,
        gpus: int | None = None,
        overrides: Sequence[str] = (),
        collectives: tuple[CollectiveCalibration, ...] | None = None,
    ) -> Topology:
        """Build the topology, with `overrides` applied. Raises InputError unless the file describes a chip.

        `collectives` replaces a system's own collective parameters, which avoids fitting them to its NCCL table.
        """
        self.require_chip()
        if gpus is not None and self.kind != "system":
            raise InputError(
                Problem(str(self.path), 0, "--gpus", "sizes a system, and this is a topology; leave out --gpus")
            )
        if self.imported:
            return with_overrides(self.imported.topology, overrides)
        assert self.document is not None
        if self.kind == "topology":
            return read_topology(self.document, overrides)
        from aisim_gui.fabric.system_topology import system_topology
        from aisim_gui.spec.system import read_system, system_overrides_in, with_system_overrides

        system_overrides = system_overrides_in(overrides)
        system = with_system_overrides(read_system(self.document), system_overrides)
        paths = [str(change) for change in map(Change.parse, overrides) if change.key in ("routing", "paths")]
        if system.node.fabric_kind != "non_blocking" and paths[-1:] == ["system:routing=hashed"]:
            system = with_system_overrides(system, ["node:paths=hashed"])  # a hash needs separate spines to pick from
        if collectives is None and system.needs_fit:
            from aisim_gui.operators.calibration import calibration_of

            collectives = calibration_of(system)
        topology = system_topology(system, gpus, collectives)
        return with_overrides(topology, [text for text in overrides if text not in system_overrides])

    def workload(
        self,
        topology: Topology | None = None,
        closed_loop: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> Workload:
        """Build the workload. A capture is mapped onto `topology`, or else onto its default chip.

        `progress` is called with the fraction of a table that has been read.
        """
        if self.profile:
            cause = "is a profiler trace, which cannot be used here; give a workload file"
            raise InputError(Problem(str(self.path), 0, "", cause))
        if self.capture:
            topology = topology or load_topology(bundled("topology", "system")[self.default_chip])
            return self.capture.workload(topology, closed_loop)
        if self.document is not None:
            return read_workload(self.document)
        return load_workload(self.path, progress=progress, content=self.content or None)


def locate_input(path_or_name: str | Path, shelves: Sequence[Shelf] = _ANY) -> Path:
    """Find an input as `locate` does, but prefer a folder of traces to a bundled file that is not a chip."""
    path, given = locate(path_or_name, *shelves), Path(path_or_name)
    is_chip = path in bundled(*_CHIPS).values()
    return given if path != given and not is_chip and holds_traces(given) else path


def identify(
    path_or_name: str | Path,
    problems: Problems | None = None,
    assume: Corrections | None = None,
    chip: bool = False,
    content: bytes | None = None,
    progress: Callable[[float], None] | None = None,
) -> InputFile:
    """Find a file's format and parse it. Raises InputError.

    `problems` collects repeated keys, as in `read_document`. `assume` corrects an importer's assumptions. With `chip`,
    a file that no reader recognises is read as our own topology. `content` replaces the file on disk.
    """
    path = locate_input(path_or_name, _CHIPS if chip else _ANY) if content is None else Path(path_or_name)
    file = RawFile(path, content, assume, problems, expects_chip=chip, progress=progress)
    return _read(file, find_reader(file))


def identify_workload(
    path_or_name: str | Path, content: bytes | None = None, progress: Callable[[float], None] | None = None
) -> InputFile:
    """Open a file that the user gave as a workload. Recorded traffic is parsed now, and our own formats later.

    `content` replaces the file on disk.
    """
    path = locate_input(path_or_name, ("workload",)) if content is None else Path(path_or_name)
    file = RawFile(path, content, progress=progress)
    if reader := find_traffic_reader(file):
        return _read(file, reader)
    return InputFile("workload", file.path, content=_content_to_hold(file, "workload"))


def is_profiler_trace(path: Path) -> bool:
    """Tell from its first bytes whether a file or folder on disk is for the reader of profiler traces."""
    file = RawFile(path)
    with suppress(OSError):  # such as a name that is too long, which the caller reports when it reads the file
        return file.is_on_disk and not is_study(path) and is_profile(file)
    return False


def identify_ranks(paths: Sequence[Path], progress: Callable[[float], None]) -> InputFile | None:
    """Open traces as the ranks of one job. Return None if they are not one job's. Raises InputError."""
    from aisim_gui.formats.profiles.files import RepeatedRankError, read_ranks

    files = list(map(RawFile, paths))
    if any(path.is_dir() for path in paths) or len(set(map(format_of, files))) > 1:
        return None
    try:
        profile = read_ranks(files, progress)
    except RepeatedRankError:
        return None
    return InputFile("workload", paths[0].parent, profile=profile, default_chip=PROFILE_CHIP)


def _read(file: RawFile, reader: Reader) -> InputFile:
    parsed = reader.read(file)
    found = InputFile(reader.kind, file.path, content=_content_to_hold(file, reader.kind))
    match parsed:
        case None:
            return found
        case Record():
            return replace(found, document=parsed)
        case Imported():
            return replace(found, imported=parsed)
        case NcclLog():
            return replace(found, log=parsed)
        case Profile():
            return replace(found, profile=parsed, default_chip=reader.default_chip)
        case _:
            return replace(found, capture=parsed, default_chip=reader.default_chip)


def _content_to_hold(file: RawFile, kind: FileKind) -> bytes:
    # A chip is edited in memory. A workload may be large, so it is held only if it cannot be read again.
    return file.content if kind in CHIP_KINDS or (kind == "workload" and not file.is_on_disk) else b""


def system_for_log(path: Path) -> Path:
    """Return the bundled system whose GPU an nccl-tests log names, in its text or file name. The default is an H100."""
    systems, text = bundled("system"), read_text(path) + " " + path.name
    models = {name.partition("_")[0]: system for name, system in systems.items()}
    named = re.search(rf"(?<![a-z0-9])({'|'.join(models)})(?![0-9])", text, re.IGNORECASE)
    return models[named[1].lower()] if named else systems["h100_sxm"]


def load_topology(path_or_name: str | Path, gpus: int | None = None, assume: Corrections | None = None) -> Topology:
    """Read a topology, ours or another tool's, or expand a system.

    `gpus` sizes a system (by default one rack, else one node). `assume` corrects an importer's assumptions.
    """
    return identify(path_or_name, assume=assume, chip=True).topology(gpus)
