"""`aisim collective`: times one collective at a range of sizes, as an nccl-tests program does."""

import argparse
import csv
import re
import sys
from pathlib import Path
from typing import Any

from aisim_gui.cli.output import print_json, print_table
from aisim_gui.cli.progress import ProgressLine
from aisim_gui.cli.run_inputs import add_calibration_arguments, add_topology_arguments, noting, read_chip

_NS_PER_US = 1e3


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("collective", help="print a collective's time, algbw and busbw against its size")
    add_topology_arguments(parser)
    add_calibration_arguments(parser)
    parser.add_argument(
        "collective", nargs="?", metavar="TYPE", help="such as all_gather (default: the log's, or else all_reduce)"
    )
    parser.add_argument("--log", type=Path, metavar="FILE", help="compare with this nccl-tests output, at its sizes")
    parser.add_argument(
        "--ranks", type=int, metavar="N", help="use the first N accelerators (default: the log's count, or else all)"
    )
    parser.add_argument("--algorithm", default="auto", metavar="NAME", help="such as ring (default: auto)")
    parser.add_argument("-b", "--minbytes", type=_size, metavar="SIZE", help="the smallest size (default: 1K)")
    parser.add_argument("-e", "--maxbytes", type=_size, metavar="SIZE", help="the largest size (default: 4G)")
    parser.add_argument(
        "-f", "--stepfactor", type=int, default=2, metavar="N", help="the ratio of each size to the last (default: 2)"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object")
    form.add_argument("--csv", action="store_true", help="print CSV, with a row for each size")
    parser.set_defaults(handler=_collective)


def _size(text: str) -> int:
    """Read a size. As in nccl-tests, a bare K, M or G is binary."""
    from aisim_gui.spec.core.units import PACKET_BYTES

    try:
        return int(PACKET_BYTES(re.sub(r"(?i)(?<=[\d ])[kmg]$", lambda unit: f"{unit[0].upper()}iB", text)))
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _collective(arguments: argparse.Namespace) -> int:
    from aisim_gui.experiments.collective_table import CurveRequest, collective_curve

    request = CurveRequest.checked(arguments.collective, arguments.ranks, arguments.algorithm, arguments.log)
    sizes = request.sizes(arguments.minbytes, arguments.maxbytes, arguments.stepfactor)
    with noting() as notes, ProgressLine() as line:
        topology = read_chip(arguments, notes, line, request.ranks or 0)[1]
        line.begin("Running")
        curve = collective_curve(topology, request, sizes, line.advance)
    if arguments.json:
        print_json(curve)
    elif arguments.csv:
        writer = csv.DictWriter(sys.stdout, list(curve["points"][0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(curve["points"])
    else:
        _print_as_table(curve)
    return 0


def _print_as_table(curve: dict[str, Any]) -> None:
    from statistics import fmean

    def cells(point: dict[str, Any], prefix: str) -> list[str]:
        values = point[f"{prefix}time_ns"] / _NS_PER_US, point[f"{prefix}algbw_gbs"], point[f"{prefix}busbw_gbs"]
        return [f"{value:.2f}" for value in values]

    points, has_log = curve["points"], "mean_error" in curve
    header = ["size (B)", "time (us)", "algbw (GB/s)", "busbw (GB/s)"]
    header += ["log time", "log algbw", "log busbw", "error"] * has_log
    rows = [
        [str(point["nbytes"]), *cells(point, "")]
        + ([*cells(point, "log_"), f"{point['error']:+z.1%}"] if has_log else [])
        + [point["algorithm"]]
        for point in points
    ]
    print(f"{curve['collective']} on {curve['ranks']:,} ranks, simulated\n")
    print_table([*header, "algorithm"], rows, ">" * len(header) + "<")
    print(f"\nAvg bus bandwidth: {fmean(point['busbw_gbs'] for point in points):.2f} GB/s")
    if has_log:
        print(f"Mean error against the log: {curve['mean_error']:.1%}")
