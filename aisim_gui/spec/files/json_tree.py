"""A fast path that reads a large JSON file into records, several times as fast as the YAML parser."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from aisim_gui.spec.core.record import MAX_NESTING, Record

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def plain_json(text: str, file: str) -> Record | None:
    """Parse JSON into records.

    Return None if the text has a mistake, or if YAML would read it differently. The caller then uses the YAML parser,
    which reports any mistake.
    """
    if '"<<"' in text or _SURROGATE.search(text) or (lines := _lines_of_mappings(text.encode())) is None:
        return None
    has_booleans = "true" in text or "false" in text

    def record_of(items: dict[str, Any]) -> Record:
        marks = next(lines)
        if len(marks) != len(items) + 1:
            raise ValueError("a key is repeated")
        record = Record(
            {key: _booleans_as_text(value) for key, value in items.items()} if has_booleans else items, file, marks[0]
        )
        if marks[-1] != marks[0]:
            record.key_lines = dict(zip(items, marks[1:], strict=True))
        return record

    try:
        tree: Record = json.loads(text, object_hook=record_of, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, StopIteration):
        return None
    return tree


def _booleans_as_text(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_booleans_as_text, value))
    return "true" if value is True else "false" if value is False else value


def _lines_of_mappings(content: bytes) -> Iterator[list[int]] | None:
    """Return the lines of each mapping's opening brace and colons, in the order in which the mappings close."""
    unescaped = content.replace(b"\\\\", b"").replace(b'\\"', b"").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    marks = np.frombuffer(unescaped.translate(None, bytes(set(range(256)) - set(b'"{}[]:\n'))), dtype=np.uint8)
    is_quote = marks == ord('"')
    marks = marks[~is_quote & ~np.logical_xor.accumulate(is_quote)]
    opens, closes = np.isin(marks, list(b"{[")), np.isin(marks, list(b"}]"))
    depths, lines = np.cumsum(opens) - np.cumsum(closes) + closes, 1 + np.cumsum(marks == ord("\n"))
    # After a stable sort by depth, each mapping's braces and colons are adjacent.
    order = np.flatnonzero(np.isin(marks, list(b"{:}")))
    order = order[np.argsort(depths[order], kind="stable")]
    starts, ends = np.flatnonzero(opens[order]), np.flatnonzero(closes[order])
    if len(starts) != len(ends) or depths.max(initial=0) > MAX_NESTING:
        return None
    by_end, sorted_lines = np.argsort(order[ends]), lines[order].tolist()
    return (sorted_lines[start:end] for start, end in zip(starts[by_end].tolist(), ends[by_end].tolist(), strict=True))
