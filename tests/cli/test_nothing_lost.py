"""An output never replaces an input, a saved copy runs like its original, and typos in a file are reported."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from aisim_gui import InputError, PhysicalAddress, Study
from aisim_gui.cli import main

CHIP = "nodes: {a: {kind: gpu}, b: {kind: gpu}}\nlinks: [{src: a, dst: b, bw_gbs: 1}]\n"
WORK = "id,src,dst,nbytes\nt,a,b,100\n"
SYSTEM = """\
data_dir: none
gpu: {mem_bw: 1e12, bfloat16_tc_flops: 1e14}
node: {num_gpus_per_node: 2, intra_node_bw: 1e11, inter_node_bw: 1e10}
"""
OPERATORS = "operators: [{op: gemm, quant: bfloat16, m: 64, n: 4096, k: 4096}]"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"chip.yaml": CHIP, "work.csv": WORK, "system.yaml": SYSTEM, "ops.yaml": OPERATORS}.items():
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("export chip.yaml work.csv -o work.csv", "work.csv"),
        ("calibrate a100_sxm log.txt -o log.txt", "log.txt"),
        ("step system.yaml Qwen3-0.6B --batch 1 --isl 1 --layers 1 -o system.yaml", "system.yaml"),
        ("verify --op softmax --ledger chip.yaml", "chip.yaml"),
    ],
)
def test_a_command_leaves_its_inputs_whole(command, file, capsys):
    Path("log.txt").write_bytes((Path(__file__).parents[1] / "formats/files/sweep.txt").read_bytes())
    before = Path(file).read_bytes()
    assert main(command.split()) == 2
    assert "choose another name" in capsys.readouterr().err
    assert Path(file).read_bytes() == before


@pytest.mark.parametrize("method", ["export", "save"])
def test_a_study_leaves_its_workload_whole(method):
    with pytest.raises(InputError, match="is an input"):
        getattr(Study("chip.yaml", "work.csv"), method)("work.csv")
    assert Path("work.csv").read_text() == WORK


def test_a_copy_of_a_system_keeps_its_tables_and_calibration(capsys):
    study = Study("h100_sxm", "system_collectives")
    study.set("node:intra_node_bw=100e9")
    study.save("mine.yaml")
    assert Study("mine.yaml", "system_collectives").transactions() == study.transactions()
    assert main(["ops", "mine.yaml", "ops.yaml", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["operators"][0]["source"] == "silicon"


def test_a_topology_saved_as_json_is_json():
    Study("chip.yaml", "work.csv").save("chip.json")
    assert json.loads(Path("chip.json").read_text())["links"][0]["bw_gbs"] == 1


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ("1e10}", "1e10, p2p_latancy: 1e-5}", 0, "system.yaml:3: p2p_latancy: is not used; did you mean 'p2p_latency'"),
        ("mem_bw", "membw", 2, "is required; is 'membw' meant for it?"),
        ("1e14}", "1e14, mem_bw_empirical_scaling_factor: 80}", 2, "'80' is past the limit of 1"),
        ("data_dir", "format: 2\ndata_dir", 2, "newer than this aisim"),
    ],
)
def test_slips_in_a_system(old, new, status, message, capsys):
    Path("system.yaml").write_text(SYSTEM.replace(old, new))
    assert main(["ops", "system.yaml", "ops.yaml"]) == status
    assert message in capsys.readouterr().err


def test_measurements_may_have_units(capsys):
    Path("own.csv").write_text("gemm_dtype,m,n,k,latency,power\nbfloat16,64,4096,4096,500 us,0.6 kW\n")
    assert main(["ops", "system.yaml", "ops.yaml", "--measurements", "own.csv", "--json"]) == 0
    (priced,) = json.loads(capsys.readouterr().out)["operators"]
    assert (priced["latency_ms"], priced["energy_wms"]) == approx((0.5, 300))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/stdin and /dev/full")
def test_pipes_and_a_full_output():
    command = [sys.executable, "-m", "aisim_gui", "run", "chip.yaml", "/dev/stdin", "--json"]
    assert json.loads(subprocess.check_output(command, input=WORK, text=True))["makespan_ns"] == 100
    with Path("/dev/full").open("w") as full:
        ended = subprocess.run(command, input=WORK, text=True, stdout=full, stderr=subprocess.PIPE, check=False)
    assert (ended.returncode, ended.stderr.splitlines()[-1]) == (1, "aisim: [Errno 28] No space left on device")


def test_a_kernel_too_large_to_count_its_bytes_is_refused(capsys):
    launch = "{type: kernel_launch, operator: {op: matmul, m: 2, n: 1e18, k: 40}, mapping: {pes: sip0.cube0.pe*}}"
    Path("huge.yaml").write_text(f"transactions: [{launch}]")
    assert main(["run", "chiplet", "huge.yaml"]) == 2
    assert "m × n × k is past the limit" in capsys.readouterr().err


def test_an_address_of_numpy_integers():
    assert PhysicalAddress(*np.array([200, 10, 4, 256], dtype=np.int32)).encode() == 0xC8_0A_04_0000000100
