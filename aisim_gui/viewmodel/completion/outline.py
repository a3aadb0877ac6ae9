"""A forgiving scan of half-typed YAML, which finds its structure and the cursor's place in it.

A YAML parser stops at the first mistake, and text that is being typed nearly always has one.
"""

import re
from dataclasses import dataclass, field

ITEM = "-"  # the step from a list to one of its items

_CURSOR = "\0"
# In a long file, only these lines are scanned, and the lines that enclose them.
_HEAD_LINES, _NEARBY_LINES, _MAX_LINE_LENGTH = 300, 100, 4000
_MAX_DEPTH = 64
_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_DASH = re.compile(r"-(?: +|$)")
_BLOCK_KEY = re.compile(rf"({_QUOTED}|[^\s#{{\[][^#]*?):(?:\s+|$)")
_BLOCK_VALUE = re.compile(rf"{_QUOTED}|(?:[^#]|(?<=\S)#)*")
_ANCHOR = re.compile(r"&[\w-]+\s*")
_FLOW_TOKEN = re.compile(
    rf"(?P<comment>(?<!\S)#.*)|(?P<mark>[{{}}\[\],]|:(?=[\s,\]}}]|$)|(?<=\"):)"
    rf"|{_QUOTED}|[^\s{{}}\[\],](?:[^{{}}\[\],:#]|:(?![\s,\]}}]|$)|(?<=\S)#)*"
)


@dataclass(eq=False)
class Section:
    """A mapping or a list. `indent` is None in flow style. `key` is the key, or ITEM, that the scan has reached."""

    indent: int | None
    key: str | None = None
    is_list: bool = False
    values: dict[str, "Section | str"] = field(default_factory=dict)

    def section(self, key: str) -> "Section":
        return found if isinstance(found := self.values.get(key), Section) else Section(None)

    def text(self, key: str) -> str:
        return found if isinstance(found := self.values.get(key), str) else ""


@dataclass(frozen=True)
class Cursor:
    """The cursor's place. `path` leads to the last of `sections` for a key, and on to its key for a value.

    `typed` and `rest` are the parts of the key or value before and after the cursor.
    """

    sections: tuple[Section, ...]
    path: tuple[str, ...]
    is_key: bool
    typed: str
    rest: str


def find_cursor(before: str, after: str) -> Cursor | None:
    """Scan the text on both sides of the cursor. Return None if the cursor is in a comment."""
    scan = _Scan()
    for line in _lines_to_scan(before.replace(_CURSOR, ""), after.replace(_CURSOR, "")):
        scan.read(line)
    return scan.cursor


def next_indent(before: str) -> int:
    """Return the indent of a new line: that of the line before, or of its entry if that line ends a flow section."""
    *above, last = (line.replace(_CURSOR, "") for line in _lines_to_scan(before, ""))
    scan, indent = _Scan(), len(last) - len(last.lstrip())
    for line in above:
        scan.read(line)
    was_in_flow = scan.in_flow
    scan.read(last)
    return min(max(scan.block_indent, 0), indent) if was_in_flow and not scan.in_flow else indent


def _lines_to_scan(before: str, after: str) -> list[str]:
    (*above, start), (end, *below) = before.split("\n"), after.split("\n", _HEAD_LINES + 1)[: _HEAD_LINES + 1]
    skipped, enclosing = above[_HEAD_LINES:-_NEARBY_LINES], list[str]()
    if skipped:
        indent = _MAX_LINE_LENGTH
        for line in reversed(skipped):
            content = line.lstrip()
            if content[:1] not in "#" and (own := 2 * (len(line) - len(content)) + (content[0] == "-")) < indent:
                indent = own
                enclosing.insert(0, line)
        above[_HEAD_LINES:-_NEARBY_LINES] = enclosing
    return [line[:_MAX_LINE_LENGTH] for line in (*above, start + _CURSOR + end, *below)]


class _Scan:
    def __init__(self) -> None:
        self.cursor: Cursor | None = None
        self._open: list[Section] = []
        self._root = Section(0)
        self._after_colon = False

    def read(self, line: str) -> None:
        content = line.lstrip()
        if not content or content.startswith(("#", "---")):
            return
        column = len(line) - len(content)
        # A line that is no deeper than its block ends any flow section, even one that lacks its bracket.
        if not self.in_flow or column <= self.block_indent:
            self._close_deeper(column, bool(_DASH.match(content)))
            column = self._read_block(line, column)
        for token in _FLOW_TOKEN.finditer(line, column):
            if token["mark"]:
                self._read_mark(token[0])
            elif self.in_flow and not token["comment"]:
                self._read_scalar(token[0], is_key=not (self._open[-1].is_list or self._after_colon))

    @property
    def block_indent(self) -> int:
        return max((each.indent for each in self._open if each.indent is not None), default=-1)

    @property
    def in_flow(self) -> bool:
        return bool(self._open) and self._open[-1].indent is None

    def _close_deeper(self, column: int, is_item: bool) -> None:
        while self._open:
            last = self._open[-1]
            if last.indent is not None and last.indent + (last.is_list and not is_item) <= column:
                break
            self._open.pop()

    def _read_block(self, line: str, column: int) -> int:
        """Read a line's dashes, key and plain value. Return the column where flow style starts, or the line's end."""
        while dash := _DASH.match(line, column):
            self._enter(column, is_list=True)
            column = dash.end()
        if key := _BLOCK_KEY.match(line, column):
            self._enter(column, is_list=False)
            self._read_scalar(key[1], is_key=True)
            column = key.end()
        column = anchor.end() if (anchor := _ANCHOR.match(line, column)) else column
        if line.startswith(("{", "["), column):
            return column
        if (value := _BLOCK_VALUE.match(line, column)) and value[0]:
            if not key:  # a key that has no colon yet, or a list's plain item
                self._enter(column, is_list=False)
            self._read_scalar(value[0], is_key=not key)
        return len(line)

    def _enter(self, indent: int | None, is_list: bool) -> None:
        last = self._open[-1] if self._open else None
        if last and indent is not None and (last.indent, last.is_list) == (indent, is_list):
            return
        section = Section(indent, ITEM if is_list else None, is_list)
        if last is None:
            section.values = self._root.values
        elif last.key is not None:
            last.values[last.key] = section
        self._open.append(section)

    def _read_mark(self, mark: str) -> None:
        self._after_colon = mark == ":"
        if mark in "{[" and len(self._open) < _MAX_DEPTH:
            self._enter(None, is_list=mark == "[")
        elif mark in "}]" and self.in_flow:
            self._open.pop()

    def _read_scalar(self, text: str, is_key: bool) -> None:
        last = self._open[-1]
        typed, is_here, rest = text.partition(_CURSOR)
        if is_here:
            path = tuple(each.key or "" for each in self._open[: len(self._open) - is_key])
            self.cursor = Cursor(tuple(self._open), path, is_key, typed, rest)
        plain = (typed + rest).strip().strip("\"'")
        if is_key:
            last.key = plain
            if not is_here:
                last.values[plain] = ""
        elif last.is_list:
            last.values[str(len(last.values))] = plain
        elif last.key is not None:
            last.values[last.key] = plain
