"""Reading the rows of a CSV-like table, as people and spreadsheets save it. Workloads and measurements use this."""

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
# A spreadsheet evaluates a cell that starts with one of these characters, unless an apostrophe comes first.
FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
# The start of a comment, or of a row that is commented out. An id such as #1 and a spreadsheet's error value such as
# #N/A do not match.
COMMENT_START = re.compile(r"'*#(?!\d|N/A|[A-Z/0]+[!?])")
_DELIMITERS = ",;\t|"
_MAX_HEADER_LINE = 100
_MAX_HEADING_LENGTH = 50
_MAX_LINES_LISTED = 5
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_UNIT_IN_HEADING = re.compile(r"[\s\"#]*(\w[\w ]*?)[\s_]*(?:[(\[](?:in )?(\w+)[)\]]|(?: in |[ _/] ?)(\w+))[\s\"]*")
_SUMMARY_LABEL = re.compile(
    r"\W*(?:(?:grand|sub)\W?)?(?:totals?|sum|average|avg|mean|min|max|count)\b.*", re.IGNORECASE
)
_TIME_WORDS = {f"{word}second": f"{word[:1]}s" for word in ("pico", "nano", "milli", "")} | {"microsecond": "us"}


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
        # A StringIO would use four bytes per character.
        content = text.encode()
        self._source, self._size = io.BytesIO(content), len(content)
        self._stream = io.TextIOWrapper(self._source, encoding="utf-8", newline="")
        # The added empty line becomes the last row, unless an unclosed quote has consumed the rest of the file.
        lines = chain(islice(self._stream, self._title_lines, None), ["\n"])
        self._reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=False)
        self.headings = self._read_rows(1)[0][0]

    @property
    def fraction_read(self) -> float:
        return self._source.tell() / self._size

    def batches(self, size: int) -> Iterator[tuple[list[list[str]], Ints]]:
        """Yield the rows below the header, and the line on which each row starts. The last row is always empty."""
        last_row, last_start = self.headings, self.header_line
        while (batch := self._read_rows(size))[0]:
            yield batch
            last_row, last_start = batch[0][-1], int(batch[1][-1])
        if last_row:
            raise InputError(
                Problem(self.file, last_start, "", 'a quote (") opens in this row and never closes; close or remove it')
            )

    def _read_rows(self, limit: int) -> tuple[list[list[str]], Ints]:
        reader, lines_before = self._reader, self._reader.line_num
        try:
            rows = list(islice(reader, limit))
        except csv.Error as error:
            line = self._title_lines + reader.line_num
            raise InputError(Problem(self.file, line, "", f"not valid CSV: {error}")) from None
        heights = np.ones(len(rows), dtype=np.int64)
        if reader.line_num - lines_before > len(rows):  # some quoted cell holds a line end
            heights[:] = [len(lines_of(",".join(cells) + ",")) for cells in rows]
        return rows, np.cumsum(heights) - heights + lines_before + self.header_line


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
