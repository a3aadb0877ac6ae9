"""Finding a system's table files. Only its own `data_dir` is searched, and that may hold some tables or none."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from aisim_gui.operators.layouts import TABLES
from aisim_gui.spec.documents import read_document
from aisim_gui.spec.errors import InputError, Problem, quoted, suggestion
from aisim_gui.spec.system import System
from aisim_gui.spec.validation import record_in

BACKENDS = ("trtllm", "sglang", "vllm")
COLLECTIVES_TABLE = "nccl"
_COLLECTIVE_LIBRARIES = ("nccl", "oneccl")
_DEFAULT_VERSIONS_FILE = "query_versions.yaml"


@dataclass(frozen=True, slots=True)
class TableFile:
    """`backend` is the software that was measured: an inference backend, or a collectives library."""

    path: Path
    backend: str
    version: str


def find_tables(system: System, backend: str | None = None, version: str | None = None) -> dict[str, TableFile]:
    """Table name -> file, for one backend and version or the system's defaults."""
    try:
        return _backend_tables(system, backend, version) | _collectives_table(system)
    except OSError as error:
        raise system.written.error("data_dir", f"cannot be read: {error.strerror}") from None


def backends_and_versions(system: System) -> list[tuple[str, str]]:
    """All that can be chosen, the newest of each backend first."""
    tables = (layout for layout in TABLES.values() if layout.table != COLLECTIVES_TABLE)
    pairs = {
        (file.backend, file.version) for each in tables for file in _files(system.data_dir, each.family, each.table)
    }
    return sorted(sorted(pairs, key=lambda pair: _version_order(pair[1]), reverse=True), key=lambda pair: pair[0])


def _backend_tables(system: System, backend: str | None, version: str | None) -> dict[str, TableFile]:
    files = {
        table: _files(system.data_dir, layout.family, table)
        for table, layout in TABLES.items()
        if table != COLLECTIVES_TABLE
    }
    present = [file for found in files.values() for file in found]
    backends = {file.backend for file in present}
    in_order = [name for name in BACKENDS if name in backends] + sorted(backends.difference(BACKENDS))
    _require(system, "backend", backend, in_order)
    backend = backend or next(iter(in_order), "")
    versions = sorted({file.version for file in present if file.backend == backend}, key=_version_order)
    _require(system, "version", version, versions)
    if not versions:
        return {}
    version = version or _default_version(system, backend)
    usable = versions[: versions.index(version) + 1] if version in versions else versions
    # A table that this version did not measure again comes from the nearest older one.
    chosen = {
        table: _newest(file for file in found if file.backend == backend and file.version in usable)
        for table, found in files.items()
    }
    return {table: file for table, file in chosen.items() if file}


def _collectives_table(system: System) -> dict[str, TableFile]:
    named = {"nccl": system.misc.nccl_version, "oneccl": system.misc.oneccl_version}
    for library in _COLLECTIVE_LIBRARIES:
        files = [file for file in _files(system.data_dir, "comm", library) if file.backend == library]
        if any(named.values()):
            files = [file for file in files if file.version == named[library]]
        if file := _newest(files):
            return {COLLECTIVES_TABLE: file}
    return {}


def _files(data_dir: Path, family: str, table: str) -> list[TableFile]:
    """Older trees have no folder for the family."""
    patterns = [f"*/*/{table}_perf.{kind}" for kind in ("parquet", "csv")]
    paths = (path for root in (data_dir / family, data_dir) for pattern in patterns for path in root.glob(pattern))
    return [TableFile(path, path.parent.parent.name, path.parent.name) for path in paths]


def _newest(files: Iterable[TableFile]) -> TableFile | None:
    return max(files, key=lambda file: _version_order(file.version), default=None)


def _version_order(version: str) -> list[tuple[int, int]]:
    """1.3.0rc9 < 1.3.0rc20 < 1.3.0 < 1.3.0.post1 < 1.3.1. A folder of any other name still sorts."""
    words = re.findall(r"\d+|[a-z]+", version.lower())
    return [(2, int(word)) if word.isdigit() else (1 if word == "post" else -1, 0) for word in words] + [(0, 0)]


def _default_version(system: System, backend: str) -> str | None:
    path = system.path.with_name(_DEFAULT_VERSIONS_FILE)
    if not path.is_file():
        return None
    document = read_document(path)
    for backends in (record_in(record_in(document, "overrides"), system.name), record_in(document, "defaults")):
        if current := record_in(backends, backend).get("current"):
            return str(current)
    return None


def _require(system: System, key: str, wanted: str | None, present: list[str]) -> None:
    if wanted is not None and wanted not in present:
        cause = f"its data_dir has no tables for {quoted(wanted)}" + suggestion("", present)
        raise InputError(Problem(system.written.file, 0, key, cause))
