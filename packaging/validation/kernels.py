"""Kernels that are tiled over the bundled dies, against NVIDIA's measured tables.

Run as a script, this module fits each die's constants, and prints them.
"""

import random
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet
from layout import chart, label_axes, markdown_table

from aisim_gui import load_topology
from aisim_gui.engine.planning.planner import Planner
from aisim_gui.engine.simulation import Simulation
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.units import split_quantity
from aisim_gui.spec.files.bundled import DATA_ROOT
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.topology.reader import read_topology
from aisim_gui.spec.workload.demand import demand_of
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import read_workload

TARGETS = {"h100": 0.10, "h200": 0.10, "a100": 0.15}
# Each fitted parameter: its unit, the first step of the search, and its range. A100's HBM is fitted to streaming
# instead, which also needs 12 KiB in flight.
_FITTED = {
    "compute_efficiency": ("", 0.04, 0.1, 1),
    "tile_overhead": (" ns", 600, 0, 10_000),
    "bytes_in_flight": (" KiB", 12, 12, 128),
    "hbm_efficiency": ("", 0.03, 0.1, 1),
}
_FITTED_ROWS, _TESTED_ROWS, _OTHER_ROWS = 100, 400, 150
_MAX_OPERAND_BYTES = 2**36
TEXT = """\
## Kernels on a die

This test launches operators with [`mapping: auto`](kernels.md) on the bundled dies, and compares the makespan with rows
of the bundled tables, which NVIDIA measured. A run reads no table. A GEMM depends on at most five fitted constants:
`compute_efficiency`, `tile_overhead`, `launch_overhead`, `bytes_in_flight` and, on Hopper, `hbm_efficiency`. They were
fitted by `python packaging/validation/kernels.py` to {fitted} bf16 GEMMs of a model's shapes, and on A100 to half as
many of other shapes. `softmax_rate` was fitted to {fitted} rows of prefill attention. **No row below was fitted.**

{summary}

![Simulated against measured time, for GEMMs that were not fitted](images/kernels.png)

Each cell is the mean absolute error on rows drawn at random: {tested} for the first line, and {other} for the others.
The mean signed error is in brackets, where a plus sign means that aisim predicts a longer time. A model's shapes have
n and k from 1,024 to 32,768, and m up to 16,384.

### Where the model is weak

- **The model picks the best tiles that fit.** A library has a fixed set of kernels, and sometimes picks a poor one.
- **Clocks are constant.** The largest GEMMs are measured slower than mid-sized ones, probably by the power limit.
- **Attention reads about twice as fast as the tables, on average.** Long sequences with 8 or fewer heads to a KV head
  are mostly within 20%. But the measured kernels take 8 to 14 µs at the least, and many times longer than the die needs
  when dozens of heads share a KV head. Those costs are the library's, and the die does not model them.
- **fp8** rows include quantising the input, which the die leaves out. It also stores its result in fp8.
- **Not validated at all:** MI300X, TPUs, and the bytes at each level, for which we have no measurements.
"""


@dataclass(frozen=True)
class Row:
    operator: dict[str, Any]
    measured_ns: float


def _table(chip: str, name: str) -> list[dict[str, Any]]:
    (path,) = (DATA_ROOT / "systems/data" / f"{chip}_sxm").glob(f"*/trtllm/*/{name}_perf.parquet")
    rows: list[dict[str, Any]] = pyarrow.parquet.read_table(path).to_pylist()
    random.Random(1).shuffle(rows)
    return rows


@cache
def _gemms(chip: str, quant: str) -> tuple[list[Row], list[Row]]:
    """Return the rows with a model's shapes, and the other rows, each in random order."""
    usual, others = list[Row](), list[Row]()
    for row in _table(chip, "gemm"):
        if row["gemm_dtype"] == quant:
            is_usual = min(row["n"], row["k"]) >= 1024 and max(row["n"], row["k"]) <= 32_768 and row["m"] <= 16_384
            operator = {"op": "gemm", "quant": quant, **{key: row[key] for key in "mnk"}}
            (usual if is_usual else others).append(Row(operator, row["latency"] * 1e6))
    return usual, others


def _attention(chip: str, op: str) -> list[Row]:
    rows = []
    for row in _table(chip, op):
        keys = {"batch": row["batch_size"], "seq": row["isl"] + row.get("step", 0), "window": row.get("window_size", 0)}
        keys |= {"heads": row["num_heads"], "kv_heads": row["num_key_value_heads"], "head_dim": row["head_dim"]}
        fits = 8 * keys["batch"] * keys["seq"] * keys["heads"] * keys["head_dim"] < _MAX_OPERAND_BYTES
        if fits and row["kv_cache_dtype"] == row.get("attn_dtype", "bfloat16") == "bfloat16":
            rows.append(Row({"op": op, **keys}, row["latency"] * 1e6))
    return rows


def simulated_ns(chip: str, rows: Sequence[Row], parameters: Mapping[str, str] | None = None) -> np.ndarray:
    changes = [f"params:{name}={value}" for name, value in (parameters or {}).items()]
    path = DATA_ROOT / f"topologies/{chip}_die.yaml"
    topology = read_topology(parse_document(path.read_bytes(), path.name), changes)
    planner, times_ns = Planner(Router(Fabric(topology))), []
    for row in rows:
        launch = {"type": "kernel_launch", "operator": row.operator, "mapping": "auto"}
        workload = read_workload(as_record({"transactions": [launch]}, "table"))
        simulation = Simulation(planner.router, with_loads=False, planner=planner)
        simulation.add(demand_of(workload, planner.router.fabric.topology.nodes))
        times_ns.append(simulation.run().makespan_ns)
    return np.array(times_ns)


