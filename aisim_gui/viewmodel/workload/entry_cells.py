"""Converting between a workload entry and the cells of its table row."""

from typing import Any

import numpy as np
import yaml

from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.units import format_bytes, format_time
from aisim_gui.spec.topology.parameter_text import with_readable_quantities
from aisim_gui.spec.workload.entries import Entry
from aisim_gui.spec.workload.entry_data import entry_data
from aisim_gui.spec.workload.requests import Barrier, Collective, KernelLaunch
from aisim_gui.viewmodel.workload.inject_fields import is_address, keys_in, names_in

OTHER = "other"
COLUMNS = {
    "id": "Id",
    "type": "Type",
    "src": "From",
    "dst": "To",
    "nbytes": "Size",
    "at_ns": "At",
    "after": "After",
    OTHER: "Other keys",
}
# The keys that a collective shows in the From and To columns.
_COLLECTIVE_KEYS = {"src": "root", "dst": "ranks"}


def cell_text(entry: Entry, column: str, for_editing: bool) -> str:
    """Return a cell's text: as the user wrote it if `for_editing`, and otherwise with quantities in readable units."""
    data = entry_data(entry)
    if column == OTHER:
        return _one_line(_other_keys(data) if for_editing else with_readable_quantities(_other_keys(data)))[1:-1]
    if not for_editing and column == "at_ns":
        return format_time(entry.spec.at_ns, 4)
    if not for_editing and column == "nbytes" and not isinstance(entry.spec, KernelLaunch | Barrier):
        return format_bytes(entry.spec.nbytes)
    if isinstance(entry.spec, Collective) and column in _COLLECTIVE_KEYS:
        column = _COLLECTIVE_KEYS[column]
        if column == "ranks" and column not in data and not for_editing:
            return "every accelerator"
    value = data.get(column, data.get(f"{column}_pa", ""))
    if f"{column}_pa" in data and isinstance(value, int):
        return hex(value)
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def edited_keys(entry: Entry, column: str, text: str) -> dict[str, Any]:
    """Return the entry's keys after one cell is set to `text`."""
    data, text = entry_data(entry), text.strip()
    if column == OTHER:
        others = _other_keys(data)
        return {key: value for key, value in data.items() if key not in others} | keys_in(text, COLUMNS[OTHER])
    if isinstance(entry.spec, Collective):
        column = _COLLECTIVE_KEYS.get(column, column)
    data.pop(f"{column}_pa", None)
    if column in ("src", "dst") and is_address(text):
        data.pop(column, None)
        column = f"{column}_pa"
    is_list = column in ("after", "ranks") or (
        column in ("src", "dst") and ("generate" in data or data["type"] == "multicast") and "," in text
    )
    data[column] = names_in(text) if is_list else text
    return {key: value for key, value in data.items() if value or key != column}


def outcome_texts(result: Result, entry: int) -> tuple[str, str]:
    """Format the actual and formula times of an entry's transaction, or their means if the entry has several."""
    table = result.trace.transactions
    rows = slice(*np.searchsorted(table.entry, [entry, entry + 1]))
    if not (count := rows.stop - rows.start):
        return "", ""
    suffix = " mean" if count > 1 else ""
    return format_time(table.total_ns[rows].mean(), 4) + suffix, format_time(table.formula_ns[rows].mean(), 4) + suffix


def _other_keys(data: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in data.items()
        if key.removesuffix("_pa") not in (*COLUMNS, *_COLLECTIVE_KEYS.values())
    }


def _one_line(data: dict[str, Any]) -> str:
    return yaml.safe_dump(data, default_flow_style=True, sort_keys=False, allow_unicode=True, width=2**30).strip()
