"""The operators of one prefill step or of the first decode step, as one GPU of each pipeline stage runs them."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import ValidationError

from aisim_gui.operators.step.load import StepLoad, StepPhase
from aisim_gui.operators.step.plan import Plan, StepPlan, shard
from aisim_gui.operators.step.weight_modes import LATENT_ATTENTION
from aisim_gui.spec.core.errors import InputError, Problem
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
from aisim_gui.spec.operators.latent import CACHED_DIM
from aisim_gui.spec.parallelism import Group, OperatorRole, Run
from aisim_gui.spec.quant import DISPATCH_QUANTS, MOE_QUANTS, DispatchQuant, GemmQuant, MoeQuant

Runs = tuple[Run, ...]
Entries = Iterator[OperatorEntry]
KeyT = TypeVar("KeyT", bound=Hashable)

# The checkpoint's module for each GEMM of latent attention. The first GEMM is missing because it fuses two modules.
_LATENT_MODULES = {"q_up_gemm": "q_b_proj", "kv_up_gemm": "kv_b_proj", "proj_gemm": "o_proj"}


def step_operators(plan: StepPlan, phase: StepPhase) -> list[OperatorEntry]:
    return load_operators(plan, StepLoad.of(plan.settings, phase))


def load_operators(plan: Plan, load: StepLoad) -> list[OperatorEntry]:
    """List each operator of a step once, with all its runs. Within a layer, operators run in the listed order."""
    try:
        return [entry for entry in _StepBuilder(plan, load).entries() if entry.count]
    except ValidationError:
        cause = "an operator of this step is larger than aisim can price; lower the batch or the length"
        raise InputError(Problem(plan.model.written.file, 0, "", cause)) from None


def run_order(placements: Sequence[OperatorRole]) -> list[tuple[int, Run]]:
    """List every run of a step's operators in execution order, as (the operator's index, the run)."""
    first_in_layers = next((index for index, placement in enumerate(placements) if placement.layers), 0)

    def sort_key(item: tuple[int, Run]) -> tuple[int, float, int]:
        index, run = item
        outside = -1 if index < first_in_layers else float("inf")
        return run.stage, outside if run.layer is None else run.layer, index

    return sorted(((index, run) for index, placement in enumerate(placements) for run in placement.runs), key=sort_key)


def _grouped(runs: Runs, key_of_layer: Callable[[int], KeyT]) -> dict[KeyT, Runs]:
    groups: dict[KeyT, list[Run]] = {}
    for run in runs:
        assert run.layer is not None
        groups.setdefault(key_of_layer(run.layer), []).append(run)
    return {key: tuple(own) for key, own in groups.items()}


def _token_format(mode: MoeQuant) -> DispatchQuant:
    """Return the number format of the tokens that experts in this quant mode take as input."""
    compute_type = MOE_QUANTS[mode].compute_type
    return "nvfp4" if compute_type == "fp4" else "fp8" if compute_type == "fp8" else "bfloat16"


class _StepBuilder:
    """A builder of the operator entries for one phase of a step."""

    def __init__(self, plan: Plan, load: StepLoad) -> None:
        self._plan, self._load, self._phase = plan, load, load.phase
        self._model, self._split, self._precision = plan.model, plan.split, plan.precision
        self._tokens = load.tokens
        layers = plan.model.layers
        self._every_layer = tuple(Run(plan.split.stage_of(layer, layers), layer) for layer in range(layers))

    def entries(self) -> Entries:
        model, split, tokens, every_layer = self._model, self._split, self._tokens, self._every_layer
        # It reads the residual and the branch's output, and writes the new residual and its norm.
        add_norm = Elementwise(tokens=tokens, dim_in=2 * model.hidden, dim_out=2 * model.hidden)
        expert_layers, dense_layers = self._partition_layers(model.experts.layers if model.experts else ())
        # If each GPU routes its own tokens, it gets complete results back, and the experts need no all-reduce.
        routes_own_tokens = split.dp > 1 or self._plan.moe_comm == "alltoall"

        yield self._entry("embedding", Embedding(tokens=tokens, hidden=model.hidden), (Run(0),))
        if self._plan.shards_embedding:
            yield from self._all_reduce("embedding_ar", (Run(0),))
        yield self._entry("add_norm_1", add_norm, every_layer)
        if model.q_rank:
            for label, shape in self._attention_shapes():
                yield from self._latent_attention(label, shape)
        else:
            yield from self._attention()
        yield from self._all_reduce("ar_1", every_layer)
        yield self._entry("add_norm_2", add_norm, every_layer)
        yield from self._ffn(tokens, shard(model.ffn, split.tp), dense_layers)
        if model.experts:
            yield from self._experts(model.experts, expert_layers, routes_own_tokens)
        yield from self._all_reduce("ar_2", dense_layers if routes_own_tokens else every_layer)
        # Only each sequence's last token is sampled.
        vocabulary = shard(model.vocabulary, split.tp)
        logits = Gemm(quant=self._plan.weights.output_head, m=self._load.sequences, n=vocabulary, k=model.hidden)
        yield self._entry("logits_gemm", logits, (Run(split.pp - 1),))
        tiers = self._plan.hop_tiers
        for tier in dict.fromkeys(tiers):
            senders = tuple(Run(stage) for stage, own in enumerate(tiers) if own == tier)
            name = "p2p" if tier == tiers[0] else f"p2p_{tier}"
            yield self._entry(name, P2P(tokens=tokens, hidden=model.hidden, link=tier), senders, "pp")

    def _attention(self) -> Entries:
        model, tokens, every_layer = self._model, self._tokens, self._every_layer
        heads, kv_heads = model.heads // self._split.tp, shard(model.kv_heads, self._split.tp)
        qk_width, qkv_width = (heads + kv_heads) * model.head_dim, (heads + 2 * kv_heads) * model.head_dim
        heads_of = {"self_attn.q_proj": heads, "self_attn.k_proj": kv_heads, "self_attn.v_proj": kv_heads}
        widths = {module: count * model.head_dim for module, count in heads_of.items()}
        yield from self._gemms("qkv_gemm", tokens, widths, model.hidden, every_layer)
        if model.qk_norm:
            yield self._entry("qk_norm", Elementwise(tokens=tokens, dim_in=qk_width, dim_out=qk_width), every_layer)
        # In decode, the attention kernel applies RoPE and writes the KV cache itself.
        if self._load.chunks:
            rotation = Elementwise(tokens=tokens, dim_in=qkv_width, dim_out=qkv_width)
            yield self._entry("rope_kv_write", rotation, every_layer)
        for label, shape in self._attention_shapes():
            # Ignore a window that the context does not fill: it changes nothing, and few window sizes are measured.
            length = shape["seq"] + shape.get("prefix", -1)
            windowed, whole = self._partition_layers(model.window_layers if model.window < length else ())
            kernel = ContextAttention if "prefix" in shape else GenerationAttention
            shape |= {"kv_heads": kv_heads, "head_dim": model.head_dim}
            yield self._entry(f"{label}attention", kernel.model_validate(shape), whole)
            window_name = label + ("window_attention" if whole else "attention")
            yield self._entry(window_name, kernel.model_validate(shape | {"window": model.window}), windowed)
        widths, k = {"self_attn.o_proj": model.hidden}, heads * model.head_dim
        yield from self._gemms("proj_gemm", tokens, widths, k, every_layer, follows_a_kernel=True)

    def _latent_attention(self, label: str, shape: dict[str, Any]) -> Entries:
        modes, model = self._plan.weights.gemms, self._model
        kind = ContextMlaBlock if "prefix" in shape else GenerationMlaBlock
        shape = shape | {"hidden": model.hidden, "q_rank": model.q_rank}
        by_modes = _grouped(
            self._every_layer, lambda layer: frozenset(modes[layer, f"self_attn.{name}"] for name in LATENT_ATTENTION)
        )
        blocks = [
            (min(own), kind.model_validate(shape | {"quant": min(own)}), runs)
            for own, runs in by_modes.items()
            if len(own) == 1
        ]
        yield from self._variants(f"{label}mla_block", blocks)
        # A block is measured in a single quant mode, so a layer that mixes modes is priced kernel by kernel.
        mixed, _ = self._partition_layers(
            sorted(run.layer or 0 for own, runs in by_modes.items() if len(own) > 1 for run in runs)
        )
        by_cache_mode = _grouped(mixed, lambda layer: modes[layer, "self_attn.kv_b_proj"])
        parts = {mode: kind.model_validate(shape | {"quant": mode}).parts() for mode in by_cache_mode}
        for name, part in next(iter(parts.values()), {}).items():
            if not isinstance(part, Gemm):
                kernels = [(mode, parts[mode][name], runs) for mode, runs in by_cache_mode.items()]
                yield from self._variants(f"{label}mla_{name}", kernels)
                continue
            if name in _LATENT_MODULES:
                widths = {f"self_attn.{_LATENT_MODULES[name]}": part.n}
            else:
                widths = {"self_attn.q_a_proj": part.n - CACHED_DIM, "self_attn.kv_a_proj_with_mqa": CACHED_DIM}
            yield from self._gemms(f"{label}mla_{name}", part.m, widths, part.k, mixed)

    def _attention_shapes(self) -> Iterator[tuple[str, dict[str, Any]]]:
        load, precision, is_mixed = self._load, self._precision, self._phase == "mixed"
        shape = {"heads": self._model.heads // self._split.tp, "kv_quant": precision.kv_cache}
        if chunk := load.prompts:
            own = {"batch": chunk.count, "seq": chunk.tokens, "prefix": chunk.prefix, "fmha_quant": precision.fmha}
            yield "prefill_" * is_mixed, shape | own
        if load.decodes:
            yield "decode_" * is_mixed, shape | {"batch": load.decodes, "seq": load.context}

    def _ffn(self, tokens: int, width: int, runs: Runs, shared: bool = False) -> Entries:
        hidden, module, prefix = self._model.hidden, "mlp.shared_experts" if shared else "mlp", "shared_" * shared
        widths = {f"{module}.gate_proj": width, f"{module}.up_proj": width}
        name = "shared_gate_up_gemm" if shared else "gate_ffn1_gemm"
        yield from self._gemms(name, tokens, widths, hidden, runs, beside_experts=shared)
        activation = Elementwise(tokens=tokens, dim_in=2 * width, dim_out=width)
        yield self._entry(f"{prefix}act_gate", activation, runs, beside_experts=shared)
        widths = {f"{module}.down_proj": hidden}
        yield from self._gemms(
            f"{prefix}ffn2_gemm", tokens, widths, width, runs, follows_a_kernel=True, beside_experts=shared
        )

    def _experts(self, experts: Experts, runs: Runs, routes_own_tokens: bool) -> Entries:
        split, hidden = self._split, self._model.hidden
        # The tensor-parallel GPUs split either the tokens or the width of the shared experts.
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
            # DeepSeek trains its router to balance the load.
            distribution="power_law_1.01" if self._model.q_rank else "power_law_1.2",
        )
        by_mode = _grouped(runs, self._plan.weights.experts.__getitem__)
        kernels = [(mode, moe.model_copy(update={"quant": mode}), own) for mode, own in by_mode.items()]
        if not routes_own_tokens:
            yield from self._variants("moe", kernels)
            return
        dispatches, combines = [], []
        for mode, kernel, own in kernels:
            is_exchange = self._plan.moe_comm == "alltoall"
            dispatch, combine = self._exchange(kernel, tokens) if is_exchange else self._collectives(kernel)
            dispatches.append((mode, dispatch, own))
            combines.append((mode, combine, own))
        yield from self._variants("moe_dispatch", dispatches, "moe")
        yield from self._variants("moe", kernels)
        yield from self._variants("moe_combine", combines, "moe")
        if split.tp > 1:
            gather = Nccl(collective="all_gather", gpus=split.tp, elements=self._tokens * hidden)
            yield self._entry("moe_tp_gather", gather, runs, "tp")

    def _exchange(self, moe: Moe, tokens: int) -> tuple[Operator, Operator]:
        is_prefill = bool(self._load.chunks)
        shape = moe.model_dump(include={"hidden", "experts", "topk", "moe_ep"})
        shape |= {"tokens": tokens, "kernel": "deepep_ht" if is_prefill else "deepep_ll"}
        # TensorRT-LLM's high-throughput kernel has no fp8 form.
        taken = _token_format(moe.quant)
        dtype = "bfloat16" if is_prefill and taken == "fp8" else taken
        return MoeDispatch(**shape, dtype=dtype), MoeCombine(**shape)

    def _collectives(self, moe: Moe) -> tuple[Operator, Operator]:
        gpus, elements = self._split.stage_gpus, moe.tokens * moe.hidden
        sent = DISPATCH_QUANTS[_token_format(moe.quant) if self._plan.gathers_quantised else "bfloat16"]
        gathered = max(1, round(elements * sent.element_bytes / ACTIVATION_BYTES))
        return (
            Nccl(collective="all_gather", gpus=gpus, elements=gathered),
            Nccl(collective="reduce_scatter", gpus=gpus, elements=elements),
        )

    def _all_reduce(self, name: str, runs: Runs) -> Entries:
        if self._split.tp > 1:
            all_reduce = CustomAllReduce(gpus=self._split.tp, elements=self._tokens * self._model.hidden)
            yield self._entry(name, all_reduce, runs, "tp")

    def _gemms(
        self,
        name: str,
        m: int,
        widths: Mapping[str, int],
        k: int,
        runs: Runs,
        follows_a_kernel: bool = False,
        beside_experts: bool = False,
    ) -> Entries:
        """Fuse the modules in `widths`, which share their input, into one GEMM for each of their quant modes."""
        modes, gemms = self._plan.weights.gemms, []
        for own_modes, own in _grouped(runs, lambda layer: tuple(modes[layer, each] for each in widths)).items():
            fused: dict[GemmQuant, int] = {}
            for mode, n in zip(own_modes, widths.values(), strict=True):
                fused[mode] = fused.get(mode, 0) + n
            for mode, n in fused.items():
                # With static scales, the preceding attention or activation kernel writes fp8 directly.
                gemm = Gemm(quant=mode, m=m, n=n, k=k, low_precision_input=follows_a_kernel and mode == "fp8_static")
                gemms.append((mode, gemm, own))
        return self._variants(name, gemms, beside_experts=beside_experts)

    def _variants(
        self,
        name: str,
        forms: Sequence[tuple[str, Operator, Runs]],
        group: Group | None = None,
        beside_experts: bool = False,
    ) -> Entries:
        """List an operator once for each form that its quant modes give it.

        The most common form gets the plain name. The others get their mode as a suffix.
        """
        merged: dict[Operator, tuple[str, list[Run]]] = {}
        for mode, operator, runs in forms:
            merged.setdefault(operator, (mode, []))[1].extend(runs)
        names: list[str] = []
        for operator, (mode, own) in sorted(merged.items(), key=lambda item: -len(item[1][1])):
            suffixed = f"{name}_{mode}"
            names.append(name if not names else f"{suffixed}_{len(names)}" if suffixed in names else suffixed)
            in_order = tuple(sorted(own, key=lambda run: run.layer or 0))
            yield self._entry(names[-1], operator, in_order, group, beside_experts)

    def _partition_layers(self, layers: Sequence[int]) -> tuple[Runs, Runs]:
        """Return the runs in these layers, and the runs in all other layers."""
        chosen = set(layers)
        others = tuple(run for run in self._every_layer if run.layer not in chosen)
        return tuple(self._every_layer[layer] for layer in layers), others

    def _entry(
        self, name: str, operator: Operator, runs: Runs, group: Group | None = None, beside_experts: bool = False
    ) -> OperatorEntry:
        placement = OperatorRole(runs, group, beside_experts)
        return OperatorEntry(f"{self._phase}_{name}", operator, len(runs), placement=placement)
