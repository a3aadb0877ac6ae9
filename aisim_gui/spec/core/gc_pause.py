"""Making and moving many objects that are all kept."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_BATCH_ROWS = 4096


@contextmanager
def collection_paused(for_good: bool = False) -> Iterator[None]:
    """Python would otherwise search them for garbage again and again, which takes longer than making them.

    `for_good` is for what lasts as long as the process: it is not searched afterwards either, nor on exit.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if for_good:
            gc.freeze()
        if was_on:
            gc.enable()


def in_batches(rows: Sequence[tuple[Any, ...]]) -> list[object]:
    """Named tuples of one kind, to be pickled. Each batch comes back as a list of them.

    They travel as columns, which is several times as fast. Between batches, a thread that unpickles can rest.
    """
    return [_Batch(rows[first : first + _BATCH_ROWS]) for first in range(0, len(rows), _BATCH_ROWS)]


class _Batch:
    def __init__(self, rows: Sequence[tuple[Any, ...]]) -> None:
        self._rows = rows

    def __reduce__(self) -> tuple[object, ...]:
        return _rows_of, (type(self._rows[0]), *zip(*self._rows, strict=True))


def _rows_of(kind: type[tuple[Any, ...]], *columns: tuple[Any, ...]) -> list[tuple[Any, ...]]:
    return [tuple.__new__(kind, row) for row in zip(*columns, strict=True)]
