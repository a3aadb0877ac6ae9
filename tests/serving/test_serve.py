"""Served runs with real prices: their figures, their details, and pools that send caches across the graph."""

import pickle
import re

import numpy as np
import pytest
from pytest import approx

from aisim_gui import Chunk, Deployment, InputError, Pricer, ServeRequest, StepLoad, load_model, load_system, serve
from aisim_gui.experiments.simulation import simulate
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.fabric.system_topology import system_topology
from aisim_gui.llm.step_workload import step_workload
from aisim_gui.serving.records import State
from aisim_gui.serving.step_times import StepTimes
from aisim_gui.spec.step_settings import DeploymentSettings

# Llama-3.1-8B keeps a key and a value of 8 × 128 two-byte numbers in each of 32 layers.
TOKEN_BYTES = 2 * 8 * 128 * 2 * 32


def served(**keys):
    given = {"system": "h100_sxm", "model": "Llama-3.1-8B", "mode": "sol", "isl": 512, "osl": 64}
    return serve(ServeRequest(**given | keys))


def deployment(model="Llama-3.1-8B", mode="sol", **layout):
    return Deployment(Pricer(load_system("h100_sxm"), mode), load_model(model), DeploymentSettings(**layout))


def test_one_user_sees_the_prices_of_single_steps():
    summary, alone = served(concurrency=1).summary, deployment()
    assert summary.ttft_ms == approx(alone.latency_ms(StepLoad((Chunk(512),))))
    assert summary.tpot_ms == approx(alone.latency_ms(StepLoad(decodes=1, context=512 + 32)), rel=1e-3)
    assert summary.tokens_per_s == approx(64 / summary.latency.mean * 1e3)


@pytest.mark.parametrize(("model", "layout"), [("Qwen3-30B-A3B", {"dp": 2, "tp": 2}), ("DeepSeek-V3", {"tp": 8})])
def test_interpolated_step_times_follow_the_operators(model, layout):
    exact = deployment(model, **layout)
    times, ranks = StepTimes(exact), layout.get("dp", 1)
    pieces = Chunk(900, 700), Chunk(333)
    for chunks, decodes, context in [((), 200, 3000), (pieces, 21, 1500), ((Chunk(5000),), 0, 1)]:
        expected_ms = exact.latency_ms(StepLoad(chunks, decodes, context))
        assert times.kernel_ms([(chunks, decodes, context)] * ranks) == approx(expected_ms, rel=0.03)


@pytest.mark.parametrize("model", ["Qwen3-8B", "gpt-oss-20b", "Qwen3.5-397B-A17B", "GLM-5-FP8", "Kimi-K2.5"])
def test_the_parts_of_a_step_count_each_operator_once(model):
    exact = deployment(model, tp=2, pp=2)
    for work in [((), 256, 4096), ((Chunk(256, 1024),), 256, 4096)]:
        assert StepTimes(exact).kernel_ms([work]) == approx(exact.latency_ms(StepLoad(*work)), rel=1e-4)


def test_a_slow_row_in_a_table_does_not_make_a_smaller_batch_slower():
    pricer = Pricer(load_system("b200_sxm"), backend="vllm")
    exact = Deployment(pricer, load_model("Llama-3.1-70B"), DeploymentSettings(tp=4, quant="fp8_static"))
    four_ms, eight_ms = (exact.latency_ms(StepLoad(decodes=decodes, context=1024)) for decodes in (4, 8))
    assert StepTimes(exact).kernel_ms([((), 4, 1024)]) < eight_ms < four_ms


@pytest.mark.parametrize("model", ["DeepSeek-V3", "GLM-5-FP8"])
def test_a_mixed_step_reads_the_attention_weights_once(model):
    exact = deployment(model, dp=8)

    def attention_ms(load):
        return sum(each.cost.latency_ms for each in exact.price(load).operators if re.search("mla|dsa", each.name))

    # With so few tokens, the time is that of reading the weights.
    assert 1 < attention_ms(StepLoad((Chunk(2),), 2, 8)) / attention_ms(StepLoad((Chunk(2),))) < 1.15


