"""The plan of a model step: its settings checked against the model, with defaults chosen for all that are unset."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from aisim_gui.operators.step.backends import default_step_tokens
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.models.blocks import Attention, Block, Experts, LatentAttention
from aisim_gui.spec.models.model import ModelConfig
from aisim_gui.spec.models.modes import mode_for_experts, routed_mode, with_experts_in, with_modes
from aisim_gui.spec.operators import Tier
from aisim_gui.spec.parallelism import Run, Split, shard
from aisim_gui.spec.quant import GEMM_QUANTS, FmhaQuant, GemmQuant, KvQuant, MoeQuant
from aisim_gui.spec.step_settings import MAX_WAYS, DeploymentSettings, MoeComm, StepSettings
from aisim_gui.spec.system import System

_HOPPER_SM = 90
_SM_THAT_GATHERS_QUANTISED = 100
# On these GPUs, servers convert tokens to MXFP8 for experts that are stored in MXFP4.
_SM_WITH_MXFP8 = (100, 103)

ModeT = TypeVar("ModeT", bound=str)


@dataclass(frozen=True, slots=True)
class Precision:
    """The quant modes of a step. If a checkpoint mixes modes, `gemm` and `moe` are its most common quantised modes."""

    gemm: GemmQuant
    moe: MoeQuant
    kv_cache: KvQuant
    fmha: FmhaQuant


@dataclass(frozen=True, slots=True)
class WeightModes:
    """The quant modes in use, with the most common quantised mode first and bfloat16 last."""

    gemm_modes: list[GemmQuant]
    expert_modes: list[MoeQuant]


@dataclass(frozen=True, slots=True)
class Half:
    """Where the layers' mixers, or their feed-forward blocks, run. `norms` is keyed by the residual streams read."""

    norms: dict[int, tuple[Run, ...]]
    blocks: dict[Block, tuple[Run, ...]]


@dataclass(frozen=True)
class Plan:
    """All the choices needed to list the operators of any step of a deployment.

    `model` has its quant modes in its blocks. `gathers_quantised` means that tokens are converted to the experts'
    number format before the all-gather, not after it. `hop_tiers` has the tier of the link from each pipeline stage to
    the next. `step_tokens` is the most tokens that a server puts into one step.
    """

    model: ModelConfig
    settings: DeploymentSettings
    split: Split
    precision: Precision
    moe_comm: MoeComm
    gathers_quantised: bool
    weights: WeightModes
    hop_tiers: tuple[Tier, ...]
    backend: str
    step_tokens: int

    @property
    def shards_embedding(self) -> bool:
        """Whether the embedding is split among the GPUs. DeepSeek's servers hold all of it on every GPU."""
        return not self.model.has_latent_attention

    @cached_property
    def halves(self) -> tuple[Half, Half]:
        """The mixers, and then the feed-forward blocks."""
        return self._half("mixer"), self._half("ffn")

    def _half(self, role: str) -> Half:
        norms: dict[int, list[Run]] = {}
        blocks: dict[Block, list[Run]] = {}
        for index, layer in enumerate(self.model.stack):
            if block := getattr(layer, role):
                run = Run(self.split.stage_of(index, self.model.layers), index)
                norms.setdefault(layer.residuals, []).append(run)
                blocks.setdefault(block, []).append(run)
        return Half(
            {key: tuple(runs) for key, runs in norms.items()}, {key: tuple(runs) for key, runs in blocks.items()}
        )


@dataclass(frozen=True)
class StepPlan(Plan):
    """The plan of a deployment, with the batch of one step."""

    settings: StepSettings


def plan_step(
    model: ModelConfig, settings: StepSettings, system: System | None = None, backend: str = "trtllm"
) -> StepPlan:
    return StepPlan(**vars(plan_deployment(model, settings, system, backend)))


def plan_deployment(model: ModelConfig, settings: DeploymentSettings, system: System | None, backend: str) -> Plan:
    """Plan a deployment. Without a `system`, all GPUs are assumed to be in one node.

    Raises InputError for a parallel split that the model does not allow.
    """
    split = _split(model, settings)
    gathers_quantised = system is not None and system.gpu.sm_version == _SM_THAT_GATHERS_QUANTISED
    moe_comm = _moe_comm(model, settings, split, system)
    model = with_modes(model, settings.quant, settings.moe_quant, settings.kv_quant)
    if not settings.moe_quant and system and system.gpu.sm_version in _SM_WITH_MXFP8:
        model = with_experts_in(model, "w4a8_mxfp4_mxfp8", instead_of="w4a16_mxfp4")
    weights = _weight_modes(model, settings)
    precision = _precision(model, settings, weights, backend, system)
    hops = (split.groups("pp", stage) for stage in range(split.pp - 1))
    hop_tiers = tuple(system.tier_of(pairs) if system else "intra_node" for pairs in hops)
    step_tokens = settings.step_tokens or default_step_tokens(backend, system)
    return Plan(
        model, settings, split, precision, moe_comm, gathers_quantised, weights, hop_tiers, backend, step_tokens
    )


