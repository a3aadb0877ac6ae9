"""`aisim load`: latency against offered load, and where the network saturates."""

import argparse
from itertools import count
from typing import TYPE_CHECKING

from aisim_gui.cli.output import print_json, print_table
from aisim_gui.cli.progress import ProgressLine
from aisim_gui.cli.run_inputs import add_engine_argument, add_topology_arguments, noting, read_chip, read_inputs
from aisim_gui.spec.core.errors import printable
from aisim_gui.spec.core.gc_pause import collection_paused

if TYPE_CHECKING:
    from aisim_gui.experiments.load.load_test import LoadTest
    from aisim_gui.experiments.load.results import LoadCurve

_CSV_COLUMNS = ("rate", "accepted", "latency_ns", "p50_ns", "p99_ns", "overloaded")


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    load = commands.add_parser("load", help="measure latency against offered load, and find the saturation")
    add_topology_arguments(load)
    add_engine_argument(load)
    load.add_argument(
        "--traffic",
        metavar="NAME",
        help="a pattern such as uniform, memory, tornado or hotspot:NODE; a Noxim traffic table; or a workload "
        "(default: the chip's own pattern, or else uniform)",
    )
    load.add_argument(
        "--rates",
        type=_rates,
        metavar="R1,R2,…",
        help="run only these loads, as shares of a sender's link (default: search for the saturation)",
    )
    load.add_argument("--cycles", type=_cycles, metavar="N", help="the length of each run (default: to suit the chip)")
    load.add_argument("--jobs", type=int, metavar="N", help="the number of processes (default: one for each core)")
    form = load.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object")
    form.add_argument("--csv", action="store_true", help="print a CSV row for each rate")
    load.set_defaults(handler=_load, calibration=None, datasheet=False, closed_loop=False)


def _rates(text: str) -> list[float]:
    try:
        return [float(word.removesuffix("%")) / (100 if "%" in word else 1) for word in text.replace(",", " ").split()]
    except ValueError:
        raise argparse.ArgumentTypeError("expected shares of a link, such as 0.1,0.25 or 10%,25%") from None


def _cycles(text: str) -> int:
    from aisim_gui.spec.core.units import Quantity

    try:
        return int(Quantity(whole=True)(text))
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _load(arguments: argparse.Namespace) -> int:
    with noting() as notes, ProgressLine() as line:
        test = _read_test(arguments, notes, line)
        from aisim_gui.study.load_tests import run_load_test

        runs = count(2)
        line.begin("Run 1")
        curve = run_load_test(test, arguments.rates, arguments.jobs, lambda: line.begin(f"Run {next(runs)}"))
        notes += filter(None, [curve.warning])
    if arguments.json:
        print_json(curve.as_json())
    elif arguments.csv:
        for row in (_CSV_COLUMNS, *([getattr(point, key) for key in _CSV_COLUMNS] for point in curve.points)):
            print(*row, sep=",")
    else:
        _print_curve(curve)
    return 0


@collection_paused(for_good=True)
def _read_test(arguments: argparse.Namespace, notes: list[str], line: ProgressLine) -> "LoadTest":
    from aisim_gui.compiling import kernel_note, why_plain
    from aisim_gui.experiments.load.load_test import LoadTest
    from aisim_gui.experiments.load.traffic import Payloads
    from aisim_gui.study.load_tests import offered_by

    notes += [f"aisim: using the {kernel_note()}"] if why_plain() else []
    if (offered := offered_by(arguments.traffic) if arguments.traffic else None) or not arguments.traffic:
        topology = read_chip(arguments, notes, line)[1]
        return LoadTest(topology, topology.engine, offered, arguments.cycles)
    arguments.workload = arguments.traffic
    _, topology, workload = read_inputs(arguments, notes, line)
    return LoadTest(topology, topology.engine, Payloads.of_workload(topology, workload), arguments.cycles)


def _print_curve(curve: "LoadCurve") -> None:
    from aisim_gui.spec.core.units import format_time

    print(printable(f"{curve.traffic} traffic on {curve.engine}: {curve.summary}."), end="\n\n")
    rows = [
        [
            *(f"{share:.4g}" for share in (point.rate, point.accepted)),
            *map(format_time, (point.latency_ns, point.p50_ns, point.p99_ns)),
            "deadlock" if point.deadlock else "overloaded" * point.overloaded,
        ]
        for point in curve.points
    ]
    print_table(["rate", "accepted", "mean", "median", "p99", ""], rows, ">>>>><")
    if circle := next((point.deadlock for point in curve.points if point.deadlock), ()):
        print("", printable(f"The deadlock is on these links: {', '.join(circle)}"), sep="\n")
