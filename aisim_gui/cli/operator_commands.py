"""`aisim ops` and `aisim model`: what operators cost on a system, and where each figure came from."""

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING

from aisim_gui.cli.output import print_json, print_table
from aisim_gui.spec.bulk import collection_paused

if TYPE_CHECKING:
    from aisim_gui.operators import Breakdown, Cost, Pricer

_NS_PER_MS = 1e6
_STEP_FLAGS = {
    "batch": ("B", "sequences in the step, on each replica"),
    "isl": ("N", "input tokens in each sequence"),
    "tp": ("N", "tensor-parallel GPUs (default 1)"),
    "pp": ("N", "pipeline stages (default 1)"),
    "dp": ("N", "data-parallel replicas (default 1)"),
    "moe_tp": ("N", "tensor-parallel split of experts (1 for a dense model)"),
    "moe_ep": ("N", "expert-parallel split (1 for a dense model)"),
    "quant": ("MODE", "GEMM quant mode, such as bfloat16, fp8 or nvfp4 (default: the config's)"),
    "kv_quant": ("MODE", "KV cache: bfloat16, int8 or fp8 (default: fp8 with fp8 or fp4 GEMMs, else bfloat16)"),
    "fmha_quant": ("MODE", "prefill attention: bfloat16 or fp8 (default: fp8 with such GEMMs and an fp8 cache)"),
}


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    ops = _add_command(commands, "ops", "price a list of operators on a system")
    ops.add_argument("file", metavar="FILE", help="an operator file")
    ops.set_defaults(handler=_ops)

    model = _add_command(commands, "model", "price a model's prefill and first decode step on a system")
    model.add_argument("model", metavar="MODEL", help="a Hugging Face config.json, its folder, or a bundled name")
    for key, (metavar, purpose) in _STEP_FLAGS.items():
        model.add_argument(
            f"--{key.replace('_', '-')}", metavar=metavar, help=purpose, required=key in ("batch", "isl")
        )
    model.set_defaults(handler=_model)


def _add_command(
    commands: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, purpose: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
    parser.add_argument("system", metavar="SYSTEM", help="a system file or a bundled name")
    parser.add_argument(
        "--mode",
        type=str.lower,
        choices=("sol", "empirical", "silicon", "hybrid"),
        default="hybrid",
        help="sol: peak rates; empirical: estimates; silicon: measurements; hybrid (default): measured, else estimated",
    )
    parser.add_argument("--backend", help="whose tables to use, such as trtllm, sglang or vllm")
    parser.add_argument("--backend-version", metavar="VERSION", help="which version's tables to use")
    parser.add_argument("--explain", action="store_true", help="show the rows or the rule behind each figure")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def _pricer(arguments: argparse.Namespace) -> "Pricer":
    from aisim_gui.operators import Pricer
    from aisim_gui.spec.system import load_system

    return Pricer(load_system(arguments.system), arguments.mode, arguments.backend, arguments.backend_version)


@collection_paused(for_good=True)
def _ops(arguments: argparse.Namespace) -> int:
    from pathlib import Path

    from aisim_gui.spec.documents import read_document
    from aisim_gui.spec.operators import read_operator_list

    pricer = _pricer(arguments)
    breakdown = pricer.price_all(read_operator_list(read_document(Path(arguments.file))))
    if arguments.json:
        print_json({"system": pricer.system.name, "mode": pricer.mode, **breakdown.as_json()})
    else:
        _print_breakdown(f"{pricer.system.name}, {pricer.mode} mode", breakdown, arguments.explain)
    return 0


@collection_paused(for_good=True)
def _model(arguments: argparse.Namespace) -> int:
    from aisim_gui.operators import price_model
    from aisim_gui.spec.model_config import StepSettings, load_model
    from aisim_gui.spec.record import Record
    from aisim_gui.spec.units import counted
    from aisim_gui.spec.validation import validate

    flags = ((key, getattr(arguments, key)) for key in _STEP_FLAGS)
    settings = validate(
        StepSettings, Record(((key, value) for key, value in flags if value is not None), "aisim model")
    )
    pricer = _pricer(arguments)
    step = price_model(pricer, load_model(arguments.model), settings)
    if arguments.json:
        print_json(
            {
                "system": pricer.system.name,
                "model": step.model.name,
                "mode": pricer.mode,
                **settings.model_dump(exclude={"quant", "kv_quant", "fmha_quant"}),
                "quant": asdict(step.precision),
                "warnings": list(step.warnings),
                "prefill": step.prefill.as_json(),
                "decode": step.decode.as_json(),
            }
        )
        return 0
    split = f"tp {settings.tp}, pp {settings.pp}" + (f", {settings.dp} replicas" if settings.dp > 1 else "")
    precision = step.precision
    print(f"{step.model.name} on {counted(settings.gpus, 'GPU')} of {pricer.system.name} ({split}), {pricer.mode} mode")
    print(f"GEMM {precision.gemm}, KV cache {precision.kv_cache}, prefill attention {precision.fmha}")
    for warning in step.warnings:
        print(f"Warning: {warning}")
    print()
    _print_breakdown(f"Prefill of {settings.batch} × {counted(settings.isl, 'token')}", step.prefill, arguments.explain)
    print()
    _print_breakdown("First decode step", step.decode, arguments.explain)
    return 0


def _print_breakdown(title: str, breakdown: "Breakdown", explain: bool) -> None:
    total = breakdown.total
    print(f"{title}: {_time(total.latency_ms)}")
    rows = [
        [
            priced.name,
            f"{priced.count:,}",
            _time(priced.cost.latency_ms),
            f"{priced.cost.latency_ms / total.latency_ms:.1%}" if total.latency_ms else "",
            *([_time(sol.math_ms), _time(sol.mem_ms)] if (sol := priced.cost.sol) else ["", ""]),
            _energy(priced.cost),
            priced.cost.source,
            priced.cost.basis + (f": {'; '.join(priced.cost.notes)}" if explain and priced.cost.notes else ""),
        ]
        for priced in breakdown.operators
    ]
    header = ("operator", "runs", "latency", "share", "SOL math", "SOL memory", "energy", "source", "basis")
    print_table(header, rows, "<>>>>>><<")
    for label, shares in (("source", breakdown.share_by_source()), ("basis", breakdown.share_by_basis())):
        if shares:
            print(f"By {label}: " + ", ".join(f"{name} {share:.1%}" for name, share in shares.items()))


def _time(time_ms: float) -> str:
    from aisim_gui.spec.units import format_time

    return format_time(time_ms * _NS_PER_MS, 4) if time_ms else "0"


def _energy(cost: "Cost") -> str:
    from aisim_gui.spec.units import significant

    return f"{significant(cost.energy_wms)} mJ" if cost.energy_wms else "unknown"
