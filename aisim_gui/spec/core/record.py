"""Dictionaries and lists that store the file and line where a user wrote them."""

from collections.abc import Iterable
from typing import Any

from aisim_gui.spec.core.errors import InputError, Problem

MAX_NESTING = 64


class Record(dict[str, Any]):
    """A mapping from an input file, with the line of the mapping and the line of each key."""

    __slots__ = ("file", "key_lines", "line")

    def __init__(self, items: Iterable[tuple[str, Any]] | dict[str, Any] = (), file: str = "", line: int = 0) -> None:
        dict.__init__(self, items)
        self.file = file
        self.line = line
        self.key_lines: dict[str, int] = {}  # may omit the keys on the mapping's first line

    def line_of(self, key: str) -> int:
        return self.key_lines.get(key, self.line)

    def error(self, key: str, cause: str) -> InputError:
        return InputError(Problem(self.file, self.line_of(key), key, cause))

    def holding(self, items: Iterable[tuple[str, Any]]) -> "Record":
        """Return a record with these items, and with this record's file and lines."""
        record = Record(items, self.file, self.line)
        record.key_lines = self.key_lines.copy()
        return record


class LinedList(list[Any]):
    """A list directly under a top-level key of a file, with the line of each item."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[int] = []


class Changed(Record):
    """A record after overrides. `entry` is the original record, and `overridden` names the changed keys."""

    __slots__ = ("entry", "overridden")
    entry: Record
    overridden: frozenset[str]

    @classmethod
    def of(cls, record: Record, change: Record) -> "Changed":
        changed = cls(record | change, record.file, record.line)
        changed.key_lines = record.key_lines | dict.fromkeys(change, change.line)
        changed.entry = entry_of(record)
        changed.overridden = frozenset(change).union(record.overridden if isinstance(record, Changed) else ())
        return changed


def entry_of(written: Record) -> Record:
    """Return the record as its file has it, before any overrides."""
    return written.entry if isinstance(written, Changed) else written
