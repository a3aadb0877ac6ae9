"""The bundled machines' part of the validation page: load latency, streaming bandwidth and copies."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import pyqtgraph as pg
from layout import chart, label_axes, markdown_table

from aisim_gui.design.loading import load_topology
from aisim_gui.engine.trace import Transactions
from aisim_gui.experiments.simulation import simulate
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.topology.topology import matching
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import read_workload

IMAGE = "machines.png"
LOAD_BYTES, STREAM_BYTES, COPY_BYTES = 64, 2**20, 2**30
FITTED, INDEPENDENT = "fitted", "independent"
COLOURS = {FITTED: "#9ecae1", INDEPENDENT: "#08519c"}
A100_GHZ, H800_GHZ = 1.41, 1.755


class Check(NamedTuple):
    machine: str
    name: str
    measured: float
    simulated: float
    role: str

    @property
    def error(self) -> float:
        return self.simulated / self.measured - 1


class Subject(NamedTuple):
    title: str
    unit: str
    target: float
    checks: list[Check]


def section(_samples: Path, images: Path) -> str:
    """Return the section's Markdown, and write its chart into `images`. The few measurements are in this file."""
    subjects = [
        Subject("Load latency", "ns", 0.10, list(latencies())),
        Subject("Streaming bandwidth", "GB/s", 0.10, list(streams())),
        Subject("Copies", "GB/s", 0.05, list(copies())),
    ]
    with chart(images / IMAGE, (1500, 540)) as view:
        for subject in subjects:
            _draw(subject, view.addPlot(title=f"<span style='color:#222'>{subject.title}</span>"))
    summary = markdown_table(
        ("mean absolute error (worst)", "target", "fitted rows", "independent rows", "rows within the target"),
        *map(_summary_row, subjects),
    )
    tables = "\n\n".join(f"### {subject.title}\n\n{_table(subject)}" for subject in subjects)
    return f"""
## Bundled machines

This test runs loads, streams and copies on the [bundled machines](machines.md), whose page lists the measurements.
**In a fitted row, a parameter was set from that same measurement**, so the row shows only that the model can express
it. No parameter was set from an independent row, but the model's form was chosen with every row in view.

{summary}

![The error of each load, stream and copy. The band is the target.](images/{IMAGE})

{tables}

### Method

- A load is a lone `dma_read` of {LOAD_BYTES} B, averaged over every pair of a PE and a memory at that level. The near
  and far rows are from Luo et al., and those of `h100_die` were measured on an H800 PCIe. The others are from
  gpu-benches, except the load from GH200's CPU memory.
- In a stream, every PE moves 1 MiB to or from each stack. A triad reads twice and writes once. In an L2 stream, every
  PE reads from its own half, and their rates are added.
- A copy is a plain `dma` of 1 GiB. With both ways running, the figure is the mean of the two directions.

### Where the model is weak

- **A load names its level, so there is no hit rate.** A 40 MB set is compared with a hit in the far half. That set
  is as large as A100's L2, so some of its loads presumably miss.
- **Mixing reads and writes costs nothing.** MI300X's write is 21% faster than its triad, and its one figure lies
  between them.
- **`gh200` reads HBM no faster than one simple kernel did.** That kernel probably had too few bytes in flight, so raise
  `hbm_read_efficiency` for a tuned one.
- **GH200's copy engine is not modelled.** It writes to the CPU's memory more slowly than the SMs do.
- **No measurement of HBM bandwidth was found for H100 SXM or H200, and none of any kind for TPU v4 or v5p.**
"""


