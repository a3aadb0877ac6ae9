"""The commands for compute kernels that run on this machine's CPU or GPU: verify, ledger, dispatch and execute."""

import argparse
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.cli.output import print_json, print_table
from aisim_gui.cli.progress import ProgressLine
from aisim_gui.cli.run_inputs import add_run_arguments, noting, read_inputs
from aisim_gui.spec.core.errors import InputError, Problem

if TYPE_CHECKING:
    from aisim_gui.kernels.dispatch import DispatchReport
    from aisim_gui.kernels.ledger import ClaimRecord

_DTYPES = ("float32", "float16", "bfloat16", "float8_e4m3fn")
_MAX_ELEMENTS = 2**24


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    verify = commands.add_parser(
        "verify", help="check the numerical accuracy of the compute kernels, and record it in the ledger"
    )
    verify.add_argument(
        "--op",
        action="append",
        default=[],
        metavar="NAME",
        help="the operator to check: matmul, rms_norm, softmax or rope (default: all); may be repeated",
    )
    verify.add_argument(
        "--backend",
        action="append",
        default=[],
        choices=("cpu", "wgpu"),
        help="where to run the kernels (default: every available backend that supports the type); may be repeated",
    )
    verify.add_argument(
        "--dtype", choices=_DTYPES, default=_DTYPES[0], help=f"the data type of the inputs (default: {_DTYPES[0]})"
    )
    for name in ("absolute", "relative"):
        verify.add_argument(
            f"--max-{name}", type=_error_limit, metavar="X", help=f"the largest {name} error that passes"
        )
    ledger = commands.add_parser("ledger", help="show the ledger of accuracy results that `aisim verify` recorded")
    for parser in (verify, ledger):
        parser.add_argument(
            "--ledger", type=Path, metavar="FILE", help="the ledger file (default: the one in your user data folder)"
        )

    dispatch = commands.add_parser(
        "dispatch", help="measure the overhead of launching a reduction kernel on this machine"
    )
    dispatch.add_argument(
        "--backend",
        choices=("auto", "cpu", "wgpu"),
        default="auto",
        help="where to run the kernel; auto (default) uses a hardware GPU if there is one, else the CPU",
    )
    dispatch.add_argument(
        "--elements", type=int, default=1024, metavar="N", help="the number of elements to reduce (default: 1,024)"
    )
    dispatch.add_argument(
        "--apply",
        nargs=2,
        metavar=("TOPOLOGY", "FILE"),
        help="save a copy of TOPOLOGY as FILE, with the measured launch overhead",
    )

    execute = commands.add_parser(
        "execute", help="compute each launch that has a mapping, and print its numerical error and simulated time"
    )
    add_run_arguments(execute)
    for parser, handler in ((verify, _verify), (ledger, _ledger), (dispatch, _dispatch), (execute, _execute)):
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        parser.set_defaults(handler=handler)


def _error_limit(text: str) -> float:
    try:
        if 0 <= (value := float(text)) < math.inf:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("expected a finite number that is not negative, such as 1e-5")


def _verify(arguments: argparse.Namespace) -> int:
    from aisim_gui.kernels.claims import checks_for, verify
    from aisim_gui.kernels.ledger import append_records, ledger_path

    operators, backends = (list(dict.fromkeys(each)) for each in (arguments.op, arguments.backend))
    records, path = [], arguments.ledger or ledger_path()
    with ProgressLine() as line:
        for check in list(
            checks_for(operators, backends, arguments.dtype, arguments.max_absolute, arguments.max_relative)
        ):
            line.begin(f"Verifying {check.kernel.kernel_ref}")
            append_records(path, found := verify(check, line.advance))
            records += found
    if arguments.json:
        print_json({"ledger": str(path), "records": [record.model_dump() for record in records]})
    else:
        _print_records(records)
        print(f"\nOn {' and '.join(dict.fromkeys(each.evidence.adapter for each in records))}; added to {path}")
    return int(any(record.result == "fail" for record in records))


def _ledger(arguments: argparse.Namespace) -> int:
    from aisim_gui.kernels.ledger import ledger_path, read_ledger

    if arguments.ledger and not arguments.ledger.exists():
        raise InputError(Problem(str(arguments.ledger), 0, "", "no such file"))
    ledger = read_ledger(arguments.ledger or ledger_path())
    for line in ledger.damaged[:20]:
        print(f"{ledger.path}:{line}: skipped this line, which is not a complete record", file=sys.stderr)
    if arguments.json:
        print_json(
            {
                "ledger": str(ledger.path),
                "records": [each.model_dump() | {"stale": each.is_stale} for each in ledger.records],
            }
        )
    else:
        _print_records(ledger.records)
    return 0


