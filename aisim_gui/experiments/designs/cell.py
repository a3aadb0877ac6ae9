"""The jobs that fill a table of designs: one for each design's cost, and one for each run."""

from dataclasses import dataclass, replace
from pathlib import Path

from aisim_gui.analysis.explanations.bound import bound_of
from aisim_gui.analysis.result import Result
from aisim_gui.design.chip import Chip
from aisim_gui.design.design import Design
from aisim_gui.design.revision import Revision
from aisim_gui.design.workload_source import fitted
from aisim_gui.experiments.designs.lower_bound import lower_bound
from aisim_gui.experiments.run import Run, run_workload
from aisim_gui.fabric.costs.cost import Cost, cost_of
from aisim_gui.llm.step_source import totals_of
from aisim_gui.spec.core.errors import Problem
from aisim_gui.spec.core.gc_pause import collection_paused
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.workers.out_of_memory import OUT_OF_MEMORY
from aisim_gui.workers.worker_process import advance


@dataclass(frozen=True)
class Cell:
    """One run in brief. `bound` says in a sentence what limits it, and `bound_by` says so in a few words.

    `bound_kind` is a `BoundKind`. `lower_bound_by` names the resource or chain that sets `lower_bound_ns`.
    """

    makespan_ns: float
    p99_ns: float
    bound: str
    bound_by: str
    bound_kind: str
    lower_bound_ns: float
    lower_bound_by: str
    engine: str = "flows"
    energy_pj: float | None = None
    energy_is_partial: bool = False

    @property
    def over_bound(self) -> float:
        """The makespan divided by its lower bound."""
        return max(self.makespan_ns / self.lower_bound_ns, 1.0) if self.lower_bound_ns else 1.0


@dataclass(frozen=True)
class Failure:
    """Why a design could not be built, or a workload could not run on it.

    `location` is a file, line and key. A failure that `may_pass`, such as a lost worker, is not the inputs' fault.
    """

    cause: str
    location: str = ""
    may_pass: bool = False

    @classmethod
    def of(cls, problem: Problem) -> "Failure":
        location = str(replace(problem, file=Path(problem.file).name, cause=""))
        return cls(problem.cause, location, may_pass=problem.cause == OUT_OF_MEMORY)

    @property
    def error(self) -> str:
        return ": ".join(filter(None, (self.location, self.cause)))


@collection_paused()
def measure_cost(design: Design) -> Cost:
    """Build a design and measure its cost. Raises InputError."""
    return cost_of(Chip.build(design.parse(), design.options).fabric)


@collection_paused()
def run_cell(design: Design, workload: Workload) -> Cell:
    """Build a design and run a workload on it. Raises InputError."""
    from aisim_gui.engine.simulation import Simulation  # the window starts without the engine
    from aisim_gui.spec.workload.demand import demand_of

    chip = Chip.build(design.parse(), design.options)
    workload = fitted(workload, chip)
    demand = demand_of(workload, chip.topology.nodes, memories=chip.topology.memories)
    simulation = Simulation(chip.planner.router, planner=chip.planner)
    simulation.add(demand, progress=advance)
    result = Result.of(chip.fabric, simulation.run(advance), demand)
    makespan_ns, energy_pj, is_partial = totals_of(workload, result.trace)
    others = chip.topology.engine, energy_pj, is_partial
    if (bound := bound_of(result)) is None:
        return Cell(0.0, 0.0, "Nothing takes any time", "nothing", "nothing", 0.0, "nothing", *others)
    names = str(bound), bound.short, str(bound.kind)
    floor_ns, floor_by = lower_bound(result, demand)
    floor_ns *= makespan_ns / result.makespan_ns if result.makespan_ns else 1
    return Cell(makespan_ns, result.spread.p99_ns, *names, floor_ns, floor_by, *others)


def run_to_show(revision: Revision) -> Run:
    """Run a cell in full, with its chip ready to draw. Raises InputError."""
    chip = Chip.build(revision.design.parse(), revision.design.options)
    chip.prepare()
    output = run_workload(chip, fitted(revision.workload, chip))
    vars(chip).pop("planner", None)  # its cached plans are large, and of no use to the window
    return Run(revision, chip, **vars(output))
