"""Each backend's default scheduler, and its overheads."""

from dataclasses import dataclass, replace

from aisim_gui.operators import Deployment
from aisim_gui.operators.step.plan import Plan
from aisim_gui.spec.serving import Order, SchedulerSettings, WhenFull


@dataclass(frozen=True)
class Policy:
    """A `SchedulerSettings` with every value chosen."""

    max_batch: int
    order: Order
    chunked_prefill: bool
    when_full: WhenFull
    lookahead: bool
    request_ms: float
    launch_ms: float
    sequence_ms: float
    kernel_scale: float


# The last four values of each are fitted to measured runs by packaging/validation/serving_runs.py.
POLICIES = {
    "trtllm": Policy(2048, "decodes_first", False, "reserve", True, 20.0, 0.6, 0.0, 1.015),
    "vllm": Policy(1024, "decodes_first", True, "evict", True, 20.0, 0.2, 0.004, 1.09),
    "sglang": Policy(4096, "prompts_first", True, "evict", True, 75.0, 2.85, 0.008, 1.075),
}
NO_OVERHEADS = {"request_ms": 0.0, "launch_ms": 0.0, "sequence_ms": 0.0, "kernel_scale": 1.0}
# Only runs with experts show SGLang's long launches. Its measured dense runs batch too many prompts to tell.
_MOST_DENSE_LAUNCH_MS = POLICIES["trtllm"].launch_ms
# TensorRT-LLM allows 8,192 tokens in a step, but its measured runs behave as if they were started with about this many.
_TUNED_STEP_TOKENS = {"trtllm": 2048}


def step_tokens_of(plan: Plan) -> int:
    return plan.settings.step_tokens or _TUNED_STEP_TOKENS.get(plan.backend, plan.step_tokens)


def policy_of(deployment: Deployment, settings: SchedulerSettings) -> Policy:
    """Return the backend's policy with the user's choices. An unknown backend follows TensorRT-LLM."""
    policy = POLICIES.get(deployment.plan.backend, POLICIES["trtllm"])
    if not deployment.plan.model.experts:
        policy = replace(policy, launch_ms=min(policy.launch_ms, _MOST_DENSE_LAUNCH_MS))
    chosen = settings.model_dump(include=set(SchedulerSettings.model_fields), exclude_none=True)
    return replace(policy, **(NO_OVERHEADS | chosen if deployment.pricer.mode == "sol" else chosen))
