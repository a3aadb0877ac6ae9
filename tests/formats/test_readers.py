"""The table of readers: which row takes each file, and that a new row or importer needs no other change."""

import gzip
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from aisim_gui.cli import main
from aisim_gui.design.loading import identify, identify_workload
from aisim_gui.formats import importers, readers
from aisim_gui.formats.raw_file import RawFile
from aisim_gui.formats.readers import Reader, find_reader
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.workload.files import load_workload

# On five_node, a head takes 30 ns from dma0 to the HBM, and 10 kB drain in 100 ns.
COPY = b"dma0 hbm 10000\n"


@dataclass
class CopyLog:
    """A made-up format of recorded traffic: lines of `src dst nbytes`, gzipped, in one file or a folder."""

    file: str
    lines: list[str]
    format_name = "copy log"
    notes = ()

    def workload(self, topology, closed_loop=False):
        return load_workload("copies.csv", content="src,dst,nbytes\n" + "".join(self.lines).replace(" ", ","))


def read_copy_log(file):
    lines = []
    for part in map(RawFile, sorted(file.path.iterdir())) if file.path.is_dir() else [file]:
        with part.open() as stream, gzip.open(stream, "rt") as text:
            lines += text
    return CopyLog(str(file.path), lines)


@pytest.fixture
def copy_log_reader(monkeypatch):
    def recognises(file):
        return file.first_bytes.startswith(b"\x1f\x8b") or file.path.is_dir()

    table = [Reader("copy log", "workload", recognises, read_copy_log, default_chip="five_node"), *readers.readers()]
    monkeypatch.setattr(readers, "readers", lambda: table)


@pytest.mark.parametrize("name", ["job/rank0.gz", "job"])
def test_a_new_reader_opens_a_binary_file_or_a_folder(copy_log_reader, name, tmp_path, capsys):
    (tmp_path / "job").mkdir()
    (tmp_path / "job/rank0.gz").write_bytes(gzip.compress(COPY))
    found = identify(tmp_path / name)
    assert (found.kind, found.capture.format_name, found.default_chip) == ("workload", "copy log", "five_node")
    assert len(found.workload().entries) == 1
    assert main(["run", "five_node", str(tmp_path / name), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["makespan_ns"] == 130
    assert main(["check", "five_node", str(tmp_path / name)]) == 0
    assert "1 transaction on five_node, from a copy log" in capsys.readouterr().out


def test_a_streaming_reader_never_loads_the_whole_file(copy_log_reader, tmp_path, monkeypatch):
    (path := tmp_path / "rank0.gz").write_bytes(gzip.compress(COPY))
    monkeypatch.setattr("aisim_gui.spec.files.documents.MAX_FILE_BYTES", 10)
    assert identify(path).capture.lines == identify_workload(path).capture.lines == [COPY.decode()]


def test_a_streaming_reader_also_reads_content_that_is_not_on_disk(copy_log_reader):
    found = identify_workload("absent.gz", content := gzip.compress(COPY))
    assert (found.capture.lines, found.content) == ([COPY.decode()], content)


IMPORTER = """
from aisim_gui.formats.importers.draft import Draft

NAME = "pair"

def recognises(head):
    return head.startswith("PAIR")

def read(source, assume):
    draft = Draft(source)
    ends = [draft.node(name, "gpu", 1) for name in source.text.split()[1:]]
    draft.link(*ends, 1, bw_gbs=assume.bandwidth_gbs("link_bw", "1 GB/s", "The file gives no rate."))
    return draft.topology(NAME)
"""


def test_a_module_listed_in_importers_gets_a_row(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in {"pair.py": IMPORTER, "chip.txt": "PAIR a b", "work.csv": "src,dst,nbytes\na,b,100\n"}.items():
        Path(name).write_text(text)
    monkeypatch.setattr(importers, "__path__", [*importers.__path__, str(tmp_path)])
    monkeypatch.setattr(importers.registry, "IMPORTERS", (*importers.registry.IMPORTERS, "pair"))
    assert importers.import_topology("PAIR a b", "chip.txt").format_name == "pair"
    assert main(["run", "chip.txt", "work.csv", "--assume", "link_bw=4", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["makespan_ns"] == 25


@pytest.mark.parametrize(
    ("name", "text", "expects_chip", "kind", "reader"),
    [
        ("a.AISIM", "PK\3\4\0", False, "study", "study"),
        ("a.csv", ' [{"proc": "BRISC"}]', False, "workload", "NoC trace"),
        ("a.json", '{"phases": []}', False, "workload", "tt-npe workload"),
        ("a.json", '{"phases": [], "nodes": {}}', False, "topology", "topology"),
        ("a.txt", "router 0 node 0", False, "topology", "booksim"),
        ("a.txt", "# size count type redop time algbw busbw", False, "log", "nccl-tests log"),
        ("a.txt", "nodes: {}", False, "workload", "workload table"),
        ("a.txt", "nodes: {}", True, "topology", "topology"),
        ("stdin", "src,dst,nbytes\n", False, "workload", "workload table"),
        ("stdin", "transactions: [{src, dst, nbytes}]", False, "workload", "workload"),
        ("a.yaml", "nodes: 2\ngpu: {}", False, "topology", "topology"),
        ("a.yaml", "nodes: 2\ngpu: {}\ndata_dir: none", False, "system", "complete system"),
        ("a.yaml", "gpu: {}", False, "system", "system"),
        ("a.yaml", "operators: []", False, "operators", "operators"),
        ("a.json", '{"hidden_size": 8}', False, "model", "model"),
        ("a.yaml", "collectives: []", False, "calibration", "calibration"),
        ("a.yaml", "steps: []", False, "tour", "tour"),
        ("a.yaml", "name: x", True, "topology", "expected topology"),
    ],
)
def test_the_first_row_that_recognises_a_file_takes_it(name, text, expects_chip, kind, reader):
    found = find_reader(RawFile(Path(name), text.encode(), expects_chip=expects_chip))
    assert (found.kind, found.name) == (kind, reader)


@pytest.mark.parametrize(
    ("content", "assume", "message"),
    [
        (b"name: x", {}, "a.yaml:1: has none of nodes"),
        (b"name: x\nnodse: {}", {}, "a.yaml:2: nodse: unknown key; did you mean 'nodes'"),
        (gzip.compress(COPY, mtime=0), {}, "a.yaml: is a packed file"),
        (b"nodes: {}", {"link_bw": "1"}, "leave out --assume"),
    ],
    ids=["unknown", "misspelt", "binary", "nothing-assumed"],
)
def test_refusals(content, assume, message):
    with pytest.raises(InputError, match=message):
        identify("a.yaml", assume=assume, content=content)


def test_opening_our_own_files_loads_no_other_reader():
    script = """
import sys
from aisim_gui.design.loading import identify
identify("five_node"), identify("five_node_tour")
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    others = {"networkx", "noc_events", "noc_trace", "npe_workload", *importers.registry.IMPORTERS, "gpu_servers"}
    assert not others & {name.rpartition(".")[2] for name in loaded}
