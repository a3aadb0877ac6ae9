"""A system without tables learns from the nearest measured ones, and says what bounds each operator."""

import json

import pytest
from pytest import approx

from aisim_gui.cli import main
from aisim_gui.operators import Pricer, price_model
from aisim_gui.spec.model_config import load_model
from aisim_gui.spec.operators import Elementwise, Gemm, GenerationAttention, Nccl, OperatorEntry
from aisim_gui.spec.step_settings import StepSettings
from aisim_gui.spec.system import load_system, with_system_overrides

PEAKS = """\
data_dir: none
gpu: {mem_bw: 3.35 TB/s, bfloat16_tc_flops: 989 TFLOPS}
node: {num_gpus_per_node: 8, intra_node_bw: 450 GB/s, inter_node_bw: 50 GB/s}
"""
WIDE = Gemm(m=8, n=16384, k=16384)


@pytest.fixture
def peaks(tmp_path):
    (tmp_path / "peaks.yaml").write_text(PEAKS)
    return load_system(tmp_path / "peaks.yaml")


def test_an_h100_is_foretold_without_its_own_tables(peaks):
    others = Pricer(peaks, learns_from=["a100_sxm", "b200_sxm", "gb200", "h200_sxm"])
    model, settings = load_model("Llama-3.1-70B"), StepSettings(batch=8, isl=2048, tp=8)
    estimate, truth = (price_model(each, model, settings).decode for each in (others, Pricer(load_system("h100_sxm"))))
    assert estimate.total.latency_ms == approx(truth.total.latency_ms, rel=0.15)
    assert estimate.total.band.low < truth.total.latency_ms / estimate.total.latency_ms < estimate.total.band.high
    assert "h100" not in json.dumps(estimate.as_json())


def test_the_band_is_in_the_table_and_the_json(peaks, capsys):
    command = ["model", str(peaks.path), "Qwen3-8B", "--batch", "8", "--isl", "512", "--tp", "2"]
    assert main([*command, "--json"]) == main(command) == 0
    written, end = json.JSONDecoder().raw_decode(text := capsys.readouterr().out)
    for each in (written["decode"], *written["decode"]["operators"]):
        assert each["band"]["low"] <= 1 <= each["band"]["high"] > each["band"]["low"]
    assert text[end:].count("(likely ") == 2


def test_uncalibrated_links_run_at_their_stated_rate(peaks):
    cost = Pricer(peaks).price(Nccl(collective="all_gather", gpus=4, elements=3 * 10**8))
    assert cost.latency_ms == approx(1.0)


def test_only_the_missing_tables_are_learnt(toy, write_table):
    write_table("gemm/trtllm/1/gemm", "gemm_dtype m n k latency", ("bfloat16", 8, 16384, 16384, 0.7))
    pricer, attention = Pricer(toy()), GenerationAttention(batch=8, seq=4096, heads=32, kv_heads=8, head_dim=128)
    assert (pricer.price(WIDE).latency_ms, pricer.price(attention).basis) == (approx(0.7), "learnt")


def test_a_files_own_share_of_the_bandwidth_counts(peaks):
    usual, halved = (
        with_system_overrides(peaks, [f"gpu:mem_bw_empirical_scaling_factor={share}"]) for share in (0.8, 0.4)
    )
    assert Pricer(halved).price(WIDE).latency_ms == approx(2 * Pricer(usual).price(WIDE).latency_ms, rel=0.05)


@pytest.mark.parametrize(("key", "least"), [("mem_bw", 1e12), ("bfloat16_tc_flops", 2e14)])
def test_a_faster_figure_is_never_slower(peaks, key, least):
    pricers = [Pricer(with_system_overrides(peaks, [f"gpu:{key}={least * 1.5**step}"])) for step in range(9)]
    for operator in (WIDE, Gemm(m=16384, n=8192, k=8192), Gemm(m=1, n=128, k=128)):
        times_ms = [pricer.price(operator).latency_ms for pricer in pricers]
        assert times_ms == sorted(times_ms, reverse=True)


@pytest.mark.parametrize(
    ("operator", "bound"),
    [
        (Gemm(m=1, n=128, k=128), "latency"),
        (Elementwise(tokens=8, dim_in=8192, dim_out=8192), "latency"),
        (Nccl(collective="all_reduce", gpus=8, elements=1024), "latency"),
        (Nccl(collective="all_reduce", gpus=16, elements=2**28), "link"),
        (GenerationAttention(batch=8, seq=2048, heads=8, kv_heads=1, head_dim=128), "latency"),
        (WIDE, "memory"),
        (Gemm(m=8192, n=8192, k=8192), "math"),
    ],
)
def test_what_bounds_an_operator(operator, bound):
    (priced,) = Pricer(load_system("h100_sxm")).price_all([OperatorEntry("one", operator, 3)]).operators
    assert priced.bound == priced.as_json()["bound"] == bound
