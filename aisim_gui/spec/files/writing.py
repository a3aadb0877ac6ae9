"""The one way in which aisim writes a user's file."""

import errno
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from aisim_gui.spec.core.errors import InputError, Problem


class ChangedOnDiskError(InputError):
    """Writing would replace what another program has saved."""


def digest_of(content: bytes) -> bytes:
    import hashlib  # slow to load, and most commands write nothing

    return hashlib.sha256(content).digest()


def real_path(path: str | Path) -> Path:
    """Follow symbolic links. Unlike `Path.resolve`, this accepts a loop of them, which writing then reports."""
    return Path(os.path.realpath(path))


def name_from(file: Path, target: Path) -> str:
    """The path by which `file` should refer to `target`."""
    try:
        return Path(os.path.relpath(real_path(target), real_path(file).parent)).as_posix()
    except ValueError:  # on another drive
        return str(real_path(target))


def is_same_file(first: str | Path, second: str | Path) -> bool:
    with suppress(OSError):
        return Path(first).samefile(second)
    return real_path(first) == real_path(second)


def refuse_to_replace(output: Path, *inputs: str | Path | None) -> None:
    if any(each and is_same_file(each, output) for each in inputs):
        raise InputError(Problem(str(output), 0, "", "is an input, and would be replaced; choose another name"))


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, content: bytes, known_digest: bytes | None = None) -> None:
    """Replace a file in one step, so that a failure leaves the earlier one whole. Its owners and permissions stay.

    `known_digest` is that of the file as the caller last saw it. If it differs now, ChangedOnDiskError is raised.
    """
    try:
        before = _status(path)
        if before and not stat.S_ISREG(before.st_mode):  # a pipe or a device must stay what it is
            path.write_bytes(content)
            return
        target = real_path(path)
        if before and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".aisim-") as folder:
            draft = Path(folder) / "draft"
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if before:
                _copy_access(target, before, draft)
                if known_digest and digest_of(target.read_bytes()) != known_digest:
                    cause = "was changed by another program since it was opened; save under another name"
                    raise ChangedOnDiskError(Problem(str(path), 0, "", cause))
            draft.replace(target)
    except OSError as error:
        raise InputError(Problem(str(path), 0, "", f"cannot be written: {error.strerror}")) from None


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _copy_access(target: Path, before: os.stat_result, draft: Path) -> None:
    if hasattr(os, "chown"):
        # Only root may give a file away, but any member of a group may give a file to that group.
        for owner in (-1, before.st_uid):
            with suppress(OSError):
                os.chown(draft, owner, before.st_gid)
    shutil.copystat(target, draft)  # the mode, and any access control list
    draft.touch()
