"""The memory that a model step needs on one GPU."""

from collections.abc import Iterable
from dataclasses import dataclass

from aisim_gui.operators.step.plan import StepPlan, shard
from aisim_gui.spec.operators import ACTIVATION_BYTES, OperatorEntry
from aisim_gui.spec.operators.latent import CACHED_DIM
from aisim_gui.spec.quant import KV_QUANTS
from aisim_gui.spec.system import System

# Live copies of each token's activations in a dense model, by minimum tp. These are aiconfigurator's values for
# TensorRT-LLM.
_COPIES_FROM_TP = {1: 11.0, 2: 6.5, 4: 5.0}
_COPIES_WITH_EXPERTS = 2
_MIN_ACTIVATION_BYTES = 70 * 2**20
# DeepSeek's experts keep one 4-byte scale for each block of 128 values.
_SCALE_BYTES_PER_VALUE = 4 / 128


@dataclass(frozen=True, slots=True)
class Memory:
    """Memory use on one GPU of `stage`, the fullest pipeline stage. `capacity_bytes` is None if the system omits it."""

    weights_bytes: float
    kv_cache_bytes: float
    activations_bytes: float
    communication_bytes: float
    other_bytes: float
    capacity_bytes: float | None
    stage: int

    def parts(self) -> dict[str, float]:
        """Return the bytes of each part, by name."""
        names = ("weights", "kv_cache", "activations", "communication", "other")
        return {name: getattr(self, f"{name}_bytes") for name in names}

    @property
    def total_bytes(self) -> float:
        return sum(self.parts().values())

    @property
    def fits(self) -> bool | None:
        return None if self.capacity_bytes is None else self.total_bytes <= self.capacity_bytes

    def as_json(self) -> dict[str, object]:
        sizes = self.parts() | {"total": self.total_bytes, "capacity": self.capacity_bytes}
        return {f"{name}_bytes": size for name, size in sizes.items()} | {"fits": self.fits, "stage": self.stage}


def memory_per_gpu(system: System, plan: StepPlan, prefill: Iterable[OperatorEntry]) -> Memory:
    weights, kv_cache = _weights_by_stage(plan, prefill), _kv_cache_by_stage(plan)
    stage = max(range(plan.split.pp), key=lambda stage: weights[stage] + kv_cache[stage])
    return Memory(
        weights[stage],
        kv_cache[stage],
        _activations_bytes(plan),
        _communication_bytes(system, plan),
        system.misc.other_mem or 0.0,
        system.gpu.mem_capacity or None,
        stage,
    )


def _weights_by_stage(plan: StepPlan, prefill: Iterable[OperatorEntry]) -> list[float]:
    model, split = plan.model, plan.split
    weights = [0.0] * split.pp
    for entry in prefill:
        each_bytes = entry.operator.weight_bytes()
        for run in entry.placement.runs if entry.placement else ():
            weights[run.stage] += each_bytes
    # A tied embedding shares the output head's weights if both are on the same GPU.
    if not (model.tied_embedding and split.pp == 1 and plan.weights.output_head == "bfloat16"):
        rows = shard(model.vocabulary, split.tp) if plan.shards_embedding else model.vocabulary
        weights[0] += ACTIVATION_BYTES * rows * model.hidden
    return weights


def _kv_cache_by_stage(plan: StepPlan) -> list[float]:
    model, split, settings = plan.model, plan.split, plan.settings
    width = CACHED_DIM if model.q_rank else 2 * shard(model.kv_heads, split.tp) * model.head_dim
    token_bytes = settings.batch * width * KV_QUANTS[plan.precision.kv_cache].element_bytes
    length, windowed = settings.isl + settings.osl, set(model.window_layers)
    kv_cache = [0.0] * split.pp
    for layer in range(model.layers):
        cached_tokens = min(length, model.window) if layer in windowed else length
        kv_cache[split.stage_of(layer, model.layers)] += token_bytes * cached_tokens
    return kv_cache


def _activations_bytes(plan: StepPlan) -> float:
    model, split, settings = plan.model, plan.split, plan.settings
    width = model.hidden if model.q_rank else model.heads * model.head_dim
    values = settings.batch * (settings.isl - settings.prefix) * width
    copies = _COPIES_FROM_TP[max(tp for tp in _COPIES_FROM_TP if tp <= split.tp)]
    held_bytes = ACTIVATION_BYTES * values * copies * (_COPIES_WITH_EXPERTS if model.experts else 1)
    if model.experts and model.q_rank:
        routed_values = values * split.dp * model.experts.topk * model.experts.count / split.moe_ep
        held_bytes += routed_values * _SCALE_BYTES_PER_VALUE
    return max(held_bytes, _MIN_ACTIVATION_BYTES)


def _communication_bytes(system: System, plan: StepPlan) -> float:
    gpus, by_group = plan.split.stage_gpus if plan.model.experts else plan.split.tp, system.misc.nccl_mem
    if not by_group or (gpus == 1 and 1 not in by_group):
        return 0.0
    return by_group[min((size for size in by_group if size >= gpus), default=max(by_group))]
