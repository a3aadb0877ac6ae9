"""The scheduler against cases worked out by hand. A step takes 10 ms, and 0.1 ms more for each token of a prompt."""

import math
import random
from dataclasses import replace

import pytest
from pytest import approx

from aisim_gui.operators import Memory
from aisim_gui.operators.step.memory import KvCache
from aisim_gui.serving import batch
from aisim_gui.serving.cluster import Cluster
from aisim_gui.serving.kv_pool import Request
from aisim_gui.serving.policy import Policy
from aisim_gui.serving.pools import Pool
from aisim_gui.serving.records import SpanRows, State, StepRows
from aisim_gui.spec.parallelism import Split

PLAIN = Policy(1000, "decodes_first", True, "evict", False, 0.0, 0.0, 0.0, 1.0)
LAYERS = 4


class Times:
    def kernel_ms(self, ranks):
        return 10 + 0.1 * max(sum(chunk.tokens for chunk in chunks) for chunks, _, _ in ranks)


def run(*rows, step_tokens=1000, kv_tokens=None, split=None, shares_experts=False, concurrency=None, **policy):
    """Each row is (arrival, isl, osl), and perhaps a prefix and its group. A token takes one byte of the cache."""
    split = split or Split()
    memory = Memory(0, 0, 0, 0, 0, kv_tokens, 0, KvCache(1.0), 1, 1)
    pool = Pool("both", split, (0,), range(split.dp), step_tokens, memory)
    cluster = Cluster([(pool, Times())], replace(PLAIN, **policy), LAYERS, shares_experts)
    requests = [Request(index, *lengths, arrival_ms=at_ms) for index, (at_ms, *lengths) in enumerate(rows)]
    cluster.run(requests, concurrency, lambda _: None)
    return requests, cluster.log


def times(*rows, **options):
    """List each request's first token and its last."""
    requests, _ = run(*rows, **options)
    return [(round(each.first_token_ms, 6), round(each.end_ms, 6)) for each in requests]


def test_a_lone_request_takes_a_prefill_and_a_step_for_each_later_token():
    assert times((5, 100, 4), (100, 200, 1)) == [(25, 55), (130, 130)]


def test_a_prompt_joins_the_decodes_at_the_next_step():
    # The first decodes at 20–30 and 30–40. The step of 40–70 has its fourth token and the other's prompt.
    assert times((0, 100, 6), (35, 200, 2)) == [(20, 90), (70, 80)]


def test_with_prompts_first_the_decodes_stall():
    assert times((0, 100, 6), (35, 200, 2), order="prompts_first") == [(20, 100), (70, 80)]


def test_lookahead_delays_a_request_by_the_step_that_was_already_scheduled():
    assert times((0, 100, 6), (35, 200, 2), lookahead=True) == [(20, 90), (80, 90)]


def test_chunks_fill_what_the_decodes_leave_of_a_step():
    # 100 tokens at 0–20; then 99, 99 and 52 beside one decode, in 19.9, 19.9 and 15.2 ms.
    assert times((0, 100, 5), (0, 250, 1), step_tokens=100) == [(20, 85), (75, 75)]


def test_without_chunks_a_prompt_waits_for_a_step_that_holds_it_whole():
    rows = (0, 60, 1), (0, 60, 1), (0, 300, 1)
    assert times(*rows, step_tokens=100, chunked_prefill=False) == [(16, 16), (32, 32), (72, 72)]


def test_the_batch_limit_queues_the_rest():
    assert times(*[(0, 100, 3)] * 3, max_batch=2) == [(30, 50), (30, 50), (70, 90)]


def test_reserving_admits_only_what_can_finish():
    assert times(*[(0, 100, 11)] * 2, kv_tokens=210, when_full="reserve") == [(20, 120), (140, 240)]


def test_a_full_cache_preempts_the_newest_request_which_recomputes_its_tokens():
    # Both prompts end at 30, and five steps fill the cache by 80. The first ends five steps later. The second then
    # computes 106 tokens in 20.6 ms, which gives its seventh token, and decodes four more.
    requests, log = run(*[(0, 100, 11)] * 2, kv_tokens=210)
    assert [(each.end_ms, each.preemptions) for each in requests] == [(130, 0), (approx(190.6), 1)]
    spans = [(state, end_ms) for request, state, _, _, end_ms in log.spans if request == 1]
    assert spans == [
        (State.QUEUED, 0),
        (State.PREFILL, 30),
        (State.DECODE, 80),
        (State.PREEMPTED, 130),
        (State.PREFILL, approx(150.6)),
        (State.DECODE, approx(190.6)),
    ]


