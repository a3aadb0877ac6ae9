"""A transformer's shape, from its Hugging Face config.json."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field

from aisim_gui.spec.bundled import bundled, locate
from aisim_gui.spec.documents import read_document
from aisim_gui.spec.errors import InputError, quoted
from aisim_gui.spec.operators.latent import KV_RANK, PLAIN_DIM, ROTATED_DIM
from aisim_gui.spec.quant import GemmQuant
from aisim_gui.spec.record import Record
from aisim_gui.spec.units import Quantity
from aisim_gui.spec.validation import Spec, record_in, validate

MAX_LAYERS = 10_000

Width = Annotated[int, BeforeValidator(Quantity(whole=True, positive=True, largest=1e7))]
WidthOrZero = Annotated[int, BeforeValidator(Quantity(whole=True, largest=1e7))]

# By model_type, without its underscores, as that is also how `architectures` spells them.
FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "mixtral", "qwen3moe", "deepseekv3")
_WITH_EXPERTS = ("mixtral", "qwen3moe", "deepseekv3")
_SAME_AS = {"kimik2": "deepseekv3"}
_SUPPORTED = "aisim prices Llama, Mistral, Qwen2, Qwen3, Mixtral, Qwen3-MoE and DeepSeek-V3 models"
_EXPERT_KEYS = ("num_local_experts", "num_experts", "n_routed_experts")
_QWEN3_HEAD_DIM = 128
_LATENT_SIZES = {
    "kv_lora_rank": KV_RANK,
    "qk_nope_head_dim": PLAIN_DIM,
    "qk_rope_head_dim": ROTATED_DIM,
    "v_head_dim": PLAIN_DIM,
}


class _Keys(Spec):
    model_config = ConfigDict(extra="ignore")


class _ConfigFile(_Keys):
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


class _ExpertKeys(_Keys):
    num_experts: Width = Field(validation_alias=AliasChoices(*_EXPERT_KEYS))
    num_experts_per_tok: Width
    moe_intermediate_size: Width | None = None
    n_shared_experts: WidthOrZero | None = None
    first_k_dense_replace: WidthOrZero = 0
    moe_layer_freq: Width = 1
    decoder_sparse_step: Width = 1
    mlp_only_layers: list[WidthOrZero] | None = None


class _LatentKeys(_Keys):
    q_lora_rank: Width
    kv_lora_rank: Width
    qk_nope_head_dim: Width
    qk_rope_head_dim: Width
    v_head_dim: Width


@dataclass(frozen=True, slots=True)
class Experts:
    """`count` routed experts of width `ffn` in each of `layers`, beside `shared` ones that every token passes."""

    count: int
    topk: int
    ffn: int
    shared: int
    layers: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class ModelConfig:
    """Attention in `window_layers` sees only the last `window` tokens. `q_rank` is set for latent attention (MLA)."""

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

    def checkpoint_quant(self) -> GemmQuant:
        """The mode that the weights are stored in. Raises InputError for a scheme that has no mode here."""
        place, key = self._quantization_place()
        scheme = record_in(place, key)
        if not scheme:
            return "bfloat16"
        method = str(scheme.get("quant_algo") or scheme.get("quant_method")).lower()
        if method == "fp8":
            if scheme.get("weight_block_size"):
                return "fp8_block"
            # Model Optimizer, which writes quant_algo, calibrates the activations' scales ahead of time.
            activations = scheme.get("activation_scheme", "static" if "quant_algo" in scheme else "dynamic")
            return "fp8_static" if activations == "static" else "fp8"
        if method == "nvfp4":
            return "nvfp4"
        if method in ("awq", "gptq") and scheme.get("bits") in ("4", "8"):
            return "int4_wo" if scheme["bits"] == "4" else "int8_wo"
        cause = f"no quant mode is known for the scheme {quoted(method)}; choose one with --quant"
        raise place.error(key, cause)

    def _quantization_place(self) -> tuple[Record, str]:
        """Checkpoints from NVIDIA's Model Optimizer may describe their scheme in a second file."""
        path = Path(self.written.file)
        beside = path.parent / f"{path.name.removesuffix('config.json')}hf_quant_config.json"
        if not self.written.get("quantization_config") and beside.is_file():
            return read_document(beside), "quantization"
        return self.written, "quantization_config"


