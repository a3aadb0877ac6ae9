"""Measured tables in memory: slices that must match a query, each a ragged grid along the axes that need not."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from aisim_gui.operators.grid import Grid
from aisim_gui.spec.errors import InputError, Problem

if TYPE_CHECKING:
    from aisim_gui.operators.columns import Columns

Wholes = NDArray[np.int64]
SliceKey = tuple[str | int, ...]
Table = dict[SliceKey, Grid]

# As a slice's kv_heads: every query head has its own. Such rows then form one series along `heads`.
ONE_PER_HEAD = 0


@dataclass(frozen=True, slots=True)
class Layout:
    """Operator field -> column. Axes go from the outermost to the one that is interpolated first."""

    words: dict[str, str]
    sizes: dict[str, Callable[["Columns"], Wholes]]
    axes: dict[str, Callable[["Columns"], Wholes]]

    @property
    def slice_fields(self) -> tuple[str, ...]:
        return (*self.words, *self.sizes)


def _column(name: str) -> Callable[["Columns"], Wholes]:
    return lambda columns: columns.whole(name)


def _kv_heads(columns: "Columns") -> Wholes:
    kv_heads = columns.whole("num_key_value_heads")
    return np.where(kv_heads == columns.whole("num_heads"), ONE_PER_HEAD, kv_heads)


def _window(columns: "Columns") -> Wholes:
    return columns.whole("window_size", least=0, default=0)


def _context_length(columns: "Columns") -> Wholes:
    return columns.whole("isl") + columns.whole("step", least=0)


_HEAD_SHAPE = {"kv_heads": _kv_heads, "head_dim": _column("head_dim"), "window": _window}
_GROUP_AND_SIZE = {"gpus": _column("num_gpus"), "elements": _column("message_size")}

LAYOUTS = {
    "gemm": Layout({"quant": "gemm_dtype"}, {}, {"n": _column("n"), "k": _column("k"), "m": _column("m")}),
    "context_attention": Layout(
        {"fmha_quant": "attn_dtype", "kv_quant": "kv_cache_dtype"},
        _HEAD_SHAPE,
        {"heads": _column("num_heads"), "seq": _column("isl"), "batch": _column("batch_size")},
    ),
    "generation_attention": Layout(
        {"kv_quant": "kv_cache_dtype"},
        _HEAD_SHAPE,
        {"heads": _column("num_heads"), "batch": _column("batch_size"), "seq": _context_length},
    ),
    "custom_allreduce": Layout({}, {}, _GROUP_AND_SIZE),
    "nccl": Layout({"collective": "op_name", "dtype": "nccl_dtype"}, {}, _GROUP_AND_SIZE),
}


def load_table(name: str, path: Path) -> Table:
    """The table of this name in a file. It is read once, and again if the file changes."""
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(Problem(str(path), 0, "", f"cannot be read: {error.strerror}")) from None
    return _load(name, path, (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=32)
def _load(name: str, path: Path, _file_state: tuple[int, int]) -> Table:
    from aisim_gui.operators.columns import Columns  # pyarrow is slow to import

    columns, layout = Columns(path), LAYOUTS[name]
    words = [columns.words(column) for column in layout.words.values()]
    numbers = [read(columns) for read in (*layout.sizes.values(), *layout.axes.values())]
    keys = np.array([codes for _, codes in words] + numbers)
    latency_ms, power_w = columns.latency_ms(), columns.power_w()
    rows = _rows_in_key_order(keys, _usable_rows(name, columns))
    depth = len(layout.slice_fields)
    table: Table = {}
    for start, end in pairwise([*np.flatnonzero(_starts_run(keys[:depth, rows])), len(rows)]):
        part = rows[start:end]
        codes = keys[:depth, part[0]].tolist()
        key = (*(texts[code] for (texts, _), code in zip(words, codes, strict=False)), *codes[len(words) :])
        table[key] = Grid(np.ascontiguousarray(keys[depth:, part]), latency_ms[part], power_w[part])
    return table


def _usable_rows(name: str, columns: "Columns") -> Wholes:
    usable = columns.whole("beam_width", default=1) == 1
    if name == "context_attention":
        usable &= columns.whole("step", least=0, default=0) == 0
    if name == "custom_allreduce" and "kernel_source" in columns:
        # Servers replay captured graphs, so eager timings count only where there are no others.
        sources, codes = columns.words("kernel_source")
        captured = np.array(["eager" not in source for source in sources], dtype=bool)[codes]
        usable &= captured if captured.any() else True
    return np.flatnonzero(usable)


def _rows_in_key_order(keys: Wholes, rows: Wholes) -> Wholes:
    """The sort is stable, so of rows that repeat a key the first in the file is kept."""
    # In the fewest bits, which numpy sorts fastest.
    ordered = rows[np.lexsort([key[rows].astype(np.min_scalar_type(key.max(initial=0))) for key in keys[::-1]])]
    return ordered[_starts_run(keys[:, ordered])]


def _starts_run(sorted_keys: Wholes) -> NDArray[np.bool_]:
    starts = np.ones(sorted_keys.shape[1], dtype=bool)
    starts[1:] = (sorted_keys[:, 1:] != sorted_keys[:, :-1]).any(axis=0)
    return starts
