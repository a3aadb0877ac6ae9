"""The serving part of the validation page: predicted against measured times, in the fit and with a group left out."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyqtgraph as pg
from layout import chart, label_axes, markdown_table
from serving_runs import FITTED_RUNS, OVERHEADS, TTFT_WEIGHT, Fit, Run, bundled_overheads, load_runs, predict

from aisim_gui.serving.policy import NO_OVERHEADS, POLICIES
from aisim_gui.spec.core.columns import Floats

IMAGE = "serving.png"
COLOURS = {"trtllm": "#009e73", "vllm": "#0072b2", "sglang": "#e69f00"}
TIMES = ("Time per output token", "Time to first token")


def section(samples: Path, images: Path) -> str:
    """Return the section's Markdown, and write its chart into `images`."""
    runs = load_runs(samples)
    measured = np.array([run.measured_ms for run in runs])
    fitted, left_out = predict(runs), _left_out(runs)
    peer = np.array([[float(run.row[f"peer_{key}_ms"] or "nan") for key in ("tpot", "ttft")] for run in runs])
    with chart(images / IMAGE, (1200, 560)) as view:
        for column, title in enumerate(TIMES):
            plot = view.addPlot(title=f"<span style='color:#222'>{title}</span>")
            _draw(plot, runs, measured[:, column], fitted[:, column])

    def row(name: str, chosen: Sequence[bool]) -> list[str]:
        own = np.array(chosen)
        errors = (
            _median_error(each[own, time], measured[own, time]) for time in (0, 1) for each in (fitted, left_out, peer)
        )
        return [name, f"{own.sum():,}", *errors]

    header = ("runs", "count", "TPOT", "left out", "aiconfigurator", "TTFT", "left out", "aiconfigurator")
    totals = markdown_table(
        header,
        row("all", [True] * len(runs)),
        row("dense models", [run.row["family"] == "dense" for run in runs]),
        row("models with experts", [run.row["family"] != "dense" for run in runs]),
    )
    groups = sorted({run.group for run in runs})
    by_group = markdown_table(
        header, *(row(", ".join(group), [run.group == group for run in runs]) for group in groups)
    )
    overheads = markdown_table(
        ("backend", *(f"`{key}`" for key in OVERHEADS)),
        *((f"`{backend}`", *(f"{value:g}" for value in bundled_overheads(backend).values())) for backend in POLICIES),
    )
    plain = predict(runs, NO_OVERHEADS)
    plain_tpot, plain_ttft = (_median_error(plain[:, time], measured[:, time]) for time in (0, 1))
    return f"""
## Serving

This test runs [`aisim serve`](serving.md) with its defaults on {len(runs):,} measured runs of H100, H200 and B200
servers. They come from NVIDIA and, evidently, SemiAnalysis InferenceX, through `silicon_sample.csv` in
aiconfigurator-core 0.12.0 (Apache-2.0).

Each figure is a median absolute error, of the time per output token (TPOT) or to the first token (TTFT).
**For a "left out" figure, the overheads were fitted without the run's group**: its backend, system and family. The
scheduler's rules and TensorRT-LLM's step size were chosen with every group in view.

{totals}

![Predicted against measured times. The dashed lines are 25% above and 20% below.](images/{IMAGE})

{by_group}

### Method

{overheads}

- `packaging/validation/serving_runs.py` fits these [overheads](serving.md#overheads) to {FITTED_RUNS} random runs of
  each backend, for the least absolute error in the logarithms. TTFT has a weight of {TTFT_WEIGHT}, and a group has the
  square root of its size. A fit without a group starts from these values, and treats the times as linear near them.
- Without any overheads, the errors are {plain_tpot} in TPOT and {plain_ttft} in TTFT.
- InferenceX's runs draw their lengths from 80% to 100% of the stated ones. NVIDIA's are taken to have fixed lengths.
- The measured TTFT evidently includes a benchmark's opening burst. `steady_ttft_ms` leaves the burst out, and is off by
  {_median_error(fitted[:, 2], measured[:, 1])}.
- aisim refuses {np.isinf(fitted[:, 0]).sum()} of the runs, and aiconfigurator {np.isnan(peer[:, 0]).sum()}. Its errors
  leave those out. `serving/` holds the runs as `measured.csv`, and that package's model configs in `configs/`.

### Where the model is weak

- **The runs do not record their servers' flags, or the KV cache's type.** In a few, the cache was evidently
  smaller than aisim's. Requests queued, and the measured TTFT is up to a hundred times the prediction.
- **The tables come from later releases than most runs.** Some of their kernels seem to differ, such as TensorRT-LLM's
  experts for DeepSeek and its NVFP4 GEMMs.
- **No run has pipeline stages, a prefill pool, a shared prefix or more than one node**, and few have
  data-parallel attention.
"""


def _left_out(runs: Sequence[Run]) -> Floats:
    times_ms = np.empty((len(runs), 3))
    for backend in POLICIES:
        own = [run for run in runs if run.group[0] == backend]
        fit = Fit(own, bundled_overheads(backend))
        for group in {run.group for run in own}:
            chosen = [run.group == group for run in runs]
            times_ms[chosen] = predict([run for run in own if run.group == group], fit.best(without=group))
    return times_ms


def _median_error(predicted_ms: Floats, measured_ms: Floats) -> str:
    errors = np.abs(predicted_ms / measured_ms - 1)
    return "refused" if np.isnan(errors).all() else f"{np.nanmedian(errors):.1%}"


def _draw(plot: pg.PlotItem, runs: Sequence[Run], measured_ms: Floats, predicted_ms: Floats) -> None:
    label_axes(plot, "measured, ms", "predicted, ms")
    plot.setLogMode(x=True, y=True)
    ticks = [(np.log10(tick), f"{tick:,}") for power in range(6) for tick in (10**power, 3 * 10**power)]
    for side in ("bottom", "left"):
        plot.getAxis(side).setTicks([ticks, []])
    plot.addLegend(labelTextColor="#222", offset=(10, 10))
    ends_ms = np.array([measured_ms.min(), measured_ms.max()])
    for factor in (0.8, 1, 1.25):
        plot.plot(ends_ms, ends_ms * factor, pen=pg.mkPen("#999", dash=None if factor == 1 else (4, 4)), antialias=True)
    for backend, colour in COLOURS.items():
        own = np.array([run.group[0] == backend for run in runs]) & np.isfinite(predicted_ms)
        style = {"pen": None, "symbol": "o", "symbolSize": 5, "symbolBrush": f"{colour}a0", "symbolPen": None}
        plot.plot(measured_ms[own], predicted_ms[own], name=backend, antialias=True, **style)
