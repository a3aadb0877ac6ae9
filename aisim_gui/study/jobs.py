"""The run that the window asks of its worker."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from aisim_gui.analysis.result import Result
from aisim_gui.analysis.summary import headline
from aisim_gui.spec.workload import Workload
from aisim_gui.study.chip import Chip
from aisim_gui.study.serving import advance, begin

if TYPE_CHECKING:
    from aisim_gui.fabric.routing import Router


@dataclass(frozen=True)
class Finished:
    result: Result
    headline: str


@lru_cache(maxsize=1)
def router_of(chip: Chip) -> "Router":
    """Routes are kept from one job to the next, which is what makes an injection quick."""
    from aisim_gui.fabric.routing import Router  # the window starts without it, and without the engine

    return Router(chip.fabric, arcs=chip.arcs)


def run_workload(chip: Chip, workload: Workload) -> Finished:
    from aisim_gui.study.running import simulate

    fabric, running = chip.fabric, False

    def report(fraction: float) -> None:
        nonlocal running
        if fraction and not running:
            running = True
            begin("Running")
        advance(fraction)

    begin("Planning the transactions and their routes")
    result = Result(fabric, simulate(router_of(chip), workload, report))
    begin("Analysing the run")
    return Finished(result.prepare(), headline(fabric, result.trace))
