import json

import pytest
from pytest import approx

from aisim_gui.operators import Pricer, price_model
from aisim_gui.operators.step.graph import step_operators
from aisim_gui.operators.step.plan import plan_step
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.model_config import load_model
from aisim_gui.spec.operators import P2P, CustomAllReduce, Gemm, GenerationAttention
from aisim_gui.spec.step_settings import StepSettings
from aisim_gui.spec.system import load_system

TINY = {
    "architectures": ["LlamaForCausalLM"],
    "hidden_size": 80,
    "intermediate_size": 200,
    "num_hidden_layers": 3,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "vocab_size": 1001,
}


@pytest.fixture
def tiny(tmp_path):
    def load(**changes):
        (tmp_path / "tiny").mkdir(exist_ok=True)
        (tmp_path / "tiny/config.json").write_text(json.dumps(TINY | changes, indent="\t"))
        return load_model(tmp_path / "tiny")

    return load


def by_name(model, phase, **settings):
    entries = step_operators(plan_step(model, StepSettings(**{"batch": 2, "isl": 50} | settings)), phase)
    return {entry.name.removeprefix(f"{phase}_"): (entry.operator, entry.count) for entry in entries}


def test_tp_shards_the_layers_and_pp_adds_transfers(tiny):
    prefill = by_name(tiny(), "context", tp=4, pp=3, quant="fp8")
    # Each rank has 2 query heads of 10, and a copy of one KV head.
    assert prefill["qkv_gemm"] == (Gemm(quant="fp8", m=100, n=40, k=80), 3)
    assert prefill["proj_gemm"] == (Gemm(quant="fp8", m=100, n=80, k=20), 3)
    assert prefill["gate_ffn1_gemm"] == (Gemm(quant="fp8", m=100, n=100, k=80), 3)
    assert prefill["ffn2_gemm"] == (Gemm(quant="fp8", m=100, n=80, k=50), 3)
    assert prefill["logits_gemm"] == (Gemm(quant="bfloat16", m=2, n=251, k=80), 1)
    assert prefill["ar_1"] == prefill["ar_2"] == (CustomAllReduce(gpus=4, elements=8000), 3)
    assert prefill["p2p"] == (P2P(tokens=100, hidden=80, link="intra_node"), 2)


def test_one_gpu_does_not_communicate(tiny):
    assert not {"ar_1", "ar_2", "embedding_ar", "p2p"} & by_name(tiny(), "context").keys()


def test_decode_attends_to_the_input_and_one_more(tiny):
    attention = GenerationAttention(batch=2, seq=51, heads=8, kv_heads=2, head_dim=10)
    assert by_name(tiny(), "generation")["attention"] == (attention, 3)


def test_a_decode_step_at_the_speed_of_light(toy, tiny):
    gemms = [(120, 80), (80, 80), (400, 80), (80, 200)]
    layer_bytes = sum(2 * (n + k + n * k) for n, k in gemms) + 2 * 8 * 80 + 6 * 200 + 10 * (4 * 8 + 2 * 2 * 50 * 2)
    step_bytes = 2 * 80 + 3 * layer_bytes + 2 * (1001 + 80 + 1001 * 80)
    step = price_model(Pricer(toy(), "sol"), tiny(), StepSettings(batch=1, isl=50))
    assert (step.decode.total.latency_ms, step.decode.total.source) == (approx(step_bytes / 1e9), "sol")


def test_a_system_without_tables_gets_a_whole_breakdown(toy):
    step = price_model(Pricer(toy()), load_model("Qwen3-32B"), StepSettings(batch=1, isl=512, tp=8, pp=2))
    for phase in (step.prefill, step.decode):
        assert phase.share_by_source() == {"empirical": approx(1)}
        assert all(priced.cost.latency_ms > 0 for priced in phase.operators)


@pytest.mark.parametrize("system", bundled("system"))
def test_every_bundled_model_is_mostly_measured_on(system):
    default, vllm = Pricer(load_system(system)), Pricer(load_system(system), backend="vllm")
    for model in map(load_model, bundled("model")):
        # TensorRT-LLM has no rows of int4 experts, nor on Hopper of sparse attention with an fp8 cache.
        pricer = vllm if model.name in ("Kimi-K2.5", "GLM-5-FP8") else default
        if system == "a100_sxm" and model.experts:  # few shapes of experts were measured on it
            continue
        step = price_model(pricer, model, StepSettings(batch=4, isl=1000, tp=2))
        assert step.prefill.share_by_source()["silicon"] > 0.5
        assert step.decode.share_by_source()["silicon"] > 0.5


