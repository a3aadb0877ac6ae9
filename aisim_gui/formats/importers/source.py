"""The file that an importer is given."""

import re
from dataclasses import dataclass
from functools import lru_cache

from aisim_gui.spec.errors import InputError, Problem

# Colours and underlines, also where a copy has spelt out or lost the escape character.
_TERMINAL_CODE = re.compile(r"(?:\x1b|\^\[|␛)\[[0-9;?]{0,20}[A-Za-z]|\[[0-9;]{1,20}m")
_LINE_END = re.compile(r"\r{0,2}\n|\r")
_HEAD_BYTES = 256 * 2**10
_AS_ASCII = bytes(range(128)).replace(b"\r", b"\n") + b" " * 128


@lru_cache(2)  # every format's reader asks
def _as_plain_ascii(content: bytes) -> str:
    return _TERMINAL_CODE.sub("", content.translate(_AS_ASCII, delete=b"\0").decode())


@dataclass(frozen=True, slots=True)
class Source:
    content: bytes
    file: str

    def head(self) -> str:
        """The ASCII of the file's start, which is enough to tell its format even where it cannot be read."""
        return _as_plain_ascii(self.content[:_HEAD_BYTES])

    def lines(self) -> list[str]:
        """The text, without terminal codes."""
        try:
            text = self.content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = self.content.count(b"\n", 0, error.start) + 1
            raise self.error(line, f"is not UTF-8 text ({error.reason}); save it as UTF-8") from None
        if "\0" in text:
            raise self.error(text.count("\n", 0, text.index("\0")) + 1, "is not UTF-8 text; save it as UTF-8")
        return _LINE_END.split(_TERMINAL_CODE.sub("", text))

    def error(self, line: int, cause: str, key: str = "") -> InputError:
        return InputError(Problem(self.file, line, key, cause))


def has_key(head: str, *keys: str) -> bool:
    """Whether YAML or JSON that starts like this has one of the keys, outside comments."""
    return bool(re.search(rf"""(?m)^(?:[^#\n]*?[{{,])?[ \t]*["']?(?:{"|".join(keys)})["']?[ \t]*:""", head))
