"""`aisim step`: simulates a model step on a topology, and prints each operator's times side by side."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.cli.commands.operators import add_pricing_arguments, add_step_arguments, flags_as_record
from aisim_gui.cli.output import print_json, print_table
from aisim_gui.cli.progress import ProgressLine
from aisim_gui.cli.run_inputs import add_assume_argument, noting
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.gc_pause import collection_paused

if TYPE_CHECKING:
    from aisim_gui.fabric.graph import Fabric
    from aisim_gui.llm.step_run import StepRun, StepTimes
    from aisim_gui.spec.step_settings import StepRequest

_SYSTEM_OVERRIDE = re.compile(r"\s*(gpu|node|misc)\s*:")


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    step = commands.add_parser("step", help="simulate a model's step on a topology, as kernel launches and collectives")
    step.add_argument(
        "topology", metavar="TOPOLOGY", help="a system, a topology of GPUs, or a chip with processing elements (PEs)"
    )
    add_step_arguments(step)
    step.add_argument("--phase", help="the step to simulate: prefill (default), or decode for the first decode step")
    step.add_argument(
        "--overlap",
        action="store_true",
        help="run the batch as two concurrent halves, so that compute overlaps communication",
    )
    step.add_argument("--background", metavar="WORKLOAD", help="a workload to run at the same time as the step")
    step.add_argument("--layers", metavar="N", help="simulate only N layers, and scale the times to the whole model")
    step.add_argument("--system", help="for a topology of GPUs: the system whose tables give the kernel times")
    step.add_argument(
        "--gpus", type=int, metavar="N", help="the number of GPUs, for a system (default: as many as the step uses)"
    )
    step.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="also save the step as a workload file, in YAML"
    )
    add_pricing_arguments(step, "set a parameter of the system, or of nodes and links as in `aisim run`")
    add_assume_argument(step)
    step.set_defaults(handler=_step)


@collection_paused(for_good=True)
def _step(arguments: argparse.Namespace) -> int:
    from dataclasses import replace

    from aisim_gui.design.loading import identify_workload
    from aisim_gui.design.notes import workload_notes
    from aisim_gui.experiments.simulation import prepare
    from aisim_gui.fabric.routing.router import Router
    from aisim_gui.llm.saved_step import step_header
    from aisim_gui.llm.step_ranks import has_gpus
    from aisim_gui.llm.step_workload import step_workload
    from aisim_gui.operators import Pricer
    from aisim_gui.spec.core.validation import validate
    from aisim_gui.spec.files.writing import refuse_to_replace
    from aisim_gui.spec.step_settings import GraphSettings
    from aisim_gui.spec.workload.saving import save_workload

    settings = validate(GraphSettings, flags_as_record(arguments, GraphSettings, "aisim step"))
    with noting() as notes, ProgressLine() as line:
        line.begin("Pricing")
        fabric, request = _fabric_and_request(arguments, notes)
        background = identify_workload(arguments.background).workload(fabric.topology) if arguments.background else None
        notes += workload_notes(background) if background else []
        notes += [doubt for doubt in Pricer.of(request).doubts if doubt not in notes] if has_gpus(fabric) else []
        workload, step = step_workload(fabric, request, settings, background)
        line.begin("Planning")
        simulation = prepare(Router(fabric), workload, with_loads=False)
        line.begin("Running")
        table = simulation.run(line.advance).transactions
    if arguments.output:
        inputs = arguments.topology, arguments.model, arguments.system, arguments.background
        refuse_to_replace(arguments.output, *inputs, *request.measurements)
        workload = replace(workload, gpus=len(fabric.nodes_of_kind.get("gpu", ())) or None)
        if has_gpus(fabric) and not arguments.system:
            header = step_header(request, settings, workload, arguments.output)
            workload = replace(workload, topology=header["system"], step_header=header)
        save_workload(workload, arguments.output)
    times = step.times(table, {name: row for row, name in enumerate(table.id)})
    if arguments.json:
        print_json(step.as_json(fabric.topology.name, times))
    else:
        _print_table(fabric.topology.name, step, times)
    return 0


def _fabric_and_request(arguments: argparse.Namespace, notes: list[str]) -> "tuple[Fabric, StepRequest]":
    from aisim_gui.design.loading import identify
    from aisim_gui.design.notes import chip_notes
    from aisim_gui.design.options import Options
    from aisim_gui.fabric.graph import Fabric
    from aisim_gui.llm.step_ranks import has_gpus
    from aisim_gui.spec.core.validation import validate
    from aisim_gui.spec.step_settings import StepRequest

    found, overrides = identify(arguments.topology, assume=dict(arguments.assume), chip=True), arguments.overrides or []
    notes += chip_notes(found, Options(overrides=tuple(overrides)))
    has_system = found.kind == "system" or arguments.system
    system_overrides = [text for text in overrides if has_system and _SYSTEM_OVERRIDE.match(text)]
    written = flags_as_record(arguments, StepRequest, "aisim step")
    written |= {"system": arguments.system or found.path, "overrides": system_overrides}
    request = validate(StepRequest, written)
    if found.kind == "system":
        fabric = Fabric(found.topology(arguments.gpus or request.gpus, overrides))
    else:
        fabric = Fabric(found.topology(arguments.gpus, [text for text in overrides if text not in system_overrides]))
    if has_gpus(fabric) and not has_system:
        cause = f"is required; name the system whose kernel times these {fabric.accelerator_noun}s take"
        raise InputError(Problem(str(found.path), 0, "--system", cause))
    if not has_gpus(fabric) and (arguments.system or request.measurements or request.backend):
        cause = (
            "has no gpu nodes, so its own parameters price the step; leave out --system, --backend and --measurements"
        )
        raise InputError(Problem(str(found.path), 0, "", cause))
    return fabric, request


def _print_table(topology: str, step: "StepRun", times: "StepTimes") -> None:
    from aisim_gui.cli.times_table import print_times
    from aisim_gui.spec.core.units import format_time

    def row(name: str, count: str, bound: str, source: str, *times_ms: float | None) -> list[str]:
        return [name, count, *(format_time((time_ms or 0) * 1e6, 4) for time_ms in times_ms), bound, source]

    title = f"{step.title} on {topology}" + f", priced from {step.priced_on}" * (not step.is_on_die)
    print("; ".join(filter(None, (title, step.remark))))
    for warning in step.warnings:
        print(f"Warning: {warning}")
    if step.is_on_die:
        own, whole = step.four_times(times)
        timed = [(operator.name, operator.count, each) for operator, each in zip(step.operators, own, strict=True)]
        print_times(timed, "whole step", whole)
        return
    rows = [
        row(each.name, f"{each.count:,}", each.bound, each.source, each.sol_ms, each.table_ms, simulated_ms)
        for each, simulated_ms in zip(step.operators, times.operators_ms, strict=True)
    ]
    totals_ms = (sum(getattr(operator, key) for operator in step.operators) for key in ("sol_ms", "table_ms"))
    rows.append(row("whole step", "", "", "", *totals_ms, times.total_ms))
    print_table(["operator", "runs", "SOL", "table", "simulated", "bound by", "table's source"], rows, "<>>>><<")
    if (ends_ms := step.table_range_ms) and ends_ms[0] < ends_ms[1]:
        print(f"The table's total is likely {' to '.join(format_time(end_ms * 1e6) for end_ms in ends_ms)}")
