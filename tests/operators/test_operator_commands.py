import json
import re

import pytest
from pytest import approx

from aisim_gui.cli import main

MODEL = ["model", "h100_sxm", "llama-3.1-70b", "--batch", "8", "--isl", "2048"]


@pytest.fixture
def ops(toy, tmp_path):
    path = tmp_path / "ops.yaml"
    path.write_text("format: 1\noperators:\n  - {op: gemm, m: 1000, n: 1000, k: 1000, count: 2, name: up}\n")
    return ["ops", str(toy().path), str(path)]


def test_ops_as_json(ops, capsys):
    assert main([*ops, "--mode", "sol", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    (gemm,) = result["operators"]
    assert (result["format"], gemm["latency_ms"], gemm["energy_wms"]) == (1, approx(0.04), 0)
    assert (gemm["source"], gemm["basis"]) == ("sol", "formula")
    assert gemm["sol"] == approx({"math_ms": 0.04, "mem_ms": 0.012})


def test_ops_as_a_table_in_the_default_mode(ops, capsys):
    assert main([*ops, "--explain"]) == 0
    row = " ".join(capsys.readouterr().out.splitlines()[2].split())
    assert re.match(r"up 2 [\d.]+ µs -\d+%…\+\d+% 100.0% 40 µs 12 µs math unknown empirical learnt: efficiency of", row)


def test_a_missing_measurement_points_at_the_operator(ops, capsys):
    assert main([*ops, "--mode", "silicon"]) == 2
    assert "ops.yaml:3: op: silicon mode needs measurements" in capsys.readouterr().err


def test_model_as_json(capsys):
    assert main([*MODEL, "--tp", "8", "--dp", "1", "--moe-tp", "1", "--moe-ep", "1", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    # aiconfigurator's answers.
    for phase, latency_ms in ((result["prefill"], 624.68), (result["decode"], 10.347)):
        assert (phase["latency_ms"], phase["source"]) == (approx(latency_ms, rel=0.03), "mixed")
        assert sum(operator["latency_ms"] for operator in phase["operators"]) == approx(phase["latency_ms"])
        assert {operator["source"] for operator in phase["operators"] if "gemm" in operator["name"]} == {"silicon"}


def test_model_as_a_table(capsys):
    assert main(MODEL) == 0
    printed = capsys.readouterr().out
    assert all(
        text in printed for text in ("Warning: the step does not fit", "context_qkv_gemm", "generation_attention")
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tp", "0"], "tp: must be more than zero"),
        (["--quant", "fp9"], "quant: unknown value"),
        (["--quant", "nvfp4"], "fp4_tc_flops"),
        (["--isl", "1e8", "--batch", "1e8"], "past the limit"),
        (["--backend-version", "9"], "no tables for '9'"),
    ],
)
def test_bad_flags_exit_2(capsys, flags, message):
    assert main([*MODEL, *flags]) == 2
    assert message in capsys.readouterr().err
