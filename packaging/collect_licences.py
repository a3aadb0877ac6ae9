"""Regenerates licence_texts/, the texts that wheels leave out: collect_licences.py DEBIAN CONDA RUST.

DEBIAN holds Debian's qt6-{base,svg,wayland}-doc-html, python3.{11,13}-doc and librust-wayland-sys-dev, unpacked. CONDA
is a cache with conda-forge's icu 73, qt6-main, wgpu-native and pydantic-core. RUST is a toolchain's share/doc/rust.
Take the versions that are nearest to those in constraints.txt.
"""

import html
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree

import yaml

TEXTS = Path(__file__).with_name("licence_texts")
_PREFORMATTED = re.compile(r"(?s)<pre>.*?</pre>")
_NOT_BUNDLED = re.compile(r"(?i)^(qt)?network|android|cmake|kwin")


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def plain(page: str) -> str:
    return re.sub(r"\n\s*\n\s*\n", "\n\n", html.unescape(re.sub(r"<[^>]*>", "", page))).strip()


def qt_parts(debian: Path) -> Iterator[str]:
    for page in sorted(debian.rglob("qt*-attribution-*.html")):
        if not _NOT_BUNDLED.search(page.name):
            body = re.search(r"(?s)<h1.*?<!-- @@@.*?>", read(page))[0]
            yield plain(re.sub(r"<p>The sources can be found.*?</p>", "", body))


def check_qt_parts(debian: Path, qt: Path) -> None:
    """Exit if the bill of materials of conda's Qt has a part that Debian's, which may be older, does not describe."""
    bills = "".join(read(next(qt.rglob(f"{module}-*.spdx"))) for module in ("qtbase", "qtsvg"))
    parts = re.findall(r"(?m)^PackageName: (\w+)_Attribution_(\S+)", bills)
    wanted = {
        part.replace("_", "-")
        for module, part in parts
        if "Wayland" not in module and not _NOT_BUNDLED.search(module + part)
    }
    if missing := wanted - {page.stem.partition("-attribution-")[2] for page in debian.rglob("qt*.html")}:
        sys.exit(f"Qt's documentation lacks {', '.join(sorted(missing))}; take a newer version.")


def wayland_protocols(qt: Path) -> Iterator[str]:
    for file in sorted((qt / "share/qt6/wayland").rglob("*.xml")):
        notice = ElementTree.parse(file).findtext("copyright") or read(file.with_name("REUSE.toml"))
        yield f"Wayland protocol {file.stem}\n\n{textwrap.dedent(notice).strip()}"


def python_parts(debian: Path) -> Iterable[str]:
    """Return each section that any of the versions has, as the newest words it."""
    pages = (read(file).partition("for Incorporated Software\n")[2] for file in sorted(debian.rglob("license.rst.txt")))
    sections = (section for page in pages for section in re.split(r"(?m)^(?=.+\n-{3,}$)", page)[1:])
    return {section.partition("\n")[0]: section.strip() for section in sections}.values()


def crates(listing: Path) -> Iterator[str]:
    """Yield each distinct licence text once, after the crates that use it. Of a choice of licences, take MIT."""
    users: dict[str, list[str]] = {}
    for crate in yaml.load(read(listing), yaml.CSafeLoader)["third_party_libraries"]:
        found = [each for each in crate["licenses"] if each["text"] != "NOT FOUND"]
        mit = [each for each in found if each["license"] == "MIT" and " AND " not in crate["license"]]
        for text in [each["text"].strip() for each in mit or found] or [f"{crate['license']}, with no text of its own"]:
            users.setdefault(text, []).append(crate["package_name"])
    for text, names in users.items():
        yield f"Crates: {' '.join(dict.fromkeys(names))}\n\n{text}"


def write(name: str, source: str, *parts: str) -> None:
    text = f"\n\n{'-' * 80}\n".join((source, *parts))
    (TEXTS / f"{name}.txt").write_text(re.sub(r"[ \t]+\n", "\n", text.rstrip() + "\n"), encoding="utf-8")


def main(debian: Path, conda: Path, rust: Path) -> None:
    qt = next(conda.rglob("qt6-main-*/info")).parent
    check_qt_parts(debian, qt)
    source = "Code that Qt embeds, from the attributions in Qt's documentation and from its Wayland protocols."
    write("Qt", source, *qt_parts(debian), *wayland_protocols(qt))
    write("ICU", "Qt for Linux comes with ICU.", read(next(conda.rglob("icu-73*/info/licenses/LICENSE"))))
    for name in ("wgpu-native", "pydantic-core"):
        folder = next(conda.rglob(f"{name}-*/info/licenses"))
        own = (read(file) for file in sorted(folder.glob("LICENSE*")))
        source = f"{name} and its crates, as listed for version {folder.parents[1].name.split('-')[2]}."
        write(name, source, *own, *crates(folder / "THIRDPARTY.yml"))
    wayland = read(next(debian.rglob("wayland-sys-*/LICENSE*")))
    write("wayland-sys", "Newer versions of wgpu-native use this too.", f"Crates: wayland-sys\n\n{wayland}")
    notices = read(rust / "COPYRIGHT-library.html")
    texts = dict.fromkeys(map(plain, _PREFORMATTED.findall(notices)))
    write("Rust", plain(_PREFORMATTED.sub("(below)", notices)), *texts)
    write("Python", "Code that Python embeds, from its documentation.", *python_parts(debian))
    write(
        "MinGW-w64", "The runtime of cross-compiled modules.", read(Path("/usr/share/doc/mingw-w64-common/copyright"))
    )
    for name in ("Apache-2.0", "GPL-2", "GPL-3", "LGPL-2.1", "LGPL-3"):
        (TEXTS / f"{name}.txt").write_text(read(Path("/usr/share/common-licenses", name)), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
