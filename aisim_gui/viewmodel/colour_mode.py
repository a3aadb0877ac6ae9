"""What the chip's colours mean: load, the latency from one node, or the difference from the baseline."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.design.chip import Chip
from aisim_gui.events import Event
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.core.units import format_time, significant
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.runs.store import RunStore
from aisim_gui.study.selection import Selection
from aisim_gui.study.storage.views import Colouring

# Of a latency. A smaller change has no colour, and the scale is never so narrow that a trifle gets the full one.
_LEAST_CHANGE, _LEAST_SCALE = 0.001, float(np.log(1.1))
_LEAST_NS = 1e-6


@dataclass(frozen=True)
class Tint:
    """For each place, its `value_ns` (NaN for none) and `share` of the scale: 0 to 1, or -1 to 1 if it `diverges`."""

    value_ns: Floats
    share: Floats
    title: str
    low: str
    high: str
    diverges: bool = False


class ColourMode:
    """With no `tint`, the colours are those of load. The source of latency follows the node that is selected."""

    def __init__(self, jobs: Jobs, runs: RunController, results: RunStore, selection: Selection) -> None:
        self.changed = Event()
        self.colouring: Colouring = "load"
        self.tint: Tint | None = None
        self._jobs, self._runs, self._results, self._selection = jobs, runs, results, selection
        self._slot = jobs.new_slot()
        self._source = ""
        self._asked: tuple[Chip, int] | None = None
        self._runs.chip_changed.connect(lambda: self._show(None))
        for event in (self._runs.result_changed, self._results.kept.changed):
            event.connect(self._refresh)
        self._selection.changed.connect(lambda: self._refresh() if self.colouring == "latency" else None)

    def choose(self, colouring: Colouring) -> None:
        self.colouring, self._asked = colouring, None
        self._slot.stop()
        self._show(None)
        self._refresh()
        self.changed.announce()

    def _refresh(self) -> None:
        chip = self._runs.chip
        if chip and self.colouring == "difference":
            self._show(self._difference(chip))
        elif chip and self.colouring == "latency":
            from aisim_gui.experiments.fabric_metrics import latency_from

            selection, fabric = self._selection, chip.fabric
            if selection.place is not None and fabric.is_node(selection.place):
                self._source = fabric.names[selection.place]
            elif selection.group:
                self._source = fabric.names[chip.stand_in(chip.floorplan.group_named[selection.group], as_target=False)]
            source = fabric.place_of_node.get(self._source, chip.stand_in(0, as_target=False))
            if self._asked != (chip, source):
                self._asked, title = (chip, source), f"Latency from {fabric.names[source]}"
                job = self._jobs.runner.submit(latency_from, chip, source, shared=[chip])
                self._slot.follow(job, lambda found: self._show_latency(chip, title, found), self._jobs.report)

    def _show_latency(self, chip: Chip, title: str, latency_ns: Floats) -> None:
        if chip is self._runs.chip:
            value_ns = np.append(latency_ns, np.full(len(chip.fabric.hops), np.nan))
            most_ns = float(np.nan_to_num(latency_ns).max())
            self._show(Tint(value_ns, value_ns / (most_ns or 1), title, "0", format_time(most_ns)))

    def _difference(self, chip: Chip) -> Tint | None:
        if (found := self._results.difference()) is None:
            return None
        if len(found.crossing_ns) != len(chip.fabric.names):  # the chip has changed, and its run is still to come
            return None
        before_ns, after_ns = np.maximum(found.crossing_ns, _LEAST_NS).T
        change = np.log(after_ns / before_ns)
        change[np.abs(change) < _LEAST_CHANGE] = np.nan
        most = max(float(np.abs(np.nan_to_num(change)).max(initial=0)), _LEAST_SCALE)
        # A square root, or one large change would hide all the others.
        share, ratio = np.sign(change) * np.sqrt(np.abs(change) / most), significant(np.exp(most))
        value_ns = np.where(np.isnan(change), np.nan, after_ns - before_ns)
        return Tint(value_ns, share, "Traffic through it", f"{ratio}× faster", f"{ratio}× slower", diverges=True)

    def _show(self, tint: Tint | None) -> None:
        if tint is not self.tint:
            self.tint = tint
            self.changed.announce()
