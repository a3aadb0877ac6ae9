"""The entries of a workload, as an immutable list. Simple transfers are stored together in one table."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, count
from typing import TYPE_CHECKING, overload

from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.text_columns import Texts
from aisim_gui.spec.workload.replay_keys import TRACE
from aisim_gui.spec.workload.transfer_table import TransferTable

if TYPE_CHECKING:
    from aisim_gui.spec.workload.generators import Generator
    from aisim_gui.spec.workload.replay import Replay
    from aisim_gui.spec.workload.requests import Request

_BATCH_ROWS = 4096
_MAX_IDS_SEARCHED = 20


@dataclass(frozen=True, slots=True)
class Entry:
    """One item of the `transactions` list: a transaction, or a generator of many transactions.

    `former_ids` lists a renamed entry's earlier ids, the latest first, so that a save can find its lines in the file.
    """

    id: str
    spec: "Request | Generator | Replay"
    written: Record
    former_ids: tuple[str, ...] = ()

    @property
    def generates(self) -> bool:
        return "generate" in self.written

    @property
    def replays(self) -> bool:
        """Whether the entry stands for the operations of a profiler trace."""
        return self.written.get("type") == TRACE


def read_entry(written: Record, default_id: str) -> Entry:
    # Imported lazily, because a workload of simple transfers needs no pydantic model.
    from aisim_gui.spec.core import validation
    from aisim_gui.spec.workload import generators, replay, requests

    if "generate" in written:
        generator = validation.validate(generators.Generator, written)
        return Entry(generator.id or default_id, generator, written)
    is_replay = written.get("type") == TRACE
    request = validation.validate(replay.Replay, written) if is_replay else requests.read_request(written)
    return Entry(request.id or default_id, request, written)


class Entries(Sequence[Entry]):
    """An immutable list of entries.

    Each of `parts` is an Entry, or a range of rows in `table`. A row becomes an Entry only when it is accessed. An edit
    creates new parts and shares the table, so editing and undoing take the same time for any size of table.
    """

    def __init__(self, parts: Iterable[Entry | range] = (), table: TransferTable | None = None) -> None:
        self.parts = tuple(part for part in parts if part)
        self.table = table or TransferTable()
        self._starts = [0, *accumulate(len(part) if isinstance(part, range) else 1 for part in self.parts)]

    def __len__(self) -> int:
        return self._starts[-1]

    @overload
    def __getitem__(self, position: int) -> Entry: ...

    @overload
    def __getitem__(self, position: slice) -> list[Entry]: ...

    def __getitem__(self, position: int | slice) -> Entry | list[Entry]:
        if isinstance(position, slice):
            return [self[each] for each in range(len(self))[position]]
        found = self._locate(position)
        return found if isinstance(found, Entry) else read_entry(self.table.record(found), self.table.ids[found])

    def placed_parts(self) -> Iterator[tuple[int, Entry | range]]:
        """Return (position of the part's first entry, part) for each part."""
        return zip(self._starts, self.parts, strict=False)

    def id_at(self, position: int) -> str:
        found = self._locate(position)
        return found.id if isinstance(found, Entry) else self.table.ids[found]

    def written_at(self, position: int) -> Record:
        found = self._locate(position)
        return found.written if isinstance(found, Entry) else self.table.record(found)

    def ids(self) -> list[str]:
        ids: list[str] = []
        for part in self.parts:
            ids += [part.id] if isinstance(part, Entry) else self.table.ids.cells(part)
        return ids

    def written(self) -> Iterator[Record]:
        for part in self.parts:
            if isinstance(part, Entry):
                yield part.written
            else:
                for first in range(0, len(part), _BATCH_ROWS):
                    yield from self.table.records(part[first : first + _BATCH_ROWS])

    def after(self) -> dict[int, tuple[str, ...]]:
        """Map the position of each entry that has an `after` to the ids that it waits for."""
        after: dict[int, tuple[str, ...]] = {}
        for start, part in self.placed_parts():
            if isinstance(part, range):
                after |= self.after_in(part, start)
            elif part.spec.after:
                after[start] = part.spec.after
        return after

    def after_in(self, rows: range, start: int) -> dict[int, tuple[str, ...]]:
        """Return the same mapping as `after` for rows of the table, whose positions count from `start`."""
        cells = self.table.written["after"].cells(rows) if "after" in self.table.written else []
        return dict(zip(compress(count(start), cells), map(tuple, map(str.split, filter(None, cells))), strict=True))

    def position_of(self, name: str) -> int | None:
        row = self.table.ids.row_of(name)
        for start, part in self.placed_parts():
            if isinstance(part, Entry):
                if part.id == name:
                    return start
            elif row is not None and row in part:
                return start + row - part.start
        return None

    def waiting_for(self, ids: Collection[str]) -> list[int]:
        """List the positions whose `after` names one of these ids, or a generated transaction such as ID.3."""
        column = self.table.written.get("after")
        if len(ids) > _MAX_IDS_SEARCHED or not isinstance(column, Texts):
            after = self.after()
        else:
            rows = sorted({row for name in ids for row in column.rows_with(re.escape(name) + r"(?![^. \0])")})
            after = {}
            for start, part in self.placed_parts():
                if isinstance(part, Entry):
                    after[start] = part.spec.after
                else:
                    inside = rows[bisect_right(rows, part.start - 1) : bisect_right(rows, part.stop - 1)]
                    after |= {start + row - part.start: tuple(column[row].split()) for row in inside}
        return [
            position
            for position, names in after.items()
            if any(name in ids or name.rpartition(".")[0] in ids for name in names)
        ]

    def replacing(self, replacements: Mapping[int, Entry | None]) -> "Entries":
        """Return a copy with the entries at these positions replaced, or removed for None. Nothing is validated."""
        positions = sorted(replacements)
        parts: list[Entry | range | None] = []
        for start, part in self.placed_parts():
            if isinstance(part, Entry):
                parts.append(replacements.get(start, part))
                continue
            done, last = 0, start + len(part) - 1
            for position in positions[bisect_right(positions, start - 1) : bisect_right(positions, last)]:
                parts += part[done : position - start], replacements[position]
                done = position - start + 1
            parts.append(part[done:])
        return Entries(filter(None, parts), self.table)

    def _locate(self, position: int) -> Entry | int:
        """Return the Entry at a position, or the index of its row in the table."""
        position = range(len(self))[position]
        index = bisect_right(self._starts, position) - 1
        part = self.parts[index]
        return part if isinstance(part, Entry) else part[position - self._starts[index]]
