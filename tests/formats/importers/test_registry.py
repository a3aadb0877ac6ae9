"""Properties that every topology importer must have."""

import json
import random
import re
import textwrap
from pathlib import Path

import pytest

from aisim_gui.formats.importers import import_topology
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.documents import dump_yaml, parse_document
from aisim_gui.spec.topology.reader import read_topology

REPOSITORY = Path(__file__).resolve().parents[3]
FILES = sorted((Path(__file__).parent / "files").iterdir())
SAMPLES = REPOSITORY.parent / "shared" / "samples"
every_file = pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)


def assert_reads_back(topology):
    saved = dump_yaml(topology.flat_form()).encode()
    assert import_topology(saved, "saved.yaml") is None
    assert read_topology(parse_document(saved, "saved.yaml")).flat_form() == topology.flat_form()


@every_file
def test_saves_as_our_yaml(opened, path):
    assert_reads_back(opened(path).topology)


@every_file
def test_every_part_has_a_line_and_every_assumption_is_listed(opened, path):
    chip = opened(path)
    manual = (REPOSITORY / "docs" / "importers.md").read_text(encoding="utf-8")
    for part in (*chip.topology.nodes.values(), *chip.topology.links):
        assert 1 <= part.written.line <= len(Path(part.written.file).read_bytes().splitlines())
        assert set(re.findall(r"assumed: (\w+)", str(part.written))) <= chip.assumptions.keys()
    assert {re.sub(r"pcie\d", "pcieN", name) for name in chip.assumptions} <= set(re.findall(r"`(\w+)`", manual))


@every_file
def test_each_listed_value_is_a_valid_correction(opened, path):
    plain = opened(path)
    corrected = opened(path, **{name: one.value for name, one in plain.assumptions.items()})
    assert corrected.topology.flat_form() == plain.topology.flat_form()
    assert {one.corrected for one in plain.assumptions.values()} == {False}
    assert {one.corrected for one in corrected.assumptions.values()} == {True}


def test_corrections_are_checked(opened, refusal):
    assert opened("smi.txt", nvlink_bw="50").assumptions["nvlink_bw"].value == "50 GB/s"
    assert refusal("smi.txt", nvlink_bandw="1").endswith("is not made for this file; did you mean 'nvlink_bw'?")
    assert "assumption nvlink_bw: '3 ns' is a time, but a bandwidth is needed" in refusal("smi.txt", nvlink_bw="3 ns")
    assert "did you mean 'GiB/s'?" in refusal("astra.yml", bandwidth_unit="GiB")


@every_file
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n\n" + textwrap.indent(text, "    "),
        lambda text: text.replace("\n", "  \n").rstrip(),
    ],
    ids=["bom", "crlf", "indented", "trailing-space"],
)
def test_resaved_files_give_the_same_topology(opened, path, resave):
    imported = import_topology(resave(path.read_text(encoding="utf-8")).encode(), str(path))
    assert imported.topology.flat_form() == opened(path).topology.flat_form()


@every_file
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "cp1252"])
def test_windows_encodings_give_the_same_topology(opened, path, encoding):
    text = path.read_text(encoding="utf-8")
    text += "<!-- 3 µs -->" if text.startswith("<") else "// 3 µs" if path.suffix == ".cfg" else "# 3 µs"
    content = (("\ufeff" if encoding == "utf-16-be" else "") + text).replace("\n", "\r\n").encode(encoding)
    assert import_topology(content, str(path)).topology.flat_form() == opened(path).topology.flat_form()


@pytest.mark.parametrize("root", ["system", "graphml"])
@pytest.mark.parametrize("declared", ['[<!ENTITY a "aa">]', '[<!ENTITY a SYSTEM "other.txt">]', 'SYSTEM "other.dtd"'])
def test_entities_are_never_expanded(refusal, root, declared):
    message = refusal(f'<?xml version="1.0"?>\n<!DOCTYPE {root} {declared}>\n<{root}>&a;</{root}>')
    assert message.startswith("pasted:2: a DOCTYPE can declare entities")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "<html><body>a system</body></html>",
        "id,src,dst,nbytes\nnpus_count,GPU0,X,1\n",
        "src\tdst\tnbytes\nGPU0\tGPU1\t4096\nGPU0\tX\t4096\n",
        "topology: mesh\ntransactions: []\n",
        "description: |\n  router 0 node 0\n  <system>\n  GPU0 X NV2\nnodes:\n  npus_count: {kind: gpu}\n",
        json.dumps({"format": 1, "nodes": {"ethernet_connections": {"kind": "gpu"}}}),
    ],
)
def test_other_files_are_left_alone(text):
    assert import_topology(text.encode(), "file", {"any": "1"}) is None


