"""Finding a system's table files. Only the system's `data_dir` is searched, and any table may be missing from it."""

import glob
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from aisim_gui.operators.tables.layouts import TABLES
from aisim_gui.spec.core.errors import InputError, Problem, quoted, suggestion
from aisim_gui.spec.core.validation import record_in, records_in
from aisim_gui.spec.files.documents import read_document
from aisim_gui.spec.system import System

BACKENDS = ("trtllm", "sglang", "vllm")
COLLECTIVES_TABLE = "nccl"
_COLLECTIVE_LIBRARIES = ("nccl", "oneccl")
VERSIONS_FILE = "query_versions.yaml"
_REUSE_FILE = "reuse.yaml"
_BACKEND_TABLE_FAMILIES = {table: layout.family for table, layout in TABLES.items() if table != COLLECTIVES_TABLE}


@dataclass(frozen=True, slots=True)
class TableFile:
    """The file of one table. `backend` is the software measured: an inference backend or a collectives library."""

    path: Path
    backend: str
    version: str


def find_table_files(
    system: System, backend: str | None = None, version: str | None = None
) -> dict[str, list[TableFile]]:
    """List the files of each table, for one backend and version or for the system's defaults.

    A table's first file has priority. Later files only supply the rows that it lacks.
    """
    try:
        return _backend_tables(system, backend, version) | collectives_table(system)
    except OSError as error:
        raise system.written.error("data_dir", f"cannot be read: {error.strerror}") from None


def find_tables(system: System, backend: str | None = None, version: str | None = None) -> dict[str, TableFile]:
    """Return the highest-priority file of each table, by table name."""
    return {table: files[0] for table, files in find_table_files(system, backend, version).items()}


def backend_of(files: dict[str, list[TableFile]]) -> str:
    """Return the backend that these tables were measured with, or the default backend if there are none."""
    return next((found[0].backend for table, found in files.items() if table != COLLECTIVES_TABLE), BACKENDS[0])


def versions_file(system: System) -> Path | None:
    """Find the `query_versions.yaml` beside the system file, or else the one shipped with its tables."""
    folders = system.path.parent, system.measured_on.path.parent, *system.data_dir.resolve().parents[1:2]
    return next((path for folder in folders if (path := folder / VERSIONS_FILE).is_file()), None)


def named_versions(system: System, backend: str) -> dict[str, str]:
    """Return the versions that the aliases `current` and `previous` stand for."""
    if (path := versions_file(system)) is None:
        return {}
    document = read_document(path)
    overrides = [record_in(record_in(document, "overrides"), name) for name in (system.name, system.data_dir.name)]
    for backends in (*overrides, record_in(document, "defaults")):
        if (named := record_in(backends, backend)).get("current"):
            return {alias: str(named[alias]) for alias in ("current", "previous") if named.get(alias)}
    return {}


def reuse_files(system: System, backend: str) -> list[Path]:
    """Find a backend's `reuse.yaml` files. Each lists the tables that its version takes from other versions."""
    patterns = (f"{family}{glob.escape(backend)}/*/{_REUSE_FILE}" for family in ("*/", ""))
    return sorted(path for pattern in patterns for path in system.data_dir.glob(pattern))


def backends_and_versions(system: System) -> list[tuple[str, str]]:
    """List every (backend, version) that has tables, with each backend's newest version first.

    A version from before the backend's first GEMM table is left out, because it only fills gaps in later versions.
    """
    files = _files(system.data_dir, _BACKEND_TABLE_FAMILIES)
    pairs = {(file.backend, file.version) for found in files.values() for file in found}
    for backend in {file.backend for file in files["gemm"]}:
        first = min(_version_order(file.version) for file in files["gemm"] if file.backend == backend)
        pairs -= {pair for pair in pairs if pair[0] == backend and _version_order(pair[1]) < first}
    return sorted(sorted(pairs, key=lambda pair: _version_order(pair[1]), reverse=True), key=lambda pair: pair[0])


