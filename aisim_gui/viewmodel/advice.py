"""The state of the advice: asking a worker which change helps most, and applying it."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from aisim_gui.design.revision import Revision
from aisim_gui.events import Event
from aisim_gui.experiments.advice.best_change import is_quick_to_advise
from aisim_gui.spec.core.errors import Problem
from aisim_gui.study.document.document import Document
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.runs.store import RunStore

if TYPE_CHECKING:
    from aisim_gui.experiments.advice.trials import Advice


class Adviser:
    def __init__(self, jobs: Jobs, document: Document, runs: RunController, results: RunStore) -> None:
        self.changed = Event()
        self.slot = jobs.new_slot()
        self._jobs, self._document, self._runs, self._results = jobs, document, runs, results
        self._job_revision: Revision | None = None
        self._declined: Revision | None = None  # its advice was cancelled, or failed
        self._is_volunteered = False
        jobs.changed.connect(self._stop_if_stale)

    @property
    def advice(self) -> "list[Advice] | None":
        """The advice for the current revision, once it is known."""
        return self._results.advice_for(self._document.revision)

    @property
    def would_volunteer(self) -> bool:
        """Whether the current run gets advice without the user asking for it."""
        run = self._runs.current
        return run is not None and run.revision != self._declined and is_quick_to_advise(run.result)

    def volunteer(self) -> None:
        """Start on advice that nobody has asked for, if it is quick."""
        if self.would_volunteer and not self._jobs.running and self.slot.job is None:
            self.ask()
            self._is_volunteered = True

    def withdraw(self) -> None:
        """Stop working on advice that nobody has asked for."""
        if self._is_volunteered and self.slot.job:
            self._stop_job()

    def ask(self) -> None:
        from aisim_gui.experiments.advice.trials import advise

        self._is_volunteered = False
        if (run := self._runs.current) and self.advice is None and self.slot.job is None:
            self._job_revision, inputs = run.revision, (run.chip, run.revision.workload)
            job = self._jobs.runner.submit(advise, *inputs, shared=inputs)
            self.slot.follow(job, partial(self._store_advice, run.revision), self._report)
            self.changed.announce()

    def stop(self) -> None:
        self._declined = self._job_revision
        self._stop_job()

    def apply(self, rank: int = 0) -> None:
        if rank < len(advice := self.advice or []) and advice[rank].changes:
            self._document.set(*advice[rank].changes)

    def _stop_job(self) -> None:
        self.slot.stop()
        self.changed.announce()

    def _store_advice(self, revision: Revision, advice: "list[Advice]") -> None:
        self._results.keep_advice(revision, advice)
        self.changed.announce()

    def _report(self, problems: Sequence[Problem]) -> None:
        self._declined = self._job_revision
        self._jobs.report(problems)
        self.changed.announce()

    def _stop_if_stale(self) -> None:
        if self.slot.job and (self._jobs.running or self._job_revision != self._document.revision):
            self._stop_job()
