"""Decoding a user's file, and encoding edited text in the same way as that file."""

import codecs
import math
import re
from typing import TYPE_CHECKING

from aisim_gui.spec.core.errors import InputError, Problem

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
LINE_END = re.compile(r"\r\n?|\n")
_ZIP_AND_GZIP = (b"PK\3\4", b"\x1f\x8b")
_NOT_TEXT = "is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8"
_PACKED = "is a packed file; unpack an archive, save a spreadsheet as CSV, or end a study's name in .aisim"


def decode_text(content: bytes, file: str) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, and drop any byte-order mark. Raises InputError.

    Line ends are not changed.
    """
    if content.isascii() and b"\0" not in content:
        return content.decode()
    if (match := _detect_encoding(content)) is None or "\0" in (text := str(match)):
        raise InputError(Problem(file, 0, "", _PACKED if content.startswith(_ZIP_AND_GZIP) else _NOT_TEXT))
    return text


def encode_like(text: str, original: bytes) -> bytes:
    """Encode text with the encoding, byte-order mark and line ends of `original`. `text` must have LF line ends."""
    match = _detect_encoding(original)
    return in_encoding_of(text.replace("\n", line_end_of(str(match) if match else "")), original)


def in_encoding_of(text: str, original: bytes) -> bytes:
    """Encode text with the encoding and byte-order mark of `original`, or as UTF-8 if a character does not fit."""
    match = _detect_encoding(original)
    encoding = match.encoding if match else "utf_8"
    if encoding == "utf_16":
        encoding = "utf_16_be" if original.startswith(codecs.BOM_UTF16_BE) else "utf_16_le"
    try:
        return ("\ufeff" * bool(match and match.bom) + text).encode(encoding)
    except UnicodeEncodeError:  # Excel and Notepad recognise UTF-8 by its byte-order mark
        return text.encode("utf_8_sig", errors="replace")


def line_end_of(text: str) -> str:
    """Return the line end of the first line. A spreadsheet may use a different line end inside a cell."""
    return found[0] if (found := LINE_END.search(text)) else "\n"


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _detect_encoding(content: bytes) -> "CharsetMatch | None":
    from charset_normalizer import from_bytes  # slow to import, and most files are ASCII

    # With no sample to score, the first encoding that fits wins. Scoring would read some UTF-8 as Windows-1252.
    return from_bytes(
        content, steps=1, chunk_size=0, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
