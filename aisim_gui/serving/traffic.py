"""The requests of a run: drawn at random, or read from a trace."""

import math
from pathlib import Path

import numpy as np

from aisim_gui.serving.kv_pool import Request
from aisim_gui.spec.core.columns import Ints, rows_of
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.request_trace import load_request_trace
from aisim_gui.spec.serving import ServeRequest

# InferenceX's client sends this many requests for each one in flight.
ROUNDS = 10
_POISSON_REQUESTS = 1000
_MS_PER_S, _MS_PER_DAY = 1e3, 864e5
_MAX_DAYS = 1000  # later times are too coarse for a step


def requests_of(asked: ServeRequest) -> tuple[list[Request], tuple[str, ...]]:
    """Return the requests in their order of arrival, and any notes about their file. Raises InputError."""
    requests, notes = _read(asked, asked.trace) if asked.trace else (_drawn(asked), ())
    if (days := requests[-1].arrival_ms / _MS_PER_DAY) > _MAX_DAYS:
        late = f"the last request arrives after {days:,.0f} days, past the limit of {_MAX_DAYS:,}"
        key, remedy = ("", "check the unit of the times") if asked.trace else ("rate", "raise the rate")
        raise InputError(Problem(str(asked.trace or ""), 0, key, f"{late}; {remedy}"))
    return requests, notes


def _read(asked: ServeRequest, path: Path) -> tuple[list[Request], tuple[str, ...]]:
    trace = load_request_trace(path)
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
