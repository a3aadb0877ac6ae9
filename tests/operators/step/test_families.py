"""The families of configs, against the sizes that their makers publish."""

import json

import pytest
from pytest import approx

from aisim_gui import InputError, Pricer, StepSettings, load_model, load_system, price_model
from aisim_gui.operators.step.plan import plan_step

FULL, SLIDING = "full_attention", "sliding_attention"
GEMMA_4_26B = {
    "model_type": "gemma4",
    "text_config": {
        "model_type": "gemma4_text",
        "num_hidden_layers": 30,
        "hidden_size": 2816,
        "vocab_size": 262144,
        "num_attention_heads": 16,
        "num_key_value_heads": 8,
        "head_dim": 256,
        "sliding_window": 1024,
        "num_global_key_value_heads": 2,
        "global_head_dim": 512,
        "attention_k_eq_v": True,
        "enable_moe_block": True,
        "num_experts": 128,
        "top_k_experts": 8,
        "moe_intermediate_size": 704,
        "intermediate_size": 2112,
        "num_kv_shared_layers": 0,
        "layer_types": ([SLIDING] * 5 + [FULL]) * 5,
    },
}
LLAMA_4_MAVERICK = {
    "model_type": "llama4_text",
    "num_hidden_layers": 48,
    "hidden_size": 5120,
    "vocab_size": 202048,
    "num_attention_heads": 40,
    "num_key_value_heads": 8,
    "intermediate_size": 8192,
    "intermediate_size_mlp": 16384,
    "num_local_experts": 128,
    "num_experts_per_tok": 1,
    "interleave_moe_layer_step": 2,
}
NEMOTRON_3_NANO = {
    "model_type": "nemotron_h",
    "num_hidden_layers": 52,
    "hidden_size": 2688,
    "vocab_size": 131072,
    "num_attention_heads": 32,
    "num_key_value_heads": 2,
    "head_dim": 128,
    "conv_kernel": 4,
    "mamba_num_heads": 64,
    "mamba_head_dim": 64,
    "n_groups": 8,
    "ssm_state_size": 128,
    "n_routed_experts": 128,
    "num_experts_per_tok": 6,
    "moe_intermediate_size": 1856,
    "moe_shared_expert_intermediate_size": 3712,
    "hybrid_override_pattern": "MEMEM*E" * 5 + "MEMEMEM*EMEMEMEME",
}
MIMO_V2_FLASH = {
    "model_type": "mimo_v2_flash",
    "num_hidden_layers": 48,
    "hidden_size": 4096,
    "vocab_size": 152576,
    "num_attention_heads": 64,
    "num_key_value_heads": 4,
    "head_dim": 192,
    "v_head_dim": 128,
    "swa_num_attention_heads": 64,
    "swa_num_key_value_heads": 8,
    "swa_head_dim": 192,
    "swa_v_head_dim": 128,
    "sliding_window": 128,
    "hybrid_layer_pattern": [0, 1, 1, 1, 1, 0] + [1, 1, 1, 1, 1, 0] * 7,
    "n_routed_experts": 256,
    "num_experts_per_tok": 8,
    "moe_intermediate_size": 2048,
    "intermediate_size": 16384,
    "moe_layer_freq": [0] + [1] * 47,
}
KIMI_K3 = {
    "model_type": "kimi_linear",
    "num_hidden_layers": 93,
    "hidden_size": 7168,
    "vocab_size": 163840,
    "num_attention_heads": 96,
    "q_lora_rank": 1536,
    "kv_lora_rank": 512,
    "mla_use_output_gate": True,
    "qk_nope_head_dim": 128,
    "qk_rope_head_dim": 64,
    "v_head_dim": 128,
    "attn_res_block_size": 12,
    "num_experts": 896,
    "num_experts_per_token": 16,
    "num_shared_experts": 2,
    "moe_intermediate_size": 3072,
    "routed_expert_hidden_size": 3584,
    "first_k_dense_replace": 1,
    "intermediate_size": 33792,
    "linear_attn_config": {
        "num_heads": 96,
        "head_dim": 128,
        "short_conv_kernel_size": 4,
        "use_full_rank_gate": True,
        "kda_layers": [layer for layer in range(1, 93) if layer % 4],
    },
}
LLAMA = {"model_type": "llama", "hidden_size": 768, "num_hidden_layers": 2, "num_attention_heads": 8}


@pytest.fixture
def load(tmp_path):
    def read(config):
        if isinstance(config, str):
            return load_model(config)
        (tmp_path / "config.json").write_text(json.dumps(config, indent=1))
        return load_model(tmp_path)

    return read


@pytest.mark.parametrize(
    ("config", "billions"),
    [
        ("gpt-oss-120b", 116.8),
        ("gpt-oss-20b", 20.9),
        ("DeepSeek-V3", 671),
        ("GLM-5-FP8", 744),
        ("MiniMax-M2.5", 229),
        ("Qwen3.5-397B-A17B", 397),
        ("Qwen3.5-27B", 27),
        (GEMMA_4_26B, 25.2),
        (LLAMA_4_MAVERICK, 400),
        (NEMOTRON_3_NANO, 31.6),
        (MIMO_V2_FLASH, 309),
        (KIMI_K3, 2780),
    ],
)
def test_parameters_are_as_published(load, config, billions):
    assert load(config).parameters() == approx(billions * 1e9, rel=0.005)


