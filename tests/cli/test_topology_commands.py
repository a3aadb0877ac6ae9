import json
import os
import subprocess
import sys

import pytest
from building import assert_problems
from pytest import approx

from aisim_gui.cli import main
from aisim_gui.cli.entry import make_parser
from aisim_gui.spec.files.bundled import bundled

# five_node_tour. To the HBM a head costs 7 + 23, and 10 kB drain in 100. shared_b reaches the slot 20 after shared_a,
# so each drains 2 kB alone and 8 kB at half rate. `small` (3 + 5 + 5) waits out the 230 of `large`.
TOUR = [
    ("alone", 10_000, 0, 130, 130),
    ("shared_a", 10_000, 200, 210, 130),
    ("shared_b", 10_000, 200, 230, 130),
    ("large", 20_000, 500, 230, 230),
    ("small", 1000, 500, 243, 13),
]
COLUMNS = ["id", "nbytes", "start_ns", "total_ns", "formula_ns"]


@pytest.fixture
def aisim(capsys, tmp_path, monkeypatch):
    """Runs a command in a scratch folder that holds `files`, and gives its output: standard error if it fails."""
    monkeypatch.chdir(tmp_path)

    def command(*words, files=None, status=0):
        for name, text in (files or {}).items():
            (tmp_path / name).write_text(text, encoding="utf-8")
        assert main(words) == status
        captured = capsys.readouterr()
        return captured.err if status and "--json" not in words else captured.out

    return command


def test_run_as_json(aisim):
    result = json.loads(aisim("run", "five_node", "five_node_tour", "--json"))
    assert (result["format"], result["makespan_ns"]) == (1, 743)
    assert [tuple(row[key] for key in COLUMNS) for row in result["transactions"]] == TOUR
    assert result["transactions"][2]["path"] == ["dma1", "noc", "hbm"]
    assert result["transactions"][2]["waits"] == [{"at": "hbm", "ns": 20}, {"at": "noc->hbm", "ns": 80}]


def test_run_as_csv_and_as_a_table(aisim):
    header, *rows = (line.split(",") for line in aisim("run", "five_node", "five_node_tour", "--csv").splitlines())
    assert (header, [(row[0], *map(float, row[1:])) for row in rows]) == (COLUMNS, TOUR)
    small = aisim("run", "five_node", "five_node_tour").splitlines()[-1]
    assert " ".join(small.split()) == "small dma 1 kB 500 ns 243 ns 13 ns 18.69× 12 nJ 230 ns at dma0"


def test_set_changes_the_run(aisim):
    changes = "--set", "hbm->noc:bw_gbs=50", "--set", "dma*:overhead_ns=12"
    result = json.loads(aisim("run", "five_node", "five_node_tour", *changes, "--json"))
    assert result["transactions"][0]["total_ns"] == 7 + 33 + 200


def test_a_system_is_a_topology(aisim):
    files = {"w.csv": "src,dst,nbytes\nnode0.gpu0,node1.gpu0,1 GB\n"}
    result = json.loads(aisim("run", "h100_sxm", "w.csv", "--gpus", "9", "--json", files=files))
    assert result["makespan_ns"] == approx(10_000 + 20e6)


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_an_expanded_topology_runs_the_same(aisim, flags):
    files = {"flat.yaml": aisim("expand", "mesh", *flags)}
    assert aisim("run", "flat.yaml", "mesh_tour", "--json", files=files) == aisim("run", "mesh", "mesh_tour", "--json")


def test_everything_bundled_is_listed_and_passes_check(aisim):
    listed = [item["name"] for item in json.loads(aisim("list", "--json"))["bundled"]]
    assert {"chiplet", "mesh", "torus", "five_node", "gb200", "chiplet_tour"} <= set(listed)
    for shelves in (("topology", "system", "model"), ("workload",)):
        assert aisim("check", *bundled(*shelves)).count(": ok, ") == len(bundled(*shelves))


def test_check_lists_the_problems_of_every_stage_and_file(aisim):
    files = {
        "chip.yaml": "nodes:\n  a: {kind: gpu}\n  a: {kind: gpu}\n  b: {kind: gpu, bw_gbs: 0}\n",
        "w.csv": "id,src,dst,nbytes,after\na,dma0,hbm,-1,\nb,dma0,hmb,1,\nc,dma0,hbm,1,z\n",
        "w.yaml": "transactions:\n- {generate: burst, src: x*, dst: hbm, nbytes: 1}\n- {src: y, dst: hbm, nbytes: 1}",
    }
    assert_problems(
        aisim("check", "chip.yaml", "five_node", "w.csv", "w.yaml", "absent.yaml", files=files, status=2).splitlines(),
        "chip.yaml:3: a: repeated key",
        "chip.yaml:4: bw_gbs:",
        "w.csv:2: nbytes:",
        "w.csv:3: dst:",
        "w.csv:4: after:",
        "w.yaml:2: src:",
        "w.yaml:3: src:",
        "absent.yaml: no such file",
    )


def test_check_as_json(aisim):
    result = json.loads(aisim("check", "mesh_tour", "mesh", "e.yaml", "--json", files={"e.yaml": ""}, status=2))
    assert result["passed"] == {
        "mesh_tour": "72 transactions on mesh",
        "mesh": "a topology of 108 nodes and 132 links",
    }
    assert result["problems"] == [{"file": "e.yaml", "line": 1, "key": "", "cause": "the file is empty"}]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("run", "mesh", "five_node_tour"), "five_node_tour.yaml:6: src: mesh has no node 'dma0'"),
        (("run", str(bundled("workload")["mesh_tour"]), "mesh"), "this is a workload file"),
        (("expand", "."), "cannot be read"),
        (("expand", "mesh", "--set", "x"), "expected GLOB:key=value"),
    ],
)
def test_bad_input_exits_2(aisim, words, message):
    assert message in aisim(*words, status=2)


def test_every_command_s_help_starts_with_its_purpose(capsys):
    for command in make_parser().get_default("commands").choices:
        with pytest.raises(SystemExit, match="0"):
            main([command, "--help"])
        purpose = capsys.readouterr().out.split("\n\n")[1]
        assert purpose[0].isupper() and purpose.endswith("."), command


def test_a_misspelt_command_does_not_open_the_window(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["chek", "mesh"])
    assert "did you mean 'check'" in capsys.readouterr().err


def test_commands_need_neither_qt_nor_a_utf8_locale():
    script = """
import sys
from aisim_gui.cli import main
for words in ("list", "check mesh", "expand torus", "run five_node five_node_tour"):
    assert main(words.split()) == 0
assert not [name for name in sys.modules if name.startswith(("PySide6", "pyqtgraph"))]
sys.exit(main(["check", "absent"]))
"""
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8", env=environment)
    assert (done.returncode, done.stderr.count("\n"), "6×6 mesh" in done.stdout) == (2, 1, True), done.stderr
