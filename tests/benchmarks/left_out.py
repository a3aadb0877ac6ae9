"""The error of the estimate for a system without tables.

    python tests/benchmarks/left_out.py [--others FOLDER] [--no-sm-version]

Each bundled system is left out in turn. It keeps its peak figures and `p2p_latency`, and loses its tables, its
calibration and its rules of thumb. Its steps are then estimated from the other systems, and compared with the steps
that its own tables give. FOLDER is aiconfigurator's `systems`, whose other measured systems are then estimated too.
"""

import argparse
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean

from aisim_gui.operators import Breakdown, Pricer, price_model
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.model_config import load_model
from aisim_gui.spec.step_settings import StepSettings
from aisim_gui.spec.system import System, load_system, read_system
from aisim_gui.spec.workload.requests import as_record

DENSE = (("Llama-3.1-8B", 1), ("Qwen3-32B", 2), ("Llama-3.1-70B", 4), ("Llama-3.1-70B", 8))
MOE = (("Qwen3-30B-A3B", 1), ("Mixtral-8x7B", 4))
BATCHES, LENGTHS = (1, 8, 64), (512, 4096)
# These pairs share a die, so leaving out only one of them is the easier test.
SIBLINGS = {"h100_sxm": "h200_sxm", "h200_sxm": "h100_sxm", "b200_sxm": "gb200", "gb200": "b200_sxm"}
OTHERS = ("b300_sxm", "gb300", "l40s", "rtx_pro_6000_server")


@dataclass
class Errors:
    """Each step's estimate ÷ its price from the tables − 1, and whether each band held that price."""

    steps: list[float] = field(default_factory=list)
    steps_held: list[bool] = field(default_factory=list)
    kernels_held: list[bool] = field(default_factory=list)

    def add(self, estimate: Breakdown, truth: Breakdown) -> None:
        self.steps.append(estimate.total.latency_ms / truth.total.latency_ms - 1)
        pairs = [(own.cost, true.cost) for own, true in zip(estimate.operators, truth.operators, strict=True)]
        kernels = [(own, true) for own, true in pairs if own.basis == "learnt" and true.source == "silicon"]
        for held, costs in ((self.steps_held, [(estimate.total, truth.total)]), (self.kernels_held, kernels)):
            held += [own.band.low <= true.latency_ms / own.latency_ms <= own.band.high for own, true in costs]

    def __str__(self) -> str:
        return f"{fmean(map(abs, self.steps)):.1%} ({max(self.steps, key=abs):+.0%})"


def bare(system: System, unknown: tuple[str, ...] = ()) -> System:
    """What a datasheet gives."""
    gpu = {key: value for key, value in system.gpu if value and "empirical" not in key and key not in unknown}
    node = {key: value for key, value in system.node if value}
    return read_system(as_record({"data_dir": "no tables", "gpu": gpu, "node": node}, "left out"))


def compare(
    system: System, teachers: list[str], models, batches=BATCHES, lengths=LENGTHS, unknown=()
) -> dict[str, Errors]:
    measured, estimated = Pricer(system), Pricer(bare(system, unknown), learns_from=teachers)
    errors = {"decode": Errors(), "prefill": Errors()}
    for (name, tp), batch, isl in product(models, batches, lengths):
        model, settings = load_model(name), StepSettings(batch=batch, isl=isl, tp=tp)
        truth, estimate = price_model(measured, model, settings), price_model(estimated, model, settings)
        for phase, own in errors.items():
            own.add(getattr(estimate, phase), getattr(truth, phase))
    return errors


def _row(label: str, system: System, teachers: list[str], unknown: tuple[str, ...]) -> str:
    every = [each for models in (DENSE, MOE) for each in compare(system, teachers, models, unknown=unknown).values()]
    held = (fmean(flag for each in every for flag in getattr(each, key)) for key in ("steps_held", "kernels_held"))
    return f"| {label} | {' | '.join(map(str, every))} | {' / '.join(f'{share:.0%}' for share in held)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--others", type=Path, metavar="FOLDER")
    parser.add_argument("--no-sm-version", action="store_true", help="leave that out of the datasheet too")
    arguments = parser.parse_args()
    folder, names = arguments.others, list(bundled("system"))
    row = partial(_row, unknown=("sm_version",) if arguments.no_sm_version else ())
    print("| left out | dense decode | dense prefill | MoE decode | MoE prefill | band holds: steps / kernels |")
    print("|---" * 6 + "|")
    for name in names:
        print(row(name, load_system(name), [other for other in names if other != name]))
    for name, sibling in SIBLINGS.items():
        teachers = [other for other in names if other not in (name, sibling)]
        print(row(f"{name}, and {sibling} too", load_system(name), teachers))
    for name in OTHERS if folder else ():
        print(row(f"{name} (not bundled)", load_system(folder / f"{name}.yaml"), names))


if __name__ == "__main__":
    main()
