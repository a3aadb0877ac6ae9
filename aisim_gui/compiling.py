"""Chooses between the compiled modules and their plain Python sources.

A module with a `.pxd` file beside it is plain Python that Cython can also compile; the `.pxd` only adds C types. The
build hook also loads this file, so it must not import from aisim_gui.
"""

import os
import zlib
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

PACKAGE = Path(__file__).parent
_ENVIRONMENT_VARIABLE = "AISIM_KERNEL"
_FOLDERS_WITHOUT_SOURCES = {"__pycache__", "compiled", "data"}


def compiled_sources() -> list[Path]:
    sources = []
    for folder, inner, files in os.walk(PACKAGE):
        inner[:] = set(inner) - _FOLDERS_WITHOUT_SOURCES
        sources += [Path(folder, file).with_suffix(".py") for file in files if file.endswith(".pxd")]
    return sorted(sources)


@cache
def build_folder(extension_suffix: str = EXTENSION_SUFFIXES[0]) -> Path:
    """Return the compiled modules' folder.

    Its name is a checksum of the sources and the interpreter, so a stale build is never loaded.
    """
    files = [file for source in compiled_sources() for file in (source, source.with_suffix(".pxd"))]
    checksum = zlib.crc32(b"".join([extension_suffix.encode(), *(file.read_bytes() for file in files)]))
    return PACKAGE / "compiled" / f"{checksum:08x}"


@cache
def why_plain() -> str | None:
    """Return the reason why the plain Python sources are in use, or None if the compiled modules are."""
    if os.environ.get(_ENVIRONMENT_VARIABLE) == "plain":
        return f"{_ENVIRONMENT_VARIABLE} asks for it"
    return None if build_folder().is_dir() else "no compiled one was built; install again with a C compiler"


def kernel_note() -> str:
    """Return a phrase that tells the user whether the compiled modules are in use."""
    cause = why_plain()
    return f"plain Python kernel, which is exact but slower ({cause})" if cause else "compiled kernel"


def compiled_first(package_path: list[str]) -> list[str]:
    """Return a package's `__path__` with its compiled modules ahead of their sources.

    Every package that has a `.pxd` file must call this in its `__init__.py`.
    """
    if why_plain():
        return package_path
    return [str(build_folder() / Path(package_path[0]).relative_to(PACKAGE)), *package_path]
