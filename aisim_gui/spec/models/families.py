"""The families of Hugging Face configs. Each turns its own keys into a stack of layers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from aisim_gui.spec.core.validation import records_in
from aisim_gui.spec.models.blocks import Attention, Experts, FeedForward, Ffn, LatentAttention, Mixer, Recurrent
from aisim_gui.spec.models.config_keys import ConfigKeys, is_set
from aisim_gui.spec.models.model import LAYERS, Layer, ModuleNames
from aisim_gui.spec.operators.latent import KV_RANK, PLAIN_DIM, ROTATED_DIM

EXPERT_KEYS = ("num_local_experts", "num_experts", "n_routed_experts")
_TOPK_KEYS = ("num_experts_per_tok", "experts_per_token", "num_experts_per_token", "top_k_experts")
_FULL, _SLIDING = "full_attention", "sliding_attention"
# The tables' flatter load, for routers that are trained with a bias to balance it.
_BALANCED = "power_law_1.01"
_NAS_WIDTH_STEP = 256


@dataclass(frozen=True)
class Family:
    """A family's reader, the defaults of its omitted keys, and its checkpoints' module names."""

    title: str
    stack: Callable[[ConfigKeys], list[Layer]]
    defaults: Mapping[str, int] = field(default_factory=dict)
    names: ModuleNames = field(default_factory=ModuleNames)


def _layers(keys: ConfigKeys) -> int:
    return keys.size("num_hidden_layers", limits=LAYERS)


def _stack(mixers: Iterable[Mixer], ffns: Iterable[FeedForward]) -> list[Layer]:
    return [Layer(mixer, ffn) for mixer, ffn in zip(mixers, ffns, strict=True)]


def _divisor_of(keys: ConfigKeys, key: str, heads: int) -> int:
    """Read a number of key heads. Null or no key means as many as `heads`."""
    shared = keys.optional(key) or heads
    if heads % shared:
        cause = f"must divide the {heads} heads, found {shared}"
        if key not in keys.record:
            cause += ", which is transformers' default for this family; add the key with the model's own number"
        raise keys.record.error(key, cause)
    return shared


def _attention(keys: ConfigKeys, prefix: str = "", head_dim: int = 0, **others: Any) -> Attention:
    heads, hidden = keys.size(f"{prefix}num_attention_heads"), keys.size("hidden_size")
    kv_heads = _divisor_of(keys, f"{prefix}num_key_value_heads", heads)
    head_dim = keys.optional(f"{prefix}head_dim", "attention_head_dim") or head_dim
    if "qk_norm" in others:
        keys.ignore("use_qk_norm")
    if not head_dim and hidden % heads:
        raise keys.record.error("head_dim", f"is required, because hidden_size is not a multiple of the {heads} heads")
    return Attention(heads=heads, kv_heads=kv_heads, head_dim=head_dim or hidden // heads, **others)


def _with_windows(keys: ConfigKeys, full: Attention, window: int, slides: Callable[[int], bool]) -> list[Attention]:
    """List each layer's attention. `layer_types` says which layers have the window, or else `slides`."""
    types = keys.per_layer("layer_types", layers := _layers(keys), _FULL, _SLIDING)
    sliding = full.model_copy(update={"window": window})
    return [sliding if (types[each] == _SLIDING if types else slides(each)) else full for each in range(layers)]


def _experts(keys: ConfigKeys, width_key: str = "moe_intermediate_size", **others: Any) -> Experts:
    count, topk = keys.size(*EXPERT_KEYS), keys.size(*_TOPK_KEYS)
    if topk > count:
        key = next((key for key in _TOPK_KEYS if key in keys.record), _TOPK_KEYS[0])
        raise keys.record.error(key, f"must not be more than the {count} experts, found {topk}")
    width = keys.size(width_key)
    shared = keys.optional(
        "shared_expert_intermediate_size",
        "moe_shared_expert_intermediate_size",
        "shared_intermediate_size",
        "share_expert_dim",
    )
    copies = keys.optional("n_shared_experts", "num_shared_experts")
    block = Experts(count=count, topk=topk, width=width, **others)
    return block.model_copy(update={"shared_width": block.shared_width or shared or copies * width})


