"""Telling from a file's content whether it is recorded traffic, and of which kind."""

from typing import Protocol

from aisim_gui.formats.source import Source
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.workload import Workload


class Capture(Protocol):
    """Traffic in cycles and coordinates, which only a chip can turn into a workload."""

    @property
    def file(self) -> str: ...

    @property
    def format_name(self) -> str: ...

    @property
    def notes(self) -> tuple[str, ...]:
        """What the file holds and the workload does not."""

    def workload(self, topology: Topology, closed_loop: bool = False) -> Workload:
        """Raises InputError if the traffic does not fit the chip."""


def read_capture(content: bytes | str, file: str) -> Capture | None:
    """None if the start of `content` is that of no such file. Raises InputError for a bad file of a known format."""
    if not (source := Source.of(content, file)):
        return None
    head = source.head().lstrip()
    if not head.startswith("[") and "phases" not in head:
        return None  # without the cost of importing the readers
    from aisim_gui.formats.traces import noc_events, npe_workload
    from aisim_gui.formats.traces.noc_trace import NocTrace

    if noc_events.recognises(head):
        return NocTrace(file, noc_events.read(source))
    return npe_workload.read(source) if npe_workload.recognises(head) else None
