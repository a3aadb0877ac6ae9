"""Writes the licences of all that a bundle holds: licences.py LIST_OF_BINARIES OUTPUT, run in its environment.

It fails if a binary comes from nowhere that it knows, or if a Rust crate has no text.
"""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

TEXTS = Path(__file__).with_name("licence_texts")
_BUILD_TOOLS = {"aisim", "pip", "setuptools", "altgraph", "pefile", "pywin32-ctypes", "pyinstaller-hooks-contrib"}
_CRATE = re.compile(rb"index\.crates\.io-[0-9a-f]+[/\\]([\w-]+?)-\d+\.\d+\.\d+")  # as a panic message has its path
_MICROSOFT_RUNTIME = re.compile(r"(?i)(vcruntime|msvcp)140.*\.dll")  # Python's licence for Windows has its terms


def read(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace")


def python_packages() -> Iterator[tuple[str, str]]:
    for each in sorted(distributions(), key=lambda each: each.name.lower()):
        if each.name.lower().replace("_", "-") not in _BUILD_TOOLS:
            files = (
                file
                for file in each.files or ()
                if re.search(r"(?i)dist-info/.*(licen[cs]e|copying|notice)", str(file))
            )
            texts = [read(Path(file.locate())) for file in files]
            named = each.metadata.get("License-Expression") or each.metadata.get("License") or ""
            yield f"{each.name} {each.version}", "\n\n".join((named, *texts)).strip()
    for file in (Path(sysconfig.get_path("stdlib"), "LICENSE.txt"), Path(sys.base_prefix, "LICENSE.txt")):
        if file.is_file():
            yield f"Python {sys.version.split()[0]}", read(file)


def conda_packages(binaries: list[Path]) -> Iterator[tuple[str, str]]:
    """Yield the licences of a conda Python and of its libraries."""
    names = {each.name.lower() for each in binaries}
    for record in sorted(Path(sys.base_prefix, "conda-meta").glob("*.json")):
        package = json.loads(read(record))
        if names.intersection(Path(file).name.lower() for file in package["files"]):
            files = sorted(Path(package["extracted_package_dir"], "info", "licenses").rglob("*"))
            texts = [read(file) for file in files if file.is_file() and file.suffix.lower() not in (".rtf", ".docx")]
            if not texts:
                sys.exit(f"conda's cache has no licence for {record.stem}; install that package again.")
            yield f"{package['name']} {package['version']}", "\n\n".join(texts)


def system_libraries(binaries: list[Path]) -> Iterator[tuple[str, str]]:
    """Yield the licences of the binaries that came with neither Python nor a wheel."""
    homes = [Path(each).resolve() for each in (sys.prefix, sys.base_prefix)]
    foreign = [each for each in binaries if each.is_absolute() and not any(map(each.resolve().is_relative_to, homes))]
    names = {each.name for each in foreign if not _MICROSOFT_RUNTIME.fullmatch(each.name)}
    owners: set[tuple[str, str]] = set()
    if names and shutil.which("dpkg"):
        search = ["dpkg", "--search", *(f"*/{name}" for name in names)]
        lines = subprocess.run(search, capture_output=True, text=True, check=False).stdout.splitlines()
        owners = {(line.partition(":")[0], Path(line).name) for line in lines}
    for package in sorted({package for package, _ in owners}):
        if (file := Path("/usr/share/doc", package, "copyright")).is_file():
            names -= {name for owner, name in owners if owner == package}
            yield package, read(file)
    if names:
        sys.exit(
            f"No licence is known for {', '.join(sorted(names))}; leave each out in aisim.spec, or build on Debian."
        )


def declared_crates(binaries: list[Path]) -> Iterator[str]:
    """Yield the crates that are linked in, according to the bills of materials of the binaries' wheels."""
    names = {each.name for each in binaries}
    listings = (each.files or () for each in distributions())
    wheels = (files for files in listings if any(file.name in names for file in files))
    for file in (file for files in wheels for file in files if file.match("sboms/*.cyclonedx.json")):
        for part in json.loads(read(Path(file.locate()))).get("components", ()):
            if part.get("purl", "").startswith("pkg:cargo/") and part.get("scope") != "excluded":
                yield part["name"]


def crates_without_text(binaries: list[Path]) -> set[str]:
    listed = {
        name for file in TEXTS.iterdir() for line in re.findall("Crates: (.*)", read(file)) for name in line.split()
    }
    named = (name.decode() for each in binaries if each.is_file() for name in _CRATE.findall(each.read_bytes()))
    return {*named, *declared_crates(binaries)} - listed


def main(listing: Path, output: Path) -> None:
    binaries = [Path(line) for line in read(listing).splitlines()]
    if missing := crates_without_text(binaries):
        sys.exit(f"No licence is known for the crates {', '.join(sorted(missing))}; run collect_licences.py.")
    kept = ((file.stem, read(file)) for file in sorted(TEXTS.iterdir()))
    parts = *python_packages(), *conda_packages(binaries), *system_libraries(binaries), *kept
    output.write_text("".join(f"{'=' * 80}\n{title}\n\n{text}\n\n" for title, text in parts), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
