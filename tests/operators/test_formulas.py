import pytest
from pytest import approx

from aisim_gui.operators import Pricer
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.operators import (
    P2P,
    ContextAttention,
    CustomAllReduce,
    Elementwise,
    Embedding,
    Gemm,
    GenerationAttention,
    Nccl,
)
from aisim_gui.spec.step_settings import MODES

HEADS = {"batch": 2, "heads": 10, "kv_heads": 5, "head_dim": 100}
CUBE = {"m": 1000, "n": 1000, "k": 1000}


# The toy does 1e11 bf16 FLOPs, reads 1e9 bytes, and sends 1e8, 1e7 or 1e6 bytes in a millisecond.
@pytest.mark.parametrize(
    ("operator", "math_ms", "mem_ms"),
    [
        (Gemm(**CUBE), 2e9 / 1e11, 6e6 / 1e9),
        (Gemm(quant="fp8", **CUBE), 2e9 / 2e11, 3e6 / 1e9),
        (Gemm(quant="int4_wo", **CUBE), 2e9 / 1e11, 1.5e6 / 1e9),
        (ContextAttention(seq=1000, **HEADS), 4e9 / 1e11, 200 * (40_000 + 20_000) / 1e9),
        (ContextAttention(seq=1000, prefix=1000, **HEADS), 12e9 / 1e11, 200 * (40_000 + 40_000) / 1e9),
        (ContextAttention(seq=1000, window=100, **HEADS), 8e8 / 1e11, 200 * (40_000 + 20_000) / 1e9),
        (GenerationAttention(seq=1001, **HEADS), 8e6 / 1e11, 200 * (40 + 20_000) / 1e9),
        (GenerationAttention(seq=1001, window=100, **HEADS), 8e5 / 1e11, 200 * (40 + 2000) / 1e9),
        (GenerationAttention(seq=1001, kv_quant="fp8", **HEADS), 8e6 / 2e11, 200 * (40 + 10_000) / 1e9),
        (Elementwise(tokens=1000, dim_in=300, dim_out=200), 0, 1e6 / 1e9),
        (Embedding(tokens=1000, hidden=500), 0, 1e6 / 1e9),
        (P2P(tokens=1000, hidden=500), 0, 1e6 / 1e7),
        (CustomAllReduce(gpus=4, elements=10**6), 0, 3e6 / 1e8),
        (Nccl(collective="all_gather", gpus=4, elements=10**6), 0, 1.5e6 / 1e8),
        (Nccl(collective="all_reduce", gpus=8, elements=10**6, dtype="int8"), 0, 1.75e6 / 1e7),
        (Nccl(collective="alltoall", gpus=10, elements=10**6), 0, 1.8e6 / 1e6),
    ],
    ids=lambda value: value.describe() if hasattr(value, "describe") else "",
)
def test_speed_of_light(toy, operator, math_ms, mem_ms):
    cost = Pricer(toy(), "sol").price(operator)
    assert (cost.sol.math_ms, cost.sol.mem_ms, cost.latency_ms) == approx((math_ms, mem_ms, max(math_ms, mem_ms)))
    assert (cost.source, cost.basis, cost.energy_wms) == ("sol", "formula", 0)


def test_an_older_gpu_computes_on_an_fp8_cache_in_bfloat16(toy):
    operator = GenerationAttention(seq=1001, kv_quant="fp8", **HEADS)
    assert Pricer(toy({"sm_version: 90": "sm_version: 80"}), "sol").price(operator).sol.math_ms == approx(8e6 / 1e11)


@pytest.mark.parametrize("mode", ["empirical", "hybrid"])
@pytest.mark.parametrize(
    ("operator", "latency_ms"),
    [
        (Embedding(tokens=1000, hidden=500), 0.001 / 0.5 + 0.002),
        (P2P(tokens=1000, hidden=500), 0.1 + 0.01),
        # Two direct steps, each of which pays p2p_latency.
        (CustomAllReduce(gpus=4, elements=10**6), 0.03 + 2 * 0.01),
        (Gemm(**CUBE), 0.02 / 0.7 + 0.002),
        (Gemm(m=1, n=1000, k=1000), 0.002004 / 0.5 + 0.002),
        (ContextAttention(seq=1000, **HEADS), 0.04 / 0.4 + 0.002),
    ],
)
def test_with_no_system_to_learn_from_rules_of_thumb_answer(toy, mode, operator, latency_ms):
    cost = Pricer(toy(), mode, learns_from=()).price(operator)
    assert (cost.latency_ms, cost.source, cost.basis) == (approx(latency_ms), "empirical", "formula")


def test_silicon_mode_needs_tables_only_for_operators_that_have_them(toy):
    pricer = Pricer(toy(), "silicon")
    assert pricer.price(Embedding(tokens=1, hidden=1)).source == "empirical"
    with pytest.raises(InputError, match=r"toy\.yaml:1: data_dir: .*no gemm table"):
        pricer.price(Gemm(**CUBE))


@pytest.mark.parametrize("mode", MODES)
def test_missing_flops_are_an_error_in_every_mode(toy, mode):
    with pytest.raises(InputError, match="fp4_tc_flops"):
        Pricer(toy(), mode).price(Gemm(quant="nvfp4", **CUBE))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "operator", [Gemm(m=0, n=9, k=9), CustomAllReduce(gpus=1, elements=9), P2P(tokens=0, hidden=9)]
)
def test_no_work_costs_nothing(toy, mode, operator):
    cost = Pricer(toy(), mode).price(operator)
    assert (cost.latency_ms, cost.source) == (0, "sol")
