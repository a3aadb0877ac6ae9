"""Columnar storage and validation for simple transfers, which make up nearly all of a large workload.

The table accepts only rows that are certainly valid. Every other row goes to `read_entry`, which reports the errors.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from aisim_gui.spec.core.columns import Flags, Ints
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.text_columns import END, Texts, Vocabulary, Words, is_printable
from aisim_gui.spec.core.units import ADDRESS, BYTES, LARGEST, NANOSECONDS, PACKET_BYTES, PRIORITY, Quantity

# A row's keys in their written order, each with its line offset from the row's first line.
Layout = tuple[tuple[str, int], ...]

# Each time key, with its default.
TIMES_NS = {"at_ns": 0.0, "delay_ns": 0.0, "measured_start_ns": np.nan, "measured_end_ns": np.nan}
_QUANTITIES = dict.fromkeys(TIMES_NS, NANOSECONDS) | {
    "nbytes": BYTES,
    "packet_bytes": PACKET_BYTES,
    "priority": PRIORITY,
    "src_pa": ADDRESS,
    "dst_pa": ADDRESS,
}
WORD_KEYS = ("type", "src", "dst", "network")
KEYS = frozenset({"id", "after", *WORD_KEYS, *_QUANTITIES})
_BIT = {key: 1 << bit for bit, key in enumerate(("nbytes", "src", "dst", "src_pa", "dst_pa"))}
_WRITES = (("src", "dst"), ("src", "dst_pa"))
# The sets of keys with which each type may give its ends. They repeat the rules of the models in `requests`, and a test
# checks that the two agree.
_ENDS: dict[str, tuple[tuple[str, ...], ...]] = {
    "": _WRITES,
    "dma": _WRITES,
    "dma_read": (("src", "dst"), ("src_pa", "dst")),
    "memory_write": (("dst",), ("dst_pa",)),
    "memory_read": (("src",), ("src_pa",)),
}
_ON_NETWORK = ("", "dma", "dma_read")
_MAX_NAME_LENGTH = 1000
_MAX_BARE_NUMBER_LENGTH = 18


@dataclass(frozen=True, eq=False)
class TransferTable:
    """Simple transfers, stored as columns.

    `written` has the text of each key, which is empty where a row lacks the key. `numbers` has the parsed sizes and
    times. Both omit a key that no row has. `ids` includes the default ids. Spaces separate the ids in `after`.
    """

    file: str = ""
    ids: Texts = field(default_factory=lambda: Texts.of([]))
    written: dict[str, Texts | Words] = field(default_factory=dict)
    numbers: dict[str, NDArray[Any]] = field(default_factory=dict)
    lines: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, dtype=np.int32))
    layouts: tuple[Layout, ...] = ()
    layout_of: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, dtype=np.int32))

    def record(self, row: int) -> Record:
        return self._record(row, {key: column[row] for key, column in self.written.items()})

    def records(self, rows: range) -> Iterator[Record]:
        columns = [column.cells(rows) for column in self.written.values()]
        for row, *cells in zip(rows, *columns, strict=True):
            yield self._record(row, dict(zip(self.written, cells, strict=True)))

    def _record(self, row: int, cells: dict[str, str]) -> Record:
        record = Record((), self.file, int(self.lines[row]))
        for key, line_offset in self.layouts[self.layout_of[row]]:
            if cell := cells.get(key):
                record[key] = cell.split() if key == "after" else cell
                if line_offset:
                    record.key_lines[key] = record.line + line_offset
        return record


class _Column:
    """The bytes of a column so far. They grow in place, because joining pieces would hold the column twice."""

    def __init__(self, blank: bytes) -> None:
        self.size, self._blank, self._content = 0, blank, bytearray()

    def padded_to(self, size: int) -> bytearray:
        """Add blank cells for the rows that lack this key, and return the content."""
        self._content += self._blank * (size - self.size)
        self.size = size
        return self._content


class TableBuilder:
    def __init__(self, file: str) -> None:
        self.size = 0
        self._file = file
        self._vocabularies = {key: Vocabulary() for key in WORD_KEYS}
        self._checked_words: dict[str, tuple[int, list[int]]] = {}  # by key: how many, and the codes of the wrong ones
        self._layouts: dict[Layout, int] = {}
        self._written: dict[str, _Column] = {}
        self._numbers: dict[str, _Column] = {}

    def layout_number(self, layout: Layout) -> int:
        return self._layouts.setdefault(layout, len(self._layouts))

    def add(self, columns: Mapping[str, Sequence[str]], lines: Ints, layouts: Ints, wanted: Flags) -> Flags:
        """Add the `wanted` rows that are certainly valid, and return which rows were added.

        An empty cell is an omitted key. `layouts` has each row's number from `layout_number`.
        """
        size, taken = len(lines), wanted.copy()
        columns = {key: cells for key, cells in columns.items() if any(cells)}
        codes = {key: self._vocabularies[key].codes(cells) for key, cells in columns.items() if key in WORD_KEYS}
        given = {key: codes[key] > 0 if key in codes else _filled(cells) for key, cells in columns.items()}
        numbers: dict[str, NDArray[Any]] = {"line": lines, "layout": layouts}
        for key, cells in columns.items():
            if key in _QUANTITIES:
                values, valid = _parse_quantities(cells, _QUANTITIES[key], given[key], TIMES_NS.get(key, 0))
                taken &= valid
                if key in TIMES_NS or key in ("nbytes", "priority"):
                    numbers[key] = values
            elif key in WORD_KEYS:
                taken &= ~np.isin(codes[key], self._codes_of_wrong_words(key))
            elif key in KEYS:
                taken &= _valid_names(cells)
            else:
                taken &= ~given[key]
        taken &= self._have_valid_keys(codes.get("type", np.zeros(size, dtype=np.int32)), given)
        kept = None if taken.all() else taken.tolist()
        count = int(taken.sum())
        for key, cells in columns.items():
            if key in codes:
                self._extend(self._written, key, codes[key][taken].data, count, bytes(4))
            elif key in KEYS:
                packed = Texts.pack(list(compress(cells, kept)) if kept else cells)
                self._extend(self._written, key, packed, count, END.encode())
        for key, values in numbers.items():
            blank = np.array(TIMES_NS.get(key, 0), dtype=_number_type(key))
            self._extend(self._numbers, key, values[taken].astype(blank.dtype).data, count, blank.tobytes())
        self.size += count
        return taken

    def table(self) -> TransferTable:
        """Return the table, and empty the builder. A row without an id has an empty one."""
        if not self.size:
            return TransferTable()
        written: dict[str, Texts | Words] = {}
        for key in list(self._written):
            content = self._written.pop(key).padded_to(self.size)
            if key in WORD_KEYS:
                written[key] = Words(self._vocabularies[key].words, np.frombuffer(content, np.int32))
            else:
                written[key] = Texts.of([content])
        numbers = {
            key: np.frombuffer(each.padded_to(self.size), _number_type(key)) for key, each in self._numbers.items()
        }
        lines, layout_of = numbers.pop("line"), numbers.pop("layout")
        ids = written["id"] if "id" in written else Texts.of([bytes(self.size)])
        assert isinstance(ids, Texts)
        return TransferTable(self._file, ids, written, numbers, lines, tuple(self._layouts), layout_of)

    def _extend(
        self, columns: dict[str, _Column], key: str, cells: bytes | memoryview, count: int, blank: bytes
    ) -> None:
        column = columns.setdefault(key, _Column(blank))
        column.padded_to(self.size).extend(cells)
        column.size += count

    def _codes_of_wrong_words(self, key: str) -> list[int]:
        """Check the words that are new in a column, and return the codes of all that are not valid names."""
        first, wrong = self._checked_words.get(key, (0, []))
        words = self._vocabularies[key].words_from(first)
        wrong += [code for code, word in enumerate(words, start=first) if not _is_name(word)]
        self._checked_words[key] = first + len(words), wrong
        return wrong

    def _have_valid_keys(self, types: NDArray[np.int32], given: Mapping[str, Flags]) -> Flags:
        keys = sum((given[key] * bit for key, bit in _BIT.items() if key in given), np.zeros(len(types), dtype=int))
        on_network = given.get("network", False) | given.get("packet_bytes", False)
        valid = np.zeros(len(types), dtype=np.bool_)
        for code, name in enumerate(self._vocabularies["type"].words):
            for ends in _ENDS.get(name, ()):
                fitting = (types == code) & (keys == sum(_BIT[key] for key in ("nbytes", *ends)))
                valid |= fitting if name in _ON_NETWORK else fitting & np.logical_not(on_network)
        return valid


def cells_of(record: Record) -> dict[str, str] | None:
    """Convert a record to the cells of a row. Return None if cells cannot represent the record exactly."""
    cells = {}
    for key, value in record.items():
        if key == "after":
            names = value if type(value) is list else [value]
            if not all(type(name) is str and [name] == name.split() for name in names):
                return None
            cells[key] = " ".join(names)
        elif key in KEYS and value != "" and type(value) in ((str, int, float) if key in _QUANTITIES else (str,)):
            cells[key] = str(value)
        else:
            return None
    return cells


def _number_type(key: str) -> type[np.generic]:
    return np.float64 if key in TIMES_NS else np.int32 if key in ("line", "layout") else np.int64


def _filled(cells: Sequence[str]) -> Flags:
    return np.ones(len(cells), dtype=np.bool_) if all(cells) else np.fromiter(map(bool, cells), np.bool_, len(cells))


def _is_name(cell: str) -> bool:
    return cell.isprintable() and cell == cell.strip() and len(cell) <= _MAX_NAME_LENGTH


def _valid_names(cells: Sequence[str]) -> bool | list[bool]:
    joined = "".join(cells)
    if " " not in joined and is_printable(joined) and max(map(len, cells)) <= _MAX_NAME_LENGTH:
        return True
    return list(map(_is_name, cells))


def _parse_quantities(
    cells: Sequence[str], quantity: Quantity, given: Flags, absent: float
) -> tuple[NDArray[Any], Flags]:
    """Parse a column of quantities. Return the values, and which cells are valid."""
    values = np.full(
        len(cells), absent, dtype=(np.int64 if quantity.signed else np.uint64) if quantity.whole else float
    )
    valid = np.ones(len(cells), dtype=np.bool_)
    cells = cells if given.all() else list(filter(None, cells))
    joined = "".join(cells).encode(errors="replace")
    is_bare = (joined if quantity.whole else joined.replace(b".", b"")).isdigit()
    is_unbounded = not quantity.positive and quantity.largest >= LARGEST
    if is_bare and is_unbounded and max(map(len, cells)) <= _MAX_BARE_NUMBER_LENGTH:
        try:
            numbers: Any = msgspec.convert(cells, list[int] if quantity.whole else list[float], strict=False)
            values[given] = np.fromiter(numbers, values.dtype, len(cells))
        except msgspec.ValidationError:  # such as 1.2.3, or 007
            pass
        else:
            return values, valid
    read = {cell: _parse_or_none(cell, quantity) for cell in set(cells)}
    values[given] = np.array([read[cell] or 0 for cell in cells], dtype=values.dtype)
    valid[given] = [read[cell] is not None for cell in cells]
    return values, valid


def _parse_or_none(cell: str, quantity: Quantity) -> float | None:
    try:
        return quantity(cell)
    except ValueError:
        return None
