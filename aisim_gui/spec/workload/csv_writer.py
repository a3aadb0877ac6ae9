"""Writing a workload as a table: either a new table, or the user's table with only the edited cells changed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np

from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.spec.core.units import UNITS, split_quantity
from aisim_gui.spec.files.decimal_marks import DecimalMarks
from aisim_gui.spec.files.text import line_end_of
from aisim_gui.spec.files.text_table import COMMENT_START, FORMULA_START, lines_of, measure_of
from aisim_gui.spec.workload.csv_reader import ALL_COLUMNS, NUMERIC_COLUMNS, USUAL_COLUMNS, key_and_unit, open_table
from aisim_gui.spec.workload.entries import Entries
from aisim_gui.spec.workload.entry_data import all_data, edits_between
from aisim_gui.spec.workload.entry_reader import BATCH_ROWS

_MAX_DECIMALS = 6


def text_cell(text: str) -> str:
    """Escape text for a CSV cell, so that a spreadsheet shows the text and does not evaluate it as a formula."""
    return f"'{text}" if FORMULA_START.match(text) else text


def check_cells(entries: Entries, file: str) -> None:
    """Raise InputError for an entry that a table cannot hold."""
    for part in entries.parts:
        if isinstance(part, range):  # rows of the transfer table always fit
            continue
        for key, value in part.written.items():
            is_ids, names = key in ("after", "ranks"), value if isinstance(value, list) else [value]
            fits = not re.search(r"[\s,;]", "".join(str(name).strip() for name in names)) if is_ids else names != value
            if (
                key != "sizes"
                and value not in (None, "")
                and (not fits or isinstance(value, dict) or key not in ALL_COLUMNS)
            ):
                cause = f"a CSV cell cannot hold the {key} of {quoted(part.id)}; save as YAML instead"
                raise InputError(Problem(file, 0, "", cause))


def new_table(entries: Entries, delimiter: str) -> str:
    rows = list(all_data(entries))
    used = set(USUAL_COLUMNS).union(*rows)
    columns = [key for key in ALL_COLUMNS if key in used]
    lines = (delimiter.join(_quoted(_format_cell(row.get(key)), delimiter) for key in columns) for row in rows)
    return "\n".join((delimiter.join(columns), *lines, ""))


def edited_table(text: str, old: Entries, new: Entries) -> str:
    """Write the edits into the table that `old` was read from. A key without a column gets a new last column."""
    table, edits = _OldTable(text), edits_between(old, new)
    given = {
        key
        for position, edit in enumerate(edits)
        for key, value in edit.changes.items()
        if (key, value) not in (("type", "dma"), ("id", f"t{position}"))  # the defaults need no column
    }
    pieces = [table.top(added=[key for key in ALL_COLUMNS if key in given and key not in table.keys])]
    starts = [written.line - 1 for written in old.written()]
    # Comments and empty rows stay, even if the row below them is removed.
    tops, done = [table.end_of[table.header], *map(table.end_of.__getitem__, starts)], 0
    kept = {edit.old_position for edit in edits}
    for edit in edits:
        while done < len(starts) and (done not in kept if edit.old_position is None else done <= edit.old_position):
            pieces += table.lines[tops[done] : starts[done]]
            done += 1
        row = (
            ""
            if edit.old_position is None
            else "".join(table.lines[starts[edit.old_position] : tops[edit.old_position + 1]])
        )
        pieces.append(table.row(row, edit.changes) if edit.changes else row)
    for top, start in zip(tops[done:], [*starts[done:], None], strict=True):
        pieces += table.lines[top:start]
    return "".join(pieces) if text.endswith(("\r", "\n")) else "".join(pieces).removesuffix(table.line_end)


class _OldTable:
    """The lines of an existing table, and its formatting conventions.

    `end_of` maps the first line of each row to the first line of the next row. Lines count from 0 here.
    """

    def __init__(self, text: str) -> None:
        source = open_table(text, "")
        self.line_end, self._delimiter = line_end_of(text), source.delimiter
        self.lines = lines_of(text if text.endswith(("\r", "\n")) else text + self.line_end)
        self.header = source.header_line - 1
        self.keys = [key for key, _ in map(key_and_unit, source.headings)]
        self._units = dict(map(key_and_unit, source.headings))
        self._marks, starts = DecimalMarks(source.delimiter), [self.header]
        for rows, lines in source.batches(BATCH_ROWS):
            starts += (lines - 1).tolist()
            wanted = np.array([bool(cells) and not COMMENT_START.match(cells[0]) for cells in rows])
            for column, key in enumerate(self.keys):
                if key in NUMERIC_COLUMNS:
                    numbers = ["".join(cells[column : column + 1]) for cells in rows]
                    self._marks.note(numbers, key, is_count=False, lines=lines, wanted=wanted)
        self.end_of = dict(pairwise(starts))
        delimiter = re.escape(source.delimiter)
        self._cell = re.compile(rf'( *(?:"(?:[^"]|"")*+")?[^{delimiter}]*){delimiter}')
        headings = self._split_cells(self.lines[self.header].rstrip("\r\n"))
        self._quotes_all = all(heading.lstrip().startswith('"') for heading in headings)
        self._padding = " " * all(heading.startswith(" ") for heading in headings[1:])

    def top(self, added: Sequence[str]) -> str:
        """Add these columns, and return the text of the title and the header."""
        self.keys += added
        top = "".join(self.lines[: self.end_of[self.header]])
        bare = top.rstrip("\r\n")
        return bare + "".join(self._delimiter + self._padding + self._quoted(key) for key in added) + top[len(bare) :]

    def row(self, row: str, changes: Mapping[str, Any]) -> str:
        """Return a row with these cells changed. The other cells keep their exact text."""
        bare = row.rstrip("\r\n")
        cells = self._split_cells(bare)
        cells += [""] * (len(self.keys) - len(cells))
        for key, value in changes.items():
            if key in self.keys:
                column = self.keys.index(key)
                text = (
                    self._format_number(key, value)
                    if key in NUMERIC_COLUMNS and value is not None
                    else _format_cell(value)
                )
                cells[column] = self._padding * bool(column) + self._quoted(text)
        return self._delimiter.join(cells) + (row[len(bare) :] or self.line_end)

    def _split_cells(self, row: str) -> list[str]:
        return self._cell.findall(row + self._delimiter)

    def _quoted(self, cell: str) -> str:
        return _quoted(cell, self._delimiter, always=self._quotes_all)

    def _format_number(self, key: str, value: object) -> str:
        """Format a number in its heading's unit, unless that needs too many decimals or a fraction of a byte."""
        is_share = str(value).endswith("%")
        number, unit = split_quantity(str(value).removesuffix("%"))
        if heading_unit := self._units.get(key):
            unit = unit or ("ns" if measure_of(heading_unit) == "time" else "B")
            converted = number * UNITS[unit][1] / UNITS[heading_unit][1]
            is_whole_bytes = measure_of(unit) != "size" or number * UNITS[unit][1] % 1 == 0
            if is_whole_bytes and len(_digits(converted).partition(".")[2]) <= _MAX_DECIMALS:
                number, unit = converted, ""
        return self._marks.as_cell(_digits(number)) + ("%" if is_share else f" {unit}".rstrip())


def _digits(number: Decimal) -> str:
    return f"{number.normalize():f}"


def _format_cell(value: Any) -> str:
    if isinstance(value, list) and value and isinstance(value[0], list):
        from aisim_gui.spec.workload.requests import format_size_rows  # its models are slow to build

        value = format_size_rows(value)
    names: Iterable[Any] = () if value is None else value if isinstance(value, list) else [value]
    cell = text_cell(" ".join(str(name).strip() for name in names))
    return f"'{cell}" if COMMENT_START.match(cell) else cell


def _quoted(cell: str, delimiter: str, always: bool = False) -> str:
    needs_quotes = always or delimiter in cell or '"' in cell or "\n" in cell or "\r" in cell
    return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell
