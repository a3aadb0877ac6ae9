"""The one way in which aisim writes a user's file."""

import errno
import os
import shutil
import tempfile
from pathlib import Path

from aisim_gui.spec.errors import InputError, Problem


def refuse_to_replace(output: Path, *inputs: str | Path | None) -> None:
    if any(each and Path(each).resolve() == output.resolve() for each in inputs):
        raise InputError(Problem(str(output), 0, "", "is an input, and would be replaced; choose another name"))


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that a failure leaves the earlier one whole."""
    try:
        target = path.resolve()
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".aisim-") as folder:
            draft = Path(folder) / "draft"
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(Problem(str(path), 0, "", f"cannot be written: {error.strerror}")) from None
