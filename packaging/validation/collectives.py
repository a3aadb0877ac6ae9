"""The collectives part of the validation page: the bundled calibration against unseen logs and table rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from layout import chart, label_axes, markdown_table

from aisim_gui.design.loading import load_topology
from aisim_gui.engine.collective_fit import LARGE_BYTES, calibrate
from aisim_gui.experiments.collective_curves import bus_bandwidth_gbs, relative_errors, table_sweeps
from aisim_gui.formats.nccl_log import NcclLog, read_nccl_log
from aisim_gui.spec.core.units import format_bytes
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.system import load_system
from aisim_gui.spec.topology.collectives import CollectiveType, Timing
from aisim_gui.spec.topology.topology import Topology

IMAGE = "collectives.png"
TARGET = 0.06
SMALL_BYTES = 2**20
LOGS = {
    "a100_8gpu_allreduce.txt": "a100_sxm",
    "a100_8gpu_alltoall.txt": "a100_sxm",
    "a100_8gpu_broadcast.txt": "a100_sxm",
    "h100_2node_16gpu_all_reduce_excerpt.txt": "h100_sxm",
}
BANDS = {
    "from 64 MiB": range(LARGE_BYTES, 2**63),
    "1 to 32 MiB": range(SMALL_BYTES, LARGE_BYTES),
    "below 1 MiB": range(SMALL_BYTES),
}
LARGE, MIDDLE, SMALL = BANDS


@dataclass(frozen=True)
class Comparison:
    """One collective's measured `rows`, and the error (simulated ÷ measured − 1) of each."""

    system: str
    collective: CollectiveType
    ranks: int
    rows: Sequence[Timing]
    errors: Sequence[float]

    def band(self, name: str) -> list[float]:
        return [error for error, row in zip(self.errors, self.rows, strict=True) if row.nbytes in BANDS[name]]

    def __str__(self) -> str:
        return f"`{self.collective}`, {self.ranks} × {self.system}"


def section(samples: Path, images: Path) -> str:
    """Return the section's Markdown, and write its chart into `images`. `samples` must hold nccl-tests/."""
    logs = [(system, _log(samples / "nccl-tests" / name)) for name, system in LOGS.items()]
    calibrated = [_against_log(system, log, load_topology(system, log.ranks)) for system, log in logs]
    datasheet = [_against_log(system, log, _datasheet(system, log.ranks)) for system, log in logs]
    with chart(images / IMAGE, (1200, 700)) as view:
        _plot(view, calibrated, datasheet)
    parts = _logs(calibrated, datasheet), _tables(), _METHOD, _weaknesses(calibrated)
    return "\n\n".join(("## Collectives", *parts)) + "\n"


def _log(path: Path) -> NcclLog:
    if (log := read_nccl_log(path.read_bytes(), path)) is None:
        raise ValueError(f"{path} is not an nccl-tests log")
    return log


def _datasheet(system: str, ranks: int) -> Topology:
    return replace(load_topology(system, ranks), collectives=())


def _against_log(system: str, log: NcclLog, topology: Topology) -> Comparison:
    errors = relative_errors(topology, log.collective, log.ranks, log.rows)
    return Comparison(system, log.collective, log.ranks, log.rows, errors)


def _left_out_in_turn(system: str) -> list[Comparison]:
    comparisons = []
    for (collective, ranks), rows in table_sweeps(load_system(system)).items():
        topology, errors = _datasheet(system, ranks), []
        for row in rows:
            fit = calibrate(topology, collective, ranks, [other for other in rows if other != row], system)
            errors += relative_errors(replace(topology, collectives=fit.calibrations), collective, ranks, [row])
        comparisons.append(Comparison(system, collective, ranks, rows, errors))
    return comparisons


def _other_element_type(system: str) -> list[Comparison]:
    return [
        Comparison(system, kind, ranks, rows, relative_errors(load_topology(system, ranks), kind, ranks, rows))
        for (kind, ranks), rows in table_sweeps(load_system(system), "int8").items()
    ]


def _mean(errors: Iterable[float]) -> float:
    return fmean(map(abs, errors))


def _mean_and_worst(errors: Sequence[float]) -> str:
    return f"{_mean(errors):.1%} ({max(errors, key=abs):+.1%})" if errors else "no rows"


def _verdict(error: float) -> str:
    return f"{TARGET:.0%}: {'met' if error <= TARGET else '**missed**'}"


def _logs(calibrated: list[Comparison], datasheet: list[Comparison]) -> str:
    rows = [
        (
            ours,
            _mean_and_worst(ours.band(LARGE)),
            _verdict(_mean(ours.band(LARGE))) if ours.ranks <= 8 else "none",
            *(_mean_and_worst(ours.band(name)) for name in (MIDDLE, SMALL)),
            _mean_and_worst(plain.band(LARGE)),
        )
        for ours, plain in zip(calibrated, datasheet, strict=True)
    ]
    return f"""\
### Against nccl-tests logs

Each cell is the mean absolute error in time (and the worst row's error), with `algorithm: auto`. A plus sign means that
aisim predicts a longer time.

{markdown_table(("log", LARGE, "target", MIDDLE, SMALL, f"uncalibrated, {LARGE}"), *rows)}

![Bus bandwidth against size for each log: measured, calibrated and by the datasheet](images/{IMAGE})

The A100 logs are from Microsoft's SuperBench (`tests/data/nccl_*.log`, MIT). The two-node log is the excerpt for two
p5.48xlarge in AWS's awsome-distributed-training (`micro-benchmarks/nccl-tests/README.md`, MIT-0)."""


