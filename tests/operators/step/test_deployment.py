"""Mixed steps, and memory as each backend divides it."""

import pytest
from pytest import approx

from aisim_gui import (
    Chunk,
    Deployment,
    DeploymentSettings,
    Pricer,
    StepLoad,
    StepSettings,
    load_model,
    load_system,
    price_model,
)

GIB = 2**30
MIXED = StepLoad((Chunk(100, 200), Chunk(300)), decodes=7, context=900)


def test_gemms_see_all_the_tokens_and_attention_sees_each_phase(toy):
    step = Deployment(Pricer(toy(), "sol"), load_model("Llama-3.1-8B"), DeploymentSettings(tp=2)).price(MIXED)
    operators = {each.name.removeprefix("mixed_"): each.operator for each in step.operators}
    assert (operators["qkv_gemm"].m, operators["ar_1"].elements, operators["logits_gemm"].m) == (407, 407 * 4096, 9)
    assert (operators["decode_attention"].batch, operators["decode_attention"].seq) == (7, 900)
    pairs = (300**2 - 200**2) / 2 + 300**2 / 2
    assert operators["prefill_attention"].compute_work() == [("bfloat16", 4 * 16 * 128 * pairs)]


@pytest.mark.parametrize(("name", "backend"), [("gpt-oss-20b", "vllm"), ("GLM-5-FP8", "sglang"), ("Kimi-K2.5", None)])
def test_the_quick_total_is_the_sum_of_the_operators(name, backend):
    pricer = Pricer(load_system("h200_sxm"), backend=backend)
    deployment = Deployment(pricer, load_model(name), DeploymentSettings(tp=8))
    quick_ms, step = deployment.latency_ms(MIXED), deployment.price(MIXED)
    assert quick_ms == approx(step.total.latency_ms)
    assert all(each.cost.notes for each in step.operators)


def memory_of(toy, backend, capacity_gib=100, **settings):
    system = toy({"  sm_version": f"  mem_capacity: {capacity_gib * GIB}\n  sm_version"}, "misc: {other_mem: 2 GiB}")
    settings = StepSettings(**{"batch": 64, "isl": 8000, "osl": 192} | settings)
    return price_model(Pricer(system, "sol", backend), load_model("Llama-3.1-8B"), settings)


# Llama-3.1-8B has 14.96 GiB of weights, and 128 KiB of cache for a token. A step of 8,192 tokens has 11 copies of them.
WEIGHTS, WORKING = 14.957, 2 + 8192 * 4096 * 2 * 11 / GIB


@pytest.mark.parametrize(
    ("backend", "fraction", "budget_gib"),
    [
        ("trtllm", None, 0.9 * (100 - WEIGHTS - WORKING)),
        ("trtllm", 0.5, 0.5 * (100 - WEIGHTS - WORKING)),
        ("vllm", None, 92 - WEIGHTS - WORKING),
        ("sglang", None, 90 - WEIGHTS),
        ("sglang", 0.8, 80 - WEIGHTS),
        ("sglang", 1, 100 - WEIGHTS - WORKING),
    ],
)
def test_each_backend_leaves_its_own_room_for_the_cache(toy, backend, fraction, budget_gib):
    memory = memory_of(toy, backend, memory_fraction=fraction).memory
    assert memory.kv_budget_bytes == approx(budget_gib * GIB, rel=1e-4)
    # A request of 8,192 tokens takes 1 GiB.
    assert (memory.kv_capacity_requests, memory.kv_capacity_tokens) == (
        int(budget_gib),
        approx(budget_gib * 8192, 1e-4),
    )


def test_a_batch_past_the_cache_queues_and_weights_past_the_memory_say_by_how_much(toy):
    assert not memory_of(toy, "vllm", batch=74).warnings
    queued = memory_of(toy, "vllm", batch=75)
    assert (queued.memory.fits, queued.memory.holds_batch) == (True, False)
    assert "holds 74 of the 75 requests" in queued.warnings[0]
    # Weights and working memory take 17.64 GiB, which is less than the GPU but more than vLLM's 16.56 GiB of it.
    assert "needs 1.08 GiB more to hold its 15 GiB of weights" in memory_of(toy, "vllm", 18).warnings[0]
    assert "for one request of 8,192 tokens" in memory_of(toy, "vllm", 20).warnings[0]
