"""One prefill step and the first decode step of a dense transformer, as operators on one GPU."""

from dataclasses import dataclass
from typing import Literal

from aisim_gui.operators.pricing import Breakdown, Pricer
from aisim_gui.spec.errors import InputError, Problem
from aisim_gui.spec.model_config import ModelConfig, StepSettings
from aisim_gui.spec.operators import (
    ACTIVATION_BYTES,
    P2P,
    ContextAttention,
    CustomAllReduce,
    Elementwise,
    Embedding,
    Gemm,
    GenerationAttention,
    Operator,
    OperatorEntry,
)
from aisim_gui.spec.quant import GEMM_QUANTS, FmhaQuant, GemmQuant, KvQuant
from aisim_gui.spec.system import System
from aisim_gui.spec.units import format_bytes

Phase = Literal["context", "generation"]


@dataclass(frozen=True, slots=True)
class Precision:
    gemm: GemmQuant
    kv_cache: KvQuant
    fmha: FmhaQuant


@dataclass(frozen=True, slots=True)
class ModelStep:
    model: ModelConfig
    settings: StepSettings
    precision: Precision
    prefill: Breakdown
    decode: Breakdown
    warnings: tuple[str, ...]


def price_model(pricer: Pricer, model: ModelConfig, settings: StepSettings) -> ModelStep:
    """Raises InputError for a split that the model does not allow, or an operator that cannot be priced."""
    prefill, decode = (step_operators(model, settings, phase) for phase in ("context", "generation"))
    both = pricer.price_all(prefill + decode).operators
    return ModelStep(
        model,
        settings,
        _precision(model, settings),
        Breakdown(both[: len(prefill)]),
        Breakdown(both[len(prefill) :]),
        _warnings(pricer.system, model, settings, prefill),
    )


def step_operators(model: ModelConfig, settings: StepSettings, phase: Phase) -> list[OperatorEntry]:
    """What one tensor-parallel rank runs, through all the pipeline's stages in turn."""
    _check_split(model, settings)
    precision, tp, hidden = _precision(model, settings), settings.tp, model.hidden
    tokens = settings.batch * settings.isl if phase == "context" else settings.batch
    heads, kv_heads, ffn = model.heads // tp, _shard(model.kv_heads, tp), _shard(model.ffn, tp)
    qk_width, qkv_width = (heads + kv_heads) * model.head_dim, (heads + 2 * kv_heads) * model.head_dim

    def gemm(n: int, k: int) -> Gemm:
        return Gemm(quant=precision.gemm, m=tokens, n=n, k=k)

    def elementwise(dim_in: int, dim_out: int) -> Elementwise:
        return Elementwise(tokens=tokens, dim_in=dim_in, dim_out=dim_out)

    # The residual and the branch go in; the new residual and its norm come out.
    add_norm = elementwise(2 * hidden, 2 * hidden)
    all_reduce = CustomAllReduce(gpus=tp, elements=tokens * hidden)
    layers, all_reduces = model.layers, model.layers if tp > 1 else 0
    steps: list[tuple[str, Operator, int]] = [
        ("embedding", Embedding(tokens=tokens, hidden=hidden), 1),
        ("embedding_ar", all_reduce, 1 if tp > 1 else 0),
        ("add_norm_1", add_norm, layers),
        ("qkv_gemm", gemm(qkv_width, hidden), layers),
        ("qk_norm", elementwise(qk_width, qk_width), layers if model.qk_norm else 0),
        # The decode kernel rotates and stores its one token itself.
        ("rope_kv_write", elementwise(qkv_width, qkv_width), layers if phase == "context" else 0),
        ("attention", _attention(model, settings, precision, phase), layers),
        ("proj_gemm", gemm(hidden, heads * model.head_dim), layers),
        ("ar_1", all_reduce, all_reduces),
        ("add_norm_2", add_norm, layers),
        ("gate_ffn1_gemm", gemm(2 * ffn, hidden), layers),
        ("act_gate", elementwise(2 * ffn, ffn), layers),
        ("ffn2_gemm", gemm(hidden, ffn), layers),
        ("ar_2", all_reduce, all_reduces),
        # Only each sequence's last token is sampled, and the output head is never quantised.
        ("logits_gemm", Gemm(quant="bfloat16", m=settings.batch, n=_shard(model.vocabulary, tp), k=hidden), 1),
        ("p2p", P2P(tokens=tokens, hidden=hidden), settings.pp - 1),
    ]
    return [OperatorEntry(f"{phase}_{name}", operator, count) for name, operator, count in steps if count]


def _attention(model: ModelConfig, settings: StepSettings, precision: Precision, phase: Phase) -> Operator:
    shape = {
        "batch": settings.batch,
        "heads": model.heads // settings.tp,
        "kv_heads": _shard(model.kv_heads, settings.tp),
        "head_dim": model.head_dim,
        # A window that the context does not fill changes nothing, and few window sizes are measured.
        "window": model.window if model.window < settings.isl else 0,
        "kv_quant": precision.kv_cache,
    }
    if phase == "context":
        return ContextAttention.model_validate(shape | {"seq": settings.isl, "fmha_quant": precision.fmha})
    return GenerationAttention.model_validate(shape | {"seq": settings.isl + 1})


def _shard(size: int, tp: int) -> int:
    """The largest rank's part, since the step waits for it."""
    return -(-size // tp)


def _precision(model: ModelConfig, settings: StepSettings) -> Precision:
    gemm = settings.quant or model.checkpoint_quant()
    is_narrow = GEMM_QUANTS[gemm].compute_type in ("fp8", "fp4")
    kv_cache = settings.kv_quant or ("fp8" if is_narrow else "bfloat16")
    return Precision(gemm, kv_cache, settings.fmha_quant or ("fp8" if is_narrow and kv_cache == "fp8" else "bfloat16"))


def _check_split(model: ModelConfig, settings: StepSettings) -> None:
    if model.heads % settings.tp:
        cause = f"tp {settings.tp} does not divide the model's {model.heads} attention heads"
        raise model.written.error("num_attention_heads", cause)
    if settings.pp > model.layers:
        cause = f"pp {settings.pp} is more stages than the model's {model.layers} layers"
        raise model.written.error("num_hidden_layers", cause)
    for key, ways in (("moe_tp", settings.moe_tp), ("moe_ep", settings.moe_ep)):
        if ways > 1:
            raise InputError(Problem(model.written.file, 0, key, f"{model.name} is dense: it has no experts to split"))


def _warnings(
    system: System, model: ModelConfig, settings: StepSettings, prefill: list[OperatorEntry]
) -> tuple[str, ...]:
    weight_bytes = sum(
        entry.count * entry.operator.n * entry.operator.k * GEMM_QUANTS[entry.operator.quant].element_bytes
        for entry in prefill
        if isinstance(entry.operator, Gemm)
    )
    weight_bytes += ACTIVATION_BYTES * _shard(model.vocabulary, settings.tp) * model.hidden
    each_bytes, capacity_bytes = weight_bytes / settings.pp, system.gpu.mem_capacity
    if not capacity_bytes or each_bytes <= capacity_bytes:
        return ()
    needed, held = format_bytes(each_bytes), format_bytes(capacity_bytes)
    return (f"the weights alone take {needed} on each GPU, which holds {held}; raise tp or pp",)
