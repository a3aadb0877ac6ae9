"""An incremental parser for a large JSON array. It accepts a truncated file."""

import json
import re
from collections.abc import Iterator

from aisim_gui.formats.source import Source

_SPACE = re.compile(r"\s*")
_SEPARATOR = re.compile(r"\s*,?\s*")
_CLOSING = re.compile(r"[\]}]")


class JsonArray:
    """Yields (line, item) pairs. After iteration, `cut_at_line` is the line where the file was truncated, or 0."""

    def __init__(self, source: Source) -> None:
        self.cut_at_line = 0
        self._source = source
        self._text = source.text

    def __iter__(self) -> Iterator[tuple[int, object]]:
        text, decode = self._text, json.JSONDecoder().raw_decode
        start, _ = self._after(_SPACE, 0)
        if not text.startswith("[", start):
            raise self._source.error(self._line_at(start), "not valid JSON: remove the text before the first '['")
        start, _ = self._after(_SPACE, start + 1)
        line, counted_to = 1, 0
        while not text.startswith("]", start):
            line, counted_to = line + text.count("\n", counted_to, start), start
            try:
                item, end = decode(text, start)
            except json.JSONDecodeError as error:
                # A closing bracket after the error means bad syntax, not a truncated file.
                if _CLOSING.search(text, error.pos):
                    raise self._source.error(error.lineno, f"not valid JSON: {error.msg}") from None
                self.cut_at_line = line
                return
            except (RecursionError, ValueError):
                raise self._source.error(line, "holds a value that is nested too deep, or is too long") from None
            yield line, item
            start, separator = self._after(_SEPARATOR, end)
            if "," not in separator and text[start : start + 1] not in ("]", ""):
                raise self._source.error(self._line_at(start), "not valid JSON: expected ',' or ']'")
        if (rest := self._after(_SPACE, start + 1)[0]) < len(text):
            raise self._source.error(self._line_at(rest), "more text follows the array; put only one array in a file")

    def _after(self, pattern: re.Pattern[str], start: int) -> tuple[int, str]:
        match = pattern.match(self._text, start)
        assert match is not None
        return match.end(), match[0]

    def _line_at(self, position: int) -> int:
        return self._text.count("\n", 0, position) + 1
