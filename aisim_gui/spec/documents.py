"""YAML and JSON as plain data that remembers its lines.

Scalars stay text (or None), because only a key's type says what they are: a node may be called `no` or `010`,
and `5e1` is a number. The tree is built from parser events, so that limits apply before any work is done.
"""

import errno
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from aisim_gui.spec.errors import InputError, Problem, Problems, quoted

MAX_FILE_BYTES = 256 * 2**20
MAX_NESTING = 64
MAX_ALIASED_VALUES = 5_000_000
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_MERGE_KEY = "<<"
_NO_KEY: Any = object()
_REPEATED_KEY: Any = object()
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"')
_BACKSLASH_OR_SURROGATES = re.compile(rb"\\\\|(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})")


class Record(dict[str, Any]):
    """A mapping that knows where it, and each of its keys, was written."""

    __slots__ = ("file", "key_lines", "line")

    def __init__(self, items: Iterable[tuple[str, Any]] = (), file: str = "", line: int = 0) -> None:
        super().__init__(items)
        self.file = file
        self.line = line
        self.key_lines: dict[str, int] = {}

    def line_of(self, key: str) -> int:
        return self.key_lines.get(key, self.line)

    def error(self, key: str, cause: str) -> InputError:
        return InputError(Problem(self.file, self.line_of(key), key, cause))

    def holding(self, items: Iterable[tuple[str, Any]]) -> "Record":
        """Other items, at this record's place in the file."""
        record = Record(items, self.file, self.line)
        record.key_lines = self.key_lines.copy()
        return record


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(Problem(str(path), 0, "", f"cannot be read: {error.strerror}")) from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(Problem(str(path), 0, "", f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB"))
    return content


def write_text(path: Path, text: str) -> None:
    """Replace a file in one step, so that a failure leaves the earlier one whole."""
    try:
        target = path.resolve()
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".aisim-") as folder:
            draft = Path(folder) / "draft"
            with draft.open("w", encoding="utf-8", newline="") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(Problem(str(path), 0, "", f"cannot be written: {error.strerror}")) from None


def read_document(path: Path, problems: Problems | None = None) -> Record:
    """The mapping at the top of a YAML or JSON file. Given `problems`, repeated keys go there and are passed over."""
    return parse_document(read_bytes(path), str(path), problems)


def parse_document(content: bytes | str, file: str, problems: Problems | None = None) -> Record:
    content = _with_whole_characters(content.encode() if isinstance(content, str) else content)
    repeats = Problems()
    builder = _TreeBuilder(file, problems or repeats)
    try:
        builder.feed(yaml.parse(content, Loader=yaml.CSafeLoader))
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_problem(error, content, file)) from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise InputError(Problem(file, line, "", f"is not UTF-8 text ({error.reason}); save it as UTF-8")) from None
    repeats.raise_if_any()
    if not builder.documents:
        raise InputError(Problem(file, 1, "", "the file is empty"))
    line, document = builder.documents[0]
    if len(builder.documents) > 1:
        raise InputError(Problem(file, builder.documents[1][0], "", "a second document starts here; a file holds one"))
    if not isinstance(document, Record):
        raise InputError(Problem(file, line, "", f"expected keys and values at the top, found {quoted(document)}"))
    return document


def dump_yaml(data: object) -> str:
    """YAML with one line for each innermost mapping or list, as people write our files."""
    return yaml.dump(
        data, Dumper=yaml.CSafeDumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=10_000
    )


def _with_whole_characters(content: bytes) -> bytes:
    """JSON escapes a character past U+FFFF, such as an emoji, in two halves. YAML wants it in one."""
    if not _JSON_START.match(content):
        return content
    return _BACKSLASH_OR_SURROGATES.sub(
        lambda escape: rb"\U%08x" % ord(json.loads(b'"%s"' % escape[1])) if escape[1] else escape[0], content
    )


def _syntax_problem(error: yaml.MarkedYAMLError, content: bytes, file: str) -> Problem:
    line = error.problem_mark.line + 1 if error.problem_mark else 0
    cause = f"not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        cause += f" {error.context} that starts on line {error.context_mark.line + 1}"
    # The parser often notices a mistake only on a later line.
    nearby = b"\n".join(content.splitlines()[max(line - 3, 0) : line])
    if re.search(rb"(?m)^ *\t", nearby) and not _JSON_START.match(content):
        cause += "; indent with spaces, not tabs"
    elif re.search(rb"(?m)^\s*(//|```)", nearby):
        cause += "; a comment starts with #, and // or ``` has no place here"
    elif "\N{NO-BREAK SPACE}".encode() in nearby:
        cause += "; a no-break space, as copied from a web page, stands here or just above"
    elif "mapping values are not allowed" in cause:
        cause += "; check the indentation, and put text that holds ': ' in quotes"
    elif "alias" in cause:
        cause += '; put a pattern that starts with * in quotes, as in "*.hbm"'
    return Problem(file, line, "", cause)


