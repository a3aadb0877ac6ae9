"""Searching layouts and loads."""

import pickle

import pytest
from pytest import approx

from aisim_gui import PricingSettings, SearchSettings, search, serve

H100 = PricingSettings(system="h100_sxm", mode="sol")


def searched(*systems, **keys):
    given = {"model": "Llama-3.1-70B", "total_gpus": 4, "isl": 256, "osl": 16, "max_batch": 8}
    return search(systems or [H100], SearchSettings(**given | keys))


@pytest.fixture(scope="module")
def result():
    return pickle.loads(pickle.dumps(searched(max_tpot_ms=25)[0]))


def test_each_layout_is_tried_or_ruled_out(result):
    assert {point.layout for point in result.points} == {"2 × tp 2", "tp 4", "2 × pp 2", "pp 4", "tp 2, pp 2"}
    ((layout, reason),) = result.ruled_out
    assert layout == "tp 1"
    assert "GiB more" in reason


def test_the_front_holds_the_points_that_meet_the_target_and_are_not_beaten(result):
    rates = {id(each): (each.tokens_per_s_per_gpu, each.tokens_per_s_per_user) for each in result.points}
    allowed = [point for point in result.points if point.summary.tpot_ms <= 25]
    unbeaten = [
        point
        for point in allowed
        if not any(all(map(float.__gt__, rates[id(other)], rates[id(point)])) for other in allowed)
    ]
    assert len(result.points) > len(allowed) > len(unbeaten) > 1
    assert set(map(id, result.front)) == set(map(id, unbeaten))
    assert result.best.tokens_per_s_per_gpu == max(point.tokens_per_s_per_gpu for point in allowed)


def test_a_point_is_what_serving_all_its_replicas_gives(result):
    point = next(point for point in result.points if point.replicas == 2 and point.concurrency == 4)
    summary = serve(point.asked.model_copy(update={"replicas": 2, "concurrency": 4})).summary
    assert (summary.tpot_ms, summary.tokens_per_s_per_gpu) == approx(
        (point.summary.tpot_ms, point.tokens_per_s_per_gpu)
    )


def test_the_search_closes_in_on_a_target():
    point = searched(tp=4, max_batch=16)[0].best
    eleven_ms = serve(point.asked.model_copy(update={"concurrency": 11})).summary.ttft_ms
    assert searched(tp=4, max_batch=16, max_ttft_ms=eleven_ms + 1e-6)[0].best.concurrency == 11


def test_idle_gpus_count_against_a_layout():
    four, six = (searched(total_gpus=gpus, tp=4, pp=1)[0].best for gpus in (4, 6))
    assert six.tokens_per_s_per_gpu == approx(four.tokens_per_s_per_gpu * 4 / 6)


def test_experts_add_their_own_layouts():
    (result,) = searched(model="Qwen3-30B-A3B", total_gpus=2, max_batch=1, pp=1)
    assert {point.layout for point in result.points} == {
        "2 × tp 1",
        "tp 2, moe-ep 2",
        "tp 2, moe-tp 2",
        "dp 2, moe-ep 2",
    }


def test_an_edited_system_is_searched_beside_the_others():
    faster = H100.model_copy(update={"overrides": ("gpu:mem_bw=6.7e12",)})
    before, after = searched(H100, faster, tp=4, max_batch=1)
    assert after.name == "h100_sxm, gpu:mem_bw=6.7e12"
    assert after.best.tokens_per_s_per_user == approx(2 * before.best.tokens_per_s_per_user, rel=0.03)


def test_progress_rises_through_all_the_systems():
    fractions = []
    settings = SearchSettings(model="Qwen3-8B", total_gpus=2, isl=8, osl=8, max_batch=1)
    search([H100, H100], settings, fractions.append)
    assert fractions == sorted(fractions)
    assert 0.5 < fractions[-1] < 1
