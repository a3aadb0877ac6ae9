"""Telling which tool wrote a file, and handing it to that format's importer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from aisim_gui.formats.importers import (
    astra_sim,
    booksim,
    graphml,
    nccl_xml,
    nvidia_smi,
    tenstorrent_cluster,
    tenstorrent_soc,
)
from aisim_gui.formats.importers.assumptions import Assumption, Assumptions
from aisim_gui.formats.importers.source import Source, has_key
from aisim_gui.spec.topology import Topology


class Importer(Protocol):
    """What a format's module holds."""

    NAME: str

    def recognises(self, head: str) -> bool: ...

    def read(self, source: Source, assume: Assumptions) -> Topology: ...


IMPORTERS: tuple[Importer, ...] = (
    graphml,
    nccl_xml,
    astra_sim,
    tenstorrent_soc,
    tenstorrent_cluster,
    nvidia_smi,
    booksim,
)

_OUR_KEYS = ("nodes", "links", "templates", "transactions", "operators", "data_dir")


@dataclass(frozen=True, slots=True)
class Imported:
    topology: Topology
    format_name: str
    assumptions: tuple[Assumption, ...]


def import_topology(content: bytes, file: str, corrections: Mapping[str, str] = {}) -> Imported | None:
    """Another tool's topology, or None if the start of `content` is that of no such file.

    `file` is named in messages, and a file that this one refers to is looked for beside it. `corrections` gives
    assumptions other values. Raises InputError for a bad file of a known format, and for a bad correction.
    """
    source = Source(content, file)
    head = source.head()
    # One of our own files may quote another tool's, in a comment or a description.
    if not head.lstrip().startswith("<") and has_key(head, *_OUR_KEYS):
        return None
    for importer in IMPORTERS:
        if importer.recognises(head):
            assume = Assumptions(file, corrections)
            return Imported(importer.read(source, assume), importer.NAME, assume.listed())
    return None