def _mostly_experts(keys: ConfigKeys, experts: Experts) -> list[FeedForward]:
    """List each layer's feed-forward block. Several keys can make a layer dense."""
    layers, has_list = _layers(keys), isinstance(keys.record.get("moe_layer_freq"), list)
    listed = keys.per_layer("moe_layer_freq", layers, "0", "1") if has_list else None
    listed = keys.per_layer("mlp_layer_types", layers, "dense", "sparse") or listed
    first, dense = keys.optional("first_k_dense_replace"), set(keys.numbers("mlp_only_layers") or ())
    period, step = 1 if has_list else keys.optional("moe_layer_freq") or 1, keys.optional("decoder_sparse_step") or 1
    has_experts = [
        listed[each] in ("1", "sparse")
        if listed
        else each >= first and each % period == 0 and (each + 1) % step == 0 and each not in dense
        for each in range(layers)
    ]
    keys.ignore("intermediate_size")
    ffn = experts if all(has_experts) else Ffn(width=keys.size("intermediate_size"))
    return [experts if each else ffn for each in has_experts]


def _dense(keys: ConfigKeys, family: str) -> list[FeedForward]:
    for key in EXPERT_KEYS:
        if keys.optional(key) > 1:
            raise keys.record.error(key, f"a {family} model has no experts; correct model_type, or remove this key")
    return [Ffn(width=keys.size("intermediate_size"))] * _layers(keys)


def _llama(keys: ConfigKeys) -> list[Layer]:
    keys.ignore("sliding_window", "max_window_layers", "use_sliding_window")
    keys.per_layer("layer_types", _layers(keys), _FULL)
    return _stack([_attention(keys)] * _layers(keys), _dense(keys, "llama"))


def _mistral(keys: ConfigKeys) -> list[Layer]:
    mixers = _with_windows(keys, _attention(keys), keys.optional("sliding_window"), lambda _: True)
    return _stack(mixers, _dense(keys, "mistral"))


def _mixtral(keys: ConfigKeys) -> list[Layer]:
    keys.per_layer("layer_types", _layers(keys), _FULL, _SLIDING)  # transformers gives every layer the same window
    attention = _attention(keys, window=keys.optional("sliding_window"))
    return _stack([attention] * _layers(keys), _mostly_experts(keys, _experts(keys, "intermediate_size")))


def _qwen_window(keys: ConfigKeys) -> int:
    return keys.optional("sliding_window") * keys.flag("use_sliding_window")


def _qwen(keys: ConfigKeys, version: int) -> list[Layer]:
    full = _attention(keys, head_dim=128, qk_norm="per_head") if version == 3 else _attention(keys)
    first = keys.optional("max_window_layers")
    return _stack(_with_windows(keys, full, _qwen_window(keys), first.__le__), _dense(keys, f"qwen{version}"))


def _qwen3_moe(keys: ConfigKeys) -> list[Layer]:
    keys.ignore("max_window_layers")
    keys.per_layer("layer_types", _layers(keys), _FULL, _SLIDING)  # transformers gives every layer the same window
    attention = _attention(keys, window=_qwen_window(keys), qk_norm="per_head")
    return _stack([attention] * _layers(keys), _mostly_experts(keys, _experts(keys)))


def _state_type(keys: ConfigKeys, key: str) -> Any:
    return "float32" if keys.word(key, "float32", "bfloat16", "float16") == "float32" else "bfloat16"


