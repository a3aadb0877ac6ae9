"""The state of the Sweep panel: starting and stopping a sweep, and opening one of its points."""

from collections.abc import Sequence
from functools import partial

from aisim_gui.design.editable_parameters import sweep_suggestions
from aisim_gui.design.revision import Revision
from aisim_gui.events import Event
from aisim_gui.experiments.sweeps.sweep import Axis, Sweep, sweep_input_for
from aisim_gui.experiments.sweeps.sweep_point import SweepInput
from aisim_gui.spec.core.errors import Problem
from aisim_gui.study.document.document import Document
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.pools.choice import pool_for
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.runs.store import RunStore

_MAX_WORKERS = 16


class SweepModel:
    """Checks a sweep's inputs in a worker, and then runs its points in a pool.

    `inputs_ready` fires when the workload has run or files have opened. `started` or `refused` fires when the check
    ends, and `problem` is the reason for a refusal.
    """

    def __init__(
        self, jobs: Jobs, document: Document, runs: RunController, results: RunStore, files: FileStore
    ) -> None:
        self.inputs_ready, self.started, self.refused = Event(), Event(), Event()
        self.design_changed, self.workload_changed = document.design_changed, document.workload_changed
        self.problem: Problem | None = None
        self._jobs, self._document, self._runs, self._results = jobs, document, runs, results
        self._slot = jobs.new_slot()
        for event in (runs.result_changed, files.files_opened):
            event.connect(self.inputs_ready.announce)

    @property
    def axes(self) -> tuple[Axis, ...]:
        """The axes of the most recent sweep."""
        return self._results.sweeps.axes

    @property
    def sweep(self) -> Sweep | None:
        """The sweep over `axes`, if it has been started on the current chip and workload."""
        return self._results.sweep

    @property
    def saved_sweep(self) -> Sweep | None:
        """The same sweep as another version of aisim saved it in the study."""
        return self._results.sweeps.as_saved_for(self._document.revision)[0]

    @property
    def is_checking(self) -> bool:
        return self._slot.job is not None

    @property
    def is_outdated(self) -> bool:
        """Whether the chip or the workload has changed since the sweep, and has run again."""
        return bool(self.axes and self.sweep is None and self._runs.current)

    @property
    def busy(self) -> bool:
        return self.is_checking or bool(self.sweep and self.sweep.running)

    def suggestions(self, place: int | None) -> dict[str, str]:
        """Suggest parameters to vary, each with its values. `place` is the selected node or link."""
        return sweep_suggestions(self._runs.chip, self._runs.result, place) if self._runs.chip else {}

    def start(self, axes: tuple[Axis, ...]) -> None:
        """Start or resume the sweep over these axes. Raises InputError."""
        if revision := self._document.revision:
            sweep = self._results.sweeps.of(revision, axes) or Sweep(revision, axes)
            job = self._jobs.runner.submit(sweep_input_for, sweep.revision, axes)
            self._slot.follow(job, partial(self._run_points, revision, sweep), self._store_problem)

    def stop(self) -> None:
        self._slot.stop()
        self._results.sweeps.stop()

    def open_point(self, sweep: Sweep, position: int) -> None:
        """Give the chip the values of one point."""
        self._document.set(*sweep.changes_at(position), on=sweep.revision)

    def _run_points(self, revision: Revision, sweep: Sweep, sweep_input: SweepInput) -> None:
        if revision == self._document.revision:
            self._results.sweeps.keep(sweep)
            sweep.start(pool_for(sweep_input, min(sweep.size - sweep.done, _MAX_WORKERS)), self._jobs.wake)
        self.started.announce()

    def _store_problem(self, problems: Sequence[Problem]) -> None:
        self.problem = problems[0]
        self.refused.announce()
