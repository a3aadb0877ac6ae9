"""A bundle's LICENCES.txt has the texts that wheels leave out, and the build stops at a binary without one."""

import json
import runpy
from pathlib import Path

import pydantic_core
import pytest
import wgpu

main = runpy.run_path(str(Path(__file__).parents[1] / "packaging/licences.py"))["main"]


def licences(tmp_path, *binaries):
    (tmp_path / "binaries.txt").write_text("\n".join(map(str, binaries)))
    main(tmp_path / "binaries.txt", tmp_path / "LICENCES.txt")
    return (tmp_path / "LICENCES.txt").read_text(encoding="utf-8")


def test_embedded_code_has_its_texts(tmp_path):
    files = (file for package in (wgpu, pydantic_core) for file in Path(package.__file__).parent.rglob("*"))
    text = licences(tmp_path, *(file for file in files if file.suffix in (".so", ".dylib", ".dll", ".pyd")))
    for words in ("HarfBuzz is licensed", "ICU License", "Version 3, 29 June 2007", " naga ", "\nmsgspec 0."):
        assert words in text


def test_a_crate_that_only_a_wheels_bill_of_materials_names_stops_the_build(tmp_path, monkeypatch):
    (folder := tmp_path / "fast-1.dist-info/sboms").mkdir(parents=True)
    (folder.parent / "RECORD").write_text("fast.so,,\nfast-1.dist-info/sboms/fast.cyclonedx.json,,\n")
    scopes = {"quiet": "required", "naga": "required", "build-tool": "excluded"}
    parts = [{"name": name, "purl": f"pkg:cargo/{name}@1", "scope": scope} for name, scope in scopes.items()]
    (folder / "fast.cyclonedx.json").write_text(json.dumps({"components": parts}))
    (tmp_path / "fast.so").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SystemExit, match="the crates quiet;"):
        licences(tmp_path, tmp_path / "fast.so")


def test_an_unknown_library_or_crate_stops_the_build(tmp_path):
    (library := tmp_path / "libstranger.so").touch()
    with pytest.raises(SystemExit, match="No licence is known for libstranger"):
        licences(tmp_path, library)
    library.write_bytes(rb"\0registry\src\index.crates.io-1949cf8c\new-crate-0.38.0+1.3\src\lib.rs")
    with pytest.raises(SystemExit, match="the crates new-crate;"):
        licences(tmp_path, library)
