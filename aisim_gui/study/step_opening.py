"""Opening a model step as the window's workload, on the open chip or on the step's own system."""

from dataclasses import replace

from aisim_gui.spec.bundled import locate
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.spec.workload import Workload
from aisim_gui.study.chip import Chip
from aisim_gui.study.loading import identify
from aisim_gui.study.opening import Draft, Loaded
from aisim_gui.study.options import Options
from aisim_gui.study.serving import begin, share
from aisim_gui.study.stamps import stamp_of
from aisim_gui.study.step_run import StepOrigin, StepRun


def read_step(
    request: StepRequest, settings: GraphSettings, chip: Chip | None, background: Workload | None, closed_loop: bool
) -> Loaded:
    """With no `chip`, the request's system is opened at the step's size. Raises InputError."""
    from aisim_gui.study.step_workload import step_workload  # the window starts without the pricing

    loaded = Loaded(closed_loop)
    if chip is None:
        begin("Laying out the system")
        found = identify(request.system, chip=True)
        loaded.stamps[found.path] = stamp_of(found.path)
        options = Options(request.gpus, request.overrides)
        chip = loaded.chip = Chip(options.topology_of(found), found, options)
        chip.prepare()
        share(chip)
    begin("Pricing the step")
    workload, step = step_workload(chip.fabric, request, settings, background)
    origin = StepOrigin(request, settings, chip.design, workload)
    loaded.draft = Draft(workload, on_disk=workload, step=replace(step, origin=origin))
    return loaded


def price_again(step: StepRun, chip: Chip, closed_loop: bool) -> Loaded:
    """With the chip's figures as they are now. Raises InputError."""
    from aisim_gui.study.figure_choices import system_edits

    assert step.origin is not None
    request = step.origin.request
    if chip.system is not None and step.origin.design.path.absolute() == locate(request.system, "system").absolute():
        request = request.model_copy(update={"system": chip.path, "overrides": system_edits(chip)})
    return read_step(request, step.origin.settings, chip, step.background, closed_loop)
