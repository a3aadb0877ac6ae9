"""The list of topology importers, and the functions that choose and call one."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol, cast

from aisim_gui.formats.importers.assumptions import Assumption, Assumptions
from aisim_gui.formats.source import Source, has_key
from aisim_gui.spec.topology.topology import Topology


class Importer(Protocol):
    """The names that an importer's module defines."""

    NAME: str

    def recognises(self, head: str) -> bool: ...

    def read(self, source: Source, assume: Assumptions) -> Topology: ...


# Modules in this package, in the order in which they are tried. None is imported for one of our own chips or workloads.
IMPORTERS = (
    "graphml",
    "gpu_servers.nccl_xml",
    "astra_sim",
    "astra_sim_json",
    "astra_sim_ns3",
    "tenstorrent_soc",
    "tenstorrent_cluster",
    "gpu_servers.nvidia_smi",
    "gpu_servers.rocm_smi",
    "booksim",
)

_OUR_KEYS = ("nodes", "links", "templates", "transactions", "operators", "data_dir")


@dataclass(frozen=True, slots=True)
class Imported:
    """A topology read from another tool's file. `notes` list the parts of the file that the topology leaves out."""

    topology: Topology
    format_name: str
    assumptions: tuple[Assumption, ...]
    notes: tuple[str, ...] = ()

    @property
    def remarks(self) -> tuple[str, ...]:
        """The lines that a command prints beside its result: the notes, and the uncorrected assumptions."""
        listed = ", ".join(f"{guess.name}={guess.value}" for guess in self.assumptions if not guess.corrected)
        return (*self.notes, f"assuming {listed} (correct with --assume)") if listed else self.notes


def import_topology(content: bytes | str, file: str, corrections: Mapping[str, str] = {}) -> Imported | None:
    """Read another tool's topology. Return None if no importer recognises the start of `content`.

    `file` is the name used in messages. Any file that the content refers to is looked for in the same folder.
    `corrections` replaces assumed values, by name. Raises InputError for a bad file of a known format, and for a bad
    correction.
    """
    if source := Source.of(content, file):
        head = source.head()
        for module in IMPORTERS:
            if recognises(module, head):
                return read(module, source, corrections)
    return None


def recognises(module: str, head: str) -> bool:
    """Ask one of `IMPORTERS` whether a file that starts with `head` is in its format."""
    return not _is_ours(head) and _load(module).recognises(head)


def read(module: str, source: Source, corrections: Mapping[str, str]) -> Imported:
    """Read a file with one of `IMPORTERS`."""
    importer, assume = _load(module), Assumptions(source.file, corrections)
    return Imported(importer.read(source, assume), importer.NAME, assume.listed(), tuple(assume.notes))


@lru_cache(1)  # asked once for each importer
def _is_ours(head: str) -> bool:
    # One of our own files may quote another tool's format in a comment or a description.
    return not head.lstrip().startswith("<") and has_key(head, *_OUR_KEYS)


def _load(module: str) -> Importer:
    return cast("Importer", importlib.import_module(f"{__package__}.{module}"))