def _tables() -> str:
    systems = [name for name in bundled("system") if table_sweeps(load_system(name))]
    tests = {
        "each row left out in turn": [each for name in systems for each in _left_out_in_turn(name)],
        "int8 rows": [each for name in systems for each in _other_element_type(name)],
    }
    left_out, int8 = tests.values()
    by_case: dict[tuple[str, str], dict[int, str]] = {}
    for first, second in zip(left_out, int8, strict=True):
        cell = " / ".join(f"{_mean(each.band(LARGE)):.1%}" for each in (first, second))
        by_case.setdefault((first.system, f"`{first.collective}`"), {})[first.ranks] = cell
    cases = [(*case, *(cells.get(ranks, "no rows") for ranks in (2, 4, 8))) for case, cells in by_case.items()]
    summary = []
    for name, comparisons in tests.items():
        means = [_mean(each.band(LARGE)) for each in comparisons]
        pooled = [[error for each in comparisons for error in each.band(band)] for band in BANDS]
        met = f"{TARGET:.0%}: met in {sum(mean <= TARGET for mean in means)} of {len(means)} cases"
        worst = f"{max(means):.1%}: {comparisons[means.index(max(means))]}"
        summary.append((name, _mean_and_worst(pooled[0]), met, worst, *map(_mean_and_worst, pooled[1:])))
    return f"""\
### Against held-out table rows

No log covers the other cases, so this test predicts rows of NVIDIA's tables that the fit did not read. A case is one
collective on one system and group size. The tables have no broadcast, so broadcast is tested only on eight A100s.

{markdown_table(("held out", LARGE, "target", "worst case", MIDDLE, SMALL), *summary)}

This table gives each case's error from 64 MiB, with rows left out in turn / on the int8 rows:

{markdown_table(("system", "collective", "2 GPUs", "4 GPUs", "8 GPUs"), *cases)}"""


_METHOD = """\
### Method

- The calibration is what [`aisim calibrate`](collectives.md#fitting) fits to the half-precision rows of each system's
  NCCL table, from 512 B to 512 MiB. Every time above comes from a simulation.
- Nothing is fitted to a log. But two choices were made after seeing the logs, and both lowered the broadcast error, so
  that log is not a blind test. First, the fit follows a table's last two rows if bandwidth is still rising, which also
  extrapolates better within the tables. Second, a broadcast omits the time that an all-gather spends on its own share.
- Held-out rows come from the same machine and software as the fitted rows, so they test only the shape of the fit. The
  logs test how well it carries over to another machine."""


def _weaknesses(logs: list[Comparison]) -> str:
    _, alltoall, broadcast, two_nodes = logs

    def bus_gbs(each: Comparison, scale: float = 1.0) -> str:
        row = each.rows[-1]
        return f"{bus_bandwidth_gbs(each.collective, each.ranks, row.nbytes, row.time_ns * scale):.0f} GB/s"

    def largest(each: Comparison) -> str:
        size = format_bytes(each.rows[-1].nbytes)
        return (
            f"At {size} the log has {bus_gbs(each)} of bus bandwidth, and aisim {bus_gbs(each, 1 + each.errors[-1])}."
        )

    smallest = alltoall.rows[0]
    return f"""\
### Where the model is weak

- **Broadcast** has no table, and borrows the calibration of `all_gather`.
  {largest(broadcast)}
- **Small sizes** depend more on the machine and its software than on the GPU. The A100 log's smallest all-to-all takes
  {smallest.time_ns / 1e3:.0f} µs, and aisim predicts {smallest.time_ns * (1 + alltoall.errors[0]) / 1e3:.0f} µs. \
If small sizes matter, calibrate on your own log.
- **The element type** is not modelled. The int8 rows fit well when a collective only copies, and worse when it sums.
- **Several nodes** have no table, and are [tested below](#clusters). The two-node log here ran over EFA, but is
  predicted with the default network.
  {largest(two_nodes)}
- **Algorithms that you choose**, other group sizes and contention are not validated."""


def _plot(view: Any, calibrated: list[Comparison], datasheet: list[Comparison]) -> None:
    for number, (ours, plain) in enumerate(zip(calibrated, datasheet, strict=True)):
        plot = view.addPlot(row=number // 2, col=number % 2)
        plot.setTitle(str(ours).replace("`", ""), color="#222")
        label_axes(plot, "size", "bus bandwidth, GB/s")
        plot.getAxis("bottom").setTicks([[(power, format_bytes(2**power)) for power in range(14, 34, 3)], []])
        plot.setRange(xRange=(13, 33))
        if number == 0:
            plot.addLegend(labelTextColor="#222", offset=(20, 10))
        powers = [row.nbytes.bit_length() - 1 for row in ours.rows]
        for name, errors, style in (
            ("datasheet", plain.errors, {"pen": {"color": "#e08214", "width": 2}}),
            ("calibrated", ours.errors, {"pen": {"color": "#2166ac", "width": 2}}),
            ("measured", [0.0] * len(powers), {"pen": None, "symbol": "o", "symbolSize": 7, "symbolBrush": "#222"}),
        ):
            bus_gbs = [
                bus_bandwidth_gbs(ours.collective, ours.ranks, row.nbytes, row.time_ns * (1 + error))
                for row, error in zip(ours.rows, errors, strict=True)
            ]
            plot.plot(powers, bus_gbs, name=name, antialias=True, **style)
