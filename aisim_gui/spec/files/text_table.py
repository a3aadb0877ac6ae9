"""Reading the rows of a CSV-like table, as people and spreadsheets save it. Workloads and measurements use this."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, starmap, zip_longest
from typing import Any, NamedTuple

import numpy as np

from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.spec.core.units import UNITS, counted
from aisim_gui.spec.files.text import LINE_END, with_plain_line_ends

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
# A spreadsheet evaluates a cell that starts with one of these characters, unless an apostrophe comes first.
FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
# The start of a comment, or of a row that is commented out. An id such as #1 and a spreadsheet's error value such as
# #N/A do not match.
COMMENT_START = re.compile(r"'*#(?!\d|N/A|[A-Z/0]+[!?])")
_DELIMITERS = ",;\t|"
_MAX_HEADER_LINE = 100
_MAX_HEADING_LENGTH = 50
_MAX_LINES_LISTED = 5
_BLOCK_ROWS, PIECE_LENGTH = 4096, 60_000  # the cells of a piece fit in the processor's cache
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_UNIT_IN_HEADING = re.compile(r"[\s\"#]*(\w[\w ]*?)[\s_]*(?:[(\[](?:in )?(\w+)[)\]]|(?: in |[ _/] ?)(\w+))[\s\"]*")
_SUMMARY_LABEL = re.compile(
    r"\W*(?:(?:grand|sub)\W?)?(?:totals?|sum|average|avg|mean|min|max|count)\b.*", re.IGNORECASE
)
_TIME_WORDS = {f"{word}second": f"{word[:1]}s" for word in ("pico", "nano", "milli", "")} | {"microsecond": "us"}


class Block(NamedTuple):
    """Rows of a table, without its empty lines. `columns` pads the short rows, and `row` gives one as written."""

    columns: Sequence[Sequence[str]]
    lines: Ints
    row: Callable[[int], list[str]]


class _Pieces:
    """The text from `position` on, in pieces of whole lines. One stream over it would copy it all."""

    def __init__(self, text: str, position: int) -> None:
        self.text, self.position = text, position

    def __iter__(self) -> Iterator[str]:
        while (start := self.position) < len(self.text):
            line_end = LINE_END.search(self.text, start + PIECE_LENGTH)
            self.position = line_end.end() if line_end else len(self.text)
            yield self.text[start : self.position]


class TextTable:
    """A table that is read in batches of rows.

    The header is the first line with two headings that pass `is_known`, or else the first line with one. The lines
    above the header are the title. `no_header` is the message for a table without a header.
    """

    def __init__(self, text: str, file: str, is_known: Callable[[str], bool], no_header: str) -> None:
        self.file = file
        top = first_lines(text)
        if not (header := find_header(top, is_known, least=2) or find_header(top, is_known, least=1)):
            raise InputError(Problem(file, 1, "", no_header if text.strip() else "the file is empty"))
        self._title_lines, self.delimiter = header
        self.header_line = self._title_lines + 1
        self.title = [line.strip().split(self.delimiter) for line in top[: self._title_lines]]
        self._pieces = _Pieces(text, sum(map(len, top[: self._title_lines])))
        self._body_start = sum(map(len, top[: self.header_line]))
        # The added empty line becomes the last row, unless an unclosed quote has consumed the rest of the file.
        lines = chain.from_iterable(io.StringIO(piece, newline="") for piece in self._pieces)
        self._reader = self._reader_of(chain(lines, ["\n"]))
        self.headings = self._read_rows(self._reader, self.header_line, 1)[0][0]

    @property
    def fraction_read(self) -> float:
        return self._pieces.position / len(self._pieces.text)

    def batches(self, size: int) -> Iterator[tuple[list[list[str]], Ints]]:
        """Yield the rows below the header, and the line on which each row starts. The last row is always empty."""
        last_row, last_start = self.headings, self.header_line
        while (batch := self._read_rows(self._reader, self.header_line, size))[0]:
            yield batch
            last_row, last_start = batch[0][-1], int(batch[1][-1])
        if last_row:
            raise InputError(
                Problem(self.file, last_start, "", 'a quote (") opens in this row and never closes; close or remove it')
            )

    def blocks(self) -> Iterator[Block]:
        """Yield the rows of `batches` as columns. Lines that need no parsing are split, which is faster."""
        if self._reader.line_num > 1 or self._pieces.text.find('"', self._body_start) >= 0:
            yield from starmap(_block_of, self.batches(_BLOCK_ROWS))
            return
        self._pieces.position, line = self._body_start, self.header_line + 1
        for piece in map(with_plain_line_ends, self._pieces):
            lines = piece.removesuffix("\n")
            count = lines.count("\n") + 1
            if columns := self._split_evenly(lines, count):
                yield Block(columns, np.arange(line, line + count), partial(_row_of, columns))
            else:
                yield _block_of(*self._read_rows(self._reader_of(lines.split("\n")), line, count))
            line += count

    def _split_evenly(self, lines: str, count: int) -> list[list[str]] | None:
        """Split lines that have no quotes. Return None unless each has a cell for every heading, and no indent."""
        delimiter, stride = self.delimiter, len(self.headings) + 1
        marked = lines.replace("\n", f"{delimiter}\n{delimiter}")  # each line end becomes a cell
        if len(lines) > csv.field_size_limit() or (" " in lines and f"{delimiter} " in delimiter + marked):
            return None
        cells = marked.split(delimiter)
        if len(cells) + 1 != count * stride or cells[stride - 1 :: stride].count("\n") + 1 != count:
            return None
        return [cells[column::stride] for column in range(stride - 1)]

    def _reader_of(self, lines: Iterable[str]) -> Any:
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=False)

    def _read_rows(self, reader: Any, first_line: int, limit: int) -> tuple[list[list[str]], Ints]:
        """Read rows from a reader that began at `first_line`."""
        lines_before = reader.line_num
        try:
            rows = list(islice(reader, limit))
        except csv.Error as error:
            line = first_line + reader.line_num - 1
            raise InputError(Problem(self.file, line, "", f"not valid CSV: {error}")) from None
        heights = np.ones(len(rows), dtype=np.int64)
        if reader.line_num - lines_before > len(rows):  # some quoted cell holds a line end
            heights[:] = [len(lines_of(",".join(cells) + ",")) for cells in rows]
        return rows, np.cumsum(heights) - heights + lines_before + first_line


def _block_of(rows: list[list[str]], lines: Ints) -> Block:
    if not all(rows):
        lines, rows = lines[list(map(bool, rows))], list(filter(None, rows))
    return Block(list(zip_longest(*rows, fillvalue="")), lines, rows.__getitem__)


def _row_of(columns: list[list[str]], row: int) -> list[str]:
    return [cells[row] for cells in columns]


def lines_of(text: str) -> list[str]:
    """Split text into lines, with their line ends, in the way that a table's line numbers count them."""
    return _LINE.findall(text)


