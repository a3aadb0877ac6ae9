"""The part of the validation page that compares `wormhole` and `blackhole` with Tenstorrent's data-movement tables."""

import math
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from layout import chart, label_axes, markdown_table
from movement_tables import FOLDERS, Row, Tiles, read_rows, workload_of

from aisim_gui.experiments.simulation import prepare
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import read_document
from aisim_gui.spec.topology.reader import read_topology

IMAGE = "data_movement.png"
TARGET = 15.0
EVERY, MAX_COMMANDS = 13, 8192  # 13 shares no factor with the number of sizes in any table
CONSULTED_BYTES = 64, 512, 2048, 8192
USED, OTHER_SIZES, OTHER_PATTERNS = "Rows that were consulted", "Other sizes of those patterns", "Other patterns"
_COLOURS = {USED: "#999999", OTHER_SIZES: "#2166ac", OTHER_PATTERNS: "#e08214"}
# Each pattern's title, and whether a constant was read from it or chosen on it.
_PATTERNS = {
    ("l1_one_to_one", "l1_one_from_one"): ("One worker to or from one", True),
    ("dram_sharded_one_to_one", "dram_sharded_one_from_one"): ("One worker, one DRAM bank", True),
    ("multicast",): ("One multicast sender", True),
    ("l1_all_to_all",): ("All to all", True),
    ("l1_column_to_column",): ("Column to column", True),
    ("dram_interleaved_all_to_all", "dram_interleaved_all_from_all"): ("All workers, interleaved DRAM", True),
    ("l1_one_to_all", "l1_one_to_row", "l1_one_to_column"): ("One worker to a block, row or column", False),
    ("dram_interleaved_one_to_all", "dram_interleaved_one_from_all"): ("One worker, interleaved DRAM", False),
    ("multicasts",): ("A column of multicast senders", False),
    ("dram_sharded_all_to_all", "dram_sharded_all_from_all"): ("All workers, sharded DRAM", False),
}


class Point(NamedTuple):
    """A row, and the cycles predicted if each sender finishes with one target first, or addresses them in turn."""

    row: Row
    cycles: float
    in_turn_cycles: float

    @property
    def error(self) -> float:
        return abs(100 * (self.cycles / self.row.cycles - 1))

    @property
    def pattern(self) -> tuple[str, bool]:
        name = self.row.table
        if self.row.mechanism != "unicast":
            name = "multicast" if name.startswith("l1_one") else "multicasts"
        return next(pattern for names, pattern in _PATTERNS.items() if name in names)

    @property
    def group(self) -> str:
        return OTHER_PATTERNS if not self.pattern[1] else USED if self.row.nbytes in CONSULTED_BYTES else OTHER_SIZES


def section(samples: Path, images: Path) -> str:
    """Return the section's Markdown, and write its chart into `images`. `samples` must hold tt-data-movement/."""
    points = [point for chip in FOLDERS for point in _points(samples / "tt-data-movement", chip)]
    _plot(points, images / IMAGE)
    return _text(points)


def _points(folder: Path, chip: str) -> Iterator[Point]:
    topology = read_topology(read_document(bundled("topology")[chip]))
    router, tiles = Router(Fabric(topology)), Tiles(topology)

    def cycles(row: Row, in_turn: bool) -> float:
        trace = prepare(router, workload_of(row, tiles, in_turn), with_loads=False).run()
        return trace.makespan_ns * (topology.clock_ghz or math.nan)

    for row in list(read_rows(folder, chip))[::EVERY]:
        senders = tiles.senders(row)
        if len(senders) * row.count <= MAX_COMMANDS:
            has_order = row.mechanism == "unicast" and 1 < row.targets < row.count
            yield Point(row, predicted := cycles(row, False), cycles(row, True) if has_order else predicted)


