"""`aisim compare`: running several workloads on several designs, to choose one."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from aisim_gui.cli.output import print_json, print_table
from aisim_gui.cli.progress import ProgressLine
from aisim_gui.cli.run_inputs import (
    add_calibration_arguments,
    add_engine_argument,
    add_replay_arguments,
    add_topology_arguments,
    check_replay_flags,
    identify_chip,
    noting,
    options_of,
    take_workload_changes,
)
from aisim_gui.spec.core.errors import InputError, Problem, printable

if TYPE_CHECKING:
    from aisim_gui.design.loading import InputFile
    from aisim_gui.experiments.designs.table import DesignTable
    from aisim_gui.spec.workload.changes import WorkloadChange
    from aisim_gui.study.runs.table_store import Designs, TableStore, Workloads


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    compare = commands.add_parser(
        "compare", help="run each workload on each design, and set the times beside the costs"
    )
    add_topology_arguments(compare, several=True)
    add_calibration_arguments(compare)
    compare.add_argument(
        "--workload",
        action="append",
        default=[],
        metavar="WORKLOAD",
        help="a workload in YAML or CSV, a trace, or a bundled name; may be repeated (default: a study's own)",
    )
    add_replay_arguments(compare)
    add_engine_argument(compare)
    compare.add_argument(
        "--jobs", type=int, metavar="N", help="the number of processes (default: one for each available core)"
    )
    form = compare.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object")
    form.add_argument("--csv", action="store_true", help="print a row for each run, with its design's cost")
    compare.set_defaults(handler=_compare)


def _compare(arguments: argparse.Namespace) -> int:
    from aisim_gui.experiments.designs.wording import conclusion
    from aisim_gui.study.runs.table_store import TableStore

    store, changes = TableStore(), take_workload_changes(arguments)
    with noting() as notes, ProgressLine() as line, TemporaryDirectory(prefix="aisim-") as folder:
        designs, workloads = _read_inputs(arguments, changes, store, Path(folder), notes, line)
        workloads = reduce(_with_change, changes, workloads)
        line.begin(f"Running {len(designs) * len(workloads):,} runs")
        store.changed.connect(lambda: line.advance(store.progress))
        table = store.finish(designs, workloads, arguments.jobs)
    failures = [f"{workload} on {design}: {error}" for (design, workload), error in table.failures.items()]
    if len(failures) == table.size:
        raise InputError(*(Problem("", 0, "", failure) for failure in failures))
    if arguments.json:
        print_json({"conclusion": conclusion(table), "workloads": table.workloads, "designs": table.as_json()})
    elif arguments.csv:
        _print_csv(table)
    else:
        print(f"{printable(conclusion(table))}\n")
        _print_tables(table)
    for failure in failures:
        print(printable(failure), file=sys.stderr)
    return int(bool(failures))


def _read_inputs(
    arguments: argparse.Namespace,
    changes: "list[WorkloadChange]",
    store: "TableStore",
    folder: Path,
    notes: list[str],
    line: ProgressLine,
) -> "tuple[Designs, Workloads]":
    from aisim_gui.design.replay.source import most_ranks, profile_source_of
    from aisim_gui.formats.readers import is_study

    if not (studies := list(filter(is_study, arguments.topology))):
        if not arguments.workload:
            raise InputError(Problem("", 0, "--workload", "is needed, to say what runs on the designs"))
        files = [identify_chip(file, arguments, line) for file in arguments.topology]
        workloads = _read_workloads(arguments, notes, line)
        profiles = [source.profile for source in map(profile_source_of, workloads.values()) if source]
        gpus = max(most_ranks(profiles, changes), *(workload.gpus or 0 for workload in workloads.values()))
        return _built_designs(files, arguments, notes, gpus), workloads
    if len(arguments.topology) > 1:
        raise InputError(Problem(studies[0], 0, "", "is a whole study, so give it alone"))
    line.begin(f"Reading {Path(studies[0]).name}")
    designs, workloads = _read_study(arguments, store, folder)
    return designs, _read_workloads(arguments, notes, line) if arguments.workload else workloads


def _read_study(arguments: argparse.Namespace, store: "TableStore", folder: Path) -> "tuple[Designs, Workloads]":
    """Read a study's designs and workloads, and give its saved cells to `store`."""
    from aisim_gui.study.storage.reader import read_study

    path = arguments.topology[0]
    for option in ("gpus", "assume", "calibration", "datasheet", *("closed_loop",) * (not arguments.workload)):
        if getattr(arguments, option) not in (None, False, []):
            cause = "is already set by the study; leave it out"
            raise InputError(Problem(path, 0, f"--{option.replace('_', '-')}", cause))
    store.restore(study := read_study(Path(path), folder))
    designs, workloads = study.designs_and_workloads
    if arguments.engine:
        designs = {name: design.with_engine(arguments.engine) for name, design in designs.items()}
    if arguments.set:
        designs = {name: design.with_overrides(*arguments.set) for name, design in designs.items()}
        for design in designs.values():
            design.options.topology_of(design.parse())
    return designs, workloads


