"""Records from a large YAML file, most of whose entries differ from others only in their digits.

PyYAML makes three objects for each word. So it parses one entry of each shape, and the rest are cut at the same places.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, repeat
from typing import Any

import yaml

from aisim_gui.spec.core.errors import Problems
from aisim_gui.spec.core.record import LinedList, Record
from aisim_gui.spec.files.yaml_tree import TreeBuilder

_LEAST_ENTRIES_PER_SHAPE = 8  # with fewer, parsing each shape apart gains nothing
_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_OTHER_LINE_ENDS = "\r\x85\u2028\u2029"
_SECTION = re.compile(
    r"""(?mx)^ (?P<head> (?P<key>\w++): \ *+ (?:(?<=\ )\#.*+)?+ \n (?:\ *+ (?:\#.*+)?+ \n)*+ )
    (?P<entries> (?=(?P<indent>\ *+)) (?:(?:[ \#].*+ | -\ .*+)?+ \n)++ )"""
)


class _NeedsParserError(ValueError):
    """The short cut might read this differently."""


def repetitive_yaml(text: str, file: str) -> Record | None:
    """None for a mistake, or if no section repeats itself. The parser then reads it all, or says what is wrong."""
    sections: dict[str, tuple[int, object]] = {}
    line, counted_to = 1, 0

    def set_aside(section: re.Match[str]) -> str:
        nonlocal line, counted_to
        line, counted_to = line + text.count("\n", counted_to, section.start()), section.start()
        try:
            sections[section["key"]] = line, _entries_of(section, file, line + section["head"].count("\n"))
        except (yaml.YAMLError, ValueError):
            return section[0]
        # The parser gives this back as it stands only if the section was at the top, and not inside text or braces.
        return section["head"] + "-" + "\n" * section["entries"].count("\n")

    try:
        text = text.replace("\r\n", "\n") + "\n" * (not text.endswith("\n"))
        if any(end in text for end in _OTHER_LINE_ENDS):
            return None
        rest = _SECTION.sub(set_aside, text)
        if not sections:
            return None
        document = _tree(iter(yaml.CSafeLoader(rest).get_event, None), file)
    except (yaml.YAMLError, ValueError):
        return None
    for key, (line, entries) in sections.items():
        if document.get(key) != [None] or document.line_of(key) != line:
            return None
        document[key] = entries
    return document


def _tree(events: Iterator[Any], file: str) -> Record:
    repeats = Problems()
    ((_, tree),) = TreeBuilder(events, file, repeats).documents()
    repeats.raise_if_any()
    if not isinstance(tree, Record):
        raise _NeedsParserError
    return tree


def _entries_of(section: re.Match[str], file: str, first_line: int) -> LinedList | Record:
    indent, body = section["indent"], section["entries"]
    is_list = body.startswith(f"{indent}- ")
    between = re.compile(rf"\n(?={indent}- )" if is_list else rf"""\n(?={indent}[\w"'])""")
    if not between.match("\n" + body[: len(indent) + 2]):
        raise _NeedsParserError
    texts = between.split(body)
    lines = list(accumulate((text.count("\n") + 1 for text in texts[:-1]), initial=first_line))
    rows_of_shape = defaultdict(list)
    for row, shape in enumerate(between.split(body.encode().translate(_AS_ZEROS).decode())):
        rows_of_shape[shape].append(row)
    if len(rows_of_shape) * _LEAST_ENTRIES_PER_SHAPE > len(texts):
        raise _NeedsParserError

    keys, values = [""] * len(texts), LinedList()
    values += repeat(None, len(texts))
    for shape, rows in rows_of_shape.items():
        alike = _Alike(shape, [texts[row] for row in rows], [lines[row] for row in rows], file)
        for row, key, value in zip(rows, *alike.keys_and_values(is_list), strict=True):
            keys[row], values[row] = key, value
    if is_list:
        values.lines = lines
        return values
    record = Record(zip(keys, values, strict=True), file, first_line)
    record.key_lines = dict(zip(keys, lines, strict=True))
    if len(record) != len(keys):
        raise _NeedsParserError
    return record


class _Alike:
    """Entries of one shape. Each value of the shape stands for a column, which has that value of every entry."""

    def __init__(self, shape: str, texts: list[str], lines: list[int], file: str) -> None:
        self._texts, self._lines, self._file = texts, lines, file
        self._cuts: dict[str, slice] = {}
        self._model = _tree(self._events(shape), file)

    def keys_and_values(self, is_list: bool) -> tuple[list[Any], list[Any]]:
        (entries,) = self._model.values()
        if not isinstance(entries, LinedList if is_list else Record) or len(entries) != 1:
            raise _NeedsParserError
        ((key, value),) = entries.items() if isinstance(entries, Record) else [(None, entries[0])]
        return self._column(key), self._column(value)

    def _events(self, shape: str) -> Iterator[Any]:
        """Those of the shape under a key, as it stands in its file. A word with digits gives way to its cut's name."""
        head = "key:\n"
        event: Any
        for event in iter(yaml.CSafeLoader(f"{head}{shape}\n").get_event, None):
            if getattr(event, "anchor", None) or getattr(event, "tag", None):
                raise _NeedsParserError
            if getattr(event, "value", None):
                quote = bool(event.style)
                cut = slice(event.start_mark.index - len(head) + quote, event.end_mark.index - len(head) - quote)
                if event.start_mark.line and (shape[cut] != event.value or event.value == "<<"):
                    raise _NeedsParserError
                if "0" in event.value:
                    event.value = f"\0{cut.start}"
                    self._cuts[event.value] = cut
            yield event

    def _column(self, model: Any) -> list[Any]:
        if isinstance(model, Record):
            return self._records(model)
        if isinstance(model, list):
            return list(map(list, self._rows(model)))
        if cut := self._cuts.get(model):
            return [text[cut] for text in self._texts]
        return [model] * len(self._texts)

    def _rows(self, models: Any) -> Iterator[tuple[Any, ...]]:
        return zip(*map(self._column, models), strict=True) if models else repeat((), len(self._texts))

    def _records(self, model: Record) -> list[Record]:
        # The shape stands on line 2 of what was parsed.
        first_lines = [line + model.line - 2 for line in self._lines]
        items = map(zip, self._rows(model), self._rows(model.values()))
        records = list(map(Record, items, repeat(self._file), first_lines))
        if set(map(len, records)) != {len(model)}:
            raise _NeedsParserError
        for key, line in model.key_lines.items():
            for record, own_key in zip(records, self._column(key), strict=True):
                record.key_lines[own_key] = record.line + line - model.line
        return records
