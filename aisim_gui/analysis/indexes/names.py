"""An index of up to millions of names, for exact and substring search. It unpickles much faster than a dict."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from zlib import crc32

import numpy as np

from aisim_gui.analysis.indexes.grouping import starts_of

_MAX_CANDIDATES = 5000


class Names(Mapping[str, int]):
    """A mapping from each name to its row."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        keys = np.fromiter(map(_key_of, names), np.uint32, len(names))
        self._rows = np.argsort(keys)
        self._keys = keys[self._rows]
        lowered = list(map(str.lower, names))
        self._text = "\n".join(lowered)
        self._starts = starts_of(np.fromiter(map(len, lowered), np.int64, len(names)) + 1)

    def over(self, equal_names: Sequence[str]) -> "Names":
        """Return a copy that uses an equal sequence of names, so that the original sequence can be freed."""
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
        """Return the shortest `most` names that contain all these lower-case words, ignoring the names' case.

        Only the first _MAX_CANDIDATES matches of the rarest word are considered.
        """
        text, found = self._text, [-1]
        rarest = min(words, key=text.count) if len(words) > 1 else words[0]
        while len(found) <= _MAX_CANDIDATES and (at := text.find(rarest, found[-1] + 1)) >= 0:
            found.append(at)
        rows = np.unique(np.searchsorted(self._starts, found[1:], "right") - 1)
        spans = zip(rows.tolist(), self._starts[rows].tolist(), self._starts[rows + 1].tolist(), strict=True)
        fitting = sorted(
            (end - start, row) for row, start, end in spans if all(map(text[start:end].__contains__, words))
        )
        return [self._names[row] for _, row in fitting[:most]]


def _key_of(name: str) -> int:
    """Hash a name. Python's own hash cannot be used, because it differs between processes."""
    return crc32(name.encode(errors="surrogatepass"))