def _built_designs(files: "list[InputFile]", arguments: argparse.Namespace, notes: list[str], ranks: int) -> "Designs":
    """Build and check each design. `--gpus` applies to the systems among them, which otherwise get at least `ranks`."""
    from aisim_gui.design.design import Design
    from aisim_gui.design.notes import chip_notes

    designs, titles = [], []
    for found in files:
        options = options_of(arguments)
        if found.kind != "system" and any(each.kind == "system" for each in files):
            options = replace(options, gpus=None)
        try:
            options = options.sized_for(found, ranks)
            titles.append(options.topology_of(found).name)
        except InputError as error:  # a problem with --set must say which design has it
            raise InputError(*(_naming(found.path, problem) for problem in error.problems)) from None
        notes += chip_notes(found, options)
        designs.append(Design(found.path, found.content, options))
    return dict(zip(distinct_names(titles, [found.path for found in files]), designs, strict=True))


def _naming(path: Path, problem: Problem) -> Problem:
    return replace(problem, file=f"{path}: {problem.file}") if problem.file.startswith("--") else problem


def _read_workloads(arguments: argparse.Namespace, notes: list[str], line: ProgressLine) -> "Workloads":
    from aisim_gui.design.loading import identify_workload
    from aisim_gui.design.notes import workload_notes
    from aisim_gui.llm.file_workload import read_workload_of

    files, workloads = [], []
    for file in arguments.workload:
        line.begin(f"Reading {Path(file).name}")
        files.append(identify_workload(file, progress=line.advance))
    if arguments.closed_loop and not any(found.capture for found in files):
        raise InputError(Problem("", 0, "--closed-loop", "replays a NoC trace, and no workload is one; leave it out"))
    for found in files:
        line.begin(f"Reading {found.path.name}")
        workloads.append(read_workload_of(found, None, None, arguments.closed_loop, line.advance))
        notes += workload_notes(workloads[-1])
    check_replay_flags(arguments, any(found.profile for found in files))
    paths = [Path(each.name) if found.profile else found.path for each, found in zip(workloads, files, strict=True)]
    names = distinct_names([each.name for each in workloads], paths)
    return dict(zip(names, workloads, strict=True))


def _with_change(workloads: "Workloads", change: "WorkloadChange") -> "Workloads":
    """Change the workloads that have such an entry. If none has, the first workload words the error."""
    names = [name for name, workload in workloads.items() if change.applies_to(workload.entries)] or list(workloads)
    return {name: workload.setting(change) if name in names else workload for name, workload in workloads.items()}


def distinct_names(titles: Sequence[str], paths: Sequence[Path]) -> list[str]:
    """Name each file by its title. Where titles clash, use the file's name, then its folder too, and then a number."""
    names = list(titles)
    for others in ([path.stem for path in paths], [f"{path.absolute().parent.name}/{path.stem}" for path in paths]):
        differ = [len({other for each, other in zip(names, others, strict=True) if each == name}) > 1 for name in names]
        names = [other if helps else name for name, other, helps in zip(names, others, differ, strict=True)]
    unique: list[str] = []
    for name in names:
        numbered = (f"{name} {number}" for number in range(2, 2 * len(names) + 2))
        unique.append(next(each for each in numbered if each not in (*unique, *names)) if name in unique else name)
    return unique


def _print_csv(table: "DesignTable") -> None:
    from aisim_gui.experiments.designs.table import CSV_COLUMNS
    from aisim_gui.study.exports.tables import rows_as_csv

    print(rows_as_csv(CSV_COLUMNS, table.csv_rows()).decode(), end="")


def _print_tables(table: "DesignTable") -> None:
    """Print the times beside the costs, and then what bounds each run."""
    from aisim_gui.experiments.designs.wording import RUN_HEADINGS, run_rows, summary

    headings, rows, key = summary(table, "*")
    print_table(headings, rows, "<" + ">" * (len(headings) - 1))
    print(f"{key}\n" if key else "")
    print_table(RUN_HEADINGS, list(run_rows(table)), "<<>>>><")
