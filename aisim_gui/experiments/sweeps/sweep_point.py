"""Running one point of a sweep, in any process and without the user's files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from aisim_gui.design.design import Design
from aisim_gui.design.loading import InputFile
from aisim_gui.design.options import Options
from aisim_gui.design.workload_source import fitted, follows_chip
from aisim_gui.llm.step_source import totals_of
from aisim_gui.spec.core.gc_pause import collection_paused
from aisim_gui.spec.topology.calibration import CollectiveCalibration
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.changes import WorkloadChange, split_changes
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.workers.worker_process import advance

if TYPE_CHECKING:
    from aisim_gui.fabric.graph import Fabric

# A point's makespan and mean latency in ns, its energy in pJ if known, and whether that is partial.
Measures = tuple[float, float, float | None, bool]


@dataclass(frozen=True, eq=False)
class SweepInput:
    """The chip and the workload that a sweep varies."""

    input_file: InputFile
    gpus: int | None
    overrides: tuple[str, ...]
    collectives: tuple[CollectiveCalibration, ...]  # these may come from other files
    workload: Workload

    @classmethod
    def of(cls, design: Design, workload: Workload) -> "SweepInput":
        found, options = design.parse(), design.options
        overrides = (*options.overrides, f"system:engine={options.engine}") if options.engine else options.overrides
        return cls(found, options.gpus, overrides, options.topology_of(found).collectives, workload)

    def topology(self, changes: Sequence[str]) -> Topology:
        topology = self.input_file.topology(self.gpus, (*self.overrides, *changes), self.collectives)
        return replace(topology, collectives=self.collectives)

    def check(self, change: str) -> None:
        """Raise InputError if the chip or the workload refuses this change."""
        if of_workload := WorkloadChange.parse(change):
            self.workload.setting(of_workload)
        else:
            self.topology([change])

    def inputs(self, changes: Sequence[str]) -> "tuple[Fabric, Workload]":
        """Build the changed chip, and fit the changed workload to it. Raises InputError."""
        from aisim_gui.fabric.graph import Fabric

        of_chip, of_workload = split_changes(changes)
        topology = self.topology(of_chip)
        if not follows_chip(self.workload):
            return Fabric(topology), self.workload.with_changes(of_workload)
        from aisim_gui.design.chip import Chip

        chip = Chip(topology, self.input_file, Options(self.gpus, (*self.overrides, *of_chip)))
        return chip.fabric, fitted(self.workload, chip).with_changes(of_workload)


@collection_paused()
def run_varied(sweep_input: SweepInput, changes: Sequence[str]) -> Measures:
    """Run with these changes, and measure the run. Raises InputError."""
    from aisim_gui.experiments.simulation import prepare
    from aisim_gui.fabric.routing.router import Router

    fabric, workload = sweep_input.inputs(changes)
    trace = prepare(Router(fabric), workload, advance, with_loads=False).run(advance)
    mean_ns = float(trace.transactions.total_ns.sum()) / max(len(trace.transactions), 1)
    makespan_ns, energy_pj, is_partial = totals_of(workload, trace)
    return makespan_ns, mean_ns, energy_pj, is_partial
