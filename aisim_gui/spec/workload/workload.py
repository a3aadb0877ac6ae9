"""The Workload class, its edits, and reading a workload from a parsed YAML or JSON file."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aisim_gui.spec.core.errors import Problems
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.workload.entries import Entries, Entry, read_entry
from aisim_gui.spec.workload.entry_reader import BATCH_ROWS, EntryReader, check_order

if TYPE_CHECKING:
    from aisim_gui.spec.workload.changes import WorkloadChange
    from aisim_gui.spec.workload.replay import Replayer
    from aisim_gui.spec.workload.requests import Request

_MAX_ID_LOOKUPS = 8


@dataclass(frozen=True, slots=True)
class Transaction:
    """One transaction. `after` holds positions in the workload, and `entry` is the position of its own entry."""

    id: str
    request: "Request"
    written: Record
    entry: int = 0
    after: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Workload:
    """An immutable, ordered list of entries.

    `topology` and `gpus` are hints that name the chip which the workload was written for. `notes` tell the user about
    skipped rows of the file. For a model step, `step_header` is the request that produced the workload. For a
    profiler trace, `replayer` expands the entry of type `trace`.

    An edit returns a new workload or raises InputError. It never changes the ids of the other entries.
    """

    name: str = "untitled"
    entries: Entries = field(default_factory=Entries)
    description: str = ""
    topology: str = ""
    gpus: int | None = None
    notes: tuple[str, ...] = ()
    step_header: dict[str, Any] | None = None
    replayer: "Replayer | None" = None

    def with_entries(self, entries: Iterable[Entry]) -> "Workload":
        return replace(self, entries=entries if isinstance(entries, Entries) else Entries(entries))

    def unused_id(self, stem: str, nodes: Collection[str]) -> str:
        """Return `stem` plus a number, such that no entry or node has that id."""
        taken = {part.id for part in self.entries.parts if isinstance(part, Entry)}
        names = (name for number in count(1) if (name := f"{stem}{number}") not in taken and name not in nodes)
        for _ in range(_MAX_ID_LOOKUPS):
            if self.entries.position_of(name := next(names)) is None:
                return name
        taken.update(self.entries.ids())
        return next(names)

    def adding(self, written: Record) -> "Workload":
        entry = read_entry(written, "")
        entry = entry if entry.id else replace(entry, id=self.unused_id("t", ()))
        entries = Entries((*self.entries.parts, _labelled(entry)), self.entries.table)
        if self._has_id(entry.id) or not self._has_all_ids(entry.spec.after) or self.entries.waiting_for({entry.id}):
            check_order(entries, entries.ids())
        return self.with_entries(entries)

    def changing(self, position: int, written: Record) -> "Workload":
        """Replace the entry at a position. If its id changes, update the `after` lists that name it."""
        position, old = range(len(self.entries))[position], self.entries[position]
        new = read_entry(written, old.id)
        renamed = new.id != old.id
        new = replace(new, former_ids=(old.id, *old.former_ids) if renamed else old.former_ids)
        entries = self.entries.replacing(
            (self._updated_dependents({old.id: new.id}) if renamed else {}) | {position: _labelled(new)}
        )
        # Check all the dependencies again only if the change could have broken them.
        added_waits = set(new.spec.after) - set(old.spec.after)
        if (
            (renamed and self._has_id(new.id))
            or not self._has_all_ids(added_waits, excluding=old.id)
            or ((added_waits or old.generates or new.generates) and entries.waiting_for({new.id}))
        ):
            check_order(entries, entries.ids())
        return self.with_entries(entries)

    def setting(self, change: "WorkloadChange") -> "Workload":
        """Set one key in each entry that the change matches."""
        changed = change.changed_entries(self.entries)
        entries = self.entries.replacing(
            {at: replace(entry, former_ids=self.entries[at].former_ids) for at, entry in changed.items()}
        )
        if change.key in ("after", "generate"):
            check_order(entries, entries.ids())
        return self.with_entries(entries)

    def with_changes(self, changes: "Iterable[WorkloadChange]") -> "Workload":
        return reduce(lambda workload, change: workload.setting(change), changes, self)

    def removing(self, positions: Iterable[int]) -> "Workload":
        """Remove the entries at these positions, and remove their ids from the other entries' `after` lists."""
        gone = dict.fromkeys(range(len(self.entries))[position] for position in positions)
        dependents = self._updated_dependents(dict.fromkeys(map(self.entries.id_at, gone)), skipped=gone)
        return self.with_entries(self.entries.replacing({**dependents, **gone}))

    def _has_id(self, name: str) -> bool:
        return self.entries.position_of(name) is not None

    def _has_all_ids(self, names: Collection[str], excluding: str = "") -> bool:
        """Check quickly that each name is an entry's id, other than `excluding`. Return False if there are too many."""
        return len(names) <= _MAX_ID_LOOKUPS and excluding not in names and all(map(self._has_id, names))

    def _updated_dependents(self, renamed: Mapping[str, str | None], skipped: Collection[int] = ()) -> dict[int, Entry]:
        """Update the `after` of each entry that waits for a renamed entry. A new name of None removes the wait."""

        def new_name(name: str) -> str | None:
            owner = name.rpartition(".")[0]  # ID.3 belongs to the generator ID, unless it is an entry's own id
            if name in renamed or owner not in renamed or self._has_id(name):
                return renamed.get(name, name)
            return (new := renamed[owner]) and new + name.removeprefix(owner)

        dependents = {}
        for position in self.entries.waiting_for(renamed):
            if position not in skipped:
                entry = self.entries[position]
                after = list(filter(None, map(new_name, entry.spec.after))) or None
                written = entry.written.holding((entry.written | {"after": after}).items())
                dependents[position] = replace(read_entry(written, entry.id), former_ids=entry.former_ids)
        return dependents


def _labelled(entry: Entry) -> Entry:
    """Put the id of an entry that has no file in place of a file name, so that an error in a run names the entry."""
    from aisim_gui.spec.workload.requests import as_record

    return entry if entry.written.file else replace(entry, written=as_record(entry.written, f"entry {entry.id}"))


def read_workload(document: Record, problems: Problems | None = None) -> Workload:
    """Build a workload from its parsed file.

    With `problems`, invalid entries are reported there and left out, instead of raising InputError.
    """
    from aisim_gui.spec.core.validation import records_in, validate_header
    from aisim_gui.spec.workload.entry_data import plain_values
    from aisim_gui.spec.workload.requests import WorkloadHeader

    found, entries = problems or Problems(), Entries()
    header = validate_header(WorkloadHeader, document, found)
    with found.gathered():
        entries = _entries_in(records_in(document, "transactions"), found)
    if problems is None:
        found.raise_if_any()
    name, step = header.name or Path(document.file).stem, plain_values(header.step)
    return Workload(name, entries, header.description or "", header.topology or "", header.gpus, step_header=step)


def _entries_in(records: Sequence[Record], problems: Problems) -> Entries:
    reader = EntryReader(records[0].file if records else "", problems)
    for first in range(0, len(records), BATCH_ROWS):
        reader.add_records(records[first : first + BATCH_ROWS])
    return reader.finish()
