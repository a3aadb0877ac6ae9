"""Opening a model step as the window's workload, on the open chip or on the step's own system."""

from aisim_gui.spec.bundled import locate
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.spec.workload import Workload
from aisim_gui.spec.writing import is_same_file
from aisim_gui.study.chip import Chip
from aisim_gui.study.draft import Draft
from aisim_gui.study.opening import Loaded, read_edited, read_system_as_chip
from aisim_gui.study.options import Options
from aisim_gui.study.serving import begin
from aisim_gui.study.sourced import SourcedWorkload, StepSource, fitted


def read_step(
    request: StepRequest, settings: GraphSettings, chip: Chip | None, background: Workload | None, closed_loop: bool
) -> Loaded:
    """With no `chip`, the request's system is opened at the step's size. Raises InputError.

    Where the chip is the request's system, the request's changed figures become the chip's.
    """
    from aisim_gui.study.figure_choices import system_edits

    loaded, is_own_system = Loaded(closed_loop), True
    if chip is None:
        loaded = read_system_as_chip(request.system, Options(request.gpus, request.overrides), closed_loop)
    elif is_own_system := chip.system is not None and is_same_file(chip.path, locate(request.system, "system")):
        made = system_edits(chip)
        if further := [change for change in request.overrides if change not in made]:
            loaded = read_edited(chip.design, further, closed_loop)
    chip = loaded.chip or chip
    assert chip
    begin("Pricing the step")
    workload = fitted(SourcedWorkload(source=StepSource(request, settings, background, is_own_system)), chip)
    loaded.draft = Draft(workload, on_disk=workload)
    return loaded
