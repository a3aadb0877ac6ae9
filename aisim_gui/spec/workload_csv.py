"""Reading a workload from a table, as people and spreadsheets save one."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest

import numpy as np

from aisim_gui.spec.columns import Flags, Ints
from aisim_gui.spec.decimal_marks import DecimalMarks
from aisim_gui.spec.entries import Entries
from aisim_gui.spec.entry_reader import BATCH_ROWS, EntryReader
from aisim_gui.spec.errors import InputError, Problem, Problems, quoted, suggestion
from aisim_gui.spec.record import Record
from aisim_gui.spec.units import UNITS

USUAL_COLUMNS = ("id", "type", "src", "dst", "nbytes", "at_ns", "after")
_COLUMNS = (*USUAL_COLUMNS, "src_pa", "dst_pa")
ALL_COLUMNS = (
    *_COLUMNS,
    *("delay_ns", "measured_start_ns", "measured_end_ns", "network", "packet_bytes"),
    *("generate", "count", "gap_ns", "arrivals", "seed", "hot", "hot_share", "shift", "max_bytes", "factor"),
    *("node", "ranks", "algorithm", "channels", "root", "calibrated"),
)
# Passed over. Any other unknown column may be a misspelt one, whose figures must not be dropped unseen.
_REMARK_COLUMN = re.compile(r"(note|comment|remark|description)s?")
_NUMERIC_COLUMNS = frozenset(
    {
        "nbytes",
        "at_ns",
        "delay_ns",
        "packet_bytes",
        "measured_start_ns",
        "measured_end_ns",
        "gap_ns",
        "hot_share",
        "max_bytes",
        "count",
    }
)
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
# A row that starts like this is a comment, or has been commented out. An id such as #1 is neither, nor is a
# spreadsheet's error value.
COMMENT_START = re.compile(r"'*#(?!\d|N/A|[A-Z/0]+[!?])")
_COUNTING_COLUMNS = ("nbytes", "max_bytes", "count")
_TWO_POINTS = re.compile(r"\.\d+\.")
_SEPARATORS = re.compile(r"\s+|[,;]+(?![^\[\]]{0,200}\])")  # but not a comma in a glob's brackets
_UNIT_IN_HEADING = re.compile(r"\s*(\w[\w ]*?)[\s_]*(?:[(\[](?:in )?(\w+)[)\]]|[ _](\w+))\s*")
_WHOLE_AS_FLOAT = re.compile(r"(?<!\S)(\d+)\.0(?!\S)")
_SUMMARY_LABEL = re.compile(
    r"\W*(?:(?:grand|sub)\W?)?(?:totals?|sum|average|avg|mean|min|max|count)\b.*", re.IGNORECASE
)
_HEADER_WITHIN_LINES = 100


def read_table(
    content: bytes, file: str, problems: Problems, progress: Callable[[float], None] | None = None
) -> Entries:
    """Mistakes in rows go to `problems`, and those rows are left out. `progress` is told the fraction read."""
    try:
        content.decode("utf-8")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(Problem(file, line, "", "is not UTF-8 text; save it as 'CSV UTF-8'")) from None
    stream = io.TextIOWrapper(source := io.BytesIO(content), encoding="utf-8-sig", newline="")
    top = list(islice(stream, _HEADER_WITHIN_LINES))
    title_lines, delimiter = _header(top, file)
    # The added empty line is a row of its own, unless an open quote has swallowed it with the rest of the file.
    lines = chain(top[title_lines:], stream, ["\n"])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=False)
    try:
        last_row, last_start = next(reader), title_lines + 1
        table = _Table(Record((), file, last_start), last_row, delimiter, problems)
        while True:
            ends = [reader.line_num]
            rows = []
            for cells in islice(reader, BATCH_ROWS):
                rows.append(cells)
                ends.append(reader.line_num)
            if not rows:
                break
            starts = np.array(ends[:-1]) + (title_lines + 1)
            table.add(rows, starts)
            last_row, last_start = rows[-1], int(starts[-1])
            if progress:
                progress(source.tell() / len(content))
    except csv.Error as error:
        raise InputError(Problem(file, title_lines + reader.line_num, "", f"not valid CSV: {error}")) from None
    if last_row:
        raise InputError(Problem(file, last_start, "", 'a quote (") opens in this row and never closes'))
    if doubt := table.marks.doubt():
        problems.add(InputError(Problem(file, *doubt)))
    return table.reader.finish()


class _Table:
    """The rows under a header. They are tidied a column at a time, and one by one only if they are unusual."""

    def __init__(self, place: Record, headings: list[str], delimiter: str, problems: Problems) -> None:
        self._header, self._delimiter = list(map(_column_name, headings)), delimiter
        self._file, self._problems = place.file, problems
        self._units = dict(map(_key_and_unit, headings))
        self.marks = DecimalMarks(delimiter)
        # R writes NA in an empty cell, and pandas 1.0 for the id 1. Both are taken so, unless an id may be meant.
        self._has_id_na, self._has_dotted_ids = False, "generate" in self._header
        _check_header(self._header, place)
        self.reader = EntryReader(place.file, problems)
        self._layout = self.reader.builder.layout_number(tuple((key, 0) for key in self._header))

    def add(self, rows: list[list[str]], lines: Ints) -> None:
        if not all(rows):
            lines, rows = lines[list(map(bool, rows))], list(filter(None, rows))
        if not rows:
            return
        usual = np.ones(len(rows), dtype=np.bool_)
        columns: dict[str, Sequence[str]] = {}
        width = len(self._header)
        if max(map(len, rows)) > width:
            usual &= [not "".join(cells[width:]).strip() for cells in rows]
        if "id" in self._header and "after" in self._header:
            at = self._header.index("id")
            ids = [cells[at].strip() for cells in rows if len(cells) > at]
            self._has_id_na |= "NA" in ids
            self._has_dotted_ids |= "." in "".join(ids)
        transposed: Iterator[tuple[str, ...]] = zip_longest(*rows, fillvalue="")
        for position, (key, cells) in enumerate(zip(self._header, transposed, strict=False)):
            if position == 0 and "#" in "".join(cells):
                usual &= [not (cell.startswith("#") and COMMENT_START.match(cell)) for cell in cells]
            if key in _NUMERIC_COLUMNS:
                self.marks.note(cells, key, lines, usual)
            if key in ALL_COLUMNS:
                columns[key] = self._tidied(cells, key, usual)
            elif not key and any(cells):
                usual &= [not cell or _is_row_number(cell, position) for cell in map(str.strip, cells)]
        layouts = np.full(len(rows), self._layout)
        self.reader.add_rows(columns, lines, layouts, usual, lambda row: self._record(rows[row], int(lines[row])))

    def _tidied(self, cells: Sequence[str], key: str, usual: Flags) -> Sequence[str]:
        """Clears `usual` where a cell is ambiguous."""
        if not self._needs_tidying("".join(cells) if key not in _NUMERIC_COLUMNS else "|".join(cells), key):
            return cells
        tidy: dict[str, str] = {}
        for cell in set(cells):
            with suppress(ValueError):
                tidy[cell] = self._cell(cell.strip(), key)
        usual &= [cell in tidy for cell in cells]
        return [tidy.get(cell, "") for cell in cells]

    def _needs_tidying(self, joined: str, key: str) -> bool:
        if any(mark in joined for mark in " ',;") or not joined.isprintable() or self._units[key] or "NA" in joined:
            return True
        if key == "after" and not self._has_dotted_ids and ".0" in joined:
            return True
        if key in _NUMERIC_COLUMNS and "." in joined:
            return self._delimiter == ";" or key in _COUNTING_COLUMNS or bool(_TWO_POINTS.search(joined))
        return key == "type" and joined != joined.lower()

    def _cell(self, cell: str, key: str) -> str:
        """Raises ValueError if it is ambiguous."""
        if cell.startswith("'") and (FORMULA_START.match(cell) or COMMENT_START.match(cell)):
            cell = cell[1:]
        if cell == "NA" and (key in _NUMERIC_COLUMNS or (key == "after" and not self._has_id_na)):
            return ""
        if key in ("after", "ranks"):
            names = " ".join(filter(None, _SEPARATORS.split(cell)))
            return names if key == "ranks" or self._has_dotted_ids else _WHOLE_AS_FLOAT.sub(r"\1", names)
        if key in _NUMERIC_COLUMNS:
            cell += f" {unit}" if (unit := self._units[key]) and cell[-1:].isdigit() else ""
            return self.marks.with_point(cell, is_count=key in _COUNTING_COLUMNS)
        return cell.lower() if key == "type" else cell

    def _record(self, cells: list[str], line: int) -> Record | None:
        """None for a row that is no entry."""
        if not _holds_an_entry(cells, self._header):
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
                    record.error("", f"{quoted(cell)} is in column {position + 1}, which has no heading")
                )
                continue
            try:
                if tidy := self._cell(cell, key):
                    record[key] = tidy.split() if key in ("after", "ranks") else tidy
            except ValueError as error:
                self._problems.add(record.error(key, str(error)))
                record[key] = "1"  # so that the cell is not blamed a second time, as missing
        return record


def _column_name(cell: str) -> str:
    return _key_and_unit(cell)[0]


def _key_and_unit(heading: str) -> tuple[str, str]:
    """A heading may give the unit of its bare numbers, as `at (us)` and `nbytes [KiB]` do."""

    def plain(text: str) -> str:
        return re.sub(r"[\W_]+", "_", text.lower()).strip("_")

    if len(heading) < 50 and plain(heading) not in ALL_COLUMNS and (parts := _UNIT_IN_HEADING.fullmatch(heading)):
        stem, unit = plain(parts[1]), parts[2] or parts[3]
        measure = UNITS[unit][0] if unit in UNITS else ""
        if measure == "time" and f"{stem}_ns" in _NUMERIC_COLUMNS:
            return f"{stem}_ns", unit
        if measure == "size" and stem.endswith("bytes") and stem in _NUMERIC_COLUMNS:
            return stem, unit
    return plain(heading), ""


def _is_row_number(cell: str, position: int) -> bool:
    """As pandas and R write, in a first column with no heading."""
    return position == 0 and cell.isdigit()


def _why_no_transaction(cells: list[str], header: list[str]) -> str | None:
    """Spreadsheets often have a row of units under the headings, and one of totals at the foot."""
    given = {key: cell.strip() for key, cell in zip(header, cells, strict=False) if re.search(r"\w", cell)}
    figures = [cell for key, cell in given.items() if key in _NUMERIC_COLUMNS]
    if figures and all(_is_a_unit(cell) for cell in figures):
        return "this row holds units; remove it. Bare numbers are bytes and ns, and a cell may have a unit: 4 KiB"
    words = [cell for key, cell in given.items() if key not in _NUMERIC_COLUMNS and not (cell.isdigit() and not key)]
    if figures and len(words) == 1 and _SUMMARY_LABEL.fullmatch(words[0]):
        return f"{quoted(words[0])} marks a row of totals, which is no transaction; remove it, or start it with #"
    if figures and not words and not given.keys() & {"id", "src", "dst"}:
        return "this row has only figures, like a row of totals; remove it, or give it a src and a dst"
    return None


def _is_a_unit(cell: str) -> bool:
    word = cell.strip("()[]<> ").removeprefix("in ").lower()
    return word.isalpha() and (word.removesuffix("s").endswith(("second", "byte")) or word in map(str.lower, UNITS))


def _holds_an_entry(cells: list[str], header: list[str]) -> bool:
    if not any(map(str.strip, cells)) or list(map(_column_name, cells)) == header:
        return False
    is_comment = cells[0].startswith("#") and COMMENT_START.match(cells[0])
    return not is_comment or bool(_REMARK_COLUMN.fullmatch(header[0]) and any(map(str.strip, cells[1:])))


def _header(lines: list[str], file: str) -> tuple[int, str]:
    """The first line that names two of our columns, and its delimiter. Lines above it are a title."""
    for least in (2, 1):  # failing that, one with a single column of ours, so that the others can be named
        for index, line in enumerate(lines):
            for delimiter in filter(line.__contains__, ",;\t|"):
                if len({_column_name(cell) for cell in line.split(delimiter)}.intersection(_COLUMNS)) >= least:
                    return index, delimiter
    if not any(map(str.strip, lines)):
        raise InputError(Problem(file, 1, "", "the file is empty"))
    raise InputError(
        Problem(file, 1, "", f"found no header row; a workload has the columns {', '.join(USUAL_COLUMNS)}")
    )


def _check_header(header: list[str], place: Record) -> None:
    problems = Problems()
    for position, name in enumerate(header):
        if not name or _REMARK_COLUMN.fullmatch(name):
            continue
        if name not in ALL_COLUMNS:
            hint = suggestion(name, ALL_COLUMNS)
            problems.add(place.error(name, f"unknown column (free text goes in one called note){hint}"))
        elif name in header[:position]:
            problems.add(place.error(name, "repeated column"))
    problems.raise_if_any()
