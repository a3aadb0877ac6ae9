"""The cells of an entry's row in the workload table: what the entry says, and how it fared in the run."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.units import counted, format_bytes, format_flops, format_time
from aisim_gui.spec.tiled_launch import is_tiled, tiled_operator
from aisim_gui.spec.topology.parameter_text import with_readable_quantities
from aisim_gui.spec.workload.entries import Entries, Entry
from aisim_gui.spec.workload.entry_data import entry_data
from aisim_gui.spec.workload.generators import Generator
from aisim_gui.spec.workload.replay import Replay
from aisim_gui.spec.workload.requests import Barrier, Collective, KernelLaunch
from aisim_gui.viewmodel.workload.entry_form import one_line, other_keys, paths_of, shape_keys, text_at
from aisim_gui.viewmodel.workload.fields import (
    HOST_TRANSFER_ENDS,
    KERNEL_TITLES,
    OTHER,
    PATTERNS,
    SHAPE,
    TILED_TITLES,
    TYPES,
)

COLUMNS = {
    "id": "Id",
    "type": "What",
    "src": "From",
    "dst": "To",
    "nbytes": "Size",
    "at_ns": "At",
    "after": "After",
    "priority": "Priority",
    OTHER: "Other keys",
}
OUTCOME_COLUMNS = {"count": "Count", "moved_bytes": "Bytes", "time_ns": "Time", "formula_ns": "Formula"}
OUTCOME_HELP = {
    "count": "The number of transactions.",
    "moved_bytes": "The payload of all the transactions. For a kernel, all that it reads and writes in memory.",
    "time_ns": "The simulated time from the first start to the last end.",
    "formula_ns": "The mean time of a transaction on an idle chip.",
}
DATA_COLUMNS = ("id", "type", "transactions", "nbytes", "time_ns", "mean_formula_ns")
_KERNEL_COLUMNS = {"src": "mapping.memory", "dst": "mapping.pes", "nbytes": SHAPE, "type": "operator.op"}


@dataclass(frozen=True)
class Outcome:
    """An entry's part in a run. `choices` are the planner's, such as a collective's algorithm.

    `tile_keys` holds the keys of a mapping that would give a tiled launch its present tiles.
    """

    count: int
    moved_bytes: int
    time_ns: float
    formula_ns: float
    choices: tuple[str, ...]
    tile_keys: dict[str, int]

    def text(self, column: str) -> str:
        if column == "count":
            return f"{self.count:,}"
        return format_bytes(self.moved_bytes) if column == "moved_bytes" else format_time(getattr(self, column), 4)


def outcome_of(result: Result, entry: int) -> Outcome | None:
    table, legs = result.trace.transactions, result.trace.legs
    first, end = np.searchsorted(table.entry, [entry, entry + 1]).tolist()
    if first == end:
        return None
    rows, start_ns = slice(first, end), table.start_ns[first:end]
    has_shards = table.type[first] == "kernel_launch" and first not in result.trace.kernels
    moved = legs.nbytes[legs.transaction == first] if has_shards else table.nbytes[rows]
    time_ns = float((start_ns + table.total_ns[rows]).max() - start_ns.min())
    details = table.details.get(first, {})
    choices = tuple(details[key] for key in ("mapping", "algorithm") if key in details)
    tile_keys = {key: size for each in result.trace.kernels.get(first, ()) for key, size in each.choices.items()}
    formula_ns = float(table.formula_ns[rows].mean())
    return Outcome(end - first, int(moved.sum(dtype=float)), time_ns, formula_ns, choices, tile_keys)


def data_rows(entries: Entries, result: Result | None) -> Iterator[tuple[object, ...]]:
    """Yield the `DATA_COLUMNS` of each entry. Without a run, the numbers are empty."""
    for position, (name, written) in enumerate(zip(entries.ids(), entries.written(), strict=True)):
        each = result and outcome_of(result, position)
        numbers = (each.count, each.moved_bytes, each.time_ns, each.formula_ns) if each else ("",) * 4
        yield name, written.get("type") or "dma", *numbers


def has_priorities(entries: Entries) -> bool:
    """Whether any entry has a priority. The table has that column only then."""
    column = entries.table.numbers.get("priority")
    return any(
        column is not None and column[part.start : part.stop].any() if isinstance(part, range) else part.spec.priority
        for part in entries.parts
    )


def path_in_column(entry: Entry, column: str) -> str | None:
    """Return the field that a cell edits, or None if the entry has nothing to edit there."""
    spec, path = entry.spec, column
    if isinstance(spec, Collective):
        path = {"src": "root", "dst": "ranks"}.get(column, column)
    elif isinstance(spec, KernelLaunch):
        path = (_KERNEL_COLUMNS if spec.mapping else {"dst": "ranks", "nbytes": "compute_ns"}).get(column, column)
    elif isinstance(spec, Barrier) and column == "dst":
        path = "node"
    elif isinstance(spec, Generator) and column == "type":
        path = "generate"
    if path == SHAPE:
        return path if shape_keys(entry.written) else None
    return path if path != OTHER and path in paths_of(entry) else None


def cell_text(entry: Entry, column: str) -> str:
    """Return what a cell shows, with quantities in readable units."""
    spec, path = entry.spec, path_in_column(entry, column)
    if column == "type":
        return title_of(entry)
    if column == OTHER:
        shown = ["generate", *filter(None, (path_in_column(entry, each) for each in COLUMNS))]
        data = entry_data(entry)
        if isinstance(spec, KernelLaunch) and spec.mapping:  # only some of the keys under these two have a cell
            shown += ["op", "pes", "memory", *shape_keys(data)]
            operator, mapping = data.pop("operator"), data.pop("mapping")
            data |= operator | (mapping if isinstance(mapping, dict) else {})
        return one_line(with_readable_quantities(other_keys(data, shown)))
    if column == "at_ns":
        return format_time(spec.at_ns, 4)
    if path == "nbytes" and not isinstance(spec, KernelLaunch | Barrier | Replay):
        return format_bytes(spec.buffer_bytes if isinstance(spec, Collective) else spec.nbytes)
    if path is None:
        if isinstance(spec, KernelLaunch) and column == "dst":
            return ", ".join(dict.fromkeys(shard.pe for argument in spec.args for shard in argument.shards))
        return "host" if column in ("src", "dst") and spec.type in HOST_TRANSFER_ENDS else ""
    text = text_at(entry, path)
    if path == SHAPE:
        return text.replace(" ", "")
    return text or {"ranks": "all ranks", "mapping.pes": "all PEs", "mapping.memory": default_memory(entry)}.get(
        path, ""
    )


def default_memory(entry: Entry) -> str:
    """Say where a launch's operands lie if its mapping names no memory."""
    return "main memory" if is_tiled(entry.written) else "nearest HBM"


