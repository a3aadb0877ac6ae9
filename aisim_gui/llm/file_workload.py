"""Opening a workload file, which may hold a saved model step."""

from aisim_gui.design.design import Design
from aisim_gui.design.workload_source import FileSource, SourcedWorkload
from aisim_gui.spec.workload.workload import Workload


def workload_of_file(plain: Workload, source: FileSource, made_for: Design | None = None) -> SourcedWorkload:
    """Attach a workload that was just read to its source. A saved step is priced again. Raises InputError."""
    if plain.step_header is None:
        return SourcedWorkload.of(plain, source=source, made_for=made_for)
    from aisim_gui.llm.saved_step import with_saved_step  # an ordinary workload does not need the pricing code

    return with_saved_step(plain, source.path)
