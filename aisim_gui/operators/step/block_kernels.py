"""The operators that one GPU runs for one block of a model, in a step with a given load."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from aisim_gui.operators.step.load import Chunk, StepLoad, as_one_batch
from aisim_gui.operators.step.plan import Plan
from aisim_gui.spec.models.blocks import Attention, Block, Experts, Ffn, LatentAttention, Projection, Recurrent
from aisim_gui.spec.models.modes import routed_mode
from aisim_gui.spec.operators import (
    ACTIVATION_BYTES,
    AttentionBlock,
    ContextAttention,
    ContextConv,
    ContextDsaBlock,
    ContextMlaBlock,
    ContextScan,
    CustomAllReduce,
    Elementwise,
    Gemm,
    GenerationAttention,
    GenerationConv,
    GenerationDsaBlock,
    GenerationMlaBlock,
    GenerationScan,
    Moe,
    MoeCombine,
    MoeDispatch,
    Nccl,
    Operator,
)
from aisim_gui.spec.parallelism import Group, shard
from aisim_gui.spec.quant import DISPATCH_QUANTS, MOE_QUANTS, DispatchQuant, GemmQuant, MoeQuant

# The GEMMs whose input comes from an attention or activation kernel. With static scales, that kernel writes fp8.
_AFTER_A_KERNEL = ("proj_gemm", "ffn2_gemm", "shared_ffn2_gemm")
# A norm over all heads sums two float32 values for each token, which is as large as four 16-bit elements.
_NORM_ELEMENTS = 4


@dataclass(frozen=True, slots=True)
class Kernel:
    """An operator in a block. `mode` tells it from operators of the same name in other quant modes."""

    name: str
    operator: Operator
    mode: str = ""
    group: Group | None = None
    beside_experts: bool = False


Kernels = Iterator[Kernel]


class BlockKernels:
    """Lists the kernels of blocks, in the order in which they run."""

    def __init__(self, plan: Plan, load: StepLoad) -> None:
        self._plan, self._load, self._tokens = plan, load, load.tokens
        self._hidden, self._tp = plan.model.hidden, plan.split.tp
        self._prompts = as_one_batch(load.chunks)
        self._prefill, self._decode = ("prefill_", "decode_") if load.phase == "mixed" else ("", "")

    def of(self, block: Block) -> Kernels:
        if isinstance(block, Experts):
            yield from self._experts(block)
        elif isinstance(block, Ffn):
            yield from self._ffn(block, block.projections(self._hidden, self._tp), self._tokens)
            yield from self.all_reduce("ar_2")
        else:
            if isinstance(block, Attention):
                yield from self._attention(block)
            else:
                yield from self._recurrent(block) if isinstance(block, Recurrent) else self._latent_attention(block)
            yield from self.all_reduce("ar_1")

    def all_reduce(self, name: str, width: int = 0) -> Kernels:
        if self._tp > 1:
            elements = self._tokens * (width or self._hidden)
            yield Kernel(name, CustomAllReduce(gpus=self._tp, elements=elements), group="tp")

    def elementwise(self, name: str, dim_in: int, dim_out: int) -> Kernel:
        return Kernel(name, Elementwise(tokens=self._tokens, dim_in=dim_in, dim_out=dim_out))

    def _attention(self, block: Attention) -> Kernels:
        heads, kv_heads = block.heads // self._tp, shard(block.kv_heads, self._tp)
        projections, precision = block.projections(self._hidden, self._tp), self._plan.precision
        qk_width, output_width = (heads + kv_heads) * block.head_dim, projections["proj_gemm"].k
        yield from self._gemms(block, "qkv_gemm", projections, self._tokens)
        if block.qk_norm != "none":
            yield self.elementwise("qk_norm", qk_width, qk_width)
        if block.qk_norm == "per_layer":
            yield from self.all_reduce("qk_norm_ar", _NORM_ELEMENTS)
        # In decode, TensorRT-LLM's attention kernel applies RoPE and writes the KV cache itself.
        if self._prompts or self._plan.backend != "trtllm":
            width = qk_width + kv_heads * (block.value_dim or block.head_dim)
            yield self.elementwise("rope_kv_write", width, width)
        shape: dict[str, Any] = {"heads": heads, "kv_heads": kv_heads, "head_dim": block.head_dim}
        shape["kv_quant"] = precision.kv_cache
        # Ignore a window that the context does not fill: it changes nothing, and few window sizes are measured.
        if chunk := as_one_batch(_within(self._load.chunks, block.window)) if block.chunked else self._prompts:
            window = block.window * (not block.chunked and block.window < chunk.prefix + chunk.tokens)
            kernel = ContextAttention(**shape, **_prefill_shape(chunk), window=window, fmha_quant=precision.fmha)
            yield Kernel(f"{self._prefill}{'window_' * bool(window)}attention", kernel)
        if self._load.decodes:
            window = block.window * (block.window < self._load.context - 1)
            decode = GenerationAttention(**shape, batch=self._load.decodes, seq=self._load.context, window=window)
            yield Kernel(f"{self._decode}{'window_' * bool(window)}attention", decode)
        if block.output_gate:
            yield self.elementwise("output_gate", 2 * output_width, output_width)
        yield from self._gemms(block, "proj_gemm", projections, self._tokens)

    def _latent_attention(self, block: LatentAttention) -> Kernels:
        projections, stem = block.projections(self._hidden, self._tp), "dsa_" if block.topk else "mla_"
        if block.output_gate:
            yield from self._gemms(block, "gate_gemm", projections, self._tokens, stem)
            width = projections["proj_gemm"].k
            yield self.elementwise(f"{stem}output_gate", 2 * width, width)
        mode = block.mode_of("kv_b_proj")
        wholes = dict(self._attention_blocks(block, mode))
        if all(block.mode_of(matrix) == mode for matrix in block.matrices if matrix != "g_proj"):
            for position, (label, whole) in enumerate(wholes.items()):
                # In a mixed step, the decodes pass through the prompts' projections, so the weights are read once.
                yield from (
                    _core(whole, label + stem, mode) if position else [Kernel(f"{label}{stem}block", whole, mode)]
                )
            return
        # A block is measured in a single quant mode, so a layer that mixes modes is priced kernel by kernel.
        for name in projections:
            if name not in ("gate_gemm", "kv_up_gemm", "proj_gemm"):
                yield from self._gemms(block, name, projections, self._tokens, stem)
        for label, whole in wholes.items():
            yield from _core(whole, label + stem, mode)
        yield from self._gemms(block, "proj_gemm", projections, self._tokens, stem)

    def _attention_blocks(self, block: LatentAttention, mode: GemmQuant) -> Iterator[tuple[str, AttentionBlock]]:
        precision, load = self._plan.precision, self._load
        shape: dict[str, Any] = {"heads": block.heads // self._tp, "hidden": self._hidden, "q_rank": block.q_rank}
        shape |= {"quant": mode, "kv_quant": precision.kv_cache}
        if block.topk:
            shape |= block.model_dump(include={"key_dim", "value_dim", "index_heads", "index_dim", "topk"})
        if self._prompts:
            own = shape | _prefill_shape(self._prompts)
            yield (
                self._prefill,
                ContextDsaBlock(**own) if block.topk else ContextMlaBlock(**own, fmha_quant=precision.fmha),
            )
        if load.decodes:
            kind = GenerationDsaBlock if block.topk else GenerationMlaBlock
            yield self._decode, kind(**shape, batch=load.decodes, seq=load.context)

    def _recurrent(self, block: Recurrent) -> Kernels:
        projections, heads = block.projections(self._hidden, self._tp), block.heads // self._tp
        *inputs, output = projections
        for name in inputs:
            yield from self._gemms(block, name, projections, self._tokens, f"{block.rule}_")
        conv: dict[str, Any] = {"channels": block.channels(self._tp), "width": block.conv_width}
        scan = block.model_dump(include={"rule", "key_dim", "value_dim", "state"})
        scan |= {"heads": heads, "heads_per_key": min(heads, block.heads // block.key_heads)}
        if chunk := self._prompts:
            yield Kernel(f"{self._prefill}{block.rule}_conv", ContextConv(**conv, batch=chunk.count, seq=chunk.tokens))
            yield Kernel(f"{self._prefill}{block.rule}_scan", ContextScan(**scan, batch=chunk.count, seq=chunk.tokens))
        if batch := self._load.decodes:
            yield Kernel(f"{self._decode}{block.rule}_conv", GenerationConv(**conv, batch=batch))
            yield Kernel(f"{self._decode}{block.rule}_scan", GenerationScan(**scan, batch=batch))
        yield self.elementwise(f"{block.rule}_gate_norm", 2 * projections[output].k, projections[output].k)
        yield from self._gemms(block, output, projections, self._tokens, f"{block.rule}_")

    def _ffn(self, block: Ffn | Experts, projections: dict[str, Projection], tokens: int) -> Kernels:
        first, second, *_ = projections
        yield from self._gemms(block, first, projections, tokens)
        dim_in, dim_out = sum(projections[first].widths.values()), projections[second].k
        name = "shared_act_gate" if isinstance(block, Experts) else "act_gate"
        yield Kernel(name, Elementwise(tokens=tokens, dim_in=dim_in, dim_out=dim_out))
        yield from self._gemms(block, second, projections, tokens)

    def _experts(self, block: Experts) -> Kernels:
        split, mode = self._plan.split, routed_mode(block)
        # If each GPU routes its own tokens, it gets complete results back, and the experts need no all-reduce.
        routes_own_tokens = split.dp > 1 or self._plan.moe_comm == "alltoall"
        # The tensor-parallel GPUs split either the tokens or the width of the shared expert.
        token_ways, width_ways = (split.tp, 1) if routes_own_tokens else (1, split.tp)
        tokens, projections = shard(self._tokens, token_ways), block.projections(self._hidden, width_ways)
        if block.shared_width:
            yield from (replace(kernel, beside_experts=True) for kernel in self._ffn(block, projections, tokens))
        yield Kernel("router_gemm", Gemm(m=tokens, n=block.count, k=self._hidden))
        if block.latent:
            yield from self._gemms(block, "latent_down_gemm", projections, tokens)
        moe = Moe(
            tokens=self._tokens * split.dp,
            hidden=block.latent or self._hidden,
            inter=block.width,
            experts=block.count,
            topk=block.topk,
            moe_tp=split.moe_tp,
            moe_ep=split.moe_ep,
            quant=mode,
            distribution=block.distribution,
            gated=block.gated,
        )
        if routes_own_tokens:
            is_exchange = self._plan.moe_comm == "alltoall"
            dispatch, combine = self._exchange(moe, tokens) if is_exchange else self._collectives(moe)
            yield Kernel("moe_dispatch", dispatch, mode, "moe")
            yield Kernel("moe", moe, mode)
            yield Kernel("moe_combine", combine, mode, "moe")
        else:
            yield Kernel("moe", moe, mode)
        if block.latent:
            yield from self._gemms(block, "latent_up_gemm", projections, tokens)
        if not routes_own_tokens:
            yield from self.all_reduce("ar_2")
        elif split.tp > 1:
            gather = Nccl(collective="all_gather", gpus=split.tp, elements=self._tokens * self._hidden)
            yield Kernel("moe_tp_gather", gather, group="tp")

    def _exchange(self, moe: Moe, tokens: int) -> tuple[Operator, Operator]:
        is_prefill = bool(self._prompts)
        shape = moe.model_dump(include={"hidden", "experts", "topk", "moe_ep"})
        shape |= {"tokens": tokens, "kernel": "deepep_ht" if is_prefill else "deepep_ll"}
        # TensorRT-LLM's high-throughput kernel has no fp8 form.
        taken = _token_format(moe.quant)
        dtype = "bfloat16" if is_prefill and taken == "fp8" and self._plan.backend != "sglang" else taken
        return MoeDispatch(**shape, dtype=dtype), MoeCombine(**shape)

    def _collectives(self, moe: Moe) -> tuple[Operator, Operator]:
        gpus, elements = self._plan.split.stage_gpus, moe.tokens * moe.hidden
        sent = DISPATCH_QUANTS[_token_format(moe.quant) if self._plan.gathers_quantised else "bfloat16"]
        gathered = max(1, round(elements * sent.element_bytes / ACTIVATION_BYTES))
        return (
            Nccl(collective="all_gather", gpus=gpus, elements=gathered),
            Nccl(collective="reduce_scatter", gpus=gpus, elements=elements),
        )

    def _gemms(self, block: Block, name: str, projections: dict[str, Projection], m: int, stem: str = "") -> Kernels:
        """Fuse the matrices of a projection into one GEMM for each of their quant modes."""
        fused: dict[GemmQuant, int] = {}
        for matrix, n in projections[name].widths.items():
            fused[block.mode_of(matrix)] = fused.get(block.mode_of(matrix), 0) + n
        for mode, n in fused.items():
            has_fp8_input = mode == "fp8_static" and not stem and name in _AFTER_A_KERNEL
            gemm = Gemm(quant=mode, m=m, n=n, k=projections[name].k, low_precision_input=has_fp8_input)
            yield Kernel(stem + name, gemm, mode)


def _core(block: AttentionBlock, stem: str, mode: GemmQuant) -> Kernels:
    """List a block's kernels, without the projections that prompts and decodes share."""
    for name, part in block.parts().items():
        if name == "kv_up_gemm" or not isinstance(part, Gemm):
            yield Kernel(stem + name, part, mode)


def _prefill_shape(chunk: Chunk) -> dict[str, Any]:
    return {"batch": chunk.count, "seq": chunk.tokens, "prefix": chunk.prefix}


def _within(chunks: tuple[Chunk, ...], span: int) -> list[Chunk]:
    """Cut pieces of prompts at every multiple of `span` tokens, for attention that never looks past such a cut."""
    pieces = []
    for chunk in chunks:
        first = min(chunk.tokens, span - chunk.prefix % span)
        whole, last = divmod(chunk.tokens - first, span)
        pieces += [Chunk(first, chunk.prefix % span, chunk.count), Chunk(span, 0, whole * chunk.count)]
        pieces.append(Chunk(last, 0, chunk.count))
    return pieces


def _token_format(mode: MoeQuant) -> DispatchQuant:
    """Return the number format of the tokens that experts in this quant mode take as input."""
    compute_type = MOE_QUANTS[mode].compute_type
    return "nvfp4" if compute_type == "fp4" else "fp8" if compute_type == "fp8" else "bfloat16"
