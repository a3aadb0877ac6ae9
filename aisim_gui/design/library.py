"""The catalogue of bundled files."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import get_args

from aisim_gui.spec.files.bundled import Shelf, bundled
from aisim_gui.spec.files.documents import read_document, read_text

DEFAULT_TOPOLOGY = "chiplet"
# The workloads of this system suit every system, because their globs match any number of GPUs.
_ANY_SYSTEM = "h100_sxm"


@dataclass(frozen=True)
class LibraryItem:
    """A bundled file. For a workload, `topology` names the bundled chip that it was written for."""

    shelf: Shelf
    name: str
    path: Path
    description: str
    topology: str


@cache
def library(*shelves: Shelf) -> tuple[LibraryItem, ...]:
    """List the bundled files of these kinds, or of every kind if none is given."""
    return tuple(
        _item(shelf, name, path) for shelf in shelves or get_args(Shelf) for name, path in bundled(shelf).items()
    )


def workloads_for(topology_path: Path, is_system: bool) -> list[LibraryItem]:
    """List the bundled workloads that suit a topology, starting with the one to open by default."""
    name = _ANY_SYSTEM if is_system else topology_path.stem
    if not is_system and bundled("topology").get(name) != topology_path:
        return []
    suitable = [item for item in library("workload") if item.topology == name]
    return sorted(suitable, key=lambda item: not item.name.endswith("_tour"))


def tour_name(path: Path) -> str:
    return str(read_document(path)["name"])


def _item(shelf: Shelf, name: str, path: Path) -> LibraryItem:
    document = read_document(path)
    description = document.get("description") or ""
    if shelf == "system":  # aiconfigurator's format has no description key
        description = read_text(path).splitlines()[0].lstrip("# ")
    elif shelf == "model":
        description = f"{document['num_hidden_layers']} layers, {document['hidden_size']} wide"
    return LibraryItem(shelf, name, path, description, document.get("topology") or "")
