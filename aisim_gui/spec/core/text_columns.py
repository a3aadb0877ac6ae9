"""Compact columns of text. They need no object per cell, so they use little memory and pickle quickly."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import overload

import numpy as np
from numpy.typing import NDArray

from aisim_gui.spec.core.columns import Flags, Ints

END = "\0"
_PRINTABLE_ASCII = bytes(range(32, 127))


def is_printable(text: str) -> bool:
    """Do as `str.isprintable`, several times as fast for a long text in ASCII."""
    return not text.encode().translate(None, _PRINTABLE_ASCII) if text.isascii() else text.isprintable()


@dataclass(frozen=True)
class Texts(Sequence[str]):
    """A column of mostly distinct cells, stored as UTF-8 with an `END` before the first cell and after each cell."""

    packed: bytes

    @staticmethod
    def pack(cells: Sequence[str]) -> bytes:
        return (END.join(cells) + END).encode() if cells else b""

    @classmethod
    def of(cls, packs: Sequence[bytes | bytearray]) -> "Texts":
        return cls(b"".join([END.encode(), *packs]))

    def __reduce__(self) -> tuple[type["Texts"], tuple[bytes], dict[str, Ints]]:
        return Texts, (self.packed,), {"_ends": self._ends}  # finding a million ends would stall the window

    @cached_property
    def _ends(self) -> Ints:
        return np.flatnonzero(np.frombuffer(self.packed, dtype=np.uint8) == 0)

    def __len__(self) -> int:
        return len(self._ends) - 1

    @overload
    def __getitem__(self, row: int) -> str: ...

    @overload
    def __getitem__(self, row: slice) -> list[str]: ...

    def __getitem__(self, row: int | slice) -> str | list[str]:
        rows = range(len(self))[row]
        if isinstance(rows, int):
            return self.packed[self._ends[rows] + 1 : self._ends[rows + 1]].decode()
        return self.cells(rows) if rows.step == 1 else list(map(self.__getitem__, rows))

    def __iter__(self) -> Iterator[str]:
        return iter(self[:])

    def cells(self, rows: range) -> list[str]:
        return self.packed[self._ends[rows.start] + 1 : self._ends[rows.stop] + 1].decode().split(END)[:-1]

    def filled(self) -> Flags:
        """Return which cells are not empty."""
        return np.diff(self._ends) > 1

    def row_of(self, cell: str) -> int | None:
        """Find the first row that equals `cell`."""
        at = self.packed.find(f"{END}{cell}{END}".encode()) if cell.isprintable() else -1
        return None if at < 0 else int(np.searchsorted(self._ends, at))

    def rows_with(self, pattern: str) -> Iterator[int]:
        """Yield the row of each match of a regular expression."""
        starts = [match.start() for match in re.finditer(pattern.encode(errors="replace"), self.packed)]
        yield from (np.searchsorted(self._ends, starts) - 1).tolist()


@dataclass(frozen=True)
class Words:
    """A dictionary-encoded column, for cells that repeat. `codes` are indices into `words`."""

    words: list[str]
    codes: NDArray[np.int32]

    def __getitem__(self, row: int) -> str:
        return self.words[int(self.codes[row])]

    def cells(self, rows: range) -> list[str]:
        return list(map(self.words.__getitem__, self.codes[rows.start : rows.stop].tolist()))

    def filled(self) -> Flags:
        return np.array(list(map(bool, self.words)))[self.codes]


class Vocabulary:
    """An encoder that numbers words in order of first appearance. The empty word has code 0."""

    def __init__(self) -> None:
        self._codes: defaultdict[str, int] = defaultdict(count(1).__next__, {"": 0})

    @property
    def words(self) -> list[str]:
        return list(self._codes)

    def words_from(self, code: int) -> list[str]:
        return list(islice(reversed(self._codes), len(self._codes) - code))[::-1]

    def codes(self, cells: Sequence[str]) -> NDArray[np.int32]:
        return np.fromiter(map(self._codes.__getitem__, cells), dtype=np.int32, count=len(cells))
