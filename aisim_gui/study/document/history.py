"""The undo and redo stacks."""

from dataclasses import dataclass, replace
from itertools import groupby

from aisim_gui.design.revision import Revision
from aisim_gui.study.named_inputs import NamedInputs
from aisim_gui.study.open_workload import OpenWorkload

_MAX_UNDO_STEPS = 200


@dataclass(frozen=True)
class HistoryEntry:
    """One undo step. It has a `draft` if the step also returns to another workload's file."""

    revision: Revision
    named: NamedInputs
    draft: OpenWorkload | None = None


class History:
    def __init__(self) -> None:
        self.earlier: list[HistoryEntry] = []
        self.later: list[HistoryEntry] = []
        self._gesture: object = None

    def push(self, entry: HistoryEntry, gesture: object = None) -> None:
        """Record the state that an edit is leaving. A `gesture`, such as a slider's drag, records only its first."""
        if gesture is None or gesture is not self._gesture or self.later:
            self.earlier = [*self.earlier, entry][-_MAX_UNDO_STEPS:]
        self.later, self._gesture = [], gesture

    def undo(self, present: HistoryEntry) -> HistoryEntry | None:
        return _move(self.earlier, self.later, present)

    def redo(self, present: HistoryEntry) -> HistoryEntry | None:
        return _move(self.later, self.earlier, present)

    def keep_only_designs(self, present: Revision) -> None:
        """Drop the workload's edits but keep the design's, for when another workload is opened."""
        designs = [design for design, _ in groupby((*(each.revision.design for each in self.earlier), present.design))]
        self.earlier = [HistoryEntry(replace(present, design=design), NamedInputs()) for design in designs[:-1]]
        self.later = []


def _move(source: list[HistoryEntry], other: list[HistoryEntry], present: HistoryEntry) -> HistoryEntry | None:
    if not source:
        return None
    entry = source.pop()
    other.append(replace(present, draft=entry.draft and present.draft))
    return entry
