"""The state of the Designs panel: the table of the study's designs against its workloads."""

from aisim_gui.events import Event
from aisim_gui.experiments.designs.table import CellName, DesignTable
from aisim_gui.study.inputs import StudyInputs
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.store import RunStore
from aisim_gui.study.selection import Selection


class DesignsModel:
    """Fills in the table's missing cells, but only while it is active."""

    def __init__(self, jobs: Jobs, inputs: StudyInputs, results: RunStore, selection: Selection) -> None:
        self.changed, self.picked = Event(), results.picked
        self._jobs, self._inputs, self._results, self._store = jobs, inputs, results, results.table
        self._selection, self._is_active = selection, False
        inputs.changed.connect(self._start)
        self._store.changed.connect(self.changed.announce)
        self.picked.changed.connect(self.changed.announce)

    @property
    def table(self) -> DesignTable:
        return self._results.design_table

    @property
    def running(self) -> bool:
        return self._store.running

    @property
    def progress(self) -> float:
        return self._store.progress

    def set_active(self, is_active: bool) -> None:
        self._is_active = is_active
        (self._start if is_active else self.cancel)()

    def cancel(self) -> None:
        self._store.stop()

    def resume(self) -> None:
        """Run the cells that were cancelled, or that failed through no fault of their inputs."""
        self._store.forget_passing_failures()
        self._start()

    def open(self, name: CellName) -> None:
        """Open a cell's run with nothing selected, so that the inspector sums it up."""
        self._selection.select()
        self._inputs.open(*name)

    def _start(self) -> None:
        if self._is_active:
            self._store.start(self._inputs.designs, self._inputs.workloads, self._jobs.runner, self._jobs.wake)
