"""The memory that a model step needs on one GPU."""

import math
from collections import defaultdict
from dataclasses import dataclass

from aisim_gui.operators.step.backends import reserve_bytes
from aisim_gui.operators.step.graph import load_operators
from aisim_gui.operators.step.load import Chunk, StepLoad
from aisim_gui.operators.step.plan import Plan, StepPlan
from aisim_gui.spec.core.units import counted, format_bytes
from aisim_gui.spec.models.blocks import Attention, MixerSpec
from aisim_gui.spec.operators import ACTIVATION_BYTES, Operator
from aisim_gui.spec.parallelism import shard
from aisim_gui.spec.quant import KV_QUANTS
from aisim_gui.spec.system import System

# Live copies of each token's activations in a dense model, by minimum tp. These are aiconfigurator's values for
# TensorRT-LLM.
_COPIES_FROM_TP = {1: 11.0, 2: 6.5, 4: 5.0}
_COPIES_WITH_EXPERTS = 2
_MIN_ACTIVATION_BYTES = 70 * 2**20
# DeepSeek's experts keep one 4-byte scale for each block of 128 values.
_SCALE_BYTES_PER_VALUE = 4 / 128
# In MXFP4, 32 weights of half a byte share a scale of one byte. In int4, a scale is as large as four weights.
_MXFP4_GROWTH, _INT4_SCALE_WEIGHTS = 17 / 16, 4


@dataclass(frozen=True, slots=True)
class KvCache:
    """What a request keeps on one GPU.

    It keeps `state_bytes` whatever its length, and `token_bytes` for every token. Each of `windows` is (a window, the
    bytes for each token in that window).
    """

    token_bytes: float = 0.0
    windows: tuple[tuple[int, float], ...] = ()
    state_bytes: float = 0.0

    def request_bytes(self, length: float) -> float:
        windowed = sum(min(length, window) * each_bytes for window, each_bytes in self.windows)
        return self.state_bytes + length * self.token_bytes + windowed


@dataclass(frozen=True, slots=True)
class Memory:
    """Memory use on one GPU of `stage`, the fullest pipeline stage, with `requests` requests of `length` tokens.

    `capacity_bytes` is None if the system omits it. `reserve_bytes` is the memory that the backend leaves unused.
    """

    weights_bytes: float
    activations_bytes: float
    communication_bytes: float
    other_bytes: float
    reserve_bytes: float
    capacity_bytes: float | None
    stage: int
    kv_cache: KvCache
    length: int
    requests: int

    @property
    def kv_cache_bytes(self) -> float:
        return self.requests * self.kv_cache.request_bytes(self.length)

    def parts(self) -> dict[str, float]:
        """Return the bytes of each part, by name."""
        names = ("weights", "kv_cache", "activations", "communication", "other")
        return {name: getattr(self, f"{name}_bytes") for name in names}

    @property
    def total_bytes(self) -> float:
        return sum(self.parts().values())

    @property
    def kv_budget_bytes(self) -> float:
        """The room for the KV cache. It is negative if the weights do not fit, and infinite without a capacity."""
        held_bytes = self.weights_bytes + self.activations_bytes + self.communication_bytes + self.other_bytes
        return (self.capacity_bytes or math.inf) - self.reserve_bytes - held_bytes

    @property
    def kv_capacity_requests(self) -> int | None:
        """How many requests of `length` tokens the cache of one replica holds. None if nothing limits them."""
        return self._capacity(1)

    @property
    def kv_capacity_tokens(self) -> int | None:
        """How many tokens the cache of one replica holds, in requests of `length` tokens."""
        return self._capacity(self.length)

    @property
    def missing_bytes(self) -> float:
        """How much more room the GPU needs to serve a single request."""
        return max(0.0, self.kv_cache.request_bytes(self.length) - self.kv_budget_bytes)

    @property
    def fits(self) -> bool | None:
        """Whether a server can run: the weights and one request fit. It queues the requests that the cache lacks."""
        return None if self.capacity_bytes is None else not self.missing_bytes

    @property
    def holds_batch(self) -> bool | None:
        """Whether the cache holds all the requests at once."""
        return None if self.capacity_bytes is None else self.kv_cache_bytes <= self.kv_budget_bytes

    def describe_cache(self) -> str | None:
        """Say what the cache holds. None if the capacity is unknown, or the model does not fit."""
        if not self.fits or (requests := self.kv_capacity_requests) is None:
            return None
        held = f"{self.kv_capacity_tokens:,} tokens, or {counted(requests, 'request')} of {self.length:,}"
        return f"{format_bytes(self.kv_budget_bytes)} for the KV cache holds {held}"

    def describe_shortage(self) -> str | None:
        """Say what lacks room, and by how much. None if the whole batch has room."""
        if self.holds_batch is not False:
            return None
        if self.fits:
            held = f"the KV cache holds {self.kv_capacity_requests:,} of the {self.requests:,} requests"
            return f"{held}, so a server would queue the rest; lower the batch or the length, or use more GPUs"
        if self.kv_budget_bytes >= 0:
            request = f"{format_bytes(self.missing_bytes)} more for one request of {self.length:,} tokens"
            return f"each GPU needs {request}; lower the length, or use more GPUs"
        weights = (
            f"{format_bytes(-self.kv_budget_bytes)} more to hold its {format_bytes(self.weights_bytes)} of weights"
        )
        return f"each GPU needs {weights}, beside the server's working memory; raise tp or pp"

    def as_json(self) -> dict[str, object]:
        sizes = self.parts() | {"total": self.total_bytes, "capacity": self.capacity_bytes}
        budget_bytes = max(0.0, self.kv_budget_bytes) if self.capacity_bytes else None
        sizes |= {"reserve": self.reserve_bytes, "kv_budget": budget_bytes, "missing": self.missing_bytes}
        others = ("kv_capacity_tokens", "kv_capacity_requests", "fits", "holds_batch", "stage")
        return {f"{name}_bytes": size for name, size in sizes.items()} | {name: getattr(self, name) for name in others}

    def _capacity(self, per_request: int) -> int | None:
        each_bytes = self.kv_cache.request_bytes(self.length)
        if not (self.capacity_bytes and each_bytes):
            return None
        return max(0, math.floor(self.kv_budget_bytes * per_request / each_bytes))


