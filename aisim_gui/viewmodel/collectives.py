"""The state of the Collectives panel: the query, the open log, and the points that are known so far."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from aisim_gui.design.chip import Chip
from aisim_gui.design.loading import identify
from aisim_gui.design.open_system import OpenSystem
from aisim_gui.engine.planning.collectives.team import accelerators
from aisim_gui.events import Event
from aisim_gui.experiments.collective_sweep import (
    CollectivePoint,
    CollectiveQuery,
    measured_points,
    next_batch,
    simulate_points,
)
from aisim_gui.formats.nccl_log import NcclLog
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.stamps import Stamp, any_changed, stamp_of, stamps_of
from aisim_gui.spec.topology.collectives import algorithms_for
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController

# A larger chip starts with a few of its accelerators, since a sweep grows with the square of the ranks.
_MAX_INITIAL_RANKS, _FEW_RANKS = 36, 8


class CollectivesModel:
    """Sweeps the query's sizes in a worker, a few sizes in each job. The sweep pauses while the workload itself runs.

    `restarted` fires when a change of the query or the log discards the points. `chip_changed` fires instead when a
    new chip does. `progressed` fires after each job. `busy` stays true while the sweep is paused.
    """

    def __init__(self, jobs: Jobs, runs: RunController) -> None:
        self.restarted, self.chip_changed, self.progressed = Event(), Event(), Event()
        self.chip: Chip | None = None
        self.log: NcclLog | None = None
        self.query = CollectiveQuery()
        self.points: list[CollectivePoint] = []
        self.problem: Problem | None = None
        self.busy = False
        self._jobs, self._runs, self._slot = jobs, runs, jobs.new_slot()
        self._is_active = False
        self._stamps: dict[Path, Stamp] = {}
        self._log_file: tuple[Path, Stamp] | None = None
        runs.chip_changed.connect(self._follow_chip)
        jobs.changed.connect(self._pause_or_continue)
        self._follow_chip()

    @property
    def accelerator_count(self) -> int:
        return len(accelerators(self.chip.fabric)) if self.chip else 0

    @property
    def shows_log(self) -> bool:
        """Whether the open log times the same collective as the query, on as many ranks."""
        log, query = self.log, self.query
        return log is not None and (log.collective, log.ranks) == (query.collective, query.ranks)

    def set_active(self, is_active: bool) -> None:
        """Continue or pause the sweep. The panel pauses it while it is hidden."""
        self._is_active = is_active
        self._pause_or_continue()

    def change(self, **fields: Any) -> None:
        """Change fields of the query, and start the sweep again."""
        self._reset(**fields)
        self.restarted.announce()
        self._pause_or_continue()

    def open_log(self, path: Path) -> None:
        """Compare with an nccl-tests log. The query takes the log's collective and rank count."""
        stamp = stamp_of(path)
        try:
            log = identify(path).log
        except InputError as error:
            self._jobs.report(error.problems)
            return
        if log is None:  # the file was overwritten with something else
            self.close_log()
        else:
            self.log, self._log_file = log, (path, stamp)
            self.change(collective=log.collective, ranks=log.ranks)

    def close_log(self) -> None:
        self.log = self._log_file = None
        self.change(ranks=max(min(self.query.ranks, self.accelerator_count), 2))

    def check_files(self) -> bool:
        """Start again if the log or the system's table has changed on disk. Returns whether either has."""
        if self._log_file and stamp_of(path := self._log_file[0]) != self._log_file[1]:
            self.close_log()
            self.open_log(path)
        elif any_changed(self._stamps):
            self.change()
        else:
            return False
        return True

    def _follow_chip(self) -> None:
        """Adopt the open chip. An edit of the same chip keeps the rank count, so that the curves can be compared."""
        before = self.accelerator_count, self.chip and self.chip.path
        self.chip = chip = self._runs.chip
        count = self.accelerator_count
        if self.shows_log or before == (count, chip and chip.path):
            self._reset()
        else:
            self._reset(ranks=max(count, 2) if count <= _MAX_INITIAL_RANKS else _FEW_RANKS)
        self.chip_changed.announce()  # the end of the chip's own run starts the sweep

    def _reset(self, **fields: Any) -> None:
        query = replace(self.query, **fields)
        self.query = query if query.algorithm in algorithms_for(query.collective) else replace(query, algorithm="auto")
        self.points, self.problem, self.busy, self._stamps = [], None, self.chip is not None, {}
        self._slot.stop()

    def _pause_or_continue(self) -> None:
        if self._jobs.running or not self._is_active:
            self._slot.stop()
        elif self.chip and self.busy and self._slot.job is None:
            submit = self._jobs.runner.submit
            if self.points:
                job = submit(simulate_points, self.chip, self.query, next_batch(self.points), shared=[self.chip])
                self._slot.follow(job, self._store_simulated, self._store_problem)
            else:
                logged = self.log.rows if self.log and self.shows_log else ()
                reading = submit(measured_points, self.query, OpenSystem.of(self.chip), logged)
                self._slot.follow(reading, self._store_measured, self._store_problem)

    def _store_measured(self, measured: tuple[list[CollectivePoint], dict[Path, Stamp]]) -> None:
        self.points, self._stamps = measured
        self._announce_and_continue()

    def _store_simulated(self, simulated: list[CollectivePoint]) -> None:
        by_size = {point.nbytes: point for point in simulated}
        self.points = [by_size.get(point.nbytes, point) for point in self.points]
        self._announce_and_continue()

    def _announce_and_continue(self) -> None:
        self.busy = not all(point.algorithm for point in self.points)
        self.progressed.announce()
        self._pause_or_continue()

    def _store_problem(self, problems: Sequence[Problem]) -> None:
        self.problem, self.busy = problems[0], False
        self._stamps = stamps_of(Path(each.file) for each in problems if each.file)
        self.progressed.announce()