def _qwen3_5(keys: ConfigKeys, has_experts: bool) -> list[Layer]:
    layers, heads = _layers(keys), keys.size("linear_num_value_heads")
    full = _attention(keys, qk_norm="per_head", output_gate=keys.flag("attn_output_gate", True))
    linear = Recurrent(
        rule="gdn",
        heads=heads,
        key_heads=_divisor_of(keys, "linear_num_key_heads", heads),
        key_dim=keys.size("linear_key_head_dim"),
        value_dim=keys.size("linear_value_head_dim"),
        conv_width=keys.size("linear_conv_kernel_dim"),
        state=_state_type(keys, "mamba_ssm_dtype"),
    )
    types = keys.per_layer("layer_types", layers, _FULL, "linear_attention")
    period = keys.optional("full_attention_interval") or 4
    is_full = [types[each] == _FULL if types else (each + 1) % period == 0 for each in range(layers)]
    ffns = _mostly_experts(keys, _experts(keys)) if has_experts else _dense(keys, "qwen3_5")
    return _stack([full if each else linear for each in is_full], ffns)


def _gpt_oss(keys: ConfigKeys) -> list[Layer]:
    mixers = _with_windows(keys, _attention(keys), keys.optional("sliding_window"), lambda layer: layer % 2 == 0)
    return _stack(mixers, [_experts(keys, "intermediate_size")] * len(mixers))


def _minimax_m2(keys: ConfigKeys) -> list[Layer]:
    keys.per_layer("attn_type_list", layers := _layers(keys), "1")
    keys.ignore("mlp_intermediate_size", "layernorm_full_attention_beta", "layernorm_linear_attention_beta")
    keys.ignore("layernorm_mlp_beta", "shared_moe_mode")
    norm = keys.word("qk_norm_type", "per_layer", "per_head")
    attention = _attention(keys, qk_norm=norm if keys.flag("use_qk_norm", True) else "none")
    return [Layer(attention, _experts(keys, "intermediate_size"))] * layers


def _mimo_v2(keys: ConfigKeys) -> list[Layer]:
    keys.ignore("sliding_window_size", "attention_chunk_size")
    full = _attention(keys, value_dim=keys.size("v_head_dim"))
    sliding = _attention(keys, "swa_", value_dim=keys.size("swa_v_head_dim"), window=keys.size("sliding_window"))
    if (pattern := keys.per_layer("hybrid_layer_pattern", _layers(keys), "0", "1")) is None:
        raise keys.record.error("hybrid_layer_pattern", "is required")
    ffns = _mostly_experts(keys, _experts(keys, distribution=_BALANCED))
    return _stack([sliding if each == "1" else full for each in pattern], ffns)


def _step3(keys: ConfigKeys) -> list[Layer]:
    full = _attention(keys, qk_norm="per_head")
    mixers = _with_windows(keys, full, keys.optional("sliding_window"), lambda layer: layer % 4 != 0)
    return _stack(mixers, _mostly_experts(keys, _experts(keys, distribution=_BALANCED)))


def _llama4(keys: ConfigKeys) -> list[Layer]:
    layers, full = _layers(keys), _attention(keys)
    window, norm = keys.optional("attention_chunk_size"), "per_head" if keys.flag("use_qk_norm", True) else "none"
    local = full.model_copy(update={"window": window, "chunked": bool(window), "qk_norm": norm})
    # The layers with rotary positions attend within chunks.
    rotates, period = keys.numbers("no_rope_layers"), keys.optional("no_rope_layer_interval") or 4
    types = keys.per_layer("layer_types", layers, _FULL, "chunked_attention")
    is_local = (
        [each != _FULL for each in types] if types else rotates or [(each + 1) % period for each in range(layers)]
    )
    if len(is_local) != layers:
        raise keys.record.error(
            "no_rope_layers", f"has {len(is_local)} entries for {layers} layers; give one per layer"
        )
    step, listed = keys.optional("interleave_moe_layer_step") or 1, keys.numbers("moe_layers")
    routed = set(range(step - 1, layers, step) if listed is None else listed)
    experts = _experts(keys, "intermediate_size", shared_width=keys.size("intermediate_size"), distribution=_BALANCED)
    ffn = Ffn(width=keys.size("intermediate_size_mlp"))
    ffns: list[FeedForward] = [experts if each in routed else ffn for each in range(layers)]
    return _stack([local if each else full for each in is_local], ffns)


