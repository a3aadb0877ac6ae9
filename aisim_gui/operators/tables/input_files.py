"""The files that a system's prices depend on, for packing into a study and for watching for changes."""

from pathlib import Path

from aisim_gui.operators.tables.catalog import (
    VERSIONS_FILE,
    backends_and_versions,
    find_table_files,
    named_versions,
    reuse_files,
    versions_file,
)
from aisim_gui.spec.files.documents import dump_yaml, read_bytes
from aisim_gui.spec.system import System
from aisim_gui.spec.system_writing import measured_on_content
from aisim_gui.spec.table_origin import MEASURED_ON
from aisim_gui.spec.topology.calibration import calibration_beside

TABLES_FOLDER = "data"


def packed_system(system: System, backend: str | None = None, version: str | None = None) -> dict[str, bytes]:
    """Return the files (name -> content) to store beside a copy of the system file whose `data_dir` is `data`.

    With these files, the copy gives the same prices anywhere, for this backend and version.
    """
    packed = {
        f"{TABLES_FOLDER}/{path.relative_to(system.data_dir).as_posix()}": read_bytes(path)
        for path in _data_files(system, backend, version)
    }
    if packed:
        packed[f"{TABLES_FOLDER}/{MEASURED_ON}"] = measured_on_content(system.measured_on)
        # Each backend's newest version is listed first. It is `current` unless the versions file names another.
        newest = dict(reversed(backends_and_versions(system)))
        defaults = {name: named_versions(system, name) or {"current": each} for name, each in newest.items()}
        packed[VERSIONS_FILE] = dump_yaml({"defaults": defaults}).encode()
    if calibration := system.calibration_file:
        packed[calibration_beside(Path(system.path.name)).as_posix()] = read_bytes(calibration)
    return packed


def files_behind(system: System, backend: str | None = None, version: str | None = None) -> list[Path]:
    """List the files that prices are read from, and the paths at which a new file would change the prices."""
    data, folder = _data_files(system, backend, version), system.data_dir
    folders = (parent for path in data for parent in path.parents if parent.is_relative_to(folder))
    others = system.measured_on.path, system.calibration_file, versions_file(system)
    possible = folder / MEASURED_ON, calibration_beside(system.path), system.path.with_name(VERSIONS_FILE)
    return list(dict.fromkeys([system.path, *data, *folders, *filter(None, others), *possible, folder]))


def _data_files(system: System, backend: str | None, version: str | None) -> list[Path]:
    files = [file for found in find_table_files(system, backend, version).values() for file in found]
    reuses = (path for name in sorted({file.backend for file in files}) for path in reuse_files(system, name))
    return [*(file.path for file in files), *reuses]
