"""Exporting the latest run in a worker."""

from pathlib import Path

from aisim_gui.events import Event
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.runs.store import RunStore


class Exporter:
    """Exports a run. `path` is the latest export's file, and `finished` fires only if that file was written."""

    def __init__(self, jobs: Jobs, runs: RunController, results: RunStore) -> None:
        self.started, self.finished = Event(), Event()
        self.path = Path()
        self._jobs, self._runs, self._results, self._slot = jobs, runs, results, jobs.new_slot()

    def export(self, path: Path, links: bool = False) -> None:
        """Write a report, a trace or a table, by the path's suffix. Raises InputError if the run is out of date."""
        from aisim_gui.study.exports import export

        if (run := self._runs.current) is None:
            raise InputError(
                Problem(str(path), 0, "", "was not written, because the run is out of date; run again first")
            )
        job = self._jobs.runner.submit(export, path, run.result, self._results.findings(), links, shared=[run.chip])
        self.path = path
        self.started.announce()
        self._slot.follow(job, lambda _: self.finished.announce(), self._jobs.report)
