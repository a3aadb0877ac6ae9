"""The state of the Search panel: the layouts of each chosen system, searched one system at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from aisim_gui.design.open_system import OpenSystem
from aisim_gui.events import Event
from aisim_gui.experiments.serving_jobs import SearchAnswer, search_system
from aisim_gui.serving.search import Point, SystemSearch
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.stamps import Stamp, any_changed, stamps_of
from aisim_gui.spec.serving import SearchSettings
from aisim_gui.spec.step_settings import PricingSettings
from aisim_gui.study.jobs import Jobs
from aisim_gui.viewmodel.serving.model import ServingModel
from aisim_gui.viewmodel.systems import SystemChoice


class _Request(NamedTuple):
    pricing: PricingSettings
    settings: SearchSettings
    edited: OpenSystem | None


@dataclass(frozen=True)
class _Outcome:
    request: _Request
    stamps: dict[Path, Stamp]
    search: SystemSearch | None = None
    problems: tuple[Problem, ...] = ()


class SearchModel:
    """From `start` to `cancel`, it searches each system whose inputs have changed. `found` fires as results change.

    Only the results of the present inputs are on offer. `problems` are those of the query, and not of one system.
    """

    def __init__(self, jobs: Jobs, serving: ServingModel) -> None:
        self.found, self.serving, self.operators = Event(), serving, serving.operators
        self.shown: list[SystemChoice] = []
        self.problems: tuple[Problem, ...] = ()
        self._jobs, self._slot = jobs, jobs.new_slot()
        self._is_started = False
        self._wanted: dict[str, _Request] = {}
        self._done: dict[str, _Outcome] = {}
        self._under_way: tuple[str, _Request] | None = None

    @property
    def pending(self) -> list[str]:
        """The systems on show whose results are missing or out of date."""
        return [name for name in self._wanted if name not in self._current]

    @property
    def searches(self) -> dict[str, SystemSearch]:
        return {name: outcome.search for name, outcome in self._current.items() if outcome.search}

    @property
    def failures(self) -> dict[str, tuple[Problem, ...]]:
        return {name: outcome.problems for name, outcome in self._current.items() if outcome.problems}

    @property
    def progress(self) -> float | None:
        """The fraction of the whole search that is done, or None if no search is under way."""
        return (len(self._current) + job.fraction) / len(self._wanted) if (job := self._slot.job) else None

    def start(self) -> None:
        self._is_started = True
        self._search_next()

    def cancel(self) -> None:
        self._is_started = False
        self._search_next()

    def refresh(self) -> None:
        """Catch up with the query, the study's designs and the files on disk."""
        operators, query, before = self.operators, self.serving.query, (self._wanted, self.shown, self.problems)
        chosen = (each for each in operators.choices() if each.name not in operators.query.left_out)
        self.shown = sorted(chosen, key=lambda each: each.origin == "bundled")  # the user's own come first
        try:
            settings = query.search_settings(operators.query)
            self._wanted, self.problems = (
                {
                    each.name: _Request(query.pricing(operators.query_for(each)), settings, each.edited)
                    for each in self.shown
                },
                (),
            )
        except InputError as error:
            self._wanted, self.problems = {}, tuple(error.problems)
        outdated = [name for name, outcome in self._done.items() if any_changed(outcome.stamps)]
        for name in outdated:
            del self._done[name]
        if outdated or before != (self._wanted, self.shown, self.problems):
            self._search_next()

    def show_system(self, name: str, is_shown: bool) -> None:
        others = tuple(each for each in self.operators.query.left_out if each != name)
        self.operators.change(left_out=others if is_shown else (*others, name))

    def open_point(self, name: str, point: Point) -> None:
        self.serving.open_point(self._system(name), point)

    @property
    def _current(self) -> dict[str, _Outcome]:
        done = self._done
        return {name: done[name] for name, own in self._wanted.items() if name in done and done[name].request == own}

    def _system(self, name: str) -> SystemChoice:
        return next(each for each in self.shown if each.name == name)

    def _search_next(self) -> None:
        pending = [(name, self._wanted[name]) for name in self.pending] * self._is_started
        if not (self._slot.job and self._under_way in pending):
            self._slot.stop()
            if pending:
                name, request = self._under_way = pending[0]
                begun = _Outcome(request, stamps_of(self.operators.query_for(self._system(name)).files))
                job = self._jobs.runner.submit(search_system, name, *request)
                self._slot.follow(job, partial(self._store, name, begun), partial(self._store_problems, name, begun))
        self.found.announce()

    def _store(self, name: str, begun: _Outcome, answer: SearchAnswer) -> None:
        self._done[name] = replace(begun, stamps=answer.stamps | begun.stamps, search=answer.search)
        self._search_next()

    def _store_problems(self, name: str, begun: _Outcome, problems: Sequence[Problem]) -> None:
        faulty = stamps_of(Path(each.file) for each in problems if each.file)
        self._done[name] = replace(begun, stamps=faulty | begun.stamps, problems=tuple(problems))
        self._search_next()