def step_memory(system: System, plan: StepPlan) -> Memory:
    """Return the memory for a step's batch. A server prefills a large batch in several steps."""
    settings = plan.settings
    tokens = min(settings.batch * (settings.isl - settings.prefix), plan.step_tokens)
    return memory_per_gpu(system, plan, settings.isl + settings.osl, settings.batch, tokens)


def memory_per_gpu(system: System, plan: Plan, length: int, requests: int, step_tokens: int) -> Memory:
    """Return the memory of the stage that has room for the fewest requests."""
    capacity_bytes = system.gpu.mem_capacity or None
    working = _activations_bytes(plan, step_tokens), _communication_bytes(system, plan), system.misc.other_mem or 0.0
    fraction, stages = plan.settings.memory_fraction, []
    for stage, (weights, kv_cache) in enumerate(zip(_weights_by_stage(plan), _kv_cache_by_stage(plan), strict=True)):
        reserve = reserve_bytes(plan.backend, fraction, capacity_bytes or 0, weights, sum(working))
        stages.append(Memory(weights, *working, reserve, capacity_bytes, stage, kv_cache, length, requests))

    def fullness(memory: Memory) -> tuple[float, float, float]:
        return memory.missing_bytes, memory.kv_cache_bytes / max(memory.kv_budget_bytes, 1), memory.total_bytes

    return max(stages, key=fullness)


def _weights_by_stage(plan: Plan) -> list[float]:
    model, split = plan.model, plan.split
    weights = [0.0] * split.pp
    for entry in load_operators(plan, StepLoad((Chunk(1),))):
        each_bytes = _stored_bytes(entry.operator, model.int4_group)
        for run in entry.placement.runs if entry.placement else ():
            weights[run.stage] += each_bytes
    # A tied embedding shares the output head's weights if both are on the same GPU.
    if not (model.tied_embedding and split.pp == 1 and model.head_quant == "bfloat16"):
        rows = shard(model.vocabulary, split.tp) if plan.shards_embedding else model.vocabulary
        weights[0] += ACTIVATION_BYTES * rows * model.hidden
    return weights


def _stored_bytes(operator: Operator, int4_group: int | None) -> float:
    """Return the size of an operator's weights, with the scales that its formula leaves out."""
    mode = getattr(operator, "quant", "")
    if mode in ("int4_wo", "w4afp8") and int4_group:
        return operator.weight_bytes() * (1 + _INT4_SCALE_WEIGHTS / int4_group)
    return operator.weight_bytes() * (_MXFP4_GROWTH if "mxfp4" in mode else 1)


def _kv_cache_by_stage(plan: Plan) -> list[KvCache]:
    element_bytes, stages = KV_QUANTS[plan.precision.kv_cache].element_bytes, range(plan.split.pp)
    by_window, state_bytes = [defaultdict[int, float](float) for _ in stages], [0.0 for _ in stages]
    for block, runs in plan.halves[0].blocks.items():
        assert isinstance(block, MixerSpec)
        cache = block.cache(plan.split.tp, element_bytes)
        for run in runs:
            by_window[run.stage][cache.window] += cache.token_bytes
            state_bytes[run.stage] += cache.state_bytes
    return [
        KvCache(own.pop(0, 0.0), tuple(own.items()), state) for own, state in zip(by_window, state_bytes, strict=True)
    ]


def _activations_bytes(plan: Plan, tokens: int) -> float:
    model, split = plan.model, plan.split
    widths = (block.heads * block.head_dim for block in model.blocks if isinstance(block, Attention))
    values = tokens * max(widths, default=model.hidden)
    copies = _COPIES_FROM_TP[max(tp for tp in _COPIES_FROM_TP if tp <= split.tp)]
    held_bytes = ACTIVATION_BYTES * values * copies * (_COPIES_WITH_EXPERTS if model.experts else 1)
    if model.experts and model.has_latent_attention and plan.precision.moe == "fp8_block":
        routed_values = values * split.dp * model.experts.topk * model.experts.count / split.moe_ep
        held_bytes += routed_values * _SCALE_BYTES_PER_VALUE
    return max(held_bytes, _MIN_ACTIVATION_BYTES)


def _communication_bytes(system: System, plan: Plan) -> float:
    gpus, by_group = plan.split.stage_gpus if plan.model.experts else plan.split.tp, system.misc.nccl_mem
    if not by_group or (gpus == 1 and 1 not in by_group):
        return 0.0
    return by_group[min((size for size in by_group if size >= gpus), default=max(by_group))]
