"""The states that undo and redo step through, and the runs that are kept to compare with."""

from dataclasses import dataclass, replace
from itertools import groupby

from aisim_gui.design.design import Design
from aisim_gui.design.workload_source import identity_of, step_of
from aisim_gui.llm.step_run import StepRun
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.document.open_workload import OpenWorkload

_UNDO_STEPS = 200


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

    def push(self, revision: Revision, gesture: object = None, draft: OpenWorkload | None = None) -> None:
        """Of the revisions that one gesture passes through, only the first is kept."""
        if gesture is None or gesture is not self._gesture or self.later:
            self.earlier = [*self.earlier, HistoryEntry(revision, draft)][-_UNDO_STEPS:]
        self.later, self._gesture = [], gesture

    def undo(self, present: Revision, draft: OpenWorkload) -> HistoryEntry | None:
        return _move(self.earlier, self.later, present, draft)

    def redo(self, present: Revision, draft: OpenWorkload) -> HistoryEntry | None:
        return _move(self.later, self.earlier, present, draft)

    def keep_only_designs(self, present: Revision) -> None:
        """When another workload is opened, edits of the chip can still be undone."""
        designs = [design for design, _ in groupby((*(each.revision.design for each in self.earlier), present.design))]
        self.earlier, self.later = [HistoryEntry(replace(present, design=design)) for design in designs[:-1]], []


def _move(
    source: list[HistoryEntry], other: list[HistoryEntry], present: Revision, draft: OpenWorkload
) -> HistoryEntry | None:
    if not source:
        return None
    entry = source.pop()
    other.append(HistoryEntry(present, entry.draft and draft))
    return entry