def _print_records(records: "list[ClaimRecord]") -> None:
    rows = [
        [
            *(each.kernel_ref, each.dtypes[0], each.evidence.reference.partition("@")[0], each.claim),
            *(_format_error(each.evidence.measured_worst), _format_error(each.evidence.bound)),
            *(each.result + " (stale)" * each.is_stale, each.verified_at),
        ]
        for each in records
    ]
    print_table(["kernel", "input", "reference", "claim", "worst", "bound", "result", "verified"], rows, "<<<<>><<")


def _format_error(value: float | None) -> str:
    return "not finite" if value is None else f"{value:.2e}"


def _dispatch(arguments: argparse.Namespace) -> int:
    from aisim_gui.kernels.dispatch import measure_dispatch
    from aisim_gui.spec.core.units import format_time

    if not 1 <= arguments.elements <= _MAX_ELEMENTS:
        raise InputError(Problem("", 0, "--elements", f"must be from 1 to {_MAX_ELEMENTS:,}"))
    report = measure_dispatch(arguments.backend, arguments.elements, calls=201 if arguments.elements <= 2**16 else 11)
    if arguments.apply:
        _apply(report, *arguments.apply)
    failures = [each.failure for each in report.overheads if each.failure]
    if arguments.json:
        reductions = [
            {"op": name, "value": value, "encoder_latency_ns": each.measured_ns, "budget_ns": each.budget_ns}
            for name, (value, each) in report.reductions.items()
        ]
        about = {key: getattr(report, key) for key in ("backend", "device_label", "used_real_gpu", "elements", "calls")}
        print_json(about | {"lookup": vars(report.lookup), "reductions": reductions, "failures": failures})
    else:
        print(f"{report.device_label}; medians of {report.calls} calls on {report.elements:,} elements")
        values = ["", *(f"{value:.7g}" for value, _ in report.reductions.values())]
        rows = [
            [
                each.label,
                value,
                format_time(each.measured_ns),
                format_time(each.budget_ns) if each.budget_ns else "none",
            ]
            for each, value in zip(report.overheads, values, strict=True)
        ]
        print_table(["", "value", "overhead", "budget"], rows, "<>>>")
    for failure in failures:
        print(failure, file=sys.stderr)
    return int(bool(failures))


def _apply(report: "DispatchReport", topology: str, output: str) -> None:
    from aisim_gui import Study, load_topology
    from aisim_gui.viewmodel.kernel_lab import launch_overhead_changes

    study = Study(topology)
    study.set(*launch_overhead_changes(load_topology(topology), report))
    study.save(output)


def _execute(arguments: argparse.Namespace) -> int:
    from aisim_gui.experiments.simulation import prepare
    from aisim_gui.experiments.trade_offs import Bench, mapped_on
    from aisim_gui.fabric.graph import Fabric
    from aisim_gui.fabric.routing.router import Router
    from aisim_gui.spec.core.units import format_time
    from aisim_gui.spec.tiled_launch import is_tiled
    from aisim_gui.spec.workload.entries import Entry

    with noting() as notes, ProgressLine() as line:
        _, topology, workload = read_inputs(arguments, notes, line)
        entries = [each for each in workload.entries.parts if isinstance(each, Entry) and each.written.get("mapping")]
        entries = [each for each in entries if not is_tiled(each.written)]  # those have no number formats
        if not entries:
            raise InputError(
                Problem(
                    arguments.workload,
                    0,
                    "",
                    "has no launch with a mapping, so nothing to execute; add a mapping to a kernel_launch "
                    "(a matrix product needs op: matmul, not gemm)",
                )
            )
        table = prepare(router := Router(Fabric(topology)), workload, with_loads=False).run(line.advance).transactions
        total_ns, launches = dict(zip(table.id, table.total_ns.tolist(), strict=True)), {}
        for entry in entries:
            line.begin(f"Executing {entry.id}")
            mapped = mapped_on(router, entry.written)
            launches[entry.id] = Bench(mapped.kernel, entry.written).execute(mapped)
    if arguments.json:
        rows = [
            {"id": name, "total_ns": total_ns[name], **vars(each), "mapping": each.mapping.model_dump()}
            for name, each in launches.items()
        ]
        print_json({"launches": rows})
    else:
        cells = [
            [
                name,
                each.title,
                str(each.pes),
                format_time(total_ns[name], 4),
                _format_error(each.max_absolute),
                _format_error(each.max_relative),
            ]
            for name, each in launches.items()
        ]
        print_table(["id", "mapping", "PEs", "time", "max absolute", "max relative"], cells, "<<>>>>")
    return 0
