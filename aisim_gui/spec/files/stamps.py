"""Noticing that another program has changed a file."""

from collections.abc import Iterable, Mapping
from pathlib import Path

Stamp = tuple[int, int] | None


def stamp_of(path: Path) -> Stamp:
    """Return the file's modification time and size, or None if it is missing."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def stamps_of(paths: Iterable[Path]) -> dict[Path, Stamp]:
    return {path: stamp_of(path) for path in paths}


def any_changed(stamps: Mapping[Path, Stamp]) -> bool:
    return stamps_of(stamps) != stamps