def _text(points: list[Point]) -> str:
    def line(title: str, among: list[Point]) -> list[str]:
        by_chip = ([each.error for each in among if each.row.chip == chip] for chip in FOLDERS)
        return [title, *(f"{fmean(own):.1f}% ({median(own):.1f}%, {len(own)})" for own in by_chip)]

    means = [fmean(each.error for each in points if each.row.chip == chip) for chip in FOLDERS]
    heading = ["mean absolute error (median, rows)", *map(str.capitalize, FOLDERS)]
    overall = markdown_table(
        heading,
        line("**All rows**", points),
        [f"Target: {TARGET:g}%", *("met" if mean <= TARGET else "**missed**" for mean in means)],
        *(line(name, [each for each in points if each.group == name]) for name in _COLOURS),
        line(
            "Neither linked nor stateful",
            [each for each in points if not (each.row.stateful or "linked" in each.row.mechanism)],
        ),
        line("All rows, with targets in turn", [each._replace(cycles=each.in_turn_cycles) for each in points]),
    )
    by_pattern = markdown_table(
        ["pattern", *heading[1:]],
        *(
            line(title + " (not fitted)" * (not used), [each for each in points if each.pattern[0] == title])
            for title, used in _PATTERNS.values()
        ),
    )
    return f"""\
## Tenstorrent's data-movement tables

Tenstorrent timed reads, writes and multicasts on Wormhole and Blackhole, from the first issue to the end of the barrier
(tenstorrent/tt-low-level-documentation, commit e22377891f, CC-BY-4.0). Each row runs here as a workload on the
[bundled chip](tenstorrent.md), and its makespan is compared with the measured cycles.

{overall}

![Predicted against measured cycles on each chip](images/{IMAGE})

{by_pattern}

- **Rows.** Every {EVERY}th row runs, unless it has more than {MAX_COMMANDS:,} commands. A stateful row runs as an
  ordinary one. The first multicast of a linked row sets up the path.
- **Constants.** Latencies, issue times, rates and the multicast set-up were read from rows with one sender, of
  {", ".join(map(str, CONSULTED_BYTES))} B. The turns for writes were chosen from eight variants, on 2048 B rows of both
  chips. The other congestion constants come from the [Wormhole traces](#wormhole), and Blackhole borrows them.
- **Placement is assumed.** The tables do not say which rows and columns are disabled, or which DRAM tiles are used.
  The first ones stand in, with one tile for each bank. A sender finishes with one worker before the next. It addresses
  banks in turn, and each sender starts at a different bank. That order was chosen after seeing the errors: if all
  senders begin with the same bank and finish with it first, the means are 14.8% and 14.7%.
- **DRAM under full load is the weakest part.** It depends on which tiles are used. Six Wormhole tiles carry at most
  144 B per cycle, and the chip reaches 203 with two tiles for each bank. Short runs also hold 700 to 1,300 cycles that
  no single sender shows, and that aisim does not model.
- **Several senders.** The tables seem to give the median sender, whereas a makespan is the last sender's time.
"""


def _plot(points: list[Point], path: Path) -> None:
    with chart(path, (1200, 520)) as view:
        for chip in FOLDERS:
            plot, own = view.addPlot(), [each for each in points if each.row.chip == chip]
            label_axes(plot, f"measured cycles on {chip.capitalize()}", "predicted cycles")
            plot.setLogMode(x=True, y=True)
            for side in ("bottom", "left"):
                plot.getAxis(side).setTicks([[(power, f"{10**power:,}") for power in range(2, 9)], []])
            plot.getAxis("left").setWidth(95)
            plot.addLegend(labelTextColor="#222", offset=(20, 10))
            span = np.array([150, 1.3 * max(each.row.cycles for each in own)])
            plot.plot(span, span, pen=pg.mkPen("#999"))
            for name, colour in _COLOURS.items():
                measured, predicted = np.array([(each.row.cycles, each.cycles) for each in own if each.group == name]).T
                style = {"pen": None, "symbol": "o", "symbolPen": None, "symbolSize": 6, "antialias": True}
                plot.plot(measured, predicted, name=name, symbolBrush=colour, **style)