def test_bundled_files_are_left_alone():
    paths = [
        *REPOSITORY.glob("topologies/*.yaml"),
        *REPOSITORY.glob("systems/*.yaml"),
        *REPOSITORY.glob("resources/*/*"),
    ]
    assert paths
    assert [path for path in paths if path.is_file() and import_topology(path.read_bytes(), str(path))] == []


def mutated(content, chance):
    pieces = re.findall(rb"\w+|\s+|.", content)
    odd = [b"", b"0", b"-1", b"1e17", b"nan", b"tbd", b"\xff", b"\0", b"\n", b"[]", b"{}", b"null", b"$", b"\xc2\xb2"]
    for _ in range(chance.randint(1, 3)):
        pieces[chance.randrange(len(pieces))] = chance.choice(chance.choice([odd, pieces]))
    lines = b"".join(pieces).splitlines(keepends=True)
    if lines and chance.random() < 0.3:
        lines[chance.randrange(len(lines))] = chance.choice([b"", *lines])
    return b"".join(lines)


@every_file
def test_damaged_files_open_or_are_refused_with_a_line(path):
    chance = random.Random(path.name)
    for _ in range(150):
        try:
            imported = import_topology(mutated(path.read_bytes(), chance), str(path))
        except InputError as error:
            assert all(problem.file and problem.line for problem in error.problems), error
        else:
            if imported:
                assert_reads_back(imported.topology)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs files that other tools wrote")
@pytest.mark.parametrize(
    ("sample", "pair", "head_ns", "bw_gbs"),
    [
        ("astra-sim/Ring.yml", "npu0>npu8", 8 * 500, 50 * 1.073741824),
        ("astra-sim/Switch.yml", "npu0>npu8", 2 * 500, 50 * 1.073741824),
        ("astra-sim/Ring_FullyConnected_Switch.yml", "npu0>npu63", 50 + 500 + 2 * 2000, 50 * 1.073741824),
        ("nccl-xml/dgx_a100_nccl_topo.xml", "gpu0>gpu7", 2 * 250, 12 * 20),
        ("nccl-xml/p4d-24xl-topo.xml", "gpu0>gpu7", 5 * 250, 12),
        ("nccl-xml/ndv4-topo.xml", "gpu0>gpu1", 2 * 250, 24),
        ("nvidia-smi-topo/h100_8gpu_12nic_tabs_ansi.txt", "gpu0>gpu7", 2 * 250, 18 * 25),
        ("nvidia-smi-topo/v100_8gpu_cube_mesh.txt", "gpu0>gpu1", 250, 25),
        ("nvidia-smi-topo/v100_8gpu_cube_mesh.txt", "gpu0>gpu4", 250, 50),
        ("nvidia-smi-topo/v100_8gpu_cube_mesh.txt", "gpu0>gpu5", 5 * 250, 20),
        ("booksim-anynet/anynet_file", "node0>node8", 3, 16),
    ],
)
def test_real_files(opened, sample, pair, head_ns, bw_gbs):
    chip = opened(SAMPLES / sample)
    assert chip.time_ns(10**6, pair) == head_ns + 10**6 / bw_gbs
    assert_reads_back(chip.topology)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs files that other tools wrote")
def test_a_real_anynet_configuration_brings_its_routers(opened):
    chip = opened(SAMPLES / "booksim-anynet/anynet_config")
    system = chip.topology.flat_form()["system"]
    assert (system["engine"], system["vcs"], system["buffer_flits"]) == ("packets", 1, 3)
    assert chip.time_ns(16, "node0>node8") == 3 + 2 * 4 + 1  # three links, two routers of four stages, one flit
    assert_reads_back(chip.topology)
