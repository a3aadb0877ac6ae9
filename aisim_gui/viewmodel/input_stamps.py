"""Noticing that a file behind a panel's figures has changed."""

from collections.abc import Iterable
from pathlib import Path

from aisim_gui.spec.files.stamps import Stamp, stamp_of

Stamps = dict[Path, Stamp]


def stamps_of(paths: Iterable[Path]) -> Stamps:
    return {path: stamp_of(path) for path in paths}


def have_changed(stamps: Stamps) -> bool:
    return stamps_of(stamps) != stamps
