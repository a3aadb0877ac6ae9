"""A chip and a workload in a form that can be varied and run anywhere, without their files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from aisim_gui.spec.bulk import collection_paused
from aisim_gui.spec.calibration import CollectiveFigures
from aisim_gui.spec.topology import Topology
from aisim_gui.spec.workload import Workload
from aisim_gui.study.design import Design
from aisim_gui.study.loading import Found
from aisim_gui.study.serving import advance


@dataclass(frozen=True, eq=False)
class Subject:
    found: Found
    gpus: int | None
    overrides: tuple[str, ...]
    collectives: tuple[CollectiveFigures, ...]  # these may come from other files
    workload: Workload

    @classmethod
    def of(cls, design: Design, workload: Workload) -> "Subject":
        found, options = design.found(), design.options
        return cls(found, options.gpus, options.overrides, options.topology_of(found).collectives, workload)

    def topology(self, changes: Sequence[str]) -> Topology:
        return replace(self.found.topology(self.gpus, (*self.overrides, *changes)), collectives=self.collectives)


@collection_paused()
def run_varied(subject: Subject, changes: Sequence[str]) -> tuple[float, float]:
    """The makespan and the mean latency, in ns. Raises InputError."""
    from aisim_gui.fabric.graph import Fabric
    from aisim_gui.fabric.routing import Router
    from aisim_gui.study.running import prepare

    trace = prepare(Router(Fabric(subject.topology(changes))), subject.workload, advance, with_loads=False).run(advance)
    return trace.makespan_ns, float(trace.transactions.total_ns.sum()) / max(len(trace.transactions), 1)
