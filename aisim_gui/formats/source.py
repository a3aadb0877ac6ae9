"""A text file as the readers of other tools' formats see it."""

import re
from dataclasses import dataclass
from functools import lru_cache

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.text import decode_text

# ANSI colour and underline codes. Pasted text may spell out the escape character, or lack it.
_TERMINAL_CODE = re.compile(r"(?:\x1b|\^\[|␛)\[[0-9;?]{0,20}[A-Za-z]|\[[0-9;]{1,20}m")
_LINE_END = re.compile(r"\r{0,2}\n|\r")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
HEAD_LENGTH = 256 * 2**10


@lru_cache(2)  # several readers ask for the same file's head
def _simplified(text: str) -> str:
    return _NOT_ASCII.sub(" ", _TERMINAL_CODE.sub("", text.replace("\r", "\n")))


@dataclass(frozen=True, slots=True)
class Source:
    """A file's decoded text, and the file's name for messages."""

    text: str
    file: str

    @classmethod
    def of(cls, content: bytes | str, file: str) -> "Source | None":
        """Make a Source from text or bytes. Return None if the bytes are not text."""
        try:
            return cls(content if isinstance(content, str) else decode_text(content, file), file)
        except InputError:
            return None

    def head(self) -> str:
        """Return the first 256 Ki characters, without terminal codes and with spaces for non-ASCII characters."""
        return _simplified(self.text[:HEAD_LENGTH])

    def lines(self) -> list[str]:
        """Split the text into lines, without terminal codes."""
        return _LINE_END.split(_TERMINAL_CODE.sub("", self.text))

    def error(self, line: int, cause: str, key: str = "") -> InputError:
        return InputError(Problem(self.file, line, key, cause))


def has_key(head: str, *keys: str) -> bool:
    """Test whether the head of a YAML or JSON file has any of the keys, outside comments."""
    return bool(re.search(rf"""(?m)^(?:[^#\n]*?[{{,])?[ \t]*["']?(?:{"|".join(keys)})["']?[ \t]*:""", head))
