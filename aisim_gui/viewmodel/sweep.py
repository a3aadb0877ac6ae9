"""The state of the Sweep panel: starting and stopping a sweep, and opening one of its points."""

from collections.abc import Sequence
from functools import partial

from aisim_gui.design.chip import Chip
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
from aisim_gui.study.selection import Selection
from aisim_gui.viewmodel.sweep_choices import SweepChoice, chip_choices, place_choices, rank_choices, workload_choices

_MAX_WORKERS = 16
_MAX_NODES_INLINE = 5000


class SweepModel:
    """Checks a sweep's inputs in a worker, and then runs its points in a pool.

    `inputs_ready` fires when the workload has run or files have opened. `started` or `refused` fires when the check
    ends, and `problem` is the reason for a refusal. `changed` fires when the `choices` may have changed.
    """

    def __init__(
        self,
        jobs: Jobs,
        document: Document,
        runs: RunController,
        results: RunStore,
        files: FileStore,
        selection: Selection,
    ) -> None:
        self.inputs_ready, self.started, self.refused = Event(), Event(), Event()
        self.changed, self._selection = Event(), selection
        self.problem: Problem | None = None
        self._jobs, self._document, self._runs, self._results = jobs, document, runs, results
        self._slot, self._listing = jobs.new_slot(), jobs.new_slot()
        self._listed_chip: Chip | None = None
        self._chip_choices: list[SweepChoice] = []
        self._opened: tuple[Sweep, int] | None = None
        for event in (document.design_changed, document.workload_changed, selection.changed):
            event.connect(self.changed.announce)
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

    @property
    def applied_point(self) -> int | None:
        """The position of the point that was opened, until the next edit."""
        edit = self._document.last_parameter_edit
        if self._opened is None or edit is None or edit.after != self._document.revision:
            return None
        sweep, position = self._opened
        return position if sweep is self.sweep and edit.changes == sweep.changes_at(position) else None

    def choices(self) -> list[SweepChoice]:
        """List what could be varied. A large chip's parameters are listed in a worker, and so come later."""
        if (chip := self._runs.chip) is None:
            return []
        if chip is not self._listed_chip:
            self._listed_chip = chip
            self._listing.stop()
            if len(chip.topology.nodes) <= _MAX_NODES_INLINE:
                self._chip_choices = chip_choices(chip)
            else:
                job = self._jobs.runner.submit(chip_choices, chip, shared=(chip,))
                self._listing.follow(job, self._store_choices, self._jobs.report)
        of_places = place_choices(chip, self._runs.result, self._selection.place)
        entries = self._document.draft.workload.entries
        of_workload = *workload_choices(entries), *rank_choices(chip, self._runs.result, entries)
        return [*self._chip_choices, *of_workload, *of_places]

    def start(self, axes: tuple[Axis, ...]) -> None:
        """Start or resume the sweep over these axes. Raises InputError."""
        if revision := self._document.revision:
            sweep = self._results.sweeps.of(revision, axes) or Sweep(revision, axes)
            job = self._jobs.runner.submit(sweep_input_for, sweep.revision, axes)
            self._slot.follow(job, partial(self._run_points, revision, sweep), self._store_problem)

    def stop(self) -> None:
        self._slot.stop()
        self._results.sweeps.stop()

    def open_point(self, position: int) -> None:
        """Give the chip and the workload the values of one point of the sweep."""
        if sweep := self.sweep:
            self._opened = sweep, position
            self._document.set(*sweep.changes_at(position), on=sweep.revision)

    def _store_choices(self, choices: list[SweepChoice]) -> None:
        self._chip_choices = choices
        self.changed.announce()

    def _run_points(self, revision: Revision, sweep: Sweep, sweep_input: SweepInput) -> None:
        if revision == self._document.revision:
            self._results.sweeps.keep(sweep)
            sweep.start(pool_for(sweep_input, min(sweep.size - sweep.done, _MAX_WORKERS)), self._jobs.wake)
        self.started.announce()

    def _store_problem(self, problems: Sequence[Problem]) -> None:
        self.problem = problems[0]
        self.refused.announce()