def latencies() -> Iterator[Check]:
    for die, l1_ns, l2_ns, large_set_ns, hbm_ns in (("a100_die", 23, 146, 326, 391.5), ("gh200", 16, 142, 258, 346)):
        yield Check(die, "L1", l1_ns, _load_ns(die, "*.l1", "near"), FITTED)
        yield Check(die, "L2", l2_ns, _load_ns(die, "l2_?", "near"), FITTED)
        yield Check(die, "40 MB set", large_set_ns, _load_ns(die, "l2_?", "far"), INDEPENDENT)
        yield Check(die, "HBM", hbm_ns, _load_ns(die, "hbm*"), FITTED)
    yield Check("gh200", "CPU memory", 773, _load_ns("gh200", "lpddr"), FITTED)
    yield Check("mi300x", "L1", 57, _load_ns("mi300x", "*.l1", "near"), FITTED)
    yield Check("mi300x", "L2", 102, _load_ns("mi300x", "*.l2", "near"), FITTED)
    yield Check("mi300x", "Infinity Cache", 218, _load_ns("mi300x", "*.infinity_cache?"), FITTED)
    yield Check("mi300x", "HBM", 434, _load_ns("mi300x", "hbm*"), FITTED)
    levels = (("hit", "l2_?", "near"), ("hit", "l2_?", "far"), ("miss", "hbm*", "near"), ("miss", "hbm*", "far"))
    # The far half's delay was set from A100's two hits, and from both of H800's differences.
    for die, clock_ghz, cycles, roles in (
        ("a100_die", A100_GHZ, (208, 357, 475, 623), (INDEPENDENT, FITTED, INDEPENDENT, INDEPENDENT)),
        ("h100_die", H800_GHZ, (258, 414, 556, 744), (INDEPENDENT, FITTED, INDEPENDENT, FITTED)),
    ):
        for (outcome, memories, side), count, role in zip(levels, cycles, roles, strict=True):
            yield Check(die, f"{side} {outcome}", count / clock_ghz, _load_ns(die, memories, side), role)


def streams() -> Iterator[Check]:
    kernels = ("read", 1, 0), ("triad", 2, 1), ("write", 0, 1)
    for die, measured_gbs, roles in (
        ("a100_die", (1776, 1794, 1908), (FITTED, FITTED, FITTED)),
        ("gh200", (2775, 3783, 3944), (FITTED, INDEPENDENT, FITTED)),
        ("mi300x", (4199, 4000, 4849), (INDEPENDENT, FITTED, FITTED)),
    ):
        for (name, reads, writes), rate_gbs, role in zip(kernels, measured_gbs, roles, strict=True):
            yield Check(die, name, rate_gbs, _stream_gbs(die, reads, writes), role)
    for die, rate_gbs in (("a100_die", 5400), ("h200_die", 10300)):
        reads_of_l2 = [_read(l2, pe, STREAM_BYTES * 16) for l2, pe in _pairs(die, "l2_?", "near")]
        yield Check(die, "L2 read", rate_gbs, sum(_rates_gbs(die, reads_of_l2)), FITTED)