def test_weights_that_do_not_fit_are_a_warning():
    pricer, model = Pricer(load_system("h100_sxm"), "sol"), load_model("meta-llama/Meta-Llama-3.1-70B")
    # 70.55 billion parameters of 2 bytes.
    assert "131 GiB" in price_model(pricer, model, StepSettings(batch=1, isl=1)).warnings[0]
    assert not price_model(pricer, model, StepSettings(batch=1, isl=1, pp=2)).warnings


def test_what_a_config_leaves_out_follows_its_family(tiny):
    llama = tiny(num_key_value_heads=None, head_dim=None, rope_scaling={"factor": float("inf")})
    attention = llama.stack[0].mixer
    assert (llama.name, attention.kv_heads, attention.head_dim, attention.qk_norm) == ("tiny", 8, 10, "none")
    qwen = tiny(architectures=None, model_type="qwen3", sliding_window=32, use_sliding_window=False)
    attention = qwen.stack[-1].mixer
    assert (attention.head_dim, attention.window, "qk_norm" in by_name(qwen, "generation")) == (128, 0, True)
    mistral = tiny(architectures=["MistralForCausalLM"], sliding_window=32)
    assert [by_name(mistral, "context", isl=isl)["attention"][0].window for isl in (32, 33)] == [0, 32]


@pytest.mark.parametrize(
    ("scheme", "quant", "kv_quant"),
    [
        (None, "bfloat16", "bfloat16"),
        ({"quant_method": "fp8", "weight_block_size": [128, 128]}, "fp8_block", "fp8"),
        ({"quant_method": "modelopt", "quant_algo": "NVFP4"}, "nvfp4", "fp8"),
        ({"quant_method": "awq", "bits": 4}, "int4_wo", "bfloat16"),
    ],
)
def test_the_quant_mode_follows_the_checkpoint(tiny, scheme, quant, kv_quant):
    prefill = by_name(tiny(quantization_config=scheme), "context")
    assert (prefill["qkv_gemm"][0].quant, prefill["attention"][0].kv_quant) == (quant, kv_quant)


def test_the_scheme_may_be_in_a_file_beside_the_config(tiny, tmp_path):
    model = tiny()
    (tmp_path / "tiny/hf_quant_config.json").write_text('{"quantization": {"quant_algo": "FP8"}}')
    assert by_name(model, "context")["qkv_gemm"][0].quant == "fp8_static"


def test_an_unknown_scheme_needs_a_choice(tiny):
    model = tiny(quantization_config={"quant_method": "hqq"})
    assert by_name(model, "context", quant="int8_wo")["qkv_gemm"][0].quant == "int8_wo"
    with pytest.raises(InputError, match=r"quantization_config: .*--quant"):
        by_name(model, "context")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"num_local_experts": 8}, ":11: num_local_experts: a llama model has no experts"),
        ({"architectures": ["MambaForCausalLM"], "model_type": "llama"}, ":2: architectures: .* not supported"),
        ({"architectures": []}, "architectures: is required"),
        ({"hidden_size": None}, ":5: hidden_size: needs a value"),
        ({"hidden_size": 81}, "head_dim: is required"),
        ({"intermediate_size": [1, 2]}, "intermediate_size: expected a number"),
        ({"num_hidden_layers": 10**12}, "num_hidden_layers: .* past the limit"),
        ({"num_key_value_heads": 3}, "num_key_value_heads: must divide"),
    ],
)
def test_odd_configs_are_refused(tiny, changes, message):
    with pytest.raises(InputError, match=message):
        tiny(**changes)


@pytest.mark.parametrize(
    ("split", "message"), [({"tp": 3}, "does not divide"), ({"pp": 4}, "more stages"), ({"moe_ep": 2}, "is dense")]
)
def test_impossible_splits_are_refused(tiny, split, message):
    with pytest.raises(InputError, match=message):
        by_name(tiny(), "context", **split)
