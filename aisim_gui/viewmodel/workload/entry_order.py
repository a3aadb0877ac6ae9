"""Sorting a workload's entries by a column of its table."""

from collections.abc import Sequence

import numpy as np

from aisim_gui.engine.trace import Trace
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.topology.topology import natural_key
from aisim_gui.spec.workload.entries import Entries, Entry
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.viewmodel.workload.entry_cells import COLUMNS, cell_text
from aisim_gui.viewmodel.workload.fields import OTHER, TYPES

_QUANTITIES = ("nbytes", "at_ns", "priority")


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


def order_by_outcome(column: str, entry: Ints, values: Sequence[Floats], descending: bool) -> Ints:
    """Sort the entries by one of the `OUTCOME_COLUMNS`. The arrays come from `outcome_values`."""
    counts = np.bincount(entry)
    if column == "time_ns" and len(entry):
        firsts = np.cumsum(counts) - counts
        return _order(np.maximum.reduceat(values[1], firsts) - np.minimum.reduceat(values[0], firsts), descending)
    sums = np.bincount(entry, values[0] if values else None).astype(np.float64)
    return _order(sums / counts if column == "formula_ns" else sums, descending)


def outcome_values(column: str, trace: Trace) -> Sequence[Floats]:
    """Return what `order_by_outcome` needs of each transaction."""
    table = trace.transactions
    if column == "moved_bytes":
        launches = ~np.isnan(table.pe_exec_ns)
        moved = np.bincount(trace.legs.transaction, trace.legs.nbytes, len(table)) if launches.any() else 0.0
        return (np.where(launches, moved, table.nbytes),)
    return (table.start_ns, table.end_ns) if column == "time_ns" else (table.formula_ns,) * (column == "formula_ns")


def _order(keys: Floats, descending: bool) -> Ints:
    return np.argsort(-keys if descending else keys, kind="stable")


def _texts(entries: Entries, part: Entry | range, column: str) -> list[str]:
    if isinstance(part, Entry):
        return [cell_text(part, column)]
    written, blank = entries.table.written, [""] * len(part)
    if column == OTHER:
        keys = [key for key in written if key.removesuffix("_pa") not in COLUMNS]
        columns = [[cell and f"{key}: {cell}" for cell in written[key].cells(part)] for key in keys]
    else:
        columns = [written[key].cells(part) for key in (column, f"{column}_pa") if key in written]
    texts = [", ".join(filter(None, cells)) for cells in zip(blank, *columns, strict=True)]
    return [TYPES[text or "dma"] for text in texts] if column == "type" else texts
