"""A workload: the entries that a user wrote, and the transactions that they stand for on a topology."""

import graphlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from aisim_gui.spec.documents import Record
from aisim_gui.spec.errors import InputError, Problems, quoted, suggestion
from aisim_gui.spec.generators import Generator, Traffic
from aisim_gui.spec.requests import REQUEST_TYPES, Request, read_request
from aisim_gui.spec.units import Count
from aisim_gui.spec.validation import Format, Name, Spec, records_in, validate, validate_header

MAX_TRANSACTIONS = 2_000_000


@dataclass(frozen=True, slots=True)
class Entry:
    """One item of the `transactions` list: a transaction, or a generator of many."""

    id: str
    spec: Request | Generator
    written: Record


@dataclass(frozen=True, slots=True)
class Transaction:
    """`after` holds positions in the workload, and `entry` the position of the entry that made this."""

    id: str
    request: Request
    written: Record
    entry: int = 0
    after: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Workload:
    """Transactions in order. `topology` and `gpus` give the chip that they were written for, as a hint."""

    name: str = "untitled"
    entries: tuple[Entry, ...] = ()
    description: str = ""
    topology: str = ""
    gpus: int | None = None

    def with_entries(self, entries: Iterable[Entry]) -> "Workload":
        return replace(self, entries=tuple(entries))

    def unused_id(self, stem: str, nodes: Collection[str]) -> str:
        """An id that no entry has, and that could not be mistaken for a node."""
        taken = {entry.id for entry in self.entries}
        return next(name for number in count(1) if (name := f"{stem}{number}") not in taken and name not in nodes)


class _WorkloadFile(Spec):
    format: Format = 1
    name: Name | None = None
    description: str | None = None
    topology: Name | None = None
    gpus: Count | None = None
    transactions: Any


def read_workload(document: Record) -> Workload:
    problems = Problems()
    header = validate_header(_WorkloadFile, document, problems)
    with problems.gathered():
        entries = read_entries(records_in(document, "transactions"))
    problems.raise_if_any()
    return Workload(
        header.name or Path(document.file).stem, entries, header.description or "", header.topology or "", header.gpus
    )


def read_entry(written: Record, default_id: str) -> Entry:
    spec = validate(Generator, written) if "generate" in written else read_request(written)
    return Entry(spec.id or default_id, spec, written)


def read_entries(records: list[Record]) -> tuple[Entry, ...]:
    problems, entries = Problems(), []
    written_ids = [str(written.get("id") or "").strip() for written in records]
    taken = set(written_ids)
    # What a generator makes depends on the topology, so here each stands as one transaction.
    items: list[tuple[str, tuple[str, ...], Record]] = []
    for position, written in enumerate(records):
        default_id = f"t{position}"
        while default_id in taken:
            default_id += "_"
        try:
            entries.append(entry := read_entry(written, default_id))
            items.append((entry.id, entry.spec.after, written))
        except InputError as error:
            problems.add(error)
            items.append((written_ids[position] or default_id, (), written))  # so that no `after` is blamed for it
    with problems.gathered():
        _dependencies(items, {}, unchecked_under={name for name, _, written in items if "generate" in written})
    problems.raise_if_any()
    return tuple(entries)


def transactions_of(workload: Workload, nodes: Collection[str]) -> list[Transaction]:
    """Every transaction in workload order, with generators run on these node ids."""
    problems, traffic, total = Problems(), {}, 0
    for position, entry in enumerate(workload.entries):
        with problems.gathered():
            if isinstance(entry.spec, Generator):
                traffic[position] = Traffic(entry.spec, entry.written, nodes)
            total += traffic[position].size if position in traffic else 1
        if total > MAX_TRANSACTIONS:
            cause = f"this makes {total:,} transactions, past the limit of {MAX_TRANSACTIONS:,}"
            problems.add(entry.written.error("", cause), fatal=True)
    problems.raise_if_any()
    made: list[tuple[str, Request, int]] = []
    groups: dict[str, range] = {}
    for position, entry in enumerate(workload.entries):
        if isinstance(entry.spec, Generator):
            first, request_type = len(made), REQUEST_TYPES[entry.spec.type]
            made += [
                (keys["id"], request_type.model_construct(**keys), position)
                for keys in traffic[position].transactions(entry.id)
            ]
            groups[entry.id] = range(first, len(made))
        else:
            made.append((entry.id, entry.spec, position))
    written = [entry.written for entry in workload.entries]
    after = _dependencies([(name, request.after, written[position]) for name, request, position in made], groups, ())
    return [
        Transaction(name, request, written[position], position, parents)
        for (name, request, position), parents in zip(made, after, strict=True)
    ]


def _dependencies(
    items: list[tuple[str, tuple[str, ...], Record]], groups: dict[str, range], unchecked_under: Collection[str]
) -> list[tuple[int, ...]]:
    """The positions that each item waits for. Refuses repeated ids, unknown ones and cycles."""
    problems = Problems()
    positions: dict[str, int] = {}
    for position, (name, _, written) in enumerate(items):
        if (first := positions.setdefault(name, position)) != position:
            earlier = items[first][2].line
            problems.add(
                written.error("id", f"{quoted(name)} is already used" + (f" on line {earlier}" if earlier else ""))
            )
    # A generator's transactions share one tuple, which keeps a barrier between two large ones small.
    resolved: dict[tuple[str, ...], tuple[int, ...]] = {}
    for _, after, written in items:
        if after not in resolved:
            parents: list[int] = []
            for name in after:
                if name in positions or name in groups:
                    parents += [positions[name]] if name in positions else groups[name]
                elif name.rpartition(".")[0] not in unchecked_under:
                    cause = f"no transaction has the id {quoted(name)}" + suggestion(name, chain(groups, positions))
                    problems.add(written.error("after", cause))
            resolved[after] = tuple(dict.fromkeys(parents))
    if cycle := _cycle(items, resolved):
        problems.add(cycle)
    problems.raise_if_any()
    return [resolved[after] for _, after, _ in items]


def _cycle(
    items: list[tuple[str, tuple[str, ...], Record]], resolved: dict[tuple[str, ...], tuple[int, ...]]
) -> InputError | None:
    waits_for: dict[object, Iterable[object]] = {position: [item[1]] for position, item in enumerate(items) if item[1]}
    waits_for.update(resolved.items())
    try:
        graphlib.TopologicalSorter(waits_for).prepare()
    except graphlib.CycleError as error:
        ring = [step for step in reversed(error.args[1][1:]) if isinstance(step, int)]
        names = [items[position][0] for position in ring[:10]] + (["..."] if len(ring) > 10 else [])
        cause = "these wait for each other in a cycle, so none can start: " + " → ".join([*names, names[0]])
        return items[ring[0]][2].error("after", cause)
    return None
