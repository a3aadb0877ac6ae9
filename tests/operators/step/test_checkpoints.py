"""Hugging Face configs: what transformers takes a missing key for, and which modules a checkpoint quantises."""

import json

import pytest
from pytest import approx

from aisim_gui.operators import Pricer, price_model
from aisim_gui.operators.step.graph import step_operators
from aisim_gui.operators.step.plan import plan_step
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.model_config import load_model
from aisim_gui.spec.step_settings import StepSettings

SIZES = {"hidden_size": 256, "num_hidden_layers": 12, "num_attention_heads": 32}
LLAMA = {"model_type": "llama", "intermediate_size": 512, "num_key_value_heads": 8, "vocab_size": 1000}
FP8 = {"quant_method": "fp8"}


@pytest.fixture
def model(tmp_path):
    def load(**keys):
        (tmp_path / "config.json").write_text(json.dumps(SIZES | keys, indent=1))
        return load_model(tmp_path)

    return load


def entries(model, phase="context", **settings):
    plan = plan_step(model, StepSettings(batch=2, isl=50, **settings))
    return {entry.name.removeprefix(f"{phase}_"): entry for entry in step_operators(plan, phase)}


def layers_in(mode, model, stem):
    own = [entry for name, entry in entries(model).items() if name == stem or name.startswith(f"{stem}_{mode}")]
    return sorted(layer for entry in own if entry.operator.quant == mode for layer in entry.placement.layers)


@pytest.mark.parametrize(
    ("keys", "kv_heads", "window", "sliding"),
    [
        ({"model_type": "llama", "sliding_window": 64}, 32, 0, ()),
        ({"model_type": "mistral"}, 8, 4096, range(30)),
        ({"model_type": "mistral", "sliding_window": None, "num_key_value_heads": None}, 32, 0, ()),
        ({"model_type": "mixtral"}, 8, 0, ()),
        ({"model_type": "qwen2"}, 32, 0, ()),
        ({"model_type": "qwen2", "use_sliding_window": True}, 32, 4096, (28, 29)),
        ({"model_type": "qwen3", "use_sliding_window": True, "max_window_layers": 0}, 32, 4096, range(30)),
        ({"model_type": "qwen3_moe", "use_sliding_window": True, "max_window_layers": 30}, 4, 4096, range(30)),
    ],
)
def test_attention_has_the_defaults_of_transformers(model, keys, kv_heads, window, sliding):
    mixers = [layer.mixer for layer in model(num_hidden_layers=30, **keys).stack]
    assert [(each.kv_heads, each.window) for each in mixers] == [
        (kv_heads, window * (at in sliding)) for at in range(30)
    ]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"model_type": "mixtral"}, (8, 2, 14336, 0, 0)),
        ({"model_type": "qwen3_moe", "num_local_experts": 16}, (16, 8, 768, 0, 0)),
        ({"model_type": "deepseek_v3"}, (256, 8, 2048, 1, 3)),
    ],
)
def test_experts_have_the_defaults_of_transformers(model, keys, expected):
    read = model(**keys)
    experts, first = read.experts, [layer.ffn for layer in read.stack].index(read.experts)
    assert (experts.count, experts.topk, experts.width, experts.shared_width / experts.width, first) == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model_type": "mistral", "num_key_value_head": 4}, ":6: num_key_value_head: .*'num_key_value_heads'"),
        ({"model_type": "qwen2", "num_attention_heads": 16}, "found 32, which is transformers' default"),
        ({"model_type": "deepseek_v3", "q_lora_rank": None}, "uncompressed queries"),
    ],
)
def test_a_default_hides_no_mistake(model, keys, message):
    with pytest.raises(InputError, match=message):
        model(**keys)


