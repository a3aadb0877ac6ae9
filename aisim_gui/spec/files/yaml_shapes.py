"""A fast path that reads a large YAML file into records, if most entries differ only in their digits.

An entry's shape is its text with every digit replaced by 0. PyYAML creates three objects per word, so this module
parses each shape once, and slices the values out of all its entries at the same offsets. That halves the time to run a
flat topology of 100,000 nodes (see tests/benchmarks/scale.py).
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

_MIN_ENTRIES_PER_SHAPE = 8  # with fewer, parsing each shape separately is no faster
_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_OTHER_LINE_ENDS = "\r\x85\u2028\u2029"
_SECTION = re.compile(
    r"""(?mx)^ (?P<head> (?P<key>\w++): \ *+ (?:(?<=\ )\#.*+)?+ \n (?:\ *+ (?:\#.*+)?+ \n)*+ )
    (?P<entries> (?=(?P<indent>\ *+)) (?:(?:[ \#].*+ | -\ .*+)?+ \n)++ )"""
)


class _NeedsParserError(ValueError):
    """The error raised where the fast path might read the text differently from the full parser."""


def repetitive_yaml(text: str, file: str) -> Record | None:
    """Parse YAML into records.

    Return None if the text has a mistake, or if no section is repetitive. The caller then uses the full parser, which
    reports any mistake.
    """
    sections: dict[str, tuple[int, object]] = {}
    line, counted_to = 1, 0

    def extract_section(section: re.Match[str]) -> str:
        nonlocal line, counted_to
        line, counted_to = line + text.count("\n", counted_to, section.start()), section.start()
        try:
            sections[section["key"]] = line, _entries_of(section, file, line + section["head"].count("\n"))
        except (yaml.YAMLError, ValueError):
            return section[0]
        # Leave a placeholder. It parses as [None] only if the section is at the top level, and not in a string or
        # braces.
        return section["head"] + "-" + "\n" * section["entries"].count("\n")

    try:
        text = text.replace("\r\n", "\n") + "\n" * (not text.endswith("\n"))
        if any(end in text for end in _OTHER_LINE_ENDS):
            return None
        rest = _SECTION.sub(extract_section, text)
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
    if len(rows_of_shape) * _MIN_ENTRIES_PER_SHAPE > len(texts):
        raise _NeedsParserError

    keys, values = [""] * len(texts), LinedList()
    values += repeat(None, len(texts))
    for shape, rows in rows_of_shape.items():
        group = _ShapeGroup(shape, [texts[row] for row in rows], [lines[row] for row in rows], file)
        for row, key, value in zip(rows, *group.keys_and_values(is_list), strict=True):
            keys[row], values[row] = key, value
    if is_list:
        values.lines = lines
        return values
    record = Record(zip(keys, values, strict=True), file, first_line)
    record.key_lines = dict(zip(keys, lines, strict=True))
    if len(record) != len(keys):
        raise _NeedsParserError
    return record


class _ShapeGroup:
    """All the entries of one shape. Each value in the shape becomes a column, with that value from every entry."""

    def __init__(self, shape: str, texts: list[str], lines: list[int], file: str) -> None:
        self._texts, self._lines, self._file = texts, lines, file
        self._slices: dict[str, slice] = {}
        self._model = _tree(self._events(shape), file)

    def keys_and_values(self, is_list: bool) -> tuple[list[Any], list[Any]]:
        (entries,) = self._model.values()
        if not isinstance(entries, LinedList if is_list else Record) or len(entries) != 1:
            raise _NeedsParserError
        ((key, value),) = entries.items() if isinstance(entries, Record) else [(None, entries[0])]
        return self._column(key), self._column(value)

    def _events(self, shape: str) -> Iterator[Any]:
        """Yield the parser's events for the shape, nested under a key as in its file.

        A word with digits is replaced by a name under which `_slices` stores the word's offsets.
        """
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
                    self._slices[event.value] = cut
            yield event

    def _column(self, model: Any) -> list[Any]:
        if isinstance(model, Record):
            return self._records(model)
        if isinstance(model, list):
            return list(map(list, self._rows(model)))
        if cut := self._slices.get(model):
            return [text[cut] for text in self._texts]
        return [model] * len(self._texts)

    def _rows(self, models: Any) -> Iterator[tuple[Any, ...]]:
        return zip(*map(self._column, models), strict=True) if models else repeat((), len(self._texts))

    def _records(self, model: Record) -> list[Record]:
        # The shape starts on line 2 of the parsed text.
        first_lines = [line + model.line - 2 for line in self._lines]
        items = map(zip, self._rows(model), self._rows(model.values()))
        records = list(map(Record, items, repeat(self._file), first_lines))
        if set(map(len, records)) != {len(model)}:
            raise _NeedsParserError
        for key, line in model.key_lines.items():
            for record, own_key in zip(records, self._column(key), strict=True):
                record.key_lines[own_key] = record.line + line - model.line
        return records
