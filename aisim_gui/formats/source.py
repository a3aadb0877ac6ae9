"""The file that an importer is given."""

import re
from dataclasses import dataclass
from functools import lru_cache

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.text import decode_text

# Colours and underlines, also where a copy has spelt out or lost the escape character.
_TERMINAL_CODE = re.compile(r"(?:\x1b|\^\[|␛)\[[0-9;?]{0,20}[A-Za-z]|\[[0-9;]{1,20}m")
_LINE_END = re.compile(r"\r{0,2}\n|\r")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
HEAD_LENGTH = 256 * 2**10


@lru_cache(2)  # every format's reader asks
def _simplified(text: str) -> str:
    return _NOT_ASCII.sub(" ", _TERMINAL_CODE.sub("", text.replace("\r", "\n")))


@dataclass(frozen=True, slots=True)
class Source:
    text: str
    file: str

    @classmethod
    def of(cls, content: bytes | str, file: str) -> "Source | None":
        """Decode the content unless the caller has. None if it is not text, and so of no format that is read here."""
        try:
            return cls(content if isinstance(content, str) else decode_text(content, file), file)
        except InputError:
            return None

    def head(self) -> str:
        """The start of the text, for telling its format: no terminal codes, and a space for whatever is not ASCII."""
        return _simplified(self.text[:HEAD_LENGTH])

    def lines(self) -> list[str]:
        """The text, without terminal codes."""
        return _LINE_END.split(_TERMINAL_CODE.sub("", self.text))

    def error(self, line: int, cause: str, key: str = "") -> InputError:
        return InputError(Problem(self.file, line, key, cause))


def has_key(head: str, *keys: str) -> bool:
    """Whether YAML or JSON that starts like this has one of the keys, outside comments."""
    return bool(re.search(rf"""(?m)^(?:[^#\n]*?[{{,])?[ \t]*["']?(?:{"|".join(keys)})["']?[ \t]*:""", head))
