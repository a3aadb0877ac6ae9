"""Sorting a workload's entries by a column of its table."""

import numpy as np

from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.topology.topology import natural_key
from aisim_gui.spec.workload.entries import Entries, Entry
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.viewmodel.workload.entry_cells import COLUMNS, OTHER, cell_text

_QUANTITIES = ("nbytes", "at_ns")


def order_by_cell(workload: Workload, column: str, descending: bool) -> Ints:
    """Sort quantities by value, and text in natural order (t2 before t10). Ties keep the workload's order."""
    entries = workload.entries
    if column in _QUANTITIES:
        given = entries.table.numbers.get(column, np.zeros(len(entries.table.lines)))
        parts = (
            given[part.start : part.stop] if isinstance(part, range) else [getattr(part.spec, column, 0)]
            for part in entries.parts
        )
        return _order(np.concatenate([np.zeros(0), *parts]), descending)
    texts = (
        entries.ids() if column == "id" else [text for part in entries.parts for text in _texts(entries, part, column)]
    )
    rank_of = {text: rank for rank, text in enumerate(sorted(dict.fromkeys(texts), key=natural_key))}
    return _order(np.array([rank_of[text] for text in texts], dtype=np.float64), descending)


def order_by_mean(entry: Ints, times_ns: Floats, count: int, descending: bool) -> Ints:
    """Sort the entries by the mean time of their transactions."""
    return _order(np.bincount(entry, times_ns, count) / np.maximum(np.bincount(entry, minlength=count), 1), descending)


def _order(keys: Floats, descending: bool) -> Ints:
    return np.argsort(-keys if descending else keys, kind="stable")


def _texts(entries: Entries, part: Entry | range, column: str) -> list[str]:
    if isinstance(part, Entry):
        return [cell_text(part, column, for_editing=False)]
    written, blank = entries.table.written, [""] * len(part)
    if column == OTHER:
        keys = [key for key in written if key.removesuffix("_pa") not in COLUMNS]
        columns = [[cell and f"{key}: {cell}" for cell in written[key].cells(part)] for key in keys]
    else:
        columns = [written[key].cells(part) for key in (column, f"{column}_pa") if key in written]
    absent = "dma" if column == "type" else ""
    return [", ".join(filter(None, cells)) or absent for cells in zip(blank, *columns, strict=True)]
