"""Points and commas in the numbers of a table, which mark fractions in one locale and thousands in another."""

import re
from collections.abc import Sequence

from aisim_gui.spec.columns import Flags, Ints
from aisim_gui.spec.errors import quoted

_POINTS_FOR_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:(?:\.\d{3}){2,}(?![\d.])|\.\d{3},\d)")
_THOUSANDS_OR_FRACTION = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?![eE][+-]?\d)(\s*[^\d\s.,].*)?")
# These two search cells that each follow a line end.
_EITHER_WAY = re.compile(r"\n *[1-9]\d{0,2}[.,]\d{3}(?![\d.,]|[eE][+-]?\d)")
_ONLY_A_FRACTION = (
    r"\n *(?:(?:0?|\d{4,}|[\d%(other)s]+%(other)s\d{3})%(mark)s\d+"  # 0.500, 1234.500 or 1,234.500
    r"|\d+%(mark)s(?:\d{1,2}|\d{4,}))(?![\d.,])"  # 1.5 or 1.5000
)


class DecimalMarks:
    """Spreadsheets that write 1,5 for a fraction separate cells with semicolons, and group thousands with points.

    So the delimiter says how to read 1.500, unless another cell of the table shows the other custom.
    """

    def __init__(self, delimiter: str) -> None:
        self._delimiter = delimiter
        self._thousands, self._decimal = (".", ",") if delimiter == ";" else (",", ".")
        marks = {"mark": re.escape(self._thousands), "other": re.escape(self._decimal)}
        self._sought = {"either way": _EITHER_WAY, "other custom": re.compile(_ONLY_A_FRACTION % marks)}
        self._first: dict[str, tuple[int, str, str]] = {}  # the line, the column and the cell

    def quantity(self, cell: str, heading_unit: str, is_count: bool) -> str:
        """Rewrite a cell as YAML would have it: with a decimal point, and its unit. Raises ValueError if ambiguous."""
        cell += f" {heading_unit}" if heading_unit and cell[-1:].isdigit() else ""
        if _POINTS_FOR_THOUSANDS.match(cell):
            return cell.replace(".", "").replace(",", ".")
        if not (either_way := _THOUSANDS_OR_FRACTION.fullmatch(cell)):
            return cell.replace(",", ".") if cell.count(",") == 1 and "." not in cell else cell
        mark, unit = either_way.groups()
        counts_things = is_count and not unit
        if counts_things and mark == self._thousands:
            return cell.replace(mark, "")  # a count has no fraction
        # Tabs are written in every locale, so between them 64.000 bytes may be 64 or 64000.
        if mark == self._decimal and not (counts_things and self._delimiter not in ",;"):
            return cell.replace(",", ".")
        raise ValueError(f"{quoted(cell)} is ambiguous; write 1500 for thousands, or 1{self._decimal}5 for a fraction")

    def note(self, cells: Sequence[str], column: str, lines: Ints, wanted: Flags) -> None:
        joined = "\n" + "\n".join(cells)
        for what, pattern in self._sought.items():
            may_match = self._thousands in joined or (pattern is _EITHER_WAY and self._decimal in joined)
            if what not in self._first and may_match and pattern.search(joined):
                rows = (row for row, cell in enumerate(cells) if wanted[row] and pattern.match(f"\n{cell}"))
                if (row := next(rows, None)) is not None:
                    self._first[what] = int(lines[row]), column, cells[row].strip()

    def as_cell(self, number: str) -> str:
        """Write a number with the decimal mark of the cells noted so far, in a form that is not ambiguous."""
        if "other custom" not in self._first:
            return number.replace(".", self._decimal)
        return (number + "0" * bool(_THOUSANDS_OR_FRACTION.fullmatch(number))).replace(".", self._thousands)

    def doubt(self) -> tuple[int, str, str] | None:
        """The line, the column and the cause, if the cells noted so far make one of them ambiguous."""
        if self._first.keys() != self._sought.keys():
            return None
        (line, column, cell), (other_line, _, other) = self._first["either way"], self._first["other custom"]
        cause = f"{quoted(cell)} is ambiguous beside {quoted(other)} on line {other_line}"
        return line, column, f"{cause}; write fractions as 1{self._decimal}5 throughout, and thousands with no mark"