@dataclass(slots=True)
class _Open:
    """A mapping or list whose end has not been read yet."""

    value: Record | list[Any]
    anchor: str | None
    line: int
    values_before: int
    key: Any = _NO_KEY
    levels: int = 1  # of itself and what it holds, aliases included


class _TreeBuilder:
    def __init__(self, file: str, problems: Problems) -> None:
        self.documents: list[tuple[int, object]] = []
        self._file = file
        self._open: list[_Open] = []
        self._problems = problems
        self._anchors: dict[str, tuple[object, int, int]] = {}  # the value, its size and its levels
        self._values = 0
        self._aliased_values = 0

    def feed(self, events: Iterable[Any]) -> None:
        for event in events:
            kind, line = type(event), event.start_mark.line + 1
            if kind is yaml.ScalarEvent:
                self._values += 1
                is_key = self._open and self._open[-1].key is _NO_KEY and isinstance(self._open[-1].value, Record)
                value = None if event.value in _NULLS and not event.style and not is_key else event.value
                if event.anchor:
                    self._anchors[event.anchor] = (value, 1, 0)
                self._place(value, line)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                self._hold_levels(1, line)
                empty: Record | list[Any] = Record((), self._file, line) if kind is yaml.MappingStartEvent else []
                self._open.append(_Open(empty, event.anchor, line, self._values))
                self._values += 1
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._close(self._open.pop())
            elif kind is yaml.AliasEvent:
                self._place(self._aliased(event.anchor, line), line)

    def _error(self, line: int, cause: str, key: str = "") -> InputError:
        return InputError(Problem(self._file, line, key, cause))

    def _hold_levels(self, levels: int, line: int) -> None:
        """Note that the innermost open value holds one that is this deep."""
        if len(self._open) + levels > MAX_NESTING:
            raise self._error(line, f"nested deeper than the limit of {MAX_NESTING} levels")
        if self._open:
            self._open[-1].levels = max(self._open[-1].levels, levels + 1)

    def _aliased(self, anchor: str, line: int) -> object:
        if anchor not in self._anchors:
            raise self._error(line, f"no anchor &{anchor} stands before this; if it is a pattern, put it in quotes")
        value, size, levels = self._anchors[anchor]
        self._hold_levels(levels, line)
        self._values += size
        self._aliased_values += size
        if self._aliased_values > MAX_ALIASED_VALUES:
            raise self._error(line, f"aliases expand past the limit of {MAX_ALIASED_VALUES:,} values")
        return value

    def _close(self, closed: _Open) -> None:
        if isinstance(closed.value, Record) and _MERGE_KEY in closed.value:
            self._merge(closed.value)
        if closed.anchor:
            self._anchors[closed.anchor] = (closed.value, self._values - closed.values_before, closed.levels)
        self._hold_levels(closed.levels, closed.line)
        self._place(closed.value, closed.line)

    def _merge(self, record: Record) -> None:
        merged = record.pop(_MERGE_KEY)
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, Record):
                raise record.error(_MERGE_KEY, f"only mappings can be merged, found {quoted(base)}")
            for key, value in base.items():
                if key not in record:
                    record[key] = value
                    record.key_lines[key] = base.line_of(key)

    def _place(self, value: object, line: int) -> None:
        if not self._open:
            if value is not None:
                self.documents.append((line, value))
            return
        parent = self._open[-1]
        if not isinstance(parent.value, Record):
            parent.value.append(value)
        elif parent.key is not _NO_KEY:
            if parent.key is not _REPEATED_KEY:
                parent.value[parent.key] = value
            parent.key = _NO_KEY
        elif not isinstance(value, str):
            raise self._error(line, f"a key must be text, found {quoted(value)}")
        elif value in parent.value:
            parent.key = _REPEATED_KEY
            cause = f"repeated key; it is already on line {parent.value.line_of(value)}"
            self._problems.add(self._error(line, cause, value))
        else:
            parent.key = value
            parent.value.key_lines[value] = line
