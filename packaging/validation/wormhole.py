"""The Wormhole part of the validation page: tt-npe's measured traces, replayed on the bundled chip."""

import csv
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from layout import chart, label_axes, markdown_table

from aisim_gui.design.loading import identify_workload
from aisim_gui.engine.trace import Trace
from aisim_gui.experiments.simulation import simulate
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import read_document
from aisim_gui.spec.topology.reader import read_topology
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.requests import DmaRead
from aisim_gui.spec.workload.workload import Workload

IMAGE = "wormhole.png"
RECORDED_TARGET, CLOSED_TARGET, BARRIER_TARGET = 1.88, 2.7, 10.0
FAMILIES = ("Core to core", "From DRAM")
NO_LIMIT = 10**6
WORKER_MEMORY_CHOICES = (NO_LIMIT, 56, 59, 62)
DRAM_LIVE_CHOICES = (NO_LIMIT, 2, 3, 4)


class Constants(NamedTuple):
    """The fitted parameters of topologies/wormhole.yaml that each fold chooses again."""

    worker_memory: int
    dram_live_reads: int

    def __str__(self) -> str:
        return " and ".join("none" if value == NO_LIMIT else str(value) for value in self)


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    measured_cycles: float
    peer_cycles: float
    recorded: Workload
    closed: Workload
    core_to_core: bool

    @property
    def family(self) -> str:
        return FAMILIES[not self.core_to_core]

    def error(self, cycles: float) -> float:
        """Return the signed error of a prediction, in percent."""
        return 100 * (cycles / self.measured_cycles - 1)


def section(samples: Path, images: Path) -> str:
    """Return the section's Markdown, and write its chart into `images`. `samples` must hold tt-noc-trace/."""
    traces = _samples(samples / "tt-noc-trace")
    _plot(traces, images / IMAGE)
    parts = _headline(traces), _by_family(traces), _cross_validation(traces), _METHOD, _weaknesses(traces)
    return "\n\n".join(("## Wormhole", *parts)) + "\n"


