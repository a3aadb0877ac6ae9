"""`aisim ops` and `aisim model`: the cost of operators on a system, and the source of each estimate."""

import argparse
from typing import TYPE_CHECKING

from aisim_gui.cli.output import print_json
from aisim_gui.cli.progress import ProgressLine
from aisim_gui.cli.run_inputs import noting
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.gc_pause import collection_paused

if TYPE_CHECKING:
    from aisim_gui.cli.times_table import TimesTable
    from aisim_gui.operators import Breakdown, Pricer
    from aisim_gui.spec.core.record import Record
    from aisim_gui.spec.core.validation import Spec
    from aisim_gui.spec.step_settings import PricingSettings, StepRequest

_STEP_FLAGS = {
    "batch": ("B", "the number of sequences in the step, on each replica"),
    "isl": ("N", "the number of input tokens in each sequence"),
    "prefix": ("N", "the number of input tokens that are already in the KV cache (default: 0)"),
    "osl": ("N", "the number of output tokens to reserve in the KV cache (default: 2)"),
}
_DEPLOYMENT_FLAGS = {
    "tp": ("N", "the number of tensor-parallel GPUs (default: 1)"),
    "pp": ("N", "the number of pipeline stages (default: 1)"),
    "dp": ("N", "the number of data-parallel replicas; in an MoE model they share the experts (default: 1)"),
    "moe_tp": ("N", "the number of GPUs that each expert is split over; moe-tp × moe-ep must equal tp × dp"),
    "moe_ep": (
        "N",
        "the number of expert-parallel groups that the experts are divided among (default: as many as possible)",
    ),
    "moe_comm": (
        "HOW",
        "how tokens reach the experts: collectives or alltoall (default: alltoall if moe-ep spans nodes)",
    ),
    "quant": ("MODE", "the quantisation of GEMMs, such as bfloat16, fp8 or nvfp4 (default: from the model's config)"),
    "moe_quant": ("MODE", "the quantisation of experts, such as fp8_block or w4afp8 (default: the same as for GEMMs)"),
    "kv_quant": (
        "MODE",
        "the KV cache's type: bfloat16, int8 or fp8 (default: the checkpoint's, or else by the GEMMs' type)",
    ),
    "fmha_quant": (
        "MODE",
        "the type for prefill attention: bfloat16 or fp8 (default: fp8 with fp8 or fp4 GEMMs and an fp8 KV cache)",
    ),
    "step_tokens": ("N", "the most tokens that a server puts into one step (default: the backend's)"),
    "memory_fraction": ("F", "the backend's memory fraction, which sizes the KV cache (default: the backend's)"),
}


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    ops = _add_command(commands, "ops", "estimate the latency and energy of a list of operators on a system")
    ops.add_argument("file", metavar="FILE", help="a YAML or JSON file with a list of operators")
    ops.set_defaults(handler=_ops)

    model = _add_command(commands, "model", "estimate a model's prefill and first decode step on a system")
    add_step_arguments(model)
    model.set_defaults(handler=_model)


def add_step_arguments(parser: argparse.ArgumentParser, takes_list: bool = False) -> None:
    for key, (metavar, purpose) in _STEP_FLAGS.items():
        is_required = key in ("batch", "isl") and not takes_list
        parser.add_argument(f"--{key.replace('_', '-')}", metavar=metavar, help=purpose, required=is_required)
    add_deployment_arguments(parser, takes_list)


def add_deployment_arguments(parser: argparse.ArgumentParser, takes_list: bool = False) -> None:
    about = (
        "a Hugging Face config.json or its folder, a model file, or a bundled name"
        + "; or a file of operators" * takes_list
    )
    parser.add_argument("model", metavar="MODEL", help=about)
    for key, (metavar, purpose) in _DEPLOYMENT_FLAGS.items():
        parser.add_argument(f"--{key.replace('_', '-')}", metavar=metavar, help=purpose)


def _step_request(arguments: argparse.Namespace) -> "StepRequest":
    from aisim_gui.spec.core.validation import validate
    from aisim_gui.spec.step_settings import StepRequest

    return validate(StepRequest, flags_as_record(arguments, StepRequest, "aisim model"))


def _add_command(
    commands: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, purpose: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=purpose)
    parser.add_argument("system", metavar="SYSTEM", help="a system file or a bundled name")
    parser.add_argument(
        "--explain", action="store_true", help="show the measurements or the formula behind each latency"
    )
    parser.add_argument(
        "--times",
        action="store_true",
        help="also show four times for each operator: speed of light, table, empirical, and simulated on the die",
    )
    parser.add_argument(
        "--die", metavar="TOPOLOGY", help="the die for --times, which it implies (default: the system's)"
    )
    parser.add_argument(
        "--set-die",
        metavar="GLOB:key=value",
        action="append",
        help="set a parameter of the die, as --set does in `aisim run`; implies --times, and may be repeated",
    )
    add_pricing_arguments(parser, "set a parameter of the system, such as 'gpu:mem_bw=4.8e12'")
    return parser


