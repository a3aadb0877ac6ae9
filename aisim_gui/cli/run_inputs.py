"""The arguments that several commands share for a chip and a workload, and the functions that read those files."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.cli.progress import ProgressLine
from aisim_gui.spec.core.errors import InputError, Problem, printable
from aisim_gui.spec.workload.replay_keys import MAX_SCALE, replay_changes

if TYPE_CHECKING:
    from aisim_gui.design.design import Design
    from aisim_gui.design.loading import InputFile
    from aisim_gui.design.options import Options
    from aisim_gui.spec.topology.topology import Topology
    from aisim_gui.spec.workload.changes import WorkloadChange
    from aisim_gui.spec.workload.workload import Workload


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add_topology_arguments(parser)
    add_calibration_arguments(parser)
    parser.add_argument(
        "workload",
        metavar="WORKLOAD",
        help="a workload in YAML or CSV, a NoC trace, a profiler trace (a file or a folder), or a bundled name",
    )
    add_replay_arguments(parser)
    add_engine_argument(parser)


def add_engine_argument(parser: argparse.ArgumentParser) -> None:
    explanation = (
        "simulate fluid flows, or packets with buffers and VCs (default: the topology's choice, or else flows)"
    )
    parser.add_argument("--engine", choices=("flows", "packets"), help=explanation)


def add_assume_argument(parser: argparse.ArgumentParser) -> None:
    def correction(text: str) -> tuple[str, str]:
        name, equals, value = text.partition("=")
        if not equals:
            raise argparse.ArgumentTypeError("expected NAME=VALUE; `aisim check FILE` lists the names")
        return name, value

    explanation = (
        "replace a value that aisim assumed for another tool's file (`aisim check` lists them); may be repeated"
    )
    parser.add_argument(
        "--assume", action="append", default=[], type=correction, metavar="NAME=VALUE", help=explanation
    )


def add_replay_arguments(parser: argparse.ArgumentParser) -> None:
    explanation = (
        "in a NoC trace, time each event from the previous barrier's simulated end (default: use recorded times)"
    )
    parser.add_argument("--closed-loop", action="store_true", help=explanation)
    explanation = "in a profiler trace, keep every recorded duration (default: time the job on this topology)"
    parser.add_argument("--recorded", action="store_true", help=explanation)
    explanation = "in a profiler trace, multiply the time of each compute kernel by X"
    parser.add_argument("--kernel-scale", type=_scale, metavar="X", help=explanation)


def _scale(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= MAX_SCALE:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number from 0 to {MAX_SCALE:,}, such as 0.5")


def _replay_changes(arguments: argparse.Namespace) -> dict[str, str]:
    return replay_changes(getattr(arguments, "recorded", False), getattr(arguments, "kernel_scale", None))


def check_replay_flags(arguments: argparse.Namespace, has_trace: bool) -> None:
    if not has_trace and (key := next(iter(_replay_changes(arguments)), None)):
        cause = "is for a PyTorch or Chakra trace, and no workload is one; leave it out"
        raise InputError(Problem("", 0, f"--{key.replace('_', '-')}", cause))


def add_topology_arguments(parser: argparse.ArgumentParser, several: bool = False) -> None:
    explanation = "a topology or system file, or a bundled name" + "; or one study, for its designs" * several
    parser.add_argument("topology", nargs="+" if several else None, metavar="TOPOLOGY", help=explanation)
    parser.add_argument(
        "--gpus",
        type=int,
        metavar="N",
        help="the number of GPUs, for a system (default: one rack, or one node if the system has no racks; "
        "more if the workload needs them)",
    )
    parser.add_argument(
        "--inside",
        metavar="GPU",
        help="use the die of this GPU in place of TOPOLOGY, or with '*' of the first; --set then changes the die",
    )
    add_assume_argument(parser)
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="GLOB:key=value",
        help="set a parameter of the nodes that match GLOB, or of the links if GLOB contains '->'; "
        "workload:ID:key=value sets a key of the workload's entries; may be repeated",
    )


def add_calibration_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--calibration",
        type=Path,
        metavar="FILE",
        help="time collectives with the parameters in this file, from `aisim calibrate`",
    )
    source.add_argument(
        "--datasheet",
        action="store_true",
        help="time collectives from the links' rates and latencies alone, with no calibration",
    )


def enter_die(arguments: argparse.Namespace) -> None:
    """Replace each TOPOLOGY with the die that `--inside` picks. `--gpus` and `--assume` are spent on finding it."""
    from aisim_gui.design.dies import die_of_node
    from aisim_gui.design.loading import identify

    def die_in(file: str) -> str:
        found = identify(file, assume=dict(arguments.assume), chip=True)
        return str(die_of_node(found.topology(arguments.gpus, collectives=()), found.path, arguments.inside))

    given = arguments.topology
    arguments.topology = die_in(given) if isinstance(given, str) else list(map(die_in, given))
    arguments.gpus, arguments.assume = None, []


def options_of(arguments: argparse.Namespace) -> "Options":
    from aisim_gui.design.options import Options

    calibrations = (arguments.calibration,) if arguments.calibration else ()
    changes, assume, engine = tuple(arguments.set), dict(arguments.assume), getattr(arguments, "engine", None)
    return Options(arguments.gpus, changes, assume, calibrations, arguments.datasheet, engine=engine)


def take_workload_changes(arguments: argparse.Namespace) -> "list[WorkloadChange]":
    """Remove the `--set` changes of the workload from the arguments, and return them. The chip's changes remain."""
    from aisim_gui.spec.workload.changes import split_changes

    arguments.set, of_workload = split_changes([*_replay_changes(arguments).values(), *arguments.set])
    return of_workload


