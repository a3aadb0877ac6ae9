"""A dense transformer's shape from its Hugging Face config.json, and the settings of one step."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, ValidationInfo, field_validator

from aisim_gui.spec.bundled import bundled, locate
from aisim_gui.spec.documents import read_document
from aisim_gui.spec.errors import InputError, quoted
from aisim_gui.spec.quant import FmhaQuant, GemmQuant, KvQuant
from aisim_gui.spec.record import Record
from aisim_gui.spec.units import Quantity
from aisim_gui.spec.validation import Spec, record_in, validate

Width = Annotated[int, BeforeValidator(Quantity(whole=True, positive=True, largest=1e7))]
Length = Annotated[int, BeforeValidator(Quantity(whole=True, positive=True, largest=1e8))]

# With widths at their limit, this keeps a step's sizes within what an operator accepts.
MAX_STEP_TOKENS = 10**10

FAMILIES = ("llama", "mistral", "qwen2", "qwen3")
_SUPPORTED = "aisim prices dense Llama, Mistral, Qwen2 and Qwen3 models"
_EXPERT_KEYS = ("num_local_experts", "num_experts", "n_routed_experts")
_QWEN3_HEAD_DIM = 128


class StepSettings(Spec):
    """`batch` sequences of `isl` input tokens on each of `dp` replicas. A quant mode left out follows the model."""

    batch: Length
    isl: Length
    tp: Width = 1
    pp: Width = 1
    dp: Width = 1
    moe_tp: Width = 1
    moe_ep: Width = 1
    quant: GemmQuant | None = None
    kv_quant: KvQuant | None = None
    fmha_quant: FmhaQuant | None = None

    @field_validator("isl")
    @classmethod
    def _within_the_token_limit(cls, isl: int, info: ValidationInfo) -> int:
        if isl * info.data.get("batch", 1) > MAX_STEP_TOKENS:
            raise ValueError(f"batch × isl is past the limit of {MAX_STEP_TOKENS:g} tokens")
        return isl

    @property
    def gpus(self) -> int:
        return self.tp * self.pp * self.dp


class _ConfigFile(Spec):
    model_config = ConfigDict(extra="ignore")

    hidden_size: Width
    intermediate_size: Width
    num_hidden_layers: Width
    num_attention_heads: Width
    vocab_size: Width
    num_key_value_heads: Width | None = None
    head_dim: Width | None = None


class _Windows(Spec):
    model_config = ConfigDict(extra="ignore")

    sliding_window: Annotated[int, BeforeValidator(Quantity(whole=True))] | None = None
    use_sliding_window: bool | None = None


@dataclass(frozen=True, slots=True)
class ModelConfig:
    """`window` is 0 for attention over the whole context."""

    name: str
    layers: int
    hidden: int
    ffn: int
    heads: int
    kv_heads: int
    head_dim: int
    vocabulary: int
    window: int
    qk_norm: bool
    written: Record = field(compare=False, repr=False)

    def checkpoint_quant(self) -> GemmQuant:
        """The mode that the weights are stored in. Raises InputError for a scheme that has no mode here."""
        place, key = self._quantization_place()
        scheme = record_in(place, key)
        if not scheme:
            return "bfloat16"
        method = str(scheme.get("quant_algo") or scheme.get("quant_method")).lower()
        if method == "fp8":
            return "fp8_block" if scheme.get("weight_block_size") else "fp8"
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


def is_model_config(document: Record) -> bool:
    return "architectures" in document or "model_type" in document


def read_model_config(document: Record) -> ModelConfig:
    """Raises InputError for a config that is incomplete, or of a kind of model that is not supported."""
    family = _family(document)
    config = validate(_ConfigFile, document)
    heads = config.num_attention_heads
    kv_heads = config.num_key_value_heads or heads
    if heads % kv_heads:
        raise document.error("num_key_value_heads", f"must divide num_attention_heads ({heads}), found {kv_heads}")
    head_dim = config.head_dim or (_QWEN3_HEAD_DIM if family == "qwen3" else None)
    if head_dim is None and config.hidden_size % heads:
        raise document.error("head_dim", f"is required, as {heads} heads do not divide hidden_size")
    return ModelConfig(
        name=_name(Path(document.file)),
        layers=config.num_hidden_layers,
        hidden=config.hidden_size,
        ffn=config.intermediate_size,
        heads=heads,
        kv_heads=kv_heads,
        head_dim=head_dim or config.hidden_size // heads,
        vocabulary=config.vocab_size,
        window=_window(document, family),
        qk_norm=family == "qwen3",
        written=document,
    )


def _family(document: Record) -> str:
    for section in (document, record_in(document, "text_config")):
        for key in _EXPERT_KEYS:
            if section.get(key) not in (None, "0", "1"):
                raise section.error(key, f"mixture-of-experts (MoE) models are not supported yet; {_SUPPORTED}")
    architectures = document.get("architectures")
    architecture = architectures[0] if isinstance(architectures, list) and architectures else architectures
    family = None
    for key, name in (("architectures", architecture), ("model_type", document.get("model_type"))):
        if name:
            family = re.sub(r"(forcausallm|model)$", "", str(name).lower())
            if family not in FAMILIES:
                raise document.error(key, f"{quoted(name)} is not supported; {_SUPPORTED}")
    if family is None:
        raise document.error("architectures", "is required, or model_type; is this a Hugging Face config.json?")
    return family


def _window(document: Record, family: str) -> int:
    windows = validate(_Windows, document)
    if family == "mistral":
        return windows.sliding_window or 0
    if windows.use_sliding_window and windows.sliding_window:
        raise document.error("use_sliding_window", "a window on only some layers is not supported yet")
    return 0


def _name(path: Path) -> str:
    return path.absolute().parent.name if path.stem == "config" else path.stem.removesuffix("_config")


def _bundled_by_hub_name() -> dict[str, Path]:
    return {str(read_document(path).get("_name_or_path")).lower(): path for path in bundled("model").values()}
