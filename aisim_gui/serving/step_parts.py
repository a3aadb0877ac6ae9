"""Where a served step's time goes, beyond the table times of its operators."""

from typing import NamedTuple

from aisim_gui.operators import Deployment, StepLoad
from aisim_gui.serving.policy import Policy
from aisim_gui.serving.step_times import StepTimes


class StepParts(NamedTuple):
    """Times in ms that add up to a step's. `LABELS` says what each is, and some can be negative."""

    operators: float
    padding: float
    interpolation: float
    kernel_scale: float
    sequences: float
    launches: float
    others: float


LABELS = {
    "operators": "its operators, at their table times",
    "padding": "operators that are faster in a larger, padded batch",
    "interpolation": "interpolating between the sizes that the run priced",
    "kernel_scale": "the factor on the kernels' times (--kernel-scale)",
    "sequences": "the host's work for each request (--sequence-ms)",
    "launches": "waiting for the host to launch kernels (--launch-ms)",
    "others": "other ranks or micro-batches with a different load",
}


def step_parts(deployment: Deployment, policy: Policy, load: StepLoad, step_ms: float, kernel_ms: float) -> StepParts:
    """Divide a step that took `step_ms`. `load` is a micro-batch of one rank; `kernel_ms` is the slowest one's."""
    plan, times = deployment.plan, StepTimes(deployment)
    is_alone = times.ranks == plan.split.pp == 1
    if not is_alone:
        kernel_ms = times.kernel_ms([(load.chunks, load.decodes, load.context)] * times.ranks)
    operators_ms, padding_ms = deployment.latency_ms(load), times.padding_ms(load)
    sequences_ms = load.sequences * policy.sequence_ms
    busy_ms = kernel_ms * policy.kernel_scale + sequences_ms
    own_ms = max(busy_ms, policy.launch_ms * plan.model.layers * bool(load.chunks))
    times_ms = (
        operators_ms,
        padding_ms,
        kernel_ms - operators_ms - padding_ms,
        kernel_ms * (policy.kernel_scale - 1),
        sequences_ms,
        own_ms - busy_ms,
        step_ms - own_ms,
    )
    return StepParts(*(round(time_ms, 9) + 0.0 for time_ms in times_ms))  # drops rounding noise, and the sign of a zero
