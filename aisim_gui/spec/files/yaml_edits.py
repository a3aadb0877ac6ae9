"""Changing a value in YAML text, and not one other character. Loading and dumping would reflow a user's lines."""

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
    """The text has no one place where this could be written."""


class YamlText:
    """Each edit gives new text. The text must have been read without an error, so that its limits hold."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._line_starts = [0, *(found.end() for found in _LINE_BREAK.finditer(text))]
        self._root: Any = yaml.compose(text, Loader=yaml.CSafeLoader)

    def with_value(self, keys: Sequence[str], value: str) -> str:
        mapping: Any = self._root
        for key in keys[:-1]:
            mapping = _value_in(mapping, key)
        return self._with_key(mapping, keys[-1], value)

    def with_value_in_entry(self, line: int, key: str, value: str) -> str:
        """In the node or link that starts on this line, if it is the only one there."""
        entries = [
            mapping
            for mapping in _mappings(self._root)
            if mapping.start_mark.line == line - 1
            and any(
                isinstance(_value_in(mapping, telling), ScalarNode | SequenceNode)
                for telling in ("kind", "src", "among")
            )
        ]
        return self._with_key(entries[0] if len(entries) == 1 else None, key, value)

    def with_item(self, key: str, item: str, replacing: str | None = None) -> str:
        """At the end of a list of texts at the top. It takes the last one's place, if that starts with `replacing`."""
        items, written = _value_in(self._root, key), json.dumps(item, ensure_ascii=False)
        if items is None and not self._root.flow_style:
            end, indent = self._at(self._root.end_mark), " " * self._root.start_mark.column
            gap = "\n" if self._text[:end].endswith("\n") else "\n\n"
            return self._spliced(end, end, f"{gap}{indent}{key}:\n{indent}  - {written}\n")
        if not isinstance(items, SequenceNode) or not items.value or _ANCHOR.search(self._through(items)):
            raise NotInPlaceError
        last = items.value[-1]
        start, end = self._at(last.start_mark), self._at(last.end_mark)
        if replacing and last.value.startswith(replacing):
            return self._spliced(start, end, written)
        if items.flow_style:
            return self._spliced(end, end, f", {written}")
        return self._below(last, f"{' ' * items.start_mark.column}- {written}")

    def _with_key(self, mapping: Any, key: str, value: str) -> str:
        # What has an anchor may stand in other places too.
        if not isinstance(mapping, MappingNode) or not mapping.value or _ANCHOR.search(self._text):
            raise NotInPlaceError
        is_json = self._root.flow_style
        written = value if _PLAIN.fullmatch(value) and not is_json else json.dumps(value, ensure_ascii=False)
        if (old := _value_in(mapping, key)) is not None:
            if not isinstance(old, ScalarNode) or not old.value or old.style in ("|", ">"):
                raise NotInPlaceError
            return self._spliced(self._at(old.start_mark), self._at(old.end_mark), written)
        name, last = mapping.value[-1]
        if not last.value or not (getattr(last, "flow_style", False) or getattr(last, "style", "|") not in ("|", ">")):
            raise NotInPlaceError
        if mapping.flow_style:
            end = self._at(last.end_mark)
            return self._spliced(end, end, f", {json.dumps(key) if is_json else key}: {written}")
        return self._below(last, f"{' ' * name.start_mark.column}{key}: {written}")

    def _below(self, node: Any, line: str) -> str:
        found = _LINE_BREAK.search(self._text, self._at(node.end_mark))
        end = found.start() if found else len(self._text)
        return self._spliced(end, end, f"\n{line}")

    def _through(self, node: Any) -> str:
        return self._text[self._at(node.start_mark) : self._at(node.end_mark)]

    def _at(self, mark: Any) -> int:
        is_past_end = mark.line >= len(self._line_starts)
        return len(self._text) if is_past_end else int(self._line_starts[mark.line] + mark.column)

    def _spliced(self, start: int, end: int, new: str) -> str:
        return self._text[:start] + new + self._text[end:]


def _value_in(mapping: Any, key: str) -> Any:
    pairs = mapping.value if isinstance(mapping, MappingNode) else ()
    return next((value for name, value in pairs if name.value == key), None)


def _mappings(root: MappingNode) -> Iterator[MappingNode]:
    waiting: list[Any] = [root]
    seen: set[int] = set()
    while waiting:
        if id(node := waiting.pop()) not in seen and not isinstance(node, ScalarNode):
            seen.add(id(node))
            if isinstance(node, MappingNode):
                yield node
            waiting += (value for _, value in node.value) if isinstance(node, MappingNode) else node.value
