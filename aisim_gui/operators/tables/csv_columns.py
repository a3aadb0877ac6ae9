"""The reader for CSV files of measurements, as people and spreadsheets write them."""

from pathlib import Path

import numpy as np

from aisim_gui.operators.tables.columns import MAX_ROWS, TableColumns
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.units import in_unit
from aisim_gui.spec.files.decimal_marks import DecimalMarks
from aisim_gui.spec.files.documents import read_text
from aisim_gui.spec.files.text_table import (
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

# Every table has at least one of these size columns, so they help to recognise the header.
_SIZE_COLUMNS = ("m", "n", "k", "batch_size", "num_gpus", "num_tokens", "num_token")
_EMPTY_CELLS = ("", "na", "nan")  # as R and numpy write a missing value
_BATCH_ROWS = 4096


def has_measurement_header(text: str) -> bool:
    return find_header(first_lines(text), _is_known, least=2) is not None


class CsvColumns(TableColumns):
    """The columns of a CSV file. Titles, empty rows and comments are skipped. A heading may give its column's unit."""

    def __init__(self, path: Path) -> None:
        self._path = path
        no_header = "has no header with a latency column; a GEMM's columns are gemm_dtype, m, n, k and latency"
        table = TextTable(read_text(path), str(path), _is_known, no_header)
        self._header_line, self._marks = table.header_line, DecimalMarks(table.delimiter)
        self._names = [name for name, _ in map(_name_and_unit, table.headings)]
        self._heading_units = dict(map(_name_and_unit, table.headings))
        self._rows: list[list[str]] = []
        self._lines: list[int] = []
        skipped = [line for line, cells in enumerate(table.title, start=1) if self._is_complete(cells)]
        header = [heading.strip() for heading in table.headings]
        for rows, lines in table.batches(_BATCH_ROWS):
            for padded, line in zip(rows, lines.tolist(), strict=True):
                if not any(cells := [cell.strip() for cell in padded]) or cells == header:
                    continue
                if is_comment(cells):
                    skipped += [line] if self._is_complete(cells) else []
                else:
                    self._add(cells, line)
        self.rows, self.notes = len(self._rows), notes_on_skipped_rows(table, skipped)
        if not self.rows:
            raise self.error("", "has a header, but no rows")

    def words(self, name: str) -> tuple[list[str], Ints]:
        texts, codes = np.unique([cell.lower() for cell in self._cells(name)], return_inverse=True)
        return texts.tolist(), codes

    def error(self, key: str, cause: str, row: int | None = None) -> InputError:
        return InputError(Problem(str(self._path), self._header_line if row is None else self._lines[row], key, cause))

    def _add(self, cells: list[str], line: int) -> None:
        self._lines.append(line)
        row, width = len(self._rows), len(self._names)
        if row == MAX_ROWS:
            raise self.error("", f"has more rows than the limit of {MAX_ROWS:,}", row)
        if any(cells[width:]):
            raise self.error("", f"has more cells than the header's {width}; write 0.5 and not 0,5", row)
        self._rows.append(cells + [""] * (width - len(cells)))
        if not row or "" in self._rows[row] or cells[0] != self._rows[row - 1][0]:  # else it is like the last row
            given = [(name, cell) for name, cell in zip(self._names, cells, strict=False) if cell]
            numbers = [cell for name, cell in given if _is_time(name) or cell[0].isdigit()]
            if cause := why_no_row(numbers, [cell for _, cell in given if cell not in numbers], "0.5 ms"):
                raise self.error("", cause, row)

    def _is_complete(self, cells: list[str]) -> bool:
        """Check whether a skipped line looks like a row of data, which the user should be told about."""
        numbers = [
            cell for name, cell in zip(self._names, cells, strict=False) if _is_time(name) or name in _SIZE_COLUMNS
        ]
        return len(numbers) > 1 and all(cell.strip('#" ')[:1].isdigit() for cell in numbers)

    def _floats(self, name: str, whole: bool) -> Floats:
        cells, unit = self._cells(name), "" if whole else self._unit_of(name)
        self._marks.note(cells, name, whole, np.array(self._lines), np.ones(self.rows, dtype=np.bool_))
        values: dict[str, float] = {}
        for cell in dict.fromkeys(cells):
            try:
                written = self._marks.quantity(cell, name, whole, self._heading_units[name])
                values[cell] = np.nan if cell.lower() in _EMPTY_CELLS else float(in_unit(written, unit))
            except ValueError as error:
                raise self.error(name, str(error), cells.index(cell)) from None
        if doubt := self._marks.doubt():
            raise InputError(Problem(str(self._path), *doubt))
        return np.array([values[cell] for cell in cells])

    def _cells(self, name: str) -> list[str]:
        self._require(name)
        column = self._names.index(name)
        return [row[column] for row in self._rows]

    def _unit_of(self, name: str) -> str:
        """Return a column's unit in aiconfigurator's tables.

        `latency` is in ms, except in the all-to-all table (µs).
        """
        if name.endswith("_us") or (name == "latency" and "comm_backend" in self):
            return "us"
        return {"latency": "ms", "power": "W"}.get(name, "")


def _name_and_unit(heading: str) -> tuple[str, str]:
    stem, unit = stem_and_unit(heading)
    if measure_of(unit) == "time":
        return stem if stem == "latency" else f"{stem.removesuffix('_us')}_us", unit
    if stem in ("power", "power_w") and measure_of(unit) in ("power", ""):
        return "power", unit
    return plain_heading(heading), ""


def _is_time(name: str) -> bool:
    return name == "latency" or name.endswith("_us")


def _is_known(heading: str) -> bool:
    name, _ = _name_and_unit(heading)
    return _is_time(name) or name in _SIZE_COLUMNS
