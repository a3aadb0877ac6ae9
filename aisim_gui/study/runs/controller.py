"""Running the document after each change, and publishing the latest run."""

from collections.abc import Sequence
from functools import partial

from aisim_gui.analysis.result import Result
from aisim_gui.design.chip import Chip
from aisim_gui.design.revision import Revision
from aisim_gui.design.workload_source import fits
from aisim_gui.events import Event
from aisim_gui.experiments.run import Run, RunOutput, run_workload
from aisim_gui.spec.core.errors import Problem
from aisim_gui.study.document.document import Document
from aisim_gui.study.document.opening import fit_to_chip
from aisim_gui.study.jobs import Jobs


class RunController:
    """Publishes the `chip` and the `latest` run that the window shows.

    A chip whose shape has changed is published as soon as it is built, without a result. A chip with only new
    parameters looks the same, so it is published when its run ends or fails, and the panels do not flicker. While the
    chip's text has a mistake, the last good view stays up beside the problem.

    `chip_changing` fires just before `chip` is replaced. `chip_shown` and `run_finished` fire after the listeners of
    `result_changed` have seen a chip without a result, or a new run. `deadlock` has the links of the cycle in which the
    last run deadlocked, as places of `chip`.
    """

    def __init__(self, jobs: Jobs, document: Document) -> None:
        self.chip: Chip | None = None
        self.latest: Run | None = None
        self.deadlock: tuple[int, ...] = ()
        self.deadlock_changed = Event()
        self.chip_changing, self.chip_changed, self.chip_shown = Event(), Event(), Event()
        self.result_changed, self.run_finished = Event(), Event()
        self._jobs, self._document, self._running = jobs, document, jobs.new_slot(foreground=True)
        document.chip_opened.connect(self._publish_chip_alone)
        document.needs_run.connect(self.start)

    @property
    def result(self) -> Result | None:
        return self.latest.result if self.latest else None

    @property
    def current(self) -> Run | None:
        """The latest run, unless the document has changed since."""
        return self.latest if self.latest and self.latest.revision == self._document.revision else None

    def start(self) -> None:
        """Run the document, stopping any run under way. A changed design is built first."""
        chip, revision = self._document.chip, self._document.revision
        if chip is None or revision is None:
            return
        if chip is not self.chip and not (self.latest and _look_alike(chip, self.latest.chip)):
            self._publish_chip_alone()
        self._running.stop()
        self._set_deadlock(())
        if chip.design != revision.design:
            self._document.build()
            return
        self._jobs.clear_problems()
        submit, inputs = self._jobs.runner.submit, (chip, revision.workload)
        if fits(revision.workload, chip.design):
            job = submit(run_workload, *inputs, shared=inputs)
            self._running.follow(job, partial(self._publish, revision, chip), self._refuse)
        else:
            fitting = submit(fit_to_chip, revision.workload, chip, shared=inputs)
            self._running.follow(fitting, self._document.take_fitted, self._refuse)
        self._jobs.changed.announce()

    def _publish(self, revision: Revision, chip: Chip, finished: RunOutput) -> None:
        if chip is not self.chip:
            self._replace_chip(chip)
        self.latest = Run(revision, chip, finished.result, finished.headline, finished.why)
        self.result_changed.announce()
        self.run_finished.announce()
        self._jobs.changed.announce()

    def _refuse(self, problems: Sequence[Problem]) -> None:
        """Report why the run failed. The chip is valid, so it is shown even so."""
        if self._document.chip is not self.chip:
            self._publish_chip_alone()
        if (chip := self.chip) and chip.topology.engine == "packets":
            from aisim_gui.engine.packets.deadlock import DeadlockError  # the window starts without the engine

            if isinstance(error := self._running.error, DeadlockError):
                self._set_deadlock(tuple(chip.place_names[name] for name in error.links))
        self._jobs.report(problems)

    def _set_deadlock(self, links: tuple[int, ...]) -> None:
        if links != self.deadlock:
            self.deadlock = links
            self.deadlock_changed.announce()

    def _publish_chip_alone(self) -> None:
        self._replace_chip(self._document.chip)
        self.result_changed.announce()
        self.chip_shown.announce()

    def _replace_chip(self, chip: Chip | None) -> None:
        self._set_deadlock(())
        self.chip_changing.announce()
        self.chip, self.latest = chip, None
        self.chip_changed.announce()


def _look_alike(chip: Chip, other: Chip) -> bool:
    return chip.floorplan.identity == other.floorplan.identity
