"""Reading a workload from a CSV-like table, as people and spreadsheets save it."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

import numpy as np

from aisim_gui.spec.core.columns import Flags
from aisim_gui.spec.core.errors import InputError, Problem, Problems, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.text_columns import is_printable
from aisim_gui.spec.files.decimal_marks import DecimalMarks
from aisim_gui.spec.files.text_table import (
    COMMENT_START,
    FORMULA_START,
    Block,
    TextTable,
    find_header,
    first_lines,
    is_comment,
    measure_of,
    notes_on_skipped_rows,
    plain_heading,
    stem_and_unit,
    why_no_row,
)
from aisim_gui.spec.workload.entry_reader import BATCH_ROWS, EntryReader
from aisim_gui.spec.workload.transfer_table import WORD_KEYS
from aisim_gui.spec.workload.workload import Workload

USUAL_COLUMNS = ("id", "type", "src", "dst", "nbytes", "at_ns", "after")
_IDENTIFYING_COLUMNS = (*USUAL_COLUMNS, "src_pa", "dst_pa")
ALL_COLUMNS = (
    *_IDENTIFYING_COLUMNS,
    *("delay_ns", "measured_start_ns", "measured_end_ns", "network", "packet_bytes", "priority", "offset_bytes"),
    *("issue_ns", "posted", "linked"),
    *("generate", "count", "gap_ns", "arrivals", "seed", "hot", "hot_share", "shift", "max_bytes", "factor"),
    *("node", "ranks", "algorithm", "channels", "root", "sizes", "calibrated"),
)
# These columns are ignored. Any other unknown column is an error, because it may be a misspelt column of data.
_NOTE_COLUMN = re.compile(r"(note|comment|remark|description)s?")
NUMERIC_COLUMNS = frozenset(
    {
        "nbytes",
        "at_ns",
        "delay_ns",
        "packet_bytes",
        "issue_ns",
        "priority",
        "offset_bytes",
        "measured_start_ns",
        "measured_end_ns",
        "gap_ns",
        "hot_share",
        "max_bytes",
        "count",
    }
)
_COUNTING_COLUMNS = ("nbytes", "max_bytes", "count")
_TWO_POINTS = re.compile(r"\.\d+\.")
_SEPARATORS = re.compile(r"\s+|[,;]+(?![^\[\]]{0,200}\])")  # but not a comma in a glob's brackets
_WHOLE_AS_FLOAT = re.compile(r"(?<!\S)(\d+)\.0(?!\S)")


def open_table(text: str, file: str) -> TextTable:
    no_header = f"found no header row; a workload has the columns {', '.join(USUAL_COLUMNS)}"
    return TextTable(text, file, _is_known, no_header)


def has_header(text: str) -> bool:
    """Tell whether a line near the top names at least two workload columns."""
    return find_header(first_lines(text), _is_known, least=2) is not None


def has_remarks(text: str) -> bool:
    """Tell whether a table has a title, a comment or a column of notes."""
    table = open_table(text, "")
    has_notes = any(_NOTE_COLUMN.fullmatch(_column_name(heading)) for heading in table.headings)
    rows = (cells for rows, _ in table.batches(BATCH_ROWS) for cells in rows if cells)
    return has_notes or any(map(any, table.title)) or ("#" in text and any(map(is_comment, rows)))


def read_table(text: str, file: str, problems: Problems, progress: Callable[[float], None] | None = None) -> Workload:
    """Read a workload from a table. A row with a mistake is reported to `problems` and left out.

    `progress` is called with the fraction of the text that has been read.
    """
    source = open_table(text, file)
    table = _RowReader(source, problems)
    for block in source.blocks():
        table.add(block)
        if progress:
            progress(source.fraction_read)
    if doubt := table.marks.doubt():
        problems.add(InputError(Problem(file, *doubt)))
    return Workload(Path(file).stem, table.reader.finish(), notes=notes_on_skipped_rows(source, table.skipped_lines))


class _RowReader:
    """A reader for the rows below a header. It normalises whole columns, and handles only unusual rows singly."""

    def __init__(self, source: TextTable, problems: Problems) -> None:
        self._header, self._delimiter = list(map(_column_name, source.headings)), source.delimiter
        self._file, self._problems = source.file, problems
        self._units = dict(map(key_and_unit, source.headings))
        self.marks = DecimalMarks(source.delimiter)
        self.skipped_lines = [line for line, cells in enumerate(source.title, start=1) if self._is_complete(cells)]
        # R writes NA for an empty cell, and pandas writes 1.0 for the id 1. Both are undone, unless such an id may
        # exist.
        self._has_id_na, self._has_dotted_ids = False, "generate" in self._header
        _check_header(self._header, Record((), source.file, source.header_line))
        self.reader = EntryReader(source.file, problems)
        self._layout = self.reader.builder.layout_number(tuple((key, 0) for key in self._header))

    def add(self, block: Block) -> None:
        if not len(lines := block.lines):
            return
        usual = np.ones(len(lines), dtype=np.bool_)
        columns: dict[str, Sequence[str]] = {}
        for cells in block.columns[len(self._header) :]:
            usual &= [not cell.strip() for cell in cells]
        named = list(zip(self._header, block.columns, strict=False))
        if "after" in self._header and (ids := dict(named).get("id")):
            self._has_id_na |= "NA" in map(str.strip, ids)
            self._has_dotted_ids |= "." in "".join(ids)
        for position, (key, cells) in enumerate(named):
            if position == 0 and "#" in "".join(cells):
                usual &= [not is_comment([cell]) for cell in cells]
            if key in NUMERIC_COLUMNS:
                self.marks.note(cells, key, key in _COUNTING_COLUMNS, lines, usual)
            if key in ALL_COLUMNS:
                columns[key] = self._normalise_column(cells, key, usual)
            elif not key and any(cells):
                usual &= [not cell or _is_row_number(cell, position) for cell in map(str.strip, cells)]
        layouts = np.full(len(lines), self._layout)
        self.reader.add_rows(columns, lines, layouts, usual, lambda row: self._record(block.row(row), int(lines[row])))

    def _normalise_column(self, cells: Sequence[str], key: str, usual: Flags) -> Sequence[str]:
        """Normalise the cells of a column, and clear `usual` for each row whose cell is ambiguous."""
        if not self._needs_normalising("|".join(set(cells) if key in WORD_KEYS else cells), key):
            return cells
        normalised: dict[str, str] = {}
        for cell in set(cells):
            with suppress(ValueError):
                normalised[cell] = self._normalise_cell(cell.strip(), key)
        usual &= [cell in normalised for cell in cells]
        return [normalised.get(cell, "") for cell in cells]

    def _needs_normalising(self, joined: str, key: str) -> bool:
        if any(mark in joined for mark in " ',;") or not is_printable(joined) or self._units[key] or "NA" in joined:
            return True
        if key == "after" and not self._has_dotted_ids and ".0" in joined:
            return True
        if key in NUMERIC_COLUMNS and "." in joined:
            return self._delimiter == ";" or key in _COUNTING_COLUMNS or bool(_TWO_POINTS.search(joined))
        return key == "type" and joined != joined.lower()

    def _normalise_cell(self, cell: str, key: str) -> str:
        """Normalise one cell. Raises ValueError if the cell is ambiguous."""
        if cell.startswith("'") and (FORMULA_START.match(cell) or COMMENT_START.match(cell)):
            cell = cell[1:]
        if cell == "NA" and (key in NUMERIC_COLUMNS or key == "sizes" or (key == "after" and not self._has_id_na)):
            return ""
        if key in ("after", "ranks"):
            names = " ".join(filter(None, _SEPARATORS.split(cell)))
            return names if key == "ranks" or self._has_dotted_ids else _WHOLE_AS_FLOAT.sub(r"\1", names)
        if key in NUMERIC_COLUMNS:
            return self.marks.quantity(cell, key, key in _COUNTING_COLUMNS, self._units[key])
        return cell.lower() if key == "type" else cell

    def _is_complete(self, cells: list[str]) -> bool:
        """Tell whether a title row or a comment looks like a transaction: it has a size, or is a barrier."""
        given = {key: cell.strip('#" ').lower() for key, cell in zip(self._header, cells, strict=False)}
        return len(given) > 1 and (given.get("nbytes", "")[:1].isdigit() or given.get("type") == "barrier")

    def _record(self, cells: list[str], line: int) -> Record | None:
        """Convert one row to a record. Return None if the row is not an entry."""
        if not _holds_an_entry(cells, self._header):
            self.skipped_lines += [line] if self._is_complete(cells) else []
            return None
        record = Record((), self._file, line)
        if cause := _why_no_transaction(cells, self._header):
            self._problems.add(record.error("", cause))
            return None
        for position, (padded, key) in enumerate(zip_longest(cells, self._header, fillvalue="")):
            if not (cell := padded.strip()) or (key not in ALL_COLUMNS if key else _is_row_number(cell, position)):
                continue
            if not key:
                self._problems.add(
                    record.error(
                        "",
                        f"{quoted(cell)} is in column {position + 1}, which has no heading; add one or remove the cell",
                    )
                )
                continue
            try:
                if normalised := self._normalise_cell(cell, key):
                    record[key] = normalised.split() if key in ("after", "ranks") else normalised
            except ValueError as error:
                self._problems.add(record.error(key, str(error)))
                record[key] = "1"  # so that the cell is not also reported as missing
        return record


def key_and_unit(heading: str) -> tuple[str, str]:
    """Return a heading's key, and the unit that it gives to bare numbers, as in `at (us)` or `nbytes [KiB]`."""
    if (plain := plain_heading(heading)) not in ALL_COLUMNS:
        stem, unit = stem_and_unit(heading)
        if measure_of(unit) == "time" and (key := f"{stem}_ns") in NUMERIC_COLUMNS:
            return key, unit
        if measure_of(unit) == "size" and stem.endswith("bytes") and stem in NUMERIC_COLUMNS:
            return stem, unit
    return plain, ""