def section(samples: Path, images: Path) -> str:
    lines: dict[str, list[str]] = {}
    plotted = {}
    for chip, target in TARGETS.items():
        usual, others = _gemms(chip, "bfloat16")
        for title, rows in {
            "bf16 GEMM, a model's shapes": usual[_FITTED_ROWS:][:_TESTED_ROWS],
            "bf16 GEMM, the table's other shapes": others[_FITTED_ROWS:][:_OTHER_ROWS],
            "fp8 GEMM, a model's shapes": _gemms(chip, "fp8")[0][:_OTHER_ROWS],
            "bf16 prefill attention": _attention(chip, "context_attention")[_FITTED_ROWS:][:_OTHER_ROWS],
            "bf16 decode attention": _attention(chip, "generation_attention")[:_OTHER_ROWS],
        }.items():
            cells = lines.setdefault(title, [])
            if not rows:
                cells.append("no rows")
                continue
            times_ns = np.array([row.measured_ns for row in rows]), simulated_ns(chip, rows)
            errors = times_ns[1] / times_ns[0] - 1
            cells.append(f"{np.abs(errors).mean():.1%} ({errors.mean():+.1%})".replace("-", "−"))
            if chip not in plotted:
                plotted[chip] = times_ns
                is_met = np.abs(errors).mean() <= target
                lines.setdefault("Its target", []).append(f"{target:.0%}: {'met' if is_met else '**missed**'}")
    _draw(plotted, images / "kernels.png")
    heading = ("mean error", *(f"`{chip}_die`" for chip in TARGETS))
    summary = markdown_table(heading, *((title, *cells) for title, cells in lines.items()))
    return TEXT.format(summary=summary, fitted=_FITTED_ROWS, tested=_TESTED_ROWS, other=_OTHER_ROWS)


def _draw(times_ns: dict[str, tuple[np.ndarray, np.ndarray]], path: Path) -> None:
    with chart(path, (1320, 420)) as view:
        import pyqtgraph as pg

        for chip, (measured_ns, own_ns) in times_ns.items():
            plot, ends_us = view.addPlot(), np.array([2.0, 30_000])
            plot.setTitle(f"{chip}_die, with lines at ±{TARGETS[chip]:.0%}", color="#222", size="10pt")
            label_axes(plot, "measured (µs)", "simulated (µs)")
            plot.setLogMode(x=True, y=True)
            for side in ("bottom", "left"):
                plot.getAxis(side).setTicks([[(power, f"{10**power:,}") for power in range(5)]])
            for factor in (1 - TARGETS[chip], 1 + TARGETS[chip]):
                plot.plot(ends_us, ends_us * factor, pen=pg.mkPen("#999"), antialias=True)
            dots = {"symbol": "o", "symbolSize": 5, "symbolPen": None, "symbolBrush": "#7048d880"}
            plot.plot(measured_ns / 1e3, own_ns / 1e3, pen=None, **dots)


def fit(chip: str) -> dict[str, str]:
    """Minimise the mean error, one parameter at a time, from the file's values. Return the new values."""
    (usual, others), written = _gemms(chip, "bfloat16"), dict(load_topology(f"{chip}_die").parameters)
    # On a model's shapes alone, A100's fixed cost comes out at three times its quickest kernel.
    rows = usual[:_FITTED_ROWS] + others[: _FITTED_ROWS // 2 * (chip == "a100")]
    measured_ns = np.array([row.measured_ns for row in rows])
    names = [name for name in _FITTED if (chip, name) != ("a100", "hbm_efficiency")]

    def texts(values: tuple[float, ...]) -> dict[str, str]:
        return {name: f"{value:.4g}{_FITTED[name][0]}" for name, value in zip(names, values, strict=True)}

    @cache
    def error(values: tuple[float, ...]) -> tuple[float, float]:
        """Return the least error over all launch overheads, and that overhead. A launch pays it in and out."""
        if not all(_FITTED[name][2] <= value <= _FITTED[name][3] for name, value in zip(names, values, strict=True)):
            return np.inf, 0
        own_ns = simulated_ns(chip, rows, texts(values) | {"launch_overhead": "0 ns"})
        return min((np.abs((own_ns + 2 * each_ns) / measured_ns - 1).mean(), each_ns) for each_ns in range(0, 3000, 50))

    best = tuple(float(split_quantity(written[name])[0]) for name in names)
    for scale in (1, 0.5):
        for position, name in enumerate(names):
            for step in (scale * _FITTED[name][1], -scale * _FITTED[name][1]):
                while error(
                    tried := (*best[:position], round(best[position] + step, 6), *best[position + 1 :])
                ) < error(best):
                    best = tried
    fitted = texts(best) | {"launch_overhead": f"{error(best)[1]} ns"}
    return fitted | {"softmax_rate": _fit_softmax(chip, fitted)}


def _fit_softmax(chip: str, fitted: dict[str, str]) -> str:
    rows = _attention(chip, "context_attention")[:_FITTED_ROWS]
    measured_ns = np.array([row.measured_ns for row in rows])

    def error(rate: str) -> float:
        return float(np.abs(simulated_ns(chip, rows, fitted | {"softmax_rate": rate}) / measured_ns - 1).mean())

    return min(("2.5", "3.5", "5", "7", "10", "14", "20", "28", "40"), key=error)


if __name__ == "__main__":
    for each in sys.argv[1:] or TARGETS:
        print(each, fit(each), flush=True)
