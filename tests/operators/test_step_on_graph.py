import json

import pytest
from pytest import approx

from aisim_gui.cli import main
from aisim_gui.spec.files.bundled import bundled

QUESTION = ["Qwen3-0.6B", "--batch", "4", "--isl", "512", "--tp", "2"]


@pytest.fixture
def answer(capsys):
    def ask(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return ask


@pytest.fixture
def small_chiplet(tmp_path):
    """The bundled chiplet with one PE in each of its 32 cubes, in place of eight."""
    text = bundled("topology")["chiplet"].read_text(encoding="utf-8")
    (tmp_path / "small.yaml").write_text(text.replace("grid: [4, 2]", "grid: [1, 1]"), encoding="utf-8")
    return tmp_path / "small.yaml"


def by_name(step):
    return {operator["name"].partition("_")[2]: operator for operator in step["operators"]}


def test_a_timed_launch_keeps_its_nodes_busy(answer, tmp_path):
    (tmp_path / "chip.yaml").write_text("nodes: {g0: {kind: gpu}, g1: {kind: gpu}}\nlinks: [{src: g0, dst: g1}]")
    (tmp_path / "work.yaml").write_text("""transactions:
  - {id: both, type: kernel_launch, ranks: "g*", compute_ns: 100}
  - {id: one, type: kernel_launch, ranks: [g1], compute_ns: 30}""")
    both, one = answer("run", tmp_path / "chip.yaml", tmp_path / "work.yaml")["transactions"]
    assert (both["total_ns"], one["total_ns"], one["waits"]) == (100, 130, [{"at": "g1", "ns": 100}])


def test_on_idle_gpus_kernels_take_their_tables_time(answer, tmp_path):
    step = answer("step", "h100_sxm", *QUESTION, "-o", tmp_path / "step.yaml")
    assert step["table_ms"] == approx(answer("model", "h100_sxm", *QUESTION)["prefill"]["latency_ms"])
    gemm, all_reduce = by_name(step)["qkv_gemm"], by_name(step)["ar_1"]
    assert gemm["sol_ms"] < gemm["table_ms"] == approx(gemm["simulated_ms"])
    assert all_reduce["sol_ms"] < all_reduce["simulated_ms"] and len(all_reduce["transactions"]) == 28
    saved = answer("run", "h100_sxm", tmp_path / "step.yaml")
    assert saved["makespan_ns"] == approx(step["simulated_ms"] * 1e6)


def test_background_traffic_slows_only_communication(answer, tmp_path):
    gpus = [name for name, node in answer("expand", "h100_sxm", "--gpus", 2)["nodes"].items() if node["kind"] == "gpu"]
    (tmp_path / "noise.csv").write_text(f"id,type,src,dst,nbytes\nnoise,dma,{gpus[0]},{gpus[1]},100 GB\n")
    quiet, noisy = (
        by_name(answer("step", "h100_sxm", *QUESTION, *more)) for more in ([], ["--background", tmp_path / "noise.csv"])
    )
    assert noisy["ar_1"]["simulated_ms"] > 1.1 * quiet["ar_1"]["simulated_ms"]
    assert noisy["qkv_gemm"]["simulated_ms"] == approx(quiet["qkv_gemm"]["simulated_ms"])


def test_overlap_hides_communication(answer):
    flags = ["h100_sxm", "Llama-3.1-8B", "--batch", "8", "--isl", "2048", "--tp", "8", "--layers", "4"]
    plain, overlapped = answer("step", *flags), answer("step", *flags, "--overlap")
    computing_ms = sum(each["table_ms"] for each in overlapped["operators"] if "ar" not in each["name"].split("_"))
    assert computing_ms * 0.95 < overlapped["simulated_ms"] < 0.9 * plain["simulated_ms"]


def test_a_custom_chip_is_priced_from_its_own_parameters(answer, small_chiplet):
    flags = ["step", small_chiplet, "Qwen3-0.6B", "--batch", "8", "--isl", "4096", "--layers", "1"]
    usual, slow = (by_name(answer(*flags, "--set", f"*.pe_compute:bfloat16_tc_flops={rate}")) for rate in (2e11, 1e11))
    # 28 layers of 2mnk, on 32 PEs.
    assert usual["qkv_gemm"]["sol_ms"] == approx(28 * 2 * 32768 * 4096 * 1024 / (32 * 2e11) * 1e3)
    assert slow["qkv_gemm"]["simulated_ms"] == approx(2 * usual["qkv_gemm"]["simulated_ms"], rel=0.1)
    assert all(each["source"] == "empirical" and each["simulated_ms"] >= each["sol_ms"] for each in usual.values())


def test_collectives_on_a_custom_chip_are_no_faster_than_light(answer, small_chiplet):
    all_reduce = by_name(answer("step", small_chiplet, *QUESTION[:-1], "8", "--layers", "1"))["ar_1"]
    assert 0 < all_reduce["sol_ms"] < all_reduce["simulated_ms"]


def test_a_step_needs_enough_gpus(capsys):
    assert main(["step", "h100_sxm", *QUESTION, "--gpus", "1"]) == 2
    assert "has 1 GPU, and tp × pp × dp needs 2" in capsys.readouterr().err


def test_a_step_with_too_many_legs_is_refused_before_it_is_built(monkeypatch, capsys):
    monkeypatch.setattr("aisim_gui.engine.planning.run_size.MAX_STEPS", 100)
    assert main(["step", "h100_sxm", *QUESTION]) == 2
    assert "layers: 28 layers on 2 ranks are past the limit of 100 legs" in capsys.readouterr().err
