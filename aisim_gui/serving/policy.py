"""Each backend's default scheduler, and its overheads."""

from dataclasses import dataclass, replace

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
    "trtllm": Policy(2048, "decodes_first", False, "reserve", True, 20.0, 0.6, 0.008, 0.97),
    "vllm": Policy(1024, "decodes_first", True, "evict", True, 10.0, 0.4, 0.008, 1.06),
    "sglang": Policy(4096, "prompts_first", True, "evict", True, 30.0, 2.0, 0.008, 1.12),
}
# TensorRT-LLM allows 8,192 tokens in a step, but its measured runs behave as if they were started with about this many.
_TUNED_STEP_TOKENS = {"trtllm": 2048}


def step_tokens_of(plan: Plan) -> int:
    return plan.settings.step_tokens or _TUNED_STEP_TOKENS.get(plan.backend, plan.step_tokens)


def policy_of(backend: str, settings: SchedulerSettings) -> Policy:
    """Return the backend's policy with the user's choices. An unknown backend follows TensorRT-LLM."""
    chosen = settings.model_dump(include=set(SchedulerSettings.model_fields), exclude_none=True)
    return replace(POLICIES.get(backend, POLICIES["trtllm"]), **chosen)