def _column_name(heading: str) -> str:
    return key_and_unit(heading)[0]


def _is_known(heading: str) -> bool:
    return _column_name(heading) in _IDENTIFYING_COLUMNS


def _is_row_number(cell: str, position: int) -> bool:
    """Tell whether a cell without a heading is a row number, as pandas and R write in the first column."""
    return position == 0 and cell.isdigit()


def _why_no_transaction(cells: list[str], header: list[str]) -> str | None:
    given = {key: cell.strip() for key, cell in zip(header, cells, strict=False) if re.search(r"\w", cell)}
    numbers = [cell for key, cell in given.items() if key in NUMERIC_COLUMNS]
    words = [cell for key, cell in given.items() if key not in NUMERIC_COLUMNS and not (cell.isdigit() and not key)]
    if cause := why_no_row(numbers, words, "4 KiB"):
        return cause
    if numbers and not words and not given.keys() & {"id", "src", "dst"}:
        return "this row has only numbers, like a row of totals; remove it, or give it a src and a dst"
    return None


def _holds_an_entry(cells: list[str], header: list[str]) -> bool:
    # Concatenated files repeat the header. A repeat may lack columns that a later save added to the first header.
    if not any(map(str.strip, cells)) or (cells[1:] and list(map(_column_name, cells)) == header[: len(cells)]):
        return False
    return not is_comment(cells) or bool(_NOTE_COLUMN.fullmatch(header[0]) and any(map(str.strip, cells[1:])))


def _check_header(header: list[str], location: Record) -> None:
    problems = Problems()
    for position, name in enumerate(header):
        if not name or _NOTE_COLUMN.fullmatch(name):
            continue
        if name not in ALL_COLUMNS:
            hint = suggestion(name, ALL_COLUMNS)
            problems.add(location.error(name, f"unknown column (put free text in a column called note){hint}"))
        elif name in header[:position]:
            problems.add(location.error(name, "repeated column; remove or rename one"))
    problems.raise_if_any()
