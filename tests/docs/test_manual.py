"""The manual's examples run, its links resolve, and it documents every key, command and flag."""

import inspect
import re
import shutil
from pathlib import Path
from typing import get_args

import pytest
from manual_examples import (
    aisim_commands,
    check_python_example,
    code_blocks,
    run_or_parse,
    subcommands,
    write_example_files,
)

import aisim_gui
from aisim_gui.cli import main
from aisim_gui.spec.operators import OPERATORS
from aisim_gui.spec.schemas import schema_of
from aisim_gui.spec.topology.kinds import Kind
from aisim_gui.spec.workload.generators import Pattern
from aisim_gui.spec.workload.requests import REQUEST_TYPES

ROOT = Path(__file__).resolve().parents[2]
# Made-up stand-ins for the files that a reader brings, such as a trace.
READERS_FILES = Path(__file__).with_name("files")
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md")))
}
# That page is for developers: its examples are fragments of the source.
USER_PAGES = {name: text for name, text in PAGES.items() if name != "docs/architecture.md"}


def links_in(text):
    return re.findall(r"\]\(([^)#]*)#?([^)]*)\)", re.sub(r"(?ms)^```.*?^```", "", text))


def words_in_code(*pages):
    """Collect the words that these pages of docs/ put in backticks."""
    text = "".join(PAGES[f"docs/{page}.md"] for page in pages)
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`+([^`]+)`+", text))))


@pytest.mark.parametrize("page", [name for name, text in USER_PAGES.items() if code_blocks(text, "sh|python")])
def test_a_pages_examples_run_and_print_what_it_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(READERS_FILES, tmp_path / "work"))
    shutil.copytree(ROOT / "resources" / "examples" / "training_trace", "training_trace")
    write_example_files(PAGES[page], ".")
    # A text block straight after a shell block is an excerpt of its output.
    for script, excerpt in re.findall(r"(?ms)^```sh\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", PAGES[page]):
        for arguments in aisim_commands(script):
            run_or_parse(arguments)
        assert set(excerpt.splitlines()) - {"…"} <= set(capsys.readouterr().out.splitlines())
    for code in code_blocks(PAGES[page], "python"):
        check_python_example(code, capsys)


def test_example_files_are_valid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = write_example_files("".join(USER_PAGES.values()), tmp_path)
    topology_of = {"reduce.yaml": "h100_sxm", "step.yaml": "h100_sxm"}
    for name in set(names) - {"calibration.yaml"}:
        if name.endswith(".yaml"):
            assert main(["check", name, *topology_of.get(name, "").split()]) == 0
    assert main(["expand", "h100_sxm", "--calibration", "calibration.yaml"]) == 0


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    for file, anchor in links_in(PAGES[page]):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], file


def test_the_readme_lists_every_page_and_every_image_is_used():
    assert set(re.findall(r"(?m)^\| \[.+?\]\((.+?)\)", PAGES["README.md"])) == set(PAGES) - {
        "README.md",
        "CHANGELOG.md",
    }
    linked = {Path(file).name for text in PAGES.values() for file, _ in links_in(text)}
    assert {path.name for path in (ROOT / "docs" / "images").iterdir()} <= linked


def keys_in(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", {})
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from keys_in(part)


@pytest.mark.parametrize(
    ("kind", "values", "pages"),
    [
        ("topology", get_args(Kind), "topology-files collectives packet-engine"),
        ("workload", (*get_args(Pattern), *REQUEST_TYPES), "workload-files collectives operators kernels kernel-lab"),
        ("operators", OPERATORS, "operators"),
        ("tour", (), ""),
    ],
)
def test_every_key_is_documented(kind, values, pages):
    assert {*keys_in(schema_of(kind)), *values} - words_in_code("file-formats", *pages.split()) == set()


def test_every_command_and_flag_is_documented():
    commands = subcommands()
    assert set(commands) <= set(re.findall(r"`aisim (\w+)", PAGES["docs/commands.md"]))
    flags = {flag for command in commands.values() for action in command._actions for flag in action.option_strings}
    documented = words_in_code("commands", "collectives", "kernel-lab", "models", "operators", "serving", "systems")
    assert flags - documented == {"-h"}


def test_every_public_name_is_documented():
    names = set(aisim_gui.__all__)
    for public in (aisim_gui.Study, aisim_gui.GraphEngine):
        names |= {name for name, _ in inspect.getmembers(public) if not name.startswith("_")}
    assert names - words_in_code("python-api") == set()
    assert all(getattr(aisim_gui, name).__name__ == name for name in aisim_gui.__all__)
