"""The state of the Fabric panel's matrix of sources against targets."""

from aisim_gui.events import Event
from aisim_gui.experiments.fabric_metrics import Matrix, matrix
from aisim_gui.experiments.load.traffic import Payloads
from aisim_gui.spec.core.columns import Ints
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController


class FabricModel:
    """Computes the matrix in a worker. `outdated` fires when it is discarded, and `changed` when it arrives."""

    def __init__(self, jobs: Jobs, runs: RunController) -> None:
        self.outdated, self.changed = Event(), Event()
        self.matrix: Matrix | None = None
        self._jobs, self._runs = jobs, runs
        self._matrix_slot = jobs.new_slot()
        self._is_stale, self._covers_whole_chip = True, False
        runs.result_changed.connect(self._discard)

    @property
    def busy(self) -> bool:
        return self._matrix_slot.job is not None

    def names_of(self, nodes: Ints) -> list[str]:
        assert self._runs.chip
        return [self._runs.chip.fabric.names[node] for node in nodes.tolist()]

    def cover_whole_chip(self, is_whole: bool) -> None:
        """Choose between every sender and memory of the chip, and only those that the run uses."""
        self._covers_whole_chip = is_whole
        self._discard()

    def update(self) -> None:
        """Compute the matrix, if it is out of date and the chip has run."""
        if self._is_stale and (run := self._runs.latest):
            self._is_stale = False
            arguments = run.chip, Payloads.of_result(run.result), not self._covers_whole_chip
            job = self._jobs.runner.submit(matrix, *arguments, shared=[run.chip])
            self._matrix_slot.follow(job, self._store_matrix, self._jobs.report)

    def _discard(self) -> None:
        self._is_stale, self.matrix = True, None
        self._matrix_slot.stop()
        self.outdated.announce()

    def _store_matrix(self, result: Matrix) -> None:
        self.matrix = result
        self.changed.announce()