def add_pricing_arguments(parser: argparse.ArgumentParser, set_help: str) -> None:
    parser.add_argument(
        "--mode",
        type=str.lower,
        choices=("sol", "empirical", "silicon", "hybrid"),
        default="hybrid",
        help="where latencies come from: sol (speed of light) uses peak rates, empirical uses estimates, silicon uses "
        "measurements, and hybrid (default) uses measurements where they exist and estimates elsewhere",
    )
    parser.add_argument(
        "--backend", help="the inference framework whose measurements to use, such as trtllm, sglang or vllm"
    )
    parser.add_argument("--backend-version", metavar="VERSION", help="the version of that framework")
    parser.add_argument(
        "--measurements",
        metavar="FILE",
        action="append",
        help="your own timings in CSV or Parquet, which take priority over the system's; may be repeated",
    )
    parser.add_argument(
        "--set",
        dest="overrides",
        metavar="SECTION:key=value",
        action="append",
        help=f"{set_help}; may be repeated",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def flags_as_record(arguments: argparse.Namespace, settings: "type[Spec]", command: str) -> "Record":
    """Collect the flags that the user gave for the fields of `settings`. Errors in them will name `command`."""
    from aisim_gui.spec.core.record import Record

    flags = ((key, getattr(arguments, key, None)) for key in settings.model_fields)
    return Record(((key, value) for key, value in flags if value is not None), command)


@collection_paused(for_good=True)
def _ops(arguments: argparse.Namespace) -> int:
    from pathlib import Path

    from aisim_gui.cli.operator_tables import print_operators
    from aisim_gui.spec.core.validation import validate
    from aisim_gui.spec.files.documents import read_document
    from aisim_gui.spec.operators import read_operator_list
    from aisim_gui.spec.step_settings import PricingSettings

    settings = validate(PricingSettings, flags_as_record(arguments, PricingSettings, "aisim ops"))
    pricer = _pricer(settings)
    breakdown = pricer.price_all(read_operator_list(read_document(Path(arguments.file))))
    tables = _four_times(arguments, pricer, {"operators": breakdown})
    if arguments.json:
        priced = tables["operators"].added_to(breakdown.as_json()) if tables else breakdown.as_json()
        print_json(_pricing_json(pricer, settings) | {"warnings": list(breakdown.warnings)} | priced)
        return 0
    print_operators(pricer, settings, breakdown, arguments.explain)
    for table in tables.values():
        table.print_under("Four times", arguments.explain)
    return 0


@collection_paused(for_good=True)
def _model(arguments: argparse.Namespace) -> int:
    from aisim_gui.cli.operator_tables import print_step
    from aisim_gui.operators import price_model
    from aisim_gui.spec.model_config import load_model

    request = _step_request(arguments)
    pricer = _pricer(request)
    step = price_model(pricer, load_model(request.model), request)
    tables = _four_times(arguments, pricer, {"prefill": step.prefill, "decode": step.decode})
    if arguments.json:
        priced = step.as_json()
        timed = {phase: table.added_to(priced[phase]) for phase, table in tables.items()}
        print_json(_pricing_json(pricer, request) | priced | timed)
        return 0
    print_step(pricer, request, step, arguments.explain)
    for phase, table in tables.items():
        table.print_under(f"Four times of the {phase} step", arguments.explain)
    return 0


def _four_times(
    arguments: argparse.Namespace, pricer: "Pricer", breakdowns: "dict[str, Breakdown]"
) -> "dict[str, TimesTable]":
    """Time each breakdown four ways, if a flag asks for that."""
    if not (arguments.times or arguments.die or arguments.set_die):
        return {}
    from aisim_gui.cli.times_table import TimesTable
    from aisim_gui.design.dies import die_of_system
    from aisim_gui.design.loading import identify
    from aisim_gui.experiments.operator_times import OperatorTimer

    path = arguments.die or (arguments.set_die and die_of_system(pricer.system))
    if arguments.set_die and not path:
        raise InputError(Problem("", 0, "--set-die", f"{pricer.system.name} names no die; give one with --die"))
    timer = OperatorTimer(pricer, identify(path, chip=True).topology(None, arguments.set_die or []) if path else None)
    tables = {}
    with ProgressLine() as line:
        for name, breakdown in breakdowns.items():
            line.begin(f"Simulating the {name}")
            rows = zip(breakdown.operators, timer.times_of(breakdown, line.advance), strict=True)
            tables[name] = TimesTable(timer.die, [(priced.name, priced.count, times) for priced, times in rows])
    return tables


def _pricer(settings: "PricingSettings") -> "Pricer":
    from aisim_gui.operators import Pricer

    pricer = Pricer.of(settings)
    with noting() as notes:
        notes += pricer.doubts
    return pricer


def _pricing_json(pricer: "Pricer", settings: "PricingSettings") -> dict[str, object]:
    return {"system": pricer.system.name, "mode": pricer.mode, "overrides": list(settings.overrides)}