def load_model(path_or_name: str | Path) -> ModelConfig:
    """Read a config.json, the one in a folder, or the bundled model of this name."""
    try:
        path = locate(path_or_name, "model")
    except InputError:
        if (named := _bundled_by_hub_name().get(str(path_or_name).lower())) is None:
            raise
        path = named
    return read_model_config(read_document(path / "config.json" if path.is_dir() else path))


def read_model_config(document: Record) -> ModelConfig:
    """Raises InputError for a config that is incomplete, or of a kind of model that is not supported."""
    family = _family(document)
    config = validate(_ConfigFile, document)
    heads = config.num_attention_heads
    kv_heads = config.num_key_value_heads or heads
    if heads % kv_heads:
        raise document.error("num_key_value_heads", f"must divide num_attention_heads ({heads}), found {kv_heads}")
    q_rank = _q_rank(document) if family == "deepseekv3" else None
    head_dim = PLAIN_DIM if q_rank else config.head_dim or (_QWEN3_HEAD_DIM if family == "qwen3" else None)
    if head_dim is None and config.hidden_size % heads:
        raise document.error("head_dim", f"is required, as {heads} heads do not divide hidden_size")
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
        written=document,
    )


def _family(document: Record) -> str:
    architectures = document.get("architectures")
    architecture = architectures[0] if isinstance(architectures, list) and architectures else architectures
    family = None
    for key, name in (("architectures", architecture), ("model_type", document.get("model_type"))):
        if name:
            family = re.sub(r"_|(forcausallm|model)$", "", str(name).lower())
            family = _SAME_AS.get(family, family)
            if family not in FAMILIES:
                raise document.error(key, f"{quoted(name)} is not supported; {_SUPPORTED}")
    if family is None:
        raise document.error("architectures", "is required, or model_type; is this a Hugging Face config.json?")
    return family


def _experts(document: Record, config: _ConfigFile, family: str) -> Experts | None:
    if family not in _WITH_EXPERTS:
        for key in _EXPERT_KEYS:
            if document.get(key) not in (None, "0", "1"):
                raise document.error(key, f"a {family} model has no experts; {_SUPPORTED}")
        return None
    keys = validate(_ExpertKeys, document)
    if keys.num_experts_per_tok > keys.num_experts:
        cause = f"must not be more than the {keys.num_experts} experts, found {keys.num_experts_per_tok}"
        raise document.error("num_experts_per_tok", cause)
    if family != "mixtral" and keys.moe_intermediate_size is None:
        raise document.error("moe_intermediate_size", "is required")
    dense = set(keys.mlp_only_layers or ())
    layers = tuple(
        layer
        for layer in range(keys.first_k_dense_replace, config.num_hidden_layers)
        if layer % keys.moe_layer_freq == 0 and (layer + 1) % keys.decoder_sparse_step == 0 and layer not in dense
    )
    ffn = keys.moe_intermediate_size or config.intermediate_size
    experts = Experts(keys.num_experts, keys.num_experts_per_tok, ffn, keys.n_shared_experts or 0, layers)
    return experts if layers else None


def _q_rank(document: Record) -> int:
    keys = validate(_LatentKeys, document)
    for key, size in _LATENT_SIZES.items():
        if getattr(keys, key) != size:
            raise document.error(key, f"latent attention is priced only with {size} here, found {getattr(keys, key)}")
    return keys.q_lora_rank


def _window_layers(document: Record, config: _ConfigFile, family: str) -> tuple[int, ...]:
    layers, is_qwen = config.num_hidden_layers, family.startswith("qwen")
    if not config.sliding_window or not (config.use_sliding_window if is_qwen else family in ("mistral", "mixtral")):
        return ()
    if config.layer_types is None:
        return tuple(range((config.max_window_layers or 0) if is_qwen else 0, layers))
    if len(config.layer_types) != layers:
        raise document.error("layer_types", f"has {len(config.layer_types)} entries for {layers} layers")
    return tuple(layer for layer, kind in enumerate(config.layer_types) if kind == "sliding_attention")


def _name(path: Path) -> str:
    return path.absolute().parent.name if path.stem == "config" else path.stem.removesuffix("_config")


def _bundled_by_hub_name() -> dict[str, Path]:
    """By the name in its config, and by that owner's with our own name, as repositories get renamed."""
    named = {}
    for name, path in bundled("model").items():
        hub_name = str(read_document(path).get("_name_or_path")).lower()
        named[hub_name] = named[f"{hub_name.partition('/')[0]}/{name.lower()}"] = path
    return named