def copies() -> Iterator[Check]:
    peers, sms = ("node0.gpu0", "node0.gpu1"), matching("*.pe_dma", _fabric("gh200").topology.nodes)
    for machine, name, rate_gbs, (src, dst), both_ways, role in (
        ("h100_sxm", "peer", 376, peers, False, FITTED),
        ("h200_sxm", "peer", 396, peers, False, FITTED),
        ("h200_sxm", "peer, both ways", 784 / 2, peers, True, INDEPENDENT),
        ("a100_sxm", "peer", 274, peers, False, FITTED),
        ("h100_sxm", "from the host", 55, ("node0.host", "node0.gpu0"), False, FITTED),
        ("mi300x_board", "peer", 48.65, ("gpu0", "gpu1"), False, INDEPENDENT),
        ("mi300x_board", "peer, both ways", 46.28, ("gpu0", "gpu1"), True, INDEPENDENT),
        ("mi300x_board", "to the host", 55.25, ("gpu0", "cpu0"), False, INDEPENDENT),
        ("gh200", "from the CPU", 370, ("lpddr", "vram"), False, FITTED),
        ("gh200", "CPU, both ways", 180, ("lpddr", "vram"), True, INDEPENDENT),
        ("gh200", "to the CPU, by copy engine", 295, ("vram", "lpddr"), False, INDEPENDENT),
    ):
        ways = [(src, dst), (dst, src)][: 1 + both_ways]
        rates_gbs = _rates_gbs(machine, [{"src": start, "dst": end, "nbytes": COPY_BYTES} for start, end in ways])
        yield Check(machine, name, rate_gbs, fmean(rates_gbs), role)
    stores = [{"src": sm, "dst": "lpddr", "nbytes": COPY_BYTES // len(sms)} for sm in sms]
    yield Check("gh200", "to the CPU, by SMs", 352, sum(_rates_gbs("gh200", stores)), INDEPENDENT)


@cache
def _fabric(machine: str) -> Fabric:
    return Fabric(load_topology(machine))


def _run(machine: str, transactions: list[dict[str, Any]]) -> Transactions:
    workload = read_workload(as_record({"transactions": transactions}, machine))
    return simulate(Router(_fabric(machine)), workload).transactions


def _read(memory: str, pe: str, nbytes: int) -> dict[str, Any]:
    return {"type": "dma_read", "src": memory, "dst": pe, "nbytes": nbytes}


def _pairs(die: str, memories: str, side: str = "") -> Iterator[tuple[str, str]]:
    """Pair each PE with every matching memory, or with those that are `near`est to it, or with the `far` others."""
    fabric = _fabric(die)
    router, names = Router(fabric), matching(memories, fabric.topology.nodes)
    for pe in matching("*.pe_dma", fabric.topology.nodes):
        own = [name for name in names if pe.startswith(name.rpartition(".")[0])] if side == "near" else names
        ticks = {name: router.head_ticks(fabric.place_of_node[pe], fabric.place_of_node[name]) for name in own}
        yield from ((name, pe) for name in own if not side or (ticks[name] == min(ticks.values())) == (side == "near"))


def _load_ns(die: str, memories: str, side: str = "") -> float:
    loads = [_read(memory, pe, LOAD_BYTES) for memory, pe in _pairs(die, memories, side)]
    return fmean(_run(die, loads).formula_ns)


def _stream_gbs(die: str, reads: int, writes: int) -> float:
    pairs = list(_pairs(die, "hbm*"))
    transactions = [_read(stack, pe, STREAM_BYTES) for stack, pe in pairs] * reads
    transactions += [{"src": pe, "dst": stack, "nbytes": STREAM_BYTES} for stack, pe in pairs] * writes
    return len(transactions) * STREAM_BYTES / float(max(_run(die, transactions).total_ns))


def _rates_gbs(machine: str, transactions: list[dict[str, Any]]) -> list[float]:
    done = _run(machine, transactions)
    return [float(nbytes / time_ns) for nbytes, time_ns in zip(done.nbytes, done.total_ns, strict=True)]


def _mean_and_worst(checks: Iterable[Check]) -> str:
    errors = [abs(check.error) for check in checks]
    return f"{fmean(errors):.1%} ({max(errors):.1%})"


def _summary_row(subject: Subject) -> tuple[str, ...]:
    by_role = (_mean_and_worst(check for check in subject.checks if check.role == role) for role in COLOURS)
    within = sum(abs(check.error) <= subject.target for check in subject.checks)
    return subject.title, f"{subject.target:.0%}", *by_role, f"{within} of {len(subject.checks)}"


def _table(subject: Subject) -> str:
    def row(check: Check) -> tuple[str, ...]:
        error = f"{check.error:+.1%}".replace("-", "−") + ": **missed**" * (abs(check.error) > subject.target)
        figures = (f"{each:,.{0 if each >= 100 else 1}f}" for each in (check.measured, check.simulated))
        return f"`{check.machine}`", check.name, *figures, error, check.role

    heading = "machine", "test", f"measured, {subject.unit}", "aisim", "error", "row"
    return markdown_table(heading, *map(row, subject.checks))


def _draw(subject: Subject, plot: pg.PlotItem) -> None:
    label_axes(plot, "error, %", "")
    band = (-100 * subject.target, 100 * subject.target)
    plot.addItem(pg.LinearRegionItem(band, movable=False, brush="#00000012", pen="#bbb"))
    plot.addItem(pg.InfiniteLine(0, pen="#999"))
    plot.getAxis("left").setTicks(
        [[(row, f"{each.machine}, {each.name}") for row, each in enumerate(subject.checks)], []]
    )
    plot.getAxis("left").setWidth(215)
    plot.invertY()
    plot.setRange(xRange=(-28, 28), yRange=(-2.5, len(subject.checks) - 0.5), padding=0)
    plot.addLegend(labelTextColor="#222", offset=(2, 1), colCount=2, brush="w")
    for role, colour in COLOURS.items():
        rows = [row for row, check in enumerate(subject.checks) if check.role == role]
        errors = [100 * subject.checks[row].error for row in rows]
        plot.plot(
            errors, rows, name=role, pen=None, symbol="o", symbolBrush=colour, symbolPen="#08519c", antialias=True
        )
