"""The states that undo and redo step through, and the runs that are kept to compare with."""

from dataclasses import dataclass, replace
from itertools import groupby

from aisim_gui.analysis.result import Result
from aisim_gui.design.design import Design
from aisim_gui.design.workload_source import identity_of, step_of
from aisim_gui.events import Event
from aisim_gui.llm.step_run import StepRun
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.open_workload import OpenWorkload

_UNDO_STEPS = 200
AS_OPENED = "as opened"


@dataclass(frozen=True, eq=False)
class Revision:
    """All that a run depends on. What is derived carries its revision, and holds only for an equal one."""

    design: Design
    workload: Workload

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Revision):
            return NotImplemented
        return self.design == other.design and identity_of(self.workload) == identity_of(other.workload)

    @property
    def step(self) -> StepRun | None:
        """Which transactions are which operator, if a model step made them."""
        return step_of(self.workload)


@dataclass(frozen=True)
class HistoryEntry:
    """`draft` is there if going to this revision also goes to another workload's file."""

    revision: Revision
    draft: OpenWorkload | None = None


class History:
    def __init__(self) -> None:
        self.earlier: list[HistoryEntry] = []
        self.later: list[HistoryEntry] = []
        self._gesture: object = None

    def leave(self, revision: Revision, gesture: object = None, draft: OpenWorkload | None = None) -> None:
        """Of the revisions that one gesture passes through, only the first is kept."""
        if gesture is None or gesture is not self._gesture or self.later:
            self.earlier = [*self.earlier, HistoryEntry(revision, draft)][-_UNDO_STEPS:]
        self.later, self._gesture = [], gesture

    def keep_only_designs(self, present: Revision) -> None:
        """When another workload is opened, edits of the chip can still be undone."""
        designs = [design for design, _ in groupby((*(each.revision.design for each in self.earlier), present.design))]
        self.earlier, self.later = [HistoryEntry(replace(present, design=design)) for design in designs[:-1]], []


@dataclass(eq=False)
class KeptRun:
    """One from a study has no `result` until it has run again."""

    name: str
    revision: Revision
    makespan_ns: float
    result: Result | None = None


class KeptRuns:
    """The `baseline` is the one that the present run is compared with."""

    def __init__(self) -> None:
        self.changed = Event()
        self.runs: list[KeptRun] = []
        self.baseline: KeptRun | None = None

    def keep(self, run: KeptRun) -> None:
        """It replaces one of the same name. The run as opened yields to one that the user kept of the same workload."""
        others = [each for each in self.runs if each.name != run.name]
        alike = [each for each in others if each.revision.workload.name == run.revision.workload.name]
        self.runs = [*others, run]
        self.choose(alike[-1] if alike and run.name == AS_OPENED else run)

    def choose(self, run: KeptRun | None) -> None:
        self.baseline = run
        self.changed.announce()

    def forget_baseline(self) -> None:
        self.runs = [run for run in self.runs if run is not self.baseline]
        self.choose(next(reversed(self.runs), None))
