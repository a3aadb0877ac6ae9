"""`aisim calibrate`: fits the parameters of collectives to a system's NCCL table, or to nccl-tests logs."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.cli.output import print_json, print_table
from aisim_gui.cli.run_inputs import add_assume_argument, noting

if TYPE_CHECKING:
    from aisim_gui.design.loading import InputFile
    from aisim_gui.formats.nccl_log import NcclLog
    from aisim_gui.spec.topology.calibration import CalibrationOptions


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("calibrate", help="fit the bandwidth and latency of collectives to measured times")
    parser.add_argument("topology", metavar="TOPOLOGY", help="the system or topology that was measured")
    parser.add_argument(
        "logs", nargs="*", metavar="LOG", help="a file of nccl-tests output (default: the system's NCCL table)"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="save the fitted parameters in this file, for use with --calibration",
    )
    parser.add_argument(
        "--collective",
        metavar="TYPE",
        help="the collective that the logs measured, such as all_reduce, if they do not say",
    )
    parser.add_argument("--ranks", type=int, metavar="N", help="the number of ranks in the logs, if they do not say")
    parser.add_argument(
        "--algorithm", metavar="NAME", help="the algorithm to fit (default: ring, or direct for alltoall)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_assume_argument(parser)
    parser.set_defaults(handler=_calibrate)


def _calibrate(arguments: argparse.Namespace) -> int:
    from dataclasses import replace
    from statistics import fmean

    from aisim_gui.design.loading import identify
    from aisim_gui.design.notes import chip_notes
    from aisim_gui.design.options import Options
    from aisim_gui.engine.collective_fit import LARGE_BYTES, calibrate
    from aisim_gui.experiments.collective_curves import relative_errors
    from aisim_gui.spec.core.units import format_bandwidth, format_time
    from aisim_gui.spec.core.validation import validate
    from aisim_gui.spec.files.documents import dump_yaml
    from aisim_gui.spec.files.writing import refuse_to_replace, write_text
    from aisim_gui.spec.topology.calibration import CalibrationOptions
    from aisim_gui.spec.topology.topology import plain_data, with_format
    from aisim_gui.spec.workload.requests import as_record

    flags = {key: getattr(arguments, key) for key in CalibrationOptions.model_fields}
    options = validate(CalibrationOptions, as_record(flags, "aisim calibrate"))
    found = identify(arguments.topology, assume=dict(arguments.assume), chip=True)
    with noting() as notes:
        notes += chip_notes(found, Options())
    sweeps = _read_logs(arguments.logs, options) if arguments.logs else _logs_from_table(found, options)
    fitted, rows = [], []
    for sweep in sweeps:
        topology = found.topology(sweep.ranks if found.kind == "system" else None)
        fit = calibrate(topology, sweep.collective, sweep.ranks, sweep.rows, sweep.file, options.algorithm)
        errors = relative_errors(
            replace(topology, collectives=fit.calibrations), sweep.collective, sweep.ranks, sweep.rows
        )
        large = [abs(error) for error, row in zip(errors, sweep.rows, strict=True) if row.nbytes >= LARGE_BYTES]
        start = f"{sweep.file}: {sweep.collective} on {sweep.ranks} ranks"
        if not large:
            print(f"{start} stops short of 64 MiB, so its bandwidth is uncertain", file=sys.stderr)
        elif fit.capped:
            print(f"{start} is faster than the links of {topology.name} allow; their rate is used", file=sys.stderr)
        fitted += [plain_data(each) for each in fit.calibrations]
        bandwidths = ", ".join(format_bandwidth(each.usable_bw_gbs) for each in fit.calibrations)
        latencies = ", ".join(format_time(each.step_latency_ns) for each in fit.calibrations)
        mean_errors = [f"{fmean(map(abs, errors)):.1%}", f"{fmean(large):.1%}" if large else ""]
        rows.append(
            [sweep.collective, str(sweep.ranks), fit.calibrations[0].algorithm, bandwidths, latencies, *mean_errors]
        )
    sources = ", ".join(dict.fromkeys(Path(sweep.file).name for sweep in sweeps))
    result = {"description": f"{found.path.stem}, fitted to {sources} by aisim calibrate", "collectives": fitted}
    if arguments.output:
        refuse_to_replace(arguments.output, found.path, *(sweep.file for sweep in sweeps), *arguments.logs)
        write_text(arguments.output, dump_yaml(with_format(result)))
    if arguments.json:
        print_json(dict(result))
    else:
        header = ["type", "ranks", "algorithm", "usable bandwidth", "step latency", "error of fit", "from 64 MiB"]
        print_table(header, rows, "<><<<>>")
    return 0


def _read_logs(paths: list[str], options: "CalibrationOptions") -> list["NcclLog"]:
    """Read the logs, and merge those that have the same collective and rank count."""
    from dataclasses import replace

    from aisim_gui.formats.nccl_log import load_nccl_log

    logs: dict[tuple[str, int], NcclLog] = {}
    for path in paths:
        log = load_nccl_log(path, options.collective, options.ranks)
        earlier = logs.get((log.collective, log.ranks))
        logs[log.collective, log.ranks] = replace(earlier, rows=earlier.rows + log.rows) if earlier else log
    return list(logs.values())


def _logs_from_table(found: "InputFile", options: "CalibrationOptions") -> list["NcclLog"]:
    from aisim_gui.experiments.collective_curves import table_sweeps
    from aisim_gui.formats.nccl_log import NcclLog
    from aisim_gui.operators.tables.catalog import COLLECTIVES_TABLE, find_tables
    from aisim_gui.spec.core.errors import InputError, Problem
    from aisim_gui.spec.system import load_system

    system = load_system(found.path) if found.kind == "system" else None
    sweeps = [
        NcclLog(str(find_tables(system)[COLLECTIVES_TABLE].path), collective, ranks, rows)
        for (collective, ranks), rows in (table_sweeps(system) if system else {}).items()
        if system and ranks > 1 and options.collective in (None, collective) and options.ranks in (None, ranks)
    ]
    if not sweeps:
        raise InputError(Problem(str(found.path), 0, "LOG", "has no NCCL table with such rows; name an nccl-tests log"))
    return sweeps
