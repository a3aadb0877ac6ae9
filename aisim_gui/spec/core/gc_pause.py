"""Pausing the garbage collector and pickling in batches, for code that creates many long-lived objects."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_BATCH_ROWS = 4096
_SHORT_TASK_OBJECTS = 50_000


@contextmanager
def collection_paused(for_good: bool = False) -> Iterator[None]:
    """Disable the garbage collector, whose repeated scans of many new objects take longer than creating them.

    Pass `for_good` for objects that live as long as the process. They are then never scanned, not even on exit.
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


@contextmanager
def collection_put_off() -> Iterator[None]:
    """Let a short task end before the garbage collector runs. A long task is still collected, but less often."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_SHORT_TASK_OBJECTS, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def in_batches(rows: Sequence[tuple[Any, ...]]) -> list[object]:
    """Wrap named tuples of one type in batches for pickling. Each batch unpickles as a list of the tuples.

    A batch is serialised as columns, which is several times as fast. The unpickling thread can pause between batches.
    """
    return [_Batch(rows[first : first + _BATCH_ROWS]) for first in range(0, len(rows), _BATCH_ROWS)]


class _Batch:
    def __init__(self, rows: Sequence[tuple[Any, ...]]) -> None:
        self._rows = rows

    def __reduce__(self) -> tuple[object, ...]:
        return _rows_of, (type(self._rows[0]), *zip(*self._rows, strict=True))


def _rows_of(kind: type[tuple[Any, ...]], *columns: tuple[Any, ...]) -> list[tuple[Any, ...]]:
    return [tuple.__new__(kind, row) for row in zip(*columns, strict=True)]
