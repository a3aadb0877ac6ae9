"""What changes over the time of a served run: the KV cache, the queue, and the time between a request's tokens."""

import numpy as np

from aisim_gui.analysis.indexes.occupancy import StepSeries, under_way
from aisim_gui.serving.records import State
from aisim_gui.serving.served import Served
from aisim_gui.viewmodel.operators import NS_PER_MS


def cache_bytes(served: Served) -> StepSeries:
    """Return the KV cache in use on a GPU that decodes, as a mean over their ranks."""
    steps, ranks = served.steps, served.pools[-1].ranks
    own = steps.rank >= ranks.start
    times_ns = np.rint(np.concatenate([steps.start_ms[own], steps.end_ms[own]]) * NS_PER_MS)
    times_ns, moments = np.unique(times_ns, return_inverse=True)
    changes = np.bincount(moments, np.concatenate([steps.kv_bytes[own], -steps.kv_bytes[own]]))
    return StepSeries(times_ns, np.rint(np.cumsum(changes) / len(ranks)).clip(0))


def requests_in(served: Served, *states: State) -> StepSeries:
    spans = served.spans
    own = np.isin(spans.state, states)
    return under_way(spans.start_ms[own] * NS_PER_MS, spans.end_ms[own] * NS_PER_MS)


def token_gaps(served: Served, request: int) -> StepSeries:
    """Return the time in ns from each token of a request to the next, against the time since its arrival."""
    steps, requests, own = served.steps, served.requests, served.steps_of(request)
    first_ms = requests.first_token_ms[request]
    # A step that recomputes a pre-empted request's prompt yields a token only with its last chunk.
    chunks = served.chunks
    pieces = chunks.step[chunks.request == request]
    is_unfinished = np.isin(own, pieces) & np.append(np.isin(own[1:], pieces), False)
    own = own[(steps.start_ms[own] + steps.step_ms[own] / 2 > first_ms) & ~is_unfinished]
    start_ms, step_ms, end_ms = steps.start_ms[own], steps.step_ms[own], steps.end_ms[own]
    before_ms = np.append(first_ms, end_ms)
    times_ms = np.column_stack([before_ms[:-1], start_ms + step_ms]).ravel()
    gaps_ms = np.column_stack([start_ms + step_ms - before_ms[:-1], step_ms]).ravel()
    times_ms = np.maximum.accumulate(np.append(times_ms, before_ms[-1])) - requests.arrival_ms[request]
    return StepSeries(times_ms * NS_PER_MS, np.append(gaps_ms, 0) * NS_PER_MS)
