"""Atomic file writing, which aisim uses for every user's file, and helpers for paths."""

import errno
import os
import re
import shutil
import stat
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from aisim_gui.spec.core.errors import InputError, Problem

_WINDOWS_FILE_IN_USE = (5, 32)  # ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION
_RETRY_PAUSES_S = (0.01, 0.04, 0.15, 0.3, 0.0)


class ChangedOnDiskError(InputError):
    """The error raised when a write would replace changes that another program has saved."""


def digest_of(content: bytes) -> bytes:
    import hashlib  # slow to import, and most commands write nothing

    return hashlib.sha256(content).digest()


def real_path(path: str | Path) -> Path:
    """Resolve symbolic links. Unlike `Path.resolve`, accept a loop of links, so that the write reports it."""
    return Path(os.path.realpath(path))


def name_from(file: Path, target: Path) -> str:
    """Return the path by which `file` should refer to `target`. It is relative where possible."""
    try:
        return Path(os.path.relpath(real_path(target), real_path(file).parent)).as_posix()
    except ValueError:  # on another drive
        return str(real_path(target))


def as_unzipped(name: str) -> str:
    """Return the name that a member of a zip file has once unpacked. Windows forbids some characters."""
    return re.sub(r'[:<>|"?*]', "_", name) if sys.platform == "win32" else name


def is_same_file(first: str | Path, second: str | Path) -> bool:
    with suppress(OSError):
        return Path(first).samefile(second)
    return real_path(first) == real_path(second)


def refuse_to_replace(output: Path, *inputs: str | Path | None) -> None:
    """Raise InputError if `output` is the same file as one of the inputs."""
    if any(each and is_same_file(each, output) for each in inputs):
        raise InputError(Problem(str(output), 0, "", "is an input, and would be replaced; choose another name"))


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, content: bytes, known_digest: bytes | None = None) -> None:
    """Replace a file atomically, so that a failure leaves the old file intact. Ownership and permissions stay.

    `known_digest` is the digest of the content that the caller last saw. Raises ChangedOnDiskError if the file now has
    other content, and InputError if it cannot be written.
    """
    try:
        before = _stat_if_exists(path)
        if before and not stat.S_ISREG(before.st_mode):  # a pipe or a device must not be replaced by a file
            path.write_bytes(content)
            return
        target = real_path(path)
        if before and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        # On Windows, a file keeps the owner-only permissions of a temporary folder that it is moved out of.
        draft = target.with_name(f".aisim-{os.urandom(8).hex()}")
        try:
            with open(draft, "xb", opener=partial(os.open, mode=0o600 if before else 0o666)) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if before:
                _copy_permissions(target, before, draft)
                if known_digest and digest_of(target.read_bytes()) != known_digest:
                    cause = "was changed by another program since it was opened; save under another name"
                    raise ChangedOnDiskError(Problem(str(path), 0, "", cause))
            _replace(draft, target)
        finally:
            with suppress(OSError):
                draft.unlink()
    except OSError as error:
        raise InputError(Problem(str(path), 0, "", f"cannot be written: {error.strerror}")) from None


def _replace(draft: Path, target: Path) -> None:
    """Try several times. Windows cannot replace an open file, and a virus scanner or a worker may have it briefly."""
    for pause_s in _RETRY_PAUSES_S:
        try:
            draft.replace(target)
            return
        except OSError as error:
            if getattr(error, "winerror", None) not in _WINDOWS_FILE_IN_USE:
                raise
        time.sleep(pause_s)
    raise PermissionError(errno.EACCES, "it is in use or protected; close it in other programs, or choose another name")


def _stat_if_exists(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _copy_permissions(target: Path, before: os.stat_result, draft: Path) -> None:
    if hasattr(os, "chown"):
        # Only root may change a file's owner, but any member of a group may assign a file to that group.
        for owner in (-1, before.st_uid):
            with suppress(OSError):
                os.chown(draft, owner, before.st_gid)
    shutil.copystat(target, draft)  # the mode, and any access control list
    draft.touch()
