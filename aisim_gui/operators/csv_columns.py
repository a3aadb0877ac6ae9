"""The columns of a CSV file of measurements, as people and spreadsheets save one."""

import csv
import io
import re
from pathlib import Path

import numpy as np

from aisim_gui.operators.columns import MAX_ROWS, Columns
from aisim_gui.spec.columns import Floats, Ints
from aisim_gui.spec.documents import read_bytes
from aisim_gui.spec.errors import InputError, Problem, quoted
from aisim_gui.spec.text_table import COMMENT_START
from aisim_gui.spec.units import in_unit

_TIME_HEADING = re.compile(r"latency|_us\b", re.IGNORECASE)
_SAME_AS = {"latency_ms": "latency", "power_w": "power"}
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. '\u00a0\u202f])\d{3}(\1\d{3})*")
_GROUPED_DECIMAL = re.compile(_GROUPED.pattern + r"(?!\1)[.,]\d+")


class CsvColumns(Columns):
    """The header is the first line that names a time. Blank rows, and those that start with #, are passed over."""

    def __init__(self, path: Path) -> None:
        self._path, content = path, read_bytes(path)
        try:
            lines = io.StringIO(content.decode("utf-8-sig"), newline="").readlines()
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise InputError(Problem(str(path), line, "", "is not UTF-8 text; save it as 'CSV UTF-8'")) from None
        top = next((at for at, line in enumerate(lines) if _is_header(line)), None)
        if top is None:
            raise InputError(Problem(str(path), 1, "", "has no header with a latency column"))
        self._header_line, self._delimiter = top + 1, max(",;\t|", key=lines[top].count)
        reader = csv.reader(lines[top:], delimiter=self._delimiter, skipinitialspace=True)
        try:
            rows = [(top + reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise InputError(Problem(str(path), top + reader.line_num, "", f"is not valid CSV: {error}")) from None
        (_, header), *rows = [(line, row) for line, row in rows if any(row) and not COMMENT_START.match(row[0])]
        names = (re.sub(r"\W+", "_", name.lower()).strip("_") for name in header)
        self._names, self._rows = (
            [_SAME_AS.get(name, name) for name in names],
            [row for row in rows if row[1] != header],
        )
        self.rows = len(self._rows)
        if not self.rows:
            raise self.error("", "has a header, but no rows")
        if self.rows > MAX_ROWS:
            raise self.error("", f"has {self.rows:,} rows, past the limit of {MAX_ROWS:,}")
        for number, (_, row) in enumerate(self._rows):
            if any(row[len(header) :]):
                raise self.error("", f"has more cells than the header's {len(header)}; write 0.5 and not 0,5", number)

    def words(self, name: str) -> tuple[list[str], Ints]:
        texts, codes = np.unique([cell.lower() for cell in self._cells(name)], return_inverse=True)
        return texts.tolist(), codes

    def error(self, key: str, cause: str, row: int | None = None) -> InputError:
        return InputError(
            Problem(str(self._path), self._header_line if row is None else self._rows[row][0], key, cause)
        )

    def _floats(self, name: str, whole: bool) -> Floats:
        values = np.full(self.rows, np.nan)
        for row, cell in enumerate(self._cells(name)):
            if grouped := whole and _GROUPED.fullmatch(cell):
                if grouped[1] in ".," and cell.endswith("000") and not grouped[2]:
                    raise self.error(name, f"{quoted(cell)} may be units or thousands; write it without the mark", row)
                cell = cell.replace(grouped[1], "")
            elif grouped := _GROUPED_DECIMAL.fullmatch(cell):
                cell = cell.replace(grouped[1], "")
            try:
                values[row] = _number(cell.replace(",", ".") or "nan", "" if whole else _unit_of(name))
            except ValueError as error:
                raise self.error(name, str(error), row) from None
        return values

    def _cells(self, name: str) -> list[str]:
        self._require(name)
        column = self._names.index(name)
        return [row[column] if column < len(row) else "" for _, row in self._rows]


def _unit_of(column: str) -> str:
    return "us" if column.endswith("_us") else {"latency": "ms", "power": "W"}.get(column, "")


def _number(cell: str, unit: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return float(in_unit(cell, unit))


def _is_header(line: str) -> bool:
    is_split = any(mark in line for mark in ",;\t|")
    return is_split and not line.lstrip().startswith("#") and bool(_TIME_HEADING.search(line))