@pytest.mark.parametrize(
    ("name", "checkpoint_bytes"),
    [("gpt-oss-120b", 60.8 * 2**30), ("gpt-oss-20b", 12.8 * 2**30), ("Kimi-K2.5", 595e9), ("MiniMax-M2.5", 230e9)],
)
def test_weights_are_as_large_as_the_checkpoint(name, checkpoint_bytes):
    step = price_model(Pricer(load_system("h200_sxm"), "sol"), load_model(name), StepSettings(batch=1, isl=1))
    assert step.memory.weights_bytes == approx(checkpoint_bytes, rel=0.005)


def test_mxfp4_experts_take_mxfp8_tokens_only_on_blackwell():
    def mode(system, **flags):
        return plan_step(
            load_model("gpt-oss-20b"), StepSettings(batch=1, isl=1, **flags), load_system(system)
        ).precision.moe

    assert (mode("h200_sxm"), mode("b200_sxm")) == ("w4a16_mxfp4", "w4a8_mxfp4_mxfp8")
    assert mode("b200_sxm", moe_quant="w4a16_mxfp4") == "w4a16_mxfp4"


def test_a_multimodal_checkpoint_names_its_modules_under_the_language_model(load):
    scheme = {"quant_algo": "NVFP4", "ignore": ["model.language_model.layers.*.mlp*", "*.layers.5.self_attn*"]}
    plan = plan_step(load(GEMMA_4_26B | {"quantization_config": scheme}), StepSettings(batch=1, isl=1))
    modes = [(layer.mixer.quant, layer.ffn.quant, layer.ffn.moe_quant) for layer in plan.model.stack[4:6]]
    assert modes == [("nvfp4", "bfloat16", "nvfp4"), ("bfloat16", "bfloat16", "nvfp4")]


def test_a_searched_architecture_has_its_own_shape_in_each_layer(load):
    blocks = [
        {"attention": {"n_heads_in_group": 4}, "ffn": {"ffn_mult": 2.625}},
        {"attention": {"no_op": True, "n_heads_in_group": None}, "ffn": {"ffn_mult": 1}},
    ]
    first, second = load(LLAMA | {"model_type": "nemotron-nas", "vocab_size": 9, "block_configs": blocks}).stack
    # Two thirds of 2.625 × 768 is 1,344, which rounds up to a multiple of 256.
    assert (first.mixer.kv_heads, first.ffn.width, second.mixer, second.ffn.width) == (2, 1536, None, 512)


def test_a_layer_that_shares_an_indexer_has_none_of_its_own(load):
    sparse = {"model_type": "deepseek_v32", "index_n_heads": 32, "index_head_dim": 128}
    model = load(LLAMA | sparse | {"index_topk_freq": 2, "indexer_types": ["full", "shared"]})
    assert [layer.mixer.cache(8, 1).token_bytes for layer in model.stack] == [576 + 132, 576]


def test_yarn_stretches_the_context(load):
    yarn = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32768}
    contexts = [load(LLAMA | {"max_position_embeddings": 40960, "rope_scaling": each}).context for each in (None, yarn)]
    assert contexts == [40960, 131072]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (LLAMA | {"model_type": "deepseek_v4", "compress_ratios": [4, 128]}, ":6: .* has compressed attention"),
        (LLAMA | {"model_type": "gemma2"}, ":2: model_type: 'gemma2' is not supported"),
        (LLAMA | {"num_loops": 4}, ":6: num_loops: .* may change the architecture"),
        (LLAMA | {"kv_lora_rank": 512}, ":6: kv_lora_rank: .* may change the architecture"),
        (LLAMA | {"layer_types": [FULL, "linear_attention"]}, ":6: layer_types: aisim cannot price 'linear_attention'"),
        (LLAMA | {"layer_types": [FULL, SLIDING]}, ":6: layer_types: aisim cannot price 'sliding_attention'"),
        (LLAMA | {"model_type": "mixtral", "layer_types": [FULL, "mamba"]}, "aisim cannot price 'mamba'"),
        (LLAMA | {"architectures": ["Qwen3MoeForCausalLM"]}, "model_type: names another family than architectures"),
        (LLAMA | {"is_causal": False}, ":6: is_causal: the model has attention in both directions"),
        *(
            (LLAMA | {key: 2}, f":6: {key}: .* may change the architecture")
            for key in ("multi_query", "num_codebooks", "use_cla", "use_qk_norm", "total_ut_steps", "vision_experts")
        ),
        ({"text_config": GEMMA_4_26B["text_config"] | {"num_kv_shared_layers": 9}}, "layers that share a KV cache"),
        (NEMOTRON_3_NANO | {"hybrid_override_pattern": "MX" * 26}, "aisim cannot price 'X'"),
        (MIMO_V2_FLASH | {"moe_layer_freq": [1]}, "has 1 entries for 48 layers"),
    ],
)
def test_what_cannot_be_priced_is_refused_by_name(load, config, message):
    with pytest.raises(InputError, match=message):
        load(config)


def test_keys_that_change_nothing_are_accepted(load):
    extras = {"unsloth_version": "2025.1", "_attn_implementation": "sdpa", "attention_dropout": 0.1, "mlp_bias": True}
    extras |= {"use_cache": True, "num_beams": 4, "no_repeat_ngram_size": 3, "is_causal": True, "n_positions": 2048}
    extras |= {"architectures": ["MistralForCausalLM"]}
    assert load(LLAMA | extras | {"num_loops": None, "output_hidden_states": True}).stack == load(LLAMA).stack
