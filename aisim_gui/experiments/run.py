"""Running a workload on a chip, and analysing the result for the window."""

import gc
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from aisim_gui.analysis.explanations.verdict import Verdict, WholeStep, verdict_of
from aisim_gui.analysis.explanations.why import Sentence, totals_in, why_span
from aisim_gui.analysis.result import Result
from aisim_gui.design.chip import Chip
from aisim_gui.design.revision import Revision
from aisim_gui.design.workload_source import fits, fitted
from aisim_gui.llm.step_source import step_of
from aisim_gui.spec.core.gc_pause import collection_paused
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.workers.worker_process import advance, begin

if TYPE_CHECKING:
    from aisim_gui.spec.workload.demand import Demand

# With fewer legs and places than this, it is quicker for the window to compute only what it shows.
_SMALL_RUN_SIZE = 8000


@dataclass(frozen=True)
class RunOutput:
    """What a worker sends back from a run."""

    result: Result
    headline: str
    why: Sentence


@dataclass(frozen=True)
class Run:
    """A finished run, with the inputs that produced it. `headline` and `why` describe the whole run."""

    revision: Revision
    chip: Chip
    result: Result
    headline: str
    why: Sentence

    @property
    def verdict(self) -> Verdict:
        return run_verdict(self.result, self.revision.workload)


def run_verdict(result: Result, workload: Workload) -> Verdict:
    """Judge the result of a workload. The verdict is cached, and so comes from the worker with the result."""

    def judge() -> Verdict:
        if not (step := step_of(workload)) or step.layers_run == step.layers:
            return verdict_of(result)
        time_ns = step.times(result.trace.transactions, result.position_of).total_ms * 1e6
        return verdict_of(result, WholeStep(step.layers_run, step.layers, time_ns))

    return result.cached("verdict", None, judge)


def run_revision(revision: Revision) -> Result:
    """Build a design, and run a workload on it. Raises InputError."""
    chip = Chip.build(revision.design.parse(), revision.design.options)
    return run_workload(chip, fitted(revision.workload, chip)).result


@lru_cache(1)  # a parameter edit does not change the demand
def demand_for(workload: Workload, node_ids: tuple[str, ...], memories: tuple[str, ...] = ()) -> "Demand":
    from aisim_gui.spec.workload.demand import demand_of

    return demand_of(workload, dict.fromkeys(node_ids), memories=memories)


@collection_paused()
def run_workload(chip: Chip, workload: Workload) -> RunOutput:
    """Simulate and analyse a workload, which must already be fitted to the chip. Raises InputError."""
    from aisim_gui.engine.simulation import Simulation  # the window starts without the engine
    from aisim_gui.experiments.solo_runs import alone_times_ns

    assert fits(workload, chip.design), "a workload that was made for another chip must be fitted first"
    begin("Planning the transactions and their routes")
    demand = demand_for(workload, tuple(chip.topology.nodes), tuple(chip.topology.memories))
    # The chip caches its routes and plans between jobs, which makes an injection quick.
    simulation = Simulation(chip.planner.router, planner=chip.planner)
    simulation.add(demand, progress=advance)
    begin("Running")
    fabric, trace = chip.fabric, simulation.run(advance)
    begin("Analysing the run")
    if is_large := len(trace.legs.route) + len(fabric.names) > _SMALL_RUN_SIZE:
        # The engine's tables are as large as the analysis, and their cycles last while the collector is paused.
        del simulation
        gc.collect(0)
    result = Result.of(fabric, trace, demand, alone_times_ns(chip, demand, trace, advance))
    if is_large:
        result.prepare(advance)
    whole_ns = 0.0, result.makespan_ns
    return RunOutput(
        result, str(run_verdict(result, workload)), why_span(result, whole_ns, totals_in(result, whole_ns))
    )
