"""The packet engine against BookSim 2, as curves of latency against load."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from layout import chart, label_axes, markdown_table

from aisim_gui import load_topology
from aisim_gui.experiments.load.load_test import LoadTest
from aisim_gui.experiments.load.results import LoadCurve
from aisim_gui.study.load_tests import run_load_test

_TARGETS = {"zero-load latency": 0.02, "saturation": 0.05, "latency up to 80% of saturation": 0.03}
_COLUMNS = 4
TEXT = """\
## BookSim

This test runs {count} configurations of BookSim 2 (booksim/booksim2, commit 28f43299) through
[`aisim load`](commands.md#load), and compares them with BookSim's own curves. The [packet engine](packet-engine.md)
follows BookSim's rules, and has no fitted constant. Each program draws its own random packets, with one seed, so
saturations differ by up to 2% by chance.

{summary}

![Latency against load in BookSim and in both engines](images/booksim.png)

A name gives the network, the traffic, the VCs (v), and in flits the buffers (b) and the packets (p). Then come the
router's cycles (r). Latency is the worst error of BookSim's points up to 80% of its saturation.

{table}

The flow engine has no buffers, so it saturates too late wherever they matter.
"""


@dataclass(frozen=True)
class Case:
    reference: dict[str, Any]
    packets: LoadCurve
    flows: LoadCurve
    latency_error: float

    @classmethod
    def run(cls, folder: Path, reference: dict[str, Any]) -> "Case":
        topology = load_topology(folder / f"{reference['name']}.cfg")
        packets, flows = LoadTest(topology, "packets"), LoadTest(topology, "flows")
        light = [point for point in reference["points"] if point["rate"] <= 0.801 * reference["saturation"]]
        ours = run_load_test(packets, [point["rate"] for point in light], None).points
        errors = (own.latency_ns / point["latency"] - 1 for own, point in zip(ours, light, strict=True))
        return cls(
            reference, run_load_test(packets, None, None), run_load_test(flows, None, None), max(errors, key=abs)
        )

    @property
    def errors(self) -> tuple[float, float, float]:
        zero_load = self.packets.zero_load_ns / self.reference["zero_load_cycles"] - 1
        return zero_load, self.saturation_error(self.packets), self.latency_error

    def saturation_error(self, curve: LoadCurve) -> float:
        return float((curve.saturation or 0) / self.reference["saturation"] - 1)


def section(samples: Path, images: Path) -> str:
    folder = samples / "booksim"
    cases = [Case.run(folder, each) for each in json.loads((folder / "curves.json").read_text(encoding="utf-8"))]
    _draw(cases, images / "booksim.png")
    worst = (max(map(abs, column)) for column in zip(*(case.errors for case in cases), strict=True))
    summary = (
        (name.capitalize(), f"{error:.1%}", f"{target:.0%}: {'met' if error <= target else '**missed**'}")
        for (name, target), error in zip(_TARGETS.items(), worst, strict=True)
    )
    rows = (
        (
            f"`{case.reference['name']}`",
            f"{case.reference['saturation']:.3f}",
            *(f"{error:+.1%}".replace("-", "−") for error in (*case.errors[1:], case.saturation_error(case.flows))),
        )
        for case in cases
    )
    heading = "configuration", "BookSim's saturation", "error of saturation", "of latency", "of saturation as flows"
    return TEXT.format(
        count=len(cases),
        summary=markdown_table(("error of the packet engine", "worst", "target"), *summary),
        table=markdown_table(heading, *rows),
    )


def _draw(cases: list[Case], path: Path) -> None:
    with chart(path, (1320, 260 * (len(cases) // _COLUMNS + 1))) as view:
        import pyqtgraph as pg

        for position, case in enumerate(cases):
            plot = view.addPlot(*divmod(position, _COLUMNS))
            plot.setTitle(case.reference["name"], color="#222", size="9pt")
            label_axes(plot, "offered load (flits per node and cycle)", "mean latency (cycles)")
            series = {}
            for name, curve, colour in (("flows", case.flows, "#999"), ("packets", case.packets, "#7048d8")):
                x, y = [point.rate for point in curve.points], [point.latency_ns for point in curve.points]
                series[f"aisim, {name}"] = pg.PlotCurveItem(x, y, pen=pg.mkPen(colour, width=2), antialias=True)
            x, y = ([point[key] for point in case.reference["points"]] for key in ("rate", "latency"))
            series["BookSim"] = pg.ScatterPlotItem(x, y, symbol="d", brush="#d9822b", pen=None, size=10)
            for item in series.values():
                plot.addItem(item)
            plot.setRange(xRange=(0, 1.1 * (case.flows.saturation or 1)), yRange=(0, 4 * case.packets.zero_load_ns))
        legend = pg.LegendItem(offset=(60, 60), labelTextColor="#222", labelTextSize="11pt")
        legend.setParentItem(view.addViewBox(*divmod(len(cases), _COLUMNS)))
        for name, item in series.items():
            legend.addItem(item, name)
