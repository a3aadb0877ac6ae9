"""The commands that read topologies and run workloads: check, expand, run and list."""

import argparse
import gc
from typing import Any

from aisim_gui.cli.output import print_json, print_table
from aisim_gui.cli.progress import ProgressLine
from aisim_gui.cli.run_inputs import (
    add_assume_argument,
    add_calibration_arguments,
    add_run_arguments,
    add_topology_arguments,
    noting,
    read_chip,
    read_inputs,
)
from aisim_gui.compiling import kernel_note, why_plain
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.gc_pause import collection_paused

_CSV_COLUMNS = ("id", "nbytes", "start_ns", "total_ns", "formula_ns")


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    check = commands.add_parser("check", help="check files and list their problems, without running them")
    check.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="any file that aisim opens; a workload is also checked against the topology listed before it",
    )
    check.add_argument(
        "--gpus", type=int, metavar="N", help="the number of GPUs, when a workload is checked against a system"
    )
    check.add_argument("--json", action="store_true", help="print one JSON object")
    add_assume_argument(check)
    check.set_defaults(handler=_check)

    expand = commands.add_parser(
        "expand", help="print a topology or system as flat nodes and links, or a model as layers"
    )
    add_topology_arguments(expand)
    add_calibration_arguments(expand)
    expand.add_argument("--json", action="store_true", help="print JSON instead of YAML")
    expand.set_defaults(handler=_expand)

    run = commands.add_parser("run", help="simulate a workload on a topology")
    add_run_arguments(run)
    form = run.add_mutually_exclusive_group()
    form.add_argument(
        "--json",
        action="store_true",
        help="print one JSON object, with each transaction's path and waits, and each link's traffic",
    )
    form.add_argument("--csv", action="store_true", help=f"print CSV with the columns {', '.join(_CSV_COLUMNS)}")
    run.add_argument(
        "--advice", action="store_true", help="find the best next change even for a long run, or for the JSON"
    )
    run.add_argument(
        "--links", action="store_true", help="list each link's traffic instead of the transactions, as a table or CSV"
    )
    run.set_defaults(handler=_run)

    names = commands.add_parser("list", help="show the bundled topologies, systems, workloads and models")
    names.add_argument("--json", action="store_true", help="print one JSON object")
    names.set_defaults(handler=_list)


def _check(arguments: argparse.Namespace) -> int:
    from dataclasses import asdict

    from aisim_gui.study.checking import check_files

    with ProgressLine() as line:
        line.begin("Checking")
        passed, problems = check_files(arguments.files, arguments.gpus, dict(arguments.assume), line.advance)
    if arguments.json:
        print_json({"passed": passed, "problems": [asdict(problem) for problem in problems]})
    else:
        for file, summary in passed.items():
            print(f"{file}: ok, {summary}")
    if problems:
        raise InputError(*problems)
    return 0


def _expand(arguments: argparse.Namespace) -> int:
    from aisim_gui.spec.files.documents import dump_yaml
    from aisim_gui.spec.topology.topology import with_format

    try:
        with noting() as notes, ProgressLine() as line:
            flat = read_chip(arguments, notes, line)[1].flat_form()
    except InputError:
        if (layers := _model_as_layers(arguments.topology)) is None:
            raise
        flat = layers
    if arguments.json:
        print_json(flat)
    else:
        print(dump_yaml(with_format(flat)), end="")
    return 0


def _model_as_layers(path_or_name: str) -> dict[str, Any] | None:
    """Return a model in the form of a model file, or None if the argument is not a model."""
    from aisim_gui.design.loading import identify
    from aisim_gui.spec.files.bundled import locate
    from aisim_gui.spec.model_config import load_model
    from aisim_gui.spec.models.model_file import model_document
    from aisim_gui.spec.models.modes import with_modes
    from aisim_gui.spec.quant_config import config_file

    try:
        path = config_file(locate(path_or_name, "model"))
        is_model = path.is_file() and identify(path).kind == "model"
    except InputError:
        return None
    return model_document(with_modes(load_model(path))) if is_model else None


@collection_paused(for_good=True)
def _run(arguments: argparse.Namespace) -> int:
    from aisim_gui.engine.simulation import Simulation
    from aisim_gui.fabric.graph import Fabric
    from aisim_gui.fabric.routing.router import Router
    from aisim_gui.spec.workload.demand import demand_of

    with noting() as notes, ProgressLine() as line:
        notes += [f"aisim: using the {kernel_note()}"] if why_plain() else []
        design, topology, workload = read_inputs(arguments, notes, line)
        fabric = Fabric(topology)
        gc.freeze()  # so that the collection below skips the inputs
        line.begin("Planning")
        # Loads are needed only to name the limiting resource, which the CSV and the list of links leave out.
        lists_links = arguments.links and not arguments.json
        needs_trace = lists_links or not arguments.csv
        simulation = Simulation(Router(fabric), with_loads=not (arguments.csv or lists_links), with_waits=needs_trace)
        simulation.add(demand := demand_of(workload, topology.nodes, memories=topology.memories), progress=line.advance)
        notes += filter(None, [simulation.warning()])
        line.begin("Running")
        simulation.finish(line.advance)
        if needs_trace:
            trace = simulation.trace()
        else:
            transactions = simulation.transactions()
    if not needs_trace:
        from aisim_gui.cli.transactions_csv import print_transactions

        print_transactions(transactions, _CSV_COLUMNS[1:])
        return 0
    # The engine's tables are as large as the analysis, and their cycles last while the collector is paused.
    del simulation
    gc.collect(0)
    # Imported here, since the CSV of the transactions needs none of it.
    from aisim_gui.analysis.result import Result
    from aisim_gui.cli import run_output
    from aisim_gui.cli.verdict_output import verdict_text
    from aisim_gui.experiments.advice.best_change import best_change_json, is_quick_to_advise
    from aisim_gui.experiments.run import run_verdict

    if lists_links:
        run_output.print_links(fabric, trace, arguments.csv)
        return 0
    result, advice = Result.of(fabric, trace, demand), None
    if arguments.advice or (not arguments.json and is_quick_to_advise(result)):
        from aisim_gui.design.chip import Chip
        from aisim_gui.experiments.advice.trials import advise

        with ProgressLine() as line:
            line.begin("Trying each change")
            advice = advise(Chip(topology, design.parse(), design.options), workload, result)
    verdict = run_verdict(result, workload)
    if arguments.json:
        run_output.print_as_json(fabric, trace, verdict.as_json(fabric.names) | best_change_json(advice), result.replay)
    elif result.replay:
        run_output.print_replay(result.replay, verdict_text(verdict, advice))
    else:
        run_output.print_as_table(fabric, trace, verdict_text(verdict, advice))
    return 0


def _list(arguments: argparse.Namespace) -> int:
    from aisim_gui.design.library import library

    items = library()
    if arguments.json:
        print_json(
            {"bundled": [{"kind": item.shelf, "name": item.name, "description": item.description} for item in items]}
        )
    else:
        print_table(
            ["kind", "name", "description"], [[item.shelf, item.name, item.description] for item in items], "<<<"
        )
    return 0
