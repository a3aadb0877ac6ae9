"""Choosing between the compiled kernel and its plain source.

A module with a `.pxd` file beside it is plain Python that Cython can also compile; the `.pxd` only adds C types.
The build hook loads this file too, so it imports nothing of ours.
"""

import os
import zlib
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

PACKAGE = Path(__file__).parent
SWITCH = "AISIM_KERNEL"


def kernel_sources() -> list[Path]:
    return sorted(types.with_suffix(".py") for types in PACKAGE.rglob("*.pxd"))


@cache
def build_folder() -> Path:
    """Named after the sources and the interpreter, so that a build that is out of date is never loaded."""
    files = [file for source in kernel_sources() for file in (source, source.with_suffix(".pxd"))]
    checksum = zlib.crc32(b"".join([EXTENSION_SUFFIXES[0].encode(), *(file.read_bytes() for file in files)]))
    return PACKAGE / "compiled" / f"{checksum:08x}"


@cache
def why_plain() -> str | None:
    """None if the compiled kernel is in use."""
    if os.environ.get(SWITCH) == "plain":
        return f"{SWITCH} asks for it"
    return None if build_folder().is_dir() else "no compiled one was built; install again with a C compiler"


def kernel_note() -> str:
    cause = why_plain()
    return f"plain Python kernel, which is exact but slower ({cause})" if cause else "compiled kernel"


def compiled_first(package_path: list[str]) -> list[str]:
    """A package's `__path__`, with its compiled modules ahead of their sources."""
    if why_plain():
        return package_path
    return [str(build_folder() / Path(package_path[0]).relative_to(PACKAGE)), *package_path]
