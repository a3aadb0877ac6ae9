"""Writes the licences of all that a bundle holds: licences.py LIST_OF_BINARIES OUTPUT, run in its environment."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

_BUILD_TOOLS = {"aisim", "pip", "setuptools", "altgraph", "pyinstaller-hooks-contrib"}
_COMMON = Path("/usr/share/common-licenses")


def python_packages() -> Iterator[tuple[str, str]]:
    for each in sorted(distributions(), key=lambda each: each.name.lower()):
        if each.name.lower().replace("_", "-") not in _BUILD_TOOLS:
            files = (
                file
                for file in each.files or ()
                if re.search(r"(?i)dist-info/.*(licen[cs]e|copying|notice)", str(file))
            )
            texts = [Path(file.locate()).read_text(encoding="utf-8", errors="replace") for file in files]
            named = each.metadata.get("License-Expression") or each.metadata.get("License") or ""
            yield f"{each.name} {each.version}", "\n\n".join((named, *texts)).strip()
    for file in (Path(sysconfig.get_path("stdlib"), "LICENSE.txt"), Path(sys.base_prefix, "LICENSE.txt")):
        if file.is_file():
            yield f"Python {sys.version.split()[0]}", file.read_text(encoding="utf-8")


def system_libraries(binaries: list[str]) -> Iterator[tuple[str, str]]:
    patterns = [f"*/{Path(each).name}" for each in binaries if each.startswith(("/lib", "/usr/lib"))]
    if patterns and shutil.which("dpkg"):
        owners = subprocess.run(["dpkg", "--search", *patterns], capture_output=True, text=True, check=False).stdout
        for package in sorted({line.partition(":")[0] for line in owners.splitlines()}):
            if (file := Path("/usr/share/doc", package, "copyright")).is_file():
                yield package, file.read_text(encoding="utf-8", errors="replace")
    for name in ("LGPL-2.1", "LGPL-3", "GPL-2", "GPL-3", "Apache-2.0"):  # which those above refer to
        if (_COMMON / name).is_file():
            yield name, (_COMMON / name).read_text(encoding="utf-8")


if __name__ == "__main__":
    parts = *python_packages(), *system_libraries(Path(sys.argv[1]).read_text(encoding="utf-8").splitlines())
    Path(sys.argv[2]).write_text(
        "".join(f"{'=' * 80}\n{title}\n\n{text}\n\n" for title, text in parts), encoding="utf-8"
    )
