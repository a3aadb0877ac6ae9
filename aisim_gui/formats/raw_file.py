"""A file whose format is not known yet, as the rows of `readers` see it."""

import io
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from aisim_gui.formats.source import HEAD_LENGTH, Source
from aisim_gui.spec.core.errors import InputError, Problem, Problems
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.files.documents import parse_document, read_bytes
from aisim_gui.spec.files.text import decode_text


class RawFile:
    """A path, the caller's options, and views of the content. Each view is read on first use and then cached.

    `open` and `first_bytes` work on a binary file of any size. `content` reads the whole file, and raises InputError
    for a folder or a file over the size limit. `source`, `head` and `document` also raise it if the file is not text.

    A `content` argument replaces the file on disk. `assume` corrects an importer's assumptions. `problems` collects
    repeated keys, as in `read_document`. `expects_chip` means that the user gave the file as a topology. A
    reader of large files reports the fraction that it has read to `progress`, which may raise to stop it.
    """

    def __init__(
        self,
        path: Path,
        content: bytes | None = None,
        assume: Mapping[str, str] | None = None,
        problems: Problems | None = None,
        expects_chip: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        self.path = path
        self.suffix = path.suffix.lower()
        self.assume = assume or {}
        self.expects_chip = expects_chip
        self.progress = progress or (lambda fraction: None)
        self._content = content
        self._problems = problems

    @cached_property
    def is_on_disk(self) -> bool:
        """Whether the path can be read again. A pipe can be read only once, and given content may differ from disk."""
        return self._content is None and (self.path.is_file() or self.path.is_dir())

    def open(self) -> BinaryIO:
        """Open the file for streaming, from its first byte. The caller closes the stream."""
        if not self.is_on_disk:
            return io.BytesIO(self.content)
        try:
            return self.path.open("rb")
        except OSError as error:
            raise InputError(Problem(str(self.path), 0, "", f"cannot be read: {error.strerror}")) from None

    @cached_property
    def first_bytes(self) -> bytes:
        """The first 256 KiB, undecoded. A folder has none."""
        if self.is_on_disk and self.path.is_dir():
            return b""
        with self.open() as stream:
            return stream.read(HEAD_LENGTH)

    @cached_property
    def content(self) -> bytes:
        return read_bytes(self.path) if self._content is None else self._content

    @cached_property
    def source(self) -> Source:
        """The whole file as text."""
        return Source(decode_text(self.content, str(self.path)), str(self.path))

    @cached_property
    def head(self) -> str:
        """The start of the text, as `Source.head` cleans it."""
        if (first := self.first_bytes) and first.isascii() and b"\0" not in first:  # the rest need not be read
            return Source(first.decode(), str(self.path)).head()
        return self.source.head()

    @cached_property
    def document(self) -> Record:
        """The text parsed as YAML or JSON."""
        return parse_document(self.source.text, str(self.path), self._problems)
