"""MoE, MLA and fp8_static on the toy system: 1 GB and 100 GFLOP of bfloat16 in each ms."""

import pytest
from pytest import approx

from aisim_gui.operators import Pricer, price_model
from aisim_gui.operators.cost import CommFallback
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.model_config import load_model
from aisim_gui.spec.operators import ContextMla, Gemm, GenerationMla, MlaBmm, Moe, MoeCombine, MoeDispatch
from aisim_gui.spec.step_settings import StepSettings
from aisim_gui.spec.system import load_system

EXCHANGE = "comm_backend phase comm_dtype ep_size hidden_size topk num_experts num_tokens latency"


@pytest.mark.parametrize(
    ("operator", "flops", "nbytes"),
    [
        # 50 routed tokens reach 2 experts, each of three 1000 × 250 matrices.
        (Moe(tokens=100, hidden=1000, inter=500, experts=8, topk=2, moe_tp=2, moe_ep=4), 75e6, 3_275_000),
        # One routed token reads only one expert's weights.
        (Moe(tokens=1, hidden=1000, inter=500, experts=8, topk=1), 3e6, 3_007_000),
        (ContextMla(batch=2, seq=10, heads=4, prefix=5), 512_000, 128_000),
        (
            GenerationMla(
                batch=2,
                seq=101,
                heads=4,
            ),
            1_758_208,
            247_808,
        ),
        (MlaBmm(tokens=10, heads=4), 5_242_880, 575_488),
    ],
)
def test_speed_of_light(toy, operator, flops, nbytes):
    sol = Pricer(toy(), "sol").price(operator).sol
    assert (sol.math_ms, sol.mem_ms) == approx((flops / 1e11, nbytes / 1e9))


@pytest.mark.parametrize(
    ("low_precision_input", "row_ms", "expected_ms"), [(False, 1, 0.9), (True, 1, 0.7), (True, 0.305, 0.01)]
)
def test_a_static_gemm_is_the_fp8_row_less_its_overheads(toy, write_table, low_precision_input, row_ms, expected_ms):
    write_table("gemm/trtllm/1/gemm", "gemm_dtype m n k latency", ("fp8", 1000, 1000, 1000, row_ms))
    write_table("quantize/trtllm/1/computescale", "m k latency", (1000, 1000, 0.1))
    write_table("quantize/trtllm/1/scale_matrix", "m k latency", (1000, 1000, 0.2))
    gemm = Gemm(m=1000, n=1000, k=1000, quant="fp8_static", low_precision_input=low_precision_input)
    cost = Pricer(toy(), "silicon").price(gemm)
    assert (cost.latency_ms, cost.source) == (approx(expected_ms), "estimated")


def test_one_node_stands_in_for_several_and_leaves_a_record(toy, write_table):
    write_table(
        "comm/trtllm/1/moe_a2a", EXCHANGE, ("trtllm_deepep_ht", "dispatch", "bfloat16", 4, 100, 2, 8, 10, 500.0)
    )
    pricer, shape = Pricer(toy()), {"tokens": 10, "hidden": 100, "experts": 8, "topk": 2}
    in_node, across = (pricer.price(MoeDispatch(moe_ep=ways, **shape)) for ways in (4, 8))
    assert (in_node.latency_ms, in_node.source, in_node.fallbacks) == (approx(0.5), "silicon", ())
    # So few bytes that the row is all start-up. The other node adds p2p_latency, and 1.5 kB at 10 GB/s.
    assert (across.latency_ms, across.source) == (approx(0.5 + 0.01 + 0.00015, rel=1e-4), "estimated")
    assert across.fallbacks == (CommFallback("context", "trtllm_deepep_ht", 8, 2, 4, 1),)
    # Combine was not measured, so nothing stood in for it.
    assert pricer.price(MoeCombine(moe_ep=8, **shape)).fallbacks == ()


def step_of(model, **settings):
    settings = StepSettings(**{"batch": 8, "isl": 1024} | settings)
    return price_model(Pricer(load_system("h100_sxm")), load_model(model), settings)


def test_a_fallback_is_a_warning_in_the_json():
    written = step_of("DeepSeek-V3", dp=16).as_json()
    assert {record["requested_nodes"] for record in written["fallbacks"]} == {2}
    assert any("one node" in warning or "1 node" in warning for warning in written["warnings"])


def test_deepseek_at_tp_8_communicates_in_both_phases():
    step = step_of("DeepSeek-V3", tp=8)
    for phase in (step.prefill, step.decode):
        sums = [priced for priced in phase.operators if priced.operator.communicates and priced.cost.latency_ms > 0]
        assert sum(priced.count for priced in sums) == 2 * 61


@pytest.mark.parametrize(
    ("model", "parameters"), [("Mixtral-8x7B", 46.7e9), ("Qwen3-30B-A3B", 30.5e9), ("DeepSeek-V3", 671e9)]
)
def test_weights_are_the_published_parameter_counts(model, parameters):
    assert step_of(model, quant="bfloat16").memory.weights_bytes == approx(2 * parameters, rel=0.005)


def test_the_kv_cache_and_whether_a_step_fits():
    memory = step_of("Llama-3.1-8B", tp=2, osl=76).memory
    # 32 layers of keys and values, for 4 heads of 128, in 2 bytes.
    assert memory.kv_cache_bytes == 8 * 1100 * 32 * 2 * 4 * 128 * 2
    assert (len(memory.parts()), memory.holds_batch) == (5, True)
    assert step_of("Llama-3.1-8B", batch=1024).memory.holds_batch is False


def test_a_cached_prefix_shortens_prefill_alone():
    whole, cached = step_of("Qwen3-8B"), step_of("Qwen3-8B", prefix=768)
    assert 0.2 < cached.prefill.total.latency_ms / whole.prefill.total.latency_ms < 0.35
    assert cached.decode.total.latency_ms == whole.decode.total.latency_ms


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tp": 4, "moe_tp": 2, "moe_ep": 4}, "must equal moe_tp × moe_ep"),
        ({"dp": 16, "moe_ep": 16}, "does not divide the model's 8 experts"),
        ({"tp": 2, "moe_tp": 2, "moe_comm": "alltoall"}, "moe_tp 1"),
    ],
)
def test_impossible_splits_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        step_of("Mixtral-8x7B", **settings)
