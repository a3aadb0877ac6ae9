"""Identifying this build of aisim. Two builds may share a version number and still give different results."""

import hashlib
from functools import cache
from pathlib import Path

from aisim_gui import __version__
from aisim_gui.spec.files.bundled import DATA_ROOT


@cache
def build_fingerprint() -> str:
    """Give the version and a digest of the sources and the bundled systems, such as `0.1.0+3fa94c07d2e1`.

    A checkout, a wheel and a bundle of the same sources agree, whatever their line ends.
    """
    digest = hashlib.sha256()
    for folder, pattern in ((Path(__file__).parents[1], "[!.]*.py"), (DATA_ROOT / "systems", "[!.]*[!~]")):
        files = {path.relative_to(folder).as_posix(): path for path in folder.rglob(pattern) if path.is_file()}
        for name in sorted(files):
            digest.update(name.encode(errors="replace") + b"\0" + files[name].read_bytes().replace(b"\r\n", b"\n"))
    return f"{__version__}+{digest.hexdigest()[:12]}"
