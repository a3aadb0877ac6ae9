"""`aisim matrix`: a model step, or a list of operators, priced on several systems side by side."""

import argparse
import csv
import sys
from typing import TYPE_CHECKING

from aisim_gui.cli.commands.operators import add_pricing_arguments, add_step_arguments, flags_as_record
from aisim_gui.cli.output import print_json
from aisim_gui.spec.core.errors import InputError, Problem, printable
from aisim_gui.spec.core.gc_pause import collection_paused

if TYPE_CHECKING:
    from aisim_gui.operators import Matrix, Pricer

_COMMAND = "aisim matrix"


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    matrix = commands.add_parser("matrix", help="compare systems on a model's step, or on a list of operators")
    matrix.add_argument(
        "systems", metavar="SYSTEM", nargs="*", help="system files or bundled names (default: all the bundled systems)"
    )
    add_step_arguments(matrix, takes_list=True)
    matrix.add_argument("--phase", choices=("prefill", "decode"), help="show only this step of a model")
    add_pricing_arguments(matrix, "set a parameter of every system, such as 'gpu:mem_bw=4.8e12'")
    matrix.add_argument("--csv", action="store_true", help="print a CSV row for each operator on each system")
    matrix.epilog = "--measurements applies to the first system."
    matrix.set_defaults(handler=_matrix)


@collection_paused(for_good=True)
def _matrix(arguments: argparse.Namespace) -> int:
    from aisim_gui.operators import price_matrix
    from aisim_gui.operators.step.throughput import PHASES
    from aisim_gui.spec.core.units import counted
    from aisim_gui.spec.core.validation import validate
    from aisim_gui.spec.files.bundled import bundled, locate
    from aisim_gui.spec.files.documents import read_document
    from aisim_gui.spec.model_config import load_model
    from aisim_gui.spec.operators import read_operator_list
    from aisim_gui.spec.step_settings import StepSettings

    if arguments.json and arguments.csv:
        raise InputError(Problem(_COMMAND, 0, "--csv", "cannot go with --json; choose one"))
    if arguments.model in bundled("system"):
        raise InputError(Problem(_COMMAND, 0, "MODEL", "is missing; give a model or a file of operators last"))
    path, flags = locate(arguments.model, "model"), flags_as_record(arguments, StepSettings, _COMMAND)
    about: dict[str, object] = {"mode": arguments.mode, "overrides": arguments.overrides or []}
    if path.is_file() and "operators" in (document := read_document(path)):
        if unused := [*flags, *["phase"] * bool(arguments.phase)]:
            flag = f"--{unused[0].replace('_', '-')}"
            raise InputError(Problem(_COMMAND, 0, flag, f"applies to a model, and {path.name} lists operators"))
        matrix = price_matrix(_pricers(arguments), read_operator_list(document))
        title, titled = f"{arguments.mode} mode", {path.stem: matrix}
        about |= matrix.as_json() if arguments.json else {}
    else:
        settings, model, pricers = validate(StepSettings, flags), load_model(path), _pricers(arguments)
        phases = [phase for phase in PHASES if arguments.phase in (None, phase)]
        titled = {phase.capitalize(): price_matrix(pricers, model, settings, phase) for phase in phases}
        layout = f"{counted(settings.gpus, 'GPU')} (tp {settings.tp}, pp {settings.pp}, dp {settings.dp})"
        tokens = counted(settings.isl, "token") + f" ({settings.prefix:,} cached)" * bool(settings.prefix)
        title = f"{model.name}, {settings.batch:,} × {tokens} on {layout}, {arguments.mode} mode"
        about |= {"model": model.name, **settings.model_dump(include={"batch", "isl", "prefix", "tp", "pp", "dp"})}
        about |= {str(matrix.phase): matrix.as_json() for matrix in titled.values() if arguments.json}
    if arguments.json:
        print_json(about)
    elif arguments.csv:
        _print_csv(*titled.values())
    else:
        _print_tables("; ".join((title, *(arguments.overrides or ()))), titled)
    return 0


def _pricers(arguments: argparse.Namespace) -> "list[Pricer]":
    from aisim_gui.operators import Pricer
    from aisim_gui.spec.core.validation import validate
    from aisim_gui.spec.files.bundled import bundled
    from aisim_gui.spec.step_settings import PricingSettings

    if arguments.measurements and not arguments.systems:
        raise InputError(Problem(_COMMAND, 0, "--measurements", "applies to the first system; name that system"))
    pricers = []
    for position, system in enumerate(arguments.systems or bundled("system")):
        flags = flags_as_record(arguments, PricingSettings, _COMMAND)
        flags |= {"system": system} | ({"measurements": ()} if position else {})
        pricers.append(Pricer.of(validate(PricingSettings, flags)))
    return pricers


def _print_tables(title: str, titled: "dict[str, Matrix]") -> None:
    from aisim_gui.cli.operator_tables import print_matrix

    print(printable(title))
    print("* marks the best in a row. Sources: sil(icon), emp(irical), est(imated), sol, mix(ed).")
    for heading, matrix in titled.items():
        print()
        print_matrix(heading, matrix)


def _print_csv(*matrices: "Matrix") -> None:
    from aisim_gui.operators.matrix.matrix import CSV_COLUMNS
    from aisim_gui.spec.workload.csv_writer import text_cell

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for matrix in matrices:
        writer.writerows(
            [text_cell(each) if isinstance(each, str) else each for each in row] for row in matrix.csv_rows()
        )
