"""The serving query, its run, and the request and the step that are open in that run."""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from aisim_gui.design.open_system import OpenSystem
from aisim_gui.events import Event
from aisim_gui.experiments.operator_pricing import Sheet
from aisim_gui.experiments.serving_query import ServingQuery
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.stamps import Stamp, any_changed, stamps_of
from aisim_gui.spec.serving import LAYOUT_KEYS, ServeRequest
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.storage.views import Views
from aisim_gui.viewmodel.operators import OperatorsModel
from aisim_gui.viewmodel.systems import SystemChoice

if TYPE_CHECKING:
    from aisim_gui.experiments.serving_jobs import ServedAnswer
    from aisim_gui.serving.search import Point
    from aisim_gui.serving.served import Served


class Level(IntEnum):
    """The levels of the breadcrumb, each of which opens into the next."""

    SEARCH = 0
    RUN = 1
    REQUEST = 2
    STEP = 3
    LINKS = 4


class ServingModel:
    """Serves the query in a worker. `served` is None from the `refresh` that finds it out of date until the next run.

    `changed` fires when the query has changed. `shown` fires when the run, or the open part of it, has. `sheet` has the
    operators of the open `step`, once they are priced.
    """

    def __init__(self, jobs: Jobs, operators: OperatorsModel) -> None:
        self.changed, self.shown = Event(), Event()
        self.query, self.operators = ServingQuery(), operators
        self.served: Served | None = None
        self.problems: tuple[Problem, ...] = ()
        self.request: int | None = None
        self.step: int | None = None
        self.sheet: Sheet | None = None
        self._jobs, self._run_slot, self._step_slot = jobs, jobs.new_slot(), jobs.new_slot()
        self._inputs: tuple[ServeRequest, OpenSystem | None] | tuple[Problem, ...] = ()
        self._stamps: dict[Path, Stamp] = {}
        self._last_served: Served | None = None
        self._point: tuple[ServeRequest, Point] | None = None
        operators.changed.connect(self.changed.announce)
        operators.systems.changed.connect(self.changed.announce)

    @property
    def system(self) -> SystemChoice:
        return self.operators.chosen(self.operators.choices())

    @property
    def progress(self) -> float | None:
        """The fraction of the run that is done, or None if no run is under way."""
        return job.fraction if (job := self._run_slot.job) else None

    @property
    def level(self) -> Level:
        return Level.RUN if self.request is None else Level.REQUEST if self.step is None else Level.STEP

    @property
    def point(self) -> "Point | None":
        """The point of a search that the run was opened from, until the query changes."""
        return self._point[1] if self._point and self._inputs[:1] == self._point[:1] else None

    def trail(self) -> dict[Level, str]:
        """Name each level from the top down to the open one."""
        served = self.served
        names = {
            Level.SEARCH: "Search" if self.point else "",
            Level.RUN: f"{served.model} on {self.system.name}" if served else self.system.name,
            Level.REQUEST: f"Request {self.request or 0:,}",
            Level.STEP: f"Step {self.step or 0:,}",
        }
        return {level: name for level, name in names.items() if name and level <= self.level}

    def change(self, **fields: Any) -> None:
        self.query = replace(self.query, **fields)
        self.changed.announce()

    def refresh(self) -> None:
        """Catch up with the query, the study's designs and the files on disk."""
        try:
            asked, edited = self.query.request(self.operators.query), self.system.edited
        except InputError as error:
            if self._inputs != tuple(error.problems):
                self._inputs = tuple(error.problems)
                self._forget_run()
                self._store_problems(error.problems)
            return
        if self._inputs == (asked, edited) and not any_changed(self._stamps):
            return
        from aisim_gui.experiments.serving_jobs import serve_request  # the window starts without the pricing code

        self._inputs = asked, edited
        self._stamps = stamps_of([*self.operators.query.files, *filter(None, [asked.trace])])
        self._forget_run()
        job = self._jobs.runner.submit(serve_request, asked, edited)
        self._run_slot.follow(job, self._store_run, self._store_problems)
        self.shown.announce()

    def cancel(self) -> None:
        self._run_slot.stop()
        self.shown.announce()

    def serve_again(self) -> None:
        self._inputs = ()
        self.refresh()

    def open_point(self, system: SystemChoice, point: "Point") -> None:
        """Ask for the very run that a point of a search stands for."""
        asked, self.request, self.step = point.asked, None, None
        load: dict[str, Any] = {"arrivals": "concurrency", "concurrency": asked.concurrency, "requests": asked.requests}
        self.query = replace(self.query, replicas=1, disaggregated=False, **load)
        self.operators.choose(system, **{key: getattr(asked, key) for key in LAYOUT_KEYS})
        self._point = self.query.request(self.operators.query), point

    def open_request(self, request: int) -> None:
        self._open(request, None)

    def open_step(self, step: int) -> None:
        self._open(self.request, step)

    def go_up(self, level: Level = Level.RUN) -> None:
        """Close whatever is open below a level."""
        if level < self.level:
            self._open(self.request if level == Level.REQUEST else None, None)

    def save_view(self) -> dict[str, Any]:
        return {"serving": self.query} if self.query != ServingQuery() else {}

    def restore_view(self, views: Views) -> None:
        self.query, self.request, self.step = views.serving or ServingQuery(), None, None
        self.shown.announce()
        self.changed.announce()

    def _open(self, request: int | None, step: int | None) -> None:
        self.request, self.step, self.sheet = request, step, None
        self._step_slot.drop()
        if self.served and step is not None:
            from aisim_gui.experiments.serving_jobs import price_step

            job = self._jobs.runner.submit(price_step, self.served, step, shared=[self.served])
            self._step_slot.follow(job, self._store_sheet, self._store_problems)
        self.shown.announce()

    def _forget_run(self) -> None:
        self.served, self.sheet, self.problems = None, None, ()
        self._run_slot.stop()
        self._step_slot.drop()

    def _store_run(self, answer: "ServedAnswer") -> None:
        """Stay on the open request, which has the same number in the new run. Keep a step only in an equal run."""
        before, served = self._last_served, answer.served
        self.served, self._last_served, self._stamps = served, served, answer.stamps | self._stamps
        has_request = self.request is not None and self.request < len(served.requests)
        has_step = has_request and before is not None and np.array_equal(before.steps.start_ms, served.steps.start_ms)
        self._open(self.request if has_request else None, self.step if has_step else None)

    def _store_sheet(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.shown.announce()

    def _store_problems(self, problems: Sequence[Problem]) -> None:
        self.served, self.problems = None, tuple(problems)
        self._stamps = stamps_of(Path(each.file) for each in problems if each.file) | self._stamps
        self.shown.announce()