def _gemma4(keys: ConfigKeys) -> list[Layer]:
    keys.ignore("vocab_size_per_layer_input")
    keys.word("use_bidirectional_attention", "vision")
    local, shares = _attention(keys, qk_norm="per_head"), keys.flag("attention_k_eq_v")
    kv_heads = _divisor_of(keys, "num_global_key_value_heads", local.heads)
    own = {"kv_heads": kv_heads, "keys_are_values": True} if shares else {}
    full = local.model_copy(update=own | {"head_dim": keys.size("global_head_dim")})
    mixers = _with_windows(keys, local, keys.size("sliding_window"), lambda layer: (layer + 1) % 6 != 0)
    ffn: FeedForward = Ffn(width=keys.size("intermediate_size"))
    if keys.flag("enable_moe_block"):  # the dense FFN runs beside the experts, as a shared expert does
        ffn = _experts(keys, shared_width=ffn.width, distribution=_BALANCED)
    return [Layer(mixer if mixer.window else full, ffn) for mixer in mixers]


def _nemotron_nas(keys: ConfigKeys) -> list[Layer]:
    heads, hidden, stack = keys.size("num_attention_heads"), keys.size("hidden_size"), []
    full, blocks = _attention(keys), records_in(keys.record, "block_configs")
    keys.ignore("block_configs", "intermediate_size")
    if len(blocks) != (layers := _layers(keys)):
        raise keys.record.error("block_configs", f"has {len(blocks)} entries for {layers} layers; give one per layer")
    for block in map(keys.nested, blocks):
        attention, ffn, layer = block.section("attention"), block.section("ffn"), Layer(None, None)
        attention.ignore("n_heads_in_group", "window_length")
        ffn.ignore("ffn_mult")
        if not attention.flag("no_op"):
            kv_heads = heads // _divisor_of(attention, "n_heads_in_group", heads)
            own = {"kv_heads": kv_heads, "window": attention.optional("window_length")}
            layer = replace(layer, mixer=full.model_copy(update=own))
        if not ffn.flag("no_op"):
            steps = -(-int(2 * ffn.number("ffn_mult") * hidden / 3) // _NAS_WIDTH_STEP)
            layer = replace(layer, ffn=Ffn.model_construct(width=max(1, steps) * _NAS_WIDTH_STEP))
        stack.append(layer)
    return stack


def _nemotron_h(keys: ConfigKeys) -> list[Layer]:
    keys.ignore("chunk_size", "time_step_rank", "num_hidden_layers", "intermediate_size")
    keys.word("mlp_hidden_act", "relu2")
    listed = keys.record.get("layers_block_type")
    layers = len(listed) if isinstance(listed, list) and "num_hidden_layers" not in keys.record else _layers(keys)
    letters = {"mamba": "M", "attention": "*", "mlp": "-", "moe": "E"}
    pattern = keys.per_layer("hybrid_override_pattern", layers, *letters.values())
    pattern = [letters[each] for each in keys.per_layer("layers_block_type", layers, *letters) or ()] or pattern
    if not pattern:
        raise keys.record.error("hybrid_override_pattern", "is required, unless layers_block_type is given")
    heads = keys.size("mamba_num_heads")
    mamba = Recurrent(
        rule="mamba2",
        heads=heads,
        key_heads=_divisor_of(keys, "n_groups", heads),
        key_dim=keys.size("ssm_state_size"),
        value_dim=keys.size("mamba_head_dim"),
        conv_width=keys.size("conv_kernel"),
        state=_state_type(keys, "mamba_ssm_cache_dtype"),
    )
    kinds = {"M": Layer(mamba, None), "*": Layer(_attention(keys), None)}
    if "-" in pattern:
        kinds["-"] = Layer(None, Ffn(width=keys.size("intermediate_size"), gated=False))
    if "E" in pattern or is_set(keys.record.get("n_routed_experts")):
        latent = keys.optional("moe_latent_size")
        kinds["E"] = Layer(None, _experts(keys, latent=latent, gated=False, distribution=_BALANCED))
    return [kinds[letter] for letter in pattern]


def _latent_attention(keys: ConfigKeys, **others: Any) -> LatentAttention:
    keys.ignore("num_key_value_heads", "head_dim", "qk_head_dim")
    fixed = {"kv_lora_rank": KV_RANK, "qk_rope_head_dim": ROTATED_DIM}
    fixed |= {} if others.get("topk") else {"qk_nope_head_dim": PLAIN_DIM, "v_head_dim": PLAIN_DIM}
    for key, size in fixed.items():
        if (found := keys.size(key)) != size:
            raise keys.record.error(key, f"must be {size} for aisim to price latent attention, found {found}")
    if not (q_rank := keys.optional("q_lora_rank")):
        raise keys.record.error("q_lora_rank", "latent attention with uncompressed queries is not priced; give a rank")
    dims = {"key_dim": keys.size("qk_nope_head_dim"), "value_dim": keys.size("v_head_dim")}
    return LatentAttention(heads=keys.size("num_attention_heads"), q_rank=q_rank, **dims, **others)


def _sparse_attention(keys: ConfigKeys) -> Sequence[Mixer]:
    sizes = {"index_heads": "index_n_heads", "index_dim": "index_head_dim", "topk": "index_topk"}
    own = _latent_attention(keys, **{name: keys.size(key) for name, key in sizes.items()})
    keys.per_layer("layer_types", layers := _layers(keys), "deepseek_sparse_attention", _FULL)
    if (types := keys.per_layer("indexer_types", layers, "full", "shared")) or keys.record.get(
        "index_topk_freq"
    ) == "1":
        keys.ignore("index_topk_freq", "index_skip_topk_offset", "index_topk_pattern")
    shared = own.model_copy(update={"index_heads": 0})
    return [shared if types and types[each] == "shared" else own for each in range(layers)]


def _deepseek(keys: ConfigKeys) -> list[Layer]:
    mixers = _sparse_attention(keys) if keys.optional("index_topk") else [_latent_attention(keys)] * _layers(keys)
    return _stack(mixers, _mostly_experts(keys, _experts(keys, distribution=_BALANCED)))


def _kimi_linear(keys: ConfigKeys) -> list[Layer]:
    keys.ignore("mla_use_nope", "activation_situ_linear_beta")
    full, own = (
        _latent_attention(keys, output_gate=keys.flag("mla_use_output_gate")),
        keys.section("linear_attn_config"),
    )
    own.ignore("gate_lower_bound", "full_attn_layers")
    if not own.flag("use_full_rank_gate"):
        raise own.record.error("use_full_rank_gate", "aisim cannot price delta attention with a low-rank output gate")
    heads, dim, width = own.size("num_heads"), own.size("head_dim"), own.size("short_conv_kernel_size")
    linear = Recurrent(rule="kda", heads=heads, key_heads=heads, key_dim=dim, value_dim=dim, conv_width=width)
    experts = _experts(keys, latent=keys.optional("routed_expert_hidden_size"), distribution=_BALANCED)
    # The list counts layers from 1. With attention residuals, a layer reads one stream from each earlier block of them.
    is_linear, block = set(own.numbers("kda_layers") or ()), keys.optional("attn_res_block_size")
    return [
        Layer(linear if layer + 1 in is_linear else full, ffn, 2 + layer // block if block else 1)
        for layer, ffn in enumerate(_mostly_experts(keys, experts))
    ]


# The defaults are those of the configuration classes of transformers (the same in 4.57 and 5.27).
_QWEN = {"vocab_size": 151936, "intermediate_size": 22016, "num_key_value_heads": 32}
_QWEN |= {"sliding_window": 4096, "max_window_layers": 28}
_QWEN_MOE = _QWEN | {"intermediate_size": 6144, "num_key_value_heads": 4, "moe_intermediate_size": 768}
_QWEN_MOE |= {"num_experts": 128, "num_experts_per_tok": 8}
_MISTRAL = {"vocab_size": 32000, "intermediate_size": 14336, "num_key_value_heads": 8}
_DEEPSEEK = {
    "vocab_size": 129280,
    "intermediate_size": 18432,
    "n_routed_experts": 256,
    "num_experts_per_tok": 8,
    "moe_intermediate_size": 2048,
    "n_shared_experts": 1,
    "first_k_dense_replace": 3,
    "q_lora_rank": 1536,
    "kv_lora_rank": 512,
    "qk_nope_head_dim": 128,
    "qk_rope_head_dim": 64,
    "v_head_dim": 128,
}
_GPT_OSS = {"num_key_value_heads": 8, "head_dim": 64, "sliding_window": 128}
_MIXTRAL_NAMES = ModuleNames(routed=("block_sparse_moe.experts.{expert}.{numbered}", *ModuleNames().routed))
_QWEN_NAMES = ModuleNames(shared="mlp.shared_expert")
_NEMOTRON_NAMES = ModuleNames(
    ("backbone.layers", "model.layers"),
    attention="mixer",
    recurrent="mixer",
    ffn="mixer",
    shared="mixer.shared_experts",
    routed=("mixer.experts.{expert}.{matrix}",),
    latent="mixer",
)
_LLAMA4_NAMES = ModuleNames(
    ffn="feed_forward", shared="feed_forward.shared_expert", routed=("feed_forward.experts.{expert}.{matrix}",)
)
_GEMMA_NAMES = ModuleNames(shared="mlp", routed=("experts.{expert}.{matrix}", "moe.experts.{expert}.{matrix}"))

# Keyed by model_type without punctuation, which is also how `architectures` spells the family.
FAMILIES = {
    "llama": Family("Llama", _llama, {"vocab_size": 32000, "intermediate_size": 11008}),
    "llama4": Family("Llama 4", _llama4, {"attention_chunk_size": 8192}, _LLAMA4_NAMES),
    "mistral": Family("Mistral", _mistral, _MISTRAL | {"sliding_window": 4096}),
    "mixtral": Family("Mixtral", _mixtral, _MISTRAL | {"num_experts": 8, "num_experts_per_tok": 2}, _MIXTRAL_NAMES),
    "qwen2": Family("Qwen2", partial(_qwen, version=2), _QWEN),
    "qwen3": Family("Qwen3", partial(_qwen, version=3), _QWEN),
    "qwen3moe": Family("Qwen3", _qwen3_moe, _QWEN_MOE),
    "qwen35": Family("Qwen3.5", partial(_qwen3_5, has_experts=False)),
    "qwen35moe": Family("Qwen3.5", partial(_qwen3_5, has_experts=True), names=_QWEN_NAMES),
    "gptoss": Family("gpt-oss", _gpt_oss, _GPT_OSS),
    "deepseekv3": Family("DeepSeek-V3", _deepseek, _DEEPSEEK),
    "deepseekv32": Family("DeepSeek-V3.2", _deepseek, _DEEPSEEK | {"index_topk": 2048}),
    "glmmoedsa": Family("GLM-5", _deepseek, {"index_topk": 2048}),
    "kimik2": Family("Kimi-K2", _deepseek, _DEEPSEEK),
    "kimilinear": Family("Kimi-K3", _kimi_linear, names=replace(_MIXTRAL_NAMES, recurrent="self_attn")),
    "minimaxm2": Family("MiniMax-M2", _minimax_m2, names=_MIXTRAL_NAMES),
    "mimov2flash": Family("MiMo-V2", _mimo_v2),
    "gemma4": Family("Gemma 4", _gemma4, names=_GEMMA_NAMES),
    "nemotronh": Family("Nemotron-H", _nemotron_h, names=_NEMOTRON_NAMES),
    "nemotronnas": Family("Llama-Nemotron", _nemotron_nas),
    "step3p7": Family("Step-3.7", _step3),
}
ALIASES = {
    "mimo": "qwen2",
    "qwen3vl": "qwen3",
    "qwen3vlmoe": "qwen3moe",
    "decilm": "nemotronnas",
    "step3p7flash": "step3p7",
}
