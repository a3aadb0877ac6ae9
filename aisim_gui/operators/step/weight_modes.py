"""The quant mode of each weight matrix of a model, read from its checkpoint or chosen by the user."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import cast

from aisim_gui.spec.model_config import Experts, ModelConfig
from aisim_gui.spec.quant import GEMM_QUANTS, MOE_QUANTS, GemmQuant, MoeQuant
from aisim_gui.spec.quant_config import QuantConfig

_ATTENTION = ("q_proj", "k_proj", "v_proj", "o_proj")
LATENT_ATTENTION = ("q_a_proj", "kv_a_proj_with_mqa", "q_b_proj", "kv_b_proj", "o_proj")
_FFN = ("gate_proj", "up_proj", "down_proj")
# Inference servers fuse these matrices, and a config may use the fused name.
_FUSED_NAMES = dict.fromkeys(_ATTENTION[:3], "qkv_proj") | dict.fromkeys(_FFN[:2], "gate_up_proj")
_MIXTRAL_FFN = ("w1", "w3", "w2")
_MODES_FOR_EXPERTS = {*GEMM_QUANTS, *MOE_QUANTS}


@dataclass(frozen=True, slots=True)
class WeightModes:
    """The quant modes of a model's weights. Routers are always bfloat16.

    `gemms` is keyed by layer and module, such as (0, "mlp.up_proj"). `experts` is keyed by layer.
    """

    gemms: Mapping[tuple[int, str], GemmQuant]
    experts: Mapping[int, MoeQuant]
    output_head: GemmQuant

    @property
    def gemm_modes(self) -> list[GemmQuant]:
        """The GEMM modes in use, with the most common quantised mode first and bfloat16 last."""
        counts = Counter(self.gemms.values())
        return sorted(counts, key=lambda mode: (mode == "bfloat16", -counts[mode]))

    @property
    def expert_modes(self) -> list[MoeQuant]:
        """The expert modes in use, ordered as in `gemm_modes`."""
        counts = Counter(self.experts.values())
        return sorted(counts, key=lambda mode: (mode == "bfloat16", -counts[mode]))

    @property
    def attention_is_narrow(self) -> bool:
        """Whether any attention projection computes in fp8 or fp4."""
        modes = {mode for (_, module), mode in self.gemms.items() if module.startswith("self_attn.")}
        return any(GEMM_QUANTS[mode].compute_type in ("fp8", "fp4") for mode in modes)


def mode_for_experts(mode: str) -> MoeQuant:
    """Map a GEMM mode to an expert mode. The GEMM modes that experts lack are all variants of fp8."""
    return mode if mode in MOE_QUANTS else "fp8"


def chosen_modes(model: ModelConfig, quant: GemmQuant, moe_quant: MoeQuant | None) -> WeightModes:
    experts = dict.fromkeys(model.experts.layers if model.experts else (), moe_quant or mode_for_experts(quant))
    return WeightModes(dict.fromkeys(_gemm_modules(model), quant), experts, "bfloat16")


def checkpoint_modes(model: ModelConfig, config: QuantConfig, moe_quant: MoeQuant | None) -> WeightModes:
    """Read each matrix's mode from the checkpoint. Raises InputError for a scheme that cannot be priced."""
    gemms = {
        (layer, module): cast(GemmQuant, config.mode_of(_names(layer, module), GEMM_QUANTS, "--quant"))
        for layer, module in _gemm_modules(model)
    }
    experts = {}
    if model.experts:
        for layer in model.experts.layers:
            experts[layer] = moe_quant or _experts_mode(model.experts, config, layer)
    # Quantisers skip the output head unless the config names it.
    head = config.mode_of(["lm_head"], GEMM_QUANTS, "--quant", only_if_named=True)
    return WeightModes(gemms, experts, cast(GemmQuant, head))


def _gemm_modules(model: ModelConfig) -> Iterator[tuple[int, str]]:
    attention = [f"self_attn.{name}" for name in (LATENT_ATTENTION if model.q_rank else _ATTENTION)]
    dense = [f"mlp.{name}" for name in _FFN]
    shared = [f"mlp.shared_experts.{name}" for name in _FFN] if model.experts and model.experts.shared else []
    expert_layers = set(model.experts.layers if model.experts else ())
    for layer in range(model.layers):
        yield from ((layer, module) for module in attention + (shared if layer in expert_layers else dense))


def _names(layer: int, module: str) -> list[str]:
    """Return the module's name in the checkpoint, followed by its fused name if it has one."""
    parent, _, matrix = module.rpartition(".")
    return [f"model.layers.{layer}.{parent}.{name}" for name in (matrix, _FUSED_NAMES.get(matrix)) if name]


def _experts_mode(experts: Experts, config: QuantConfig, layer: int) -> MoeQuant:
    modes: dict[MoeQuant, str] = {}
    for expert in range(experts.count if config.tells_experts_apart else 1):
        for matrix, in_mixtral in zip(_FFN, _MIXTRAL_FFN, strict=True):
            names = _names(layer, f"mlp.experts.{expert}.{matrix}")
            if experts.has_mixtral_names:
                names.insert(0, f"model.layers.{layer}.block_sparse_moe.experts.{expert}.{in_mixtral}")
            modes.setdefault(mode_for_experts(config.mode_of(names, _MODES_FOR_EXPERTS, "--moe-quant")), names[0])
    if len(modes) > 1:
        found = " and ".join(f"{name} is {mode}" for mode, name in modes.items())
        cause = f"experts in several modes within one layer cannot be priced ({found}); choose one with --moe-quant"
        raise config.place.error("", cause)
    return next(iter(modes))
