"""Parsing the JSON of a PyTorch profiler trace. Each event stays undecoded until its turn, which saves memory."""

import codecs
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec import Raw

from aisim_gui.formats.profiles.recognition import encoding_of
from aisim_gui.spec.core.errors import InputError, Problem

_EVENTS_BETWEEN_REPORTS = 20_000
# Kineto writes a rate over no time as inf or nan, and a Windows path without escapes. Neither is JSON.
_NOT_JSON = re.compile(rb'(?<=":) ?-?(?:inf|nan|Infinity|NaN)(?=\s*[,}])|(?<="traceName":) ?"[^"\n]*"')


class Document(msgspec.Struct, rename="camel"):
    trace_events: list[Raw] = []
    distributed_info: dict[str, Any] | None = None
    device_properties: list[dict[str, Any]] | None = None
    base_time_nanoseconds: int = 0


class Event(msgspec.Struct, gc=False):
    """`ts` and `dur` are in microseconds."""

    ph: str = ""
    cat: str | None = ""
    name: str | None = ""
    pid: int | str | None = 0
    tid: int | str | None = 0
    ts: int | float | str | None = None
    dur: float | None = 0.0
    args: Raw = Raw(b"{}")


class KinetoJson:
    def __init__(self, content: bytearray, file: str) -> None:
        if encoding_of(content) == "utf-16":
            content[:] = content.decode("utf-16", errors="replace").encode()
        elif content.startswith(codecs.BOM_UTF8):
            del content[: len(codecs.BOM_UTF8)]
        self._content, self._file = content, file
        try:
            self.document = self._parse()
        except InputError:
            if not (faults := [found.span() for found in _NOT_JSON.finditer(content)]):
                raise
            for first, end in faults:
                content[first:end] = b"0".rjust(end - first)
            self.document = self._parse()

    def events(self, progress: Callable[[float], None]) -> Iterator[tuple[Event, Raw]]:
        """Yield each complete event, with its text."""
        decode, texts = msgspec.json.Decoder(Event, strict=False).decode, self.document.trace_events
        for first in range(0, len(texts), _EVENTS_BETWEEN_REPORTS):
            progress(first / len(texts))
            for text in texts[first : first + _EVENTS_BETWEEN_REPORTS]:
                try:
                    try:
                        event = decode(text)
                    except (UnicodeDecodeError, msgspec.DecodeError):  # a name may hold any bytes
                        event = decode(bytes(text).decode(errors="replace"))
                except msgspec.DecodeError as error:
                    raise self.error(text, f"is not a profiler's event ({error})") from None
                if event.ph == "X":
                    yield event, text

    def error(self, event: Raw, cause: str) -> InputError:
        line = self._line_at(self._content.find(bytes(event)))
        return InputError(Problem(self._file, line, "traceEvents", f"{cause}; export the trace again"))

    def _parse(self) -> Document:
        try:
            if re.match(rb"\s*\[", self._content):
                return Document(msgspec.json.decode(self._content, type=list[Raw]))
            return msgspec.json.decode(self._content, type=Document, strict=False)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            position = re.search(r" \(byte (\d+)\)", reason := str(error))
            if "truncated" in reason:
                line, cause = self._line_at(len(self._content)), "is cut off before its end"
            else:
                line = self._line_at(int(position[1])) if position else 0
                cause = f"is not a valid trace: {reason.replace(position[0], '') if position else reason}"
        raise InputError(Problem(self._file, line, "", f"{cause}; copy or export the trace again"))

    def _line_at(self, position: int) -> int:
        return self._content.count(b"\n", 0, max(position, 0)) + 1


def arguments_of(event: Event) -> dict[str, Any]:
    """Decode all of an event's `args`. Anything but a mapping counts as none."""
    try:
        return msgspec.json.decode(bytes(event.args).decode(errors="replace"), type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return {}
