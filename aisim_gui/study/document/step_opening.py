"""Opening a model step, or a KV transfer, as the window's workload, on the open chip or on its own system."""

from dataclasses import replace
from typing import TYPE_CHECKING

from aisim_gui.design.chip import Chip
from aisim_gui.design.options import Options
from aisim_gui.llm.step_source import StepSource
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.writing import is_same_file
from aisim_gui.spec.step_settings import GraphSettings, PricingSettings, StepRequest
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.document.opening import Loaded, read_edited, read_system_as_chip
from aisim_gui.study.open_workload import OpenWorkload
from aisim_gui.workers.worker_process import begin

if TYPE_CHECKING:
    from aisim_gui.serving.served import Served


def is_system_of(chip: Chip, request: PricingSettings) -> bool:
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
    is_own_system = chip is None or is_system_of(chip, request)
    loaded = _read_system(request, request.gpus, chip, resizes, closed_loop) if is_own_system else Loaded(closed_loop)
    chip = loaded.chip or chip
    assert chip
    begin("Pricing the step")
    workload = StepSource(request, settings, background, is_own_system).build(chip)
    loaded.draft = OpenWorkload(workload, on_disk=workload)
    return loaded


def read_kv_transfer(served: "Served", request: int, chip: Chip | None, closed_loop: bool) -> Loaded:
    """Make a workload of a request's KV transfer, and of those around it. `chip` is the run's system, if it is open."""
    from aisim_gui.serving.contention import around_transfer

    loaded = _read_system(served.asked, served.graph_gpus, chip, True, closed_loop)
    workload = replace(served, transfers=around_transfer(served.transfers, request)).transfer_workload()
    loaded.draft = OpenWorkload(workload, on_disk=workload)
    return loaded


def _read_system(pricing: PricingSettings, gpus: int, chip: Chip | None, resizes: bool, closed_loop: bool) -> Loaded:
    """Open a system, or give the `chip` that is this system any overrides and the size that it lacks."""
    from aisim_gui.design.editable_parameters import system_edits

    if chip is None:
        return read_system_as_chip(pricing.system, Options(gpus, pricing.overrides), closed_loop)
    design, made = chip.design, system_edits(chip)
    if resizes and len(chip.fabric.nodes_of_kind["gpu"]) != gpus:
        design = replace(design, options=replace(design.options, gpus=gpus))
    if (further := [change for change in pricing.overrides if change not in made]) or design != chip.design:
        return read_edited(design, further, closed_loop)
    return Loaded(closed_loop)
