"""The operators of one step, as one GPU of each pipeline stage runs them."""

from collections.abc import Iterable, Iterator, Sequence

from pydantic import ValidationError

from aisim_gui.operators.step.block_kernels import BlockKernels, Kernel
from aisim_gui.operators.step.load import StepLoad, StepPhase
from aisim_gui.operators.step.plan import Plan, StepPlan
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.operators import P2P, Embedding, Gemm, Operator, OperatorEntry
from aisim_gui.spec.parallelism import OperatorRole, Run, shard

Runs = tuple[Run, ...]


def step_operators(plan: StepPlan, phase: StepPhase) -> list[OperatorEntry]:
    return load_operators(plan, StepLoad.of(plan.settings, phase))


def load_operators(plan: Plan, load: StepLoad) -> list[OperatorEntry]:
    """List each operator of a step once, with all its runs. Within a layer, operators run in the listed order."""
    try:
        return list(_entries(_parts(plan, load), load.phase))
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


def _parts(plan: Plan, load: StepLoad) -> Iterator[tuple[Iterable[Kernel], Runs]]:
    """Yield each distinct part of the model, as its kernels and the places where they run."""
    model, split, kernels = plan.model, plan.split, BlockKernels(plan, load)
    yield [Kernel("embedding", Embedding(tokens=load.tokens, hidden=model.hidden))], (Run(0),)
    if plan.shards_embedding:
        yield kernels.all_reduce("embedding_ar"), (Run(0),)
    for number, half in enumerate(plan.halves, start=1):
        for residuals, runs in half.norms.items():
            # It reads the residuals and the last block's output, and writes the new residual and its norm.
            yield [kernels.elementwise(f"add_norm_{number}", (residuals + 1) * model.hidden, 2 * model.hidden)], runs
        yield from ((kernels.of(block), runs) for block, runs in half.blocks.items())
    # Only each sequence's last token is sampled.
    logits = Gemm(quant=model.head_quant, m=load.sequences, n=shard(model.vocabulary, split.tp), k=model.hidden)
    yield [Kernel("logits_gemm", logits)], (Run(split.pp - 1),)
    tiers = plan.hop_tiers
    for tier in dict.fromkeys(tiers):
        hop = P2P(tokens=load.tokens, hidden=model.hidden, link=tier)
        senders = tuple(Run(stage) for stage, own in enumerate(tiers) if own == tier)
        yield [Kernel("p2p" if tier == tiers[0] else f"p2p_{tier}", hop, group="pp")], senders


def _entries(parts: Iterable[tuple[Iterable[Kernel], Runs]], phase: str) -> Iterator[OperatorEntry]:
    """Merge the parts' equal kernels, in an order that keeps the order within each part."""
    order: list[str] = []
    forms: dict[str, dict[Operator, tuple[Kernel, Runs]]] = {}
    for kernels, runs in parts:
        position = len(order)
        for kernel in reversed(list(kernels)):
            if kernel.name in forms:
                position = order.index(kernel.name)
            else:
                order.insert(position, kernel.name)
            known = forms.setdefault(kernel.name, {})
            earlier = known.get(kernel.operator)
            known[kernel.operator] = kernel, tuple(sorted(earlier[1] + runs, key=_layer_of)) if earlier else runs
    for name in order:
        # A window is named only to tell it from the full attention of other layers.
        label = name if (plain := name.replace("window_", "")) in forms else plain
        for suffix, kernel, runs in _variants(forms[name].values()):
            placement = OperatorRole(runs, kernel.group, kernel.beside_experts)
            yield OperatorEntry(f"{phase}_{label}{suffix}", kernel.operator, len(runs), placement=placement)


def _variants(forms: Iterable[tuple[Kernel, Runs]]) -> Iterator[tuple[str, Kernel, Runs]]:
    """Give a suffix to each form of an operator but the most common: its quant mode if that differs, or a number."""
    ordered = sorted(forms, key=lambda form: (-len(form[1]), _layer_of(form[1][0]), form[0].mode == "bfloat16"))
    modes: list[str] = []
    for kernel, runs in ordered:
        modes.append(kernel.mode)
        number = modes.count(kernel.mode)
        yield f"_{kernel.mode}" * (kernel.mode != modes[0]) + f"_{number}" * (number > 1), kernel, runs


def _layer_of(run: Run) -> int:
    return run.layer or 0
