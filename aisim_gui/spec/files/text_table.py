"""Rows of cells from a table, as people and spreadsheets save one. Workloads and measurements are both read so."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.spec.core.units import UNITS, counted

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
# A row that starts like this is a comment, or has been commented out. An id such as #1 is neither, nor is a
# spreadsheet's error value.
COMMENT_START = re.compile(r"'*#(?!\d|N/A|[A-Z/0]+[!?])")
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 100
_LONGEST_HEADING = 50
_LINES_NAMED = 5
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_UNIT_IN_HEADING = re.compile(r"[\s\"#]*(\w[\w ]*?)[\s_]*(?:[(\[](?:in )?(\w+)[)\]]|(?: in |[ _/] ?)(\w+))[\s\"]*")
_SUMMARY_LABEL = re.compile(
    r"\W*(?:(?:grand|sub)\W?)?(?:totals?|sum|average|avg|mean|min|max|count)\b.*", re.IGNORECASE
)
_TIME_WORDS = {f"{word}second": f"{word[:1]}s" for word in ("pico", "nano", "milli", "")} | {"microsecond": "us"}


class TextTable:
    """The header is the first line that has two headings which `is_known`. Lines above it are a title."""

    def __init__(self, text: str, file: str, is_known: Callable[[str], bool], no_header: str) -> None:
        self.file = file
        top = first_lines(text)
        if not (header := find_header(top, is_known, least=2) or find_header(top, is_known, least=1)):
            raise InputError(Problem(file, 1, "", no_header if text.strip() else "the file is empty"))
        self._title_lines, self.delimiter = header
        self.header_line = self._title_lines + 1
        self.title = [line.strip().split(self.delimiter) for line in top[: self._title_lines]]
        # A StringIO would hold four bytes for each character.
        content = text.encode()
        self._source, self._size = io.BytesIO(content), len(content)
        self._stream = io.TextIOWrapper(self._source, encoding="utf-8", newline="")
        # The added empty line is a row of its own, unless an open quote has swallowed it with the rest of the file.
        lines = chain(islice(self._stream, self._title_lines, None), ["\n"])
        self._reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=False)
        self.headings = self._rows(1)[0][0]

    @property
    def fraction_read(self) -> float:
        return self._source.tell() / self._size

    def batches(self, size: int) -> Iterator[tuple[list[list[str]], Ints]]:
        """Yield the rows under the header, and the line on which each starts. The last row is an empty one."""
        last_row, last_start = self.headings, self.header_line
        while (batch := self._rows(size))[0]:
            yield batch
            last_row, last_start = batch[0][-1], int(batch[1][-1])
        if last_row:
            raise InputError(Problem(self.file, last_start, "", 'a quote (") opens in this row and never closes'))

    def _rows(self, most: int) -> tuple[list[list[str]], Ints]:
        reader, rows, ends = self._reader, [], [self._reader.line_num]
        try:
            for cells in islice(reader, most):
                rows.append(cells)
                ends.append(reader.line_num)
        except csv.Error as error:
            line = self._title_lines + reader.line_num
            raise InputError(Problem(self.file, line, "", f"not valid CSV: {error}")) from None
        return rows, np.array(ends[:-1], dtype=np.int64) + self.header_line


def lines_of(text: str) -> list[str]:
    """Split text into the lines that a table's line numbers count, with their ends."""
    return _LINE.findall(text)


def first_lines(text: str) -> list[str]:
    return [line[0] for line in islice(_LINE.finditer(text), _HEADER_WITHIN_LINES)]


def find_header(lines: Sequence[str], is_known: Callable[[str], bool], least: int) -> tuple[int, str] | None:
    """Find the first line with `least` known headings, and its delimiter.

    A comment counts only if no other line fits: numpy writes its header as one, but so do people list the columns.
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
    parts = _UNIT_IN_HEADING.fullmatch(heading) if len(heading) < _LONGEST_HEADING else None
    if parts and (unit := _unit_named(parts[2] or parts[3])):
        return plain_heading(parts[1]), unit
    return plain_heading(heading), ""


def measure_of(unit: str) -> str:
    return UNITS[unit][0] if unit else ""


def is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("#") and bool(COMMENT_START.match(cells[0]))


def why_no_row(figures: Sequence[str], words: Sequence[str], example: str) -> str | None:
    """Spreadsheets often have a row of units under the headings, and one of totals at the foot."""
    if figures and all(map(_is_a_unit, figures)):
        return f"this row holds units; remove it, and give any unit in the heading or the cell, as in {example}"
    if figures and len(words) == 1 and _SUMMARY_LABEL.fullmatch(words[0]):
        return f"{quoted(words[0])} marks a row of totals; remove it, or start it with #"
    return None


def notes_on_skipped_rows(table: TextTable, lines: Sequence[int]) -> tuple[str, ...]:
    """Say which complete rows were passed over, since a user may expect them to count."""
    notes = []
    for skipped, cause in (
        ([line for line in lines if line < table.header_line], "as a title; a row belongs below the headings"),
        (
            [line for line in lines if line > table.header_line],
            "as a comment; to use a row, remove its #",
        ),
    ):
        if skipped:
            named = ", ".join(map(str, skipped[:_LINES_NAMED])) + ", …" * (len(skipped) > _LINES_NAMED)
            rows = (
                f"{counted(len(skipped), 'complete row')} (lines {named}) are" if skipped[1:] else "a complete row is"
            )
            notes.append(str(Problem(table.file, skipped[0], "", f"{rows} passed over {cause}")))
    return tuple(notes)


def _is_a_unit(cell: str) -> bool:
    word = cell.strip("()[]<> ").removeprefix("in ").lower()
    return word.isalpha() and (word.removesuffix("s").endswith(("second", "byte")) or word in map(str.lower, UNITS))


def _unit_named(word: str) -> str:
    """A time may be spelt out, or in capitals. Case matters in other units: Mb is not MB."""
    time = _TIME_WORDS.get(word.lower().removesuffix("s"), word.lower())
    return word if word in UNITS else time if time in UNITS and measure_of(time) == "time" else ""
