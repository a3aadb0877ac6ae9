"""Changing one value in YAML text and no other character. Loading and dumping would reformat the user's file."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml
from yaml import MappingNode, ScalarNode, SequenceNode

_LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
_ANCHOR = re.compile(r"(?m)(^|[\s\[{,])&\S")
_PLAIN = re.compile(r"[\w$.][\w$.*/+() -]*")


class NotInPlaceError(Exception):
    """The error raised when an edit cannot be written at one unambiguous position in the text."""


class YamlText:
    """YAML text to edit. Each edit returns new text, or raises NotInPlaceError.

    The text must already have passed `parse_document`, which enforces the limits on size and nesting.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._line_starts = [0, *(found.end() for found in _LINE_BREAK.finditer(text))]
        self._root: Any = yaml.compose(text, Loader=yaml.CSafeLoader)

    def with_value(self, keys: Sequence[str], value: str) -> str:
        """Set the value at this path of keys."""
        mapping: Any = self._root
        for key in keys[:-1]:
            mapping = _value_in(mapping, key)
        return self._with_key(mapping, keys[-1], value)

    def with_leading_value(self, key: str, value: str) -> str:
        """Set a top-level key to a string. If the text lacks the key, it becomes the first."""
        root = self._root
        if not isinstance(root, MappingNode) or not root.value or _value_in(root, key) is not None:
            return self._with_key(root, key, value)
        first = root.value[0][0].start_mark
        start, gap = self._offset(first), ", " if root.flow_style else "\n" + " " * first.column
        return self._splice(start, start, f"{self._written(key)}: {self._written(value)}{gap}")

    def with_value_in_entry(self, line: int, key: str, value: str) -> str:
        """Set a key of the node or link that starts on `line`. No other node or link may start on that line."""
        entries = [
            mapping
            for mapping in _mappings(self._root)
            if mapping.start_mark.line == line - 1
            and any(
                isinstance(_value_in(mapping, marker_key), ScalarNode | SequenceNode)
                for marker_key in ("kind", "src", "among")
            )
        ]
        return self._with_key(entries[0] if len(entries) == 1 else None, key, value)

    def with_item(self, key: str, item: str, replacing: str | None = None) -> str:
        """Append a string to the top-level list `key`, or replace the last item if it starts with `replacing`."""
        items, written = _value_in(self._root, key), json.dumps(item, ensure_ascii=False)
        if items is None and not self._root.flow_style:
            end, indent = self._offset(self._root.end_mark), " " * self._root.start_mark.column
            gap = "\n" if self._text[:end].endswith("\n") else "\n\n"
            return self._splice(end, end, f"{gap}{indent}{key}:\n{indent}  - {written}\n")
        if not isinstance(items, SequenceNode) or not items.value or _ANCHOR.search(self._source_of(items)):
            raise NotInPlaceError
        last = items.value[-1]
        start, end = self._offset(last.start_mark), self._offset(last.end_mark)
        if replacing and last.value.startswith(replacing):
            return self._splice(start, end, written)
        if items.flow_style:
            return self._splice(end, end, f", {written}")
        return self._insert_below(last, f"{' ' * items.start_mark.column}- {written}")

    def _with_key(self, mapping: Any, key: str, value: str) -> str:
        # An anchored value may be used elsewhere too, and an edit would change every use.
        if not isinstance(mapping, MappingNode) or not mapping.value or _ANCHOR.search(self._text):
            raise NotInPlaceError
        is_json, written = self._root.flow_style, self._written(value)
        if (old := _value_in(mapping, key)) is not None:
            if not isinstance(old, ScalarNode) or not old.value or old.style in ("|", ">"):
                raise NotInPlaceError
            return self._splice(self._offset(old.start_mark), self._offset(old.end_mark), written)
        name, last = mapping.value[-1]
        if not last.value or not (getattr(last, "flow_style", False) or getattr(last, "style", "|") not in ("|", ">")):
            raise NotInPlaceError
        if mapping.flow_style:
            end = self._offset(last.end_mark)
            return self._splice(end, end, f", {json.dumps(key) if is_json else key}: {written}")
        return self._insert_below(last, f"{' ' * name.start_mark.column}{key}: {written}")

    def _written(self, value: str) -> str:
        is_plain = _PLAIN.fullmatch(value) and not self._root.flow_style
        return value if is_plain else json.dumps(value, ensure_ascii=False)

    def _insert_below(self, node: Any, line: str) -> str:
        found = _LINE_BREAK.search(self._text, self._offset(node.end_mark))
        end = found.start() if found else len(self._text)
        return self._splice(end, end, f"\n{line}")

    def _source_of(self, node: Any) -> str:
        return self._text[self._offset(node.start_mark) : self._offset(node.end_mark)]

    def _offset(self, mark: Any) -> int:
        is_past_end = mark.line >= len(self._line_starts)
        return len(self._text) if is_past_end else int(self._line_starts[mark.line] + mark.column)

    def _splice(self, start: int, end: int, new: str) -> str:
        return self._text[:start] + new + self._text[end:]


def _value_in(mapping: Any, key: str) -> Any:
    pairs = mapping.value if isinstance(mapping, MappingNode) else ()
    return next((value for name, value in pairs if name.value == key), None)


def _mappings(root: MappingNode) -> Iterator[MappingNode]:
    pending: list[Any] = [root]
    seen: set[int] = set()
    while pending:
        if id(node := pending.pop()) not in seen and not isinstance(node, ScalarNode):
            seen.add(id(node))
            if isinstance(node, MappingNode):
                yield node
            pending += (value for _, value in node.value) if isinstance(node, MappingNode) else node.value
