"""Opening what a user names: a path or a bundled name, of whatever kind of file it turns out to be."""

from pathlib import Path
from typing import Literal

from aisim_gui.fabric.system_topology import system_topology
from aisim_gui.spec.bundled import locate
from aisim_gui.spec.documents import Record, read_document
from aisim_gui.spec.errors import InputError, Problem, Problems, suggestion
from aisim_gui.spec.system import read_system
from aisim_gui.spec.topology import Topology
from aisim_gui.spec.topology_file import read_topology
from aisim_gui.spec.workload import Workload, read_workload
from aisim_gui.spec.workload_files import TABLE_SUFFIXES, load_workload

FileKind = Literal["topology", "system", "workload", "operators", "model"]

_TELLING_KEYS: dict[FileKind, tuple[str, ...]] = {
    "workload": ("transactions",),
    "topology": ("nodes", "links", "templates"),
    "operators": ("operators",),
    "system": ("data_dir", "gpu"),
    "model": ("architectures", "model_type", "hidden_size"),
}


def identify(path_or_name: str | Path, problems: Problems | None = None) -> tuple[FileKind, Path, Record | None]:
    """What a file is, where it is, and its document (a CSV has none). `problems` is as for `read_document`."""
    path = locate(path_or_name, "topology", "system", "workload", "model")
    if path.suffix.lower() in TABLE_SUFFIXES:
        return "workload", path, None
    document = read_document(path, problems)
    if kind := _kind_of(document):
        return kind, path, document
    telling = [key for keys in _TELLING_KEYS.values() for key in keys]
    for key in document:
        if "did you mean" in (hint := suggestion(key, telling)) and key != "name":
            raise document.error(key, "unknown key" + hint)
    cause = "has none of nodes (a topology), transactions (a workload), gpu (a system) or operators"
    raise InputError(Problem(str(path), document.line, "", cause))


def load_topology(path_or_name: str | Path, gpus: int | None = None) -> Topology:
    """Read a topology, or expand a system into one of `gpus` GPUs (by default one rack, else one node)."""
    return topology_in(read_document(locate(path_or_name, "topology", "system")), gpus)


def topology_in(document: Record, gpus: int | None = None) -> Topology:
    kind = _kind_of(document)
    if kind == "system":
        return system_topology(read_system(document), gpus)
    if kind not in ("topology", None):
        raise document.error("", f"this is a {kind} file, where a topology or a system is needed")
    if gpus is not None:
        raise InputError(Problem(document.file, 0, "--gpus", "sizes a system, and this is a topology"))
    return read_topology(document)


def workload_in(path: Path, document: Record | None) -> Workload:
    return load_workload(path) if document is None else read_workload(document)


def _kind_of(document: Record) -> FileKind | None:
    return next((kind for kind, keys in _TELLING_KEYS.items() if any(key in document for key in keys)), None)
