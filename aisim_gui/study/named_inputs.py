"""The named designs and workloads of a study, and the notes and the tour that refer to them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Literal

from aisim_gui.design.design import Design
from aisim_gui.design.workload_source import identity_of
from aisim_gui.spec.tour import TourStep
from aisim_gui.study.open_workload import OpenWorkload

InputKind = Literal["design", "workload"]


@dataclass(frozen=True)
class Note:
    """Text that is pinned to a `part` (a node, link or group) of a design, or to a time in one workload's run on it."""

    text: str
    design: str
    part: str | None = None
    workload: str | None = None
    time_ns: float | None = None


TimedNotes = tuple[tuple[float, str], ...]


def timed(notes: Iterable[Note]) -> TimedNotes:
    """Return the time and the text of each note that is pinned to a time, the earliest first."""
    return tuple(sorted((note.time_ns, note.text) for note in notes if note.time_ns is not None))


@dataclass(frozen=True)
class NamedInputs:
    """An immutable collection, in the order that the names were added. Any design can run any workload.

    `design_name` and `workload_name` name the open pair. The collection is empty while the user works on plain files.
    """

    designs: Mapping[str, Design] = field(default_factory=dict)
    workloads: Mapping[str, OpenWorkload] = field(default_factory=dict)
    design_name: str = ""
    workload_name: str = ""
    notes: tuple[Note, ...] = ()
    tour: tuple[TourStep, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.designs)

    @property
    def contents(self) -> object:
        """A value that changes with each edit, but not when another pair is opened."""
        workloads = [(name, identity_of(draft.workload)) for name, draft in self.workloads.items()]
        return list(self.designs.items()), workloads, self.notes, self.tour

    def of_kind(self, kind: InputKind) -> Mapping[str, Any]:
        return self.designs if kind == "design" else self.workloads

    def open_name(self, kind: InputKind) -> str:
        return self.design_name if kind == "design" else self.workload_name

    def notes_on(self, design: str, workload: str) -> tuple[Note, ...]:
        """List the notes on a design's parts, and on the times of its run of a workload."""
        return tuple(note for note in self.notes if note.design == design and note.workload in (None, workload))

    def unused_name(self, kind: InputKind, wanted: str) -> str:
        names = (f"{wanted} {number}" if number > 1 else wanted for number in count(1))
        return next(name for name in names if name not in self.of_kind(kind))

    def with_design(self, name: str, design: Design) -> "NamedInputs":
        """Add or replace a design, and make it the open one."""
        return replace(self, designs={**self.designs, name: design}, design_name=name)

    def with_workload(self, name: str, draft: OpenWorkload) -> "NamedInputs":
        """Add or replace a workload, and make it the open one."""
        return replace(self, workloads={**self.workloads, name: draft}, workload_name=name)

    def renamed(self, kind: InputKind, old: str, new: str) -> "NamedInputs":
        def follow(name: str | None) -> Any:
            return new if name == old else name

        entries = {follow(name): value for name, value in self.of_kind(kind).items()}
        notes = tuple(replace(note, **{kind: follow(getattr(note, kind))}) for note in self.notes)
        tour = tuple(step.model_copy(update={kind: follow(getattr(step, kind))}) for step in self.tour)
        return self._with_entries(kind, entries, follow(self.open_name(kind)), notes, tour)

    def without(self, kind: InputKind, gone: str) -> "NamedInputs":
        """Remove an entry, with its notes and its steps of the tour. If it was open, its neighbour opens."""
        entries = {name: value for name, value in self.of_kind(kind).items() if name != gone}
        neighbour = list(entries)[max(list(self.of_kind(kind)).index(gone) - 1, 0)]
        notes = tuple(note for note in self.notes if getattr(note, kind) != gone)
        tour = tuple(step for step in self.tour if getattr(step, kind) != gone)
        is_open = gone == self.open_name(kind)
        return self._with_entries(kind, entries, neighbour if is_open else self.open_name(kind), notes, tour)

    def _with_entries(
        self, kind: InputKind, entries: dict[str, Any], name: str, notes: tuple[Note, ...], tour: tuple[TourStep, ...]
    ) -> "NamedInputs":
        if kind == "design":
            return replace(self, designs=entries, design_name=name, notes=notes, tour=tour)
        return replace(self, workloads=entries, workload_name=name, notes=notes, tour=tour)
