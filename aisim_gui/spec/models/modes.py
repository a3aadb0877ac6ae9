"""Giving each weight matrix of a model its quant mode, from the checkpoint or from the user's choice."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, cast

from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.models.blocks import Block, Experts, Ffn, Recurrent
from aisim_gui.spec.models.model import ModelConfig, ModuleNames
from aisim_gui.spec.quant import GEMM_QUANTS, MOE_QUANTS, GemmQuant, KvQuant, MoeQuant
from aisim_gui.spec.quant_config import QuantConfig, read_quant_config

_NUMBERED = {"gate_proj": "w1", "up_proj": "w3", "down_proj": "w2"}
# Inference servers fuse these matrices, and a config may use the fused name.
_FUSED_NAMES = {
    **dict.fromkeys(("q_proj", "k_proj", "v_proj"), "qkv_proj"),
    **dict.fromkeys(("gate_proj", "up_proj"), "gate_up_proj"),
    **dict.fromkeys(("in_proj_qkv", "in_proj_z"), "in_proj_qkvz"),
    **dict.fromkeys(("in_proj_b", "in_proj_a"), "in_proj_ba"),
}
_MODES_FOR_EXPERTS = {*GEMM_QUANTS, *MOE_QUANTS}


def mode_for_experts(mode: str) -> MoeQuant:
    """Map a GEMM mode to an expert mode. The GEMM modes that experts lack are all variants of fp8."""
    return mode if mode in MOE_QUANTS else "fp8"


def routed_mode(experts: Experts) -> MoeQuant:
    return experts.moe_quant or mode_for_experts(experts.quant)


def with_modes(
    model: ModelConfig,
    quant: GemmQuant | None = None,
    moe_quant: MoeQuant | None = None,
    kv_quant: KvQuant | None = None,
) -> ModelConfig:
    """Return the model with its modes in its blocks. The arguments override what its file or its checkpoint says.

    Raises InputError for a checkpoint's scheme that cannot be priced.
    """
    if quant:
        is_unquantised = quant == "bfloat16" and moe_quant in (None, "bfloat16")
        model = replace(model, head_quant="bfloat16", kv_quant=None if is_unquantised else _stated_kv_quant(model))
        model = _changed(model, lambda _, block: {"quant": quant, "quants": {}, "moe_quant": None})
    elif names := model.module_names:
        checkpoint = read_quant_config(model.written)
        if checkpoint.rules:
            model = _changed(model, _CheckpointModes(checkpoint, names, reads_experts=not moe_quant).of)
        # Quantisers skip the output head unless the config names it.
        head = checkpoint.mode_of(["lm_head", "language_model.lm_head"], GEMM_QUANTS, "--quant", only_if_named=True)
        model = replace(model, head_quant=cast(GemmQuant, head), kv_quant=kv_quant or checkpoint.kv_cache())
    if moe_quant:
        model = _changed(model, lambda _, block: {"moe_quant": moe_quant})
    return replace(model, kv_quant=kv_quant or model.kv_quant, module_names=None)


def with_experts_in(model: ModelConfig, mode: MoeQuant, instead_of: MoeQuant) -> ModelConfig:
    def changes(_: int, block: Block) -> dict[str, Any]:
        return {"moe_quant": mode} if isinstance(block, Experts) and block.moe_quant == instead_of else {}

    return _changed(model, changes)


def _stated_kv_quant(model: ModelConfig) -> KvQuant | None:
    with suppress(InputError):  # the user's choice replaces a scheme that cannot be priced
        return read_quant_config(model.written).kv_cache() if model.module_names else model.kv_quant
    return None


def _changed(model: ModelConfig, changes: Callable[[int, Block], dict[str, Any]]) -> ModelConfig:
    """Change every block's keys, given its layer. A key that a block lacks is passed over."""

    def changed(index: int, block: Any) -> Any:
        update = {key: value for key, value in changes(index, block).items() if key in vars(block)} if block else {}
        return block.model_copy(update=update) if update else block

    stack = (
        replace(layer, mixer=changed(index, layer.mixer), ffn=changed(index, layer.ffn))
        for index, layer in enumerate(model.stack)
    )
    return replace(model, stack=tuple(stack))


class _CheckpointModes:
    """The modes that a quantisation config gives to blocks. Routers are always bfloat16."""

    def __init__(self, config: QuantConfig, names: ModuleNames, reads_experts: bool) -> None:
        self._config, self._names, self._reads_experts = config, names, reads_experts
        self._matrices = cache(lambda block: block.matrices)

    def of(self, layer: int, block: Block) -> dict[str, Any]:
        modes = {matrix: self._mode(layer, block, matrix) for matrix in self._matrices(block)}
        usual = next((mode for mode, _ in Counter(modes.values()).most_common()), "bfloat16")
        keys = {"quant": usual, "quants": {matrix: mode for matrix, mode in modes.items() if mode != usual}}
        if isinstance(block, Experts) and self._reads_experts:
            keys["moe_quant"] = self._routed_mode(layer, block)
        return keys

    def _mode(self, layer: int, block: Block, matrix: str) -> str:
        names, module = self._names, None
        if isinstance(block, Experts):
            module = names.shared if matrix in _NUMBERED else names.latent
        else:
            module = {Ffn: names.ffn, Recurrent: names.recurrent}.get(type(block), names.attention)
        if module is None:
            return "bfloat16"
        paths = [f"{module}.{name}" for name in (matrix, _FUSED_NAMES.get(matrix)) if name]
        return self._config.mode_of(self._in_layer(layer, paths), GEMM_QUANTS, "--quant")

    def _routed_mode(self, layer: int, experts: Experts) -> MoeQuant:
        modes: dict[MoeQuant, str] = {}
        for expert in range(experts.count if self._config.tells_experts_apart else 1):
            for matrix in list(_NUMBERED)[not experts.gated :]:
                paths = dict.fromkeys(
                    form.format(expert=expert, matrix=name, numbered=_NUMBERED[matrix])
                    for form in self._names.routed
                    for name in (matrix, _FUSED_NAMES.get(matrix, matrix))
                )
                names = self._in_layer(layer, list(paths))
                mode = self._config.mode_of(names, _MODES_FOR_EXPERTS, "--moe-quant")
                modes.setdefault(mode_for_experts(mode), names[0])
        if len(modes) > 1:
            found = " and ".join(f"{name} is {mode}" for mode, name in modes.items())
            cause = f"experts in several modes within one layer cannot be priced ({found}); choose one with --moe-quant"
            raise self._config.place.error("", cause)
        return next(iter(modes))

    def _in_layer(self, layer: int, paths: list[str]) -> list[str]:
        return [f"{prefix}.{layer}.{path}" for prefix in self._names.layers for path in paths]