def title_of(entry: Entry) -> str:
    """Say what an entry is, in a few words."""
    spec = entry.spec
    if isinstance(spec, Generator):
        return PATTERNS[spec.generate].replace(" to ", "-to-") + (
            " reads" if spec.type.endswith("_read") else " writes"
        )
    if isinstance(spec, KernelLaunch):
        op = str((spec.operator or {}).get("op"))
        other = op.replace("_", " ").capitalize() if spec.mapping else TYPES[spec.type]
        return "Compute" if spec.ranks else (KERNEL_TITLES | TILED_TITLES).get(op, other)
    return TYPES.get(spec.type, spec.type.capitalize())


def summary_of(entry: Entry, outcome: Outcome | None) -> str:
    """Sum up an entry's work in one line. Most of the line needs the entry's `outcome`."""
    parts = []
    if outcome:
        parts += [counted(outcome.count, "transaction")] * (entry.generates or entry.replays)
        parts += [format_bytes(outcome.moved_bytes)] * bool(outcome.moved_bytes)
    if is_tiled(entry.written):
        flops = sum(flops for _, flops in tiled_operator(entry.written).compute_work())
        parts += [format_flops(flops).removesuffix("S")] * bool(flops)
    if outcome:
        choices = outcome.choices
        if choices and is_tiled(entry.written):
            choices = choices[0].rpartition(", ")[2], *["spills"] * (len(choices) > 1)
        parts += choices
        parts.append(outcome.text("time_ns"))
    return " · ".join(parts)
