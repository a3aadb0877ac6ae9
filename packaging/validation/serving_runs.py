"""Measured serving runs, aisim's predictions of them, and the fit of each backend's overheads.

    python packaging/validation/serving_runs.py SAMPLES

prints the fitted values for aisim_gui/serving/policy.py. SAMPLES/serving holds measured.csv, and the models' configs in
configs/.
"""

import csv
import random
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aisim_gui import Deployment, InputError, Pricer, ServeRequest, load_model, load_system
from aisim_gui.serving.policy import POLICIES
from aisim_gui.serving.run import serve_with
from aisim_gui.serving.step_times import StepTimes
from aisim_gui.spec.core.columns import Floats

# Each overhead, with the step by which the fit probes it. One round of the fit moves it by at most `REACH` steps.
OVERHEADS = {"request_ms": 5.0, "launch_ms": 0.1, "sequence_ms": 0.004, "kernel_scale": 0.03}
REACH = 4
FITTED_RUNS = 150
TTFT_WEIGHT = 0.25
_LAYOUT = ("system", "backend", "quant", "moe_quant", "tp", "pp", "dp", "moe_tp", "moe_ep")
_RANGE_RATIOS = {"inferencex": 0.8, "nvidia": 1.0}


class Run(NamedTuple):
    asked: ServeRequest
    layout: ServeRequest
    row: Mapping[str, str]

    @property
    def measured_ms(self) -> tuple[float, float]:
        return float(self.row["tpot_ms"]), float(self.row["ttft_ms"])

    @property
    def group(self) -> tuple[str, str, str]:
        return self.row["backend"], self.row["system"], self.row["family"]


def load_runs(samples: Path) -> list[Run]:
    runs, folder = [], samples / "serving"
    with (folder / "measured.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            fixed = {key: row[key] for key in _LAYOUT if row[key]} | {"model": folder / "configs" / row["config"]}
            load = {key: row[key] for key in ("isl", "osl", "concurrency")}
            asked = ServeRequest(**fixed, **load, range_ratio=_RANGE_RATIOS[row["suite"]])
            runs.append(Run(asked, ServeRequest(**fixed, isl=1, osl=1, concurrency=1), row))
    return runs


def predict(runs: Sequence[Run], overheads: Mapping[str, float] | None = None) -> Floats:
    """Return each run's TPOT, its TTFT, and its TTFT after the opening burst. A refused run has infinities."""
    times_ms = np.full((len(runs), 3), np.inf)
    for position, run in enumerate(runs):
        try:
            summary = serve_with([_step_times(run.layout)], run.asked.model_copy(update=overheads)).summary
        except InputError:
            continue
        times_ms[position] = summary.tpot_ms, summary.ttft_ms, summary.steady_ttft_ms
    return times_ms


class Fit:
    """A backend's errors on a random sample of its runs, as linear functions of its overheads near `start`."""

    def __init__(self, runs: Sequence[Run], start: Mapping[str, float]) -> None:
        self._runs, self._start = random.Random(0).sample(list(runs), min(FITTED_RUNS, len(runs))), start
        at_start = np.log(predict(self._runs, start)[:, :2])
        self._errors = at_start - np.log([run.measured_ms for run in self._runs])
        probes = (predict(self._runs, {**start, key: start[key] + step}) for key, step in OVERHEADS.items())
        self._slopes = np.stack([np.log(probe[:, :2]) - at_start for probe in probes], axis=-1)

    def best(self, without: tuple[str, str, str] | None = None) -> dict[str, float]:
        """Find the overheads with the least absolute error, by trying a grid. Large groups count for less."""
        sizes = Counter(run.group for run in self._runs)
        weights = np.outer([(run.group != without) / sizes[run.group] ** 0.5 for run in self._runs], (1, TTFT_WEIGHT))
        usable = np.isfinite(self._errors)
        errors, slopes, weights = self._errors[usable], self._slopes[usable], weights[usable]
        moves = np.arange(-REACH, REACH + 0.25, 0.5)
        axes = [moves[self._start[key] + moves * step > -1e-9] for key, step in OVERHEADS.items()]
        grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))
        best = min(grid, key=lambda move: weights @ np.abs(errors + slopes @ move))
        moved = zip(OVERHEADS.items(), best.tolist(), strict=True)
        return {key: abs(round(self._start[key] + move * step, 4)) for (key, step), move in moved}


def bundled_overheads(backend: str) -> dict[str, float]:
    return {key: getattr(POLICIES[backend], key) for key in OVERHEADS}


@cache
def _step_times(layout: ServeRequest) -> StepTimes:
    return StepTimes(Deployment(_pricer(layout.system, layout.backend), load_model(layout.model), layout))


@cache
def _pricer(system: Path, backend: str | None) -> Pricer:
    return Pricer(load_system(system), backend=backend)


def main() -> None:
    runs = load_runs(Path(sys.argv[1]))
    for backend in POLICIES:
        overheads = bundled_overheads(backend)
        for _ in range(3):
            before, overheads = overheads, Fit([run for run in runs if run.group[0] == backend], overheads).best()
            if overheads == before:
                break
        print(backend, overheads, flush=True)


if __name__ == "__main__":
    main()
