"""Noticing what other programs do to the open files, so that a save never overwrites their changes."""

import tempfile
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from aisim_gui.formats.readers import is_study
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import MAX_FILE_BYTES
from aisim_gui.spec.files.stamps import Stamp, stamp_of, stamps_of
from aisim_gui.spec.files.writing import digest_of, real_path, write_bytes


class FileTracker:
    """Remembers the stamp and the digest of each file as it was last read or written, and owns the temporary folder."""

    def __init__(self) -> None:
        self._stamps: dict[Path, Stamp] = {}
        self._digests: dict[Path, bytes] = {}  # by real path

    def note_read(self, stamps: Mapping[Path, Stamp], digests: Mapping[Path, bytes] | None = None) -> None:
        self._stamps |= stamps
        self._digests |= digests or {}

    def note_content(self, path: Path, stamp: Stamp, content: bytes) -> None:
        self.note_read({path: stamp}, {real_path(path): digest_of(content)})

    def known_digest(self, path: Path) -> bytes:
        """Return the digest of a file as it was last read or written, or b"" if it never was."""
        return self._digests.get(real_path(path), b"")

    def changed(self, paths: Iterable[Path]) -> dict[Path, Stamp]:
        """Return the new stamp of each file that another program has changed."""
        stamps = stamps_of(paths)
        return {path: stamp for path, stamp in stamps.items() if stamp != self._stamps.setdefault(path, stamp)}

    def has_saved_over(self, stamps: Mapping[Path, Stamp]) -> bool:
        """Whether one of our own saves has replaced a file since it had this stamp."""
        return any(stamp != stamp_of(path) == self._stamps.get(path) for path, stamp in stamps.items())

    def allow_replacing(self, path: Path) -> None:
        """Let the next write replace what another program saved, because the user has agreed."""
        self._digests.pop(real_path(path), None)

    def write(self, path: Path, content: bytes) -> None:
        """Write a file. Raises InputError if it would not open again, or if another program has changed it."""
        if is_study(path) and not content.startswith(b"PK"):
            cause = "only a whole study has a name that ends in .aisim; choose another ending"
            raise InputError(Problem(str(path), 0, "", cause))
        if len(content) > MAX_FILE_BYTES:
            cause = f"would be past the limit of {MAX_FILE_BYTES // 2**20} MiB for a file to open, and was not saved"
            raise InputError(Problem(str(path), 0, "", cause))
        write_bytes(path, content, self._digests.get(real_path(path)))
        self.note_content(path, stamp_of(path), content)

    def is_users_file(self, path: Path | None) -> bool:
        """Whether the file is neither bundled nor temporary, so that it can be saved in place."""
        return path is not None and not self.is_bundled(path) and not self.is_temporary(path)

    @staticmethod
    def is_bundled(path: Path) -> bool:
        return path in bundled("topology", "system", "workload", "model", "tour").values()

    @property
    def temporary_folder(self) -> Path:
        """A folder that lasts as long as the session. Studies are unpacked there."""
        return Path(self._scratch.name)

    def temporary_file(self, name: str, content: bytes) -> Path:
        """Write a temporary file. Each gets its own folder, so that names cannot clash."""
        write_bytes(path := Path(tempfile.mkdtemp(dir=self.temporary_folder)) / name, content)
        return path

    def is_temporary(self, path: Path) -> bool:
        return "_scratch" in vars(self) and path.is_relative_to(self.temporary_folder)

    @cached_property
    def _scratch(self) -> "tempfile.TemporaryDirectory[str]":
        return tempfile.TemporaryDirectory(prefix="aisim-study-")
