"""The chip's colour mode: load, latency from one node, energy, or the difference from the baseline run."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from aisim_gui.design.chip import Chip
from aisim_gui.events import Event
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.core.units import format_energy, format_time, significant
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.runs.store import RunStore
from aisim_gui.study.selection import Selection
from aisim_gui.study.storage.views import Colouring

# These are log ratios of latency. A smaller change gets no colour, and the full colour needs a change of at least 10%.
_MIN_CHANGE, _MIN_SCALE = 0.001, float(np.log(1.1))
_MIN_LATENCY_NS = 1e-6
_MAX_ENERGY_RANGE = 1000  # the ratio of the two ends of the scale


@dataclass(frozen=True)
class Tint:
    """A colouring of the chip's nodes and links, with the texts of its legend.

    For each place, `values` has the value, or NaN if there is none. `share` is its position on the colour scale: from
    0 to 1, or from -1 to 1 if the scale `diverges`. `column` names the values in a CSV.
    If nothing can be coloured, `remedy` says what to do.
    """

    values: Floats
    share: Floats
    title: str
    low: str
    high: str
    diverges: bool = False
    column: str = "latency_ns"
    remedy: str = ""


class ColourMode:
    """Computes the `tint` for the chosen mode. With no tint, the chip shows load. Latency counts from the selection."""

    def __init__(self, jobs: Jobs, runs: RunController, results: RunStore, selection: Selection) -> None:
        self.changed = Event()
        self.colouring: Colouring = "load"
        self.tint: Tint | None = None
        self._jobs, self._runs, self._results, self._selection = jobs, runs, results, selection
        self._slot = jobs.new_slot()
        self._source = ""
        self._requested: tuple[Chip, int] | None = None
        self._runs.chip_changed.connect(lambda: self._set_tint(None))
        for event in (self._runs.result_changed, self._results.kept.changed):
            event.connect(self._refresh)
        self._selection.changed.connect(lambda: self._refresh() if self.colouring == "latency" else None)

    def choose(self, colouring: Colouring) -> None:
        self.colouring, self._requested = colouring, None
        self._slot.stop()
        self._set_tint(None)
        self._refresh()
        self.changed.announce()

    def _refresh(self) -> None:
        chip = self._runs.chip
        if chip and self.colouring == "difference":
            self._set_tint(self._difference(chip))
        elif chip and self.colouring == "energy":
            self._set_tint(self._energy(chip))
        elif chip and self.colouring == "latency":
            from aisim_gui.experiments.fabric_metrics import latency_from

            selection, fabric = self._selection, chip.fabric
            if selection.place is not None and fabric.is_node(selection.place):
                self._source = fabric.names[selection.place]
            elif selection.group:
                self._source = fabric.names[chip.stand_in(chip.floorplan.group_named[selection.group], as_target=False)]
            source = fabric.place_of_node.get(self._source, chip.stand_in(0, as_target=False))
            if self._requested != (chip, source):
                self._requested, title = (chip, source), f"Latency from {fabric.names[source]}"
                job = self._jobs.runner.submit(latency_from, chip, source, shared=[chip])
                self._slot.follow(job, partial(self._show_latency, chip, title), self._jobs.report)

    def _show_latency(self, chip: Chip, title: str, latency_ns: Floats) -> None:
        if chip is self._runs.chip:
            value_ns = np.append(latency_ns, np.full(len(chip.fabric.hops), np.nan))
            max_ns = float(np.nan_to_num(latency_ns).max())
            self._set_tint(Tint(value_ns, value_ns / (max_ns or 1), title, "0", format_time(max_ns)))

    def _difference(self, chip: Chip) -> Tint | None:
        if (difference := self._results.difference()) is None:
            return None
        if len(difference.crossing_ns) != len(chip.fabric.names):  # the chip has changed, and its run is still to come
            return None
        before_ns, after_ns = np.maximum(difference.crossing_ns, _MIN_LATENCY_NS).T
        change = np.log(after_ns / before_ns)
        change[np.abs(change) < _MIN_CHANGE] = np.nan
        scale = max(float(np.abs(np.nan_to_num(change)).max(initial=0)), _MIN_SCALE)
        # The square root keeps small changes visible beside a large one.
        share, ratio = np.sign(change) * np.sqrt(np.abs(change) / scale), significant(np.exp(scale))
        value_ns = np.where(np.isnan(change), np.nan, after_ns - before_ns)
        ends = f"{ratio}× faster", f"{ratio}× slower"
        return Tint(value_ns, share, "Traffic vs baseline", *ends, diverges=True, column="latency_change_ns")

    def _energy(self, chip: Chip) -> Tint | None:
        if (result := self._runs.result) is None or len(result.fabric.names) != len(chip.fabric.names):
            return None
        if (energy := result.trace.energy) is None or not energy.total_pj:
            nothing = np.full(len(chip.fabric.names), np.nan)
            title, remedy = "No energy to show", "Set pj_per_bit on the nodes and links in use"
            return Tint(nothing, nothing, title, "", "", column="energy_pj", remedy=remedy)
        value_pj = np.where(energy.place_pj > 0, energy.place_pj, np.nan)
        # A memory takes far more than any one link, so a linear scale would leave the links all alike.
        high_pj = float(np.nanmax(value_pj))
        low_pj = min(max(float(np.nanmin(value_pj)), high_pj / _MAX_ENERGY_RANGE), high_pj / 2)
        share = np.log(np.maximum(value_pj, low_pj) / low_pj) / np.log(high_pj / low_pj)
        low, high = format_energy(low_pj), format_energy(high_pj)
        title = f"{'Partial energy' if energy.total_is_partial else 'Energy'} (log scale)"
        return Tint(value_pj, share, title, low, high, column="energy_pj")

    def _set_tint(self, tint: Tint | None) -> None:
        if tint is not self.tint:
            self.tint = tint
            self.changed.announce()
