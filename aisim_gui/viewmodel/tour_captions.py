"""Filling in the placeholders of a tour's captions, such as `{makespan}`, from the latest run."""

import re

from aisim_gui.analysis.explanations.why import plain
from aisim_gui.spec.core.units import format_time
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.runs.store import RunStore
from aisim_gui.study.selection import Selection
from aisim_gui.viewmodel.advice import Adviser
from aisim_gui.viewmodel.inspector.descriptions import describe
from aisim_gui.viewmodel.serving.model import ServingModel


class TourCaptions:
    def __init__(
        self, runs: RunController, results: RunStore, selection: Selection, adviser: Adviser, serving: ServingModel
    ) -> None:
        self._serving = serving
        self._runs, self._results, self._selection, self._adviser = runs, results, selection, adviser

    def fill(self, caption: str) -> str:
        """Replace each placeholder by its value. A placeholder with no value stays as it is."""
        return re.sub(r"\{(\w+)\}", lambda name: self._value_of(name[1]) or name[0], caption)

    def _value_of(self, name: str) -> str | None:
        if name == "served":
            return served.headline() if (served := self._serving.served) else None
        if (run := self._runs.latest) is None:
            return None
        if name == "comparison":
            return found.headline if (found := self._results.difference()) else None
        if name == "advice" and (advice := self._adviser.advice):
            best = advice[0]
            return f"{best.title}, for {best.gain:.0%} off the makespan." if best.changes else best.verdict
        if name == "why":
            return plain(describe(run.chip, run.result, self._selection).why or run.why)
        return {"makespan": format_time(run.result.makespan_ns), "headline": run.headline}.get(name)
