"""Reading a transformer's shape from its Hugging Face config.json."""

import difflib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AliasChoices, BeforeValidator, Field

from aisim_gui.spec.core.errors import InputError, quoted
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Quantity
from aisim_gui.spec.core.validation import LenientSpec, validate
from aisim_gui.spec.files.bundled import bundled, locate
from aisim_gui.spec.files.documents import read_document
from aisim_gui.spec.operators.latent import KV_RANK, PLAIN_DIM, ROTATED_DIM
from aisim_gui.spec.quant_config import config_file

MAX_LAYERS = 10_000

Width = Annotated[int, BeforeValidator(Quantity(whole=True, positive=True, largest=1e7))]
WidthOrZero = Annotated[int, BeforeValidator(Quantity(whole=True, largest=1e7))]

_QWEN_WINDOW = {"sliding_window": 4096, "max_window_layers": 28}
_QWEN = {"vocab_size": 151936, "intermediate_size": 22016, "num_key_value_heads": 32, **_QWEN_WINDOW}
_MISTRAL = {"vocab_size": 32000, "intermediate_size": 14336, "num_key_value_heads": 8}
# The default of each omitted key, from the configuration classes of transformers (the same in 4.57 and 5.27). The table
# is keyed by model_type without underscores, which is also how `architectures` spells the family.
_DEFAULTS: dict[str, dict[str, int]] = {
    "llama": {"vocab_size": 32000, "intermediate_size": 11008},
    "mistral": {**_MISTRAL, "sliding_window": 4096},
    "qwen2": _QWEN,
    "qwen3": {**_QWEN, "head_dim": 128},
    "mixtral": {**_MISTRAL, "num_local_experts": 8, "num_experts_per_tok": 2},
    "qwen3moe": {
        "vocab_size": 151936,
        "intermediate_size": 6144,
        "num_key_value_heads": 4,
        "sliding_window": 4096,
        "num_experts": 128,
        "num_experts_per_tok": 8,
        "moe_intermediate_size": 768,
    },
    "deepseekv3": {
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
    },
}
FAMILIES = tuple(_DEFAULTS)
_MOE_FAMILIES = ("mixtral", "qwen3moe", "deepseekv3")
_FAMILY_ALIASES = {"kimik2": "deepseekv3"}
_SUPPORTED = "aisim prices Llama, Mistral, Qwen2, Qwen3, Mixtral, Qwen3-MoE and DeepSeek-V3 models"
_EXPERT_KEYS = ("num_local_experts", "num_experts", "n_routed_experts")
# An unknown key counts as a misspelling of an omitted key if the two are at least this similar.
_MISSPELLING_RATIO = 0.9
_LATENT_SIZES = {
    "kv_lora_rank": KV_RANK,
    "qk_nope_head_dim": PLAIN_DIM,
    "qk_rope_head_dim": ROTATED_DIM,
    "v_head_dim": PLAIN_DIM,
}


class _ConfigFile(LenientSpec):
    hidden_size: Width
    intermediate_size: Width
    num_hidden_layers: Annotated[int, BeforeValidator(Quantity(whole=True, positive=True, largest=MAX_LAYERS))]
    num_attention_heads: Width
    vocab_size: Width
    num_key_value_heads: Width | None = None
    head_dim: Width | None = None
    tie_word_embeddings: bool | None = None
    sliding_window: WidthOrZero | None = None
    use_sliding_window: bool | None = None
    max_window_layers: WidthOrZero | None = None
    layer_types: list[Literal["full_attention", "sliding_attention"]] | None = None


class _ExpertKeys(LenientSpec):
    num_experts: Width = Field(validation_alias=AliasChoices(*_EXPERT_KEYS))
    num_experts_per_tok: Width
    moe_intermediate_size: Width | None = None
    n_shared_experts: WidthOrZero | None = None
    first_k_dense_replace: WidthOrZero = 0
    moe_layer_freq: Width = 1
    decoder_sparse_step: Width = 1
    mlp_only_layers: list[WidthOrZero] | None = None


