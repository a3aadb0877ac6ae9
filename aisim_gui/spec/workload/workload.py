"""A workload: the entries that a user wrote, and edits to them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aisim_gui.spec.core.errors import Problems
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.workload.entries import Entries, Entry, read_entry
from aisim_gui.spec.workload.entry_reader import BATCH_ROWS, EntryReader, check_order

if TYPE_CHECKING:
    from aisim_gui.spec.workload.requests import Request

_IDS_TRIED_SINGLY = 8


@dataclass(frozen=True, slots=True)
class Transaction:
    """`after` holds positions in the workload, and `entry` the position of the entry that made this."""

    id: str
    request: "Request"
    written: Record
    entry: int = 0
    after: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Workload:
    """Transactions in order. `topology` and `gpus` give the chip that they were written for, as a hint.

    `notes` tell the user of rows in the file that were passed over. `step_header` is the request behind a model step.
    An edit gives a new workload, in which the other entries keep their ids, or raises InputError.
    """

    name: str = "untitled"
    entries: Entries = field(default_factory=Entries)
    description: str = ""
    topology: str = ""
    gpus: int | None = None
    notes: tuple[str, ...] = ()
    step_header: dict[str, Any] | None = None

    def with_entries(self, entries: Iterable[Entry]) -> "Workload":
        return replace(self, entries=entries if isinstance(entries, Entries) else Entries(entries))

    def unused_id(self, stem: str, nodes: Collection[str]) -> str:
        """An id that no entry has, and that could not be mistaken for a node."""
        taken = {part.id for part in self.entries.parts if isinstance(part, Entry)}
        names = (name for number in count(1) if (name := f"{stem}{number}") not in taken and name not in nodes)
        for _ in range(_IDS_TRIED_SINGLY):
            if self.entries.position_of(name := next(names)) is None:
                return name
        taken.update(self.entries.ids())
        return next(names)

    def adding(self, written: Record) -> "Workload":
        entry = read_entry(written, "")
        entry = entry if entry.id else replace(entry, id=self.unused_id("t", ()))
        entries = Entries((*self.entries.parts, entry), self.entries.table)
        if self._clashes(entry.id) or not self._knows(entry.spec.after) or self.entries.waiting_for({entry.id}):
            check_order(entries, entries.ids())
        return self.with_entries(entries)

    def changing(self, position: int, written: Record) -> "Workload":
        """If the entry is renamed, those that wait for it still do."""
        position, old = range(len(self.entries))[position], self.entries[position]
        new = read_entry(written, old.id)
        renamed = new.id != old.id
        new = replace(new, former_ids=(old.id, *old.former_ids) if renamed else old.former_ids)
        entries = self.entries.replacing((self._following({old.id: new.id}) if renamed else {}) | {position: new})
        # The whole is checked again only if the change could have broken it.
        further = set(new.spec.after) - set(old.spec.after)
        if (
            (renamed and self._clashes(new.id))
            or not self._knows(further, but=old.id)
            or ((further or old.generates or new.generates) and entries.waiting_for({new.id}))
        ):
            check_order(entries, entries.ids())
        return self.with_entries(entries)

    def removing(self, positions: Iterable[int]) -> "Workload":
        """Those that waited for one no longer do."""
        gone = dict.fromkeys(range(len(self.entries))[position] for position in positions)
        following = self._following(dict.fromkeys(map(self.entries.id_at, gone)), skipped=gone)
        return self.with_entries(self.entries.replacing({**following, **gone}))

    def _clashes(self, name: str) -> bool:
        return self.entries.position_of(name) is not None

    def _knows(self, names: Collection[str], but: str = "") -> bool:
        """Whether these are few, and each is plainly the id of an entry."""
        return len(names) <= _IDS_TRIED_SINGLY and but not in names and all(map(self._clashes, names))

    def _following(self, renamed: Mapping[str, str | None], skipped: Collection[int] = ()) -> dict[int, Entry]:
        """The entries that wait for those that are renamed, or for None going, as they then have to be."""

        def now_called(name: str) -> str | None:
            owner = name.rpartition(".")[0]  # ID.3 belongs to the generator ID, unless it is an entry's own id
            if name in renamed or owner not in renamed or self._clashes(name):
                return renamed.get(name, name)
            return (new := renamed[owner]) and new + name.removeprefix(owner)

        following = {}
        for position in self.entries.waiting_for(renamed):
            if position not in skipped:
                entry = self.entries[position]
                after = list(filter(None, map(now_called, entry.spec.after))) or None
                written = entry.written.holding((entry.written | {"after": after}).items())
                following[position] = replace(read_entry(written, entry.id), former_ids=entry.former_ids)
        return following


def read_workload(document: Record, problems: Problems | None = None) -> Workload:
    """Given `problems`, mistakes go there, and the entries that have them are left out."""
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
