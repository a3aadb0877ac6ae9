"""algbw and busbw on four GPUs, where a step takes 1 µs and a link has 100 GB/s."""

import csv
import json

import pyarrow.parquet as pq
import pytest
from pytest import approx
from small_chips import FOUR_GPUS

from aisim_gui import GraphEngine, Study, load_topology
from aisim_gui.cli import main
from aisim_gui.formats.nccl_log import load_nccl_log

# A ring all-gather of two is one step of half the size: 1 + 5 µs, and 1 + 500 µs. These are 2 and 1.25 times that.
LOG = """\
# ./all_gather_perf
#  Rank 0 Pid 1 on host device 0 [0x00] NVIDIA B200
#  Rank 1 Pid 1 on host device 1 [0x01] NVIDIA B200
#       size     count   type  redop  root     time   algbw   busbw #wrong
     1000000    125000  float   none    -1    12.00   83.33   41.67      0
   100000000  12500000  float   none    -1   626.25  159.68   79.84      0
"""
FACTORS = {"all_reduce": 1.5, "broadcast": 1, "reduce": 1, "sendrecv": 1} | dict.fromkeys(
    ("all_gather", "reduce_scatter", "alltoall", "gather", "scatter"), 0.75
)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "four.yaml").write_text(FOUR_GPUS)
    (tmp_path / "mine.log").write_text(LOG)
    (tmp_path / "work.yaml").write_text(
        "transactions:\n- {id: a, type: all_reduce, nbytes: 400 kB, algorithm: ring}\n"
        "- {id: b, src: box0.gpu0, dst: box0.gpu1, nbytes: 1, after: [a]}\n"
    )


def printed(capsys, command):
    assert main(command.split()) == 0
    return capsys.readouterr().out


def test_a_run_gives_the_bandwidths_everywhere(capsys, tmp_path):
    expected = approx([400 / 12, 50])  # six steps of 1 µs and 100 kB
    keys = "algbw_gbs", "busbw_gbs"
    reduced, copied = json.loads(printed(capsys, "run four.yaml work.yaml --json"))["transactions"]
    assert [reduced[key] for key in keys] == expected and reduced["ranks"] == 4 and "algbw_gbs" not in copied
    assert "33.3 GB/s  50 GB/s" in printed(capsys, "run four.yaml work.yaml")
    for ending in ("csv", "parquet", "html"):
        Study("four.yaml", "work.yaml").export(f"out.{ending}")
    reduced, copied = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [float(reduced[key]) for key in keys] == expected and copied["busbw_gbs"] == ""
    assert pq.read_table("out.parquet")["busbw_gbs"].to_pylist() == [approx(50), None]
    assert "33.3 GB/s" in (tmp_path / "out.html").read_text()
    engine = GraphEngine(load_topology("four.yaml"))
    _, trace = engine.get_completion(engine.submit({"type": "all_reduce", "nbytes": 400_000, "algorithm": "ring"}))
    assert [trace[key] for key in keys] == expected


@pytest.mark.parametrize(("collective", "factor"), FACTORS.items())
def test_each_type_has_the_factor_of_nccl_tests_and_its_log_opens(capsys, tmp_path, collective, factor):
    (point,) = json.loads(printed(capsys, f"collective four.yaml {collective} -b 1M -e 1M --json"))["points"]
    assert point["algbw_gbs"] == approx(2**20 / point["time_ns"])
    assert point["busbw_gbs"] == approx(factor * point["algbw_gbs"])
    row = f"1000000 250000 float sum -1 10.00 100.00 {100 * factor:.2f} 0"
    (tmp_path / "run.txt").write_text(f"# {collective}_perf\n#  Rank 3 Pid 1 on host\n{row}\n")
    assert load_nccl_log("run.txt").collective == collective


def test_the_table_has_the_sizes_and_units_of_nccl_tests(capsys):
    lines = printed(capsys, "collective four.yaml --algorithm ring -b 400kB -e 4M -f 3").splitlines()
    assert [line.split() for line in lines[3:6]] == [
        ["400000", "12.00", "33.33", "50.00", "ring"],
        ["1200000", "24.00", "50.00", "75.00", "ring"],
        ["3600000", "60.00", "60.00", "90.00", "ring"],
    ]


def test_a_log_gives_the_type_ranks_and_sizes(capsys):
    curve = Study("four.yaml").collective_curve(log="mine.log")
    assert (curve["collective"], curve["ranks"], curve["mean_error"]) == ("all_gather", 2, approx(0.35))
    assert [point["log_busbw_gbs"] for point in curve["points"]] == approx([41.67, 79.84], abs=0.01)
    (row,) = csv.DictReader(printed(capsys, "collective four.yaml --log mine.log -b 2M --csv").splitlines())
    assert float(row["error"]) == approx(-0.2)


def test_a_system_grows_to_hold_the_ranks(capsys):
    assert json.loads(printed(capsys, "collective h100_sxm --ranks 12 -e 8 --json reduce"))["ranks"] == 12


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("allreduce", "did you mean 'all_reduce'"),
        ("-b 2M -e 1M", "no size lies from 2 MiB to 1 MiB"),
        ("-f 1", "must be at least 2"),
        ("--ranks 5", "asks for 5, and this has 4 accelerators"),
        ("--log four.yaml", "is not an nccl-tests log"),
    ],
)
def test_mistakes(capsys, flags, message):
    assert main(f"collective four.yaml {flags}".split()) == 2
    assert message in capsys.readouterr().err
