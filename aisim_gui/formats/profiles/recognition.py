"""The quick tests that recognise a profiler trace by its first bytes, without loading its reader."""

import codecs
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Literal

from aisim_gui.formats.raw_file import RawFile
from aisim_gui.formats.source import HEAD_LENGTH
from aisim_gui.spec.core.errors import InputError

GZIP_MAGIC = b"\x1f\x8b"
_KINETO = re.compile(
    r'\s*\{.*?"(traceEvents|deviceProperties|distributedInfo)"\s*:|\s*\{\s*"schemaVersion"|\s*\[\s*\{[^{}]*"ph"\s*:',
    re.DOTALL,
)
_CHAKRA_JSON = re.compile(r'\s*\{\s*("workload_graph"|"schema"\s*:\s*"\d+\.\d+\.\d+)')

Format = Literal["kineto", "chakra", "chakra_json"]


def is_profile(file: RawFile) -> bool:
    """Claim every folder and all gzipped JSON too, since no other format comes in those forms."""
    if file.is_on_disk and file.path.is_dir():
        return not file.expects_chip
    return format_of(file) is not None or (
        file.first_bytes.startswith(GZIP_MAGIC) and file.path.name.lower().endswith(".json.gz")
    )


def holds_traces(path: Path) -> bool:
    with suppress(OSError, InputError):
        return any(format_of(RawFile(each)) for each in path.iterdir() if each.is_file())
    return False


def format_of(file: RawFile) -> Format | None:
    if has_chakra_name(file.path):
        return "chakra"
    if (head := file.first_bytes).startswith(GZIP_MAGIC):
        try:
            head = zlib.decompressobj(wbits=31).decompress(head, HEAD_LENGTH)
        except zlib.error:
            return None
    text = head.decode(encoding_of(head), errors="ignore")
    return "kineto" if _KINETO.match(text) else "chakra_json" if _CHAKRA_JSON.match(text) else None


def has_chakra_name(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".et")


def encoding_of(content: bytes | bytearray) -> str:
    return "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
