"""Opening a model step as the window's workload, on the open chip or on the step's own system."""

from dataclasses import replace

from aisim_gui.design.chip import Chip
from aisim_gui.design.options import Options
from aisim_gui.llm.step_source import StepSource
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.writing import is_same_file
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.document.opening import Loaded, read_edited, read_system_as_chip
from aisim_gui.study.open_workload import OpenWorkload
from aisim_gui.workers.worker_process import begin


def is_system_of(chip: Chip, request: StepRequest) -> bool:
    return chip.system is not None and is_same_file(
        chip.path, bundled("system").get(str(request.system), request.system)
    )


def read_step(
    request: StepRequest,
    settings: GraphSettings,
    chip: Chip | None,
    resizes: bool,
    background: Workload | None,
    closed_loop: bool,
) -> Loaded:
    """Price a model step as a workload for `chip`. Raises InputError.

    With no `chip`, the request's system is opened at the step's size. If the chip is the request's system, it takes the
    request's overrides and, with `resizes`, its size.
    """
    from aisim_gui.design.editable_parameters import system_edits

    loaded, is_own_system = Loaded(closed_loop), True
    if chip is None:
        loaded = read_system_as_chip(request.system, Options(request.gpus, request.overrides), closed_loop)
    elif is_own_system := is_system_of(chip, request):
        design, made = chip.design, system_edits(chip)
        if resizes and len(chip.fabric.nodes_of_kind["gpu"]) != request.gpus:
            design = replace(design, options=replace(design.options, gpus=request.gpus))
        if (further := [change for change in request.overrides if change not in made]) or design != chip.design:
            loaded = read_edited(design, further, closed_loop)
    chip = loaded.chip or chip
    assert chip
    begin("Pricing the step")
    workload = StepSource(request, settings, background, is_own_system).build(chip)
    loaded.draft = OpenWorkload(workload, on_disk=workload)
    return loaded
