"""The state of the Fabric panel: the matrix of sources against targets, and the curve of latency under load."""

from functools import partial

from aisim_gui.events import Event
from aisim_gui.experiments.fabric_metrics import LoadCurve, Matrix, Payloads, load_curve, matrix
from aisim_gui.spec.core.columns import Ints
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController


class FabricModel:
    """Computes the matrix and the curve in a worker.

    `outdated` fires when both are discarded, and `changed` when either arrives.
    """

    def __init__(self, jobs: Jobs, runs: RunController) -> None:
        self.outdated, self.changed = Event(), Event()
        self.matrix: Matrix | None = None
        self.curve: LoadCurve | None = None
        self._jobs, self._runs = jobs, runs
        self._matrix_slot, self._curve_slot = jobs.new_slot(), jobs.new_slot()
        self._is_stale, self._covers_whole_chip = True, False
        runs.result_changed.connect(self._discard)

    @property
    def busy(self) -> bool:
        return bool(self._matrix_slot.job or self._curve_slot.job)

    def names_of(self, nodes: Ints) -> list[str]:
        assert self._runs.chip
        return [self._runs.chip.fabric.names[node] for node in nodes.tolist()]

    def cover_whole_chip(self, is_whole: bool) -> None:
        """Choose between every sender and memory of the chip, and only those that the run uses."""
        self._covers_whole_chip = is_whole
        self._discard()

    def update(self) -> None:
        """Compute the matrix and the curve, if they are out of date and the chip has run."""
        if self._is_stale and (run := self._runs.latest):
            self._is_stale = False
            arguments = run.chip, Payloads.of(run.result.trace), not self._covers_whole_chip
            submit = partial(self._jobs.runner.submit, shared=[run.chip])
            self._matrix_slot.follow(submit(matrix, *arguments), self._store_matrix, self._jobs.report)
            self._curve_slot.follow(submit(load_curve, *arguments), self._store_curve, self._jobs.report)

    def _discard(self) -> None:
        self._is_stale, self.matrix, self.curve = True, None, None
        self._matrix_slot.stop()
        self._curve_slot.stop()
        self.outdated.announce()

    def _store_matrix(self, result: Matrix) -> None:
        self.matrix = result
        self.changed.announce()

    def _store_curve(self, curve: LoadCurve | None) -> None:
        self.curve = curve
        self.changed.announce()
