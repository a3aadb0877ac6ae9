"""Finding one of a million names, whole or by its parts. Unlike a dict, this crosses from the worker at once."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from zlib import crc32

import numpy as np

from aisim_gui.analysis.indexes.grouping import starts_of

_MOST_CANDIDATES = 5000


class Names(Mapping[str, int]):
    """A name -> its row."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        keys = np.fromiter(map(_key_of, names), np.uint32, len(names))
        self._rows = np.argsort(keys)
        self._keys = keys[self._rows]
        lowered = list(map(str.lower, names))
        self._text = "\n".join(lowered)
        self._starts = starts_of(np.fromiter(map(len, lowered), np.int64, len(names)) + 1)

    def over(self, equal_names: Sequence[str]) -> "Names":
        """A copy that does not keep the first names, and all that they refer to, alive."""
        other = copy(self)
        other._names = equal_names
        return other

    def __getitem__(self, name: str | None) -> int:
        if isinstance(name, str):
            key = np.uint32(_key_of(name))
            for row in self._rows[self._keys.searchsorted(key) : self._keys.searchsorted(key, "right")].tolist():
                if self._names[row] == name:
                    return int(row)
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def holding(self, words: Sequence[str], most: int) -> list[str]:
        """The shortest that hold all these words, in any case. Of very many that hold each, the first are tried."""
        text, found = self._text, [-1]
        rarest = min(words, key=text.count) if len(words) > 1 else words[0]
        while len(found) <= _MOST_CANDIDATES and (at := text.find(rarest, found[-1] + 1)) >= 0:
            found.append(at)
        rows = np.unique(np.searchsorted(self._starts, found[1:], "right") - 1)
        spans = zip(rows.tolist(), self._starts[rows].tolist(), self._starts[rows + 1].tolist(), strict=True)
        fitting = sorted(
            (end - start, row) for row, start, end in spans if all(map(text[start:end].__contains__, words))
        )
        return [self._names[row] for _, row in fitting[:most]]


def _key_of(name: str) -> int:
    """Python's own hash differs from one process to the next."""
    return crc32(name.encode(errors="surrogatepass"))
