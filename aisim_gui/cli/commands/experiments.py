"""`aisim sweep` and `aisim export`: running a workload at many parameter values, and saving a run."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.cli.output import print_json, print_table
from aisim_gui.cli.progress import ProgressLine
from aisim_gui.cli.run_inputs import add_run_arguments, noting, read_inputs
from aisim_gui.spec.core.errors import InputError, Problem

if TYPE_CHECKING:
    from aisim_gui.experiments.sweeps.sweep import Point, Sweep


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    sweep = commands.add_parser("sweep", help="run a workload once for each value of one or more parameters")
    add_run_arguments(sweep)
    sweep.add_argument(
        "--vary",
        action="append",
        required=True,
        metavar="GLOB:key=v1,v2,…",
        help="a parameter of the chip or a key of the workload (as in --set), and its values; "
        "repeat to run every combination, the last varying fastest",
    )
    where = sweep.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", type=int, metavar="N", help="the number of processes (default: one for each available core)"
    )
    where.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on the Dask cluster whose scheduler is at this address"
    )
    sweep.add_argument(
        "--resume",
        type=Path,
        metavar="FILE",
        help="record finished points in this file, and skip any that it already has",
    )
    sweep.add_argument("--json", action="store_true", help="print one JSON object")
    sweep.set_defaults(handler=_sweep)

    export = commands.add_parser("export", help="save a run as a Perfetto trace, CSV, Parquet or an HTML report")
    add_run_arguments(export)
    export.add_argument(
        "--advice",
        action="store_true",
        help="add advice to an HTML report, by running again with each main bottleneck relieved",
    )
    export.add_argument(
        "--links", action="store_true", help="give a CSV or Parquet table a row for each link, with its traffic"
    )
    export.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help="the file to write; its suffix chooses the format: .json (Perfetto), .csv, .parquet or .html",
    )
    export.add_argument("--json", action="store_true", help="print one JSON object with the path of the saved file")
    export.set_defaults(handler=_export)


def _sweep(arguments: argparse.Namespace) -> int:
    from aisim_gui.design.revision import Revision
    from aisim_gui.experiments.sweeps.journal import keep_journal
    from aisim_gui.experiments.sweeps.sweep import Axis, Sweep, sweep_input_for
    from aisim_gui.spec.workload.changes import split_changes
    from aisim_gui.study.pools.choice import pool_for

    axes = list(map(Axis.parse, arguments.vary))
    varied = split_changes(f"{axis.parameter}={value}" for axis in axes for value in axis.values)[1]
    with noting() as notes, ProgressLine() as line:
        design, _, workload = read_inputs(arguments, notes, line, varied)
        sweep = Sweep(Revision(design, workload), axes)
        sweep_input = sweep_input_for(sweep.revision, axes)
        if arguments.resume:
            keep_journal(sweep, sweep_input, arguments.resume)
        line.begin(f"Running {sweep.size:,} points")
        sweep.changed.connect(lambda: line.advance(sweep.done / sweep.size))
        points = sweep.finish(pool_for(sweep_input, sweep.size - sweep.done, arguments.jobs, arguments.scheduler))
    failed = [point for point in points if point.error]
    if len(failed) == len(points):
        raise InputError(Problem(arguments.workload, 0, "", f"no point could run: {failed[0].error}"))
    if arguments.json:
        print_json({"vary": list(map(str, axes)), "points": [point.as_json() for point in points]})
    else:
        _print_points(sweep, points)
    for point in failed:
        if point.error != sweep.failure:
            print(f"{' '.join(point.set)}: {point.error}", file=sys.stderr)
    if sweep.failure:
        print(f"stopped after {sweep.done:,} of {sweep.size:,} points: {sweep.failure}", file=sys.stderr)
    return int(bool(failed))


def _print_points(sweep: "Sweep", points: "list[Point]") -> None:
    from aisim_gui.spec.core.units import format_time
    from aisim_gui.spec.topology.parameter_text import value_text

    has_energy = any(point.energy_pj is not None for point in points)
    rows = [
        [
            *(
                value_text(axis.parameter, change[len(axis.parameter) + 1 :])
                for axis, change in zip(sweep.axes, point.set, strict=True)
            ),
            *(
                "failed" if time_ns is None else format_time(time_ns, 4)
                for time_ns in (point.makespan_ns, point.mean_latency_ns)
            ),
            *[point.energy_text] * has_energy,
        ]
        for point in points
    ]
    headings = [*(axis.parameter for axis in sweep.axes), "makespan", "mean latency", *["energy"] * has_energy]
    print_table(headings, rows, ">" * len(headings))


def _export(arguments: argparse.Namespace) -> int:
    from aisim_gui.design.chip import Chip
    from aisim_gui.design.loading import InputFile
    from aisim_gui.experiments.advice.trials import advise
    from aisim_gui.experiments.run import run_workload
    from aisim_gui.spec.files.writing import refuse_to_replace
    from aisim_gui.study.exports import Findings, check_ending, export

    check_ending(arguments.output, arguments.links)
    refuse_to_replace(arguments.output, arguments.topology, arguments.workload, arguments.calibration)
    with noting() as notes, ProgressLine() as line:
        design, topology, workload = read_inputs(arguments, notes, line)
        line.begin("Running")
        chip = Chip(topology, InputFile("topology", design.path, content=design.content), design.options)
        advice = tuple(advise(chip, workload)) if arguments.advice else ()
        findings = Findings(workload.name, advice, warnings=tuple(notes))
        export(arguments.output, run_workload(chip, workload).result, findings, arguments.links)
    if arguments.json:
        print_json({"output": str(arguments.output)})
    return 0
