"""Finding an input by its path, or by the name of a file that ships with aisim."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal

from aisim_gui.spec.core.errors import InputError, Problem, suggestion

Shelf = Literal["topology", "system", "workload", "model", "tour"]

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel has the data inside the package. A checkout has the data at its root, where people can browse it.
DATA_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent
_FOLDER_AND_GLOB: dict[Shelf, tuple[str, str]] = {
    "topology": ("topologies", "*.yaml"),
    "system": ("systems", "*.yaml"),
    "workload": ("resources/workloads", "*.yaml"),
    "model": ("resources/models", "*.json"),
    "tour": ("resources/tours", "*.yaml"),
}


def bundled(*shelves: Shelf) -> dict[str, Path]:
    """Map the name of each bundled file of these kinds to its path."""
    return {name: path for shelf in shelves for name, path in _files_on(shelf)}


@cache
def _files_on(shelf: Shelf) -> list[tuple[str, Path]]:
    folder, pattern = _FOLDER_AND_GLOB[shelf]
    return [(path.stem, path) for path in sorted((DATA_ROOT / folder).glob(pattern))]


def locate(path_or_name: str | Path, *shelves: Shelf) -> Path:
    """Find an input. Try a file or a model's folder at this path, then a bundled name, then any other folder."""
    path = Path(path_or_name)
    with suppress(RuntimeError):  # a name may start with ~ without naming a user's home
        path = path.expanduser()
    names = bundled(*shelves)
    try:
        exists, is_folder = path.exists(), path.is_dir()
        is_model = "model" in shelves and (path / "config.json").is_file()
    except OSError as error:
        raise InputError(Problem(str(path_or_name), 0, "", f"cannot be read: {error.strerror}")) from None
    if exists and (is_model or not is_folder):
        return path
    for name, bundled_path in names.items():
        if name.lower() == str(path_or_name).lower():
            return bundled_path
    if is_folder:
        return path
    cause = "no such file"
    if len(path.parts) == 1:
        cause += f", and no bundled {' or '.join(shelves)} has this name" + suggestion(path.stem, names)
    raise InputError(Problem(str(path_or_name), 0, "", cause))