@contextmanager
def noting() -> Iterator[list[str]]:
    """Collect notes and print them to standard error on exit, so that they do not mix with the progress line."""
    notes: list[str] = []
    try:
        yield notes
    finally:
        for note in notes:
            print(printable(note), file=sys.stderr)


def identify_chip(file: str, arguments: argparse.Namespace, line: ProgressLine) -> "InputFile":
    from aisim_gui.design.loading import identify

    line.begin(f"Reading {Path(file).name}")
    found = identify(file, assume=dict(arguments.assume), chip=True)
    found.require_chip()
    return found


def read_chip(
    arguments: argparse.Namespace, notes: list[str], line: ProgressLine, ranks: int = 0
) -> "tuple[Design, Topology]":
    """Read TOPOLOGY. Without `--gpus`, a system gets at least `ranks` GPUs."""
    return _built(identify_chip(arguments.topology, arguments, line), arguments, notes, ranks)


def _built(
    found: "InputFile", arguments: argparse.Namespace, notes: list[str], ranks: int
) -> "tuple[Design, Topology]":
    from aisim_gui.design.design import Design
    from aisim_gui.design.notes import chip_notes

    options = options_of(arguments).sized_for(found, ranks)
    topology = options.topology_of(found)
    notes += chip_notes(found, options)
    return Design(found.path, found.content, options), topology


def read_inputs(
    arguments: argparse.Namespace, notes: list[str], line: ProgressLine, varied: "Sequence[WorkloadChange]" = ()
) -> "tuple[Design, Topology, Workload]":
    """Read TOPOLOGY and WORKLOAD.

    A system is sized for the workload's `gpus`, or for a traced job under `--set` and under each `varied` change.
    """
    from aisim_gui.design.loading import identify_workload
    from aisim_gui.design.notes import workload_notes
    from aisim_gui.design.replay.source import most_ranks
    from aisim_gui.design.workload_source import FileSource, fits, fitted
    from aisim_gui.llm.file_workload import read_workload_of, workload_of_file

    changes = take_workload_changes(arguments)
    chip_file = identify_chip(arguments.topology, arguments, line)
    line.begin(f"Reading {Path(arguments.workload).name}")
    found = identify_workload(arguments.workload, progress=line.advance)
    # A trace's workload depends on the chip, so it is built after the chip.
    plain = None if found.profile or found.capture else found.workload(progress=line.advance)
    gpus = (plain.gpus or 0) if plain is not None else most_ranks([found.profile], [*changes, *varied])
    design, topology = _built(chip_file, arguments, notes, gpus)
    if arguments.closed_loop and not found.capture:
        raise InputError(
            Problem(str(found.path), 0, "--closed-loop", "replays a NoC trace, and this is not one; leave it out")
        )
    workload: Workload = (
        read_workload_of(found, topology, design, arguments.closed_loop, line.advance)
        if plain is None
        else workload_of_file(plain, FileSource(found.path, found.content, None, False), design)
    )
    check_replay_flags(arguments, found.profile is not None)
    if not fits(workload, design):
        from aisim_gui.design.chip import Chip

        workload = fitted(workload, Chip(topology, design.parse(), design.options))
    notes += workload_notes(workload)
    return design, topology, workload.with_changes(changes)