def _weight_modes(model: ModelConfig, settings: DeploymentSettings) -> WeightModes:
    def ranked(modes: Iterable[ModeT]) -> list[ModeT]:
        counts = Counter(modes)
        return sorted(counts, key=lambda mode: (mode == "bfloat16", -counts[mode]))

    blocks = model.blocks
    gemms = ranked(mode for block in blocks for mode in list(map(block.mode_of, block.matrices)) * blocks[block])
    experts = ranked(routed_mode(block) for block in blocks.elements() if isinstance(block, Experts))
    return WeightModes(gemms or [settings.quant or "bfloat16"], experts)


def _precision(
    model: ModelConfig, settings: DeploymentSettings, weights: WeightModes, backend: str, system: System | None
) -> Precision:
    attention = [block for block in model.blocks if isinstance(block, Attention | LatentAttention)]
    modes = {block.mode_of(matrix) for block in attention for matrix in block.matrices}
    gemm, is_narrow = weights.gemm_modes[0], any(GEMM_QUANTS[mode].compute_type in ("fp8", "fp4") for mode in modes)
    moe = weights.expert_modes[0] if model.experts else settings.moe_quant or mode_for_experts(gemm)
    # On Hopper, SGLang's latent attention is several times slower on an fp8 cache, which is not its default.
    is_hopper = system is not None and system.gpu.sm_version == _HOPPER_SM
    shuns_fp8 = backend == "sglang" and is_hopper and any(isinstance(block, LatentAttention) for block in attention)
    kv_cache = model.kv_quant or ("fp8" if is_narrow and not shuns_fp8 else "bfloat16")
    # MLA's prefill is measured in bfloat16, and so is all of vLLM's.
    may_be_fp8 = backend != "vllm" and all(isinstance(block, Attention) for block in attention)
    attends_in_fp8 = may_be_fp8 and is_narrow and kv_cache == "fp8"
    return Precision(gemm, moe, kv_cache, settings.fmha_quant or ("fp8" if attends_in_fp8 else "bfloat16"))


def _split(model: ModelConfig, settings: DeploymentSettings) -> Split:
    written = model.written
    for heads in (layer.mixer.heads for layer in model.stack if layer.mixer):
        if heads % settings.tp:
            cause = f"tp {settings.tp} does not divide the model's {heads} attention heads; choose a tp that does"
            raise written.error("blocks" if "blocks" in written else "num_attention_heads", cause)
    if settings.pp > model.layers:
        cause = f"pp {settings.pp} is more stages than the model's {model.layers} layers; lower pp"
        raise written.error("layers" if "layers" in written else "num_hidden_layers", cause)
    if settings.gpus > MAX_WAYS:
        raise _setting_error(model, "dp", f"tp × pp × dp is {settings.gpus:,} GPUs, past the limit of {MAX_WAYS:,}")
    if model.experts:
        return Split(settings.tp, settings.pp, settings.dp, *_expert_split(model, settings))
    for key, ways in (("moe_tp", settings.moe_tp), ("moe_ep", settings.moe_ep)):
        if ways not in (None, 1):
            raise _setting_error(model, key, f"{model.name} is dense: it has no experts to split; leave {key} out")
    return Split(settings.tp, settings.pp, settings.dp)


def _expert_split(model: ModelConfig, settings: DeploymentSettings) -> tuple[int, int]:
    gpus, blocks = settings.tp * settings.dp, [block for block in model.blocks if isinstance(block, Experts)]
    widest_ep = math.gcd(gpus, *(experts.count for experts in blocks))
    moe_ep = settings.moe_ep or (shard(gpus, settings.moe_tp) if settings.moe_tp else widest_ep)
    moe_tp = settings.moe_tp or shard(gpus, moe_ep)
    key = "moe_tp" if settings.moe_tp and not settings.moe_ep else "moe_ep"
    if moe_tp * moe_ep != gpus:
        cause = (
            f"attention and experts share their GPUs, so tp × dp ({settings.tp} × {settings.dp}) "
            f"must equal moe_tp × moe_ep ({moe_tp} × {moe_ep})"
        )
        raise _setting_error(model, key, cause)
    for experts in blocks:
        if experts.count % moe_ep:
            raise _setting_error(model, key, f"moe_ep {moe_ep} does not divide the model's {experts.count} experts")
        if experts.width % moe_tp:
            cause = f"moe_tp {moe_tp} does not divide an expert's width of {experts.width}"
            raise _setting_error(model, "moe_tp", cause)
    return moe_tp, moe_ep


def _moe_comm(model: ModelConfig, settings: DeploymentSettings, split: Split, system: System | None) -> MoeComm:
    holds_whole_experts = split.moe_tp == 1 and split.moe_ep > 1
    if settings.moe_comm == "alltoall" and not holds_whole_experts:
        raise _setting_error(model, "moe_comm", "alltoall needs experts that are split by moe_ep alone, with moe_tp 1")
    if settings.moe_comm:
        return settings.moe_comm
    if not (holds_whole_experts and system and system.nodes_for(split.moe_ep) > 1):
        return "collectives"
    # With one replica every GPU already has all the tokens, so an all-to-all only helps to avoid a slower tier.
    is_slower = system.bandwidth_bytes_per_s(split.moe_ep) < system.node.intra_node_bw
    return "alltoall" if split.dp > 1 or is_slower else "collectives"


def _setting_error(model: ModelConfig, key: str, cause: str) -> InputError:
    return InputError(Problem(model.written.file, 0, key, cause))
