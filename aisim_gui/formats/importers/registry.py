"""Telling which tool wrote a file, and handing it to that format's importer."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, cast

from aisim_gui.formats.importers.assumptions import Assumption, Assumptions
from aisim_gui.formats.source import Source, has_key
from aisim_gui.spec.topology.topology import Topology


class Importer(Protocol):
    """What a format's module holds."""

    NAME: str

    def recognises(self, head: str) -> bool: ...

    def read(self, source: Source, assume: Assumptions) -> Topology: ...


# Modules beside this one. They are imported only for a file that is not ours.
IMPORTERS = (
    "graphml",
    "nccl_xml",
    "astra_sim",
    "tenstorrent_soc",
    "tenstorrent_cluster",
    "nvidia_smi",
    "rocm_smi",
    "booksim",
)

_OUR_KEYS = ("nodes", "links", "templates", "transactions", "operators", "data_dir")


@dataclass(frozen=True, slots=True)
class Imported:
    """`notes` say what the file holds and the topology does not."""

    topology: Topology
    format_name: str
    assumptions: tuple[Assumption, ...]
    notes: tuple[str, ...] = ()

    @property
    def remarks(self) -> tuple[str, ...]:
        """What a command prints beside its result: the notes, and the assumptions that stand uncorrected."""
        listed = ", ".join(f"{guess.name}={guess.value}" for guess in self.assumptions if not guess.corrected)
        return (*self.notes, f"assuming {listed} (correct with --assume)") if listed else self.notes


def import_topology(content: bytes | str, file: str, corrections: Mapping[str, str] = {}) -> Imported | None:
    """Another tool's topology, or None if the start of `content` is that of no such file.

    `file` is named in messages, and a file that this one refers to is looked for beside it. `corrections` gives
    assumptions other values. Raises InputError for a bad file of a known format, and for a bad correction.
    """
    if not (source := Source.of(content, file)):
        return None
    head = source.head()
    # One of our own files may quote another tool's, in a comment or a description.
    if not head.lstrip().startswith("<") and has_key(head, *_OUR_KEYS):
        return None
    for name in IMPORTERS:
        importer = cast("Importer", importlib.import_module(f"{__package__}.{name}"))
        if importer.recognises(head):
            assume = Assumptions(file, corrections)
            return Imported(importer.read(source, assume), importer.NAME, assume.listed(), tuple(assume.notes))
    return None
