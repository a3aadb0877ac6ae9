"""The tokens a second that a model step achieves."""

from dataclasses import dataclass
from typing import Literal

from aisim_gui.operators.breakdown import Breakdown
from aisim_gui.operators.formulas import MS_PER_S
from aisim_gui.operators.step.plan import StepPlan

Phase = Literal["prefill", "decode"]
PHASES: tuple[Phase, ...] = ("prefill", "decode")


@dataclass(frozen=True, slots=True)
class Throughput:
    """The rates of a step, with one batch in flight on each replica.

    `tokens` counts the new tokens of all the replicas. `tokens_per_s_per_user` is None in prefill.
    `pipelined_tokens_per_s` is the rate with a batch in every pipeline stage, and is None without a pipeline.
    """

    tokens: int
    gpus: int
    tokens_per_s: float
    tokens_per_s_per_gpu: float
    tokens_per_s_per_user: float | None
    pipelined_tokens_per_s: float | None


def throughput_of(plan: StepPlan, phase: Phase, breakdown: Breakdown) -> Throughput:
    settings, split = plan.settings, plan.split
    tokens = split.dp * settings.batch * (settings.isl - settings.prefix if phase == "prefill" else 1)
    steps_per_s = MS_PER_S / breakdown.total.latency_ms
    return Throughput(
        tokens,
        split.gpus,
        tokens * steps_per_s,
        tokens * steps_per_s / split.gpus,
        steps_per_s if phase == "decode" else None,
        tokens * MS_PER_S / _slowest_stage_ms(breakdown, split.pp) if split.pp > 1 else None,
    )


def _slowest_stage_ms(breakdown: Breakdown, stages: int) -> float:
    """Return the time of the stage that sets a full pipeline's pace. A hop counts towards the stage that sends."""
    times_ms = [0.0] * stages
    for priced in breakdown.operators:
        for run in priced.placement.runs if priced.placement else ():
            times_ms[run.stage] += priced.cost.latency_ms / priced.count
    return max(times_ms)
