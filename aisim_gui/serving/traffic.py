"""The requests of a run: drawn at random, or read from a trace."""

import math

import numpy as np

from aisim_gui.serving.kv_pool import Request
from aisim_gui.spec.core.columns import Ints, rows_of
from aisim_gui.spec.request_trace import load_request_trace
from aisim_gui.spec.serving import ServeRequest

# InferenceX's client sends this many requests for each one in flight.
ROUNDS = 10
_POISSON_REQUESTS = 1000
_MS_PER_S = 1e3


def requests_of(asked: ServeRequest) -> tuple[list[Request], tuple[str, ...]]:
    """Return the requests in their order of arrival, and any notes about their file. Raises InputError."""
    if not asked.trace:
        return _drawn(asked), ()
    trace = load_request_trace(asked.trace)
    rows = enumerate(trace.rows[: asked.requests])
    return [Request(index, row.isl, row.osl, row.prefix, row.prefix_id, row.at_ms) for index, row in rows], trace.notes


def _drawn(asked: ServeRequest) -> list[Request]:
    count = asked.requests or (ROUNDS * asked.concurrency if asked.concurrency else _POISSON_REQUESTS)
    random = np.random.default_rng(asked.seed)

    def lengths(longest: int | None, least: int) -> Ints:
        assert longest
        return random.integers(max(least, math.ceil(longest * asked.range_ratio)), longest + 1, count)

    isls, osls = lengths(asked.isl, asked.prefix + 1), lengths(asked.osl, 1)
    gaps_ms = random.exponential(_MS_PER_S / asked.rate, count) if asked.rate else np.zeros(count)
    rows = enumerate(rows_of(isls, osls, np.cumsum(gaps_ms) - gaps_ms[0]))
    return [Request(index, isl, osl, asked.prefix, arrival_ms=at_ms) for index, (isl, osl, at_ms) in rows]
