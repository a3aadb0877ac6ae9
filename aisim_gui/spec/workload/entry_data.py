"""Converting a workload's entries to plain data, and comparing them with the entries of their file."""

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
    """The edit that saves one entry. `old_position` is its position in the old file, or None for a new entry.

    `changes` holds the keys to write, with None for a key to remove.
    """

    old_position: int | None
    changes: Mapping[str, Any]


def data_of(name: str, written: Mapping[str, Any]) -> dict[str, Any]:
    """Return an entry's keys as its author wrote them, with their units. The id and the type are always included."""
    given = {key: value for key, value in written.items() if value not in (None, "")}
    data: dict[str, Any] = plain_values({"id": name, "type": "dma"} | given | {"id": name})
    return data


def entry_data(entry: Entry) -> dict[str, Any]:
    """Return an entry's keys as its author wrote them, with their units."""
    return data_of(entry.id, entry.written)


def all_data(entries: Entries) -> Iterator[dict[str, Any]]:
    return map(data_of, entries.ids(), entries.written())


def plain_values(value: Any) -> Any:
    """Convert records to plain dictionaries without None values, and bare numeric text to numbers."""
    if isinstance(value, dict):
        return {key: plain_values(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [plain_values(inner) for inner in value]
    if isinstance(value, str) and _BARE_NUMBER.fullmatch(value):
        number = float(value) if "." in value else int(value)
        return number if str(number) == value else value
    return value


def edits_between(old: Entries, new: Entries) -> list[EntryEdit]:
    """List the smallest edits that turn the file of `old` into `new`. Each entry of `new` gets one edit."""
    old_ids, old_written, ids = old.ids(), list(old.written()), new.ids()
    edits = []
    for position, (name, old_position, written) in enumerate(
        zip(ids, _old_positions(old, new), new.written(), strict=True)
    ):
        if old_position is None:
            edits.append(EntryEdit(None, data_of(name, written)))
            continue
        changes = _changes(old_written[old_position], written)
        # An entry without an id is named after its position, so it needs an explicit id once it moves.
        keeps_name = name == old_ids[old_position] if old_written[old_position].get("id") else name == f"t{position}"
        edits.append(EntryEdit(old_position, changes if keeps_name else {"id": plain_values(name)} | changes))
    return edits


def are_alike(first: Entries, second: Entries) -> bool:
    """Tell whether two lists of entries have the same ids and the same meaning."""
    return first.ids() == second.ids() and not any(map(_changes, first.written(), second.written()))


def _old_positions(old: Entries, new: Entries) -> list[int | None]:
    """Find each new entry's position in `old`: by a former id if its renaming is unsaved, and otherwise by id."""
    unmatched = {name: position for position, name in enumerate(old.ids())}
    renamed = {position: part for position, part in new.placed_parts() if isinstance(part, Entry) and part.former_ids}
    ids = new.ids()
    never_renamed = set(ids) - {entry.id for entry in renamed.values()}
    found: dict[int, int] = {}
    for position, entry in renamed.items():
        former = [name for name in entry.former_ids if name in unmatched]
        if entry.id in unmatched:  # either this entry's own row, or the row of an entry that had the id before
            is_saved = not _changes(old.written_at(unmatched[entry.id]), entry.written)
            former = [] if is_saved else [name for name in former if name not in never_renamed]
        if former:
            found[position] = unmatched.pop(former[0])
    return [found[position] if position in found else unmatched.get(name) for position, name in enumerate(ids)]


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys, other than the id, whose values differ in meaning. `10 kB` equals 10000."""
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
