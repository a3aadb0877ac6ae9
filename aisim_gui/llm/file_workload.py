"""Opening a workload file, which may hold a saved model step or a profiler trace."""

from collections.abc import Callable

from aisim_gui.design.design import Design
from aisim_gui.design.loading import InputFile
from aisim_gui.design.replay.source import ProfileSource
from aisim_gui.design.workload_source import FileSource, SourcedWorkload
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.workload import Workload


def read_workload_of(
    found: InputFile,
    topology: Topology | None,
    made_for: Design | None,
    closed_loop: bool,
    progress: Callable[[float], None],
) -> SourcedWorkload:
    """Read a file's workload with its source. Recorded traffic is mapped onto `topology`. Raises InputError."""
    if found.profile:
        return ProfileSource(found.profile).workload()
    source = FileSource(found.path, found.content, found.capture, closed_loop)
    return workload_of_file(found.workload(topology, closed_loop, progress), source, made_for)


def workload_of_file(plain: Workload, source: FileSource, made_for: Design | None = None) -> SourcedWorkload:
    """Attach a workload that was just read to its source. A saved step is priced again. Raises InputError."""
    if plain.step_header is None:
        return SourcedWorkload.of(plain, source=source, made_for=made_for)
    from aisim_gui.llm.saved_step import with_saved_step  # an ordinary workload does not need the pricing code

    return with_saved_step(plain, source.path)
