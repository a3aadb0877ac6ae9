"""Replays of PyTorch profiler traces against the times that the jobs really took."""

from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from layout import markdown_table

from aisim_gui import Study
from aisim_gui.analysis.metrics.measured import format_error
from aisim_gui.spec.core.units import format_time
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES

_TARGET = 0.03
# The bundled topology nearest to the machine of each trace that has collectives, where there is one.
_MACHINES = {"ddp_2xa100": "a100_sxm", "dlrm_8xv100": "dgx1", "recsys_8xa100": "a100_sxm"}
TEXT = """\
## Profiler traces

This test replays {count} PyTorch traces from NVIDIA and AMD GPUs, as in `aisim run h100_sxm TRACE --recorded`. They
come from facebookresearch/param (commit 1e115ffc62), facebookresearch/HolisticTraceAnalysis (f4d0062c38) and
AMD-AGI/TraceLens (171dd74721), all under the MIT licence. The span runs from the first call to the GPU's runtime, or
the first GPU work, to the last. The mean error is {error}, against a target of {target:.0%}: {outcome}.

**That agreement proves little.** A replay reads no time stamp, but it keeps every duration and every gap after a
dependency. It shows only that no dependency contradicts the trace. The next column drops the gaps that no dependency
explains (`gap_scale=0`), and so shows how much of the span the dependencies account for. Its mean error is {bare}, and
its median {median}. The last column is a prediction, which no measurement checks.

{table}

`sglang_graph_mi300x` seems to be cut from a longer capture: its GPU starts almost half a second after the launch.

### Collectives in traces

Without `--recorded`, the topology times the collectives. The traces do not describe their machines, so each runs on
the nearest bundled one.

{collectives}

A trace of one rank counts waiting for the others as communication, so the simulated time should be the shorter. With
all ranks, the recorded time runs from the last rank's start to the first rank's end. The collectives of `dlrm_8xv100`
are small, from 192 B to 1.6 MB, and its all-reduces use the LL protocol. `dgx1` has no
[calibration](collectives.md#fitting), so it leaves out both NCCL's own latency and the cost of that protocol.

The rules for faster kernels and more ranks are tested on small traces whose answers are derived by hand. Scaling
kernels to another GPU has not been compared with hardware.
"""


@dataclass(frozen=True)
class Case:
    name: str
    ranks: str
    span_ns: float
    error: float
    bare_error: float
    halved: float

    @classmethod
    def run(cls, folder: Path) -> "Case":
        study, ratios = Study("h100_sxm", folder), []
        summary = study.trace_summary()
        for gap_scale, kernel_scale in ((1, 1), (0, 1), (1, 0.5)):
            keys = {"recorded": True, "gap_scale": gap_scale, "kernel_scale": kernel_scale}
            study.set(*(f"workload:trace:{key}={value}" for key, value in keys.items()))
            ratios.append(study.makespan_ns / summary["recorded_ns"] - 1)
        return cls(folder.name, f"{len(summary['ranks'])} of {summary['world_size']}", summary["recorded_ns"], *ratios)


def _collective_row(folder: Path, machine: str) -> list[str]:
    summary = Study(machine, folder).trace_summary()
    own = [each for each in summary["operators"] if each["name"] in COLLECTIVE_TYPES]
    recorded_ns, simulated_ns = (sum(each[key] for each in own) for key in ("recorded_ns", "simulated_ns"))
    times = format_time(recorded_ns), format_time(simulated_ns), format_error(simulated_ns / recorded_ns - 1)
    return [f"`{folder.name}`", f"`{machine}`", *times]


def section(samples: Path, images: Path) -> str:
    cases = [Case.run(folder) for folder in sorted((samples / "kineto").iterdir()) if folder.is_dir()]
    rows = (
        (
            *(f"`{each.name}`", each.ranks, format_time(each.span_ns)),
            *map(format_error, (each.error, each.bare_error, each.halved)),
        )
        for each in cases
    )
    error, bare = mean(abs(each.error) for each in cases), sorted(abs(each.bare_error) for each in cases)
    return TEXT.format(
        count=len(cases),
        error=f"{error:.3%}",
        target=_TARGET,
        outcome="met" if error <= _TARGET else "**missed**",
        bare=f"{mean(bare):.1%}",
        median=f"{bare[len(bare) // 2]:.2%}",
        table=markdown_table(
            ("trace", "ranks traced", "span", "error", "without unexplained gaps", "with kernels twice as fast"), *rows
        ),
        collectives=markdown_table(
            ("trace", "topology", "recorded", "simulated", "difference"),
            *(_collective_row(samples / "kineto" / name, machine) for name, machine in _MACHINES.items()),
        ),
    )
