"""The state of the Kernel lab's Ledger and Dispatch views."""

from collections.abc import Sequence
from typing import Any

from aisim_gui.events import Event
from aisim_gui.kernels.dispatch import DispatchReport, measure_dispatch
from aisim_gui.kernels.ledger import ledger_path
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.topology.overrides import ALIKE
from aisim_gui.study.document.document import Document
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.viewmodel.kernel_lab import launch_overhead_changes, verify_all
from aisim_gui.workers.runner import Job


class KernelChecks:
    """Verifies the kernels or measures their dispatch, one job at a time. `problem` is why measuring failed."""

    def __init__(self, jobs: Jobs, document: Document, runs: RunController, selection: Selection) -> None:
        self.verified, self.measured = Event(), Event()
        self.report: DispatchReport | None = None
        self.problem: Problem | None = None
        self._jobs, self._document, self._runs, self._selection = jobs, document, runs, selection
        self._slot = jobs.new_slot()

    @property
    def job(self) -> Job[Any] | None:
        return self._slot.job

    def verify(self) -> None:
        """Verify every kernel, and append the records to the ledger."""
        job = self._jobs.runner.submit(verify_all, ledger_path())
        self._slot.follow(job, lambda _: self.verified.announce(), self._jobs.report)

    def measure(self, backend: str) -> None:
        self._slot.follow(self._jobs.runner.submit(measure_dispatch, backend), self._store_report, self._store_problem)

    def stop(self) -> None:
        self._slot.stop()

    def apply_launch_overhead(self) -> None:
        """Give the chip the measured launch overhead, and select a node that it changes."""
        if self.report and (chip := self._runs.chip):
            try:
                self._document.set(*(changes := launch_overhead_changes(chip.topology, self.report)))
            except InputError as error:
                self._jobs.report(error.problems)
            else:
                node = changes[0].removeprefix(ALIKE).rpartition(":")[0]
                self._selection.select(place=chip.fabric.place_of_node[node])

    def _store_report(self, report: DispatchReport) -> None:
        self.report, self.problem = report, None
        self.measured.announce()

    def _store_problem(self, problems: Sequence[Problem]) -> None:
        self.problem = problems[0]
        self.measured.announce()