def test_the_parts_of_a_served_step_explain_its_time():
    keys = {"system": "b200_sxm", "model": "Llama-3.1-70B", "backend": "vllm", "tp": 4, "quant": "fp8_static"}
    run = served(mode="hybrid", concurrency=4, requests=4, kernel_scale=1.5, launch_ms=10, sequence_ms=0.25, **keys)
    prompts, decodes = run.parts_of(0), run.parts_of(last := len(run.steps) - 1)
    assert (sum(prompts), sum(decodes)) == approx((80 * 10, run.steps.step_ms[last]))
    assert decodes.operators == approx(run.operators_of(last).total.latency_ms)
    assert decodes.padding < -0.05 * decodes.operators
    assert abs(decodes.interpolation) < 0.01 * decodes.operators
    assert decodes.kernel_scale == approx(run.steps.kernel_ms[last] / 2)
    assert (decodes.sequences, decodes.launches, decodes.others, prompts.others) == (1, 0, 0, 0)


def test_a_rank_with_a_short_prompt_waits_for_the_other(tmp_path):
    (path := tmp_path / "t.csv").write_text("at_s,isl,osl\n0,128,1\n0,2048,1")
    run = served(model="Qwen3-30B-A3B", dp=2, trace=path, isl=None, osl=None)
    short, long = run.parts_of(0), run.parts_of(1)
    assert sum(short) == approx(sum(long))
    assert short.others > 0 > long.others


@pytest.mark.parametrize("backend", ["trtllm", "vllm", "sglang"])
def test_littles_law(backend):
    closed = served(backend=backend, concurrency=16, range_ratio=0.5, requests=480).summary
    assert closed.in_flight == approx(16)
    assert closed.requests_per_s * closed.latency.mean / 1e3 == approx(16, rel=0.03)
    opened = served(backend=backend, rate=5).summary
    assert opened.requests_per_s == approx(5, rel=0.08)
    assert opened.in_flight == approx(opened.requests_per_s * opened.latency.mean / 1e3, rel=0.02)


def test_lengths_are_drawn_from_their_range_and_repeat_with_the_seed():
    first, again, other = (served(concurrency=40, range_ratio=0.75, seed=seed).requests for seed in (0, 0, 1))
    assert (len(first), first.osl.min(), first.osl.max()) == (400, 48, 64)
    assert first.isl.mean() == approx(448, rel=0.02)
    assert first.end_ms.tolist() == again.end_ms.tolist() != other.end_ms.tolist()


def test_concurrency_is_shared_among_the_replicas():
    one, four = served(concurrency=8).summary, served(concurrency=32, dp=2, replicas=2).summary
    assert (four.tpot_ms, four.tokens_per_s_per_gpu) == approx((one.tpot_ms, one.tokens_per_s_per_gpu))


def test_goodput_counts_the_requests_that_meet_both_targets(tmp_path):
    (path := tmp_path / "t.csv").write_text("at_s,isl,osl\n0,100,10\n5,16000,30\n10,100,1")
    summary = served(trace=path, isl=None, osl=None, max_ttft_ms=100, max_tpot_ms=100).summary
    assert summary.attainment == approx(2 / 3)
    assert summary.goodput_tokens_per_s_per_gpu == approx(summary.tokens_per_s_per_gpu * 11 / 41)
    assert served(concurrency=2, max_tpot_ms=1).summary.goodput_tokens_per_s_per_gpu == 0


