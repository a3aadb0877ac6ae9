"""Reading a workload's entries in batches, from any file format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from aisim_gui.spec.core.columns import Flags, Ints
from aisim_gui.spec.core.errors import InputError, Problem, Problems
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.text_columns import Texts
from aisim_gui.spec.workload.dependencies import dependencies
from aisim_gui.spec.workload.entries import Entries, Entry, read_entry
from aisim_gui.spec.workload.transfer_table import TableBuilder, cells_of

MAX_TRANSACTIONS = 2_000_000
BATCH_ROWS = 4096


class EntryReader:
    """A builder of Entries from records or columns. An invalid entry is reported to `problems` and left out."""

    def __init__(self, file: str, problems: Problems) -> None:
        self.builder = TableBuilder(file)
        self._file, self._problems = file, problems
        # An invalid entry stays here as its Record, so that an `after` which names it is not reported too.
        self._parts: list[range | Entry | Record] = []
        self._count = 0

    def add_records(self, records: Sequence[Record]) -> None:
        rows = [(record.file == self._file and cells_of(record)) or {} for record in records]
        columns = {key: [row.get(key, "") for row in rows] for key in dict.fromkeys(chain.from_iterable(rows))}
        layouts = [
            self.builder.layout_number(tuple((key, record.line_of(key) - record.line) for key in row))
            for record, row in zip(records, rows, strict=True)
        ]
        lines = np.array([record.line for record in records])
        self.add_rows(columns, lines, np.array(layouts), np.array(list(map(bool, rows))), records.__getitem__)

    def add_rows(
        self,
        columns: Mapping[str, Sequence[str]],
        lines: Ints,
        layouts: Ints,
        wanted: Flags,
        record_of: Callable[[int], Record | None],
    ) -> None:
        """Add rows, with the arguments of `TableBuilder.add`.

        A row that the table rejects is read from the record that `record_of` returns, or is skipped if that is None.
        """
        table_row, done, before = self.builder.size, 0, self._count
        taken = self.builder.add(columns, lines, layouts, wanted)
        for row in (*np.flatnonzero(~taken).tolist(), len(lines)):
            self._add_range(range(table_row, table_row := table_row + row - done))
            self._count += row - done
            done = row + 1
            if row < len(lines) and (written := record_of(row)) is not None:
                self._add_record(written)
        if self._count > MAX_TRANSACTIONS:
            line = int(lines[min(MAX_TRANSACTIONS - before, len(lines) - 1)])
            cause = f"there are more transactions than the limit of {MAX_TRANSACTIONS:,}"
            self._problems.add(InputError(Problem(self._file, line, "", cause)), fatal=True)

    def finish(self) -> Entries:
        table = self.builder.table()
        ids: list[str] = []
        for part in self._parts:
            ids += table.ids.cells(part) if isinstance(part, range) else [_id_of(part)]
        if lacks_ids := not all(ids):
            ids = _with_default_ids(ids)
        parts: list[range | Entry] = []
        table_ids: list[str] = []
        faulty: set[int] = set()
        position = 0
        for part in self._parts:
            if isinstance(part, range):
                parts.append(part)
                table_ids += ids[position : position + len(part)] if lacks_ids else []
            elif isinstance(part, Entry):
                parts.append(part if part.id else replace(part, id=ids[position]))
            else:
                faulty.add(position)
                parts.append(_placeholder(ids[position], part))
            position += len(part) if isinstance(part, range) else 1
        entries = Entries(parts, replace(table, ids=Texts.of([Texts.pack(table_ids)])) if table_ids else table)
        with self._problems.gathered():
            check_order(entries, ids)
        return entries.replacing(dict.fromkeys(faulty)) if faulty else entries

    def _add_range(self, rows: range) -> None:
        if self._parts and isinstance(last := self._parts[-1], range):
            self._parts[-1] = range(last.start, rows.stop)
        elif rows:
            self._parts.append(rows)

    def _add_record(self, written: Record) -> None:
        self._count += 1
        try:
            self._parts.append(read_entry(written, ""))
        except InputError as error:
            self._problems.add(error)
            self._parts.append(written)


def _id_of(part: Entry | Record) -> str:
    return part.id if isinstance(part, Entry) else str(part.get("id") or "").strip()


def _with_default_ids(ids: list[str]) -> list[str]:
    taken = set(ids)

    def default_id(position: int) -> str:
        name = f"t{position}"
        while name in taken:
            name += "_"
        return name

    return [name or default_id(position) for position, name in enumerate(ids)]


def check_order(entries: Entries, ids: Sequence[str]) -> None:
    """Check the ids and `after` lists. Raises InputError.

    A generator counts as one transaction here, because its output depends on the topology.
    """
    generators = {part.id for part in entries.parts if isinstance(part, Entry) and part.generates}
    dependencies(ids, entries.after(), entries.written_at, unchecked_under=generators)


def _placeholder(name: str, written: Record) -> Entry:
    from aisim_gui.spec.workload.requests import Barrier

    return Entry(name, Barrier(), written)
