"""The examples in the manual's reference pages run, and say what the product does."""

import re
import shlex
from pathlib import Path
from typing import get_args

import pytest

from aisim_gui.cli import main
from aisim_gui.spec.topology.link_patterns import LinkEntry
from aisim_gui.spec.topology.topology import Kind, NodeSpec
from aisim_gui.spec.workload.generators import Generator, Pattern
from aisim_gui.spec.workload.requests import REQUEST_TYPES

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGES = (
    "timing-model.md",
    "file-formats.md",
    "commands.md",
    "python-api.md",
    "workbench.md",
    "kernel-lab.md",
    "install.md",
)


def text_of(page):
    return (DOCS / page).read_text(encoding="utf-8")


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"(?ms)^```(?:{language})\n(.*?)^```", text_of(page))]


def test_example_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in blocks("yaml|csv"):
        Path(block.splitlines()[0].removeprefix("# ")).write_text(block, encoding="utf-8")
    assert main(["check", *(path.name for path in tmp_path.glob("*.yaml") if path.stem not in ("work", "mapped"))]) == 0
    assert main(["run", "pair.yaml", "copies.csv"]) == 0
    assert main(["run", "chiplet", "work.yaml"]) == main(["execute", "chiplet", "mapped.yaml"]) == 0


@pytest.mark.parametrize("line", [line for block in blocks("sh") for line in block.splitlines()])
def test_example_commands(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(line)[1:]) == 0


@pytest.mark.parametrize("snippet", blocks("python"), ids=lambda snippet: snippet.splitlines()[0])
def test_python_snippets_print_what_their_comments_say(snippet, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(snippet, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", snippet)


def test_every_key_and_kind_is_documented():
    models = (NodeSpec, LinkEntry, Generator, *REQUEST_TYPES.values())
    names = {*get_args(Kind), *get_args(Pattern), *REQUEST_TYPES, *(key for one in models for key in one.model_fields)}
    assert names <= set(re.findall(r"`(\w+)[`:]", text_of("file-formats.md")))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text_of(page)):
        assert (DOCS / (file or page)).exists(), file
        headings = re.findall(r"(?m)^#+ (.*)", text_of(file or page)) if anchor else []
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings], (file, anchor)
