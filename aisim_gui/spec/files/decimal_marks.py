"""Reading points and commas in a table's numbers. A decimal mark in one locale marks thousands in another."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from aisim_gui.spec.core.columns import Flags, Ints
from aisim_gui.spec.core.errors import quoted

_POINTS_FOR_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:(?:\.\d{3}){2,}(?![\d.])|\.\d{3},\d)")
_THOUSANDS_OR_FRACTION = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?![eE][+-]?\d)(\s*[^\d\s.,].*)?")
# Keyed by mark. These patterns search cells that are joined with a line end before each cell.
_AMBIGUOUS = {mark: re.compile(rf"\n *[1-9]\d{{0,2}}[{mark}]\d{{3}}(?![\d.,]|[eE][+-]?\d)") for mark in ".,"}
_ONLY_A_FRACTION = {
    mark: re.compile(
        rf"\n *(?:(?:0?|\d{{4,}}|[\d{other}]+[{other}]\d{{3}})[{mark}]\d+"  # 0.500, 1234.500 or 1,234.500
        rf"|\d+[{mark}](?:\d{{1,2}}|\d{{4,}}))(?![\d.,])"  # 1.5 or 1.5000
    )
    for mark, other in (".,", ",.")
}


class _Cell(NamedTuple):
    line: int
    column: str
    text: str


class DecimalMarks:
    """A reader for the numbers of one table. Pass each cell to `note` before passing it to `quantity`.

    Spreadsheets that write 1,5 for a fraction separate cells with semicolons, and group thousands with points. So the
    delimiter gives the usual decimal mark. A number such as 1.500 with the other mark is ambiguous. It is accepted only
    in a column of counts, or if another cell in its column shows which mark is the decimal mark.
    """

    def __init__(self, delimiter: str) -> None:
        self._delimiter = delimiter
        self._other, self._usual = (".", ",") if delimiter == ";" else (",", ".")
        self._fractions: dict[tuple[str, str], _Cell] = {}  # by column and mark: the first cell that must be a fraction
        self._guesses: dict[str, _Cell] = {}  # by decimal mark: the first cell whose value depends on the mark

    def note(self, cells: Sequence[str], column: str, is_count: bool, lines: Ints, wanted: Flags) -> None:
        """Record which decimal marks the `wanted` cells of a column use. `is_count` is for sizes and counts."""
        joined = "\n" + "\n".join(cells)

        def first(pattern: re.Pattern[str]) -> _Cell | None:
            rows = (row for row, cell in enumerate(cells) if wanted[row] and pattern.match(f"\n{cell}"))
            row = next(rows, None) if pattern.search(joined) else None
            return None if row is None else _Cell(int(lines[row]), column, cells[row].strip())

        for mark in filter(joined.__contains__, ".,"):
            if (column, mark) not in self._fractions and (cell := first(_ONLY_A_FRACTION[mark])):
                self._fractions[column, mark] = cell
            decimal = mark if not is_count and (column, mark) in self._fractions else self._usual
            if decimal not in self._guesses and (cell := first(_AMBIGUOUS[mark])):
                self._guesses[decimal] = cell

    def quantity(self, cell: str, column: str, is_count: bool, heading_unit: str) -> str:
        """Rewrite a cell as in YAML, with a decimal point and a unit. Raises ValueError if it is ambiguous."""
        written = cell
        cell += f" {heading_unit}" if heading_unit and cell[-1:].isdigit() else ""
        if _POINTS_FOR_THOUSANDS.match(cell):
            return cell.replace(".", "").replace(",", ".")
        if not (ambiguous := _THOUSANDS_OR_FRACTION.fullmatch(cell)):
            return cell.replace(",", ".") if cell.count(",") == 1 and "." not in cell else cell
        mark, unit = ambiguous.groups()
        counts_things = is_count and not unit
        if mark == self._usual:
            # Every locale writes tab-separated files, so there 64.000 bytes may mean 64 or 64000.
            if not counts_things or self._delimiter in ",;":
                return cell.replace(",", ".")
        elif not is_count and (column, mark) in self._fractions:
            return cell.replace(",", ".")
        elif counts_things or (column, self._usual) in self._fractions:
            return cell.replace(mark, "")
        raise ValueError(f"{quoted(written)} is ambiguous; write 1500 for thousands, or 1{self._usual}5 for a fraction")

    def doubt(self) -> tuple[int, str, str] | None:
        """Return the line, column and cause if mixed decimal marks make one of the noted cells ambiguous."""
        for decimal, cell in self._guesses.items():
            if other := next((each for (_, mark), each in self._fractions.items() if mark != decimal), None):
                cause = f"{quoted(cell.text)} is ambiguous beside {quoted(other.text)} on line {other.line}"
                remedy = f"write fractions as 1{self._usual}5 throughout, and thousands with no mark"
                return cell.line, cell.column, f"{cause}; {remedy}"
        return None

    def as_cell(self, number: str) -> str:
        """Format a number unambiguously, with the decimal mark that the noted cells use."""
        if all(mark == self._usual for _, mark in self._fractions):
            return number.replace(".", self._usual)
        return (number + "0" * bool(_THOUSANDS_OR_FRACTION.fullmatch(number))).replace(".", self._other)
