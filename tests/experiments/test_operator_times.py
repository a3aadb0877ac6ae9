import json

import pytest
from pytest import approx

from aisim_gui import Gemm, OperatorTimer, Pricer, Study, load_system
from aisim_gui.cli import main
from aisim_gui.spec.files.bundled import bundled

# Two PEs of 1 TFLOPS, and 100 GB/s of memory, without latency.
DIE = """
name: toy_die
templates:
  pe:
    nodes:
      pe_dma: {kind: pe_dma}
      pe_compute: {kind: pe_compute, bfloat16_tc_flops: 1e12}
    links: [{src: pe_dma, dst: pe_compute}]
nodes:
  pe0: {template: pe}
  pe1: {template: pe}
  noc: {kind: router}
  hbm: {kind: hbm, bw_gbs: 100, capacity_bytes: 1 GB}
links:
  - {src: "pe*.pe_dma", dst: noc}
  - {src: noc, dst: hbm}
"""
OPERATORS = """operators:
  - {op: gemm, m: 1024, n: 1024, k: 1024, count: 3}
  - {op: elementwise, tokens: 1000, dim_in: 1000, dim_out: 1000}
  - {op: nccl, collective: all_reduce, gpus: 8, elements: 1048576}
  - {op: gemm, m: 64, n: 64, k: 64, quant: fp8}
  - {op: gemm, m: 64, n: 32768, k: 32768}
"""
GEMM_MS = 2 * 1024**3 / 2e12 * 1e3
# With no SRAM to limit it, each PE has one tile, which it stores after computing. This is 1024 × 1024 results.
STORE_MS = 2 * 1024**2 / 100e9 * 1e3
# A layer's QKV GEMM in Qwen3-0.6B is 1024 × 4096, here for 1024 tokens, and there are 28 layers.
STEP, QKV_MS = ["Qwen3-0.6B", "--batch", 1, "--isl", 1024], 28 * 2 * 1024 * 1024 * 4096 / 2e12 * 1e3


@pytest.fixture
def ask(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "die.yaml").write_text(DIE)
    (tmp_path / "ops.yaml").write_text(OPERATORS)

    def answer(*arguments, as_json=True):
        assert main([*map(str, arguments), *["--json"] * as_json]) == 0
        out = capsys.readouterr().out
        return json.loads(out) if as_json else out

    return answer


def times_by_name(step):
    return {each["name"].partition("_")[2]: each["times"] for each in step["operators"]}


def test_each_time_has_its_own_method(ask):
    answer = ask("ops", "h100_sxm", "ops.yaml", "--die", "die.yaml", "--mode", "sol")
    gemm, elementwise = (each["times"] for each in answer["operators"][:2])
    assert gemm["sol"]["latency_ms"] == approx(3 * 2 * 1024**3 / 989e12 * 1e3)
    assert gemm["table"]["latency_ms"] == ask("ops", "h100_sxm", "ops.yaml")["operators"][0]["latency_ms"]
    assert "h200_sxm" in gemm["empirical"]["note"] and "h100_sxm" not in gemm["empirical"]["note"]
    assert gemm["simulated"]["latency_ms"] == approx(3 * (GEMM_MS + STORE_MS))
    assert elementwise["table"]["latency_ms"] is None
    assert elementwise["empirical"]["latency_ms"] == approx(4e6 / (0.8 * 3.35e12) * 1e3 + 0.003)
    assert elementwise["simulated"]["latency_ms"] == approx(4e6 / 100e9 * 1e3)
    assert answer["die"] == "toy_die" and answer["times"]["simulated"]["is_partial"]


def test_a_missing_simulated_time_says_why(ask):
    operators = ask("ops", "h100_sxm", "ops.yaml", "--die", "die.yaml")["operators"][2:]
    for operator, why in zip(operators, ("between chips", "fp8_tc_flops", "capacity_bytes"), strict=True):
        assert operator["times"]["simulated"]["latency_ms"] is None and why in operator["times"]["simulated"]["note"]
    assert "Not simulated: b200_sxm names no die" in ask("ops", "b200_sxm", "ops.yaml", "--times", as_json=False)