def test_a_prefix_is_computed_once_for_its_group():
    rows = (0, 100, 1, 80, "a"), (100, 100, 1, 80, "a"), (200, 100, 1, 80, "b"), (300, 100, 1, 90, "a")
    assert times(*rows) == [(20, 20), (112, 112), (220, 220), (312, 312)]


def test_a_prefix_is_stored_once_and_dropped_when_its_room_is_needed():
    shared = [(0, 100, 1, 80, "a")] * 2  # 80 + 2 × 20 tokens
    assert times(*shared, (100, 100, 1), (200, 100, 1, 80, "a"), kv_tokens=125) == [
        (22, 22),
        (22, 22),
        (120, 120),
        (220, 220),
    ]


def test_the_unused_end_of_a_prefix_makes_room():
    assert times((0, 100, 1, 90, "a"), (100, 110, 1, 10, "a"), kv_tokens=120) == [(20, 20), (120, 120)]


def test_ranks_that_share_experts_wait_for_each_other_and_dense_replicas_do_not():
    rows = (0, 100, 3), (0, 500, 1)
    assert times(*rows, split=Split(dp=2), shares_experts=True) == [(60, 80), (60, 60)]
    assert times(*rows, split=Split(dp=2)) == [(20, 40), (60, 60)]


def test_a_pipeline_runs_a_micro_batch_in_each_stage():
    assert times(*[(0, 100, 3)] * 2, split=Split(pp=2)) == [(20, 40)] * 2
    # Of three stages, the largest has two of the four layers, and three micro-batches pass through it.
    assert times(*[(0, 100, 3)] * 3, split=Split(pp=3)) == [(30, 60)] * 3


def test_overheads():
    overheads = {"request_ms": 7, "launch_ms": 12, "sequence_ms": 0.5, "kernel_scale": 2}
    # The prompts take 2 × 20 + 1 ms, but 4 layers take 48 ms to launch. A decode step takes 2 × 10 + 1 ms.
    assert times(*[(0, 50, 2)] * 2, **overheads) == [(55, 76)] * 2


def test_a_closed_loop_sends_a_request_when_one_ends():
    requests, _ = run(*[(0, 100, 2)] * 4, concurrency=2)
    assert [(each.arrival_ms, each.end_ms) for each in requests] == [(0, 40), (0, 40), (40, 80), (40, 80)]


def test_poisson_arrivals_wait_as_in_an_md1_queue():
    chance, at_ms, rows = random.Random(0), 0, []
    for _ in range(8000):
        rows.append((at_ms := at_ms + chance.expovariate(1 / 40), 100, 1))
    requests, _ = run(*rows, max_batch=1)
    # Pollaczek–Khinchine: at a load of 1/2, the mean wait is half of the service time of 20 ms.
    assert sum(each.end_ms - each.arrival_ms for each in requests) / len(rows) == approx(30, rel=0.03)


@pytest.mark.parametrize("seed", range(24))
def test_random_runs_lose_no_token_and_do_not_depend_on_bulk_steps(seed, monkeypatch):
    chance = random.Random(seed)
    arrivals_ms = sorted(chance.uniform(0, 3000) for _ in range(40))
    rows = [
        (at_ms, chance.randint(40, 200), chance.randint(1, 90), chance.choice((0, 5, 39)), chance.randint(0, 2))
        for at_ms in arrivals_ms
    ]
    options = {
        "step_tokens": chance.choice((8, 64, 1000)),
        "kv_tokens": (kv_tokens := chance.choice((300, 900))),
        "split": Split(pp=chance.choice((1, 2)), dp=chance.choice((1, 3))),
        "order": chance.choice(("decodes_first", "prompts_first")),
        "when_full": chance.choice(("evict", "reserve")),
        **{key: chance.random() < 0.5 for key in ("shares_experts", "chunked_prefill", "lookahead")},
    }
    requests, log = run(*rows, **options)
    steps, spans = StepRows.of(log.steps), SpanRows.of(log.spans)
    assert steps.output_tokens.sum() == sum(osl for _, _, osl, _, _ in rows)
    assert steps.kv_bytes.max() <= kv_tokens
    assert math.fsum(spans.end_ms - spans.start_ms) == approx(sum(each.end_ms - each.arrival_ms for each in requests))
    monkeypatch.setattr(batch.Batch, "most_repeats", lambda _: 1)
    assert [each.end_ms for each in run(*rows, **options)[0]] == approx([each.end_ms for each in requests])
