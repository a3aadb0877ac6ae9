"""Loading a table file into slices. Each slice is a `Grid`, keyed by the values that a query must match exactly."""

from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from aisim_gui.operators.interpolation.grid import Grid
from aisim_gui.operators.tables.layouts import Layout, is_eligible
from aisim_gui.operators.tables.table_files import columns_of
from aisim_gui.spec.core.columns import Flags, Ints
from aisim_gui.spec.core.errors import InputError, Problem

SliceKey = tuple[str | int, ...]
Table = dict[SliceKey, Grid]


def load_table(layout: Layout, path: Path) -> Table:
    """Load a table. The result is cached until the file changes."""
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(Problem(str(path), 0, "", f"cannot be read: {error.strerror}")) from None
    return _load(layout, path, (status.st_mtime_ns, status.st_size))


def merged(first: Grid, second: Grid) -> Grid:
    """Merge two grids. Where both have a point, the first grid's row is used."""
    axes = np.hstack([first.axes, second.axes])
    rows = _rows_in_key_order(axes, np.arange(axes.shape[1]))
    latency_ms, power_w = np.append(first.latency_ms, second.latency_ms), np.append(first.power_w, second.power_w)
    return Grid(np.ascontiguousarray(axes[:, rows]), latency_ms[rows], power_w[rows])


@lru_cache(maxsize=64)
def _load(layout: Layout, path: Path, _file_state: tuple[int, int]) -> Table:
    columns = columns_of(path)
    words = [read(columns) for read in layout.words.values()]
    numbers = [read(columns) for read in (*layout.sizes.values(), *layout.axes.values())]
    keys = np.array([codes for _, codes in words] + numbers)
    rows = layout.rows(columns)
    rows, depth = _rows_in_key_order(keys, rows[is_eligible(columns)[rows]]), len(layout.slice_fields)
    axes, latency_ms, power_w = keys[depth:, rows], layout.latency_ms(columns)[rows], columns.amounts("power")[rows]
    starts = np.flatnonzero(_starts_run(keys[:depth, rows]))
    table: Table = {}
    for codes, (start, end) in zip(keys[:depth, rows[starts]].T.tolist(), pairwise([*starts, len(rows)]), strict=True):
        key = (*(texts[code] for (texts, _), code in zip(words, codes, strict=False)), *codes[len(words) :])
        table[key] = Grid(np.ascontiguousarray(axes[:, start:end]), latency_ms[start:end], power_w[start:end])
    return table


def _rows_in_key_order(keys: Ints, rows: Ints) -> Ints:
    """Sort rows by key, and keep only the first row of each key."""
    # numpy sorts narrow integers fastest.
    ordered = rows[np.lexsort([key[rows].astype(np.min_scalar_type(key.max(initial=0))) for key in keys[::-1]])]
    return ordered[_starts_run(keys[:, ordered])]


def _starts_run(sorted_keys: Ints) -> Flags:
    starts = np.ones(sorted_keys.shape[1], dtype=bool)
    starts[1:] = (sorted_keys[:, 1:] != sorted_keys[:, :-1]).any(axis=0)
    return starts