def _samples(folder: Path) -> list[Sample]:
    chip, samples = _chip(_bundled_constants()), []
    dram = {name.partition(".")[0] for name, node in chip.nodes.items() if node.spec.kind == "hbm"}
    with (folder / "expected.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            found = identify_workload(folder / f"{row['trace']}.json")
            recorded, closed = found.workload(chip), found.workload(chip, closed_loop=True)
            reads = [entry.spec for entry in recorded.entries if isinstance(entry.spec, DmaRead)]
            from_dram = {read.src in dram for read in reads}
            # `_run` assumes that each trace is one of these two kinds.
            if from_dram != {False} and (
                len(from_dram) != 1
                or len({(read.dst, read.network) for read in reads}) != len({read.dst for read in reads})
            ):
                raise ValueError(f"{found.path} must read only from cores, or only from DRAM on one network per core")
            cycles = float(row["measured_cycles"]), float(row["tt_npe_cycles"])
            samples.append(Sample(row["trace"], *cycles, recorded, closed, from_dram == {False}))
    return samples


@cache
def _bundled_constants() -> Constants:
    parameters = read_document(bundled("topology")["wormhole"])["params"]
    return Constants(*(int(parameters[name]) for name in Constants._fields))


@cache
def _chip(constants: Constants) -> Topology:
    document = read_document(bundled("topology")["wormhole"])
    document["params"].update(constants._asdict())
    return read_topology(document)


@cache
def _router(constants: Constants) -> Router:
    return Router(Fabric(_chip(constants)))


@cache
def _simulated(workload: Workload, constants: Constants) -> Trace:
    return simulate(_router(constants), workload)


def _run(sample: Sample, closed_loop: bool, constants: Constants | None = None) -> Trace:
    """Simulate a sample, varying only the constant that affects its family, so that more runs are cached.

    A core that reads DRAM on one network never reaches its memory's limit.
    """
    chosen, shipped = constants or _bundled_constants(), _bundled_constants()
    if sample.core_to_core:
        chosen = chosen._replace(dram_live_reads=shipped.dram_live_reads)
    else:
        chosen = chosen._replace(worker_memory=shipped.worker_memory)
    return _simulated(sample.closed if closed_loop else sample.recorded, chosen)


def _cycles(sample: Sample, closed_loop: bool, constants: Constants | None = None) -> float:
    return _run(sample, closed_loop, constants).makespan_ns * (_chip(_bundled_constants()).clock_ghz or math.nan)


def _recorded_error(sample: Sample, constants: Constants | None = None) -> float:
    return abs(sample.error(_cycles(sample, False, constants)))


def _closed_error(sample: Sample, constants: Constants | None = None) -> float:
    return abs(sample.error(_cycles(sample, True, constants)))


def _peer_error(sample: Sample) -> float:
    return abs(sample.error(sample.peer_cycles))


def _barrier_errors(sample: Sample) -> list[float]:
    """Return each barrier's error in percent: its closed-loop time from first read to end, against the recorded one."""

    def spans_ns(trace: Trace, ends_ns: Sequence[float]) -> dict[str, float]:
        rows = zip(trace.barriers.transaction.tolist(), trace.barriers.node, trace.barriers.began_ns, strict=True)
        return {trace.transactions.id[row]: ends_ns[row] - began_ns for row, node, began_ns in rows if node >= 0}

    recorded, closed = _run(sample, False), _run(sample, True)
    measured = spans_ns(recorded, recorded.transactions.measured_end_ns.tolist())
    simulated = spans_ns(closed, closed.transactions.end_ns.tolist())
    return [100 * abs(simulated[name] / span_ns - 1) for name, span_ns in measured.items() if not math.isnan(span_ns)]


def _barrier_error(sample: Sample) -> float:
    return fmean(_barrier_errors(sample))


def _mean_and_worst(errors: Iterable[float]) -> str:
    values = list(errors)
    return f"{fmean(values):.2f}% ({max(values):.1f}%)"


def _headline(samples: list[Sample]) -> str:
    def row(title: str, errors: list[float], target: float, peer: str = "not available") -> list[str]:
        verdict = "met" if fmean(errors) <= target else "**missed**"
        return [title, _mean_and_worst(errors), f"{target:g}%: {verdict}", peer]

    pooled = [error for sample in samples for error in _barrier_errors(sample)]
    peer = _mean_and_worst(map(_peer_error, samples))
    table = markdown_table(
        ["mean absolute error (worst)", "aisim", "target", "tt-npe"],
        row("Total cycles, at recorded issue times", list(map(_recorded_error, samples)), RECORDED_TARGET, peer),
        row("Total cycles, in closed loop", list(map(_closed_error, samples)), CLOSED_TARGET),
        row(
            "One barrier, averaged in each trace and then over them", list(map(_barrier_error, samples)), BARRIER_TARGET
        ),
        row(f"One barrier, all {len(pooled):,} pooled", pooled, BARRIER_TARGET),
    )
    return f"""\
This test replays {len(samples)} traces on the [`wormhole` chip](tenstorrent.md). Tenstorrent measured them on silicon,
and published them with its own estimator, tt-npe (tenstorrent/tt-npe, commit 1021603183, Apache-2.0).
**The model was chosen on these same traces**, so expect larger errors on others.

{table}

![Predicted against measured cycles, and each trace's error](images/{IMAGE})"""


def _by_family(samples: list[Sample]) -> str:
    rows = []
    for family in FAMILIES:
        members = [sample for sample in samples if sample.family == family]
        scores: tuple[Callable[[Sample], float], ...] = (_recorded_error, _peer_error, _closed_error, _barrier_error)
        rows.append([family, len(members), *(_mean_and_worst(map(score, members)) for score in scores)])
    return markdown_table(["family", "traces", "recorded times", "tt-npe", "closed loop", "one barrier"], *rows)


def _held_out(samples: list[Sample], group_of: Callable[[Sample], object]) -> dict[Sample, Constants]:
    """Choose, for each sample, the constants with the least error at recorded times outside the sample's group."""
    grid = list(itertools.starmap(Constants, itertools.product(WORKER_MEMORY_CHOICES, DRAM_LIVE_CHOICES)))
    errors = np.array([[_recorded_error(sample, constants) for sample in samples] for constants in grid])
    chosen = {}
    for sample in samples:
        outside = [group_of(other) != group_of(sample) for other in samples]
        chosen[sample] = grid[int(errors[:, outside].mean(axis=1).argmin())]
    return chosen


def _cross_validation(samples: list[Sample]) -> str:
    # Names are like 2x4_BLOCK_TO_4x8_HEIGHT and DRAM_TO_8x2_BLOCK.
    def readers(sample: Sample) -> str:
        return sample.name.partition("_TO_")[2].partition("_")[0]

    def sources(sample: Sample) -> str:
        return sample.name.partition("_")[0] if sample.core_to_core else f"DRAM {readers(sample).partition('x')[0]}"

    def row(title: str, folds: object, chosen: dict[Sample, Constants]) -> list[object]:
        scores = (
            _mean_and_worst(itertools.starmap(score, chosen.items())) for score in (_recorded_error, _closed_error)
        )
        counts = Counter(chosen.values()).most_common()
        return [title, folds, *scores, "; ".join(f"{constants} ({count})" for constants, count in counts)]

    groupings: dict[str, Callable[[Sample], object]] = {
        "One trace": lambda sample: sample.name,
        "Traces with the same grid of readers": readers,
        "Traces with the same grid of sources (from DRAM: first side of the readers' grid)": sources,
    }
    table = markdown_table(
        ["held out", "folds", "recorded times", "closed loop", "values chosen (traces)"],
        *(row(title, len(set(map(key, samples))), _held_out(samples, key)) for title, key in groupings.items()),
        row("Neither of the two limits", "", dict.fromkeys(samples, Constants(NO_LIMIT, NO_LIMIT))),
    )
    return f"""\
### Cross-validation

Eight constants are fitted to these traces, and the chip's file marks them. Each fold refits two on the other traces, at
recorded times, and is scored on its held-out traces. They are a worker's memory limit (none, 56, 59 or 62 B per cycle)
and a DRAM tile's turns for answers (none, 2, 3 or 4). The bundled chip uses {_bundled_constants()}.

{table}

**These errors are optimistic too.** The folds refit neither the other six constants nor the model's form, which were
picked from about a thousand variants on the same traces. No trace was held back, so nothing here shows that aisim beats
tt-npe on unseen traces. A neighbouring value of one constant moves the first two errors by up to 0.25 points, and the
barriers' by up to 0.2, which is more than their margin."""


_METHOD = """\
### Method

- Each trace runs as in `aisim run wormhole TRACE.json`, with and without `--closed-loop`. Closed loop uses a barrier's
  END timestamp only for the compute time until the next event, which is 94 cycles throughout these traces.
- Measured cycles are the last timestamp minus the first, minus 20, as tt-npe counts them. tt-npe's results use its
  32-cycle step and recorded issue times. Its constants may also have been tuned on these traces.
- A barrier's error is |simulated / measured − 1| for the time from its first read to its end, in closed loop. Barriers
  without a read are skipped."""


def _weaknesses(samples: list[Sample]) -> str:
    def worst(closed_loop: bool) -> str:
        errors = {sample.name: sample.error(_cycles(sample, closed_loop)) for sample in samples}
        names = sorted(errors, key=lambda name: -abs(errors[name]))[:3]
        return ", ".join(f"`{name}` ({errors[name]:+.1f}%)".replace("(-", "(−") for name in names)

    behind = sum(_recorded_error(sample) > _peer_error(sample) for sample in samples)
    hardest = max(samples, key=_barrier_error)
    return f"""\
### Where the model is weak

- **Single barriers.** The model queues requests and blocks links as the routers do, but a packet has no place
  along its route. It predicts when a whole exchange ends much better than which core ends first.
  In `{hardest.name}`, the mean barrier is
  {_barrier_error(hardest):.0f}% off.
- **Recorded times hide error**, because a read after a barrier inherits the measured stall. Closed loop is the fair
  test for a design that has not been built. Its worst traces are
  {worst(True)}.
- **Some traces.** At recorded times, tt-npe is closer on {behind} of the {len(samples)}. aisim's worst are
  {worst(False)}.
- **Only reads**, of 4096 B between cores and 2048 B from DRAM, are in these traces. The next section covers other
  sizes, writes, multicasts and Blackhole. Ethernet and PCIe tiles are not validated."""


def _plot(samples: list[Sample], path: Path) -> None:
    with chart(path, (1200, 520)) as view:
        _draw(samples, view.addPlot(), view.addPlot())


def _draw(samples: list[Sample], cycles: pg.PlotItem, errors: pg.PlotItem) -> None:
    measured = np.array([sample.measured_cycles for sample in samples])
    span = np.array([0.85 * measured.min(), 1.15 * measured.max()])
    ticks = [[(math.log10(value), f"{value:,}") for value in (2000, 5000, 10_000, 20_000, 50_000)], []]
    for plot, title, exact in ((cycles, "predicted cycles", span), (errors, "error, %", [0, 0])):
        label_axes(plot, "measured cycles", title)
        plot.getAxis("bottom").setTicks(ticks)
        plot.setLogMode(x=True, y=plot is cycles)
        plot.plot(span, exact, pen=pg.mkPen("#999"))
    cycles.getAxis("left").setTicks(ticks)
    cycles.getAxis("left").setWidth(70)
    cycles.addLegend(labelTextColor="#222", offset=(20, 10))
    for name, symbol, colour, predicted in (
        ("tt-npe", "x", "#777777", [sample.peer_cycles for sample in samples]),
        ("aisim, closed loop", "t1", "#e08214", [_cycles(sample, True) for sample in samples]),
        ("aisim, recorded times", "o", "#2166ac", [_cycles(sample, False) for sample in samples]),
    ):
        style: dict[str, object] = {
            "pen": None,
            "symbol": symbol,
            "symbolPen": None,
            "symbolBrush": colour,
            "antialias": True,
        }
        style["symbolSize"] = 7 if symbol == "o" else 11
        cycles.plot(measured, predicted, name=name, **style)
        errors.plot(measured, 100 * (np.array(predicted) / measured - 1), **style)