class _LatentKeys(LenientSpec):
    q_lora_rank: Width | None
    kv_lora_rank: Width
    qk_nope_head_dim: Width
    qk_rope_head_dim: Width
    v_head_dim: Width


@dataclass(frozen=True, slots=True)
class Experts:
    """A model's experts. Each of `layers` has `count` routed experts of width `ffn`.

    Each token visits `topk` routed experts, and all the `shared` experts.
    """

    count: int
    topk: int
    ffn: int
    shared: int
    layers: tuple[int, ...]
    has_mixtral_names: bool = False


@dataclass(frozen=True, slots=True)
class ModelConfig:
    """A transformer's shape.

    Attention in `window_layers` sees only the last `window` tokens. `q_rank` is set only for latent attention (MLA).
    """

    name: str
    layers: int
    hidden: int
    ffn: int
    heads: int
    kv_heads: int
    head_dim: int
    vocabulary: int
    window: int
    window_layers: tuple[int, ...]
    qk_norm: bool
    tied_embedding: bool
    experts: Experts | None
    q_rank: int | None
    written: Record = field(compare=False, repr=False)


def load_model(path_or_name: str | Path) -> ModelConfig:
    """Read a model, given its config.json, the folder that holds that file, or a bundled model's name."""
    try:
        path = locate(path_or_name, "model")
    except InputError:
        if (named := _bundled_by_hub_name().get(str(path_or_name).lower())) is None:
            raise
        path = named
    return read_model_config(read_document(config_file(path)))


def read_model_config(document: Record) -> ModelConfig:
    """Build a model's shape from its config. Raises InputError if the config is incomplete or not supported."""
    family = _family(document)
    defaults = _defaults_for(document, family)
    written, document = document, document.holding((document | defaults).items())
    config = validate(_ConfigFile, document)
    heads = config.num_attention_heads
    kv_heads = config.num_key_value_heads or heads
    if heads % kv_heads:
        cause = f"must divide num_attention_heads ({heads}), found {kv_heads}"
        if "num_key_value_heads" in defaults:
            cause += f", which is transformers' default for {family}; add the key with the model's own number"
        raise document.error("num_key_value_heads", cause)
    q_rank = _q_rank(document) if family == "deepseekv3" else None
    head_dim = PLAIN_DIM if q_rank else config.head_dim or _DEFAULTS[family].get("head_dim")
    if head_dim is None and config.hidden_size % heads:
        raise document.error("head_dim", f"is required, because hidden_size is not a multiple of the {heads} heads")
    window_layers = _window_layers(document, config, family)
    return ModelConfig(
        name=_name(Path(document.file)),
        layers=config.num_hidden_layers,
        hidden=config.hidden_size,
        ffn=config.intermediate_size,
        heads=heads,
        kv_heads=kv_heads,
        head_dim=head_dim or config.hidden_size // heads,
        vocabulary=config.vocab_size,
        window=(config.sliding_window or 0) if window_layers else 0,
        window_layers=window_layers,
        qk_norm=family.startswith("qwen3"),
        tied_embedding=bool(config.tie_word_embeddings),
        experts=_experts(document, config, family),
        q_rank=q_rank,
        written=written,
    )


def _defaults_for(document: Record, family: str) -> dict[str, str]:
    """Return the defaults of the omitted keys. Reject a misspelt key, because a default would hide the mistake."""
    given = {*document, *(_EXPERT_KEYS if document.keys() & _EXPERT_KEYS else ())}
    defaults = {key: str(value) for key, value in _DEFAULTS[family].items() if key not in given}
    known = {*_ConfigFile.model_fields, *_ExpertKeys.model_fields, *_LatentKeys.model_fields, *_EXPERT_KEYS}
    omitted = sorted((defaults.keys() | _ConfigFile.model_fields.keys()) - given)
    for key in sorted(document.keys() - known):
        if meant := difflib.get_close_matches(key.strip().lower(), omitted, n=1, cutoff=_MISSPELLING_RATIO):
            raise document.error(key, f"unknown key; did you mean {meant[0]!r}?")
    return defaults


