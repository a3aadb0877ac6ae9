"""The run that the window asks of its worker."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from aisim_gui.analysis.critical import critical_chain
from aisim_gui.analysis.result import Result
from aisim_gui.analysis.summary import headline
from aisim_gui.analysis.why import Sentence, totals_in, why_span
from aisim_gui.spec.bulk import collection_paused
from aisim_gui.spec.workload import Workload
from aisim_gui.study.chip import Chip
from aisim_gui.study.serving import advance, begin, makes_little_garbage

if TYPE_CHECKING:
    from aisim_gui.spec.demand import Demand

# With so few legs and places, it is quicker for the window to work out only what it shows.
_QUICKLY_ANALYSED = 8000


@dataclass(frozen=True)
class Finished:
    result: Result
    headline: str
    why: Sentence


@lru_cache(1)  # a change of the chip's figures leaves it as it was
def _demand_of(workload: Workload, node_ids: tuple[str, ...]) -> "Demand":
    from aisim_gui.spec.demand import demand_of

    return demand_of(workload, dict.fromkeys(node_ids))


@makes_little_garbage
@collection_paused()
def run_workload(chip: Chip, workload: Workload) -> Finished:
    from aisim_gui.engine.simulation import Simulation  # the window starts without the engine

    fabric = chip.fabric
    begin("Planning the transactions and their routes")
    # The chip keeps its routes and plans from one job to the next, which is what makes an injection quick.
    simulation = Simulation(chip.planner.router, planner=chip.planner)
    simulation.add(demand := _demand_of(workload, tuple(chip.topology.nodes)), progress=advance)
    begin("Running")
    trace = simulation.run(advance)
    result = Result(fabric, trace, critical_chain(trace, demand.after, demand.at_ns))
    begin("Analysing the run")
    if len(result.trace.legs.route) + len(fabric.names) > _QUICKLY_ANALYSED:
        result.prepare(advance)
    whole_ns = 0.0, result.makespan_ns
    return Finished(result, headline(fabric, result.trace), why_span(result, whole_ns, totals_in(result, whole_ns)))
