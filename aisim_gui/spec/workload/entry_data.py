"""A workload's entries as plain data, and how they differ from the entries of the file that they came from."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from aisim_gui.spec.core.units import BYTES, NANOSECONDS
from aisim_gui.spec.workload.entries import Entries, Entry

_BARE_NUMBER = re.compile(r"(0|[1-9][0-9]{0,17})(\.[0-9]+)?")


@dataclass(frozen=True, slots=True)
class EntryEdit:
    """How to write one entry. `was` is its position in the old file, or None for a new entry.

    `changes` holds the keys to write, with None for a key to remove.
    """

    was: int | None
    changes: Mapping[str, Any]


def data_of(name: str, written: Mapping[str, Any]) -> dict[str, Any]:
    """An entry as its author wrote it, units and all, with its id and type."""
    given = {key: value for key, value in written.items() if value not in (None, "")}
    data: dict[str, Any] = plain_values({"id": name, "type": "dma"} | given | {"id": name})
    return data


def all_data(entries: Entries) -> Iterator[dict[str, Any]]:
    return map(data_of, entries.ids(), entries.written())


def plain_values(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: plain_values(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [plain_values(inner) for inner in value]
    if isinstance(value, str) and _BARE_NUMBER.fullmatch(value):
        number = float(value) if "." in value else int(value)
        return number if str(number) == value else value
    return value


def edits_between(old: Entries, new: Entries) -> list[EntryEdit]:
    """List the least that must be written to turn the file of `old` into `new`, with one edit for each new entry."""
    old_ids, old_written, ids = old.ids(), list(old.written()), new.ids()
    edits = []
    for position, (name, was, written) in enumerate(zip(ids, _old_positions(old, new), new.written(), strict=True)):
        if was is None:
            edits.append(EntryEdit(None, data_of(name, written)))
            continue
        changes = _changes(old_written[was], written)
        # An entry without an id is named after its position, so it needs one once it has moved.
        keeps_name = name == old_ids[was] if old_written[was].get("id") else name == f"t{position}"
        edits.append(EntryEdit(was, changes if keeps_name else {"id": plain_values(name)} | changes))
    return edits


def are_alike(first: Entries, second: Entries) -> bool:
    return first.ids() == second.ids() and not any(map(_changes, first.written(), second.written()))


def _old_positions(old: Entries, new: Entries) -> list[int | None]:
    """Match entries by id, or by a former id unless the file has been saved since the renaming."""
    free = {name: position for position, name in enumerate(old.ids())}
    renamed = {position: part for position, part in new.placed_parts() if isinstance(part, Entry) and part.former_ids}
    ids = new.ids()
    never_renamed = set(ids) - {entry.id for entry in renamed.values()}
    found: dict[int, int] = {}
    for position, entry in renamed.items():
        former = [name for name in entry.former_ids if name in free]
        if entry.id in free:  # its own row, or that of an entry which had the id before
            is_saved = not _changes(old.written_at(free[entry.id]), entry.written)
            former = [] if is_saved else [name for name in former if name not in never_renamed]
        if former:
            found[position] = free.pop(former[0])
    return [found[position] if position in found else free.get(name) for position, name in enumerate(ids)]


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """The keys other than the id whose meaning differs. `10 kB` and 10000 mean the same."""
    if old == new:
        return {}
    before, after = data_of("", old), data_of("", new)
    return {key: after.get(key) for key in after | before if not _is_same(key, before.get(key), after.get(key))}


def _is_same(key: str, first: Any, second: Any) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        return all(_is_same(each, first.get(each), second.get(each)) for each in first | second)
    if isinstance(first, list) or isinstance(second, list):
        firsts, seconds = (
            [] if each is None else each if isinstance(each, list) else [each] for each in (first, second)
        )
        return len(firsts) == len(seconds) and all(_is_same(key, *pair) for pair in zip(firsts, seconds, strict=True))
    if first is None or second is None:
        return first is second
    if isinstance(first, bool) or isinstance(second, bool):
        return str(first).lower() == str(second).lower()
    with suppress(ValueError):
        if quantity := NANOSECONDS if key.endswith("_ns") else BYTES if key.endswith("bytes") else None:
            return quantity(first) == quantity(second)
        if key not in ("src", "dst", "after") and float in (type(first), type(second)):
            return float(str(first)) == float(str(second))
    return str(first).strip() == str(second).strip()
