"""The requests of a run: drawn at random, or read from a trace."""

import math

import numpy as np

from aisim_gui.serving.kv_pool import Request
from aisim_gui.spec.request_trace import load_request_trace
from aisim_gui.spec.serving import ServeRequest

# InferenceX's client sends this many requests for each one in flight.
ROUNDS = 10
_POISSON_REQUESTS = 1000
_MS_PER_S = 1e3


def requests_of(asked: ServeRequest) -> tuple[list[Request], tuple[str, ...]]:
    """Return the requests in their order of arrival, and any notes about their file. Raises InputError."""
    if asked.trace:
        trace = load_request_trace(asked.trace)
        rows = enumerate(trace.rows[: asked.requests])
        return [Request(index, *lengths, arrival_ms=at_ms) for index, (at_ms, *lengths) in rows], trace.notes
    assert asked.isl
    assert asked.osl
    count = asked.requests or (ROUNDS * asked.concurrency if asked.concurrency else _POISSON_REQUESTS)
    random = np.random.default_rng(asked.seed)

    def lengths(longest: int, least: int) -> list[int]:
        drawn: list[int] = random.integers(
            max(least, math.ceil(longest * asked.range_ratio)), longest + 1, count
        ).tolist()
        return drawn

    isls, osls = lengths(asked.isl, asked.prefix + 1), lengths(asked.osl, 1)
    gaps_ms = random.exponential(_MS_PER_S / asked.rate, count) if asked.rate else np.zeros(count)
    rows_ = zip(isls, osls, (np.cumsum(gaps_ms) - gaps_ms[0]).tolist(), strict=True)
    return [
        Request(index, isl, osl, asked.prefix, arrival_ms=at_ms) for index, (isl, osl, at_ms) in enumerate(rows_)
    ], ()
