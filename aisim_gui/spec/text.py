"""Turning a user's file into text, and edited text back into that file's encoding."""

import math

from charset_normalizer import CharsetMatch, from_bytes

from aisim_gui.spec.errors import InputError, Problem

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode_text(content: bytes, file: str) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, and drop any byte-order mark. Line ends stay. Raises InputError."""
    if (match := _match(content)) is None or "\0" in (text := str(match)):
        raise InputError(Problem(file, 0, "", "is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8"))
    return text


def encode_like(text: str, original: bytes) -> bytes:
    """Encode text with the encoding, byte-order mark and line ends of `original`. `text` has plain line ends."""
    match = _match(original)
    before = str(match) if match else ""
    line_end = "\r\n" if "\r\n" in before else "\r" if "\r" in before else "\n"
    text, encoding = text.replace("\n", line_end), match.encoding if match else "utf_8"
    try:
        return text.encode("utf_8_sig" if encoding == "utf_8" and match and match.bom else encoding)
    except UnicodeEncodeError:  # Excel and Notepad recognise UTF-8 by its mark
        return text.encode("utf_8_sig", errors="replace")


def _match(content: bytes) -> CharsetMatch | None:
    # With no sample to judge, the first encoding that fits wins. Judging would read some UTF-8 as Windows-1252.
    return from_bytes(
        content, steps=1, chunk_size=0, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