def _family(document: Record) -> str:
    architectures = document.get("architectures")
    architecture = architectures[0] if isinstance(architectures, list) and architectures else architectures
    family = None
    for key, name in (("architectures", architecture), ("model_type", document.get("model_type"))):
        if name:
            family = re.sub(r"_|(forcausallm|model)$", "", str(name).strip().lower())
            family = _FAMILY_ALIASES.get(family, family)
            if family not in FAMILIES:
                raise document.error(key, f"{quoted(name)} is not supported; {_SUPPORTED}")
    if family is None:
        raise document.error(
            "architectures", "is required, unless model_type is given; is this a Hugging Face config.json?"
        )
    return family


def _experts(document: Record, config: _ConfigFile, family: str) -> Experts | None:
    if family not in _MOE_FAMILIES:
        for key in _EXPERT_KEYS:
            if document.get(key) not in (None, "0", "1"):
                raise document.error(key, f"a {family} model has no experts; {_SUPPORTED}")
        return None
    keys = validate(_ExpertKeys, document)
    if keys.num_experts_per_tok > keys.num_experts:
        cause = f"must not be more than the {keys.num_experts} experts, found {keys.num_experts_per_tok}"
        raise document.error("num_experts_per_tok", cause)
    if family != "mixtral" and keys.moe_intermediate_size is None:
        raise document.error("moe_intermediate_size", "needs a value")
    dense = set(keys.mlp_only_layers or ())
    layers = tuple(
        layer
        for layer in range(keys.first_k_dense_replace, config.num_hidden_layers)
        if layer % keys.moe_layer_freq == 0 and (layer + 1) % keys.decoder_sparse_step == 0 and layer not in dense
    )
    ffn = keys.moe_intermediate_size or config.intermediate_size
    shared = keys.n_shared_experts or 0
    experts = Experts(keys.num_experts, keys.num_experts_per_tok, ffn, shared, layers, family == "mixtral")
    return experts if layers else None


def _q_rank(document: Record) -> int:
    keys = validate(_LatentKeys, document)
    for key, size in _LATENT_SIZES.items():
        if getattr(keys, key) != size:
            raise document.error(key, f"must be {size} for aisim to price latent attention, found {getattr(keys, key)}")
    if keys.q_lora_rank is None:
        raise document.error("q_lora_rank", "latent attention with uncompressed queries is not priced; give a rank")
    return keys.q_lora_rank


def _window_layers(document: Record, config: _ConfigFile, family: str) -> tuple[int, ...]:
    layers, is_qwen = config.num_hidden_layers, family.startswith("qwen")
    if not config.sliding_window or not (config.use_sliding_window if is_qwen else family in ("mistral", "mixtral")):
        return ()
    if family in _MOE_FAMILIES:  # transformers ignores layer_types and max_window_layers for these families
        return tuple(range(layers))
    if config.layer_types is None:
        return tuple(range((config.max_window_layers or 0) if is_qwen else 0, layers))
    if len(config.layer_types) != layers:
        raise document.error(
            "layer_types", f"has {len(config.layer_types)} entries for {layers} layers; give one per layer"
        )
    return tuple(layer for layer, kind in enumerate(config.layer_types) if kind == "sliding_attention")


def _name(path: Path) -> str:
    return path.absolute().parent.name if path.stem == "config" else path.stem.removesuffix("_config")


def _bundled_by_hub_name() -> dict[str, Path]:
    """Map Hugging Face repository names to the bundled models.

    Repositories get renamed, so a model has two names: the name in its config, and OWNER/ plus its bundled name.
    """
    named = {}
    for name, path in bundled("model").items():
        hub_name = str(read_document(path).get("_name_or_path")).lower()
        named[hub_name] = named[f"{hub_name.partition('/')[0]}/{name.lower()}"] = path
    return named
