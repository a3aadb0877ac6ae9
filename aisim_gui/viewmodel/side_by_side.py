"""The state of the Side by side panel: two runs, with one time window and one selection."""

from collections.abc import Sequence
from functools import partial

from aisim_gui.design.revision import Revision
from aisim_gui.events import Event
from aisim_gui.experiments.designs.cell import run_to_show
from aisim_gui.experiments.designs.table import CellName
from aisim_gui.experiments.run import Run
from aisim_gui.spec.core.errors import Problem
from aisim_gui.study.inputs import StudyInputs
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.named_inputs import timed
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.runs.store import RunStore
from aisim_gui.study.selection import Selection


class Side:
    """One of the two runs. Until it has a `run` or a `problem`, it is running.

    Each side has its own selection, because two chips number their places differently.
    """

    def __init__(self, jobs: Jobs) -> None:
        self.name: CellName = "", ""
        self.revision: Revision | None = None
        self.run: Run | None = None
        self.problem: Problem | None = None
        self.selection, self.slot = Selection(), jobs.new_slot()


class SideBySideModel:
    """Runs the two picked cells, but only while it is active."""

    def __init__(self, jobs: Jobs, inputs: StudyInputs, runs: RunController, results: RunStore) -> None:
        self.changed = Event()
        self.sides = Side(jobs), Side(jobs)
        self._jobs, self._inputs, self._runs, self._picked = jobs, inputs, runs, results.picked
        self._results = results
        self._is_active = self._is_mirroring = False
        for event in (inputs.changed, self._picked.changed):
            event.connect(self._update)
        for side, other in (self.sides, self.sides[::-1]):
            side.selection.changed.connect(partial(self._mirror_selection, side, other))
            side.selection.window_changed.connect(partial(self._mirror_time, side, other))
            side.selection.playhead_changed.connect(partial(self._mirror_time, side, other))

    @property
    def designs(self) -> list[str]:
        return list(self._inputs.designs)

    @property
    def workloads(self) -> list[str]:
        return list(self._inputs.workloads)

    @property
    def extent_ns(self) -> float:
        """The time that both timelines span, so that they have one scale."""
        return max((side.run.result.extent_ns for side in self.sides if side.run), default=1.0)

    def set_active(self, is_active: bool) -> None:
        self._is_active = is_active
        for side in self.sides:
            if side.slot.job and not is_active:
                side.slot.stop()
                side.revision = None
        self._update()

    def choose(self, position: int, name: CellName) -> None:
        self._picked.replace_all(name if at == position else side.name for at, side in enumerate(self.sides))

    def open(self, position: int) -> None:
        self._inputs.open(*self.sides[position].name)

    def _names(self) -> list[CellName]:
        """Return the picked cells. The first defaults to the open workload on the winner, or else on the open design.

        The second defaults to its neighbour.
        """
        designs, workloads = self.designs, self.workloads
        if not (names := self._picked.among(designs, workloads)):
            winners = self._results.design_table.best(None)
            design = next((each for each in designs if each in winners), self._inputs.design_name)
            names = [(design, self._inputs.workload_name)]
        design, workload = names[0]
        rivals = [(each, workload) for each in designs] + [(design, each) for each in workloads]
        return [*names, *(name for name in rivals if name != names[0]), names[0]][:2]

    def _update(self) -> None:
        if not (self._is_active and self._inputs.designs):
            return
        known = [run for run in (self._runs.latest, *(side.run for side in self.sides)) if run]
        for side, name in zip(self.sides, self._names(), strict=True):
            side.name, revision = name, Revision(self._inputs.designs[name[0]], self._inputs.workloads[name[1]])
            side.selection.set_notes(timed(self._inputs.notes_on(*name)))
            if revision != side.revision:
                side.slot.stop()
                side.revision, side.run, side.problem = revision, None, None
                if run := next((each for each in known if each.revision == revision), None):
                    self._take(side, run)
                else:
                    job = self._jobs.runner.submit(run_to_show, revision)
                    side.slot.follow(job, partial(self._take, side), partial(self._refuse, side))
        self.changed.announce()

    def _take(self, side: Side, run: Run) -> None:
        side.run = run
        self._mirror_selection(self.sides[side is self.sides[0]], side)
        side.selection.set_window(None)
        self.changed.announce()

    def _refuse(self, side: Side, problems: Sequence[Problem]) -> None:
        side.problem = problems[0]
        self.changed.announce()

    def _mirror_selection(self, source: Side, target: Side) -> None:
        if target.run and not self._is_mirroring:
            self._is_mirroring = True  # or a part that the target lacks would be deselected in the source
            try:
                named = source.selection.by_name(source.run.chip) if source.run else {}
                target.selection.select_by_name(target.run.chip, named)
            finally:
                self._is_mirroring = False

    def _mirror_time(self, source: Side, target: Side) -> None:
        window_ns, playhead_ns = source.selection.window_ns, source.selection.playhead_ns
        target.selection.set_window(window_ns)
        target.selection.set_playhead(playhead_ns)
