"""The interface of recorded traffic, and the quick tests that recognise its formats without loading their readers."""

import re
from typing import Protocol

from aisim_gui.formats.raw_file import RawFile
from aisim_gui.formats.source import has_key
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.workload import Workload

_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*(?:\{|\]?\s*$)")


class Capture(Protocol):
    """Traffic that another tool recorded. It becomes a workload only on a chip, which maps its cycles and places."""

    @property
    def file(self) -> str: ...

    @property
    def format_name(self) -> str: ...

    @property
    def notes(self) -> tuple[str, ...]:
        """Messages for the user about the parts of the file that the workload leaves out."""

    def workload(self, topology: Topology, closed_loop: bool = False) -> Workload:
        """Make the workload for a chip. Raises InputError if the traffic does not fit the chip."""


def is_noc_trace(file: RawFile) -> bool:
    return bool(_ARRAY_OF_OBJECTS.match(file.head))


def is_npe_workload(file: RawFile) -> bool:
    head = file.head.lstrip()
    if not (head.startswith("{") and "phases" in head):
        return False
    return has_key(head, "phases") and not has_key(head, "nodes", "transactions", "operators")
