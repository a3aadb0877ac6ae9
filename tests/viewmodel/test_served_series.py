"""The lanes and series of a served run, against what each request must add up to."""

import numpy as np
import pytest

from aisim_gui.serving.contention import around_transfer
from aisim_gui.serving.records import TransferRows
from aisim_gui.serving.run import serve
from aisim_gui.spec.serving import ServeRequest
from aisim_gui.viewmodel.serving.lanes import STEPS_LANE, Activity, LifeLanes
from aisim_gui.viewmodel.serving.series import cache_bytes, token_gaps


@pytest.fixture(scope="module", params=["vllm", "sglang"])
def crowded(request):
    """The cache holds about five of the eight requests at their longest."""
    load = {"isl": 256, "osl": 512, "concurrency": 8, "requests": 16, "range_ratio": 0.8, "step_tokens": 200}
    asked = ServeRequest(system="h100_sxm", model="Qwen3-0.6B", backend=request.param, mode="sol", **load)
    memory = serve(asked).pools[0].memory
    fraction = 1 - (memory.kv_budget_bytes + memory.reserve_bytes - 5 * memory.kv_cache.request_bytes(768)) / 80 / 2**30
    working = memory.activations_bytes + memory.communication_bytes + memory.other_bytes
    fraction -= working / 80 / 2**30 * (request.param == "sglang")
    served = serve(asked.model_copy(update={"memory_fraction": fraction}))
    assert served.summary.preemptions
    return served


def test_the_gaps_between_a_requests_tokens_count_its_tokens(crowded):
    for request, osl in enumerate(crowded.requests.osl):
        gaps = token_gaps(crowded, request)
        assert (np.diff(gaps.times_ns) / gaps.values[:-1]).sum() == pytest.approx(osl - 1)


def test_a_pre_empted_request_shows_the_steps_that_ran_without_it(crowded):
    lanes = LifeLanes(crowded, int(crowded.requests.preemptions.argmax()))
    dropped = np.flatnonzero(lanes.activity == Activity.PREEMPTED)[0]
    middle_ns = (lanes.start_ns[dropped] + lanes.end_ns[dropped]) / 2
    assert lanes.part_at(STEPS_LANE, middle_ns).activity == Activity.OTHERS
    assert lanes.label(int(lanes.lane[lanes.activity == Activity.PREEMPTED][-1]))[0] == "Pre-empted"


def test_a_cache_that_pre_empts_is_nearly_full_and_ends_empty(crowded):
    cache = cache_bytes(crowded)
    assert 0.9 < cache.peak / crowded.pools[0].memory.kv_budget_bytes <= 1 and cache.values[-1] == 0


def test_the_transfers_around_one_reach_back_to_the_last_idle_moment():
    spans_ms = (0, 1), (2, 4), (3, 6), (5, 8), (7, 9), (8.5, 10)
    transfers = TransferRows.of([(request, 0, 1, 1, *span) for request, span in enumerate(spans_ms)])
    around = around_transfer(transfers, 3)
    assert (around.request.tolist(), around.start_ms.tolist()) == ([1, 2, 3, 4], [0, 1, 3, 5])
