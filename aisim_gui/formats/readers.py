"""The ordered table of every file format that aisim opens: its own, and other tools'.

To add a format, write a module with a `read(file: RawFile)` function and add a row to `readers`. An importer of a
text topology needs no row here: list its module in `importers.registry.IMPORTERS`.
"""

import importlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

from aisim_gui.formats import nccl_log
from aisim_gui.formats.importers import Imported
from aisim_gui.formats.importers import registry as importers
from aisim_gui.formats.nccl_log import NcclLog
from aisim_gui.formats.profiles.recognition import is_profile
from aisim_gui.formats.raw_file import RawFile
from aisim_gui.formats.traces.capture import Capture, is_noc_trace, is_npe_workload
from aisim_gui.formats.traces.tiles import DEFAULT_CHIP
from aisim_gui.spec.core.errors import InputError, Problem, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.files.documents import JSON_START
from aisim_gui.spec.files.text_table import TABLE_SUFFIXES
from aisim_gui.spec.profile import Profile
from aisim_gui.spec.workload.csv_reader import has_header

FileKind = Literal["topology", "system", "workload", "operators", "model", "log", "calibration", "study", "tour"]
# None means that the file is read later: a study when it is unpacked, and a workload table with a progress bar.
Parsed = Record | Imported | Capture | Profile | NcclLog | None

STUDY_SUFFIX = ".aisim"
CHIP_KINDS = ("topology", "system")
PROFILE_CHIP = "h100_sxm"  # for a trace whose own GPU has no bundled system

# Our own YAML and JSON files, by the top-level keys that identify them. Any one key is enough.
_KEYS_BY_KIND: dict[FileKind, tuple[str, ...]] = {
    "workload": ("transactions",),
    "topology": ("nodes", "links", "templates"),
    "operators": ("operators",),
    "system": ("data_dir", "gpu"),
    "model": ("architectures", "model_type", "hidden_size", "blocks", "vocabulary"),
    "calibration": ("collectives",),
    "tour": ("steps",),
}
_ALL_KEYS = tuple(chain(*_KEYS_BY_KIND.values()))
_ANY_KEY = re.compile(rf"\b({'|'.join(_ALL_KEYS)})\s*:")


@dataclass(frozen=True)
class Reader:
    """One file format. `recognises` should be quick, because it runs on files of every later format too.

    A reader of recorded traffic returns a `Capture` or a `Profile`. It must name a `default_chip`: the bundled
    topology or system that the traffic runs on when the user gives none.
    """

    name: str
    kind: FileKind
    recognises: Callable[[RawFile], bool]
    read: Callable[[RawFile], Parsed]
    default_chip: str = ""


def readers() -> list[Reader]:
    """List the readers in the order in which they are tried. The first to recognise a file reads it."""
    return [
        # Binary, streamed and folder formats go here. The rows below them decode the whole file as text.
        Reader("study", "study", lambda file: is_study(file.path), _read_later),
        Reader("profiler trace", "workload", is_profile, lazy("profiles.files"), PROFILE_CHIP),
        # Other tools' text files.
        Reader("NoC trace", "workload", is_noc_trace, lazy("traces.noc_trace"), DEFAULT_CHIP),
        Reader("tt-npe workload", "workload", is_npe_workload, lazy("traces.npe_workload"), DEFAULT_CHIP),
        *map(_importer_row, importers.IMPORTERS),
        Reader("nccl-tests log", "log", nccl_log.recognises, nccl_log.read),
        # Our own files. The rows after the first parse the file as YAML, and raise InputError if that fails.
        Reader("workload table", "workload", _is_table, _read_later),
        Reader("complete system", "system", _has_all_system_keys, _read_own_chip),
        *map(_document_row, _KEYS_BY_KIND),
        Reader("expected topology", "topology", lambda file: file.expects_chip, lambda file: file.document),
    ]


def find_reader(file: RawFile) -> Reader:
    """Return the first reader that recognises the file. Raises InputError if none does."""
    for reader in readers():
        if reader.recognises(file):
            return reader
    for key in file.document:
        if "did you mean" in (hint := suggestion(key, _ALL_KEYS)) and key != "name":
            raise file.document.error(key, "unknown key" + hint)
    cause = "has none of nodes (a topology), transactions (a workload), gpu (a system) or operators"
    raise InputError(
        Problem(str(file.path), file.document.line, "", f"{cause}; add one of these keys at the top level")
    )


def find_traffic_reader(file: RawFile) -> Reader | None:
    """Return the first reader of recorded traffic that recognises the file, if there is one."""
    return next((reader for reader in readers() if reader.default_chip and reader.recognises(file)), None)


def lazy(module: str) -> Callable[[RawFile], Parsed]:
    """Return the `read` function of a module under `formats`, without importing the module until the first call."""
    return lambda file: importlib.import_module(f"{__package__}.{module}").read(file)


def is_study(path: str | Path) -> bool:
    return Path(path).suffix.lower() == STUDY_SUFFIX


def _importer_row(module: str) -> Reader:
    return Reader(
        module,
        "topology",
        lambda file: importers.recognises(module, file.head),
        lambda file: importers.read(module, file.source, file.assume),
    )


def _document_row(kind: FileKind) -> Reader:
    return Reader(
        kind,
        kind,
        lambda file: any(key in file.document for key in _KEYS_BY_KIND[kind]),
        _read_own_chip if kind in CHIP_KINDS else lambda file: file.document,
    )


def _is_table(file: RawFile) -> bool:
    if file.suffix:
        return file.suffix in TABLE_SUFFIXES and not (file.expects_chip and file.suffix == ".txt")
    # A pipe has no suffix, so its text must decide.
    text = file.source.text
    return not (file.expects_chip or JSON_START.match(text) or _ANY_KEY.search(text)) and has_header(text)


def _has_all_system_keys(file: RawFile) -> bool:
    """Recognise a system even if it also has a key, such as `nodes`, that identifies another kind."""
    return all(key in file.document for key in _KEYS_BY_KIND["system"])


def _read_own_chip(file: RawFile) -> Record:
    if file.assume:
        cause = "applies only to another tool's file, and nothing in this file is assumed; leave out --assume"
        raise InputError(Problem(str(file.path), 0, "--assume", cause))
    return file.document


def _read_later(file: RawFile) -> None:
    return None