def _backend_tables(system: System, backend: str | None, version: str | None) -> dict[str, list[TableFile]]:
    files = _files(system.data_dir, _BACKEND_TABLE_FAMILIES)
    present = [file for found in files.values() for file in found]
    backends = {file.backend for file in present}
    in_order = [name for name in BACKENDS if name in backends] + sorted(backends.difference(BACKENDS))
    # A system without tables is estimated from the bundled systems, which have every backend's.
    _require(system, "backend", backend, in_order or list(BACKENDS))
    backend = backend or next(iter(in_order), "")
    reuses = reuse_files(system, backend) if backend else []
    versions = {file.version for file in present if file.backend == backend} | {path.parent.name for path in reuses}
    aliases = _aliases(system, backend, versions)
    _require(system, "version", version, [*sorted(versions, key=_version_order), *aliases, *aliases.values()])
    if not versions:
        return {}
    version = aliases.get(version or "current", version or "")
    reused = _reused_versions(path for path in reuses if path.parent.name == version)
    # A version may lack rows. They come from the versions that its reuse.yaml names, and then from older versions.
    newest_first = sorted(versions, key=_version_order, reverse=True)
    older = [(backend, each) for each in newest_first if _version_order(each) < _version_order(version)]
    chosen = {
        table: [
            file
            for each in dict.fromkeys(((backend, version), *reused.get(table, ()), *older))
            for file in found
            if (file.backend, file.version) == each
        ]
        for table, found in files.items()
    }
    return {table: found for table, found in chosen.items() if found}


def _aliases(system: System, backend: str, versions: set[str]) -> dict[str, str]:
    """Resolve the version aliases.

    `next` is the newest version, and so is `current` unless the versions file sets it.
    """
    if not versions:
        return {}
    ordered, named = sorted(versions, key=_version_order), named_versions(system, backend)
    usable = {alias: each for alias, each in named.items() if _version_order(each) >= _version_order(ordered[0])}
    return {"current": ordered[-1], "next": ordered[-1]} | usable


def _reused_versions(paths: Iterable[Path]) -> dict[str, list[tuple[str, str]]]:
    """Map each table to the (backend, version) pairs that supply its missing rows."""
    reused: dict[str, list[tuple[str, str]]] = {}
    for path in paths:
        for entry in records_in(read_document(path), "reuse"):
            donor = str(entry.get("from_backend") or path.parent.parent.name), str(entry.get("from_version"))
            reused.setdefault(str(entry.get("table")).removesuffix("_perf"), []).append(donor)
    return reused


def collectives_table(system: System) -> dict[str, list[TableFile]]:
    named = {"nccl": system.misc.nccl_version, "oneccl": system.misc.oneccl_version}
    for library, found in _files(system.data_dir, dict.fromkeys(_COLLECTIVE_LIBRARIES, "comm")).items():
        files = [file for file in found if file.backend == library]
        if any(named.values()):
            files = [file for file in files if file.version == named[library]]
        if file := _newest(files):
            return {COLLECTIVES_TABLE: [file]}
    return {}


def _files(data_dir: Path, family_of: dict[str, str]) -> dict[str, list[TableFile]]:
    """Find the files of these tables, for all backends and versions. Older data trees have no family folders."""
    listings = {folder: list((data_dir / folder).glob("*/*/*_perf.*")) for folder in {*family_of.values(), ""}}
    return {
        table: [
            TableFile(path, path.parent.parent.name, path.parent.name)
            for folder in (family, "")
            for name in (f"{table}_perf.parquet", f"{table}_perf.csv")
            for path in listings[folder]
            if path.name == name and path.exists()
        ]
        for table, family in family_of.items()
    }


def _newest(files: Iterable[TableFile]) -> TableFile | None:
    return max(files, key=lambda file: _version_order(file.version), default=None)


def _version_order(version: str) -> list[tuple[int, int]]:
    """Return a sort key such that 1.3.0rc9 < 1.3.0rc20 < 1.3.0 < 1.3.0.post1 < 1.3.1. Any other name sorts too."""
    words = re.findall(r"\d+|[a-z]+", version.lower())
    return [(2, int(word)) if word.isdigit() else (1 if word == "post" else -1, 0) for word in words] + [(0, 0)]


def _require(system: System, key: str, wanted: str | None, present: list[str]) -> None:
    if wanted is not None and wanted not in present:
        cause = f"its data_dir has no tables for {quoted(wanted)}" + suggestion("", dict.fromkeys(present))
        raise InputError(Problem(system.written.file, 0, key, cause))
