"""The matrix in Python and on the command line, on systems with round numbers."""

import csv
import io
import json

import pytest
from pytest import approx

from aisim_gui import Gemm, InputError, Pricer, StepSettings, load_model, load_system, price_matrix, price_model
from aisim_gui.cli import main
from aisim_gui.operators.evidence import Band
from aisim_gui.operators.matrix.wording import format_band, headline

SYSTEM = "data_dir: none\ngpu: {%s}\nnode: {num_gpus_per_node: 8, intra_node_bw: 100e9, inter_node_bw: 10e9}\n"
GPUS = {
    "math": "mem_bw: 1e12, bfloat16_tc_flops: 200e12, fp8_tc_flops: 400e12, mem_capacity: 80e9",
    "memory": "mem_bw: 2e12, bfloat16_tc_flops: 100e12, mem_capacity: 80e9",
    "small": "mem_bw: 9e12, bfloat16_tc_flops: 900e12, mem_capacity: 1e6",
}
# `up` does 2 × 2 GFLOP: 20 µs on math, and 40 on memory. `norm` moves 20 MB: 20 µs on math, and 10 on memory.
OPERATORS = """\
operators:
  - {op: gemm, m: 1000, n: 1000, k: 1000, count: 2, name: =up}
  - {op: elementwise, tokens: 1000, dim_in: 5000, dim_out: 5000, name: norm}
"""
LISTED = ["matrix", "math.yaml", "memory.yaml", "ops.yaml", "--mode", "sol"]
STEP = ["matrix", "math.yaml", "small.yaml", "Qwen3-0.6B", "--batch", "4", "--isl", "100", "--mode", "sol"]


@pytest.fixture(autouse=True)
def pricers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ops.yaml").write_text(OPERATORS)
    for name, gpu in GPUS.items():
        (tmp_path / f"{name}.yaml").write_text(SYSTEM % gpu)
    return {name: Pricer(load_system(f"{name}.yaml"), mode="sol") for name in GPUS}


def printed(capsys, *arguments):
    assert main(list(arguments)) == 0
    return capsys.readouterr().out


def test_each_row_has_its_own_best_and_the_total_decides(capsys):
    result = json.loads(printed(capsys, *LISTED, "--json"))
    assert [each["latency_ms"] for each in result["systems"]] == approx([0.04, 0.05]) and result["best"] == ["math"]
    assert [(each["best"], [cell["latency_ms"] for cell in each["cells"]]) for each in result["operators"]] == [
        (["math"], approx([0.02, 0.04])),
        (["memory"], approx([0.02, 0.01])),
    ]
    lines = [" ".join(line.split()) for line in printed(capsys, *LISTED).splitlines()]
    assert "ops: math is fastest: 40 µs. memory takes 25% longer." in lines and "norm 20 µs sol * 10 µs sol" in lines


def test_csv_has_the_totals_and_then_each_cell_and_a_name_stays_text(capsys):
    rows = list(csv.DictReader(io.StringIO(printed(capsys, *LISTED, "--csv", "--set", "gpu:mem_bw=4e12"))))
    assert [row["operator"] for row in rows] == ["", "", "'=up", "'=up", "norm", "norm"]
    assert [float(row["latency_ms"]) for row in rows] == approx([0.025, 0.045, 0.02, 0.04, 0.005, 0.005])
    assert [row["best"] for row in rows] == ["True", "False", "True", "False", "False", "False"]


def test_measurements_belong_to_the_first_system(capsys, tmp_path):
    (tmp_path / "gemm_perf.csv").write_text("gemm_dtype,m,n,k,latency\nbfloat16,1000,1000,1000,0.5\n")
    result = json.loads(printed(capsys, *LISTED[:4], "--measurements", "gemm_perf.csv", "--json"))
    own, other = result["operators"][0]["cells"]
    assert (own["latency_ms"], own["source"], other["source"]) == (approx(1), "silicon", "empirical")


def test_a_system_that_lacks_a_type_is_ruled_out_but_keeps_its_other_prices(pricers):
    gemms = [Gemm(m=1000, n=1000, k=1000, quant=quant) for quant in ("bfloat16", "fp8")]
    matrix = price_matrix([pricers["small"], pricers["math"]], gemms)
    assert [row.best for row in matrix.rows] == [("small",), ("math",)]
    assert headline(matrix) == "math takes 15 µs. Ruled out: small (no fp8)."


def test_equal_systems_tie_and_get_distinct_names(pricers):
    matrix = price_matrix([pricers["math"]] * 2, [Gemm(m=1000, n=1000, k=1000)])
    assert len({column.system for column in matrix.columns}) == 2
    assert (matrix.best, headline(matrix)) == ((), "All the systems tie at 10 µs.")


@pytest.mark.parametrize(("phase", "tokens"), [("prefill", 2 * 4 * (100 - 30)), ("decode", 2 * 4)])
def test_a_step_has_the_time_that_it_has_alone_and_counts_its_new_tokens(pricers, phase, tokens):
    model, settings = load_model("Qwen3-0.6B"), StepSettings(batch=4, isl=100, prefix=30, tp=2, pp=2, dp=2)
    matrix = price_matrix(pricers, model, settings, phase)
    for column in matrix.columns:
        time_s = getattr(price_model(pricers[column.system], model, settings), phase).total.latency_ms / 1e3
        rates = column.throughput
        assert (rates.tokens_per_s, rates.tokens_per_s_per_gpu) == approx((tokens / time_s, tokens / time_s / 8))
        assert rates.tokens_per_s_per_user == (approx(1 / time_s) if phase == "decode" else None)
        assert rates.tokens_per_s < rates.pipelined_tokens_per_s <= 2 * rates.tokens_per_s
    # The fastest GPU cannot hold the weights, so it wins nothing.
    assert matrix.columns[2].refusal.reason == "does not fit"
    assert "small" not in {*matrix.best, *(name for row in matrix.rows for name in row.best)}


def test_a_model_is_shown_in_both_phases_unless_one_is_chosen(capsys):
    text = printed(capsys, *STEP)
    assert "Prefill: math takes" in text and "Decode: math takes" in text
    assert "small is ruled out: each GPU needs" in text
    assert {"prefill", "decode"} & set(json.loads(printed(capsys, *STEP, "--phase", "decode", "--json"))) == {"decode"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([*LISTED, "--csv", "--json"], "cannot go with --json"),
        ([*LISTED, "--tp", "2"], "--tp: applies to a model"),
        ([*STEP, "--tp", "3"], "tp 3 does not divide"),
        (["matrix", "h100_sxm", "b200_sxm"], "give a model or a file of operators last"),
        (["matrix", "ops.yaml", "--measurements", "mine.csv"], "name that system"),
        (["matrix", "none.yaml", "ops.yaml"], "none.yaml"),
    ],
)
def test_a_mistake_says_what_to_do(arguments, cause, capsys):
    assert main(arguments) != 0
    assert cause in capsys.readouterr().err


def test_a_model_needs_settings_and_a_known_phase(pricers):
    with pytest.raises(InputError, match="StepSettings"):
        price_matrix(pricers, load_model("Qwen3-0.6B"))
    with pytest.raises(InputError, match="did you mean 'decode'"):
        price_matrix(pricers, load_model("Qwen3-0.6B"), StepSettings(batch=1, isl=1), "decod")


def test_only_a_measured_shape_has_a_band_of_zero():
    bands = (1, 1), (0.998, 1.001), (0.97, 1.03), (0.8, 1.3), (1, 1.04)
    assert [format_band(Band(*ends)) for ends in bands] == ["±0%", "±0.2%", "±3%", "−20…+30%", "0…+4%"]
