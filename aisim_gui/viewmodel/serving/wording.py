"""The figures and phrases that describe a served run, one of its requests, or one of its steps."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from aisim_gui.experiments.operator_pricing import Sheet
from aisim_gui.operators.matrix.wording import format_count
from aisim_gui.serving.records import State
from aisim_gui.serving.search import Point, SystemSearch
from aisim_gui.serving.served import Served
from aisim_gui.serving.summary import Spread
from aisim_gui.spec.core.units import counted, format_binary_bytes, significant
from aisim_gui.viewmodel.operators import format_ms

_LEAST_LEAD = 0.005
_TTFT = "From a request's arrival to its first token, including its time in the queue."
_TPOT = "The mean time between a request's tokens, including the prompts of others that delay them."


class Reading(NamedTuple):
    """A number, its caption and its explanation. It `misses` if it is past a latency target."""

    number: str
    caption: str
    facts: Sequence[str] = ()
    misses: bool = False


def run_readings(served: Served) -> list[Reading]:
    summary, asked, pool = served.summary, served.asked, served.pools[-1]
    steady = f"from {' to '.join(map(format_ms, summary.steady_ms))}"
    rate = f"{format_count(summary.tokens_per_s)} output tokens/s {steady} ÷ {counted(asked.total_gpus, 'GPU')}."
    readings = [
        _latency(summary.ttft_ms, "time to first token", asked.max_ttft_ms, _TTFT, _percentiles(summary.ttft)),
        _latency(summary.tpot_ms, "time per output token", asked.max_tpot_ms, _TPOT, _percentiles(summary.tpot)),
        Reading(format_count(summary.tokens_per_s_per_gpu), "tokens/s per GPU", [rate]),
    ]
    if asked.max_ttft_ms or asked.max_tpot_ms:
        on_target = min(round(summary.attainment * 100), 99 + (summary.attainment == 1))
        meaning = "Output tokens/s per GPU, counting only the requests that meet the latency targets."
        goodput = format_count(summary.goodput_tokens_per_s_per_gpu)
        readings.append(Reading(goodput, f"goodput, {on_target}% on target", [meaning]))
    if (held := pool.memory.kv_capacity_requests) is not None:
        ranks, tokens = len(pool.ranks), pool.memory.kv_capacity_tokens or 0
        facts = [f"On each of {counted(ranks, 'rank')}, {pool.memory.describe_cache()}."]
        readings.append(Reading(format_count(tokens * ranks), f"KV tokens, {counted(held * ranks, 'request')}", facts))
    return readings


def request_readings(served: Served, request: int) -> list[Reading]:
    requests, spans, asked, own = served.requests, served.spans, served.asked, served.spans_of(request)
    by_state = np.bincount(spans.state[own], spans.end_ms[own] - spans.start_ms[own], len(State)).tolist()
    tpot_ms = float(requests.tpot_ms[request]) if requests.osl[request] > 1 else None
    readings = [
        _latency(float(requests.ttft_ms[request]), "time to first token", asked.max_ttft_ms, _TTFT),
        _latency(tpot_ms, "time per output token", asked.max_tpot_ms, _TPOT),
        Reading(format_ms(by_state[State.QUEUED]), "queued", ["Its time before a step had room for it."]),
    ]
    if by_state[State.TRANSFER]:
        meaning = "Its KV cache crosses the graph, from the prefill pool to the decode pool."
        readings.append(Reading(format_ms(by_state[State.TRANSFER]), "KV transfer", [meaning]))
    if count := int(requests.preemptions[request]):
        meaning = "The KV cache was full, so the server dropped this request and later computed it again."
        readings.append(Reading(format_ms(by_state[State.PREEMPTED]), f"in {counted(count, 'pre-emption')}", [meaning]))
    return [*readings, Reading(format_ms(float(requests.latency_ms[request])), "from arrival to end")]


def step_readings(served: Served, step: int, sheet: Sheet | None) -> list[Reading]:
    steps = served.steps
    repeats, step_ms = int(steps.repeats[step]), format_ms(float(steps.step_ms[step]))
    whole = "The kernels of the server's slowest rank, with the backend's overheads."
    whole += " A run interpolates between steps that it has priced, so this may differ a little from the sum."
    own = "The sum of the operators below, at their table times. In a pipeline, they are one micro-batch's."
    return [
        Reading(step_ms, f"each of {repeats:,} equal steps" if repeats > 1 else "the whole step", [whole]),
        Reading(format_ms(sheet.total.latency_ms) if sheet else "…", "its operators", [own]),
        Reading(f"{steps.prompt_tokens[step]:,}", "prompt tokens"),
        Reading(f"{steps.decodes[step]:,}", "requests decoding"),
        Reading(f"{steps.waiting[step]:,}", "left in the queue"),
        Reading(format_binary_bytes(float(steps.kv_bytes[step])), "KV cache per GPU"),
    ]


def describe_run(served: Served) -> str:
    asked = served.asked
    pools = " + ".join(f"{pool.role} ".removeprefix("both ") + pool.describe() for pool in served.pools)
    load = (
        f"from {asked.trace.name}"
        if asked.trace
        else f"at {significant(asked.rate)} a second"
        if asked.rate
        else f"with {asked.concurrency:,} in flight"
    )
    return f"{pools}, {served.backend}, {counted(len(served.requests), 'request')} {load}"


def describe_request(served: Served, request: int) -> list[str]:
    requests = served.requests
    reused, preemptions = int(requests.reused[request]), int(requests.preemptions[request])
    ttft_ms, latency_ms = float(requests.ttft_ms[request]), float(requests.latency_ms[request])
    arrival_ms = float(requests.arrival_ms[request])
    lengths = f"{requests.isl[request]:,} tokens in{f' ({reused:,} cached)' * bool(reused)}"
    return [
        f"{lengths}, {requests.osl[request]:,} out, arriving at {format_ms(arrival_ms) if arrival_ms else 'the start'}",
        f"First token after {format_ms(ttft_ms)}, and last after {format_ms(latency_ms)}",
        *[counted(preemptions, "pre-emption")] * bool(preemptions),
    ]


def describe_step(served: Served, step: int) -> str:
    steps, prompts = served.steps, int(np.count_nonzero(served.chunks.step == step))
    tokens, decodes = int(steps.prompt_tokens[step]), int(steps.decodes[step])
    parts = (
        f"{counted(tokens, 'token')} of {counted(prompts, 'prompt')}" * bool(tokens),
        f"{counted(decodes, 'decode')} at a mean length of {steps.context[step]:,}" * bool(decodes),
    )
    return " and ".join(filter(None, parts))


def describe_point(point: Point) -> list[str]:
    summary = point.summary
    return [
        f"{point.layout}, with {point.concurrency:,} in flight",
        f"{format_count(point.tokens_per_s_per_gpu)} tokens/s per GPU, "
        f"{format_count(point.tokens_per_s_per_user)} per user",
        f"First token in {format_ms(summary.ttft_ms)}",
        "It misses a target" * (not point.meets_targets),
    ]


def search_headline(searches: Mapping[str, SystemSearch]) -> str:
    bests = [(best, name) for name, search in searches.items() if (best := search.best)]
    if not bests:
        has_points = any(search.points for search in searches.values())
        return "No layout meets the targets" if has_points else "No layout can serve the model on so few GPUs"
    (best, name), *others = sorted(bests, key=lambda each: -each[0].tokens_per_s_per_gpu)
    rate = best.tokens_per_s_per_gpu
    headline = f"{name} serves {format_count(rate)} tokens/s per GPU with {best.layout}"
    if not others:
        return headline
    lead, second = rate / others[0][0].tokens_per_s_per_gpu - 1, others[0][1]
    return f"{headline}, {lead:.0%} more than {second}" if lead >= _LEAST_LEAD else f"{headline}, as does {second}"


def _latency(time_ms: float | None, caption: str, target_ms: float | None, *facts: str) -> Reading:
    if time_ms is None:
        return Reading("none", caption, ["A request of one token has no time between tokens."])
    target = f"The target is {format_ms(target_ms)}." if target_ms else ""
    return Reading(format_ms(time_ms), caption, [*facts, target], bool(target_ms and time_ms > target_ms))


def _percentiles(spread: Spread | None) -> str:
    if spread is None:
        return ""
    percentiles = ", ".join(f"{name} {format_ms(getattr(spread, name))}" for name in ("p50", "p90", "p99"))
    return f"This is the mean over the requests: {percentiles}."
