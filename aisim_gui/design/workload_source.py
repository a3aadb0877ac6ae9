"""Workloads that remember their source and their edits, so that they can be built again.

A model step and a NoC trace depend on the chip, so they are rebuilt whenever the chip changes. A study stores only the
source and the edits.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self

from aisim_gui.design.design import Design
from aisim_gui.formats.traces.capture import Capture
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.topology.topology import matching
from aisim_gui.spec.workload.changes import WorkloadChange
from aisim_gui.spec.workload.entry_data import entry_data
from aisim_gui.spec.workload.workload import Workload

if TYPE_CHECKING:
    from aisim_gui.design.chip import Chip


class WorkloadSource(Protocol):
    """Where a workload comes from: a file, a model step, or anything else that yields transactions."""

    @property
    def follows_chip(self) -> bool:
        """Whether the transactions depend on the chip."""

    def build(self, chip: "Chip") -> "SourcedWorkload":
        """Make the unedited workload for this chip. Only called if `follows_chip`. Raises InputError."""


@dataclass(frozen=True, eq=False)
class FileSource:
    """A workload file as it was read. It has a `capture` if it is traffic that another tool recorded."""

    path: Path
    content: bytes = field(repr=False)
    capture: Capture | None = None
    closed_loop: bool = False

    @property
    def follows_chip(self) -> bool:
        return self.capture is not None

    def build(self, chip: "Chip") -> "SourcedWorkload":
        assert self.capture
        return SourcedWorkload.of(self.capture.workload(chip.topology, self.closed_loop), source=self)


@dataclass(frozen=True)
class Edit:
    """One edit of a workload.

    For `add`, `keys` is the new entry. For `change`, it holds the changed keys of the entry `ids[0]`, with None for a
    key that was removed. For `set`, `ids[0]` is a glob, and `keys` holds the key and value of a `WorkloadChange`.
    """

    action: Literal["add", "change", "remove", "set"]
    ids: tuple[str, ...] = ()
    keys: dict[str, Any] = field(default_factory=dict)

    def applied_to(self, workload: Workload) -> Workload:
        """Apply the edit, skipping any entry that the workload lacks on this chip. Raises InputError."""
        from aisim_gui.spec.workload.requests import as_record

        entries = workload.entries
        if self.action == "add":
            return workload.adding(as_record(self.keys, ""))
        if self.action == "set":
            changes = (WorkloadChange(ids, key, str(value)) for ids in self.ids for key, value in self.keys.items())
            return workload.with_changes(change for change in changes if matching(change.ids, entries.ids()))
        if self.action == "remove":
            gone = set(self.ids)
            return workload.removing(position for position, name in enumerate(entries.ids()) if name in gone)
        if not self.ids or (position := entries.position_of(self.ids[0])) is None:
            return workload
        keys = entry_data(entries[position]) | self.keys
        return workload.changing(position, as_record({key: keys[key] for key in keys if keys[key] is not None}, ""))


def _new_opening() -> str:
    return os.urandom(16).hex()


def _base_fields(workload: Workload) -> dict[str, Any]:
    return {each.name: getattr(workload, each.name) for each in fields(Workload)}


@dataclass(frozen=True, eq=False, kw_only=True)
class SourcedWorkload(Workload):
    """A workload that records each edit made to it.

    `made_for` is the design that its entries were built for. `opening` is a random id, shared by every version that
    descends from opening the source once. Unlike object identity, it survives being sent to a worker.
    """

    source: WorkloadSource
    edits: tuple[Edit, ...] = ()
    made_for: Design | None = None
    opening: str = field(default_factory=_new_opening)

    @classmethod
    def of(cls, plain: Workload, **own: Any) -> Self:
        """Wrap the entries of `plain`. `own` gives the source and the other fields of this class."""
        return cls(**_base_fields(plain), **own)

    @property
    def follows_chip(self) -> bool:
        return self.source.follows_chip

    def with_edits(self, edits: Sequence[Edit]) -> Self:
        """Replay edits on a workload that has just come from its source. Raises InputError."""
        plain = Workload(**_base_fields(self))
        for edit in edits:
            plain = edit.applied_to(plain)
        return replace(self, entries=plain.entries, edits=tuple(edits))

    def adding(self, written: Record) -> Workload:
        edited = super().adding(written)
        return self._recording(edited, Edit("add", keys=entry_data(edited.entries[-1])))

    def changing(self, position: int, written: Record) -> Workload:
        edited = super().changing(position, written)
        old, new = self.entries[position], edited.entries[position]
        before, after = entry_data(old), entry_data(new)
        keys = [key for key in before | after if before.get(key) != after.get(key)]
        if self.follows_chip:  # a derived value that was only spelt differently must go on following the chip
            keys = [key for key in keys if getattr(old.spec, key, before) != getattr(new.spec, key, after)]
        return self._recording(edited, Edit("change", (old.id,), {key: after.get(key) for key in keys}))

    def setting(self, change: WorkloadChange) -> Workload:
        return self._recording(super().setting(change), Edit("set", (change.ids,), {change.key: change.value}))

    def removing(self, positions: Iterable[int]) -> Workload:
        positions = list(positions)
        return self._recording(super().removing(positions), Edit("remove", tuple(map(self.entries.id_at, positions))))

    def _recording(self, edited: Workload, edit: Edit) -> Workload:
        return replace(self, entries=edited.entries, edits=(*self.edits, edit))


def identity_of(workload: Workload | None) -> object:
    """Return a value that changes with each edit, but stays equal when the workload is rebuilt for another chip."""
    return (workload.opening, workload.edits) if isinstance(workload, SourcedWorkload) else workload


def as_new_opening(workload: Workload) -> Workload:
    """Return a copy that does not count as a version of the original."""
    return replace(workload, opening=_new_opening()) if isinstance(workload, SourcedWorkload) else replace(workload)


def file_source_of(workload: Workload) -> FileSource | None:
    source = workload.source if isinstance(workload, SourcedWorkload) else None
    return source if isinstance(source, FileSource) else None


def follows_chip(workload: Workload) -> bool:
    return isinstance(workload, SourcedWorkload) and workload.follows_chip


def fits(workload: Workload, design: Design) -> bool:
    """Whether the workload can run on this design without being rebuilt."""
    return not (isinstance(workload, SourcedWorkload) and workload.follows_chip) or workload.made_for == design


def fitted(workload: Workload, chip: "Chip") -> Workload:
    """Rebuild the workload for this chip and replay its edits, unless it fits already. Raises InputError."""
    if not isinstance(workload, SourcedWorkload) or fits(workload, chip.design):
        return workload
    rebuilt = workload.source.build(chip).with_edits(workload.edits)
    return replace(rebuilt, made_for=chip.design, opening=workload.opening)


def with_closed_loop(workload: Workload, closed_loop: bool) -> Workload:
    """Set how recorded traffic is replayed. The result must be fitted again. Other workloads are returned unchanged."""
    source = file_source_of(workload)
    if source is None or source.capture is None or source.closed_loop == closed_loop:
        return workload
    assert isinstance(workload, SourcedWorkload)
    return replace(workload, source=replace(source, closed_loop=closed_loop), made_for=None, opening=_new_opening())