@pytest.mark.parametrize(
    ("key", "pattern", "layers"),
    [
        ("ignore", "model.layers.*.self_attn*", range(12)),
        ("ignore", r"re:model\.layers\.(0|11)\..*", [0, 11]),
        ("ignore", "re:self_attn", []),  # anchored at the start, as in compressed-tensors
        ("exclude_modules", "model.layers.1*", [1, 10, 11]),
        ("exclude_modules", "model.layers.1.*", [1]),
        ("modules_to_not_convert", "model.layers.1", [1]),
        ("modules_to_not_convert", "model.layers.*.self_attn", range(12)),
        ("modules_to_not_convert", r".*layers\.[23]", [2, 3]),
        ("modules_to_not_convert", "o_proj", range(12)),
        ("ignored_layers", "model.layers.4.self_attn.o_proj", [4]),
    ],
)
def test_excluded_modules_stay_bfloat16(model, key, pattern, layers):
    read = model(**LLAMA, quantization_config=FP8 | {key: ["lm_head", pattern]})
    assert layers_in("bfloat16", read, "proj_gemm") == list(layers)
    assert layers_in("fp8", read, "proj_gemm") == [layer for layer in range(12) if layer not in layers]


def test_excluded_modules_cost_their_own_time_and_memory(toy, model):
    def step(excluded, **settings):
        read = model(**LLAMA, quantization_config=FP8 | {"ignore": excluded})
        return price_model(Pricer(toy(), "sol"), read, StepSettings(batch=1, isl=8, kv_quant="fp8", **settings))

    whole, partly = step([]), step(["model.layers.[0-2].mlp*"])
    assert partly.memory.weights_bytes - whole.memory.weights_bytes == 3 * 3 * 256 * 512
    # One more byte for each weight, input and output of the two GEMMs, at the toy's 1 TB/s.
    more_bytes = 3 * sum(n * k + n + k for n, k in [(1024, 256), (256, 512)])
    assert partly.decode.total.latency_ms - whole.decode.total.latency_ms == approx(more_bytes / 1e9)
    assert partly.as_json()["quant_modes"]["gemm"] == ["fp8", "bfloat16"]
    assert step(["mlp"], quant="fp8").memory.weights_bytes == whole.memory.weights_bytes


def test_a_fused_gemm_splits_where_its_matrices_differ(model):
    step = entries(model(**LLAMA, quantization_config=FP8 | {"ignore": ["k_proj", "v_proj", "gate"]}))
    widths = {name: (each.operator.quant, each.operator.n) for name, each in step.items() if "qkv" in name}
    assert widths == {"qkv_gemm": ("fp8", 256), "qkv_gemm_bfloat16": ("bfloat16", 128)}
    assert (step["gate_ffn1_gemm"].operator.quant, step["gate_ffn1_gemm"].operator.n) == ("fp8", 1024)


@pytest.mark.parametrize(
    ("extra", "kv_quant"),
    [({}, "bfloat16"), ({"kv_cache_quant_algo": "FP8"}, "fp8"), ({"kv_cache_scheme": {"type": "int"}}, "int8")],
)
def test_unquantised_attention_keeps_its_cache_unless_the_checkpoint_says(model, extra, kv_quant):
    read = model(**LLAMA, quantization_config={"quant_algo": "NVFP4", "ignore": ["*self_attn*"]} | extra)
    attention = entries(read)["attention"].operator
    assert (attention.kv_quant, attention.fmha_quant) == (kv_quant, "bfloat16")


@pytest.mark.parametrize(
    ("family", "pattern"),
    [("qwen3_moe", "model.layers.5.mlp.experts"), ("mixtral", "re:.*layers.5.block_sparse_moe.experts.*w[123]")],
)
def test_experts_may_be_excluded_in_some_layers(model, family, pattern):
    read = model(model_type=family, quantization_config=FP8 | {"ignore": [pattern, "re:.*gate$"]})
    assert layers_in("bfloat16", read, "moe") == [5]
    step = entries(read, "generation", dp=2, moe_comm="alltoall")
    assert (step["moe_dispatch"].operator.dtype, step["moe_dispatch"].count) == ("fp8", 11)
    assert (step["moe_dispatch_bfloat16"].placement.layers, step["moe_combine"].count) == ((5,), 12)


def test_latent_attention_that_mixes_modes_runs_kernel_by_kernel(model):
    excluded = ["q_a_proj", "q_b_proj", "kv_a_proj_with_mqa", "kv_b_proj", "model.layers.0.self_attn"]
    step = entries(model(model_type="deepseek_v3", quantization_config={"quant_algo": "NVFP4", "ignore": excluded}))
    latent = {name: each for name, each in step.items() if name.startswith("mla_")}
    assert (latent["mla_block"].operator.quant, latent["mla_block"].count) == ("bfloat16", 1)
    narrow, wide = 256 * 32 * 128, 256 * (1536 + 576) + 1536 * 32 * 192 + 512 * 32 * 256
    held_bytes = sum(each.operator.weight_bytes() * each.count for each in latent.values())
    assert held_bytes == 12 * 2 * wide + (2 + 11 * 9 / 16) * narrow


