"""`aisim ops` and `aisim model`: what operators cost on a system, and where each figure came from."""

import argparse
from typing import TYPE_CHECKING

from aisim_gui.cli.output import print_json
from aisim_gui.cli.run_inputs import noting
from aisim_gui.spec.core.gc_pause import collection_paused

if TYPE_CHECKING:
    from aisim_gui.operators import Pricer
    from aisim_gui.spec.core.record import Record
    from aisim_gui.spec.core.validation import Spec
    from aisim_gui.spec.step_settings import PricingSettings, StepRequest

_STEP_FLAGS = {
    "batch": ("B", "sequences in the step, on each replica"),
    "isl": ("N", "input tokens in each sequence"),
    "prefix": ("N", "how many of those are cached already (default 0)"),
    "osl": ("N", "output tokens that the KV cache has room for (default 2)"),
    "tp": ("N", "tensor-parallel GPUs (default 1)"),
    "pp": ("N", "pipeline stages (default 1)"),
    "dp": ("N", "replicas of attention, which share the experts if there are any (default 1)"),
    "moe_tp": ("N", "ways that each expert is split; moe-tp × moe-ep must equal tp × dp"),
    "moe_ep": ("N", "ways that the experts are dealt out (default: as many as possible)"),
    "moe_comm": ("HOW", "collectives or alltoall (default: alltoall where moe-ep spans nodes)"),
    "quant": ("MODE", "GEMM quant mode, such as bfloat16, fp8 or nvfp4 (default: the config's)"),
    "moe_quant": ("MODE", "the experts' mode, such as fp8_block or w4afp8 (default: that of the GEMMs)"),
    "kv_quant": ("MODE", "KV cache: bfloat16, int8 or fp8 (default: fp8 with fp8 or fp4 GEMMs, else bfloat16)"),
    "fmha_quant": ("MODE", "prefill attention: bfloat16 or fp8 (default: fp8 with such GEMMs and an fp8 cache)"),
}


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    ops = _add_command(commands, "ops", "price a list of operators on a system")
    ops.add_argument("file", metavar="FILE", help="an operator file")
    ops.set_defaults(handler=_ops)

    model = _add_command(commands, "model", "price a model's prefill and first decode step on a system")
    add_step_arguments(model)
    model.set_defaults(handler=_model)


def add_step_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a Hugging Face config.json, its folder, or a bundled name")
    for key, (metavar, purpose) in _STEP_FLAGS.items():
        parser.add_argument(
            f"--{key.replace('_', '-')}", metavar=metavar, help=purpose, required=key in ("batch", "isl")
        )


def _step_request(arguments: argparse.Namespace) -> "StepRequest":
    from aisim_gui.spec.core.validation import validate
    from aisim_gui.spec.step_settings import StepRequest

    return validate(StepRequest, given(arguments, StepRequest, "aisim model"))


def _add_command(
    commands: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, purpose: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
    parser.add_argument("system", metavar="SYSTEM", help="a system file or a bundled name")
    parser.add_argument("--explain", action="store_true", help="show the rows or the rule behind each figure")
    add_pricing_arguments(parser, "change a figure of the system, such as 'gpu:mem_bw=4.8e12'")
    return parser


def add_pricing_arguments(parser: argparse.ArgumentParser, what_set_does: str) -> None:
    parser.add_argument(
        "--mode",
        type=str.lower,
        choices=("sol", "empirical", "silicon", "hybrid"),
        default="hybrid",
        help="sol: peak rates; empirical: estimates; silicon: measurements; hybrid (default): measured, else estimated",
    )
    parser.add_argument("--backend", help="whose tables to use, such as trtllm, sglang or vllm")
    parser.add_argument("--backend-version", metavar="VERSION", help="which version's tables to use")
    parser.add_argument(
        "--measurements",
        metavar="FILE",
        action="append",
        help="your own timings as CSV or Parquet, which win over the system's; may be repeated",
    )
    parser.add_argument(
        "--set",
        dest="overrides",
        metavar="SECTION:key=value",
        action="append",
        help=f"{what_set_does}; may be repeated",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def given(arguments: argparse.Namespace, settings: "type[Spec]", command: str) -> "Record":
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

    settings = validate(PricingSettings, given(arguments, PricingSettings, "aisim ops"))
    pricer = _pricer(settings)
    breakdown = pricer.price_all(read_operator_list(read_document(Path(arguments.file))))
    if arguments.json:
        print_json(_pricing_json(pricer, settings) | {"warnings": list(breakdown.warnings)} | breakdown.as_json())
    else:
        print_operators(pricer, settings, breakdown, arguments.explain)
    return 0


@collection_paused(for_good=True)
def _model(arguments: argparse.Namespace) -> int:
    from aisim_gui.cli.operator_tables import print_step
    from aisim_gui.operators import price_model
    from aisim_gui.spec.model_config import load_model

    request = _step_request(arguments)
    pricer = _pricer(request)
    step = price_model(pricer, load_model(request.model), request)
    if arguments.json:
        print_json(_pricing_json(pricer, request) | step.as_json())
    else:
        print_step(pricer, request, step, arguments.explain)
    return 0


def _pricer(settings: "PricingSettings") -> "Pricer":
    from aisim_gui.operators import Pricer

    pricer = Pricer.of(settings)
    with noting() as notes:
        notes += pricer.doubts
    return pricer


def _pricing_json(pricer: "Pricer", settings: "PricingSettings") -> dict[str, object]:
    return {"system": pricer.system.name, "mode": pricer.mode, "overrides": list(settings.overrides)}