def test_the_die_follows_its_own_parameters_and_not_the_systems(ask, tmp_path):
    halved = ask("ops", "h100_sxm", "ops.yaml", "--die", "die.yaml", "--set-die", "hbm:bw_gbs=50")
    assert halved["operators"][1]["times"]["simulated"]["latency_ms"] == approx(4e6 / 50e9 * 1e3)
    text = bundled("system")["h100_sxm"].read_text(encoding="utf-8")
    (tmp_path / "copy.yaml").write_text(text.replace("mem_bw: 3", "mem_bw: 4"), encoding="utf-8")
    for system in (["h100_sxm", "--set", "gpu:mem_bw=4e12"], ["copy.yaml"]):
        simulated = ask("ops", *system, "ops.yaml", "--times")["operators"][0]["times"]["simulated"]
        assert simulated["latency_ms"] is None and "does not follow the change of gpu.mem_bw" in simulated["note"]


def test_the_default_die_is_the_systems_own(ask, tmp_path):
    (tmp_path / "launch.yaml").write_text(
        "transactions: [{id: a, type: kernel_launch, operator: {op: gemm, m: 512, n: 512, k: 512}, mapping: auto}]"
    )
    times = OperatorTimer(Pricer(load_system("a100_sxm"))).times(Gemm(m=512, n=512, k=512))
    assert times.simulated.latency_ms * 1e6 == approx(ask("run", "a100_die", "launch.yaml")["makespan_ns"])


@pytest.mark.parametrize("tp", [1, 2])
def test_a_step_is_tiled_over_the_pes(ask, tp):
    # Each PE has half of the memory's bandwidth to itself, so two ranks do not contend.
    step = ask("step", "die.yaml", *STEP, "--tp", tp, "--set", "pe*.pe_dma->noc:bw_gbs=50")
    qkv = times_by_name(step)["qkv_gemm"]
    assert qkv["sol"]["latency_ms"] == approx(QKV_MS) and qkv["table"]["latency_ms"] is None
    assert qkv["simulated"]["latency_ms"] == approx(QKV_MS + 28 * 4 * STORE_MS)
    assert step["layers_run"] == 1 and "does not fit in the memory of toy_die" in step["warnings"][0]


def test_one_layer_stands_for_all(ask):
    one, every = (ask("step", "die.yaml", *STEP, *flags)["simulated_ms"] for flags in ([], ["--layers", 28]))
    assert one == approx(every)


def test_a_bundled_die_has_its_gpus_table(ask):
    flags = ["Qwen3-0.6B", "--batch", 1, "--isl", 16]
    priced = {each["name"]: each["latency_ms"] for each in ask("model", "a100_sxm", *flags)["prefill"]["operators"]}
    table = times_by_name(ask("step", "a100_die", *flags))["qkv_gemm"]["table"]
    assert table["latency_ms"] == approx(priced["context_qkv_gemm"])


def test_sweeps_and_designs_count_every_layer(ask):
    changes = "*.pe_compute:bfloat16_tc_flops=5e11", "*.pe_compute:pj_per_flop=1"
    study = Study("die.yaml")
    study.run_step("Qwen3-0.6B", batch=1, isl=64, layers=28)
    study.set(*changes)
    whole = approx((study.makespan_ns, study.energy()["energy_pj"]))
    study.run_step("Qwen3-0.6B", batch=1, isl=64)
    cell = study.table()[0]["runs"][0]
    study.set("*.pe_compute:bfloat16_tc_flops=1e12")
    (point,) = study.sweep(changes[0])
    assert [(each["makespan_ns"], each["energy_pj"]) for each in (cell, point)] == [whole, whole]


def test_a_studys_step_follows_edits_and_is_stored(ask):
    study = Study("die.yaml")
    study.run_step("Qwen3-0.6B", batch=1, isl=1024)
    study.set("*.pe_compute:bfloat16_tc_flops=5e11")
    study.save("step.aisim")
    qkv = times_by_name(Study("step.aisim").step_times())["qkv_gemm"]
    assert qkv["simulated"]["latency_ms"] == approx(2 * QKV_MS, rel=0.01)
