"""Finds where a network saturates: the rate at which its mean latency is three times its zero-load latency."""

import math
from collections.abc import Callable, Sequence

from aisim_gui.experiments.load.load_test import LoadTest
from aisim_gui.experiments.load.results import LoadCurve, LoadPoint
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.topology.routers import MAX_RATE

MAX_POINTS = 1000
_SATURATED_FACTOR = 3
_SHARES_OF_SATURATION = (0.05, 0.3, 0.5, 0.7, 0.8, 0.9, 1.1)
_BRACKET_RATIO, _LOWEST_RATE = 1.04, 1e-7

# A rate, and the mean latency past which its exact value is of no interest.
Trial = tuple[float, float | None]
# Calls `run_trial` on each trial, perhaps in parallel, and returns the results in order.
RunTrials = Callable[[Sequence[Trial]], Sequence[LoadPoint | None]]


def run_trial(test: LoadTest, trial: Trial) -> LoadPoint | None:
    return test.bench.run(*trial)


def check_rates(rates: Sequence[float]) -> None:
    if not 1 <= len(rates) <= MAX_POINTS:
        raise InputError(Problem("", 0, "rates", f"give 1 to {MAX_POINTS:,} rates, found {len(rates):,}"))
    for rate in rates:
        if not _LOWEST_RATE <= rate <= MAX_RATE:
            cause = f"a rate is a share of a sender's link, from {_LOWEST_RATE:g} to {MAX_RATE}; found {rate:g}"
            raise InputError(Problem("", 0, "rates", cause))


def load_curve(test: LoadTest, rates: Sequence[float] | None = None, run_trials: RunTrials | None = None) -> LoadCurve:
    """Run the given rates, or else search for the saturation and then fill in the curve below it. Raises InputError."""
    run = run_trials or (lambda trials: [run_trial(test, trial) for trial in trials])
    bench, traffic = test.bench, test.traffic
    limit_ns, saturation = _SATURATED_FACTOR * bench.zero_load_ns, None
    if rates is not None:
        check_rates(rates)
        points = list(filter(None, run([(rate, None) for rate in rates])))
        saturation = _crossing(points, limit_ns)
    else:
        points, saturation = _search(run, limit_ns, bench.capacity, test.engine == "flows")
        wanted = [_rounded(share * (saturation or 1)) for share in _SHARES_OF_SATURATION]
        wanted = [rate for rate in wanted if not any(math.isclose(rate, each.rate, rel_tol=0.04) for each in points)]
        wanted += [traffic.own_rate] if traffic.own_rate else []
        points += filter(None, run([(rate, None) for rate in sorted(wanted, reverse=True)]))  # the slowest first
        if any(each.deadlock and each.rate < (saturation or math.inf) for each in points):  # it can strike at any rate
            saturation = _crossing(points, limit_ns) or min(each.rate for each in points)
        points = [each for each in points if each.rate <= 1.11 * (saturation or 1) or each.rate == traffic.own_rate]
        points = sorted({each.rate: each for each in points}.values(), key=lambda each: each.rate)
    return test.curve_of(points, saturation)


def _search(run: RunTrials, limit_ns: float, capacity: float, is_fluid: bool) -> tuple[list[LoadPoint], float | None]:
    """Narrow a bracket round the saturation. Each round has two rates, so the result is the same on any machine."""
    points: list[LoadPoint] = []
    low, high = 0.0, capacity
    while high > max(low * _BRACKET_RATIO, _LOWEST_RATE):
        if math.isinf(high):
            if low >= MAX_RATE / 4:
                return points, None
            rates = [2 * low, 4 * low] if low else [0.25, 0.5]
        elif is_fluid and not points and high == capacity:  # flows saturate close to the capacity
            rates = [0.88 * high, 0.97 * high]
        else:
            rates = [low + (high - low) * share for share in (1 / 3, 2 / 3)]
        rates = list(map(_rounded, rates))
        for rate, point in zip(rates, run([(rate, limit_ns) for rate in rates]), strict=True):
            points += filter(None, [point])
            if point is None or _is_saturated(point, limit_ns):
                high = min(high, rate)
            elif rate < high:
                low = rate
    crossing = _crossing([each for each in points if each.rate in (low, high)], limit_ns)
    return points, crossing or (high if high == capacity else (low + high) / 2)


def _is_saturated(point: LoadPoint, limit_ns: float) -> bool:
    return point.overloaded or point.latency_ns > limit_ns


def _crossing(points: Sequence[LoadPoint], limit_ns: float) -> float | None:
    """Interpolate between the first saturated point and the one before. There, 1 / latency is about linear."""
    ordered = sorted(points, key=lambda each: each.rate)
    first = next((position for position, each in enumerate(ordered) if _is_saturated(each, limit_ns)), 0)
    if not first:
        return None
    below, above = ordered[first - 1 : first + 1]
    if above.latency_ns <= limit_ns or not below.latency_ns:  # it falls behind, but the run was too short to show it
        return min(max(above.accepted, below.rate), above.rate)
    share = (1 / below.latency_ns - 1 / limit_ns) / (1 / below.latency_ns - 1 / above.latency_ns)
    return below.rate + share * (above.rate - below.rate)


def _rounded(rate: float) -> float:
    return float(f"{rate:.4g}")
