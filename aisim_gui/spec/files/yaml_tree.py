"""Building records from the YAML parser's events. Working on events lets the limits stop a huge file early."""

from collections.abc import Iterator
from sys import intern
from typing import Any

from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent

from aisim_gui.spec.core.errors import InputError, Problem, Problems, quoted
from aisim_gui.spec.core.record import MAX_NESTING, LinedList, Record

MAX_ALIASED_VALUES = 5_000_000
_NULL_WORDS = frozenset({"~", "null", "Null", "NULL"})
_NULLS = _NULL_WORDS | {""}
_STARTS = (ScalarEvent, AliasEvent, MappingStartEvent, SequenceStartEvent)
_MERGE_KEY = "<<"


class TreeBuilder:
    """A builder of records and lists from parser events.

    The loops in `_list` and `_mapping` handle scalars without anchors inline, because a large file has millions.
    """

    def __init__(self, events: Iterator[Any], file: str, problems: Problems) -> None:
        self._events = events
        self._file = file
        self._problems = problems
        self._anchors: dict[str, tuple[object, int, int]] = {}  # name -> (value, size, nesting depth)
        self._size_cache: dict[int, tuple[object, int, int]] = {}
        self._aliased_values = 0

    def documents(self) -> list[tuple[int, object]]:
        """Return the first line and the value of each document that is not empty."""
        found = ((event.start_mark.line + 1, self._value(event, 0)) for event in self._events if type(event) in _STARTS)
        return [(line, value) for line, value in found if value is not None]

    def _value(self, event: Any, depth: int, is_key: bool = False) -> Any:
        kind, line = type(event), event.start_mark.line + 1
        if kind is AliasEvent:
            return self._resolve_alias(event.anchor, depth, line)
        if kind is ScalarEvent:
            value = None if event.value in _NULLS and not event.style and not is_key else event.value
        elif depth >= MAX_NESTING:
            raise self._too_deep(line)
        else:
            value = self._mapping(depth + 1, line) if kind is MappingStartEvent else self._list(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, *self._size_and_levels(value))
        return value

    def _list(self, depth: int) -> list[Any]:
        items = LinedList() if depth == 2 else []
        for event in self._events:
            if type(items) is LinedList:
                items.lines.append(event.start_mark.line + 1)
            if type(event) is ScalarEvent and not event.anchor and event.value not in _NULLS:
                items.append(event.value)
            elif type(event) is SequenceEndEvent:
                break
            else:
                items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int, first_line: int) -> Record:
        record, events = Record((), self._file, first_line), self._events
        key_lines = record.key_lines
        for event in events:
            if type(event) is ScalarEvent and not event.anchor:
                key = intern(event.value)
            elif type(event) is MappingEndEvent:
                break
            elif not isinstance(key := self._value(event, depth, is_key=True), str):
                raise self._error(event.start_mark.line + 1, f"a key must be text, found {quoted(key)}")
            line, event = event.start_mark.line + 1, next(events)
            if key in record:
                self._problems.add(self._error(line, f"repeated key; it is already on line {record.line_of(key)}", key))
                self._value(event, depth)
                continue
            if line != first_line:
                key_lines[key] = line
            # A blank value stays an empty string: `null` is deliberate, but a blank parameter is a mistake.
            is_simple = type(event) is ScalarEvent and not event.anchor and event.value not in _NULL_WORDS
            record[key] = event.value if is_simple else self._value(event, depth)
        if _MERGE_KEY in record:
            _apply_merge_key(record)
        return record

    def _resolve_alias(self, anchor: str, depth: int, line: int) -> object:
        if anchor not in self._anchors:
            raise self._error(line, f"no anchor &{anchor} is defined above; if this is a glob, put it in quotes")
        value, size, levels = self._anchors[anchor]
        if depth + levels > MAX_NESTING:
            raise self._too_deep(line)
        self._aliased_values += size
        if self._aliased_values > MAX_ALIASED_VALUES:
            raise self._error(line, f"aliases expand past the limit of {MAX_ALIASED_VALUES:,} values")
        return value

    def _size_and_levels(self, value: object) -> tuple[int, int]:
        if not isinstance(value, dict | list):
            return 1, 0
        if id(value) not in self._size_cache:
            inner = list(map(self._size_and_levels, [*value, *value.values()] if isinstance(value, dict) else value))
            size, levels = sum(size for size, _ in inner), max((levels for _, levels in inner), default=0)
            self._size_cache[id(value)] = value, size + 1, levels + 1  # the reference prevents reuse of the id
        return self._size_cache[id(value)][1:]

    def _too_deep(self, line: int) -> InputError:
        return self._error(line, f"nested deeper than the limit of {MAX_NESTING} levels")

    def _error(self, line: int, cause: str, key: str = "") -> InputError:
        return InputError(Problem(self._file, line, key, cause))


def _apply_merge_key(record: Record) -> None:
    merged = record.pop(_MERGE_KEY)
    for base in merged if isinstance(merged, list) else [merged]:
        if not isinstance(base, Record):
            raise record.error(_MERGE_KEY, f"only mappings can be merged, found {quoted(base)}")
        for key, value in base.items():
            if key not in record:
                record[key] = value
                record.key_lines[key] = base.line_of(key)
