"""Adding, removing and rewriting the members of YAML or JSON collections, in the text's style and with its comments."""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import Any

from aisim_gui.spec.files.documents import dump_json
from aisim_gui.spec.files.yaml_edits import NotInPlaceError
from aisim_gui.spec.files.yaml_spans import (
    Span,
    comments_in,
    indent_at,
    item_starts,
    line_end,
    spans_of,
    with_comments_of,
)

# The keys and list indices that lead from the top of a file to a value.
KeyPath = tuple[str | int, ...]
_Splice = tuple[int, int, str]

_PLAIN = re.compile(r"(?!(?:null|Null|NULL)$)-?[\w$][\w$.*/+() -]*(?<! )")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_NAME_KEYS = ("src", "dst", "among", "id", "note", "network", "template")


class Outline:
    """Collects edits to valid text with LF line ends, and makes them all at once in `text`.

    An edit may raise NotInPlaceError. An edit of an anchored value changes every use of that value, so the caller must
    check what the new text means.
    """

    def __init__(self, text: str) -> None:
        self._lacks_line_end = not text.endswith("\n")
        self._text = text + "\n" * self._lacks_line_end
        self._root = spans_of(self._text, range(sys.maxsize))
        self._is_json = self._root.is_flow and self._text[self._root.members[0].start] == '"'
        self._splices: list[_Splice] = []
        self._added: dict[KeyPath, list[tuple[str | None, Any]]] = defaultdict(list)
        self._removed: dict[KeyPath, set[str | int]] = defaultdict(set)
        self._pairs: dict[int, dict[str, tuple[Span, Span]]] = {}

    def set(self, path: KeyPath, value: Any) -> None:
        """Replace the value at a path. If its last key is missing, add that key."""
        *outer, key = path
        if isinstance(key, str) and key not in self._pairs_of(self._find(tuple(outer))[1]):
            self._added[tuple(outer)].append((key, value))
            return
        name, old = self._find(path)
        new = self._inline(value, str(key))
        if name and not old.is_flow and (old.members or old.start == old.end):  # a block, or a blank
            self._splices.append((name.end, old.end, ": " + with_comments_of(self._text, name.end, old.end, new)))
        else:
            self._splices.append((old.start, old.end, with_comments_of(self._text, old.start, old.end, new)))

    def append(self, path: KeyPath, value: Any) -> None:
        """Add an item to a list. A top-level list is created if the text lacks it."""
        self._added[path].append((None, value))

    def remove(self, path: KeyPath) -> None:
        """Remove a member. Its comments stay."""
        self._removed[path[:-1]].add(path[-1])

    def rename(self, path: KeyPath, key: str) -> None:
        name, _ = self._find(path)
        assert name
        self._splices.append((name.start, name.end, self._key(key)))

    def text(self) -> str:
        splices = list(self._splices)
        for path in sorted({*self._added, *self._removed}, key=len, reverse=True):  # inner ends come first
            if len(path) == 1 and path[0] not in self._pairs_of(self._root):
                splices.append(self._new_list(str(path[0]), [value for _, value in self._added[path]]))
            else:
                splices += self._rewritten(path)
        pieces, done = list[str](), 0
        for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
            if start < done:
                raise NotInPlaceError
            pieces += self._text[done:start], new
            done = end
        text = "".join(pieces) + self._text[done:]
        return text.removesuffix("\n") if self._lacks_line_end else text

    def _pairs_of(self, mapping: Span) -> dict[str, tuple[Span, Span]]:
        if id(mapping) not in self._pairs:
            if not mapping.members and not mapping.is_flow:  # an alias
                raise NotInPlaceError
            self._pairs[id(mapping)] = {(key or "").strip(): pair for key, pair in mapping.pairs().items()}
        return self._pairs[id(mapping)]

    def _find(self, path: KeyPath) -> tuple[Span | None, Span]:
        """Return the spans of the key, if there is one, and of the value at a path."""
        name: Span | None = None
        span = self._root
        try:
            for key in path:
                name, span = self._pairs_of(span)[key] if isinstance(key, str) else (None, span.members[key])
        except LookupError:  # the value came through an alias or a merge key
            raise NotInPlaceError from None
        return name, span

    def _rewritten(self, path: KeyPath) -> Iterator[_Splice]:
        (name, span), added, removed = self._find(path), self._added[path], self._removed[path]
        is_list = added[0][0] is None if added else isinstance(next(iter(removed)), int)
        members: dict[str | int, tuple[int, Span]]
        if is_list:
            starts = item_starts(self._text, span, name.end if name else span.start)
            members = dict(enumerate(zip(starts, span.members, strict=True)))
        else:
            members = {key: (start.start, value) for key, (start, value) in self._pairs_of(span).items()}
        if not removed <= members.keys():
            raise NotInPlaceError
        if not members:
            yield from self._filled(name, span, added, in_block=len(path) == 1 and not self._root.is_flow)
        elif span.is_flow:
            yield from self._in_flow(span, members, added, removed)
        else:
            yield from self._in_block(members, added, removed)
            if name and len(removed) == len(members) and not added:
                colon = self._text.index(":", name.end) + 1
                yield colon, colon, " []" if is_list else " {}"

    def _in_block(
        self, members: dict[str | int, tuple[int, Span]], added: list[tuple[str | None, Any]], removed: Collection[Any]
    ) -> Iterator[_Splice]:
        text = self._text
        for start, value in (members[key] for key in removed):
            indent, end = indent_at(text, start), line_end(text, value.end)
            kept = "".join(f"{indent}{comment}\n" for comment in comments_in(text, start, end))
            is_last_paragraph = end + 1 == len(text) and not kept and text.endswith("\n\n", 0, start)
            yield start - len(indent) - is_last_paragraph, end + 1, kept
        start, last = next(reversed(members.values()))
        indent, end = indent_at(text, start), line_end(text, last.end) + 1
        inner = indent_at(text, last.members[0].start) if last.members and not last.is_flow else None
        for key, value in added:
            lead = f"{indent}-" if key is None else f"{indent}{self._key(key)}:"
            if inner is None or not isinstance(value, dict):
                yield end, end, f"{lead} {self._inline(value, key)}\n"
                continue
            body = "".join(f"{inner}{self._member(*pair)}\n" for pair in value.items())
            yield end, end, lead + (body[len(lead) :] if key is None else f"\n{body}")

    def _in_flow(
        self,
        span: Span,
        members: dict[str | int, tuple[int, Span]],
        added: list[tuple[str | None, Any]],
        removed: Collection[Any],
    ) -> Iterator[_Splice]:
        text, keys, ranges = self._text, list(members), [(start, value.end) for start, value in members.values()]
        for is_removed, run in groupby(range(len(keys)), lambda index: keys[index] in removed):
            if is_removed:
                first, *_, last = [*run] * 2
                if last + 1 < len(keys):
                    start, end = ranges[first][0], ranges[last + 1][0]
                else:  # take the comma before it, or else everything inside the brackets
                    start, end = (ranges[first - 1][1], ranges[last][1]) if first else (span.start + 1, span.end - 1)
                kept = with_comments_of(text, start, end, "")
                yield start, end, kept and f" {kept}"
        (start, end), is_emptied = ranges[-1], len(removed) == len(keys)
        indent = indent_at(text, start)
        gap = f"\n{indent}" if text[start - len(indent) : start].isspace() else " "
        inner = re.search(r"[{]\n([ \t]*)", text[start:end])  # as `json.dump` indents
        written = []
        for key, value in added:
            if inner and isinstance(value, dict):
                lines = ",\n".join(inner[1] + self._member(*pair) for pair in value.items())
                written.append(("" if key is None else f"{self._key(key)}: ") + f"{{\n{lines}\n{indent}}}")
            else:
                written.append(self._member(key, value))
        if written:
            at = span.end - 1 if is_emptied else end
            yield at, at, f",{gap}" * (not is_emptied) + f",{gap}".join(written)

    def _filled(
        self, name: Span | None, span: Span, added: list[tuple[str | None, Any]], in_block: bool
    ) -> Iterator[_Splice]:
        """Write the first members of a collection that is empty, blank or null."""
        text = self._text
        if name is None or (span.scalar is None and not span.is_flow) or comments_in(text, span.start, span.end):
            raise NotInPlaceError
        if in_block:
            indent, end = indent_at(text, name.start) + "  ", line_end(text, span.end) + 1
            yield len(text[: span.start].rstrip(" ")), span.end, ""
            for key, value in added:
                yield end, end, f"{indent}{'- ' * (key is None)}{self._member(key, value)}\n"
        else:
            whole = [value for _, value in added] if added[0][0] is None else dict(added)
            yield span.start, span.end, " " * (span.start == span.end) + self._inline(whole)

    def _new_list(self, key: str, items: list[Any]) -> _Splice:
        text, start, end = self._text, self._root.members[-2].start, self._root.members[-1].end
        indent = indent_at(text, start)
        if self._root.is_flow:
            gap = f"\n{indent}" if text[start - len(indent) : start].isspace() else " "
            return end, end, f",{gap}{self._member(key, items)}"
        end = line_end(text, end) + 1
        return end, end, f"\n{indent}{key}:\n" + "".join(f"{indent}  - {self._inline(item)}\n" for item in items)

    def _member(self, key: str | None, value: Any) -> str:
        return self._inline(value) if key is None else f"{self._key(key)}: {self._inline(value, key)}"

    def _key(self, key: str) -> str:
        return self._inline(key, "id")

    def _inline(self, value: Any, key: str | None = None) -> str:
        """Serialise a value on one line. Text that is a number gets no quotes, unless its `key` holds names."""
        if isinstance(value, dict):
            return "{" + ", ".join(self._member(*pair) for pair in value.items()) + "}"
        if isinstance(value, list | tuple):
            return "[" + ", ".join(self._inline(item, key) for item in value) + "]"
        if not isinstance(value, str):
            return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)
        if not self._is_json:
            return value if _PLAIN.fullmatch(value) else dump_json(value)
        is_literal = key not in _NAME_KEYS and (_NUMBER.fullmatch(value) or value in ("true", "false"))
        return value if is_literal else dump_json(value)
