"""Regenerates licence_texts/, the texts that wheels leave out: collect_licences.py DEBIAN CONDA RUST.

DEBIAN holds Debian's qt6-{base,svg,wayland}-doc-html, python3.13-doc and librust-wayland-sys-dev, unpacked. CONDA is a
cache with conda-forge's icu 73, wgpu-native and pydantic-core. RUST is a toolchain's share/doc/rust.
"""

import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import yaml

TEXTS = Path(__file__).with_name("licence_texts")
_PREFORMATTED = re.compile(r"(?s)<pre>.*?</pre>")
_NOT_BUNDLED = re.compile(r"^qt(testlib|network)|android|cmake|kwin")


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def plain(page: str) -> str:
    return re.sub(r"\n\s*\n\s*\n", "\n\n", html.unescape(re.sub(r"<[^>]*>", "", page))).strip()


def qt_parts(debian: Path) -> Iterator[str]:
    for page in sorted(debian.rglob("qt*-attribution-*.html")):
        if not _NOT_BUNDLED.search(page.name):
            body = re.search(r"(?s)<h1.*?<!-- @@@.*?>", read(page))[0]
            yield plain(re.sub(r"<p>The sources can be found.*?</p>", "", body))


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
    write("Qt", "Code that Qt embeds, from the attributions in Qt's documentation.", *qt_parts(debian))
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
    python = read(next(debian.rglob("license.rst.txt")))
    write("Python", "Code that Python embeds, from its documentation.", python[python.index("Licenses and Ack") :])
    write(
        "MinGW-w64", "The runtime of cross-compiled modules.", read(Path("/usr/share/doc/mingw-w64-common/copyright"))
    )
    for name in ("Apache-2.0", "GPL-2", "GPL-3", "LGPL-2.1", "LGPL-3"):
        (TEXTS / f"{name}.txt").write_text(read(Path("/usr/share/common-licenses", name)), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