def first_lines(text: str) -> list[str]:
    return [line[0] for line in islice(_LINE.finditer(text), _MAX_HEADER_LINE)]


def find_header(lines: Sequence[str], is_known: Callable[[str], bool], least: int) -> tuple[int, str] | None:
    """Return the index and delimiter of the first line that has at least `least` known headings.

    A comment counts only if no other line fits. NumPy writes its header as a comment, but people also list the columns
    in a comment above the real header.
    """
    for index, line in sorted(enumerate(lines), key=lambda each: each[1].lstrip().startswith("#")):
        for delimiter in filter(line.__contains__, _DELIMITERS):
            if sum(map(is_known, set(line.split(delimiter)))) >= least:
                return index, delimiter
    return None


def plain_heading(heading: str) -> str:
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def stem_and_unit(heading: str) -> tuple[str, str]:
    """Split a heading such as `at (us)` or `nbytes [KiB]`. The unit is empty if the heading gives none."""
    parts = _UNIT_IN_HEADING.fullmatch(heading) if len(heading) < _MAX_HEADING_LENGTH else None
    if parts and (unit := _unit_named(parts[2] or parts[3])):
        return plain_heading(parts[1]), unit
    return plain_heading(heading), ""


def measure_of(unit: str) -> str:
    return UNITS[unit][0] if unit else ""


def is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("#") and bool(COMMENT_START.match(cells[0]))


def why_no_row(numbers: Sequence[str], words: Sequence[str], example: str) -> str | None:
    """Return an error message if a row holds units or totals, as spreadsheets often add, and is not data.

    `numbers` are the cells in the row's numeric columns, and `words` are its other cells.
    """
    if numbers and all(map(_is_a_unit, numbers)):
        return f"this row holds units; remove it, and give any unit in the heading or the cell, as in {example}"
    if numbers and len(words) == 1 and _SUMMARY_LABEL.fullmatch(words[0]):
        return f"{quoted(words[0])} marks a row of totals; remove it, or start it with #"
    return None


def notes_on_skipped_rows(table: TextTable, lines: Sequence[int]) -> tuple[str, ...]:
    """Describe the complete rows that were skipped, because a user may expect them to be read."""
    notes = []
    for skipped, cause in (
        ([line for line in lines if line < table.header_line], "as a title; to use a row, move it below the headings"),
        (
            [line for line in lines if line > table.header_line],
            "as a comment; to use a row, remove its #",
        ),
    ):
        if skipped:
            named = ", ".join(map(str, skipped[:_MAX_LINES_LISTED])) + ", …" * (len(skipped) > _MAX_LINES_LISTED)
            rows = (
                f"{counted(len(skipped), 'complete row')} (lines {named}) are" if skipped[1:] else "a complete row is"
            )
            notes.append(str(Problem(table.file, skipped[0], "", f"{rows} skipped {cause}")))
    return tuple(notes)


def _is_a_unit(cell: str) -> bool:
    word = cell.strip("()[]<> ").removeprefix("in ").lower()
    return word.isalpha() and (word.removesuffix("s").endswith(("second", "byte")) or word in map(str.lower, UNITS))


def _unit_named(word: str) -> str:
    """Return the unit that a word names, if any.

    A time unit may be spelt out or in capitals. Case matters in other units: Mb is not MB.
    """
    time = _TIME_WORDS.get(word.lower().removesuffix("s"), word.lower())
    return word if word in UNITS else time if time in UNITS and measure_of(time) == "time" else ""