def tensors(**groups):
    return {"quant_method": "compressed-tensors", "config_groups": groups}


def group(weights, activations=None, **keys):
    return {"weights": weights, "input_activations": activations, **keys}


FLOAT8, FLOAT4, INT4 = {"type": "float"}, {"type": "float", "num_bits": 4, "group_size": 16}, {"num_bits": 4}


@pytest.mark.parametrize(
    ("config", "mode"),
    [
        (tensors(a=group(FLOAT8, FLOAT8 | {"dynamic": True})), "fp8"),
        (tensors(a=group(FLOAT8, FLOAT8 | {"dynamic": False})), "fp8_static"),
        (tensors(a=group(FLOAT8 | {"strategy": "block"}, FLOAT8 | {"dynamic": True})), "fp8_block"),
        (tensors(a=group({"num_bits": 8}, {"num_bits": 8})), "sq"),
        (tensors(a=group(INT4, targets=["Linear"])), "int4_wo"),
        (tensors(a=group(FLOAT4, FLOAT4 | {"dynamic": "local"})), "nvfp4"),
        (tensors(a=group(FLOAT4)), "w4a16_nvfp4"),
        (tensors(W8A16=["Linear"]), "int8_wo"),
        (tensors() | {"kv_cache_scheme": FLOAT8}, "bfloat16"),
        ({"quant_method": "fbgemm_fp8"}, "fp8"),
        ({"quant_method": "awq"}, "int4_wo"),
        ({"quant_method": "modelopt", "quant_algo": None, "kv_cache_quant_algo": "FP8"}, "bfloat16"),
        ({"quant_algo": "MIXED_PRECISION", "quantized_layers": {"qkv_proj": {"quant_algo": "W4A16_AWQ"}}}, "int4_wo"),
    ],
)
def test_schemes(model, config, mode):
    step = entries(model(**LLAMA, quantization_config=config))
    assert (step["qkv_gemm"].operator.quant, step["logits_gemm"].operator.quant) == (mode, "bfloat16")


def test_the_most_specific_target_wins(model):
    config = tensors(
        a=group(INT4, targets=["re:.*mlp.*"]),
        b=group({"num_bits": 8}, targets=["model.layers.2.mlp.down_proj", "lm_head"]),
        c=group(FLOAT4, targets=["Linear"]),
    )
    read = model(**LLAMA, quantization_config=config)
    assert layers_in("int8_wo", read, "ffn2_gemm") == [2]
    modes = [entries(read)[name].operator.quant for name in ("ffn2_gemm", "qkv_gemm", "logits_gemm")]
    assert modes == ["int4_wo", "w4a16_nvfp4", "int8_wo"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (tensors(a=group({"num_bits": 3})), "'int3' weights .*--quant"),
        (tensors(a=group(INT4, FLOAT8)), "q_proj is stored as 'int4' weights with 'fp8' activations"),
        (tensors(W4A16=["Linear"]) | {"sparsity_config": {"format": "sparse-24-bitmask"}}, "stored sparse"),
        ({"quant_method": "gptq", "bits": 3}, "3-bit gptq"),
        (FP8 | {"ignore": ["experts.7"]}, r"several modes .*experts\.7\.gate_proj is bfloat16.*--moe-quant"),
        (FP8 | {"ignore": ["re:("]}, r":\d+: ignore: 're:\(' is no regular expression"),
        (FP8 | {"ignore": {"a": 1}}, "expected a list of module names"),
        (FP8 | {"kv_cache_quant_algo": "NVFP4"}, "KV cache in 'nvfp4' .*--kv-quant"),
    ],
)
def test_what_cannot_be_priced_is_named(model, config, message):
    read = model(model_type="qwen3_moe", quantization_config=config)
    with pytest.raises(InputError, match=message):
        entries(read)
    assert entries(read, quant="sq")["moe"].operator.quant == "sq"
