"""Reading a trace of requests: a CSV with each one's arrival time and lengths."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aisim_gui.spec.core.errors import InputError, Problem, Problems, quoted, suggestion
from aisim_gui.spec.core.units import Quantity, counted
from aisim_gui.spec.files.decimal_marks import DecimalMarks
from aisim_gui.spec.files.documents import read_text
from aisim_gui.spec.files.text_table import (
    TextTable,
    is_comment,
    measure_of,
    notes_on_skipped_rows,
    stem_and_unit,
    why_no_row,
)
from aisim_gui.spec.serving import MAX_REQUESTS

_LENGTH_WORDS = ("tokens", "length", "len")
# The other headings include those of Azure's, BurstGPT's and Vidur's traces, and of servers' logs.
_HEADINGS = {
    "at": ("at", "arrival", "arrival_time", "arrived_at", "time", "timestamp"),
    "isl": (
        "isl",
        "contexttokens",
        "num_prefill_tokens",
        *(f"{part}_{word}" for part in ("input", "prompt", "request") for word in _LENGTH_WORDS),
    ),
    "osl": (
        "osl",
        "generatedtokens",
        "num_decode_tokens",
        *(f"{part}_{word}" for part in ("output", "completion", "response") for word in _LENGTH_WORDS),
    ),
    "prefix": ("prefix", "prefix_tokens"),
    "prefix_id": ("prefix_id",),
}
_COLUMN_OF = {heading: column for column, headings in _HEADINGS.items() for heading in headings}
# Vidur's and BurstGPT's traces give seconds without saying so. Each is known by two of its headings.
_IN_SECONDS = ({"arrived_at", "num_prefill_tokens"}, {"timestamp", "request_tokens"})
_REQUIRED = {"at": "at_ms", "isl": "isl", "osl": "osl"}
_LENGTH = Quantity(whole=True, positive=True, largest=1e8)
_READERS = {"at": Quantity("ms", largest=1e14), "isl": _LENGTH, "osl": _LENGTH, "prefix": Quantity(whole=True)}
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d")
_BATCH_ROWS = 8192


class TraceRow(NamedTuple):
    at_ms: float
    isl: int
    osl: int
    prefix: int
    prefix_id: str


@dataclass(frozen=True)
class RequestTrace:
    """The requests in their order of arrival. The first arrives at time 0."""

    rows: list[TraceRow]
    notes: tuple[str, ...]


def load_request_trace(path: Path) -> RequestTrace:
    """Read a trace. Raises InputError."""
    no_header = "expected a first line with the columns at_ms, isl and osl"
    table = TextTable(read_text(path), str(path), lambda heading: stem_and_unit(heading)[0] in _COLUMN_OF, no_header)
    reader, problems, rows, skipped, failed = _RowReader(table), Problems(), [], [], []
    for batch, lines in table.batches(_BATCH_ROWS):
        filled = [
            (cells, line) for cells, line in zip(batch, lines.tolist(), strict=True) if any(map(str.strip, cells))
        ]
        skipped += [line for cells, line in filled if is_comment(cells) and len(cells) == len(table.headings)]
        filled = [(cells, line) for cells, line in filled if not is_comment(cells)]
        reader.note(filled)
        for cells, line in filled:
            if reader.has_no_output(cells):
                failed.append(line)
                continue
            try:
                rows.append(reader.row(cells, line))
            except InputError as error:
                problems.add(error)
        if len(rows) > MAX_REQUESTS:
            cause = f"has more than {MAX_REQUESTS:,} requests, which is the limit; keep a part of the trace"
            raise InputError(Problem(table.file, 0, "", cause))
    problems.raise_if_any()
    if doubt := reader.marks.doubt():
        raise InputError(Problem(table.file, *doubt))
    if not rows:
        raise InputError(Problem(table.file, table.header_line, "", "has no requests with output; add a row for each"))
    if failed:
        cause = f"left out {counted(len(failed), 'request')} with no output tokens, of which this is the first"
        reader.notes.append(str(Problem(table.file, failed[0], "", cause)))
    rows.sort(key=lambda row: row.at_ms)
    from_zero = [row._replace(at_ms=row.at_ms - rows[0].at_ms) for row in rows]
    return RequestTrace(from_zero, (*reader.notes, *notes_on_skipped_rows(table, skipped)))


class _RowReader:
    def __init__(self, table: TextTable) -> None:
        self.marks, self.notes = DecimalMarks(table.delimiter), list[str]()
        self._table, self._time_unit = table, ""
        self._has_dates: bool | None = None
        self._positions: dict[str, int] = {}
        for position, heading in enumerate(table.headings):
            stem, unit = stem_and_unit(heading)
            if (column := _COLUMN_OF.get(stem)) is None:
                if stem:
                    cause = f"this column is not used{suggestion(stem, _HEADINGS)}"
                    self.notes.append(str(Problem(table.file, table.header_line, heading, cause)))
                continue
            if column in self._positions:
                raise self._error(table.header_line, heading, f"repeats {quoted(self._heading(column))}; remove one")
            if unit and (column != "at" or measure_of(unit) != "time"):
                raise self._error(
                    table.header_line, heading, f"cannot be in {unit}; give times in ms, lengths in tokens"
                )
            self._positions[column], self._time_unit = position, unit or self._time_unit
        if missing := [name for column, name in _REQUIRED.items() if column not in self._positions]:
            raise self._error(table.header_line, missing[0], "this column is missing; a trace has at_ms, isl and osl")
        stems = {stem_and_unit(heading)[0] for heading in table.headings}
        if not self._time_unit and any(map(stems.issuperset, _IN_SECONDS)):
            self._time_unit = "s"

    def note(self, rows: list[tuple[list[str], int]]) -> None:
        lines, wanted = np.array([line for _, line in rows]), np.ones(len(rows), dtype=np.bool_)
        for column in self._positions.keys() & _READERS.keys():
            cells = [self._cell(cells, column) for cells, _ in rows]
            self.marks.note(cells, self._heading(column), column != "at", lines, wanted)

    def has_no_output(self, cells: list[str]) -> bool:
        """Whether the row is a failed request, as servers log them."""
        return self._cell(cells, "osl") in ("0", "0.0")

    def row(self, cells: list[str], line: int) -> TraceRow:
        if any(map(str.strip, cells[len(self._table.headings) :])):
            raise self._error(
                line, "", f"has {len(cells)} cells under {len(self._table.headings)} headings; remove some"
            )
        at_ms, isl, osl, prefix = (self._number(cells, column, line) for column in _READERS)
        if prefix >= isl:
            raise self._error(line, self._heading("prefix"), f"is part of the input, so it must be less than {isl}")
        return TraceRow(at_ms, int(isl), int(osl), int(prefix), self._cell(cells, "prefix_id"))

    def _number(self, cells: list[str], column: str, line: int) -> float:
        cell = self._cell(cells, column)
        if not cell and column not in _REQUIRED:
            return 0
        try:
            if not cell:
                raise ValueError("is empty; give a value")
            if column == "at":
                return self._time_ms(cell)
            return _READERS[column](
                cell if cell.isdigit() else self.marks.quantity(cell, self._heading(column), True, "")
            )
        except ValueError as error:
            numbers = [own for each in ("isl", "osl") if (own := self._cell(cells, each))]
            cause = why_no_row(numbers, [self._cell(cells, "at")], "at_ms") or str(error)
            raise self._error(line, self._heading(column), cause) from None

    def _time_ms(self, cell: str) -> float:
        is_date = bool(_DATE.match(cell))
        if self._has_dates not in (None, is_date):
            raise ValueError("mixes dates with numbers; write all the times in one way")
        self._has_dates = is_date
        if is_date:
            moment = datetime.fromisoformat(cell)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1e3
        if not self._time_unit and cell[-1].isdigit():
            raise ValueError("has no unit; name the column at_ms or at_s")
        return _READERS["at"](self.marks.quantity(cell, self._heading("at"), False, self._time_unit))

    def _cell(self, cells: list[str], column: str) -> str:
        position = self._positions.get(column, len(cells))
        return cells[position].strip() if position < len(cells) else ""

    def _heading(self, column: str) -> str:
        return self._table.headings[self._positions[column]].strip()

    def _error(self, line: int, key: str, cause: str) -> InputError:
        return InputError(Problem(self._table.file, line, key, cause))
