"""A design: the text of a chip's file as the user has edited it, and the options that apply to it."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from aisim_gui.design.loading import InputFile, identify
from aisim_gui.design.options import Options
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.text import decode_text, encode_like
from aisim_gui.spec.topology.routers import EngineName

# Larger text would make the editor, and each edit in place, slow.
MAX_EDITABLE_BYTES = 2**20
_ENGINE_KEY = re.compile(rb"""(?m)^[^#\n]*?\bengine["']?\s*[:=]\s*["']?(flows|packets)\b""")


@dataclass(frozen=True)
class Design:
    path: Path
    content: bytes = field(repr=False)
    options: Options = field(default_factory=Options)

    def parse(self) -> InputFile:
        return identify(self.path, assume=self.options.assume, chip=True, content=self.content)

    @property
    def text(self) -> str | None:
        """The content as text with \\n line ends, or None if it is too large or is not text."""
        if len(self.content) <= MAX_EDITABLE_BYTES:
            with suppress(InputError):
                return decode_text(self.content, str(self.path)).replace("\r\n", "\n").replace("\r", "\n")
        return None

    def with_text(self, text: str) -> "Design":
        """Replace the text, keeping the file's encoding and line ends."""
        return self if text == self.text else self.with_content(encode_like(text, self.content))

    def with_content(self, content: bytes) -> "Design":
        """Replace the file's bytes. If they change its `engine` key, that choice replaces the one in the options."""
        chooses_engine = self.options.engine and _ENGINE_KEY.findall(content) != _ENGINE_KEY.findall(self.content)
        return replace(self.with_engine(None) if chooses_engine else self, content=content)

    def with_engine(self, engine: EngineName | None) -> "Design":
        """Run on this engine, whatever the file chooses. None returns to the file's choice."""
        return replace(self, options=replace(self.options, engine=engine))

    def with_overrides(self, *overrides: str) -> "Design":
        return replace(self, options=replace(self.options, overrides=(*self.options.overrides, *overrides)))
