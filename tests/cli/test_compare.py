import csv
import io
import json
from pathlib import Path

import pytest
from pytest import approx

from aisim_gui import Study
from aisim_gui.cli.commands.compare import distinct_names
from aisim_gui.cli.entry import main

DIE = """\
name: die
templates:
  tile:
    nodes: {router: {kind: router}, dma: {kind: pe_dma}, sram: {kind: sram}}
    links: [{src: [dma, sram], dst: router, bw_gbs: 1000}]
nodes:
  tile: {template: tile, grid: [4, 4]}
"""
FILES = {
    "mesh.yaml": DIE + "links: [{connect: mesh, among: tile*.router, bw_gbs: 100, distance_mm: 4}]",
    "xbar.yaml": DIE + "  xbar: {kind: switch}\nlinks: [{src: tile*.router, dst: xbar, bw_gbs: 200, distance_mm: 9}]",
    "all.yaml": "transactions: [{id: u, generate: all_to_all, src: '*.dma', dst: '*.sram', nbytes: 1000000}]",
    "=hub.csv": "id,src,dst,nbytes\na,tile0.dma,xbar,200\n",
}
BOTH = "mesh.yaml", "xbar.yaml", "--workload", "all.yaml"


@pytest.fixture
def compare(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)

    def command(*words, status=0):
        assert main(["compare", "--jobs", "1", *words]) == status
        return capsys.readouterr()

    return command


def test_times_beside_costs(compare):
    """64 MB cross the mesh's 4 middle links each way. Each tile sends 15 MB through its one link to the crossbar."""
    mesh, xbar = json.loads(compare(*BOTH, "--json").out)["designs"]
    keys = "name", "links", "wire_mm", "ports", "bisection_gbs", "best", "pareto"
    assert [mesh[key] for key in keys] == ["mesh", 56, 96, 80, 400, False, ["bisection_gbs", "wire_mm"]]
    assert [xbar[key] for key in keys[:-1]] == ["xbar", 48, 144, 64, 1600, True]
    assert [each["runs"][0]["makespan_ns"] for each in (mesh, xbar)] == approx([160_000, 75_000], rel=1e-4)
    assert [each["runs"][0]["lower_bound_ns"] for each in (mesh, xbar)] == approx([160_000, 75_000])
    assert "router → router links" in mesh["runs"][0]["bound"]
    lines = [" ".join(line.split()) for line in compare(*BOTH).out.splitlines()]
    assert lines[0] == "xbar is fastest on all, 2.1× faster than mesh, for 1.5× the wire"
    assert lines[4] == "xbar * 75 µs 1.6 TB/s 64 48 144 mm n/a"


def test_a_failed_run_is_reported_and_the_rest_are_printed(compare):
    printed = compare(*BOTH, "--workload", "=hub.csv", "--csv", status=1)
    rows = list(csv.DictReader(io.StringIO(printed.out)))
    assert [(row["design"], row["workload"], bool(row["error"])) for row in rows[1::2]] == [
        ("mesh", "'=hub", True),
        ("xbar", "'=hub", False),
    ]
    assert printed.err.startswith("=hub on mesh: =hub.csv:2: dst: ")


def test_gpus_sizes_only_the_systems(compare):
    Path("sum.yaml").write_text("transactions: [{id: a, type: all_reduce, nbytes: 1 MiB}]")
    printed = compare("h100_sxm", "dgx1", "--gpus", "4", "--workload", "sum.yaml", "--json").out
    assert json.loads(printed)["designs"][0]["bisection_gbs"] == 2 * 450


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("mesh.yaml",), "--workload: is needed"),
        (("mesh.yaml", "--workload", "=hub.csv"), "=hub on die: =hub.csv:2: dst: "),
        ((*BOTH, "--set", "xbar:overhead_ns=1"), "mesh.yaml: --set 'xbar:overhead_ns=1': no node matches"),
        ((*BOTH, "--gpus", "8"), "sizes a system"),
        ((*BOTH, "--jobs", "0"), "--jobs: must be from 1"),
        (("a.aisim", *BOTH), "a.aisim: is a whole study"),
    ],
)
def test_bad_input(compare, words, message):
    assert message in compare(*words, status=2).err


@pytest.mark.parametrize(
    ("titles", "paths", "names"),
    [
        ("a b", "x y", ["a", "b"]),
        ("a a c", "x y z", ["x", "y", "c"]),
        ("a a", "old/x new/x", ["old/x", "new/x"]),
        ("a a a", "x x x", ["a", "a 2", "a 3"]),
    ],
)
def test_names_are_distinct(titles, paths, names):
    assert distinct_names(titles.split(), list(map(Path, paths.split()))) == names


def test_a_study_keeps_its_table_for_its_own_build(compare, monkeypatch):
    study = Study("mesh.yaml", "all.yaml")
    study.add_design("<xbar>", "xbar.yaml")
    study.add_workload("hub", "=hub.csv")
    study.save("s.aisim")
    table = study.table()
    assert not study._session.files.unsaved.anything
    study.save("s.aisim")
    study.export("s.html")
    assert "Only &lt;xbar&gt; can run every workload" in Path("s.html").read_text(encoding="utf-8")

    faster = json.loads(compare("s.aisim", "--workload", "all.yaml", "--set", "*->*:bw_gbs=1600", "--json").out)
    assert [each["runs"][0]["makespan_ns"] for each in faster["designs"]] == approx([10_000] * 2, rel=1e-3)

    monkeypatch.setattr("aisim_gui.study.runs.table_store.run_cell", lambda *_: pytest.fail("it ran again"))
    assert json.loads(compare("s.aisim", "--json", status=1).out)["designs"] == table == Study("s.aisim").table()
    monkeypatch.setattr("aisim_gui.study.runs.table_store.build_fingerprint", lambda: "another")
    assert not Study("s.aisim")._session.results.design_table.cells
