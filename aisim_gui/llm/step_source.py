"""A model step as the source of a workload. The step is priced again whenever the chip changes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from aisim_gui.design.workload_source import SourcedWorkload, fitted
from aisim_gui.spec.workload.workload import Workload

if TYPE_CHECKING:
    from aisim_gui.design.chip import Chip
    from aisim_gui.engine.trace import Trace
    from aisim_gui.llm.step_run import StepRun
    from aisim_gui.spec.step_settings import GraphSettings, StepRequest


@dataclass(frozen=True, eq=False)
class StepSource:
    """`background` is other traffic that runs beside the step.

    With `on_own_system`, the chip is the request's system, so editing the chip changes the operators' prices.
    """

    request: "StepRequest"
    settings: "GraphSettings"
    background: Workload | None
    on_own_system: bool

    @property
    def follows_chip(self) -> bool:
        return True

    def build(self, chip: "Chip") -> "SourcedStep":
        from aisim_gui.design.open_system import OpenSystem
        from aisim_gui.llm.step_workload import step_workload  # the window starts without the pricing code

        background = self.background and fitted(self.background, chip)
        own = OpenSystem.of(chip) if self.on_own_system else None
        plain, step = step_workload(chip.fabric, self.request, self.settings, background, own.read() if own else None)
        return SourcedStep.of(plain, source=self, step=step, made_for=chip.design)


@dataclass(frozen=True, eq=False, kw_only=True)
class SourcedStep(SourcedWorkload):
    """The workload of a model step. `step` says which transactions belong to which operator."""

    step: "StepRun"


def step_of(workload: Workload) -> "StepRun | None":
    return workload.step if isinstance(workload, SourcedStep) else None


def totals_of(workload: Workload, trace: "Trace") -> tuple[float, float | None, bool]:
    """Return the makespan in ns, the energy in pJ, and whether that is partial, by which designs are ranked.

    A step on a die counts all its layers, since one layer and the output head would be bound by other parts.
    """
    energy_pj, is_partial = trace.energy_total
    if (step := step_of(workload)) and step.is_on_die and step.layers_run < step.layers:
        return *step.whole(trace), is_partial
    return trace.makespan_ns, energy_pj, is_partial


def step_source_of(workload: Workload) -> StepSource | None:
    source = workload.source if isinstance(workload, SourcedWorkload) else None
    return source if isinstance(source, StepSource) else None