def test_a_full_cache_queues_and_says_so():
    run = served(concurrency=8, isl=131000, osl=200, requests=16)
    held = int(run.pools[0].memory.kv_budget_bytes // (131200 * TOKEN_BYTES))
    assert run.steps.decodes.max() == held < 8
    assert "131,200 tokens passes Llama-3.1-8B's context of 131,072" in run.warnings[0]
    assert f"holds {held} of the 8 requests" in run.warnings[1]


def test_a_full_batch_says_so():
    assert "runs 4 of the 6 requests" in served(concurrency=6, dp=2, max_batch=2).warnings[0]


def test_weights_that_do_not_fit_say_by_how_much():
    with pytest.raises(InputError, match=r"in the prefill pool, each GPU needs \d+.* GiB more to hold its 131 GiB"):
        served(model="Llama-3.1-70B", concurrency=1, tp=4, prefill_tp=1)


def test_a_request_opens_into_its_steps_and_a_step_into_a_workload():
    run = pickle.loads(pickle.dumps(served(concurrency=4, tp=2, range_ratio=0.5, backend="vllm", mode="hybrid")))
    steps, rows = run.steps, run.steps_of(20)
    assert steps.repeats[rows].sum() == run.requests.osl[20]
    assert steps.end_ms[rows[[0, -1]]] == approx([run.requests.first_token_ms[20], run.requests.end_ms[20]])
    mixed = int(rows[0])
    assert run.load_of(mixed).phase == "mixed"
    total_ms, source = run.operators_of(mixed).total.latency_ms, run.step_source(mixed)
    fabric = Fabric(system_topology(run.system, 2))
    trace = simulate(Router(fabric), step_workload(fabric, source.request, source.settings)[0])
    assert "all_reduce" in trace.transactions.type
    assert trace.makespan_ns / 1e6 == approx(total_ms, rel=1e-3)


@pytest.mark.parametrize("nic_gbs", [50, 5])
def test_a_cache_crosses_the_nics_at_their_rate(nic_gbs):
    overrides = (f"node:inter_node_bw={nic_gbs}e9", "node:p2p_latency=0")
    run = served(concurrency=1, requests=2, tp=8, prefill_tp=8, overrides=overrides)
    expected_ms = 512 * TOKEN_BYTES / 8 / (nic_gbs * 1e6)
    assert run.mean_ms_by_state()[State.TRANSFER] == approx(expected_ms)
    assert run.summary.ttft_ms == approx(deployment(tp=8).latency_ms(StepLoad((Chunk(512),))) + expected_ms)
    assert run.summary.tokens_per_s_per_gpu == approx(run.summary.tokens_per_s / 16)


def test_caches_that_move_together_share_the_nics():
    keys = {"tp": 8, "prefill_tp": 8, "overrides": ("node:inter_node_bw=5e9", "node:p2p_latency=0")}
    run = served(concurrency=3, requests=3, **keys)
    assert run.mean_ms_by_state()[State.TRANSFER] == approx(3 * 512 * TOKEN_BYTES / 8 / 5e6)


def test_the_transfers_take_the_same_times_as_a_workload():
    keys = {"tp": 2, "replicas": 2, "prefill_tp": 4, "prefill_replicas": 2, "overrides": ("node:inter_node_bw=1e9",)}
    run = served(concurrency=8, requests=24, range_ratio=0.5, **keys)
    moved = run.transfers
    assert np.bincount(moved.request, moved.nbytes) == approx(run.requests.isl * TOKEN_BYTES)
    assert (set(moved.src), set(moved.dst)) == (set(range(8)), set(range(8, 12)))
    assert not run.steps.prompt_tokens[run.steps.rank >= 2].any()
    router = Router(Fabric(system_topology(run.system, run.graph_gpus)))
    table = simulate(router, run.transfer_workload()).transactions
    assert table.total_ns / 1e6 == approx(moved.end_ms - moved.start_ms)
    assert (table.total_ns > 1.2 * table.formula_ns).any()


def test_the_progress_callback_can_stop_a_run():
    def stop(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        serve(ServeRequest(system="h100_sxm", model="Qwen3-8B", mode="sol", isl=64, osl=64, rate=1), progress=stop)


def test_a_run_with_too_many_steps_is_refused_soon_after_it_starts(monkeypatch):
    monkeypatch.setattr("aisim_gui.serving.cluster.MAX_STEP_ROWS", 10_000)
    shares = []
    asked = ServeRequest(system="h100_sxm", model="Qwen3-0.6B", isl=8, osl=8, concurrency=1, requests=20_000)
    with pytest.raises(InputError, match="past the limit of 10,000 distinct steps"):
        serve(asked, progress=shares.append)
    assert max(shares) < 0.05  # at two rows for each request, the limit itself is reached at 0.25
