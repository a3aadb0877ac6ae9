"""The operators of one prefill step, or of the first decode step, as one GPU of each stage runs them."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import ValidationError

from aisim_gui.operators.step_plan import StepPlan, shard
from aisim_gui.spec.errors import InputError, Problem
from aisim_gui.spec.model_config import Experts
from aisim_gui.spec.operators import (
    ACTIVATION_BYTES,
    P2P,
    ContextAttention,
    ContextMlaBlock,
    CustomAllReduce,
    Elementwise,
    Embedding,
    Gemm,
    GenerationAttention,
    GenerationMlaBlock,
    Moe,
    MoeCombine,
    MoeDispatch,
    Nccl,
    Operator,
    OperatorEntry,
)
from aisim_gui.spec.parallelism import Group, Placement, Run
from aisim_gui.spec.quant import DISPATCH_QUANTS, MOE_QUANTS, DispatchQuant

Phase = Literal["context", "generation"]
Runs = tuple[Run, ...]
Entries = Iterator[OperatorEntry]


def step_operators(plan: StepPlan, phase: Phase) -> list[OperatorEntry]:
    """Each operator once, with all its runs. Within a layer they run in this order."""
    try:
        return [entry for entry in _Graph(plan, phase).entries() if entry.count]
    except ValidationError:
        cause = "the model's widths times the step's tokens are past the limit of an operator's size"
        raise InputError(Problem(plan.model.written.file, 0, "", cause)) from None


def run_order(placements: Sequence[Placement]) -> list[tuple[int, Run]]:
    """Every run of a step's operators, from first to last, with the operator's position among them."""
    first_in_layers = next((index for index, placement in enumerate(placements) if placement.layers), 0)

    def moment(item: tuple[int, Run]) -> tuple[int, float, int]:
        index, run = item
        outside = -1 if index < first_in_layers else float("inf")
        return run.stage, outside if run.layer is None else run.layer, index

    return sorted(((index, run) for index, placement in enumerate(placements) for run in placement.runs), key=moment)


class _Graph:
    def __init__(self, plan: StepPlan, phase: Phase) -> None:
        self._plan, self._phase = plan, phase
        self._model, self._split, self._precision = plan.model, plan.split, plan.precision
        self._new_tokens = plan.settings.isl - plan.settings.prefix if phase == "context" else 1
        self._tokens = plan.settings.batch * self._new_tokens
        layers = plan.model.layers
        self._every_layer = tuple(Run(plan.split.stage_of(layer, layers), layer) for layer in range(layers))

    def entries(self) -> Entries:
        model, split, tokens, every_layer = self._model, self._split, self._tokens, self._every_layer
        # The residual and the branch go in; the new residual and its norm come out.
        add_norm = Elementwise(tokens=tokens, dim_in=2 * model.hidden, dim_out=2 * model.hidden)
        expert_layers, dense_layers = self._these_and_others(model.experts.layers if model.experts else ())
        # Where each GPU routes its own tokens, they come back whole and need no sum.
        routes_own_tokens = split.dp > 1 or self._plan.moe_comm == "alltoall"

        yield self._entry("embedding", Embedding(tokens=tokens, hidden=model.hidden), (Run(0),))
        if self._plan.shards_embedding:
            yield from self._all_reduce("embedding_ar", (Run(0),))
        yield self._entry("add_norm_1", add_norm, every_layer)
        yield from self._latent_attention() if model.q_rank else self._attention()
        yield from self._all_reduce("ar_1", every_layer)
        yield self._entry("add_norm_2", add_norm, every_layer)
        yield from self._ffn(tokens, shard(model.ffn, split.tp), dense_layers)
        if model.experts:
            yield from self._experts(model.experts, expert_layers, routes_own_tokens)
        yield from self._all_reduce("ar_2", dense_layers if routes_own_tokens else every_layer)
        # Only each sequence's last token is sampled, and the output head is never quantised.
        logits = Gemm(m=self._plan.settings.batch, n=shard(model.vocabulary, split.tp), k=model.hidden)
        yield self._entry("logits_gemm", logits, (Run(split.pp - 1),))
        senders = tuple(Run(stage) for stage in range(split.pp - 1))
        yield self._entry("p2p", P2P(tokens=tokens, hidden=model.hidden), senders, "pp")

    def _attention(self) -> Entries:
        model, tokens, every_layer = self._model, self._tokens, self._every_layer
        heads, kv_heads = model.heads // self._split.tp, shard(model.kv_heads, self._split.tp)
        qk_width, qkv_width = (heads + kv_heads) * model.head_dim, (heads + 2 * kv_heads) * model.head_dim
        yield self._entry("qkv_gemm", self._gemm(tokens, qkv_width, model.hidden), every_layer)
        if model.qk_norm:
            yield self._entry("qk_norm", Elementwise(tokens=tokens, dim_in=qk_width, dim_out=qk_width), every_layer)
        # The decode kernel rotates and stores its one token itself.
        if self._phase == "context":
            rotation = Elementwise(tokens=tokens, dim_in=qkv_width, dim_out=qkv_width)
            yield self._entry("rope_kv_write", rotation, every_layer)
        # A window that the context does not fill changes nothing, and few window sizes are measured.
        windowed, whole = self._these_and_others(model.window_layers if model.window < self._plan.settings.isl else ())
        kernel = ContextAttention if self._phase == "context" else GenerationAttention
        shape = self._attention_shape() | {"kv_heads": kv_heads, "head_dim": model.head_dim}
        yield self._entry("attention", kernel.model_validate(shape), whole)
        window_name = "window_attention" if whole else "attention"
        yield self._entry(window_name, kernel.model_validate(shape | {"window": model.window}), windowed)
        projection = self._gemm(tokens, model.hidden, heads * model.head_dim, follows_a_kernel=True)
        yield self._entry("proj_gemm", projection, every_layer)

    def _latent_attention(self) -> Entries:
        block = ContextMlaBlock if self._phase == "context" else GenerationMlaBlock
        widths = {"hidden": self._model.hidden, "q_rank": self._model.q_rank, "quant": self._precision.gemm}
        yield self._entry("mla_block", block.model_validate(self._attention_shape() | widths), self._every_layer)

    def _attention_shape(self) -> dict[str, object]:
        settings, precision = self._plan.settings, self._precision
        shape = {"batch": settings.batch, "heads": self._model.heads // self._split.tp, "kv_quant": precision.kv_cache}
        if self._phase == "context":
            return shape | {"seq": self._new_tokens, "prefix": settings.prefix, "fmha_quant": precision.fmha}
        return shape | {"seq": settings.isl + 1}

    def _ffn(self, tokens: int, width: int, runs: Runs, shared: bool = False) -> Entries:
        hidden = self._model.hidden
        kernels: dict[str, Operator] = {
            "gate_up_gemm" if shared else "gate_ffn1_gemm": self._gemm(tokens, 2 * width, hidden),
            "act_gate": Elementwise(tokens=tokens, dim_in=2 * width, dim_out=width),
            "ffn2_gemm": self._gemm(tokens, hidden, width, follows_a_kernel=True),
        }
        for name, kernel in kernels.items():
            yield self._entry(f"shared_{name}" if shared else name, kernel, runs, beside_experts=shared)

    def _experts(self, experts: Experts, runs: Runs, routes_own_tokens: bool) -> Entries:
        split, hidden = self._split, self._model.hidden
        # The GPUs that share attention divide either the tokens or the shared experts' width among them.
        token_ways, width_ways = (split.tp, 1) if routes_own_tokens else (1, split.tp)
        tokens = shard(self._tokens, token_ways)
        if experts.shared:
            yield from self._ffn(tokens, shard(experts.shared * experts.ffn, width_ways), runs, shared=True)
        yield self._entry("router_gemm", Gemm(m=tokens, n=experts.count, k=hidden), runs)
        moe = Moe(
            tokens=self._tokens * split.dp,
            hidden=hidden,
            inter=experts.ffn,
            experts=experts.count,
            topk=experts.topk,
            moe_tp=split.moe_tp,
            moe_ep=split.moe_ep,
            quant=self._precision.moe,
            # DeepSeek trains its router to balance the load.
            distribution="power_law_1.01" if self._model.q_rank else "power_law_1.2",
        )
        if not routes_own_tokens:
            yield self._entry("moe", moe, runs)
            return
        there, back = self._exchange(moe, tokens) if self._plan.moe_comm == "alltoall" else self._collectives(moe)
        yield self._entry("moe_dispatch", there, runs, "moe")
        yield self._entry("moe", moe, runs)
        yield self._entry("moe_combine", back, runs, "moe")
        if split.tp > 1:
            gather = Nccl(collective="all_gather", gpus=split.tp, elements=self._tokens * hidden)
            yield self._entry("moe_tp_gather", gather, runs, "tp")

    def _exchange(self, moe: Moe, tokens: int) -> tuple[Operator, Operator]:
        is_prefill = self._phase == "context"
        shape = moe.model_dump(include={"hidden", "experts", "topk", "moe_ep"})
        shape |= {"tokens": tokens, "kernel": "deepep_ht" if is_prefill else "deepep_ll"}
        # TensorRT-LLM's high-throughput kernel has no fp8 form.
        dtype = "bfloat16" if is_prefill and self._token_format == "fp8" else self._token_format
        return MoeDispatch(**shape, dtype=dtype), MoeCombine(**shape)

    def _collectives(self, moe: Moe) -> tuple[Operator, Operator]:
        gpus, elements = self._split.stage_gpus, moe.tokens * moe.hidden
        sent = DISPATCH_QUANTS[self._token_format if self._plan.gathers_quantised else "bfloat16"]
        gathered = max(1, round(elements * sent.element_bytes / ACTIVATION_BYTES))
        return (
            Nccl(collective="all_gather", gpus=gpus, elements=gathered),
            Nccl(collective="reduce_scatter", gpus=gpus, elements=elements),
        )

    @property
    def _token_format(self) -> DispatchQuant:
        """What the experts take in."""
        compute_type = MOE_QUANTS[self._precision.moe].compute_type
        return "nvfp4" if compute_type == "fp4" else "fp8" if compute_type == "fp8" else "bfloat16"

    def _all_reduce(self, name: str, runs: Runs) -> Entries:
        if self._split.tp > 1:
            all_reduce = CustomAllReduce(gpus=self._split.tp, elements=self._tokens * self._model.hidden)
            yield self._entry(name, all_reduce, runs, "tp")

    def _gemm(self, m: int, n: int, k: int, follows_a_kernel: bool = False) -> Gemm:
        # With scales known beforehand, attention and the activation write fp8 themselves.
        quant = self._precision.gemm
        return Gemm(quant=quant, m=m, n=n, k=k, low_precision_input=follows_a_kernel and quant == "fp8_static")

    def _these_and_others(self, layers: tuple[int, ...]) -> tuple[Runs, Runs]:
        chosen = set(layers)
        others = tuple(run for run in self._every_layer if run.layer not in chosen)
        return tuple(self._every_layer[layer] for layer in layers), others

    def _entry(
        self, name: str, operator: Operator, runs: Runs, group: Group | None = None, beside_experts: bool = False
    ) -> OperatorEntry:
        placement = Placement(runs, group, beside_experts)
        return OperatorEntry(f"{self._phase}_{name}", operator, len(runs), placement=placement)
