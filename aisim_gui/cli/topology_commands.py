"""The commands that read topologies and run workloads: check, expand, run and list."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.cli.output import print_json, print_table
from aisim_gui.cli.progress import ProgressLine
from aisim_gui.compiling import kernel_note, why_plain
from aisim_gui.spec.bulk import collection_paused

if TYPE_CHECKING:
    from aisim_gui.spec.topology import Topology
    from aisim_gui.spec.workload import Workload
    from aisim_gui.study.options import Options

_CSV_COLUMNS = ("id", "nbytes", "start_ns", "total_ns", "formula_ns")


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    check = commands.add_parser("check", help="list the problems in files")
    check.add_argument(
        "files", nargs="+", metavar="FILE", help="a workload is also checked against the topology before it"
    )
    check.add_argument("--gpus", type=int, metavar="N", help="the size of a system that a workload is checked against")
    check.add_argument("--json", action="store_true", help="print one JSON object")
    add_assume_argument(check)
    check.set_defaults(handler=_check)

    expand = commands.add_parser("expand", help="print a topology or system in the flat form")
    add_topology_arguments(expand)
    add_calibration_arguments(expand)
    expand.add_argument("--json", action="store_true", help="print JSON instead of YAML")
    expand.set_defaults(handler=_expand)

    run = commands.add_parser("run", help="simulate a workload on a topology")
    add_topology_arguments(run)
    add_calibration_arguments(run)
    run.add_argument("workload", metavar="WORKLOAD", help="a YAML or CSV file, a NoC trace, or a bundled name")
    add_closed_loop_argument(run)
    form = run.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object, with paths and waits")
    form.add_argument("--csv", action="store_true", help=f"print {', '.join(_CSV_COLUMNS)}")
    run.set_defaults(handler=_run)

    names = commands.add_parser("list", help="show the bundled topologies, systems, workloads and models")
    names.add_argument("--json", action="store_true", help="print one JSON object")
    names.set_defaults(handler=_list)


def add_assume_argument(parser: argparse.ArgumentParser) -> None:
    def correction(text: str) -> tuple[str, str]:
        name, equals, value = text.partition("=")
        if not equals:
            raise argparse.ArgumentTypeError("expected NAME=VALUE; `aisim check FILE` lists the names")
        return name, value

    explanation = "correct what is assumed for another tool's file; may be repeated"
    parser.add_argument(
        "--assume", action="append", default=[], type=correction, metavar="NAME=VALUE", help=explanation
    )


def add_closed_loop_argument(parser: argparse.ArgumentParser) -> None:
    explanation = "in a NoC trace, move later events by each barrier's simulated end (default: recorded times)"
    parser.add_argument("--closed-loop", action="store_true", help=explanation)


def add_topology_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("topology", metavar="TOPOLOGY", help="a topology or system file, or a bundled name")
    parser.add_argument("--gpus", type=int, metavar="N", help="the size of a system (default: one rack, else one node)")
    add_assume_argument(parser)
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="GLOB:key=value",
        help="change a figure of the matching nodes, or links if GLOB holds '->'; may be repeated",
    )


def add_calibration_arguments(parser: argparse.ArgumentParser) -> None:
    figures = parser.add_mutually_exclusive_group()
    figures.add_argument("--calibration", type=Path, metavar="FILE", help="figures that `aisim calibrate` wrote")
    figures.add_argument("--datasheet", action="store_true", help="run collectives without any measured figures")


def options_of(arguments: argparse.Namespace) -> "Options":
    from aisim_gui.study.options import Options

    calibrations = (arguments.calibration,) if arguments.calibration else ()
    return Options(arguments.gpus, tuple(arguments.set), dict(arguments.assume), calibrations, arguments.datasheet)


@contextmanager
def _noting(notes: list[str]) -> Iterator[None]:
    """Prints them at the end, where they cannot run into a line of progress."""
    try:
        yield
    finally:
        for note in notes:
            print(note, file=sys.stderr)


def _topology(arguments: argparse.Namespace, notes: list[str]) -> "Topology":
    from aisim_gui.study.loading import identify

    found = identify(arguments.topology, assume=dict(arguments.assume), chip=True)
    topology = options_of(arguments).topology_of(found)
    if guesses := [each for each in (found.imported.assumptions if found.imported else ()) if not each.corrected]:
        listed = ", ".join(f"{guess.name}={guess.value}" for guess in guesses)
        notes.append(f"{found.path.name}: assuming {listed} (correct with --assume)")
    return topology


def _workload(
    arguments: argparse.Namespace, topology: "Topology", notes: list[str], progress: Callable[[float], None]
) -> "Workload":
    from aisim_gui.spec.errors import InputError, Problem
    from aisim_gui.study.loading import identify_workload

    found = identify_workload(arguments.workload)
    if arguments.closed_loop and not found.capture:
        raise InputError(Problem(str(found.path), 0, "--closed-loop", "replays a NoC trace, and this is not one"))
    notes += [f"{found.path.name}: {note}" for note in found.capture.notes] if found.capture else []
    return found.workload(topology, arguments.closed_loop, progress)


def _check(arguments: argparse.Namespace) -> int:
    from dataclasses import asdict

    from aisim_gui.spec.errors import InputError
    from aisim_gui.study.checking import check_files

    with ProgressLine() as line:
        line.begin("Checking")
        passed, problems = check_files(arguments.files, arguments.gpus, dict(arguments.assume))
    if arguments.json:
        print_json({"passed": passed, "problems": [asdict(problem) for problem in problems]})
    else:
        for file, summary in passed.items():
            print(f"{file}: ok, {summary}")
    if problems:
        raise InputError(*problems)
    return 0


def _expand(arguments: argparse.Namespace) -> int:
    from aisim_gui.spec.documents import dump_yaml
    from aisim_gui.spec.topology import with_format

    notes: list[str] = []
    with _noting(notes), ProgressLine() as line:
        line.begin(f"Reading {Path(arguments.topology).name}")
        flat = _topology(arguments, notes).flat_form()
    if arguments.json:
        print_json(flat)
    else:
        print(dump_yaml(with_format(flat)), end="")
    return 0


@collection_paused(for_good=True)
def _run(arguments: argparse.Namespace) -> int:
    from aisim_gui.cli import run_output
    from aisim_gui.fabric.graph import Fabric
    from aisim_gui.fabric.routing import Router
    from aisim_gui.study.running import prepare

    notes = [f"aisim: using the {kernel_note()}"] if why_plain() else []
    with _noting(notes), ProgressLine() as line:
        line.begin(f"Reading {Path(arguments.topology).name}")
        fabric = Fabric(_topology(arguments, notes))
        line.begin(f"Reading {Path(arguments.workload).name}")
        workload = _workload(arguments, fabric.topology, notes, line.advance)
        line.begin("Planning")
        simulation = prepare(Router(fabric), workload, with_loads=False)
        line.begin("Running")
        trace = simulation.run(line.advance)
    if arguments.json:
        run_output.print_as_json(fabric, trace)
    elif arguments.csv:
        run_output.print_as_csv(trace, _CSV_COLUMNS)
    else:
        run_output.print_as_table(fabric, trace)
    return 0


def _list(arguments: argparse.Namespace) -> int:
    from aisim_gui.study.library import library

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
