"""The figures of a run: latencies, throughput and goodput."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from aisim_gui.serving.records import RequestRows, StepRows
from aisim_gui.spec.core.columns import Flags, Floats
from aisim_gui.spec.serving import ServeRequest

_MS_PER_S = 1e3
_LEAST_STEADY_SHARE = 0.25


@dataclass(frozen=True)
class Spread:
    """The mean and the percentiles of a time over the requests, in ms."""

    mean: float
    p50: float
    p90: float
    p99: float

    @classmethod
    def of(cls, times_ms: Floats) -> Self | None:
        times_ms = times_ms[~np.isnan(times_ms)]
        return cls(float(times_ms.mean()), *np.percentile(times_ms, (50, 90, 99)).tolist()) if len(times_ms) else None


@dataclass(frozen=True)
class Summary:
    """The figures of a run. `tpot` is None if every request has a single output token.

    Rates, `in_flight` and `steady_ttft_ms` are means over `steady_ms`, the part of the run that has its full load. The
    other latencies cover every request, as a benchmark's do. `attainment` is the share of the requests that meet the
    latency targets, and goodput counts only their output tokens.
    """

    ttft: Spread
    steady_ttft_ms: float
    tpot: Spread | None
    latency: Spread
    tokens_per_s: float
    tokens_per_s_per_gpu: float
    requests_per_s: float
    goodput_tokens_per_s_per_gpu: float
    attainment: float
    in_flight: float
    preemptions: int
    steady_ms: tuple[float, float]

    @property
    def ttft_ms(self) -> float:
        return self.ttft.mean

    @property
    def tpot_ms(self) -> float | None:
        return self.tpot.mean if self.tpot else None

    @property
    def tokens_per_s_per_user(self) -> float | None:
        return _MS_PER_S / self.tpot.mean if self.tpot else None


def summarise(asked: ServeRequest, requests: RequestRows, steps: StepRows) -> Summary:
    first_ms, last_ms = steady_ms = _steady_ms(asked, requests)

    def overlap_ms(start_ms: Floats, end_ms: Floats) -> Floats:
        return np.clip(end_ms, first_ms, last_ms) - np.clip(start_ms, first_ms, last_ms)

    tokens = steps.output_tokens @ (overlap_ms(steps.start_ms, steps.end_ms) / (steps.step_ms * steps.repeats))
    tokens_per_s = float(tokens) / (last_ms - first_ms) * _MS_PER_S
    meets = meets_targets(asked, requests)
    ttft, latency = Spread.of(requests.ttft_ms), Spread.of(requests.latency_ms)
    assert ttft
    assert latency
    return Summary(
        ttft,
        float(requests.ttft_ms[requests.arrival_ms >= first_ms].mean()),
        Spread.of(requests.tpot_ms),
        latency,
        tokens_per_s,
        tokens_per_s / asked.total_gpus,
        tokens_per_s / float(requests.osl.mean()),
        tokens_per_s / asked.total_gpus * float(requests.osl[meets].sum() / requests.osl.sum()),
        float(meets.mean()),
        float(overlap_ms(requests.arrival_ms, requests.end_ms).sum()) / (last_ms - first_ms),
        int(requests.preemptions.sum()),
        steady_ms,
    )


def meets_targets(asked: ServeRequest, requests: RequestRows) -> Flags:
    is_late = requests.ttft_ms > (asked.max_ttft_ms or np.inf)
    return ~(is_late | (requests.tpot_ms > (asked.max_tpot_ms or np.inf)))


def _steady_ms(asked: ServeRequest, requests: RequestRows) -> tuple[float, float]:
    """Return the time from the end of the first round to the last arrival, or the whole run if that is too short."""
    ends_ms = np.sort(requests.end_ms)
    first_ms, last_ms = float(ends_ms[min(asked.concurrency or 1, len(ends_ms)) - 1]), float(requests.arrival_ms[-1])
    is_steady = not asked.trace and last_ms - first_ms > _LEAST_STEADY_SHARE * ends_ms[-1]
    return (first_ms, last_ms) if is_steady else (0.0, float(ends_ms[-1]))
